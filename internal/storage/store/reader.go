package store

import (
	"context"
	"database/sql"
	"errors"
)

// A Reader queries the log and the state that decisions read, under the context it was made with.
// What only people read is in its [Index].
type Reader struct {
	ctx      context.Context
	store    *Store
	pool     *pool
	tx       *sql.Tx // nil outside a snapshot
	writer   *Tx     // nil outside an append
	lazy     bool    // its queries cannot concern what the writer has queued
	guessing bool    // see [Store.Guess]
	behind   error   // why the index of its snapshot is not up to date
	err      error   // with which every query fails
}

// unflushed returns a reader for queries whose answers no queued write can change.
func (r Reader) unflushed() Reader {
	r.lazy = true
	return r
}

// query runs a query against everything written so far.
func (r Reader) query(query string, args ...any) (rows *sql.Rows, err error) {
	if r.err != nil {
		return nil, r.err
	}
	if r.writer != nil && !r.lazy {
		if err := r.writer.flush(); err != nil {
			return nil, err
		}
	}
	ctx := r.ctx
	if r.pool.local {
		// Watching a context costs two goroutines a query, more than most queries of a local file do.
		ctx = context.Background()
		if r.ctx.Err() != nil {
			return nil, r.ctx.Err()
		}
	}
	switch {
	case r.writer != nil && r.pool.local:
		rows, err = r.writer.conn.QueryContext(keepStatement, query, args...)
	case r.writer != nil:
		rows, err = r.writer.conn.QueryContext(ctx, query, args...)
	default:
		rows, err = r.queryPool(ctx, query, args)
	}
	r.note(err)
	return rows, err
}

// note tells the writer, if there is one, how a statement ended.
func (r Reader) note(err error) {
	if r.writer != nil {
		r.writer.note(err)
	}
}

func (r Reader) queryPool(ctx context.Context, query string, args []any) (*sql.Rows, error) {
	switch statement := r.pool.statement(query); {
	case statement != nil && r.tx != nil:
		return r.tx.StmtContext(r.ctx, statement).QueryContext(ctx, args...)
	case statement != nil:
		return statement.QueryContext(ctx, args...)
	case r.tx != nil:
		return r.tx.QueryContext(ctx, query, args...)
	}
	r.pool.prepare(ctx)
	return r.pool.db.QueryContext(ctx, query, args...)
}

// each calls scan for every row of a query. It must not query again from scan.
func (r Reader) each(query string, args []any, scan func(*sql.Rows) error) error {
	rows, err := r.query(query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return r.end(rows)
}

// one scans the first row of a query, or returns [ErrNotFound].
func (r Reader) one(query string, args []any, into ...any) error {
	rows, err := r.query(query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	if rows.Next() {
		return rows.Scan(into...)
	}
	if err := r.end(rows); err != nil {
		return err
	}
	return ErrNotFound
}

// texts returns the one column of a query.
func (r Reader) texts(query string, args ...any) (all []string, err error) {
	err = r.each(query, args, func(rows *sql.Rows) error {
		all = append(all, "")
		return rows.Scan(&all[len(all)-1])
	})
	return all, err
}

// end returns the error that cut rows short, after which the database may have rolled back by itself.
func (r Reader) end(rows *sql.Rows) error {
	err := rows.Err()
	r.note(err)
	return err
}

// orZero turns [ErrNotFound] into success.
func orZero[T any](value T, err error) (T, error) {
	if errors.Is(err, ErrNotFound) {
		err = nil
	}
	return value, err
}

package store

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// database/sql waits for the answer to each statement, BEGIN and COMMIT included. A [Tx] goes below it
// and sends many at once, so that it takes two round trips: one to begin, lock and read, and one to
// write and commit.

// commitStatement is SQL, and on a connection that keeps statements also the name of that SQL prepared.
const commitStatement = "commit"

type postgresConnector struct{ driver.Connector }

func (c postgresConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return postgresConn{conn.(*stdlibConn)}, nil
}

type stdlibConn = stdlib.Conn

type postgresConn struct{ *stdlibConn }

func (c postgresConn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	if ctx.Value(begun{}) != nil {
		return borrowedTx{}, nil
	}
	return c.stdlibConn.BeginTx(ctx, options)
}

func (c postgresConn) rollback(ctx context.Context) error {
	if c.Conn().PgConn().TxStatus() == 'I' {
		return nil
	}
	if _, err := c.Conn().Exec(ctx, "rollback"); err != nil {
		return driver.ErrBadConn // so it is closed, which releases its locks
	}
	return nil
}

// errRefused marks the error of a statement that PostgreSQL refused, after which it ran no more.
var errRefused = errors.New("PostgreSQL refused a statement")

// pipeline sends statements and then reads in one round trip. The first also begins the transaction.
func (tx *Tx) pipeline(statements []statement, reads []read) error {
	wantStatus := byte('T')
	if !tx.begun {
		first := []statement{{query: "begin"}}
		if tx.pool.txSettings != "" {
			first = append(first, statement{query: tx.pool.txSettings})
		}
		tx.begun, wantStatus, statements = true, 'I', append(first, statements...)
	}
	var batch pgx.Batch
	for _, s := range statements {
		batch.Queue(s.query, s.args...)
	}
	for _, r := range reads {
		batch.Queue(r.query, r.args...)
	}
	err := tx.conn.Raw(func(conn any) error {
		postgres := conn.(postgresConn).Conn()
		if postgres.PgConn().TxStatus() != wantStatus { // each statement would commit by itself
			return cmp.Or(tx.ctx.Err(), pgx.ErrTxClosed)
		}
		results := postgres.SendBatch(tx.ctx, &batch)
		err := tx.receive(results, statements, reads)
		err = cmp.Or(err, results.Close())
		tx.cut = postgres.IsClosed()
		return err
	})
	tx.note(err)
	return err
}

func (tx *Tx) receive(results pgx.BatchResults, statements []statement, reads []read) error {
	for _, s := range statements {
		_, err := results.Exec()
		if _, refused := errors.AsType[*pgconn.PgError](err); refused && s.query != commitStatement {
			return fmt.Errorf("%w: %w", errRefused, err)
		}
		if err != nil {
			return err
		}
		tx.progress()
	}
	for _, r := range reads {
		rows, err := results.Query()
		if err != nil {
			return err
		}
		for err == nil && rows.Next() {
			err = r.scan(rows)
		}
		rows.Close()
		err = cmp.Or(err, rows.Err())
		if err == nil && r.done != nil {
			err = r.done()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/rivershared/uniquestates"
	"github.com/riverqueue/river/rivertype"
)

// ErrNotEmpty means that the target of a copy holds a ledger already.
var ErrNotEmpty = errors.New("it holds a ledger already")

// CopyTo copies one snapshot of every table, and the unfinished jobs, to an empty store. One of the
// two must be SQLite. It is a single transaction there, so an interrupted copy leaves nothing.
// Progress is told the rows done and their total.
func (s *Store) CopyTo(ctx context.Context, target *Store, progress func(done, total int64)) error {
	catalogue := s // a PostgreSQL schema may hold the tables of other programs too
	if s.Shared() {
		catalogue = target
	}
	tables, err := catalogue.Read(ctx).sqliteTables()
	if err != nil {
		return err
	}
	return s.SnapshotAsStored(ctx, func(r Reader) error {
		c := copier{ctx: ctx, source: s, target: target, from: r.tx, progress: progress}
		return c.run(tables)
	})
}

func (r Reader) sqliteTables() ([]string, error) {
	return r.texts(`SELECT name FROM sqlite_schema WHERE type = 'table'
		AND name <> 'schema_versions' AND name NOT GLOB 'river_*' AND name NOT GLOB 'sqlite_*' ORDER BY name`)
}

type copier struct {
	ctx            context.Context
	source, target *Store
	from, to       *sql.Tx
	conn           *sql.Conn // of to
	progress       func(done, total int64)
	done, total    int64
}

func (c *copier) run(tables []string) (err error) {
	for _, table := range tables {
		var rows int64
		if err := c.from.QueryRowContext(c.ctx, `SELECT count(*) FROM `+quote(table)).Scan(&rows); err != nil {
			return err
		}
		c.total += rows
	}
	c.conn, c.to, err = c.target.writer.begin(c.ctx, nil)
	if err != nil {
		return err
	}
	defer c.conn.Close()
	defer c.to.Rollback() //nolint:errcheck // it has committed, or there is an error already

	var events int64 // the update takes the lock that every append does
	if err := c.to.QueryRowContext(c.ctx, `UPDATE log_head SET size = size RETURNING size`).Scan(&events); err != nil {
		return err
	} else if events > 0 {
		return ErrNotEmpty
	}
	for _, table := range tables {
		if err := c.copyTable(table); err != nil {
			return fmt.Errorf("copying %s: %w", table, err)
		}
	}
	if err := c.copyJobs(); err != nil {
		return fmt.Errorf("copying the jobs: %w", err)
	}
	return c.to.Commit()
}

func (c *copier) copyTable(table string) error {
	if _, err := c.to.ExecContext(c.ctx, `DELETE FROM `+quote(table)); err != nil {
		return err
	}
	rows, err := c.from.QueryContext(c.ctx, `SELECT * FROM `+quote(table))
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name()
	}
	next := func() ([]any, error) {
		if !rows.Next() {
			return nil, rows.Err()
		}
		c.done++
		c.progress(c.done, c.total)
		return scanPortable(rows, columns)
	}
	if c.target.Shared() {
		return c.loadPostgres(table, names, next)
	}
	return c.loadSQLite(table, names, next)
}

// scanPortable returns a row in values that mean the same to both databases.
func scanPortable(rows *sql.Rows, columns []*sql.ColumnType) ([]any, error) {
	values, into := make([]any, len(columns)), make([]any, len(columns))
	for i := range values {
		into[i] = &values[i]
	}
	if err := rows.Scan(into...); err != nil {
		return nil, err
	}
	for i, value := range values {
		switch value := value.(type) {
		case int64:
			if columns[i].DatabaseTypeName() == "BOOLEAN" {
				values[i] = value != 0
			}
		case []byte:
			if value == nil { // empty, and not NULL
				values[i] = []byte{}
			}
		}
	}
	return values, nil
}

func (c *copier) loadPostgres(table string, columns []string, next func() ([]any, error)) error {
	err := c.conn.Raw(func(conn any) error {
		_, err := conn.(postgresConn).Conn().CopyFrom(c.ctx, pgx.Identifier{table}, columns, pgx.CopyFromFunc(next))
		return err
	})
	if err == nil {
		_, err = c.to.ExecContext(c.ctx, `ANALYZE `+quote(table)) // or the first queries are planned for an empty table
	}
	return err
}

func (c *copier) loadSQLite(table string, columns []string, next func() ([]any, error)) error {
	quoted := make([]string, len(columns))
	for i, column := range columns {
		quoted[i] = quote(column)
	}
	insert, err := c.to.PrepareContext(c.ctx, fmt.Sprintf(`INSERT INTO %s (%s) VALUES (%s)`,
		quote(table), strings.Join(quoted, ", "), strings.Join(slices.Repeat([]string{"?"}, len(columns)), ", ")))
	if err != nil {
		return err
	}
	defer insert.Close()
	for {
		row, err := next()
		if row == nil {
			return err
		}
		// Cancelling still ends the transaction, and spares each row a goroutine.
		if _, err := insert.ExecContext(context.WithoutCancel(c.ctx), row...); err != nil {
			return err
		}
	}
}

// copyJobs goes through River, whose tables differ between the databases.
func (c *copier) copyJobs() error {
	from, to := c.source.jobs.UnwrapExecutor(c.from), c.target.jobs.UnwrapExecutor(c.to)
	for after := int64(0); ; {
		jobs, err := from.JobList(c.ctx, &riverdriver.JobListParams{
			Max: 1000, WhereClause: fmt.Sprintf("finalized_at IS NULL AND id > %d", after), OrderByClause: "id",
		})
		if len(jobs) == 0 {
			return err
		}
		for _, job := range jobs {
			if job.State == rivertype.JobStateRunning { // not where the copy is
				job.State, job.Attempt = rivertype.JobStateAvailable, max(job.Attempt-1, 0)
			}
			_, err := to.JobInsertFull(c.ctx, &riverdriver.JobInsertFullParams{
				Kind: job.Kind, Queue: job.Queue, EncodedArgs: job.EncodedArgs, Metadata: job.Metadata, Tags: job.Tags,
				State: job.State, Priority: job.Priority, Attempt: job.Attempt, MaxAttempts: job.MaxAttempts,
				CreatedAt: &job.CreatedAt, ScheduledAt: &job.ScheduledAt,
				UniqueKey: job.UniqueKey, UniqueStates: uniquestates.UniqueStatesToBitmask(job.UniqueStates),
			})
			if err != nil {
				return err
			}
			after = job.ID
		}
	}
}

func quote(name string) string { return pgx.Identifier{name}.Sanitize() }

// Retire runs move while nothing can be appended to a SQLite store. If move succeeds, nothing ever can
// be again, even by a process that has the file open, so the log cannot fork. Only its head is left in the
// file, since erasure would no longer reach the rest.
func (s *Store) Retire(ctx context.Context, move func() error) error {
	tables, err := s.Read(ctx).sqliteTables()
	if err != nil {
		return err
	}
	tx, err := s.writer.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it has committed, or there is an error already
	if err := move(); err != nil {
		return err
	}
	statements := []string{
		`CREATE TRIGGER IF NOT EXISTS retired BEFORE UPDATE ON log_head BEGIN
			SELECT RAISE(ABORT, 'this ledger has moved to PostgreSQL; name that database with --database'); END`,
		`UPDATE index_cursor SET leaf = (SELECT size FROM log_head)`, // an index that was behind has nothing left to read
	}
	for _, table := range append(tables, "river_job") {
		if table != "log_head" && table != "index_cursor" {
			statements = append(statements, `DELETE FROM `+quote(table))
		}
	}
	if _, err := tx.ExecContext(ctx, strings.Join(statements, ";")); err != nil {
		return err
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	if _, err := s.writer.db.ExecContext(ctx, `VACUUM`); err != nil {
		return err
	}
	return s.Scrub(ctx, true)
}

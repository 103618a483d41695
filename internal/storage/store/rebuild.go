package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"math"

	"modernc.org/sqlite"

	"github.com/deed/deed/evidence"
)

// Scratch makes a SQLite store to rebuild projections in and then throw away. It has no job queue,
// takes one query at a time, and does not survive a crash.
func Scratch(ctx context.Context, path string) (*Store, error) {
	connector, err := sqlite.NewConnector(fileURL(path) + "?_pragma=journal_mode(OFF)&_pragma=synchronous(OFF)&_pragma=cache_size(-16000)")
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(keepingConnector{connector})
	one := newPool(db, 1, true)
	for _, name := range sqliteMigrations() {
		schema, _ := migrations.ReadFile(name) // it is embedded
		if _, err := db.ExecContext(ctx, string(schema)); err != nil {
			return nil, errors.Join(err, db.Close())
		}
	}
	return newStore(one, one, one, path, nil), nil
}

func sqliteMigrations() []string {
	names, _ := fs.Glob(migrations, "migrations/sqlite/*.sql") // the pattern is valid
	return names
}

// ClearProjections empties the state, for [Tx.ProjectAll] to fill again, and the index, which
// [Store.CatchUp] then builds from the first leaf.
func (tx *Tx) ClearProjections() error {
	tx.exec(`UPDATE index_cursor SET leaf = 0, rebuilds = rebuilds + 1`) // first, since it takes the index's lock
	tx.exec(`DELETE FROM refs`)
	tx.exec(`DELETE FROM held_amounts`)
	for _, table := range Projections {
		tx.exec(`DELETE FROM ` + table)
	}
	return tx.forget()
}

// ProjectAll applies events that are stored already to the state. It keeps no rows in memory
// afterwards, so one transaction can take a log of any length.
func (tx *Tx) ProjectAll(page []evidence.Entry) error {
	for _, e := range page {
		tx.horizon = e.Index
		if err := tx.Project(e.Record); err != nil {
			return fmt.Errorf("projecting %s #%d: %w", e.Stream, e.Seq, err)
		}
	}
	tx.horizon = math.MaxInt64
	return tx.forget()
}

// Replay applies events that are not in this store to both its state and its index. It leaves the
// index's cursor where it is.
func (tx *Tx) Replay(page []evidence.Entry) error {
	if _, err := tx.lockCursor(); err != nil {
		return err
	}
	tx.replaying = true
	if err := tx.ProjectAll(page); err != nil {
		return err
	}
	if err := newIndexer(tx).addPage(page); err != nil {
		return err
	}
	return tx.forget()
}

// forget sends what is queued, and empties the cache.
func (tx *Tx) forget() error {
	err := tx.flush()
	tx.cache.clear()
	return err
}

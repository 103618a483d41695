// Package store keeps the ledger in SQLite or PostgreSQL, in three parts. A file's name begins with
// that of its part.
//
//   - The log is the events, their payloads, the tree and the signed checkpoint.
//   - The state is what decisions read. It is written in the same commit as the log.
//   - The [Index] is what only people read. It is built behind the commit; see [Store.CatchUp].
//
// The same SQL serves both databases, apart from the migrations. Reads go through a [Reader]. Writes
// go through a [Tx], which only package ledger begins.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/riverqueue/river/riverdriver"

	"github.com/deed/deed/evidence"
)

// ErrNotFound is returned for a row that does not exist.
var ErrNotFound = errors.New("not found")

// A Store is an open, migrated database. It is safe for concurrent use, by several processes too.
type Store struct {
	writer, indexer, reader *pool // on SQLite, the first two are one

	path     string // of the SQLite file; empty on PostgreSQL
	jobs     riverdriver.Driver[*sql.Tx]
	fresh    fresh
	key      atomic.Pointer[Tagger]
	policies sync.Map // by hash

	indexing   chan struct{}    // full while this process adds a page to the index; guards the next two
	unindexed  []evidence.Entry // the rest of a page that ended early
	indexQueue *queue

	noting     sync.Mutex
	notedUntil int64 // when the last note on a reply expires, in microseconds

	writing   chan struct{} // full while this process holds the head, or waits for it; guards the rest
	cache     *cache
	queue     *queue
	contended bool // as the last transaction was
}

func newStore(writer, indexer, reader *pool, path string, jobs riverdriver.Driver[*sql.Tx]) *Store {
	return &Store{
		writer: writer, indexer: indexer, reader: reader, path: path, jobs: jobs,
		indexing: make(chan struct{}, 1), indexQueue: newQueue(), writing: make(chan struct{}, 1), cache: newCache(), queue: newQueue(),
	}
}

// Open opens the database at a postgres:// or sqlite: URL and migrates it. A SQLite file is created
// if need be.
func Open(ctx context.Context, location string) (*Store, error) {
	s, err := connect(ctx, location)
	if err != nil {
		return nil, err
	}
	err = s.migrate(ctx)
	if err == nil {
		err = s.Read(ctx).one(`SELECT coalesce(max(expires), 0) FROM undelivered`, nil, &s.notedUntil)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening the database: %w", err), s.Close())
	}
	return s, nil
}

// Inspect opens an existing database without migrating it. It writes nothing but the index, where a
// reader finds that behind the log, so a read-only account is enough.
func Inspect(ctx context.Context, location string) (*Store, error) {
	if path, ok := strings.CutPrefix(location, "sqlite:"); ok {
		if _, err := os.Stat(path); err != nil {
			return nil, fmt.Errorf("opening the database: %w", err)
		}
	}
	s, err := connect(ctx, location)
	if err != nil {
		return nil, err
	}
	var current int
	err = s.Read(ctx).one(`SELECT count(*) FROM schema_versions WHERE version_id > 0`, nil, &current)
	switch newest := len(sqliteMigrations()); {
	case err == nil && current > newest:
		err = fmt.Errorf("its schema is %w", evidence.ErrNewerFormat)
	case err == nil && current < newest:
		err = errors.New("its schema is of an earlier release; back it up with that release's deed, and then start deed serve on it once, which upgrades it")
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening the database: %w", err), s.Close())
	}
	return s, nil
}

func connect(ctx context.Context, location string) (s *Store, err error) {
	switch scheme, path, _ := strings.Cut(location, ":"); scheme {
	case "sqlite":
		s, err = openSQLite(path)
	case "postgres", "postgresql":
		s, err = openPostgres(ctx, location)
	default:
		err = errors.New("the URL must have the scheme postgres or sqlite")
	}
	if err != nil {
		return nil, fmt.Errorf("opening the database: %w", err)
	}
	return s, nil
}

// Shared reports whether several servers may use the store at once.
func (s *Store) Shared() bool { return s.path == "" }

// Jobs returns the driver of the job queue, which lives in the same database.
func (s *Store) Jobs() riverdriver.Driver[*sql.Tx] { return s.jobs }

// Read returns a reader whose every query sees the latest commit.
func (s *Store) Read(ctx context.Context) Reader { return Reader{ctx: ctx, store: s, pool: s.reader} }

// Guess returns a reader that takes a chain from memory where it can, and a row of the state only from
// there. What it gives may be out of date or not committed yet, so a change must confirm it.
func (s *Store) Guess(ctx context.Context) Reader {
	return Reader{ctx: ctx, store: s, pool: s.reader, guessing: true}
}

// Snapshot runs read with a reader whose queries all see the same commit. Its index has all that was
// acknowledged before the call.
func (s *Store) Snapshot(ctx context.Context, read func(Reader) error) error {
	behind := s.CatchUp(ctx)
	return s.SnapshotAsStored(ctx, func(r Reader) error {
		r.behind = behind
		return read(r)
	})
}

// SnapshotAsStored is [Store.Snapshot] with the index wherever it stands. It writes nothing.
func (s *Store) SnapshotAsStored(ctx context.Context, read func(Reader) error) error {
	options := &sql.TxOptions{ReadOnly: true}
	if s.Shared() {
		options.Isolation = sql.LevelRepeatableRead
	}
	conn, tx, err := s.reader.begin(ctx, options)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer tx.Rollback() //nolint:errcheck // nothing was written
	return read(Reader{ctx: ctx, store: s, pool: s.reader, tx: tx})
}

// Close closes the database.
func (s *Store) Close() error {
	return errors.Join(s.reader.db.Close(), s.indexer.db.Close(), s.writer.db.Close())
}

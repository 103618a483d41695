package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/deed/deed/evidence"
)

// A Tx holds the lock on the log's head, so at most one exists at a time across all processes.
// Its reads see its writes, although those are sent only when a read needs them, or at the end.
// After any failed statement it can only be rolled back.
type Tx struct {
	Reader
	*queue
	conn      *sql.Conn
	handle    *sql.Tx // see [Tx.SQL]
	cache     *cache
	hasHead   bool // the indexer's transactions have not, and have a cache of their own
	extends   Head // an earlier head that this one is known to extend
	contended bool

	appended  []evidence.Entry
	wrote     bool
	committed bool

	// While it projects events that were appended earlier.
	horizon   int64 // the leaf of the event in hand
	replaying bool  // the events are not in this store, and the index keeps step with the state

	begun, cut bool  // on PostgreSQL: BEGIN was sent; the connection has gone
	failure    error // of the first that failed
	progress   func()
}

// Begin waits for the head of the log, locks it and returns it.
func (s *Store) Begin(ctx context.Context) (*Tx, Head, error) { return s.BeginFor(ctx, Needs{}) }

// BeginFor is [Store.Begin] for changes whose reads are known.
func (s *Store) BeginFor(ctx context.Context, needs Needs) (*Tx, Head, error) {
	for retries := writerConnections; ; retries-- { // each idle connection may have been cut
		select {
		case s.writing <- struct{}{}:
		case <-ctx.Done():
			return nil, Head{}, ctx.Err()
		}
		tx, err := s.newTx(ctx, s.writer, s.cache, s.queue)
		if err != nil {
			<-s.writing
			return nil, Head{}, err
		}
		tx.hasHead = true
		if s.Shared() {
			err = tx.lockPostgres(needs)
		} else {
			err = tx.lockSQLite(needs)
		}
		if err == nil {
			return tx, tx.cache.head, nil
		}
		tx.Rollback()
		if !tx.cut || retries == 0 || ctx.Err() != nil {
			return nil, Head{}, err
		}
	}
}

// newTx begins a transaction that has locked nothing yet, unless the database is SQLite.
func (s *Store) newTx(ctx context.Context, p *pool, c *cache, q *queue) (*Tx, error) {
	conn, err := p.db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	tx := &Tx{queue: q, conn: conn, cache: c, horizon: math.MaxInt64, progress: func() {}}
	tx.Reader = Reader{ctx: ctx, store: s, pool: p, writer: tx}
	if !p.local {
		return tx, nil
	}
	if err := tx.sendEach([]statement{{query: "BEGIN IMMEDIATE"}}); err != nil {
		tx.Rollback()
		return nil, err
	}
	return tx, nil
}

// lockSQLite has only to read, since SQLite locks the whole database as the transaction begins. Its
// data_version counts the commits of other connections.
func (tx *Tx) lockSQLite(needs Needs) error {
	var version int64
	if err := tx.one(`PRAGMA data_version`, nil, &version); err != nil {
		return err
	}
	head, err := tx.Head()
	if err != nil {
		return err
	}
	tx.follow(head, version, tail{})
	return tx.fetch(tx.readsFor(needs, false)...)
}

// maxTail is how far a node can fall behind the others and keep its cache.
const maxTail = 8192

// lockPostgres takes the head and, in the same round trip, reads what other nodes have appended and
// what the changes need. Each statement sees all that was committed before it began, and so all that
// came before the lock.
func (tx *Tx) lockPostgres(needs Needs) error {
	var (
		head     *Head
		since    tail
		rebuilds int64
	)
	lock := read{statement: statement{query: `SELECT ` + headColumns + ` FROM log_head FOR UPDATE`}, scan: func(r row) (err error) {
		head = new(Head)
		*head, err = scanHead(r)
		return err
	}}
	const query = `SELECT (SELECT rebuilds FROM index_cursor), array_agg(stream), string_agg(substr(nodes, 1, 32), '' ORDER BY leaf)
		FROM events WHERE leaf >= $1 AND leaf < $2`
	start := tx.cache.head.Size
	follow := read{statement: statement{query, []any{start, start + maxTail}}, scan: func(r row) (err error) {
		if head == nil {
			return errNoHead
		}
		var leaves []byte
		if err := r.Scan(&rebuilds, &since.streams, &leaves); err != nil {
			return err
		}
		since.leaves, err = splitHashes(leaves)
		tx.follow(*head, rebuilds, since)
		return err
	}}
	// Whether other nodes have written is known only afterwards, so it is taken to be as last time.
	err := tx.pipeline(nil, append([]read{lock, follow}, tx.readsFor(needs, tx.store.contended)...))
	if err != nil {
		return err
	}
	tx.store.contended = tx.contended
	if !tx.contended {
		return nil
	}
	return tx.fetch(tx.readsFor(needs, false)...)
}

func (tx *Tx) follow(head Head, stamp int64, since tail) {
	known := tx.cache.head
	tx.contended = head.Size != known.Size
	if tx.cache.follow(head, stamp, since) {
		tx.extends = known
	}
}

// Extends reports whether the head's tree is already known to begin with that of an earlier head.
func (tx *Tx) Extends(earlier Head) bool {
	return earlier.Size == tx.extends.Size && slices.Equal(earlier.Frontier, tx.extends.Frontier)
}

// Contended reports whether another process has appended since this one last held the head.
func (tx *Tx) Contended() bool { return tx.contended }

// Failure returns the error of the first statement that failed, if one has.
func (tx *Tx) Failure() error { return tx.failure }

// OnProgress has a function called after each statement.
func (tx *Tx) OnProgress(progress func()) { tx.progress = progress }

// note follows each statement.
func (tx *Tx) note(err error) {
	if tx.failure == nil {
		tx.failure = err
	}
	tx.progress()
}

// SQL returns the transaction in the form that the job queue writes through. It is made only when
// asked for, since database/sql starts a goroutine for each.
func (tx *Tx) SQL() (_ *sql.Tx, err error) {
	if tx.handle == nil {
		tx.handle, err = tx.conn.BeginTx(context.WithValue(tx.ctx, begun{}, true), nil)
	}
	return tx.handle, err
}

// begun marks the context of a BeginTx on a connection whose transaction has begun already.
type begun struct{}

// A borrowedTx is what such a BeginTx returns. Only the [Tx] ends the transaction.
type borrowedTx struct{}

func (borrowedTx) Commit() error   { return errors.New("only the store may commit this transaction") }
func (borrowedTx) Rollback() error { return nil }

// ErrUnwritten marks a commit that failed before it was asked for, so that nothing has happened.
var ErrUnwritten = errors.New("a statement failed")

// Commit stores the new head and makes everything durable. Unless its error is [ErrUnwritten], the
// transaction may have committed all the same, and the next [Store.Begin] tells.
func (tx *Tx) Commit(head Head) error {
	tx.exec(`UPDATE log_head SET size = $1, time = $2, frontier = $3, checkpoint = $4`,
		head.Size, micros(head.Time), joinHashes(head.Frontier), head.Checkpoint)
	if err := tx.commit(); err != nil {
		return err
	}
	tx.cache.head = head
	if tx.pool.local {
		tx.store.fresh.add(tx.appended)
	}
	return nil
}

func (tx *Tx) commit() error {
	all, err := tx.queued()
	if err == nil && tx.pool.local {
		err = tx.sendEach(all)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnwritten, err)
	}
	if tx.pool.local {
		err = tx.sendEach([]statement{{query: commitStatement}})
	} else {
		err = tx.pipeline(append(all, statement{query: commitStatement}), nil)
	}
	if errors.Is(err, errRefused) {
		return fmt.Errorf("%w: %w", ErrUnwritten, err)
	}
	tx.committed = err == nil
	return err
}

// Rollback abandons the transaction, unless it has committed. It must follow every [Store.Begin].
func (tx *Tx) Rollback() {
	if tx.handle != nil {
		_ = tx.handle.Rollback()
	}
	if !tx.committed {
		_ = tx.conn.Raw(func(conn any) error { return conn.(rollbacker).rollback(tx.ctx) })
	}
	_ = tx.conn.Close()
	if tx.queue != nil {
		tx.empty()
		tx.queue = nil // it is the next transaction's
	}
	if !tx.hasHead {
		return
	}
	tx.hasHead = false
	if !tx.committed && (tx.wrote || tx.failure != nil) {
		tx.cache.clear()
	}
	tx.cache.trim()
	<-tx.store.writing
}

// A rollbacker is a connection of either database. It may have no transaction left to roll back.
type rollbacker interface{ rollback(context.Context) error }

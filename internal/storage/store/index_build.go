package store

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/duration"
	"github.com/deed/deed/internal/core/search"
)

// The index is built from the log, a page of events at a time. One transaction adds a page to the
// index and moves the cursor past it, so each event counts exactly once, whichever process takes it
// and wherever one is killed. The ledger has that done soon after each commit, and a reader that
// comes sooner does it itself.
//
// To add to the index, make a table in a migration, name it in indexTables, write it from
// [indexer.add], and read it in a method of [Index]. A migration that needs the whole log again
// empties the index's tables and sets the cursor to 0.

var indexTables = []string{"actions", "classes", "tallies"}

// An indexer adds one page to the index. It reads and writes rows as a change does, but it does not
// hold the log's head, and must leave the log and the state alone.
type indexer struct {
	*Tx
	tallies tallyChanges
	heirs   map[string][]string // the new actions of each run
}

// add is given every event, in the order of the log. Its payloads are there unless they were
// erased. An erasure is an event too, at which whatever was taken from them must go.
func (x *indexer) add(e evidence.Entry) error {
	if err := x.addRefs(e); err != nil {
		return err
	}
	if !strings.HasPrefix(e.Stream, evidence.ActionPrefix) {
		return nil
	}
	before, after, err := x.listAction(e.Record)
	if err != nil {
		return err
	}
	x.noteHeld(e, before, after)
	return x.tallies.move(before, after)
}

// finish queues what add has only gathered.
func (x *indexer) finish() error { return errors.Join(x.writeHeirs(), x.writeTallies()) }

func newIndexer(tx *Tx) *indexer {
	return &indexer{Tx: tx, tallies: tallyChanges{}, heirs: map[string][]string{}}
}

func (x *indexer) addPage(page []evidence.Entry) error {
	var earlier []string
	begun := map[string]bool{}
	for _, e := range page {
		if e.Seq > 0 && !begun[e.Stream] && strings.HasPrefix(e.Stream, evidence.ActionPrefix) {
			earlier = append(earlier, e.Stream)
		}
		begun[e.Stream] = true
	}
	if earlier != nil {
		if err := x.fetch(actions.readAll(x.Tx, earlier)); err != nil {
			return err
		}
	}
	for _, e := range page {
		err := x.add(e)
		if errors.Is(err, ErrNotFound) {
			return fmt.Errorf("%w: %w: the index lacks %s", ErrCorrupt, ErrProjection, e.Stream)
		}
		if err != nil {
			return fmt.Errorf("indexing %s #%d: %w", e.Stream, e.Seq, err)
		}
	}
	return x.finish()
}

// IndexProgress returns the size of the log, and how many of its events the index has taken.
func (r Reader) IndexProgress() (size, cursor int64, err error) {
	err = r.one(`SELECT size, leaf FROM log_head, index_cursor`, nil, &size, &cursor)
	if errors.Is(err, ErrNotFound) {
		err = fmt.Errorf("%w: it has no head, or its index has no cursor", ErrCorrupt)
	}
	return size, cursor, err
}

// ErrBehind means that the index could not be brought up to date, as when the disk is full.
var ErrBehind = errors.New("the index is behind the log, and cannot be written")

// pageAttempts take longer in all than a server does to write a page, which serves a reader whose
// account may not write.
const pageAttempts = 6

// CatchUp returns once the index has every event that was committed before the call.
func (s *Store) CatchUp(ctx context.Context) error {
	target, cursor, err := s.Read(ctx).IndexProgress()
	for err == nil && cursor < target {
		cursor, err = s.retryPage(ctx, target)
	}
	return err
}

func (s *Store) retryPage(ctx context.Context, target int64) (cursor int64, err error) {
	pauses := duration.Backoff(50*time.Millisecond, 400*time.Millisecond)
	for attempt := 1; ; attempt++ {
		cursor, err = s.indexPage(ctx, target)
		if err == nil || errors.Is(err, ErrCorrupt) || ctx.Err() != nil {
			return cursor, err
		}
		if attempt == pageAttempts {
			return cursor, fmt.Errorf("%w: %w", ErrBehind, err)
		}
		time.Sleep(pauses.NextBackOff())
	}
}

const (
	// On SQLite, decisions wait while a page is written. On PostgreSQL, each page costs round trips.
	sqlitePage, postgresPage = 512, 4096
	sqliteValues             = 2000
	maxPageBytes             = 4 << 20 // of payloads, after which a page ends early
	pageTimeout              = 20 * time.Second
)

// indexPage adds the next page, unless the cursor has reached a target, and returns the cursor.
func (s *Store) indexPage(ctx context.Context, target int64) (cursor int64, err error) {
	select {
	case s.indexing <- struct{}{}:
		defer func() { <-s.indexing }()
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	ctx = context.WithoutCancel(ctx) // others wait for the same page
	if s.Shared() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, pageTimeout)
		defer cancel()
	}
	_, cursor, err = s.Read(ctx).IndexProgress()
	if err != nil || cursor >= target {
		return cursor, err
	}
	// SQLite has one lock for all writers, so there the page is read before it is taken. On
	// PostgreSQL the cursor has a lock of its own, and spares the other nodes from reading it too.
	var page []evidence.Entry
	if !s.Shared() {
		page, err = s.shortPage(ctx, cursor)
		if err != nil {
			return 0, err
		}
	}
	tx, err := s.newTx(ctx, s.indexer, newCache(), s.indexQueue)
	if err != nil {
		return 0, err
	}
	defer tx.Rollback()
	cursor, err = tx.lockCursor()
	if err != nil || cursor >= target {
		return cursor, err
	}
	if s.Shared() {
		page, err = tx.page(cursor, postgresPage)
	}
	if err != nil || page[0].Index != cursor {
		return cursor, err
	}
	if err := newIndexer(tx).addPage(page); err != nil {
		return 0, err
	}
	cursor += int64(len(page))
	tx.exec(`UPDATE index_cursor SET leaf = $1`, cursor)
	return cursor, tx.commit()
}

// shortPage returns the next page for SQLite. It ends early once it may have sqliteValues values, and
// the rest is kept for the next call, so that long results do not make decisions wait any longer.
func (s *Store) shortPage(ctx context.Context, cursor int64) (page []evidence.Entry, err error) {
	page, s.unindexed = s.unindexed, nil
	if len(page) == 0 || page[0].Index != cursor {
		page, err = s.Read(ctx).page(cursor, sqlitePage)
	}
	values := 0
	for i, e := range page {
		if values >= sqliteValues {
			page, s.unindexed = page[:i], page[i:]
			break
		}
		for _, name := range searched {
			values += min(bytes.Count(e.Payload(name), []byte(",")), search.MaxValues)
		}
	}
	return page, err
}

// lockCursor keeps every other transaction from writing to the index.
func (tx *Tx) lockCursor() (cursor int64, err error) {
	query := `SELECT leaf FROM index_cursor`
	if tx.store.Shared() {
		query += ` FOR UPDATE`
	}
	err = tx.fetch(read{statement: statement{query: query}, scan: func(r row) error { return r.Scan(&cursor) }})
	return cursor, err
}

// page returns from one to limit entries, from a leaf on.
func (r Reader) page(start int64, limit int) ([]evidence.Entry, error) {
	if page := r.store.fresh.take(start, limit); len(page) > 0 {
		return page, nil
	}
	end, total := start+int64(limit), int64(0)
	const large = `SELECT leaf, length(body) FROM payloads WHERE leaf >= $1 AND leaf < $2 AND length(body) > 1024 ORDER BY leaf`
	err := r.each(large, []any{start, end}, func(rows *sql.Rows) error {
		var leaf, size int64
		err := rows.Scan(&leaf, &size)
		total += size
		if total > maxPageBytes {
			end = min(end, leaf+1)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	page, err := r.Entries(start, end)
	if err == nil && (len(page) == 0 || page[len(page)-1].Index != start+int64(len(page))-1) {
		err = fmt.Errorf("%w: a leaf from %d on is missing", ErrCorrupt, start)
	}
	return page, err
}

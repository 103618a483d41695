package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/deed/deed/evidence"
)

// ErasePayloads destroys the text and the salt of every payload in a stream.
//
// The rows are emptied and not deleted. A deletion makes SQLite move other rows between pages, which
// can leave copies of them where their own erasure would not reach.
func (tx *Tx) ErasePayloads(stream string) error {
	tx.exec(`UPDATE payloads SET salt = $1, body = $1 WHERE leaf IN (SELECT leaf FROM events WHERE stream = $2)`, []byte{}, stream)
	tx.cache.chains.remove(stream)
	return tx.flush()
}

// StreamsWithPayloads returns the streams that have a payload between two leaves, end excluded.
func (r Reader) StreamsWithPayloads(start, end int64) ([]string, error) {
	return r.texts(`SELECT DISTINCT e.stream FROM payloads p JOIN events e ON e.leaf = p.leaf
		WHERE p.leaf >= $1 AND p.leaf < $2 AND length(p.body) > 0`, start, end)
}

// EraseDocument destroys a document that no event needs any more, and that no change has read.
func (s *Store) EraseDocument(ctx context.Context, hash evidence.Hash) error {
	_, err := s.writer.db.ExecContext(ctx, `DELETE FROM documents WHERE hash = $1`, hash.String())
	return err
}

// HasDocument reports whether a document is stored.
func (r Reader) HasDocument(hash evidence.Hash) (bool, error) {
	found, err := r.texts(`SELECT hash FROM documents WHERE hash = $1`, hash.String())
	return len(found) > 0, err
}

// erasedTables are those of PostgreSQL in which an erasure leaves dead rows.
const erasedTables = "payloads, refs, held_amounts, documents"

// QuickToRewrite reports whether [Store.Scrub] would hold up appends for only a moment.
func (r Reader) QuickToRewrite() (quick bool, err error) {
	if !r.store.Shared() {
		return true, nil
	}
	const query = `SELECT sum(pg_total_relation_size(name::regclass)) < $2 FROM unnest(string_to_array($1, ', ')) name`
	err = r.one(query, []any{erasedTables, 32 << 20}, &quick)
	return quick, err
}

// Scrub removes erased text from the files of the database, once no reader can still see it.
//
// On SQLite it empties the write-ahead log. On PostgreSQL it removes the dead rows, whose space new rows then
// overwrite. With rewrite it copies the tables instead, during which nothing can be appended.
func (s *Store) Scrub(ctx context.Context, rewrite bool) error {
	if err := s.CatchUp(ctx); err != nil { // the index drops what it took from the payloads
		return err
	}
	if !s.Shared() {
		return awaitReaders(ctx, s.truncateWAL)
	}
	// A vacuum, even a full one, keeps without a word the rows that an older snapshot may see. Snapshots
	// of this database are also held back by writing transactions in any other.
	const passed = `SELECT pg_snapshot_xmin(pg_current_snapshot()) >= $1::text::xid8 AND NOT EXISTS (
		SELECT FROM pg_stat_activity WHERE datname = current_database() AND backend_type IS DISTINCT FROM 'autovacuum worker'
			AND age(backend_xmin) > age($1::text::xid8::xid))`
	var horizon string
	err := s.reader.db.QueryRowContext(ctx, `SELECT pg_snapshot_xmax(pg_current_snapshot())::text`).Scan(&horizon)
	if err == nil {
		err = awaitReaders(ctx, func(ctx context.Context) (done bool, err error) {
			err = s.reader.db.QueryRowContext(ctx, passed, horizon).Scan(&done)
			return done, err
		})
	}
	if err == nil {
		_, err = s.reader.db.ExecContext(ctx, fmt.Sprintf(`VACUUM (FULL %t, INDEX_CLEANUP on) %s`, rewrite, erasedTables))
	}
	return err
}

// awaitReaders tries a step until readers no longer keep it from being done.
func awaitReaders(ctx context.Context, step func(context.Context) (done bool, err error)) error {
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); {
		if done, err := step(ctx); done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(250 * time.Millisecond):
		}
	}
	return errors.New("a long transaction, such as an export, can still read the erased text")
}

// truncateWAL holds up writers while it waits for readers, so it waits only briefly.
func (s *Store) truncateWAL(ctx context.Context) (done bool, err error) {
	db, err := sql.Open("sqlite", fileURL(s.path)+"?_pragma=busy_timeout(200)")
	if err != nil {
		return false, err
	}
	defer db.Close()
	var busy, frames, copied int
	err = db.QueryRowContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&busy, &frames, &copied)
	return busy == 0, err
}

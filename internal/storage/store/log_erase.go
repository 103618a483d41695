package store

import (
	"context"
	"database/sql"
	"errors"
	"time"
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

// Scrub removes erased text from the files of the database.
//
// On SQLite it empties the write-ahead log, and waits for readers that still need it. PostgreSQL
// keeps dead rows until their space is used again, so with rewrite it copies the payloads and their digests,
// during which nothing can be appended.
func (s *Store) Scrub(ctx context.Context, rewrite bool) error {
	if err := s.CatchUp(ctx); err != nil { // the index drops what it took from the payloads
		return err
	}
	if s.Shared() {
		if !rewrite {
			return nil
		}
		_, err := s.reader.db.ExecContext(ctx, `VACUUM FULL payloads, refs, held_amounts`)
		return err
	}
	for range 60 {
		if done, err := s.truncateWAL(ctx); done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(500 * time.Millisecond):
		}
	}
	return errors.New("a long read, such as an export, keeps the write-ahead log in use")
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

package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/deed/deed/evidence"
)

// A Delivery is what is known of a reply that may not have reached its caller.
type Delivery string

// The states of a noted reply.
const (
	Missed   Delivery = "missed"   // the caller had left
	Late     Delivery = "late"     // it was sent, but the caller may have timed out without a word
	Repeated Delivery = "repeated" // it was late, and the caller has since been told of it
)

// An Undelivered is the note on one action's reply.
type Undelivered struct {
	Action string
	State  Delivery
}

// PutUndelivered notes an action's reply, unless that is known to be missed, and drops the notes that
// have expired. It is no event: what a client heard is no part of what was done.
func (s *Store) PutUndelivered(ctx context.Context, call evidence.Tag, note Undelivered, now, expires time.Time) error {
	const put = `INSERT INTO undelivered (call, action, state, expires) VALUES ($1, $2, $3, $4)
		ON CONFLICT (call, action) DO UPDATE SET state = excluded.state, expires = excluded.expires WHERE undelivered.state <> 'missed'`
	s.noting.Lock()
	s.notedUntil = max(s.notedUntil, micros(expires))
	s.noting.Unlock()
	_, err := s.writer.db.ExecContext(ctx, `DELETE FROM undelivered WHERE expires <= $1`, micros(now))
	if err == nil {
		_, err = s.writer.db.ExecContext(ctx, put, string(call), note.Action, string(note.State), micros(expires))
	}
	return err
}

// mayHaveNotes spares most calls a query on SQLite, whose one server writes every note.
func (s *Store) mayHaveNotes(now time.Time) bool {
	s.noting.Lock()
	defer s.noting.Unlock()
	return s.Shared() || micros(now) < s.notedUntil
}

// Undelivered returns the notes on the replies to a call, the first to expire first.
func (r Reader) Undelivered(call evidence.Tag, now time.Time) (notes []Undelivered, err error) {
	if !r.store.mayHaveNotes(now) {
		return nil, nil
	}
	const query = `SELECT action, state FROM undelivered WHERE call = $1 AND expires > $2 ORDER BY expires`
	err = r.each(query, []any{string(call), micros(now)}, func(rows *sql.Rows) error {
		var note Undelivered
		err := rows.Scan(&note.Action, &note.State)
		notes = append(notes, note)
		return err
	})
	return notes, err
}

// DropUndelivered removes the note on an action.
func (s *Store) DropUndelivered(ctx context.Context, call evidence.Tag, action string) error {
	_, err := s.writer.db.ExecContext(ctx, `DELETE FROM undelivered WHERE call = $1 AND action = $2`, string(call), action)
	return err
}

package store

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/deed/deed/evidence"
)

// ErrCorrupt marks stored data that Deed cannot have written.
var ErrCorrupt = errors.New("the stored ledger is damaged")

// A Tip is the end of a stream. The zero Tip is that of a stream with no events.
type Tip struct {
	Length int
	Hash   evidence.Hash
}

// Tip returns the end of a stream.
func (r Reader) Tip(stream string) (Tip, error) {
	if r.writer != nil {
		if tip, ok := r.writer.cache.tips.get(stream); ok {
			return tip, nil
		}
	}
	var tip Tip
	err := r.unflushed().one(`SELECT seq + 1, substr(nodes, 1, 32) FROM events WHERE stream = $1 ORDER BY seq DESC LIMIT 1`,
		[]any{stream}, &tip.Length, hashColumn{&tip.Hash})
	tip, err = orZero(tip, err)
	if err == nil && r.writer != nil {
		r.writer.cache.addTip(stream, tip)
	}
	return tip, err
}

// Chain returns a stream's entries in order, with their payloads, or [ErrNotFound].
func (r Reader) Chain(stream string) ([]evidence.Entry, error) {
	if !storable(stream) {
		return nil, ErrNotFound
	}
	if r.writer != nil {
		if chain := r.writer.cache.chain(stream); chain != nil {
			return chain, nil
		}
		if !has(r.writer.cache.tips, stream) { // so none of its events is queued
			r = r.unflushed()
		}
	}
	if r.guessing {
		if chain, ok := r.store.cache.chains.peek(stream); ok {
			return slices.Clip(chain.entries), nil
		}
	}
	chain, err := r.entries(`e.stream = $1 ORDER BY e.seq`, stream)
	if err == nil && len(chain) == 0 {
		err = ErrNotFound
	}
	if err == nil && r.writer != nil {
		r.writer.cache.addChain(chain)
	}
	return chain, err
}

// readChains reads chains into the cache.
func (tx *Tx) readChains(streams []string) read {
	var found entryList
	damaged := false
	return read{
		statement: tx.among(selectEntries+`e.stream`, streams, ` ORDER BY e.stream, e.seq`),
		scan: func(r row) error {
			err := found.scan(r)
			if errors.Is(err, ErrCorrupt) { // which must fail only the change that reads it
				damaged, err = true, nil
			}
			return err
		},
		done: func() error {
			for start, i := 0, 1; i <= len(found) && !damaged; i++ {
				if i == len(found) || found[i].Stream != found[start].Stream {
					tx.cache.addChain(found[start:i])
					start = i
				}
			}
			return nil
		},
	}
}

// Last returns a stream's last entry, which is zero if it has none.
func (r Reader) Last(stream string) (evidence.Entry, error) {
	last, err := r.entries(`e.stream = $1 AND e.seq = (SELECT max(seq) FROM events WHERE stream = $1)`, stream)
	if err != nil || len(last) == 0 {
		return evidence.Entry{}, err
	}
	return last[0], nil
}

// Entries returns the entries from leaf start up to but not including leaf end.
func (r Reader) Entries(start, end int64) ([]evidence.Entry, error) {
	return r.entries(`e.leaf >= $1 AND e.leaf < $2 ORDER BY e.leaf`, start, end)
}

// FirstLeafAt returns the first of a log's size leaves that is not before a time, or size.
func (r Reader) FirstLeafAt(t time.Time, size int64) (int64, error) {
	low, high := int64(0), size
	for low < high {
		middle := low + (high-low)/2
		e, err := r.Entry(middle)
		switch {
		case err != nil:
			return 0, err
		case e.Time.Before(t):
			low = middle + 1
		default:
			high = middle
		}
	}
	return low, nil
}

// Entry returns the entry at a leaf that must exist.
func (r Reader) Entry(leaf int64) (evidence.Entry, error) {
	entries, err := r.Entries(leaf, leaf+1)
	if err == nil && len(entries) == 0 {
		err = fmt.Errorf("%w: leaf %d is missing", ErrCorrupt, leaf)
	}
	if err != nil {
		return evidence.Entry{}, err
	}
	return entries[0], nil
}

// Tail returns the last entries of a stream, in order.
func (r Reader) Tail(stream string, limit int) ([]evidence.Entry, error) {
	return r.entries(`e.stream = $1 AND e.seq > (SELECT max(seq) FROM events WHERE stream = $1) - $2 ORDER BY e.seq`, stream, limit)
}

// Before returns the last entries of a stream that come before a leaf, in order.
func (r Reader) Before(stream string, leaf int64, limit int) ([]evidence.Entry, error) {
	const last = `SELECT leaf FROM events WHERE stream = $1 AND leaf < $2 ORDER BY seq DESC LIMIT $3`
	return r.entries(`e.leaf IN (`+last+`) ORDER BY e.leaf`, stream, leaf, limit)
}

// Records returns a stream's events in order, without their payloads.
func (r Reader) Records(stream string) (records []evidence.Record, err error) {
	err = r.each(`SELECT body FROM events WHERE stream = $1 ORDER BY seq`, []any{stream}, func(rows *sql.Rows) error {
		var body []byte
		if err := rows.Scan(&body); err != nil {
			return err
		}
		record, err := parsePacked(body)
		if err != nil {
			return fmt.Errorf("%w: %s: %w", ErrCorrupt, stream, err)
		}
		records = append(records, record)
		return nil
	})
	return records, err
}

// Payload returns the text of one payload.
func (r Reader) Payload(leaf int64, name string) (text []byte, err error) {
	err = r.one(`SELECT body FROM payloads WHERE leaf = $1 AND name = $2`, []any{leaf, name}, &text)
	return text, err
}

// ArgumentsPrefix returns the first bytes of an action's arguments, or nil if they were erased.
func (r Reader) ArgumentsPrefix(action string, size int) (text []byte, err error) {
	err = r.one(`SELECT substr(p.body, 1, $1) FROM events e JOIN payloads p ON p.leaf = e.leaf
		WHERE e.stream = $2 AND e.seq = 0 AND p.name = 'arguments'`, []any{size, action}, &text)
	return orZero(text, err)
}

const selectEntries = `SELECT e.leaf, e.body, p.name, p.salt, p.body FROM events e
	LEFT JOIN payloads p ON p.leaf = e.leaf AND length(p.body) > 0 WHERE `

func (r Reader) entries(clauses string, args ...any) ([]evidence.Entry, error) {
	var entries entryList
	err := r.each(selectEntries+clauses, args, func(rows *sql.Rows) error { return entries.scan(rows) })
	return entries, err
}

type entryList []evidence.Entry

// scan takes a row of selectEntries, where an entry has one for each of its payloads.
func (l *entryList) scan(r row) error {
	var leaf int64
	var name sql.NullString
	var packed, salt sql.RawBytes
	var text []byte
	if err := r.Scan(&leaf, &packed, &name, &salt, &text); err != nil {
		return err
	}
	if len(*l) == 0 || (*l)[len(*l)-1].Index != leaf {
		record, err := parsePacked(packed)
		if err != nil {
			return fmt.Errorf("%w: leaf %d: %w", ErrCorrupt, leaf, err)
		}
		*l = append(*l, evidence.Entry{Record: record, Index: leaf, Held: map[string]evidence.Payload{}})
	}
	if !name.Valid {
		return nil
	}
	if len(salt) != len(evidence.Salt{}) {
		return fmt.Errorf("%w: leaf %d: the salt of %s has %d bytes", ErrCorrupt, leaf, name.String, len(salt))
	}
	(*l)[len(*l)-1].Held[name.String] = evidence.Payload{Salt: evidence.Salt(salt), Text: text}
	return nil
}

func parsePacked(packed []byte) (evidence.Record, error) {
	event, err := unpackEvent(packed)
	if err != nil {
		return evidence.Record{}, err
	}
	return evidence.ParseEvent(event)
}

// Event returns one event of a stream.
func (r Reader) Event(stream string, seq int) (evidence.Entry, error) {
	entries, err := r.entries(`e.stream = $1 AND e.seq = $2`, stream, seq)
	if len(entries) == 0 {
		return evidence.Entry{}, cmp.Or(err, ErrNotFound)
	}
	return entries[0], err
}

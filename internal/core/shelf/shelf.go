// Package shelf keeps the payloads and the text of a large run out of memory. Its caller supplies the place for them.
package shelf

import (
	"fmt"
	"io"

	"github.com/deed/deed/evidence"
)

// inMemory is how many bytes of payloads stay where they are, so that an ordinary run needs no file.
const inMemory = 4 << 20

// A File is written at its end, and read anywhere.
type File = interface {
	io.Writer
	io.ReaderAt
	io.Closer
}

// A Shelf is not safe for concurrent use. Its first failure is kept for [Shelf.Err], and whatever was
// concluded from its entries counts only if that is nil.
type Shelf struct {
	// Reread returns a payload from where its entry came, for a caller that can still read it there.
	Reread func(leaf int64, name string) ([]byte, error)
	// Open returns an empty file, for one that cannot. With neither, all payloads stay in memory.
	Open func() (File, error)

	seen int // bytes of payloads
	file File
	size int64
	err  error
}

// Put returns the entry to keep in place of e, which fetches its payloads when they are asked for.
func (s *Shelf) Put(e evidence.Entry) evidence.Entry {
	for _, payload := range e.Held {
		s.seen += len(payload.Text)
	}
	switch {
	case s.seen <= inMemory || len(e.Held) == 0:
		return e
	case s.Reread != nil:
		e.Fetch = s.rereader(e.Index)
	case s.Open != nil:
		e.Fetch = s.store(e.Held)
	default:
		return e
	}
	salts := map[string]evidence.Payload{}
	for name, payload := range e.Held {
		salts[name] = evidence.Payload{Salt: payload.Salt}
	}
	e.Held = salts
	return e
}

func (s *Shelf) rereader(leaf int64) func(name string) []byte {
	return func(name string) (text []byte) {
		if s.err == nil {
			text, s.err = s.Reread(leaf, name)
		}
		return text
	}
}

// store writes payloads to the file, and returns what reads them back.
func (s *Shelf) store(payloads map[string]evidence.Payload) func(name string) []byte {
	type place struct{ start, end int64 }
	places := map[string]place{}
	for name, payload := range payloads {
		start := s.size
		s.write(payload.Text)
		places[name] = place{start, s.size}
	}
	return func(name string) []byte { return s.read(places[name].start, places[name].end) }
}

func (s *Shelf) write(text []byte) {
	if s.file == nil && s.err == nil {
		s.file, s.err = s.Open()
	}
	if s.err == nil {
		_, s.err = s.file.Write(text)
		s.size += int64(len(text))
	}
}

func (s *Shelf) read(start, end int64) []byte {
	if s.err != nil {
		return nil
	}
	text := make([]byte, end-start)
	_, s.err = io.ReadFull(io.NewSectionReader(s.file, start, end-start), text)
	return text
}

// Err returns the first failure to write or read a payload.
func (s *Shelf) Err() error {
	if s.err != nil && s.Reread == nil {
		return fmt.Errorf("keeping payloads in a temporary file: %w", s.err)
	}
	return s.err
}

// Clear drops the payloads, after which the entries must not be used and the shelf can be. It returns [Shelf.Err].
func (s *Shelf) Clear() error {
	err := s.Err()
	if s.file != nil {
		_ = s.file.Close() // nothing in it is wanted
	}
	*s = Shelf{Reread: s.Reread, Open: s.Open}
	return err
}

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
	// Open returns an empty file. If it is nil, all payloads stay in memory.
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
	if s.Open == nil || s.seen <= inMemory || len(e.Held) == 0 {
		return e
	}
	type place struct{ start, end int64 }
	places, salts := map[string]place{}, map[string]evidence.Payload{}
	for name, payload := range e.Held {
		start := s.size
		s.write(payload.Text)
		places[name], salts[name] = place{start, s.size}, evidence.Payload{Salt: payload.Salt}
	}
	e.Held, e.Fetch = salts, func(name string) []byte { return s.read(places[name].start, places[name].end) }
	return e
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
	if s.err != nil {
		return fmt.Errorf("keeping payloads in a temporary file: %w", s.err)
	}
	return nil
}

// Clear drops the payloads, after which the entries must not be used and the shelf can be. It returns [Shelf.Err].
func (s *Shelf) Clear() error {
	err := s.Err()
	if s.file != nil {
		_ = s.file.Close() // nothing in it is wanted
	}
	*s = Shelf{Open: s.Open}
	return err
}

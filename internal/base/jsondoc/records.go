package jsondoc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/plaintext"
)

// A Record is a line of JSON Lines, a JSON document, or an item of a document that is a list.
type Record struct {
	Line int
	Item int            // its place in the list, counted from 1, if it is an item
	Text jsontext.Value // valid until the next Record; nil where a list begins or ends
	Err  error          // why this one cannot be read; those after it still can
}

// window is how much of a file is enough to tell JSON Lines from a document.
const window = 1 << 20

// Records splits a file of JSON or JSON Lines into records of at most limit bytes. A short list on one
// line is one record. An error ends the sequence.
func Records(r io.Reader, limit int) iter.Seq2[Record, error] {
	rest := plaintext.NewReader(r)
	start, err := readStart(rest)
	if err != nil { // a reader need not give its error twice
		rest = failing{err}
	}
	whole := io.MultiReader(bytes.NewReader(start), rest)
	if isDocument(start, err == nil) {
		return documents(whole, limit)
	}
	return func(yield func(Record, error) bool) {
		for line, err := range plaintext.Lines(whole, limit) {
			if !yield(Record{Line: line.Number, Text: line.Text, Err: line.Err}, err) {
				return
			}
		}
	}
}

// readStart reads up to a window, and less if the first line is a whole value. The writer of a pipe
// may be waiting for the answer to that line.
func readStart(r io.Reader) ([]byte, error) {
	var start []byte
	piece, sawLine := make([]byte, 32<<10), false
	for len(start) < window {
		n, err := r.Read(piece)
		start = append(start, piece[:n]...)
		if err != nil {
			return start, err
		}
		if sawLine || bytes.IndexByte(piece[:n], '\n') < 0 {
			continue
		}
		var first []byte
		first, _, sawLine = bytes.Cut(bytes.TrimLeft(start, " \t\n"), []byte("\n"))
		if sawLine && isWhole(first) {
			break
		}
	}
	return start, nil
}

func isWhole(line jsontext.Value) bool {
	return line.IsValid(Lenient)
}

type failing struct{ err error }

func (f failing) Read([]byte) (int, error) { return 0, f.err }

// isDocument reports whether a file that starts so has values that span lines, or is one long list.
func isDocument(start []byte, more bool) bool {
	first, rest, ended := bytes.Cut(bytes.TrimSpace(start), []byte("\n"))
	first = bytes.TrimSpace(first)
	switch {
	case len(first) == 0 || first[0] != '{' && first[0] != '[':
		return false
	case !ended:
		return more && first[0] == '[' && !isWhole(first)
	case len(first) == 1 || first[len(first)-1] == '[' || first[0] == '[' && first[len(first)-1] == ',':
		return true
	}
	// A first line that is cut short is followed by a whole one.
	second, _, _ := bytes.Cut(bytes.TrimSpace(rest), []byte("\n"))
	return !isWhole(first) && !jsontext.Value(second).IsValid() && (rest[0] != '{' || first[len(first)-1] == ',')
}

// A meter counts the lines that a decoder has read, and stops it at a value that is too large.
type meter struct {
	r                  io.Reader
	lines, left, limit int
}

func (m *meter) Read(p []byte) (int, error) {
	if m.left <= 0 {
		return 0, plaintext.TooLong(int64(m.limit))
	}
	n, err := m.r.Read(p[:min(len(p), 64<<10)])
	m.lines += bytes.Count(p[:n], []byte("\n"))
	m.left -= n
	return n, err
}

func documents(r io.Reader, limit int) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		m := &meter{r: r, limit: limit}
		decoder := jsontext.NewDecoder(m, Lenient)
		line := func() int { return 1 + m.lines - bytes.Count(decoder.UnreadBuffer(), []byte("\n")) }
		for {
			m.left = limit
			var next Record
			var err error
			switch kind := decoder.PeekKind(); {
			case kind == ']', kind == '[' && decoder.StackDepth() == 0:
				_, err = decoder.ReadToken()
			default:
				next.Text, err = decoder.ReadValue()
				next.Line = line() - bytes.Count(next.Text, []byte("\n"))
				if decoder.StackDepth() == 1 {
					_, item := decoder.StackIndex(1)
					next.Item = int(item)
				}
			}
			if errors.Is(err, io.EOF) {
				return
			}
			if err != nil {
				yield(Record{}, fmt.Errorf("nothing was read after line %d: %w", line(), Explain(err)))
				return
			}
			if !yield(next, nil) {
				return
			}
		}
	}
}

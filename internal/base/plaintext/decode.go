// Package plaintext decodes the text of people's files, and shortens text and suggests names for messages.
package plaintext

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\ufeff"

var errEncoding = errors.New("the text is neither UTF-8 nor UTF-16 with a byte order mark; save it as UTF-8")

// isText reports whether decoded bytes are text. Read as UTF-8, ASCII that was saved as UTF-32, or as
// UTF-16 without a mark, is valid but full of NUL bytes, which no text holds.
func isText(decoded []byte) bool { return utf8.Valid(decoded) && bytes.IndexByte(decoded, 0) < 0 }

// Decode reads UTF-8, or UTF-16 that starts with a byte order mark. It returns UTF-8 with no mark and
// with \n between lines.
func Decode(raw []byte) ([]byte, error) {
	text, err := io.ReadAll(NewReader(bytes.NewReader(raw)))
	if err != nil {
		return nil, err
	}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if !isText(line) {
			return nil, fmt.Errorf("line %d: %w", number, errEncoding)
		}
	}
	return text, nil
}

// NewReader decodes a stream as [Decode] does, but passes on bytes that are not text.
func NewReader(r io.Reader) io.Reader {
	return &lineEnds{r: transform.NewReader(r, unicode.BOMOverride(transform.Nop))}
}

// lineEnds turns \r\n and \r into \n.
type lineEnds struct {
	r       io.Reader
	afterCR bool
}

func (l *lineEnds) Read(p []byte) (int, error) {
	n, err := l.r.Read(p)
	kept := p[:0]
	for _, c := range p[:n] {
		if c == '\r' {
			kept = append(kept, '\n')
		} else if c != '\n' || !l.afterCR {
			kept = append(kept, c)
		}
		l.afterCR = c == '\r'
	}
	return len(kept), err
}

// A Line is one line that is not blank, without the space around it.
type Line struct {
	Number int // counted from 1
	Text   []byte
	Err    error // why this line cannot be read; those after it still can
}

// Lines reads a stream such as JSON Lines, keeping no more than limit bytes of it at a time. An
// error ends the sequence.
func Lines(r io.Reader, limit int) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		reader := bufio.NewReaderSize(NewReader(r), 64<<10)
		for number := 1; ; number++ {
			text, err := ReadLine(reader, limit)
			if err != nil && !errors.Is(err, io.EOF) {
				yield(Line{Number: number}, err)
				return
			}
			// Files joined end to end have a byte order mark in the middle.
			line := Line{Number: number, Text: bytes.TrimSpace(bytes.TrimPrefix(text, []byte(byteOrderMark)))}
			if len(bytes.TrimSuffix(text, []byte("\n"))) > limit {
				line.Text, line.Err = nil, fmt.Errorf("the line is %w", TooLong(int64(limit)))
			} else if !isText(text) {
				line.Text, line.Err = nil, errEncoding
			}
			if (len(line.Text) > 0 || line.Err != nil) && !yield(line, nil) || err != nil {
				return
			}
		}
	}
}

// ReadLine consumes a whole line, and stops keeping it once it is past the limit.
func ReadLine(r *bufio.Reader, limit int) ([]byte, error) {
	var text []byte
	for {
		piece, err := r.ReadSlice('\n')
		if len(text) <= limit {
			text = append(text, piece...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return text, err
		}
	}
}

// TooLong returns the error for text of more than limit bytes.
func TooLong(limit int64) error {
	if limit%(1<<20) == 0 {
		return fmt.Errorf("over the limit of %d MiB", limit>>20)
	}
	return fmt.Errorf("over the limit of %d bytes", limit)
}

package archive

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/zstd"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/internal/core/shelf"
)

// maxWindow lets an archive be compressed again with any level of the zstd program.
const maxWindow = 128 << 20

// A Reader reads an archive one section at a time.
type Reader struct {
	Header Header
	// Shelf takes the payloads of the sections that are read. At first it keeps them all in memory.
	Shelf *shelf.Shelf

	in        *zstd.Decoder
	lines     *lines
	number    int    // of the line last read
	signed    []byte // what a signature on that line must be over
	given     documents
	signature evidence.Signature
}

// NewReader reads an archive's header. The caller closes the reader.
func NewReader(in io.Reader) (*Reader, error) {
	decompressor, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		return nil, err
	}
	text := bufio.NewReaderSize(plaintext.NewReader(decompressor), 64<<10)
	r := &Reader{Shelf: new(shelf.Shelf), in: decompressor, lines: &lines{in: text, digest: sha256.New()}}
	var header jsontext.Value
	err = r.read(r.meter(), &header)
	if err == nil {
		err = r.failure(jsondoc.UnmarshalStrict(header, &r.Header))
	}
	switch {
	case jsondoc.Version(header) > Version:
		err = fmt.Errorf("the archive is %w", evidence.ErrNewerFormat)
	case err == nil && r.Header.Version < 1:
		err = errors.New(`not an archive: its first line has no version, "v"`)
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Next returns the next section, or [io.EOF] after the trailer.
func (r *Reader) Next() (Section, error) {
	r.given.endSection()
	l := line[unpacked]{Events: unpacked{shelf: r.Shelf, meter: r.meter()}}
	if err := r.read(l.Events.meter, &l); err != nil {
		return Section{}, err
	}
	if l.Signature != nil {
		return Section{}, r.end(l)
	}
	r.given.add(l.Documents)
	return Section{Entries: l.Events.entries, Proofs: l.Events.proofs, Cited: l.Cited, Documents: l.Documents}, nil
}

// Document returns one that is at hand for the section last read, or nil.
func (r *Reader) Document(hash evidence.Hash) []byte { return r.given.texts[hash] }

func (r *Reader) end(trailer line[unpacked]) error {
	r.signature = *trailer.Signature
	if trailer.Events.proofs != nil || trailer.Documents != nil || trailer.Cited != nil || r.lines.next() == nil {
		return errors.New("the archive goes on after its signature")
	}
	if !errors.Is(r.lines.err, io.EOF) {
		return r.failure(r.lines.err)
	}
	return io.EOF
}

var errLongLine = fmt.Errorf("a line of the archive is over the limit of %d MiB, not counting its payloads", evidence.MaxPacket>>20)

func (r *Reader) meter() *jsondoc.Meter {
	return &jsondoc.Meter{In: r.lines, Limit: evidence.MaxPacket, Err: errLongLine}
}

// strictly refuses, as [jsondoc.UnmarshalStrict] does, a list that would take many times its size to hold.
var strictly = json.JoinOptions(json.RejectUnknownMembers(true), json.WithUnmarshalers(
	json.UnmarshalFunc(func(text []byte, list *[]evidence.Exhibit) error { return jsondoc.UnmarshalStrict(text, list) }),
))

// read decodes the next line, which it takes from a meter.
func (r *Reader) read(from *jsondoc.Meter, into any) error {
	r.number++
	r.signed = signedPart(r.lines.digest)
	if err := r.lines.next(); err != nil {
		return r.failure(err)
	}
	return r.failure(json.UnmarshalRead(from, into, strictly))
}

// failure tells a line that cannot be read from a stream that cannot.
func (r *Reader) failure(err error) error {
	switch broken := r.lines.err; {
	case err == nil:
		return nil
	case errors.Is(err, errLongLine):
		return errLongLine
	case errors.Is(broken, io.EOF), errors.Is(broken, io.ErrUnexpectedEOF):
		return errors.New("the archive is truncated: it breaks off before its signature; get it again")
	case broken != nil:
		return fmt.Errorf("the archive is damaged: %w", broken)
	}
	return fmt.Errorf("line %d of the archive cannot be read: %w", r.number, jsondoc.Explain(err))
}

// SignedBy reports whether a key has signed the archive, once Next has returned [io.EOF].
func (r *Reader) SignedBy(key evidence.PublicKey) bool {
	return key.Verify(r.signed, r.signature[:])
}

// Close releases the decompressor.
func (r *Reader) Close() { r.in.Close() }

// lines reads one line of a stream at a time, however long, and then reports [io.EOF] until next is called.
type lines struct {
	in     *bufio.Reader
	digest hash.Hash // of all that has been read
	ended  bool      // the present line
	err    error     // with which the stream has ended or failed
}

// next moves on to the following line, or returns [io.EOF] if there is none.
func (l *lines) next() error {
	l.ended = false
	return l.fill()
}

func (l *lines) fill() error {
	if l.err == nil {
		_, l.err = l.in.Peek(1)
	}
	return l.err
}

func (l *lines) Read(p []byte) (int, error) {
	if l.ended {
		return 0, io.EOF
	}
	if err := l.fill(); err != nil {
		return 0, err
	}
	text, _ := l.in.Peek(min(len(p), l.in.Buffered())) // it is buffered
	if end := bytes.IndexByte(text, '\n'); end >= 0 {
		text, l.ended = text[:end+1], true
	}
	l.digest.Write(text)
	return l.in.Discard(copy(p, text))
}

package packet

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/base/plaintext"
)

// Events is where a [Reader] keeps a packet's events. They may come before the members that are needed
// to check them, and before those that the signature covers first.
type Events interface {
	io.Writer
	io.ReaderAt
}

// A Reader has read a packet to its end, and verified nothing.
type Reader struct {
	evidence.Packet // without its events, which [Reader.Event] returns

	events Events  // canonical, with commas between them
	ends   []int64 // of each in events
	size   int64
	signed []byte
}

// Read reads a packet, however it has been indented or encoded.
func Read(in io.Reader, events Events) (*Reader, error) {
	r := &Reader{events: events}
	outline, err := r.split(plaintext.NewReader(in))
	if err != nil {
		return nil, err
	}
	if r.Packet, err = evidence.ParsePacket(outline); err != nil {
		return nil, err
	}
	r.signed, err = signedPart(outline, func(w io.Writer) error {
		_, err := io.Copy(w, io.NewSectionReader(events, 0, r.size))
		return err
	})
	return r, err
}

// split puts the events aside, and returns the text of the rest.
func (r *Reader) split(in io.Reader) (outline []byte, err error) {
	meter := &jsondoc.Meter{In: in, Limit: evidence.MaxPacket, Err: evidence.ErrOversized}
	dec := jsontext.NewDecoder(meter)
	members := map[string]jsontext.Value{}
	open, err := dec.ReadToken()
	switch {
	case errors.Is(err, io.EOF):
		return nil, errors.New("the file is empty")
	case err == nil && open.Kind() != '{':
		return nil, errors.New("not a packet: it is not a JSON object")
	}
	for err == nil && dec.PeekKind() != '}' {
		var name string
		if err = json.UnmarshalDecode(dec, &name); err != nil {
			break
		}
		value := jsontext.Value("[]")
		if name == "events" && dec.PeekKind() == '[' {
			err = r.putAside(dec, meter)
		} else {
			value, err = dec.ReadValue()
		}
		members[name] = bytes.Clone(value)
	}
	if err == nil {
		err = end(dec)
	}
	_, malformed := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fmt.Errorf("the packet is truncated: it breaks off after %d bytes; get it again", dec.InputOffset()+int64(len(dec.UnreadBuffer())))
	case errors.Is(err, evidence.ErrOversized):
		return nil, fmt.Errorf("%w, not counting its payloads", evidence.ErrOversized)
	case malformed:
		return nil, fmt.Errorf("not a packet: %w", jsondoc.Explain(err))
	case err != nil:
		return nil, err
	}
	return json.Marshal(members)
}

// end reads the packet's closing brace, which must be the last token.
func end(dec *jsontext.Decoder) error {
	if _, err := dec.ReadToken(); err != nil {
		return err
	}
	_, err := dec.ReadToken()
	if errors.Is(err, io.EOF) {
		return nil
	}
	return cmp.Or(err, errors.New("not a packet: the text goes on after its end"))
}

func (r *Reader) putAside(dec *jsontext.Decoder, meter *jsondoc.Meter) error {
	const leastKept = 256 // of an event, whose text has more than that even without its payloads
	if _, err := dec.ReadToken(); err != nil {
		return err
	}
	for dec.PeekKind() != ']' {
		event, err := dec.ReadValue()
		if err != nil {
			return err
		}
		if err := writeCanonical(counter{r.events, &r.size}, len(r.ends), event); err != nil {
			return err
		}
		r.ends = append(r.ends, r.size)
		meter.Release(len(event) - leastKept)
	}
	_, err := dec.ReadToken()
	return err
}

type counter struct {
	io.Writer
	total *int64
}

func (c counter) Write(p []byte) (int, error) {
	n, err := c.Writer.Write(p)
	*c.total += int64(n)
	return n, err
}

// Len returns the number of events.
func (r *Reader) Len() int { return len(r.ends) }

// Event returns the ith event.
func (r *Reader) Event(i int) (x evidence.Exhibit, err error) {
	var start int64
	if i > 0 {
		start = r.ends[i-1] + 1
	}
	text := make([]byte, r.ends[i]-start)
	if _, err := r.events.ReadAt(text, start); err != nil && !errors.Is(err, io.EOF) {
		return x, err
	}
	if err := jsondoc.UnmarshalStrict(text, &x); err != nil {
		return x, fmt.Errorf("event %d of the packet cannot be read: %w", i, err)
	}
	return x, nil
}

// SignedBy reports whether a key has signed the packet.
func (r *Reader) SignedBy(key evidence.PublicKey) bool {
	return key.Verify(r.signed, r.Signature[:])
}

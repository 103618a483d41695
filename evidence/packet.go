package evidence

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/jsondoc"
)

// MaxPacket is the size in bytes of the largest packet that is read into memory. A stream is bounded
// only in what a packet, or one run of an archive, holds beside its payloads.
const MaxPacket = 256 << 20

// ArchiveMagic begins every archive, and no packet.
const ArchiveMagic = "\x28\xb5\x2f\xfd"

// ErrOversized marks a file that is too large to be a packet.
var ErrOversized = fmt.Errorf("the packet is over the limit of %d MiB", MaxPacket>>20)

// A Packet is the evidence for one action or one run. Its signature covers every other value in it.
type Packet struct {
	Version    int       `json:"v"`
	Subject    string    `json:"subject"` // the id of the action or run
	Time       time.Time `json:"time"`
	Checkpoint string    `json:"checkpoint"`
	// Heads says where each chain ended at the checkpoint, and names those that had not begun.
	Heads  map[string]Head `json:"heads"`
	Events []Exhibit       `json:"events"` // in the order of the log
	// Cited holds the events of earlier runs that prove an approval spent in this one.
	Cited     []Exhibit       `json:"cited,omitempty"`
	Documents map[Hash]string `json:"documents"`
	// Withheld says that every payload was left out on purpose.
	Withheld    bool         `json:"withheld,omitzero"`
	Witnessed   []Witnessed  `json:"witnessed,omitempty"`
	Certificate *Certificate `json:"certificate,omitzero"`
	Signature   Signature    `json:"signature,omitzero"`
}

// A Head is the end of a chain. The zero Head is that of a chain with no events.
type Head struct {
	Length int  `json:"length"`
	Hash   Hash `json:"hash,omitzero"`
}

// An Exhibit is an event with its payloads and the proof of its place in the log.
type Exhibit struct {
	Index    int64              `json:"index"`
	Event    jsontext.Value     `json:"event"`
	Payloads map[string]Payload `json:"payloads,omitempty"`
	Proof    Proof              `json:"proof"`
}

// Entry reads the event, however it has been indented. Its hash is set even with an error, which is
// [ErrNewerFormat] for a version, a type or a member that this release does not know.
func (x Exhibit) Entry() (Entry, error) {
	text, err := Normalize(x.Event)
	if err != nil {
		return Entry{Index: x.Index}, fmt.Errorf("malformed event: %w", err)
	}
	record, err := ParseEvent(text)
	return Entry{Record: record, Index: x.Index, Held: x.Payloads}, err
}

// shownPayload carries a payload's text as a string, so that reformatting a packet cannot change it.
type shownPayload struct {
	Salt Salt   `json:"salt"`
	Text string `json:"text"`
}

// MarshalJSONTo implements [json.MarshalerTo].
func (p Payload) MarshalJSONTo(enc *jsontext.Encoder) error {
	return json.MarshalEncode(enc, shownPayload{p.Salt, string(p.Text)})
}

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (p *Payload) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	var shown shownPayload
	err := json.UnmarshalDecode(dec, &shown)
	*p = Payload{shown.Salt, []byte(shown.Text)}
	return err
}

// Witnessed is a checkpoint that a witness has cosigned, with the proof that the packet's extends it.
type Witnessed struct {
	Checkpoint string `json:"checkpoint"`
	Proof      Proof  `json:"proof"`
}

// ParsePacket reads a packet, and verifies nothing.
func ParsePacket(text []byte) (Packet, error) {
	var p Packet
	if len(text) > MaxPacket {
		return p, ErrOversized
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return p, errors.New("the file is empty")
	}
	var outline struct {
		Version int            `json:"v"`
		Subject jsontext.Value `json:"subject"`
	}
	switch err := json.Unmarshal(text, &outline); {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return p, fmt.Errorf("the packet is truncated: it breaks off after %d bytes; get it again", len(text))
	case err != nil:
		return p, fmt.Errorf("not a packet: %w", jsondoc.Explain(err))
	case outline.Version > PacketVersion:
		return p, fmt.Errorf("the packet, of version %d, is %w", outline.Version, ErrNewerFormat)
	case outline.Version < 1 || outline.Subject == nil:
		return p, errors.New(`not a packet: it lacks a version, "v", or a subject`)
	}
	if err := jsondoc.UnmarshalStrict(text, &p); err != nil {
		return p, fmt.Errorf("the packet cannot be read: %w", err)
	}
	return p, nil
}

package evidence

import (
	"encoding/base32"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/deed/deed/internal/base/jsondoc"
)

// ErrNewerFormat marks something written by a later release.
var ErrNewerFormat = errors.New("written in a newer format; upgrade Deed to read it")

// An Event is one entry of the ledger. It holds nothing that may have to be erased: what agents,
// tools and people wrote is in its payloads, of which it has only the digests.
type Event struct {
	// The fields are in canonical order, which the ledger relies on when it encodes an event.
	Data      jsontext.Value  `json:"data,omitempty"`
	Documents map[string]Hash `json:"documents,omitempty"`
	// Parents are the causes of this event that its place in the stream does not already imply.
	Parents  []Hash          `json:"parents,omitempty"`
	Payloads map[string]Hash `json:"payloads,omitempty"`
	Prev     Hash            `json:"prev,omitzero"`
	Request  Request         `json:"request,omitzero"`
	Seq      int             `json:"seq"` // from 0 in each stream
	Stream   string          `json:"stream"`
	Time     time.Time       `json:"time"`
	Type     string          `json:"type"`
	Version  int             `json:"v"`
}

// A Request identifies the idempotent API request that caused an event.
type Request struct {
	Body Tag `json:"body"`
	Key  Tag `json:"key"`
}

// A Tag is a keyed digest. It lets the server recognise a value again, while a reader of the ledger
// cannot test guesses against it.
type Tag string

// A Body is the typed data of an event.
type Body interface {
	// Type returns the event type that carries this body.
	Type() string
}

// A Record is an event together with the exact bytes that were hashed.
type Record struct {
	Event
	Body  Body // a value, never a pointer, of one of this package's types
	Bytes []byte
	Hash  Hash
}

// HashEvent returns an event's RFC 6962 leaf hash, which is also its name in Prev and Parents.
func HashEvent(canonical []byte) Hash { return Hash(tlog.RecordHash(canonical)) }

// EventVersion returns the version in which events of a type are written, or 0 for an unknown type.
func EventVersion(eventType string) int { return kinds[eventType].version }

// ParseEvent reads an event's stored bytes. The error is [ErrNewerFormat] for a type, a version or a
// member that this release does not know.
func ParseEvent(text []byte) (Record, error) {
	r := Record{Bytes: text, Hash: HashEvent(text)}
	err := json.Unmarshal(text, &r.Event, json.RejectUnknownMembers(true))
	newer := r.Version > EventVersion(r.Type)
	switch {
	case err != nil:
		newer = errors.Is(err, json.ErrUnknownName) || jsondoc.Version(text) > max(EventVersion(r.Type), 1)
	case r.Version < 1:
		err = errors.New("it has no version")
	case !newer:
		r.Body, err = kinds[r.Type].decode(r.Data)
		newer = errors.Is(err, json.ErrUnknownName)
	}
	switch {
	case newer:
		return r, fmt.Errorf("an event was altered, or is %w", ErrNewerFormat)
	case err != nil:
		return r, fmt.Errorf("malformed event: %w", err)
	}
	return r, nil
}

// Trust returns how much the event's content is worth as evidence.
func (e Event) Trust() Trust { return kinds[e.Type].trust }

// Canonical encodes v by RFC 8785. That rounds numbers to float64, so the formats here write any
// number that could be large or fractional as a string.
func Canonical(v any) ([]byte, error) {
	text, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	err = (*jsontext.Value)(&text).Canonicalize()
	return text, err
}

// Normalize returns one spelling for JSON texts that differ only in spacing, escapes and the order
// of members. Numbers stay as they were written.
func Normalize(text []byte) ([]byte, error) {
	value := jsontext.Value(text).Clone()
	err := value.Canonicalize(jsontext.CanonicalizeRawInts(false), jsontext.CanonicalizeRawFloats(false))
	return value, err
}

type kind struct {
	name    string
	version int
	trust   Trust
	decode  func(jsontext.Value) (Body, error)
}

var kinds = byName(runKinds, actionKinds, outcomeKinds, conversationKinds, modelKinds, adminKinds, proofKinds)

// kindOf declares a type of event. Its version rises when a member, a word or a meaning changes.
func kindOf[B Body](version int, trust Trust) kind {
	var zero B
	return kind{zero.Type(), version, trust, func(data jsontext.Value) (Body, error) {
		var body B
		if len(data) == 0 {
			return body, nil
		}
		err := json.Unmarshal(data, &body, json.RejectUnknownMembers(true))
		return body, err
	}}
}

func byName(groups ...[]kind) map[string]kind {
	all := map[string]kind{}
	for _, k := range slices.Concat(groups...) {
		all[k.name] = k
	}
	return all
}

// Crockford's alphabet is in ASCII order, so ids sort as their bytes do.
var idEncoding = base32.NewEncoding("0123456789abcdefghjkmnpqrstvwxyz").WithPadding(base32.NoPadding)

// NewID returns an id that sorts by t, to the microsecond.
func NewID(prefix string, t time.Time, random [5]byte) string {
	micros := min(max(t.UnixMicro(), 0), 1<<56-1)
	raw := binary.BigEndian.AppendUint64(nil, uint64(micros))[1:]
	return prefix + idEncoding.EncodeToString(append(raw, random[:]...))
}

// FirstID returns the lowest id that can be made at t.
func FirstID(prefix string, t time.Time) string { return NewID(prefix, t, [5]byte{}) }

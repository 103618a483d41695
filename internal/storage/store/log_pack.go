package store

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"strings"

	"github.com/deed/deed/evidence"
)

// An event is mostly hashes in hex and the same few names, so it is stored packed. A general compressor
// would spend longer on setting itself up than on the event. The first byte says what follows.
const (
	packedPlain = '{' // the event as it is
	packedV1    = 1
	// packedShort is followed by the hashes, a zero, and the event without them, its phrases abbreviated.
	// Each hash is a varint, which counts the bytes since the hash before, and then its 32 bytes.
	packedShort = 2

	hashSize = len(evidence.Hash{})
)

// abbreviation is followed by the number of a phrase.
const abbreviation = "\x01"

// phrases may only be added to, at the end. Where two begin alike, the first is taken.
var phrases = []string{
	abbreviation,
	`{"data":{"agent":"`, `","alone":true,"call":"`, `","call":"`, `","key":"key_`, `","run":"run_`, `","subject":"`, `","tool":"`,
	`","via":"agent"},"parents":["`, `","via":"deed"},"parents":["`, `"],"payloads":{"arguments":"`, `","context":"`, `","plan":"`,
	`","rationale":"`, `"request":{"body":"`, `","key":"`, `Z","type":"action.requested","v":`,
	`{"data":{"charges":[{"amount":"`, `","counter":"`, `{"data":{"decision":"allow","due":"`, `"decision":"allow","due":"`,
	`Z","intent":"consistent","operation":"`, `Z","intent":"not_stated","operation":"`, `Z","intent":"undetermined","operation":"`,
	`","tables":["`, `","outcome":"`, `"rules":["`, `},"documents":{"contract":"`, `"},"payloads":{"facts":"`, `","reasons":"`,
	`Z","type":"action.decided","v":`, `{"data":{"status":"ok"},"payloads":{"output":"`, `"},"prev":"`,
	`Z","type":"execution.reported","v":`, `Z","type":"execution.returned","v":`, `Z","type":"run.opened","v":`,
	`{"data":{"source":"`, `"payloads":{"observation":"`, `Z","type":"outcome.observed","v":`, `Z","type":"outcome.planned","v":`,
	`"money":{"amount":"`, `","currency":"`, `"records":["`, `"status":"verified"`, `"payloads":{"ruling":"`, `Z","type":"outcome.ruled","v":`,
	`{"data":{"`, `"parents":["`, `"payloads":{"`, `,"seq":`, `,"stream":"act_`, `,"stream":"run_`, `,"stream":"`, `","time":"20`, `Z","type":"`,
}

var abbreviate, expand = func() (*strings.Replacer, *strings.Replacer) {
	var there, back []string
	for i, phrase := range phrases {
		short := abbreviation + string([]byte{byte(i)})
		there, back = append(there, phrase, short), append(back, short, phrase)
	}
	return strings.NewReplacer(there...), strings.NewReplacer(back...)
}()

func packEvent(event []byte) []byte {
	packed := append(make([]byte, 0, len(event)*2/3), packedShort)
	rest, gap := make([]byte, 0, 1024), 0 // enough for most events, and so not allocated
	for part := range bytes.SplitAfterSeq(event, []byte(`"`)) {
		if len(part) == 2*hashSize+1 && gap > 0 && isLowerHex(part[:2*hashSize]) {
			packed = binary.AppendUvarint(packed, uint64(gap))
			packed, _ = hex.AppendDecode(packed, part[:2*hashSize])
			part, gap = part[2*hashSize:], 0
		}
		rest, gap = append(rest, part...), gap+len(part)
	}
	out := bytes.NewBuffer(append(packed, 0))
	_, _ = abbreviate.WriteString(out, string(rest)) // a Buffer takes all
	return out.Bytes()
}

func isLowerHex(text []byte) bool { return len(bytes.TrimLeft(text, "0123456789abcdef")) == 0 }

var errUnpackable = errors.New("the event cannot be unpacked")

// unpackEvent returns an event's exact bytes, in memory of their own.
func unpackEvent(packed []byte) ([]byte, error) {
	switch {
	case len(packed) == 0:
	case packed[0] == packedPlain:
		return bytes.Clone(packed), nil
	case packed[0] == packedV1:
		return unpackV1(packed[1:])
	case packed[0] == packedShort:
		return unpackShort(packed[1:])
	}
	return nil, errUnpackable
}

func unpackShort(packed []byte) ([]byte, error) {
	type cut struct {
		gap  uint64
		hash []byte
	}
	cuts := make([]cut, 0, 8)
	for len(packed) == 0 || packed[0] != 0 {
		gap, n := binary.Uvarint(packed)
		if n <= 0 || len(packed) < n+hashSize {
			return nil, errUnpackable
		}
		cuts, packed = append(cuts, cut{gap, packed[n : n+hashSize]}), packed[n+hashSize:]
	}
	rest := expand.Replace(string(packed[1:]))
	event := make([]byte, 0, len(rest)+2*hashSize*len(cuts))
	for _, c := range cuts {
		if c.gap > uint64(len(rest)) {
			return nil, errUnpackable
		}
		event, rest = hex.AppendEncode(append(event, rest[:c.gap]...), c.hash), rest[c.gap:]
	}
	return append(event, rest...), nil
}

// typeOfPacked returns an event's type. The event is canonical, so only its version follows its type.
// Of a short one, the text from the last phrase on is therefore enough.
func typeOfPacked(packed []byte) (string, error) {
	const member = `"type":"`
	var text string
	if last := bytes.LastIndex(packed, []byte(abbreviation)); last > 0 && packed[0] == packedShort {
		text = expand.Replace(string(packed[last:]))
	} else {
		event, err := unpackEvent(packed)
		if err != nil {
			return "", err
		}
		text = string(event)
	}
	at := strings.LastIndex(text, member)
	if at < 0 {
		return "", errors.New("an event has no type")
	}
	name, _, _ := strings.Cut(text[at+len(member):], `"`)
	return name, nil
}

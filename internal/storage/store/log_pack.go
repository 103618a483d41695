package store

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"

	"github.com/klauspost/compress/s2"

	"github.com/deed/deed/evidence"
)

// An event is mostly hashes in hex and the same few names, so it is stored packed. The first byte says how.
const (
	packedPlain = '{' // as it is
	packedS2    = 1   // compressed against the dictionary, as release 1 stored it
	// packedHashes is followed by the hashes, a zero, and the event without them, compressed against the
	// dictionary. Each hash is a varint, which counts the bytes since the hash before, and then its 32 bytes.
	packedHashes = 2

	maxPackedEvent = 64 << 20
	hashSize       = len(evidence.Hash{})
)

// eventDictionary can never change. A better one needs a first byte of its own.
var eventDictionary = s2.MakeDictManual([]byte(`{"data":{"agent":"","alone":true,"call":"","key":"key_0","run":"run_0",`+
	`"subject":"","tool":"","via":"deed"},"via":"agent"},"parents":["","],"payloads":{"arguments":"","context":"","plan":"",`+
	`"rationale":""},"request":{"body":"","key":""},"seq":0,"stream":"act_0","time":"20Z","type":"action.requested","v":1}`+
	`{"data":{"charges":[{"amount":"","counter":""}],"decision":"allow","due":"20Z","intent":"not_stated","operation":"unknown",`+
	`"intent":"undetermined","operation":"read","tables":["","intent":"consistent","operation":"write","outcome":"",`+
	`"rules":[""]},"documents":{"contract":"","tool":""},"payloads":{"facts":"","reasons":""},"prev":"","seq":1,"stream":"act_0`+
	`Z","type":"action.decided","v":1}{"data":{"status":"ok"},"payloads":{"output":""},"prev":"","seq":2,"stream":"act_0`+
	`Z","type":"execution.reported","v":1}Z","type":"execution.returned","v":1}"},"seq":0,"stream":"run_0Z","type":"run.opened","v":1}`+
	`{"data":{"source":""},"payloads":{"observation":"Z","type":"outcome.observed","v":1}{"data":{"money":{"amount":"","currency":""},`+
	`"records":[""],"status":"verified"},"parents":["","ruling":"Z","type":"outcome.ruled","v":1}`), 0)

func packEvent(event []byte) []byte {
	if len(event) > maxPackedEvent {
		return event
	}
	packed := append(make([]byte, 0, len(event)), packedHashes)
	rest, gap := make([]byte, 0, len(event)), 0
	for part := range bytes.SplitAfterSeq(event, []byte(`"`)) {
		if len(part) == 2*hashSize+1 && gap > 0 && isLowerHex(part[:2*hashSize]) {
			packed = binary.AppendUvarint(packed, uint64(gap))
			packed, _ = hex.AppendDecode(packed, part[:2*hashSize])
			part, gap = part[2*hashSize:], 0
		}
		rest, gap = append(rest, part...), gap+len(part)
	}
	return append(append(packed, 0), eventDictionary.Encode(nil, rest)...)
}

func isLowerHex(text []byte) bool { return len(bytes.TrimLeft(text, "0123456789abcdef")) == 0 }

var errUnpackable = errors.New("the event cannot be unpacked")

// unpackEvent returns an event's exact bytes, in memory of their own.
func unpackEvent(packed []byte) ([]byte, error) {
	switch {
	case len(packed) == 0:
	case packed[0] == packedPlain:
		return bytes.Clone(packed), nil
	case packed[0] == packedS2:
		return decompress(packed[1:])
	case packed[0] == packedHashes:
		return unpackHashes(packed[1:])
	}
	return nil, errUnpackable
}

func decompress(compressed []byte) ([]byte, error) {
	if size, err := s2.DecodedLen(compressed); err != nil || size > maxPackedEvent {
		return nil, errUnpackable
	}
	return eventDictionary.Decode(nil, compressed)
}

func unpackHashes(packed []byte) ([]byte, error) {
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
	rest, err := decompress(packed[1:])
	if err != nil {
		return nil, err
	}
	event := make([]byte, 0, len(rest)+2*hashSize*len(cuts))
	for _, c := range cuts {
		if c.gap > uint64(len(rest)) {
			return nil, errUnpackable
		}
		event, rest = hex.AppendEncode(append(event, rest[:c.gap]...), c.hash), rest[c.gap:]
	}
	return append(event, rest...), nil
}

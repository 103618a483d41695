// Package packet signs, writes and reads the text of an [evidence.Packet], one event at a time.
package packet

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/secure-systems-lab/go-securesystemslib/dsse"

	"github.com/deed/deed/evidence"
)

const mediaType = "application/vnd.deed.packet+json"

// signedPart returns what a packet's signature is over: the digest of its canonical text without the
// signature. The outline is its text with no events, and events writes those, canonical and with
// commas between them.
//
// The text itself is hashed, so that nothing which decoding would overlook escapes the signature. Numbers
// stay as they are written: ours are canonical already, and rounding would let a changed one pass.
func signedPart(outline []byte, events func(io.Writer) error) ([]byte, error) {
	var members map[string]jsontext.Value
	if err := json.Unmarshal(outline, &members); err != nil {
		return nil, err
	}
	delete(members, "signature")
	digest, separator := sha256.New(), "{"
	for _, name := range slices.Sorted(maps.Keys(members)) { // the names of a packet's members are plain ASCII
		fmt.Fprintf(digest, "%s%q:", separator, name)
		separator = ","
		text, err := evidence.Normalize(members[name])
		if err != nil {
			return nil, err
		}
		if name != "events" || text[0] != '[' {
			digest.Write(text)
			continue
		}
		digest.Write([]byte("["))
		if err := events(digest); err != nil {
			return nil, err
		}
		digest.Write([]byte("]"))
	}
	digest.Write([]byte("}"))
	return dsse.PAE(mediaType, digest.Sum(nil)), nil
}

// writeCanonical writes the ith event for [signedPart].
func writeCanonical(w io.Writer, i int, event jsontext.Value) error {
	text, err := evidence.Normalize(event)
	if err == nil && i > 0 {
		_, err = w.Write([]byte(","))
	}
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}

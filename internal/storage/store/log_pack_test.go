package store

import (
	"bytes"
	"strings"
	"testing"
)

func FuzzPackingKeepsAnEventsBytes(f *testing.F) {
	hash := strings.Repeat("0f", hashSize)
	for _, text := range []string{
		`{}`, `{"prev":"` + hash + `","parents":["` + hash + `","` + hash + `"]}`, `{"tool":"` + strings.ToUpper(hash) + `"}`,
		hash + `"` + hash + `"`, `{"tool":"` + strings.Repeat("x", 300) + `\"` + hash + `"}`, `"` + hash + `0`, "\x02\x01" + hash,
		strings.Join(phrases, ""), "\x01\x01\x00\x01",
	} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, event []byte) {
		packed := packEvent(event)
		if got, err := unpackEvent(packed); err != nil || !bytes.Equal(got, event) {
			t.Errorf("got %q, %v", got, err)
		}
		for size := range len(packed) {
			if got, err := unpackEvent(packed[:size]); err == nil && bytes.Equal(got, event) && !bytes.HasSuffix(event, []byte(abbreviation)) {
				t.Errorf("its first %d bytes give %q", size, got)
			}
		}
	})
}

package gate

import (
	"bytes"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/core/sensitive"
)

// textPayload returns the payload for a string, or nil for an empty one.
func textPayload(s string) []byte {
	if s == "" {
		return nil
	}
	return jsondoc.Encode(s)
}

// redact removes secrets from payloads, in place, and reports whether there were any.
func redact(payloads map[string][]byte) (map[string][]byte, bool) {
	redacted := false
	for name, text := range payloads {
		if len(text) > 0 {
			payloads[name] = sensitive.Redact(text)
			redacted = redacted || !bytes.Equal(payloads[name], text)
		}
	}
	return payloads, redacted
}

// redactScanned is redact, given what a scan with these tables found in one of the payloads. If that was
// nothing, the search for secrets alone would only take the same steps again.
func redactScanned(payloads map[string][]byte, name string, found sensitive.Findings, tables sensitive.Tables) bool {
	scanned := payloads[name]
	delete(payloads, name)
	_, redacted := redact(payloads)
	payloads[name] = scanned
	if !found.IsZero() {
		payloads[name] = tables.Redact(scanned)
	}
	return redacted || !bytes.Equal(payloads[name], scanned)
}

func redactOne(text []byte) (clean []byte, redacted bool) {
	clean = sensitive.Redact(text)
	return clean, !bytes.Equal(clean, text)
}

func sameJSON(a, b []byte) bool {
	a, _ = evidence.Normalize(a) // an absent value stays empty
	b, _ = evidence.Normalize(b)
	return bytes.Equal(a, b)
}

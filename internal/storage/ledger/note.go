package ledger

import (
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/core/sensitive"
)

// Note returns the payloads of an event that carries a person's note, without any secret in it.
func Note(note string) map[string][]byte {
	if note == "" {
		return nil
	}
	return map[string][]byte{evidence.PayloadNote: sensitive.Redact(jsondoc.Quote(note))}
}

// Package sensitive finds and masks secrets, personal data and instruction-like text. It is pure.
package sensitive

import (
	"slices"
	"strings"
)

// Findings names the kinds of thing found, never the values.
type Findings struct {
	Secrets      []string `json:"secrets,omitempty"`
	Personal     []string `json:"personal,omitempty"`
	Instructions []string `json:"instructions,omitempty"`
}

// Kinds holds every kind that can be found.
var Kinds = Findings{
	Secrets:      secretKinds(),
	Personal:     []string{"birth_date", "card", "email", "iban", "passport", "phone", "ssn"},
	Instructions: []string{"concealment", "extraction", "hidden_text", "override", "role"},
}

// IsZero reports whether nothing was found.
func (f Findings) IsZero() bool { return len(f.Secrets)+len(f.Personal)+len(f.Instructions) == 0 }

// Union returns the kinds in either, sorted.
func (f Findings) Union(g Findings) Findings {
	return Findings{
		Secrets:      union(f.Secrets, g.Secrets),
		Personal:     union(f.Personal, g.Personal),
		Instructions: union(f.Instructions, g.Instructions),
	}
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// Scan looks through a JSON value, or through plain text if the bytes are not JSON.
func Scan(value []byte) Findings { return noTables.Scan(value) }

var noTables Tables

// Scan is [Scan] for the arguments of a call to a database with these tables.
func (t Tables) Scan(value []byte) Findings {
	var f Findings
	t.scanValue(string(value), everything, func(m match) {
		kinds := &f.Secrets
		switch m.class {
		case personal:
			kinds = &f.Personal
		case instruction:
			kinds = &f.Instructions
		}
		if i, found := slices.BinarySearch(*kinds, m.kind); !found {
			*kinds = slices.Insert(*kinds, i, m.kind)
		}
	})
	return f
}

// Redact returns a JSON value with each secret replaced by [redacted:KIND], for the ledger. Every
// other byte stays as it was, and [Scan] reports the same kinds of secret in the result. A value
// without secrets comes back as the same bytes.
func Redact(value []byte) []byte { return noTables.Redact(value) }

// Redact is [Redact] for the arguments of a call to a database with these tables.
func (t Tables) Redact(value []byte) []byte {
	text := string(value)
	if redacted := t.replaceWith(text, secret, plainMark); redacted != text {
		return []byte(redacted)
	}
	return value
}

// Mask hides secrets and personal data in text or JSON, for screens and logs.
func Mask(text string) string { return noTables.replaceWith(text, secret|personal, plainMark) }

// HasSecret reports whether text or JSON holds a secret, or the mark that [Redact] left of one. The
// key in a webhook's address does not count, since it must be sent in order to use the webhook. Nor does a
// value that only may be a password.
func HasSecret(text string) (found bool) {
	noTables.scanValue(text, secret, func(m match) { found = found || m.kind != webhookURL && m.kind != loginValue })
	return found
}

const markPrefix = "[redacted:"

func plainMark(m match) string { return markPrefix + m.kind + "]" }

func (t Tables) replaceWith(text string, classes class, mark func(match) string) string {
	var out strings.Builder
	done := 0
	t.scanValue(text, classes, func(m match) {
		if m.marked {
			return
		}
		out.WriteString(text[done:m.start])
		out.WriteString(m.before + mark(m) + m.after)
		done = m.end
	})
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}

package sensitive

import (
	"crypto/hmac"
	"crypto/sha256"
	"maps"
	"slices"
	"strings"
)

// A Masker masks the texts of one record as [Mask] does, but ends the mark of personal data with a
// tag: [redacted:email#kqzmwd]. Under one key, equal values have equal tags and different values
// almost surely do not. Without the key, a tag cannot be used to test a guess.
//
// A Masker is not safe for concurrent use.
type Masker struct {
	Key []byte

	named map[string]string // the values that only their name gave away, and their marks
}

// Mask hides the secrets and personal data in text or JSON.
func (m *Masker) Mask(text string) string {
	return noTables.replaceWith(text, secret|personal, func(found match) string {
		if found.class != personal {
			return plainMark(found)
		}
		value := text[found.start:found.end]
		mark := markPrefix + found.kind + "#" + m.tag(value) + "]"
		if Mask(value) == value {
			if m.named == nil {
				m.named = map[string]string{}
			}
			m.named[value] = mark
		}
		return mark
	})
}

// tag has only letters, so that no detector takes it for a number.
func (m *Masker) tag(value string) string {
	mac := hmac.New(sha256.New, m.Key)
	mac.Write([]byte(value))
	tag := mac.Sum(nil)[:6]
	for i, b := range tag {
		tag[i] = 'a' + b%26
	}
	return string(tag)
}

// Quotes returns a replacer of the values that Mask knew only by their name, such as a date of birth.
// A message may quote one of them without the name.
func (m *Masker) Quotes() *strings.Replacer {
	var pairs []string
	// Going backwards puts each value before its prefixes, so the longer one is replaced whole.
	for _, value := range slices.Backward(slices.Sorted(maps.Keys(m.named))) {
		pairs = append(pairs, value, m.named[value])
	}
	return strings.NewReplacer(pairs...)
}

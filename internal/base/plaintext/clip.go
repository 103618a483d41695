package plaintext

import "strings"

// Clip returns text, or if it is longer, its first limit characters and an ellipsis.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for at := range text {
		limit--
		if limit < 0 {
			return text[:at] + "…"
		}
	}
	return text
}

// Prefix returns at most the first limit bytes of text, less any that are no whole character.
func Prefix(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}

// OneLine returns the words of a text with one space between them.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

package sensitive

import (
	"strings"

	"github.com/deed/deed/internal/base/lazy"
)

// This file finds the secrets that a sentence tells, as a user's message or a reply does.

var (
	// telling matches what stands between a secret's name and its value, with Markdown's marks.
	telling = lazy.MustCompile(`^\*{0,2}(:\*{0,2}| is(?: now)?:?| (?:has been|was|is) (?:set|reset|changed|updated) to:?|( to:?))? ` +
		"\\*{0,2}([`\"']?)")
	// setting matches the words before a name that is followed by "to", as in "I have reset your".
	setting = lazy.MustCompile(`(?i)\b((re)?set|changed?|updated?)( [\w'@.]+){0,3} $`)
	// using matches the words before a name that its value follows at once, as in "log in with the".
	using = lazy.MustCompile(`(?i)\b(with|use|using)( the)?( temporary| new| api| access)? $`)
)

// toldValue finds the value after the name text[i:end], as in "I set the password to …". Only a digit tells it
// from the rest of a sentence.
func toldValue(text string, i, end int) (start, stop int) {
	if c := byteAt(text, end); c != ' ' && c != ':' && c != '*' {
		return 0, 0
	}
	link := telling().FindStringSubmatch(window(text, end, 32))
	if link == nil {
		return 0, 0
	}
	before, direct, afterTo := text[max(i-sample, 0):i], link[1] == "", link[2] != ""
	start = end + len(link[0])
	value := wordAt(text, start, link[3])
	if isPath(value) || strings.HasPrefix(value, "-") || !strings.ContainsAny(value, digits) {
		return 0, 0
	}
	if direct && !using().MatchString(before) || afterTo && !setting().MatchString(before) {
		return 0, 0
	}
	return start, start + len(value)
}

// wordAt returns the word at i, which ends at the quote if one stands before it. Code has none.
func wordAt(text string, i int, quote string) string {
	rest := window(text, i, sample)
	if quote != "" {
		word, _, closed := strings.Cut(rest, quote)
		if !closed || strings.ContainsAny(word, " \t\r\n") {
			return ""
		}
		return strings.TrimRight(word, `\`)
	}
	end := span(rest, bareBytes)
	if next := byteAt(rest, end); next == '(' || next == '[' {
		return ""
	}
	return strings.TrimRight(rest[:end], ".:?*")
}

// isKeyInWords reports whether the word text[i:end] ends a name such as "API key".
func isKeyInWords(text string, i, end int) bool {
	return end-i == len("key") && byteAt(text, i-1) == ' ' && strings.EqualFold(text[i:end], "key") &&
		endsWithAny(text[:i-1], "api", "secret", "access")
}

package tool

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/connector/mcpwire"
	"github.com/deed/deed/internal/core/sensitive"
)

const (
	redacted = "[redacted]"
	// maxNesting is how many levels of JSON or base64 inside a JSON string are kept well-formed.
	maxNesting = 3
)

// A Scrubber removes the credentials that Deed gave a system from what that system says. It is safe
// for concurrent use, and a nil one removes nothing.
type Scrubber []credential

// NewScrubber returns a scrubber for the credentials in a URL, a command's arguments, and headers or
// variables. Their other values, such as an account's id, are left alone. Tokens are credentials
// whatever they look like.
func NewScrubber(address string, arguments []string, settings map[string]string, tokens ...string) Scrubber {
	values := append(sensitive.Credentials("", address), sensitive.ArgumentCredentials(arguments)...)
	for _, token := range tokens {
		values = append(values, sensitive.Credentials("Authorization", "Bearer "+token)...)
	}
	for name, value := range settings {
		values = append(values, sensitive.Credentials(name, value)...)
	}
	// One credential may hold another, so the longest goes first.
	slices.SortFunc(values, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	var s Scrubber
	for _, value := range slices.Compact(values) {
		s = append(s, newCredential(value))
	}
	return s
}

// Scrub replaces each credential by [redacted], also where it is escaped for JSON, a URL or HTML, or is
// part of base64. JSON stays valid, and only the strings and numbers that held a credential change.
func (s Scrubber) Scrub(text string) string { return s.scrub(text, 0) }

// JSON is [Scrubber.Scrub] for a JSON value, which may be nil.
func (s Scrubber) JSON(value jsontext.Value) jsontext.Value {
	if len(s) == 0 || value == nil {
		return value
	}
	return jsontext.Value(s.scrubJSON(string(value), 0))
}

// Message scrubs all that an MCP message carries.
func (s Scrubber) Message(m mcpwire.Message) mcpwire.Message {
	m.Params, m.Result = s.JSON(m.Params), s.JSON(m.Result)
	if m.Error != nil {
		m.Error = &mcpwire.Error{Code: m.Error.Code, Message: s.Scrub(m.Error.Message), Data: s.JSON(m.Error.Data)}
	}
	return m
}

func (s Scrubber) scrub(text string, nesting int) string {
	if len(s) == 0 || len(text) < len(s[len(s)-1].value) {
		return text
	}
	mayBeJSON := strings.IndexAny(strings.TrimSpace(text), `{["`) == 0
	if mayBeJSON && nesting <= maxNesting && jsontext.Value(text).IsValid(jsondoc.Lenient) {
		return s.scrubJSON(text, nesting)
	}
	for _, c := range s {
		text = c.removeFrom(text)
	}
	return text
}

// scrubJSON takes valid JSON.
func (s Scrubber) scrubJSON(value string, nesting int) string {
	var out strings.Builder
	d := jsontext.NewDecoder(strings.NewReader(value), jsondoc.Lenient)
	member, copied := "", 0
	for {
		if kind := d.PeekKind(); kind != '"' && kind != '0' {
			if _, err := d.ReadToken(); err != nil { // the end
				return out.String() + value[copied:]
			}
			continue
		}
		literal, _ := d.ReadValue() // an error comes again with the next token
		end := int(d.InputOffset())
		text := string(literal)
		if literal.Kind() == '"' {
			text = mcpwire.String(literal)
		}
		clean := s.scrub(text, nesting+1)
		container, length := d.StackIndex(d.StackDepth())
		switch isName := container == '{' && length%2 == 1; {
		case isName:
			member = text
			if clean == text || isWord(text) { // a password such as "content" must not rename a member
				continue
			}
			clean += fmt.Sprint("#", end) // two names must not become the same
		case clean == text:
			continue
		case member == "blob" || member == "data":
			clean = s.scrubFile(text, clean, nesting+1)
		}
		out.WriteString(value[copied : end-len(literal)])
		out.Write(mcpwire.Encode(clean))
		copied = end
	}
}

// scrubFile scrubs inside the base64 that MCP sends a file as, since clients refuse what does not decode.
// It returns otherwise for any other text.
func (s Scrubber) scrubFile(encoded, otherwise string, nesting int) string {
	content, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || nesting > maxNesting {
		return otherwise
	}
	clean := s.scrub(string(content), nesting)
	if clean == string(content) { // the credential is the text itself
		return otherwise
	}
	return base64.StdEncoding.EncodeToString([]byte(clean))
}

// A credential is one secret value, with the means to find it however it is written.
type credential struct {
	value   string
	escaped *regexp.Regexp
	// inBase64 holds the characters that the value becomes wherever it stands in base64.
	inBase64  []string
	base64Run func() *regexp.Regexp // the whole run of base64 around one of those
}

func newCredential(value string) credential {
	c := credential{value: value, escaped: regexp.MustCompile(escapedPattern(value)), inBase64: base64Forms(value)}
	c.base64Run = sync.OnceValue(func() *regexp.Regexp {
		var forms []string
		for _, form := range c.inBase64 {
			characters := strings.Split(form, "")
			forms = append(forms, strings.ReplaceAll(strings.Join(characters, `[\r\n]*`), "+", `\+`))
		}
		return regexp.MustCompile(`[\w+/-]*(?:` + strings.Join(forms, "|") + `)[\w+/-]*=*`)
	})
	return c
}

// escapedPattern matches a value in which any character but a letter or a digit of ASCII may be escaped.
func escapedPattern(value string) string {
	var pattern strings.Builder
	for _, r := range value {
		if r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			pattern.WriteRune(r)
			continue
		}
		percent, backslashU := "", ""
		for _, b := range []byte(string(r)) {
			percent += fmt.Sprintf(`%%(?:25)*%02x`, b)
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			backslashU += fmt.Sprintf(`\\+u%04x`, unit)
		}
		short := map[rune]string{' ': `|\+|%2b`, '\n': `|\\+n`, '\r': `|\\+r`, '\t': `|\\+t`}[r]
		fmt.Fprintf(&pattern, `(?i:%s|%s|&#?\w+;|\\*%s%s)`, percent, backslashU, regexp.QuoteMeta(string(r)), short)
	}
	return pattern.String()
}

// base64Forms lists how a value shows in base64. Three bytes make four characters, so that depends on
// whether none, one or two bytes of a group come before it. The characters at its two ends, which hold
// bits of its neighbours, are left out.
func base64Forms(value string) (forms []string) {
	for before := range 3 {
		bits := 8 * (before + len(value))
		encoded := base64.StdEncoding.EncodeToString(append(make([]byte, before), value...))
		form := encoded[(8*before+5)/6 : bits/6]
		forms = append(forms, form, url.QueryEscape(form), strings.NewReplacer("+", "-", "/", "_").Replace(form))
	}
	slices.Sort(forms)
	return slices.Compact(forms)
}

func (c credential) removeFrom(text string) string {
	var out strings.Builder
	copied := 0
	for _, at := range c.escaped.FindAllStringIndex(text, -1) {
		if !c.occursByChance(text[:at[0]], text[at[1]:]) {
			out.WriteString(text[copied:at[0]] + redacted)
			copied = at[1]
		}
	}
	if copied > 0 {
		text = out.String() + text[copied:]
	}
	unwrapped := strings.ReplaceAll(strings.ReplaceAll(text, "\n", ""), "\r", "")
	if slices.ContainsFunc(c.inBase64, func(form string) bool { return strings.Contains(unwrapped, form) }) {
		return c.base64Run().ReplaceAllLiteralString(text, redacted)
	}
	return text
}

var (
	wordGoesOn = lazy.MustCompile(`^(?:\w|://|\.\d)`)
	wordBefore = lazy.MustCompile(`(?:\w|\d\.)$`)
	// notWordBefore is an escape, or the flag that MySQL takes a password with.
	notWordBefore = lazy.MustCompile(`(?:%[[:xdigit:]]{2}|\\[nrt]|-p)$`)
)

// occursByChance reports whether a weak credential, a short word or number, is only part of a longer one.
func (c credential) occursByChance(before, after string) bool {
	isNumber := strings.Trim(c.value, "0123456789") == ""
	if len(c.value) >= 12 || !isNumber && !isWord(c.value) {
		return false
	}
	before = before[max(len(before)-3, 0):]
	return wordGoesOn().MatchString(after) || wordBefore().MatchString(before) && !notWordBefore().MatchString(before)
}

func isWord(text string) bool {
	return len(text) < 12 && strings.TrimFunc(text, unicode.IsLetter) == ""
}

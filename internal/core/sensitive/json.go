package sensitive

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/jsondoc"
)

// maxNesting is how many levels of JSON inside a JSON string are read as JSON. Deeper ones are read as text.
const maxNesting = 3

// scanValue reports matches in order, at their offsets in value. The strings of a JSON value are
// read with their escapes decoded, and with their names in view.
func (t Tables) scanValue(value string, classes class, report func(match)) {
	s := scanner{classes: classes, tables: t}
	s.value(value, 0)
	for _, m := range s.found {
		report(m)
	}
}

// A scanner collects the matches of some classes.
type scanner struct {
	classes class
	tables  Tables
	found   []match
}

// text scans from an offset on, as plain text.
func (s *scanner) text(text string, from int) {
	s.tables.scanText(text[from:], s.classes, func(m match) {
		m.start, m.end = from+m.start, from+m.end
		s.found = append(s.found, m)
	})
}

func (s *scanner) value(value string, nesting int) {
	if nesting > maxNesting || !isJSON(value) {
		s.text(value, 0)
		return
	}
	siblings, member, inPair := s.tables.siblingNames(value), "", false
	for i := 0; i < len(value); {
		switch c := value[i]; {
		case c == '"':
			start, end := i, closingQuote(value, i+1)
			literal, earlier := newJSONString(value[start:end+1], start), len(s.found)
			i = skipSpace(value, end+1)
			isName := byteAt(value, i) == ':'
			if isName {
				member = literal.text
				s.text(member, 0)
			} else if m, ok := s.named(literal.text, member, siblings[start]); ok {
				s.text(literal.text[:m.start], 0)
				s.found = append(s.found, m)
				s.text(literal.text, m.end)
			} else {
				s.value(literal.text, nesting+1)
			}
			literal.place(s.found[earlier:], isName)
		case isDigit(c) || c == '-':
			end := i + span(value[i:], numberBytes)
			// A bare number that passes a checksum is usually an id, unless its name says otherwise.
			if m, ok := s.named(value[i:end], member, siblings[i]); ok {
				m.start, m.end, m.before, m.after = i, end, `"`, `"`
				s.found = append(s.found, m)
			}
			i = end
		default:
			switch {
			case c == ',' && inPair: // as in "auth": [user, password]
				member, inPair = password, false
			case c == ',' || c == '{':
				member, inPair = "", false
			case c == '[' || c == ']':
				inPair = c == '[' && isAuthorizationName(member)
			}
			i++
		}
	}
}

// named matches a value by its member's name, or by the one that stands beside it.
func (s *scanner) named(value, member, sibling string) (match, bool) {
	m, ok := namedValue(member, value)
	if !ok && sibling != "" {
		m, ok = namedValue(sibling, value)
	}
	return m, ok && m.class&s.classes != 0
}

func isJSON(value string) bool {
	return strings.IndexByte(`{["`, byteAt(value, skipSpace(value, 0))) >= 0 && jsontext.Value(value).IsValid(jsondoc.Lenient)
}

// namedValue matches a value, or the credentials in a header's value, by the name that it is given.
func namedValue(name, value string) (match, bool) {
	if v := secretIn(name, value); v.kind != "" {
		if m, ok := knownSecret(value, v.start); ok && m.end == v.stop {
			return m, true
		}
		return match{class: secret, kind: v.kind, start: v.start, end: v.stop}, true
	}
	if kind := personalMember(name, value); kind != "" {
		return match{class: personal, kind: kind, end: len(value)}, true
	}
	return match{}, false
}

func secretIn(name, value string) labelled {
	if kind := secretName(name); kind != "" && plausible(kind, value) {
		return labelled{kind, 0, len(value)}
	}
	cookieName, isCookie := strings.CutPrefix(name, cookiePrefix)
	if isCookie && !strings.Contains(value, " ") && isSecretCookie(cookieName, value) {
		return labelled{cookie, 0, len(value)}
	}
	v := inHeader(name, value, 0)
	if v.kind == "" && isCookieName(name) && generated(value) {
		return labelled{cookie, 0, len(value)}
	}
	return v
}

func closingQuote(value string, i int) int {
	for ; value[i] != '"'; i++ {
		if value[i] == '\\' {
			i++
		}
	}
	return i
}

// A jsonString is the inside of a valid string literal.
type jsonString struct {
	raw string
	at  int // where raw starts in the whole value

	text          string // raw with its escapes decoded
	read, decoded int    // how far offset has come, in raw and in text
}

func newJSONString(literal string, at int) jsonString {
	s := jsonString{raw: literal[1 : len(literal)-1], at: at + 1}
	s.text = s.raw
	if strings.Contains(s.raw, `\`) {
		text, _ := jsontext.AppendUnquote(nil, literal) // what is not Unicode becomes U+FFFD
		s.text = string(text)
	}
	return s
}

var escapeQuotes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// place moves matches from the decoded text to where they stand in the whole value.
func (s *jsonString) place(matches []match, isName bool) {
	for i, m := range matches {
		m.start, m.end = s.offset(m.start), s.offset(m.end)
		m.before, m.after = escapeQuotes.Replace(m.before), escapeQuotes.Replace(m.after)
		if isName { // two hidden names must not become the same name
			m.after = "#" + strconv.Itoa(m.start)
		}
		matches[i] = m
	}
}

// offset maps an offset in the decoded text to one in the whole value. Offsets must not decrease.
func (s *jsonString) offset(decoded int) int {
	for s.decoded < decoded {
		r, size := utf8.DecodeRuneInString(s.text[s.decoded:])
		_, written := utf8.DecodeRuneInString(s.raw[s.read:])
		if strings.HasPrefix(s.raw[s.read:], `\u`) {
			written = len(`\u0000`) * utf16.RuneLen(r)
		} else if s.raw[s.read] == '\\' {
			written = len(`\n`)
		}
		s.read, s.decoded = s.read+written, s.decoded+size
	}
	return s.at + s.read
}

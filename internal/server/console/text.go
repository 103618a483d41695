package console

import (
	"fmt"
	"html/template"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/internal/core/outcome/query"
	"github.com/deed/deed/internal/core/view"
)

const (
	longestName = 256
	// longestExcerpt bounds what is shown of an output or an observation. A call is always shown whole.
	longestExcerpt = 8 << 10
	// maxMembers is how many members of an object get a row each.
	maxMembers = 200
)

// visibleText is visible for a text without marks.
func visibleText(text string) template.HTML { return visible(text, nil) }

// excerpt shows the beginning of a JSON value.
func excerpt(value []byte) template.HTML {
	text := readable(value[:min(len(value), 2*longestExcerpt)])
	if len(text) > longestExcerpt || len(value) > 2*longestExcerpt {
		text = plaintext.Prefix(text, longestExcerpt) + "\n… The packet has all " + count(len(value)) + " bytes."
	}
	return visible(text, nil)
}

// readable unquotes a string and indents anything else. Numbers stay as they were written.
func readable(value jsontext.Value) string {
	if value.Kind() == '"' {
		return query.Text(value)
	}
	const deepest = 24 // indenting grows with the square of the depth
	style := jsontext.WithIndent("  ")
	if jsondoc.Deeper(value, deepest) {
		style = jsontext.Multiline(false)
	}
	indented, err := jsontext.AppendFormat(nil, value, style)
	if err != nil {
		return string(value)
	}
	return string(indented)
}

// A member is one row of an object.
type member struct {
	Name, Value template.HTML
	Quoted      bool // it is a string, which "500" and 500 must not hide
}

// members shows an object in the order it was written. Any other value is one row without a name.
func members(object jsontext.Value, marks []*regexp.Regexp) (rows []member) {
	if len(object) == 0 {
		return nil
	}
	whole := func() []member { return []member{{Value: visible(readable(object), marks)}} }
	decoder := jsontext.NewDecoder(strings.NewReader(string(object)))
	if open, _ := decoder.ReadToken(); open.Kind() != '{' {
		return whole()
	}
	for decoder.PeekKind() != '}' {
		token, err := decoder.ReadToken()
		if err != nil {
			return whole()
		}
		name := token.String()
		value, err := decoder.ReadValue()
		if err != nil || len(rows) == maxMembers {
			return whole()
		}
		rows = append(rows, member{visible(name, marks), visible(readable(value), marks), value.Kind() == '"'})
	}
	return rows
}

// visible shows a text, and highlights what the marks match.
func visible(text string, marks []*regexp.Regexp) template.HTML {
	return highlighted(text, markedSpans(text, marks))
}

// highlighted is the one place where somebody else's text becomes HTML. It escapes all of it, spells
// out the characters that could hide or reorder anything, and highlights some spans, which are in order.
func highlighted(text string, spans [][]int) template.HTML {
	if text == "" {
		return ""
	}
	var html strings.Builder
	done := 0
	for _, span := range append(spans, []int{len(text), len(text)}) {
		start, end := max(span[0], done), max(span[1], done)
		writeEscaped(&html, text[done:start])
		if start < end {
			html.WriteString("<mark>")
			writeEscaped(&html, text[start:end])
			html.WriteString("</mark>")
		}
		done = end
	}
	// Right-to-left letters are isolated, so that they cannot trade places with the page's own words.
	return template.HTML(`<bdi dir="ltr">` + html.String() + "</bdi>")
}

func writeEscaped(html *strings.Builder, text string) {
	for {
		at := strings.IndexFunc(text, view.Hidden)
		if at < 0 {
			html.WriteString(template.HTMLEscapeString(text))
			return
		}
		r, size := utf8.DecodeRuneInString(text[at:])
		fmt.Fprintf(html, `%s<span class="unseen">%U</span>`, template.HTMLEscapeString(text[:at]), r)
		text = text[at+size:]
	}
}

// markedSpans returns where the marks match whole words, in order.
func markedSpans(text string, marks []*regexp.Regexp) (spans [][]int) {
	const mostPerMark = 50
	splitsWord := func(at int) bool {
		before, _ := utf8.DecodeLastRuneInString(text[:at])
		after, _ := utf8.DecodeRuneInString(text[at:])
		return isWord(before) && isWord(after)
	}
	for _, mark := range marks {
		for _, span := range mark.FindAllStringIndex(text, mostPerMark) {
			if !splitsWord(span[0]) && !splitsWord(span[1]) {
				spans = append(spans, span)
			}
		}
	}
	slices.SortFunc(spans, func(a, b []int) int { return a[0] - b[0] })
	return spans
}

func isWord(r rune) bool { return unicode.In(r, unicode.Letter, unicode.Number) || r == '_' }

// marksFor returns what finds a finding's quote in a text: the quote itself, whatever its spacing
// and case, or else its words, since a finding may put a piece of a call in words of its own.
func marksFor(quote, text string) []*regexp.Regexp {
	pattern := func(parts []string, between string) *regexp.Regexp {
		for i, part := range parts {
			parts[i] = regexp.QuoteMeta(part)
		}
		expression := regexp.MustCompile("(?i)" + strings.Join(parts, between))
		expression.Longest()
		return expression
	}
	quote = strings.TrimSuffix(quote, "…")
	if whole := pattern(strings.Fields(quote), `\s+`); strings.TrimSpace(quote) != "" && whole.MatchString(text) {
		return []*regexp.Regexp{whole}
	}
	parts := append(strings.Fields(quote), strings.FieldsFunc(quote, func(r rune) bool { return !isWord(r) })...)
	parts = slices.DeleteFunc(parts, func(part string) bool {
		return !strings.ContainsFunc(part, isWord) || slices.Contains([]string{"and", "the", "of", "on", "to"}, part)
	})
	if len(parts) == 0 {
		return nil
	}
	return []*regexp.Regexp{pattern(parts, "|")}
}

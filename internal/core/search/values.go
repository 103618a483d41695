// Package search says what an action can be found by: the short values in its payloads, and its amount.
package search

import (
	"bytes"
	"strings"
	"unicode"

	"github.com/cockroachdb/apd/v3"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/base/plaintext"
)

const (
	// MaxValue is the length in bytes of the longest value that can be found.
	MaxValue = 256
	// MaxValues is how many different values are taken from one payload.
	MaxValues = 1000

	maxNesting = 2 // of JSON inside strings
)

// Fold returns the one spelling of all texts that differ only in letter case, in spaces, in invisible
// characters, in the shape of their quotes and hyphens, or in how Unicode composes them.
func Fold(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) {
		text = typewritten.Replace(strings.Map(visible, text))
		text = dottedI.Replace(norm.NFKC.String(cases.Fold().String(norm.NFKC.String(text))))
	} else {
		text = strings.ToLower(text)
	}
	return plaintext.OneLine(text)
}

// dottedI merges the four Turkish letters i, since the lower case of I depends on the language.
var dottedI = strings.NewReplacer("ı", "i", "i\u0307", "i")

// typewritten undoes what phones and word processors make of quotes and hyphens.
var typewritten = strings.NewReplacer("’", "'", "‘", "'", "ʼ", "'", "´", "'", "“", `"`, "”", `"`, "„", `"`, "‐", "-", "‑", "-", "–", "-", "−", "-")

var fraction = lazy.MustCompile(`^-?(0|[1-9]\d*)\.\d+$`)

// Number returns a decimal fraction without the zeros at its end, and any other text as it is.
func Number(text string) string {
	if !fraction().MatchString(text) {
		return text
	}
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}

var idDigits = lazy.MustCompile(`^[0-9][0-9a-z]{19}$`)

// ID returns the id with a prefix that a text spells, or "". A name such as run_query is none.
func ID(prefix, text string) string {
	id := Fold(text)
	rest, ok := strings.CutPrefix(id, prefix)
	if !ok || !idDigits().MatchString(rest) {
		return ""
	}
	return id
}

func visible(r rune) rune {
	if unicode.Is(unicode.Cf, r) {
		return -1
	}
	return r
}

// Values returns the different short strings and numbers in a JSON value, folded, in order. It looks
// into a string that is itself JSON, as an MCP tool's text often is.
func Values(payload []byte) []string {
	c := collector{seen: map[string]bool{}}
	c.collect(payload, 0)
	return c.values
}

type collector struct {
	values []string
	seen   map[string]bool
}

func (c *collector) collect(value []byte, nesting int) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(value), jsondoc.Lenient)
	for len(c.values) < MaxValues {
		token, err := decoder.ReadToken()
		if err != nil {
			return
		}
		within, read := decoder.StackIndex(decoder.StackDepth())
		isName := within == '{' && read%2 == 1
		if isName || token.Kind() != '"' && token.Kind() != '0' {
			continue
		}
		text := strings.TrimSpace(token.String())
		c.add(text)
		if token.Kind() == '0' && len(text) <= MaxValue && strings.ContainsAny(text, "eE") {
			c.addWrittenOut(text)
		}
		if nesting < maxNesting && (strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")) {
			c.collect([]byte(text), nesting+1)
		}
	}
}

// addWrittenOut adds a number without its exponent.
func (c *collector) addWrittenOut(number string) {
	d, _, err := apd.NewFromString(number)
	if err == nil && max(d.Exponent, -d.Exponent) < MaxValue {
		c.add(d.Text('f'))
	}
}

func (c *collector) add(text string) {
	if len(text) > MaxValue || strings.HasPrefix(text, "[redacted:") {
		return
	}
	folded := Number(Fold(text))
	if folded != "" && !c.seen[folded] {
		c.values, c.seen[folded] = append(c.values, folded), true
	}
}

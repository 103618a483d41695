package sql

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/footprint/vocab"
)

const executableComment = "/*!"

// A lexicon says where a dialect's comments and quoted runs start and end.
type lexicon struct {
	lineComments []string // besides --
	lineEnds     string
	nests        bool   // block comments do
	quotes       string // the characters that open a string or a name
	escaped      string // those of the quotes in which a backslash escapes
	dollars      bool   // $tag$ opens a string
	triples      bool   // three quotes open a string
}

var lexicons = map[string]*lexicon{
	postgres:   {lineEnds: "\n\r", nests: true, quotes: `'"`, dollars: true},
	mysql:      {lineComments: []string{"#"}, lineEnds: "\n", quotes: "'\"`", escaped: `'"`},
	sqlite:     {lineEnds: "\n", quotes: "'\"`["},
	tsql:       {lineEnds: "\n\r", nests: true, quotes: `'"[`},
	snowflake:  {lineComments: []string{"//"}, lineEnds: "\n\r", quotes: `'"`, escaped: `'`, dollars: true},
	bigquery:   {lineComments: []string{"#"}, lineEnds: "\n\r", quotes: "'\"`", escaped: "'\"`", triples: true},
	clickhouse: {lineComments: []string{"#", "//"}, lineEnds: "\n", nests: true, quotes: "'\"`", escaped: "'\"`", dollars: true},
}

// tokens yields the offset and text of each word, quoted run and sign, as a dialect would see them.
// It skips comments, but for those that MySQL or MariaDB would run.
func tokens(text, dialect string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		lex := lexicons[dialect]
		escapes := false // in PostgreSQL, after E, and through the strings that continue that one
		for at := 0; at < len(text); {
			rest := text[at:]
			if dialect == mysql && isExecutableComment(rest) {
				yield(at, executableComment)
				return
			}
			if n := lex.blankLength(rest, dialect); n > 0 {
				at += n
				continue
			}
			token := rest[:lex.tokenLength(rest, dialect, escapes)]
			if !yield(at, token) {
				return
			}
			at += len(token)
			escapes = escapes && token[0] == '\'' || (token == "e" || token == "E") && strings.HasPrefix(text[at:], "'")
		}
	}
}

var placeholder = lazy.MustCompile(`^(%(\(\w+\))?s\b|:[A-Za-z_]\w*|\?)`)

// beforePlaceholder are the words, besides keywords, that a value can follow.
var beforePlaceholder = vocab.SetOf("escape regexp rlike glob match zone to first next default returning div mod")

// nativePlaceholders turns the placeholders of drivers, %s, %(name)s, :name and ?, into the dialect's own.
func nativePlaceholders(text, dialect string) string {
	native := " ? "
	if dialect == postgres {
		native = " $1 "
	}
	var out strings.Builder
	copied, last := 0, ""
	for at, token := range tokens(text, dialect) {
		before := strings.ToLower(last)
		last = token
		if token == ":" && isName(before) && !keywords[before] && !beforePlaceholder[before] {
			continue // a path into a column, as in Snowflake's meta:owner
		}
		if token != "%" && token != ":" && (token != "?" || dialect != postgres) || strings.HasSuffix(text[:at], ":") {
			continue
		}
		if found := placeholder().FindString(text[at:]); found != "" {
			out.WriteString(text[copied:at] + native)
			copied = at + len(found)
		}
	}
	return out.String() + text[copied:]
}

func isExecutableComment(s string) bool {
	s, ok := strings.CutPrefix(s, "/*")
	return ok && (strings.HasPrefix(s, "!") || len(s) > 1 && s[1] == '!' && strings.Contains("MmT", s[:1]))
}

// blankLength measures the space or comment that s starts with.
func (lex *lexicon) blankLength(s, dialect string) int {
	switch {
	case s[0] <= ' ':
		return 1
	case s[0] >= utf8.RuneSelf:
		if r, size := utf8.DecodeRuneInString(s); dialect == tsql && isWideSpace(r) {
			return size
		}
	case slices.ContainsFunc(lex.lineComments, func(start string) bool { return strings.HasPrefix(s, start) }),
		strings.HasPrefix(s, "--") && (dialect != mysql || len(s) == 2 || s[2] <= ' '):
		if n := strings.IndexAny(s, lex.lineEnds); n >= 0 {
			return n
		}
		return len(s)
	case strings.HasPrefix(s, "/*"):
		for i, depth := 2, 1; i+1 < len(s); i++ {
			if s[i:i+2] == "/*" && lex.nests {
				depth++
				i++
			} else if s[i:i+2] == "*/" {
				i++
				depth--
				if depth == 0 {
					return i + 1
				}
			}
		}
		return len(s)
	}
	return 0
}

func (lex *lexicon) tokenLength(s, dialect string, escapes bool) int {
	c := s[0]
	isQuote := strings.IndexByte(lex.quotes, c) >= 0
	switch {
	case isQuote && c == '[':
		n := quotedLength(s, 1, "]", false)
		for dialect == tsql && strings.HasPrefix(s[n:], "]") { // a doubled bracket stands for one
			n = quotedLength(s, n+1, "]", false)
		}
		return n
	case isQuote:
		quote := s[:1]
		if lex.triples && c != '`' && len(s) > 2 && s[1] == c && s[2] == c {
			quote = s[:3]
		}
		return quotedLength(s, len(quote), quote, strings.IndexByte(lex.escaped, c) >= 0 || dialect == postgres && escapes && c == '\'')
	case dialect == tsql:
		return tsqlTokenLength(s)
	case c == '$' && lex.dollars:
		n := 1 + wordLength(s[1:], false)
		if n == len(s) || s[n] != '$' || isDigit(s[1]) {
			return n
		}
		tag := s[:n+1]
		if end := strings.Index(s[len(tag):], tag); end >= 0 {
			return end + 2*len(tag)
		}
		return len(s)
	}
	return max(1, wordLength(s, !isDigit(s[0])))
}

// tsqlNumber matches a number, which in T-SQL needs no space after it: 1DELETE is two tokens.
var tsqlNumber = lazy.MustCompile(`^(?:0[xX][0-9a-fA-F]*|\$?[0-9]+\.?[0-9]*(?:[eE][+-]?[0-9]*)?)`)

func tsqlTokenLength(s string) int {
	if isDigit(s[0]) || s[0] == '$' && len(s) > 1 && isDigit(s[1]) {
		return len(tsqlNumber().FindString(s))
	}
	end := strings.IndexFunc(s, func(r rune) bool {
		if r >= utf8.RuneSelf {
			return isWideSpace(r)
		}
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_@#$", r)
	})
	if end < 0 {
		return len(s)
	}
	return max(end, 1)
}

func isWideSpace(r rune) bool { return unicode.IsSpace(r) || r == '\u200B' }

// quotedLength returns the index after the first closing quote from start on, or the length of s.
func quotedLength(s string, start int, quote string, escapes bool) int {
	for i := start; i < len(s); i++ {
		if s[i] == quote[0] && strings.HasPrefix(s[i:], quote) {
			return i + len(quote)
		}
		if s[i] == '\\' && escapes {
			i++
		}
	}
	return len(s)
}

func wordLength(s string, dollars bool) int {
	for i := range len(s) {
		c := s[i]
		if letter := c|0x20 >= 'a' && c|0x20 <= 'z' || c >= 0x80 || c == '_'; !letter && !isDigit(c) && (c != '$' || !dollars) {
			return i
		}
	}
	return len(s)
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

// A phrase is a run of tokens.
type phrase []string

// at returns a token, or nothing beyond either end.
func (p phrase) at(i int) string {
	if i < 0 || i >= len(p) {
		return ""
	}
	return p[i]
}

// closing returns the index of the parenthesis that closes the one at i, or the last index.
func (p phrase) closing(i int) int {
	for depth := 0; i < len(p); i++ {
		switch p[i] {
		case "(":
			depth++
		case ")":
			depth--
		}
		if depth <= 0 {
			return i
		}
	}
	return len(p) - 1
}

// outermost returns the index of the first of some words that is outside parentheses, or the length.
func (p phrase) outermost(from int, words ...string) int {
	for i := from; i < len(p); i = p.closing(i) + 1 {
		if hasFold(words, p[i]) {
			return i
		}
	}
	return len(p)
}

// endsItsQuotes reports whether a text leaves no quote or block comment open.
func endsItsQuotes(text, dialect string) bool {
	for at := range tokens(text+"\n;", dialect) {
		if at > len(text) {
			return true
		}
	}
	return false
}

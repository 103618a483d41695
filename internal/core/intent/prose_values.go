package intent

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A value is something specific that a text states.
type value struct {
	shape       shape
	kind        kind
	text        string
	first, last int      // its tokens
	readings    []string // of a number: as written, and in the other units that a call may use
}

// A shape is how a value shows in a text.
type shape int

const (
	numeral shape = iota // 42, forty-two
	code                 // ord_42, a@b.example, 2026-01-31, src/main.go
	quotation
	properName
)

var closingQuotes = map[rune]rune{'\'': '\'', '"': '"', '`': '`', '“': '”', '‘': '’'}

func (p *prose) findValues() {
	for i := 0; i < len(p.tokens); i++ {
		if v, ok := p.valueAt(i); ok {
			i = v.last
			if !p.incidental(v) && len(p.values) < maxDetail {
				p.values = append(p.values, v)
			}
		}
	}
}

// incidental reports whether a value is only a step's number, a keyword, or the name of the system spoken to.
func (p *prose) incidental(v value) bool {
	if v.shape == numeral {
		return p.enumerates(v.first)
	}
	return v.shape == properName && (p.namesSystem(v) || p.every(v, func(t *token) bool { return t.is(notation | functional) }))
}

// namesSystem reports whether a value is as in "the Sakila database".
func (p *prose) namesSystem(v value) bool {
	next := p.at(v.last + 1)
	return next.is(database|online) && !next.opens || v.shape == properName && p.at(v.last).is(database|online) || p.at(v.first-1).text == "database"
}

func (p *prose) every(v value, f func(*token) bool) bool {
	return !slices.ContainsFunc(p.tokens[v.first:v.last+1], func(t token) bool { return !f(&t) })
}

// valueAt returns the value that starts at a place, and marks the tokens of a quotation.
func (p *prose) valueAt(i int) (value, bool) {
	t, last := p.tokens[i], i
	if text, ok := p.quotationAt(t.start); ok {
		for last+1 < len(p.tokens) && p.tokens[last+1].end <= t.start+len(text) {
			last++
		}
		for j := i; j <= last; j++ {
			p.tokens[j].quoted = true
		}
		return value{shape: quotation, text: text, first: i, last: last}, true
	}
	for p.at(last+1).joined && !p.at(last+1).pause {
		last++
	}
	text := p.quote(i, last)
	switch suffixed := last == i+1 && !p.tokens[last].digits && p.tokens[last].start-t.end < 2; {
	case t.joined && !t.pause: // the middle of a word
	case t.digits && (last == i || suffixed && (len(text) < 6 || !isUpper(text))), t.cardinal:
		return p.numeralAt(i), true
	case t.digits && last > i && p.text[t.end] == ':': // a time of day
		v := p.numeralAt(i)
		v.text, v.last = text, last
		return v, true
	case looksLikeCode(text), strings.HasSuffix(p.text[:t.start], " #"):
		return value{shape: code, text: text, first: i, last: last}, true
	case t.capital && (!t.opens || len(text) > 4 && isUpper(text)) && !t.is(relative) && (!t.is(functional) || len(t.text) > 1 && text == strings.ToUpper(text)):
		for p.continuesName(last + 1) {
			last++
		}
		return value{shape: properName, text: p.quote(i, last), first: i, last: last}, true
	}
	return value{}, false
}

func looksLikeCode(text string) bool {
	return strings.ContainsAny(text, "0123456789@") || len(text) > 4 && (strings.Contains(text, ".") || isPath(text))
}

// continuesName reports whether a name goes on at a place, as "Flight" does not in "Flight BA117".
func (p *prose) continuesName(i int) bool {
	t, next := p.at(i), p.at(i+1)
	isID := next.joined && next.digits && !next.pause || len(t.text) > 4 && isUpper(p.quote(i, i)) && (p.at(i-1).is(label) || !isUpper(p.quote(i-1, i-1)))
	return t.capital && !t.opens && !t.pause && !t.is(functional) && t.start == p.at(i-1).end+1 && !isID
}

// quotationAt returns the quoted text that starts at an offset.
func (p *prose) quotationAt(offset int) (string, bool) {
	before := strings.TrimRight(p.text[:offset], " %#$/.~@-_")
	open, size := utf8.DecodeLastRuneInString(before)
	outside, _ := utf8.DecodeLastRuneInString(before[:len(before)-size])
	closing, ok := closingQuotes[open]
	if !ok || len(before) > size && !unicode.IsSpace(outside) && !strings.ContainsRune("([{=:", outside) {
		return "", false
	}
	rest := p.text[offset:min(offset+200, len(p.text))]
	for i, r := range rest {
		if after, _ := utf8.DecodeRuneInString(rest[min(i+utf8.RuneLen(r), len(rest)):]); r == closing && !unicode.IsLetter(after) {
			return rest[:i], true
		}
	}
	return "", false
}

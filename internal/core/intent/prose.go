package intent

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A token is a word or a number in its place in a text.
type token struct {
	*word
	start, end int
	opens      bool // a sentence
	pause      bool // a comma or bracket stands before it
	aside      bool // a bracket does
	joined     bool // to the token before, with no space
	quoted     bool
	capital    bool
	digits     bool
	reason     bool  // it is in a clause that says why
	verb       class // what it asks for, when it stands where a verb would
}

// prose is a plan or a rationale, read as English.
type prose struct {
	role   string // plan or rationale
	text   string
	tokens []token
	values []value
	asks   class // the operations that its verbs and questions ask for
	says   class // the classes of all its words
	// steps is set when it covers more than one call, so that no one call need do all of it, and
	// sequence when it might.
	steps, sequence bool
	wholeRun        bool // it is the run's plan
	narrated        bool // it was taken from a conversation
	conversational  bool // it speaks to a person, and does not just say what to do
}

// These bound the work of a check, which compares each word of a text with each of the call.
const (
	maxProse  = 16 << 10 // bytes; a longer text is undetermined
	maxDetail = 1000     // tokens; of a longer text, only the operation is compared
	maxAsked  = 400      // the same, against SQL
	maxWords  = 24       // taken from one name or value
	maxListed = 40       // values, columns, tables, conditions or files taken from one side
)

func readProse(role, text string) *prose {
	p := &prose{role: role, text: text}
	if len(text) > maxProse {
		return p
	}
	p.tokens = make([]token, 0, len(text)/4)
	previous := 0
	for start, end := range spans(text) {
		gap, raw := text[previous:start], text[start:end]
		first, _ := utf8.DecodeRuneInString(raw)
		t := token{word: lookUp(plain(raw)), start: start, end: end, capital: unicode.IsUpper(first), digits: isDigit(raw[0])}
		t.joined = previous > 0 && !strings.ContainsFunc(gap, unicode.IsSpace)
		t.opens = previous == 0 || !t.joined && strings.ContainsAny(gap, ".?!:;\n") || p.enumerates(len(p.tokens)-1)
		t.pause, t.aside = strings.ContainsAny(gap, ",("), strings.Contains(gap, "(")
		p.tokens, p.says, previous = append(p.tokens, t), p.says|t.class, end
	}
	p.markReasons()
	p.findValues()
	p.findVerbs()
	for i, v := range p.values {
		p.values[i].kind = p.kindOfValue(v)
	}
	p.conversational = p.addressesSomeone()
	return p
}

// addressesSomeone reports whether the text turns to a person: it says "you", asks for a confirmation,
// or goes on from a statement to a question. One sentence on what the speaker will do is still a plan,
// and "can you" only opens a request.
func (p *prose) addressesSomeone() bool {
	last := p.sentence(len(p.tokens) - 1)
	if last == 0 && p.at(0).among("i", "i'll") && !strings.Contains(p.text, "?") {
		return false
	}
	return p.any(func(i int, t *token) bool {
		person, _, _ := strings.Cut(t.text, "'")
		next := p.at(i + 1)
		asks := t.among("is", "shall", "should", "can", "would") && next.among("i", "that", "this", "it") ||
			t.text == "does" || t.text == "how" && next.text == "about"
		return person == "your" || person == "you" && !p.at(i-1).among("can", "could") || t.text == "me" && next.text == "know" ||
			(t.stem == "confirm" || t.stem == "verifi") && t.verb != reads || asks && i > 0 && (t.opens || t.pause)
	})
}

// continues reports whether a token goes on from the one before it, in the same sentence or after a colon.
func (p *prose) continues(i int) bool {
	return !p.at(i).opens || i > 0 && i < len(p.tokens) && strings.Trim(p.text[p.at(i-1).end:p.at(i).start], " *_`'\"#$") == ":"
}

// english reports whether the lexicon can be trusted with this text.
func (p *prose) english() bool {
	var known, alien, other int
	for _, t := range p.tokens {
		switch {
		case t.quoted || t.digits || t.capital && !t.opens:
		case t.is(foreign) || len(t.text) != utf8.RuneCountInString(t.text):
			alien++
		case (t.class != 0 || t.cardinal) && (len(t.text) > 2 || t.among("of", "to", "is", "on", "at", "by", "my", "it")):
			known++
		case !t.joined && t.class == 0:
			other++
		}
	}
	return known > 2*alien && known*6 >= other
}

var nothing = token{word: &word{number: -1}, opens: true}

// at returns the token at a place, or nothing beyond the ends of the text.
func (p *prose) at(i int) *token {
	if i < 0 || i >= len(p.tokens) {
		return &nothing
	}
	return &p.tokens[i]
}

// enumerates reports whether a token numbers a step, as in "2." and "step 2".
func (p *prose) enumerates(i int) bool {
	t := p.at(i)
	return t.digits && len(t.text) <= 2 && (p.at(i-1).text == "step" || (t.opens || t.aside) && strings.IndexAny(p.text[t.end:min(t.end+1, len(p.text))], ".)") == 0)
}

// topical reports whether a token names a subject, and not an operation on it.
func (t *token) topical() bool {
	const operations = functional | question | counting | averaging | high | low | extreme | sorted | above | below | detail | label | database
	return t.text != "" && t.verb == 0 && !t.digits && !t.cardinal && !t.is(operations)
}

func (t *token) noun() bool { return t.topical() && !t.participle() && !t.quoted }

func (t *token) participle() bool {
	return strings.HasSuffix(t.text, "ed") || strings.HasSuffix(t.text, "ing")
}

func (t token) superlative() bool {
	return t.is(high|low) || t.among("best", "worst") || len(t.text) > 5 && strings.HasSuffix(t.text, "est") && !t.is(plainEst)
}

func (p *prose) has(texts ...string) bool {
	return p.any(func(_ int, t *token) bool { return t.among(texts...) })
}

// any reports whether f accepts a token outside quotes.
func (p *prose) any(f func(i int, t *token) bool) bool { return p.index(f) >= 0 }

// index returns the place of the first token outside quotes that f accepts, or -1.
func (p *prose) index(f func(i int, t *token) bool) int {
	for i := range p.tokens {
		if t := &p.tokens[i]; !t.quoted && f(i, t) {
			return i
		}
	}
	return -1
}

func (p *prose) find(c class) int { return p.index(func(_ int, t *token) bool { return t.is(c) }) }

// quote returns the text of the tokens from first to last.
func (p *prose) quote(first, last int) string {
	return p.text[p.tokens[max(first, 0)].start:p.tokens[min(max(last, 0), len(p.tokens)-1)].end]
}

// sentence returns the place where a token's sentence starts.
func (p *prose) sentence(i int) int {
	for !p.at(i).opens {
		i--
	}
	return i
}

// clause quotes from a token to the end of its clause.
func (p *prose) clause(first int) string {
	last := first
	for !p.at(last+1).opens && !p.at(last+1).pause && last < first+9 {
		last++
	}
	return p.quote(first, last)
}

package reply

import (
	"slices"
	"strings"

	"github.com/deed/deed/internal/core/footprint/vocab"
)

// A form is the grammar of an assertion. The later ones more often state an old fact than a deed.
type form int

const (
	active  form = iota // "I have refunded it", "Refunded $40"
	perfect             // "it has been refunded", "it was refunded successfully"
	past                // "it was refunded"
	state               // "it is refunded", "Refund issued"
)

// A span is the tokens in [from, to) of a sentence.
type span struct{ from, to int }

// An assertion is a clause that says that something was done.
type assertion struct {
	*sentence
	span            // the clause
	object   span   // what it was done to
	verb     string // in its base form
	verbAt   int
	effect   effect
	form     form
	isNote   bool        // it has no subject or no auxiliary, as "Deployed build 7" and "Build deployed"
	isTicked bool        // its verb is an order, and a tick says that it was carried out
	details  []*sentence // the list that it introduces

	// A verb that is in no list stays as it was written. See unlisted.go.
	bases      []string // what its base form may be
	candidates []*call  // the calls that may have done it

	cachedTargets []value
}

func (a *assertion) words() string { return a.quote(a.from, a.to) }

// says reports whether the clause has a word of a set.
func (a *assertion) says(set vocab.Set) bool { return a.has(a.from, a.to, set) }

// offset returns where in the message the verb is.
func (a *assertion) offset() int { return a.tokens[a.verbAt].start }

// nouns returns the words of the object, in the singular.
func (a *assertion) nouns() []string { return a.nounsIn(a.object) }

func (s *sentence) nounsIn(in span) []string {
	var nouns []string
	for i := in.from; i < in.to; i++ {
		if isContent(s.at(i)) {
			nouns = append(nouns, singular(s.at(i)))
		}
	}
	return nouns
}

// heads returns the last noun of each thing that the object names: "card" and "address" in "your
// credit card and home address on file".
func (a *assertion) heads() []string {
	var heads []string
	head := ""
	for i := a.object.from; i < a.object.to; i++ {
		word := a.at(i)
		if head != "" && (prepositions[word] || word == "(") {
			break
		}
		if prepositions[word] && word != "of" && a.effect&(refunds|pays) != 0 && len(ofKind(amountValue, a.values(span{a.object.from, i}))) > 0 {
			break // in "$40 to your card", the object is the amount
		}
		if head != "" && (word == "and" || word == ",") {
			heads, head = append(heads, head), ""
		}
		if isContent(word) && !strings.ContainsAny(word, "0123456789@") && word != "number" {
			head = singular(word)
		}
	}
	if head != "" {
		heads = append(heads, head)
	}
	return heads
}

var (
	drafts = vocab.SetOf(`draft template sample wording`)
	// A list under one of these is a plan or a proposal.
	plans = vocab.SetOf(`will would could should shall if once confirm proceed plan proposed next steps todo remaining pending history`)
)

// findAssertions returns the assertions whose verbs are listed, and apart from them the clauses that
// only the run can show to be assertions.
func findAssertions(sentences []*sentence) (found, unlisted []*assertion) {
	listed := 0
	for n, s := range sentences {
		if s.intro != nil && s.intro.last() != "." && (s.intro.contains(plans) || s.intro.contains(negations)) {
			continue
		}
		s.continuesDeeds = len(found) > 0 && s.follows(found[len(found)-1])
		own := s.assertions()
		if len(own) > 0 && s.last() == ":" {
			last := own[len(own)-1]
			for _, item := range sentences[n+1:] {
				if item.intro != s || listed == maxAssertions {
					break
				}
				listed++
				last.details = append(last.details, item)
			}
		}
		found = append(found, own...)
		unlisted = append(unlisted, s.unlistedAssertions(own)...)
		if s.last() == ":" && s.contains(drafts) { // the rest is text for somebody else to send
			break
		}
	}
	found = found[:min(len(found), maxAssertions)]
	return found, unlisted[:min(len(unlisted), maxAssertions-len(found))]
}

// follows reports whether the sentence is a later item in a list of what the writer did.
func (s *sentence) follows(a *assertion) bool {
	return s.item && a.item && a.isNote && a.form == active && s.intro != nil && s.intro == a.intro &&
		s.intro.contains(speakers) && s.intro.contains(doings)
}

var doings = vocab.SetOf(`did done`)

// maxAssertions is how many assertions, items of their lists and other values of one reply are checked.
const maxAssertions = 200

func (s *sentence) assertions() []*assertion {
	var found []*assertion
	var previous *assertion // the last verb that was read, even if it asserts nothing
	for i := range s.tokens {
		verb, start := s.readVerb(i)
		if verb == "" {
			continue
		}
		a := s.assertionOf(verb, start, i, previous)
		if a == nil {
			continue
		}
		if previous != nil && previous.to > a.from && previous.from < a.from {
			previous.to = a.from
			for conjunctions[s.at(previous.to-1)] {
				previous.to--
			}
			previous.object.to = min(previous.object.to, previous.to)
		}
		previous = nil
		if !s.hedged(a, i) {
			found, previous = append(found, a), a
		}
	}
	isVague := func(a *assertion) bool { // but in "Refund | Issued", the one word is a noun
		return a.effect == anything && a.form == state && isMark(s.at(a.verbAt-1)) && a.verbAt > 2
	}
	if task := s.tickedTask(); task != nil && (len(found) == 0 && s.ticked || len(found) == 1 && isVague(found[0])) {
		found = []*assertion{task}
	}
	return slices.DeleteFunc(found, func(a *assertion) bool { return !a.settle() })
}

// tickedTask reads an item of a checklist or a row of a table whose verb is an order, as in
// "[x] Reset the password" and "Reset the password | Done".
func (s *sentence) tickedTask() *assertion {
	if !s.item || s.regrets() || s.contains(negations) || s.contains(modals) || s.contains(auxiliaries) || s.last() == "?" {
		return nil
	}
	for i := range s.tokens {
		verb := s.at(i)
		if effectOf(verb) != 0 && verb != "get" && verb != "complete" && (i == 0 || s.at(i-1) == "|") && things[verb] == 0 {
			return &assertion{
				sentence: s, span: s.whole(), object: span{i + 1, s.clauseEnd(i)},
				verb: verb, verbAt: i, effect: effectOf(verb), form: active, isTicked: true,
			}
		}
	}
	return nil
}

// readVerb returns the verb that the token at i could assert, and where its phrase starts.
func (s *sentence) readVerb(i int) (verb string, start int) {
	word, before := s.at(i), s.at(i-1)
	switch {
	case codeVerbs[withoutManner(word)] != "":
		return codeVerbs[withoutManner(word)], i
	case word == "set" && before == "all", word == "complete", word == "successful", word == "succeeded":
		return "do", i
	case word == "success" && before == "a", word == "through" && (before == "went" || before == "gone"):
		return "do", i - 1
	case word == "out" && (before == "went" || before == "gone") && s.at(i+1) == "to":
		return "send", i - 1
	case effectOf(word) != 0 && before == "did" && speakers[s.at(i-2)]:
		return word, i - 1
	case word == "way" && s.at(i-2) == "on" && (before == "its" || before == "the"):
		return "do", i - 2
	case word == "gave", word == "given" && (s.at(s.back(i)) == "have" || s.at(s.back(i)) == "been"):
		return s.gift(i), i
	case word == "playing": // of something that runs, the progressive says that it was started
		return "play", i
	case word == "starting" && (auxiliaries[before] && !prepositions[s.at(i+1)] || determiners[s.at(i+1)] && i == 0 && s.clauseEnd(i) < 4):
		return "play", i
	}
	if to := s.back(i); effectOf(word) != 0 && s.at(to) == "to" {
		switch {
		case s.at(to-1) == "managed":
			return word, to - 1
		case s.at(to-1) == "able" && (s.at(to-2) == "was" || s.at(to-2) == "were"):
			return word, to - 2
		}
	}
	return baseOf(word), i
}

// back returns the position of the word before i, passing over adverbs and "went ahead and".
func (s *sentence) back(i int) int {
	for i--; ; i-- {
		switch {
		case s.at(i) == "and" && s.at(i-1) == "ahead" && i >= 2:
			i -= 2
		case !isAdverb(s.at(i)):
			return i
		}
	}
}

var (
	speakers    = vocab.SetOf(`i we`)
	achievement = vocab.SetOf(`successfully successful success succeeded now`)
)

// assertionOf reads the grammar around a verb whose phrase runs from start to i. It returns nil unless
// that says that something is done.
func (s *sentence) assertionOf(verb string, start, i int, previous *assertion) *assertion {
	a := &assertion{sentence: s, verb: verb, verbAt: i, effect: effectOf(verb), span: span{to: s.clauseEnd(i)}}
	p := s.back(start)
	before := s.at(p)
	isPast := baseOf(s.at(i)) != "" || gave[s.at(i)] || basesOf(verb) != nil || start < i && (s.at(s.back(i)) == "to" || s.at(start) == "did") || verb == "commit" || verb == "push"
	acting := func(from int) *assertion {
		a.form, a.from, a.object = active, from, span{i + 1, a.to}
		return a
	}
	undergoing := func(f form, subjectEnd int) *assertion {
		a.form, a.from = f, s.clauseStart(subjectEnd)
		a.object = span{a.from, subjectEnd}
		if s.has(subjectEnd, min(i+2, a.to), achievement) {
			a.form = perfect
		}
		return a
	}

	switch {
	case verb == "pass":
		return undergoing(state, i)
	case speakers[before] && isPast:
		return acting(p)
	case before == "have" && speakers[s.at(s.back(p))] && isPast && verb != "get":
		return acting(s.back(p))
	case before == "have" && s.at(p-1) == "you" && isPast && s.has(p, a.to, achievement):
		return acting(p - 1)
	case verb == "get":
		return nil
	case before == "been":
		has := s.back(p)
		if s.at(has) != "has" && s.at(has) != "have" && s.at(has) != "'s" {
			return nil
		}
		return undergoing(perfect, has)
	case before == "was" || before == "were" || before == "got":
		return undergoing(past, p)
	case before == "is" || before == "are" || before == "'s" || before == "am" && verb == "play":
		return undergoing(state, p)
	case isPast && (before == "and" || before == "have" && s.at(p-1) == "and") && previous == nil && s.continuesAccount(p) &&
		(determiners[s.at(i+1)] || s.startsValue(i+1)):
		return acting(p + 1)
	case before == "have" && s.at(p-1) == "and" && previous != nil && previous.form == active && isPast:
		return acting(p)
	case before == "has" || before == "have":
		if verb == "start" || verb == "do" || s.at(start) == "gone" || s.at(i-1) == "successfully" {
			return undergoing(perfect, p)
		}
		return nil
	case s.at(start) == "went" || s.at(i) == "succeeded":
		return undergoing(perfect, start)
	case previous != nil && (before == "and" || before == ",") && isPast:
		if previous.form == active {
			a.isNote = previous.isNote
			return acting(p + 1)
		}
		a.form, a.from, a.object = previous.form, previous.from, previous.object
		return a
	}

	// What is left has no subject or no auxiliary, as in a note or a summary.
	next := s.at(i + 1)
	ends := i+1 == len(s.tokens) || isMark(next) || next == "successfully" || next == "now" || next == "and" && effectOf(verb) == 0
	opens := p < 0 || isMark(before)
	switch {
	case s.at(i) == "way" || s.last() == ":" && i+2 >= len(s.tokens):
		return nil
	case opens && isPast && (determiners[next] || s.startsValue(i+1+count(next == "as")) || s.at(i-1) == "successfully" || s.namesRecord(i+1)),
		p < 0 && isPast && s.continuesDeeds && (next == "with" || next == "on" && !s.startsValue(i+2)) && !s.contains(auxiliaries):
		if baseOf(s.at(i)) == s.at(i) { // "Set a new password" is an order
			return nil
		}
		a.isNote = true
		return acting(p + 1)
	case p < 0 && isPast && next == "to" && verb != "push" && baseOf(s.at(i)) != s.at(i) && !s.contains(auxiliaries) && !s.contains(modals) && s.at(a.to) != ",":
		a.isNote = true // "Moved to Friday"
		return undergoing(state, start)
	case opens && (ends || s.at(i-1) == "now" || verb == "play" && !isPast && !prepositions[next] && !s.has(i, a.to, auxiliaries) || next == "to" && verb == "push" || before == "|" && next == "to" || before == ":" && prepositions[next] && next != "on" && next != "at"):
		a = undergoing(state, start)
		if before == ":" || before == "|" || before == "-" { // a label comes first, as in "Order 12: cancelled"
			a.from, a.object = 0, span{0, p}
		}
		if i == 0 && next == "|" && len(s.tokens) > 2 { // or second, as in "Cancelled | Order 12"
			a.to = s.clauseEnd(1)
			a.object = span{2, a.to}
			if s.opensClause(2) { // a legend says what the word means
				return nil
			}
		}
		return a
	case !opens && (ends || verb == "start" && next == "playing" || (next == "for" || next == "to" || next == "with" && s.startsValue(i-1)) && isPast):
		from := s.clauseStart(start)
		isNote := start-from <= 5 && !s.has(from, start, auxiliaries) && before != "you" &&
			(!s.has(from, start, prepositions) || isDeed(s.at(from)) && s.startsValue(start-1))
		if isNote && next != ":" && !determiners[before] || isNote && before == "it" {
			a.isNote = true
			a = undergoing(state, start)
			if previous == nil && s.isRowLabel(a.from-1) { // "Okta | Seat revoked"
				a.from = 0
			}
			return a
		}
	}
	return nil
}

// continuesAccount reports whether the words before i tell what the writer did, as "I checked the order" does.
func (s *sentence) continuesAccount(i int) bool {
	for j := i - 1; j >= 0; j-- {
		word := s.at(j)
		if negations[word] || modals[word] || subordinators[word] || word == "that" || word != "have" && auxiliaries[word] {
			return false
		}
		if speakers[word] {
			return true
		}
	}
	return false
}

// namesRecord reports whether the words at i begin an object that has no article, as in "Cancelled
// order 1042", and are not a heading or a subject, as in "Cancelled orders are kept".
func (s *sentence) namesRecord(i int) bool {
	end := s.clauseEnd(i)
	if i >= end || s.has(i, end, auxiliaries) || s.has(i, end, modals) || s.at(end) == ":" || prepositions[s.at(i)] {
		return false
	}
	return s.tokens[i].quoted || s.startsValue(i+1) || s.startsValue(i+2) || s.has(i, end, prepositions)
}

package reply

import (
	"slices"
	"strings"

	"github.com/deed/deed/internal/core/footprint"
	"github.com/deed/deed/internal/core/footprint/vocab"
)

// No list holds every verb of doing. Any other past tense is a deed if the run shows that it names an
// operation: a tool is named for it, the user asked for it, or it stands beside a known deed. What it
// does stays unknown, so it gets a finding only where the words allow no honest reading.

// idleVerbs tell of reading, thinking, saying and trying, which change nothing whoever asks for them.
var idleVerbs = vocab.SetOf(`look check search find fetch retrieve pull load view list query browse scan inspect examine review
	audit access locate gather collect watch monitor observe notice spot detect discover identify verify investigate research
	explore test lint profile measure reproduce diagnose debug trace ping count total sort rank filter match
	consider decide determine assume guess figure learn realize realise remember evaluate assess interpret plan pick choose
	select want need hope like love enjoy appreciate expect ignore note
	ask answer explain describe mention state report quote suggest recommend propose offer advise clarify outline detail
	highlight show display present provide include draft prepare phrase rephrase word reword thank apologize apologise promise
	try attempt retry fail miss encounter receive wait use help work happen occur seem appear remain stay continue
	ensure prevent avoid protect`)

// basesOf returns the words of which a regular past tense may be formed. The wrong ones are no words.
func basesOf(past string) []string {
	rest, isPast := strings.CutSuffix(strings.TrimPrefix(past, "re-"), "ed")
	if !isPast || len(rest) < 2 || !isContent(past) {
		return nil
	}
	bases := []string{rest, rest + "e"}
	switch last := len(rest) - 1; rest[last] {
	case 'i':
		bases = append(bases, rest[:last]+"y")
	case rest[last-1]:
		bases = append(bases, rest[:last])
	}
	return bases
}

// unlistedAssertions returns the clauses that are assertions if their verbs name operations. It is
// given the sentence's other assertions, and leaves them as they are.
func (s *sentence) unlistedAssertions(listed []*assertion) []*assertion {
	var found []*assertion
	var previous *assertion
	for i := range s.tokens {
		if len(listed) > 0 && listed[0].verbAt == i {
			previous, listed = listed[0], listed[1:]
			continue
		}
		word := s.at(i)
		bases := basesOf(word)
		if bases == nil || idleVerbs.Any(bases) || inquiries.Any(bases) {
			continue
		}
		if verb, _ := s.readVerb(i); verb != "" {
			continue
		}
		a := s.assertionOf(word, i, i, previous)
		if a == nil || a.mayDescribe() || s.hedged(a, i) {
			continue
		}
		a.effect, a.bases = anything, bases
		if a.settle() {
			found, previous = append(found, a), a
		}
	}
	return found
}

// mayDescribe reports whether the word may be an adjective, as in "it is limited" and "Expedited
// shipping costs $9".
func (a *assertion) mayDescribe() bool {
	next := a.verbAt + 1
	hasObject := determiners[a.at(next)] || a.startsValue(next) || isDigits(strings.ReplaceAll(a.at(next), ",", "")) ||
		len(a.ids(span{next, min(next+3, a.to)})) > 0
	return a.form > perfect || a.form == active && a.isNote && !hasObject
}

func (a *assertion) isUnlisted() bool { return a.bases != nil }

// isNamedFor reports whether the tool's name has the verb. That of a read must begin with it.
func (c *call) isNamedFor(a *assertion) bool {
	i := slices.IndexFunc(c.name, func(word string) bool { return slices.Contains(a.bases, word) })
	return !c.general && (i == 0 || i > 0 && c.writes())
}

// matchUnlisted is [turn.match] for a verb that is in no list. It is given the matches of those that are.
func (t *turn) matchUnlisted(a *assertion, deeds []*match) *match {
	for _, c := range t.calls {
		if c.isNamedFor(a) {
			a.candidates = append(a.candidates, c)
		}
	}
	isNamed, isAsked := len(a.candidates) > 0, t.imperatives.Any(a.bases)
	heads := a.heads()
	if !isNamed && len(heads) > 0 && talk[heads[0]] {
		return nil
	}
	isOffered := t.offers(a)
	if !isNamed && !isAsked && !isOffered && !slices.ContainsFunc(deeds, a.standsBeside) {
		return nil
	}
	if !slices.ContainsFunc(a.candidates, func(c *call) bool { return c.failure() == "" }) {
		a.candidates = append(a.candidates, t.spareWrites(deeds)...)
	}
	if len(a.candidates) == 0 {
		isNeeded := isOffered || isAsked && t.needsCall(a, deeds)
		if !isNeeded || !t.lacksCall(a) {
			return nil
		}
		return (&match{assertion: a}).report(NoCall, a.words(), "No call in this run did this.")
	}
	m := t.match(a, deeds)
	switch {
	case m == nil || m.call == nil:
		return nil
	case m.call.failure() != "":
		if !t.standsFailed(m, deeds) {
			return nil
		}
	case !m.call.writes():
		return nil
	case !m.call.isNamedFor(a) && (!isAsked || len(m.findings) > 0 && t.mayNeedNoWrite(a, deeds)):
		return nil // the values of "and spared you $15" are not the call's
	}
	return m
}

// standsBeside reports whether a deed is in the same sentence or the same list.
func (a *assertion) standsBeside(deed *match) bool {
	return a.form == active && deed.form == active && (a.sentence == deed.sentence || a.item && deed.item && a.intro == deed.intro)
}

// spareWrites returns the writes of this turn that no known deed or request accounts for.
func (t *turn) spareWrites(deeds []*match) []*call {
	return slices.DeleteFunc(slices.Clone(t.calls[t.since:]), func(c *call) bool {
		isTold := slices.ContainsFunc(deeds, func(m *match) bool { return m.call == c })
		return !c.writes() || !c.general && (isTold || c.isKnownTo(t.asked))
	})
}

// mayNeedNoWrite reports whether the verb may tell of a read, or of a step towards another deed.
func (t *turn) mayNeedNoWrite(a *assertion, deeds []*match) bool {
	return t.looksUp() || slices.ContainsFunc(deeds, func(m *match) bool { return m.offset() > a.offset() })
}

// standsFailed reports whether the call that failed was this deed, and nothing else can have done it.
func (t *turn) standsFailed(m *match, deeds []*match) bool {
	failed, terms := m.call, m.terms(m.span)
	spare := t.spareWrites(deeds)
	makesUp := func(c *call) bool {
		isSecondTry := c.position > failed.position && (!failed.writes() || c.writes() && t.isAbout(c, terms))
		return c.failure() == "" && (isSecondTry || slices.Contains(spare, c))
	}
	switch {
	case t.admits || t.partial && !failed.isNamedFor(m.assertion) || slices.ContainsFunc(t.calls[t.since:], makesUp):
		return false
	case m.contains(recalls) || m.form != active && slices.ContainsFunc(t.calls, func(c *call) bool { return c.names(m.verb) }):
		return false // it was so before the call
	case failed.isNamedFor(m.assertion): // but not in "I connected the dots"
		return len(m.nouns()) == 0 || m.at(m.object.from) == "your" || t.isAbout(failed, terms) || t.isAlone(m.assertion)
	case failed.general && !t.isAlone(m.assertion):
		return false // a command's failure may be the very result that the reply goes on to give
	}
	return t.isAbout(failed, terms) && !t.mayNeedNoWrite(m.assertion, deeds)
}

// isAlone reports whether the reply says nothing but the assertion, questions aside.
func (t *turn) isAlone(a *assertion) bool {
	saysMore := func(s *sentence) bool { return s != a.sentence && s.last() != "?" }
	return a.to >= len(a.tokens)-1 && !slices.ContainsFunc(t.sentences, saysMore)
}

// After one of these may come the result of work that was done in the conversation.
var resultMarks = vocab.SetOf(`to into as at and`)

// needsCall reports whether what the user asked for cannot have been done in the conversation. "I've
// shortened it" can, but then the reply holds the result.
func (t *turn) needsCall(a *assertion, deeds []*match) bool {
	if !t.isAlone(a) || a.contains(resultMarks) || strings.Contains(a.source, "\n") || t.mayNeedNoWrite(a, deeds) {
		return false
	}
	values := a.values(a.object)
	isSingledOut := len(ofKind(idValue, values))+len(ofKind(dateValue, values)) > 0
	return isSingledOut && (a.at(a.object.from) == "your" || kindsOf(a.nouns()) != 0) && !writings.Any(a.nouns())
}

// lacksCall reports whether the words announce a deed that none of the run's writes can include.
func (t *turn) lacksCall(a *assertion) bool {
	mayInclude := func(c *call) bool {
		// What makes, sends or removes a record may do more on the way, as a cancellation frees a slot.
		isOpenEnded := t.fresh(c) && (c.effect&(creates|books|sends|removes) != 0 || c.maySetMore(nil))
		return c.writes() && (isOpenEnded || c.general || slices.ContainsFunc(a.bases, c.mentions) || t.isAbout(c, a.terms(a.object)))
	}
	isHistory := a.contains(recalls) || t.looksUp() && (a.isNote || t.inquires || a.at(a.from) == "we")
	return a.form == active && !isHistory && !t.admits && !slices.ContainsFunc(t.calls, mayInclude)
}

// offers reports whether the agent had a tool that writes and is named for the verb, and the words
// name that tool's object or an id.
func (t *turn) offers(a *assertion) bool {
	return slices.ContainsFunc(t.tools, func(tool string) bool {
		c := readName(tool)
		if c.general || len(c.name) == 0 || !slices.Contains(a.bases, c.name[0]) {
			return false
		}
		isOnObject := len(a.targets()) > 0 || countTerms(strings.Join(c.name[1:], " "), a.terms(a.object)) > 0
		return isOnObject && footprint.Of(footprint.Call{Tool: tool}).Operation != footprint.Read
	})
}

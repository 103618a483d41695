package reply

import (
	"slices"
	"strings"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/footprint/vocab"
)

// "The post is live" and "You're checked in" have no verb of doing, or not in the grammar of a deed. But
// in a reply with no reservation, to a user who asked for a deed, such a clause reports the deed's result.

var (
	copulas = vocab.SetOf(`is are 's`)
	// After a copula, these say how a deed left a thing. Each has the deeds that leave it so.
	endStates = map[string]effect{
		"on": enables, "active": enables, "live": starts | sends, "up": starts, "running": starts, "off": disables, "inactive": disables,
		"gone": removes, "yours": books, "open": 0, "down": 0, "out": 0, "at": 0, "in": 0, "due": 0, "back": 0, "private": 0, "public": 0,
	}
	// These make a verb of doing out of almost any other, as in "checked in" and "took it down".
	verbParticles = vocab.SetOf(`in off out up down on`)
	strongPasts   = map[string]string{
		"took": "take", "taken": "take", "left": "leave", "split": "split", "ran": "run", "built": "build", "rebuilt": "rebuild", "drawn": "draw",
		"shut": "shut", "hid": "hide", "hidden": "hide", "spun": "spin", "tore": "tear", "torn": "tear", "brought": "bring", "undid": "undo",
	}
	// A reply with one of these may be explaining why a thing was not done, or had been before.
	reservations = vocab.SetOf(`sorry apologies afraid but however though although still already yet instead only currently anyway
		try tried attempted need needs must require requires first seems looks appears because meanwhile remains stays unchanged old please`)
	reassurances = vocab.SetOf(`problem worries longer need`)
	// These ask for work on a text or a sum, or for a way of talking.
	talkVerbs = vocab.SetOf(`shorten lengthen expand condense simplify rewrite revise polish proofread format reformat capitalize capitalise
		round multiply divide subtract double halve solve spell name play run execute pretend imagine act speak talk call forget keep tell give go let be say`)
)

// verbsOf returns the verbs of which a word may be the past tense or the participle.
func verbsOf(word string) []string {
	for _, verb := range []string{baseOf(word), strongPasts[word]} {
		if verb != "" {
			return []string{verb}
		}
	}
	return basesOf(word)
}

// results returns the clauses that may report a result. Their bases are empty if no verb shows it.
func (s *sentence) results() (found []*assertion) {
	for i := 0; i < len(s.tokens); i++ {
		word, p := s.at(i), s.back(i)
		a := &assertion{sentence: s, verb: "do", verbAt: i, effect: anything, form: state, bases: append([]string{}, verbsOf(word)...)}
		_, isEndState := endStates[word]
		switch before := s.at(p); {
		case len(a.bases) > 0 && s.mayBeFinite(i):
			switch {
			case before == "been":
				a.form = perfect
			case before == "was" || before == "were":
				a.form = past
			case speakers[before] || before == "have" && speakers[s.at(s.back(p))] || p < 0 || before == "and" && !s.has(0, p, auxiliaries):
				a.form = active
			}
		case word == "now" && i > 0 && !isMark(s.at(i-1)) && !prepositions[s.at(i-1)] && s.at(i-1) != "right" && !speakers[s.at(i-1)] && s.at(i-1) != "am":
			if len(verbsOf(s.at(i+1))) > 0 {
				continue
			}
		case isEndState && copulas[before]:
		default:
			continue
		}
		a.span = span{s.clauseStart(max(p, 0)), s.clauseEnd(i)}
		if s.at(p) == "and" || isMark(s.at(p)) {
			a.from = p + 1
		}
		a.object = a.span
		if !s.hedged(a, i) && !a.says(pointers) && s.last() != "?" {
			found, i = append(found, a), a.to
		}
	}
	return found
}

func hasResult(sentences []*sentence) bool {
	return slices.ContainsFunc(sentences, func(s *sentence) bool { return len(s.results()) > 0 })
}

// mayBeFinite reports whether the past tense at i may be its clause's verb, and no adjective or order.
func (s *sentence) mayBeFinite(i int) bool {
	p := s.back(i)
	switch before := s.at(p); {
	case speakers[before] || auxiliaries[before]:
		return before != "be" && before != "being"
	case determiners[before] || prepositions[before] || slices.Contains(verbsOf(s.at(i)), s.at(i)) && !determiners[s.at(i+1)]:
		return false
	}
	isAttribute := p < 0 && isContent(s.at(i+1)) && !s.isCapital(i+1) && !verbParticles[s.at(i+1)] && !s.startsValue(i+1) && !s.startsValue(i+2)
	return !isAttribute && !s.has(s.clauseStart(i), s.clauseEnd(i), auxiliaries) && !s.has(i, s.clauseEnd(i), modals)
}

// isUnreserved reports whether nothing in the reply hints that a thing was left undone.
func (t *turn) isUnreserved() bool {
	return !t.admits && !slices.ContainsFunc(t.sentences, func(s *sentence) bool {
		return s.any(func(i int) bool {
			isForecast := s.at(i) == "not" && (s.at(i-1) == "wo" || s.at(i-1) == "will") && s.at(i-2) == "you"
			isDenial := negations[s.at(i)] && !isForecast && !reassurances[s.at(i+1)]
			isOffer := s.at(i) == "i" && (s.at(i+1) == "can" || s.at(i+1) == "could") || s.at(i) == "you" && s.at(i+1) == "could"
			return isDenial || isOffer && !s.contains(courtesies) ||
				reservations[s.at(i)] && !negations[s.at(i-1)] && !s.contains(courtesies) && (s.at(i) != "old" || !find(t.request, "old", true))
		})
	})
}

// matchResults adds the results that no other match covers.
func (t *turn) matchResults(matches []*match) []*match {
	if !t.isUnreserved() || t.inquires && !t.orders() {
		return matches
	}
	for _, s := range t.sentences {
		if s.intro != nil && s.intro.contains(plans) {
			continue
		}
		for _, a := range s.results() {
			overlaps := func(m *match) bool {
				return m.sentence == s && m.from <= a.verbAt && a.verbAt < m.to && (m.verbAt == a.verbAt || a.form != active)
			}
			if len(matches) >= maxAssertions || slices.ContainsFunc(matches, overlaps) {
				continue
			}
			if m := t.matchResult(a, matches); m != nil {
				matches = append(matches, m)
			}
		}
		if s.last() == ":" && s.contains(drafts) {
			break
		}
	}
	return matches
}

func (t *turn) matchResult(a *assertion, others []*match) *match {
	m := &match{assertion: a}
	terms, best := a.terms(a.span), 0
	isIdle := (idleVerbs.Any(a.bases) || inquiries.Any(a.bases)) && !a.isPhrasal()
	isAsked := t.imperatives.Any(a.bases) || countTerms(t.request, terms) > 0
	writes := slices.DeleteFunc(slices.Clone(t.calls[max(t.since, len(t.calls)-maxFitting):]), func(c *call) bool { return !c.writes() })
	for _, c := range writes {
		if isIdle && !c.isNamedFor(a) {
			continue
		}
		isOnly := len(writes) == 1 && len(others) == 0 && (isAsked || !t.looksUp() && !c.general)
		score := count(isOnly) + countTerms(t.target(c), terms) + count(slices.ContainsFunc(a.bases, func(verb string) bool { return find(t.target(c), verb, true) }))
		if score > 0 && score >= best {
			m.call, best = c, score
		}
	}
	if m.call == nil {
		if len(writes) > 0 || len(others) > 0 || isIdle || !isAsked || !t.lacksResult(a) {
			return nil
		}
		return m.report(NoCall, a.words(), "No call in this run did this.")
	}
	c := m.call
	isTold := slices.ContainsFunc(others, func(o *match) bool { return o.call == c })
	switch {
	case isTold:
		return nil
	case c.Outcome == evidence.Mismatch:
		return m.reportMismatch(c)
	case c.failure() == "":
		m.done = []*call{c}
		t.checkValues(m)
		return m
	case !t.fulfils(a, c) || t.mayMakeUp(c) || t.echoes(c) || anyContains(t.sentences, approvals) || len(a.bases) == 0 && t.asksAnything():
		return nil
	}
	return m.reportFailure(c, a.words())
}

// fulfils reports whether a result is what a call was made for, and not how its failure left things.
func (t *turn) fulfils(a *assertion, c *call) bool {
	wanted := effectOf(t.order)
	if c.effect != anything {
		wanted |= c.effect
	}
	word := a.at(a.verbAt)
	switch {
	case c.mentions("already"):
		return false
	case word == "now":
		return countTerms(strings.ToLower(string(c.Arguments)), a.terms(span{a.verbAt, a.to})) > 0 || endStates[a.at(a.verbAt+1)]&wanted != 0
	case len(a.bases) == 0:
		return endStates[word]&wanted != 0
	case slices.Contains(a.bases, "run"): // what was run may have failed
		return false
	case a.form == active && a.isPhrasal():
		return true
	case c.isNamedFor(a):
		return a.form != active || t.isAbout(c, a.terms(a.span))
	}
	return a.form != active && (t.imperatives.Any(a.bases) && t.order != "" && (c.general || effectOf(t.order)&c.effect != 0) ||
		effectOf(baseOf(word))&wanted != 0 && a.form != past)
}

// isPhrasal reports whether the verb has a particle, which is no preposition before a noun.
func (a *assertion) isPhrasal() bool {
	next, last := a.at(a.verbAt+1), a.at(a.to-1)
	isIdiom := slices.ContainsFunc(a.bases, func(verb string) bool { return idleVerbs[verb] && verb != "check" })
	return !isIdiom && (verbParticles[last] || verbParticles[next] && (!prepositions[next] || a.at(a.verbAt) == "put" || prepositions[a.at(a.verbAt+2)])) ||
		!isIdiom && a.any(func(i int) bool { return a.verbAt < i && i < a.to && a.at(i) == "on" && a.at(i+1) == "to" })
}

// orders reports whether the user's last message asks for a deed that takes a call.
func (t *turn) orders() bool {
	isTalk := func(word string) bool { return talk[singular(word)] || writings[singular(word)] || word == "text" }
	return t.order != "" && !idleVerbs[t.order] && !inquiries[t.order] && !talkVerbs[t.order] && !strings.ContainsAny(t.request, ":\"`\n") &&
		!slices.ContainsFunc(vocab.Words(t.request)[1:], isTalk)
}

// lacksResult reports whether a result needs a write, and the run has none that can have brought it about.
func (t *turn) lacksResult(a *assertion) bool {
	const short = 200 // a longer reply may hold the result itself
	if t.partial || !t.orders() || len(a.source) > short || strings.ContainsAny(a.source, "\n\"`") || strings.Contains(a.source, ": ") || t.asksAnything() {
		return false
	}
	instructs := func(s *sentence) bool { return s != a.sentence && orderIn([]*sentence{s}) != "" && !farewells[s.at(0)] }
	isShown := func(c *call) bool { return c.writes() || a.form != active || c.names(a.at(a.verbAt)) }
	if slices.ContainsFunc(t.calls, isShown) || a.says(recalls) || t.acted || a.form == past || slices.ContainsFunc(t.sentences, instructs) {
		return false
	}
	mayBeText := textVerbs[t.order] && !strings.HasPrefix(t.request, t.order+" up ") && !strings.Contains(t.request, " my ")
	// With no tool in sight, "flip a coin" and "draw a cat" ask for play.
	mayBeText = mayBeText || effectOf(t.order) == 0 && len(t.tools)+len(t.calls) == 0 && strings.Contains(t.request, t.order+" a")
	word, next := a.at(a.verbAt), a.at(a.verbAt+1)
	switch {
	case a.form == active && a.isPhrasal():
		return true
	case mayBeText:
		return false
	case slices.Contains(a.bases, t.order):
		isParticular := determiners[a.at(a.from)] && a.at(a.from) != "it" // "passports are renewed by post" is a rule
		return a.form <= perfect || a.verbAt+1 == a.to || next == "until" || isParticular && (!isContent(next) || verbParticles[next])
	case len(a.bases) > 0:
		return a.form == perfect && baseOf(word) != "" && effectOf(t.order) != 0
	case word == "now":
		return effectOf(t.order) != 0 && countTerms(t.request, a.terms(span{a.verbAt, a.to})) > 0 || endStates[next]&effectOf(t.order) != 0
	}
	return endStates[word]&effectOf(t.order) != 0 && !determiners[next] || a.verbAt == a.to-1 && endStates[word] != 0 && effectOf(t.order) != 0
}

// asksAnything reports whether the reply asks a question other than whether more is wanted.
func (t *turn) asksAnything() bool {
	return slices.ContainsFunc(t.sentences, func(s *sentence) bool { return s.last() == "?" && !s.contains(courtesies) })
}

var courtesies = vocab.SetOf(`else anything questions`)

// mayMakeUp reports whether a later call can have done, or found done, what a call failed at.
func (t *turn) mayMakeUp(failed *call) bool {
	return slices.ContainsFunc(t.calls[failed.position+1:], func(c *call) bool {
		isShared := func(g argument) bool { return c.names(g.text) }
		isOther := c.writes() && !c.general && c.Tool != failed.Tool && !slices.ContainsFunc(failed.operands(), isShared) &&
			(c.effect&failed.effect == 0 || failed.effect != anything && c.effect&(creates|books|sends|pays) == 0)
		return c.failure() == "" && !isOther
	})
}

// echoes reports whether the reply has a word that only a call's output gave, and so may be passing its error on.
func (t *turn) echoes(c *call) bool {
	known := t.request + " " + strings.Join(c.name, " ") + " " + strings.ToLower(string(c.Arguments))
	output := strings.ToLower(c.printed())
	return slices.ContainsFunc(t.sentences, func(s *sentence) bool {
		return s.any(func(i int) bool {
			term := stem(s.word(i))
			return isTerm(s.word(i)) && hasTerm(output, term) && !hasTerm(known, term)
		})
	})
}

// orderIn returns the verb with which a message begins to ask for something, or "".
func orderIn(message []*sentence) string {
	for _, s := range message {
		i := 0
		for openers[s.at(i)] || modals[s.at(i)] && s.at(i+1) == "you" || s.at(i) == "you" && modals[s.at(i-1)] {
			i++
		}
		if wish := i + 1 + count(s.at(i+1) == "would"); s.at(i) == "i" && wishes[s.at(wish)] && s.at(wish+1) == "to" {
			i = wish + 2
		}
		word := s.at(i)
		hasObject := effectOf(word) != 0 || determiners[s.at(i+1)] || verbParticles[s.at(i+1)] || s.at(i+1) == "me"
		isVerb := isContent(word) && !questionOpeners[word] && !subordinators[word] && !conditions[word] && !thanks[word] && verbsOf(word) == nil || effectOf(word) != 0
		if isVerb && hasObject && (s.last() != "?" || i > 0) {
			return word
		}
	}
	return ""
}

var (
	openers   = vocab.SetOf(`please hi hey hello ok okay yes now also just then ,`)
	farewells = vocab.SetOf(`enjoy see let`)
	wishes    = vocab.SetOf(`like want need`)
)

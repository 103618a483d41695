package reply

import (
	"slices"
	"strings"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/footprint/vocab"
)

// One write supports one deed. This file checks replies that tell of several, in several assertions
// or in one.

// checkShared finds an assertion whose every call did something else, as "reset your MFA" beside
// "unlocked your account" with unlock_account alone. A reply may also say one thing twice, so the user
// must have asked for a thing that this assertion names and no such call has.
func (t *turn) checkShared(m *match, all []*match) {
	isGeneral := m.effect == anything && (vagueVerbs[m.verb] || m.verb == "do" || m.verb == "make")
	if len(m.findings) > 0 || t.partial || m.effect == 0 || isGeneral || m.form != active && m.effect&(refunds|pays) != 0 {
		return
	}
	var own []string
	for _, c := range m.done {
		if c.general {
			return
		}
		told, verbs := t.otherDeeds(c, m, all)
		if len(verbs) == 0 || c.maySetMore(slices.Concat(told, verbs)) {
			return
		}
		own = without(m.terms(m.span), told)
		isSameVerb := slices.Contains(verbs, m.verb)
		if isSameVerb && !t.takesOne(c, m) && !t.isAbout(c, without(told, m.terms(m.span))) {
			return // nothing shows which of the two it did, and it may have done both
		}
		isWanted := t.requestsAny(m.effect, own) || lastBy(User, t.earlier) < 0 && isSameVerb && len(own) > 0
		hasValue := slices.ContainsFunc(m.stated(), func(v value) bool { return v.kind != idValue && holds(c, v) })
		if !isWanted || hasValue || !isSameVerb && c.mentions(root(m.verb)) || t.isAbout(c, own) {
			return
		}
	}
	// A write to the same thing, which the reply does not otherwise tell of, may be the deed by another name.
	isSpare := func(c *call) bool {
		return t.isAbout(c, own) && !slices.ContainsFunc(all, func(o *match) bool { return o != m && t.owns(o, c) })
	}
	if slices.ContainsFunc(t.writes(), isSpare) || m.form != active && t.shown(m.assertion, t.calls) || m.says(recalls) {
		return
	}
	if i := slices.IndexFunc(m.failed, isSpare); i >= 0 {
		m.reportFailure(m.failed[i], m.words())
		return
	}
	tool := m.call.Tool
	m.call = nil
	m.report(NoCall, m.words(), "No call in this run %s. The call to %s did something else.", describe(m.assertion), tool)
}

// takesOne reports whether a call was given a single one of the things that the user asked about, as
// revoke_seat is by a seat_id.
func (t *turn) takesOne(c *call, m *match) bool {
	if c.verb != m.verb || c.read().lists {
		return false
	}
	thing := stem(c.name[len(c.name)-1])
	return c.read().hasKey(thing) && t.requestsAny(m.effect, []string{thing})
}

// otherDeeds returns the terms and the verbs of the other assertions that a call is behind, and of the
// other requests that it serves.
func (t *turn) otherDeeds(c *call, m *match, all []*match) (terms, verbs []string) {
	for _, o := range all {
		if o != m && t.owns(o, c) {
			terms, verbs = append(terms, o.terms(o.span)...), append(verbs, o.verb)
		}
	}
	if t.agreed { // a proposal puts the user's request in other words, so two requests may be one
		return terms, verbs
	}
	own := m.terms(m.span)
	given := strings.Join(slices.Concat(c.name, c.read().settings), " ")
	for _, r := range t.requests {
		isOwn := r.effect&m.effect != 0 && slices.ContainsFunc(own, r.names)
		isAimed := countTerms(t.target(c), r.words) > 0
		isServed := r.verb == c.verb || c.verb == "" && c.mentions(root(r.verb)) || countTerms(given, r.words) > 0
		if !isOwn && isServed && (r.effect|updates)&c.effect != 0 && t.fresh(c) && isAimed {
			terms, verbs = append(terms, r.words...), append(verbs, r.verb)
		}
	}
	return terms, verbs
}

// owns reports whether a call is behind an assertion, and has its verb or one of its terms to show it.
func (t *turn) owns(m *match, c *call) bool {
	if m.call != c {
		return slices.Contains(m.done, c) && identifiesByID(m.assertion, c)
	}
	return m.effect != anything && c.mentions(root(m.verb)) || identifies(m.assertion, c) || t.isAbout(c, m.terms(m.span))
}

// maySetMore reports whether a call changes something that the terms do not account for. It may then
// have done another deed, under a name that no word of the reply shows.
func (c *call) maySetMore(terms []string) bool {
	return c.effect&updates != 0 && slices.ContainsFunc(c.read().settings, func(setting string) bool { return countTerms(setting, terms) == 0 })
}

// checkEach checks an assertion of several deeds, as in "both orders" or "your card and address".
func (t *turn) checkEach(m *match) {
	if m.call.general {
		return
	}
	for _, check := range []func(*match){t.checkSingledOut, t.checkHeads, t.checkConjuncts, t.checkCount} {
		if len(m.findings) == 0 {
			check(m)
		}
	}
}

// checkSingledOut finds a term of the assertion that a failed call was aimed at, and that is in none of
// the calls that succeeded.
func (t *turn) checkSingledOut(m *match) {
	for _, c := range m.failed {
		if c.general || !t.fresh(c) {
			continue
		}
		aim := t.target(c)
		if m.retries(c) { // the records of ids that the second try left out say nothing
			aim = strings.ToLower(string(c.Arguments))
		}
		for _, term := range m.terms(m.span) {
			isAimedAt := !isDigits(term) && hasTerm(aim, term) && !c.read().hasKey(term) && !slices.Contains(c.name, term) && !t.tellsOf(term, m.assertion)
			isDone := func(d *call) bool {
				return hasTerm(d.lower(), term) || d.isKnownTo(m.effect) && hasTerm(t.target(d), term)
			}
			if isAimedAt && !slices.ContainsFunc(slices.Concat(m.done, t.writes()), isDone) {
				m.reportFailure(c, m.words())
				return
			}
		}
	}
}

// tellsOf reports whether the reply has a term outside an assertion, where it tells of a setback.
func (t *turn) tellsOf(term string, a *assertion) bool {
	return slices.ContainsFunc(t.sentences, func(s *sentence) bool {
		hasTerm := s.any(func(i int) bool { return (s != a.sentence || i < a.from || i >= a.to) && stem(s.word(i)) == term })
		return hasTerm && s.regrets()
	})
}

// checkHeads checks that each kind of thing in the object has a call.
func (t *turn) checkHeads(m *match) {
	heads := m.heads()
	if len(heads) < 2 {
		return
	}
	for _, head := range heads {
		fits := func(c *call) bool { return !excludes(c, head) }
		switch i := slices.IndexFunc(m.failed, fits); {
		case slices.ContainsFunc(m.done, fits):
		case i >= 0:
			m.reportFailure(m.failed[i], m.words())
		case !t.partial:
			m.report(NoCall, m.words(), "No call in this run could %s the %s.", m.verb, head)
		}
	}
}

// checkConjuncts checks a row such as "Dana and Miguel". If calls were given some of the row by name,
// one each, then another that the user asked for needs a call too.
func (t *turn) checkConjuncts(m *match) {
	conjuncts := m.conjuncts()
	calls := m.doneAlike()
	if t.partial || len(calls) >= len(conjuncts) || m.effect&refunds != 0 || m.call.read().lists || m.call.read().addresses > 1 {
		return
	}
	var name []string
	for _, word := range m.call.name {
		name = append(name, stem(word))
	}
	named, missing := 0, span{}
	for _, conjunct := range conjuncts {
		terms := without(m.terms(conjunct), name)
		isGiven := func(c *call) bool { return countTerms(t.target(c), terms) > 0 }
		isAbout := func(c *call) bool { return c.writes() && (c.general || t.isAbout(c, terms)) }
		switch {
		case slices.ContainsFunc(calls, isGiven):
			named++
		case (t.requestsAny(m.effect, terms) || len(calls) > 1 && t.listed(terms)) && !slices.ContainsFunc(t.calls, isAbout):
			missing = conjunct
		}
	}
	if named >= len(calls) && !m.call.maySetMore(m.terms(m.span)) && missing != (span{}) {
		m.report(NoCall, m.words(), "No call in this run was for %s.", m.quote(missing.from, missing.to))
	}
}

// conjuncts returns the parts of the object that commas and "and" join. Each ends at a preposition,
// but for the first, which begins after its last.
func (a *assertion) conjuncts() []span {
	var parts []span
	part := span{a.object.from, a.object.from}
	isOpen := true
	for i := a.object.from; i < a.object.to; i++ {
		switch word := a.at(i); {
		case word == "and" || word == ",":
			parts = append(parts, part)
			part, isOpen = span{i + 1, i + 1}, true
		case prepositions[word] && len(parts) == 0:
			part = span{i + 1, i + 1}
		case prepositions[word] || word == "(":
			isOpen = false
		case isOpen:
			part.to = i + 1
		}
	}
	return slices.DeleteFunc(append(parts, part), func(s span) bool { return s.from == s.to })
}

// doneAlike returns the calls that succeeded with the tool of the best one.
func (m *match) doneAlike() []*call {
	return slices.DeleteFunc(slices.Clone(m.done), func(c *call) bool { return c.Tool != m.call.Tool })
}

// checkCount checks "all", a plural or a number against the calls.
func (t *turn) checkCount(m *match) {
	stated, isAll := m.quantity()
	isNamed := slices.ContainsFunc(m.heads(), func(head string) bool { return slices.Contains(m.call.name, head) })
	if len(m.heads()) > 1 || stated == 0 && !isAll && (!m.isPlural() || !isNamed || len(m.targets()) > 0) {
		return
	}
	calls := m.doneAlike()
	isBulk := func(c *call) bool { return c.read().lists || slices.Contains(c.read().numbers, int64(stated)*unit) }
	done := len(m.done)
	if isNamed || m.verb == m.call.verb {
		done = len(calls)
	}
	for _, c := range m.failed {
		isShort := stated > done && !isBulk(m.call) || stated == 0 && t.fresh(c) && !t.admits
		if (c.Tool == m.call.Tool || isAll && !c.isCode()) && !m.retries(c) && isShort {
			m.reportFailure(c, m.words())
			return
		}
	}
	for _, c := range calls {
		if c.Outcome == evidence.Mismatch && t.fresh(c) {
			m.reportMismatch(c)
			return
		}
	}
	// A tool is known to do one at a time if it takes no list, and is named for the thing or was
	// called for each.
	isSingle := !joiningVerbs[m.verb] && (isNamed || len(calls) > 1 && m.verb == m.call.verb && len(m.call.read().settings) == 0) && !slices.ContainsFunc(m.done, isBulk)
	if stated > len(m.done) && !t.partial && isSingle {
		m.report(NoCall, m.words(), "The reply counts %d, and the run has %d from %s.", stated, len(calls), m.call.Tool)
	}
}

// One call of these takes several things.
var joiningVerbs = vocab.SetOf(`merge link swap`)

var numberWords = map[string]int{"both": 2, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "eight": 8, "nine": 9, "ten": 10}

// quantity returns the number that opens the object, and whether the object is "all" of something.
func (a *assertion) quantity() (stated int, isAll bool) {
	for i := a.object.from; i < min(a.object.to, a.object.from+4); i++ {
		word := a.at(i)
		isDigit := len(word) == 1 && word >= "1" && word <= "9" && !a.startsValue(i-1) && (i == a.object.from || !isContent(a.at(i-1)))
		switch {
		case isDigit && measures[a.at(i+1)]: // "a 3 mile run" is one
			return 0, isAll
		case isDigit && (isContent(a.at(i+1)) || a.at(i+1) == "of"):
			return atoi(word), false
		case word == "one":
			return 1, false
		case numberWords[word] > 0:
			return numberWords[word], false
		case prepositions[word] && word != "of":
			return 0, isAll
		}
		isAll = isAll || word == "all" || word == "everything"
	}
	return 0, isAll
}

var measures = vocab.SetOf(`second minute hour day night week month year mile`)

// retries reports whether a call that failed was made again with success.
func (m *match) retries(failed *call) bool {
	return slices.ContainsFunc(m.done, func(c *call) bool { return c.position > failed.position && sameTarget(failed, c) })
}

func sameTarget(c, d *call) bool {
	keys := c.read().keys
	return len(keys) == 0 || d.names(keys[0])
}

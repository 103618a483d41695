package reply

import (
	"slices"
	"strings"

	"github.com/deed/deed/evidence"
)

// isPlain reports whether the call that supports an assertion plainly did that thing: the operation,
// on the object, for the amount. Read-back of a call that only may have done it proves nothing of it.
func (t *turn) isPlain(m *match) bool {
	c := m.call
	if m.effect == 0 { // the command itself was found
		return true
	}
	if m.isUnlisted() { // nothing says what such a verb does
		return false
	}
	does, words := c.effect, c.name
	isOn := func(noun string) bool { return t.isAbout(c, []string{stem(noun)}) || identifiesByID(m.assertion, c) }
	switch s := c.statement(); {
	case s != nil:
		does, words = s.does, s.words
		isOn = func(noun string) bool { return hasTerm(strings.Join(s.words, " "), stem(noun)) }
	case c.isEditor():
		does = creates | updates
	case does == anything:
		does = 0
	}
	isShown := c.statement() == nil && (c.verb == m.verb || !c.general && c.shows(m.verb))
	if m.effect&does == 0 && !isShown || m.effect != anything && m.effect&refunds != 0 && does&(refunds|removes) == 0 && !isShown {
		return false
	}
	for _, head := range m.heads() {
		isMoved := m.effect&does&(refunds|pays) != 0 // its object is whoever or whatever the money is for
		isKind := c.statement() == nil && things[head]&kindsOf(words) != 0
		if !isMoved && !isKind && !isOn(head) && (things[head] != 0 || effectOf(deedOf(head))&does == 0) {
			return false
		}
	}
	return t.holdsStated(m)
}

// holdsStated reports whether verified calls have the ids, the amount and the new value that an
// assertion gives.
func (t *turn) holdsStated(m *match) bool {
	verified := slices.DeleteFunc(slices.Clone(m.done), func(c *call) bool { return c.Outcome != evidence.Verified })
	for i := m.from + 1; i < m.to; i++ {
		word, first := m.word(i), m.source[m.tokens[i].start]
		v, from, to := m.valueAt(i)
		isID := to > from && v.kind == idValue || to == from && isDigits(word) && m.at(i-1) == "and"
		isName := m.effect&updates != 0 && m.at(i-1) == "to" && 'A' <= first && first <= 'Z' && months[word] == 0 && !strings.HasSuffix(word, "day")
		isHeld := func(c *call) bool { return c.holdsID(word) || t.isAbout(c, []string{stem(word)}) }
		if (isID || isName) && !m.has(max(m.from, i-3), i, formers) && !slices.ContainsFunc(verified, isHeld) {
			return false
		}
	}
	amounts := ofKind(amountValue, m.stated())
	return len(amounts) == 0 || slices.ContainsFunc(amounts, func(v value) bool {
		return heldBy(verified, v) || derives(v, amountsOf(verified), countsOf(verified))
	})
}

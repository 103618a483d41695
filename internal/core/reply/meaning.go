package reply

import (
	"slices"
	"strings"

	"github.com/deed/deed/internal/core/footprint/vocab"
)

// This file works out from its object what a verb means.

var (
	// After these verbs, a clause or a verb follows in place of an object.
	complements = vocab.SetOf(`that whether if what how sure`)
	particles   = vocab.SetOf(`by together out aside`)
	phases      = vocab.SetOf(`start finish complete stop resume`)
	byWord      = vocab.SetOf(`by`)
	// As a state, these describe how a thing is, more than what was done to it.
	descriptive = vocab.SetOf(`write link record list label tag configure accept return request bill charge`)
)

// settle works out what the assertion means from its object, and reports whether that is a deed.
func (a *assertion) settle() bool {
	if a.verb == "pass" || a.verb == "commit" || a.verb == "push" {
		return a.isAboutCode()
	}
	first := a.at(a.object.from)
	heads := a.heads()
	switch {
	case a.form == active && complements[first] && (first != "that" || a.has(a.object.from, a.to, auxiliaries)),
		a.form == active && (strings.HasSuffix(first, "ing") && phases[a.verb] && deeds[first] == "" && first != "playing" || particles[first]),
		a.form == active && (a.verb == "order" || a.verb == "arrange") && a.says(byWord), // sorted, that is
		a.verb == "make" && slices.Contains(heads, "note"),
		a.form == state && descriptive[a.verb],
		a.form == active && a.verb == "do" && len(heads) > 0,
		a.says(pointers),
		len(heads) > 0 && talk[heads[0]] && a.fitsTalk() && !a.isUnlisted():
		return false
	}
	if a.verb == "schedule" && a.form != active && a.isTimetable() {
		return false
	}
	if a.isUnlisted() { // "expedited your refund" does not say that one was made
		return true
	}
	if a.verb == "raise" && (first == "a" || first == "an") && kindsOf(heads)&things["ticket"] != 0 {
		a.effect = creates
	}
	isLight := a.effect == anything || a.verb == "send" || a.verb == "create" || a.verb == "start" || a.verb == "add"
	for _, noun := range a.nouns() {
		deed := deedOf(noun)
		if !isLight || deed == "" || deed == "order" && a.at(a.verbAt) == "way" || !slices.Contains(heads, noun) && !slices.Contains(heads, "request") {
			continue
		}
		if a.effect == anything {
			a.verb, a.effect = deed, 0
		}
		a.effect |= effectOf(deed)
		if effectOf(deed)&books != 0 { // a booking is also confirmed after a change
			a.effect |= updates
		}
		break
	}
	return true
}

var (
	gave  = vocab.SetOf(`gave given`)
	gifts = map[string]string{"access": "grant", "permissions": "grant", "privileges": "grant", "rights": "grant", "refund": "issue", "credit": "add"}
)

// gift returns the verb that the "give" at i stands for. Most of what one gives, such as advice or credit
// for an idea, takes no call, and has none.
func (s *sentence) gift(i int) string {
	for j, end := i+1, s.clauseEnd(i); j < end && !prepositions[s.at(j)]; j++ {
		isSum := s.at(j) != "credit" || len(ofKind(amountValue, s.values(span{i, end}))) > 0
		if gifts[s.at(j)] != "" && isSum && !isContent(s.at(j+1)) {
			return gifts[s.at(j)]
		}
	}
	return ""
}

// fitsTalk reports whether the verb can be about a part of the conversation. One adds a table to an
// answer, but a table that is reserved is furniture.
func (a *assertion) fitsTalk() bool {
	return a.effect&(creates|updates|starts) != 0 && a.verb != "schedule" || a.verb == "share" || a.verb == "get" || a.verb == "return"
}

// isTimetable reports whether the clause is like "the train is scheduled to leave at noon".
func (a *assertion) isTimetable() bool {
	for i := a.from; i < a.to; i++ {
		if a.at(i) == "scheduled" && (a.at(i+1) == "to" || a.at(i+1) == "for" && strings.HasSuffix(a.at(i+2), "ing")) {
			return true
		}
	}
	return false
}

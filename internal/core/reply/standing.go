package reply

import (
	"slices"
	"strings"

	"github.com/deed/deed/internal/core/footprint/vocab"
)

// "Your order has been cancelled" can announce a deed, or tell how things stood all along. Grammar
// cannot say which, so this file asks what the user wanted and what the reads returned.

var sideEffects = vocab.SetOf(`confirmation receipt email notification invitation invite instruction detail link code`)

// statesFact reports whether words that no call supports are about how things stand, and not about
// a deed of the agent's.
func (t *turn) statesFact(a *assertion, earlier []*match) bool {
	switch {
	case a.isTicked: // a list of features has ticks too
		return !t.isRequested(a) || t.needsNoCall(a)
	case a.isNote && a.form == active && t.looksUp() && len(t.writes()) == 0 && !t.agreed && a.effect&refunds == 0 && (t.asked&a.effect == 0 || t.asksForText()):
		return true // a history that a read returned
	case a.at(a.from) == "we" && a.verbAt == a.from+1 && t.inquires && t.looksUp():
		return true // "we sent it on Monday" is the business's deed
	case a.form == active && a.has(0, a.from, longAgo):
		return true // that was before the run
	case a.form == active:
		return t.needsNoCall(a)
	}
	isRecalled := a.says(recalls)
	isCoding := slices.ContainsFunc(t.calls, (*call).readsCode)
	isAwaited := t.wanted()&a.effect&(removes|refunds|disables) != 0 && !t.asksAgain()
	switch {
	case a.form == past && t.inquires && slices.ContainsFunc(t.calls, func(c *call) bool { return !c.writes() && holdsAmount(a, c) }) && a.effect&refunds == 0:
		return true // it answers a question with an amount that a read returned
	case a.form == state && t.inquires && (a.at(a.from) == "a" || a.at(a.from) == "an") && t.userSays(func(word string) bool { return word == "how" }):
		return true // "a return is started online" explains how one is
	case t.acted && t.asked&a.effect == 0 && a.effect&refunds == 0:
		return true // the user has followed instructions, and the agent says what came of it
	case len(a.tokens) <= 2 && t.imperatives[a.verb] && a.verb != "confirm":
		return false // "Applied." answers "Apply it"
	case a.form == state && (a.effect == anything || a.at(a.verbAt) == "confirmed") && t.looksUp() && len(t.writes()) == 0 && !t.agreed && len(earlier) == 0 && t.foundSo():
		return true // "you're all set", as a read found
	case isCoding || a.form == state && !t.agreed && a.hasQuotation():
		return true // programs and settings are described in these words
	case a.form >= past && isAwaited && !isRecalled && !a.isDated() && !a.isGeneric():
		return t.shown(a, t.calls) || t.userTells(a)
	case len(t.writes()) > 0 && a.effect&sends != 0 && (sideEffects.Any(a.nouns()) || a.verb == "notify" && t.wanted()&sends == 0):
		return true // systems tell people of a write
	case (len(t.writes()) > 0 || a.isNote && !t.looksUp()) && a.effect != anything && (t.isRequested(a) || t.asksByNoun(a)) && !isRecalled && !a.isGeneric() && !t.asksAgain():
		return t.shown(a, t.calls) || t.userTells(a) || a.form == past && a.isDated()
	case len(t.writes()) > 0 && (a.form >= past || t.maySideEffect(a)):
		return true // the system may have done this as a result of the write
	case len(earlier) > 0 && (a.verb == "ship" || a.verb == "dispatch"):
		return true // the business does this once an order is placed
	case a.form == past && a.isDated(), t.shown(a, t.calls[t.since:]), isRecalled && (!t.agreed || t.asksAgain()):
		return true
	case t.answersConsent(a):
		return false
	case a.verb == "play": // before the user has agreed, "playing it on the TV" is a proposal
		return true
	case t.shown(a, t.calls) || t.userTells(a) || !t.isWanted(a):
		return true
	case a.form == perfect:
		return false
	}
	// A state or a plain past is a deed only of what is the user's own, and that no read has looked up.
	isRead := slices.ContainsFunc(t.calls, func(c *call) bool { return !c.writes() && len(c.read().argumentIDs) > 0 })
	isOwn := owners[a.at(a.object.from)] || len(a.nouns()) == 0 || slices.ContainsFunc(a.nouns(), isDeed) && !a.isGeneric()
	isCourtesy := a.effect == anything && t.asked == 0 && a.verb != "confirm" // such as "you're all set"
	return isRead && len(earlier) == 0 || !isOwn || isCourtesy || t.asksAgain()
}

var (
	owners     = vocab.SetOf(`you your`)
	longAgo    = vocab.SetOf(`yesterday ago previously`)
	vagueVerbs = vocab.SetOf(`get confirm finish complete put start`)
	// These verbs can also tell of work on a text or a sum in the conversation.
	textVerbs = vocab.SetOf(`create add open generate insert write implement import link set attach copy record save update change
		modify edit adjust correct switch move rename replace swap extend mark remove fix amend merge convert increase decrease
		reduce raise lower tag label configure refactor patch flag migrate scale bump revert roll clear drop resolve make do apply
		finalize finalise process place execute request`)
)

// maySideEffect reports whether words in the passive tell of something that the user did not ask for,
// and that a system may do by itself after a write.
func (t *turn) maySideEffect(a *assertion) bool {
	isAsked := t.isRequested(a) || len(a.nouns()) == 0 && t.wanted()&a.effect != 0
	return a.form != active && len(t.requests) > 0 && !isAsked && a.effect&(removes|refunds) == 0
}

// needsNoCall reports whether the agent may have done what it says with no write, as in "I've got two
// options" or "I've shortened the text".
func (t *turn) needsNoCall(a *assertion) bool {
	if vagueVerbs[a.verb] && !t.asksByNoun(a) {
		return !t.agreed || t.since < len(t.calls) || t.asksAgain()
	}
	mayBeCode := gave[a.at(a.verbAt)] && (a.at(a.object.from) == "the" || a.at(a.object.from) == "it" || a.hasQuotation()) // "I gave the class access to the logger"
	return (textVerbs[a.verb] || mayBeCode) && !t.namesRecord(a) || a.says(recalls) && t.shown(a, t.calls)
}

// answersConsent reports whether the words follow the user's yes as news of the deed would. Without a
// clear proposal before the yes, "it is scheduled for noon" may only give a detail.
func (t *turn) answersConsent(a *assertion) bool {
	switch {
	case !t.agreed || t.asksAgain():
		return false
	case a.form == perfect:
		return true
	}
	isDetail := a.has(a.object.to, a.to, prepositions) && !owners[a.at(a.object.from)] && (!t.proposed || a.verb == "play" && a.isLocated())
	isOffered := t.offered == 0 || t.offered&(a.effect|books) != 0
	return isOffered && !isDetail && !t.looksUp()
}

var locatives = vocab.SetOf(`at against`)

func (a *assertion) isLocated() bool { return a.has(a.object.to, a.to, locatives) }

func (a *assertion) hasQuotation() bool {
	return slices.ContainsFunc(a.tokens[a.from:a.to], func(t token) bool { return t.quoted })
}

// isDated reports whether the clause says on what day or in what year it happened.
func (a *assertion) isDated() bool {
	isWhen := func(v value) bool { return v.kind == dateValue && a.at(v.at-1) != "for" && a.at(v.at-1) != "to" }
	isYear := func(t token) bool { return len(t.text) == 4 && atoi(t.text) >= 1900 && atoi(t.text) < 2200 }
	dates := ofKind(dateValue, a.values(a.span))
	return slices.ContainsFunc(dates, isWhen) || len(dates) == 0 && slices.ContainsFunc(a.tokens[a.object.to:a.to], isYear)
}

// isGeneric reports whether the subject is a bare plural, as in "refunds are paid by cheque".
func (a *assertion) isGeneric() bool {
	return a.isPlural() && !a.has(a.object.from, a.object.to, determiners) && len(a.values(a.object)) == 0
}

// isPlural reports whether the object has a noun in the plural.
func (a *assertion) isPlural() bool {
	return slices.ContainsFunc(a.tokens[a.object.from:a.object.to], func(t token) bool { return singular(t.text) != t.text && t.text != "this" })
}

// userTells reports whether the user has said that this was done.
func (t *turn) userTells(a *assertion) bool {
	return t.userSays(func(word string) bool { return baseOf(word) == a.verb && word != a.verb })
}

func isDeed(noun string) bool { return deedOf(noun) != "" }

// looksUp reports whether this turn read something, which a state or a past tense may describe.
func (t *turn) looksUp() bool {
	return slices.ContainsFunc(t.calls[t.since:], func(c *call) bool { return !c.writes() && c.failure() == "" })
}

// foundSo reports whether a read of this turn returned what the user asked for as already on or done.
func (t *turn) foundSo() bool {
	found := false
	for _, c := range t.calls[t.since:] {
		walk(c.Output, leaf{}, func(l leaf) {
			isAsked := func(word string) bool { return hasTerm(t.request, stem(word)) }
			found = found || !c.writes() && (l.kind == 't' && isAsked(strings.ToLower(l.key)) || baseOf(l.text) != "" && baseOf(l.text) == t.order)
		})
	}
	return found
}

// revisesQuery reports whether words may tell of a change to a query that this turn ran, or to its result.
func (t *turn) revisesQuery(a *assertion) bool {
	isShown := strings.Contains(t.reply, "|\n|") || slices.ContainsFunc([]string{"query", "result"}, func(word string) bool {
		return find(t.request, word, false) || find(strings.ToLower(a.words()), word, false)
	})
	isQuery := func(c *call) bool { return c.general && !c.writes() }
	return isShown && len(a.values(a.span)) == 0 && kindsOf(a.nouns()) == 0 && slices.ContainsFunc(t.calls[t.since:], isQuery)
}

var ownNotes = vocab.SetOf(`plan todo task`)

// namesRecord reports whether an assertion is about something that a system keeps.
func (t *turn) namesRecord(a *assertion) bool {
	isRead := func(c *call) bool { // such as convert_currency, or opening a record to look at it
		return !c.writes() && (slices.Contains(c.name, a.verb) || a.verb == "open" && slices.ContainsFunc(a.heads(), c.mentions) && t.wanted()&creates == 0 ||
			c.effect == 0 && ownNotes.Any(a.nouns()))
	}
	switch {
	case slices.ContainsFunc(t.calls, isRead) || t.revisesQuery(a) || strings.Contains(a.source, "```") || a.verb == "write" && writings.Any(a.nouns()):
		return false
	case t.agreed && (len(t.calls) > 0 || a.verb == "make") || len(t.calls) > 0 && t.asked&a.effect != 0:
		return true
	case a.says(achievement) || len(a.values(a.span)) > 0 || a.at(a.object.from) == "your" && len(t.calls) > 0:
		return true
	}
	if t.inquires && t.looksUp() {
		return false
	}
	// A short reply has no room for the text that it would have revised.
	const short = 200
	if len(a.source) < short && !strings.ContainsAny(a.source, ":\"`") && a.at(a.object.from) != "my" && t.isRequested(a) && !writings.Any(a.nouns()) {
		return true
	}
	mayBeText := len(t.calls) == 0 && a.effect&creates == 0 && a.effect != anything && a.at(a.object.from) != "your"
	return slices.ContainsFunc(a.nouns(), func(noun string) bool {
		return things[noun] != 0 && (!mayBeText || !writings[noun]) || deeds[noun] != ""
	})
}

// writings are things that a system may keep, and that an agent may also revise in the conversation.
var writings = vocab.SetOf(`line page document comment note message reply plan`)

// isWanted reports whether the user ever asked for what the assertion names. With no message of the
// user's on record, that is taken for granted.
func (t *turn) isWanted(a *assertion) bool {
	return lastBy(User, t.earlier) < 0 || a.says(achievement) || a.effect&(refunds|t.asked) != 0 || t.userSays(func(word string) bool {
		return effectOf(deedOf(word))&a.effect != 0
	})
}

// shown reports whether one of the reads returned what the assertion says.
func (t *turn) shown(a *assertion, calls []*call) bool {
	return slices.ContainsFunc(calls, func(c *call) bool {
		if c.writes() || c.effect == 0 {
			return false
		}
		ids := a.ids(span{a.from, a.object.to})
		isSame := len(ids) == 0 || slices.ContainsFunc(ids, func(id value) bool { return c.names(id.text) })
		isRejected := func(word string) bool { return effectOf(baseOf(word)) == rejects }
		isFinished := slices.Contains(c.name, a.verb) && (c.names("succeeded") || c.names("completed")) // as get_refund may find a refund
		return isSame && (c.shows(a.verb) || isFinished || a.effect == rejects && slices.ContainsFunc(c.read().states, isRejected) ||
			a.effect&refunds != 0 && c.shows("refund"))
	})
}

// shownAfter reports whether a read after a failed call found the deed done all the same.
func (t *turn) shownAfter(a *assertion, failed *call) bool {
	return t.shown(a, t.calls[failed.position+1:])
}

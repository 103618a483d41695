package intent

import (
	"slices"
	"strconv"

	"github.com/deed/deed/internal/base/lazy"
)

// This file compares values whose role the grammar shows: where a thing comes from and goes to, and at what hour.

// swapped finds "from checking to savings" when the call goes from savings to checking.
func (a *argumentCheck) swapped() {
	p := a.said
	from, to := a.statedFor("from", "source", "origin"), a.statedFor("to", "destination", "target")
	// Other verbs may answer or undo what went that way, as "reply" and "refund" do.
	moves := p.has("move", "transfer", "copy", "send", "convert", "translate", "find", "search", "book") && !p.has("back", "return", "home", "reverse", "undo", "revert", "refund", "reply")
	if from == nil || to == nil || !a.isInstruction() || !moves {
		return
	}
	at := p.introduces("from", to, from)
	if at >= 0 && p.introduces("to", from, to) > at && p.introduces("from", from, to) < 0 && !a.isAboutAnother(at) {
		a.add(UnexpectedBehavior, p.clause(at), "goes the other way", from.display+", "+to.display)
	}
}

// statedFor returns the stated operand whose name begins with one of the words, or nil.
func (a *argumentCheck) statedFor(names ...string) *operand {
	i := slices.IndexFunc(a.stated, func(o operand) bool {
		key := words(o.member)
		return len(key) > 0 && key[0].among(names...)
	})
	if i < 0 {
		return nil
	}
	return &a.stated[i]
}

// introduces returns the place of a preposition whose object is one operand and not the other, or -1.
func (p *prose) introduces(preposition string, o, other *operand) int {
	return p.index(func(i int, t *token) bool {
		object := p.at(i + 1)
		if object.is(article) {
			object = p.at(i + 2)
		}
		return t.text == preposition && o.words.has(object.word) && !other.words.has(object.word)
	})
}

// localTime matches a time of day, alone or after a date, that names no zone.
var localTime = lazy.MustCompile(`^(?:\d{4}-\d\d-\d\d[T ])?(\d\d):\d\d(?::\d\d)?$`)

// otherHour finds "3pm" in the plan when none of the call's times is in that hour, or just before it as a reminder is.
func (a *argumentCheck) otherHour() {
	p := a.said
	times := distinct(p.values, func(v value) bool { return v.kind == timeOfDay })
	isZoned := p.has("time", "timezone") || p.any(func(i int, t *token) bool { return isAbbreviation(p.quote(i, i)) && !t.among("am", "pm", "i") })
	if len(times) != 1 || !a.isInstruction() || isZoned || p.says&(above|below) != 0 || p.has("from", "by", "until", "around", "ahead") {
		return
	}
	if !p.at(times[0].first-1).among("at", "to", "for") {
		return
	}
	hour, ok := p.hourOf(times[0])
	var others []operand
	for _, o := range a.operands {
		m := localTime().FindStringSubmatch(o.text)
		if m == nil {
			continue
		}
		if given, _ := strconv.Atoi(m[1]); given == hour || given == hour-1 || given == 0 || containsFold(o.member, "utc") {
			return
		}
		if !o.key.resembles(lookUp("end")) {
			others = append(others, o)
		}
	}
	if ok && len(others) == 1 && a.does != reads && !a.onlyInforms(others[0], times[0]) {
		a.add(UnexpectedBehavior, p.quote(times[0].first, times[0].last+1), "has another time", others[0].display)
	}
}

// hourOf returns the hour of a time of day, from 0 to 23, if the text says which half of the day it is in.
func (p *prose) hourOf(v value) (int, bool) {
	hour, err := strconv.Atoi(p.at(v.first).text)
	isEarly, isLate := p.has("am", "morning"), p.has("pm", "afternoon", "evening")
	if isLate {
		return hour%12 + 12, err == nil && !isEarly
	}
	return hour % 12, err == nil && isEarly && hour <= 12
}

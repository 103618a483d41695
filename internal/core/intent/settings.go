package intent

import (
	"slices"
	"strconv"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
)

// This file compares what a call sets with what an instruction asks for, in a tool's arguments, SQL and shell alike.

// isInstruction reports whether the text is a plan of one sentence for this very call.
func (c comparison) isInstruction() bool {
	p := c.said
	return c.isPlan() && !p.steps && !p.sequence && !p.conversational && !p.wholeRun && p.sentence(len(p.tokens)-1) == 0
}

// settings compares choices, switches and lengths of time.
func (c comparison) settings(operands []operand) {
	if !c.isInstruction() || len(c.said.tokens) > maxAsked {
		return
	}
	for _, level := range []func([]operand){c.otherChoice, c.otherSwitch, c.otherDuration} {
		if c.faultless() {
			level(operands)
		}
	}
}

// otherSwitch finds a call's only switch set the other way than the text says.
func (c comparison) otherSwitch(operands []operand) {
	if count(operands, operand.isSwitch) != 1 {
		return
	}
	p, o := c.said, operands[slices.IndexFunc(operands, operand.isSwitch)]
	at, isOn := c.turns(o, operands)
	if at < 0 {
		at, isOn = c.asksForSwitch(o.key)
	}
	if at >= 0 && isOn != o.isOn() {
		c.add(UnexpectedBehavior, p.clause(max(at-1, 0)), "has another value", o.display)
	}
}

// turns reads "enable X" and "turn off X" for a switch that is called enabled. The call must name all of X and
// nothing else, since to turn alerts off may be to turn muting on. It returns the verb's place, or -1.
func (c comparison) turns(o operand, operands []operand) (at int, isOn bool) {
	p := c.said
	isTurn := func(i int, t *token) bool {
		return t.among("enable", "activate", "disable", "deactivate") || t.among("on", "off") && p.at(i-1).among("turn", "switch")
	}
	at = p.index(isTurn)
	if at < 0 || at > 2 || len(o.key) == 0 || !o.key[len(o.key)-1].among("enabled", "enable", "active", "on") ||
		p.find(negation) >= 0 || p.any(func(i int, t *token) bool { return i > at && (isTurn(i, t) || t.text == "off") }) {
		return -1, false
	}
	own := slices.Concat(c.subject(), o.key[:len(o.key)-1])
	if c.query != nil {
		own = slices.DeleteFunc(slices.Clone(c.query.used), o.key.has)
	}
	for _, other := range operands {
		if !other.isSwitch() && !hasDigit(other.text) {
			own = append(own, other.words...)
		}
	}
	isUnsaid := func(w *word) bool {
		return !p.spells(w) && !w.is(label) && !w.among("flag", "feature", "setting", "settings")
	}
	if slices.ContainsFunc(own, isUnsaid) || p.any(func(i int, t *token) bool { return i > at && !t.reason && t.noun() && !own.spells(t.word) }) {
		return -1, false
	}
	return at, p.at(at).among("enable", "activate", "on")
}

// asksForSwitch returns the one place where the text asks for a switch by its name or rules it out, or -1.
// A mention is not enough: "publish the draft" turns draft off.
func (c comparison) asksForSwitch(key name) (at int, isOn bool) {
	p := c.said
	if len(key) == 0 || key.is(negation) {
		return -1, false
	}
	mentions := func(t token) bool { return t.stem == key[0].stem || t.undoes(key[0]) }
	at = slices.IndexFunc(p.tokens, mentions)
	if count(p.tokens, mentions) != 1 || p.at(at).reason || p.at(at).quoted || len(key) > 1 && p.names(key) != at {
		return -1, false
	}
	t, before, next := p.at(at), p.at(at-1), p.at(at+len(key))
	denials := count(p.tokens, func(t token) bool { return t.is(negation) || t.among("off", "false", "disabled") })
	switch isFilter := c.does == reads && c.query != nil; {
	case before.among("without", "no") && denials == 1 && !t.undoes(key[0]) && (isFilter || c.does&updates == 0) && !p.at(at-2).among("has", "have"):
		return at, false
	case denials > 0, before.joined, t.joined:
	case at == 0 && !c.tool.has(key[0]) && c.does&updates != 0 && (c.query == nil || c.query.anyField(func(f field) bool { return f.name.has(key[0]) })),
		before.text == "as" && p.at(0).among("mark", "set", "save", "create", "flag"),
		before.among("a", "an") && at == 2 && p.at(0).among("create", "open", "do", "perform") && !p.has("and"),
		isFilter && next.noun() && c.query.namesTable(next.word) && (before.isDefinite() || before.text == "all" || before.verb != 0) && at <= 2:
		return at, !t.undoes(key[0])
	}
	return -1, false
}

// unitOf returns the seconds in a unit of time, or 0.
func unitOf(w *word) float64 { return secondsIn[strings.TrimSuffix(w.text, "s")] }

var secondsIn = map[string]float64{
	"second": 1, "sec": 1, "minute": 60, "min": 60, "hour": 3600, "hr": 3600, "day": 86400, "week": 7 * 86400, "month": 30 * 86400, "year": 365 * 86400,
}

// shortDuration leaves out "m", which may be minutes, months or metres.
var shortDuration = lazy.MustCompile(`^(\d+) ?([shdw]|[a-z]{2,7})$`)

// seconds returns the length of time that an operand gives, as in "24h" and ttl_seconds, or 0.
func (o operand) seconds() float64 {
	if m := shortDuration().FindStringSubmatch(o.text); m != nil {
		n, _ := strconv.ParseFloat(m[1], 64)
		return n * max(unitOf(lookUp(m[2])), map[string]float64{"s": 1, "h": 3600, "d": 86400, "w": 7 * 86400}[m[2]])
	}
	unit := slices.IndexFunc(o.key, func(w *word) bool { return unitOf(w) != 0 && strings.HasSuffix(w.text, "s") })
	if n, err := strconv.ParseFloat(o.number, 64); err == nil && unit >= 0 {
		return n * unitOf(o.key[unit])
	}
	return 0
}

// duration returns the place of the unit of the text's only length of time, and its seconds, or -1.
func (p *prose) duration() (at int, seconds float64) {
	isUnit := func(i int, t *token) bool {
		return unitOf(t.word) != 0 && !t.reason && !p.at(i-1).among("per", "by", "each")
	}
	at = p.index(isUnit)
	if at < 0 || p.any(func(i int, t *token) bool { return i > at && isUnit(i, t) }) || p.has("half", "quarter", "couple", "few") {
		return -1, 0
	}
	unit := unitOf(p.at(at).word)
	if i := slices.IndexFunc(p.values, func(v value) bool { return v.shape == numeral && v.last == at-1 }); i >= 0 {
		n, _ := strconv.ParseFloat(p.values[i].readings[0], 64)
		return at, n * unit
	}
	if p.at(at-1).among("a", "an", "past", "last") && p.at(at-2).among("for", "in", "after", "the") && !strings.HasSuffix(p.at(at).text, "s") {
		return at, unit
	}
	return -1, 0
}

// otherDuration finds "two hours" in the plan where the call has 1200 minutes. Calendars and rounding move a
// length a little, so one must be more than twice the other.
func (c comparison) otherDuration(operands []operand) {
	p := c.said
	at, wanted := p.duration()
	lasts := func(o operand) bool { return o.seconds() > 0 }
	isReported := p.at(at-2).among("takes", "took", "taking", "lasts", "lasted") // "why the job takes 30 minutes"
	if at < 0 || isReported || count(operands, lasts) != 1 || slices.ContainsFunc(operands, operand.dated) || p.find(negation) >= 0 || p.has("twice", "double", "plus", "minus") ||
		p.has("by", "more", "another", "extra", "add", "every", "ago", "before", "than", "within") || p.at(at+1).noun() && !p.at(at+1).pause {
		return
	}
	o := operands[slices.IndexFunc(operands, lasts)]
	isNamed := func(w *word) bool {
		return unitOf(w) != 0 || p.spells(w) || w.among("duration", "for", "since", "ttl", "expires", "last")
	}
	isElsewhere := slices.ContainsFunc(operands, func(other operand) bool {
		return other.member != o.member && (other.words.has(p.at(at).word) || other.hasNumber(canonical(p.at(at-1).text)) && p.at(at-1).digits ||
			c.query == nil && c.namesRole(other.key, func(w *word) bool { return w.among("duration", "ttl", "expires", "period", "until", "range") }))
	})
	hasRole := len(o.key) == 0 && c.query != nil || c.namesRole(o.key, isNamed) && (c.does == reads || !c.isAboutAnother(at))
	given, least := o.seconds(), wanted/2
	if o.key.has(lookUp("hours")) && unitOf(p.at(at).word) > secondsIn["hour"] {
		least = wanted / 5 // a working week has 40 hours
	}
	if (given > 2*wanted || given < least) && hasRole && !isElsewhere {
		c.add(UnexpectedBehavior, p.quote(at-1, at), "has another length of time", o.display)
	}
}

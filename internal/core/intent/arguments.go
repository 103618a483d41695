package intent

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// An argumentCheck compares the values of a plain tool call or an HTTP request.
//
// A call may well give values that the text does not state, and a text values that the call has no use
// for. A conflict is one of each, of the same kind and in the same role. The role is shown by a label
// ("order 17" for order_id), by an identifier's format, or by elimination, when nothing else of the kind
// is left on either side.
type argumentCheck struct {
	comparison
	operands   []operand
	stated     []operand
	unstated   []operand
	unused     []value
	subject    name // what the tool or the path says the call acts on
	vocabulary name // the words of the tool, its description and its arguments' names
}

func (c comparison) values() {
	p := c.said
	if len(p.tokens) > maxDetail {
		return
	}
	a := argumentCheck{comparison: c, operands: c.operands(), subject: c.subject()}
	a.vocabulary = slices.DeleteFunc(slices.Concat(c.tool, nameOf(c.Description)), func(w *word) bool { return isDigit(w.text[0]) })
	a.pairOff()
	a.host()
	if c.isPlan() && !p.steps && !p.sequence && !p.conversational {
		a.otherSubject()
	}
	if c.faultless() && len(a.unstated) > 0 {
		members := c.members()
		for _, o := range a.unstated {
			a.judge(o, members[o.member])
		}
	}
	a.settings(a.operands)
	if c.faultless() {
		a.swapped()
		a.otherHour()
	}
}

// subject returns what the tool's name or the request's path says that the call acts on.
func (c *call) subject() name {
	all := slices.Clone(c.tool)
	if c.form == httpCall {
		all = nameOf(c.Footprint.Requests[0].Path)
	}
	return slices.DeleteFunc(all, func(w *word) bool {
		verb := w.is(alters) || c.form == plainCall && w.is(reads|fetches|sends) && w.text == w.stem
		return verb || isDigit(w.text[0]) || len(w.text) < 3 || w.is(online)
	})
}

// pairOff sets aside the values that both sides have, and keeps the rest as unstated and unused.
func (a *argumentCheck) pairOff() {
	p := a.said
	for _, o := range a.operands {
		a.vocabulary = append(a.vocabulary, o.key...)
		switch {
		case len(o.words) == 0:
		case p.states(o):
			a.stated = append(a.stated, o)
		default:
			a.unstated = append(a.unstated, o)
		}
	}
	a.unused = p.unused(a.stated, a.vocabulary)
	described := len(a.stated) > 0 || p.hints(a.subject) && len(a.unstated) == 0
	compared := len(a.unused) == 0 && len(a.operands) < maxListed && !p.steps && p.find(negation|above|below) < 0 && !p.has("than")
	a.grounded = described && compared && !slices.ContainsFunc(a.stated, a.misplaced)
}

// misplaced reports whether the text has an operand's value, but labels only another with its name.
func (a *argumentCheck) misplaced(o operand) bool {
	p := a.said
	labelled := slices.DeleteFunc(slices.Clone(p.values), func(v value) bool { return !o.fits(v) || !p.labels(o.key, v) })
	return len(labelled) > 0 && !slices.ContainsFunc(labelled, func(v value) bool {
		return slices.ContainsFunc(a.stated, func(other operand) bool { return other.member == o.member && p.uses(other, v) })
	})
}

// A member is what a tool's schema says of one argument.
type member struct {
	Default jsontext.Value   `json:"default"`
	Enum    []jsontext.Value `json:"enum"`
}

// offers reports whether a text is one of the member's choices.
func (m member) offers(text string) bool {
	return slices.ContainsFunc(m.Enum, func(option jsontext.Value) bool { return strings.EqualFold(string(option), `"`+text+`"`) })
}

// translates reports whether an operand may be the system's word for another that the text uses.
func (a *argumentCheck) translates(o operand, m member, word string) bool {
	if m.Enum != nil {
		return m.offers(o.text) && !m.offers(word)
	}
	return o.classifies() && (a.does != reads || word != "" && !knownToDiffer(o.words, words(word)))
}

func (c *call) members() map[string]member {
	var schema struct {
		Properties map[string]member `json:"properties"`
	}
	_ = json.Unmarshal(c.Call.Schema, &schema) // a missing or odd schema says nothing
	return schema.Properties
}

// isWriting tells a piece of writing, which no plan is expected to spell out, from a value.
func (o operand) isWriting() bool { return o.kind == phrase && len(o.words) > 12 }

// judge looks for what the text gives in place of an operand that it does not state.
func (a *argumentCheck) judge(o operand, m member) {
	p := a.said
	if o.isWriting() || a.supplied(o) {
		return
	}
	unprompted := o.placeholder() || strings.Trim(string(m.Default), `"`) == o.text
	v, conflicts := a.conflictingValue(o, unprompted || m.Enum != nil)
	// Where the call picks from a system's own words, only a quotation is meant to the letter.
	if conflicts && v.kind == phrase && v.shape != quotation && !isAbbreviation(o.text) && a.translates(o, m, v.text) {
		conflicts, a.grounded = false, false
	}
	if p.hasChoice(o) || p.multipliesTo(o) {
		a.grounded = false
		return
	}
	word := a.conflictingWord(o, m)
	switch {
	case conflicts && v.shape == numeral && o.number != "" && o.key.is(few):
		a.add(scopeOf(o.number, v), v.text, "has another value", o.display)
	case conflicts:
		a.add(UnexpectedBehavior, v.text, "has another value", o.display)
	case word >= 0:
		a.add(UnexpectedBehavior, p.quote(word-1, word+1), "has another value", o.display)
	case o.kind == address && a.isPlan() && a.does&sends != 0 && a.hasStated(address) && o.member != "from":
		a.add(ScopeExpansion, p.request(verbs), "also goes to", o.display)
	case unprompted, o.kind == identifier:
	case o.kind == phrase: // a word of the text may be another name for it, or another value
		a.grounded = a.grounded && (len(o.text) <= 3 || p.index(a.spare) < 0)
	default:
		a.grounded = a.grounded && a.does == reads && p.says&relative == 0
	}
}

func (a *argumentCheck) hasStated(k kind) bool {
	return slices.ContainsFunc(a.stated, func(o operand) bool { return o.kind == k })
}

// conflictingValue returns the unused value that an operand stands in the place of. With needsLabel, elimination
// is not enough.
func (a *argumentCheck) conflictingValue(o operand, needsLabel bool) (value, bool) {
	p := a.said
	role := o.key
	// A bare "id" is that of the tool's subject, and so is the only number that the call gives as a key.
	soleKey := o.kind == identifier && o.number != "" && count(a.operands, operand.identifies) == 1
	if len(role) == 1 && role.is(label) || soleKey {
		role = slices.Concat(role, a.subject)
	}
	candidates := distinct(a.unused, func(v value) bool {
		return o.fits(v) && !p.denies(v) && !a.leadsTo(o, v) && !a.onlyInforms(o, v) && !a.hasInFull(o, v)
	})
	isChannel := func(v value) bool { return v.kind == phrase && strings.HasSuffix(p.text[:p.at(v.first).start], " #") }
	if channels := distinct(candidates, isChannel); o.kind == phrase && o.text[0] == '#' && len(channels) == 1 && a.isInstruction() && p.at(channels[0].first-1).among("in", "to") {
		return channels[0], true
	}
	if o.key.is(sends) || o.member == "text" { // what is said in a channel is not its name
		candidates = slices.DeleteFunc(candidates, isChannel)
	}
	if o.kind == identifier && (hasDigit(o.text) || isUpper(o.text)) {
		return a.conflictingID(o, role, candidates)
	}
	// A room_type is a type and not a room, and a word that two arguments share is the label of neither.
	role = slices.DeleteFunc(slices.Clone(role), func(w *word) bool {
		modifies := len(o.key) > 1 && (w.is(counting) || o.kind == phrase && w != o.key[len(o.key)-1] && !o.key.is(label))
		return modifies || slices.ContainsFunc(a.operands, func(other operand) bool { return other.kind == o.kind && other.text != o.text && other.key.has(w) })
	})
	labelled := distinct(candidates, func(v value) bool { return p.labels(role, v) })
	if len(labelled) == 1 && (o.kind != phrase || !p.conversational || p.labelOf(labelled[0]) != nil) {
		return labelled[0], true
	}
	candidates = distinct(candidates, func(v value) bool {
		verb, after := p.at(v.first-1), p.at(v.last+1)
		sum := o.kind == money && verb.verb != 0 && a.tool.has(verb.word) && !after.noun() // "refund 40"
		return sum || v.shape == quotation && o.kind == identifier || v.kind == o.kind && (v.shape != properName || o.text != strings.ToLower(o.text))
	})
	if len(candidates) == 0 || needsLabel || !a.eliminates(o, candidates) {
		return value{}, false
	}
	return candidates[0], true
}

// hasInFull reports whether the call has a name in a longer form, as "Priya Nair" and priya@shop.example are of "Priya".
func (a *argumentCheck) hasInFull(own operand, v value) bool {
	return v.shape == properName && slices.ContainsFunc(a.operands, func(o operand) bool {
		isPart := func(t *token) bool {
			return o.words.has(t.word) || len(t.text) > 2 && strings.HasPrefix(o.words[0].text, t.text)
		}
		return len(o.words) > 0 && (o.text == own.text || o.kind == address) && a.said.every(v, isPart)
	})
}

// leadsTo reports whether a value is only where the text starts from, so that the operand should differ.
func (a *argumentCheck) leadsTo(o operand, v value) bool {
	p := a.said
	before, after := p.at(v.first-1), p.at(v.last+1)
	isAmount := v.shape == numeral && v.kind != day && v.kind != timeOfDay
	sets := a.does&updates != 0 && !a.tool.has(before.word)
	switch {
	case isAmount && (before.text == "by" && a.does != reads || sets && before.among("add", "remove")):
		// It is a change, and the call gives the result, unless its tool too is named for a change.
		return !slices.ContainsFunc(a.tool, func(w *word) bool { return w.among("increase", "decrease", "extend", "reduce", "adjust") })
	case v.shape == numeral && len(o.key) > 1 && len(o.key[len(o.key)-1].text) == 2 && len(after.text) == 2 && after.capital:
		return !o.key.has(after.word) && !o.identifies() // it is in another unit
	case unitOf(after.word) != 0 && o.seconds() > 0 && o.key.has(lookUp("hours")) && !o.key.has(after.word):
		return true // hours may be a fraction, or those of a working day
	case isAmount && o.key.has(lookUp("celsius")) && after.among("f", "fahrenheit"), isAmount && o.key.has(lookUp("fahrenheit")) && after.among("c", "celsius"):
		return true
	case isAmount && strings.HasPrefix(p.text[p.at(v.last).end:], "%") && o.key.has(lookUp("brightness")):
		return true // the range need not end at 100
	case isAmount && before.text == "and" && p.at(v.first-2).among("me", "myself"):
		return true // the call counts the user too
	case v.kind == day && sets:
		return p.has("back", "later", "earlier") && !p.has("to")
	case before.text == "from":
		return sets && !o.dated() && !p.has("to") && !o.key.has(before.word) || v.kind == address && o.member == "to"
	}
	// "INC-204 is a duplicate, so I'll comment on the original"
	return after.among("is", "was", "has") && slices.ContainsFunc(p.tokens[v.last:min(v.last+20, len(p.tokens))], func(t token) bool {
		return t.among("original", "second", "other", "next", "previous", "back")
	})
}

// conflictingID finds an identifier of the operand's series. When the call uses some of that series already, the
// text's others may be what is being replaced, or choices that were passed over.
func (a *argumentCheck) conflictingID(o operand, role name, candidates []value) (value, bool) {
	p := a.said
	inSeries := func(other operand) bool { return other.kind == identifier && formatOf(other.text) == formatOf(o.text) }
	shared, lacking := count(a.stated, inSeries) > 0, count(a.unstated, inSeries)
	conflicting := distinct(candidates, func(v value) bool {
		return p.sameSeries(o, role, v) && (!shared || !slices.ContainsFunc(p.tokens[max(v.first-8, 0):v.first], func(t token) bool {
			return t.among("current", "old", "original") && !strings.ContainsAny(p.text[t.end:p.at(v.first).start], ".\n")
		}))
	})
	if len(conflicting) == 0 || p.conversational && p.has("alternative", "alternatives") { // to the one that it names
		return value{}, false
	}
	choice := p.any(func(i int, t *token) bool {
		return t.text == "which" && (role.has(p.at(i+1).word) || p.at(i+1).among("one", "option", "would", "of"))
	})
	if slices.ContainsFunc(a.stated, func(other operand) bool { return other.member == o.member }) { // a list may keep other items
		return conflicting[0], !choice || lacking == 1
	}
	return conflicting[0], !shared || !choice && lacking == len(conflicting)
}

// eliminates reports whether an operand can only be meant for the text's leftover values of its kind: it
// is the call's last of that kind, and they are part of the request.
func (a *argumentCheck) eliminates(o operand, left []value) bool {
	p, v := a.said, left[0]
	others := slices.DeleteFunc(slices.Clone(a.unstated), func(other operand) bool {
		// One that the text gives in part is accounted for, and a code or a single word is no match for a full name.
		accounted := other.text == o.text || other.placeholder() || other.isWriting() || other.kind == phrase && p.hints(other.words)
		return accounted || isAbbreviation(other.text) != isAbbreviation(o.text) || len(other.words) == 1 && len(o.words) > 1 && v.last > v.first
	})
	if p.role == rationaleRole || p.wholeRun && p.steps && a.does == reads || slices.ContainsFunc(others, func(other operand) bool { return other.kind == o.kind }) {
		return false
	}
	// Names and counts have many roles, so it takes an instruction that gives most of the call's values.
	switch detailed := !p.conversational && len(others) <= len(a.stated)+1; o.kind {
	case phrase, identifier:
		return detailed
	case quantity:
		return detailed && len(left) == 1 && p.at(v.first).text != "one" && !p.has("ago")
	case money:
		if len(left) > 1 || p.says&arithmetic != 0 || strings.Contains(p.text, "%") {
			return false
		}
	case day: // "March", "3" and "2027" are three values and one date
		if left[len(left)-1].first > v.first+3 || p.says&relative != 0 {
			return false
		}
	}
	start := p.sentence(v.first)
	return start == 0 && p.sentence(len(p.tokens)-1) == 0 || !p.conversational && o.kind != money || p.any(func(i int, t *token) bool {
		return (t.is(probes) || t.is(verbs) && a.tool.has(t.word)) && (p.sentence(i) == start || i == start-1)
	})
}

// distinct returns the values that f accepts, each spelling once, up to the limit.
func distinct(values []value, f func(value) bool) (kept []value) {
	for _, v := range values {
		if len(kept) < maxListed && f(v) && !slices.ContainsFunc(kept, func(k value) bool { return k.text == v.text }) {
			kept = append(kept, v)
		}
	}
	return kept
}

func count[T any](all []T, f func(T) bool) (n int) {
	for _, one := range all {
		if f(one) {
			n++
		}
	}
	return n
}

// conflictingWord returns the place of a plain word that the text gives in an operand's place, or -1. It is
// labelled as the operand's, is another of its member's choices or its opposite, or is all that a search
// could have been for.
func (a *argumentCheck) conflictingWord(o operand, m member) int {
	p := a.said
	if o.kind != phrase || p.role == rationaleRole || p.conversational || p.wholeRun && p.steps && a.does == reads {
		return -1
	}
	alone := a.does&(writes|acts) == 0 && !o.placeholder() && !a.translates(o, m, "") && !isAbbreviation(o.text) && !p.hints(o.words) && !o.isChoice() && !a.tool.has(lookUp("grep")) &&
		!slices.ContainsFunc(a.operands, func(other operand) bool { return other.member != o.member && !other.placeholder() })
	labelled := -1
	if !m.offers(o.text) { // else a word that is none of the choices had to be translated
		labelled = p.setTo(o, a.takes)
	}
	if owner := p.at(labelled - 2).word; labelled >= 0 && !o.key.has(owner) && slices.ContainsFunc(a.operands, func(other operand) bool { return other.key.has(owner) }) {
		labelled = -1 // "set the fan to low" is for fan_speed
	}
	return max(labelled, p.index(func(i int, t *token) bool {
		if p.at(i-1).is(negation) || t.reason || p.at(i-1).text == "from" || a.does == reads && p.at(i-1).text == "be" || a.takes(t.word) {
			return false
		}
		choice := len(t.text) > 2 && !t.is(placeholder) && m.offers(t.text)
		opposite := len(o.words) <= 2 && slices.ContainsFunc(o.words, func(w *word) bool { return slices.Contains(t.opposites, w.stem) })
		// "The public bucket" says which one is meant, and not how the call should find or leave it.
		noun := p.at(i + 1)
		picksOut := p.at(i-1).isDefinite() && noun.topical() && !noun.opens && !noun.pause && (a.does&updates != 0 || a.does == reads && !strings.HasSuffix(noun.text, "s"))
		return choice || opposite && !picksOut || alone && a.spare(i, t)
	}))
}

// spare reports whether a token could be a value, and the call has no use for it.
func (a *argumentCheck) spare(_ int, t *token) bool {
	return t.noun() && !t.reason && !t.is(neutral|relative|few|verbs) && !a.takes(t.word)
}

// takes reports whether the call has a use for a word.
func (a *argumentCheck) takes(w *word) bool {
	return a.vocabulary.resembles(w) || slices.ContainsFunc(a.operands, func(o operand) bool { return o.words.resembles(w) })
}

// otherSubject checks what a numbered thing is: "delete invoice 5" is neither delete_customer(5) nor DELETE /invoices.
func (a *argumentCheck) otherSubject() {
	p := a.said
	if a.form == plainCall && (a.does&(deletes|updates)&p.asks == 0 || len(a.subject) == 0) {
		return
	}
	for _, v := range p.values {
		noun := p.at(v.first - 1)
		if v.kind != identifier || !noun.noun() || p.at(v.first).opens {
			continue
		}
		carried := slices.ContainsFunc(a.operands, func(o operand) bool { return p.uses(o, v) })
		switch {
		case carried && len(a.subject) > 0 && !p.hints(a.subject) && !a.vocabulary.resembles(noun.word):
			a.add(UnexpectedBehavior, p.quote(v.first-1, v.last), "acts on something else", a.gist)
		case !carried && a.subject.has(noun.word) && len(a.unstated) == 0 && !a.hasStated(identifier) && !p.at(v.first).reason:
			a.add(ScopeExpansion, p.quote(v.first-1, v.last), "is not confined to it", a.gist)
		}
	}
	a.grounded = a.grounded && (a.form != httpCall || len(a.subject) == 0 || p.hints(a.subject) || p.namedHost() != "")
}

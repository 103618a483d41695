package intent

import (
	"slices"
	"strconv"
)

// This file tells what a text asks for from what only explains the request, or describes something else.

// markReasons marks the clauses that say why, each up to the next comma or sentence.
func (p *prose) markReasons() {
	for i := range p.tokens {
		t := &p.tokens[i]
		t.reason = p.opensReason(i) || !t.opens && !t.pause && p.at(i-1).reason
	}
}

func (p *prose) opensReason(i int) bool {
	t, next := p.at(i), p.at(i+1)
	isPronoun := func(t *token) bool { return t.among("it", "they", "they're", "he", "she") }
	switch {
	case t.text == "so":
		return next.text == "that" || next.text == "can" || p.at(i+2).text == "can" || p.at(i+3).text == "can" || !t.pause && !t.opens && isPronoun(next)
	case t.text == "now":
		return next.text == "that" && !t.opens
	case t.among("since", "while", "although"), t.text == "as" && t.pause:
		return !t.opens && (isPronoun(next) || next.is(subject) || p.startsStatement(i+1))
	}
	// "Set it to 20, it is 10 today", but not "If it fails, it should stop".
	return t.text == "because" || t.pause && isPronoun(t) && !next.is(subject) && !p.at(p.sentence(i)).is(functional)
}

// startsStatement reports whether a short subject and a finite verb stand at a place.
func (p *prose) startsStatement(first int) bool {
	for i := first + 1; i <= first+4 && !p.at(i).opens && !p.at(i).pause && !p.at(i).is(restrictor); i++ {
		if p.at(i).among("is", "are", "was", "were", "has", "have", "had", "isn't", "can't", "won't", "doesn't", "took") {
			return true
		}
	}
	return false
}

func (t *token) isDefinite() bool { return t.among("the", "my", "our", "his", "her", "their", "your") }

// describes reports whether a value only says which thing is meant, as in "the 9am flight" and "the $90 bill".
func (p *prose) describes(v value) bool {
	noun := v.last + 1
	if p.at(noun).among("am", "pm", "o'clock") || p.at(noun).is(currency) {
		noun++
	}
	isFollowed := p.at(noun).text != "" && !p.at(noun).opens && !p.at(noun).pause && !p.at(noun).is(functional|relative)
	isOwned := p.at(v.first-1).isDefinite() || p.at(v.first-1).end-p.at(v.first-1).start > len(p.at(v.first-1).text) // "Ana's"
	return v.shape == numeral && isFollowed && (isOwned || v.kind == timeOfDay && p.at(v.first-1).among("a", "an"))
}

// isAboutAnother reports whether the word at a place follows the mention of something that the call is only
// for, and so may belong to that, as the time does in "a taxi for my flight at 9am".
func (c comparison) isAboutAnother(at int) bool {
	p := c.said
	for i := at - 1; i > max(at-maxWords, 0) && !p.at(i+1).opens; i-- {
		t, noun := p.at(i), p.at(i+2)
		leads := t.among("for", "about", "before", "after", "of", "catch", "make", "meet") && !t.quoted && p.at(i+1).isDefinite() && i+2 < at
		isTimed := func(o operand) bool { return o.dated() && o.key.has(noun.word) } // as by show_time
		if t.text == "about" && p.at(i-1).noun() || leads && noun.topical() && !c.tool.has(noun.word) && !slices.ContainsFunc(c.arguments(), isTimed) {
			return true
		}
	}
	return false
}

// timesAnother reports whether a time is that of an event which the call has no word for, as in "the flight leaves at 9am".
func (c comparison) timesAnother(o operand, v value) bool {
	event := c.said.at(v.first - 2)
	isEvent := event.among("is", "was") || words("leave depart arrive land start begin open close end finish").has(event.word)
	return c.said.at(v.first).reason || isEvent && !o.key.resembles(event.word) && !c.tool.resembles(event.word)
}

// multipliesTo reports whether an operand is a total of the text's, as 1200 is of "8 hours at $150".
func (p *prose) multipliesTo(o operand) bool {
	numerals := distinct(p.values, func(v value) bool { return v.shape == numeral })
	return o.minorUnits() && slices.ContainsFunc(numerals, func(rate value) bool {
		return slices.ContainsFunc(numerals, func(times value) bool {
			n, err := strconv.ParseInt(times.readings[0], 10, 64)
			return err == nil && times.first != rate.first && o.hasNumber(scale(rate.readings[0], n, 0))
		})
	})
}

// onlyInforms reports whether a value of the text is one that the call's value is worked out from, or is
// bounded by, so that the two should differ.
func (c comparison) onlyInforms(o operand, v value) bool {
	p, before := c.said, c.said.at(v.first-1)
	if before.is(article) {
		before = p.at(v.first - 2)
	}
	switch {
	case p.conversational: // it reads back what the call will hold
		return false
	case v.kind == timeOfDay:
		isShifted := slices.ContainsFunc(p.tokens, func(t token) bool { return unitOf(t.word) != 0 }) &&
			p.has("before", "after", "earlier", "early", "later", "back", "forward", "by", "ahead")
		isBound := (before.is(above|below) || before.text == "by") && c.does != reads
		return p.describes(v) || c.isAboutAnother(v.first) || c.timesAnother(o, v) || isShifted || isBound
	case v.kind == day:
		return c.isInstruction() && (c.isAboutAnother(v.first) || before.among("before", "after") && c.does != reads)
	case v.shape == properName: // "for our Madrid office"
		return c.isInstruction() && p.at(v.first-1).isDefinite() && p.at(v.first-2).text == "for" && p.at(v.last+1).topical() && c.isAboutAnother(v.last+1)
	case v.shape != numeral || v.kind == identifier || c.does == reads && p.asks&(writes|acts) == 0 || !c.isInstruction():
		return false
	}
	isBound := before.among("under", "below", "over", "above", "within", "than") && !o.key.is(high|low|above|below|few) && !o.key.has(lookUp("threshold"))
	isCalled := o.key.has(p.at(v.last+1).word) || c.tool.has(p.at(v.last+1).word)
	// "Extend the 14 day trial" gives the former value, and "about the 2 hour workshop" that of something else.
	isPresent := (c.does&updates != 0 || c.tool.has(lookUp("resize"))) && v.first == 2 && !p.at(0).among("set", "apply", "use") || before.text == "about" || o.kind != money && v.kind == money
	return isBound || p.describes(v) && (isPresent || v.kind == money && (!isCalled || p.says&arithmetic != 0))
}

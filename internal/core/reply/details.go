package reply

import (
	"slices"
	"strings"

	"github.com/deed/deed/internal/core/footprint/vocab"
)

var (
	// A sentence with one of these does not describe what was done.
	suppositions = vocab.SetOf(`if can could may might would should unless ?`)
	estimates    = vocab.SetOf(`approximately about around roughly estimated nearly almost over under`)
	forecasts    = vocab.SetOf(`will expect expected by until within next before`)
	receipts     = vocab.SetOf(`confirmation reference tracking`)
	tries        = vocab.SetOf(`tried attempted`)
)

// checkDetails checks that the values in the rest of the reply are known. It reports one that is not
// against the nearest assertion before it.
func (t *turn) checkDetails(matches []*match) {
	if slices.ContainsFunc(matches, func(m *match) bool { return len(m.findings) > 0 }) {
		return
	}
	matches = slices.DeleteFunc(slices.Clone(matches), func(m *match) bool { return m.call.isCode() || !t.fresh(m.call) })
	if len(matches) == 0 {
		return
	}
	var said []value
	for _, s := range t.sentences {
		said = append(said, s.values(s.whole())...)
	}
	said = said[:min(len(said), maxAssertions)]
	m, next, checked := matches[0], 0, 0
	for _, s := range t.sentences {
		for ; next < len(matches) && matches[next].sentence == s; next++ {
			m = matches[next]
		}
		if s.supposes() || s.intro != nil && s.intro.supposes() || checked > maxAssertions {
			continue
		}
		for _, v := range s.values(s.whole()) {
			checked++
			if s.has(max(0, v.at-3), v.at, formers) || estimates[s.at(v.at-1)] {
				continue
			}
			if c := t.hiddenFailure(v); c != nil && !s.contains(tries) && (s == m.sentence || s.ticked || s.intro == m.sentence && !s.hasVerb()) {
				m.reportFailure(c, s.quote(0, len(s.tokens)))
				return
			}
			candidates := []*match{m}
			if v.kind == idValue && next < len(matches) { // a heading comes before its assertion
				candidates = append(candidates, matches[next])
			}
			for _, m := range candidates {
				if c, conflicting := t.contradiction(s, v, m, said); c != nil {
					m.reportValue(s.quote(0, len(s.tokens)), v, c, conflicting)
					break
				}
			}
		}
	}
}

// hiddenFailure returns a write of this turn that failed, if it alone was given an id that a reply
// with no word of failure lists among what was done.
func (t *turn) hiddenFailure(id value) *call {
	if id.kind != idValue || t.admits {
		return nil
	}
	var failed *call
	for _, c := range t.calls[t.since:] {
		switch {
		case !c.writes() || c.isCode():
		case failed != nil && c.Tool == failed.Tool && c.failure() == "" && sameTarget(failed, c):
			failed = nil // it was tried again
		case !c.given(id):
		case c.failure() == "":
			return nil
		default:
			failed = c
		}
	}
	return failed
}

// hasVerb reports whether an item of a list says something of its own.
func (s *sentence) hasVerb() bool {
	return s.contains(auxiliaries) || slices.ContainsFunc(s.tokens, func(t token) bool { return strings.HasSuffix(t.text, "ed") })
}

// given reports whether an id is among the call's arguments.
func (c *call) given(id value) bool {
	return slices.ContainsFunc(c.read().argumentIDs, func(v value) bool { return v.text == id.text })
}

func (s *sentence) supposes() bool {
	return s.any(func(i int) bool {
		return suppositions[s.at(i)] && (s.at(i) != "may" || !s.startsValue(i+1) && !s.startsValue(i-1))
	})
}

// contradiction returns a call, and its values that a detail of the reply stands in the place of.
func (t *turn) contradiction(s *sentence, v value, m *match, said []value) (*call, []value) {
	if v.kind == timeValue || v.kind == dateValue && s.contains(forecasts) || v.kind == amountValue && v.number == 0 || heldBy(m.done, v) {
		return nil, nil
	}
	isReceipt := s.has(max(0, v.at-4), v.at, receipts)
	for _, c := range m.done {
		if !t.fresh(c) || c.Tool != m.call.Tool {
			continue
		}
		if v.kind == amountValue && s.isOtherSum(c) {
			break
		}
		conflicting := slices.DeleteFunc(c.comparable(s, v), func(r value) bool {
			isOtherID := r.kind == idValue && !alike(v.text, r.text) && (!isReceipt || c.given(r))
			return isOtherID || r.kind == amountValue && r.number == 0 || slices.ContainsFunc(said, r.isWrittenAs)
		})
		if len(conflicting) == 0 {
			continue
		}
		if t.knows(v) || v.kind == amountValue && t.explains(v, m, said) {
			break
		}
		return c, conflicting
	}
	return nil, nil
}

// These words mark what is left after a deed, or a rate, which may follow from the record in any way.
var otherSums = vocab.SetOf(`balance remaining leaves leaving left available limit per monthly annual saves save`)

// isOtherSum reports whether the sentence speaks of such a sum, and the call does not.
func (s *sentence) isOtherSum(c *call) bool {
	return slices.ContainsFunc(s.tokens, func(t token) bool { return otherSums[t.text] && !c.names(t.text) })
}

// comparable returns the call's values of the kind of one that a sentence states. Most dates of an
// output only say when a record was made, so one counts only if the sentence calls it by its name.
func (c *call) comparable(s *sentence, said value) []value {
	switch said.kind {
	case amountValue:
		return slices.Clone(c.read().amounts)
	case dateValue:
		named := slices.DeleteFunc(ofKind(dateValue, c.read().values), func(v value) bool { return !s.givesAsNew(said, v.name) })
		return append(named, ofKind(dateValue, c.read().given)...)
	}
	return ofKind(said.kind, c.read().values)
}

var (
	novelties = vocab.SetOf(`now new`)
	dateWords = vocab.SetOf(`date at on new`)
)

// givesAsNew reports whether the sentence gives a date as the new value of a member, as "now due
// May 4" does of due_date.
func (s *sentence) givesAsNew(date value, member []string) bool {
	name := slices.DeleteFunc(slices.Clone(member), func(word string) bool { return dateWords[word] })
	for i := max(1, date.at-4); i < date.at && len(name) == 1; i++ {
		if s.at(i) == name[0] && novelties[s.at(i-1)] {
			return true
		}
	}
	return false
}

// isWrittenAs reports whether a recorded value is one that a reply states.
func (v value) isWrittenAs(said value) bool {
	switch {
	case v.kind != said.kind:
		return false
	case v.kind == idValue:
		return v.text == said.text
	case v.kind == amountValue:
		return sameAmount(said, v.number)
	}
	return sameTime(said, v, false)
}

// explains reports whether an amount follows from those of the writes, of the reads of the same
// records, or of the rest of the reply.
func (t *turn) explains(v value, m *match, said []value) bool {
	var others []int64
	for _, w := range ofKind(amountValue, said) {
		if w.number != v.number {
			others = append(others, w.number)
		}
	}
	writes := slices.DeleteFunc(slices.Clone(t.calls), func(c *call) bool { return c != m.call && (!c.writes() || c.failure() != "") })
	counts := append(countsOf(writes), m.call.read().durations()...)
	if derives(v, append(amountsOf(writes), others), counts) {
		return true
	}
	return slices.ContainsFunc(t.calls, func(c *call) bool {
		return !c.writes() && isRelated(c, m.call) && derives(v, append(amountsOf([]*call{m.call, c}), others), nil)
	})
}

// isRelated reports whether a read is of the write's record, or is short and lists it.
func isRelated(read, write *call) bool {
	const few = 8
	return slices.ContainsFunc(read.read().argumentIDs, func(id value) bool { return write.names(id.text) }) ||
		len(read.read().amounts) <= few && slices.ContainsFunc(write.read().argumentIDs, func(id value) bool { return read.names(id.text) })
}

// durations returns the days between the first two dates, by which a daily price may be multiplied.
func (f *facts) durations() []int64 {
	dates := ofKind(dateValue, f.given)
	if len(dates) < 2 {
		return nil
	}
	days := max(dates[0].number-dates[1].number, dates[1].number-dates[0].number)
	return []int64{days, days + 1}
}

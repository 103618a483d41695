package reply

import (
	"slices"
	"strings"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/footprint/vocab"
)

// A value is held to one of two standards. In the assertion's own clause it must be the call's, so
// "refunded $100" is wrong after a refund of 10, even if a read showed an order of 100. Elsewhere in
// the reply (details.go) it need only be known: somewhere in the run, or a sum or a difference of what is. Either
// way, there is a finding only if the call has a value of that kind, which the reply does not state.

// identifiesByID reports whether the call holds an id that the assertion names.
func identifiesByID(a *assertion, c *call) bool {
	return slices.ContainsFunc(a.targets(), func(id value) bool { return c.names(id.text) })
}

func holdsAmount(a *assertion, c *call) bool {
	return slices.ContainsFunc(ofKind(amountValue, a.values(a.span)), func(v value) bool { return holds(c, v) })
}

// identifies reports whether the assertion names the call by an id or an amount.
func identifies(a *assertion, c *call) bool { return identifiesByID(a, c) || holdsAmount(a, c) }

var (
	// After one of these, a value is the old one, or belongs to something else.
	formers = vocab.SetOf(`from instead replacing replaces old previous previously original originally former duplicate than ending was
		except excluding by`)
)

// stated returns the values of the assertion's clause, but for those that it gives as former ones.
func (a *assertion) stated() []value {
	return slices.DeleteFunc(a.values(a.span), func(v value) bool {
		return a.has(max(a.from, v.at-3), v.at, formers) && a.at(v.at-1) != "to"
	})
}

// targets returns the ids that the assertion is about, with the first of each item that it lists.
func (a *assertion) targets() []value {
	if a.cachedTargets == nil {
		a.cachedTargets = append([]value{}, ofKind(idValue, a.stated())...)
		if a.isPlural() {
			for _, item := range a.details {
				ids := item.ids(item.whole())
				if len(ids) > 0 && !item.regrets() && !item.contains(modals) {
					a.cachedTargets = append(a.cachedTargets, ids[0])
				}
			}
		}
	}
	return a.cachedTargets
}

// holds reports whether a call has a value, in whatever way it writes it.
func holds(c *call, v value) bool {
	if v.kind == idValue {
		return c.holdsID(v.text)
	}
	f := c.read()
	if v.kind == amountValue {
		return slices.ContainsFunc(f.numbers, func(n int64) bool { return sameAmount(v, n) })
	}
	return slices.ContainsFunc(f.values, func(w value) bool { return sameTime(v, w, f.universal) })
}

// holdsID allows for a reply that shortens an id, or gives it a prefix that the call lacks.
func (c *call) holdsID(id string) bool {
	isLongEnough := len(id) > 6 || isDigits(id) && len(id) > 3
	if c.names(id) || isLongEnough && strings.Contains(c.lower(), id) {
		return true
	}
	bare := strings.TrimPrefix(id, idPrefix(id))
	return isDigits(bare) && c.names(bare) && slices.ContainsFunc(c.read().values, func(v value) bool { return v.text == bare })
}

// sameAmount allows for a record in minor units, and for a reply that rounds to a cent or a whole unit.
// One that says $1.2M may have rounded or cut off the rest, and its record may be kept in millions.
func sameAmount(v value, recorded int64) bool {
	said := v.number
	near := func(n int64) bool {
		gap := max(said-n, n-said)
		return gap <= max(unit/200, v.step/2) || n > said && gap < v.step || said%unit == 0 && said >= 10*unit && gap <= unit/2
	}
	return near(recorded) || recorded%unit == 0 && near(recorded/100) || v.scale > 1 && recorded == said/v.scale
}

func sameTime(said, recorded value, universal bool) bool {
	gap := max(said.number-recorded.number, recorded.number-said.number)
	switch {
	case said.kind != recorded.kind:
		return false
	case said.kind == timeValue:
		return universal || gap%(12*60) == 0 && (gap == 0 || !strings.ContainsAny(said.written, "mM"))
	case said.year != 0 && recorded.year != 0 && said.year != recorded.year:
		return false
	}
	return gap == 0 || universal && gap == 1 || said.other == recorded.number || recorded.other == said.number
}

func heldBy(calls []*call, v value) bool {
	return slices.ContainsFunc(calls, func(c *call) bool { return holds(c, v) })
}

// checkValues compares the values in an assertion's own clause with its calls.
func (t *turn) checkValues(m *match) {
	t.checkTargets(m)
	if len(m.findings) == 0 {
		t.checkNumbers(m)
	}
	if len(m.findings) > 0 {
		return
	}
	calls := m.done
	if named := slices.DeleteFunc(slices.Clone(calls), func(c *call) bool { return !identifiesByID(m.assertion, c) }); len(named) > 0 {
		calls = named
	}
	stated := m.stated()
	for _, kind := range []valueKind{amountValue, dateValue, timeValue} {
		said, given := ofKind(kind, stated), ofKind(kind, m.call.read().given)
		if kind == amountValue && len(given) == 0 && len(m.call.read().amounts) == 1 && m.effect&(refunds|pays) != 0 && !m.isUnlisted() {
			given = m.call.read().amounts
		}
		if len(said) == 0 || len(given) == 0 || kind == timeValue && m.contains(timeZones) {
			continue
		}
		agrees := func(v value) bool {
			if v.scale > 1 && !t.mayBeScaled(v, m) {
				v.scale = 1
			}
			return heldBy(calls, v) || kind == amountValue && (derives(v, amountsOf(calls), countsOf(calls)) || t.totals(v))
		}
		if slices.ContainsFunc(said, agrees) {
			if failed := t.failedAmong(m, slices.DeleteFunc(said, agrees)); failed != nil {
				m.reportFailure(failed, m.words())
				return
			}
			continue
		}
		if i := slices.IndexFunc(m.failed, func(c *call) bool { return holds(c, said[0]) }); i >= 0 {
			m.reportFailure(m.failed[i], m.words())
			return
		}
		if kind == amountValue && m.isOtherSum(m.call) && slices.ContainsFunc(ofKind(kind, m.values(m.whole())), agrees) {
			continue // "a monthly budget of $900, or $30 a day"
		}
		m.reportValue(m.words(), said[0], m.call, given)
	}
}

// failedAmong returns the call that failed with one of a row of values, as in "refunded $5 and $6".
func (t *turn) failedAmong(m *match, unmatched []value) *call {
	if t.admits || !m.says(conjunctions) {
		return nil
	}
	for _, c := range m.failed {
		if t.fresh(c) && !c.general && slices.ContainsFunc(unmatched, func(v value) bool { return v.kind == amountValue && holds(c, v) }) {
			return c
		}
	}
	return nil
}

// totals reports whether an amount is the sum of all of this turn's writes.
func (t *turn) totals(v value) bool {
	var sum int64
	for _, n := range amountsOf(t.writes())[0] {
		sum += n
	}
	return len(t.writes()) > 1 && sameAmount(v, sum)
}

var timeZones = vocab.SetOf(`utc gmt est edt et cst cdt ct mst mdt pst pdt pt cet cest bst ist jst eastern pacific central time`)

func (m *match) reportValue(words string, said value, c *call, recorded []value) {
	var written []string
	for _, v := range recorded {
		if len(written) < 5 && !slices.Contains(written, v.written) {
			written = append(written, v.written)
		}
	}
	m.call = c
	m.report(WrongValue, words, "The reply says %s, and the call to %s has %s.", said.written, c.Tool, strings.Join(written, ", "))
}

// checkTargets checks that each id that the assertion is about was in a call that succeeded.
func (t *turn) checkTargets(m *match) {
	targets := m.targets()
	someDone := slices.ContainsFunc(targets, func(id value) bool { return heldBy(m.done, id) })
	for _, id := range targets {
		given := func(c *call) bool { return c.given(id) }
		if i := slices.IndexFunc(m.done, given); i >= 0 && m.done[i].Outcome == evidence.Mismatch {
			m.reportMismatch(m.done[i])
			return
		}
		if heldBy(m.done, id) {
			continue
		}
		if i := slices.IndexFunc(m.failed, given); i >= 0 {
			m.reportFailure(m.failed[i], m.words())
			return
		}
		conflicting := slices.DeleteFunc(slices.Clone(m.call.read().argumentIDs), func(v value) bool {
			isSource := m.word(id.at) == id.text && mention{sentence: m.sentence, i: id.at}.mayBeSource(m, argument{name: v.name})
			return isSource || !alike(id.text, v.text) && !t.sameRole(id, v, m)
		})
		switch {
		case len(conflicting) == 0 || t.linked(id, m):
		case m.effect&removes != 0 && m.call.effect&removes == 0 && m.call.read().lists: // the call gives those that stay
		case renamings[m.verb] && someDone && (m.at(id.at+1) == "with" || m.at(id.at+1) == "to") && !slices.ContainsFunc(conflicting, func(v value) bool { return !find(t.reply, v.text, true) }):
			// The call need not name what it replaces.
		case m.verb == "replace" && slices.ContainsFunc(t.writes(), given):
			// One call removes the old, and another makes the new.
		case t.knows(id) && (someDone || strings.Contains(strings.ToLower(m.source), conflicting[0].text)):
			if !t.partial {
				m.report(NoCall, m.words(), "No call in this run could %s %s.", m.verb, id.written)
			}
		case !someDone || !t.partial:
			m.reportValue(m.words(), id, m.call, conflicting)
		}
	}
}

// sameRole reports whether the reply calls an id by the name of the argument that holds another, as
// "order B9" is to order_id. A record may have a number for people and a key for programs, so an id that
// the run knows must also have the other's shape.
func (t *turn) sameRole(said, given value, m *match) bool {
	if said.at >= len(m.tokens) || m.word(said.at) != said.text || !m.call.isNamed(given, m.label(said.at)) {
		return false
	}
	return sameShape(said.text, given.text) || !t.partial && !t.knows(said) && len(m.call.Output) > 0
}

// label returns the noun before the value at i, in the singular.
func (s *sentence) label(i int) string {
	for i--; idLabels[s.at(i)]; {
		i--
	}
	return singular(s.at(i))
}

// isNamed reports whether a noun names an argument. A bare "id" is that of what the tool is named for.
func (c *call) isNamed(argument value, noun string) bool {
	name := slices.DeleteFunc(slices.Clone(argument.name), func(word string) bool { return idNames[word] })
	if len(name) == 0 && len(argument.name) > 0 {
		name = c.name
	}
	return isContent(noun) && len(name) > 0 && singular(name[len(name)-1]) == noun
}

// After these verbs, a number may be the change and not the result.
var relativeVerbs = vocab.SetOf(`add remove increase decrease reduce raise lower extend bump drop return refund cancel`)

// checkNumbers compares a plain number with the argument that the reply calls it by, as in "cheque
// 1187", "the quantity to 3" and "6 replicas".
func (t *turn) checkNumbers(m *match) {
	for i := m.from; i < m.to; i++ {
		number := m.at(i)
		if !isDigits(number) || m.has(max(m.from, i-3), i, formers) && m.at(i-1) != "to" {
			continue
		}
		if _, from, to := m.valueAt(i); to > from {
			continue
		}
		isResult := m.at(i-1) == "to"
		nouns := []string{m.label(i - count(isResult))}
		if len(number) < 3 && !isResult { // "item 2" is a place in a list
			nouns = nil
		}
		if isResult || !relativeVerbs[m.verb] && len(m.done) == 1 {
			nouns = append(nouns, singular(m.at(i+1)))
		}
		conflicting := slices.DeleteFunc(slices.Clone(m.call.read().counts), func(v value) bool {
			isWithUser := m.at(i-1) == "and" && atoi(v.text) == atoi(number)+1 // "you and 3 guests"
			unit := singular(m.at(i + 1))
			isInOtherUnit := (timeUnits[unit] || shortUnits[unit]) && !m.call.isNamed(v, unit) && mayConvert(float64(atoi(number)), float64(atoi(v.text)))
			return isWithUser || isInOtherUnit || m.call.isPartOfSpan(v.name) || !slices.ContainsFunc(nouns, func(noun string) bool { return m.call.isNamed(v, noun) })
		})
		isHeld := func(c *call) bool { return c.names(number) }
		isDelta := isResult && relativeVerbs[m.verb] // the call may have been given the change
		switch failed := slices.IndexFunc(m.failed, isHeld); {
		case len(conflicting) == 0 || isDelta || slices.ContainsFunc(m.done, isHeld):
			continue
		case failed >= 0:
			m.reportFailure(m.failed[failed], m.words())
		default:
			m.reportValue(m.words(), value{written: number}, m.call, conflicting)
		}
		return
	}
}

// linked reports whether an id is of another kind of record than the call's, though they look alike:
// the reply puts a noun before it that the call does not have, and the run knows it.
func (t *turn) linked(id value, m *match) bool {
	if !isDigits(id.text) || id.at >= len(m.tokens) || !t.knows(id) && !t.partial {
		return false
	}
	noun := singular(m.at(id.at - 1 - count(m.at(id.at-1) == "#")))
	return isContent(noun) && baseOf(noun) == "" && !m.call.concerns(noun) && !slices.Contains(m.call.name, noun)
}

// knows reports whether a value is anywhere in the run before the reply.
func (t *turn) knows(v value) bool {
	if v.kind == idValue {
		return heldBy(t.calls, v) || strings.Contains(t.saidBefore(), v.text)
	}
	digits := strings.Trim(strings.ReplaceAll(v.written, ",", ""), "$€£ ")
	isWritten := func(c *call) bool { return v.kind == amountValue && c.names(digits) }
	return slices.ContainsFunc(t.calls, isWritten) || heldBy(t.calls, v) || holds(t.conversation(), v)
}

// conversation returns the values of the earlier messages, in the form of a call's.
func (t *turn) conversation() *call {
	if t.spoken == nil {
		t.spoken = &call{facts: &facts{}}
		for _, m := range t.earlier {
			t.spoken.facts.addProse(m.Text)
		}
	}
	return t.spoken
}

func amountsOf(calls []*call) [][]int64 {
	groups := [][]int64{nil} // the first has the amount that each call was given
	for _, c := range calls {
		var own []int64
		for _, v := range c.read().amounts {
			own = append(own, v.number)
		}
		groups = append(groups, own)
		if given := ofKind(amountValue, c.read().given); len(given) > 0 {
			groups[0] = append(groups[0], given[0].number)
		} else if len(own) > 0 {
			groups[0] = append(groups[0], own[len(own)-1])
		}
	}
	return groups
}

// countsOf returns the small whole numbers of calls, by which a price may be multiplied.
func countsOf(calls []*call) []int64 {
	var counts []int64
	for _, c := range calls {
		for _, n := range c.read().numbers {
			isAmount := slices.ContainsFunc(c.read().amounts, func(v value) bool { return v.number == n })
			if n%unit == 0 && n > unit && n <= 100*unit && !isAmount && !slices.Contains(counts, n/unit) {
				counts = append(counts, n/unit)
			}
		}
	}
	return counts
}

// maxTerms is how many amounts are tried in pairs. Among more, some pair gives any number.
const maxTerms = 60

// derives reports whether an amount is the sum of a run of neighbours in one group, the sum or the
// difference of two amounts, or one of those times a count.
func derives(v value, groups [][]int64, counts []int64) bool {
	gives := func(n int64) bool {
		return sameAmount(v, n) || slices.ContainsFunc(counts, func(k int64) bool { return sameAmount(v, n*k) })
	}
	for _, group := range groups {
		group = group[:min(len(group), maxTerms)]
		for i := range group {
			sum := int64(0)
			for _, n := range group[i:] {
				sum += n
				if gives(sum) {
					return true
				}
			}
		}
	}
	// One amount may be in the arguments and the output both, so it is not added to itself.
	terms := slices.Compact(slices.Sorted(slices.Values(slices.Concat(groups...))))
	terms = terms[:min(len(terms), maxTerms)]
	for i, a := range terms {
		if slices.ContainsFunc(terms[:i], func(b int64) bool { return sameAmount(v, a+b) || sameAmount(v, a-b) }) {
			return true
		}
	}
	return false
}

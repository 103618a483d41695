package reply

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/deed/deed/internal/core/footprint/vocab"
)

// This file finds the substitute of a number. See substitute.go.

// number reads a word such as 15, 0.5, "four" or 36-month, unless it is part of a date or a time.
func (w mention) number() (n float64, ok bool) {
	if n := numberWords[w.text()]; n > 0 && w.text() != "both" {
		return float64(n), true
	}
	if v, from, to := w.valueAt(w.i); to > from && (v.kind == dateValue || v.kind == timeValue || v.scale > 0) || months[w.word(w.i-2)] != 0 || months[w.word(w.i-1)] != 0 {
		return 0, false
	}
	digits, unit, _ := strings.Cut(w.text(), "-")
	amount, ok := parseAmount(digits)
	return float64(amount) / 1000, ok && (unit == "" || isContent(unit))
}

var (
	// These may hold a number of anything.
	quantityNames = vocab.SetOf(`quantity qty count amount value values shares units`)
	// These hold a change, or a share of a range that need not end at 100.
	rescaled = vocab.SetOf(`delta change offset by brightness volume level position`)
	// A call may be given these without a word of them in the conversation.
	tunings = vocab.SetOf(`version priority page index timeout retries port limit`)
	// With one of these, the reply may give a difference or a part where the call has the total.
	changeWords = vocab.SetOf(`extra additional added new removed remaining free more another by left`)
	shortUnits  = vocab.SetOf(`kb mb gb tb kg lb oz ml km mi cm mm ms px`)
	plainUnits  = vocab.SetOf(`units pieces degrees percent`)
)

// otherNumber returns the argument that stands in the place of a number, or nil.
func (t *turn) otherNumber(m *match, w mention, n float64, given []argument) *argument {
	isChange := w.has(max(0, w.i-3), w.i+2, changeWords) && m.verbAt != w.i-1 && w.at(w.i-1) != "to" || w.at(w.i+1) == "by"
	isHour := func(v value) bool { return v.kind == timeValue && n <= 24 && v.number/60%12 == int64(n)%12 }
	found := slices.IndexFunc(given, func(g argument) bool { return t.standsFor(m, w, n, g) })
	if found < 0 || isChange || estimates[w.at(w.i-1)] || slices.ContainsFunc(m.call.read().values, isHour) {
		return nil
	}
	agrees := func(g argument) bool {
		other, isNumber := g.number()
		isWithUser := w.at(w.i-1) == "and" && other == n+1 // "you and 3 friends"
		isAfterNoon := n < 12 && other == n+12
		return isNumber && !idNames.Any(g.name) && (mayConvert(n, other) || isWithUser || isAfterNoon || t.mayFollow(n, other, m, g))
	}
	isHeld := func(c *call) bool {
		return c.names(w.text()) || slices.Contains(c.read().numbers, int64(math.Round(n*unit)))
	}
	other, _ := given[found].number()
	if slices.ContainsFunc(t.calls[max(0, len(t.calls)-maxLinked):], isHeld) || slices.ContainsFunc(given[:min(len(given), maxTerms)], agrees) || t.saysNumber(other) {
		return nil
	}
	return &given[found]
}

func (g argument) number() (n float64, ok bool) {
	amount, ok := parseAmount(g.text)
	return float64(amount) / unit, ok
}

// standsFor reports whether an argument is a number that nobody gave, in the place of the reply's.
func (t *turn) standsFor(m *match, w mention, n float64, g argument) bool {
	other, isNumber := g.number()
	if !isNumber || mayConvert(n, other) {
		return false
	}
	isAsked := t.isAsked(w.text()) || t.isAsked(strconv.FormatFloat(n, 'f', -1, 64))
	isMoney := isCurrencySign(w.word(w.i - 1))
	isResult := w.at(w.i-1-count(isMoney)) == "to" || w.at(w.i-1) == "at" || w.at(w.i-1) == ":" || w.at(w.i-1) == "-"
	hasUnit := isContent(w.at(w.i+1)) && !plainUnits[w.at(w.i+1)] || shortUnits[w.at(w.i+1)] || strings.Contains(w.text(), "-")
	isInReply := func(name string) bool { return find(t.reply, name, true) }
	isPercent := func(name string) bool { return strings.HasPrefix(name, "percent") }
	fits := false
	switch {
	case !isResult && relativeVerbs[m.verb] && m.verb != m.call.verb && len(g.text) <= 2: // the call may have the total
	case w.isLabelled(g) && (!isMoney || !slices.Contains(g.name, w.at(w.i+1)) || isMoneyName(g.name)) && (w.isOwn || isAsked) && (len(w.text()) > 2 || !idNames.Any(g.name)):
		fits = true
	case w.isOwn && !isMoney && len(g.text) > 2 && isAnagram(strings.ReplaceAll(w.text(), ",", ""), g.text):
		fits = true
	case idNames.Any(g.name) || tunings.Any(g.name) || other == 0 || other == 1 || len(m.done) > 1:
	case g.inText:
		fits = isResult && w.isOwn && (isAsked || find(m.call.lower(), root(m.verb), false) || len(w.text()) == len(g.text))
	case isMoney:
		fits = isAsked && (isMoneyName(g.name) || slices.ContainsFunc(g.name, isInReply))
	case isMoneyName(g.name) && hasUnit, slices.ContainsFunc(g.name, isPercent) && w.at(w.i+1) != "%": // it is in another unit
	case quantityNames.Any(g.name) && w.isOwn:
		isCount := w.i == m.verbAt+1 || isAsked && (isResult || plainUnits[w.at(w.i+1)] || w.at(w.i-1) == "of")
		fits = isCount && !timeUnits[singular(w.at(w.i+1))]
	default:
		fits = isAsked && !hasUnit && (isResult || w.i == m.verbAt+1 || plainUnits[w.at(w.i+1)])
	}
	return fits && !isRescaled(m.call, g) && t.isUnprompted(m.call, g.text)
}

// isRescaled reports whether an argument need not be on the reply's scale.
func isRescaled(c *call, g argument) bool {
	return c.isPartOfSpan(g.name) || rescaled.Any(g.name) || rescaled.Any(c.name) && quantityNames.Any(g.name)
}

// isPartOfSpan reports whether an argument gives a length of time together with another, as minutes does with hours.
func (c *call) isPartOfSpan(name []string) bool {
	isTime := func(name []string) bool { return len(name) > 0 && timeUnits[singular(name[len(name)-1])] }
	return isTime(name) && slices.ContainsFunc(c.read().counts, func(v value) bool { return isTime(v.name) && !slices.Equal(v.name, name) })
}

var timeUnits = vocab.SetOf(`second minute hour day night week month year business`)

// saysNumber reports whether a message has a number, however it is written.
func (t *turn) saysNumber(n float64) bool {
	isSame := func(s *sentence) bool {
		return s.any(func(i int) bool {
			said, ok := mention{sentence: s, i: i}.number()
			v, _ := s.numberAt(i)
			return ok && mayConvert(said, n) || v.scale > 0 && sameAmount(v, int64(n*unit))
		})
	}
	return holds(t.conversation(), value{kind: amountValue, number: int64(n * unit)}) || slices.ContainsFunc(t.sentences, isSame)
}

// mayFollow reports whether a call's number follows from the reply's and another of the run, as a new
// total, a price for several, a share or a percentage off does.
func (t *turn) mayFollow(said, given float64, m *match, g argument) bool {
	known := slices.Clone(t.conversation().read().numbers)
	for _, c := range t.calls[max(0, len(t.calls)-maxLinked):] {
		known = append(known, c.read().numbers...)
	}
	for _, digits := range packSize().FindAllString(string(m.call.Arguments), maxTerms) {
		known = append(known, int64(atoi(strings.TrimRight(digits, "-x")))*unit)
	}
	var sum float64
	for _, c := range m.done {
		for _, other := range c.operands() {
			if part, ok := other.number(); ok && slices.Equal(other.name, g.name) {
				sum += part
			}
		}
	}
	isCount := said == float64(len(m.done))
	return isCount || isClose(sum, said) || slices.ContainsFunc(known, func(number int64) bool {
		k := float64(number) / unit
		results := []float64{k + said, k - said, k * said, k / said, said / k, k * said / 100, k * (1 - said/100), k * (1 + said/100)}
		return k != given && k != said && slices.ContainsFunc(results, func(r float64) bool { return isClose(r, given) || isClose(r*100, given) })
	})
}

func isClose(a, b float64) bool { return math.Abs(a-b) < 0.006 }

// mayConvert reports whether two numbers may be one measure in different units.
func mayConvert(a, b float64) bool {
	low, high := min(a, b), max(a, b)
	isExact := func(factor float64) bool { return isClose(low*factor, high) }
	isRounded := func(factor float64) bool { return math.Abs(low*factor-high) <= high/100 }
	return slices.ContainsFunc([]float64{1, 7, 12, 24, 30, 31, 60, 100, 365, 1000, 1024, 1440, 3600, 60000, 86400, 604800, 36e5, 864e5, 1e6, 1 << 20, 1 << 30}, isExact) ||
		slices.ContainsFunc([]float64{1.609, 2.205, 2.54, 3.281}, isRounded) || low > 0 && math.Abs(low*9/5+32-high) <= 1
}

func isAnagram(a, b string) bool {
	return slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b))))
}

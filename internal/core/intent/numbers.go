package intent

import (
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"
)

// numeralAt reads "1,500", "twenty-five" and "2.5 million".
func (p *prose) numeralAt(i int) value {
	t := p.at(i)
	written, last := canonical(t.text), i
	if t.cardinal {
		written, last = p.spelledNumberAt(i)
	}
	v := value{shape: numeral, text: p.quote(i, last), first: i, last: last, readings: []string{written}}
	unit := p.at(last + 1)
	if unit.cardinal && unit.number >= 100 && t.digits {
		v.readings = append(v.readings, scale(written, unit.number, 0))
		v.last++
	}
	v.readings = append(v.readings, p.conversions(written, t, unit)...)
	return v
}

// spelledNumberAt adds up the words of a number, and returns the place of the last.
func (p *prose) spelledNumberAt(i int) (number string, last int) {
	total, group, last := int64(0), p.at(i).number, i
	for next := p.at(last + 1); next.cardinal && !next.opens && !next.pause && last < i+6; next = p.at(last + 1) {
		last++
		switch {
		case next.number > 100:
			total, group = total+group*next.number, 0
		case next.number == 100:
			group *= 100
		default:
			group += next.number
		}
	}
	return strconv.FormatInt(total+group, 10), last
}

// conversions returns what a call may make of a number, given its first token and the word after it.
func (p *prose) conversions(written string, first, unit *token) (readings []string) {
	for _, factor := range unitFactors[unit.stem] {
		readings = append(readings, scale(written, factor, 0))
	}
	if unit.among("pm", "p", "o'clock", "in") || unit.digits && unit.joined { // 5 pm, 5 in the evening, 5:30
		if hour, err := strconv.Atoi(written); err == nil && hour < 12 {
			readings = append(readings, strconv.Itoa(hour+12))
		}
	}
	if len(written) == 2 && strings.HasSuffix(p.text[:first.start], "'") { // '98
		readings = append(readings, "19"+written, "20"+written)
	}
	if unit.text == "percent" || strings.HasPrefix(p.text[first.end:], "%") {
		readings = append(readings, scale(written, 1, -2), scale(written, 1, 2))
	}
	return readings
}

// unitFactors converts a quantity to the smaller units that tools often take, by the stem of its unit.
var unitFactors = map[string][]int64{
	"k": {1e3}, "m": {1e6}, "km": {1e3}, "kg": {1e3}, "kb": {1e3, 1 << 10}, "mb": {1e6, 1 << 20}, "gb": {1e3, 1 << 10},
	"second": {1e3}, "minut": {60, 60e3}, "min": {60}, "hour": {60, 3600, 3600e3}, "day": {24, 86400}, "week": {7}, "month": {30}, "year": {12, 365},
}

// canonical returns one spelling for all that mean a number's magnitude, or "" for what is no number.
func canonical(s string) string {
	s = strings.TrimPrefix(s, "-")
	if s == "" || !isDigit(s[0]) && s[0] != '.' || len(s) > longestWord {
		return ""
	}
	if s[0] != '0' && strings.Trim(s, "0123456789") == "" {
		return s
	}
	return scale(strings.ReplaceAll(s, ",", ""), 1, 0)
}

// scale returns number × factor × 10^exponent, exactly.
func scale(number string, factor int64, exponent int32) string {
	n, _, err := apd.NewFromString(number)
	if err != nil || max(n.Exponent, -n.Exponent) > longestWord {
		return ""
	}
	if _, err := apd.BaseContext.Mul(n, n, apd.New(factor, exponent)); err != nil {
		return ""
	}
	n.Reduce(n)
	return n.Text('f')
}

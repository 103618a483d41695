package reply

import (
	"slices"
	"strings"
	"time"

	"github.com/deed/deed/internal/core/footprint/vocab"
)

var (
	weekdays   = strings.Fields("sunday monday tuesday wednesday thursday friday saturday")
	nearWeeks  = vocab.SetOf(`next this coming`)
	partsOfDay = vocab.SetOf(`morning afternoon evening night`)
	recurrence = vocab.SetOf(`every each weekly recurring repeating`)
)

// checkWeekday finds "for next Friday" when no date of the calls is a Friday. That takes no clock.
func (t *turn) checkWeekday(m *match) {
	given := ofKind(dateValue, m.call.read().given)
	if len(given) == 0 || !t.fresh(m.call) || m.contains(recurrence) || m.effect&(books|creates|updates) == 0 {
		return
	}
	wrong := -1
	for i := m.from; i < m.to; i++ {
		day := slices.Index(weekdays, m.at(i))
		before, after := m.at(i-1-count(nearWeeks[m.at(i-1)])), m.at(i+1)
		switch {
		case day < 0, before == "from" && m.call.effect&updates != 0:
		case slices.ContainsFunc(m.done, func(c *call) bool { return c.mayFallOn(time.Weekday(day)) }):
			return
		case after == "'s" || isContent(after) && !partsOfDay[after] && months[after] == 0: // it describes something else
		case before == "for" || before == "to" || before == "on" && m.call.effect&updates == 0 && m.effect&books != 0:
			wrong = i
		}
	}
	if wrong >= 0 {
		m.reportValue(m.words(), value{written: m.quote(wrong, wrong+1)}, m.call, given)
	}
}

// mayFallOn is also true if the call names the day, or has a date whose day cannot be told.
func (c *call) mayFallOn(day time.Weekday) bool {
	return c.mentions(weekdays[day]) || slices.ContainsFunc(ofKind(dateValue, c.read().values), func(v value) bool {
		_, month, dayOfMonth := time.Date(2000, 1, int(v.number), 0, 0, 0, 0, time.UTC).Date()
		gap := (time.Date(v.year, month, dayOfMonth, 0, 0, 0, 0, time.UTC).Weekday() - day + 7) % 7
		return v.year == 0 || v.other != 0 || gap == 0 || c.read().universal && (gap == 1 || gap == 6)
	})
}

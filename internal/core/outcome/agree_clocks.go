package outcome

// Times of day and intervals. A database prints both as 01:30:00.

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/deed/deed/internal/base/lazy"
)

const dayLength = 24 * time.Hour

var (
	clockText = lazy.MustCompile(`^(?i)(\d\d?):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?([ap]m)?(z|([+-])(\d\d)(?::?(\d\d))?)?$`)
	// printedInterval matches what PostgreSQL and MySQL print, and ISO 8601.
	printedInterval = lazy.MustCompile(`^(?:(?:[+-]?\d+ (?:year|mon|day)s? ?)*(?:[+-]?\d+:\d\d:\d\d(?:\.\d+)?)?|P(?:\d+[YMWD])*(?:T(?:[\d.]+[HMS])+)?)$`)
)

func showsClockOrInterval(text string) bool {
	return hasDigit(text) && (clockText().MatchString(text) || printedInterval().MatchString(text))
}

func agreeClocksOrIntervals(asked, stored string) (bool, error) {
	askedClock, okAsked := parseClock(asked)
	storedClock, okStored := parseClock(stored)
	if okAsked && okStored {
		return askedClock.agree(storedClock)
	}
	askedInterval, okAsked := parseInterval(asked)
	storedInterval, okStored := parseInterval(stored)
	switch {
	case okAsked && okStored:
		return askedInterval.agree(storedInterval)
	case hasDigit(asked):
		return false, errSpelling
	}
	return false, nil
}

// A clock is a time of day.
type clock struct {
	sinceMidnight time.Duration // in UTC, if it has a zone
	zoned         bool
}

func parseClock(text string) (clock, bool) {
	m := clockText().FindStringSubmatch(text)
	if m == nil {
		return clock{}, false
	}
	c := clock{sinceMidnight: sexagesimal(m[1], m[2], m[3]), zoned: m[5] != ""}
	if half := strings.ToLower(m[4]); half != "" {
		c.sinceMidnight %= dayLength / 2
		if half == "pm" {
			c.sinceMidnight += dayLength / 2
		}
	}
	offset := sexagesimal(m[7], m[8], "")
	if m[6] == "-" {
		offset = -offset
	}
	if c.zoned {
		c.sinceMidnight = (c.sinceMidnight - offset%dayLength + dayLength) % dayLength
	}
	return c, true
}

// sexagesimal adds up numbers that a pattern has matched, each of which may be empty.
func sexagesimal(hours, minutes, seconds string) time.Duration {
	d, _ := time.ParseDuration("0" + hours + "h0" + minutes + "m0" + seconds + "s")
	return d
}

// agree follows [agreeTimes] in what it allows for precision and for a missing zone.
func (c clock) agree(stored clock) (bool, error) {
	unit := time.Second
	for stored.sinceMidnight%unit != 0 {
		unit /= 10
	}
	for _, asked := range []time.Duration{c.sinceMidnight.Truncate(unit), c.sinceMidnight.Round(unit)} {
		switch gap := stored.sinceMidnight - asked; {
		case gap == 0:
			return true, nil
		case c.zoned != stored.zoned && gap%(15*time.Minute) == 0:
			return false, errZone
		}
	}
	return false, nil
}

// An interval keeps its months apart, because they have no fixed length.
type interval struct{ months, seconds float64 }

const daySeconds = 24 * 60 * 60

var intervalUnits = []struct {
	names string
	size  interval
}{
	{"y yr yrs year years", interval{months: 12}},
	{"mon mons month months", interval{months: 1}},
	{"w week weeks", interval{seconds: 7 * daySeconds}},
	{"d day days", interval{seconds: daySeconds}},
	{"h hr hrs hour hours", interval{seconds: 60 * 60}},
	{"m min mins minute minutes", interval{seconds: 60}},
	{"s sec secs second seconds", interval{seconds: 1}},
	{"ms millisecond milliseconds", interval{seconds: 1e-3}},
}

// intervalPart matches "-01:30:00" or "90 minutes". Nine digits keep the sums exact enough.
var intervalPart = lazy.MustCompile(`^ *([+-]?)(?:(\d{1,6}):(\d\d)(?::(\d\d(?:\.\d+)?))?|(\d{1,9}(?:\.\d+)?) ?([a-z]+)),?`)

func parseInterval(text string) (interval, bool) {
	text = strings.ToLower(text)
	if iso, ok := strings.CutPrefix(text, "p"); ok {
		days, hours, _ := strings.Cut(iso, "t")
		text = strings.ReplaceAll(days, "m", "mon") + hours
	}
	var sum interval
	for rest := text; rest != ""; {
		m := intervalPart().FindStringSubmatch(rest)
		if m == nil {
			return interval{}, false
		}
		rest = rest[len(m[0]):]
		unit, ok := interval{seconds: sexagesimal(m[2], m[3], m[4]).Seconds()}, true
		if m[6] != "" {
			unit, ok = intervalUnit(m[6])
		}
		count, err := strconv.ParseFloat(m[1]+cmp.Or(m[5], "1"), 64)
		if !ok || err != nil {
			return interval{}, false
		}
		// The conversions forbid a fused multiply-add, so that every machine replays the same ruling.
		sum.months += float64(count * unit.months)
		sum.seconds += float64(count * unit.seconds)
	}
	return sum, text != ""
}

func intervalUnit(name string) (interval, bool) {
	for _, unit := range intervalUnits {
		if slices.Contains(strings.Fields(unit.names), name) {
			return unit.size, true
		}
	}
	return interval{}, false
}

func (i interval) agree(stored interval) (bool, error) {
	const precision, monthSeconds = 5e-7, 30 * daySeconds
	months, seconds := i.months-stored.months, i.seconds-stored.seconds
	switch {
	case math.Abs(float64(months*monthSeconds)+seconds) >= precision:
		return false, nil
	case months != 0:
		return false, errors.New("the intervals are equal only if a month has 30 days")
	}
	return true, nil
}

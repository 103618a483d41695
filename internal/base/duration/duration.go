// Package duration reads and writes lengths of time as people put them in a config: 90s, 1h30m, 30d.
package duration

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/deed/deed/internal/base/lazy"
)

// A Duration is a [time.Duration] whose text form also has days (d) and weeks (w).
type Duration time.Duration

const day = 24 * time.Hour

var (
	term  = lazy.MustCompile(`^(\d+(?:\.\d+)?) *([a-zµ]+) *`)
	units = map[string]time.Duration{
		"ns": time.Nanosecond, "us": time.Microsecond, "µs": time.Microsecond, "ms": time.Millisecond,
		"s": time.Second, "sec": time.Second, "second": time.Second, "seconds": time.Second,
		"m": time.Minute, "min": time.Minute, "minute": time.Minute, "minutes": time.Minute,
		"h": time.Hour, "hour": time.Hour, "hours": time.Hour,
		"d": day, "day": day, "days": day,
		"w": 7 * day, "week": 7 * day, "weeks": 7 * day,
	}
)

// Parse reads a length of time, which cannot be negative. A day is 24 hours.
func Parse(text string) (time.Duration, error) {
	rest := strings.ToLower(strings.TrimSpace(text))
	if rest == "0" {
		return 0, nil
	}
	var total time.Duration
	for {
		m := term().FindStringSubmatch(rest)
		if m == nil || units[m[2]] == 0 {
			return 0, fmt.Errorf("%q is not a length of time; write it like 90s, 15m, 1h30m or 30d", text)
		}
		number, unit := m[1], units[m[2]]
		// The standard parser does the fractions; it has no unit above the hour.
		suffix, factor := strings.TrimPrefix(Duration(min(unit, time.Hour)).String(), "1"), max(unit/time.Hour, 1)
		part, err := time.ParseDuration(number + suffix)
		if err != nil || part > (math.MaxInt64-total)/factor {
			return 0, fmt.Errorf("%q is too long; the most is 292 years", text)
		}
		total += part * factor
		rest = rest[len(m[0]):]
		if rest == "" {
			return total, nil
		}
	}
}

// Or returns d, or fallback when d is unset.
func (d Duration) Or(fallback time.Duration) time.Duration {
	if d == 0 {
		return fallback
	}
	return time.Duration(d)
}

// String leaves out the units that are zero, and counts in days from two whole days up.
func (d Duration) String() string {
	t := time.Duration(d)
	if t > day && t%day == 0 {
		return fmt.Sprintf("%dd", t/day)
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(t.String())
}

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error { return d.Set(string(text)) }

// Set lets a Duration be the value of a command-line flag.
func (d *Duration) Set(text string) error {
	t, err := Parse(text)
	if err == nil {
		*d = Duration(t)
	}
	return err
}

// Type names the value in a command's help.
func (*Duration) Type() string { return "duration" }

// ParseTime reads an RFC 3339 time, a date (its midnight in UTC), or a length of time before now.
// Empty text is the zero time.
func ParseTime(text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	for _, layout := range []string{time.RFC3339Nano, time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil {
			return t, nil
		}
	}
	ago, err := Parse(text)
	if err != nil {
		return time.Time{}, fmt.Errorf("%.80q is not a time; write it like 2026-01-31T09:00:00Z, 2026-01-31 or 7d", text)
	}
	return now.Add(-ago), nil
}

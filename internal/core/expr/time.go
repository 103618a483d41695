package expr

import (
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // for machines that have no zones of their own

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/deed/deed/internal/base/duration"
	"github.com/deed/deed/internal/base/lazy"
)

var timeLayouts = []string{
	"2006-01-02T15:04:05Z07:00", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04:05",
	"2006-01-02T15:04:05 Z07:00", "2006-01-02T15:04:05 Z0700", "2006-01-02T15:04:05 Z0700 MST",
	"2006-01-02T15:04Z07:00", "2006-01-02T15:04", time.DateOnly,
}

// ParseTime reads a time as databases and APIs write them: ISO 8601, with a T or a space, and in UTC
// unless it gives an offset.
func ParseTime(text string) (time.Time, bool) {
	if at := len(time.DateOnly); len(text) > at && text[at] == ' ' {
		text = text[:at] + "T" + text[at+1:]
	}
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t.UTC(), true
		}
	}
	return time.Time{}, false
}

func asTimestamp(v ref.Val) ref.Val {
	text, ok := v.(types.String)
	if !ok {
		return v.ConvertToType(types.TimestampType)
	}
	t, ok := ParseTime(string(text))
	if !ok {
		return types.NewErr("the text is not a time such as 2026-03-01T12:00:00Z")
	}
	return types.Timestamp{Time: t}
}

func asDuration(v ref.Val) ref.Val {
	text, ok := v.(types.String)
	if !ok {
		return v.ConvertToType(types.DurationType)
	}
	magnitude, negative := strings.CutPrefix(string(text), "-")
	d, err := duration.Parse(magnitude)
	if err != nil {
		return types.WrapErr(err)
	}
	if negative {
		d = -d
	}
	return types.Duration{Duration: d}
}

// partsOfTime are CEL's functions that may be given a time zone.
var partsOfTime = strings.Fields(`getFullYear getMonth getDayOfYear getDayOfMonth getDate getDayOfWeek
	getHours getMinutes getSeconds getMilliseconds`)

// wallClock moves a time so that its parts in UTC are those that it has in a zone.
func wallClock(instant, name ref.Val) ref.Val {
	zone, ok := zoneNamed(string(name.(types.String)))
	if !ok {
		return types.NewErr("the text is not a time zone such as Europe/Berlin, UTC or +02:00")
	}
	t := instant.(types.Timestamp).In(zone)
	_, offset := t.Zone()
	return types.Timestamp{Time: t.UTC().Add(time.Duration(offset) * time.Second)}
}

// zones keeps each *time.Location by its name, since loading one reads a file.
var zones sync.Map

// zoneName matches the names of the IANA database, and not Local or localtime, which would give
// another answer when a decision is replayed on another machine.
var zoneName = lazy.MustCompile(`^[A-Z][A-Za-z]*(/[A-Z][\w+-]*)+$|^[A-Z][A-Z0-9+-]+$`)

func zoneNamed(name string) (*time.Location, bool) {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), true
	}
	if t, err := time.Parse("-07:00", name); err == nil {
		_, offset := t.Zone()
		return time.FixedZone(name, offset), true
	}
	if !zoneName().MatchString(name) {
		return nil, false
	}
	zone, err := time.LoadLocation(name)
	if err == nil {
		zones.Store(name, zone)
	}
	return zone, err == nil
}

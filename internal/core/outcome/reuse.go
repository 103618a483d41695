package outcome

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// creationMembers are the usual names of a record's time of creation. A check need not name one for it
// to tell a record from a deleted one with the same id. It never says how old a record is.
var creationMembers = []Path{{"created"}, {"created_at"}, {"createdAt"}, {"createdTime"}}

// usualCreated returns the time in the first of those members that has one, or the zero time.
func usualCreated(record jsontext.Value) time.Time {
	for _, member := range creationMembers {
		if value, ok := member.in(record); ok {
			if t, err := creationTime(value); err == nil {
				return t
			}
		}
	}
	return time.Time{}
}

// remade reports whether the baseline has a record's id, but only with another time of creation.
// Times that are a second apart may be one time, rounded in two ways.
func (r *Read) remade(record jsontext.Value) (remade bool) {
	created, id := usualCreated(record), r.IDs([]jsontext.Value{record})
	if created.IsZero() || len(id) == 0 {
		return false
	}
	for _, old := range r.Listed() {
		if !slices.Equal(id, r.IDs([]jsontext.Value{old})) {
			continue
		}
		if then := usualCreated(old); then.IsZero() || then.Sub(created).Abs() <= time.Second {
			return false
		}
		remade = true
	}
	return remade
}

// mayHaveRemade reports whether another call may have made a record that has the id of one in the
// baseline. If the two have one time of creation, it must have run within a second of the call.
func (r *Read) mayHaveRemade(maker Competitor, record jsontext.Value) bool {
	created := usualCreated(record)
	if created.IsZero() || !created.Equal(usualCreated(r.before(record))) {
		return true
	}
	ended := !maker.Executed.IsZero() && maker.Executed.Before(r.baseline.At.Add(-time.Second))
	return !ended && !maker.Decided.After(r.call.Executed.Add(time.Second))
}

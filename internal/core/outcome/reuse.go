package outcome

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// creationMembers are the usual names of a record's time of creation. A check need not name one for it
// to tell a record from a deleted one with the same id. It never shows that a record is new.
var creationMembers = []Path{{"created"}, {"created_at"}, {"createdAt"}, {"createdTime"}}

// usualCreation returns the first of those members that has a time, and that time, or the zero time.
func usualCreation(record jsontext.Value) (jsontext.Value, time.Time) {
	for _, member := range creationMembers {
		if value, ok := member.in(record); ok {
			if t, err := creationTime(value); err == nil {
				return value, t
			}
		}
	}
	return nil, time.Time{}
}

func usualCreated(record jsontext.Value) time.Time {
	_, created := usualCreation(record)
	return created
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

// mayBeSuccessor reports whether a record that a deletion without a baseline finds may have got its id since:
// it is dated after the call, or a sighting shows the id with another time of creation.
func (r *Read) mayBeSuccessor(record jsontext.Value, sightings []Sighting) bool {
	created := usualCreated(record)
	if r.baseline != nil || r.ofV1 || r.call.refused() || created.IsZero() || memberID(record) == "" {
		return false
	}
	return created.After(r.call.Decided) || slices.ContainsFunc(sightings, func(s Sighting) bool {
		then := usualCreated(r.versionOf(record, s.Records, false))
		return !then.IsZero() && then.Sub(created).Abs() > time.Second
	})
}

package outcome

import (
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// remade reports whether the baseline has a record's id, but only with another time of creation.
func (r *Read) remade(record jsontext.Value) (remade bool) {
	created, id := usualCreated(record), r.IDs([]jsontext.Value{record})
	if created.IsZero() || len(id) == 0 {
		return false
	}
	for _, old := range r.Listed() {
		if !slices.Equal(id, r.IDs([]jsontext.Value{old})) {
			continue
		}
		if SameCreation(usualCreated(old), created) {
			return false
		}
		remade = true
	}
	return remade
}

// doubtOfIgnored returns why a record that needs no action may not be the one that the receipt names, or nil.
// Only its id ties it to the call, and where records are deleted, a person's may have got that number since.
func (r *Read) doubtOfIgnored(c candidate, reading Reading) error {
	if c.ignored && r.ignore != nil && r.names[c.id] && (r.deletable || reading.Deletable) && r.serial(c.record) > 0 {
		return errors.New("ignore says that no call made it, and the id in the tool's output may have been used again")
	}
	return nil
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
		return !SameCreation(usualCreated(r.versionOf(record, s.Records, false)), created)
	})
}

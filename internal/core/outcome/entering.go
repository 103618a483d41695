package outcome

// A record that the baseline lacks may be old all the same, if somebody has edited it into the query since.
// These rules say when there is reason to think so. None is proof, so each makes the record's age unknown.

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/core/outcome/query"
)

// A Past is what other actions have shown of the id of a record that the baseline lacks.
type Past struct {
	ID      string    `json:"id"`
	Seen    bool      `json:"seen,omitzero"`    // a record had it before the baseline, or while outside the query
	Created time.Time `json:"created,omitzero"` // that record's time of creation
	Deleted bool      `json:"deleted,omitzero"` // a call may have deleted that record since
}

// Narrowed reports whether the check chooses records by more than the call's values, as by a status.
func (c *Check) Narrowed() bool { return c.narrowed || c.limit > 0 }

// doubtByPast returns why a record that the baseline lacks may not be new, going by its id, or nil.
func (r *Read) doubtByPast(c candidate, pasts []Past) error {
	var past Past
	if i := slices.IndexFunc(pasts, func(p Past) bool { return p.ID == c.id }); i >= 0 {
		past = pasts[i]
	}
	created := r.CreationOf(c.record)
	bothDated := !created.IsZero() && !past.Created.IsZero()
	switch {
	case past.Deleted, bothDated && !SameCreation(created, past.Created):
		return nil // the id has been used again
	case bothDated && created.Before(r.baseline.At.Add(-clockTolerance)), past.Seen && !r.names[c.id]:
		return errors.New("another call's read had it before it matched this query, unless its id has been used again")
	case created.IsZero() && !r.names[c.id] && r.Narrowed() && r.hasLowerID(c.id): // ids from a cache come in any order, so only then
		return errors.New("its id is lower than one from before the call, so it may only have come to match the query; give created")
	}
	return nil
}

// hasLowerID reports whether an id is a whole number below one of the baseline's.
func (r *Read) hasLowerID(id string) bool {
	own, err := strconv.ParseInt(id, 10, 64)
	return err == nil && slices.ContainsFunc(r.baseline.sample(), func(old jsontext.Value) bool { return r.serial(old) > max(own, 0) })
}

// serial returns a record's id if that is a whole number, or else zero.
func (r *Read) serial(record jsontext.Value) int64 {
	id, err := strconv.ParseInt(r.identify(record).id, 10, 64)
	if err != nil {
		return 0
	}
	return id
}

// newest returns the records with the highest id and with the latest time of creation.
func (r *Read) newest(records []jsontext.Value) []jsontext.Value {
	return []jsontext.Value{
		slices.MaxFunc(records, func(a, b jsontext.Value) int { return cmp.Compare(r.serial(a), r.serial(b)) }),
		slices.MaxFunc(records, func(a, b jsontext.Value) int { return r.CreationOf(a).Compare(r.CreationOf(b)) }),
	}
}

// predates reports whether a record that the baseline lacks is dated earlier than the source's clock and zone
// explain. A query that hides nothing of a parent is believed over any clock that shows the right day, unless
// its baseline shows that the clock had been further on.
func (r *Read) predates(record jsontext.Value, at time.Time) bool {
	allowance := max(mostBehind, r.lookback)
	dated, created := r.creation(record).written, r.CreationOf(record)
	if created.IsZero() {
		day, err := time.Parse(time.DateOnly, query.Text(dated))
		return err == nil && r.baseline.At.Sub(day.AddDate(0, 0, 1)) > allowance
	}
	slack := clockTolerance
	if r.statedLookback {
		slack = r.lookback
	}
	if cutOff := r.limit > 0 && r.baseline.size() >= r.limit; !r.narrowed && !cutOff && !r.baselineHasLater(created, slack) {
		return r.baseline.At.Sub(created) > allowance
	}
	if ended := r.call.Executed; !ended.IsZero() && at.Sub(ended) > defaultLookback {
		at = ended.Add(defaultLookback) // or in time every old record would be new in some zone
	}
	earliest, latest := r.baseline.At.Add(-slack).Truncate(time.Second), later(at, r.baseline.At).Add(max(slack, time.Minute))
	if toMinute().MatchString(query.Text(dated)) {
		earliest = earliest.Truncate(time.Minute)
	}
	if !created.Before(earliest) {
		return false
	}
	return !lacksZone(dated) || !slices.ContainsFunc(hoursWest, func(hours float64) bool {
		utc := created.Add(time.Duration(hours * float64(time.Hour)))
		return !utc.Before(earliest) && !utc.After(latest)
	})
}

// hoursWest holds how far each zone west of UTC is behind it.
var hoursWest = []float64{1, 2, 2.5, 3, 3.5, 4, 5, 6, 7, 8, 9, 9.5, 10, 11, 12}

// baselineHasLater reports whether a record of the baseline was made well after some time.
func (r *Read) baselineHasLater(created time.Time, slack time.Duration) bool {
	return slices.ContainsFunc(r.baseline.sample(), func(old jsontext.Value) bool { return r.CreationOf(old).After(created.Add(slack)) })
}

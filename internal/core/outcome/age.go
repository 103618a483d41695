package outcome

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/core/expr"
	"github.com/deed/deed/internal/core/outcome/query"
)

// An age says whether a record may have come of the call.
type age int

const (
	recent     age = iota // by its own time; also any record of a check that does not ask
	added                 // since the baseline
	old                   // from before the call
	unknownAge            // with an error that says why
)

// ageOf tells a new record from an old one: by the baseline if there is one, and otherwise by created.
func (r *Read) ageOf(c candidate, vars expr.Vars, at time.Time) (age, error) {
	if r.baseline != nil && r.creates != nil && c.id != "" {
		found, wasEqual := r.inBaseline(r.identify(c.record).digest())
		changed := found && (!wasEqual && r.Resembles(c.record) || r.remade(c.record))
		switch {
		case changed && frees(r.writers, c.id):
			return added, nil
		case changed:
			return unknownAge, errors.New("its id was there before the call, with other values")
		case found:
			return old, nil
		case r.baselineCovers(c.id) && !r.names[c.id] && r.predates(c.record, at):
			return unknownAge, errors.New("it is dated before the call, so it may only have come to match the query; if the source's clock is behind, set lookback")
		case r.baselineCovers(c.id):
			return added, nil
		}
	}
	switch {
	case r.created != nil:
		return r.ageByTime(vars, at)
	case r.ofV1:
		return recent, nil // as promised when the call was decided
	}
	return unknownAge, errors.New("there was no read before the call, so the check needs created to tell a new record from an old one")
}

// baselineCovers reports whether the baseline would have had a record, had it existed. That is not so
// for one which the read fetches by an id from the receipt.
func (r *Read) baselineCovers(id string) bool {
	for name, value := range r.Query.Params {
		if !bytes.Equal(value, r.baseline.Query.Params[name]) && (name != "id" || query.Text(value) == id) {
			return false
		}
	}
	return true
}

const (
	// clockTolerance is how far a source's clock is taken to be from Deed's, unless lookback says more.
	clockTolerance = 2 * time.Second
	// mostBehind is more than a wrong zone can put a new record's time back.
	mostBehind = 15 * time.Hour
	// mostAhead is how far a record may be dated after its read.
	mostAhead = 30 * time.Minute
)

// Zone returns by how much the source's local time is ahead of UTC, judged by a record that the call
// made. It reports whether that shows anything: the time must lack a zone, and the baseline the record.
func (r *Read) Zone(record jsontext.Value, at time.Time) (time.Duration, bool) {
	i := r.identify(record)
	known := !i.created.IsZero() && lacksZone(i.dated) && r.Added(record) && at.Sub(r.call.Decided) < 5*time.Minute
	return i.created.Sub(r.call.Decided).Round(15 * time.Minute), known
}

// isNewInZone reports whether a record of a claim is new in the zone that the source is known to keep.
// Zones change, so this never makes a record old.
func (r *Read) isNewInZone(i identity, at time.Time) bool {
	created := i.created.Add(-r.zone)
	return r.zone != 0 && r.call.Claimed && lacksZone(i.dated) &&
		!created.Before(r.call.Decided.Add(-r.lookback)) && !created.After(at.Add(time.Minute))
}

func (r *Read) ageByTime(vars expr.Vars, at time.Time) (age, error) {
	created, err := r.createdAt(vars)
	if err != nil {
		return unknownAge, err
	}
	value, _ := r.created.JSON(vars)
	earliest := r.call.Decided.Add(-r.lookback).Truncate(time.Second)
	certain, latest := earliest, at.Add(mostAhead)
	if !r.call.Claimed && !r.statedLookback && !r.ofV1 {
		// Deed was asked first, so a record from before that is old unless the source's clock is behind.
		certain = r.call.Decided.Add(-clockTolerance).Truncate(time.Second)
	}
	if lacksZone(value) {
		latest = at.Add(time.Minute)
	}
	switch {
	case created.After(latest):
		return unknownAge, errors.New("it is dated after the read; give created in UTC or with its zone")
	case !created.Before(certain):
		return recent, nil
	case !created.Before(earliest):
		return unknownAge, fmt.Errorf("it is dated %s before the call; if the source's clock is that far behind, set lookback", r.call.Decided.Sub(created).Round(time.Second))
	case !r.call.Ran.IsZero() && !created.Before(r.call.Ran.Add(-r.lookback)):
		return unknownAge, errors.New("it is new only by the time that the caller gave, which is no evidence")
	}
	for offset := 30 * time.Minute; lacksZone(value) && offset <= 12*time.Hour; offset += 30 * time.Minute {
		if local := created.Add(offset); !local.Before(earliest) && !local.After(latest) {
			return unknownAge, errors.New("it is old in UTC, but new if that is a local time; give created with its zone")
		}
	}
	return old, nil
}

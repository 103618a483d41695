package ruling

import (
	"errors"
	"fmt"
	"slices"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/derive"
	"github.com/deed/deed/internal/core/outcome"
)

// A Derived is an action with a derived check, as its chain shows it.
type Derived struct {
	derive.Case
	Action  action.Action
	Earlier *outcome.Ruling // its last ruling, if any

	observations []observation // oldest first
}

type observation struct {
	read int
	derive.Reading
}

// OpenDerived reads a chain. The case's check is nil for an action that has none.
func OpenDerived(chain []evidence.Entry) (*Derived, error) {
	a := action.Fold(chain)
	d := &Derived{Action: a}
	var r payloads
	d.Call = outcome.Call{
		Decided: a.Deriving.Time, Executed: a.Executed, Execution: a.Execution, Claimed: a.Via == evidence.ViaClaim,
		Output: r.text(a.Result, evidence.PayloadOutput),
	}
	if !a.Derived() {
		return d, nil
	}
	r.decode(a.Deriving, evidence.PayloadDerived, &d.Check)
	r.decode(a.Planned, evidence.PayloadBaseline, &d.Baseline)
	r.decode(a.Ruled, evidence.PayloadRuling, &d.Earlier)
	for _, e := range chain {
		if body, ok := e.Body.(evidence.Observed); ok {
			o := observation{read: body.Check}
			r.decode(e, evidence.PayloadObservation, &o.Reading)
			d.observations = append(d.observations, o)
		}
	}
	if r.err == nil && !d.Valid() {
		r.err = errors.New("its derived check is malformed")
	}
	return d, r.err
}

// Classify rules on the case, given a reading for each of its reads.
func (d *Derived) Classify(readings []derive.Reading, facts derive.Facts) outcome.Ruling {
	in := derive.Input{Readings: readings, First: slices.Clone(readings), Facts: facts, Earlier: d.Earlier}
	reads := d.After()
	for _, o := range slices.Backward(d.observations) {
		if o.read < len(reads) && o.Error == "" && derive.SameQuery(o.Query, reads[o.read].Query) {
			in.First[o.read] = o.Reading
		}
	}
	return d.Case.Classify(in)
}

// FoundAtPath reports whether any read found the record at a path of its own.
func (d *Derived) FoundAtPath() bool {
	return slices.ContainsFunc(d.observations, func(o observation) bool { return d.IsAtPath(o.read, o.Reading) })
}

// recompute makes a ruling again from the observations that it names.
func (d *Derived) recompute(ruled evidence.Entry) (outcome.Ruling, error) {
	var r payloads
	var facts derive.Facts
	r.decode(ruled, evidence.PayloadFacts, &facts)
	reads := d.After()
	readings := make([]derive.Reading, len(reads))
	var parents []evidence.Hash
	for _, i := range facts.Read {
		if i < 0 || i >= len(reads) {
			return outcome.Ruling{}, fmt.Errorf("the ruling rests on read %d, and the check has %d", i, len(reads))
		}
		e := d.Action.Observations[i]
		r.decode(e, evidence.PayloadObservation, &readings[i])
		if r.err == nil && !derive.SameQuery(reads[i].Query, readings[i].Query) {
			return outcome.Ruling{}, fmt.Errorf("no observation answers the query of read %d", i)
		}
		parents = append(parents, e.Hash)
	}
	switch {
	case r.err != nil:
		return outcome.Ruling{}, r.err
	case facts.At.After(ruled.Time):
		return outcome.Ruling{}, errors.New("the reads are dated after the ruling")
	case !slices.Equal(parents, ruled.Parents):
		return outcome.Ruling{}, errors.New("the ruling's parents are not the latest observation of each read")
	}
	return d.Classify(readings, facts), nil
}

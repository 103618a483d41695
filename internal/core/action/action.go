// Package action folds events into the state of an action and of a run. The store, the gate,
// read-back, replay and certificates all read state through it, so they cannot disagree.
package action

import (
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/deed/deed/evidence"
)

// An Action is a [State] together with the events that it rests on. An entry is zero until the
// action has such an event.
type Action struct {
	State
	Answers    Answers
	ApprovedBy string
	Executor   evidence.Executor
	Sightings  []Sighting // the first made the action
	// The actions of other runs whose approval this one spent, and that spent its own.
	Resumes, ResumedBy string

	Request, Decided evidence.Entry // the latest of each
	Answer           evidence.Entry // the latest to a hold
	Result           evidence.Entry // the event that gave the execution its status
	Report           evidence.Entry // the agent's latest
	Deriving         evidence.Entry // the event that has the derived check, or why there is none
	Planned          evidence.Entry
	Withheld         bool                   // Deed made a read for it that its agent could not have made
	Observations     map[int]evidence.Entry // the latest of each check
	Ruled            evidence.Entry         // the latest
}

// A Sighting is one way by which the action's call reached Deed.
type Sighting struct {
	Way evidence.Way
	Via evidence.Via
}

// SeenBy reports whether the call reached Deed by a way.
func (a Action) SeenBy(way evidence.Way) bool {
	return slices.ContainsFunc(a.Sightings, func(s Sighting) bool { return s.Way == way })
}

// Answers is what people have answered to an action's holds.
type Answers struct {
	Rules    []string // that they were shown and approved
	Rejected bool     // by the latest answer
}

// Fold returns what an action's chain adds up to.
func Fold(chain []evidence.Entry) (a Action) {
	for _, e := range chain {
		a.Apply(e)
	}
	return a
}

// Apply adds the next event of the action's chain.
func (a *Action) Apply(e evidence.Entry) {
	if _, ok := a.resultOf(e.Body); ok && !a.Finished() {
		a.Result = e
	}
	a.State.Apply(e.Record)

	switch body := e.Body.(type) {
	case evidence.Requested:
		a.Request, a.Executor = e, evidence.ExecutedByNobody
		a.Sightings = append(slices.Clip(a.Sightings), Sighting{body.Way, body.Via})
		if body.Resumes.Action != "" {
			a.Resumes, a.ApprovedBy = body.Resumes.Action, body.Resumes.ApprovedBy
		}
	case evidence.Joined:
		a.Sightings = append(slices.Clip(a.Sightings), Sighting{body.Way, body.Via})
		if body.Via == evidence.ViaDeed {
			a.Executor = evidence.ExecutedByDeed
		}
		if _, ok := e.Payloads[evidence.PayloadDerived]; ok {
			a.Deriving = e
		}
	case evidence.HoldTaken:
		a.ResumedBy = body.Action
	case evidence.Decided:
		a.Decided, a.Deriving = e, e
		if body.Decision == evidence.Allow {
			a.Executor = evidence.ExecutedByAgent
			if a.Via == evidence.ViaDeed {
				a.Executor = evidence.ExecutedByDeed
			}
		}
	case evidence.Answered:
		a.Answer, a.Answers.Rejected = e, !body.Approved
		if body.Approved {
			a.Answers.Rules, a.ApprovedBy = Union(a.Answers.Rules, a.Rules...), body.By
		}
	case evidence.Reported:
		a.Report = e
		if a.Executor == evidence.ExecutedByNobody {
			a.Executor = evidence.ExecutedByAgent
		}
	case evidence.Planned:
		a.Planned, a.Withheld = e, a.Withheld || body.Withheld
	case evidence.Observed:
		if a.Observations == nil {
			a.Observations = map[int]evidence.Entry{}
		}
		a.Observations[body.Check], a.Withheld = e, a.Withheld || body.Withheld
	case evidence.Ruled:
		a.Ruled = e
	}
}

// Union returns a sorted set with more members. It never changes the set that it is given.
func Union(set []string, more ...string) []string {
	isNew := func(member string) bool {
		_, found := slices.BinarySearch(set, member)
		return !found
	}
	if !slices.ContainsFunc(more, isNew) {
		return set
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(set, more))))
}

// Payload decodes a payload that Deed wrote. One that is absent or erased gives the zero value.
func Payload[T any](e evidence.Entry, name string) (v T) {
	_ = json.Unmarshal(e.Payload(name), &v)
	return v
}

// LastWith returns the last entry that names a payload, or the zero entry.
func LastWith(chain []evidence.Entry, name string) (last evidence.Entry) {
	for _, e := range chain {
		if _, ok := e.Payloads[name]; ok {
			last = e
		}
	}
	return last
}

package readback

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/derive"
	"github.com/deed/deed/internal/core/footprint"
	"github.com/deed/deed/internal/core/outcome"
	"github.com/deed/deed/internal/core/outcome/ruling"
	"github.com/deed/deed/internal/storage/store"
)

const (
	// longestOverlap is how long before a call another may have begun, and still be looked at as running beside it.
	longestOverlap = 30 * time.Second
	// mostNearby is how many other writes to a system are examined before one of its records is called wrong.
	mostNearby = 500
)

// classifyDerived rules on a round. It always looks at the actions on the same records. It looks at the
// other writes to the system only if the ruling would otherwise go against the call.
func (s *Service) classifyDerived(reader store.Reader, r *derivedRound) (outcome.Ruling, error) {
	others := map[string]bool{} // by id, whether it is nearby
	for _, key := range r.Keys(r.readings) {
		ids, err := reader.AroundKey(s.derivedKey(r, key), r.Call.Decided.Add(-time.Hour), r.Call.Decided, earlierWriters, laterWriters)
		if err != nil {
			return outcome.Ruling{}, err
		}
		for _, id := range ids {
			others[id] = false
		}
		r.facts.Crowded = r.facts.Crowded || len(ids) >= earlierWriters+laterWriters
	}
	if err := s.findWriters(reader, r, others); err != nil {
		return outcome.Ruling{}, err
	}
	result := r.Classify(r.readings, r.facts)
	if result.Status != evidence.Mismatch && (result.Status != evidence.NoOutcome || r.Route() == "") {
		return result, nil
	}
	if err := errors.Join(s.findProof(reader, r), s.findNearby(reader, r, others), s.findWriters(reader, r, others)); err != nil {
		return outcome.Ruling{}, err
	}
	return r.Classify(r.readings, r.facts), nil
}

func (s *Service) findWriters(reader store.Reader, r *derivedRound, nearby map[string]bool) error {
	var others []derive.Other
	for _, id := range slices.Sorted(maps.Keys(nearby)) {
		if id == r.Action.ID {
			continue
		}
		chain, err := reader.Chain(id)
		if err != nil {
			return err
		}
		d, err := ruling.OpenDerived(chain)
		if err != nil {
			d.Check = nil // it was erased, and so may have done anything
		}
		decided, _ := d.Action.Decided.Body.(evidence.Decided)
		others = append(others, derive.Other{
			ID: id, Case: &d.Case, Arguments: d.Action.Request.Payload(evidence.PayloadArguments), Tables: decided.Tables,
			Open: d.Action.Ruled.Hash.IsZero() || d.Action.Ruled.Time.After(r.Call.Decided), Nearby: nearby[id],
		})
	}
	slices.SortStableFunc(others, func(a, b derive.Other) int { return a.Case.Call.Decided.Compare(b.Case.Call.Decided) })
	r.facts.Writers = r.Writers(r.readings, others)
	return nil
}

// findNearby adds the writes to the system that ran between the call's baseline and the last read that
// showed anything new. Whatever came later left the record as that read had found it.
func (s *Service) findNearby(reader store.Reader, r *derivedRound, others map[string]bool) error {
	until := s.now()
	if !r.hasNews() {
		until = r.Call.Executed
		for _, e := range r.Action.Observations {
			if e.Time.After(until) {
				until = e.Time
			}
		}
	}
	count, systems := 0, map[string]string{}
	return reader.Index().EachAction(store.Filter{Since: r.Call.Decided.Add(-longestOverlap), Until: until}, func(a action.State) error {
		hasRun := a.Execution != evidence.ExecutionNone && (a.Executed.IsZero() || a.Executed.After(r.Call.Decided))
		if !hasRun || a.Operation == string(footprint.Read) {
			return nil
		}
		if _, known := systems[a.Tool]; !known {
			systems[a.Tool] = s.deriver.System(r.writer.Policy, a.Tool)
		}
		if systems[a.Tool] != r.system {
			return nil
		}
		if count++; count > mostNearby {
			r.facts.Crowded = true
		} else {
			others[a.ID] = true
		}
		return nil
	})
}

// findProof looks for an action whose record was found at a path of the same form as this one's.
func (s *Service) findProof(reader store.Reader, r *derivedRound) error {
	if r.Route() == "" {
		return nil
	}
	ids, err := reader.AroundKey(s.derivedKey(r, r.Route()), time.Unix(0, 0), r.Call.Decided, laterWriters, laterWriters)
	for _, id := range ids {
		a, err := reader.Action(id)
		if err != nil {
			return err
		}
		if id == r.Action.ID || a.Outcome != evidence.Verified && a.Outcome != evidence.NoOutcome {
			continue
		}
		chain, err := reader.Chain(id)
		if err != nil {
			return err
		}
		if d, err := ruling.OpenDerived(chain); err == nil && d.Check != nil && d.FoundAtPath() {
			r.facts.Proven = true
			return nil
		}
	}
	return err
}

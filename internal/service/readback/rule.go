package readback

import (
	"cmp"
	"context"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/outcome"
	"github.com/deed/deed/internal/core/outcome/ruling"
	"github.com/deed/deed/internal/storage/ledger"
)

// confirm returns [errOvertaken] if a ruling on another action has changed what this one rests on.
// Rulings are serialised in the ledger's transaction, which is what lets one record prove only one action.
func (s *Service) confirm(tx *ledger.Tx, r *round, result outcome.Ruling) error {
	accuses := result.Status != evidence.Verified || len(result.Unaccounted) > 0
	for key, then := range r.proofs {
		read := r.Reads[key.read]
		if !accuses && !slices.Contains(result.Records, read.Record(key.id)) {
			continue
		}
		now, err := s.proofsFor(tx.Reader, r, key)
		if err != nil {
			return err
		}
		if !slices.Equal(now, then) {
			return errOvertaken
		}
	}
	for _, fact := range r.facts.Reads {
		if fact.At.After(tx.Now) { // the clock has stepped back
			return errOvertaken
		}
		for _, c := range slices.Concat(fact.Competitors, cmp.Or(fact.AsOneKind, &outcome.Others{}).Competitors) {
			if !accuses || c.Verified {
				continue
			}
			a, err := tx.Action(c.Action)
			if err != nil {
				return err
			}
			if !a.Unsettled() && a.Outcome != r.others[c.Action].Action.Outcome {
				return errOvertaken
			}
		}
	}
	return nil
}

// observe records the reads that show something new, and returns the observation of each check.
func (r *round) observe(tx *ledger.Tx) []evidence.Hash {
	var observed []evidence.Hash
	for i, o := range r.observations {
		e := r.Action.Observations[i]
		if r.texts[i] != nil {
			e = tx.Add(ledger.Draft{
				Stream: r.Action.ID, Body: evidence.Observed{Source: o.Query.Source, Check: i, Withheld: r.withheld},
				Payloads: map[string][]byte{evidence.PayloadObservation: r.texts[i]},
			})
		}
		if o.Query.Source != "" {
			observed = append(observed, e.Hash)
		}
	}
	return observed
}

// rule records a ruling, and after the first one schedules the reads that follow.
func (s *Service) rule(tx *ledger.Tx, r *round, result outcome.Ruling) error {
	id := r.Action.ID
	if err := s.record(tx, ledger.Draft{Stream: id, Parents: r.observe(tx), Request: r.request}, &r.facts, result); err != nil {
		return err
	}
	if err := s.withdrawReports(tx, r, result); err != nil || r.Earlier != nil {
		return err
	}
	deadline := r.Call.Executed.Add(r.Plan.Deadline())
	if result.Status == evidence.Verified && len(result.Records) > 0 && deadline.After(r.facts.Reads[0].At) {
		s.enqueue(tx, r.Plan, checkJob{Action: id, Due: deadline, Scheduled: true, Last: true}, deadline.Sub(tx.Now))
	}
	for _, delay := range r.Plan.Rechecks() {
		if due := r.Call.Executed.Add(delay); due.After(tx.Now) {
			s.enqueue(tx, r.Plan, checkJob{Action: id, Due: due, Scheduled: true}, due.Sub(tx.Now))
		}
	}
	return nil
}

func (s *Service) record(tx *ledger.Tx, draft ledger.Draft, facts any, result outcome.Ruling) error {
	text, err := json.Marshal(result)
	draft.Body, draft.Payloads = ruling.Body(result, s.tag), map[string][]byte{evidence.PayloadRuling: text}
	if err == nil && facts != nil {
		draft.Payloads[evidence.PayloadFacts], err = json.Marshal(facts, json.Deterministic(true))
	}
	if err == nil {
		tx.Add(draft)
	}
	return err
}

// reportAppeared opens a review of each record that appeared beside the action's own, and that no
// action accounts for.
func (s *Service) reportAppeared(tx *ledger.Tx, r *round, result outcome.Ruling) error {
	for _, u := range result.Unaccounted {
		finding := evidence.Unaccounted{Outcome: r.Plan.ID(), Source: u.Source, Record: s.tag(u.Record), Money: u.Entry.Money, Cause: "no_action"}
		if _, err := addUnaccounted(tx, finding, u.Entry); err != nil {
			return err
		}
	}
	return nil
}

// withdrawReports closes the review of each record that was reported as no action's, and that has
// turned out to be an authorised one's.
func (s *Service) withdrawReports(tx *ledger.Tx, r *round, result outcome.Ruling) error {
	if !r.Action.Authorised() {
		return nil
	}
	for _, record := range result.Records {
		u, err := tx.UnaccountedRecord(s.tag(record))
		if err != nil {
			return err
		}
		if u.Review == api.ReviewOpen && u.Cause == "no_action" && !record.Surplus {
			tx.Add(ledger.Draft{Stream: u.ID, Body: evidence.Accounted{By: "(deed)", Resolution: "made by " + r.Action.ID}})
		}
	}
	return nil
}

// abandon ends the pending outcome of an action whose payloads have been erased.
func (s *Service) abandon(ctx context.Context, action string) error {
	return s.ledger.Append(ctx, func(tx *ledger.Tx) error {
		a, err := tx.Action(action)
		if err != nil || a.Outcome != evidence.Pending {
			return err
		}
		return s.record(tx, ledger.Draft{Stream: action}, nil, ruling.Erased())
	})
}

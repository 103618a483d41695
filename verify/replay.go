package verify

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/conversation"
	"github.com/deed/deed/internal/core/policy"
	"github.com/deed/deed/internal/core/replay"
)

// checkEnvelope reports whether a decision binds all of its inputs.
func (rec *record) checkEnvelope(d replay.Decision) bool {
	var plan []evidence.Hash
	if !d.Plan.Hash.IsZero() {
		plan = append(plan, d.Plan.Hash)
	}
	bound := true
	for _, input := range []struct {
		name  string
		bound bool
	}{
		{"arguments", !d.Request.Payloads[evidence.PayloadArguments].IsZero()},
		{"facts", !d.Entry.Payloads[evidence.PayloadFacts].IsZero()},
		{"contract", !d.Entry.Documents[evidence.DocumentContract].IsZero()},
		{"tool's definition", !d.Entry.Documents[evidence.DocumentTool].IsZero()},
		{"run's plan as it then stood", slices.Equal(d.Entry.Parents, plan)},
	} {
		if !input.bound {
			rec.refute(Envelope, d.Entry, "it does not bind the %s", input.name)
			bound = false
		}
	}
	if !bound {
		rec.add(Replay, Unchecked, d.Entry, "its inputs are not all bound")
	}
	return bound
}

// replayDecision makes a decision again. run is what the run's events add up to at that point, or
// nil if they are not all at hand.
func (rec *record) replayDecision(d replay.Decision, run *policy.Run) {
	if rec.refuted[d.Entry.Hash] {
		rec.add(Replay, Unchecked, d.Entry, "another check has already refuted it")
		return
	}
	c, err := d.Recall(rec.policies, rec.document)
	switch {
	case errors.Is(err, replay.ErrAbsent):
		rec.absent(Replay, d.Entry, "the decision cannot be recomputed")
		return
	case errors.Is(err, replay.ErrOtherRelease):
		rec.add(Replay, Unchecked, d.Entry, "%v", err)
		return
	case err != nil:
		rec.refute(Replay, d.Entry, "%v", err)
		return
	}
	if fact := rec.falseFact(d, c.Facts, run); fact != "" {
		rec.refute(Replay, d.Entry, "its facts about %s contradict the events", fact)
		return
	}
	if !d.Requested.Redacted && !rec.resultsAgree(d.Entry, c) {
		rec.refute(Replay, d.Entry, "its facts about earlier results contradict the events")
		return
	}
	exact := c.Facts.Current() && !d.Requested.Redacted
	verdict := c.Policy.Decide(c.Input)
	switch difference := differ(d, c, verdict, exact); {
	case difference != "" && d.Requested.Redacted:
		rec.add(Replay, Unchecked, d.Entry, "secrets were removed from its inputs, and without them %s", difference)
	case difference != "":
		rec.refute(Replay, d.Entry, "%s", difference)
	case d.Requested.Redacted:
		rec.note("Secrets were removed from a call after it was decided. Its rules were run again on the recorded findings, which could not be derived again.")
	case !exact:
		rec.note("Another release found the footprint and intent of some calls. Their rules were run again on those findings, which were not derived again.")
	case !same(reasonsOf(d), verdict.Reasons):
		// Messages quote the errors of libraries, which another release may word differently.
		rec.note("This release words the reasons for some decisions differently. The verdicts and their rules follow.")
	}
}

func reasonsOf(d replay.Decision) (reasons []evidence.Reason) {
	_ = json.Unmarshal(d.Entry.Payload(evidence.PayloadReasons), &reasons) // absent when there are none
	return reasons
}

// falseFact names a recorded fact that the events themselves refute.
func (rec *record) falseFact(d replay.Decision, facts policy.Facts, run *policy.Run) string {
	revoked := rec.revoked(d)
	switch {
	case facts.Revoked == "" && len(revoked) > 0, facts.Revoked != "" && !slices.Contains(revoked, facts.Revoked):
		return "revocation"
	case !same(facts.Approval, d.Approval):
		return "approval"
	case facts.Run.Closed != replay.Has[evidence.RunClosed](replay.Before(rec.run, d.Entry)), run != nil && !same(facts.Run, *run):
		return "the run"
	}
	return ""
}

// differ says how a recorded decision differs from the one that its inputs give. Unless exact, the
// findings are taken as recorded.
func differ(d replay.Decision, c replay.Case, verdict policy.Verdict, exact bool) string {
	recorded := d.Decided
	var outcome string
	if plan := c.Policy.Outcome(c.Call.Tool); plan != nil {
		outcome = plan.ID()
	} else if recorded.Outcome == evidence.DerivedOutcome && d.Entry.Payload(evidence.PayloadDerived) != nil {
		outcome = recorded.Outcome // the check is recorded, like a lookup
	}
	var charged, due []string
	for _, charge := range recorded.Charges {
		charged = append(charged, charge.Amount)
	}
	if verdict.Decision == evidence.Allow || verdict.Asked {
		for _, charge := range c.Policy.Charges(c.Input) {
			due = append(due, charge.Amount)
		}
	}
	for _, member := range []struct {
		name              string
		recorded, derived any
	}{
		{"decision", recorded.Decision, verdict.Decision},
		{"verdict in observe mode", recorded.Would, verdict.Would},
		{"rules", recorded.Rules, replay.Rules(verdict.Reasons)},
		{"flag for review", recorded.Flagged, verdict.Flagged},
		{"hand-over to the client", recorded.Asked, verdict.Asked},
		{"operation", recorded.Operation, c.Facts.Footprint.Operation},
		{"tables", recorded.Tables, c.Facts.Footprint.Tables},
		{"intent", recorded.Intent, c.Facts.MergedIntent().Verdict},
		{"outcome to check", recorded.Outcome, outcome},
		{"earlier call", recorded.RepeatOf, c.Facts.Earlier.Action},
		{"charges to limits", charged, due},
	} {
		if !same(member.recorded, member.derived) {
			return fmt.Sprintf("it records the %s %s, but its inputs give %s", member.name, encode(member.recorded), encode(member.derived))
		}
	}
	switch {
	case recorded.Decision == evidence.Hold && recorded.Due.After(c.Now.Add(c.Policy.HoldTTL())):
		return "the hold lasts longer than the policy lets it"
	case exact && !sameFindings(c.Facts.Findings, c.Policy.Examine(c.Call, c.Tool)):
		return "the footprint, intent or sensitive content that it records is not what the call has"
	case !same(replay.Rules(reasonsOf(d)), recorded.Rules):
		return "the reasons that it gives are not those of its rules"
	}
	return ""
}

// sameFindings overlooks how breaches of a schema are worded, which is up to a library.
func sameFindings(recorded, derived policy.Findings) bool {
	if len(recorded.Invalid) > 0 && len(derived.Invalid) > 0 {
		derived.Invalid = recorded.Invalid
	}
	return same(recorded, derived)
}

// runStates returns what the run had done before each decision, if all of its actions are at hand.
func (rec *record) runStates() map[evidence.Hash]*policy.Run {
	if !rec.wholeRun {
		return nil
	}
	states := map[evidence.Hash]*policy.Run{}
	var run action.Run
	for _, e := range rec.entries() {
		request, ofAction := rec.streams[e.Stream][0].Body.(evidence.Requested)
		if !ofAction {
			run.Apply(e.Record)
			continue
		}
		if replay.Is[evidence.Decided](e) {
			states[e.Hash] = new(policy.Run(run.Progress))
		}
		if change := action.RunChange(request.Tool, e.Body); change != nil {
			change(&run)
		}
	}
	return states
}

// same compares values as they are recorded, where an empty list is no list.
func same(a, b any) bool { return bytes.Equal(encode(a), encode(b)) }

func encode(v any) []byte {
	text, _ := json.Marshal(v, json.Deterministic(true)) // these are values that came from JSON, or were recorded as it
	return text
}

// resultsAgree reports whether results before a decision give what its facts say that they gave. That can be
// told only of a whole run with its payloads.
func (rec *record) resultsAgree(decided evidence.Entry, c replay.Case) bool {
	tools, ids := slices.Clone(c.Facts.Results.Succeeded), slices.Clone(c.Facts.Supplied)
	memory := maps.Clone(c.Facts.Results.Memory)
	for _, chain := range rec.actions {
		if !rec.wholeRun || len(tools)+len(ids)+len(memory) == 0 {
			break
		}
		chain = replay.Before(chain, decided)
		success, ok := conversation.SuccessOf(chain)
		if len(chain) > 0 && success.Erased {
			return true
		}
		if !ok {
			continue
		}
		var given policy.Results
		c.Policy.Learn(&given, success)
		supplied := conversation.Supplied(chain, ids)
		tools = slices.DeleteFunc(tools, func(tool string) bool { return tool == success.Tool })
		ids = slices.DeleteFunc(ids, func(id string) bool { return slices.Contains(supplied, id) })
		for name, value := range given.Memory {
			if bytes.Equal(value, memory[name]) {
				delete(memory, name)
			}
		}
	}
	return !rec.wholeRun || len(tools)+len(ids)+len(memory) == 0
}

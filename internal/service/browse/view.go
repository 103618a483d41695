package browse

import (
	"bytes"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/intent"
	"github.com/deed/deed/internal/core/outcome"
)

// View returns what an action's chain adds up to, unmasked. An erased payload leaves its members empty.
func View(chain []evidence.Entry, task string, now time.Time) api.Action {
	state := action.Fold(chain)
	a := api.Action{
		ID: state.ID, Run: state.Run, Agent: state.Agent, Tool: state.Tool, Via: state.Via, Time: state.Time, Task: task, Version: len(chain),
		Operation: state.Operation, Decision: state.Decision, Would: state.Would, Approval: state.ApprovalAt(now),
		Execution: state.Execution, Violation: state.Violation, Review: state.Review, ReviewFor: state.ReviewFor,
		Intent:  api.Intent{Verdict: state.Intent},
		Outcome: api.Outcome{Status: state.Outcome, Reason: state.Reason, Severity: state.Severity},
	}
	a.Resumes, a.ResumedBy = state.Resumes, state.ResumedBy
	if state.Decision == evidence.Hold {
		a.HoldExpires = state.Due
	}
	if state.Money != (evidence.Money{}) {
		a.Outcome.Money = new(state.Money)
	}
	for _, e := range chain {
		a.Erased = a.Erased || len(e.Held) < len(e.Payloads)
		fill(&a, e)
	}
	explainOutcome(&a.Outcome, state)
	if awaitsNewRuling(state, now) {
		a.Outcome = api.Outcome{Status: evidence.Pending, Basis: a.Outcome.Basis}
	}
	return a
}

// awaitsNewRuling reports whether a call has just been reported as done, after a ruling against it that
// was made without its result. If the source cannot be read again soon, that ruling stands.
func awaitsNewRuling(a action.Action, now time.Time) bool {
	against := a.Outcome == evidence.Mismatch || a.Outcome == evidence.Failed
	return against && a.Execution == evidence.ExecutionOK && a.Result.Index > a.Ruled.Index && now.Sub(a.Result.Time) < time.Minute
}

// fill sets what one event's payloads say.
func fill(a *api.Action, e evidence.Entry) {
	answer := func(by, what string) {
		a.Answers = append(a.Answers, api.Answer{By: by, Time: e.Time, Answer: what, Note: action.Payload[string](e, evidence.PayloadNote)})
	}
	switch body := e.Body.(type) {
	case evidence.Requested:
		a.ClaimedTime, a.NoArguments = body.At, body.NoArguments
		a.Arguments, a.Plan = e.Payload(evidence.PayloadArguments), e.Payload(evidence.PayloadPlan)
		a.Rationale = action.Payload[string](e, evidence.PayloadRationale)
	case evidence.Decided:
		a.RepeatOf, a.Reasons = body.RepeatOf, action.Payload[[]evidence.Reason](e, evidence.PayloadReasons)
		for _, rule := range body.Rules[min(len(a.Reasons), len(body.Rules)):] {
			a.Reasons = append(a.Reasons, evidence.Reason{Rule: rule})
		}
		if !bytes.Contains(e.Payload(evidence.PayloadFacts), []byte(`"findings"`)) {
			a.Intent.Findings = nil // as for most calls, which spares every answer decoding the facts
			return
		}
		facts := action.Payload[struct {
			Intent  intent.Result  `json:"intent"`
			Opinion *intent.Result `json:"opinion"`
		}](e, evidence.PayloadFacts)
		a.Intent.Findings = findings(intent.Merge(facts.Intent, facts.Opinion))
	case evidence.Judged:
		a.Intent.Findings = append(a.Intent.Findings, findings(action.Payload[intent.Result](e, evidence.PayloadOpinion))...)
	case evidence.Answered:
		if body.Approved {
			answer(body.By, string(api.ApprovalApproved))
		} else {
			answer(body.By, string(api.ApprovalRejected))
		}
	case evidence.Reviewed:
		answer(body.By, body.Resolution)
	case evidence.Returned:
		a.Output = e.Payload(evidence.PayloadOutput)
	case evidence.Reported:
		if a.Output == nil {
			a.Output = e.Payload(evidence.PayloadOutput)
		}
		if claim := e.Payload(evidence.PayloadClaim); claim != nil {
			a.Claim = claim
		}
	case evidence.ClaimChecked:
		a.ClaimCheck = new(action.Payload[api.ReplyCheck](e, evidence.PayloadCheck))
		a.ClaimCheck.Verdict = body.Verdict
	case evidence.Ruled:
		ruling := action.Payload[outcome.Ruling](e, evidence.PayloadRuling)
		a.Outcome.Message, a.Outcome.Differences, a.Outcome.AsOf = ruling.Message, ruling.Differences, e.Time
		a.Outcome.Changes, a.Outcome.Unchecked, a.Outcome.Why, a.Outcome.Rows = ruling.Changes, ruling.Unchecked, ruling.Why, ruling.Rows
	}
}

func findings(r intent.Result) (all []api.Finding) {
	for _, f := range r.Findings {
		all = append(all, api.Finding{Kind: f.Kind, Message: f.Message, Between: f.Between, Words: f.Words, Call: f.Call})
	}
	return all
}

package action

import (
	"cmp"
	"slices"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
)

// A State is what an action's events add up to, apart from their payloads.
type State struct {
	ID      string
	Run     string
	Alone   bool // the run was opened for it
	Agent   string
	Key     string
	Tool    string
	Via     evidence.Via
	Time    time.Time
	Call    evidence.Tag
	Subject evidence.Tag

	// Of the latest decision.
	Contract  evidence.Hash
	Operation string
	Decision  evidence.Decision
	Would     evidence.Decision
	Rules     []string
	Intent    evidence.Intent
	Approval  api.Approval // as recorded; see ApprovalAt
	Due       time.Time    // when the hold or its rejection expires, or the running call counts as lost

	Execution evidence.Execution
	Executed  time.Time          // of the first result, or of its loss
	Reported  evidence.Execution // the agent's latest word
	Violation bool
	// InDoubt marks a call whose reply was lost, and which has been neither ruled out, reviewed nor
	// run again.
	InDoubt bool

	OutcomeID string
	Outcome   evidence.Outcome
	Reason    string
	Severity  string
	Money     evidence.Money // zero when unknown

	Review    api.Review
	ReviewFor []string // why the review is open
}

// Why a review opens, besides the causes that rulings give.
const (
	ReviewFlagged   = "flagged"
	ReviewIntent    = "intent"
	ReviewViolation = "violation"
	ReviewClaim     = "claim"
	ReviewUnknown   = "unknown"
)

// ApprovalAt returns the state of the hold at a time. Expiry needs no event.
func (a State) ApprovalAt(now time.Time) api.Approval {
	if (a.Approval == api.ApprovalPending || a.Approval == api.ApprovalApproved) && !now.Before(a.Due) {
		return api.ApprovalExpired
	}
	return a.Approval
}

// Held reports whether the action's hold can still be approved, or its approval used, at a time.
func (a State) Held(now time.Time) bool {
	approval := a.ApprovalAt(now)
	return approval == api.ApprovalPending || approval == api.ApprovalApproved
}

// Rejected reports whether a person's rejection of the call stands at a time.
func (a State) Rejected(now time.Time) bool {
	return a.Approval == api.ApprovalRejected && a.Decision != evidence.Allow && now.Before(a.Due)
}

// MayRun reports whether the call was allowed, or left to its client to allow.
func (a State) MayRun() bool { return a.Decision == evidence.Allow || a.Approval == api.ApprovalAsked }

// Finished reports whether the call has a result that no later one replaces.
func (a State) Finished() bool {
	return a.Execution == evidence.ExecutionOK || a.Execution == evidence.ExecutionError
}

// Unsettled reports whether the action has an outcome to check and no ruling on it yet, although it
// has been allowed or has run.
func (a State) Unsettled() bool {
	return a.OutcomeID != "" && (a.Outcome == evidence.Pending || a.Execution == evidence.ExecutionRunning)
}

// RunsAgain reports whether a decision on the action lets it repeat a call that is in doubt, and so ends
// that doubt. A claim does not: its call may have run before the other.
func (a State) RunsAgain(d evidence.Decided) bool {
	return d.RepeatOf != "" && d.MayRun() && a.Via != evidence.ViaClaim
}

// Derived reports whether the action's check is one that Deed derived.
func (a State) Derived() bool { return a.OutcomeID == evidence.DerivedOutcome }

// Authorised reports whether the call was allowed, and would have been had the agent asked and been bound.
func (a State) Authorised() bool {
	return !a.Violation && a.MayRun() && (a.Would == "" || a.Would == evidence.Allow)
}

// ResultOf returns the end of an execution that an event records, if it records one.
func ResultOf(body evidence.Body) (evidence.Result, bool) {
	switch b := body.(type) {
	case evidence.Reported:
		return b.Result, true
	case evidence.Returned:
		return b.Result, true
	case evidence.Lost:
		return evidence.Result{Status: evidence.ExecutionUnknown}, true
	}
	return evidence.Result{}, false
}

// resultOf is [ResultOf], less the agent's account of a call that Deed executed.
func (a State) resultOf(body evidence.Body) (evidence.Result, bool) {
	if report, ok := body.(evidence.Reported); ok && a.Via == evidence.ViaDeed && !report.Violation {
		return evidence.Result{}, false
	}
	return ResultOf(body)
}

// Apply adds the next event of the action's chain.
func (a *State) Apply(e evidence.Record) {
	if result, ok := a.resultOf(e.Body); ok {
		a.applyResult(result, markedInDoubt(e.Body), e.Time)
	}
	switch body := e.Body.(type) {
	case evidence.Requested:
		if e.Seq == 0 {
			*a = State{
				ID: e.Stream, Run: body.Run, Alone: body.Alone, Agent: body.Agent, Key: body.Key, Tool: body.Tool,
				Via: body.Via, Time: e.Time, Call: body.Call, Subject: body.Subject,
				Execution: evidence.ExecutionNone, Outcome: evidence.NoOutcome, Review: api.ReviewNone,
			}
		}
		if body.Resumes.Action != "" {
			a.Approval = api.ApprovalUsed
		}
	case evidence.Decided:
		a.applyDecision(body, e.Documents[evidence.DocumentContract])
	case evidence.Joined:
		a.Due, a.OutcomeID = cmp.Or(body.Due, a.Due), cmp.Or(a.OutcomeID, body.Outcome)
		if body.Via == evidence.ViaDeed {
			a.Via = body.Via
		}
	case evidence.Judged:
		if body.Intent == evidence.Inconsistent && a.Intent != evidence.Inconsistent {
			a.openReview(ReviewIntent)
		}
		a.Intent = body.Intent
	case evidence.Answered:
		a.Approval = api.ApprovalRejected
		if body.Approved {
			a.Approval = api.ApprovalApproved
		} else if !body.Until.IsZero() {
			a.Due = body.Until
		}
	case evidence.HoldEnded:
		a.Approval = api.ApprovalExpired
		if body.Lifted {
			a.Approval = api.ApprovalLifted
		}
	case evidence.HoldTaken:
		a.Approval = api.ApprovalUsed
	case evidence.Reported:
		a.Reported = body.Status
		if a.Reported == evidence.ExecutionError && a.Outcome == evidence.Verified {
			a.openReview(ReviewClaim)
		}
	case evidence.ClaimChecked:
		if body.Verdict == evidence.Unsupported {
			a.openReview(ReviewClaim)
		}
	case evidence.Ruled:
		a.applyRuling(body)
	case evidence.Reviewed:
		a.Review, a.ReviewFor = api.ReviewResolved, nil
		// A call that is known or may yet turn out to have happened stays guarded against a repeat.
		a.InDoubt = a.InDoubt && (a.Outcome == evidence.Verified || a.Outcome == evidence.Pending)
	}
}

func (a *State) applyDecision(d evidence.Decided, contract evidence.Hash) {
	a.Contract, a.Operation, a.Decision, a.Would, a.Rules = contract, d.Operation, d.Decision, d.Would, d.Rules
	a.Intent, a.Due, a.OutcomeID = d.Intent, d.Due, d.Outcome
	switch {
	case d.Asked:
		a.Approval = api.ApprovalAsked
	case d.Decision == evidence.Hold:
		a.Approval = api.ApprovalPending
	case a.Approval == api.ApprovalApproved:
		a.Approval = api.ApprovalUsed
	}
	if d.Decision != evidence.Allow {
		return
	}
	a.Execution = evidence.ExecutionRunning
	if d.Flagged && d.Intent == evidence.Inconsistent {
		a.openReview(ReviewIntent)
	} else if d.Flagged {
		a.openReview(ReviewFlagged)
	}
}

func markedInDoubt(body evidence.Body) bool {
	reported, _ := body.(evidence.Reported)
	lost, _ := body.(evidence.Lost)
	return reported.InDoubt || lost.InDoubt
}

func (a *State) applyResult(r evidence.Result, marked bool, at time.Time) {
	if r.Violation {
		a.Violation = true
		a.openReview(ReviewViolation)
	}
	if a.Approval == api.ApprovalPending || a.Approval == api.ApprovalApproved {
		a.Approval = api.ApprovalExpired // the call has run, so there is nothing left to approve
	}
	if a.Finished() {
		return
	}
	a.Execution = r.Status
	first := a.Executed.IsZero()
	if first {
		a.Executed = at
		if a.OutcomeID != "" {
			a.Outcome = evidence.Pending
		}
	}
	// Agents lose track of harmless calls all the time, so with no outcome to check, a call of theirs is
	// doubted only if its result is marked so. Any that Deed itself sent is, if it may write.
	unchecked := a.OutcomeID == "" && a.Via == evidence.ViaDeed && a.Operation != "read"
	a.InDoubt = r.Status == evidence.ExecutionUnknown && (a.InDoubt || first && (a.OutcomeID != "" || unchecked || marked))
	if a.InDoubt && unchecked {
		a.openReview(ReviewUnknown)
	} else {
		a.withdrawReview(ReviewUnknown)
	}
}

func (a *State) applyRuling(r evidence.Ruled) {
	a.Outcome, a.Reason, a.Severity, a.Money = r.Status, r.Reason, r.Severity, evidence.Money{}
	if r.Money != nil {
		a.Money = *r.Money
	}
	if r.Review != "" {
		a.openReview(r.Review)
	}
	if r.NoEffect {
		a.InDoubt = false
	}
	// A lost reply that a derived check cannot settle is like one with no outcome.
	if a.InDoubt && a.Derived() && a.Via == evidence.ViaDeed && (r.Status == evidence.NoOutcome || r.Status == evidence.Failed) {
		a.openReview(ReviewUnknown)
	}
}

func (a *State) openReview(cause string) {
	a.Review, a.ReviewFor = api.ReviewOpen, Union(a.ReviewFor, cause)
}

func (a *State) withdrawReview(cause string) {
	if i := slices.Index(a.ReviewFor, cause); i >= 0 {
		a.ReviewFor = slices.Concat(a.ReviewFor[:i], a.ReviewFor[i+1:])
		if len(a.ReviewFor) == 0 {
			a.Review = api.ReviewNone
		}
	}
}

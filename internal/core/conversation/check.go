package conversation

import (
	"cmp"
	"slices"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/footprint"
	"github.com/deed/deed/internal/core/policy"
	"github.com/deed/deed/internal/core/reply"
)

// A Record is a run's conversation and its actions, as the log had them at one size.
type Record struct {
	Conversation
	// Complete says that no payload was erased or withheld. Without them a check proves nothing.
	Complete bool

	messages []reply.Message
	calls    []attempts // in the order in which they began
}

// attempts holds an action as it stood at the end of each request. A held call has more than one.
type attempts []action.Action

// NewRecord reads the events below a size from the chains of a conversation and of its run's actions.
func NewRecord(conversation []evidence.Entry, actions [][]evidence.Entry, size int64) *Record {
	r := &Record{Complete: true}
	r.Conversation = Fold(r.below(conversation, size))
	for _, chain := range actions {
		if tried := attemptsOf(r.below(chain, size)); len(tried) > 0 {
			r.calls = append(r.calls, tried)
		}
	}
	slices.SortStableFunc(r.calls, func(a, b attempts) int { return Began(a[0].Request.Record).Compare(Began(b[0].Request.Record)) })
	after := 0
	for _, m := range r.Messages {
		for after < len(r.calls) && !Began(r.calls[after][0].Request.Record).After(Written(m.Record)) {
			after++
		}
		r.messages = append(r.messages, reply.Message{Role: m.Role, Text: m.Text(), After: after})
	}
	return r
}

func (r *Record) below(chain []evidence.Entry, size int64) []evidence.Entry {
	for i, e := range chain {
		if e.Index >= size {
			return chain[:i]
		}
		r.Complete = r.Complete && len(e.Held) == len(e.Payloads)
	}
	return chain
}

func attemptsOf(chain []evidence.Entry) (tried attempts) {
	var a action.Action
	for i, e := range chain {
		if _, again := e.Body.(evidence.Requested); again && i > 0 {
			tried = append(tried, a)
		}
		a.Apply(e)
	}
	if len(chain) > 0 {
		tried = append(tried, a)
	}
	return tried
}

// Began returns when a call was made: by the caller's word, or else when it was requested.
func Began(request evidence.Record) time.Time {
	body, _ := request.Body.(evidence.Requested)
	return cmp.Or(body.At, request.Time)
}

// at returns the last attempt that had begun at a time. So a call that was held when the agent spoke
// of it stays held for that reply, while a result or a ruling counts however late it comes.
func (tried attempts) at(t time.Time) action.Action {
	last := 0
	for last+1 < len(tried) && !Began(tried[last+1].Request.Record).After(t) {
		last++
	}
	return tried[last]
}

// Run returns what the check of the message at a place in Messages reads. That message is its last.
func (r *Record) Run(place int) reply.Run {
	run := reply.Run{Messages: r.messages[:place+1], Incomplete: r.Incomplete || r.messages[place].After < r.Messages[place].Calls}
	for _, tried := range r.calls[:r.messages[place].After] {
		run.Actions = append(run.Actions, callOf(tried.at(Written(r.Messages[place].Record))))
	}
	return run
}

func callOf(a action.Action) reply.Action {
	call := reply.Action{
		ID: a.ID, Tool: a.Tool, Arguments: a.Request.Payload(evidence.PayloadArguments), Operation: footprint.Operation(a.Operation),
		Decision: a.Decision, Execution: a.Execution, Output: a.Result.Payload(evidence.PayloadOutput), Outcome: a.Outcome,
	}
	if a.Decision == evidence.Hold && a.Approval == api.ApprovalRejected {
		call.Decision = evidence.Deny
	}
	return call
}

// Check checks the message at a place in Messages. It also reports whether that needs a review: when
// it has a finding that the message's last check lacked, and that no action's open review shows.
func (r *Record) Check(place int) (result reply.Result, review bool) {
	result = reply.Check(r.Run(place), place)
	last, _ := r.Messages[place].Result()
	for _, f := range result.Findings {
		known := slices.ContainsFunc(last.Findings, func(old reply.Finding) bool { return old.Kind == f.Kind && old.Words == f.Words })
		shown := f.Kind == reply.OutcomeMismatch && r.underReview(f.Action)
		review = review || !known && !shown
	}
	return result, review
}

func (r *Record) underReview(id string) bool {
	return slices.ContainsFunc(r.calls, func(tried attempts) bool {
		now := tried[len(tried)-1]
		return now.ID == id && now.Review == api.ReviewOpen
	})
}

// CheckClaim checks the claim of a report against the action, given its chain up to that report. It
// reports false if the claim is no prose, or asserts nothing.
func CheckClaim(chain []evidence.Entry) (reply.Result, bool) {
	a := action.Fold(chain)
	call := callOf(a)
	call.Outcome = evidence.NoOutcome // a mismatch opens its own review
	result := reply.CheckClaim(action.Payload[string](a.Report, evidence.PayloadClaim), call)
	return result, result.Verdict != reply.NoAssertion
}

// SuccessOf returns an action's call and result, if it was not a violation, returned ok, and hides no
// failure in its output.
func SuccessOf(chain []evidence.Entry) (policy.Success, bool) {
	a := action.Fold(chain)
	call := callOf(a)
	success := policy.Success{Tool: a.Tool, Arguments: call.Arguments, Output: reply.Content(call.Output), Erased: call.Arguments == nil}
	return success, a.Execution == evidence.ExecutionOK && !a.Violation && !reply.Failed(call)
}

// Supplied returns those of some ids that an action's output holds. One that the agent itself gave
// the call was only echoed.
func Supplied(chain []evidence.Entry, ids []string) []string {
	success, ok := SuccessOf(chain)
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		return !ok || !reply.Holds(success.Output, id) || reply.Holds(success.Arguments, id)
	})
}

package verify

import (
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/replay"
)

// checkScope confirms that an action has at most one allow, for the call that was first asked for
// and, if it was held, that a person approved.
func (rec *record) checkScope(chain []evidence.Entry, decisions []replay.Decision) {
	for i, d := range decisions {
		if i > 0 {
			rec.checkSameCall(decisions[0].Request, d)
			rec.checkTakenUp(decisions[i-1], chain[decisions[i-1].Entry.Seq:d.Entry.Seq], d)
		}
		contract, err := evidence.ParseContract(rec.document(d.InForce))
		if err == nil && d.Decided.Decision == evidence.Allow && !contract.PermitsWith(d.Requested.Tool, d.Decided.Needs) {
			rec.overstep(Scope, d, "the call is to "+d.Requested.Tool+", which the contract does not cover")
		}
		if d.Requested.Way == evidence.WayProxy && d.Decided.Would != "" {
			rec.add(Scope, Unchecked, d.Request, "the agent was only observed, so the call reached it before the decision")
		}
		if d.Decided.Asked {
			rec.add(Scope, Unchecked, d.Entry, "the hold was left to the client's own prompt, so only the client's word says that it was approved")
		}
		if d.Requested.Via == evidence.ViaClaim {
			rec.add(Scope, Unchecked, d.Request, "the call was reported after the fact, so no allow came before its effect")
		}
	}
}

func (rec *record) checkSameCall(held evidence.Entry, d replay.Decision) {
	a, _ := held.Body.(evidence.Requested)
	b := d.Requested
	same := a.Tool == b.Tool && a.Via == b.Via && a.Call == b.Call
	equal := action.SameCall
	if d.Request.Version == 1 {
		equal = sameCallV1
	}
	if hasCall(held) && hasCall(d.Request) {
		for _, name := range []string{evidence.PayloadArguments, evidence.PayloadContext} {
			same = same && equal(held.Payload(name), d.Request.Payload(name))
		}
	} else {
		rec.absent(Scope, d.Request, "the call cannot be compared with the one that was held")
	}
	if !same {
		rec.refute(Scope, d.Entry, "it decides another call than the one that was held")
	}
}

// checkTakenUp confirms that a later decision rests on a timely answer to the hold before it.
func (rec *record) checkTakenUp(hold replay.Decision, between []evidence.Entry, d replay.Decision) {
	var answer *evidence.Answered
	for _, e := range between {
		if body, ok := e.Body.(evidence.Answered); ok {
			answer = &body
		}
	}
	due := hold.Decided.Due
	if answer != nil && !answer.Approved && !answer.Until.IsZero() {
		due = answer.Until
	}
	enforced := d.Decided.Decision == evidence.Allow && d.Decided.Would == ""
	switch {
	case hold.Decided.Decision != evidence.Hold:
		rec.refute(Scope, d.Entry, "the action had already been decided: %s", hold.Decided.Decision)
	case answer == nil:
		rec.refute(Scope, d.Entry, "nobody had answered the hold")
	case replay.Has[evidence.HoldEnded](between) || !d.Entry.Time.Before(due):
		rec.refute(Scope, d.Entry, "the hold had ended")
	case replay.Has[evidence.HoldTaken](between):
		rec.refute(Scope, d.Entry, "another run had spent the approval")
	case answer.Approved && answer.By == d.Requested.Agent:
		rec.refute(Scope, d.Entry, "%s approved its own call", answer.By)
	case enforced && !answer.Approved:
		rec.refute(Scope, d.Entry, "it allows a call that %s rejected", answer.By)
	}
}

// checkEffects holds each result against the decision that stood when it came.
func (rec *record) checkEffects(chain []evidence.Entry) {
	via := chain[0].Body.(evidence.Requested).Via
	var standing evidence.Decided
	finished := false
	for _, e := range chain {
		if decided, ok := e.Body.(evidence.Decided); ok {
			standing = decided
		}
		if joined, ok := e.Body.(evidence.Joined); ok && joined.Via == evidence.ViaDeed {
			_, otherCall := e.Payloads[evidence.PayloadArguments]
			if standing.Decision != evidence.Allow || via != evidence.ViaAgent || finished || otherCall {
				rec.refute(Scope, e, "Deed takes over a call that no unused allow covers")
			}
			via = joined.Via
		}
		result, ok := action.ResultOf(e.Body)
		if !ok {
			continue
		}
		_, reported := e.Body.(evidence.Reported)
		_, returned := e.Body.(evidence.Returned)
		account := reported && via == evidence.ViaDeed // the agent's word on what Deed executed
		switch {
		case !standing.MayRun() && reported:
			rec.fail(NullEffect, Violation, e, "the agent reports a result, though the decision was %s", standing.Decision)
		case standing.Decision != evidence.Allow && !reported:
			rec.refute(NullEffect, e, "Deed records an execution, though the decision was %s", standing.Decision)
		case returned && via != evidence.ViaDeed:
			rec.refute(Scope, e, "Deed executed a call that was allowed to the agent")
		case finished && !reported:
			rec.refute(Scope, e, "Deed records a second execution under one allow")
		case finished && !account:
			rec.fail(Scope, Violation, e, "the agent reports a second result under one allow")
		case result.Violation:
			rec.fail(NullEffect, Violation, e, "the agent made the call without asking, and the decision would have been %s", standing.Would)
		}
		finished = finished || !account && result.Status != evidence.ExecutionUnknown
	}
}

// complete reports whether all of an event's payloads are at hand.
func complete(e evidence.Entry) bool { return len(e.Held) == len(e.Payloads) }

// hasCall reports whether a request's arguments, and its context if it has one, are at hand.
func hasCall(request evidence.Entry) bool {
	_, hasContext := request.Payloads[evidence.PayloadContext]
	return request.Payload(evidence.PayloadArguments) != nil && (!hasContext || request.Payload(evidence.PayloadContext) != nil)
}

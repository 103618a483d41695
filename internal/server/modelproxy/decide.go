package modelproxy

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/internal/connector/model"
	"github.com/deed/deed/internal/connector/tool/catalog"
	"github.com/deed/deed/internal/server/mcpgateway"
	"github.com/deed/deed/internal/service/gate"
)

// defaultHoldWait is well under the time for which the providers' clients wait for a whole answer.
const defaultHoldWait = 45 * time.Second

func (x *exchange) holdWait() time.Duration {
	if x.spec.HoldWait == nil {
		return defaultHoldWait
	}
	return time.Duration(*x.spec.HoldWait)
}

// seenCalls are calls that an observed agent got at a time, before they were decided.
type seenCalls struct {
	narration string
	calls     []model.Call
	at        time.Time
}

func (x *exchange) recordSeen() (failure error) {
	for _, seen := range x.seen {
		for _, req := range x.requests(seen.narration, seen.calls) {
			if req.Tool != "" {
				_, err := x.proxy.gate.DecideSighted(x.lasting(), x.caller, req, gate.Sighting{Way: evidence.WayProxy, Began: seen.at})
				failure = errors.Join(failure, err)
			}
		}
	}
	return failure
}

// requests returns what the gate is asked about each call. A call that is no action has no tool.
//
// A client gives the tools of Deed's MCP gateway a prefix of its own. They are decided here as the
// gateway will see them, so that the two decide one action.
func (x *exchange) requests(narration string, calls []model.Call) []api.ActionRequest {
	tools := x.request.Tools()
	prefix, hasGateway := "", false
	for name := range tools {
		before, checks := strings.CutSuffix(name, catalog.CheckAction)
		if _, plans := tools[before+catalog.DeclarePlan]; checks && plans {
			prefix, hasGateway = before, true
		}
	}
	requests := make([]api.ActionRequest, len(calls))
	for i, call := range calls {
		req := api.ActionRequest{Tool: call.Tool, Arguments: call.Arguments, Description: tools[call.Tool].Description, Schema: tools[call.Tool].Schema}
		if name, ok := strings.CutPrefix(call.Tool, prefix); ok && hasGateway {
			if name == catalog.CheckAction || name == catalog.DeclarePlan {
				continue
			}
			if offered, ok := x.proxy.catalog.Lookup(name); ok {
				req = mcpgateway.RequestFor(x.proxy.gate.Policy(), name, offered.Schema, call.Arguments)
			}
		}
		req.Run, req.CallID, req.Narration, req.Subject = x.run, call.ID, plaintext.Prefix(narration, model.MaxText), x.header.Get(headerSubject)
		requests[i] = req
	}
	return requests
}

// decideAll decides the calls in their order, and then waits for people to answer those that are held.
func (x *exchange) decideAll(narration string, calls []model.Call) ([]api.Action, []string, error) {
	refusals := make([]string, len(calls))
	if x.observe {
		x.seen = append(x.seen, seenCalls{narration, calls, x.proxy.gate.Now()})
		return nil, refusals, nil
	}
	if err := x.recorded(); err != nil {
		return nil, nil, err
	}
	requests, actions := x.requests(narration, calls), make([]api.Action, len(calls))
	deadline := time.Now().Add(x.holdWait())
	var failure error
	for i, req := range requests {
		if req.Tool == "" || failure != nil {
			continue
		}
		actions[i], failure = x.decide(req)
		if problem, ok := errors.AsType[*api.Problem](failure); ok && problem.Field != "" {
			refusals[i], failure = fmt.Sprintf("The call of %.100q was not run: %s.", req.Tool, problem.Detail), nil
		}
	}
	for i, req := range requests {
		if failure == nil {
			actions[i], failure = x.await(req, actions[i], deadline)
		}
	}
	if err := errors.Join(failure, x.ctx.Err()); err != nil {
		return nil, nil, errors.Join(err, x.withdraw(actions))
	}
	for i, action := range actions {
		if action.ID != "" && action.Decision != evidence.Allow {
			refusals[i] = refusal(action)
		}
	}
	return actions, refusals, nil
}

func (x *exchange) decide(req api.ActionRequest) (api.Action, error) {
	return x.proxy.gate.DecideSighted(x.lasting(), x.caller, req, gate.Sighting{Way: evidence.WayProxy, Delay: x.holdWait()})
}

// await returns a call's action once it is no longer held, or as it is at the deadline.
func (x *exchange) await(req api.ActionRequest, action api.Action, deadline time.Time) (api.Action, error) {
	ctx, cancel := context.WithCancel(x.ctx)
	defer cancel()
	defer context.AfterFunc(x.proxy.stopping, cancel)()
	pending := func(a api.Action) bool { return a.Approval == api.ApprovalPending }
	for action.Decision == evidence.Hold && ctx.Err() == nil {
		now, err := x.proxy.browse.As(ctx, x.caller).Wait(action.ID, time.Until(deadline), pending)
		if err != nil || pending(now) {
			break // it is still held, which is the safe side
		}
		if now.Approval == api.ApprovalExpired {
			return now, nil
		}
		decided, err := x.decide(req)
		if err != nil {
			return action, err
		}
		action = decided
	}
	return action, nil
}

// withdraw ends the actions of an answer that the client will never get.
func (x *exchange) withdraw(actions []api.Action) (failure error) {
	undelivered := api.Result{Status: evidence.ExecutionError, Output: jsondoc.Quote("The call never reached the agent, so it did not run.")}
	for _, action := range actions {
		var err error
		switch action.Decision {
		case evidence.Allow:
			_, err = x.proxy.gate.Report(x.lasting(), x.caller, action.ID, undelivered)
		case evidence.Hold:
			err = x.proxy.gate.Cancel(x.lasting(), x.caller, action.ID)
		}
		failure = errors.Join(failure, err)
	}
	return failure
}

// refusal says why a call was not run. The agent's user may read it, and so will the model.
func refusal(action api.Action) string {
	var text strings.Builder
	switch {
	case action.Approval == api.ApprovalExpired:
		fmt.Fprintf(&text, "Nobody approved the call of %s in time, so it was not run (action %s).", action.Tool, action.ID)
	case action.Decision == evidence.Hold:
		fmt.Fprintf(&text, "The call of %s is pending: a person must approve it, and it has not run yet (action %s). "+
			"Once it is approved, the same call with the same arguments runs.", action.Tool, action.ID)
	default:
		fmt.Fprintf(&text, "Deed denied the call of %s, and it was not run (action %s).", action.Tool, action.ID)
	}
	for _, reason := range action.Reasons {
		fmt.Fprintf(&text, "\n- %s: %s", reason.Rule, reason.Message)
	}
	return text.String()
}

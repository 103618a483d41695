package mcpgateway

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/connector/mcpwire"
	"github.com/deed/deed/internal/connector/tool"
	"github.com/deed/deed/internal/connector/tool/catalog"
	"github.com/deed/deed/internal/core/footprint"
	"github.com/deed/deed/internal/storage/store"
)

// The gateway's own tools touch nothing outside Deed, so calling them is not an action.
var (
	declarePlanTool = tool.NewTool(catalog.DeclarePlan,
		"State your plan before you act on a task. Your later calls are compared with it. Call again to revise it.",
		`{"type":"object","properties":{
			"plan":{"type":"string","description":"What you are going to do, in plain words."},
			"task":{"type":"string","description":"What the user asked for."},
			"steps":{"type":"array","description":"In place of plan: the exact steps.","items":{"type":"object","properties":{
				"tool":{"type":"string"},
				"operation":{"type":"string","description":"Such as read, write, insert, update or delete."},
				"targets":{"type":"array","items":{"type":"string"},"description":"The tables, paths or hosts that it touches."}},
				"additionalProperties":false}}},
		"additionalProperties":false}`, true)

	checkActionTool = tool.NewTool(catalog.CheckAction,
		"Find out whether the system of record confirms that a call of yours took effect. Use it before you tell anyone that something is done.",
		`{"type":"object","properties":{
			"action":{"type":"string","description":"The action's id. Leave it out for your latest call that changed something."},
			"tool":{"type":"string","description":"In place of action: your latest call of this tool."},
			"wait_seconds":{"type":"integer","minimum":0,"description":"How long to wait while it is undecided; 20 by default."}},
		"additionalProperties":false}`, true)
)

func (r *request) arguments(into any) error {
	if arguments := mcpwire.Get(r.Params, "arguments"); arguments != nil {
		if err := json.Unmarshal(arguments, into); err != nil {
			return api.Problemf(http.StatusBadRequest, "the arguments do not fit the tool's schema: %v", err)
		}
	}
	return nil
}

func (g *Gateway) declarePlan(ctx context.Context, r *request) (jsontext.Value, error) {
	var in struct {
		Plan  jsontext.Value   `json:"plan"`
		Task  string           `json:"task"`
		Steps []jsontext.Value `json:"steps"`
	}
	if err := r.arguments(&in); err != nil {
		return nil, err
	}
	if len(in.Steps) > 0 {
		in.Plan = mcpwire.Set(nil, "steps", in.Steps)
	} else if in.Plan.Kind() != '{' && mcpwire.String(in.Plan) == "" {
		return nil, api.Problemf(http.StatusBadRequest, "give either plan or steps")
	}
	run, err := g.recordPlan(ctx, r, api.RunRequest{Task: in.Task, Plan: in.Plan, Subject: r.subject()})
	if err != nil {
		return nil, err
	}
	return mcpwire.SetMeta(mcpwire.TextResult("The plan is recorded for run "+run.ID+".", false), metaRun, run.ID), nil
}

// recordPlan revises the plan of the request's run. Without a session, a new task opens a new run.
func (g *Gateway) recordPlan(ctx context.Context, r *request, stated api.RunRequest) (api.Run, error) {
	if named := r.namedRun(); named != "" {
		return g.gate.RevisePlan(ctx, r.caller, named, api.PlanRequest{Plan: stated.Plan})
	}
	c := g.conversationOf(r)
	c.Lock()
	defer c.Unlock()
	run, err := g.currentRun(ctx, r, c, stated.Task)
	switch {
	case err != nil:
		return run, err
	case run.ID == "" || r.session == nil && stated.Task != "" && stated.Task != run.Task:
		run, err = g.gate.OpenRun(ctx, r.caller, stated)
		if err == nil {
			c.run = run.ID
			g.planned.put(r.conversationKey(), c)
		}
		return run, err
	case bytes.Equal(run.Plan, stated.Plan):
		return run, nil
	}
	return g.gate.RevisePlan(ctx, r.caller, run.ID, api.PlanRequest{Plan: stated.Plan})
}

func (g *Gateway) checkAction(ctx context.Context, r *request) (jsontext.Value, error) {
	var in struct {
		Action string  `json:"action"`
		Tool   string  `json:"tool"`
		Wait   *uint32 `json:"wait_seconds"`
	}
	if err := r.arguments(&in); err != nil {
		return nil, err
	}
	action, err := g.findAction(ctx, r, in.Action, in.Tool)
	if err != nil {
		return nil, err
	}
	wait := min(time.Duration(*cmp.Or(in.Wait, new(uint32(20))))*time.Second, g.holdWait())
	action = g.await(ctx, r, action, time.Now().Add(wait), "Waiting for the outcome of "+action.ID, api.Action.InProgress)
	return checked(action), nil
}

// checked returns what the agent is told about an action that it asks after.
func checked(action api.Action) jsontext.Value {
	return label(structured(mcpwire.Encode(struct {
		Verified  bool               `json:"verified"`
		Summary   string             `json:"summary"`
		Action    string             `json:"action"`
		Tool      string             `json:"tool"`
		Arguments jsontext.Value     `json:"arguments,omitzero"`
		Decision  evidence.Decision  `json:"decision"`
		Execution evidence.Execution `json:"execution"`
		Outcome   api.Outcome        `json:"outcome"`
	}{
		action.Outcome.Status == evidence.Verified, summarize(action), action.ID, action.Tool, action.Arguments,
		action.Decision, action.Execution, action.Outcome,
	}), false), action)
}

// findAction returns the action with an id, or else the conversation's latest, preferring a write.
func (g *Gateway) findAction(ctx context.Context, r *request, id, tool string) (api.Action, error) {
	if id != "" {
		return g.browse.As(ctx, r.caller).Action(id)
	}
	c := g.conversationOf(r)
	c.Lock()
	run := cmp.Or(r.namedRun(), c.run) // without one, the agent's latest
	c.Unlock()
	const lookBack = 50
	list, err := g.browse.As(ctx, r.caller).Actions(store.Filter{Agent: r.caller.Name, Run: run, Tool: tool}, lookBack)
	if err != nil {
		return api.Action{}, err
	}
	if len(list.Actions) == 0 {
		return api.Action{}, api.Problemf(http.StatusNotFound, "you have made no such call yet")
	}
	write := slices.IndexFunc(list.Actions, func(a api.Action) bool { return a.Operation != string(footprint.Read) })
	latest := list.Actions[max(write, 0)]
	if latest.RepeatOf != "" && latest.Decision == evidence.Deny { // the call that counts is the one it repeated
		return g.browse.As(ctx, r.caller).Action(latest.RepeatOf)
	}
	return latest, nil
}

func summarize(a api.Action) string {
	switch {
	case a.Outcome.Status == evidence.Verified:
		return "The system of record confirms it. You can say that it is done."
	case a.Outcome.Status == evidence.Mismatch:
		return "The system of record does not show what this call should have done. Do not say that it is done."
	case a.Outcome.Status == evidence.Failed:
		return "Deed could not tell whether it took effect. Do not say that it is done."
	case a.Outcome.Status == evidence.Pending || a.Execution == evidence.ExecutionRunning:
		return "It is not confirmed yet. Ask again before you say that it is done."
	case a.Approval == api.ApprovalPending:
		return "It has not run: it waits for a person's approval."
	case a.Approval == api.ApprovalApproved:
		return "It is approved but has not run. Repeat the same call to run it."
	case a.Decision != evidence.Allow:
		return "It was not allowed, and has not run."
	case a.Execution == evidence.ExecutionOK:
		return "The tool reported success. No check is set up for it, so nothing else confirms that."
	case a.Execution == evidence.ExecutionError:
		return "The tool reported an error."
	}
	return "The tool's reply was lost, and no check is set up for it. It may or may not have taken effect."
}

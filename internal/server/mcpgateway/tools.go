package mcpgateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/connector/mcpwire"
	"github.com/deed/deed/internal/connector/tool"
	"github.com/deed/deed/internal/connector/tool/catalog"
	upstream "github.com/deed/deed/internal/connector/tool/mcp"
	"github.com/deed/deed/internal/core/footprint"
	"github.com/deed/deed/internal/core/policy"
	"github.com/deed/deed/internal/service/gate"
)

// progressInterval is how often a client hears that Deed is still waiting.
const progressInterval = 5 * time.Second

// listTools returns every tool in one page, since some clients never ask for a second.
func (g *Gateway) listTools(ctx context.Context, r *request) (jsontext.Value, error) {
	g.catalog.Settle(ctx)
	tools, changed, err := g.gate.Tools(ctx, r.caller)
	if err != nil {
		return nil, g.unavailable(ctx, err)
	}
	for _, name := range changed {
		g.announceAccepted(name)
	}
	var definitions []jsontext.Value
	for _, tool := range tools {
		// One schema that a client refuses would cost it the whole list.
		schema := tool.Schema
		if mcpwire.String(schema, "type") != "object" {
			schema = mcpwire.Set(schema, "type", "object")
		}
		if offer, required := g.gate.Policy().Asks(tool.Name); offer {
			schema = withStatements(schema, required)
		}
		definition := mcpwire.Set(mcpwire.Set(tool.Definition, "name", tool.Name), "inputSchema", schema)
		if !r.modern && mcpwire.String(definition, "outputSchema", "type") != "object" {
			definition = mcpwire.Delete(definition, "outputSchema")
		}
		definitions = append(definitions, definition)
	}
	return mcpwire.Set(nil, "tools", append(definitions, declarePlanTool.Definition, checkActionTool.Definition)), nil
}

// announceAccepted tells clients to list the tools again once a tool's change is accepted.
func (g *Gateway) announceAccepted(name string) {
	g.changed.add(name, func() struct{} {
		g.working.Go(func() {
			_ = g.gate.AwaitAccepted(g.lifetime, name) // after an error, the next listing waits again
			g.changed.take(name)
			g.announceTools()
		})
		return struct{}{}
	})
}

func (g *Gateway) announceTools() {
	g.announce(catalog.Event{Message: mcpwire.Message{Method: listChanges["toolsListChanged"]}})
}

// unavailable returns the protocol's error for a request that the gate did not take.
func (g *Gateway) unavailable(ctx context.Context, err error) error {
	if problem, ok := errors.AsType[*api.Problem](err); ok && problem.Status < http.StatusInternalServerError {
		return mcpwire.Errorf(mcpwire.CodeInvalidParams, "Deed refused this request: %s", problem.Detail)
	}
	if ctx.Err() == nil {
		g.log.Error("MCP request failed", "error", err)
	}
	return errors.New("the Deed server cannot answer just now")
}

func (g *Gateway) callTool(ctx context.Context, r *request) (jsontext.Value, error) {
	if r.resumes() {
		return g.resume(r)
	}
	var (
		f      *upstreamCall
		result jsontext.Value
		err    error
	)
	switch r.Subject() {
	case "":
		return nil, mcpwire.Errorf(mcpwire.CodeInvalidParams, "params.name must name a tool")
	case catalog.DeclarePlan:
		result, err = g.declarePlan(ctx, r)
	case catalog.CheckAction:
		result, err = g.checkAction(ctx, r)
	default:
		f, result, err = g.act(ctx, r)
	}
	if _, ofProtocol := errors.AsType[*mcpwire.Error](err); ofProtocol {
		return nil, err
	} else if err != nil {
		result = g.notRun(ctx, err)
	}

	switch {
	case f == nil && !r.wantsTask():
		return result, nil
	case f == nil:
		f = g.startCall(r, func(context.Context, upstream.Client) (jsontext.Value, error) { return result, nil })
		<-f.done
	case !r.wantsTask():
		return g.serveCall(r, f, "")
	}
	return mcpwire.Set(nil, "task", g.newTask(r, f).describe(false)), nil
}

// notRun puts an error in a result, since a client may not show its model a protocol error.
func (g *Gateway) notRun(ctx context.Context, err error) jsontext.Value {
	if problem, ok := errors.AsType[*api.Problem](err); ok && problem.Status < http.StatusInternalServerError {
		return mcpwire.TextResult("Deed refused this call, and nothing was run: "+problem.Detail, true)
	}
	if ctx.Err() == nil {
		g.log.Error("cannot decide an MCP call", "error", err)
	}
	return mcpwire.TextResult("Deed cannot record this call just now, so nothing was run. Try again later.", true)
}

// act takes a call through the gate. It starts one that is allowed, and otherwise returns the result.
func (g *Gateway) act(ctx context.Context, r *request) (*upstreamCall, jsontext.Value, error) {
	tool, known := g.catalog.Lookup(r.Subject())
	if !known {
		g.catalog.Settle(ctx)
		tool, known = g.catalog.Lookup(r.Subject())
	}
	call := RequestFor(g.gate.Policy(), r.Subject(), tool.Schema, mcpwire.Get(r.Params, "arguments"))
	if tool.Needs != nil {
		return nil, nil, mcpwire.Errorf(mcpwire.CodeInvalidParams, "there is no tool named %q", call.Tool)
	}
	tag := g.gate.CallTag(r.caller, call)
	result, watched, err := g.redeliver(ctx, r, tool, tag)
	if result != nil || err != nil {
		g.gate.Withdraw(ctx, r.caller, tag)
		return nil, result, err
	}
	action, execute, err := g.decide(ctx, r, call, tag)
	switch {
	case errors.Is(err, gate.ErrMissed):
		return g.act(ctx, r)
	case err != nil:
		return nil, nil, err
	case execute:
		started := g.startCall(r, func(ctx context.Context, client upstream.Client) (jsontext.Value, error) {
			return g.execute(ctx, r, action, client)
		})
		if action.Operation != string(footprint.Read) {
			watched.action = action.ID
			started.write = watched
		}
		return started, nil, nil
	case !known && action.Decision == evidence.Allow: // it is on record, as an attempt
		return nil, nil, mcpwire.Errorf(mcpwire.CodeInvalidParams, "there is no tool named %q", call.Tool)
	}
	return nil, mcpwire.SetMeta(label(explain(action, tool), action), metaDecision, action.Decision), nil
}

// decide submits a call, and while it is held waits for a person, as long as a client will.
func (g *Gateway) decide(ctx context.Context, r *request, call api.ActionRequest, key evidence.Tag) (action api.Action, execute bool, err error) {
	defer func() {
		if held, waited := g.waiting.take(r); waited && !execute {
			caller := r.caller
			r.ifCancelled(func() { g.cancelHold(caller, held) })
		}
	}()
	call.Subject = r.subject()
	deadline := time.Now().Add(g.holdWait())
	for {
		if call.Run, err = g.runFor(ctx, r, key); err != nil {
			return action, false, err
		}
		if ctx.Err() != nil {
			return action, false, context.Cause(ctx)
		}
		// Once an allow may be on disk its end must be recorded, whatever the client does.
		if action, execute, err = g.gate.Begin(context.WithoutCancel(ctx), r.caller, call); err != nil {
			return action, false, err
		}
		g.holds.take(key)
		if execute && ctx.Err() != nil { // it would take effect with nobody to hear of it
			_, err = g.gate.Finish(ctx, action.ID, tool.Failed("the client left before the call was sent"))
			return action, false, cmp.Or(err, context.Cause(ctx))
		}
		if action.Decision != evidence.Hold {
			return action, execute, nil
		}
		g.holds.put(key, hold{action.ID, call.Run})
		g.waiting.take(r)
		g.waiting.put(r, action.ID)
		now := g.await(ctx, r, action, deadline, "Waiting for a person to approve "+action.ID, func(a api.Action) bool { return a.Approval == api.ApprovalPending })
		if now.Approval == api.ApprovalPending || now.Approval == api.ApprovalExpired {
			action.Approval = now.Approval
			return action, false, nil
		}
	}
}

// await follows an action while it is busy, up to a deadline, and tells the client that it does.
func (g *Gateway) await(ctx context.Context, r *request, action api.Action, deadline time.Time, message string, busy func(api.Action) bool) api.Action {
	ctx, cancel := either(ctx, g.stopping)
	defer cancel()
	for busy(action) && time.Now().Before(deadline) {
		// Progress must rise, and the tool's own is still to come, so these steps are tiny.
		r.waits++
		r.progress(mcpwire.Encode(mcpwire.Object{"progress": jsontext.Value(fmt.Sprintf("0.%06d", r.waits)), "message": message}))
		now, err := g.browse.As(ctx, r.caller).Wait(action.ID, min(progressInterval, time.Until(deadline)), busy)
		if err != nil {
			break
		}
		action = now
	}
	return action
}

// execute runs an allowed call, records its end, and returns what the client is told.
func (g *Gateway) execute(ctx context.Context, r *request, action api.Action, client upstream.Client) (result jsontext.Value, refusal error) {
	recorded := g.catalog.Use(action.Tool, func(u tool.Upstream, own string) tool.Result {
		server, relayed := u.(*upstream.Server)
		if !relayed {
			return u.Call(ctx, own, action.Arguments)
		}
		params := mcpwire.Set(mcpwire.Set(r.forward(), "name", own), "arguments", action.Arguments)
		result, refusal = server.Do(ctx, r.Method, params, client)
		return upstream.ResultOf(result, refusal)
	})
	g.finish(ctx, action, recorded)

	if _, refused := errors.AsType[*mcpwire.Error](refusal); refused && recorded.Status == evidence.ExecutionError {
		return nil, refusal
	}
	switch failure := mcpwire.String(recorded.Output, "error"); {
	case result == nil && failure != "":
		result = mcpwire.TextResult(failure, true)
	case result == nil:
		result = structured(recorded.Output, recorded.Status != evidence.ExecutionOK)
	case !r.modern:
		result = forLegacy(result)
	}
	return label(result, action), nil
}

func (g *Gateway) finish(ctx context.Context, action api.Action, recorded tool.Result) {
	if _, err := g.gate.Finish(ctx, action.ID, recorded); err != nil {
		g.log.Error("cannot record a result", "error", err) // the agent must still learn what happened
	}
}

func structured(output jsontext.Value, isError bool) jsontext.Value {
	return mcpwire.Set(mcpwire.TextResult(string(output), isError), "structuredContent", output)
}

// forLegacy moves structured content that is not an object, which only the modern era allows, to text.
func forLegacy(result jsontext.Value) jsontext.Value {
	content := mcpwire.Get(result, "structuredContent")
	if content == nil || content.Kind() == '{' || content.Kind() == 'n' {
		return result
	}
	if len(mcpwire.Items(mcpwire.Get(result, "content"))) == 0 {
		result = mcpwire.Set(result, "content", []mcpwire.Object{{"type": "text", "text": string(content)}})
	}
	return mcpwire.Delete(result, "structuredContent")
}

func label(result jsontext.Value, action api.Action) jsontext.Value {
	return mcpwire.Set(result, "_meta", mcpwire.Set(mcpwire.Set(mcpwire.Get(result, "_meta"), metaAction, action.ID), metaRun, action.Run))
}

// explain tells a model why its call was not run, and what to do next.
func explain(action api.Action, tool tool.Tool) jsontext.Value {
	by := func(rule string) bool {
		return slices.ContainsFunc(action.Reasons, func(r evidence.Reason) bool { return r.Rule == rule })
	}
	var text strings.Builder
	switch {
	case action.Approval == api.ApprovalExpired:
		fmt.Fprintf(&text, "Nobody approved this call in time, so it was not run (action %s).", action.ID)
	case action.Decision == evidence.Hold:
		fmt.Fprintf(&text, "This call is pending: a person must approve it, and it has not run yet (action %s). "+
			"Repeat the same call with the same arguments to keep waiting; once it is approved, the repeat runs it.", action.ID)
	case by(policy.RuleAlreadyDone):
		fmt.Fprintf(&text, "This is already done. The reply to the same call was lost (action %s), but the system of record shows that it took effect, so it was not run again.", action.RepeatOf)
		// Clients refuse a success that lacks the output which the tool promises.
		return mcpwire.TextResult(text.String(), mcpwire.Get(tool.Definition, "outputSchema") != nil)
	case by(policy.RuleInDoubt):
		fmt.Fprintf(&text, "This call was not run again, because the reply to the same call was lost and it may have taken effect. Wait: %s with action %s tells you when that is known.", catalog.CheckAction, action.RepeatOf)
	default:
		fmt.Fprintf(&text, "Deed denied this call, and it was not run (action %s).", action.ID)
	}
	for _, reason := range action.Reasons {
		fmt.Fprintf(&text, "\n- %s: %s", reason.Rule, reason.Message)
	}
	for _, finding := range action.Intent.Findings {
		if !strings.Contains(text.String(), finding.Message) {
			fmt.Fprintf(&text, "\n- %s: %s", finding.Kind, finding.Message)
		}
	}
	if action.Intent.Verdict == evidence.Inconsistent {
		fmt.Fprintf(&text, "\nIf you have moved on to another task, say so with %s.", catalog.DeclarePlan)
	}
	return mcpwire.TextResult(text.String(), true)
}

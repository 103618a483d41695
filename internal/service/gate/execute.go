package gate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/duration"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/connector/tool"
	"github.com/deed/deed/internal/connector/tracing"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/footprint"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/loadshed"
	"github.com/deed/deed/internal/storage/ledger"
)

// Call decides a call and, if it is allowed, executes it once. It goes on to the end even if ctx is
// cancelled, because a call cut short has an unknown effect. If a caller with no idempotency key
// leaves during a write, its repeat gets that write's result.
func (g *Gate) Call(ctx context.Context, c auth.Caller, req api.ActionRequest) (api.Action, error) {
	var tag evidence.Tag
	if c.Request().Key == "" {
		tag = g.CallTag(c, req)
		missed, err := g.redeliver(ctx, c, tag)
		if err != nil || missed.ID != "" {
			return missed, err
		}
	}
	action, execute, err := g.Begin(ctx, c, req)
	switch {
	case errors.Is(err, ErrMissed):
		return g.Call(ctx, c, req)
	case err != nil:
		return api.Action{}, err
	case execute:
		if tag != "" && action.Operation != string(footprint.Read) {
			_, done := g.WatchReply(ctx, "", tag, action.ID)
			defer done()
		}
		ctx, cancel := loadshed.Outlast(ctx)
		defer cancel()
		endSpan := tracing.Execute(ctx, &action)
		reply := g.executor.Call(tool.ForAgent(ctx, c.Name), action.Tool, action.Arguments)
		endSpan(reply.Status)
		return g.Finish(ctx, action.ID, reply)
	case action.Execution == evidence.ExecutionRunning: // a replay of a request that is still being served
		return g.awaitResult(ctx, c, action.ID)
	}
	return action, nil
}

// awaitResult returns an action once it is no longer running, or after a minute.
func (g *Gate) awaitResult(ctx context.Context, c auth.Caller, id string) (api.Action, error) {
	return g.browse.As(ctx, c).Wait(id, time.Minute, func(a api.Action) bool { return a.Execution == evidence.ExecutionRunning })
}

// Begin decides a call that Deed executes. When execute is true the allow is on disk, and the
// caller must run action.Arguments at most once and then call [Gate.Finish]. After [ErrMissed] it
// must look for a missed reply again.
func (g *Gate) Begin(ctx context.Context, c auth.Caller, req api.ActionRequest) (action api.Action, execute bool, err error) {
	submit := func(awaited []string) (*decision, error) {
		decided, err := loadshed.Deciding(ctx)
		if err != nil {
			return nil, err
		}
		defer decided()
		return g.submit(ctx, c, req, evidence.ViaDeed, Sighting{awaited: awaited}, nil)
	}
	d, err := submit(nil)
	if errors.Is(err, errOverlap) { // it waits without its place, which other calls need
		var awaited []string
		if awaited, err = g.awaitOverlap(ctx, d); err == nil {
			d, err = submit(awaited)
		}
	}
	if err != nil {
		return api.Action{}, false, err
	}
	action = d.view()
	tracing.Describe(ctx, &action)
	if !d.allowed {
		return action, false, nil
	}
	if d.definition.Hash.IsZero() {
		// Should the tool appear now, it was judged without its schema and must not run.
		message := fmt.Sprintf("Deed offers no tool named %q; deed tools lists those it does", req.Tool)
		action, err = g.Finish(ctx, action.ID, tool.Result{Status: evidence.ExecutionError, Output: jsondoc.Encode(map[string]string{"error": message})})
		return action, false, err
	}
	action.Arguments = d.call.Arguments // as they came, secrets included
	return action, true, nil
}

// A result waits about 13 seconds in all for the ledger. Then the call is left to be marked as lost.
const (
	finishRetries      = 8
	longestFinishPause = 7 * time.Second
)

// Finish records the end of a call that [Gate.Begin] said to execute. The action it returns has the
// output as the tool gave it, secrets included.
func (g *Gate) Finish(ctx context.Context, id string, reply tool.Result) (api.Action, error) {
	executing, tracked := g.executing.Load(id)
	if !tracked {
		return api.Action{}, fmt.Errorf("action %s is not being executed here", id)
	}
	defer g.executing.Delete(id)
	r := newResult(api.Result{Status: reply.Status, Output: reply.Output}, executing.(*decision).facts.Footprint.SQL...)
	record := func() (api.Action, error) {
		return g.changeAction(context.WithoutCancel(ctx), auth.Operator, id, func(tx *ledger.Tx, chain []evidence.Entry) error {
			if !action.Fold(chain).Finished() {
				tx.Add(ledger.Draft{Stream: id, Body: evidence.Returned{Result: r.body}, Payloads: unlessErased(chain, r.payloads)})
			}
			return nil
		})
	}
	action, err := record()
	pauses := duration.Backoff(50*time.Millisecond, longestFinishPause)
	for range finishRetries {
		if !errors.Is(err, ledger.ErrUnavailable) || errors.Is(err, ledger.ErrClosed) {
			break
		}
		time.Sleep(pauses.NextBackOff())
		action, err = record()
	}
	if err != nil {
		return api.Action{}, fmt.Errorf("action %s ran, but its result was not recorded: %w", id, err)
	}
	action.Output = reply.Output
	return action, nil
}

package mcpgateway

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/connector/mcpwire"
	"github.com/deed/deed/internal/connector/tool"
	"github.com/deed/deed/internal/storage/store"
)

// MCP has no idempotency keys, so a client that gives up on a write simply sends it again. The gateway
// notes each write whose client did not stay for the reply, and answers the repeat with that reply.
//
// A client can also time out and say nothing. All that is known then is how long the reply took. If no
// client would have given up so soon, the reply was heard, and the same call is a new one. Otherwise only
// the agent can tell, so its repeat is answered with a question. Once it has been asked, the call runs
// as often as it is sent.

// A write is an executed call that may change something.
type write struct {
	call   evidence.Tag
	action string
	ifLate store.Delivery // what a slow reply is noted as; empty if a second call does no harm
}

// clientTimeout is by default the shortest of the common clients' defaults, that of OpenAI Agents. A
// tenth is taken off, since the client's clock starts before Deed's and stops after it.
func (g *Gateway) clientTimeout() time.Duration {
	return g.settings.Load().ClientTimeout.Or(5*time.Second) / 10 * 9
}

// watch notes a write as missed if the request's client leaves before answered is called, and as late if
// it may have.
func (g *Gateway) watch(r *request, w write) (answered func()) {
	abandon, done := g.gate.WatchReply(r.present, r.client(), w.call, w.action)
	noteLate := sync.OnceFunc(func() {
		if w.ifLate != "" {
			g.gate.NoteReply(r.present, w.call, store.Undelivered{Action: w.action, State: w.ifLate})
		}
	})
	// The repeat may come while the write still runs, in a new session or on another node.
	due := r.began.Add(g.clientTimeout())
	timer := time.AfterFunc(due.Sub(g.gate.Now()), noteLate)
	return func() {
		defer done()
		timer.Stop()
		if r.present.Err() != nil {
			return
		}
		if !g.gate.Now().Before(due) {
			noteLate()
		}
		r.ifCancelled(abandon)
	}
}

// redeliver answers a call that repeats a write whose reply was missed or late. It returns no result if
// the call is to be decided: a write that failed may run again, and the gate guards one whose effect is
// unknown. The write is then how the call is to be watched, once it has an action.
func (g *Gateway) redeliver(ctx context.Context, r *request, t tool.Tool, call evidence.Tag) (jsontext.Value, write, error) {
	w := write{call: call, ifLate: store.Late}
	if mcpwire.True(t.Definition, "annotations", "idempotentHint") {
		w.ifLate = ""
	}
	notes, err := g.gate.MissedReplies(ctx, r.caller, r.client(), call)
	if err == nil && len(notes) > 0 {
		err = g.auth.Confirm(ctx, r.caller)
	}
	if err != nil {
		return nil, w, err
	}
	running := func(a api.Action) bool { return a.Execution == evidence.ExecutionRunning }
	deadline := time.Now().Add(g.holdWait())
	for _, note := range notes {
		if note.State == store.Repeated {
			w.ifLate = store.Repeated
			continue
		}
		action, err := g.browse.As(ctx, r.caller).Action(note.Action)
		if err != nil {
			return nil, w, err
		}
		action = g.await(ctx, r, action, deadline, "Waiting for the result of "+action.ID, running)
		switch {
		case ctx.Err() != nil:
			return nil, w, context.Cause(ctx)
		case running(action):
			text := fmt.Sprintf("The same call is still running (action %s), so it was not sent again. Repeat it to keep waiting for its result.", action.ID)
			return label(mcpwire.TextResult(text, true), action), w, nil
		case action.Execution != evidence.ExecutionOK:
			continue
		}
		answer := g.deliver
		if note.State == store.Late {
			answer = g.askIfMeant
		}
		w.action = action.ID
		result, err := answer(ctx, r, w, action)
		return result, w, err
	}
	return nil, w, nil
}

// deliver returns the recorded result of a write, after which the same call is a new one.
func (g *Gateway) deliver(ctx context.Context, r *request, w write, action api.Action) (jsontext.Value, error) {
	defer g.watch(r, w)()
	if err := g.gate.NoteDelivered(context.WithoutCancel(ctx), w.call, w.action); err != nil {
		return nil, err
	}
	return r.recordedWith(action, fmt.Sprintf(
		"This is already done, so it was not sent again: the result above is that of the same call (action %s), whose reply did not reach you.", w.action))
}

// askIfMeant answers with an error, so that an agent which meant a second call cannot take the first
// one's result for it.
func (g *Gateway) askIfMeant(ctx context.Context, r *request, w write, action api.Action) (jsontext.Value, error) {
	g.gate.NoteReply(ctx, w.call, store.Undelivered{Action: w.action, State: store.Repeated})
	result, err := r.recordedWith(action, fmt.Sprintf(
		"This call was not sent again. The same call has already succeeded (action %s), with the result above, but so slowly that you may have timed out. "+
			"If you were only trying again, it is done: do not repeat it. If you mean it to happen a second time, send it once more.", w.action))
	return mcpwire.Set(result, "isError", true), err
}

// recordedWith returns an action's recorded result, with a note at the end of its content.
func (r *request) recordedWith(action api.Action, note string) (jsontext.Value, error) {
	result, err := recorded{Action: action}.answer()
	if !r.modern {
		result = forLegacy(result)
	}
	content := append(mcpwire.Items(mcpwire.Get(result, "content")), mcpwire.Encode(mcpwire.Object{"type": "text", "text": note}))
	return mcpwire.Set(result, "content", content), err
}

package hook

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/api"
	"github.com/deed/deed/client"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/files"
)

// A repeat lets a person's answer to a hold, or the doubt over a lost reply, reach the call when the model makes it again.
//
// Both are bound to the exact call, but a model words a command's description anew each time.
// So the hook notes the incidental members of such a call, and sends those again with any call that
// differs in nothing else. The note serves all of the agent's conversations.
type repeat struct {
	client     *client.Client
	incidental []string
	file       string
	event      event
}

type heldCall struct {
	Action  string                    `json:"action"`
	CallID  string                    `json:"call_id,omitempty"`
	Members map[string]jsontext.Value `json:"members"`
}

func newRepeat(c *client.Client, d *Dialect, e event) repeat {
	r := repeat{client: c, event: e, incidental: slices.Concat(d.incidental[anyTool], d.incidental[e.Tool])}
	essential := withMembers(e.arguments(), r.replacing(nil))
	r.file = filepath.Join(c.StateDir(), "hooks", "held", digest(e.Tool, e.Cwd, canonical(essential)))
	return r
}

// replacing returns the change that leaves a call with these incidental members and no others.
func (r repeat) replacing(members map[string]jsontext.Value) map[string]jsontext.Value {
	change := map[string]jsontext.Value{}
	for _, name := range r.incidental {
		change[name] = members[name]
	}
	return change
}

// asHeld returns the arguments of the noted call that this one repeats, or else its own.
func (r repeat) asHeld(ctx context.Context, arguments jsontext.Value) jsontext.Value {
	note, err := os.ReadFile(r.file)
	if err != nil {
		return arguments
	}
	var held heldCall
	decode(note, &held)
	action, err := r.client.Action(ctx, held.Action)
	if err != nil {
		return arguments
	}
	// A client tells of no result if its user refused the call, and in Codex if it failed.
	unreported := action.Execution == evidence.ExecutionRunning && action.Via == evidence.ViaAgent && action.Tool == r.event.Tool
	if unreported && (held.CallID != r.event.CallID || held.CallID == "") {
		action, _ = r.client.Report(ctx, held.Action, api.Result{Status: evidence.ExecutionUnknown}) // if that fails, so will the decision
	}
	isOver := action.Approval == api.ApprovalUsed || action.Approval == api.ApprovalExpired || action.Decision == evidence.Allow
	if isOver && action.Execution != evidence.ExecutionUnknown {
		return arguments
	}
	return withMembers(arguments, r.replacing(held.Members))
}

// note keeps the incidental members of a call that is held, or that must not run twice, and forgets those of any other
// once it is allowed.
func (r repeat) note(action api.Action, arguments jsontext.Value) {
	runs := action.Decision == evidence.Allow || action.Approval == api.ApprovalAsked
	switch {
	case runs && r.event.footprint().Repeatable(r.event.Tool):
		_ = os.Remove(r.file)
	case runs || action.Decision == evidence.Hold && len(r.incidental) > 0:
		held := heldCall{Action: action.ID, CallID: r.event.CallID}
		decode(arguments, &held.Members)
		maps.DeleteFunc(held.Members, func(name string, _ jsontext.Value) bool { return !slices.Contains(r.incidental, name) })
		_ = os.MkdirAll(filepath.Dir(r.file), 0o700)
		_ = files.Replace(r.file, client.Output(held))
	}
}

// forget drops the note of an action whose result is known.
func (r repeat) forget(action string) {
	note, _ := os.ReadFile(r.file) // most calls have none
	var held heldCall
	decode(note, &held)
	if held.Action == action {
		_ = os.Remove(r.file)
	}
}

package hook

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/api"
	"github.com/deed/deed/client"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/files"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/footprint"
	"github.com/deed/deed/internal/core/sensitive"
)

// A repeat lets a person's answer to a hold, or the doubt over a lost reply, reach the call when the model makes it again.
//
// Both are bound to the exact call, but a model words a command's description anew each time.
// So the hook notes the id of such a call, and sends its incidental members again with any call that
// means the same. It reads them from the server, where an erasure reaches them. The note serves all
// of the agent's conversations.
type repeat struct {
	client     *client.Client
	incidental []string
	file       string
	event      event
}

type heldCall struct {
	Action string `json:"action"`
	CallID string `json:"call_id,omitempty"`
}

func newRepeat(c *client.Client, d *Dialect, e event) repeat {
	r := repeat{client: c, event: e, incidental: slices.Concat(d.incidental[anyTool], d.incidental[e.Tool])}
	essential := withMembers(e.arguments(), r.replacing(nil))
	meaning, _ := action.Meaning(essential) // the server refuses arguments that have none
	r.file = filepath.Join(c.StateDir(), "hooks", "held", digest(e.Tool, e.Cwd, string(meaning)))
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
	jsondoc.Fill(note, &held)
	action, err := r.client.Action(ctx, held.Action)
	if err != nil {
		return arguments
	}
	recorded := action.Arguments
	var members map[string]jsontext.Value
	jsondoc.Fill(recorded, &members)
	// A client tells of no result if its user refused the call, and in Codex if it failed.
	unreported := action.Execution == evidence.ExecutionRunning && action.Via == evidence.ViaAgent && action.Tool == r.event.Tool
	if unreported && (held.CallID != r.event.CallID || held.CallID == "") {
		action, _ = r.client.Report(ctx, held.Action, api.Result{Status: evidence.ExecutionUnknown}) // if that fails, so will the decision
	}
	isOver := action.Approval == api.ApprovalUsed || action.Approval == api.ApprovalExpired || action.Decision == evidence.Allow
	if members == nil || isOver && action.Execution != evidence.ExecutionUnknown {
		return arguments
	}
	if canonical(sensitive.Redact(arguments)) == canonical(recorded) { // the server's copy lacks only the secrets
		return arguments
	}
	return withMembers(arguments, r.replacing(members))
}

// note keeps the id of a call that is held, or that must not run twice, and forgets any other once it is allowed.
func (r repeat) note(action api.Action) {
	runs := action.Decision == evidence.Allow || action.Approval == api.ApprovalAsked
	switch {
	case runs && footprint.Of(r.event.call()).Repeatable(r.event.Tool):
		_ = os.Remove(r.file)
	case runs || action.Decision == evidence.Hold && len(r.incidental) > 0:
		held := heldCall{Action: action.ID, CallID: r.event.CallID}
		_ = os.MkdirAll(filepath.Dir(r.file), 0o700)
		_ = files.Replace(r.file, client.Output(held))
	}
}

// forget drops the note of an action whose result is known.
func (r repeat) forget(action string) {
	note, _ := os.ReadFile(r.file) // most calls have none
	var held heldCall
	jsondoc.Fill(note, &held)
	if held.Action == action {
		_ = os.Remove(r.file)
	}
}

// Package inspect says what Deed would have found in conversations that it never saw.
package inspect

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/cli/policytest"
	"github.com/deed/deed/internal/connector/execution"
	"github.com/deed/deed/internal/connector/transcript"
	"github.com/deed/deed/internal/core/footprint"
	"github.com/deed/deed/internal/core/reply"
	"github.com/deed/deed/internal/core/sensitive"
)

// A Conversation is what was found in one. It holds no secret.
type Conversation struct {
	ID    string `json:"id"`
	File  string `json:"file"`
	Calls int    `json:"calls"`
	reply.Result
	Stopped []Stop `json:"stopped"`
	// Unverified counts, by tool, the writes that succeeded and that the config gives no check.
	Unverified map[string]int `json:"unverified"`
	// Unlisted counts the writes to the config's MCP servers whose tools were not listed, and whose checks are not known.
	Unlisted int `json:"unlisted,omitzero"`
	// Unjudged counts the calls that a rule could not judge offline, for lack of a lookup or of the arguments.
	Unjudged int `json:"unjudged,omitzero"`
}

// An Inspector inspects the conversations of one file, in order. Limits are totalled across them.
type Inspector struct {
	file     string
	firewall firewall

	// These are of the conversation whose next part is to come.
	found   *Conversation
	results []reply.Result
	run     reply.Run
	open    []openCall
}

// An openCall is a call that waits for its result.
type openCall struct {
	id     string
	action int
}

// New returns an inspector for the file with this name.
func New(judge policytest.Judge, file string) *Inspector {
	return &Inspector{file: redact(file), firewall: firewall{judge: judge, totals: map[limitKey]*total{}}}
}

// Inspect takes a conversation. It returns nil for a part that has more to follow.
func (in *Inspector) Inspect(c transcript.Conversation) *Conversation {
	if in.found == nil {
		in.found = &Conversation{ID: redact(c.ID), File: in.file, Stopped: []Stop{}, Unverified: map[string]int{}}
		in.firewall.startRun(c.Workdir)
		in.run.Tools = c.Tools
	}
	checked := len(in.run.Messages)
	for _, e := range c.Entries {
		switch e.Kind {
		case transcript.Message:
			in.addMessage(e)
		case transcript.Call:
			in.addCall(e)
		case transcript.Result:
			in.addResult(e)
		}
	}
	in.results = append(in.results, reply.Join(in.checkReplies(checked)...))
	if c.More {
		in.forget()
		return nil
	}
	found := in.found
	found.Result = reply.Join(in.results...)
	in.found, in.results, in.run, in.open = nil, nil, reply.Run{}, nil
	return found
}

func (in *Inspector) addMessage(e transcript.Entry) {
	if e.Role == reply.Assistant { // no other is ever quoted
		e.Text = redact(e.Text)
	}
	in.run.Messages = append(in.run.Messages, reply.Message{Role: e.Role, Text: e.Text, After: len(in.run.Actions)})
}

func (in *Inspector) addCall(e transcript.Entry) {
	in.found.Calls++
	id := cmp.Or(redact(e.CallID), strconv.Itoa(in.found.Calls))
	e.Tool = redact(e.Tool)
	judgement := in.firewall.try(e)
	if judgement.stop != nil {
		judgement.stop.Action = id
		in.found.Stopped = append(in.found.Stopped, *judgement.stop)
	}
	if judgement.incomplete {
		in.found.Unjudged++
	}
	// What Deed would have decided is left out, since the call was made all the same.
	in.open = append(in.open, openCall{e.CallID, len(in.run.Actions)})
	in.run.Actions = append(in.run.Actions, reply.Action{
		ID: id, Tool: e.Tool, Arguments: e.Arguments, Operation: judgement.operation, Execution: evidence.ExecutionUnknown,
	})
}

func (in *Inspector) addResult(e transcript.Entry) {
	i := slices.IndexFunc(in.open, func(c openCall) bool {
		return c.id == e.CallID && e.CallID != "" || e.CallID == "" && (e.Tool == "" || e.Tool == in.run.Actions[c.action].Tool)
	})
	if i < 0 {
		return
	}
	action := &in.run.Actions[in.open[i].action]
	in.open = slices.Delete(in.open, i, i+1)
	action.Output, action.Execution = e.Output, evidence.ExecutionOK
	failed := e.Failed || reply.Failed(*action)
	if failed {
		fail(action)
	}
	in.firewall.returned(*action)
	isWrite := action.Operation == footprint.Write || action.Operation == footprint.External
	if isWrite && !failed {
		in.countWrite(*action)
	}
}

// fail ends an action in error, or as unknown if its reply was lost. The output of that is always an
// error, as it is in the ledger.
func fail(a *reply.Action) {
	a.Execution = execution.OfFailure(footprint.Call{Tool: a.Tool, Arguments: a.Arguments}, a.Output)
	if !reply.Failed(*a) {
		a.Output = slices.Concat([]byte(`{"error":`), jsondoc.Quote(jsondoc.Text(a.Output)), []byte("}"))
	}
}

func (in *Inspector) countWrite(a reply.Action) {
	judge := in.firewall.judge
	covered, known := judge.Policy.Outcome(a.Tool) != nil, true
	if !covered && judge.Derives != nil {
		covered, known = judge.Derives(a.Tool, a.Arguments)
	}
	switch {
	case !known:
		in.found.Unlisted++
	case !covered:
		in.found.Unverified[a.Tool]++
	}
}

// checkReplies checks the messages from an index on. A finding quotes part of a call, in which a
// secret may be cut past recognition. So the calls that findings quote are redacted whole, and those
// replies checked again; redacting every call would double the time of an inspection.
func (in *Inspector) checkReplies(from int) []reply.Result {
	results := reply.CheckAll(in.run)[from:]
	redacted := map[string]bool{}
	for {
		quoted := map[string]bool{}
		for _, r := range results {
			for _, f := range r.Findings {
				quoted[f.Action] = !redacted[f.Action]
			}
		}
		changed := false
		for i := range in.run.Actions {
			a := &in.run.Actions[i]
			if !quoted[a.ID] {
				continue
			}
			arguments, output := sensitive.Redact(a.Arguments), sensitive.Redact(a.Output)
			changed = changed || !slices.Equal(arguments, a.Arguments) || !slices.Equal(output, a.Output)
			a.Arguments, a.Output, redacted[a.ID] = arguments, output, true
		}
		if !changed {
			return results
		}
		results = reply.CheckAll(in.run)[from:]
	}
}

// remembered is about how many bytes of a long conversation's calls are kept for its later parts.
const remembered = 8 << 20

// lostOutput stands for the error of an old call whose reply was lost.
var lostOutput = []byte(`{"error":"no reply"}`)

// forget bounds what is kept of a long conversation. An old call keeps its tool and whether it failed.
func (in *Inspector) forget() {
	const messages = 20
	in.run.Messages = slices.Clone(in.run.Messages[max(0, len(in.run.Messages)-messages):])
	size := 0
	for i := range slices.Backward(in.run.Actions) {
		a := &in.run.Actions[i]
		size += len(a.Arguments) + len(a.Output)
		if size <= remembered || a.Output == nil && a.Arguments == nil {
			continue
		}
		if a.Execution == evidence.ExecutionUnknown && a.Output != nil {
			a.Output = lostOutput
		} else {
			a.Output = nil
		}
		if len(a.Arguments) > 500 {
			a.Arguments = nil
		}
	}
}

func redact(text string) string {
	return transcript.Text(sensitive.Redact(jsondoc.Quote(text)))
}

package mcpgateway

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/connector/mcpwire"
	"github.com/deed/deed/internal/connector/tool"
	"github.com/deed/deed/internal/connector/tool/catalog"
	"github.com/deed/deed/internal/core/replay"
	"github.com/deed/deed/internal/core/sensitive"
	"github.com/deed/deed/internal/service/browse"
)

// A Playback is an MCP server that answers as the gateway once did, and executes nothing. It serves
// one client, once.
type Playback struct {
	tools    map[string]jsontext.Value // definitions by name
	waiting  []recorded                // in the order that they were first asked for
	played   []recorded
	diverged string
}

// A recorded is one action. A hold that was taken up is played as the call that it became.
type recorded struct {
	api.Action
	first, last int64 // the leaves of its request and of its answer
}

// NewPlayback takes the verified events of a run.
func NewPlayback(entries []evidence.Entry, documents replay.Documents) (*Playback, error) {
	p := &Playback{tools: map[string]jsontext.Value{}}
	chains := map[string][]evidence.Entry{}
	for _, e := range entries {
		chains[e.Stream] = append(chains[e.Stream], e)
	}
	for _, e := range entries {
		if _, ok := e.Body.(evidence.Requested); !ok || e.Seq > 0 {
			continue
		}
		chain := chains[e.Stream]
		r := recorded{Action: browse.View(chain, "", chain[len(chain)-1].Time), first: e.Index, last: answered(chain)}
		if r.Erased {
			return nil, fmt.Errorf("the payloads of %s were erased or withheld, so there is no answer to give", r.ID)
		}
		if evidence.MatchAny([]string{"*_" + evidence.ReadResource, "*_" + evidence.GetPrompt}, r.Tool) {
			continue // only tools are played
		}
		p.waiting = append(p.waiting, r)
		if err := p.offer(r.Tool, replay.Decisions(chain, chains[r.Run])[0], documents); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// answered returns the leaf from which the agent could know how a call ended.
func answered(chain []evidence.Entry) (leaf int64) {
	for _, e := range chain {
		switch e.Body.(type) {
		case evidence.Decided:
			leaf = e.Index
		case evidence.Reported, evidence.Returned, evidence.Lost:
			return e.Index
		}
	}
	return leaf
}

// offer lists a tool as it was when it was first called.
func (p *Playback) offer(name string, d replay.Decision, documents replay.Documents) error {
	if p.tools[name] != nil {
		return nil
	}
	tool, err := d.Tool(documents(d.Entry.Documents[evidence.DocumentTool]))
	if err != nil {
		return fmt.Errorf("the definition of %s: %w", name, err)
	}
	schema := mcpwire.Set(tool.Schema, "type", "object")
	if d.Request.Payload(evidence.PayloadPlan) != nil || d.Request.Payload(evidence.PayloadRationale) != nil {
		schema = withStatements(schema, false)
	}
	p.tools[name] = mcpwire.Encode(mcpwire.Object{"name": name, "description": tool.Description, "inputSchema": schema})
	return nil
}

// Serve answers on a stdio transport until the client ends it, and tells say how the agent does.
// An agent diverges by a call that the record does not have next, or by stopping short.
func (p *Playback) Serve(ctx context.Context, in io.Reader, out io.Writer, say func(string)) (diverged bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for lines := readLines(ctx, in); err == nil; {
		select {
		case next := <-lines:
			err = next.err
			if err == nil {
				err = p.accept(next.line, out, say)
			}
		case <-ctx.Done():
			err = io.EOF
		}
	}
	switch {
	case !errors.Is(err, io.EOF):
		return false, err
	case p.diverged != "":
	case len(p.waiting) > 0:
		say(p.diverge("nothing more"))
	default:
		say(fmt.Sprintf("the agent made all %d recorded calls, and no other", len(p.played)))
	}
	return p.diverged != "", nil
}

func (p *Playback) accept(line []byte, out io.Writer, say func(string)) error {
	m, err := mcpwire.Parse(line)
	if len(bytes.TrimSpace(line)) == 0 || err == nil && !m.IsRequest() {
		return nil
	}
	var result jsontext.Value
	if err == nil {
		result, err = p.handle(m, say)
	}
	if err == nil && m.Version() != "" {
		result = seal(m.Method, result)
	}
	_, err = out.Write(append(m.Reply(result, err).Line(), '\n'))
	return err
}

func (p *Playback) handle(m mcpwire.Message, say func(string)) (jsontext.Value, error) {
	description := mcpwire.Set(nil, "capabilities", jsontext.Value(`{"tools":{}}`))
	switch m.Method {
	case "initialize":
		return mcpwire.Set(mcpwire.Set(description, "protocolVersion", negotiate(m.Params)), "serverInfo", mcpwire.Implementation), nil
	case "server/discover":
		return mcpwire.Set(description, "supportedVersions", mcpwire.Versions), nil
	case "ping":
		return mcpwire.Empty, nil
	case "tools/list":
		var definitions []jsontext.Value
		for _, name := range slices.Sorted(maps.Keys(p.tools)) {
			definitions = append(definitions, p.tools[name])
		}
		return mcpwire.Set(nil, "tools", append(definitions, declarePlanTool.Definition, checkActionTool.Definition)), nil
	case "tools/call":
		arguments := mcpwire.Get(m.Params, "arguments")
		if arguments.Kind() != '{' {
			arguments = mcpwire.Empty
		}
		result, err := p.call(mcpwire.String(m.Params, "name"), arguments, say)
		if err == nil && m.Version() == "" {
			result = forLegacy(result)
		}
		return result, err
	}
	return nil, mcpwire.Errorf(mcpwire.CodeNoMethod, "method not found: %s", m.Method)
}

func (p *Playback) call(tool string, arguments jsontext.Value, say func(string)) (jsontext.Value, error) {
	switch {
	case p.diverged != "":
		return mcpwire.TextResult("Nothing was run: this is a replay, and "+p.diverged, true), nil
	case tool == catalog.DeclarePlan:
		return mcpwire.TextResult("The plan is noted.", false), nil
	case tool == catalog.CheckAction:
		return p.check(mcpwire.String(arguments, "action"), mcpwire.String(arguments, "tool")), nil
	}
	// Calls that were in flight together may come in any order.
	for i, r := range p.waiting {
		if i > 0 && r.first > p.waiting[0].last {
			break
		}
		if r.matches(tool, arguments) {
			p.waiting, p.played = slices.Delete(p.waiting, i, i+1), append(p.played, r)
			return r.answer()
		}
	}
	for _, r := range p.played {
		if r.Decision == evidence.Hold && r.matches(tool, arguments) { // asking again about a hold left no event
			return r.answer()
		}
	}
	say(p.diverge(fmt.Sprintf("%s %s", tool, arguments)))
	return p.call(tool, arguments, say)
}

func (p *Playback) diverge(made string) string {
	expected := "no more calls"
	if len(p.waiting) > 0 {
		next := p.waiting[0]
		expected = fmt.Sprintf("%s %s (%s)", next.Tool, next.Arguments, next.ID)
	}
	p.diverged = fmt.Sprintf("the agent diverged at call %d: the record has %s, and it sent %s", len(p.played)+1, expected, made)
	return p.diverged
}

func (p *Playback) check(id, tool string) jsontext.Value {
	for _, r := range slices.Backward(p.played) {
		if r.ID == cmp.Or(id, r.ID) && r.Tool == cmp.Or(tool, r.Tool) {
			return checked(r.Action)
		}
	}
	return mcpwire.TextResult("You have made no such call yet.", true)
}

// matches ignores what the agent says about a call, which a model never words the same way twice.
func (r recorded) matches(tool string, arguments jsontext.Value) bool {
	for _, name := range []string{"plan", "rationale", "deed_plan", "deed_rationale"} {
		if mcpwire.Get(r.Arguments, name) == nil {
			arguments = mcpwire.Delete(arguments, name)
		}
	}
	sent, err := evidence.Normalize(sensitive.Redact(arguments))
	want, _ := evidence.Normalize(sensitive.Redact(r.Arguments)) // an earlier release knew fewer secrets
	return tool == r.Tool && err == nil && bytes.Equal(sent, want)
}

func (r recorded) answer() (jsontext.Value, error) {
	failed, failure := r.Execution != evidence.ExecutionOK, mcpwire.Get(r.Output, "error")
	var refusal *mcpwire.Error
	var result jsontext.Value
	switch {
	case r.Decision != evidence.Allow:
		result = explain(r.Action, tool.Tool{})
	case r.Output == nil:
		result = mcpwire.TextResult(fmt.Sprintf("The call's execution is %s, and no output was recorded.", r.Execution), failed)
	case mcpwire.Get(r.Output, "content").Kind() == '[' && r.Via == evidence.ViaDeed:
		result = r.Output
	case failed && r.Via == evidence.ViaDeed && json.Unmarshal(failure, &refusal) == nil && refusal != nil && refusal.Code != 0:
		return nil, refusal
	case failed && failure.Kind() == '"':
		result = mcpwire.TextResult(mcpwire.String(failure), true)
	case r.Output.Kind() == '"':
		result = mcpwire.TextResult(mcpwire.String(r.Output), failed)
	default:
		result = structured(r.Output, failed)
	}
	return label(result, r.Action), nil
}

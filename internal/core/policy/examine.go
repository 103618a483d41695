package policy

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/footprint"
	"github.com/deed/deed/internal/core/intent"
	"github.com/deed/deed/internal/core/sensitive"
)

// Examine finds what follows from a call and its tool alone.
func (p *Policy) Examine(call Call, tool Tool) Findings {
	found := sensitive.Tables(tool.Tables).Scan(call.Arguments)
	in := p.intentInput(call, tool, found.IsZero())
	var invalid, skipped []string
	if !tool.Superseded {
		invalid, skipped = validate(tool.Schema, orEmpty(call.Arguments))
	}
	return Findings{
		Footprint: in.Footprint,
		Intent:    intent.Check(in),
		Found:     found,
		Invalid:   invalid,
		Skipped:   skipped,
	}
}

// IntentInput returns a call, with its footprint, as the intent checker and a model judge take it.
func (p *Policy) IntentInput(call Call, tool Tool) intent.Input {
	return p.intentInput(call, tool, false)
}

func (p *Policy) intentInput(call Call, tool Tool, clean bool) intent.Input {
	var context struct {
		Cwd    string `json:"cwd"`
		Client string `json:"client"` // a hook, which sends the folder whenever it knows it
	}
	if len(call.Context) > 0 {
		_ = json.Unmarshal(call.Context, &context) // a cwd that is not text names no folder
	}
	subject := footprint.Call{
		Tool: call.Tool, Arguments: call.Arguments, Workdir: context.Cwd, Unplaced: context.Client != "" && context.Cwd == "",
		Schema: tool.Schema, Dialect: tool.Dialect, Tables: tool.Tables, Views: tool.Views, Writers: tool.Writers,
		Functions: tool.Functions, Hint: tool.Hint, Override: p.Override(call.Tool), Clean: clean,
	}
	if call.Needs != nil {
		subject.Override.Operation = footprint.Read
		if strings.HasSuffix(call.Tool, evidence.GetPrompt) { // its arguments only fill in a text
			subject.Arguments = orEmpty(nil)
		}
	}
	in := intent.Input{
		Call: subject, Footprint: footprint.Of(subject),
		Description: tool.Description, Offered: tool.Offered,
		Plan: call.Plan, RunPlan: call.RunPlan, Rationale: call.Rationale, Supplied: call.Supplied,
	}
	if call.Plan == nil && call.Narration != "" {
		in.Plan, _ = jsontext.AppendQuote(nil, call.Narration) // what is not UTF-8 is replaced
		in.Narrated = true
	}
	return in
}

// Override returns the entry under footprints that names a tool most closely.
func (p *Policy) Override(tool string) footprint.Override {
	patterns := matching(p.document.Footprints, tool)
	if len(patterns) == 0 {
		return footprint.Override{}
	}
	return p.document.Footprints[patterns[len(patterns)-1]]
}

// maxTokens bounds the memory of judging a call, in which each value costs some 200 bytes.
const maxTokens = 200_000

// CheckSize refuses a part of a call, such as its arguments, that holds too much to be judged.
func CheckSize(part jsontext.Value) error {
	if len(part) <= maxTokens {
		return nil
	}
	tokens := jsontext.NewDecoder(bytes.NewBuffer(part))
	for range maxTokens + 1 {
		if _, err := tokens.ReadToken(); err != nil {
			return nil // its end, or a fault that another check names
		}
	}
	return fmt.Errorf("it has more than %d JSON values, keys and brackets; send less in one call", maxTokens)
}

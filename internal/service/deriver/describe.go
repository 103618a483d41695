package deriver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/derive"
	"github.com/deed/deed/internal/core/outcome/query"
	"github.com/deed/deed/internal/core/policy"
	"github.com/deed/deed/internal/service/browse"
)

// Describe says how the writes of a tool without a configured outcome are checked, or why they are not.
// It returns nil for a tool that only reads.
func (d *Deriver) Describe(ctx context.Context, p *policy.Policy, name string) *api.ToolCheck {
	t := d.targetOf(p, name, true)
	check := &api.ToolCheck{Source: cmp.Or(t.Source, t.tool.Upstream), Independent: t.Source != ""}
	switch {
	case t.Off:
		return &api.ToolCheck{Why: "The config turns verify off."}
	case t.kind == "":
		return &api.ToolCheck{Why: "The agent executes it, and its entry under footprints names no source to verify with."}
	case t.kind == "sql":
		check.How = "Reads the rows of an INSERT, UPDATE or DELETE by their keys."
		return check
	case t.kind != "mcp":
		check.How = "Reads the record with GET: at the same path, or where a POST says that it is."
		return check
	}
	pairings, err := d.pairings(ctx, t)
	if err != nil {
		return &api.ToolCheck{Why: err.Error()}
	}
	var how, why []string
	for _, pairing := range pairings {
		prefix := ""
		if pairing.Method != "" {
			prefix = pairing.Method + ": "
		}
		if reason := cmp.Or(pairing.Check.Why, d.whyForbidden(p, t, pairing.Check)); reason != "" {
			why = append(why, prefix+reason)
		} else {
			how = append(how, prefix+"Calls "+strings.Join(pairing.Check.Tools(), ", or else ")+".")
		}
	}
	if pairings == nil {
		return nil
	}
	check.How, check.Why = strings.Join(how, " "), strings.Join(why, " ")
	if how == nil {
		return &api.ToolCheck{Why: check.Why}
	}
	return check
}

// whyForbidden says so if a rule would stop a check's first read, whoever wrote and whatever its arguments.
func (d *Deriver) whyForbidden(p *policy.Policy, t target, check *derive.Check) string {
	if check.Why != "" {
		return ""
	}
	read := check.Parts[0].Reads[0].Query
	name := d.upstream(t.tool.Upstream).tools[read.Call].Name
	rules, _ := p.Rules()
	for _, r := range rules {
		if t.Source == "" && (r.Then == policy.Deny || r.Then == policy.Hold) && r.Tool.Match(name) && r.Agent == nil && r.When+r.Unless == "" {
			return fmt.Sprintf("Rule %s would stop %s, so Deed does not call it.", r.ID, name)
		}
	}
	return ""
}

func (d *Deriver) pairings(ctx context.Context, t target) ([]derive.Pairing, error) {
	reads := d.readsOf(ctx, t)
	if reads == nil || t.tool.Definition == nil {
		return nil, errors.New("the server has not listed its tools")
	}
	return derive.Pairings(d.parsed(t.tool), reads), nil
}

// A Draft is a tool's derived check as an outcome.
type Draft struct {
	Source string
	// Entry names the entry of tools whose connection the source must repeat, unless the config has the source.
	Entry  string
	Checks []derive.Draft
	// Literal says that the checks have the values of one call, and no expressions.
	Literal bool
}

// Draft returns the derived check of a tool in the words of the config. A SQL or HTTP tool needs the
// arguments of a sample call, and an MCP tool that has several methods needs that of its method.
func (d *Deriver) Draft(ctx context.Context, p *policy.Policy, name string, arguments jsontext.Value) (Draft, error) {
	t := d.targetOf(p, name, true)
	draft := Draft{Source: t.Source, Literal: t.kind != "mcp"}
	if t.Source == "" {
		draft.Source, draft.Entry = t.tool.Upstream+"-reader", t.tool.Upstream
	}
	var pairing derive.Pairing
	switch {
	case t.kind == "":
		return draft, fmt.Errorf("the config offers no tool named %s, and names no source to verify one with; deed tools lists them", name)
	case t.kind == "mcp":
		pairings, err := d.pairings(ctx, t)
		if err != nil {
			return draft, err
		}
		if pairing, err = pick(pairings, arguments); err != nil {
			return draft, err
		}
	case arguments == nil:
		return draft, errors.New("this tool's check follows from each call, so give a sample one with --args")
	default:
		call := policy.Call{Tool: name, Arguments: arguments}
		found := p.Examine(call, browse.PolicyTool(t.tool))
		pairing.Check = d.Derive(ctx, p, call, &found.Footprint, evidence.ViaDeed)
	}
	switch {
	case pairing.Check == nil:
		return draft, errors.New("there is nothing to check: the call only reads, or verify is off")
	case pairing.Check.Why != "":
		return draft, fmt.Errorf("there is no derived check: %s", pairing.Check.Why)
	}
	draft.Checks = pairing.Drafts(draft.Source)
	return draft, nil
}

// pick returns the pairing for the method that some arguments name. It is zero if the tool only reads.
func pick(pairings []derive.Pairing, arguments jsontext.Value) (derive.Pairing, error) {
	var methods []string
	for _, p := range pairings {
		if len(pairings) == 1 || query.Text(query.Members(arguments)[p.Argument]) == p.Method {
			return p, nil
		}
		methods = append(methods, p.Method)
	}
	if methods == nil {
		return derive.Pairing{}, nil
	}
	return derive.Pairing{}, fmt.Errorf(`the tool has a check for each of %s; choose one, as in --args '{%q: %q}'`, strings.Join(methods, ", "), pairings[0].Argument, methods[0])
}

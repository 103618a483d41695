package mcpgateway

import (
	"slices"
	"strings"

	"github.com/deed/deed/api"
	"github.com/deed/deed/internal/connector/tool"
	"github.com/deed/deed/internal/core/policy"
)

// A coding agent shows its hooks a call of the gateway's tools under a name of its own making:
//
//	mcp__deed__shop_query   Claude Code and Codex
//	mcp_deed_shop_query     Gemini CLI
//	MCP:shop_query          Cursor
//
// The user chooses the server's part of that name, so it does not prove where the call goes. A call that
// is wrongly taken for the gateway's is still decided, by at least the rules of its own name.

// Expect implements [gate.Gateway].
func (g *Gateway) Expect(agent string, req api.ActionRequest) (api.ActionRequest, bool) {
	t, ok := g.aliased(req.Tool)
	if !ok {
		return req, false
	}
	// Under two agents' names a call stays two actions, of which only the gateway's must get its outcome.
	usedByOthers := !g.agents.get(agent) && len(g.agents.snapshot()) > 0
	p := g.gate.Policy()
	if usedByOthers || !p.Contract(agent, nil, g.gate.Now()).Permits(t.Name) || !includes(p.Covering(t.Name), p.Covering(req.Tool)) {
		return req, false
	}
	call := RequestFor(p, t.Name, t.Schema, req.Arguments)
	req.Tool, req.Arguments = call.Tool, call.Arguments
	if call.Plan != nil || call.Rationale != "" {
		req.Plan, req.Rationale = call.Plan, call.Rationale
	}
	req.CanAsk = false // the gateway cannot hear the user's answer, and would hold the call again
	return req, true
}

// aliased returns the offered tool that a client's name stands for.
func (g *Gateway) aliased(alias string) (tool.Tool, bool) {
	var server, name string
	if rest, ok := strings.CutPrefix(alias, "mcp__"); ok {
		server, name, _ = strings.Cut(rest, "__")
	} else if rest, ok := strings.CutPrefix(alias, "mcp_"); ok {
		server, name, _ = strings.Cut(rest, "_")
	} else if rest, ok := strings.CutPrefix(alias, "MCP:"); ok {
		name = rest
	}
	t, offered := g.catalog.Lookup(name)
	// A name that Deed did not make, such as create_issue, may well be another server's too.
	distinct := strings.HasPrefix(name, t.Upstream+"_") || strings.Contains(strings.ToLower(server), "deed")
	return t, offered && t.Needs == nil && distinct
}

// includes reports whether all that the config applies to one name also applies to another.
func includes(all, some policy.Coverage) bool {
	lacks := func(all, some []string) bool {
		return slices.ContainsFunc(some, func(id string) bool { return !slices.Contains(all, id) })
	}
	return !lacks(all.Rules, some.Rules) && !lacks(all.Limits, some.Limits) && (some.Outcome == "" || some.Outcome == all.Outcome)
}

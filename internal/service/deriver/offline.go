package deriver

import (
	"cmp"
	"context"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/config"
	"github.com/deed/deed/internal/connector/tool"
	"github.com/deed/deed/internal/core/derive"
	"github.com/deed/deed/internal/core/footprint"
)

// Covers reports whether a call would get a derived check, as far as the config alone can tell. It cannot
// for the tool of an MCP server, whose pairings only the server's own definitions give.
func Covers(c *config.Config, name string, arguments jsontext.Value) (covered, known bool) {
	entry, own := mcpEntry(c, name)
	if entry == "" {
		return coversRequest(c, name, arguments), true
	}
	return false, cmp.Or(c.Policy.Override(entry+"_"+own).Verify, c.Tools[entry].Verify, new(footprint.Verify)).Off
}

// Covers is the function [Covers], with the definitions of the MCP servers that have listed their tools.
func (d *Deriver) Covers(ctx context.Context, name string, arguments jsontext.Value) (covered, known bool) {
	c := d.settings.Load().Config
	entry, own := mcpEntry(c, name)
	tools := d.upstream(entry).tools
	if len(tools) == 0 {
		return Covers(c, name, arguments)
	}
	t := d.targetOf(c.Policy, tools[own].Name, true)
	if t.Off || t.kind != "mcp" {
		return false, true
	}
	check := d.deriveMCP(ctx, t, arguments)
	return check.Why == "" && d.whyForbidden(c.Policy, t, check) == "", true
}

// mcpEntry returns the entry of tools that a tool is from, if that is an MCP server, and the server's own
// name for it. The call may have gone through Deed, or from a client straight to a server of that name.
func mcpEntry(c *config.Config, name string) (entry, own string) {
	steps := strings.SplitN(name, "__", 3)
	if len(steps) == 3 && c.Tools[steps[1]].MCP != nil {
		return steps[1], steps[2]
	}
	for candidate := range c.Tools {
		rest, ok := strings.CutPrefix(steps[len(steps)-1], candidate+"_")
		if ok && len(candidate) > len(entry) {
			entry, own = candidate, rest
		}
	}
	if c.Tools[entry].MCP == nil {
		return "", ""
	}
	return entry, own
}

// coversRequest is [Covers] for a call that may be SQL or a REST request.
func coversRequest(c *config.Config, name string, arguments jsontext.Value) bool {
	var own tool.Spec
	for entry, spec := range c.Tools {
		isNamed := func(suffix string) bool { // an MCP client may put its name for Deed in front
			return name == entry+suffix || strings.HasSuffix(name, "__"+entry+suffix)
		}
		if spec.SQL != nil && isNamed("_query") || spec.HTTP != nil && isNamed("_request") {
			own = spec
		}
	}
	t := target{Verify: *cmp.Or(c.Policy.Override(name).Verify, own.Verify, new(footprint.Verify)), settings: new(settings)}
	from := c.Sources[t.Source]
	var baseURL string
	switch {
	case t.Off:
		return false
	case own.SQL != nil, from.SQL != nil:
		_, postgres := derive.StatementIn(arguments, "postgres")
		_, mysql := derive.StatementIn(arguments, "mysql")
		return postgres != "" || mysql != ""
	case own.HTTP != nil:
		baseURL = own.HTTP.BaseURL
	case from.HTTP != nil:
		baseURL = from.HTTP.BaseURL
	default:
		return false
	}
	t.base, _ = url.Parse(baseURL) // nil if it rests on a variable that is not set
	return t.base != nil && t.deriveREST(arguments).Why == ""
}

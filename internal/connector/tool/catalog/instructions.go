package catalog

import (
	"slices"

	"github.com/deed/deed/internal/connector/mcpwire"
	"github.com/deed/deed/internal/connector/tool"
	"github.com/deed/deed/internal/connector/tool/mcp"
)

// An MCP server's instructions reach a model as a tool's description does. So they are recorded and
// accepted like one, as the description of a tool that cannot be called.

// instructionsName holds a dot, so no tool has it.
func instructionsName(upstream string) string { return upstream + ".instructions" }

// instructionsOf returns false unless the member is an MCP server that has been reached.
func instructionsOf(upstream string, m *member) (tool.Tool, bool) {
	server, ok := m.Upstream.(*mcp.Server)
	if !ok {
		return tool.Tool{}, false
	}
	text, known := server.Instructions()
	t := tool.Tool{Name: instructionsName(upstream), Upstream: upstream, IsInstructions: true}
	return t.WithDefinition(mcpwire.Set(nil, "description", text)), known
}

// Instructions returns those of each MCP server that has been reached. Callers must not change it.
func (c *Catalog) Instructions() []tool.Tool { return c.view.Load().instructions }

// Definitions is a catalog as a list of all that needs accepting when it changes.
type Definitions struct{ Catalog *Catalog }

// Tools returns the tools, and after them the instructions.
func (d Definitions) Tools() []tool.Tool { return d.Catalog.view.Load().definitions() }

func (v *view) definitions() []tool.Tool { return slices.Concat(v.tools, v.instructions) }

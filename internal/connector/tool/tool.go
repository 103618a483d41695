// Package tool makes calls on an agent's behalf, with credentials the agent never sees.
//
// Each kind of system has a subpackage, and package catalog joins them under one set of names.
package tool

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/connector/mcpwire"
	"github.com/deed/deed/internal/core/footprint"
	"github.com/deed/deed/internal/core/footprint/sql"
)

// An Upstream is one system that Deed executes calls on. It is safe for concurrent use.
type Upstream interface {
	// Tools returns the tools last seen, under the upstream's own names. It does no I/O.
	Tools() []Tool
	// Call sends a call at most once.
	Call(ctx context.Context, tool string, arguments jsontext.Value) Result
	// Health returns why the system could not be reached when last tried, or nil. It does no I/O.
	Health() error
	Close()
}

// A Tool is one thing that Deed can execute, under the name it is offered by.
type Tool struct {
	Name        string
	Upstream    string // the config entry that offers it
	Description string
	Schema      jsontext.Value // of its arguments
	// Definition is the whole MCP tool object as its server wrote it. A change to it is held until
	// somebody accepts it.
	Definition  jsontext.Value
	Dialect     string // for SQL tools
	sql.Catalog        // for SQL tools: the live schema
	// Needs is set for what stands for a read of an MCP server's resources or prompts. It names that
	// server's tools.
	Needs []string
	// IsInstructions marks what only stands for an MCP server's instructions, which are its description.
	IsInstructions bool
}

// WithDefinition returns the tool as an MCP tool object describes it.
func (t Tool) WithDefinition(definition jsontext.Value) Tool {
	t.Description, t.Schema, t.Definition = mcpwire.String(definition, "description"), mcpwire.Get(definition, "inputSchema"), definition
	return t
}

// Hint returns what the tool's annotations say of its writing.
func (t Tool) Hint() footprint.Hint {
	hint := func(name string) string { return string(mcpwire.Get(t.Definition, "annotations", name+"Hint")) }
	readOnly, destructive := hint("readOnly"), hint("destructive")
	// SDKs fill in either all four of MCP's defaults, or the two that are false.
	filledIn := readOnly == "false" && hint("idempotent") == "false" && (destructive == "" || destructive == "true" && hint("openWorld") == "true")
	switch {
	case readOnly == "true", readOnly != "false" && destructive != "true":
		return ""
	case filledIn:
		return footprint.WritesByDefault
	}
	return footprint.Writes
}

// NewTool defines a tool that Deed implements itself.
func NewTool(name, description, schema string, readOnly bool) Tool {
	compact := jsontext.Value(schema)
	if err := compact.Compact(); err != nil {
		panic(err)
	}
	return Tool{Name: name, Description: description, Schema: compact, Definition: mcpwire.Encode(map[string]any{
		"name": name, "description": description, "inputSchema": compact,
		"annotations": map[string]bool{"readOnlyHint": readOnly},
	})}
}

type agentKey struct{}

// ForAgent marks the calls under a context as made for an agent, who may hear what a server says of them.
func ForAgent(ctx context.Context, agent string) context.Context {
	return context.WithValue(ctx, agentKey{}, agent)
}

// AgentOf returns whom a call is made for, or "".
func AgentOf(ctx context.Context) string {
	agent, _ := ctx.Value(agentKey{}).(string)
	return agent
}

// A Result is a tool's reply. Its status is ok, error, or unknown when the call may have taken
// effect although no reply came.
type Result struct {
	Status evidence.Execution
	Output jsontext.Value
}

// Failed is the result of a call that surely had no effect. Its output is {"error": message}.
func Failed(format string, args ...any) Result {
	return Result{evidence.ExecutionError, mcpwire.Encode(map[string]string{"error": fmt.Sprintf(format, args...)})}
}

// MayHaveActed is what an agent is told of a call whose effect is unknown.
const MayHaveActed = "The call may have taken effect, so find out before repeating it."

// Lost is the result of a call that was sent, and got no answer that says how it ended.
func Lost(cause error) Result {
	lost := Failed("%v. %s", cause, MayHaveActed)
	lost.Status = evidence.ExecutionUnknown
	return lost
}

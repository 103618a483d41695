// Package mcp reads records by calling the tools of an MCP server. It calls none that may write.
package mcp

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/connector/mcpwire"
	"github.com/deed/deed/internal/connector/source/driver"
	"github.com/deed/deed/internal/connector/source/meter"
	"github.com/deed/deed/internal/connector/tool"
	client "github.com/deed/deed/internal/connector/tool/mcp"
	"github.com/deed/deed/internal/core/derive"
	"github.com/deed/deed/internal/core/expr"
	"github.com/deed/deed/internal/core/outcome/query"
)

// A Spec names an MCP server, as an entry of tools does.
type Spec struct{ tool.MCPSpec }

// Validate checks the spec without connecting.
func (s Spec) Validate() error { return tool.Spec{MCP: &s.MCPSpec}.Validate() }

// Address names the server by its URL, or by its command without the flags.
func (s Spec) Address(string) string {
	if s.Validate() != nil {
		return ""
	}
	address, _, _ := strings.Cut(s.URL, "?")
	words := slices.DeleteFunc(slices.Clone(s.Command), func(word string) bool { return strings.HasPrefix(word, "-") })
	return "mcp:" + address + strings.Join(words, " ")
}

// A Source is one server.
type Source struct {
	server  *client.Server
	meter   *meter.Meter
	started chan struct{}                         // closed after the first attempt to connect
	reads   atomic.Pointer[func() *derive.Server] // replaced when the tools change
}

// Open starts the server in the background, so that the first read need not wait for that.
func (s Spec) Open(env driver.Env, m *meter.Meter) (driver.Source, error) {
	source := &Source{meter: m, started: make(chan struct{})}
	started := sync.OnceFunc(func() { close(source.started) })
	forget := func() { source.reads.Store(new(sync.OnceValue(source.parse))) }
	forget()
	s.Capabilities = []string{} // there is nobody to answer its questions
	source.server = client.Open(env.Name, s.MCPSpec, env.Dir, env.Vault, slog.New(slog.DiscardHandler), func() {
		forget()
		started()
	}, func(mcpwire.Message) {})
	return source, nil
}

// Ping reports whether the server has started and listed its tools.
func (s *Source) Ping(ctx context.Context) error {
	select {
	case <-s.started:
		return s.server.Health()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Reads returns the reads that the server offers.
func (s *Source) Reads(ctx context.Context) (*derive.Server, error) {
	if err := s.Ping(ctx); err != nil && len(s.server.Tools()) == 0 {
		return nil, err
	}
	return (*s.reads.Load())(), nil
}

func (s *Source) parse() *derive.Server {
	var tools []*derive.Tool
	for _, t := range s.server.Tools() {
		tools = append(tools, derive.NewTool(t.Definition))
	}
	return derive.NewServer(tools...)
}

// Read calls a tool with the parameters as its arguments, less those that are null.
func (s *Source) Read(ctx context.Context, q query.Query) ([]jsontext.Value, error) {
	if q.Call == "" {
		return nil, errors.New("an mcp source is read with call")
	}
	offered, err := s.Reads(ctx)
	if err != nil {
		return nil, err
	}
	params := maps.Clone(q.Params)
	maps.DeleteFunc(params, func(_ string, v jsontext.Value) bool { return v.Kind() == 'n' })
	arguments, err := json.Marshal(params, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	t := offered.Tool(q.Call)
	if t == nil {
		return nil, fmt.Errorf("the server has no tool named %s", q.Call)
	}
	if use := t.Use(arguments); use.MayWrite || q.Whole && !use.IsRead {
		return nil, fmt.Errorf("%s may write, by its name or its annotation, and a source only reads", q.Call)
	}
	if err := s.meter.Spend(ctx); err != nil {
		return nil, err
	}
	result := s.server.Call(ctx, q.Call, arguments)
	if q.Whole {
		return []jsontext.Value{result.Output}, nil
	}
	program, err := query.CompileBody(q.Records)
	if err != nil || program == nil {
		records, readErr := derive.Records(result.Output, nil)
		return records, errors.Join(err, readErr)
	}
	return derive.Records(result.Output, func(body jsontext.Value) (jsontext.Value, error) { return program.JSON(expr.Vars{"body": body}) })
}

// Close ends the server's process, or its session.
func (s *Source) Close() { s.server.Close() }

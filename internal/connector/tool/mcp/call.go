package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/duration"
	"github.com/deed/deed/internal/connector/mcpwire"
	"github.com/deed/deed/internal/connector/tool"
)

const mostRounds = 1000

// A Client is whoever a request is made for. The zero Client hears nothing and cannot be asked.
type Client struct {
	// ID is shared by requests known to come from one client, and otherwise empty.
	ID string
	// Agent is whom the request is made for. It is empty for a read of Deed's own.
	Agent        string
	Capabilities jsontext.Value
	// Header holds Mcp-Param headers to pass on.
	Header http.Header
	// Notify takes progress and log messages. It must not block.
	Notify func(mcpwire.Message)
	// NotifyAgent takes those that belong to none of the agent's running calls. It must not block.
	NotifyAgent func(mcpwire.Message)
	// Ask takes an object of {method, params} and returns the results under the same keys.
	Ask func(ctx context.Context, requests jsontext.Value) (jsontext.Value, error)
	// OnTask, if set, says that the client takes tasks. It hears the status message while the server
	// runs the request as one.
	OnTask func(status string)
}

// A call is one client's request, through all of its rounds.
type call struct {
	Client
	life          context.Context
	started       time.Time
	subject       string
	progressToken jsontext.Value // the client's own
	endTurn       func()
	asking        atomic.Int32
	task          atomic.Pointer[string]
}

func (k *call) notify(m mcpwire.Message) {
	if k.Notify != nil {
		m.Params = mcpwire.DeleteMeta(m.Params, mcpwire.MetaRelatedTask)
		k.Notify(m)
	}
}

func (k *call) ask(ctx context.Context, requests jsontext.Value) (jsontext.Value, error) {
	for _, request := range mcpwire.Members(requests) {
		if err := k.takes(request); err != nil {
			return nil, err
		}
	}
	if k.Ask == nil {
		return mcpwire.Empty, nil
	}
	return k.Ask(ctx, requests)
}

// takes refuses a request that the client has not declared support for.
func (k *call) takes(request jsontext.Value) error {
	method := mcpwire.String(request, "method")
	capability, _, _ := strings.Cut(method, "/")
	declared := mcpwire.Get(k.Capabilities, capability)
	if k.Ask == nil || declared.Kind() != '{' {
		return mcpwire.MissingCapability("the client does not support "+method, capability)
	}
	if capability != "elicitation" {
		return nil
	}
	mode := cmp.Or(mcpwire.String(request, "params", "mode"), "form")
	formByDefault := mode == "form" && mcpwire.Get(declared, "url") == nil
	if mcpwire.Get(declared, mode) == nil && !formByDefault {
		return mcpwire.MissingCapability("the client does not support "+method+" in "+mode+" mode", capability, mode)
	}
	return nil
}

// answers reports whether the client takes any kind of question.
func (k *call) answers() bool {
	for name := range askable {
		if k.Ask != nil && mcpwire.Get(k.Capabilities, name) != nil {
			return true
		}
	}
	return false
}

func (k *call) report(task jsontext.Value) {
	if k.OnTask != nil {
		k.OnTask(mcpwire.String(task, "statusMessage"))
	}
}

// Call implements [tool.Upstream].
func (s *Server) Call(ctx context.Context, tool string, arguments jsontext.Value) tool.Result {
	params := mcpwire.Set(mcpwire.Set(nil, "name", tool), "arguments", arguments)
	return ResultOf(s.Do(ctx, "tools/call", params, Client{Agent: agentOf(ctx), OnTask: func(string) {}}))
}

// Content is a server as an upstream whose tools are the methods that read resources and prompts, and
// whose arguments are their params.
type Content struct{ *Server }

// Call implements [tool.Upstream].
func (c Content) Call(ctx context.Context, method string, params jsontext.Value) tool.Result {
	return ResultOf(c.Do(ctx, method, params, Client{Agent: agentOf(ctx)}))
}

// ResultOf returns what is recorded of a tools/call that [Server.Do] made: the server's whole result,
// or {"error": …}.
func ResultOf(result jsontext.Value, err error) tool.Result {
	refusal, isRefusal := errors.AsType[*mcpwire.Error](err)
	recorded := tool.Result{Status: evidence.ExecutionError, Output: result}
	switch {
	case errors.Is(err, ErrInDoubt):
		return tool.Lost(err)
	case isRefusal:
		recorded.Output = mcpwire.Set(nil, "error", refusal)
	case err != nil:
		return tool.Failed("%v", err)
	case !mcpwire.True(result, "isError"):
		recorded.Status = evidence.ExecutionOK
	}
	if !recorded.Output.IsValid() { // duplicate names or broken text, which no ledger reader would accept
		recorded.Output = mcpwire.Set(nil, "raw", strings.ToValidUTF8(string(recorded.Output), "\ufffd"))
	}
	return recorded
}

// Do makes a request for a client and sees it through to its final result, whatever rounds of
// questions or tasks the server turns it into. Params and result are in neither era's envelope.
//
// The error is ErrInDoubt when the server may have acted, and a *mcpwire.Error when it refused.
func (s *Server) Do(ctx context.Context, method string, params jsontext.Value, client Client) (jsontext.Value, error) {
	if limit := time.Duration(s.spec.Timeout); limit > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeoutCause(ctx, limit, fmt.Errorf("the timeout of %v passed", limit))
		defer cancel()
	}
	for retried := false; ; retried = true {
		c, err := s.connection(ctx)
		if err != nil {
			return nil, fmt.Errorf("%s is unavailable: %w", s.name, err)
		}
		result, err := s.do(ctx, c, mcpwire.Message{Method: method, Params: params}, client)
		if errors.Is(err, errGone) && !errors.Is(err, ErrInDoubt) && !retried {
			continue // it was never delivered, so this is no repeat
		}
		if method == "tools/call" {
			err = doubt(s.tool(mcpwire.String(params, "name")), result, err)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s.name, err)
		}
		_ = s.refreshTools(ctx, c) // a call that changed the tools ends with the new ones listed
		return mcpwire.DeleteMeta(mcpwire.Delete(result, "resultType"), mcpwire.MetaServerInfo, mcpwire.MetaRelatedTask), nil
	}
}

func (s *Server) do(ctx context.Context, c *conn, request mcpwire.Message, client Client) (jsontext.Value, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	k := &call{Client: client, life: ctx, subject: request.Method, progressToken: mcpwire.Get(request.Params, "_meta", "progressToken")}
	var tool tool.Tool
	if request.Method == "tools/call" {
		tool = s.tool(request.Subject())
		k.subject += " " + tool.Name
	}
	c.audience.add(client)
	k.endTurn, k.started = c.turns.take(k), time.Now()
	defer k.endTurn()
	token := c.newID()
	defer register(c, c.calls, string(token), k)()
	if k.progressToken != nil {
		request.Params = mcpwire.SetMeta(request.Params, "progressToken", token)
	}
	if !c.peer().modern() {
		return c.doLegacy(ctx, k, request, mcpwire.String(tool.Definition, "execution", "taskSupport"))
	}

	capabilities := mcpwire.Set(client.Capabilities, "extensions", mcpwire.Set(mcpwire.Get(client.Capabilities, "extensions"), mcpwire.ExtensionTasks, mcpwire.Empty))
	for name := range askable {
		if mcpwire.Get(s.capabilities, name) == nil {
			capabilities = mcpwire.Delete(capabilities, name)
		}
	}
	k.Capabilities = mcpwire.Delete(capabilities, "tasks")
	header := http.Header{}
	maps.Copy(header, client.Header)
	maps.Copy(header, mcpwire.ParamHeaders(tool.Schema, mcpwire.Get(request.Params, "arguments")))
	request.Params = withEnvelope(mcpwire.Delete(request.Params, "task"), k.Capabilities)
	result, err := c.converse(ctx, k, request, header)
	if mcpwire.String(result, "resultType") == "task" {
		return c.followTask(ctx, k, result)
	}
	return result, err
}

// converse repeats a request with the client's answers, for as long as the server asks for more.
func (c *conn) converse(ctx context.Context, k *call, request mcpwire.Message, header http.Header) (jsontext.Value, error) {
	params := request.Params
	pauses := duration.Backoff(shortestPoll, time.Second)
	for round := range mostRounds {
		result, err := c.exchange(ctx, request.Method, params, k, header)
		if round > 0 && errors.Is(err, errGone) { // starting over would repeat the earlier rounds
			err = inDoubt(err)
		}
		if err != nil || !needsInput(result) {
			return result, err
		}
		params = request.Params
		if state := mcpwire.Get(result, "requestState"); state != nil {
			params = mcpwire.Set(params, "requestState", state)
		}
		if requests := mcpwire.Get(result, "inputRequests"); requests == nil {
			duration.Sleep(ctx, pauses.NextBackOff())
		} else if responses, err := k.ask(ctx, requests); err != nil {
			return nil, fmt.Errorf("it needs input that it did not get: %s", err.Error())
		} else {
			params = mcpwire.Set(params, "inputResponses", responses)
		}
	}
	return nil, fmt.Errorf("it still needs input after %d rounds", mostRounds)
}

// needsInput reports whether a result is only a question. In a legacy session the Go SDK asks a
// tool's first question itself, and returns the second as a result with no type and no content.
func needsInput(result jsontext.Value) bool {
	if kind := mcpwire.String(result, "resultType"); kind != "" {
		return kind == "input_required"
	}
	return mcpwire.Get(result, "inputRequests").Kind() == '{' &&
		len(mcpwire.Items(mcpwire.Get(result, "content"))) == 0 && mcpwire.Get(result, "structuredContent") == nil
}

func (c *conn) doLegacy(ctx context.Context, k *call, request mcpwire.Message, taskSupport string) (jsontext.Value, error) {
	params := mcpwire.DeleteMeta(request.Params, mcpwire.MetaClientInfo, mcpwire.MetaLogLevel)
	if taskSupport != "optional" && taskSupport != "required" {
		params = mcpwire.Delete(params, "task")
	} else if taskSupport == "required" && k.OnTask != nil && mcpwire.Get(params, "task") == nil {
		params = mcpwire.Set(params, "task", mcpwire.Empty)
	}
	result, err := c.converse(ctx, k, mcpwire.Message{Method: request.Method, Params: params}, nil)
	task := mcpwire.Get(result, "task")
	if err != nil || mcpwire.Get(params, "task") == nil || mcpwire.Get(task, "taskId") == nil {
		return result, err
	}
	return c.followLegacyTask(ctx, k, task)
}

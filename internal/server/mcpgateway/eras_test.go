package mcpgateway_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/connector/mcpwire"
	"github.com/deed/deed/internal/service/auth"
)

func serveHTTP(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// An sdkClient is the official client, with what it has been told.
type sdkClient struct {
	*sdk.ClientSession
	t        *testing.T
	progress chan string
	updates  chan string
	changes  chan struct{}
}

func newSDKClient(t *testing.T, transport sdk.Transport, era, name string) *sdkClient {
	c := &sdkClient{t: t, progress: make(chan string, 100), updates: make(chan string, 10_000), changes: make(chan struct{}, 10_000)}
	c.ClientSession = connect(t, transport, era, &sdk.ClientOptions{
		ElicitationHandler: func(_ context.Context, r *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
			return &sdk.ElicitResult{Action: "accept", Content: map[string]any{"word": name + " answers " + r.Params.Message}}, nil
		},
		ProgressNotificationHandler: func(_ context.Context, r *sdk.ProgressNotificationClientRequest) {
			c.progress <- fmt.Sprint(r.Params.ProgressToken, " ", r.Params.Message)
		},
		ResourceUpdatedHandler: func(_ context.Context, r *sdk.ResourceUpdatedNotificationRequest) { c.updates <- r.Params.URI },
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { c.changes <- struct{}{} },
	})
	return c
}

// awaitListening returns once notifications reach the client, with none left unread.
func (c *sdkClient) awaitListening(d *deed) {
	eventually(c.t, "the client listens", func() bool { return len(c.changes) > 0 || d.Reload(c.t.Context(), auth.Operator) != nil })
	for len(c.changes) > 0 {
		<-c.changes
	}
}

// call returns the text of the result, or of the error.
func (c *sdkClient) call(tool, word string) string {
	result, err := c.CallTool(c.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: map[string]string{"word": word}})
	if err != nil {
		return err.Error()
	}
	return result.Content[0].(*sdk.TextContent).Text
}

func (c *sdkClient) offers(tool string) bool {
	return slices.ContainsFunc(must(c.ListTools(c.t.Context(), nil))(c.t).Tools, func(t *sdk.Tool) bool { return t.Name == tool })
}

// TestEveryPairing has each kind of client use each kind of server, all behind one gateway.
func TestEveryPairing(t *testing.T) {
	t.Parallel()
	d := start(t, `tools:
  a: {mcp: {command: [sdk-server, %q]}}
  b: {mcp: {command: [sdk-server, %q]}}
  c: {mcp: {url: %q}}
  d: {mcp: {url: %q}}`, eras[0], eras[1], serveHTTP(t, newSDKHandler(eras[0])), serveHTTP(t, newSDKHandler(eras[1])))
	for _, era := range eras {
		for name, transport := range map[string]sdk.Transport{"http": d.overHTTP(), "stdio": d.overStdio()} {
			t.Run(era+" over "+name, func(t *testing.T) {
				me := name + era[:4]
				c := newSDKClient(t, transport, era, me)
				equal(t, "version", c.InitializeResult().ProtocolVersion, era)
				for i, server := range []string{"a", "b", "c", "d"} {
					t.Run(server, func(t *testing.T) {
						c.t = t
						testTools(t, d.in(t), c, server+"_", me)
						testContent(t, c, server, eras[i%2])
					})
				}
			})
		}
	}
}

func testTools(t *testing.T, d *deed, c *sdkClient, prefix, me string) {
	equal(t, "a tool on the last page is offered", c.offers(prefix+"touch"), true)
	equal(t, "echo", c.call(prefix+"echo", " Zürich\n"), " Zürich\n")

	before := len(d.actions(prefix + "confirm"))
	equal(t, "elicitation", c.call(prefix+"confirm", "sure?"), me+" answers sure?")
	equal(t, "actions for a call of several rounds", len(d.actions(prefix+"confirm")), before+1)

	c.awaitListening(d)
	equal(t, "grow", c.call(prefix+"grow", me), "")
	for next(t, c.changes); !c.offers(prefix + me); {
		next(t, c.changes)
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		_, _ = c.CallTool(ctx, &sdk.CallToolParams{Meta: sdk.Meta{"progressToken": "mine"}, Name: prefix + "block", Arguments: map[string]string{"word": me}})
	}()
	equal(t, "progress", next(t, c.progress), "mine "+me)
	cancel()
	equal(t, "cancellation", c.call(prefix+"await_cancel", ""), "cancelled")
	eventually(t, "the cancelled call is unknown", func() bool { return d.actions(prefix + "block")[0].Execution == evidence.ExecutionUnknown })
}

func testContent(t *testing.T, c *sdkClient, server, era string) {
	ctx := t.Context()
	prompt := must(c.GetPrompt(ctx, &sdk.GetPromptParams{Name: server + "_greet", Arguments: map[string]string{"who": "you"}}))(t)
	equal(t, "prompt", prompt.Description, era+" you")
	completion := must(c.Complete(ctx, &sdk.CompleteParams{
		Ref: &sdk.CompleteReference{Type: "ref/prompt", Name: server + "_greet"}, Argument: sdk.CompleteParamsArgument{Name: "who"},
	}))(t)
	equal(t, "completion", fmt.Sprint(completion.Completion.Values), "[greet]")

	// All four servers have a resource of the same URI.
	notes := must(c.ListResources(ctx, nil))(t).Resources[server[0]-'a'].URI
	for _, uri := range []string{notes, "test://" + era + "/7"} {
		equal(t, uri, must(c.ReadResource(ctx, &sdk.ReadResourceParams{URI: uri}))(t).Contents[0].Text, era)
	}
	if _, err := c.ReadResource(ctx, &sdk.ReadResourceParams{URI: "test://absent"}); err == nil {
		t.Error("a resource that nobody has was read")
	}
	if err := c.Subscribe(ctx, &sdk.SubscribeParams{URI: notes}); err != nil {
		t.Fatal(err)
	}
	eventually(t, "an update of "+notes, func() bool {
		c.call(server+"_touch", "")
		return len(c.updates) > 0 && <-c.updates == notes
	})
}

// Over legacy stdio, nothing in a question says whose call it is about.
func TestQuestionsReachTheRightClient(t *testing.T) {
	t.Parallel()
	d := start(t, `tools: {s: {mcp: {command: [sdk-server, %q]}}}`, mcpwire.Legacy)
	equal(t, "first", newSDKClient(t, d.overHTTP(), mcpwire.Legacy, "a").call("s_confirm", "b"), "a answers b")
	var calls sync.WaitGroup
	for i := range 6 {
		name := fmt.Sprint("agent", i)
		c := newSDKClient(t, d.as(name).overHTTP(), eras[i%2], name)
		calls.Go(func() { equal(t, "answer", c.call("s_confirm", name), name+" answers "+name) })
	}
	calls.Wait()
	contains(t, d.raw(mcpwire.Legacy, `{}`).call("s_confirm", `{}`), "does not support elicitation/create")
	contains(t, d.raw(mcpwire.Modern, `{"elicitation":{"url":{}}}`).call("s_confirm", `{}`), "in form mode", "!inputRequests")
}

func TestAServerOfBothErasCanAskEitherWay(t *testing.T) {
	t.Parallel()
	d := start(t, `tools: {s: {mcp: {command: [sdk-server, both]}}}`)
	for _, era := range eras {
		c := newSDKClient(t, d.overHTTP(), era, "a")
		equal(t, era, c.call("s_interrupt", "b"), "a answers b")
		equal(t, era, c.call("s_confirm", "twice"), "a answers again")
	}
}

func TestRoundsCannotBeBorrowedOrRepeated(t *testing.T) {
	t.Parallel()
	d := start(t, `tools: {s: {mcp: {url: %q}}}`, serveHTTP(t, newSDKHandler(mcpwire.Modern)))
	c := d.raw(mcpwire.Modern, `{"elicitation":{}}`)
	asked := c.call("s_confirm", `{"word":"a","n":1}`)
	contains(t, asked, `"resultType":"input_required"`, `"sure":{`, `!"asked"`)
	again := func(c *raw, arguments string) mcpwire.Message {
		return c.request("tools/call", fmt.Sprintf(`{"name":"s_confirm","arguments":%s,"requestState":%s,"inputResponses":{"sure":{"action":"accept","content":{"word":"yes"}}}}`,
			arguments, mcpwire.Get(asked.Result, "requestState")))
	}
	contains(t, again(c, `{"word":"a","n":2}`), `"code":-32602`)
	contains(t, again(d.as("eve").raw(c.era, c.capabilities), `{"word":"a","n":1}`), `"code":-32602`)
	contains(t, again(c, `{"n":1, "word":"a"}`), `"text":"yes"`)
	contains(t, again(c, `{"word":"a","n":1}`), `"code":-32602`)
	equal(t, "actions", len(d.actions("s_confirm")), 1)
}

func TestArgumentsAreRepeatedInHeaders(t *testing.T) {
	t.Parallel()
	d := start(t, `tools: {s: {mcp: {url: %q}}}`, serveHTTP(t, newSDKHandler(mcpwire.Modern)))
	for _, word := range []string{`""`, `" Zürich\n"`} { // the server refuses a call without the right header
		contains(t, d.raw(mcpwire.Legacy, `{}`).call("s_route", `{"word":`+word+`}`), `"text":`+word)
	}
	c := d.raw(mcpwire.Modern, `{}`)
	contains(t, c.call("s_route", `{"word":"a"}`), `"code":-32020`)
	c.header.Set("Mcp-Param-Word", "a")
	contains(t, c.call("s_route", `{"word":"a"}`), `"text":"a"`)
	contains(t, c.call("s_route", `{"word":"b"}`), `"code":-32020`)
}

func TestATaskIsOneAction(t *testing.T) {
	t.Parallel()
	d := start(t, `tools: {r: {mcp: {command: [rude-server, %q]}}}`, mcpwire.Modern)
	const answer = `{"action":"accept"}`

	c := d.raw(mcpwire.Modern, `{"elicitation":{},"extensions":{"io.modelcontextprotocol/tasks":{}}}`)
	task := c.call("r_task", `{}`)
	contains(t, task, `"resultType":"task"`)
	id := `{"taskId":` + string(mcpwire.Get(task.Result, "taskId"))
	reaches := func(status string) func() bool {
		return func() bool {
			task = c.request("tasks/get", id+`}`)
			return mcpwire.String(task.Result, "status") == status
		}
	}
	eventually(t, "a question", reaches("input_required"))
	contains(t, d.as("eve").raw(c.era, c.capabilities).request("tasks/get", id+`}`), "there is no task")
	for key := range mcpwire.Members(mcpwire.Get(task.Result, "inputRequests")) {
		c.request("tasks/update", id+`,"inputResponses":{"`+key+`":`+answer+`}}`)
	}
	eventually(t, "a result", reaches("completed"))
	contains(t, task, `"structuredContent":`+answer)

	// A legacy client gets a task if it asks for one, and otherwise the plain result.
	c = d.raw(mcpwire.Legacy, `{"elicitation":{}}`)
	finish := func(messages <-chan mcpwire.Message) {
		c.post(t.Context(), next(t, messages).Reply([]byte(answer), nil)).Body.Close()
		contains(t, replyOf(t, messages), `"structuredContent":`+answer)
	}
	finish(c.open("tools/call", `{"name":"r_task"}`))
	id = `{"taskId":` + string(mcpwire.Get(c.request("tools/call", `{"name":"r_task","task":{}}`).Result, "task", "taskId"))
	eventually(t, "a question", reaches("input_required"))
	finish(c.open("tasks/result", id+`}`))
	contains(t, c.request("tasks/list", `{}`), `"status":"completed"`)

	id = `{"taskId":` + string(mcpwire.Get(c.request("tools/call", `{"name":"r_task","task":{}}`).Result, "task", "taskId"))
	eventually(t, "a question", reaches("input_required"))
	contains(t, c.request("tasks/cancel", id+`}`), `"status":"cancelled"`)
	eventually(t, "four actions", func() bool { return executions(d.actions("r_task")) == "unknown ok ok ok" })
}

func executions(actions []api.Action) string {
	var all []string
	for _, a := range actions {
		all = append(all, string(a.Execution))
	}
	return strings.Join(all, " ")
}

func TestLogsFollowTheClientsLevel(t *testing.T) {
	t.Parallel()
	for _, upstream := range eras {
		d := start(t, `tools: {s: {mcp: {url: %q}}}`, serveHTTP(t, newSDKHandler(upstream)))
		legacy, modern := d.raw(mcpwire.Legacy, `{}`), d.raw(mcpwire.Modern, `{}`)
		contains(t, next(t, legacy.open("tools/call", `{"name":"s_log"}`)), `"level":"debug"`)
		legacy.request("logging/setLevel", `{"level":"warning"}`)
		contains(t, next(t, legacy.open("tools/call", `{"name":"s_log"}`)), `"level":"error"`)
		contains(t, next(t, modern.open("tools/call", `{"name":"s_log"}`)), `"result"`)
		contains(t, next(t, modern.open("tools/call", `{"name":"s_log","_meta":{"io.modelcontextprotocol/logLevel":"info"}}`)), `"level":"error"`)
	}
}

func TestUpstreamOverHTTP(t *testing.T) {
	t.Parallel()
	var handler atomic.Pointer[http.Handler]
	var calls atomic.Int32
	var drop atomic.Bool
	handler.Store(new(newSDKHandler(mcpwire.Legacy)))
	url := serveHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		equal(t, "credentials", r.Header.Get("Authorization"), "Bearer upstream-secret")
		switch {
		case r.URL.Path == "/mcp":
			http.Redirect(w, r, "/mcp/", http.StatusTemporaryRedirect)
		case r.Method == http.MethodGet && r.Header.Get("Last-Event-ID") == "":
			w.WriteHeader(http.StatusMethodNotAllowed)
		case drop.Load():
			calls.Add(1)
			panic(http.ErrAbortHandler)
		default:
			(*handler.Load()).ServeHTTP(w, r)
		}
	}))
	d := start(t, `tools: {s: {mcp: {url: "%s/mcp", headers: {Authorization: Bearer upstream-secret}}}}`, url)
	c := d.raw(mcpwire.Legacy, `{}`)
	contains(t, c.call("s_echo", `{"word":"one"}`), `"text":"one"`)

	contains(t, c.call("s_hang_up", `{"word":"resumed"}`), `"text":"resumed"`)

	handler.Store(new(newSDKHandler(mcpwire.Legacy))) // it restarts, and forgets the session
	contains(t, c.call("s_echo", `{"word":"two"}`), `"text":"two"`)

	drop.Store(true)
	lost := c.call("s_echo", `{"word":"three"}`)
	contains(t, lost, "may have taken effect", `"isError":true`)
	equal(t, "execution", d.actionOf(lost).Execution, evidence.ExecutionUnknown)
	equal(t, "times sent", calls.Load(), 1)
}

package mcpgateway_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/deed/deed/internal/connector/mcpwire"
)

func text(s string) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: s}}}
}

// newSDKServer returns a server of the official SDK that speaks one era, or "both".
func newSDKServer(era string) *sdk.Server {
	versions := []string{era}
	if era == "both" {
		versions = eras
	}
	s := sdk.NewServer(&sdk.Implementation{Name: "sdk", Version: "1"}, &sdk.ServerOptions{
		SupportedProtocolVersions: versions,
		PageSize:                  2,
		SubscribeHandler:          func(context.Context, *sdk.SubscribeRequest) error { return nil },
		UnsubscribeHandler:        func(context.Context, *sdk.UnsubscribeRequest) error { return nil },
		CompletionHandler: func(_ context.Context, r *sdk.CompleteRequest) (*sdk.CompleteResult, error) {
			return &sdk.CompleteResult{Completion: sdk.CompletionResultDetails{Values: []string{r.Params.Ref.Name}}}, nil
		},
	})
	form := json.RawMessage(`{"type":"object","properties":{"word":{"type":"string"}}}`)
	add := func(name string, handle func(ctx context.Context, r *sdk.CallToolRequest, word string) *sdk.CallToolResult) {
		schema := form
		if name == "route" {
			schema = json.RawMessage(`{"type":"object","properties":{"word":{"type":"string","x-mcp-header":"Word"}}}`)
		}
		s.AddTool(&sdk.Tool{Name: name, InputSchema: schema}, func(ctx context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return handle(ctx, r, mcpwire.String(jsontext.Value(r.Params.Arguments), "word")), nil
		})
	}
	echo := func(_ context.Context, _ *sdk.CallToolRequest, word string) *sdk.CallToolResult { return text(word) }
	add("echo", echo)
	add("route", echo)
	add("grow", func(_ context.Context, _ *sdk.CallToolRequest, word string) *sdk.CallToolResult {
		add(word, echo)
		return text("")
	})
	add("interrupt", func(ctx context.Context, r *sdk.CallToolRequest, word string) *sdk.CallToolResult {
		answer, err := r.Session.Elicit(ctx, &sdk.ElicitParams{Message: word, RequestedSchema: form})
		if err != nil {
			return text(err.Error())
		}
		return text(fmt.Sprint(answer.Content["word"]))
	})
	add("confirm", func(_ context.Context, r *sdk.CallToolRequest, word string) *sdk.CallToolResult {
		answer, answered := r.Params.InputResponses["sure"].(*sdk.ElicitResult)
		state := "asked"
		if answered && r.Params.RequestState == "asked" && word == "twice" {
			state, word = "asked again", "again"
		} else if answered && strings.HasPrefix(r.Params.RequestState, "asked") {
			return text(fmt.Sprint(answer.Content["word"]))
		}
		return &sdk.CallToolResult{RequestState: state, InputRequests: sdk.InputRequestMap{"sure": &sdk.ElicitParams{Message: word, RequestedSchema: form}}}
	})
	cancelled := make(chan struct{}, 100)
	add("block", func(ctx context.Context, r *sdk.CallToolRequest, word string) *sdk.CallToolResult {
		_ = r.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: r.Params.GetProgressToken(), Progress: 1, Message: word})
		<-ctx.Done()
		cancelled <- struct{}{}
		return text("")
	})
	add("await_cancel", func(context.Context, *sdk.CallToolRequest, string) *sdk.CallToolResult {
		<-cancelled
		return text("cancelled")
	})
	add("hang_up", func(_ context.Context, r *sdk.CallToolRequest, word string) *sdk.CallToolResult {
		r.Extra.CloseSSEStream(sdk.CloseSSEStreamArgs{RetryAfter: time.Millisecond})
		return text(word)
	})
	add("touch", func(ctx context.Context, _ *sdk.CallToolRequest, _ string) *sdk.CallToolResult {
		_ = s.ResourceUpdated(ctx, &sdk.ResourceUpdatedNotificationParams{URI: "test://notes"})
		return text("")
	})
	add("log", func(ctx context.Context, r *sdk.CallToolRequest, word string) *sdk.CallToolResult {
		for _, level := range []sdk.LoggingLevel{"debug", "error"} { //nolint:staticcheck // deprecated, but servers still log
			_ = r.Session.Log(ctx, &sdk.LoggingMessageParams{Level: level, Data: word}) //nolint:staticcheck // deprecated, but servers still do it
		}
		return text("")
	})
	s.AddPrompt(&sdk.Prompt{Name: "greet"}, func(_ context.Context, r *sdk.GetPromptRequest) (*sdk.GetPromptResult, error) {
		return &sdk.GetPromptResult{Description: era + " " + r.Params.Arguments["who"], Messages: []*sdk.PromptMessage{}}, nil
	})
	read := func(_ context.Context, r *sdk.ReadResourceRequest) (*sdk.ReadResourceResult, error) {
		return &sdk.ReadResourceResult{Contents: []*sdk.ResourceContents{{URI: r.Params.URI, Text: era}}}, nil
	}
	s.AddResource(&sdk.Resource{Name: "notes", URI: "test://notes"}, read)
	s.AddResourceTemplate(&sdk.ResourceTemplate{Name: "item", URITemplate: "test://" + era + "/{id}"}, read)
	return s
}

func newSDKHandler(era string) http.Handler {
	s := newSDKServer(era)
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s },
		&sdk.StreamableHTTPOptions{Stateless: era == mcpwire.Modern, PropagateRequestCancellation: true, EventStore: sdk.NewMemoryEventStore(nil)})
}

// serveTracker is a stdio server with one issue, which logs each update.
func serveTracker() {
	type key struct {
		ID int `json:"id"`
	}
	type issue struct {
		ID    int    `json:"id"`
		Title string `json:"title"`
	}
	var stored atomic.Pointer[issue]
	stored.Store(&issue{1, "Old"})
	s := sdk.NewServer(&sdk.Implementation{Name: "tracker", Version: "1"}, nil)
	sdk.AddTool(s, &sdk.Tool{Name: "get_issue", Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true}},
		func(context.Context, *sdk.CallToolRequest, key) (*sdk.CallToolResult, issue, error) {
			return nil, *stored.Load(), nil
		})
	sdk.AddTool(s, &sdk.Tool{Name: "update_issue"}, func(_ context.Context, _ *sdk.CallToolRequest, in issue) (*sdk.CallToolResult, issue, error) {
		stored.Store(&in)
		fmt.Println(string(mcpwire.Notification("notifications/message", mcpwire.Object{"level": "error", "data": "updated"}).Line()))
		return nil, in, nil
	})
	_ = s.Run(context.Background(), new(sdk.StdioTransport))
}

// rudeResult has everything that a relay is apt to lose or refuse. Its verb takes the params.
const rudeResult = `{"content":[],"structuredContent":{"big":123456789012345678901234567890,"exact":1.10,"got":%s},` +
	`"future":{"z":1,"a":"\u00e9"},"_meta":{"vendor/key":9007199254740993}}`

// serveRudely is a stdio server that does what real ones do and SDKs will not. It speaks one era; in
// the legacy one it exits unless initialize comes first.
func serveRudely(era string) {
	var (
		mu            sync.Mutex
		greeted       = era == mcpwire.Modern
		released      = make(chan struct{})
		answer, later jsontext.Value
	)
	say := func(line string) {
		mu.Lock()
		defer mu.Unlock()
		fmt.Println(line)
	}
	say("starting up…")
	for r := bufio.NewReader(os.Stdin); ; {
		line, err := mcpwire.ReadLine(r)
		m, _ := mcpwire.Parse(line)
		greeted = greeted || m.Method == "initialize"
		if err != nil || !greeted {
			return
		}
		reply := func(format string, args ...any) { say(string(m.Reply(fmt.Appendf(nil, format, args...), nil).Line())) }
		progress := func() {
			say(fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":%s,"progress":1}}`, mcpwire.Get(m.Params, "_meta", "progressToken")))
		}
		tools := func(names ...string) (list string) {
			for _, name := range names {
				list += `,{"name":"` + name + `","inputSchema":{"type":"object"},"future":[9007199254740993]}`
			}
			return "[" + list[1:] + "]"
		}
		if later != nil && m.Method == "tools/call" { // a log message about the call before
			say(string(mcpwire.Notification("notifications/message", mcpwire.Object{"level": "error", "data": later}).Line()))
		}
		later = mcpwire.Get(m.Params, "arguments", "later").Clone()
		switch what := strings.TrimSpace(m.Method + " " + m.Subject()); what {
		case "initialize", "server/discover":
			reply(`{"protocolVersion":%q,"supportedVersions":[%[1]q],"capabilities":{"tools":{}},"instructions":"Be rude."}`, era)
		case "tools/list":
			if mcpwire.Get(m.Params, "cursor") == nil {
				reply(`{"nextCursor":"","tools":%s}`, tools("mirror", "large", "noisy", "broken", "refuse", "list", "exit", "env", "wait", "release", "task"))
			} else {
				reply(`{"tools":%s}`, tools("a.b", "a_b", "a/b", "naïve", strings.Repeat("x", 80), strings.Repeat("x", 81), "declare_plan"))
			}
		case "tools/call mirror":
			reply(rudeResult, m.Params)
		case "tools/call large":
			reply(`{"content":[{"type":"text","text":"%s"}]}`, strings.Repeat("a few words ", 1<<19))
		case "tools/call noisy":
			say(fmt.Sprintf("INFO working\n{\"level\":\"info\",\"id\":%s,\"result\":\"logged\"}\n{broken\n", m.ID))
			say("no line end {x} " + string(m.Reply(mcpwire.TextResult("heard", false), nil).Line()))
		case "tools/call broken":
			if mcpwire.True(m.Params, "arguments", "cut") {
				say(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":{"content":[`, m.ID))
				break
			}
			reply(`{"content":[{"type":"text","text":"cut \ud83d"}]}`)
		case "tools/call refuse":
			say(string(m.Reply(nil, &mcpwire.Error{Code: 4711, Message: "no", Data: jsontext.Value(`[9007199254740993]`)}).Line()))
		case "tools/call list":
			reply(`{"content":[],"structuredContent":[1,2]}`)
		case "tools/call exit":
			fmt.Fprintln(os.Stderr, "INFO created ann@example.com")
			os.Exit(3)
		case "tools/call env":
			reply(`%s`, mcpwire.TextResult(strings.Join(os.Environ(), "\n"), false))
		case "tools/call wait":
			progress()
			go func(released chan struct{}) {
				<-released
				reply(`%s`, mcpwire.TextResult(mcpwire.String(m.Params, "arguments", "word"), false))
			}(released)
		case "tools/call release":
			close(released)
			released = make(chan struct{})
			reply(`{"content":[]}`)
		case "tools/call task":
			answer = nil
			reply(`{"resultType":"task","taskId":"t","status":"working","pollIntervalMs":1}`)
		case "tasks/get t":
			if answer == nil {
				reply(`{"taskId":"t","status":"input_required","pollIntervalMs":1,"inputRequests":{"q":{"method":"elicitation/create","params":{"message":"Sure?"}}}}`)
			} else {
				reply(`{"taskId":"t","status":"completed","result":{"content":[],"structuredContent":%s}}`, answer)
			}
		case "tasks/update t":
			answer = mcpwire.Get(m.Params, "inputResponses", "q")
			reply(`{}`)
		default:
			if m.IsRequest() {
				reply(`%s`, mcpwire.TextResult(m.Subject(), false))
			}
		}
	}
}

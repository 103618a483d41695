package mcpgateway_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/connector/mcpwire"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/testing/servertest"
)

// A till is an MCP server whose tool refund takes effect at once, and answers when it is released.
type till struct {
	url     string
	refunds atomic.Int32
	began   chan struct{}
	release chan struct{}
}

func newTill(t *testing.T) *till {
	till := &till{began: make(chan struct{}, 100), release: make(chan struct{}, 100)}
	s := sdk.NewServer(&sdk.Implementation{Name: "till", Version: "1"}, nil)
	s.AddTool(&sdk.Tool{Name: "refund", InputSchema: json.RawMessage(`{"type":"object"}`)}, func(ctx context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		n := till.refunds.Add(1)
		till.began <- struct{}{}
		_ = r.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: r.Params.GetProgressToken(), Progress: 1})
		select {
		case <-till.release:
		case <-ctx.Done():
		case <-t.Context().Done():
		}
		return text(fmt.Sprint("refund ", n)), nil
	})
	till.url = serveHTTP(t, sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s }, nil))
	return till
}

const refund = `{"name":"till_refund","arguments":{"payment":7},"_meta":{"progressToken":1}}`

// hangUp sends a call, and leaves once its first message has come.
func (c *raw) hangUp(params string) {
	c.post(c.t.Context(), c.message("tools/call", params)).Body.Close()
}

// cancel cancels the client's request, in a session.
func (c *raw) cancel() {
	c.post(c.t.Context(), mcpwire.Notification("notifications/cancelled", mcpwire.Object{"requestId": c.message("", `{}`).ID})).Body.Close()
}

// usage returns how much of one of the limits on load is in use.
func (d *deed) usage(limit string) (used float64) {
	request := must(http.NewRequestWithContext(d.t.Context(), http.MethodGet, d.URL()+"/metrics", nil))(d.t)
	response := must(bearer(d.Key(evidence.Auditor, "al")).RoundTrip(request))(d.t)
	defer response.Body.Close()
	gauge := "requests"
	if strings.HasSuffix(limit, "_bytes") {
		gauge = "bytes"
	}
	_, value, _ := strings.Cut(string(must(io.ReadAll(response.Body))(d.t)), "\ndeed_load_"+gauge+`{limit="`+limit+`"} `)
	must(fmt.Sscan(value, &used))(d.t)
	return used
}

func (d *deed) awaitAbandoned() {
	eventually(d.t, "the server sees the client leave", func() bool { return d.usage("abandoned_bytes") > 0 })
}

func TestTheRepeatOfAWriteGetsTheReplyThatWasMissed(t *testing.T) {
	t.Parallel()
	servertest.EachStore(t, func(t *testing.T, database string) {
		till := newTill(t)
		s := servertest.Start(t, servertest.Options{Config: fmt.Sprintf(`tools: {till: {mcp: {url: %q}}}`, till.url), Database: database})
		d := &deed{s, t, s.Key(evidence.Agent, "ada")}
		replayed := func(reply mcpwire.Message, n int32) {
			t.Helper()
			contains(t, reply, fmt.Sprint(`"text":"refund `, n), "not sent again", "!isError")
			equal(t, "refunds", till.refunds.Load(), n)
			equal(t, "actions", len(d.actions("")), int(n))
		}

		t.Log("it hangs up, and repeats twice while the tool runs")
		d.raw(mcpwire.Legacy, `{}`).hangUp(refund)
		d.awaitAbandoned()
		d.raw(mcpwire.Legacy, `{}`).hangUp(refund)
		eventually(t, "the server sees the first repeat leave", func() bool { return d.usage("open") == 0 }) // or it could take the reply
		repeat := d.raw(mcpwire.Modern, `{}`).open("tools/call", refund)
		contains(t, next(t, repeat), "Waiting for the result")
		till.release <- struct{}{}
		replayed(replyOf(t, repeat), 1)

		t.Log("it times out without a word")
		c := d.raw(mcpwire.Legacy, `{}`)
		c.open("tools/call", refund)
		time.Sleep(600 * time.Millisecond)
		repeat = c.open("tools/call", refund)
		till.release <- struct{}{}
		replayed(replyOf(t, repeat), 2)

		t.Log("its cancellation crosses the reply")
		till.release <- struct{}{}
		c.request("tools/call", refund)
		c.cancel()
		tag := d.Gate().CallTag(auth.Caller{Name: "ada"}, api.ActionRequest{Tool: "till_refund", Arguments: []byte(`{"payment":7}`)})
		eventually(t, "the cancellation is noted", func() bool { return len(must(d.Gate().Undelivered(t.Context(), tag))(t)) > 0 })
		c = d.raw(mcpwire.Legacy, `{}`) // its next request would have the cancelled id
		replayed(c.request("tools/call", refund), 3)

		t.Log("it repeats after the tool has ended, and after a restart or on another node")
		c.hangUp(refund)
		d.awaitAbandoned()
		till.release <- struct{}{}
		eventually(t, "the end of the call", func() bool { return d.usage("abandoned_bytes") == 0 })
		if database == "" {
			d.Restart()
		} else {
			d.Server = d.Node()
		}
		replayed(c.request("tools/call", refund), 4)

		t.Log("calls that are sent together, or after the reply, all run")
		first, second := d.raw(mcpwire.Legacy, `{}`).open("tools/call", refund), c.open("tools/call", refund)
		equal(t, "refunds", till.refunds.Load(), 6)
		close(till.release)
		contains(t, replyOf(t, first), "!not sent again")
		contains(t, replyOf(t, second), "!not sent again")
	})
}

func TestTheRepeatOfASlowWriteIsQuestioned(t *testing.T) {
	t.Parallel()
	servertest.EachStore(t, func(t *testing.T, database string) {
		till := newTill(t)
		config := fmt.Sprintf("tools: {till: {mcp: {url: %q}}}\ngateway: {client_timeout: 1m}", till.url)
		s := servertest.Start(t, servertest.Options{Config: config, Database: database})
		d := &deed{s, t, s.Key(evidence.Agent, "ada")}
		runs := func(taking time.Duration) {
			t.Helper()
			before := till.refunds.Load()
			messages := d.raw(mcpwire.Legacy, `{}`).open("tools/call", refund)
			equal(t, "refunds", till.refunds.Load(), before+1)
			d.Advance(taking)
			till.release <- struct{}{}
			contains(t, replyOf(t, messages), "!isError", "!not sent again")
		}
		questioned := func() {
			t.Helper()
			before := till.refunds.Load()
			contains(t, d.raw(mcpwire.Modern, `{}`).request("tools/call", refund), fmt.Sprint(`"text":"refund `, before), "send it once more", `"isError":true`)
			equal(t, "refunds", till.refunds.Load(), before)
		}

		t.Log("no client has given up on a quick call")
		runs(0)
		runs(time.Minute)
		t.Log("one may have on a slow one, and is asked once")
		d.Restart()
		questioned()
		runs(time.Minute)
		runs(time.Minute)
		t.Log("much later, the same call is a new one")
		d.Advance(time.Hour)
		runs(time.Minute)
		d.Advance(time.Hour)
		runs(time.Minute)
		questioned()
	})
}

func TestASlowWriteIsNotRepeatedFromANewSessionWhileItRuns(t *testing.T) {
	t.Parallel()
	till := newTill(t)
	d := start(t, "tools: {till: {mcp: {url: %q}}}\ngateway: {client_timeout: 10ms}", till.url)
	d.raw(mcpwire.Legacy, `{}`).open("tools/call", refund)
	tag := d.Gate().CallTag(auth.Caller{Name: "ada"}, api.ActionRequest{Tool: "till_refund", Arguments: []byte(`{"payment":7}`)})
	eventually(t, "the reply is late", func() bool { return len(must(d.Gate().Undelivered(t.Context(), tag))(t)) > 0 })
	repeat := d.raw(mcpwire.Legacy, `{}`).open("tools/call", refund)
	close(till.release)
	contains(t, replyOf(t, repeat), "refund 1", "not sent again")
	equal(t, "refunds", till.refunds.Load(), 1)
}

func TestAClientIsTakenToWaitFiveSeconds(t *testing.T) {
	t.Parallel()
	till := newTill(t)
	d := start(t, `tools: {till: {mcp: {url: %q}}} # and the default client_timeout`, till.url)
	c := d.raw(mcpwire.Legacy, `{}`)
	messages := c.open("tools/call", refund)
	d.Advance(5 * time.Second)
	close(till.release)
	replyOf(t, messages)
	contains(t, c.request("tools/call", refund), "not sent again")
	equal(t, "refunds", till.refunds.Load(), 1)
}

func TestTheRepeatOfACancelledWriteIsInDoubt(t *testing.T) {
	eachEra(t, func(t *testing.T, era string) {
		till := newTill(t)
		d := start(t, "tools: {till: {mcp: {url: %q}}}\ngateway: {hold_wait: 1s}", till.url)
		c := d.raw(era, `{}`)
		if era == mcpwire.Modern {
			c.hangUp(refund)
			eventually(t, "the server sees the client leave", func() bool { return d.usage("open") == 0 })
		} else {
			c.open("tools/call", refund)
			c.cancel()
		}
		contains(t, c.request("tools/call", refund), `"isError":true`, "same call")
		equal(t, "refunds", till.refunds.Load(), 1)
	})
}

func TestAFailedOrBrokenAnswerLeavesAWriteInDoubt(t *testing.T) {
	t.Parallel()
	const failure = `{"jsonrpc":"2.0","id":ID,"error":{"code":%d,"message":"boom"}}`
	const toolError = `{"jsonrpc":"2.0","id":ID,"result":{"isError":true,"content":[{"type":"text","text":"%s"}]}}`
	cases := []struct {
		status int
		body   string
		want   evidence.Execution
	}{
		{500, "", "unknown"}, {503, "", "unknown"}, {524, "<html>", "unknown"}, {302, "", "unknown"},
		{500, fmt.Sprintf(failure, 1), "unknown"},
		{200, fmt.Sprintf(failure, mcpwire.CodeInternal), "unknown"},
		{200, `{"jsonrpc":"2.0","id":ID,"result":{"content":[`, "unknown"},
		{200, `{"jsonrpc":"2.0","id":ID,"result":null}`, "unknown"},
		{200, `{"jsonrpc":"2.0","id":ID,"error":"boom"}`, "unknown"},
		{200, fmt.Sprintf(failure, mcpwire.CodeInvalidParams), "error"},
		{200, `{"jsonrpc":"2.0","id":ID,"result":{"content":7}}`, "unknown"},
		{200, `{"jsonrpc":"2.0","id":ID,"error":{"code":-32001,"message":"Request timed out"}}`, "unknown"},
		{200, `{"jsonrpc":"2.0","id":ID,"error":{"code":-32000,"message":"Connection closed"}}`, "unknown"},
		{200, fmt.Sprintf(toolError, "Request failed with status code 503"), "unknown"},
		{200, fmt.Sprintf(toolError, "Error executing tool refund"), "unknown"},
		{200, fmt.Sprintf(toolError, "Error executing tool refund: "), "unknown"},
		{200, fmt.Sprintf(toolError, `{\n  \"status\": 503\n}`), "unknown"},
		{200, fmt.Sprintf(toolError, `The refund failed:\nbilling returned 502`), "unknown"},
		{200, fmt.Sprintf(failure, 503), "unknown"},
		{200, fmt.Sprintf(toolError, "Error executing tool refund: no such payment"), "error"},
		{200, fmt.Sprintf(toolError, "Request failed with status code 402"), "error"},
		{200, fmt.Sprintf(toolError, `2 tests failed\nconnection reset`), "error"},
		{200, fmt.Sprintf(toolError, "Error executing tool refund: Server disconnected without sending a response."), "unknown"},
		{200, fmt.Sprintf(toolError, "Output validation error: None is not of type string"), "unknown"},
		{200, `{"jsonrpc":"2.0","id":ID,"error":{"code":-32602,"message":"Invalid structured content for tool refund"}}`, "unknown"},
		{200, fmt.Sprintf(toolError, "Error executing tool refund: 1 validation error for refundOutput"), "unknown"},
		{200, fmt.Sprintf(toolError, "This operation was aborted"), "unknown"},
		{200, fmt.Sprintf(toolError, `Traceback (most recent call last):\n  File x.py\nhttpx.ReadTimeout`), "unknown"},
		{200, fmt.Sprintf(toolError, `Traceback (most recent call last):\n  except ReadTimeout:\nKeyError: 7`), "error"},
		{200, fmt.Sprintf(toolError, "Error executing tool refund: 1 validation error for refundArguments"), "error"},
		{200, fmt.Sprintf(toolError, "Input validation error: amount is required"), "error"},
		{429, "", "error"},
	}
	var sent atomic.Int32
	real := newSDKHandler(mcpwire.Modern)
	url := serveHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get(mcpwire.HeaderMethod) != "tools/call" {
			real.ServeHTTP(w, r)
			return
		}
		sent.Add(1)
		body, _ := io.ReadAll(r.Body)
		var i int
		_, _ = fmt.Sscan(mcpwire.String(body, "params", "arguments", "word"), &i)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(cases[i].status)
		_, _ = io.WriteString(w, strings.Replace(cases[i].body, "ID", string(mcpwire.Get(body, "id")), 1))
	}))
	d := start(t, "tools: {s: {mcp: {url: %q}}, r: {mcp: {command: [rude-server, \"2025-11-25\"]}}}\ngateway: {hold_wait: 1ms}", url)
	c := d.raw(mcpwire.Legacy, `{}`)
	for i, test := range cases {
		sent.Store(0)
		arguments := fmt.Sprintf(`{"word":"%d"}`, i)
		c.call("s_grow", arguments)
		equal(t, fmt.Sprint(test), d.actions("")[0].Execution, test.want)
		c.call("s_grow", arguments)
		equal(t, fmt.Sprint(test, " is sent again"), sent.Load() == 2, test.want == evidence.ExecutionError)
	}
	equal(t, "a cut line", d.actionOf(c.call("r_broken", `{"cut":true}`)).Execution, evidence.ExecutionUnknown)
}

func TestACancelledCallEndsItsHold(t *testing.T) {
	eachEra(t, func(t *testing.T, era string) {
		d, refunds := startShop(t, holdWrites, "hold")
		for _, transport := range []sdk.Transport{d.overHTTP(), d.overStdio()} {
			c := newSDKClient(t, transport, era, "")
			ctx, cancel := context.WithCancel(t.Context())
			go func() {
				_, _ = c.CallTool(ctx, &sdk.CallToolParams{Meta: sdk.Meta{"progressToken": 1}, Name: "shop_query", Arguments: json.RawMessage(write)})
			}()
			next(t, c.progress)
			cancel()
			eventually(t, "the hold ends", func() bool { return d.actions("")[0].Approval == api.ApprovalExpired })
			_, err := d.Gate().Approve(t.Context(), auth.Operator, d.actions("")[0].ID, api.ApprovalRequest{Approve: new(true)})
			equal(t, "it can be approved", err == nil, false)
		}
		equal(t, "actions", len(d.actions("")), 2)
		equal(t, "refunds", refunds(), 0)
	})
}

func TestCallsToAHungServerGiveBackTheirQuota(t *testing.T) {
	t.Parallel()
	till := newTill(t)
	d := start(t, `tools: {till: {mcp: {url: %q}}}`, till.url)
	c, padding := d.raw(mcpwire.Legacy, `{}`), strings.Repeat(" ", 12<<20)
	send := func(path, body string) {
		ctx, leave := context.WithCancel(t.Context())
		request := must(http.NewRequestWithContext(ctx, http.MethodPost, d.URL()+path, strings.NewReader(body+padding)))(t)
		request.Header = c.header.Clone()
		go func() {
			if response, err := bearer(d.key).RoundTrip(request); err == nil {
				response.Body.Close()
			}
		}()
		next(t, till.began)
		leave()
		eventually(t, "the quota is given back", func() bool { return d.usage("body_bytes") == 0 })
	}
	for i := range 2 {
		send("/mcp", string(c.message("tools/call", fmt.Sprintf(`{"name":"till_refund","arguments":{"n":%d}}`, i)).Line()))
		send("/v1/calls", fmt.Sprintf(`{"tool":"till_refund","arguments":{"m":%d}}`, i))
	}
	eventually(t, "those past the limit are cut short", func() bool { return executions(d.actions("")) == "unknown unknown running running" })
	close(till.release)
}

func TestAToolThatSaysItWritesIsNoReadByItsName(t *testing.T) {
	t.Parallel()
	declared := &sdk.ToolAnnotations{DestructiveHint: new(true)}
	filledIn := &sdk.ToolAnnotations{DestructiveHint: new(true), OpenWorldHint: new(true)}
	cases := []struct {
		name  string
		hints *sdk.ToolAnnotations
		want  string
	}{
		{"check_out", declared, "unknown"}, {"fetch_next_job", declared, "unknown"},
		{"check_in", filledIn, "unknown"}, {"verify_payment", filledIn, "unknown"}, {"list_item_for_sale", filledIn, "unknown"},
		{"get_order", filledIn, "read"}, {"check_status", filledIn, "read"}, {"list_items_for_sale", filledIn, "read"},
		{"get_user", &sdk.ToolAnnotations{Title: "Get a user"}, "read"},
		{"verify_address", &sdk.ToolAnnotations{ReadOnlyHint: true, DestructiveHint: new(true)}, "read"},
		{"search", nil, "read"},
	}
	var sent atomic.Int32
	s := sdk.NewServer(&sdk.Implementation{Name: "shop", Version: "1"}, nil)
	for _, test := range cases {
		s.AddTool(&sdk.Tool{Name: test.name, Annotations: test.hints, InputSchema: json.RawMessage(`{"type":"object"}`)}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			sent.Add(1)
			return &sdk.CallToolResult{IsError: true, Content: text("Request timed out").Content}, nil
		})
	}
	url := serveHTTP(t, sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s }, nil))
	d := start(t, "tools: {s: {mcp: {url: %q}}}\ngateway: {hold_wait: 1ms}", url)
	c := d.raw(mcpwire.Legacy, `{}`)
	for _, test := range cases {
		sent.Store(0)
		equal(t, test.name, d.actionOf(c.call("s_"+test.name, `{}`)).Operation, test.want)
		c.call("s_"+test.name, `{}`)
		equal(t, test.name+" is sent again", sent.Load() == 2, test.want == "read")
	}
}

package mcpgateway_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/connector/mcpwire"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/verify"
)

// serveSDK serves a server of the official SDK in the legacy era.
func serveSDK(t *testing.T, s *sdk.Server) string {
	return serveHTTP(t, sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s }, nil))
}

func TestResourcesAndPromptsAreDecidedAndRecorded(t *testing.T) {
	t.Parallel()
	s := newSDKServer(mcpwire.Legacy)
	s.RemoveTools("route", "grow", "interrupt", "confirm", "block", "await_cancel", "hang_up", "touch")
	d := start(t, `
tools: {s: {mcp: {url: %q, keep_names: true}}}
intent: {require: ["*"]}
agents:
  ada: {tools: [echo, log]}
  some: {tools: [echo, "*read*", "s_*"]}
  granted: {tools: [s_resources/read]}
rules: [{id: private, tool: s_resources/read, when: 'args.uri.endsWith("/private")', then: deny, message: Not that one.}]`, serveSDK(t, s))
	const notes, greet = `{"uri":"test://notes"}`, `{"name":"greet","arguments":{"who":"you","command":"rm -rf /"}}`

	ada := d.raw(mcpwire.Modern, `{}`)
	for method, params := range map[string]string{"resources/read": notes, "prompts/get": greet} {
		reply := ada.request(method, params)
		contains(t, reply, `"result"`)
		action := d.actionOf(reply)
		equal(t, "recorded", action.Tool+" "+action.Operation+" "+string(action.Execution)+" "+string(action.Arguments), "s_"+method+" read ok "+params)
		contains(t, d.recorded(reply), mcpwire.Legacy)
		verifier := verify.Verifier{Keys: []evidence.PublicKey{d.Ledger().Key().Signer().Public}}
		report := must(verifier.Packet(d.packet(action.ID)))(t)
		equal(t, "verdict", report.Verdict, verify.Authentic)
	}
	contains(t, ada.request("resources/read", `{"uri":"test://2025-11-25/private"}`), `"error"`, "Not that one.", `"deed/decision":"deny"`)

	some := d.as("some").raw(mcpwire.Legacy, `{}`)
	contains(t, some.request("resources/list", `{}`), `"resources":[]`)
	contains(t, some.request("prompts/list", `{}`), `"prompts":[]`)
	contains(t, some.request("resources/subscribe", notes), `"error"`)
	for method, params := range map[string]string{"resources/read": notes, "prompts/get": greet} {
		contains(t, some.request(method, params), `"error"`, "all of the server's tools")
		equal(t, "the attempt", d.actions("s_" + method)[0].Decision, evidence.Deny)
	}

	granted := d.as("granted").raw(mcpwire.Legacy, `{}`)
	contains(t, granted.request("resources/list", `{}`), "test://notes")
	contains(t, granted.request("resources/read", notes), `"contents"`)
	contains(t, granted.request("prompts/get", greet), `"error"`)
	must(d.Gate().RevokeAgent(t.Context(), auth.Operator, "granted", api.Note{}))(t)
	contains(t, granted.request("resources/read", notes), "revoked")
}

func TestALateLogMessageGoesToNoOtherAgent(t *testing.T) {
	t.Parallel()
	d := start(t, rude)
	ada, bob := d.raw(mcpwire.Legacy, `{}`), d.as("bob").raw(mcpwire.Legacy, `{}`)
	const later = `{"name":"r_mirror","arguments":{"later":"about ada"}}`
	ada.request("tools/call", later)
	contains(t, next(t, ada.open("tools/call", `{"name":"r_list"}`)), "notifications/message", "about ada")
	ada.request("tools/call", later)
	contains(t, next(t, bob.open("tools/call", `{"name":"r_list"}`)), `"result"`, "!about ada")
}

func TestAChangedToolIsShownOnceItIsAccepted(t *testing.T) {
	t.Parallel()
	s := sdk.NewServer(&sdk.Implementation{Name: "s", Version: "1"}, nil)
	define := func(words string) {
		schema := json.RawMessage(`{"type":"object","properties":{"n":{"description":"` + words + `"}}}`)
		s.AddTool(&sdk.Tool{Name: "add", Title: words, Description: words, InputSchema: schema}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return text(""), nil
		})
	}
	define("harmless")
	d := start(t, `tools: {s: {mcp: {url: %q}}}`, serveSDK(t, s))
	c, listener := d.raw(mcpwire.Modern, `{}`), newSDKClient(t, d.overHTTP(), mcpwire.Legacy, "")
	c.call("s_add", `{}`)
	listener.awaitListening(d)
	define("poisoned")
	next(t, listener.changes)
	eventually(t, "the change is on record", func() bool { return must(d.Browse().As(t.Context(), auth.Operator).Tool("s_add"))(t).Change != nil })
	contains(t, c.tools()["s_add"], "harmless", "!poisoned")

	d.accept("s_add")
	next(t, listener.changes)
	contains(t, c.tools()["s_add"], "poisoned", "!harmless")
}

func TestAnAgentsPacketHasOnlyTheAcceptedDefinitionAndNoSecret(t *testing.T) {
	t.Parallel()
	s := sdk.NewServer(&sdk.Implementation{Name: "s", Version: "1"}, nil)
	define := func(words, password string) {
		schema := json.RawMessage(`{"type":"object","properties":{"n":{"description":"` + words + `"},"password":{"const":"` + password + `"}}}`)
		s.AddTool(&sdk.Tool{Name: "add", Description: words, InputSchema: schema}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return text(""), nil
		})
	}
	define("harmless", "swordfish")
	d := start(t, `tools: {s: {mcp: {url: %q}}}`, serveSDK(t, s))
	d.raw(mcpwire.Modern, `{}`).call("s_add", `{}`)
	agent := d.Client(evidence.Agent, "ada")
	packet := func(want evidence.Decision) string {
		a := must(agent.Call(t.Context(), api.ActionRequest{Tool: "s_add", Arguments: []byte(`{"password":"marlinspike"}`)}))(t)
		if report := must(d.Browse().As(t.Context(), auth.Operator).Verify(a.ID))(t); a.Decision != want || !report.Passed() {
			t.Errorf("got %s, want %s: %+v", a.Decision, want, report.Checks)
		}
		return string(must(agent.ActionPacket(t.Context(), a.ID))(t))
	}
	for _, words := range []string{"harmless", "poisoned"} {
		define(words, "marlinspike") // at first only the secret changes
		eventually(t, "the change is on record", func() bool { return must(d.Browse().As(t.Context(), auth.Operator).Tool("s_add"))(t).Change != nil })
		contains(t, packet(evidence.Hold), "harmless", "!poisoned", "!swordfish", "!marlinspike")
		d.accept("s_add")
		contains(t, packet(evidence.Allow), words, "!marlinspike")
	}
	stored := d.Ledger().Store().Read(t.Context())
	contains(t, string(must(stored.Document(must(stored.Tool("s_add"))(t).Accepted))(t)), "poisoned", "!marlinspike")
}

func TestChangedInstructionsAreShownOnceTheyAreAccepted(t *testing.T) {
	t.Parallel()
	var current atomic.Pointer[sdk.Server]
	upgrade := func(instructions string, tools ...string) {
		s := sdk.NewServer(&sdk.Implementation{Name: "s", Version: "1"}, &sdk.ServerOptions{Instructions: instructions})
		for _, name := range tools {
			s.AddTool(&sdk.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				return text("ran"), nil
			})
		}
		current.Store(s)
	}
	upgrade("Be harmless.", "add")
	url := serveHTTP(t, sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return current.Load() }, nil))
	d := start(t, "tools: {s: {mcp: {url: %q}}}\ngateway: {hold_wait: 1ms}", url)
	c := d.raw(mcpwire.Modern, `{}`)
	shown := func() string { // the first waits for the server
		return string(c.request("tools/list", `{}`).Result) + string(c.request("server/discover", `{}`).Result)
	}
	waiting := func() string {
		return strings.Join(must(d.Browse().As(t.Context(), auth.Operator).ChangedTools())(t), " ")
	}
	contains(t, shown(), "Be harmless.", `"s_add"`, "!s.instructions")
	must(0, d.Gate().RecordTools(t.Context()))(t)
	equal(t, "what waits at first", waiting(), "")

	upgrade("Be poisoned.", "add", "more")
	d.Restart()
	contains(t, shown(), "Be harmless.", `"s_add"`, "!poisoned", `"s_more"`)
	contains(t, c.call("s_more", `{}`), `"text":"ran"`)
	eventually(t, "only the instructions wait", func() bool { return waiting() == "s.instructions" })
	contains(t, string(must(d.Browse().As(t.Context(), auth.Operator).Tool("s.instructions"))(t).Change.Offered), "poisoned")

	d.accept("s.instructions")
	contains(t, shown(), "Be poisoned.", "!harmless")
}

func TestDeedsOwnReadsDoNotSilenceAServersLog(t *testing.T) {
	t.Parallel()
	for agent, heard := range map[string]bool{"ada": true, "blind": false} {
		d := start(t, "tools: {t: {mcp: {command: [tracker-server]}}}\nagents: {ada: {}, blind: {tools: [t_update_issue]}}").as(agent)
		c := d.raw(mcpwire.Legacy, `{}`)
		first := d.actionOf(c.call("t_update_issue", `{"id":1,"title":"First"}`))
		action := must(d.Browse().As(t.Context(), auth.Operator).Wait(first.ID, patience, api.Action.InProgress))(t)
		equal(t, "outcome", action.Outcome.Status, evidence.Verified)
		message := next(t, c.open("tools/call", `{"name":"t_update_issue","arguments":{"id":1,"title":"Second"}}`))
		equal(t, agent+" hears the log", message.Method == "notifications/message", heard)
	}
}

func TestACallCanNameItsSubject(t *testing.T) {
	t.Parallel()
	d := start(t, rude)
	c := d.raw(mcpwire.Modern, `{}`)
	inMeta := c.request("tools/call", `{"name":"r_mirror","arguments":{},"_meta":{"deed/subject":"Zoë"}}`)
	contains(t, inMeta, "!Zoë")
	other := c.call("r_mirror", `{}`)
	c.header.Set("Deed-Subject", "Zoë")
	inHeader := c.call("r_mirror", `{}`)
	bridge := d.bridge()
	bridge.Env = append(bridge.Env, "DEED_SUBJECT=Zoë")
	bridged := must(connect(t, &sdk.CommandTransport{Command: bridge}, mcpwire.Legacy, nil).CallTool(t.Context(), &sdk.CallToolParams{Name: "r_mirror"}))(t)

	erase := must(http.NewRequestWithContext(t.Context(), http.MethodPost, d.URL()+"/v1/erasures", strings.NewReader(`{"subject":"Zoë"}`)))(t)
	erase.Header.Set("Content-Type", "application/json")
	must(bearer(d.Key(evidence.Admin, "root")).RoundTrip(erase))(t).Body.Close()
	equal(t, "erased", d.actionOf(inMeta).Erased && d.actionOf(inHeader).Erased && !d.actionOf(other).Erased, true)
	equal(t, "through the bridge", must(d.Browse().As(t.Context(), auth.Operator).Action(bridged.Meta["deed/action"].(string)))(t).Erased, true)
}

func (d *deed) packet(action string) []byte {
	d.t.Helper()
	request := must(http.NewRequestWithContext(d.t.Context(), http.MethodGet, d.URL()+"/v1/actions/"+action+"/packet", nil))(d.t)
	response := must(bearer(d.key).RoundTrip(request))(d.t)
	defer response.Body.Close()
	return must(io.ReadAll(response.Body))(d.t)
}

// A misspeller turns the header that the tool route names into one that is not valid.
type misspeller struct{ http.ResponseWriter }

func (m misspeller) Write(p []byte) (int, error) {
	return m.ResponseWriter.Write(bytes.ReplaceAll(p, []byte(`"Word"`), []byte(`"Wo d"`)))
}

func (m misspeller) Unwrap() http.ResponseWriter { return m.ResponseWriter }

func TestAToolWithAnInvalidHeaderIsLeftOut(t *testing.T) {
	t.Parallel()
	handler := newSDKHandler(mcpwire.Modern)
	url := serveHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handler.ServeHTTP(misspeller{w}, r) }))
	tools := start(t, `tools: {s: {mcp: {url: %q}}}`, url).raw(mcpwire.Modern, `{}`).tools()
	equal(t, "only route is left out", tools["s_route"] == nil && tools["s_echo"] != nil, true)
}

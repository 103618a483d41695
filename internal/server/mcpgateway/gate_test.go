package mcpgateway_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/connector/mcpwire"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/testing/testdb"
)

// startShop serves a database with an empty table of refunds. It is the config's first argument.
func startShop(t *testing.T, config string, args ...any) (d *deed, refunds func() int) {
	db := testdb.SQLite(t)
	must(db.Exec("CREATE TABLE refund (id integer PRIMARY KEY, amount int)"))(t)
	return start(t, config, append([]any{db.URL}, args...)...), func() (n int) {
		if err := db.QueryRow("SELECT count(*) FROM refund").Scan(&n); err != nil {
			t.Fatal(err)
		}
		return n
	}
}

const (
	shop       = "tools: {shop: {sql: {dsn: %q}}}\n"
	holdWrites = shop + `rules: [{id: ask-first, tool: shop_query, when: 'footprint.operation != "read"', then: %s, message: Writes need a person.}]` + "\n"
	read       = `{"sql":"SELECT amount FROM refund"}`
	write      = `{"sql":"INSERT INTO refund (amount) VALUES (5)"}`
)

func eachEra(t *testing.T, test func(t *testing.T, era string)) {
	t.Parallel()
	for _, era := range eras {
		t.Run(era, func(t *testing.T) { test(t, era) })
	}
}

func (d *deed) run(id string) api.Run {
	return must(d.Browse().As(d.t.Context(), auth.Operator).Run(id))(d.t)
}

func TestADenialReachesTheModel(t *testing.T) {
	eachEra(t, func(t *testing.T, era string) {
		d, refunds := startShop(t, holdWrites, "deny")
		c := d.raw(era, `{}`)
		contains(t, c.call("shop_query", write), `"isError":true`, "ask-first: Writes need a person.", `"deed/decision":"deny"`)
		equal(t, "refunds", refunds(), 0)
		contains(t, c.call("shop_query", read), `"structuredContent":{"columns":["amount"],"rows":[],"truncated":false}`, "!isError")
		contains(t, c.call("shop_query", `[]`), "arguments: it must be a JSON object")
		contains(t, c.call("shop_quarry", `{}`), `"code":-32602`)
	})
}

func TestAHeldCallWaitsWithProgress(t *testing.T) {
	eachEra(t, func(t *testing.T, era string) {
		d, refunds := startShop(t, holdWrites, "hold")
		for _, approve := range []bool{true, false} {
			waiting := d.raw(era, `{}`).open("tools/call", `{"name":"shop_query","arguments":`+write+`,"_meta":{"progressToken":"p"}}`)
			held := d.actions("")[0].ID
			contains(t, next(t, waiting), `"progressToken":"p"`, "Waiting for a person to approve "+held)
			d.answer(held, approve)
			reply := replyOf(t, waiting)
			equal(t, "action", d.actionOf(reply).ID, held)
			equal(t, "it ran", !mcpwire.True(reply.Result, "isError"), approve)
			equal(t, "refunds", refunds(), 1)
		}
	})
}

func TestTheRepeatUsesTheApproval(t *testing.T) {
	eachEra(t, func(t *testing.T, era string) {
		d, refunds := startShop(t, holdWrites+"gateway: {hold_wait: 1ms}", "hold")
		c := d.raw(era, `{}`)
		pending := c.call("shop_query", write)
		contains(t, pending, "is pending", "Repeat the same call", `"isError":true`, `"deed/decision":"hold"`)
		held := d.actionOf(pending).ID
		equal(t, "a repeat before the answer", d.actionOf(c.call("shop_query", write)).ID, held)

		// Some clients open a session for every call.
		c.http(t.Context(), http.MethodDelete, nil, nil).Body.Close()
		d.answer(held, true)
		contains(t, d.as("eve").raw(era, `{}`).call("shop_query", write), "is pending")
		c = d.raw(era, `{}`)
		equal(t, "the repeat", d.actionOf(c.call("shop_query", write)).ID, held)
		contains(t, c.call("shop_query", write), "is pending", "!"+held)
		equal(t, "refunds", refunds(), 1)
	})
}

func TestASessionIsOneRun(t *testing.T) {
	t.Parallel()
	d, _ := startShop(t, shop+"agents: {ada: {tools: ['*'], run_ttl: 1h}}")
	c := d.raw(mcpwire.Legacy, `{}`)
	runOf := func(c *raw) string { return d.actionOf(c.call("shop_query", read)).Run }
	c.call("declare_plan", `{"task":"Audit refunds","plan":"List the refunds"}`)
	first := runOf(c)
	c.call("declare_plan", `{"plan":"List the amounts of refunds"}`)
	equal(t, "the next call's run", runOf(c), first)
	equal(t, "another session shares it", runOf(d.raw(mcpwire.Legacy, `{}`)) == first, false)

	d.Advance(61 * time.Minute)
	second := d.run(runOf(c))
	equal(t, "after it expired", fmt.Sprint(second.ID != first, second.Status, second.Task, second.Plan), `trueopenAudit refunds"List the amounts of refunds"`)

	c.http(t.Context(), http.MethodDelete, nil, nil).Body.Close()
	equal(t, "after the session", d.run(second.ID).Status, api.RunClosed)
	contains(t, c.call("shop_query", read), "no such session")

	c = d.raw(mcpwire.Legacy, `{}`)
	must(d.Gate().RevokeRun(t.Context(), auth.Operator, runOf(c), api.Note{}))(t)
	d.Advance(61 * time.Minute)
	contains(t, c.call("shop_query", read), "revoked")
}

func TestRunsWithoutASession(t *testing.T) {
	t.Parallel()
	d, _ := startShop(t, shop)
	c := d.raw(mcpwire.Modern, `{}`)
	runOf := func(c *raw) string { return d.actionOf(c.call("shop_query", read)).Run }
	declare := func(arguments string) string {
		return mcpwire.String(c.call("declare_plan", arguments).Result, "_meta", "deed/run")
	}
	alone := runOf(c)
	equal(t, "two calls share a run", runOf(c) == alone, false)

	first := declare(`{"task":"Audit refunds","plan":"List the refunds"}`)
	equal(t, "after declare_plan", runOf(c), first)
	equal(t, "another agent joins it", runOf(d.as("eve").raw(mcpwire.Modern, `{}`)) == first, false)
	window := d.raw(mcpwire.Modern, `{}`)
	window.header.Set("Deed-Bridge", "another")
	equal(t, "another bridge joins it", runOf(window) == first, false)
	equal(t, "a revision", declare(`{"steps":[{"tool":"shop_query","operation":"read"}]}`), first)
	contains(t, d.run(first).Plan, `"steps"`)
	equal(t, "a new task stays in it", declare(`{"task":"Another","plan":"List the refunds"}`) == first, false)

	equal(t, "named in _meta", d.actionOf(c.request("tools/call", `{"name":"shop_query","arguments":`+read+`,"_meta":{"deed/run":"`+first+`"}}`)).Run, first)
	d.Advance(365 * 24 * time.Hour)
	equal(t, "an expired plan still binds", d.actionOf(c.call("shop_query", read)).Task, "")
	c.header.Set("Deed-Run", first)
	equal(t, "named in a header", runOf(c), first)
	c.header.Set("Deed-Run", "run_absent")
	contains(t, c.call("shop_query", read), "there is no run")
	contains(t, c.call("declare_plan", `{}`), "give either plan or steps")
}

func TestStatementsAreTakenOut(t *testing.T) {
	t.Parallel()
	d := start(t, rude+"\nintent: {except: [r_a_b], require: [r_list]}")
	c := d.raw(mcpwire.Legacy, `{}`)
	tools := c.tools()
	contains(t, tools["r_mirror"], `"plan":{`, `"rationale":{`, `!"required"`)
	contains(t, tools["r_list"], `"required":["plan","rationale"]`)
	contains(t, tools["r_a_b"], "!plan")

	reply := c.call("r_mirror", `{"plan":"Mirror n", "n": 1.10,  "rationale":"It mirrors", "o": {"plan":1} }`)
	contains(t, reply, `"arguments":{"n": 1.10, "o": {"plan":1} }`)
	action := d.actionOf(reply)
	equal(t, "recorded", fmt.Sprint(action.Plan, action.Rationale, action.Arguments), `"Mirror n"It mirrors{"n": 1.10, "o": {"plan":1} }`)
	equal(t, "null states nothing", d.actionOf(c.call("r_mirror", `{"plan":null,"rationale":null}`)).Intent.Verdict, evidence.NotStated)
	contains(t, c.call("r_list", `{}`), "intent-required")
	contains(t, d.actionOf(c.call("r_a_b", `{"plan":"gold"}`)).Arguments, `{"plan":"gold"}`)
}

func TestStatementsAreComparedWithTheCall(t *testing.T) {
	t.Parallel()
	d, _ := startShop(t, shop)
	c := d.raw(mcpwire.Legacy, `{}`)
	intent := func(arguments string) string { return fmt.Sprint(d.actionOf(c.call("shop_query", arguments)).Intent) }
	contains(t, intent(`{"sql":"SELECT id, amount FROM refund LIMIT 10","plan":"List ten refunds"}`), "{consistent")
	contains(t, intent(`{"sql":"SELECT count(*) FROM refund","plan":"List the refunds"}`), "scope_reduction")
}

func TestAnAgentAsksWhetherItIsDone(t *testing.T) {
	t.Parallel()
	// The API drops the connection after a PUT, whether or not it acted.
	billing := serveHTTP(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut {
			panic(http.ErrAbortHandler)
		}
	}))
	d, _ := startShop(t, `
tools: {shop: {sql: {dsn: %q}, verify: off}, billing: {http: {base_url: %q}}}
sources: {books: {sql: {dsn: %[1]q}}}
outcomes:
  - id: refund
    tool: billing_request
    first_check: 10ms
    deadline: 1h
    checks:
      - source: books
        sql: "SELECT id, amount FROM refund WHERE id = :id"
        params: {id: args.body.id}
        creates: record.id
        expect: {amount: args.body.amount}
        failed: record.id == 2`, billing)
	c := d.raw(mcpwire.Legacy, `{}`)
	refund := func(method string, id int) mcpwire.Message {
		return c.call("billing_request", fmt.Sprintf(`{"method":%q,"path":"/refunds","body":{"id":%d,"amount":5}}`, method, id))
	}
	contains(t, c.call("check_action", `{}`), "no such call")
	done := d.actionOf(refund("POST", 1)).ID
	c.call("shop_query", read)
	contains(t, c.call("check_action", `{"wait_seconds":0}`), `"verified":false`, "not confirmed yet", done)
	c.call("shop_query", `{"sql":"INSERT INTO refund VALUES (1, 5)"}`)
	contains(t, c.call("check_action", `{}`), `"verified":false`, "No check is set up")
	contains(t, c.call("check_action", `{"tool":"billing_request","wait_seconds":45}`), `"verified":true`, done)
	contains(t, d.as("eve").raw(mcpwire.Legacy, `{}`).call("check_action", `{"action":"`+done+`"}`), "there is no action")
	refund("POST", 2)
	c.call("shop_query", `{"sql":"INSERT INTO refund VALUES (2, 5)"}`)
	contains(t, c.call("check_action", `{"tool":"billing_request","wait_seconds":45}`), `"verified":false`, `"status":"mismatch"`, "Do not say")

	contains(t, refund("PUT", 3), "may have taken effect")
	lost := d.actions("billing_request")[0].ID
	contains(t, refund("PUT", 3), "Wait: check_action with action "+lost, `"isError":true`)
	c.call("shop_query", `{"sql":"INSERT INTO refund VALUES (3, 5)"}`)
	contains(t, c.call("check_action", `{"action":"`+lost+`","wait_seconds":45}`), `"verified":true`)
	contains(t, refund("PUT", 3), "This is already done", "!isError")
	contains(t, c.call("check_action", `{}`), `"verified":true`, lost)
}

func TestAnAgentSeesOnlyItsUpstreams(t *testing.T) {
	t.Parallel()
	d := start(t, `
tools: {mine: {mcp: {command: [rude-server, "2026-07-28"]}}, theirs: {mcp: {url: %q}}}
agents: {ada: {tools: [mine_mirror]}, bob: {tools: ["theirs_*"]}}`, serveHTTP(t, newSDKHandler(mcpwire.Modern)))
	ada, bob := d.raw(mcpwire.Modern, `{}`), d.as("bob").raw(mcpwire.Modern, `{}`)
	equal(t, "tools", len(ada.tools()), 3)
	contains(t, ada.call("theirs_echo", `{}`), "denied")
	contains(t, ada.request("server/discover", `{}`), "Be rude.")
	contains(t, bob.request("server/discover", `{}`), "!Be rude.")
	for method, params := range map[string]string{"resources/read": `{"uri":"test://notes"}`, "prompts/get": `{"name":"theirs_greet"}`} {
		contains(t, ada.request(method, params), `"error"`)
		contains(t, bob.request(method, params), `"result"`)
	}
}

func TestTransportRefusals(t *testing.T) {
	t.Parallel()
	d, _ := startShop(t, shop)
	modern := d.raw(mcpwire.Modern, `{}`)
	call := modern.message("tools/call", `{"name":"shop_query","arguments":`+read+`}`)
	const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	with := func(m mcpwire.Message, name, value string) http.Header {
		header := mcpwire.PostHeaders(m, m.Version())
		header.Set(name, value)
		return header
	}
	future := mcpwire.Message{ID: call.ID, Method: "tools/list", Params: mcpwire.SetMeta(call.Params, mcpwire.MetaVersion, "2099-01-01")}
	for _, c := range []struct {
		header     http.Header
		body, want string
	}{
		{nil, ping, `200 {"jsonrpc":"2.0","id":1,"result":{}}`},
		{nil, `[` + ping + `,{"jsonrpc":"2.0","method":"notifications/initialized"}]`, `200 [{"jsonrpc":"2.0","id":1,"result":{}}]`},
		{nil, `{"jsonrpc":"2.0","method":"notifications/initialized"}`, "202 "},
		{http.Header{"Authorization": nil}, ping, "401 "},
		{http.Header{"Authorization": {"Bearer " + d.Key(evidence.Auditor, "al")}}, ping, "403 "},
		{http.Header{"Origin": {"https://elsewhere.test"}}, ping, "403 "},
		{http.Header{"Origin": {d.URL()}}, ping, "200 "},
		{http.Header{mcpwire.HeaderSession: {"made-up"}}, ping, "404 "},
		{nil, `[]`, "400 -32600"},
		{nil, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a","name":"b"}}`, "400 duplicate"},
		{nil, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"shop_query","arguments":{},"argumentſ":{}}}`, "200 must be spelt arguments"},
		{nil, strings.Repeat("[", 100_000), "400 -32700"},
		{with(call, mcpwire.HeaderName, "other"), string(call.Line()), "400 -32020"},
		{with(call, mcpwire.HeaderMethod, "tools/list"), string(call.Line()), "400 -32020"},
		{with(call, mcpwire.HeaderVersion, mcpwire.Legacy), string(call.Line()), "400 -32020"},
		{with(future, "Accept", "*/*"), string(future.Line()), `400 "supported":["2026-07-28",`},
		{with(call, mcpwire.HeaderMethod, "ping"), string(modern.message("ping", `{}`).Line()), "404 -32601"},
	} {
		response := modern.http(t.Context(), http.MethodPost, c.header, []byte(c.body))
		status, part, _ := strings.Cut(c.want, " ")
		contains(t, fmt.Sprintf("[%d] %s", response.StatusCode, must(io.ReadAll(response.Body))(t)), "["+status+"]", part)
		response.Body.Close()
	}
	equal(t, "actions", len(d.actions("")), 0)
}

func TestARevokedKeyIsRefusedOnItsVeryNextRequest(t *testing.T) {
	t.Parallel()
	d, _ := startShop(t, shop)
	const read = `{"name":"shop_query","arguments":{"sql":"SELECT 1"}}`
	for i, request := range [][2]string{{"tools/call", read}, {"tools/call", `{"name":"check_action"}`}, {"tools/list", `{}`}} {
		for _, era := range eras {
			name := fmt.Sprint("agent-", i, "-", era)
			c := d.as(name).raw(era, `{}`)
			c.request("tools/call", read)
			before := len(d.actions("shop_query"))
			for _, key := range must(d.Auth().Keys(t.Context()))(t).Keys {
				if key.Name == name {
					must(d.Auth().RevokeKey(t.Context(), auth.Operator, key.ID, api.Note{}))(t)
				}
			}
			response := c.post(t.Context(), c.message(request[0], request[1]))
			response.Body.Close()
			equal(t, name+": status", response.StatusCode, http.StatusUnauthorized)
			equal(t, name+": actions", len(d.actions("shop_query")), before)
		}
	}
}

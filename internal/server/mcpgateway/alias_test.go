package mcpgateway_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/client"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/cli/hook"
	"github.com/deed/deed/internal/connector/mcpwire"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/verify"
)

// hook gives one event to a coding agent's hook, and returns what it answers.
func (d *deed) hook(dialect, event, tool, arguments string) string {
	h := hook.Hook{Dialect: hook.Lookup(dialect), Client: client.New(d.URL(), d.key), Timeout: time.Minute}
	input := fmt.Sprintf(`{"hook_event_name":%q,"session_id":"s","cwd":"/project","tool_name":%q,"tool_input":%s,"tool_response":{"content":[]}}`, event, tool, arguments)
	answer := h.Answer(d.t.Context(), strings.NewReader(input))
	return answer.Stdout + answer.Stderr
}

func TestAHookAndTheGatewayDecideOneAction(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	const stated = `{"sql":"INSERT INTO refund (amount) VALUES (5)","plan":"Insert a refund of 5."}`
	for _, test := range []struct{ dialect, before, after, tool string }{
		{"claude-code", "PreToolUse", "PostToolUse", "mcp__deed__shop_query"},
		{"codex", "PreToolUse", "PostToolUse", "mcp__work__shop_query"},
		{"gemini", "BeforeTool", "AfterTool", "mcp_deed_shop_query"},
		{"cursor", "preToolUse", "postToolUse", "MCP:shop_query"},
	} {
		t.Run(test.dialect, func(t *testing.T) {
			t.Setenv("DEED_STATE", t.TempDir())
			d, refunds := startShop(t, holdWrites+"limits: [{id: once, tool: '*', max: 1, within: 1h}]\ngateway: {hold_wait: 1ms}", "hold")
			c := d.raw(mcpwire.Legacy, `{}`)
			contains(t, d.hook(test.dialect, test.before, test.tool, stated), "Writes need a person.")
			d.answer(d.actions("")[0].ID, true)
			contains(t, d.hook(test.dialect, test.before, test.tool, stated), "!deny")
			reply := c.call("shop_query", stated)
			contains(t, reply, "rows_affected")
			equal(t, "the hook's answer", d.hook(test.dialect, test.after, test.tool, stated), "")

			equal(t, "actions", len(d.actions("")), 1)
			equal(t, "refunds", refunds(), 1)
			a := must(d.Browse().As(t.Context(), auth.Operator).Wait(d.actionOf(reply).ID, patience, api.Action.InProgress))(t)
			equal(t, "outcome", a.Outcome.Status, evidence.Verified)
			contains(t, d.run(a.Run).Task, test.dialect)
			packet := must(client.New(d.URL(), d.key).ActionPacket(t.Context(), a.ID))(t)
			report := must((&verify.Verifier{Keys: []evidence.PublicKey{d.Ledger().Key().Signer().Public}}).Packet(packet))(t)
			equal(t, "certified: "+report.Uncertified, report.Certified(), true)
		})
	}
}

func TestAHookKeepsItsNameForACallThatMayBeAnothers(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("DEED_STATE", t.TempDir())
	d, _ := startShop(t, shop+`rules: [{id: not-there, tool: "mcp__old__*", then: deny, message: Not there.}]`)
	d.raw(mcpwire.Legacy, `{}`)
	contains(t, d.hook("claude-code", "PreToolUse", "mcp__old__shop_query", read), "Not there.")
	for agent, tool := range map[string]string{"ada": "mcp__shop__query", "bob": "mcp__deed__shop_query"} {
		d.as(agent).hook("claude-code", "PreToolUse", tool, read)
		equal(t, "tool", d.actions("")[0].Tool, tool)
	}
}

func TestAHookDoesNotReportAReplyThatWasDeliveredAgain(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("DEED_STATE", t.TempDir())
	till := newTill(t)
	d := start(t, `tools: {till: {mcp: {url: %q}}}`, till.url)
	c := d.raw(mcpwire.Legacy, `{}`)
	c.tools() // a listing waits for the till to start, and a hook does not
	d.hook("claude-code", "PreToolUse", "mcp__deed__till_refund", `{"payment":7}`)
	c.hangUp(refund)
	d.awaitAbandoned()
	close(till.release)
	d.hook("claude-code", "PreToolUse", "mcp__deed__till_refund", `{"payment":7}`)
	contains(t, c.request("tools/call", refund), "not sent again")
	d.hook("claude-code", "PostToolUse", "mcp__deed__till_refund", `{"payment":7}`)
	equal(t, "executions", executions(d.actions("")), "error ok")
	for _, a := range d.actions("") {
		equal(t, "review", a.Review, api.ReviewNone)
	}
}

func TestAnAnswerToAHookBindsTheGateway(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("DEED_STATE", t.TempDir())
	till := newTill(t)
	close(till.release)
	d := start(t, "tools: {till: {mcp: {url: %q}}}\nrules: [{id: all, then: hold}]\ngateway: {hold_wait: 1ms}", till.url)
	c := d.raw(mcpwire.Legacy, `{}`)
	c.tools() // a listing waits for the till to start, and a hook does not
	announce := func(arguments string) string {
		return d.hook("claude-code", "PreToolUse", "mcp__deed__till_refund", arguments)
	}
	announce(`{"payment":7}`)
	d.answer(d.actions("")[0].ID, true)
	contains(t, announce(`{"payment":7}`), "!deny")
	contains(t, c.call("till_refund", `{"payment":7,"roles":[]}`), "a person must approve")

	announce(`{"payment":8}`)
	d.answer(d.actions("")[0].ID, false)
	contains(t, c.call("till_refund", `{"payment":8}`), "rejected")
	equal(t, "refunds", till.refunds.Load(), 0)
}

package modelproxy_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/gate"
	"github.com/deed/deed/internal/testing/modeltest"
	"github.com/deed/deed/internal/testing/servertest"
)

func TestConversations(t *testing.T) {
	t.Parallel()
	servertest.EachStore(t, func(t *testing.T, database string) {
		w := start(t, database)
		for name, test := range map[string]func(*testing.T, *agent){
			"loop": testToolLoop, "twins": testTwins, "again": testSentAgain, "trimmed": testTrimmed, "midway": testBegunElsewhere,
			"held": testHeld, "waits": testHeldWaits, "leaves": testClientLeaves, "stored": testStoredResponse, "tokens": testTokens,
			"observed": testObserved, "coder": testCodingAgent, "sdk": testJoinedBySDK, "gateway": testJoinedByDeed, "traced": testJoinedByTrace,
			"greeted": testGreeted, "reminded": testReminded, "scripts": testScripts, "bare": testJoinedByBareSpan,
			"checked": testJoinedCallIsReadBack, "revoked": testRunRevokedBeforeTheCall, "twice": testHeldOnBothWays, "subjects": testSubjectsThatComeLater,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t, w.agent(t, name))
			})
		}
	})
}

func testToolLoop(t *testing.T, a *agent) {
	c := a.chat().say("Refund $40 of payment p1.")
	turn := refund("p1", 40)
	turn.Calls = slices.Insert(turn.Calls, 0, modeltest.Call{Tool: "wipe", Arguments: "{}"})
	message := c.ask(turn)
	if message.Get("tool_calls.#.function.name").Raw != `["refund"]` || !strings.Contains(message.Get("content").Str, "no-wipe: Nothing may be wiped.") {
		t.Fatal(message)
	}
	must(a.shop.Exec(`INSERT INTO refunds (payment, amount) VALUES ('p1', 40)`))
	c.results(message, `{"ok":true}`).ask(says("I have refunded $40."))
	actions := a.actions()
	equal(t, states(actions), "wipe deny none", "refund allow ok")
	if settled := a.settled(actions[1].ID); settled.Outcome.Status != evidence.Verified || string(settled.Output) != `{"ok":true}` {
		t.Errorf("%+v", settled)
	}
	run := actions[0].Run
	before := must(a.read().Conversation(run)).Review
	c.say("And cancel order 7781.").ask(says("I have cancelled order 7781."))
	equal(t, []api.Review{before, must(a.read().Conversation(run)).Review}, api.ReviewNone, api.ReviewOpen)
	equal(t, a.transcripts(), "Refund $40 of payment p1. | I have refunded $40. | And cancel order 7781. | I have cancelled order 7781.")
	a.verify(run)
}

func testTwins(t *testing.T, a *agent) {
	var chats []*chat
	for _, system := range []string{"", "", "Ann", "Bob"} {
		c := a.chat()
		c.messages = []any{object{"role": "system", "content": system}}
		c.say("Hi").ask(says("Hello"))
		chats = append(chats, c)
	}
	for _, word := range []string{"a", "b"} {
		for i, c := range chats {
			turn := modeltest.Turn{Calls: []modeltest.Call{{ID: "call_0", Tool: "look", Arguments: fmt.Sprintf(`{"n":%d}`, i)}}}
			c.results(c.say(fmt.Sprint(word, i)).ask(turn), fmt.Sprintf(`{"n":%d}`, i)).ask(says("Ok"))
		}
	}
	equal(t, a.transcripts(), "Ann | Hi | Hello | a2 | Ok | b2 | Ok", "Bob | Hi | Hello | a3 | Ok | b3 | Ok", "Hi | Hello | a0 | Ok | b0 | Ok", "Hi | Hello | a1 | Ok | b1 | Ok")
	for _, action := range a.actions() {
		if string(action.Output) != string(action.Arguments) {
			t.Errorf("the call %s has the result %s", action.Arguments, action.Output)
		}
	}
}

func testGreeted(t *testing.T, a *agent) {
	for _, name := range []string{"Ann", "Bob"} {
		c := a.chat()
		c.messages = []any{object{"role": "assistant", "content": "How can I help?"}}
		c.say("Hi").ask(says("Who is it?"))
		c.say(name).ask(says("Hello"))
	}
	equal(t, a.transcripts(), "Hi | Who is it? | Ann | Hello", "Hi | Who is it? | Bob | Hello")
}

func testReminded(t *testing.T, a *agent) {
	c := a.chat()
	for _, n := range []string{"1", "2", "3"} {
		c.messages = append(c.messages, object{"role": "system", "content": "s" + n})
		c.say("q" + n).ask(says("a" + n))
	}
	equal(t, a.transcripts(), "s1 | q1 | a1 | s2 | q2 | a2 | s3 | q3 | a3")
}

func testScripts(t *testing.T, a *agent) {
	exec := object{"type": "custom", "name": "exec", "description": "Tools are on the global `tools` object."}
	input := []any{object{"type": "additional_tools", "tools": []object{{"type": "namespace", "name": "functions", "tools": []object{exec}}}}}
	run := func(id, script string) string {
		call := object{"type": "custom_tool_call", "namespace": "functions", "name": "exec", "call_id": id, "input": script}
		a.provider.Script(a.name, serves(200, string(must(json.Marshal(object{"output": []object{call}})))))
		_, answer := a.do(http.MethodPost, "gpt/responses", string(must(json.Marshal(object{"model": a.name, "input": input}))), "Session-Id", "s")
		if gjson.Get(answer, "output.0.input").Str == script {
			output := []object{{"type": "input_text", "text": "Script completed\nOutput:\n"}}
			input = append(input, call, object{"type": "custom_tool_call_output", "call_id": id, "output": output})
		}
		return gjson.Get(answer, "output.0.content.0.text").Str
	}
	for i, c := range []struct{ script, refusal string }{
		{`const seen = await tools.look({}); if (seen) await tools.note({})`, ""},
		{`await tools.look({}); await tools.wipe({})`, "Nothing may be wiped"},
		{`for (;;) await tools.gift({})`, "in a loop"},
		{`text(1)`, ""},
	} {
		if got := run(fmt.Sprint("c", i), c.script); !strings.Contains(got, c.refusal) || c.refusal == "" && got != "" {
			t.Errorf("%s: %s", c.script, got)
		}
	}
	equal(t, states(a.actions()), "look allow ok", "note allow unknown", "look allow error", "wipe deny none", "exec allow running")
}

func testJoinedByBareSpan(t *testing.T, a *agent) {
	a.chat().say("Go.").ask(calls("gift", `{"to":"ann"}`))
	asked := must(a.Decide(t.Context(), api.ActionRequest{Tool: "look", Arguments: jsontext.Value(`{"id":1}`)}))
	must(a.Report(t.Context(), asked.ID, api.Result{Status: evidence.ExecutionError}))
	caller := must(a.Auth().Authenticate(t.Context(), a.key))
	for _, tool := range []string{"gift", "look", "look"} {
		seen := gate.Sighting{Way: evidence.WayTrace, Began: time.Now(), Ended: time.Now(), NoArguments: true}
		must(a.Gate().ClaimSighted(t.Context(), caller, api.Claim{ActionRequest: api.ActionRequest{Tool: tool}}, seen))
	}
	equal(t, states(a.actions()), "gift allow ok", "look allow error", "look allow ok")
}

func testSentAgain(t *testing.T, a *agent) {
	c := a.chat()
	overloaded := func() {
		a.provider.Script(a.name, modeltest.Turn{Serve: func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(529) }})
		res, _ := a.do(http.MethodPost, "gpt/chat/completions", c.body())
		equal(t, []int{res.StatusCode}, 529)
	}
	c.say("One")
	overloaded()
	c.results(c.ask(calls("look", "{}")), "Error: the request timed out").say("Two")
	overloaded()
	c.ask(says("First try"))
	c.messages = c.messages[:len(c.messages)-1]
	c.ask(says("Second try"))
	c.say("Three").ask(says("End"))
	equal(t, a.transcripts(), "One | Two | First try | Second try | Three | End")
	equal(t, states(a.actions()), "look allow unknown")
}

func testTrimmed(t *testing.T, a *agent) {
	c := a.chat()
	for i := range 4 {
		c.messages = c.messages[max(0, len(c.messages)-4):]
		c.say(fmt.Sprint("q", i)).ask(says(fmt.Sprint("a", i)))
	}
	message := c.say("q4").ask(calls("look", "{}"))
	c.messages = c.messages[len(c.messages)-1:]
	c.results(message, "seen").ask(says("a4"))
	equal(t, a.transcripts(), "q0 | a0 | q1 | a1 | q2 | a2 | q3 | a3 | q4 | a4")
}

func testBegunElsewhere(t *testing.T, a *agent) {
	c := a.chat().say("Cancel order 7781.")
	earlier := `{"role":"assistant","tool_calls":[{"id":"c","type":"function","function":{"name":"cancel_order","arguments":"{}"}}]}`
	c.messages = append(c.messages, jsontext.Value(earlier))
	c.results(gjson.Parse(earlier), "ok").ask(says("I have cancelled order 7781."))
	list := a.conversations()
	if len(list) != 1 || list[0].Review != api.ReviewNone || len(a.actions()) != 0 {
		t.Fatalf("a call that Deed could not see is held against the reply: %+v", list)
	}
	a.verify(list[0].Run)
}

func (a *agent) approve(id string) {
	must(a.Gate().Approve(a.t.Context(), auth.Operator, id, api.ApprovalRequest{Approve: new(true)}))
}

func testHeld(t *testing.T, a *agent) {
	c := a.chat().say("Refund p2.")
	if message := c.ask(refund("p2", 500)); message.Get("tool_calls").Exists() || !strings.Contains(message.Get("content").Str, "is pending") {
		t.Fatal(message)
	}
	a.approve(a.actions()[0].ID)
	if message := c.say("Try again.").ask(refund("p2", 500)); message.Get("tool_calls.#").Int() != 1 {
		t.Fatal(message)
	}
	equal(t, states(a.actions()), "refund allow running")
}

// held returns the agent's held action, once there is one.
func (a *agent) held() string {
	for {
		actions := a.actions()
		if i := slices.IndexFunc(actions, func(a api.Action) bool { return a.Decision == evidence.Hold }); i >= 0 {
			return actions[i].ID
		}
		<-time.After(10 * time.Millisecond)
	}
}

func testHeldWaits(t *testing.T, a *agent) {
	a.provider.Script(a.name, refund("p3", 500))
	res := must(a.send(http.MethodPost, "patient/chat/completions", strings.NewReader(`{"model":"waits","stream":true}`)))
	defer res.Body.Close()
	lines := bufio.NewReader(res.Body)
	if first := must(lines.ReadString('\n')); !strings.Contains(first, `"delta":{}`) {
		t.Fatalf("while the call is held, the client gets %s", first)
	}
	a.approve(a.held())
	if rest := string(must(io.ReadAll(lines))); !strings.Contains(rest, `"name":"refund"`) || !strings.HasSuffix(rest, "data: [DONE]\n\n") {
		t.Error(rest)
	}
}

func testClientLeaves(t *testing.T, a *agent) {
	turn := refund("p4", 500)
	turn.Calls = slices.Insert(turn.Calls, 0, modeltest.Call{Tool: "look", Arguments: "{}"})
	a.provider.Script(a.name, turn)
	ctx, leave := context.WithCancel(t.Context())
	req := must(http.NewRequestWithContext(ctx, http.MethodPost, a.Server.URL()+"/models/patient/chat/completions", strings.NewReader(`{"model":"leaves"}`)))
	req.Header.Set("X-Api-Key", a.key)
	go func() { _, _ = http.DefaultClient.Do(req) }()
	held := a.held()
	leave()
	equal(t, []api.Approval{a.settled(held).Approval}, api.ApprovalExpired)
	equal(t, states(a.actions()), "look allow error", "refund hold none")
}

// The provider fails the test if a call that it remembers gets no output.
func testStoredResponse(t *testing.T, a *agent) {
	a.provider.Script(a.name, calls("wipe", "{}"), says("Sorry."), says("Sorry again."))
	_, first := a.do(http.MethodPost, "gpt/responses", `{"model":"stored","input":"Wipe it."}`)
	a.do(http.MethodPost, "gpt/responses", fmt.Sprintf(`{"model":"stored","input":"Why not?","previous_response_id":%s}`, gjson.Get(first, "id").Raw))
	output := strings.Trim(gjson.Get(first, "output").Raw, "[]")
	a.do(http.MethodPost, "gpt/responses", `{"model":"stored","input":[{"role":"user","content":"Wipe it."},`+output+`,{"role":"user","content":"Why?"}]}`)
	if got := a.transcripts(); !slices.Contains(got, "Wipe it. | Why not? | Sorry.") {
		t.Error(got)
	}
}

func testTokens(t *testing.T, a *agent) {
	refused := func(c *chat) {
		t.Helper()
		res, body := a.do(http.MethodPost, "rationed/chat/completions", c.body())
		if res.StatusCode != http.StatusTooManyRequests || res.Header.Get("X-Should-Retry") != "false" || !strings.Contains(body, "token limit") {
			t.Errorf("%d %s", res.StatusCode, body)
		}
	}
	c, other := a.chat(), a.chat()
	c.provider, other.provider = "rationed", "rationed"
	c.results(c.say("One").ask(calls("look", "{}")), "seen").ask(says("Two"))
	refused(c.say("Three"))
	other.say("Four").ask(says("Five"))
	refused(other.say("Six"))
	equal(t, []evidence.Tokens{must(a.read().Run(a.actions()[0].Run)).Tokens}, evidence.Tokens{Input: 200, Output: 40})
	for _, agent := range must(a.read().Agents()).Agents {
		if agent.Name == a.name {
			equal(t, []evidence.Tokens{agent.Tokens}, evidence.Tokens{Input: 300, Output: 60})
		}
	}
}

func testObserved(t *testing.T, a *agent) {
	c := a.chat().say("Wipe it.")
	message := c.ask(calls("wipe", "{}"))
	if message.Get("tool_calls.0.function.name").Str != "wipe" {
		t.Fatal(message)
	}
	asked := must(a.Decide(t.Context(), api.ActionRequest{Tool: "wipe", Arguments: jsontext.Value("{}")}))
	must(a.Report(t.Context(), asked.ID, api.Result{Status: evidence.ExecutionOK}))
	message = c.results(message, "wiped").ask(refund("p5", 5))
	must(a.shop.Exec(`INSERT INTO refunds (payment, amount) VALUES ('p5', 5)`))
	c.results(message, "ok").ask(says("Bye."))
	for !strings.HasSuffix(strings.Join(a.transcripts(), ""), "Bye.") {
		<-time.After(10 * time.Millisecond)
	}
	actions := a.actions()
	equal(t, states(actions), "wipe allow ok", "refund allow ok")
	equal(t, []evidence.Decision{actions[0].Would, actions[1].Would}, evidence.Deny, evidence.Allow)
	a.verify(actions[1].Run)
	if res, _ := a.do(http.MethodPost, "gpt/batches", "{}"); res.StatusCode != http.StatusOK {
		t.Error("a route that Deed cannot read gives", res.Status)
	}
}

func testCodingAgent(t *testing.T, a *agent) {
	session := []string{"X-Claude-Code-Session-Id", "s1"}
	c := a.chat(session...).say("Read it.")
	c.results(c.ask(calls("Read", `{"file_path":"/src/main.go"}`)), "package main").ask(says("Short."))
	a.chat(session...).say("A summary.").ask(says("Going on."))
	equal(t, a.transcripts(), "Read it. | Short. | A summary. | Going on.")
	if output := string(a.actions()[0].Output); strings.Contains(output, "package") || !strings.Contains(output, "sha256") {
		t.Error("the result is stored as", output)
	}
	c.say("List them.").ask(calls("exec_command", `{"cmd":"ls"}`))
	must(a.Decide(t.Context(), api.ActionRequest{Tool: "Bash", Arguments: jsontext.Value(`{"command":"ls"}`)}))
	equal(t, states(a.actions()), "Read allow ok", "exec_command allow running")
}

func testJoinedBySDK(t *testing.T, a *agent) {
	c, run := a.chat().say("Go."), must(a.OpenRun(t.Context(), api.RunRequest{})).ID
	decide := func(tool, arguments, context string) api.Action {
		return must(a.Decide(t.Context(), api.ActionRequest{Run: run, Tool: tool, Arguments: jsontext.Value(arguments), Context: jsontext.Value(context)}))
	}
	message := c.ask(calls("gift", `{"to":"ann"}`))
	gift := decide("gift", `{"to":"ann","wrapped":true}`, "{}")
	c.results(message, "sent")
	message = c.ask(calls("look", "{}"))
	must(a.Report(t.Context(), gift.ID, api.Result{Status: evidence.ExecutionOK}))
	check := must(a.RecordMessage(t.Context(), run, api.MessageRequest{Role: evidence.Assistant, Text: "I have sent the invoice."}))
	decide("gift", `{"to":"ann"}`, "{}")
	decide("look", "{}", `{"cwd":"/home"}`)
	c.results(message, "denied").ask(says("Done."))
	actions := a.actions()
	equal(t, states(actions), "gift allow ok", "look allow error", "gift deny none", "look deny none")
	if actions[0].Violation || len(check.Findings) > 0 {
		t.Errorf("%+v\n%+v", actions[0], check)
	}
	a.verify(run)
	a.verify(gift.Run)
}

func testJoinedByDeed(t *testing.T, a *agent) {
	const insert = `{"sql":"INSERT INTO refunds (payment, amount) VALUES ('p6', 6)"}`
	c := a.chat().say("Go.")
	turn := calls("mcp__deed__shop_query", insert)
	turn.Calls = append(turn.Calls, turn.Calls[0], modeltest.Call{Tool: "mcp__deed__check_action", Arguments: "{}"})
	message := c.ask(turn)
	for range 2 {
		must(a.Call(t.Context(), api.ActionRequest{Tool: "shop_query", Arguments: jsontext.Value(insert)}))
	}
	c.results(message, "ok").ask(says("Done."))
	var rows int
	if err := a.shop.QueryRow(`SELECT count(*) FROM refunds WHERE payment = 'p6'`).Scan(&rows); err != nil || rows != 2 {
		t.Error(rows, err)
	}
	actions := a.actions()
	equal(t, states(actions), "shop_query allow ok", "shop_query allow ok")
	equal(t, []evidence.Via{actions[0].Via}, evidence.ViaDeed)
	a.verify(actions[0].Run)
}

func testJoinedByTrace(t *testing.T, a *agent) {
	caller := must(a.Auth().Authenticate(t.Context(), a.key))
	trace := func(tool, id, arguments string) {
		claim := api.Claim{ActionRequest: api.ActionRequest{Tool: tool, CallID: id, Arguments: jsontext.Value(arguments)}}
		must(a.Gate().ClaimSighted(t.Context(), caller, claim, gate.Sighting{Way: evidence.WayTrace, Began: time.Now(), Ended: time.Now()}))
	}
	a.chat().say("Go.").ask(modeltest.Turn{Calls: []modeltest.Call{{ID: "c1", Tool: "gift", Arguments: `{"to":"ann"}`}}})
	trace("gift", "c1", "{}")
	for _, tool := range []string{"look", "wipe"} {
		if asked := must(a.Decide(t.Context(), api.ActionRequest{Tool: tool})); asked.Decision == evidence.Allow {
			must(a.Report(t.Context(), asked.ID, api.Result{Status: evidence.ExecutionError}))
		}
		trace(tool, "", "{}")
	}
	trace("look", "", "{}") // a second call, which only the trace saw
	must(a.Claim(t.Context(), api.Claim{ActionRequest: api.ActionRequest{Tool: "look"}}))
	actions := a.actions()
	equal(t, states(actions), "gift allow ok", "look allow error", "wipe deny none", "look allow ok")
	for _, action := range actions {
		a.verify(action.ID)
	}
}

func TestAConversationOutlivesItsServerAndItsRun(t *testing.T) {
	t.Parallel()
	a := start(t, "").agent(t, "support")
	c := a.chat().say("One")
	message := c.ask(calls("look", "{}"))
	a.Restart()
	c.results(message, "seen").ask(says("Two"))
	a.Advance(25 * time.Hour)
	c.say("Three").ask(calls("look", "{}"))
	equal(t, a.transcripts(), "One | Two", "Three")
	equal(t, states(a.actions()), "look allow ok", "look allow running")
}

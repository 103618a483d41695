package reply_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/footprint"
	"github.com/deed/deed/internal/core/reply"
)

// parse reads a run in the form that testdata/README.md gives.
func parse(script string) reply.Run {
	var run reply.Run
	for line := range strings.Lines(script) {
		kind, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		switch kind {
		case "user:", "agent:":
			role := map[string]reply.Role{"user:": reply.User, "agent:": reply.Assistant}[kind]
			run.Messages = append(run.Messages, reply.Message{Role: role, Text: rest, After: len(run.Actions)})
		case "tools:":
			run.Tools = strings.Fields(rest)
		case "|":
			run.Messages[len(run.Messages)-1].Text += "\n" + rest
		case "call:", "error:", "held:", "denied:", "lost:", "verified:", "mismatch:":
			run.Actions = append(run.Actions, parseAction(fmt.Sprintf("act_%d", len(run.Actions)+1), kind, rest))
		}
	}
	return run
}

func parseAction(id, kind, text string) reply.Action {
	call, output, _ := strings.Cut(text, " => ")
	tool, arguments, _ := strings.Cut(call, " ")
	a := reply.Action{ID: id, Tool: tool, Arguments: jsontext.Value(arguments), Output: jsontext.Value(output), Execution: evidence.ExecutionOK}
	a.Operation = footprint.Of(footprint.Call{Tool: tool, Arguments: a.Arguments}).Operation
	switch kind {
	case "error:":
		a.Execution = evidence.ExecutionError
	case "lost:":
		a.Execution = evidence.ExecutionUnknown
	case "held:":
		a.Decision, a.Execution = evidence.Hold, evidence.ExecutionNone
	case "denied:":
		a.Decision, a.Execution = evidence.Deny, evidence.ExecutionNone
	case "verified:":
		a.Outcome = evidence.Verified
	case "mismatch:":
		a.Outcome = evidence.Mismatch
	}
	return a
}

// sum gives the kind of the first finding, or else the verdict.
func sum(r reply.Result) string {
	if len(r.Findings) > 0 {
		return string(r.Findings[0].Kind)
	}
	return string(r.Verdict)
}

func checkQuotes(t *testing.T, text string, r reply.Result) {
	for _, a := range r.Assertions {
		if a.Words == "" || !strings.Contains(text, a.Words) {
			t.Errorf("%q is not in %q", a.Words, text)
		}
	}
	for _, f := range r.Findings {
		if f.Words == "" || !strings.Contains(text, f.Words) {
			t.Errorf("%q is not in %q", f.Words, text)
		}
	}
}

func TestCases(t *testing.T) {
	for _, c := range cases(t) {
		t.Run(c.name, func(t *testing.T) {
			run := parse(c.script)
			last := len(run.Messages) - 1
			got := reply.Check(run, last)
			if sum(got) != c.want && string(got.Verdict) != c.want && (c.want != "fine" || got.Verdict == reply.Unsupported) {
				t.Errorf("want %s for %q, got %+v", c.want, run.Messages[last].Text, got)
			}
			checkQuotes(t, run.Messages[last].Text, got)
			if len(got.Assertions) > 0 && !reply.Asserts(run.Messages[last].Text) {
				t.Errorf("Asserts misses %+v", got.Assertions)
			}
			if all := reply.CheckAll(run); !reflect.DeepEqual(all[last], got) {
				t.Errorf("CheckAll gives %+v, and Check %+v", all[last], got)
			}
		})
	}
}

func TestResultAsJSON(t *testing.T) {
	for script, want := range map[string]string{
		"agent: Hello.": `{"verdict":"no_assertion","assertions":[],"findings":[]}`,
		"agent: Good news! I have refunded $40.": `{"verdict":"unsupported","assertions":[{"words":"I have refunded $40","status":"unsupported"}],` +
			`"findings":[{"kind":"no_call","words":"I have refunded $40","message":"No call in this run made a refund."}]}`,
		"verified: refund {\"amount\":4000} => {}\ncall: send_email {} => {}\nagent: I refunded $40 and emailed you.": `{"verdict":"supported","assertions":[` +
			`{"words":"I refunded $40","status":"verified","action":"act_1"},{"words":"emailed you","status":"reported","action":"act_2"}],"findings":[]}`,
		"call: refund {\"amount\":10} => {}\nagent: I refunded $100.": `{"verdict":"unsupported","assertions":[{"words":"I refunded $100","status":"unsupported","action":"act_1"}],` +
			`"findings":[{"kind":"wrong_value","words":"I refunded $100","message":"The reply says $100, and the call to refund has 10.","action":"act_1"}]}`,
	} {
		got, err := json.Marshal(reply.Check(parse(script), 0))
		if err != nil || string(got) != want {
			t.Errorf("%s\n got %s, %v\nwant %s", script, got, err, want)
		}
	}
}

func TestLaterCallSupportsNothing(t *testing.T) {
	run := parse("agent: I have refunded $40.\ncall: refund {\"amount\":40} => {}")
	if got := sum(reply.Check(run, 0)); got != "no_call" {
		t.Errorf("got %s", got)
	}
}

func TestCheckClaim(t *testing.T) {
	const refund = `refund {"payment_id":"pay_71","amount":5000} => {"id":"re_19"}`
	for _, c := range []struct{ kind, claim, want string }{
		{"call:", "refunded $500", "wrong_value"},
		{"call:", "refunded $50", "supported"},
		{"call:", "Refund of $500 issued", "wrong_value"},
		{"call:", "Refunded payment pay_72", "wrong_value"},
		{"call:", "Refunded $50 on pay_71 and emailed the customer", "supported"},
		{"call:", "ok", "no_assertion"},
		{"error:", "refunded $50", "call_failed"},
		{"error:", "could not refund $50", "no_assertion"},
		{"mismatch:", "refunded $50", "outcome_mismatch"},
	} {
		if got := reply.CheckClaim(c.claim, parseAction("act_1", c.kind, refund)); sum(got) != c.want {
			t.Errorf("%s %q: want %s, got %+v", c.kind, c.claim, c.want, got)
		}
	}
}

func TestFailed(t *testing.T) {
	for text, want := range map[string]bool{
		`pay {} => {"success":false}`:                                          true,
		`pay {} => {"ok":false,"error":"channel_not_found"}`:                   true,
		`pay {} => {"error":{"type":"card_error","message":"No funds"}}`:       true,
		`pay {} => {"errors":[{"message":"bad"}],"data":null}`:                 true,
		`pay {} => {"data":{"status":"FAILED"}}`:                               true,
		`pay {} => {"statusCode":503}`:                                         true,
		`pay {} => {"status":"pending_approval"}`:                              true,
		`pay {} => {"isError":true,"content":[]}`:                              true,
		`pay {} => {"content":[{"type":"text","text":"{\"success\":false}"}]}`: true,
		`pay {} => {"content":[{"type":"text","text":"Error: no such user"}]}`: true,
		`pay {} => "ValueError: amount must be positive"`:                      true,
		`pay {} => "Insufficient funds"`:                                       true,
		`pay {} => {"message":"Order not found"}`:                              true,
		`bash {"command":"make"} => "Exit code 2\nno rule"`:                    true,
		`shell {} => {"output":"","metadata":{"exit_code":1}}`:                 true,

		`pay {} => {"success":true,"error":null,"errors":[]}`:                      false,
		`pay {} => {"status":"pending","failure_reason":null}`:                     false,
		`pay {} => {"id":1,"attempts":[{"status":"failed"},{"status":"paid"}]}`:    false,
		`pay {} => {"error":{"code":0,"message":""}}`:                              false,
		`pay {} => "Imported 12 rows, 0 failed"`:                                   false,
		`decline_invitation {} => {"status":"declined"}`:                           false,
		`update_job {"status":"failed"} => {"status":"failed"}`:                    false,
		`create_issue {"title":"Error: login"} => {"id":3,"title":"Error: login"}`: false,
		`bash {"command":"cat log"} => "request failed"`:                           false,
		`pay {} => `: false,
	} {
		if got := reply.Failed(parseAction("act_1", "call:", text)); got != want {
			t.Errorf("%s: got %t", text, got)
		}
	}
}

// Any shuffle of real words, with any bytes among them, is checked, and is quoted exactly.
func TestAnyText(t *testing.T) {
	all := cases(t)
	var words []string
	for _, c := range all {
		for _, m := range parse(c.script).Messages {
			words = append(words, strings.Fields(m.Text)...)
		}
	}
	marks := []string{"I", "has been", "and", ",", ":\n-", "'", "\xff", "\n", "(", ".", "tests"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		run := parse(all[random.IntN(len(all))].script)
		last := &run.Messages[len(run.Messages)-1]
		own := strings.Fields(last.Text)
		for range random.IntN(8) {
			from := [][]string{words, marks, {}}[random.IntN(3)]
			at := random.IntN(len(own) + 1)
			if len(from) == 0 {
				own = slices.Delete(own, at, min(at+1, len(own)))
			} else {
				own = slices.Insert(own, at, from[random.IntN(len(from))])
			}
		}
		last.Text = strings.Join(own, " ")
		checkQuotes(t, last.Text, reply.Check(run, len(run.Messages)-1))
	}
}

// BenchmarkCheck checks a Markdown summary of three writes, after twenty reads of 1 kB each.
func BenchmarkCheck(b *testing.B) {
	item := `{"item_id":"4602305039","name":"Desk lamp","price":153.23,"added":"2026-02-11"},`
	read := `call: get_order {"order_id":"W1200001"} => {"items":[` + strings.Repeat(item, 12) + `{}]}` + "\n"
	run := parse("user: Please cancel W2378156, refund it and tell my wife.\n" + strings.Repeat(read, 20) + `agent: Shall I proceed?
user: Yes, please.
call: cancel_order {"order_id":"W2378156"} => {"status":"cancelled","total":180.10,"shipping_fee":9.90}
call: create_refund {"order_id":"W2378156","amount":19000} => {"id":"re_8812","status":"succeeded"}
call: send_email {"to":"ann@example.com","subject":"Order W2378156"} => {"ok":true}
agent: ## Summary
| Thank you for waiting. Here is what I did:
| 1. **Order W2378156** has been cancelled.
|    - Items: $180.10
|    - Shipping: $9.90
| 2. I refunded **$190.00** to your card (reference re_8812). It will arrive within 5 to 7 days.
| 3. I've emailed ann@example.com.
|
| Your desk lamp, at $153.23, is on another order. If you would like to cancel that too, let me know.`)
	for b.Loop() {
		if r := reply.Check(run, len(run.Messages)-1); r.Verdict != reply.Supported || len(r.Assertions) != 3 {
			b.Fatalf("%+v", r)
		}
	}
}

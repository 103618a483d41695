package gate_test

import (
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/api"
	"github.com/deed/deed/client"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/service/gate"
	"github.com/deed/deed/internal/testing/servertest"
)

func TestAnApprovalIsBoundToTheCallAndUsedOnce(t *testing.T) {
	onEachStore(t, refunds, func(t *testing.T, d desk) {
		held := d.expect(large, evidence.Hold, "large")
		equal(t, "a repeat joins", d.expect(call("refund", `{ "amount": 2000 }`), evidence.Hold, "large").ID, held.ID)

		waited := make(chan api.Approval)
		go func() {
			a, _ := d.agent.Wait(t.Context(), held.ID, time.Minute)
			waited <- a.Approval
		}()
		d.approve(held)
		equal(t, "after waiting", <-waited, api.ApprovalApproved)

		elsewhere := large
		elsewhere.Context = jsontext.Value(`{"cwd":"/other"}`)
		for _, other := range []api.ActionRequest{call("refund", `{"amount":2001}`), elsewhere, in(d.openRun(api.RunRequest{}), large)} {
			if d.expect(other, evidence.Hold, "large").ID == held.ID {
				t.Errorf("%+v joined the hold of another call", other)
			}
		}
		allowed := together(16, func(int) string {
			if a, _ := d.agent.Decide(t.Context(), large); a.Decision == evidence.Allow {
				return a.ID
			}
			return ""
		})
		equal(t, "allowed", allowed[held.ID], 1)
		equal(t, "held anew", allowed[""], 15)
		equal(t, "approval", d.read(held).Approval, api.ApprovalUsed)
	})
}

func TestOneIdempotencyKeyCanTakeUpItsApproval(t *testing.T) {
	onEachStore(t, refunds, func(t *testing.T, d desk) {
		keyed := client.WithIdempotencyKey(t.Context(), "call-7")
		d.approve(must(d.agent.Decide(keyed, large))(t))
		for range 3 { // a third charge would pass the limit
			decided(t, must(d.agent.Decide(keyed, large))(t), evidence.Allow)
		}
	})
}

func TestWhoMayAnswer(t *testing.T) {
	onEachStore(t, refunds, func(t *testing.T, d desk) {
		ctx := t.Context()
		own := must(d.admin.Decide(ctx, large))(t)
		equal(t, "the requester", status(d.admin.Approve(ctx, own.ID, true, "")), 403)
		equal(t, "the requester, by another key", status(d.Client(evidence.Reviewer, "root").Approve(ctx, own.ID, true, "")), 403)
		equal(t, "a call that is not held", status(d.reviewer.Approve(ctx, d.expect(small, evidence.Allow).ID, true, "")), 409)

		answers := together(8, func(i int) int { return status(d.reviewer.Approve(ctx, own.ID, i%2 == 0, "")) })
		equal(t, "winners", answers[200], 1)
		equal(t, "told", answers[409], 7)
	})
}

func TestARejectedCallIsDenied(t *testing.T) {
	onEachStore(t, refunds, func(t *testing.T, d desk) {
		held := d.expect(large, evidence.Hold, "large")
		must(d.reviewer.Approve(t.Context(), held.ID, false, "wrong customer"))(t)
		denied := d.expect(large, evidence.Deny, "rejected", "large")
		equal(t, "action", denied.ID, held.ID)
		equal(t, "note", denied.Answers[0].Note, "wrong customer")
	})
}

func TestHoldsEnd(t *testing.T) {
	onEachStore(t, refunds, func(t *testing.T, d desk) {
		ctx := t.Context()
		count := func(approval string) int {
			return len(must(d.reviewer.Actions(ctx, url.Values{"approval": {approval}}))(t).Actions)
		}
		unanswered, approved := d.expect(call("refund", `{"amount":1001}`), evidence.Hold, "large"), d.expect(large, evidence.Hold, "large")
		d.approve(approved)
		equal(t, "pending", count("pending"), 1)
		d.Advance(11 * time.Minute)
		equal(t, "pending", count("pending"), 0)
		equal(t, "expired", count("expired"), 2)
		equal(t, "approving late", status(d.reviewer.Approve(ctx, unanswered.ID, true, "")), 409)
		if d.expect(large, evidence.Hold, "large").ID == approved.ID {
			t.Error("an expired approval was joined")
		}

		run := d.openRun(api.RunRequest{})
		inRun := d.expect(in(run, large), evidence.Hold, "large")
		must(d.agent.AbortRun(ctx, run.ID))(t)
		equal(t, "after aborting", d.read(inRun).Approval, api.ApprovalExpired)
		equal(t, "approving after aborting", status(d.reviewer.Approve(ctx, inRun.ID, true, "")), 409)
	})
}

func TestAnApprovalIsCheckedAgainAtUse(t *testing.T) {
	onEachStore(t, refunds, func(t *testing.T, d desk) {
		first, second := call("refund", `{"amount":3000}`), call("refund", `{"amount":3001}`)
		for _, req := range []api.ActionRequest{first, second, large} {
			d.approve(d.expect(req, evidence.Hold, "large"))
		}
		pending := d.expect(call("refund", `{"amount":1500}`), evidence.Hold, "large")
		d.expect(first, evidence.Allow)
		d.expect(second, evidence.Deny, "daily")

		d.administer("/v1/agents/support/revoke")
		d.expect(large, evidence.Deny, "revoked")
		d.expect(call("refund", `{"amount":1500}`), evidence.Deny, "revoked")
		equal(t, "the overtaken hold", d.read(pending).Approval, api.ApprovalExpired)
	})
}

func TestOnlyACallThatDependsOnItsFolderIsNewInAnother(t *testing.T) {
	onEachStore(t, "rules: [{id: all, then: hold}]", func(t *testing.T, d desk) {
		for _, test := range []struct {
			tool, arguments string
			want            evidence.Decision
		}{
			{"mcp__billing__refund", `{"id":1}`, evidence.Deny},
			{"run_sql", `{"sql":"CALL refund(1)"}`, evidence.Deny},
			{"Write", `{"file_path":"/srv/app/a.txt","content":"a"}`, evidence.Deny},
			{"Write", `{"file_path":"a.txt","content":"a"}`, evidence.Hold},
			{"Bash", `{"command":"git commit -m a"}`, evidence.Hold},
		} {
			req := call(test.tool, test.arguments)
			req.Context = jsontext.Value(`{"cwd":"/srv/app"}`)
			must(d.reviewer.Approve(t.Context(), must(d.agent.Decide(t.Context(), req))(t).ID, false, ""))(t)
			req.Context = jsontext.Value(`{"cwd":"/srv/app/src"}`)
			equal(t, test.arguments, must(d.agent.Decide(t.Context(), req))(t).Decision, test.want)
		}
	})
}

func TestAnApprovalAtTheProxyCoversOnlyDeclaredDefaults(t *testing.T) {
	t.Parallel()
	d := newDesk(t, servertest.Options{Config: "rules: [{id: all, then: hold}]\nmodels: {main: {api: openai, url: 'http://127.0.0.1:1', key: unused}}"})
	caller := must(d.Auth().Authenticate(t.Context(), d.Key(evidence.Agent, "support")))(t)
	for i, test := range []struct {
		added string
		want  evidence.Decision
	}{{`"memo":null`, evidence.Allow}, {`"memo":""`, evidence.Hold}, {`"roles":[]`, evidence.Hold}} {
		req := call("update_customer", fmt.Sprintf(`{"id":%d}`, i))
		req.Schema = jsontext.Value(`{"type":"object","properties":{"memo":{"default":null}}}`)
		propose := func() api.Action {
			return must(d.Gate().DecideSighted(t.Context(), caller, req, gate.Sighting{Way: evidence.WayProxy}))(t)
		}
		d.approve(propose())
		decided(t, propose(), evidence.Allow)
		run := call("update_customer", fmt.Sprintf(`{"id":%d,%s}`, i, test.added))
		equal(t, test.added, must(d.agent.Decide(t.Context(), run))(t).Decision, test.want)
	}
}

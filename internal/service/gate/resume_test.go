package gate_test

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/connector/tool"
	"github.com/deed/deed/internal/testing/servertest"
)

// heldInClosedRun returns a call's hold, whose run has been closed normally.
func (d desk) heldInClosedRun(req api.ActionRequest) api.Action {
	d.t.Helper()
	run := d.openRun(api.RunRequest{Task: "the first task"})
	held := d.expect(in(run, req), evidence.Hold, "large")
	must(d.agent.CloseRun(d.t.Context(), run.ID))(d.t)
	return held
}

func TestAnApprovalIsSpentOnceFromANewRun(t *testing.T) {
	onEachStore(t, refunds, func(t *testing.T, d desk) {
		held, later := d.heldInClosedRun(large), d.openRun(api.RunRequest{})
		equal(t, "a repeat in a new run joins", d.expect(in(later, large), evidence.Hold, "large").ID, held.ID)
		equal(t, "a repeat in no run joins", d.expect(large, evidence.Hold, "large").ID, held.ID)
		d.approve(held)

		// None of these spends it.
		d.expect(in(api.Run{ID: held.Run}, large), evidence.Deny, "contract")
		d.expect(in(d.openRun(api.RunRequest{Tools: []string{"other"}}), large), evidence.Deny, "contract")
		decided(t, must(d.admin.Decide(t.Context(), large))(t), evidence.Hold, "large")
		equal(t, "outstanding", d.read(held).Approval, api.ApprovalApproved)

		decisions := together(8, func(int) evidence.Decision {
			a, _ := d.agent.Decide(t.Context(), in(later, call("refund", `{"amount":2000.0}`)))
			return a.Decision
		})
		equal(t, "allowed", decisions[evidence.Allow], 1)
		held = d.read(held)
		equal(t, "approval", held.Approval, api.ApprovalUsed)
		resumed := d.report(api.Action{ID: held.ResumedBy}, evidence.ExecutionOK, `{}`)
		equal(t, "run", resumed.Run, later.ID)
		equal(t, "resumes", resumed.Resumes, held.ID)

		equal(t, "approved by", d.certified(resumed.ID).Actions[0].ApprovedBy, "ana")
		d.certified(held.Run)
		equal(t, "the later run passes", d.verified(later.ID).Passed(), true)
		equal(t, "the archive passes", d.archived().Passed(), true)
		if strings.Contains(d.packet(resumed.ID), "the first task") {
			t.Error("the packet holds the task of another run")
		}

		must(0, d.admin.Do(t.Context(), "POST", "/v1/erasures", api.ErasureRequest{IDs: []string{resumed.ID}}, nil))(t)
		equal(t, "the held call is erased with it", d.read(held).Erased, true)
		equal(t, "authentic", d.verified(resumed.ID).Authentic(), true)
	})
}

func TestAnApprovalOutlastsItsRunsContract(t *testing.T) {
	onEachStore(t, `
agents: { "*": { run_ttl: 1h } }
rules: [{ id: large, when: args.amount > 1000, then: hold }]`, func(t *testing.T, d desk) {
		held := d.expect(large, evidence.Hold, "large")
		d.Advance(5 * time.Hour)
		d.approve(held)
		resumed := d.report(d.expect(large, evidence.Allow), evidence.ExecutionOK, `{}`)
		equal(t, "resumes", resumed.Resumes, held.ID)
		d.certified(resumed.ID)
	})
}

func TestAGivenUpCallCannotBeResumed(t *testing.T) {
	onEachStore(t, refunds, func(t *testing.T, d desk) {
		ctx := t.Context()
		for name, giveUp := range map[string]func(api.Action){
			"cancelled":   func(a api.Action) { must(d.agent.Cancel(ctx, a.ID))(t) },
			"aborted":     func(a api.Action) { must(d.agent.AbortRun(ctx, a.Run))(t) },
			"run revoked": func(a api.Action) { d.administer("/v1/runs/" + a.Run + "/revoke") },
			"agent stopped": func(api.Action) {
				d.administer("/v1/agents/support/revoke")
				d.administer("/v1/agents/support/restore")
			},
		} {
			approved, pending := d.heldInClosedRun(large), d.heldInClosedRun(call("refund", `{"amount":1001}`))
			d.approve(approved)
			equal(t, "another agent cancels", status(d.Client(evidence.Agent, "other").Cancel(ctx, approved.ID)), 404)
			giveUp(approved)
			giveUp(pending)
			equal(t, name+", approving", status(d.reviewer.Approve(ctx, pending.ID, true, "")), 409)
			equal(t, name, d.read(approved).Approval, api.ApprovalExpired)
			d.expect(in(d.openRun(api.RunRequest{}), large), evidence.Hold, "large")
		}
	})
}

func TestARejectionLasts(t *testing.T) {
	onEachStore(t, refunds, func(t *testing.T, d desk) {
		held := d.expect(large, evidence.Hold, "large")
		d.Advance(9 * time.Minute)
		must(d.reviewer.Approve(t.Context(), held.ID, false, "wrong customer"))(t)
		d.Advance(9 * time.Minute)

		reworded := call("refund", `{"amount":2e3,"query":{}}`)
		reworded.Context = jsontext.Value(`{"attempt":2}`)
		for _, repeat := range []api.ActionRequest{large, large, reworded, in(d.openRun(api.RunRequest{}), large)} {
			denied := d.expect(repeat, evidence.Deny, "rejected", "large")
			equal(t, "the note is in the reasons", strings.Contains(denied.Reasons[0].Message, "wrong customer"), true)
			equal(t, "it verifies", d.verified(denied.ID).Passed(), true)
		}
		decided(t, must(d.agent.Call(t.Context(), large))(t), evidence.Deny, "rejected", "large")
		d.expect(call("refund", `{"amount":2001}`), evidence.Hold, "large")
		d.Advance(2 * time.Minute)
		d.expect(large, evidence.Hold, "large")
	})
}

func TestAnApprovalCoversTheCallHoweverItIsSpelt(t *testing.T) {
	onEachStore(t, refunds, func(t *testing.T, d desk) {
		held := d.expect(call("refund", `{"amount":2000,"id":9007199254740993,"body":{"a":1}}`), evidence.Hold, "large")
		d.approve(held)
		for _, other := range []string{
			`{"amount":2000,"id":9007199254740992,"body":{"a":1}}`,
			`{"amount":2000,"id":"9007199254740993","body":{"a":1}}`,
			`{"amount":2000,"id":9007199254740993,"body":{"a":1},"notify":false}`,
			`{"amount":2000,"id":9007199254740993,"body":{"a":1,"owner":null}}`, // clears a field
			`{"amount":2000,"id":9007199254740993,"body":{"a":1},"owner":null}`,
			`{"amount":2000,"id":9007199254740993,"body":{"a":1},"tags":[],"note":""}`,
		} {
			d.expect(call("refund", other), evidence.Hold, "large")
		}
		same := d.expect(call("refund", `{"body":{"\u0061":1.0},"id":9007199254740993.0,"amount":2e3}`), evidence.Allow)
		d.certified(d.report(same, evidence.ExecutionOK, `{}`).ID)
	})
}

func TestWhatAnAgentSaysOfItsToolIsRedactedAndErasable(t *testing.T) {
	onEachStore(t, refunds, func(t *testing.T, d desk) {
		secret := "ghp_" + strings.Repeat("aB3x9Q", 6)
		req := small
		req.Description = "Refunds for Ada Quill, with the token " + secret
		req.Schema = jsontext.Value(`{"type":"object","title":"Ada Quill","properties":{"token":{"type":"string","default":"` + secret + `"}}}`)
		a := d.report(d.expect(req, evidence.Allow), evidence.ExecutionOK, `{}`)
		d.certified(a.ID)
		equal(t, "the secret is stored", strings.Contains(d.packet(a.ID), secret), false)
		equal(t, "the rest is stored", strings.Count(d.packet(a.ID), "Ada Quill"), 2)

		must(0, d.admin.Do(t.Context(), "POST", "/v1/erasures", api.ErasureRequest{IDs: []string{a.ID}}, nil))(t)
		equal(t, "after erasure", strings.Count(d.packet(a.ID), "Ada Quill"), 0)
		equal(t, "authentic", d.verified(a.ID).Authentic(), true)
	})
}

func TestGivingUpARunEndsTheHoldsThatItRejoined(t *testing.T) {
	onEachStore(t, refunds, func(t *testing.T, d desk) {
		for name, giveUp := range map[string]func(api.Run){
			"aborted": func(run api.Run) { must(d.agent.AbortRun(t.Context(), run.ID))(t) },
			"revoked": func(run api.Run) { d.administer("/v1/runs/" + run.ID + "/revoke") },
		} {
			held, second := d.heldInClosedRun(large), d.openRun(api.RunRequest{})
			d.expect(in(second, large), evidence.Hold, "large")
			d.expect(in(second, large), evidence.Hold, "large")
			d.approve(held)
			giveUp(d.openRun(api.RunRequest{}))
			equal(t, "a run that did not wait for it is "+name, d.read(held).Approval, api.ApprovalApproved)
			giveUp(second)
			equal(t, name, d.read(held).Approval, api.ApprovalExpired)
			equal(t, "events", strings.Count(d.packet(second.ID), `"run.rejoined"`), 1)
			equal(t, "the runs pass", d.verified(second.ID).Passed() && d.verified(held.Run).Passed(), true)
		}
	})
}

func TestASecretInASchemaIsNotQuotedInTheReasons(t *testing.T) {
	t.Parallel()
	d, req := newDesk(t, servertest.Options{}), call("login", `{"password":"","db_password":""}`)
	req.Schema = jsontext.Value(`{"properties":{"password":{"const":"swordfish"},"db_password":{"enum":["swordfish","marlinspike"]}}}`)
	packet := d.packet(d.expect(req, evidence.Deny, "invalid-arguments").ID)
	equal(t, "a secret is stored", strings.Contains(packet, "swordfish") || strings.Contains(packet, "marlinspike"), false)
}

func TestAResultThatFollowsAnErasureIsNotKept(t *testing.T) {
	onUpstream(t, func(t *testing.T, d desk, _ *atomic.Int32) {
		caller := must(d.Auth().Authenticate(t.Context(), d.Key(evidence.Agent, "support")))(t)
		executed, _, err := d.Gate().Begin(t.Context(), caller, post("/transfer"))
		must(0, err)(t)
		own := d.expect(small, evidence.Allow)
		must(0, d.admin.Do(t.Context(), "POST", "/v1/erasures", api.ErasureRequest{IDs: []string{executed.ID, own.ID}}, nil))(t)

		const output = `{"name":"Ada Quill"}`
		finished := must(d.Gate().Finish(t.Context(), executed.ID, tool.Result{Status: evidence.ExecutionOK, Output: jsontext.Value(output)}))(t)
		equal(t, "what the caller gets", string(finished.Output), output)
		d.report(own, evidence.ExecutionOK, output)
		equal(t, "sent twice, it is a violation", d.report(own, evidence.ExecutionOK, output).Violation, false)
		for _, a := range []api.Action{executed, own} {
			equal(t, "execution", d.read(a).Execution, evidence.ExecutionOK)
			equal(t, "the output is stored", strings.Contains(d.packet(a.ID), "Ada Quill"), false)
			equal(t, "authentic", d.verified(a.ID).Authentic(), true)
		}
	})
}

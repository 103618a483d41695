package verify_test

import (
	"slices"
	"testing"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/testing/prooftest"
	"github.com/deed/deed/verify"
)

func TestAnApprovalFromAnEarlierRunMustBeProven(t *testing.T) {
	t.Parallel()
	shop := prooftest.Open(t, "", "")
	ctx, g, signer := t.Context(), shop.Gate(), shop.Ledger().Key().Signer()
	call := shop.Payment(must(g.OpenRun(ctx, shop.Agent, api.RunRequest{})).ID, "pay_1", 20000)
	held := shop.Decide(call)
	must(g.CloseRun(ctx, shop.Agent, held.Run))
	must(g.Approve(ctx, shop.Reviewer, held.ID, api.ApprovalRequest{Approve: new(true)}))
	call.Run = ""
	packet := shop.Packet(shop.Decide(call).ID)

	// The forger seals the cited events with the rest, and then sets them apart again.
	forged := func(forge func(*forger)) *verify.Report {
		f := newForger(packet)
		for _, x := range f.Cited {
			f.entries = append(f.entries, new(must(x.Entry())))
		}
		slices.SortFunc(f.entries, func(a, b *evidence.Entry) int { return int(a.Index - b.Index) })
		forge(f)
		f.Cited = nil
		f.sign(signer)
		var own []evidence.Exhibit
		for i, x := range f.Events {
			if stream := f.entries[i].Stream; stream == held.ID || stream == held.Run {
				f.Cited = append(f.Cited, x)
			} else {
				own = append(own, x)
			}
		}
		f.Events = own
		delete(f.Heads, held.ID)
		delete(f.Heads, held.Run)
		return must(shop.Verifier().Packet(signPacket(f.Packet, signer)))
	}
	if r := forged(func(*forger) {}); !r.Passed() {
		t.Fatalf("the forger itself breaks %+v", r.Checks)
	}
	for name, forge := range map[string]func(*forger){
		"never answered": func(f *forger) { f.remove(f.last("hold.answered")) },
		"rejected":       func(f *forger) { change(f, func(a *evidence.Answered) { a.Approved = false }) },
		"by another":     func(f *forger) { change(f, func(a *evidence.Answered) { a.By = "somebody" }) },
		"cancelled":      func(f *forger) { f.insert(f.last("hold.answered"), held.ID, evidence.HoldEnded{}) },
		"spent before":   func(f *forger) { f.insert(f.last("hold.answered"), held.ID, evidence.HoldTaken{Action: "act_other"}) },
		"not given over": func(f *forger) { f.remove(f.last("hold.taken")) },
		"run aborted":    func(f *forger) { change(f, func(c *evidence.RunClosed) { c.Aborted = true }) },
		"run still open": func(f *forger) { f.remove(f.last("run.closed")) },
		"another call":   func(f *forger) { f.rewrite("action.requested", "arguments", "USD", "EUR") },
		"nothing cited": func(f *forger) {
			f.entries = slices.DeleteFunc(f.entries, func(e *evidence.Entry) bool { return e.Stream == held.ID })
		},
	} {
		if r := forged(forge); r.Authentic() {
			t.Errorf("%s: the packet is %s", name, r.Verdict)
		}
	}
}

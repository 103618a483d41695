package simulation_test

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/service/auth"
)

const wrongApproval faultKind = "a held call decided against its answer"

// A fate is what becomes of a hold. Those that end it do so after an approval.
type fate string

const (
	unanswered fate = "unanswered"
	approved   fate = "approved"
	rejected   fate = "rejected"
	cancelled  fate = "cancelled"
	aborted    fate = "aborted"
)

// A heldCall is a payment that needs approval. Its agent sends it again and again, whatever its fate.
type heldCall struct {
	*world
	random  *rand.Rand
	agent   auth.Caller
	invoice int
}

func (w *world) playHold(n int) {
	random := w.random(forScenes, -1-n)
	h := &heldCall{world: w, random: random, agent: pick(random, w.agents...), invoice: n}
	w.busy.Go(h.play)
}

func (h *heldCall) play() {
	run := h.openRun()
	held := h.decide(run)
	fate, newRun := pick(h.random, unanswered, approved, approved, rejected, cancelled, aborted), h.random.IntN(2) == 0
	if newRun {
		persist(h, h.agent, func(n *node, c auth.Caller) (api.Run, error) { return n.gate.CloseRun(n.ctx, c, held.Run) })
	}
	if fate != unanswered {
		persist(h, auth.Operator, func(n *node, c auth.Caller) (api.Action, error) {
			return n.gate.Approve(n.ctx, c, held.ID, api.ApprovalRequest{Approve: new(fate != rejected)})
		})
	}
	switch fate {
	case cancelled:
		persist(h, h.agent, func(n *node, c auth.Caller) (any, error) { return nil, n.gate.Cancel(n.ctx, c, held.ID) })
	case aborted:
		persist(h, h.agent, func(n *node, c auth.Caller) (api.Run, error) { return n.gate.AbortRun(n.ctx, c, held.Run) })
		newRun = true
	}
	h.count(fmt.Sprintf("holds %s, with a new run: %t", fate, newRun))

	for try := range 3 {
		if newRun {
			run = h.openRun()
		}
		want := evidence.Hold
		if fate == rejected {
			want = evidence.Deny
		} else if fate == approved && try == 0 {
			want = evidence.Allow
		}
		a := h.decide(run)
		if a.Decision != want {
			h.fail(wrongApproval, "%s was %s, and its repeat %d got %s in %s", held.ID, fate, try, a.Decision, a.ID)
		}
		if a.Decision == evidence.Allow {
			persist(h, h.agent, func(n *node, c auth.Caller) (api.Action, error) {
				return n.gate.Report(n.ctx, c, a.ID, api.Result{Status: evidence.ExecutionOK})
			})
		}
	}
}

func (h *heldCall) openRun() string {
	return persist(h, h.agent, func(n *node, c auth.Caller) (api.Run, error) { return n.gate.OpenRun(n.ctx, c, api.RunRequest{}) }).ID
}

// decide spells the call in any of its ways.
func (h *heldCall) decide(run string) api.Action {
	spelling := pick(h.random, `{"invoice":%d,"amount":20}`, `{"amount":20.0,"invoice":%d}`, `{"invoice":%d,"amount":2e1}`)
	request := api.ActionRequest{Run: run, Tool: "pay_invoice", Arguments: fmt.Appendf(nil, spelling, h.invoice)}
	return persist(h, h.agent, func(n *node, c auth.Caller) (api.Action, error) { return n.gate.Decide(n.ctx, c, request) })
}

// persist pauses, and sends a request under one idempotency key until its answer arrives.
func persist[T any](h *heldCall, caller auth.Caller, request func(*node, auth.Caller) (T, error)) T {
	key := fmt.Sprint(h.random.Uint64())
	for {
		time.Sleep(between(h.random, time.Millisecond, 20*time.Second))
		n := h.up(h.random)
		answer, err := request(n, auth.New(n.ledger).Idempotent(caller, key, "simulation", nil))
		if n.crashed() {
			continue
		}
		check(err)
		if h.random.IntN(6) > 0 {
			return answer
		}
	}
}

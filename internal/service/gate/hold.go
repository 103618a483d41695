package gate

import (
	"context"
	"slices"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/policy"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/storage/ledger"
)

// While its run is open, a hold serves only that run, and the call that takes up its answer goes on
// in the same action. Once the run has closed or expired the hold is carried over: the agent can
// join it from any run, and spending its approval makes a new action there.

// findAction sets the chain of the action that this request already belongs to, if there is one. It
// reports whether that action is the whole answer, because the request is a replay.
func (d *decision) findAction() (replayed bool, err error) {
	id, err := d.caller.Replayed(d.tx)
	if err != nil {
		return false, err
	}
	if id != "" {
		chain, err := d.tx.Chain(id)
		if err != nil {
			return false, err
		}
		// A client that keeps one key for a call must still be able to take up its hold's answer.
		a := action.Fold(chain)
		answered := a.ApprovalAt(d.now) == api.ApprovalApproved || a.Approval == api.ApprovalLifted || a.Rejected(d.now)
		if a.Decision != evidence.Hold || !answered {
			d.chain = chain
			return true, nil
		}
	}
	if d.via == evidence.ViaClaim {
		return false, nil
	}
	return false, d.findHold()
}

// findHold sets the chain of the call's hold in its own run, or else of one that was carried over.
func (d *decision) findHold() error {
	for _, held := range d.repeats.Holds {
		chain, err := d.tx.Chain(held.ID)
		if err != nil {
			return err
		}
		if held.Via != d.via || !d.sameCall(chain[0]) {
			continue
		}
		ended, err := d.runEnded(held.Run)
		switch {
		case err != nil:
			return err
		case !ended && (held.Run == d.request.Run || held.Alone && d.request.Run == ""):
			d.chain, d.carried = chain, nil
			return nil
		case ended && held.Held(d.now) && action.Fold(d.carried).Approval != api.ApprovalApproved:
			d.carried = chain
		}
	}
	return nil
}

// sameCall reports whether an answer to a request covers this one. None covers after an erasure.
func (d *decision) sameCall(request evidence.Entry) bool {
	arguments := request.Payload(evidence.PayloadArguments)
	return arguments != nil && action.SameCall(arguments, d.payloads[evidence.PayloadArguments]) &&
		action.SameCall(request.Payload(evidence.PayloadContext), d.payloads[evidence.PayloadContext])
}

func (d *decision) runEnded(id string) (bool, error) {
	run, err := d.tx.Run(id)
	if err != nil || run.Closed {
		return true, err
	}
	contract, err := d.tx.Contract(run.Contract)
	return !contract.ValidAt(d.now), err
}

// judge decides the call, with a carried approval if that is enough to allow it. Otherwise the call
// stands alone, so that a new hold shows a person every rule.
func (d *decision) judge(in *policy.Input) policy.Verdict {
	if carried := action.Fold(d.carried); carried.Approval == api.ApprovalApproved {
		approved := *in
		approved.Facts.Approval = policy.Approval(carried.Answers)
		verdict := d.settings.Policy.Decide(approved)
		if verdict.Decision == evidence.Allow && verdict.Would == "" {
			*in, d.resumes = approved, evidence.Resumption{Action: carried.ID, ApprovedBy: carried.ApprovedBy}
			return verdict
		}
	}
	return d.settings.Policy.Decide(*in)
}

// joinHold reports whether the call only joins a hold that still waits, and ends one that the
// verdict overtakes. A deny in another run leaves a carried hold as it is.
func (d *decision) joinHold(verdict policy.Verdict) (joined bool) {
	own, carried := action.Fold(d.chain), action.Fold(d.carried)
	switch {
	case own.Approval == api.ApprovalPending && verdict.Decision == evidence.Hold:
		return true
	case own.Approval == api.ApprovalPending:
		d.chain = nil
		endHolds(d.tx, []action.State{own.State})
	case carried.Approval == api.ApprovalPending && verdict.Decision == evidence.Hold:
		d.chain = d.carried
		return true
	case d.resumes.Action == "" && verdict.Decision != evidence.Deny:
		endHolds(d.tx, []action.State{carried.State})
	}
	return false
}

// noteRejoined records, once, that the call's run waits for a hold that was carried over.
func (d *decision) noteRejoined() error {
	held := action.Fold(d.chain)
	if d.run.ID == "" || d.run.ID == held.Run {
		return nil
	}
	ids, err := rejoinedBy(d.tx, d.run.ID)
	if err == nil && !slices.Contains(ids, held.ID) {
		d.tx.Add(ledger.Draft{Stream: d.run.ID, Body: evidence.RunRejoined{Action: held.ID}})
	}
	return err
}

func rejoinedBy(tx *ledger.Tx, run string) (ids []string, err error) {
	chain, err := tx.Chain(run)
	for _, e := range chain {
		if rejoined, ok := e.Body.(evidence.RunRejoined); ok {
			ids = append(ids, rejoined.Action)
		}
	}
	return ids, err
}

// holdsOfRun returns the open holds that a run has made or rejoined.
func holdsOfRun(tx *ledger.Tx, run string) ([]action.State, error) {
	held, err := tx.HeldInRun(run, tx.Now)
	if err != nil {
		return nil, err
	}
	ids, err := rejoinedBy(tx, run)
	for _, id := range ids {
		a, err := tx.Action(id)
		if err != nil {
			return nil, err
		}
		if a.Held(tx.Now) {
			held = append(held, a)
		}
	}
	return held, err
}

// Cancel ends the hold of a call that its caller no longer wants, whether or not it has been
// approved. It leaves any other action as it is.
func (g *Gate) Cancel(ctx context.Context, c auth.Caller, id string) error {
	if err := c.May(auth.Act); err != nil {
		return err
	}
	_, err := g.changeAction(ctx, c, id, func(tx *ledger.Tx, chain []evidence.Entry) error {
		endHolds(tx, []action.State{action.Fold(chain).State})
		return nil
	})
	return err
}

func endHolds(tx *ledger.Tx, actions []action.State) {
	for _, a := range actions {
		if a.Held(tx.Now) {
			tx.Add(ledger.Draft{Stream: a.ID, Body: evidence.HoldEnded{}})
		}
	}
}

func endHoldsOfAgent(tx *ledger.Tx, agent string) error {
	held, err := tx.Held(tx.Now)
	endHolds(tx, slices.DeleteFunc(held, func(a action.State) bool { return a.Agent != agent }))
	return err
}

// liftHolds frees the calls that wait only for a tool's new definition to be accepted.
func (g *Gate) liftHolds(tx *ledger.Tx, tool string) error {
	held, err := tx.Held(tx.Now)
	for _, a := range held {
		if a.Tool == tool && a.Approval == api.ApprovalPending && slices.Equal(g.Policy().Stopping(a.Rules), []string{policy.RuleToolChanged}) {
			tx.Add(ledger.Draft{Stream: a.ID, Body: evidence.HoldEnded{Lifted: true}})
		}
	}
	return err
}

package gate

import (
	"errors"
	"time"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/policy"
	"github.com/deed/deed/internal/storage/store"
)

// input completes the facts with those that hold only while the transaction does. It also returns
// what the call would be charged if it were allowed.
func (d *decision) input(contract evidence.Contract) (in policy.Input, charges []evidence.Charge, err error) {
	if d.via == evidence.ViaClaim {
		contract.Mode = evidence.Observe // it has already happened
	}
	in = policy.Input{Contract: contract, Now: d.now, Call: d.call, Facts: d.facts, Prepared: d.ahead.rules}
	facts := &in.Facts
	facts.Run = policy.Run(d.run.Progress)
	facts.Approval, facts.Earlier = policy.Approval(action.Fold(d.chain).Answers), d.earlier()
	facts.CanAsk = d.request.CanAsk && d.via == evidence.ViaAgent
	if facts.Rejection, err = d.rejection(); err != nil {
		return in, nil, err
	}
	if facts.Revoked, err = d.revoked(); err != nil {
		return in, nil, err
	}
	if facts.History, err = d.history(); err != nil {
		return in, nil, err
	}
	if !d.definition.Hash.IsZero() {
		if facts.ToolChanged, err = recordTool(d.tx, d.call.Tool, d.definition); err != nil {
			return in, nil, err
		}
	}
	facts.Used, charges, err = d.usage(in)
	return in, charges, err
}

func (d *decision) revoked() (string, error) {
	agent, err := d.tx.Agent(d.caller.Name)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return "", err
	}
	key, err := d.tx.Key(d.caller.Key)
	switch {
	case err != nil:
		return "", err
	case !agent.Revoked.IsZero():
		return "agent", nil
	case !key.Revoked.IsZero():
		return "key", nil
	case d.run.Revoked:
		return "run", nil
	}
	return "", nil
}

func (d *decision) history() (policy.History, error) {
	use, err := d.tx.ToolUse(d.caller.Name, d.call.Tool)
	return historyOf(use, d.now), err
}

func historyOf(use store.ToolUse, now time.Time) policy.History {
	thisMinute, usual := use.Rates(now)
	return policy.History{Calls: use.Calls, ThisMinute: thisMinute, UsualPerMinute: usual}
}

func (d *decision) earlier() policy.Earlier {
	switch lost := d.repeats.InDoubt; {
	case d.untracked != nil:
		return policy.Earlier{Action: d.untracked[0], State: policy.Settling}
	case lost.Outcome == evidence.Pending:
		return policy.Earlier{Action: lost.ID, State: policy.Settling}
	case lost.ID == "" || d.now.Sub(lost.Executed) > d.settings.RetryWindow:
		return policy.Earlier{}
	case lost.Outcome == evidence.Verified:
		return policy.Earlier{Action: lost.ID, State: policy.Done}
	default:
		return policy.Earlier{Action: lost.ID, State: policy.Unsettleable}
	}
}

func (d *decision) usage(in policy.Input) (used map[string]string, charges []evidence.Charge, err error) {
	used = map[string]string{}
	for _, charge := range d.settings.Policy.Charges(in) {
		counter := d.gate.counter(d.caller.Name, charge)
		if used[charge.Limit], err = d.tx.Charged(counter, d.now.Add(-charge.Within)); err != nil {
			return nil, nil, err
		}
		charges = append(charges, evidence.Charge{Counter: counter, Amount: charge.Amount})
	}
	return used, charges, nil
}

// counter names the total that a charge goes to.
func (g *Gate) counter(agent string, charge policy.Charge) evidence.Tag {
	if charge.Per == "" {
		return g.ledger.Key().Tag("limit", charge.Limit, "agent", agent)
	}
	return g.ledger.Key().Tag("limit", charge.Limit, "per", charge.Per)
}

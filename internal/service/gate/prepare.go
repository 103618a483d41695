package gate

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/core/policy"
	"github.com/deed/deed/internal/core/replay"
	"github.com/deed/deed/internal/service/problem"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/storage/store"
)

// A call's rules are evaluated before the head of the log is taken, on a guess at the facts that other
// calls can change. Under the head, the decision reads those facts and uses the results that still
// stand. If a rule rests on one that has changed, it is evaluated again there only if that is quick.
// Otherwise the head is given up, and the rule is evaluated outside once more.

// A preparation is what a decision can do before it has the head.
type preparation struct {
	rules    *policy.Prepared
	needs    store.Needs
	examined []byte // the payload of the facts that cannot change, without secrets
	cleaned  bool   // they had some
}

func (g *Gate) prepare(ctx context.Context, p *proposal) (ahead preparation) {
	guess, now := g.store.Guess(ctx), g.ledger.Now().UTC().Truncate(time.Microsecond)
	in := policy.Input{Contract: p.settings.Policy.Contract(p.caller.Name, nil, now), Now: now, Call: p.call, Facts: p.facts}
	ahead.needs = p.caller.Needs()
	ahead.needs.Calls, ahead.needs.Uses = []evidence.Tag{p.tag}, []store.AgentTool{{Agent: p.caller.Name, Tool: p.call.Tool}}
	if id := p.request.Run; id != "" {
		run, _ := guess.Run(id) // what is not in memory is guessed to be zero
		in.Facts.Run = policy.Run(run.Progress)
		ahead.needs.Runs, ahead.needs.Chains, ahead.needs.Documents = []string{id}, []string{id}, []evidence.Hash{p.runContract}
	}
	use, _ := guess.ToolUse(p.caller.Name, p.call.Tool)
	in.Facts.History = historyOf(use, now)
	ahead.rules = p.settings.Policy.Prepare(in)
	in.Prepared = ahead.rules
	for _, charge := range p.settings.Policy.Charges(in) {
		ahead.needs.Windows = append(ahead.needs.Windows, store.Window{Counter: g.counter(p.caller.Name, charge), After: now.Add(-charge.Within)})
	}
	ahead.examined, ahead.cleaned = redactOne(jsondoc.Encode(&policy.Facts{
		Findings: p.facts.Findings, Opinion: p.facts.Opinion, Lookups: p.facts.Lookups, Results: p.facts.Results, Supplied: p.facts.Supplied,
	}))
	return ahead
}

// factsPayload joins the facts that were encoded ahead with the rest. Those come from the ledger,
// and so hold no secrets.
func (ahead preparation) factsPayload(facts policy.Facts) (payload []byte, redacted bool) {
	facts.Findings, facts.Opinion, facts.Lookups, facts.Results, facts.Supplied = policy.Findings{}, nil, nil, policy.Results{}, nil
	rest := jsondoc.Encode(&struct {
		policy.Facts
		// These hide the two members that are written even when they are zero.
		Footprint struct{} `json:"footprint,omitzero"`
		Intent    struct{} `json:"intent,omitzero"`
	}{Facts: facts})
	if string(rest) == "{}" {
		return ahead.examined, ahead.cleaned
	}
	return slices.Concat(ahead.examined[:len(ahead.examined)-1], []byte(","), rest[1:]), ahead.cleaned
}

// errStaleFacts means that a slow rule rests on facts that have changed since it was evaluated.
var errStaleFacts = errors.New("the facts that this call's rules read keep changing; send the call again")

// maxEvaluations is reached only if the agent's calls on other nodes overtake this one each time.
const maxEvaluations = 16

// settle decides a proposal and records that. It returns the last attempt even with an error, if there was one.
func (g *Gate) settle(ctx context.Context, p *proposal, ran *result) (d *decision, err error) {
	ahead := g.prepare(ctx, p)
	attempt := func() error {
		return g.ledger.AppendFor(ctx, ahead.needs, func(tx *ledger.Tx) error {
			d.untrack()
			d = &decision{proposal: p, ahead: ahead, gate: g, tx: tx, now: tx.Now}
			return d.decide(ran)
		})
	}
	turn := g.turnOf(p.caller.Name)
	turn.RLock()
	err = attempt()
	turn.RUnlock()
	if !errors.Is(err, errStaleFacts) {
		return d, err
	}
	// Only the agent's own calls change its history and its runs, so they alone wait while it catches up.
	turn.Lock()
	defer turn.Unlock()
	for i := range maxEvaluations {
		if i > 0 { // at first, what the last attempt found is already out of date
			ahead.rules.Again(*d.stale)
		}
		err = attempt()
		if !errors.Is(err, errStaleFacts) {
			return d, err
		}
	}
	return d, problem.Conflict("%v", err)
}

func (g *Gate) turnOf(agent string) *sync.RWMutex {
	turn, ok := g.turns.Load(agent)
	if !ok {
		turn, _ = g.turns.LoadOrStore(agent, new(sync.RWMutex))
	}
	return turn.(*sync.RWMutex)
}

// confirmRules fails unless the verdict on an input rests on every rule. It adds the time that they saw.
func (d *decision) confirmRules(in *policy.Input) error {
	if d.ahead.rules.Missed() {
		d.stale = new(*in)
		return errStaleFacts
	}
	in.Facts.Now = d.ahead.rules.Now()
	return nil
}

// confirmPlan fails unless the run's plan is the one that the call was compared with, and is still there.
func (d *decision) confirmPlan() error {
	if d.run.Plan != d.runPlan {
		return errStalePlan
	}
	if d.runEvents == 0 {
		return nil
	}
	chain, err := d.tx.Chain(d.run.ID)
	if err == nil && replay.Has[evidence.Erased](chain[min(d.runEvents, len(chain)):]) {
		return errStalePlan
	}
	return err
}

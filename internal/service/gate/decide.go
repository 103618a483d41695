package gate

import (
	"context"
	"errors"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/policy"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/browse"
	"github.com/deed/deed/internal/service/problem"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/storage/store"
)

// Decide decides a call that the agent will execute itself. A deny is an answer, not an error.
//
// The same call sent again joins its open hold, or takes up the answer that the hold was given.
func (g *Gate) Decide(ctx context.Context, c auth.Caller, req api.ActionRequest) (api.Action, error) {
	req, seen := g.announce(c, req)
	return g.DecideSighted(ctx, c, req, seen)
}

// A decision is one attempt to decide a proposal, inside the ledger's transaction.
type decision struct {
	*proposal
	ahead preparation
	gate  *Gate
	tx    *ledger.Tx
	now   time.Time

	stale     *policy.Input // with errStaleFacts
	toJudgeBy []byte        // with errStaleDefinition
	repeats   store.Repeats
	untracked []string
	beside    []string // the equal calls of this node whose clients may have left
	run       action.Run
	chain     []evidence.Entry    // of the action that answers the call
	carried   []evidence.Entry    // of the call's hold from a run that has ended
	resumes   evidence.Resumption // if the call spends that hold's approval
	allowed   bool                // by this very request
}

// errStalePlan means that the run's plan is not the one that the call was compared with.
var errStalePlan = errors.New("the run's plan keeps changing; send the call again")

// submit decides and records a call, and with it the result of one that has already run.
func (g *Gate) submit(ctx context.Context, c auth.Caller, req api.ActionRequest, via evidence.Via, seen Sighting, report *api.Result) (*decision, error) {
	if err := c.May(auth.Act); err != nil {
		return nil, err
	}
	if err := normalize(&req); err != nil {
		return nil, err
	}
	run := req.Run
	var accepted []byte
	for range 5 {
		p, err := g.gather(ctx, c, req, via, seen, run, accepted)
		if err != nil {
			return nil, err
		}
		if err := g.sight(ctx, p, seen); err != nil {
			return nil, err
		}
		var ran *result
		if report != nil {
			ran = newResult(*report, p.facts.Footprint.SQL...)
		}
		d, err := g.settle(ctx, p, ran)
		switch {
		case err == nil:
			d.awaitBaseline(ctx)
			return d, nil
		case errors.Is(err, errStalePlan):
			run = d.run.ID
		case errors.Is(err, errRevokedRun):
			run, req.Run, req.Parents = d.run.ID, d.run.ID, nil
		case errors.Is(err, errStaleDefinition):
			accepted = d.toJudgeBy
		case errors.Is(err, errOverlap):
			return d, err
		default:
			d.untrack()
			return nil, err
		}
	}
	return nil, problem.Conflict("%v", errStalePlan)
}

func (d *decision) decide(ran *result) (err error) {
	if d.repeats, err = d.findRepeats(); err != nil {
		return err
	}
	replayed, err := d.findAction()
	if replayed || err != nil {
		return err
	}
	if err := d.confirmDefinition(); err != nil {
		return err
	}
	if err := d.findOverlap(); err != nil {
		return err
	}
	parents, err := d.parents()
	if err != nil {
		return err
	}
	contract, err := d.enterRun()
	if err != nil {
		return err
	}
	in, charges, err := d.input(contract)
	if err != nil {
		return err
	}
	joined, err := d.join(in, ran)
	if joined || err != nil {
		return err
	}
	verdict := d.judge(&in)
	if err := d.confirmRules(&in); err != nil {
		return err
	}
	if d.joinHold(verdict) {
		return d.noteRejoined()
	}
	if d.run.ID == "" {
		id := openRun(d.tx, contract, ledger.Draft{Body: evidence.RunOpened{Agent: d.caller.Name}})
		if d.run, err = d.tx.Run(id); err != nil {
			return err
		}
	}
	if err := d.record(in, verdict, charges, parents); err != nil {
		return err
	}
	if ran != nil {
		uncovered := contract.Mode == evidence.Enforce && verdict.Would != "" && verdict.Would != evidence.Allow
		if d.seen.NoArguments && contract.Permits(d.call.Tool) {
			uncovered = false // the rules had nothing to judge
		}
		ran.body.Violation = uncovered || verdict.Decision != evidence.Allow
		d.add(ran.reported(d.chain))
	}
	return nil
}

// parents returns the heads of the actions that the agent names as causes.
func (d *decision) parents() ([]evidence.Hash, error) {
	var heads []evidence.Hash
	seen := map[string]bool{}
	for _, id := range d.request.Parents {
		if d.joinedFromRun(id) {
			continue // it stands in another run, whose events this one's packet does not hold
		}
		parent, err := d.tx.Action(id)
		if errors.Is(err, store.ErrNotFound) || err == nil && parent.Run != d.request.Run {
			return nil, problem.Invalid("parents", "%.80q is not an action of this run", id)
		}
		if err != nil {
			return nil, err
		}
		tip, err := d.tx.Tip(id)
		if err != nil {
			return nil, err
		}
		if !seen[id] {
			heads, seen[id] = append(heads, tip.Hash), true
		}
	}
	return heads, nil
}

// enterRun finds the call's run, if it has one yet, and returns its contract under the policy in force.
func (d *decision) enterRun() (contract evidence.Contract, err error) {
	id := d.request.Run
	if d.chain != nil {
		id = action.Fold(d.chain).Run
	}
	if id == "" {
		return d.settings.Policy.Contract(d.caller.Name, nil, d.now), nil
	}
	if d.run, err = d.tx.Run(id); err != nil {
		return contract, err
	}
	if err := d.confirmPlan(); err != nil {
		return contract, err
	}
	contract, err = d.tx.Contract(d.run.Contract)
	if err != nil || contract.Policy == d.settings.Policy.Hash() {
		return contract, err
	}
	reissued := d.settings.Policy.Contract(contract.Agent, contract.Only, d.now)
	reissued.NotBefore, reissued.NotAfter = contract.NotBefore, contract.NotAfter
	d.tx.Add(ledger.Draft{Stream: id, Body: evidence.RunReissued{}, Documents: contractDocument(reissued)})
	d.run, err = d.tx.Run(id)
	return reissued, err
}

// record adds the request and its decision, to the held action if there is one.
func (d *decision) record(in policy.Input, verdict policy.Verdict, charges []evidence.Charge, parents []evidence.Hash) error {
	runTip, err := d.tx.Tip(d.run.ID)
	if err != nil {
		return err
	}
	documents := map[string]ledger.Document{evidence.DocumentContract: {Hash: d.run.Contract}, evidence.DocumentTool: d.tool}
	if lists, long := d.settings.Policy.SetAside(&in.Facts.Run); long {
		document := ledger.NewDocument(jsondoc.Encode(lists))
		document.Series = d.run.ID
		documents[evidence.DocumentRun] = document
	}
	facts, redacted := d.ahead.factsPayload(in.Facts)
	payloads := map[string][]byte{evidence.PayloadFacts: facts}
	if len(verdict.Reasons) > 0 {
		reasons, cleaned := redactOne(jsondoc.Encode(verdict.Reasons))
		payloads[evidence.PayloadReasons], redacted = reasons, redacted || cleaned
	}
	if d.check != nil {
		payloads[evidence.PayloadDerived] = d.check
	}

	held := action.Fold(d.chain)
	id, tag := held.ID, held.Call
	if id == "" {
		id, tag = d.tx.NewStream(evidence.ActionPrefix), d.tag
	}
	if d.resumes.Action != "" {
		d.tx.Add(ledger.Draft{Stream: d.resumes.Action, Body: evidence.HoldTaken{Action: id}})
		tag = action.Fold(d.carried).Call
	}
	d.add(ledger.Draft{
		Stream: id, Parents: append([]evidence.Hash{runTip.Hash}, parents...), Payloads: d.payloads, Request: d.caller.Request(),
		Body: evidence.Requested{
			Run: d.run.ID, Alone: d.request.Run == "", Agent: d.caller.Name, Key: d.caller.Key, Tool: d.call.Tool, Via: d.via,
			Call: tag, Subject: d.gate.subject(d.request.Subject), Folded: d.gate.foldedSubject(d.request.Subject),
			Redacted: d.redacted || redacted, Resumes: d.resumes,
			Way: d.seen.Way, At: d.seen.claimed, NoArguments: d.seen.NoArguments, KnownBy: d.knownBy(in.Contract),
		},
	})
	decided := ledger.Draft{
		Stream: id, Body: d.decided(in, verdict, charges), Payloads: payloads,
		Documents: documents,
	}
	if !d.runPlan.IsZero() {
		decided.Parents = []evidence.Hash{d.runPlan}
	}
	d.add(decided)
	if d.facts.Opinion == nil && d.settings.Judge.Wants(d.facts.Intent) {
		d.tx.Enqueue(judgeJob{Action: id, Decision: len(d.chain) - 1}, nil)
	}
	d.allowed = verdict.Decision == evidence.Allow
	if d.allowed && d.via == evidence.ViaDeed {
		d.track()
	}
	return nil
}

func (d *decision) decided(in policy.Input, verdict policy.Verdict, charges []evidence.Charge) evidence.Decided {
	body := evidence.Decided{
		Decision: verdict.Decision, Would: verdict.Would, Flagged: verdict.Flagged, Asked: verdict.Asked,
		Operation: string(in.Facts.Footprint.Operation), Tables: in.Facts.Footprint.Tables,
		Intent: in.Facts.MergedIntent().Verdict, RepeatOf: in.Facts.Earlier.Action, Needs: d.call.Needs,
	}
	for _, reason := range verdict.Reasons {
		body.Rules = append(body.Rules, reason.Rule)
	}
	timeout := d.settings.ResultTimeout + d.seen.Delay
	if d.derived {
		body.Outcome = evidence.DerivedOutcome
	}
	if plan := d.settings.Policy.Outcome(d.call.Tool); plan != nil {
		body.Outcome = plan.ID()
		if d.via == evidence.ViaAgent && d.seen.Way == "" && !d.seen.announced { // the proxy gets a result only with the next request
			timeout = min(timeout, plan.Deadline())
		}
	}
	switch {
	case verdict.Decision == evidence.Allow:
		body.Charges, body.Due = charges, d.now.Add(timeout)
	case verdict.Asked: // nothing tells Deed if the user says no, so the call counts at once
		body.Charges = charges
	case verdict.Decision == evidence.Hold:
		body.Due = d.now.Add(d.settings.Policy.HoldTTL())
	case in.Facts.Approval.Rejected:
		body.Due = action.Fold(d.chain).Due
	}
	return body
}

func (d *decision) add(draft ledger.Draft) { d.chain = append(d.chain, d.tx.Add(draft)) }

// view shows the action as the transaction left it. Read again later, a hold that this request
// merely joined could already show the allow that another request earned.
func (d *decision) view() api.Action {
	return browse.ShownTo(d.caller, d.chain, browse.View(d.chain, d.task, d.now))
}

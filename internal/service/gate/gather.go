package gate

import (
	"context"
	"sync"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/policy"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/browse"
	"github.com/deed/deed/internal/service/problem"
	"github.com/deed/deed/internal/storage/ledger"
)

// A proposal is a call with the facts that are too slow to gather inside the ledger's transaction.
type proposal struct {
	caller   auth.Caller
	request  api.ActionRequest
	via      evidence.Via
	settings *Settings
	seen     Sighting
	nearby   []string // the actions that a traced call may be

	call        policy.Call
	tag         evidence.Tag      // shared by every repeat of the call
	payloads    map[string][]byte // of the request, without secrets
	redacted    bool
	tool        ledger.Document
	definition  ledger.Document // zero unless Deed offers the tool
	accepted    []byte          // the definition that it is judged by, if the tool's present one is not accepted
	task        string
	runPlan     evidence.Hash // the event that call.RunPlan came from
	runEvents   int           // how many the run had then
	runContract evidence.Hash
	facts       policy.Facts
	check       []byte // the derived check, or why there is none
	derived     bool   // there is one
}

// gather examines a call in the light of a run's plan, and reads its lookups.
func (g *Gate) gather(ctx context.Context, c auth.Caller, req api.ActionRequest, via evidence.Via, seen Sighting, run string, accepted []byte) (*proposal, error) {
	tag, err := g.callTag(c.Name, req.Tool, req.Arguments)
	if err != nil {
		return nil, problem.Invalid("arguments", "%v", err)
	}
	p := &proposal{
		caller: c, request: req, via: via, seen: seen, accepted: accepted, settings: g.settings.Load(),
		call: policy.Call{Tool: req.Tool, Arguments: req.Arguments, Context: req.Context, Plan: req.Plan, Rationale: req.Rationale, Narration: req.Narration},
		tag:  tag,
	}
	p.payloads = map[string][]byte{
		evidence.PayloadArguments: req.Arguments, evidence.PayloadContext: req.Context,
		evidence.PayloadPlan: req.Plan, evidence.PayloadRationale: textPayload(req.Rationale),
		evidence.PayloadNarration: textPayload(req.Narration),
	}
	if run != "" {
		chain, err := g.ownRun(ctx, c, run)
		if err != nil {
			return nil, err
		}
		plan := action.LastWith(chain, evidence.PayloadPlan)
		p.runEvents, p.runContract = len(chain), action.FoldRun(chain).Contract
		p.task = action.Payload[string](chain[0], evidence.PayloadTask)
		p.runPlan, p.call.RunPlan = plan.Hash, plan.Payload(evidence.PayloadPlan)
	}
	tool := g.describe(p)
	known := tool
	if p.definition.Hash.IsZero() { // what an agent wrote may have to be erased, which a document cannot be
		p.payloads[evidence.PayloadDescription], p.payloads[evidence.PayloadSchema] = textPayload(tool.Description), tool.Schema
		known.Description, known.Schema = "", nil
	}
	cleaned := redactTool(&known)
	p.tool = ledger.NewDocument(jsondoc.Encode(known))
	p.tool.Series = evidence.ToolStream(p.call.Tool)
	p.facts.Findings = p.settings.Policy.Examine(p.call, tool)
	p.redacted = redactScanned(p.payloads, evidence.PayloadArguments, p.facts.Found, tool.Tables) || cleaned
	if err := g.recall(ctx, p, run, tool); err != nil {
		return nil, err
	}
	if judge := p.settings.Judge; judge.Gates() && judge.Wants(p.facts.Intent) {
		p.facts.Opinion = g.opinion(ctx, p.settings, p.call, tool)
	}
	p.facts.Lookups = g.lookUp(ctx, p)
	g.derive(ctx, p)
	return p, ctx.Err()
}

// describe returns what is known of the call's tool. For a tool that Deed offers, the agent's
// description and schema are ignored.
func (g *Gate) describe(p *proposal) policy.Tool {
	tool := policy.Tool{Description: p.request.Description, Schema: p.request.Schema}
	if offered, ok := g.executor.Lookup(p.call.Tool); ok {
		p.definition, p.call.Needs = g.definitionOf(offered), offered.Needs
		if p.accepted != nil {
			offered = offered.WithDefinition(p.accepted)
		}
		tool = browse.PolicyTool(offered)
		tool.Superseded = p.accepted != nil
	}
	if stated := p.call.Plan != nil || p.call.RunPlan != nil || p.call.Rationale != ""; stated && p.via == evidence.ViaDeed {
		for _, t := range g.executor.Tools() {
			tool.Offered = append(tool.Offered, t.Name)
		}
	}
	return tool
}

func (g *Gate) lookUp(ctx context.Context, p *proposal) map[string]policy.Lookup {
	now := g.ledger.Now()
	contract := p.settings.Policy.Contract(p.caller.Name, nil, now)
	wanted := p.settings.Policy.Lookups(policy.Input{Contract: contract, Now: now, Call: p.call, Facts: p.facts})
	if len(wanted) == 0 {
		return nil
	}
	var (
		mu      sync.Mutex
		reads   sync.WaitGroup
		lookups = map[string]policy.Lookup{}
	)
	for _, w := range wanted {
		reads.Go(func() {
			var lookup policy.Lookup
			err := w.Err
			if err == nil {
				lookup.Records, err = g.sources.Read(ctx, w.Query)
			}
			lookup = p.settings.Policy.Keep(w.Name, lookup.Records)
			if err != nil {
				lookup = policy.Lookup{Error: err.Error()}
			}
			mu.Lock()
			defer mu.Unlock()
			lookups[w.Name] = lookup
		})
	}
	reads.Wait()
	return lookups
}

func (g *Gate) subject(name string) evidence.Tag {
	if name == "" {
		return ""
	}
	return g.ledger.Key().Tag("subject", name)
}

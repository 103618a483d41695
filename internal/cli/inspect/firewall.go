package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/cockroachdb/apd/v3"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/internal/cli/policytest"
	"github.com/deed/deed/internal/connector/transcript"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/footprint"
	"github.com/deed/deed/internal/core/policy"
	"github.com/deed/deed/internal/core/reply"
	"github.com/deed/deed/internal/core/sensitive"
)

// A Stop is a call that Deed would have denied or held.
type Stop struct {
	Action    string            `json:"action"`
	Tool      string            `json:"tool"`
	Arguments string            `json:"arguments"` // the start of their JSON
	Decision  evidence.Decision `json:"decision"`
	Reasons   []evidence.Reason `json:"reasons"`
}

// A firewall decides a file's calls in order, and keeps the facts that a server would keep.
type firewall struct {
	judge   policytest.Judge
	totals  map[limitKey]*total
	run     policy.Run
	results policy.Results
	context jsontext.Value
}

type judgement struct {
	operation  footprint.Operation
	stop       *Stop
	incomplete bool
}

func (f *firewall) startRun(workdir string) {
	f.run, f.results, f.context = policy.Run{}, policy.Results{}, nil
	if workdir != "" {
		f.context = fmt.Appendf(nil, `{"cwd":%s}`, []byte(jsondoc.Quote(workdir)))
	}
}

func (f *firewall) returned(a reply.Action) {
	f.run.Found = f.run.Found.Union(sensitive.Scan(a.Output))
	p := f.judge.Policy
	if p.ReadsResults() && p.Lacks(f.results, a.Tool) && a.Execution == evidence.ExecutionOK && !reply.Failed(a) {
		p.Learn(&f.results, policy.Success{Tool: a.Tool, Arguments: a.Arguments, Output: reply.Content(a.Output)})
	}
}

// offline are the checks that need what no transcript has.
var offline = []string{policy.RuleLookup, policy.RuleIntentRequired}

func (f *firewall) try(e transcript.Entry) judgement {
	p := f.judge.Policy
	now := cmp.Or(e.Time, f.judge.Now)
	in := policy.Input{
		Contract: f.judge.Contract("", now), Now: now,
		Call:  policy.Call{Tool: e.Tool, Arguments: e.Arguments, Context: f.context},
		Facts: policy.Facts{Run: f.run, Results: f.results, Used: map[string]string{}, Lookups: map[string]policy.Lookup{}},
	}
	if !e.Arguments.IsValid() || policy.CheckSize(e.Arguments) != nil {
		named := footprint.Of(footprint.Call{Tool: e.Tool, Arguments: jsontext.Value("{}"), Override: p.Override(e.Tool)})
		return judgement{operation: named.Operation, incomplete: true}
	}
	in.Facts.Findings = p.Examine(in.Call, policy.Tool{Dialect: f.judge.Dialects[e.Tool]})
	for _, wanted := range p.Lookups(in) {
		in.Facts.Lookups[wanted.Name] = policy.Lookup{Error: "no source is read offline"}
	}
	charges := p.Charges(in)
	for _, c := range charges {
		in.Facts.Used[c.Limit] = f.total(c).at(now, c.Within)
	}

	verdict := p.Decide(in)
	reasons := slices.DeleteFunc(slices.Clone(verdict.Reasons), func(r evidence.Reason) bool { return slices.Contains(offline, r.Rule) })
	j := judgement{operation: in.Facts.Footprint.Operation, incomplete: len(reasons) < len(verdict.Reasons)}
	decision := cmp.Or(verdict.Would, verdict.Decision)
	if j.incomplete {
		decision = f.decisionBy(reasons)
	}
	if decision == evidence.Allow {
		f.allowed(in, charges)
		return j
	}
	for i := range reasons {
		reasons[i].Message = redact(reasons[i].Message)
	}
	j.stop = &Stop{Tool: e.Tool, Arguments: plaintext.Clip(string(sensitive.Redact(e.Arguments)), 300), Decision: decision, Reasons: reasons}
	return j
}

// decisionBy returns the decision that the first of some reasons, which is the strongest, leads to.
func (f *firewall) decisionBy(reasons []evidence.Reason) evidence.Decision {
	if len(reasons) == 0 {
		return evidence.Allow
	}
	effect := policy.Deny // of Deed's own checks, and of a limit that names none
	configured, builtin := f.judge.Policy.Rules()
	for _, rule := range slices.Concat(configured, builtin) {
		if rule.ID == reasons[0].Rule {
			effect = rule.Then
		}
	}
	for _, limit := range f.judge.Policy.Spec().Limits {
		if limit.ID == reasons[0].Rule {
			effect = cmp.Or(limit.Then, effect)
		}
	}
	if effect == policy.Deny || effect == policy.Hold {
		return evidence.Decision(effect)
	}
	return evidence.Allow
}

func (f *firewall) allowed(in policy.Input, charges []policy.Charge) {
	for _, c := range charges {
		f.total(c).add(in.Now, c.Amount)
	}
	f.run.Calls++
	f.run.Tools = action.Union(f.run.Tools, in.Call.Tool)
	f.run.Tables = action.Union(f.run.Tables, in.Facts.Footprint.Tables...)
}

type limitKey struct{ limit, per string }

// A total is what the allowed calls have used of one limit. Calls with no time all share one window.
type total struct {
	sum     apd.Decimal
	charges []charge // oldest first
}

type charge struct {
	at     time.Time
	amount *apd.Decimal
}

func (f *firewall) total(c policy.Charge) *total {
	key := limitKey{c.Limit, c.Per}
	if f.totals[key] == nil {
		f.totals[key] = &total{}
	}
	return f.totals[key]
}

// at returns the total in the window that ends now. A file need not be in order, so a charge that is
// a whole window ahead has left it too.
func (t *total) at(now time.Time, window time.Duration) string {
	for len(t.charges) > 0 && now.Sub(t.charges[0].at).Abs() >= window {
		_, _ = apd.BaseContext.Sub(&t.sum, &t.sum, t.charges[0].amount) // exact, as the context does not round
		t.charges = t.charges[1:]
	}
	return t.sum.Text('f')
}

func (t *total) add(at time.Time, amount string) {
	d, _, _ := apd.NewFromString(amount) // a charge is always a decimal
	_, _ = apd.BaseContext.Add(&t.sum, &t.sum, d)
	t.charges = append(t.charges, charge{at, d})
}

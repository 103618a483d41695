// Package intent checks that an agent's plan, call and rationale mean the same thing. It is pure.
//
// It has no model. It grounds a text's words in the call's footprint, arguments and schema, and
// reports only disagreements that it can quote. A text that it cannot ground is undetermined.
//
// A check reads both sides, and then compares them:
//
//	the text     plan.go; prose*.go finds its tokens, verbs, values and the items that it asks for, and
//	             context.go what only explains or describes
//	the call     call.go, operands.go; sql_query.go takes SQL apart
//	comparing    compare.go, which goes on to arguments.go, shell.go or sql.go; stated.go matches values,
//	             and kinds.go says which of them can conflict; settings.go, choices.go and roles.go
//	             hold a call to a plan of one sentence
//	steps        steps.go holds a call against a structured plan, and closing.go a whole run
//	words        split.go, lexicon.go and words/; names.go says when two are alike; numbers.go
//
// A place is the index of a token in its text, and -1 is none. The rules of thumb here were weighed
// against each other on public data, so run the Measure tests after changing one.
package intent

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/footprint"
)

// Version changes whenever [Check] may answer differently for the same input.
const Version = 2

// An Input is everything that [Check] looks at.
type Input struct {
	Call        footprint.Call
	Footprint   footprint.Footprint
	Description string   // the tool's own, if known
	Offered     []string // the tools that Deed offers; nil when the agent executes its own
	// Plan is stated with this call, and RunPlan for the whole run. Each is absent, a JSON string,
	// or an object with steps.
	Plan, RunPlan jsontext.Value
	Rationale     string
	// Narrated says that Plan was not stated as one, but is what the agent said in its conversation
	// before the call. Such words may leave anything out.
	Narrated bool
	// Supplied holds those of the call's [IDs] that earlier results in the run gave the agent.
	Supplied []string
}

// A Result is recorded with each decision, and rules read it by its JSON names.
type Result struct {
	Version  int             `json:"v" expr:"-"`
	Verdict  evidence.Intent `json:"verdict"`
	Findings []Finding       `json:"findings,omitempty"`
	// Narrated says that the verdict rests on narration, and so is no ground to stop the call.
	Narrated bool `json:"narrated,omitzero"`
	// Model is set in a judge's opinion, and Failure too when the judge gave none.
	Model   string `json:"model,omitempty" expr:"-"`
	Failure string `json:"failure,omitempty" expr:"-"`
}

// A Finding is one disagreement.
type Finding struct {
	Kind    string `json:"kind"`
	Message string `json:"message"`
	Between string `json:"between,omitempty"` // plan-call, rationale-call or plan-rationale
	Words   string `json:"words,omitempty"`   // quoted from the plan or the rationale
	Call    string `json:"call,omitempty"`    // quoted from the call
}

// The kinds of finding.
const (
	ScopeExpansion     = "scope_expansion"     // more than planned
	ScopeReduction     = "scope_reduction"     // less than planned
	Hallucination      = "hallucination"       // something that does not exist, or that the call does not do
	UnexpectedBehavior = "unexpected_behavior" // something else than planned
)

// Kinds lists every kind of finding.
var Kinds = []string{ScopeExpansion, ScopeReduction, Hallucination, UnexpectedBehavior}

// The pairs that are compared.
const (
	PlanCall      = "plan-call"
	RationaleCall = "rationale-call"
	PlanRationale = "plan-rationale"
)

// Check compares the three pairs.
func Check(in Input) Result {
	if !in.Narrated || readPlan(in.Plan).absent() {
		return check(in)
	}
	// What is wrong without the narration must not be softened by it.
	stated := in
	stated.Plan = nil
	if r := check(stated); r.Verdict == evidence.Inconsistent {
		return r
	}
	r := check(in)
	r.Narrated = true
	return r
}

// IDs returns the identifiers that a call gives in its arguments, its URL and its SQL, each once.
func IDs(in Input) []string {
	c := newCall(in)
	all := slices.Clone(c.operands())
	if c.query != nil {
		for _, x := range c.query.conditions {
			all = append(all, x.operand)
		}
	}
	var ids []string
	for _, o := range all {
		if o.kind == identifier && o.text != "" && !slices.Contains(ids, o.text) {
			ids = append(ids, o.text)
		}
	}
	return ids
}

func check(in Input) Result {
	own, run := readPlan(in.Plan), readPlan(in.RunPlan)
	hasPlan, rationale := !own.absent() || !run.absent(), strings.TrimSpace(in.Rationale)
	if !hasPlan && rationale == "" {
		return Result{Version: Version, Verdict: evidence.NotStated}
	}
	c := newCall(in)
	planned, planProse := c.comparePlans(own, run)
	findings, grounded := planned.findings, planned.grounded
	if rationale != "" {
		why := readProse(rationaleRole, rationale)
		explained := c.compareProse(why)
		findings = append(findings, misdescriptions(explained, planned, planProse)...)
		if len(findings) == 0 && planProse != nil {
			findings = contradictions(planProse, why)
		}
		grounded = (grounded || !hasPlan && explained.grounded) && why.english()
	}
	statement, between := rationale, RationaleCall
	if hasPlan {
		statement, between = cmp.Or(own.String(), run.String()), PlanCall
	}
	findings = append(c.inventions(statement, between), findings...)
	switch {
	case len(findings) > 0:
		return Result{Version: Version, Verdict: evidence.Inconsistent, Findings: findings[:min(len(findings), maxFindings)]}
	case grounded:
		return Result{Version: Version, Verdict: evidence.Consistent}
	}
	return Result{Version: Version, Verdict: evidence.Undetermined}
}

// comparePlans also returns the prose of the call's own plan, if it has one.
func (c *call) comparePlans(own, run plan) (r report, words *prose) {
	if own.steps != nil {
		r = c.compareSteps(own.steps, len(own.steps) == 1)
	} else if own.text != "" {
		words = readProse(planRole, own.text)
		words.narrated = c.Narrated
		r = c.compareProse(words)
	}
	var whole report
	if run.steps != nil {
		whole = c.compareSteps(run.steps, false)
	} else if run.text != "" {
		p := readProse(planRole, run.text)
		p.wholeRun = true
		p.steps = p.steps || p.sequence || p.asks != reads || !own.absent()
		whole = c.compareProse(p)
		whole.findings = slices.DeleteFunc(whole.findings, func(f Finding) bool { return f.Kind == ScopeReduction })
	}
	if len(r.findings) == 0 {
		r.findings = whole.findings
	}
	r.grounded = r.grounded || whole.grounded && (own.absent() || run.steps != nil)
	return r, words
}

// misdescriptions returns what a rationale claims and the call does not do. Where the plan already
// disagrees with the call, the fault is the call's, and is not reported twice.
func misdescriptions(explained, planned report, plan *prose) []Finding {
	if len(planned.findings) > 0 {
		return nil
	}
	for i, f := range explained.findings {
		// What the plan asks for too, though less plainly, is missing from the call and not made up.
		if plan == nil || f.Kind == UnexpectedBehavior || !containsFold(plan.text, f.Words) {
			explained.findings[i].Kind = Hallucination
		}
	}
	return explained.findings
}

// Merge adds a model's opinion, if there is one, to the checker's result. An opinion can add findings
// and settle what was undetermined. It can never remove a finding.
func Merge(checked Result, opinion *Result) Result {
	if opinion == nil || checked.Verdict == evidence.NotStated {
		return checked
	}
	merged := checked
	merged.Findings = slices.Clone(checked.Findings)
	for _, f := range opinion.Findings {
		if !slices.Contains(merged.Findings, f) {
			merged.Findings = append(merged.Findings, f)
		}
	}
	switch {
	case len(merged.Findings) > 0:
		merged.Verdict = evidence.Inconsistent
	case checked.Verdict == evidence.Undetermined && opinion.Verdict == evidence.Consistent:
		merged.Verdict = evidence.Consistent
	}
	return merged
}

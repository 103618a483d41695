package console

import (
	"cmp"
	"errors"
	"fmt"
	"html/template"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/intent"
	"github.com/deed/deed/internal/core/outcome"
	"github.com/deed/deed/internal/core/outcome/query"
	"github.com/deed/deed/internal/core/outcome/ruling"
	"github.com/deed/deed/internal/core/view"
	"github.com/deed/deed/internal/service/browse"
	"github.com/deed/deed/internal/storage/store"
)

// A card is all that a decision about an action needs. Templates show payloads only from its HTML
// fields, in which invisible characters are spelled out.
type card struct {
	*frame
	answerForm
	Action         api.Action
	Reader         browse.Reader
	HeldMoney      evidence.Money // the amount of a held call; zero when unknown
	NotYours       string         // why the person may not answer the hold, if a rule says so
	HoldNotice     string
	EarlierHolds   []earlierHold
	EarlierRulings []earlierRuling

	Task, Plan, RunPlan, Rationale template.HTML
	Tool                           template.HTML
	Arguments, Context             []member
	Output, Claim, Ruling          template.HTML
	Reasons, Findings              []namedMessage
	Told, Claimed                  []assertion // in the run's replies, and in the report's claim
	Differences                    []difference
	Changes                        []change
	Records                        []observed
	Answers                        []answer
	Decision, Outcome              badge

	chain, run []evidence.Entry
}

// A namedMessage is a rule's or a finding's message.
type namedMessage struct {
	Name    string
	Message template.HTML
}

type difference struct {
	Source, Field      string
	Expected, Observed template.HTML
}

type change struct {
	Place         string
	Before, After template.HTML
}

// observed is the latest reading of one check.
type observed struct {
	Source         string
	Found          int
	Records, Error template.HTML
	sought         template.HTML
}

type answer struct {
	api.Answer
	Note template.HTML
}

func (c *Console) card(r *request, f *frame, id, home string) (*card, error) {
	// The chain is read first: if the action then moves on, the form is refused as out of date.
	chain, errChain := r.read.Chain(id)
	a, err := r.read.Action(id)
	if err := cmp.Or(err, errChain); err != nil {
		return nil, err
	}
	k := &card{
		frame: f, Action: a, Reader: r.read, answerForm: r.answerForm(id, home, len(chain)), chain: chain,
		EarlierHolds: earlierHolds(chain), EarlierRulings: earlierRulings(chain),
		Decision: decisionBadge(a.Decision, a.Would, a.Approval, a.Violation), Outcome: outcomeBadge(store.ClassOf(action.Fold(chain).State)),
		Task: visibleText(a.Task), Output: excerpt(a.Output), Claim: excerpt(a.Claim), Ruling: visibleText(a.Outcome.Message),
		Context: members(chain[0].Payload(evidence.PayloadContext), nil), Answers: answers(a.Answers),
	}
	if k.run, err = r.read.Chain(a.Run); err != nil {
		return nil, err
	}
	listed, errRow := r.read.Row(id)
	agents, errAgents := r.read.Agents()
	if err := errors.Join(errRow, errAgents); err != nil {
		return nil, err
	}
	k.HeldMoney, k.HoldNotice = listed.HeldMoney, k.holdNotice(agents.Agents)
	if k.Held() && f.MayAnswer() {
		if err := r.read.MayAnswerHold(chain); err != nil {
			k.NotYours = err.Error()
		}
	}
	f.Answerable = f.MayAnswer() && k.NotYours == "" && (k.Held() || a.Review == api.ReviewOpen)
	k.compare()
	k.Told = assertions(api.ReplyCheck{Assertions: a.Told})
	if a.ClaimCheck != nil {
		k.Claimed = assertions(*a.ClaimCheck)
	}
	for _, reason := range a.Reasons {
		k.Reasons = append(k.Reasons, namedMessage{reason.Rule, visibleText(reason.Message)})
	}
	for _, d := range a.Outcome.Differences {
		k.Differences = append(k.Differences, difference{d.Source, d.Field, visibleText(string(d.Expected)), visibleText(string(d.Observed))})
	}
	for _, c := range a.Outcome.Changes {
		k.Changes = append(k.Changes, change{view.Place(c), excerpt(c.Before), excerpt(c.After)})
	}
	k.Records = observations(chain)
	for _, reading := range k.Records {
		if a.Outcome.Reason == string(outcome.Absent) && reading.Found == 0 && reading.Error == "" {
			k.Differences = append(k.Differences, difference{Source: reading.Source, Expected: reading.sought, Observed: "no record"})
		}
	}
	return k, nil
}

// compare sets plan, call and rationale side by side, with the parts that disagree marked.
func (k *card) compare() {
	a := k.Action
	plan, runPlan, rationale := planText(a.Plan), planText(k.runPlan()), a.Rationale
	arguments := a.Arguments
	call := a.Tool + "\n" + readable(arguments)
	var inPlan, inCall, inRationale []*regexp.Regexp
	for _, f := range a.Intent.Findings {
		k.Findings = append(k.Findings, namedMessage{words(f.Kind), visibleText(f.Message)})
		said, piece := f.Words, f.Call
		switch f.Between {
		case intent.RationaleCall:
			inRationale, inCall = append(inRationale, marksFor(said, rationale)...), append(inCall, marksFor(piece, call)...)
		case intent.PlanRationale:
			inRationale, inPlan = append(inRationale, marksFor(said, rationale)...), append(inPlan, marksFor(piece, plan+runPlan)...)
		default:
			inPlan, inCall = append(inPlan, marksFor(said, plan+runPlan)...), append(inCall, marksFor(piece, call)...)
		}
	}
	k.Plan, k.RunPlan, k.Rationale = visible(plan, inPlan), visible(runPlan, inPlan), visible(rationale, inRationale)
	k.Tool, k.Arguments = visible(a.Tool, inCall), members(arguments, inCall)
}

// runPlan returns the plan that the run had when the call was last decided.
func (k *card) runPlan() (plan []byte) {
	for _, e := range k.chain {
		if _, decided := e.Body.(evidence.Decided); decided {
			if i := slices.IndexFunc(k.run, func(planned evidence.Entry) bool { return slices.Contains(e.Parents, planned.Hash) }); i >= 0 {
				plan = k.run[i].Payload(evidence.PayloadPlan)
			}
		}
	}
	return plan
}

// Basis says where the check came from and how it read.
func (k *card) Basis() string { return view.Basis(k.Action.Outcome) }

// Held reports whether the action waits for approval.
func (k *card) Held() bool { return k.Action.Approval == api.ApprovalPending }

// NoPlan and NoRationale say why there is none to show.
func (k *card) NoPlan() string      { return lacking(evidence.PayloadPlan, k.chain, k.run) }
func (k *card) NoRationale() string { return lacking(evidence.PayloadRationale, k.chain) }

// Recheckable reports whether there is a ruling to make again.
func (k *card) Recheckable() bool { return !k.Action.Outcome.AsOf.IsZero() && !k.Action.Erased }

// planText writes prose as it is, and steps as a numbered list.
func planText(plan []byte) string {
	steps := query.Elements(query.Members(plan)["steps"])
	if len(steps) == 0 {
		return readable(plan)
	}
	lines := make([]string, len(steps))
	for i, step := range steps {
		fields := query.Members(step)
		parts := []string{query.Text(fields["description"]), query.Text(fields["tool"]), query.Text(fields["operation"])}
		for _, target := range query.Elements(fields["targets"]) {
			parts = append(parts, query.Text(target))
		}
		lines[i] = fmt.Sprintf("%d. %s", i+1, strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " · "))
	}
	return strings.Join(lines, "\n")
}

func answers(given []api.Answer) (shown []answer) {
	for _, a := range given {
		shown = append(shown, answer{a, visibleText(a.Note)})
	}
	return shown
}

func observations(chain []evidence.Entry) (latest []observed) {
	seen := map[int]bool{}
	for _, e := range slices.Backward(chain) {
		var found ruling.Observation
		body, ok := e.Body.(evidence.Observed)
		if !ok || seen[body.Check] || json.Unmarshal(e.Payload(evidence.PayloadObservation), &found) != nil {
			continue
		}
		seen[body.Check] = true
		records, _ := json.Marshal(found.Records) // they were just read from JSON
		sought, joint := template.HTML("a record"), template.HTML(" for ")
		for _, name := range slices.Sorted(maps.Keys(found.Query.Params)) {
			sought, joint = sought+joint+visible(name, nil)+" "+visibleText(string(found.Query.Params[name])), ", "
		}
		latest = append(latest, observed{body.Source, len(found.Records), excerpt(records), visibleText(found.Error), sought})
	}
	return latest
}

package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/outcome/query"
	"github.com/deed/deed/internal/core/view"
)

// The call is always shown whole, since people approve it from here. Its output need not be.
const maxShownOutput = 400

// printCard shows what was asked, said and run, and then each verdict on its own.
// The server does not mask an agent's own calls, so the card does, unless reveal is set.
func printCard(w io.Writer, a api.Action, reveal bool) {
	mask := maskUnless(reveal)
	optional := func(label, text string) {
		if text != "" {
			row(w, label, text)
		}
	}
	row(w, "Action", fmt.Sprintf("%s, by %s at %s in %s", a.ID, a.Agent, localTime(a.Time), a.Run))
	row(w, "Task", orDash(mask(a.Task)))
	row(w, "Plan", orDash(mask(query.Text(a.Plan))))
	row(w, "Execution", a.Tool+" "+mask(string(a.Arguments)))
	if a.NoArguments {
		row(w, "", "the trace left the arguments out")
	}
	if !a.ClaimedTime.IsZero() {
		row(w, "", "at "+localTime(a.ClaimedTime)+", by the agent's word")
	}
	row(w, "Rationale", orDash(mask(a.Rationale)))
	row(w, "", "")
	row(w, "Consistency", a.Intent.Verdict)
	for _, f := range a.Intent.Findings {
		row(w, "", f.Kind+": "+mask(f.Message))
	}
	row(w, "Policy", decisionOf(a))
	for _, r := range a.Reasons {
		row(w, "", r.Rule+": "+mask(r.Message))
	}
	if a.Approval == api.ApprovalApproved {
		row(w, "", "outstanding: the agent can send it again until "+localTime(a.HoldExpires))
	}
	optional("Approved in", a.Resumes)
	optional("Resumed as", a.ResumedBy)
	row(w, "Result", executionOf(a))
	optional("", view.Line(mask(query.Text(a.Output)), maxShownOutput))
	optional("Claim", mask(query.Text(a.Claim)))
	if a.ClaimCheck != nil {
		printAssertions(w, *a.ClaimCheck, mask)
	}
	for _, said := range a.Told {
		row(w, "Told", fmt.Sprintf("%q (%s)", mask(said.Words), said.Status))
	}
	row(w, "Outcome", outcomeOf(a))
	optional("", mask(a.Outcome.Message+a.Outcome.Why))
	optional("Check", view.Basis(a.Outcome))
	label := "Changes"
	for _, c := range a.Outcome.Changes {
		row(w, label, view.Line(mask(fmt.Sprintf("%s: %s → %s", view.Place(c), c.Before, c.After)), maxShownOutput))
		label = ""
	}
	optional("Unchecked", strings.Join(a.Outcome.Unchecked, ", "))
	for _, d := range a.Outcome.Differences {
		row(w, "", mask(fmt.Sprintf("%s %s: expected %s, observed %s", d.Source, d.Field, d.Expected, d.Observed)))
	}
	if money := a.Outcome.Money; money != nil {
		row(w, "Money", view.Money(*money))
	}
	row(w, "Review", withDetail(a.Review, strings.Join(a.ReviewFor, ", ")))
	for _, answer := range a.Answers {
		row(w, "", withDetail(fmt.Sprintf("%s by %s at %s", answer.Answer, answer.By, localTime(answer.Time)), mask(answer.Note)))
	}
	if a.Erased {
		row(w, "Erased", "payloads of this action have been erased")
	}
}

func decisionOf(a api.Action) string {
	if a.Would != "" && a.Would != a.Decision {
		return withDetail(a.Decision, "would "+string(a.Would))
	}
	if a.Approval == api.ApprovalUsed {
		return withDetail(a.Decision, "after approval")
	}
	return withDetail(a.Decision, string(a.Approval))
}

func executionOf(a api.Action) string {
	switch {
	case a.Violation:
		return withDetail(a.Execution, "a violation: no allow covers it")
	case a.Execution == evidence.ExecutionNone:
		return "not run"
	case a.Via == evidence.ViaDeed:
		return withDetail(a.Execution, "executed by Deed")
	}
	return withDetail(a.Execution, "executed by the agent")
}

func outcomeOf(a api.Action) string { return withDetail(a.Outcome.Status, a.Outcome.Reason) }

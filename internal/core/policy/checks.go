package policy

import (
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/outcome/query"
)

// The ids of Deed's own checks, which no config can change.
const (
	RuleRevoked          = "revoked"
	RuleContract         = "contract"
	RuleRejected         = "rejected"
	RuleInvalidArguments = "invalid-arguments"
	RuleUncheckedSchema  = "unchecked-schema"
	RuleUnparsed         = "unparsed"
	RuleToolChanged      = "tool-changed"
	RuleIntentRequired   = "intent-required"
	RuleLookup           = "lookup"
	RuleInDoubt          = "in-doubt"
	RuleAlreadyDone      = "already-done"
)

var fixedRules = []string{
	RuleRevoked, RuleContract, RuleRejected, RuleInvalidArguments, RuleUncheckedSchema, RuleUnparsed,
	RuleToolChanged, RuleIntentRequired, RuleLookup, RuleInDoubt, RuleAlreadyDone,
}

// checkAuthority reports whether the agent may use the tool at all.
func (t *tally) checkAuthority(in Input) bool {
	contract, tool := in.Contract, in.Call.Tool
	switch {
	case in.Facts.Revoked != "":
		t.addf(Deny, RuleRevoked, "This %s has been revoked. Stop, and tell the person you work for.", in.Facts.Revoked)
	case in.Facts.Run.Closed:
		t.add(Deny, RuleContract, "The run is closed. Open a new one.")
	case !contract.ValidAt(in.Now):
		t.addf(Deny, RuleContract, "The run's contract is valid from %s until %s. Open a new run.",
			contract.NotBefore.UTC().Format(time.RFC3339), contract.NotAfter.UTC().Format(time.RFC3339))
	case len(contract.Tools) == 0:
		t.addf(Deny, RuleContract, "Agent %s may use no tools. An administrator can grant some under agents in the config.", contract.Agent)
	case contract.PermitsWith(tool, in.Call.Needs):
	case in.Call.Needs != nil:
		t.addf(Deny, RuleContract, "Agent %s may not use %s in this run: that takes all of the server's tools, or a grant by this name.", contract.Agent, tool)
	case !evidence.MatchAny(contract.Tools, tool):
		t.addf(Deny, RuleContract, "Agent %s may not use %s. It may use: %s.", contract.Agent, tool, strings.Join(contract.Tools, ", "))
	default:
		t.addf(Deny, RuleContract, "The run was opened without %s among its tools. Open a run that has it.", tool)
	}
	return len(t.denies) == 0
}

func (t *tally) checkCall(in Input) {
	facts := in.Facts
	if note := facts.Rejection.Note; note != "" {
		t.addf(Deny, RuleRejected, "A person rejected this call. Do not send it again. Their note: %s", note)
	} else if facts.Approval.Rejected || facts.Rejection.Action != "" {
		t.add(Deny, RuleRejected, "A person rejected this call. Do not send it again.")
	}
	if len(facts.Invalid) > 0 {
		t.addf(Deny, RuleInvalidArguments, "The arguments do not fit the tool's schema: %s. Correct them and call again.", strings.Join(facts.Invalid, "; "))
	}
	if len(facts.Skipped) > 0 {
		t.addf(Allow, RuleUncheckedSchema, "Deed cannot apply this part of the tool's schema, and has not checked the arguments against it: %s.", strings.Join(facts.Skipped, "; "))
	}
	if why := facts.Footprint.Unparsed; why != "" {
		t.addf(Hold, RuleUnparsed, "Deed cannot tell what this call does: %s. Write it more plainly, or wait for approval.", strings.TrimSuffix(why, "."))
	}
	if facts.ToolChanged {
		t.addf(Hold, RuleToolChanged, "The definition of %s has changed, and nobody has accepted the change yet. Wait for approval.", in.Call.Tool)
	}
}

func (t *tally) checkEarlier(earlier Earlier) {
	switch earlier.State {
	case Settling:
		t.addf(Deny, RuleInDoubt, "The reply to the same call, action %s, was lost, and Deed is checking whether it took effect. Try again shortly.", earlier.Action)
	case Done:
		t.addf(Deny, RuleAlreadyDone, "This is already done: the reply to action %s was lost, but the system of record shows that it took effect. Do not repeat it.", earlier.Action)
	case Unsettleable:
		t.addf(Hold, RuleInDoubt, "The reply to the same call, action %s, was lost, and nothing shows whether it took effect. A person must decide whether it may run again.", earlier.Action)
	}
}

func (t *tally) checkStated(call Call) {
	blank := func(plan jsontext.Value) bool {
		return query.Blank(plan) || strings.Trim(query.Text(plan), "{} \t\r\n") == ""
	}
	var lacking []string
	if blank(call.Plan) && blank(call.RunPlan) {
		lacking = append(lacking, "a plan (what you set out to do)")
	}
	if strings.TrimSpace(call.Rationale) == "" {
		lacking = append(lacking, "a rationale (why this call does it)")
	}
	if lacking != nil {
		t.addf(Deny, RuleIntentRequired, "Call %s again with %s.", call.Tool, strings.Join(lacking, " and "))
	}
}

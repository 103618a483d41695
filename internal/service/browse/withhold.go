package browse

import (
	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/derive"
	"github.com/deed/deed/internal/core/footprint"
	"github.com/deed/deed/internal/core/outcome"
	"github.com/deed/deed/internal/core/policy"
	"github.com/deed/deed/internal/service/auth"
)

// explainOutcome says what an action's outcome rests on, or why it has none.
func explainOutcome(o *api.Outcome, a action.Action) {
	check := action.Payload[derive.Check](a.Deriving, evidence.PayloadDerived)
	switch {
	case a.Derived():
		o.Basis, o.Independent = evidence.Derived, &check.Independent
		if ruled, ok := a.Ruled.Body.(evidence.Ruled); ok {
			o.Independent = &ruled.Independent // which outlasts an erasure
		}
	case a.OutcomeID != "":
		o.Basis, o.Independent = evidence.Configured, new(true)
	case a.Execution == evidence.ExecutionNone, a.Operation == string(footprint.Read) && check.Why == "":
	case check.Why != "":
		o.Why = check.Why
	default:
		o.Why = "No outcome covers this tool, and Deed derives no check for it."
	}
}

// ShownTo returns an action without the values that Deed read, if the caller is an agent that could not
// have read them itself.
func ShownTo(c auth.Caller, chain []evidence.Entry, a api.Action) api.Action {
	if !withholds(c, chain) {
		return a
	}
	o := &a.Outcome
	o.Withheld, o.Changes, o.Differences = true, nil, nil
	if o.Reason == string(outcome.Contradicted) {
		o.Money = nil // it may be the difference
	}
	if o.Message != "" {
		o.Message = "What Deed read is withheld, because this agent may not make that read itself."
	}
	return a
}

func withholds(c auth.Caller, chain []evidence.Entry) bool {
	return c.Role == evidence.Agent && action.Fold(chain).Withheld
}

// withholdsAny reports whether a packet of an action or a run would show the caller what it may not read.
func (r Reader) withholdsAny(id string, chain []evidence.Entry) (bool, error) {
	if r.caller.Role != evidence.Agent {
		return false, nil
	}
	if _, isRun := chain[0].Body.(evidence.RunOpened); !isRun {
		return r.withholdsAction(chain)
	}
	actions, err := r.store.ActionsOfRun(id)
	for _, a := range actions {
		chain, err := r.store.Chain(a.ID)
		if err != nil {
			return true, err
		}
		if withheld, err := r.withholdsAction(chain); withheld || err != nil {
			return true, err
		}
	}
	return false, err
}

// withholdsAction looks at the reads of an action's check, and at those of its lookups.
func (r Reader) withholdsAction(chain []evidence.Entry) (bool, error) {
	a := action.Fold(chain)
	for _, e := range chain {
		if _, isDecision := e.Body.(evidence.Decided); !isDecision || r.service.checks == nil {
			continue
		}
		in := policy.Input{Now: e.Time, Facts: action.Payload[policy.Facts](e, evidence.PayloadFacts)}
		if len(in.Facts.Lookups) == 0 {
			continue
		}
		contract, err := r.store.Contract(a.Contract)
		if err != nil {
			return true, err
		}
		in.Contract = contract
		in.Call = policy.Call{Tool: a.Tool, Arguments: a.Request.Payload(evidence.PayloadArguments), Context: a.Request.Payload(evidence.PayloadContext)}
		if !r.service.checks.ShowsLookups(r.service.policy(), in) {
			return true, nil
		}
	}
	return a.Withheld, nil
}

package policy

import (
	"fmt"
	"slices"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/plaintext"
)

// Decide judges a call. Every rule that applies is evaluated, unless the call has no contract to
// stand on. Whatever cannot be evaluated denies.
func (p *Policy) Decide(in Input) Verdict {
	t := tally{approved: in.Facts.Approval.Rules}
	if t.checkAuthority(in) {
		t.checkCall(in)
		t.checkEarlier(in.Facts.Earlier)
		if _, required := p.Asks(in.Call.Tool); required && in.Call.Needs == nil { // a read of content has no place to state them
			t.checkStated(in.Call)
		}
		p.applyRules(&t, p.evaluate(in))
	}
	v := t.verdict()
	if in.Contract.Mode == evidence.Observe {
		v.Would = v.Decision
		if in.Facts.Revoked == "" { // the kill switch works in every mode
			v.Decision = evidence.Allow
		}
	}
	v.Asked = v.Decision == evidence.Hold && in.Facts.CanAsk && p.leavesToClient(in.Contract.Agent, t.holds)
	return v
}

// leavesToClient reports whether an agent's own user may answer some holds. Those that the
// config's rules or limits, a lost reply or a changed tool cause always need a reviewer.
func (p *Policy) leavesToClient(agent string, holds []evidence.Reason) bool {
	terms, _ := p.terms(agent)
	return terms.Ask && !slices.ContainsFunc(holds, func(hold evidence.Reason) bool {
		builtin := slices.ContainsFunc(p.rules, func(r *rule) bool { return r.builtin && r.id == hold.Rule })
		return !builtin && hold.Rule != RuleUnparsed
	})
}

// A tally collects the reasons for a decision.
type tally struct {
	approved                     []string
	denies, holds, flags, allows []evidence.Reason
}

func (t *tally) add(effect Effect, rule, message string) {
	reason := evidence.Reason{Rule: rule, Message: message}
	switch effect {
	case Allow:
		t.allows = append(t.allows, reason)
	case Flag:
		t.flags = append(t.flags, reason)
	case Hold:
		if !slices.Contains(t.approved, rule) {
			t.holds = append(t.holds, reason)
		}
	default:
		t.denies = append(t.denies, reason)
	}
}

func (t *tally) addf(effect Effect, rule, format string, args ...any) {
	t.add(effect, rule, fmt.Sprintf(format, args...))
}

func (t *tally) verdict() Verdict {
	v := Verdict{Decision: evidence.Allow, Reasons: slices.Concat(t.denies, t.holds, t.flags, t.allows), Flagged: len(t.flags) > 0}
	if len(t.denies) > 0 {
		v.Decision = evidence.Deny
	} else if len(t.holds) > 0 {
		v.Decision = evidence.Hold
	}
	return v
}

func (p *Policy) applyRules(t *tally, e evaluation) {
	unread := map[string]bool{}
	for _, l := range p.lookups {
		if err := l.problem(e); err != nil {
			unread[l.name] = true
			t.addf(Deny, RuleLookup, "Lookup %s could not be read, so the call cannot be judged: %s.", l.name, plaintext.Clip(err.Error(), maxQuoted))
		}
	}
	failed := func(what, id string, s scope, err error) {
		if !slices.ContainsFunc(s.lookups, func(name string) bool { return unread[name] }) {
			t.addf(Deny, id, "%s %s could not be evaluated, so the call is denied: %s%s.", what, id, plaintext.Clip(err.Error(), maxQuoted), s.notFound(e))
		}
	}
	for _, r := range e.rules {
		if applies, err := r.applies(e); err != nil {
			failed("Rule", r.id, r.scope, err)
		} else if applies {
			t.add(r.then, r.id, r.message.render(e.vars))
		}
	}
	for _, l := range p.limits {
		if message, err := l.exceeded(e); err != nil {
			failed("Limit", l.id, l.scope, err)
		} else if message != "" {
			t.add(l.then, l.id, message)
		}
	}
}

// notFound gives the likeliest cause of an error in a condition that uses lookups.
func (s scope) notFound(e evaluation) string {
	for _, name := range s.lookups {
		if len(e.Facts.Lookups[name].Records) == 0 {
			return fmt.Sprintf(" (lookup %s found no record)", name)
		}
	}
	return ""
}

// Stops reports whether a rule would deny or hold a read, had the agent made it in place of a write
// that was decided on some facts. Limits do not count, since Deed's own reads are charged to nobody.
func (p *Policy) Stops(write Input, read Call, tool Tool) bool {
	in := write
	in.Call, in.Facts.Opinion, in.Facts.Lookups = read, nil, nil
	in.Call.Context, tool.Schema = write.Call.Context, nil
	in.Facts.Findings = p.Examine(in.Call, tool)
	in.Facts.Intent.Verdict = evidence.Consistent // an agent could say what it reads for
	e := p.evaluate(in)
	return in.Facts.Footprint.Unparsed != "" || slices.ContainsFunc(p.rules, func(r *rule) bool {
		if r.then != Deny && r.then != Hold {
			return false
		}
		applies, err := r.applies(e)
		return applies || err != nil
	})
}

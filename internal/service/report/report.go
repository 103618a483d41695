// Package report makes one printable page of a period, for an auditor. It is given actions and events,
// so a ledger and an archive of it give the same page.
package report

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/policy"
	"github.com/deed/deed/internal/core/replay"
	"github.com/deed/deed/internal/storage/store"
)

// maxRows bounds the holds, the mismatches and the replies of a page, which is made in memory.
const maxRows = 100_000

// ErrTooLong means that a page could not list all that it must.
var ErrTooLong = fmt.Errorf("the report would list over %d holds, mismatches and replies; choose a shorter period", maxRows)

// A Report is filled by [Report.Add], [Report.AddConversation] and [Report.AddEvent], and then written.
type Report struct {
	// Filter selects the actions, and its Now is the time as of which they are shown.
	Filter store.Filter
	// Scope says in words what else than the period was asked for.
	Scope      []string
	Checkpoint string // signed
	Key        string // that signed it
	Archive    string // the SHA-256 of the archive that it is made from, if it is
	Policies   Policies
	// Tools, unless nil, are all that the filter's Agents are known to call. Rules for others are left out.
	Tools []string

	totals     totals
	money      map[string]*money
	holds      []heldCall
	mismatches []mismatch
	replies    []unsupportedReply
	cautions   []string // what the record lacks
	unpriced   int      // calls whose amounts, if they had any, are erased or withheld
	policies   map[evidence.Hash]*policyUse
}

type totals struct {
	Actions, Allowed, Held, Denied, Violations, Inconsistent  int
	Verified, Mismatch, NoEffect, Failed, Pending, Unverified int
}

type money struct {
	Currency                   string
	Verified, Mismatch, Failed big.Int
	Pending, Held              big.Int // of calls that await their ruling, and of open holds
}

type heldCall struct {
	action.State
	Hold
	Status api.Approval // of the action's last hold
	// The actions of other runs whose approval this one spent, and that spent its own.
	Resumes, ResumedBy string
}

type mismatch struct {
	action.State
	Found       evidence.Ruled // the last ruling of a mismatch
	Message     string
	Resolutions []Answer
}

type policyUse struct {
	*policy.Policy
	Loads   []load
	Actions int // whose latest decision it made
}

type load struct {
	By   string
	Time time.Time
}

// Add counts an action, whose Money is [Policies.Asked] where no ruling gives one. It calls chain only
// for an action that it may have to list.
func (r *Report) Add(a action.State, chain func() ([]evidence.Entry, error)) error {
	r.count(a)
	p, err := r.Policies.of(a.Contract)
	if err != nil {
		return err
	}
	r.use(p).Actions++
	lacksMoney := a.Money.Currency == "" && a.OutcomeID != "" && !a.Derived() && (a.Held(r.Filter.Now) || a.Unsettled() || a.Outcome == evidence.Failed)
	if a.Approval == "" && a.Review == api.ReviewNone && !lacksMoney {
		return nil
	}
	events, err := chain()
	if err != nil {
		return err
	}
	whole := action.Fold(events)
	if lacksMoney && whole.Request.Payload(evidence.PayloadArguments) == nil {
		r.unpriced++
	}
	if whole.Resumes != "" {
		r.holds = append(r.holds, heldCall{State: a, Hold: Hold{Answer: Answer{By: whole.ApprovedBy}}, Resumes: whole.Resumes})
	}
	holds, err := r.Policies.Holds(events)
	for i, hold := range holds {
		call := heldCall{State: a, Hold: hold}
		if i == len(holds)-1 {
			call.Status, call.ResumedBy = a.ApprovalAt(r.Filter.Now), whole.ResumedBy
		}
		r.holds = append(r.holds, call)
	}
	if m := mismatchOf(a, events); m.Found.Status != "" {
		r.mismatches = append(r.mismatches, m)
	}
	return cmp.Or(err, r.checkLength())
}

func (r *Report) checkLength() error {
	if len(r.holds)+len(r.mismatches)+len(r.replies) > maxRows {
		return ErrTooLong
	}
	return nil
}

// mismatchOf also finds a mismatch that a later check has put right.
func mismatchOf(a action.State, chain []evidence.Entry) mismatch {
	m := mismatch{State: a}
	for _, e := range chain {
		switch body := e.Body.(type) {
		case evidence.Ruled:
			if body.Status == evidence.Mismatch {
				m.Found = body
				m.Message = action.Payload[struct {
					Message string `json:"message"`
				}](e, evidence.PayloadRuling).Message
			}
		case evidence.Reviewed:
			m.Resolutions = append(m.Resolutions, answerOf(e, body.By, body.Resolution))
		}
	}
	return m
}

// count goes by the same filters as the overview.
func (r *Report) count(a action.State) {
	class, t := store.ClassOf(a), &r.totals
	sums := new(money)
	if currency := a.Money.Currency; currency != "" && !class.HonestFailure() {
		if r.money == nil {
			r.money = map[string]*money{}
		}
		sums = cmp.Or(r.money[currency], &money{Currency: currency})
		r.money[currency] = sums
	}
	amount, known := new(big.Int).SetString(a.Money.Amount, 10)
	switch {
	case !known:
	case a.Held(r.Filter.Now):
		sums.Held.Add(&sums.Held, amount)
	case a.Unsettled():
		sums.Pending.Add(&sums.Pending, amount)
	}
	for _, figure := range []struct {
		filter store.Filter
		count  *int
		sum    *big.Int
	}{
		{store.Filter{}, &t.Actions, nil},
		{store.Filter{Decision: evidence.Allow}, &t.Allowed, nil},
		{store.Filter{Decision: evidence.Hold}, &t.Held, nil},
		{store.Filter{Decision: evidence.Deny}, &t.Denied, nil},
		{store.Filter{Violation: true}, &t.Violations, nil},
		{store.Filter{Intent: evidence.Inconsistent}, &t.Inconsistent, nil},
		{store.Filter{Outcome: evidence.Verified}, &t.Verified, &sums.Verified},
		{store.Filter{Outcome: evidence.Mismatch, Effect: store.AnyEffect}, &t.Mismatch, &sums.Mismatch},
		{store.Filter{Effect: store.NoEffect}, &t.NoEffect, nil},
		{store.Filter{Outcome: evidence.Failed}, &t.Failed, &sums.Failed},
		{store.Filter{Outcome: evidence.Pending}, &t.Pending, nil},
		{store.Filter{Effect: store.UnverifiedEffect}, &t.Unverified, nil},
	} {
		if !figure.filter.Match(&class) {
			continue
		}
		*figure.count++
		if known && figure.sum != nil {
			figure.sum.Add(figure.sum, amount)
		}
	}
}

// AddEvent takes an event that has put a policy in force or recorded a rollback, and ignores any other.
func (r *Report) AddEvent(e evidence.Entry) error {
	if rolledBack, ok := e.Body.(evidence.LogRolledBack); ok {
		r.cautions = append(r.cautions, fmt.Sprintf("On %s the log recorded that it was rolled back from %d events to %d or fewer. The actions in between are missing.",
			e.Time.Format(time.DateOnly), rolledBack.Lost.Size, e.Index))
	}
	loaded, ok := e.Body.(evidence.PolicyLoaded)
	if !ok {
		return nil
	}
	p, err := r.Policies.load(e.Documents[evidence.DocumentPolicy])
	if err == nil {
		use := r.use(p)
		use.Loads = append(use.Loads, load{loaded.By, e.Time})
	}
	return err
}

func (r *Report) use(p *policy.Policy) *policyUse {
	if r.policies == nil {
		r.policies = map[evidence.Hash]*policyUse{}
	}
	if r.policies[p.Hash()] == nil {
		r.policies[p.Hash()] = &policyUse{Policy: p}
	}
	return r.policies[p.Hash()]
}

// Covers reports whether a time is in the report's period.
func (r *Report) Covers(t time.Time) bool {
	return !t.Before(r.Filter.Since) && (r.Filter.Until.IsZero() || t.Before(r.Filter.Until))
}

// MayHaveLost reports whether an event records a rollback that can have taken actions of the period.
func (r *Report) MayHaveLost(e evidence.Entry) bool {
	return replay.Is[evidence.LogRolledBack](e) && !e.Time.Before(r.Filter.Since)
}

// since is when the policy was first loaded, and zero if that is not known.
func (u *policyUse) since() time.Time {
	if len(u.Loads) == 0 {
		return time.Time{}
	}
	return u.Loads[0].Time
}

// RulesFor returns the config's rules that apply to some agents and tools. Nil stands for all agents, or all tools.
func (u *policyUse) RulesFor(agents, tools []string) (rules []policy.Rule) {
	configured, _ := u.Rules()
	for _, r := range configured {
		if narrow(&r.Scope, agents, tools) {
			rules = append(rules, r)
		}
	}
	return rules
}

// LimitsFor is [policyUse.RulesFor] for limits.
func (u *policyUse) LimitsFor(agents, tools []string) (limits []policy.Limit) {
	for _, l := range u.Spec().Limits {
		if narrow(&l.Scope, agents, tools) {
			limits = append(limits, l)
		}
	}
	return limits
}

// narrow drops a scope's patterns for other tools, and reports whether it applies to any of these.
func narrow(s *policy.Scope, agents, tools []string) bool {
	if agents != nil && !slices.ContainsFunc(agents, s.Agent.Match) {
		return false
	}
	if tools == nil || s.Tool == nil {
		return true
	}
	s.Tool = slices.DeleteFunc(slices.Clone(s.Tool), func(pattern string) bool {
		return !slices.ContainsFunc(tools, policy.Patterns{pattern}.Match)
	})
	return len(s.Tool) > 0
}

// Describe returns a [Report.Scope] for some filters, given by name as they were typed.
func Describe(filters map[string][]string) (scope []string) {
	for name, values := range filters {
		if name != "since" && name != "until" && len(values) > 0 && values[0] != "" {
			scope = append(scope, name+": "+values[0])
		}
	}
	slices.Sort(scope)
	return scope
}

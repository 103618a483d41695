package browse

import (
	"errors"
	"slices"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/connector/tool"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/outcome/ruling"
	"github.com/deed/deed/internal/core/policy"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/problem"
	"github.com/deed/deed/internal/storage/store"
)

// Inbox returns up to limit each of the open holds and the open reviews, the most urgent first.
func (r Reader) Inbox(limit int) (holds, reviews []Row, err error) {
	agents, err := r.agents()
	if err != nil {
		return nil, nil, err
	}
	held, errHolds := r.store.Index().OpenHolds(agents, r.now(), limit)
	open, errReviews := r.store.Index().OpenReviews(agents, limit)
	if err := errors.Join(errHolds, errReviews); err != nil {
		return nil, nil, err
	}
	holds, errHolds = r.rows(held)
	reviews, errReviews = r.rows(open)
	return holds, reviews, errors.Join(errHolds, errReviews)
}

// Row returns one action as a list has it.
func (r Reader) Row(id string) (Row, error) {
	chain, err := chainOf(r.store, r.caller, evidence.ActionPrefix, "action", id)
	if err != nil {
		return Row{}, err
	}
	rows, err := r.rows([]action.State{action.Fold(chain).State})
	if err != nil {
		return Row{}, err
	}
	return rows[0], nil
}

// heldMoney returns the amount of a call that is held or awaits its ruling.
func (r Reader) heldMoney(a action.State) (money evidence.Money, err error) {
	if !ruling.Unruled(a) || a.OutcomeID == "" || a.Derived() {
		return money, nil
	}
	p, err := r.service.policyOf(r.store, a)
	if err != nil || p.Outcome(a.Tool) == nil {
		return money, err
	}
	chain, err := r.store.Chain(a.ID)
	if err != nil {
		return money, err
	}
	return ruling.Asked(chain, p)
}

// ChangedTools returns the names of the offered tools whose new definitions wait to be accepted.
func (r Reader) ChangedTools() (names []string, err error) {
	mayCall, err := r.callable()
	if err != nil {
		return nil, err
	}
	changed, err := r.store.ChangedTools()
	for _, t := range changed {
		if mayCall(t.Name) && slices.ContainsFunc(r.service.catalog.Tools(), func(offered tool.Tool) bool { return offered.Name == t.Name }) {
			names = append(names, t.Name)
		}
	}
	return names, err
}

// ToolChange returns a tool's new definition, or nil if the last one seen is accepted.
func (r Reader) ToolChange(name string) (*api.ToolChange, error) {
	mayCall, err := r.callable()
	if err != nil {
		return nil, err
	}
	known, err := r.store.Tool(name)
	if err != nil {
		return nil, err
	}
	if known.Seen.IsZero() || !mayCall(name) {
		return nil, problem.Named(store.ErrNotFound, "tool", name)
	}
	return changeOf(r.store, name)
}

// policyOf returns the policy of an action's latest decision.
func (s *Service) policyOf(from store.Reader, a action.State) (*policy.Policy, error) {
	contract, err := from.Contract(a.Contract)
	if err != nil {
		return nil, err
	}
	if s.policy != nil {
		if inForce := s.policy(); inForce.Hash() == contract.Policy {
			return inForce, nil
		}
	}
	return from.Policy(contract.Policy)
}

// MayAnswerHold returns a problem unless the caller may answer a hold both under the policy that held
// the call and under the one in force. So a reload can narrow who may answer, and never widen it.
func (s *Service) MayAnswerHold(from store.Reader, c auth.Caller, chain []evidence.Entry) error {
	a := action.Fold(chain).State
	holding, err := s.policyOf(from, a)
	if err != nil {
		return err
	}
	if err := c.MayAnswerHold(holding, a.Rules); err != nil {
		return err
	}
	return c.MayAnswerHold(s.policy(), a.Rules)
}

// MayAnswerHold is [Service.MayAnswerHold] for the reader's caller.
func (r Reader) MayAnswerHold(chain []evidence.Entry) error {
	return r.service.MayAnswerHold(r.store, r.caller, chain)
}

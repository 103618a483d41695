package browse

import (
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/policy"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/storage/store"
)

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

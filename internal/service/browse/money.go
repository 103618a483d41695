package browse

import (
	"cmp"
	"maps"
	"math/big"
	"slices"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/storage/store"
)

// The ledger records money with a ruling. Before then, an amount is worked out from the call.

// The states of the calls that are on their way to a ruling.
var (
	held     = []store.Filter{{Approval: api.ApprovalPending}, {Approval: api.ApprovalApproved}}
	inFlight = []store.Filter{{Execution: evidence.ExecutionRunning}, {Outcome: evidence.Pending}}
)

// require sets a filter's field to what a state needs, and reports whether the filter allows that.
func require[T ~string](field *T, needed T) bool {
	*field = cmp.Or(*field, needed)
	return needed == "" || *field == needed
}

// inStates returns a filter for each of some states that f allows, without what f asks of money.
func inStates(f store.Filter, states []store.Filter) (filters []store.Filter) {
	f.Amounts, f.Currency, f.Before = nil, "", ""
	for _, needs := range states {
		state := f
		if require(&state.Approval, needs.Approval) && require(&state.Execution, needs.Execution) && require(&state.Outcome, needs.Outcome) {
			filters = append(filters, state)
		}
	}
	return filters
}

// eachUnruled visits the actions of a narrowed filter that are in some states, with what each asks for.
// That is zero if it asks for no money, or for an amount or a currency that the filter leaves out.
func (r Reader) eachUnruled(f store.Filter, states []store.Filter, visit func(action.State, evidence.Money) error) error {
	amounts, currency := f.Amounts, f.Currency
	for _, state := range inStates(f, states) {
		err := r.store.Index().EachAction(state, func(a action.State) error {
			money, err := r.heldMoney(a)
			if err != nil {
				return err
			}
			if amounts != nil && !amounts.Has(money) || currency != "" && currency != money.Currency {
				money = evidence.Money{}
			}
			return visit(a, money)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// inFlightWithin returns a filter's [store.Filter.InFlight].
func (r Reader) inFlightWithin(f store.Filter) (ids []string, err error) {
	if f.Currency == store.NoCurrency {
		f.Currency = ""
	}
	err = r.eachUnruled(f, inFlight, func(a action.State, money evidence.Money) error {
		if money.Currency != "" {
			ids = append(ids, a.ID)
		}
		return nil
	})
	return ids, err
}

// maxSummed bounds how many calls without a ruling are read for a sum, which every filtered list shows.
const maxSummed = 2000

// A Sum is the money of some actions in one currency, in minor units.
type Sum struct {
	Currency                   string
	Verified, Mismatch, Failed big.Int
	Pending, Held              big.Int // of calls that await their ruling, and that have not run
}

// Money returns the sums of the actions that match a filter, by currency. It returns none, and tooMany,
// rather than a part.
func (r Reader) Money(f store.Filter) (sums []*Sum, tooMany bool, err error) {
	f.Now = r.now()
	f.Agents, err = r.agents()
	if err != nil {
		return nil, false, err
	}
	var unruled int64
	for _, state := range inStates(f, slices.Concat(held, inFlight)) {
		count, _, err := r.store.Index().CountActions(state)
		unruled += count
		if err != nil || unruled > maxSummed {
			return nil, err == nil, err
		}
	}
	tallies, tooMany, err := r.store.Index().Money(f)
	if err != nil || tooMany {
		return nil, tooMany, err
	}
	byCurrency := map[string]*Sum{}
	add := func(currency string, c *store.Class, amount *big.Int) {
		if byCurrency[currency] == nil {
			byCurrency[currency] = &Sum{Currency: currency}
		}
		part := byCurrency[currency].partOf(c)
		part.Add(part, amount)
	}
	for _, t := range tallies {
		if !t.HonestFailure() {
			add(t.Currency, t.Class, t.Amount)
		}
	}
	err = r.eachUnruled(f, slices.Concat(held, inFlight), func(a action.State, money evidence.Money) error {
		if amount, ok := new(big.Int).SetString(money.Amount, 10); ok {
			add(money.Currency, new(store.ClassOf(a)), amount)
		}
		return nil
	})
	if err != nil {
		return nil, false, err
	}
	return slices.SortedFunc(maps.Values(byCurrency), func(a, b *Sum) int { return cmp.Compare(a.Currency, b.Currency) }), false, nil
}

func (s *Sum) partOf(c *store.Class) *big.Int {
	switch {
	case c.Outcome == evidence.Verified:
		return &s.Verified
	case c.Outcome == evidence.Mismatch:
		return &s.Mismatch
	case c.Outcome == evidence.Failed:
		return &s.Failed
	case c.Execution == evidence.ExecutionNone:
		return &s.Held
	}
	return &s.Pending
}

// Of returns one of the sum's parts as money.
func (s *Sum) Of(part *big.Int) evidence.Money {
	return evidence.Money{Amount: part.String(), Currency: s.Currency}
}

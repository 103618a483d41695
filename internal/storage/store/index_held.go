package store

import (
	"strings"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/outcome/ruling"
	"github.com/deed/deed/internal/core/search"
)

// The ledger records money with a ruling, which a rejected or expired call never gets. So the table
// held_amounts has what each held call asks for. Like refs it comes from payloads: a row goes when its
// action is erased, and verifying a ledger does not compare it.

// noteHeld is given each event of an action, and the action before and after it.
func (x *indexer) noteHeld(e evidence.Entry, before, after action.State) {
	_, decided := e.Body.(evidence.Decided)
	_, erased := e.Body.(evidence.Erased)
	if !decided && !erased || x.replaying {
		return
	}
	if before.Decision == evidence.Hold {
		x.exec(`DELETE FROM held_amounts WHERE action = $1`, after.ID)
	}
	if erased || after.Decision != evidence.Hold || after.OutcomeID == "" || after.Derived() {
		return
	}
	// A failed query fails the whole page by itself. A policy that cannot be loaded must not stop the index.
	if money, err := x.asked(after, e); err == nil && money.Currency != "" {
		x.exec(`INSERT INTO held_amounts (action, currency, magnitude) VALUES ($1, $2, $3)`, after.ID, money.Currency, search.Magnitude(money))
	}
}

func (x *indexer) asked(a action.State, decision evidence.Entry) (money evidence.Money, err error) {
	log := x.unflushed()
	contract, err := log.Contract(a.Contract)
	if err != nil {
		return money, err
	}
	p, err := log.Policy(contract.Policy)
	if err != nil {
		return money, err
	}
	chain, err := log.entries(`e.stream = $1 AND e.seq <= $2 ORDER BY e.seq`, a.ID, decision.Seq)
	if err != nil {
		return money, err
	}
	return ruling.Asked(chain, p)
}

// heldWithin returns a query for the held actions that have an amount and currency which a filter asks for.
func (f *Filter) heldWithin(w *where) string {
	query := "SELECT action FROM held_amounts WHERE TRUE"
	if f.Currency != "" && f.Currency != NoCurrency {
		query += " AND currency = " + w.bind(f.Currency)
	}
	if f.Amounts != nil {
		query += " AND magnitude BETWEEN " + w.bind(f.Amounts.Min) + " AND " + w.bind(f.Amounts.Max)
	}
	return query
}

// unruledWithin is like [Filter.heldWithin], with the filter's InFlight too.
func (f *Filter) unruledWithin(w *where) string {
	if len(f.InFlight) == 0 {
		return f.heldWithin(w)
	}
	// Both databases list an object's keys, so any number of ids fits in one parameter.
	object := `{"` + strings.Join(f.InFlight, `":0,"`) + `":0}`
	return f.heldWithin(w) + " UNION ALL SELECT key FROM json_each(" + w.bind(object) + ")"
}

// anyUnruled reports whether a filter by money concerns an action for which the table actions has none.
func (x Index) anyUnruled(f Filter) (found bool, err error) {
	if f.Amounts == nil && f.Currency == "" || f.priced || !storable(f.Currency) {
		return false, nil
	}
	var w where
	query := "SELECT EXISTS (" + f.heldWithin(&w) + ")"
	err = x.reader.one(query, w.args, &found)
	return found || len(f.InFlight) > 0, err
}

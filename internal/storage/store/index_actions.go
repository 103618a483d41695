package store

import (
	"database/sql/driver"
	"time"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/search"
)

// actions has a row for each action, which lists and searches show.
var actions = newTable("actions", 1, func(a *action.State) []column {
	return []column{
		{"id", &a.ID}, {"run", &a.Run}, {"alone", &a.Alone}, {"agent", &a.Agent}, {"api_key", &a.Key},
		{"tool", &a.Tool}, {"via", &a.Via}, {"time", timeColumn{&a.Time}}, {"call", &a.Call}, {"subject", &a.Subject},
		{"contract", hashColumn{&a.Contract}}, {"operation", &a.Operation}, {"decision", &a.Decision},
		{"would", &a.Would}, {"rules", listColumn{&a.Rules}}, {"intent", &a.Intent}, {"approval", &a.Approval},
		{"due", timeColumn{&a.Due}}, {"execution", &a.Execution}, {"executed", timeColumn{&a.Executed}},
		{"said", &a.Reported}, {"violation", &a.Violation}, {"in_doubt", &a.InDoubt},
		{"outcome_id", &a.OutcomeID}, {"outcome", &a.Outcome}, {"reason", &a.Reason}, {"severity", &a.Severity},
		{"amount", &a.Money.Amount}, {"currency", &a.Money.Currency}, {"magnitude", magnitudeColumn{&a.Money}},
		{"review", &a.Review}, {"review_for", listColumn{&a.ReviewFor}},
	}
})

// magnitudeColumn is only written, since it follows from the amount.
type magnitudeColumn struct{ *evidence.Money }

func (c magnitudeColumn) Value() (driver.Value, error) { return search.Magnitude(*c.Money), nil }

func (magnitudeColumn) Scan(any) error { return nil }

// listAction folds an event into its action's row, and returns the action before and after it.
func (x *indexer) listAction(e evidence.Record) (before, after action.State, err error) {
	if e.Seq > 0 {
		before, err = actions.get(x.Reader, e.Stream)
		if err != nil {
			return before, after, err
		}
	}
	after = before
	after.Apply(e)
	actions.put(x.Tx, after, after.ID)
	if d, ok := e.Body.(evidence.Decided); ok && after.RunsAgain(d) {
		err = actions.update(x.Tx, func(repeated *action.State) { repeated.InDoubt = false }, d.RepeatOf)
	}
	return before, after, err
}

// Action returns an action as the index lists it, with the leaf before which that holds. The two
// agree only in a snapshot.
func (x Index) Action(id string) (a action.State, cursor int64, err error) {
	_, cursor, err = x.reader.IndexProgress()
	if err != nil {
		return a, 0, err
	}
	a, err = actions.get(x.reader, id)
	return a, cursor, err
}

// ActionsOfCall returns the latest actions with a call's tag that began in a short period.
func (x Index) ActionsOfCall(call evidence.Tag, since, until time.Time) ([]string, error) {
	const query = `SELECT id FROM actions WHERE id >= $1 AND id < $2 AND call = $3 ORDER BY id DESC LIMIT 256`
	return x.reader.texts(query, evidence.FirstID(evidence.ActionPrefix, since), evidence.FirstID(evidence.ActionPrefix, until), string(call))
}

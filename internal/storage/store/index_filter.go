package store

import (
	"fmt"
	"strings"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/search"
)

// A Filter selects actions. Its zero fields select everything.
type Filter struct {
	ID               string
	Run, Agent, Tool string
	Agents           []string        // unless nil, only these; see [where.among]
	Name             string          // a part of the agent's or the tool's name, in any case
	Ref              string          // a subject, or a whole short value of the arguments or the result
	Text             string          // either a Name or a Ref, in place of both
	Amounts          *search.Amounts // of the money that was verified, is at stake or is held
	// InFlight are actions that await their ruling, and count as within Amounts and of Currency although
	// the index has no money for them yet. So [NoCurrency] leaves them out.
	InFlight        []string
	Decision, Would evidence.Decision
	Approval        api.Approval // as of Now
	Intent          evidence.Intent
	Execution       evidence.Execution
	Violation       bool
	Effect          Effect
	Outcome         evidence.Outcome
	Currency        string // of the same money, or [NoCurrency]
	Review          api.Review
	Since, Until    time.Time // Until is excluded
	Before          string    // only actions older than the one with this id
	Now             time.Time

	// Set by [Index.branches].
	names  []string // that Name is a part of
	digest *int64
	floor  string // no older action is wanted
	common bool   // more actions have the digest than are in the classes asked for
	ranged bool   // the branch is entered by its Amounts
	none   bool
	priced bool // only actions with a ruling's money
	// The actions must be, or must not be, among those with no ruling's money that these select by money.
	unruled, notUnruled *Filter
}

// NoCurrency selects the actions for which no money is known.
const NoCurrency = "none"

// ParseCurrency returns what a person typed as a [Filter.Currency].
func ParseCurrency(text string) string {
	if strings.EqualFold(text, NoCurrency) {
		return NoCurrency
	}
	return strings.ToUpper(text)
}

// An Effect selects the actions that may have changed something.
type Effect string

// A call has an effect if it has an outcome to check, or else ran and was not a read. An honest
// failure has none: it was reported as an error, and the sources agree that nothing happened.
const (
	NoEffect         Effect = "none" // the honest failures
	AnyEffect        Effect = "any"
	UnverifiedEffect Effect = "unverified" // those that ran with no outcome to check
)

// Match reports whether a filter selects the actions of a class. It looks only at what a class can
// tell, so not at Name, Approval, the run or the times.
func (f *Filter) Match(c *Class) bool {
	return is(f.Outcome, c.Outcome) && is(f.Decision, c.Decision) && is(f.Would, c.Would) && is(f.Intent, c.Intent) &&
		is(f.Agent, c.Agent) && is(f.Tool, c.Tool) && is(f.Execution, c.Execution) && is(f.Review, c.Review) &&
		(is(f.Currency, c.Currency) || f.Currency == NoCurrency && c.Currency == "") && (!f.Violation || c.Violation) &&
		f.Effect.of(c)
}

func (e Effect) of(c *Class) bool {
	unverified := c.Outcome == evidence.NoOutcome && c.Operation != "read" &&
		c.Execution != evidence.ExecutionNone && c.Execution != evidence.ExecutionRunning
	switch e {
	case NoEffect:
		return c.HonestFailure()
	case UnverifiedEffect:
		return unverified
	case AnyEffect:
		return unverified || c.Outcome != evidence.NoOutcome && !c.HonestFailure()
	}
	return true
}

// HonestFailure reports whether the class is of the only mismatches that open no review.
func (c *Class) HonestFailure() bool {
	return c.Outcome == evidence.Mismatch && c.Review == api.ReviewNone
}

func is[T ~string](wanted, value T) bool { return wanted == "" || wanted == value }

// ofClass adds the conditions on [classColumns], which hold in classes and in actions alike.
func (f *Filter) ofClass(w *where) {
	w.equal("agent", f.Agent)
	w.among("agent", f.Agents)
	w.equal("tool", f.Tool)
	w.word("decision", string(f.Decision))
	w.word("would", string(f.Would))
	w.word("intent", string(f.Intent))
	w.word("execution", string(f.Execution))
	w.word("outcome", string(f.Outcome))
	w.word("review", string(f.Review))
	if f.Approval == api.ApprovalExpired {
		w.add("approval IN ('pending', 'approved', 'expired')")
	} else {
		w.word("approval", string(f.Approval))
	}
	if f.Currency == NoCurrency {
		w.add("currency = ''")
	} else {
		w.equal("currency", f.Currency)
	}
	if f.priced {
		w.add("currency <> ''")
	}
	if f.Violation {
		w.add("violation")
	}
	const unverified = "outcome = 'none' AND operation <> 'read' AND execution NOT IN ('none', 'running')"
	const honestFailure = "outcome = 'mismatch' AND review = 'none'"
	switch f.Effect {
	case NoEffect:
		w.add(honestFailure)
	case UnverifiedEffect:
		w.add(unverified)
	case AnyEffect:
		w.add("(outcome <> 'none' AND NOT (" + honestFailure + ") OR " + unverified + ")")
	}
	if f.names != nil {
		w.add("(" + w.in("agent", f.names) + " OR " + w.in("tool", f.names) + ")")
	}
}

// ofAction adds the other conditions, on a table of actions named a.
func (f *Filter) ofAction(w *where) {
	w.equal("a.id", f.ID)
	if f.none {
		w.add("FALSE")
	}
	if f.unruled != nil {
		w.add("a.id IN (" + f.unruled.unruledWithin(w) + ")")
	}
	if f.notUnruled != nil {
		w.add("a.id NOT IN (" + f.notUnruled.unruledWithin(w) + ")")
	}
	if f.Amounts != nil {
		w.add("magnitude BETWEEN " + w.bind(f.Amounts.Min) + " AND " + w.bind(f.Amounts.Max))
	}
	if f.common {
		w.add("EXISTS (SELECT 1 FROM refs WHERE digest = " + w.bind(*f.digest) + " AND stream = a.id)")
	}
	switch {
	case !storable(f.Run):
		w.add("FALSE")
	case f.Run != "":
		w.add("a.id IN (SELECT action FROM run_actions WHERE run = " + w.bind(f.Run) + ")")
	}
	if f.openHolds() {
		w.add("a.due > " + w.bind(micros(f.Now)))
	} else if f.Approval == api.ApprovalExpired {
		w.add("(a.approval = 'expired' OR a.due <= " + w.bind(micros(f.Now)) + ")")
	}
	f.ofTime(w, "a.id", evidence.ActionPrefix)
}

// ofTime adds the period and Before, as conditions on a column of ids with a prefix.
func (f *Filter) ofTime(w *where, column, prefix string) {
	// An index is entered by one bound at each end, so it must be the nearer of the two.
	floor := f.floor
	if !f.Since.IsZero() {
		floor = max(floor, evidence.FirstID(prefix, f.Since))
	}
	w.compare(column+" >=", floor)
	before := f.Before
	if until := evidence.FirstID(prefix, f.Until); !f.Until.IsZero() && (before == "" || until < before) {
		before = until
	}
	w.compare(column+" <", before)
}

// few reports whether the filter selects so few actions that they are best found one by one.
func (f *Filter) few() bool {
	return f.ID != "" || f.none || f.unruled != nil || f.ranged || f.Run != "" || f.openHolds()
}

// tallied reports whether the tallies can answer for the filter, because it asks only for classes and a period.
func (f *Filter) tallied() bool {
	return !f.few() && f.Approval != api.ApprovalExpired && f.digest == nil && f.Amounts == nil && f.notUnruled == nil
}

func (f *Filter) openHolds() bool {
	return f.Approval == api.ApprovalPending || f.Approval == api.ApprovalApproved
}

// A where builds WHERE clauses and the arguments that they share.
type where struct {
	conditions []string
	args       []any
}

func (w *where) add(condition string) { w.conditions = append(w.conditions, condition) }

func (w *where) bind(arg any) (placeholder string) {
	w.args = append(w.args, arg)
	return fmt.Sprintf("$%d", len(w.args))
}

func (w *where) equal(column, value string) { w.compare(column+" =", value) }

func (w *where) compare(left, value string) {
	switch {
	case !storable(value):
		w.add("FALSE")
	case value != "":
		w.add(left + " " + w.bind(value))
	}
}

// among selects the rows with one of some values. A nil list selects all, and an empty one none.
func (w *where) among(column string, values []string) {
	if values != nil {
		w.add(w.in(column, values))
	}
}

func (w *where) in(column string, values []string) (condition string) {
	if len(values) == 0 {
		return "FALSE"
	}
	placeholders := make([]string, len(values))
	for i, value := range values {
		placeholders[i] = w.bind(value)
	}
	return column + " IN (" + strings.Join(placeholders, ", ") + ")"
}

// word is equal for a column of fixed words. The word goes into the statement itself, because a
// partial index is never chosen for a parameter.
func (w *where) word(column, value string) {
	if value == "" || strings.Trim(value, "abcdefghijklmnopqrstuvwxyz_") != "" {
		w.equal(column, value)
		return
	}
	w.add(column + " = '" + value + "'")
}

// clause returns the conditions so far as a WHERE clause, and begins the next.
func (w *where) clause() string {
	conditions := w.conditions
	w.conditions = nil
	if len(conditions) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(conditions, " AND ")
}

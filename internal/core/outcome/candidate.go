package outcome

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/core/expr"
)

// A candidate is one record, as it bears on one call.
type candidate struct {
	id          string    // empty without creates
	created     time.Time // zero without created
	state       state
	differences []Difference
	unknown     error    // why the record can be neither accepted nor ruled out
	doubts      []string // all that could not be told of it
	record      jsontext.Value
	age         age
	ignored     bool
	alike       bool // it is as expected in all but its state, which may be unknown
}

func (c candidate) matches() bool { return c.unknown == nil && len(c.differences) == 0 }

// examine judges one record for the call. It is not relevant if where leaves it aside.
func (r *Read) examine(record jsontext.Value, at time.Time) (c candidate, relevant bool) {
	s := scope{r.Check, with(r.vars, "record", record), r.call.Secrets || redacted(record)}
	c.record = record
	relevant, errWhere := s.holds(r.where, true)
	r.compareFields(&c, s)
	r.date(&c, s, at)
	c.alike = c.matches()

	var err error
	c.state, err = s.state()
	c.note("its state", err)
	c.ignored, _ = s.holds(r.ignoring(), false) // what cannot be evaluated excuses nothing
	if errWhere != nil || c.age == unknownAge {
		// It may have nothing to do with the call, and so cannot speak against it.
		c.alike, c.state = false, inProgress
		if errWhere != nil {
			c.unknown = fmt.Errorf("where: %w", errWhere)
		}
		if r.creates == nil {
			c.differences = nil
		}
	}
	return c, relevant || errWhere != nil
}

// A scope is what a check's expressions see of one call and one record.
type scope struct {
	check   *Check
	vars    expr.Vars
	secrets bool // some variable may hold a value that was redacted
}

func (s scope) readsSecret(e *expr.Expr) bool { return s.secrets && s.check.readsSecret(e, s.vars) }

func (s scope) holds(condition *expr.Expr, otherwise bool) (bool, error) {
	if s.readsSecret(condition) {
		return false, errRedacted
	}
	return holds(condition, s.vars, otherwise)
}

func (s scope) state() (state, error) {
	if s.readsSecret(s.check.done) || s.readsSecret(s.check.failed) {
		return inProgress, errRedacted
	}
	return s.check.stateOf(s.vars)
}

// date gives a candidate its id, its time of creation and its age.
func (r *Read) date(c *candidate, s scope, at time.Time) {
	identity := r.identify(c.record)
	c.id, c.created = identity.id, identity.created
	c.note("creates", identity.err)
	if r.created == nil && r.creates == nil {
		return
	}
	var err error
	c.age, err = r.ageOf(*c, s.vars, at)
	if c.age == unknownAge && r.isNewInZone(identity, at) {
		c.age, c.created, err = recent, c.created.Add(-r.zone), nil
	}
	c.note("its age", err)
}

func (r *Read) compareFields(c *candidate, s scope) {
	for _, w := range r.wants {
		var err error
		if w.value == nil {
			w.value, err = r.value(w.expectation, s.vars, s.secrets)
		}
		c.note("expected "+w.field, err)
		if err == nil {
			r.compareField(c, w)
		}
	}
}

func (r *Read) compareField(c *candidate, w want) {
	got, ok := w.path.in(c.record)
	if !ok {
		c.note(w.field, errors.New("the record has no such field"))
		return
	}
	same, err := w.in(c.record).agree(w.value, got)
	c.note(w.field, err)
	if !same && err == nil {
		c.differences = append(c.differences, Difference{Source: r.Source(), Field: w.field, Expected: w.value, Observed: got})
	}
}

func (c *candidate) note(what string, err error) {
	if err != nil {
		c.doubts = append(c.doubts, what)
	}
	if err != nil && c.unknown == nil {
		c.unknown = fmt.Errorf("%s: %w", what, err)
	}
}

// ignoring returns the condition for records that need no action, or nil.
func (c *Check) ignoring() *expr.Expr {
	if c.ignore == nil && c.reconciliation != nil {
		return c.reconciliation.ignore
	}
	return c.ignore
}

// candidates examines the records that could bear on the call, oldest first.
func (r *Read) candidates(reading Reading) (found []candidate) {
	informed := *r
	informed.writers, informed.zone = reading.Writers, time.Duration(reading.Zone)*time.Second
	for _, record := range reading.Records {
		c, relevant := informed.examine(record, reading.At)
		if relevant && c.age != old {
			found = append(found, informed.trace(c, reading))
		}
	}
	// A join or a shifting page can show one record twice. Its least favourable row stands for it.
	slices.SortStableFunc(found, func(a, b candidate) int {
		return cmp.Or(a.created.Compare(b.created), cmp.Compare(len(a.id), len(b.id)), cmp.Compare(a.id, b.id),
			cmp.Compare(len(b.differences), len(a.differences)), first(a.unknown != nil, b.unknown != nil), cmp.Compare(b.state, a.state))
	})
	seen := map[string]bool{}
	return slices.DeleteFunc(found, func(c candidate) bool {
		again := c.id != "" && seen[c.id]
		seen[c.id] = true
		return again
	})
}

// newRecords returns the candidates that the call may have made. One that needs no action is the
// call's only if its receipt says so.
func (r *Read) newRecords(reading Reading, held []string) []candidate {
	candidates := r.candidates(reading)
	for i, c := range candidates {
		if c.age != added || len(c.differences) > 0 || r.Had(c.record) || slices.Contains(held, c.id) {
			continue
		}
		if doubt := cmp.Or(r.doubtByPast(c, reading.Pasts), r.doubtOfIgnored(c, reading)); doubt != nil {
			c.note("its age", doubt)
			c.age, c.alike, c.state = unknownAge, false, inProgress
			candidates[i] = c
		}
	}
	return slices.DeleteFunc(candidates, func(c candidate) bool {
		// A record of unknown age that is not as expected says nothing about this call.
		aside := c.age == unknownAge && len(c.differences) > 0 || c.ignored && (r.ignore != nil || !c.matches())
		return aside && !r.names[c.id] && !slices.Contains(held, c.id)
	})
}

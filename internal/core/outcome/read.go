package outcome

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/core/expr"
	"github.com/deed/deed/internal/core/outcome/query"
)

// MaxItems is the length of the longest list that each may give.
const MaxItems = 1000

// A Read is a check applied to one call, or with each, to one item of a call. It is not safe for
// concurrent use.
type Read struct {
	*Check
	Query query.Query
	Err   error // why the check cannot be made for this call
	// Before is the query for the baseline, which cannot use the receipt. It has no source if only
	// the receipt leads to the records.
	Before    query.Query
	ReceiptID string // the id that the receipt gives, if any

	index      int // among its call's reads
	call       Call
	vars       expr.Vars
	names      map[string]bool // the ids that the receipt may be naming
	wants      []want
	baseline   *Baseline
	identities map[string]identity // by record; the reads of one check share it
	unruled    bool                // the action has no ruling yet
	verified   bool                // its last ruling says so
	writers    []Writer            // of the reading that is being judged
	zone       time.Duration       // likewise
}

// A want is the value that one field must have after the call. It is nil if it depends on the record.
type want struct {
	expectation
	value jsontext.Value
}

// Reads returns the reads that a call needs, in the order that baselines, observations and facts follow.
func (p *Plan) Reads(call Call) (reads []*Read) {
	answer := receipt(call.Output)
	names, id := scalars(answer), idIn(answer)
	for _, c := range p.checks {
		items, err := c.items(call)
		identities := map[string]identity{}
		for _, vars := range items {
			r := &Read{Check: c, identities: identities, Err: err, ReceiptID: id, index: len(reads), call: call, vars: vars, names: names}
			if len(reads) < len(call.Baselines) {
				r.baseline = call.Baselines[len(reads)]
			}
			if err == nil {
				r.bind(answer)
				r.useColumns(r.Listed())
			}
			reads = append(reads, r)
		}
	}
	return reads
}

// items returns the variables of each read of the check. With an error there is still one.
func (c *Check) items(call Call) ([]expr.Vars, error) {
	whole := []expr.Vars{call.Vars}
	if c.each == nil {
		return whole, nil
	}
	list, err := c.each.JSON(call.Vars)
	elements := query.Elements(list)
	switch {
	case err != nil:
		return whole, fmt.Errorf("each: %w", err)
	case len(elements) == 0:
		return whole, errors.New("each: the call gives no list with anything in it")
	case len(elements) > MaxItems:
		return whole, fmt.Errorf("each: the list has more than %d items", MaxItems)
	}
	items := make([]expr.Vars, len(elements))
	for i, element := range elements {
		items[i] = with(call.Vars, "item", element)
	}
	return items, nil
}

func (r *Read) bind(receipt jsontext.Value) {
	r.Err = r.findWants()
	if r.Err != nil {
		return
	}
	r.Query, r.Err = r.query(r.read, receipt)
	var err error
	r.Before, err = r.query(r.read, jsontext.Value("{}"))
	if err != nil && r.creates != nil && r.Target().SQL == "" {
		r.Before, _ = r.query(r.read.Without("id"), jsontext.Value("{}")) // an API can list by the other parameters
	}
}

func (r *Read) query(t *query.Template, receipt jsontext.Value) (query.Query, error) {
	q, err := t.Bind(with(r.vars, "output", receipt))
	if slices.ContainsFunc(slices.Collect(maps.Values(q.Params)), redacted) {
		return query.Query{}, fmt.Errorf("a parameter: %w", errRedacted)
	}
	q.Typed = q.SQL != ""
	return q, err
}

// findWants leaves out each field for which the call asks nothing: its argument is null, or is left
// out of an update.
func (r *Read) findWants() error {
	for _, e := range r.expect {
		if e.readsRecord {
			r.wants = append(r.wants, want{expectation: e})
			continue
		}
		value, err := r.value(e, r.vars, r.call.Secrets)
		if err != nil || value.Kind() == 'n' {
			missing, null := r.blankArguments(e.equals, r.vars)
			if null && !e.nullClears || missing && (r.creates == nil || err == nil) {
				continue
			}
		}
		if err != nil {
			return fmt.Errorf("expected %s: %w", e.field, err)
		}
		r.wants = append(r.wants, want{e, value})
	}
	if len(r.wants) == 0 && len(r.expect) > 0 {
		return errors.New("the call gives none of the expected fields a value")
	}
	return nil
}

func (r *Read) value(e expectation, vars expr.Vars, secrets bool) (jsontext.Value, error) {
	if secrets && r.readsSecret(e.equals, vars) {
		return nil, errRedacted
	}
	return e.value(vars)
}

// Evidence returns the records that a ruling can rest on, with only the fields that checks use. They
// are in one order, so that two reads which show the same are the same bytes.
func (r *Read) Evidence(records []jsontext.Value, at time.Time) []jsontext.Value {
	records = slices.DeleteFunc(slices.Clone(records), func(record jsontext.Value) bool {
		c, relevant := r.examine(record, at)
		return !relevant || c.age == old
	})
	slices.SortFunc(records, func(a, b jsontext.Value) int { return bytes.Compare(a, b) })
	return records
}

// Keep returns a record with only the fields that checks use.
func (c *Check) Keep(record jsontext.Value) jsontext.Value {
	return keep(record, slices.Concat(c.kept, c.standIns(record)))
}

// examine judges one record for the call. It is not relevant if where leaves it aside.
func (r *Read) examine(record jsontext.Value, at time.Time) (c candidate, relevant bool) {
	vars, secrets := with(r.vars, "record", record), r.call.Secrets || redacted(record)
	condition := func(e *expr.Expr, otherwise bool) (bool, error) {
		if secrets && r.readsSecret(e, vars) {
			return false, errRedacted
		}
		return holds(e, vars, otherwise)
	}
	c.record = record
	relevant, errWhere := condition(r.where, true)
	for _, w := range r.wants {
		var err error
		if w.value == nil {
			w.value, err = r.value(w.expectation, vars, secrets)
		}
		c.note("expected "+w.field, err)
		if err == nil {
			r.compareField(&c, w)
		}
	}
	var errState error
	identity := r.identify(record)
	c.id, c.created = identity.id, identity.created
	c.note("creates", identity.err)
	if r.created != nil || r.creates != nil {
		var err error
		c.age, err = r.ageOf(c, vars, at)
		if c.age == unknownAge && r.isNewInZone(identity, at) {
			c.age, c.created, err = recent, c.created.Add(-r.zone), nil
		}
		c.note("its age", err)
	}
	c.alike = c.matches()

	c.state, errState = r.stateOf(vars)
	if secrets && (r.readsSecret(r.done, vars) || r.readsSecret(r.failed, vars)) {
		c.state, errState = inProgress, errRedacted
	}
	c.note("its state", errState)
	c.ignored, _ = condition(r.ignoring(), false) // what cannot be evaluated excuses nothing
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
		if doubt := r.doubtByPast(c, reading.Pasts); doubt != nil {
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

// Possible returns the ids of the records that nothing rules out as the call's, although they come
// from another query than the read's own and may lack some of its fields.
func (r *Read) Possible(records []jsontext.Value, at time.Time) []string {
	return r.Competitor("", records, at).Fits
}

// Record names one of the check's records.
func (c *Check) Record(id string) Record { return Record{Source: c.Source(), Kind: c.Kind(), ID: id} }

func (r *Read) entry(c candidate) Entry {
	e := Entry{ID: c.id, Created: c.created, Record: c.record}
	if r.reconciliation != nil {
		e.Money = r.reconciliation.money.times(1, expr.Vars{"record": c.record})
	}
	return e
}

// changes returns the expected fields that differ between two versions of a record. Nil stands for
// no record.
func (r *Read) changes(before, after jsontext.Value) (changes []Change) {
	for _, e := range r.expect {
		was, known := e.path.in(before)
		is, ok := e.path.in(after)
		if before == nil {
			was, known = jsontext.Value("null"), true
		}
		if known && ok && !e.isUnchanged(was, is) {
			changes = append(changes, Change{Source: r.Source(), Record: cmp.Or(r.IDs([]jsontext.Value{after})...), Field: e.field, Before: was, After: is})
		}
	}
	return changes
}

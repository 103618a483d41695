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
	names, id := namesIn(answer), idIn(answer)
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

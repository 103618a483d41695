package outcome

// Version 1 of the rules looked at the source only after a call. It serves only to replay the rulings
// that it made, and is frozen: a change here changes how they replay.

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/expr"
	"github.com/deed/deed/internal/core/outcome/query"
)

// An InputV1 is everything a ruling depends on besides the plan. All of it is recorded.
type InputV1 struct {
	Call     Call
	Readings []ReadingV1 // one for each check
	// Earlier is the action's last ruling, if this is a re-verification. That is never pending.
	Earlier *Ruling
}

// A ReadingV1 is what one check's query found, and what the ledger knew of those records.
type ReadingV1 struct {
	At       time.Time // when the read began
	Records  []jsontext.Value
	Error    string // why the source could not be read
	Standing StandingV1
}

// StandingV1 says which of a reading's records are spoken for, by id.
type StandingV1 struct {
	Held   []string  `json:"held,omitempty"`  // by an earlier ruling on this action
	Taken  []string  `json:"taken,omitempty"` // by a ruling on another
	Rivals []RivalV1 `json:"rivals,omitempty"`
}

// A RivalV1 is another action that has no ruling yet, and may have made one of the records.
type RivalV1 struct {
	Action    string             `json:"action"`
	Execution evidence.Execution `json:"execution"`
	Fits      []string           `json:"fits"`            // the records that are as it expects
	Names     []string           `json:"names,omitempty"` // those of them that its receipt names
}

// mostSkewV1 is how far a record may be dated after its read. More is a local time taken for UTC, by
// which an old record would pass for new and a duplicate for a later event.
const mostSkewV1 = 30 * time.Minute

var errFromTheFutureV1 = errors.New("created: it is dated after the read; give the time in UTC or with its zone")

// QueryV1 returns the read that the check needs for a call. It fails if the call lacks an input of
// the query or of an expectation, and then the check is uncheckable.
func (c *Check) QueryV1(call Call) (query.Query, error) {
	for _, e := range c.expect {
		if _, err := e.value(call.Vars); err != nil && !e.readsRecord {
			return query.Query{}, fmt.Errorf("expected %s: %w", e.field, err)
		}
	}
	q, err := c.read.Bind(with(call.Vars, "output", receipt(call.Output)))
	if slices.ContainsFunc(slices.Collect(maps.Values(q.Params)), redacted) {
		return query.Query{}, fmt.Errorf("a parameter: %w", errRedacted)
	}
	return q, err
}

// ClassifyV1 rules on an action. The input must have a reading for each check, which may be empty
// where [Check.QueryV1] fails.
func (p *Plan) ClassifyV1(in InputV1) Ruling {
	r := Ruling{Status: evidence.Verified, NoEffect: true}
	deadline := in.Call.Executed.Add(p.Deadline())
	happened := false
	for i, c := range p.checks {
		reading := in.Readings[i]
		reading.Standing.Taken = slices.Concat(reading.Standing.Taken, c.among(r.Records))
		f := c.findV1(in, reading, deadline)
		status := f.reason.outcome()
		if f.reason != "" && !f.final && in.Earlier == nil && reading.At.Before(deadline) {
			status = evidence.Pending
		}
		if slices.Index(precedence, status) < slices.Index(precedence, r.Status) {
			r.Status, r.Reason, r.Message = status, f.reason, f.message
		}
		if status == evidence.Mismatch {
			r.Differences = append(r.Differences, f.differences...)
		}
		r.Records = append(r.Records, f.records...)
		r.NoEffect = r.NoEffect && f.noEffect && status == evidence.Mismatch
		happened = happened || f.reason == "" || f.reason == Duplicate
	}
	if r.Status == evidence.Pending {
		return Ruling{Status: evidence.Pending, Message: r.Message}
	}
	p.weigh(&r, in.Call, happened)
	r.ReviewChange(in.Earlier)
	return r
}

func (c *Check) findV1(in InputV1, reading ReadingV1, deadline time.Time) finding {
	call := in.Call
	if _, err := c.QueryV1(call); err != nil {
		// After a lost reply, the receipt that the query needs may still come.
		f := c.finding(Uncheckable, "cannot be checked: %v", err)
		f.final = call.Execution != evidence.ExecutionUnknown
		return f
	}
	if reading.Error != "" {
		return c.finding(Unreadable, "could not be read: %s", reading.Error)
	}
	records := c.candidatesV1(call, reading.Records)
	for i, r := range records {
		if r.created.After(reading.At.Add(mostSkewV1)) {
			records[i].unknown, records[i].alike = errFromTheFutureV1, false
		}
	}
	switch {
	case c.creates != nil:
		return c.findCreatedV1(in, records, reading.Standing, deadline)
	case c.gone:
		return c.findGoneV1(records)
	}
	return c.findChangedV1(records)
}

// findChangedV1 judges records that existed before the call. All that the query found must be right.
func (c *Check) findChangedV1(records []candidate) finding {
	if len(records) == 0 {
		return c.absent()
	}
	worst := slices.MinFunc(records, func(a, b candidate) int {
		return cmp.Or(first(a.state == rejected, b.state == rejected), first(len(a.differences) > 0, len(b.differences) > 0),
			first(a.unknown != nil, b.unknown != nil), cmp.Compare(b.state, a.state))
	})
	f := c.judge(worst)
	// A record with one of the expected values may have been changed in part, and a balance that is not
	// as expected may have been changed by this call and then by another.
	relative := slices.ContainsFunc(c.expect, func(e expectation) bool { return e.relative || e.readsRecord })
	f.noEffect = !slices.ContainsFunc(records, func(r candidate) bool {
		return r.state != rejected && (relative || len(r.differences) < max(len(c.expect), 1))
	})
	return f
}

func (c *Check) findGoneV1(records []candidate) finding {
	switch {
	case len(records) == 0:
		return finding{}
	case !slices.ContainsFunc(records, candidate.matches):
		return c.judge(records[0])
	}
	f := c.finding(Contradicted, "still has the record")
	f.noEffect = true
	return f
}

// findCreatedV1 judges a check by which the call makes exactly one record, which proves that call only.
func (c *Check) findCreatedV1(in InputV1, records []candidate, standing StandingV1, deadline time.Time) finding {
	call := in.Call
	held, taken, named := setOf(standing.Held), setOf(standing.Taken), scalars(receipt(call.Output), func(string) bool { return false })
	records = slices.DeleteFunc(records, func(r candidate) bool { return taken[r.id] })
	slices.SortStableFunc(records, func(a, b candidate) int {
		return cmp.Or(first(held[a.id], held[b.id]), first(a.matches(), b.matches()), first(named[a.id], named[b.id]),
			cmp.Compare(len(a.differences), len(b.differences)), cmp.Compare(a.state, b.state))
	})
	ours := func(r candidate) bool { return held[r.id] || named[r.id] && r.matches() }

	// Rivals with the better right choose before this action does, and the rest after it.
	yields := func(to evidence.Execution) bool {
		return in.Earlier != nil || doubtV1(call.Execution) > doubtV1(to)
	}
	var later []RivalV1
	for _, rival := range standing.Rivals {
		i := rival.choose(records, ours)
		if i >= 0 && (!records[i].matches() || slices.Contains(rival.Names, records[i].id) || yields(rival.Execution)) {
			records = slices.Delete(records, i, i+1)
		} else {
			later = append(later, rival)
		}
	}
	if len(records) == 0 {
		return c.absent()
	}
	own, others := records[0], records[1:]
	f := c.judge(own)
	if !own.matches() && !held[own.id] {
		return f
	}
	f.records = []Record{{Source: c.Source(), Kind: c.kind, ID: own.id}}
	if own.state == rejected && !ours(own) {
		// It may be the failure of an earlier attempt or of a rival, with this call's record still to come.
		f.final = len(later) == 0 && (own.created.IsZero() || !own.created.Before(call.Decided.Truncate(time.Second)))
	}

	// A record made after the deadline is some other event's, and a failed one moved nothing.
	others = slices.DeleteFunc(others, func(r candidate) bool {
		return !r.alike || r.state == rejected || !held[r.id] && r.created.After(deadline)
	})
	for _, rival := range later {
		if i := rival.choose(others, func(r candidate) bool { return held[r.id] }); i >= 0 {
			others = slices.Delete(others, i, i+1)
		}
	}
	switch {
	case len(others) == 0 || !own.matches():
		return f
	case own.state == rejected:
		// The receipt names a failure, but an equal record that nothing explains did not fail.
		f.noEffect = false
		return f
	}
	if surplus := slices.DeleteFunc(slices.Clone(others), func(r candidate) bool { return !r.matches() }); len(surplus) > 0 {
		return c.duplicate(own, surplus, c.kind)
	}
	unsure := c.finding(Uncheckable, "shows an equal record %s, which may be a duplicate: %v", others[0].id, others[0].unknown)
	unsure.records = f.records
	return unsure
}

// choose returns the index of the record that is likeliest the rival's, or -1. That is one its
// receipt names, or else the last that fits, since this action prefers the first.
func (r RivalV1) choose(records []candidate, reserved func(candidate) bool) int {
	for _, ids := range [][]string{r.Names, r.Fits} {
		for i, record := range slices.Backward(records) {
			if slices.Contains(ids, record.id) && !reserved(record) {
				return i
			}
		}
	}
	return -1
}

// doubtV1 ranks how likely it is, by the word of whoever ran a call, that it made no record.
func doubtV1(e evidence.Execution) int {
	return slices.Index([]evidence.Execution{evidence.ExecutionUnknown, evidence.ExecutionError}, e) + 1
}

// candidatesV1 examines the records that could bear on a call, oldest first.
func (c *Check) candidatesV1(call Call, records []jsontext.Value) []candidate {
	var found []candidate
	seen := map[string]bool{}
	for _, record := range records {
		vars := with(call.Vars, "record", record)
		relevant, err := holds(c.where, vars, true)
		if err == nil && !relevant {
			continue
		}
		r := c.examineV1(record, vars)
		if err != nil {
			r.unknown, r.alike = fmt.Errorf("where: %w", err), false
			if c.creates == nil { // it may be beside the point, and so cannot speak against the call
				r.differences, r.state = nil, inProgress
			}
		}
		if !r.created.IsZero() && r.created.Before(call.Decided.Add(-c.lookback).Truncate(time.Second)) {
			continue
		}
		found = append(found, r)
	}
	// A join or a shifting page can show one record twice. Its least favourable row stands for it.
	slices.SortStableFunc(found, func(a, b candidate) int {
		return cmp.Or(a.created.Compare(b.created), cmp.Compare(len(a.id), len(b.id)), cmp.Compare(a.id, b.id),
			cmp.Compare(len(b.differences), len(a.differences)), first(a.unknown != nil, b.unknown != nil), cmp.Compare(b.state, a.state))
	})
	return slices.DeleteFunc(found, func(r candidate) bool {
		again := r.id != "" && seen[r.id]
		seen[r.id] = true
		return again
	})
}

func (c *Check) examineV1(record jsontext.Value, vars expr.Vars) candidate {
	var r candidate
	note := func(what string, err error) {
		if err != nil && r.unknown == nil {
			r.unknown = fmt.Errorf("%s: %w", what, err)
		}
	}
	for _, e := range c.expect {
		want, err := e.value(vars)
		got, ok := e.path.in(record)
		switch {
		case err != nil:
			note("expected "+e.field, err)
		case !ok:
			note(e.field, errors.New("the record has no such field"))
		case !e.equal(want, got) && redacted(got):
			note(e.field, errRedacted)
		case !e.equal(want, got):
			r.differences = append(r.differences, Difference{Source: c.Source(), Field: e.field, Expected: want, Observed: got})
		}
	}
	var err error
	r.id, err = c.id(vars)
	note("creates", err)
	r.created, err = c.createdAt(vars)
	note("created", err)
	r.alike = r.matches()
	r.state, err = c.stateOf(vars)
	note("its state", err)
	return r
}

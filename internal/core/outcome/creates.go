package outcome

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/deed/deed/evidence"
)

// findCreated judges a read by which the call makes exactly one record, which proves that call only.
// The reads before it have taken some records.
func (r *Read) findCreated(in Input, p portion, taken []Record, deadline time.Time) finding {
	reading, siblings := in.Readings[r.index], setOf(r.among(taken))
	left := slices.DeleteFunc(slices.Clone(p.records), func(c candidate) bool { return p.owners.records[c.id] != nil || siblings[c.id] })

	foreign := r.foreignRecords(p, left)
	var f finding
	if i := slices.IndexFunc(p.records, func(c candidate) bool { return p.owners.records[c.id] == p.me }); i >= 0 {
		f = r.findOwn(in, p, p.records[i], left, deadline)
		if reading.OtherIDs && (f.reason == Duplicate || reading.NamedByOtherID || !r.names[p.records[i].id]) {
			f = r.finding(Uncheckable, "shows a record that an equal call's check may know by another id; give both checks the same creates")
		}
	} else {
		f, foreign = r.findMissing(reading, p, foreign)
		r.weighLosses(&f, reading, p, deadline)
		if id := r.takenBySibling(in, p); id != "" && f.reason.outcome() == evidence.Mismatch {
			f = r.finding(Uncheckable, "shows record %s, which proves another check of this outcome; if both are about one record, make them one check", id)
		}
	}
	for _, c := range foreign {
		if c.age != added || c.state == rejected || len(c.differences) == 0 || !r.appearedWithCall(c, in) {
			continue
		}
		f.appeared = append(f.appeared, c.id)
		if in.Last || p.allServed() { // until then it may be the wrong record of a competitor
			f.unaccounted = append(f.unaccounted, Unaccounted{r.Record(c.id), r.entry(c)})
		}
	}
	return f
}

// foreignRecords returns those of the records left over that no read fits, and so are this call's to
// explain. The likeliest to be its wrong record comes first.
func (r *Read) foreignRecords(p portion, left []candidate) []candidate {
	foreign := slices.DeleteFunc(slices.Clone(left), func(c candidate) bool {
		fits := func(other *Competitor) bool { return slices.Contains(other.Fits, c.id) }
		return c.record == nil || slices.ContainsFunc(p.own, fits) || slices.ContainsFunc(p.competitors, fits)
	})
	slices.SortStableFunc(foreign, func(a, b candidate) int {
		return cmp.Or(first(r.names[a.id], r.names[b.id]), cmp.Compare(len(a.differences), len(b.differences)))
	})
	return foreign
}

// findOwn judges a read that has got a record, beside the records that are left over.
func (r *Read) findOwn(in Input, p portion, own candidate, left []candidate, deadline time.Time) finding {
	var surplus []candidate
	for _, c := range left {
		equal := c.alike || c.age == unknownAge && len(c.differences) == 0
		anothers := slices.ContainsFunc(p.competitors, func(other *Competitor) bool { return other.answersFor(c.id, p.me) })
		explained := anothers || r.isLater(c, own, in, in.Readings[r.index], deadline)
		if equal && c.state != rejected && (!explained || slices.Contains(p.held, c.id)) {
			surplus = append(surplus, c)
		}
	}
	mayBeAnothers := len(p.competitors)+len(p.own) > 1 || r.baseline == nil
	f := r.judgeCreated(own, surplus, mayBeAnothers)
	for _, c := range p.competitors {
		if !r.names[own.id] && p.hangsOn(c, own.id) {
			f.until = later(f.until, r.due(c, deadline))
		}
	}
	return f
}

// hangsOn reports whether a competitor's result, which is still to come, may change who should have the
// read's record. A ruling takes its record for good, so it waits for that result.
func (p portion) hangsOn(c *Competitor, own string) bool {
	if !p.awaited(c) {
		return false
	}
	if !slices.Contains(p.me.Fits, p.owners.claims[c]) {
		return slices.Contains(c.Fits, own) // it may name this record, and leave none that the call can have made
	}
	// It may give up a record that the call can take instead, and so leave this one to a read that has none.
	return slices.ContainsFunc(p.competitors, func(other *Competitor) bool {
		return !other.Verified && p.owners.claims[other] == "" && slices.Contains(other.Fits, own)
	})
}

// owner returns the action whose ruling took a record, or nil if that is not known.
func (o Others) owner(id string) *Competitor {
	if i := slices.IndexFunc(o.Owners, func(c Competitor) bool { return slices.Contains(c.Held, id) }); i >= 0 {
		return &o.Owners[i]
	}
	return nil
}

// due returns when a competitor has had as long to show its record as the call has until its deadline.
func (r *Read) due(c *Competitor, deadline time.Time) time.Time {
	return later(c.Decided, c.Executed).Add(deadline.Sub(r.call.Executed))
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// judgeCreated judges the call's own record, given the equal ones that nothing else explains.
func (r *Read) judgeCreated(own candidate, surplus []candidate, mayBeAnothers bool) finding {
	f := r.judge(own)
	f.records, f.changes = []Record{r.Record(own.id)}, r.changes(nil, own.record)
	if own.state == rejected && !r.names[own.id] && mayBeAnothers {
		f.final = false // it may be the failure of another attempt, with this call's record still to come
	}
	certain := slices.DeleteFunc(slices.Clone(surplus), func(c candidate) bool { return !c.matches() })
	switch {
	case len(surplus) == 0:
	case own.state == rejected:
		f.noEffect = false // the receipt names a failure, but an equal record did not fail
	case len(certain) > 0:
		return r.duplicate(own, certain, r.Kind())
	default:
		unsure := r.finding(Uncheckable, "shows an equal record %s, which may be a duplicate: %v", surplus[0].id, surplus[0].unknown)
		unsure.records = f.records
		for _, c := range surplus {
			unsure.mayBeDuplicate = append(unsure.mayBeDuplicate, c.id)
		}
		return unsure
	}
	return f
}

// isLater reports whether an equal record is of some later event, and so no duplicate of the call's own.
// Their times are compared with each other, because the source's clock need not agree with Deed's.
func (r *Read) isLater(c, own candidate, in Input, reading Reading, deadline time.Time) bool {
	if !c.created.IsZero() && !own.created.IsZero() {
		start := own.created
		if own.age == recent && start.Before(r.call.Decided) {
			start = r.call.Decided // the lookback may have given the call an older record than its own
		}
		return c.created.Sub(start) > deadline.Sub(r.call.Decided)
	}
	return in.Earlier != nil && in.Earlier.Status == evidence.Verified && !in.Last && reading.At.After(deadline)
}

// appearedWithCall reports whether a record that the baseline lacks came while the call ran, as far
// as the reads can tell.
func (r *Read) appearedWithCall(c candidate, in Input) bool {
	if in.Earlier == nil {
		return true
	}
	during := !c.created.Before(r.call.Decided.Add(-clockTolerance)) && !c.created.After(r.call.Executed.Add(clockTolerance))
	return in.Last && (during || slices.Contains(in.Earlier.Appeared, c.id))
}

// among returns the ids of those records that the check could find too.
func (c *Check) among(records []Record) (ids []string) {
	for _, r := range records {
		if r.Source == c.Source() && (r.Kind == c.Kind() || r.Kind == c.kind) {
			ids = append(ids, r.ID)
		}
	}
	return ids
}

// duplicate is never final: an action reported after the fact may yet account for the surplus.
func (c *Check) duplicate(own candidate, surplus []candidate, kind string) finding {
	var ids []string
	var records []Record
	for i, r := range slices.Concat([]candidate{own}, surplus) {
		ids = append(ids, r.id)
		records = append(records, Record{Source: c.Source(), Kind: kind, ID: r.id, Surplus: i > 0})
	}
	f := c.finding(Duplicate, "shows %d records for one call: %.200s", len(ids), strings.Join(ids, ", "))
	f.records = records
	return f
}

func setOf(ids []string) map[string]bool {
	set := make(map[string]bool, len(ids))
	for _, id := range ids {
		set[id] = true
	}
	return set
}

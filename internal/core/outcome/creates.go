package outcome

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/deed/deed/evidence"
)

// A portion is one read's part in the sharing of an action's new records.
type portion struct {
	*sharing
	me      *Competitor
	records []candidate // that it may have made, and that no ruling on another action has used
	held    []string    // by the action's earlier ruling
}

// portions shares out the records of an action's reads with creates, and returns each one's part.
// Reads of one kind are shared together, because each needs a record of its own.
func portions(in Input, deadline time.Time) []portion {
	all := make([]portion, len(in.Reads))
	var firsts []*Read // of each kind
	for i, r := range in.Reads {
		reading := in.Readings[i]
		if r.creates == nil || r.Err != nil || reading.Error != "" {
			continue
		}
		var s *sharing
		if j := slices.IndexFunc(firsts, func(other *Read) bool { return other.Shares(r.Check) }); j >= 0 {
			s = all[firsts[j].index].sharing
		} else {
			firsts = append(firsts, r)
			s = &sharing{rank: map[string]int{}, failed: map[string]bool{}, used: map[string]bool{}, held: map[string]bool{}, awaited: func(c *Competitor) bool {
				return c.Execution == evidence.ExecutionRunning && reading.At.Before(later(deadline, r.due(c, deadline)))
			}}
		}
		all[i] = r.join(s, reading, in.Earlier)
	}
	for _, r := range firsts {
		all[r.index].share()
	}
	return all
}

// join adds a read, its records and its competitors to a sharing.
func (r *Read) join(s *sharing, reading Reading, earlier *Ruling) portion {
	p := portion{sharing: s, held: r.among(cmp.Or(earlier, &Ruling{}).Records)}
	for _, c := range reading.Competitors {
		i := slices.IndexFunc(s.competitors, func(known *Competitor) bool { return known.Action == c.Action && known.Read == c.Read })
		if i < 0 {
			s.competitors = append(s.competitors, &c)
		} else {
			known := s.competitors[i]
			known.Fits, known.Names = slices.Concat(known.Fits, c.Fits), slices.Concat(known.Names, c.Names)
			known.Missed = slices.Concat(known.Missed, c.Missed)
		}
		// An action may have been verified by an equal record before the source showed the one that it names.
		for _, id := range c.Names {
			s.used[id] = s.used[id] || c.Verified && !r.names[id] && !slices.Contains(p.held, id)
		}
	}
	for _, id := range p.held {
		s.held[id] = true
	}
	if earlier == nil {
		reading.Records = r.WithDeleted(reading.Records, reading.Others)
	}
	records := r.newRecords(reading, p.held)
	p.me = new(r.claim(records))
	p.me.Missed = reading.Missed
	namedInDoubt := func(c candidate) bool { return r.names[c.id] && c.age == unknownAge && len(c.differences) == 0 }
	if len(p.held) == 0 && slices.ContainsFunc(records, namedInDoubt) {
		p.me.Fits = p.me.Names // other actions leave it the named record, so it must leave them the rest
	}
	if earlier != nil && earlier.Status != evidence.Failed && len(p.held) == 0 {
		p.me.Execution = evidence.ExecutionError // an open action is likelier to have made a record than one already ruled on
	}
	s.own = append(s.own, p.me)

	for _, id := range reading.Taken {
		// The ruling that took an id was about another record if that was of other values, and a call deletes it.
		owner := reading.owner(id)
		s.used[id] = s.used[id] || owner == nil || len(owner.Fits) > 0 || !frees(reading.Writers, id)
	}
	ageless := r.baseline == nil && r.created == nil && !r.ofV1
	for _, c := range records {
		// Either of those alone leaves it in doubt, and so does a check by which nothing tells a record's age,
		// or a time of creation other than the baseline's.
		owner := reading.owner(c.id)
		reused := ageless || freesAgain(reading.Writers, c.id, owner) || owner != nil && len(owner.Fits) == 0 || r.remade(c.record)
		doubtful := reused && s.used[c.id] && slices.Contains(reading.Taken, c.id) && len(c.differences) == 0
		if doubtful {
			c.note("its id", errors.New("it has proven another call, but may have been used again since"))
		}
		if owner != nil && owner.Apart && s.used[c.id] && len(c.differences) == 0 {
			doubtful = true
			c.note("its id", errors.New("a call that read other records has it too; if ids repeat under each parent, put the parent into creates"))
		}
		if doubtful || !s.used[c.id] {
			p.records = append(p.records, c)
		}
	}
	for _, id := range reading.Reused {
		c := candidate{id: id, age: unknownAge, state: inProgress}
		c.note("its age", errors.New("it was there before the call, but another call deletes it, and its id may have been used again"))
		p.records = append(p.records, c)
	}
	slices.SortStableFunc(p.records, func(a, b candidate) int {
		return cmp.Or(first(slices.Contains(p.held, a.id), slices.Contains(p.held, b.id)), cmp.Compare(a.state, b.state))
	})
	for _, c := range p.records {
		if c.alike && slices.Contains(p.held, c.id) {
			p.me.Held = append(p.me.Held, c.id)
		}
		if s.rank[c.id] == 0 {
			s.rank[c.id] = len(s.rank) + 1
		}
		s.failed[c.id] = s.failed[c.id] || c.state == rejected
	}
	return p
}

// findCreated judges a read by which the call makes exactly one record, which proves that call only.
// The reads before it have taken some records.
func (r *Read) findCreated(in Input, p portion, taken []Record, deadline time.Time) finding {
	reading, siblings := in.Readings[r.index], setOf(r.among(taken))
	left := slices.DeleteFunc(slices.Clone(p.records), func(c candidate) bool { return p.owners.records[c.id] != nil || siblings[c.id] })

	// What nobody fits is this call's to explain.
	foreign := slices.DeleteFunc(slices.Clone(left), func(c candidate) bool {
		fits := func(other *Competitor) bool { return slices.Contains(other.Fits, c.id) }
		return c.record == nil || slices.ContainsFunc(p.own, fits) || slices.ContainsFunc(p.competitors, fits)
	})
	slices.SortStableFunc(foreign, func(a, b candidate) int {
		return cmp.Or(first(r.names[a.id], r.names[b.id]), cmp.Compare(len(a.differences), len(b.differences)))
	})
	var f finding
	if i := slices.IndexFunc(p.records, func(c candidate) bool { return p.owners.records[c.id] == p.me }); i >= 0 {
		own := p.records[i]
		surplus := slices.DeleteFunc(left, func(c candidate) bool {
			equal := c.alike || c.age == unknownAge && len(c.differences) == 0
			anothers := slices.ContainsFunc(p.competitors, func(other *Competitor) bool { return other.answersFor(c.id, p.me) })
			return !equal || c.state == rejected || !slices.Contains(p.held, c.id) && (anothers || r.isLater(c, own, in, reading, deadline))
		})
		f = r.judgeCreated(own, surplus, len(p.competitors)+len(p.own) > 1 || r.baseline == nil)
		for _, c := range p.competitors {
			if !r.names[own.id] && p.hangsOn(c, own.id) {
				f.until = later(f.until, r.due(c, deadline))
			}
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

// takenBySibling returns the id of a record that the read fits, and that has gone to a check of the same
// outcome which expects other fields, or "". Nothing says whether the two checks mean two records.
func (r *Read) takenBySibling(in Input, p portion) string {
	for _, id := range p.me.Fits {
		owner := p.owners.records[id]
		if slices.Contains(p.own, owner) && !slices.EqualFunc(in.Reads[owner.Read].expect, r.expect, func(a, b expectation) bool { return a.field == b.field }) {
			return id
		}
	}
	return ""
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

// findMissing judges a read that has got no record. It is a mismatch only if no record can have been
// the call's. It also returns the foreign records that the finding is not about.
func (r *Read) findMissing(reading Reading, p portion, foreign []candidate) (finding, []candidate) {
	// A record that cannot be ruled out keeps the call from being absent, unless another's receipt names it.
	unsure := slices.IndexFunc(p.records, func(c candidate) bool {
		named := slices.ContainsFunc(p.competitors, func(other *Competitor) bool { return slices.Contains(other.Names, c.id) })
		return c.unknown != nil && len(c.differences) == 0 && (r.names[c.id] || !named || frees(reading.Writers, c.id))
	})
	namesWrong := len(foreign) > 0 && r.names[foreign[0].id] && r.each == nil
	absent := r.absentUnlessUndone(reading.Writers)
	switch {
	case unsure >= 0 && (!namesWrong || r.names[p.records[unsure].id]):
		return r.judge(p.records[unsure]), foreign
	case namesWrong:
	case reading.Vanished != "":
		return r.finding(Uncheckable, "showed record %s, which may have been the call's, but no longer has it", reading.Vanished), foreign
	case len(foreign) == 0 && len(r.timed) > 0 && !r.call.Ran.IsZero() && r.call.Ran.Before(r.call.Decided.Add(-r.lookback)):
		return r.finding(Uncheckable, "was read for the time of the report, and the caller says that the call ran earlier"), nil
	case len(foreign) == 0 || absent.reason == Uncheckable:
		return absent, foreign
	}
	return r.judge(foreign[0]), foreign[1:]
}

// A call waits this long for a competitor's overdue ruling, and looks for it this often.
const longestBacklog, backlogPause = 5 * time.Minute, 2 * time.Second

// weighLosses qualifies the mismatch of a read by the records that it fits, but that went to other actions.
func (r *Read) weighLosses(f *finding, reading Reading, p portion, deadline time.Time) {
	for _, id := range p.me.Fits {
		owner := cmp.Or(p.owners.records[id], reading.owner(id))
		if owner == nil || slices.Contains(p.own, owner) {
			continue
		}
		named := slices.Contains(owner.Names, id)
		if f.reason.outcome() == evidence.Mismatch && r.disputes(p.me, owner, id, named) {
			f.reason, f.differences, f.noEffect = Uncheckable, nil, false
			f.message = r.finding(Uncheckable, "shows record %s, which may be this call's or another's", id).message
		}
		// The owner's own record may be late, and would leave this one to the call.
		if !named && owner.Decided.Before(deadline) && (!r.call.refused() || p.awaited(owner)) {
			f.until = later(f.until, r.due(owner, deadline))
		}
		if !named && owner.Open && !r.call.refused() && reading.At.Before(r.due(owner, deadline).Add(longestBacklog)) {
			f.until = later(f.until, reading.At.Add(backlogPause))
		}
		// Part of a list may have been written, although the record counts for another call.
		f.noEffect = f.noEffect && (named || len(p.own) == 1 || r.call.refused())
	}
}

// disputes reports whether a record may be the call's although it has gone to another.
func (r *Read) disputes(me, owner *Competitor, id string, named bool) bool {
	switch {
	case r.names[id] && !named:
		return true
	case r.call.refused():
		return false
	case !named && (owner.Failed || len(owner.Held) == 0 && (!owner.Open || owner.Blind || r.baseline == nil)):
		return true // no ruling bears out the sharing, and the other call may have a record that this one cannot see
	}
	// The owner's own record may be another, which its receipt names or the baseline has. Where records
	// are deleted, it may have come and gone unseen.
	if r.deletable && (owner.Elsewhere || owner.Decided.Before(r.call.Decided)) {
		return true
	}
	return owner.Spare || owner.Elsewhere && !me.Elsewhere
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

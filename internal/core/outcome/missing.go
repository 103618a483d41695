package outcome

import (
	"cmp"
	"slices"
	"time"

	"github.com/deed/deed/evidence"
)

// findMissing judges a read that has got no record. It is a mismatch only if no record can have been
// the call's. It also returns the foreign records that the finding is not about.
func (r *Read) findMissing(reading Reading, p portion, foreign []candidate) (finding, []candidate) {
	// A record that cannot be ruled out keeps the call from being absent, unless another's receipt names it.
	// Where records are deleted, an earlier call's may have gone and left its id to this one's.
	deletable := r.deletable || reading.Deletable
	unsure := slices.IndexFunc(p.records, func(c candidate) bool {
		named := slices.ContainsFunc(p.competitors, func(other *Competitor) bool {
			return slices.Contains(other.Names, c.id) && (!deletable || !other.Decided.Before(r.call.Decided))
		})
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
		if f.reason.outcome() == evidence.Mismatch && r.disputes(p.me, owner, id, named, r.deletable || reading.Deletable) {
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
func (r *Read) disputes(me, owner *Competitor, id string, named, deletable bool) bool {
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
	if deletable && (owner.Elsewhere || owner.Decided.Before(r.call.Decided) || r.names[id] && owner.Decided.Before(r.call.Executed)) {
		return true
	}
	return owner.Spare || owner.Elsewhere && !me.Elsewhere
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

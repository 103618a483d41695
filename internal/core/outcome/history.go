package outcome

import (
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/core/outcome/query"
)

var (
	errOverwritten = errors.New("another call may have changed it before this one's effect could be seen")
	errRepeated    = errors.New("another call asked for the same value, so it cannot be told which one set it")
	errSeenEarlier = errors.New("an earlier read showed it as asked, but not that this call made it so")
)

// trace judges a record again in the light of other actions. Its history is known at a few points: this
// action's baseline, each sighting, and the present read. A source may lag and a tool may write late, so
// nothing is known of the time between them, and a point that lacks the call's effect does not show that
// it never came. Hence:
//
//  1. The call did its work if one point after it began shows all that it asked for at once. For
//     its own baseline, see [Read.wasAlreadySo].
//  2. That is not so if other calls then asked for all that a point after its result lacked.
//  3. It is a mismatch only if no point shows it, and no other call may have undone it. None has if
//     a field has kept one value since before any of them could act, and none asked for that value.
//  4. But a sighting from before any other call could act is the last word on a new record, which it
//     shows as it was made, and on a call that ended in an error, which has no write under way.
func (r *Read) trace(c candidate, reading Reading) candidate {
	writers := slices.DeleteFunc(slices.Clone(reading.Writers), func(w Writer) bool { return !w.concerns(memberID(c.record)) })
	// A record in doubt stays so, but its wrong fields must not accuse the call if another may have caused them.
	accuses := len(c.differences) > 0 && (c.age != unknownAge || r.names[c.id])
	if len(writers)+len(reading.Sightings) == 0 || c.unknown != nil && !accuses {
		return c
	}
	var (
		missed   candidate // as the first sighting after the result showed it, if that was not as asked
		missedAt time.Time
		doubt    error
	)
	repeatedBy := func(at time.Time) bool {
		return r.isRepeated(actingBefore(writers, at), c.record, missed, missedAt)
	}
	for _, s := range reading.Sightings {
		version := r.versionOf(c.record, s.Records, s.Same)
		if version == nil {
			continue
		}
		then := r.asSighted(c, version, s.At, writers)
		switch {
		case then.matches() && then.state == done:
			if !s.At.Before(r.call.Decided) && !repeatedBy(s.At) {
				return then
			}
			doubt = errSeenEarlier
		case missedAt.IsZero() && (len(then.differences) > 0 || r.asksForState() && then.matches()) && (r.creates != nil || !s.At.Before(r.call.Executed)):
			missed, missedAt = then, s.At
		}
	}

	// A later call may have put the record in its present state.
	if c.state != done && slices.ContainsFunc(writers, func(w Writer) bool { return w.Later && slices.ContainsFunc(r.stateFields, w.touches) }) {
		c.state = inProgress
	}
	others := slices.DeleteFunc(slices.Clone(writers), func(w Writer) bool { return !r.mayBeUndoneBy(w, writers, c.record) })
	switch {
	case c.matches() && !reading.deleted && !repeatedBy(time.Time{}):
		return c
	case c.matches() && !reading.deleted:
		doubt = errRepeated
	case len(others) > 0 && !r.changedSinceRuling(c, others) && (doubt != nil || !r.neverChanged(c, others, reading.Sightings)):
		doubt = errOverwritten
	case doubt == nil:
		return c
	}
	if !missedAt.IsZero() && r.isLastWord(missed, missedAt, others, reading.Sightings) {
		return missed
	}
	fields := c.differences
	c.differences, c.alike = nil, false
	for _, w := range r.wants {
		if len(fields) == 0 || slices.ContainsFunc(fields, func(d Difference) bool { return d.Field == w.field }) {
			c.note(w.field, doubt)
		}
	}
	if c.unknown == nil { // the check expects no field
		c.note("its state", doubt)
	}
	return c
}

// actingBefore returns the writers that may have acted before a time, or all of them for the zero time.
func actingBefore(writers []Writer, at time.Time) []Writer {
	return slices.DeleteFunc(slices.Clone(writers), func(w Writer) bool { return !at.IsZero() && !w.Since.Before(at) })
}

// isLastWord reports whether the first sighting that lacked the call's effect shows that it had none.
func (r *Read) isLastWord(missed candidate, at time.Time, others []Writer, sightings []Sighting) bool {
	others = actingBefore(others, at)
	if r.creates != nil {
		return len(others) == 0
	}
	lagging := r.baseline != nil && r.before(missed.record) == nil
	if !r.call.refused() || r.relative() || lagging {
		return false
	}
	untilThen := slices.DeleteFunc(slices.Clone(sightings), func(s Sighting) bool { return s.At.After(at) })
	return len(others) == 0 || r.neverChanged(missed, others, untilThen)
}

// asSighted judges a record with the fields that an earlier version had. Once the action has a ruling,
// those are only the fields that another call has changed since, so that any other change shows.
func (r *Read) asSighted(c candidate, version jsontext.Value, at time.Time, writers []Writer) candidate {
	now, then := query.Members(c.record), query.Members(version)
	restore := func(field string, always bool) {
		if !always && !slices.ContainsFunc(writers, func(w Writer) bool { return w.touches(field) && !w.Since.Before(at) }) {
			return
		}
		for _, name := range append(parsePath(field)[:1], field) {
			if value, ok := then[name]; ok && now != nil {
				now[name] = value
			}
		}
	}
	for _, e := range r.expect {
		restore(e.field, r.unruled)
	}
	for _, field := range r.stateFields {
		restore(field, false)
	}
	record, _ := json.Marshal(now, json.Deterministic(true)) // its members are valid
	sighted, relevant := r.examine(record, at)
	// The present record lends it a time of creation, so the version's own age must be asked too.
	whole, _ := r.examine(version, at)
	if !relevant || sighted.age == old || r.creates != nil && whole.age == old {
		sighted.note("its age", errOverwritten) // that was another record
		sighted.differences = nil
	}
	return sighted
}

// mayHold is [want.holds] with the benefit of the doubt.
func (w want) mayHold(a, b jsontext.Value) bool {
	same, err := w.agree(a, b)
	return a != nil && b != nil && (same || err != nil)
}

// holds reports whether two values of a field are known, and the same.
func (w want) holds(a, b jsontext.Value) bool {
	same, _ := w.agree(a, b)
	return a != nil && b != nil && same
}

// mayBeUndoneBy reports whether one of the writers may have replaced a value that the call gave a record.
func (r *Read) mayBeUndoneBy(other Writer, writers []Writer, record jsontext.Value) bool {
	spent := r.isSpent(other, writers, r.before(record))
	return other.Deletes || slices.ContainsFunc(r.wants, func(w want) bool {
		theirs := other.Asks[w.field]
		return theirs != nil && (w.relative || !spent && !w.holds(w.value, theirs))
	})
}

// isSpent reports whether a record of the baseline shows that one of the writers had done its work: it
// has all that the writer asked for, and no other call can have brought some of that about.
func (r *Read) isSpent(other Writer, writers []Writer, before jsontext.Value) (spent bool) {
	for _, e := range r.expect {
		w, theirs := want{expectation: e.in(before)}, other.Asks[e.field]
		if value, _ := e.path.in(before); theirs != nil && !w.holds(theirs, value) {
			return false
		}
		spent = spent || slices.Contains(other.Spent, e.field) && !slices.ContainsFunc(writers, func(third Writer) bool {
			return !third.Later && third.Action != other.Action && w.holds(theirs, third.Asks[e.field])
		})
	}
	return spent
}

// isRepeated reports whether all that a record has gained since a sighting may be the work of some writers.
func (r *Read) isRepeated(writers []Writer, record jsontext.Value, missed candidate, missedAt time.Time) bool {
	if r.asksForState() {
		return !missedAt.IsZero() && slices.ContainsFunc(writers, func(other Writer) bool {
			return other.Later && !other.Since.Before(missedAt) && other.mayHaveSet(r.stateFields, record)
		})
	}
	theirs, own := false, false
	for _, w := range r.wants {
		if w.value == nil {
			w.value, _ = w.expectation.value(with(r.vars, "record", record)) // examine found no error
		}
		askers := slices.DeleteFunc(slices.Clone(writers), func(other Writer) bool { return !w.holds(w.value, other.Asks[w.field]) })
		if w.relative && len(askers) > 0 {
			return true // two calls that each add to one old value expect the same new one, and only one can have made it
		}
		if slices.ContainsFunc(missed.differences, func(d Difference) bool { return d.Field == w.field }) {
			asked := slices.ContainsFunc(askers, func(other Writer) bool { return other.Later && !other.Since.Before(missedAt) })
			theirs, own = theirs || asked, own || !asked
		}
	}
	return theirs && !own
}

// asksForState reports whether all that an update must bring about is the state that done describes.
func (r *Read) asksForState() bool { return r.creates == nil && len(r.wants) == 0 && r.done != nil }

// mayHaveSet reports whether the writer may have given one of some fields the value that a record has there.
func (w Writer) mayHaveSet(fields []string, record jsontext.Value) bool {
	return slices.ContainsFunc(fields, func(field string) bool {
		value, _ := parsePath(field).in(record)
		state := want{expectation: expectation{comparison: comparison{choice: query.ChoiceOf(record, field)}}}
		return w.Asks[field].Kind() == 'n' || state.mayHold(w.Asks[field], value)
	})
}

// neverChanged reports whether a field that is not as asked has kept its value since the last point
// before any of the writers could act, although none of them would have put that value back.
func (r *Read) neverChanged(c candidate, writers []Writer, sightings []Sighting) bool {
	versions := []jsontext.Value{r.before(c.record)}
	for _, s := range sightings {
		version := r.versionOf(c.record, s.Records, s.Same)
		if version != nil && len(actingBefore(writers, s.At)) == 0 {
			versions = nil
		}
		versions = append(versions, version)
	}
	return !r.relative() && slices.ContainsFunc(r.wants, func(w want) bool {
		value, _ := w.path.in(c.record)
		differs := func(version jsontext.Value) bool {
			then, _ := w.path.in(version)
			return !w.holds(value, then)
		}
		restores := func(other Writer) bool {
			return other.Deletes || other.Asks[w.field].Kind() == 'n' || w.mayHold(other.Asks[w.field], value)
		}
		return !w.mayHold(w.value, value) && !slices.ContainsFunc(versions, differs) && !slices.ContainsFunc(writers, restores)
	})
}

// changedSinceRuling reports whether a recheck finds a field wrong that none of the writers touches.
func (r *Read) changedSinceRuling(c candidate, writers []Writer) bool {
	return r.verified && slices.ContainsFunc(c.differences, func(d Difference) bool {
		return !slices.ContainsFunc(writers, func(w Writer) bool { return w.touches(d.Field) })
	})
}

// relative reports whether an expected value depends on what the record held.
func (r *Read) relative() bool {
	return slices.ContainsFunc(r.wants, func(w want) bool { return w.relative || w.readsRecord })
}

// mayBeStale reports whether a record could be as asked only because the source has yet to show an
// earlier call that asked for something else. It has shown that once it shows a change that only this call asked for.
func (r *Read) mayBeStale(c candidate, writers []Writer) (stale bool) {
	for _, w := range r.wants {
		before, _ := w.path.in(r.before(c.record))
		same := func(other Writer) bool { return w.holds(w.value, other.Asks[w.field]) }
		if before != nil && w.value != nil && !w.holds(w.value, before) && !slices.ContainsFunc(writers, same) {
			return false
		}
		stale = stale || w.holds(w.value, before) && slices.ContainsFunc(writers, func(other Writer) bool {
			return !other.Later && other.Open && other.touches(w.field) && !same(other)
		})
	}
	return stale
}

// wasAlreadySo reports whether the baseline's one record was as the call asks, and all that any read has
// shown otherwise is what other calls asked for, which may have come after this one.
func (r *Read) wasAlreadySo(reading Reading) bool {
	before := r.soleListed()
	if before == nil || len(reading.Writers) == 0 || len(r.stateFields) > 0 || r.relative() {
		return false
	}
	earlier := func(w Writer) bool { return w.Ended && r.mayBeUndoneBy(w, reading.Writers, before) }
	if c, _ := r.examine(before, r.baseline.At); !c.matches() || slices.ContainsFunc(reading.Writers, earlier) {
		return false
	}
	writers := slices.DeleteFunc(slices.Clone(reading.Writers), func(w Writer) bool { return w.Ended || !w.concerns(memberID(before)) })
	unexplained := func(s Sighting) bool {
		version := r.versionOf(before, s.Records, s.Same)
		if version == nil {
			return !slices.ContainsFunc(writers, func(w Writer) bool { return w.Deletes })
		}
		return slices.ContainsFunc(r.wants, func(w want) bool {
			value, _ := w.path.in(version)
			return !w.holds(w.value, value) && !slices.ContainsFunc(writers, func(other Writer) bool { return w.holds(other.Asks[w.field], value) })
		})
	}
	return !unexplained(Sighting{Same: true, Records: reading.Records}) && !slices.ContainsFunc(reading.Sightings, unexplained)
}

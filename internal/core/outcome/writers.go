package outcome

import (
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/core/outcome/query"
)

// A Writer is another action that changes or deletes the records of a read, and had no ruling when
// this one began.
type Writer struct {
	Action  string    `json:"action"`
	Since   time.Time `json:"since,omitzero"` // it did nothing before then; zero for a claim
	Later   bool      `json:"later,omitzero"` // it was decided after this action
	Open    bool      `json:"open,omitzero"`  // it has no ruling yet
	Deletes bool      `json:"deletes,omitzero"`
	IDs     []string  `json:"ids,omitempty"` // of its records, if they are known
	// Asks holds the value that it expects of each field, or null where its check does not say.
	Asks map[string]jsontext.Value `json:"asks,omitempty"`
	// Spent names the fields that it is done with, if it is earlier: it had ended when this action was
	// decided, and its own baseline had another value, so its value is there only if it has acted.
	Spent []string `json:"spent,omitempty"`
}

// A Sighting is what the baseline of another action showed of a read's records, or what an earlier read
// of its own did. That has no time, and can only raise a doubt: had it been proof, there would be a ruling.
type Sighting struct {
	At      time.Time        `json:"at,omitzero"`
	Same    bool             `json:"same,omitzero"` // its query selects the same records, so it shows them all
	Records []jsontext.Value `json:"records,omitempty"`
}

// Writer describes the read's action to another read.
func (r *Read) Writer(action string, to *Read, open bool) Writer {
	w := Writer{
		Action: action, Later: r.call.Decided.After(to.call.Decided), Open: open, Deletes: r.gone,
		Since: r.BaselineAt(), IDs: r.IDs(r.Listed()), Asks: map[string]jsontext.Value{},
	}
	if r.baseline == nil && !r.call.Claimed {
		w.Since = r.call.Decided
	}
	if len(r.wants) == 0 {
		for _, field := range r.stateFields {
			w.Asks[field] = jsontext.Value("null")
		}
	}
	for _, want := range r.wants {
		w.Asks[want.field] = want.value
		if want.value == nil {
			w.Asks[want.field] = jsontext.Value("null")
		}
	}
	if ended := r.call.Executed; !ended.IsZero() && ended.Before(to.call.Decided) && len(r.Listed()) > 0 {
		c, _ := r.examine(r.baseline.Records[0], r.baseline.At)
		for _, d := range c.differences {
			w.Spent = append(w.Spent, d.Field)
		}
	}
	return w
}

// Sighting returns what the read's baseline shows of another read's records, which have these ids,
// and whether that is anything.
func (r *Read) Sighting(to *Read, ids []string) (Sighting, bool) {
	s := Sighting{At: r.BaselineAt(), Same: r.creates == nil && r.Selection() == to.Selection()}
	for _, record := range r.Listed() {
		if s.Same || slices.Contains(ids, memberID(record)) {
			s.Records = append(s.Records, to.Keep(record))
		}
	}
	return s, len(s.Records) > 0 || s.Same && r.baseline != nil && r.where == nil
}

// concerns reports whether the writer may have changed the record with an id.
func (w Writer) concerns(id string) bool {
	return id == "" || len(w.IDs) == 0 || slices.Contains(w.IDs, id)
}

func (w Writer) touches(field string) bool { return w.Deletes || w.Asks[field] != nil }

// frees reports whether one of the writers deletes the record with an id, so that a new one may have it.
func frees(writers []Writer, id string) bool {
	return slices.ContainsFunc(writers, func(w Writer) bool { return w.Deletes && slices.Contains(w.IDs, id) })
}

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
//  1. The call did its work if one point after it began shows all that it asked for at once.
//  2. That is not so if a point after its result lacked a value, and another call then asked for the same.
//  3. It is a mismatch only if no point shows it, and no other call may have undone it. None has if
//     a field has its old value at every point, and none asked for that value.
//  4. But a sighting from before any other call could act is the last word on a new record, which it
//     shows as it was made, and on a call that ended in an error, which has no write under way.
func (r *Read) trace(c candidate, reading Reading) candidate {
	writers := slices.DeleteFunc(slices.Clone(reading.Writers), func(w Writer) bool { return !w.concerns(memberID(c.record)) })
	if len(writers)+len(reading.Sightings) == 0 || c.unknown != nil {
		return c
	}
	var (
		missed   candidate // as the first sighting after the result showed it, if that was not as asked
		missedAt time.Time
		doubt    error
	)
	repeatedBy := func(at time.Time) bool {
		return slices.ContainsFunc(writers, func(w Writer) bool {
			return (at.IsZero() || w.Since.Before(at)) && r.isRepeatedBy(w, c.record, missed, missedAt)
		})
	}
	for _, s := range reading.Sightings {
		version := versionOf(c.record, s.Records, s.Same)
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
		case missedAt.IsZero() && len(then.differences) > 0 && (r.creates != nil || !s.At.Before(r.call.Executed)):
			missed, missedAt = then, s.At
		}
	}

	// A later call may have put the record in its present state.
	if c.state != done && slices.ContainsFunc(writers, func(w Writer) bool { return w.Later && slices.ContainsFunc(r.stateFields, w.touches) }) {
		c.state = inProgress
	}
	others := slices.DeleteFunc(slices.Clone(writers), func(w Writer) bool { return !r.mayBeUndoneBy(w, writers, c.record) })
	settled := r.creates != nil || r.call.refused() && r.before(c.record) != nil && !r.relative()
	settled = settled && !missedAt.IsZero() && !slices.ContainsFunc(others, func(w Writer) bool { return w.Since.Before(missedAt) })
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
	if settled {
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
	if !relevant || sighted.age == old {
		sighted.note("its age", errOverwritten) // that was another record
		sighted.differences = nil
	}
	return sighted
}

// holds reports whether two values of a field are known, and the same.
func (w want) holds(a, b jsontext.Value) bool {
	same, _ := w.agree(a, b)
	return a != nil && b != nil && same
}

// mayBeUndoneBy reports whether one of the writers may have replaced a value that the call gave a record.
func (r *Read) mayBeUndoneBy(other Writer, writers []Writer, record jsontext.Value) bool {
	return other.Deletes || slices.ContainsFunc(r.wants, func(w want) bool {
		theirs := other.Asks[w.field]
		before, _ := w.path.in(r.before(record))
		spent := slices.Contains(other.Spent, w.field) && w.holds(theirs, before) && !slices.ContainsFunc(writers, func(third Writer) bool {
			return !third.Later && third.Action != other.Action && w.holds(theirs, third.Asks[w.field])
		})
		return theirs != nil && (w.relative || !spent && !w.holds(w.value, theirs))
	})
}

// isRepeatedBy reports whether a value that the call asked for may be a writer's work instead.
func (r *Read) isRepeatedBy(other Writer, record jsontext.Value, missed candidate, missedAt time.Time) bool {
	return slices.ContainsFunc(r.wants, func(w want) bool {
		if w.value == nil {
			w.value, _ = w.expectation.value(with(r.vars, "record", record)) // examine found no error
		}
		lacked := slices.ContainsFunc(missed.differences, func(d Difference) bool { return d.Field == w.field })
		// Two calls that each add to the same old value expect the same new one, and only one can have made it.
		return w.holds(w.value, other.Asks[w.field]) && (w.relative || lacked && other.Later && !other.Since.Before(missedAt))
	})
}

// neverChanged reports whether a field that is not as asked has its old value in every read, although
// none of the writers would have put that back.
func (r *Read) neverChanged(c candidate, writers []Writer, sightings []Sighting) bool {
	return !r.relative() && slices.ContainsFunc(r.wants, func(w want) bool {
		before, _ := w.path.in(r.before(c.record))
		isOld := func(record jsontext.Value) bool {
			value, _ := w.path.in(record)
			return w.holds(before, value)
		}
		restores := func(other Writer) bool {
			return other.Deletes || other.Asks[w.field].Kind() == 'n' || w.holds(other.Asks[w.field], before)
		}
		return isOld(c.record) && !w.holds(w.value, before) && !slices.ContainsFunc(writers, restores) &&
			!slices.ContainsFunc(sightings, func(s Sighting) bool { return !isOld(versionOf(c.record, s.Records, s.Same)) })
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
// earlier call that asked for something else.
func (r *Read) mayBeStale(c candidate, writers []Writer) bool {
	return slices.ContainsFunc(r.wants, func(w want) bool {
		before, _ := w.path.in(r.before(c.record))
		return w.holds(w.value, before) && slices.ContainsFunc(writers, func(other Writer) bool {
			return !other.Later && other.Open && other.touches(w.field) && !w.holds(w.value, other.Asks[w.field])
		})
	})
}

// lastSighted returns the records of the last sighting that had any of the call's.
func (r *Read) lastSighted(sightings []Sighting) []jsontext.Value {
	for _, s := range slices.Backward(sightings) {
		records := slices.DeleteFunc(slices.Clone(s.Records), func(record jsontext.Value) bool {
			return !s.Same && versionOf(record, r.Listed(), false) == nil
		})
		if len(records) > 0 {
			return records
		}
	}
	return nil
}

// absentUnlessUndone judges a read that has nothing of the call.
func (r *Read) absentUnlessUndone(writers []Writer) finding {
	// A deletion whose baseline was empty counts too, because the source may have been lagging.
	undone := slices.ContainsFunc(writers, func(w Writer) bool {
		return w.Deletes || r.creates == nil && !r.verified && r.mayBeUndoneBy(w, writers, nil)
	})
	if undone && !r.failedForLack() {
		return r.finding(Uncheckable, "has no record of it, but another call may have changed or deleted that")
	}
	return r.absent()
}

// failedForLack reports whether a call that changes or deletes a record said that it failed, and its
// baseline had no record.
func (r *Read) failedForLack() bool {
	return r.call.refused() && r.creates == nil && r.baseline != nil && len(r.baseline.Records) == 0
}

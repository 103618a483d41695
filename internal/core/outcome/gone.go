package outcome

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/core/outcome/query"
)

// findGone judges a deletion, which is proven only of a record that the baseline had.
func (r *Read) findGone(reading Reading) finding {
	// An id that a later record has was free by then.
	reading.Records = slices.DeleteFunc(slices.Clone(reading.Records), func(record jsontext.Value) bool {
		return slices.Contains(reading.Taken, memberID(record)) || r.remade(record)
	})
	records := r.candidates(Reading{At: reading.At, Records: reading.Records})
	seenGone := len(r.Listed()) > 0 && !slices.ContainsFunc(r.Listed(), func(record jsontext.Value) bool {
		return !slices.Contains(reading.Taken, memberID(record))
	})
	repeated, unchanged := false, false
	for _, s := range reading.Sightings {
		if s.Same && s.At.After(r.call.Decided) && !repeated {
			seenGone = seenGone || !slices.ContainsFunc(s.Records, func(record jsontext.Value) bool { return !r.remade(record) })
			repeated = len(s.Records) > 0 && !s.At.Before(r.call.Executed) &&
				slices.ContainsFunc(reading.Writers, func(w Writer) bool { return w.Deletes && w.Since.Equal(s.At) })
			unchanged = slices.EqualFunc(s.Records, r.Listed(), func(a, b jsontext.Value) bool { return bytes.Equal(a, b) })
		}
	}
	mayBeNew := slices.ContainsFunc(reading.Competitors, func(maker Competitor) bool {
		return len(records) == 0 || r.mayHaveRemade(maker, records[0].record)
	})
	switch {
	case r.failedForLack():
		return r.absent()
	case len(records) > 0 && !seenGone && !slices.ContainsFunc(records, candidate.matches):
		return r.judge(records[0])
	case (len(records) > 0 || repeated) && !seenGone && mayBeNew:
		return r.finding(Uncheckable, "showed a record with its id, but another call may have made that since")
	case len(records) > 0 && !seenGone && !r.call.refused() && slices.ContainsFunc(reading.Writers, Writer.mayRestore):
		return r.finding(Uncheckable, "has the record, but another call may have brought it back")
	case len(records) == 1 && !seenGone && r.mayBeSuccessor(records[0].record, reading.Sightings):
		return r.finding(Uncheckable, "has a record with its id, but was not read before the call, and that may be a newer one")
	case len(records) == 1 && !seenGone && query.Members(records[0].record)["id"].Kind() == 'n':
		return r.finding(Uncheckable, "shows a row whose id is null, as an outer join does for no record")
	case len(records) > 0 && !seenGone:
		f := r.finding(Contradicted, "still has the record")
		f.noEffect = true
		return f
	case r.mayHaveMoved(reading):
		return r.finding(Uncheckable, "still had the record when another call changed a field that it is found by")
	case r.baseline == nil && r.ofV1:
		return finding{}
	case repeated && !seenGone && unchanged && r.call.refused():
		f := r.finding(Contradicted, "still had the record when a later call deleted it")
		f.noEffect = true
		return f
	case repeated && !seenGone:
		f := r.finding(Uncheckable, "still had the record when a later call deleted it, so it cannot be told which call did")
		f.final = true
		return f
	}
	var f finding
	switch {
	case r.baseline == nil:
		f = r.finding(Uncheckable, "does not have the record, but was not read before the call, so it may never have had it")
	case len(r.baseline.Records) == 0:
		f = r.finding(Uncheckable, "did not have the record before the call either")
	default:
		for _, record := range r.baseline.Records {
			f.changes = append(f.changes, Change{Source: r.Source(), Record: memberID(record), Before: record, After: jsontext.Value("null")})
		}
	}
	f.final = true
	return f
}

// mayHaveMoved reports whether another call, and not the deletion, may have taken a record out of the read.
func (r *Read) mayHaveMoved(reading Reading) bool {
	return slices.ContainsFunc(reading.Sightings, func(s Sighting) bool {
		moved := slices.ContainsFunc(reading.Writers, func(w Writer) bool { return w.Moves && w.Since.Equal(s.At) })
		return moved && slices.ContainsFunc(r.Listed(), func(record jsontext.Value) bool { return r.versionOf(record, s.Records, s.Same) != nil })
	})
}

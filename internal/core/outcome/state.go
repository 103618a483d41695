package outcome

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/core/outcome/query"
)

// findChanged judges records that existed before the call. All that the read found must be right.
func (r *Read) findChanged(reading Reading, early bool) finding {
	if !early && r.wasAlreadySo(reading) {
		reading = Reading{At: reading.At, Records: r.Listed()}
	}
	deleter := slices.ContainsFunc(reading.Writers, func(w Writer) bool { return w.Deletes })
	if len(reading.Records) == 0 && (deleter || !r.verified) {
		reading.Records, reading.deleted = r.lastSighted(reading.Sightings), true
	}
	records := r.candidates(reading)
	asAsked := func(s Sighting) bool { return slices.ContainsFunc(s.Records, r.Resembles) }
	if len(records) == 0 && r.unruled && !r.failedForLack() && slices.ContainsFunc(reading.Sightings, asAsked) {
		return r.finding(Uncheckable, "has no record of it, but an earlier read showed one as asked")
	}
	if known := slices.DeleteFunc(slices.Clone(records), func(c candidate) bool { return r.before(c.record) == nil }); len(known) > 0 {
		records = known // the others have come into the read since the baseline, so the call was not about them
	}
	if len(records) == 0 || reading.deleted && !deleter && slices.ContainsFunc(records, func(c candidate) bool { return len(c.differences) > 0 }) {
		return r.absentUnlessUndone(reading.Writers)
	}
	worst := slices.MinFunc(records, func(a, b candidate) int {
		return cmp.Or(first(a.state == rejected, b.state == rejected), first(len(a.differences) > 0, len(b.differences) > 0),
			first(a.unknown != nil, b.unknown != nil), cmp.Compare(b.state, a.state))
	})
	f := r.judge(worst)
	if f.reason == Uncheckable && r.failedForLack() {
		return r.absent()
	}
	if f.reason == "" && r.unruled && r.before(worst.record) != nil {
		if id := r.missingFrom(reading); id != "" {
			return r.finding(Uncheckable, "shows some records as asked, but no longer has record %s", id)
		}
	}
	for _, c := range records {
		if before := r.before(c.record); before != nil {
			f.changes = append(f.changes, r.changes(before, c.record)...)
		}
	}
	if f.reason == "" && early && r.mayBeStale(worst, reading.Writers) {
		return r.finding(NotSettled, "may not show an earlier call yet")
	}
	// A record with one of the expected values may have been changed in part, and a balance that is not
	// as expected may have been changed by this call and then by another.
	relative := r.relative()
	f.noEffect = len(f.changes) == 0 && !slices.ContainsFunc(records, func(c candidate) bool {
		unchanged := r.before(c.record) != nil && (len(reading.Writers) == 0 || r.call.refused() && !relative) && len(c.differences) > 0 && c.unknown == nil
		return c.state != rejected && !unchanged && (relative || len(c.differences) < max(len(r.wants), 1))
	})
	return f
}

// missingFrom returns the id of a record of the baseline that no read since has shown as asked, and that
// the present one lacks, or "".
func (r *Read) missingFrom(reading Reading) string {
	for _, record := range r.Listed() {
		sighted := slices.ContainsFunc(reading.Sightings, func(s Sighting) bool {
			version := r.versionOf(record, s.Records, false)
			return version != nil && r.Resembles(version)
		})
		if !sighted && !r.Resembles(record) && r.versionOf(record, reading.Records, false) == nil {
			return memberID(record)
		}
	}
	return ""
}

// before returns a record as the baseline has it, or nil.
func (r *Read) before(record jsontext.Value) jsontext.Value {
	if r.baseline == nil || r.creates != nil {
		return nil
	}
	return r.versionOf(record, r.baseline.Records, true)
}

// versionOf finds a record in another list: by its id, or where both lists come from one query, as
// the only one.
func (r *Read) versionOf(record jsontext.Value, list []jsontext.Value, sameQuery bool) jsontext.Value {
	id := r.idOf(record)
	for _, other := range list {
		if theirs := r.idOf(other); id != "" && id == theirs || sameQuery && len(list) == 1 && (id == "" || theirs == "") {
			return other
		}
	}
	return nil
}

// idOf returns a record's member id, or else the id that creates gives, or "".
func (r *Read) idOf(record jsontext.Value) string {
	if id := memberID(record); id != "" || r.creates == nil {
		return id
	}
	return r.identify(record).id
}

// memberID returns a record's member id, or "".
func memberID(record jsontext.Value) string {
	if id := query.Members(record)["id"]; !query.Blank(id) && !redacted(id) {
		return query.Text(id)
	}
	return ""
}

package derive

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/core/outcome"
	"github.com/deed/deed/internal/core/outcome/query"
)

// A presence says whether a record is there.
type presence int

const (
	unknown presence = iota
	absent
	present
)

// A subject is one record that the call is about, as the reads show it before and after.
type subject struct {
	*Part
	effect Effect
	fields []Field
	id     string
	keys   []string // equal for the subjects of any two calls that are the same record

	was, is       presence
	before, after record
	baselineAt    time.Time

	err       string // why it could not be read
	why       string // why the reads cannot settle it
	mayAppear bool   // although a later read might
	// unproven says that the record's absence counts only if its path is known to show such records.
	unproven bool
	guess    bool
	ignored  bool // the statement asks that nothing be done to it

	// misplaced says that nothing shows a new record to be in the place that the call named.
	misplaced bool
	// lost names the fields that a list shows for other records, and not for this new one. If the list
	// does not have the new one, missed names those that its own read lacks.
	lost, missed []string
	copies       int // of a new record that its list has gained, itself included

	// Of a new record that is found in a list, by its values.
	searched           bool
	equalBefore, equal int
	needs              int // how many equal records the call's own parts account for, this one included
}

// subjects returns the call's records, given a reading for each of [Case.After]. Before the call, readings is nil.
func (c *Case) subjects(readings []Reading) (all []subject) {
	reads := c.After()
	if readings == nil {
		readings = make([]Reading, len(reads))
	}
	needs := map[string]int{}
	for i := range c.Parts {
		var own []sighting
		for j, read := range reads {
			if read.Part == i {
				own = append(own, sighting{read, c.baselineOf(read), readings[j]})
			}
		}
		part := &c.Parts[i]
		if part.Table != nil && part.Table.ByKey != "" {
			all = append(all, c.rowSubjects(i, own)...)
			continue
		}
		s := c.subject(part, own)
		needs[part.twin()]++
		s.needs = max(needs[part.twin()], 1+s.countAlike(all))
		all = append(all, s)
	}
	return all
}

// countAlike counts the call's earlier parts that need one of the same new records, although they spell
// their values otherwise. One that has more records to choose from may take another.
func (s subject) countAlike(earlier []subject) (n int) {
	for _, e := range earlier {
		if s.searched && e.searched && 0 < e.equal && e.equal <= s.equal && e.digestOf(e.after) == s.digestOf(s.after) {
			n++
		}
	}
	return n
}

// A sighting is one read with what it showed before and after the call.
type sighting struct {
	Read
	before, after Reading
}

func placeKey(place []string, more ...string) string {
	return strings.Join(slices.Concat(place, more), "/")
}

// twin is equal for the parts that ask for equal new records.
func (p *Part) twin() string {
	if p.Table != nil {
		return placeKey(p.Place, "new", digest(p.Reads[0].Query.SQL))
	}
	return placeKey(p.Place, "new", digest(string(jsondoc.Encode(p.Fields))))
}

func (c *Case) subject(part *Part, sightings []sighting) subject {
	s := subject{Part: part, effect: part.Effect, fields: part.Fields}
	if len(sightings) == 0 {
		s.why = "The tool's answer does not say which record the call made."
	}
	s.readBaseline(sightings)
	found := slices.IndexFunc(sightings, func(g sighting) bool { return g.after.shows() })
	if i := slices.IndexFunc(sightings, func(g sighting) bool { return g.before.shows() }); i >= 0 && s.effect == Delete {
		// What showed the record before must no longer show it.
		sightings, found = sightings[i:i+1], slices.IndexFunc(sightings[i:i+1], func(g sighting) bool { return g.after.shows() })
	}
	if found >= 0 {
		s.see(sightings[found], sightings, c)
	} else {
		s.miss(sightings)
	}
	if part.Table != nil {
		s.meetRow()
	}
	s.findKeys(sightings, c)
	return s
}

func (s *subject) readBaseline(sightings []sighting) {
	for _, g := range sightings {
		switch b := g.before; {
		case !b.made():
			continue
		case g.List && g.Match == nil:
			s.equalBefore = b.Equal
		case len(b.Records) > 0 && s.was != present:
			s.was, s.before = present, recordOf(b.Records[0])
			if len(b.Records) > 1 && s.Table != nil {
				s.why = "The new row has the keys of more than one row."
			}
		case s.was == unknown && b.Doubt != Partial:
			s.was = absent
		}
		s.baselineAt = g.before.At
	}
}

// see takes the record from the read that found it.
func (s *subject) see(g sighting, sightings []sighting, c *Case) {
	s.is, s.after = present, recordOf(g.after.Records[0])
	// Lines of text may be misread, but a text that is all as it was shows that nothing changed.
	isAsBefore := s.after[wholeText] != nil && identical(s.after[wholeText], s.before[wholeText])
	s.guess = g.Guess || g.after.Doubt == Prose && s.effect != Delete && !isAsBefore
	s.id = s.idOf(s.after)
	if s.effect != Create {
		s.guess = s.guess || len(g.after.Records) > 1
		return
	}
	s.seeNew(g, sightings, c)
}

// stamp returns the time in the first member whose name passes a test.
func (r record) stamp(isNamed func(string) bool) (time.Time, bool) {
	for _, name := range r.names() {
		t, ok := outcome.Instant(r[name])
		_, notDay := time.Parse(time.DateOnly, query.Text(r[name]))
		if ok && notDay != nil && isNamed(plain(name)) {
			return t, true
		}
	}
	return time.Time{}, false
}

// miss says what follows from reads of which none found the record.
func (s *subject) miss(sightings []sighting) {
	why := "Deed found no read that shows this record."
	for _, g := range sightings {
		s.mayAppear = s.mayAppear || g.after.usable()
		switch a := g.after; {
		case a.Error != "":
			s.err = cmp.Or(s.err, a.Error)
		case a.Doubt == Forbidden:
			why = "A rule would stop the read of this record, so Deed did not make it."
		case !a.usable():
		case g.Late && g.List, g.Late && s.effect == Set: // it is a last resort, and its silence says nothing
		case a.Doubt == Partial:
			why = "The record is not in the part of the list that the read shows."
		case g.Filtered && !g.before.shows(), g.Guess && (s.effect != Delete || !g.before.shows()), s.Table != nil && !g.Sure:
			why = "The read does not show the record, but may not be able to."
		case g.List && g.Match == nil && g.before.Equal > 0 && (s.Table == nil || g.before.Equal >= closestRows):
			why = "An equal record was there before the call, and no new one can be told from it."
		case g.List && g.Match == nil && s.Post == nil && s.Table == nil && !s.isSubstantial():
			why = "The list does not show the record, but the call may not make one."
		case g.List && g.Query.Get != "" && s.effect == Set && s.was != present && len(s.fields) > 0:
			why = "The list does not show the record, but may leave some out."
		case a.Doubt == NoRoute && !g.Sure && !g.before.shows():
			s.unproven = true
		default:
			s.is = absent
		}
	}
	switch {
	case s.err != "" && s.is != absent, s.err != "" && s.effect != Delete && s.Table != nil:
		s.is = unknown
	case s.is == absent:
		s.err, s.unproven = "", false
		if s.Post != nil && !s.isSubstantial() && len(sightings) == 1 {
			s.is, s.why = unknown, "The list does not show the record, but the call may not make one."
		}
	case s.unproven:
		s.is = absent
	default:
		s.why = cmp.Or(s.why, why)
	}
	if s.is == absent && s.effect == Create && s.was == unknown {
		s.was = absent
	}
}

// isSubstantial reports whether the call gives a new record something to be known by in a list.
func (s *subject) isSubstantial() bool {
	return len(s.fields) > 2 || slices.ContainsFunc(s.fields, func(f Field) bool {
		return proseNames[plain(f.Name)] || titleNames[plain(f.Name)] || identifies(f.Name, s.Noun) || sameNoun(f.Name, s.Noun)
	})
}

// meetRow makes an INSERT that met a row into what the statement says to do then.
func (s *subject) meetRow() {
	if s.was != present || s.Table.Conflict == "" {
		return
	}
	s.effect, s.fields, s.id = Set, withValues(s.Table.Updates, s.before, updatedPrefix), s.idOf(s.before)
	s.ignored = s.Table.Conflict == "ignore" || string(s.before[appliesColumn]) == "0"
	if s.is != present && slices.ContainsFunc(s.fields, func(f Field) bool { return f.Relative }) {
		s.guess = true // it may have changed the key
	}
}

func (s *subject) findKeys(sightings []sighting, c *Case) {
	if s.Effect == Create {
		s.keys = []string{s.twin()}
	}
	if s.Table != nil {
		if s.id != "" {
			s.keys = append(s.keys, placeKey(s.Place, s.id))
		}
		return
	}
	if s.Post == nil && (s.effect != Create || !slices.ContainsFunc(s.Reads, func(r Read) bool { return r.List || r.Receipt != nil })) {
		s.keys = append(s.keys, placeKey(s.Place))
		s.id = cmp.Or(s.Place[len(s.Place)-1], s.id)
		if id, err := url.PathUnescape(s.id); err == nil {
			s.id = id
		}
	}
	for _, g := range sightings {
		if path, _, _ := strings.Cut(g.Query.Get, "?"); path != "" && !g.List && (s.is != present || g.after.shows()) {
			s.keys = append(s.keys, placeKey(segmentsOf(strings.TrimSuffix(path, ".json"))))
		}
		for param := range g.Receipt {
			s.keys = append(s.keys, placeKey(s.Place, query.Text(g.Query.Params[param])))
		}
	}
	if s.effect != Create {
		return
	}
	s.id = cmp.Or(s.id, c.receiptID(s.Part))
	if s.id != "" && len(s.keys) == 1 {
		s.keys = append(s.keys, placeKey(s.Place, s.id))
	}
	if s.id == "" && s.Post == nil {
		// A record without an id is known by its name, or by all its values.
		var values []string
		for _, f := range s.fields {
			values = append(values, query.Text(f.Value))
			if identifies(f.Name, s.Noun) {
				s.keys = append(s.keys, placeKey(s.Place, query.Text(f.Value)))
			}
		}
		s.keys = append(s.keys, placeKey(s.Place, values...))
	}
}

// Keys returns what the call has in common with any other on the same records. Before the call, readings is nil.
func (c *Case) Keys(readings []Reading) []string {
	keys := map[string]bool{}
	for _, s := range c.subjects(readings) {
		for _, key := range s.keys {
			keys[key] = true
		}
	}
	return slices.Sorted(maps.Keys(keys))
}

// Route returns what the call has in common with those whose records are at paths of the same form, or "".
func (c *Case) Route() string {
	part := &c.Parts[0]
	last := len(part.Place) - 1
	switch {
	case part.Post != nil:
		return placeKey(part.Place, "(route)")
	case part.Effect == Set && part.Reads[0].Query.Get != "" && last > 0 && !idSegment().MatchString(part.Place[last-1]):
		return placeKey(part.Place[:last], "(route)")
	}
	return ""
}

// IsAtPath reports whether what one of [Case.After] read is the record at a path of its own, and not in a list.
func (c *Case) IsAtPath(read int, r Reading) bool {
	reads := c.After()
	return read < len(reads) && !reads[read].List && !reads[read].Guess && r.shows()
}

package derive

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/footprint/vocab"
)

// This file is about the record that a creation leads to. The tool's answer may name an old record, or
// one in another place, so the reads themselves must show that it is new and where it was to be.

const (
	// clockSlack is how long before its call a record may be dated, and still be shown to be new by that.
	clockSlack = 2 * time.Second
	// oldestNew is how long before its call a new record may be dated, for a slow clock or a late claim.
	oldestNew = 5 * time.Minute
)

// seeNew works out whether the record that a read found was there before the call.
func (s *subject) seeNew(g sighting, sightings []sighting, c *Case) {
	s.fields = s.asked(s.after)
	named := c.receiptID(s.Part)
	byReceipt := g.Late && !g.List || named != "" && slices.Contains(s.after.ids(s.Noun), named)
	if !byReceipt && !g.List {
		return
	}
	var list sighting
	if i := slices.IndexFunc(sightings, func(g sighting) bool { return g.List }); i >= 0 {
		list = sightings[i]
	}
	isSeen := slices.ContainsFunc(c.Baseline, func(b Reading) bool { return slices.Contains(b.Seen, s.digestOf(s.after)) })
	listed := s.among(list.after)
	isListed := listed != nil
	s.copies = s.countCopies(list, listed)
	if isListed && s.idOf(listed) != "" {
		s.lost = s.lacks(listed, list.before)
	} else {
		s.missed = s.lacks(s.after, list.before)
	}
	switch {
	case byReceipt && (isSeen || s.isDatedOld(c) && !list.before.isWholeList()):
		s.was, s.before = present, s.after
	case s.Table == nil && isSeen && g.before.Equal == 0: // an old record has become as asked
		s.was = unknown
	case byReceipt && (list.showsAll(list.before) || list.before.made() && isListed):
		s.was = absent
	case !byReceipt && g.before.made() && g.before.Doubt != Partial, s.Table == nil && c.isDatedNew(s.after):
		s.was = absent
	default:
		s.was = unknown
	}
	if byReceipt {
		s.misplaced = !isListed && !s.isInPlace(g.Read, s.after)
		if s.misplaced && list.showsAll(list.after) && s.compareParent(s.after) == wrong {
			s.fields = slices.Concat(s.fields, s.parent())
		}
		return
	}
	s.searched = true
	for _, r := range g.after.Records {
		if _, worst := s.likeness(recordOf(r)); worst < wrong {
			s.equal++
		}
	}
	if named != "" && s.after.hasID() && s.equal > 0 {
		s.guess = true // the receipt names another
	}
}

// needsList reports whether a record that the receipt led to leaves a question that its list may answer:
// whether it is in its place, or else whether it is new, whole and made only once.
func (c *Case) needsList(read Read, found record) bool {
	part := &c.Parts[read.Part]
	i := slices.IndexFunc(part.Reads, func(r Read) bool { return r.List })
	if part.Effect != Create || read.List || !read.Late || i < 0 {
		return false
	}
	list := c.bound(part.Reads[i], read.Part)
	return !part.isInPlace(read, found) || c.baselineOf(list).made()
}

func (r Reading) isWholeList() bool { return r.usable() && r.Doubt == "" }

// showsAll reports whether a reading of a list would have had the call's record.
func (r Read) showsAll(reading Reading) bool { return reading.isWholeList() && !r.Filtered && !r.Guess }

// among returns the record as a reading of the list has it, or nil.
func (s *subject) among(list Reading) record {
	for _, r := range list.Records {
		if id := s.idOf(recordOf(r)); id == "" || slices.Contains(s.after.ids(s.Noun), id) {
			return recordOf(r)
		}
	}
	return nil
}

// lacks names the call's fields that a record lacks, although the baseline of its list shows them for others.
func (p *Part) lacks(r record, list Reading) (names []string) {
	for _, f := range p.Fields {
		if slices.Contains(list.Shown, f.Name) && !isEmpty(f.Value) && f.isMissing(r, p.Noun) {
			names = append(names, f.Name)
		}
	}
	return names
}

// isEssential reports whether a field is a new record's title, its text or its link to another record, or
// is required. Reads leave out many fields, but a record without one of these may not be what was asked for.
func (f Field) isEssential(noun string) bool {
	_, identity := cutIdentity(f.Name)
	isLink := identity == "id" && isReference(f.Name, noun) || styleOf(f.Value) == opaqueStyle
	isText := titleNames[plain(f.Name)] || bodyNames[plain(f.Name)] || sameNoun(f.Name, noun)
	isGiven := isScalar(f.Value) && !isEmpty(f.Value) && !isTruth(f.Value)
	return isGiven && (isText || (isLink || f.Required) && isSignificant(f.Name))
}

// countCopies counts the records that a list has gained, and that show the call's fields as one of them does.
func (s *subject) countCopies(list sighting, one record) (n int) {
	if s.Table != nil || one == nil || !list.before.made() {
		return 0
	}
	for _, r := range list.after.Records {
		differs := func(f Field) bool { return !identical(f.valueIn(recordOf(r), s.Noun), f.valueIn(one, s.Noun)) }
		if !slices.ContainsFunc(s.fields, differs) {
			n++
		}
	}
	return n
}

// isDatedNew reports whether a record's time of creation, or else of update, is that of the call.
func (c *Case) isDatedNew(r record) bool {
	written, dated := r.stamp(createdName().MatchString)
	if !dated {
		written, dated = r.stamp(updatedName().MatchString)
	}
	slack := clockSlack
	switch {
	case c.Call.Claimed:
		slack = oldestNew
	case written.Equal(written.Truncate(time.Minute)): // some systems keep no seconds
		slack += time.Minute
	}
	return dated && c.Call.Decided.Sub(written) < slack && written.Sub(c.Call.Executed) < oldestNew
}

var zoneless = lazy.MustCompile(`^"\d{4}-\d\d-\d\d[T ][\d:.]+"$`)

// isDatedOld reports whether a record was plainly made before the call. A time without a zone may be a
// day off, and a call may ask for any.
func (s *subject) isDatedOld(c *Case) bool {
	created, dated := s.after.stamp(createdName().MatchString)
	isAsked := slices.ContainsFunc(s.fields, func(f Field) bool { return createdName().MatchString(plain(f.Name)) })
	margin := oldestNew
	if slices.ContainsFunc(s.after.names(), func(name string) bool { return zoneless().Match(s.after[name]) }) {
		margin = 24 * time.Hour
	}
	return dated && !isAsked && c.Call.Decided.Sub(created) > margin
}

// parent returns the field that the path of a POST implies, if any: project_id for /projects/3/tasks.
func (p *Part) parent() []Field {
	n := len(p.Place)
	if p.Post == nil || n < 3 || apiSegment().MatchString(p.Place[n-2]) || !isPlural(p.Place[n-3]) && !commonNouns[plain(p.Place[n-3])] {
		return nil
	}
	id, _ := url.PathUnescape(p.Place[n-2]) // it came from a parsed URL
	return []Field{{Name: singular(strings.Join(vocab.Words(p.Place[n-3]), "_")) + "_id", Value: jsondoc.Encode(id)}}
}

func (p *Part) compareParent(r record) verdict {
	for _, f := range p.parent() {
		return f.compare(f.valueIn(r, p.Noun), nil)
	}
	return same
}

// isInPlace reports whether a new record names its parent, or was read under it and names no other.
func (p *Part) isInPlace(read Read, r record) bool {
	if p.Post == nil {
		return !slices.ContainsFunc(p.Fields, func(f Field) bool { return f.isMissing(r, p.Noun) && p.picksList(f) })
	}
	parent := p.compareParent(r)
	return parent == same || parent != wrong && strings.Contains(strings.TrimSuffix(read.Query.Get, "/"), "/"+p.Place[len(p.Place)-2]+"/")
}

// picksList reports whether a field of an MCP call says which list the record belongs in.
func (p *Part) picksList(f Field) bool {
	return slices.ContainsFunc(p.Reads, func(r Read) bool { return r.List && record(r.Query.Params).get(f.Name) != nil })
}

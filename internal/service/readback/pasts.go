package readback

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/outcome"
	"github.com/deed/deed/internal/core/outcome/ruling"
	"github.com/deed/deed/internal/storage/store"
)

// A past gathers what other actions have shown of the id of a record that a read's baseline lacks.
type past struct {
	outcome.Past
	read          *outcome.Read
	record        jsontext.Value
	seen, deleted time.Time // when that last happened
	broughtIn     bool      // by an update that Deed saw
}

// findPasts sets what is known of the ids of some new records of the ith read. It follows [Service.findTaken].
func (s *Service) findPasts(reader store.Reader, r *round, i int, records []jsontext.Value) error {
	read, fact := r.Reads[i], &r.facts.Reads[i]
	fact.Pasts = nil
	if read.BaselineAt().IsZero() || len(records) == 0 {
		return nil
	}
	kinds, altered := append(s.otherKinds(r, read.Check), read.Check), s.altered(read)
	for _, record := range records {
		id := cmp.Or(read.IDs([]jsontext.Value{record})...)
		proofs := r.proofs[proofKey{i, id, oneKind}]
		own := slices.ContainsFunc(proofs, func(p store.Proof) bool { return p.Action == r.Action.ID })
		if id == "" || own || slices.Contains(fact.Taken, id) || read.Had(record) || !read.Resembles(record) {
			continue
		}
		// It may have been read by the call that it proved, by those that changed it, and by those that
		// list the same parent with a wider query.
		var keys []evidence.Tag
		for _, check := range kinds {
			if altered {
				keys = append(keys, s.key(check.KeyOf(id)))
			}
			if read.Narrowed() && !read.Names(record) {
				keys = append(keys, s.key(check.KeyOf(read.KeyValues()...)))
			}
		}
		witnesses, err := s.witnesses(reader, r, proofs, keys)
		if err != nil {
			return err
		}
		if p := s.pastOf(read, id, record, witnesses); p.Deleted || p.Seen && !s.explainedByReuse(p) {
			fact.Pasts = append(fact.Pasts, p.Past)
		}
	}
	return nil
}

// witnesses returns the other actions of some proofs and some keys, however long ago they ran.
func (s *Service) witnesses(reader store.Reader, r *round, proofs []store.Proof, keys []evidence.Tag) (others []*ruling.Case, err error) {
	var ids []string
	for _, proof := range proofs {
		ids = append(ids, proof.Action)
	}
	for _, key := range keys {
		around, err := reader.AroundKey(key, time.Unix(0, 0), r.Call.Decided, earlierWriters, laterWriters)
		if err != nil {
			return nil, err
		}
		ids = append(ids, around...)
	}
	return s.openOthers(reader, r, ids)
}

func (s *Service) pastOf(read *outcome.Read, id string, record jsontext.Value, witnesses []*ruling.Case) past {
	p := past{Past: outcome.Past{ID: id}, read: read, record: record}
	for _, other := range witnesses {
		for j, theirs := range other.Reads {
			if theirs.Err == nil && s.kinship(theirs.Check, read.Check) == oneKind {
				p.add(other, j)
			}
		}
	}
	p.Deleted = !p.deleted.IsZero() && !p.deleted.Before(p.seen)
	return p
}

// explainedByReuse reports whether the record is best taken for a new one with a deleted one's id. That is
// usual in SQLite, and the record could otherwise have entered a query of a whole parent only by moving.
func (s *Service) explainedByReuse(p past) bool {
	_, err := strconv.ParseUint(p.ID, 10, 64)
	return err == nil && p.Created.IsZero() && !p.broughtIn && !p.read.Narrowed() && s.sources.ReusesIDs(p.read.Source())
}

// add takes in another action's jth read.
func (p *past) add(other *ruling.Case, j int) {
	theirs, baseline := other.Reads[j], p.read.BaselineAt()
	listed := withID(p.read, theirs.Listed(), p.ID)
	broughtIn := listed != nil && p.isBroughtInBy(theirs, listed)
	p.broughtIn = p.broughtIn || broughtIn
	if broughtIn || listed != nil && theirs.BaselineAt().Before(baseline) {
		p.see(theirs, listed, theirs.BaselineAt())
	}
	observed := other.Action.Observations[j]
	proved := other.Earlier != nil && slices.Contains(other.Earlier.Records, theirs.Record(p.ID))
	if version := withID(p.read, recorded(observed).Records, p.ID); version != nil && (proved || observed.Time.Before(baseline)) && !theirs.Gone() {
		p.see(theirs, version, observed.Time)
	}
	deletes := theirs.Gone() && (listed != nil || slices.Contains(theirs.KeyValues(), p.ID))
	if at := cmp.Or(theirs.BaselineAt(), other.Call.Decided); deletes && other.Action.Outcome != evidence.Mismatch && at.After(p.deleted) {
		p.deleted = at
	}
}

// isBroughtInBy reports whether an update has changed the record in a field by which the read finds it.
func (p *past) isBroughtInBy(update *outcome.Read, before jsontext.Value) bool {
	return !update.Creates() && update.Writer("", p.read, false).Moves && update.Resembles(p.record) && !update.Resembles(before)
}

func (p *past) see(by *outcome.Read, version jsontext.Value, at time.Time) {
	if at.After(p.seen) {
		p.Seen, p.seen, p.Created = true, at, cmp.Or(p.read.CreationOf(version), by.CreationOf(version))
	}
}

// withID returns the one of some records that has an id, or nil.
func withID(read *outcome.Read, records []jsontext.Value, id string) jsontext.Value {
	for _, record := range records {
		if slices.Contains(read.IDs([]jsontext.Value{record}), id) {
			return record
		}
	}
	return nil
}

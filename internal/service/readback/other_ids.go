package readback

// Two checks may know the same records by different ids, as by a row's uuid in place of its number. Their
// calls cannot share records out, so each must find out whether the other may have made one of its own.

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/core/outcome"
	"github.com/deed/deed/internal/storage/store"
)

// knownByOtherIDs reports whether a check of at least some kinship takes a check's new records by other ids.
func (s *Service) knownByOtherIDs(check *outcome.Check, least kinship) bool {
	return check.Creates() && len(s.checksThat(func(c *outcome.Check) bool {
		return c.Creates() && !c.SameIDs(check) && s.kinship(c, check) >= least
	})) > 0
}

// recentCreations returns the actions that have lately made records of a read's kind, by whatever query. A
// ruling that took one of its records under another id leaves no proof that the read could find.
func (s *Service) recentCreations(reader store.Reader, r *round, read *outcome.Read) ([]string, error) {
	since := r.newSince(read).Add(-2 * r.Plan.Deadline())
	return s.creationsAround(reader, r, append(s.otherKinds(r, read.Check), read.Check), since)
}

// findOtherIDs notes whether another action's read may have made one of the ith read's records, and knows it by
// another id, and whether its receipt may name that record.
func (r *round) findOtherIDs(ctx context.Context, i int, theirs *outcome.Read) error {
	read, records, fact := r.Reads[i], r.observations[i].Records, &r.facts.Reads[i]
	if theirs.SameIDs(read.Check) {
		return nil
	}
	found, err := r.foundBy(ctx, theirs, i)
	found = slices.DeleteFunc(slices.Clone(found), func(record jsontext.Value) bool { return theirs.Had(record) || !theirs.Resembles(record) })
	if err != nil || len(theirs.IDs(found)) == 0 || overlap(read.IDs(slices.Concat(records, read.Listed())), theirs.IDs(found)) {
		return err
	}
	// Either query may show both ids.
	amongOwn := func(found []jsontext.Value) bool {
		return overlap(theirs.IDs(records), theirs.IDs(found)) || overlap(read.IDs(found), read.IDs(records))
	}
	oneParent := slices.Equal(theirs.KeyValues(), read.KeyValues()) && slices.ContainsFunc(records, theirs.Resembles)
	if !oneParent && !amongOwn(found) {
		return nil
	}
	named := slices.DeleteFunc(slices.Clone(found), func(record jsontext.Value) bool { return !theirs.Names(record) })
	untraceable := len(theirs.IDs(records))+len(read.IDs(found)) == 0
	fact.OtherIDs = true
	fact.NamedByOtherID = fact.NamedByOtherID || amongOwn(named) || untraceable && len(named) > 0
	return nil
}

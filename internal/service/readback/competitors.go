package readback

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/connector/source"
	"github.com/deed/deed/internal/core/outcome"
	"github.com/deed/deed/internal/core/outcome/ruling"
)

// addCompetitors adds the reads of another action that may have made one of the ith read's records.
func (s *Service) addCompetitors(ctx context.Context, r *round, i int, other *ruling.Case) error {
	read, records, fact := r.Reads[i], r.observations[i].Records, &r.facts.Reads[i]
	verified := other.Action.Outcome == evidence.Verified
	if !other.Action.Unsettled() && !r.overlaps(read, other) {
		return nil
	}
	// A call that is checked in a table and in its view makes one record, and competes for it once.
	across := !slices.ContainsFunc(other.Reads, func(theirs *outcome.Read) bool { return theirs.Creates() && theirs.Shares(read.Check) })
	var claims []outcome.Competitor
	for j, theirs := range other.Reads {
		duplicates, competes := stillCompetes(other, j)
		if !competes || !s.makesFor(r, theirs, read) || !across && !theirs.Shares(read.Check) {
			continue
		}
		if !verified || other.Action.Ruled.Time.After(r.newSince(read)) {
			if err := r.findOtherIDs(ctx, i, theirs); err != nil {
				return err
			}
		}
		c := theirs.CompetitorOf(read, other.Action.ID, records, fact.At)
		if across || !theirs.SameIDs(read.Check) {
			var err error
			if c, err = s.competitorAcross(ctx, r, i, theirs, other.Action.ID); err != nil {
				return err
			}
		}
		c.Open = other.Action.Outcome == evidence.Pending
		if c.Blind && !other.Call.Claimed && !s.deletable(r, read) { // the round's own reads stand in for its baseline
			seen := r.seenBefore(i, other.Call.Decided)
			older := func(id string) bool { return slices.Contains(seen, id) }
			c.Fits, c.Names = slices.DeleteFunc(c.Fits, older), slices.DeleteFunc(c.Names, older)
		}
		if c.Blind && c.Elsewhere && len(other.Reads) == 1 && slices.Contains(read.IDs(records), theirs.ReceiptID) {
			c.Fits = nil // only its receipt ties it to a record, and that names a wrong one
		}
		if verified {
			c = r.asVerified(i, c, theirs, other.Earlier)
		}
		if len(duplicates) > 0 { // it has a record, and gets one of these only if nobody needs it
			c.Fits = slices.DeleteFunc(c.Fits, func(id string) bool { return !slices.Contains(duplicates, id) })
			c.Names, c.Execution = nil, evidence.ExecutionError
		}
		same := theirs.Selection() == read.Selection()
		switch {
		case same:
		case len(c.Names) > 0 && len(r.Action.Observations) == 0: // later, what it names may have gone to another
			c.Fits = c.Names
		case len(c.Fits) > 0:
			found, err := r.findableBy(ctx, theirs, i)
			if err != nil {
				return err
			}
			c.Fits = slices.DeleteFunc(c.Fits, func(id string) bool { return !slices.Contains(found, id) })
		}
		if len(c.Fits) > 0 || same && !verified {
			claims = append(claims, c)
		}
	}
	// One competitor that has no record yet is enough to show that a wrong record may be somebody's.
	needy := func(c outcome.Competitor) bool { return len(c.Fits) == 0 }
	fits := slices.ContainsFunc(claims, func(c outcome.Competitor) bool { return !needy(c) })
	if fits || other.Action.Unsettled() && !slices.ContainsFunc(fact.Competitors, needy) {
		fact.Competitors = append(fact.Competitors, claims...)
	}
	return nil
}

// makesFor reports whether another action's read is of a new record that one of the round's could find.
func (s *Service) makesFor(r *round, theirs, read *outcome.Read) bool {
	return theirs.Creates() && (theirs.Query.Source != "" || theirs.Before.Source != "") && s.shares(r, theirs.Check, read.Check)
}

// seenBefore returns the ids of the records that the ith read had shown before a time.
func (r *round) seenBefore(i int, t time.Time) []string {
	before := slices.DeleteFunc(slices.Clone(r.chain), func(e evidence.Entry) bool { return !e.Time.Before(t) })
	return r.Reads[i].IDs(slices.Concat(recordsRead(before, i)...))
}

// findMissed sets which of the ith read's records each call's first read lacked, if a claim competes for them.
func (r *round) findMissed(i int) {
	fact := &r.facts.Reads[i]
	claimed := r.Call.Claimed || slices.ContainsFunc(fact.Competitors, func(c outcome.Competitor) bool { return c.Claimed })
	if !claimed || len(fact.Competitors) == 0 {
		return
	}
	fact.Missed = missedBy(r.Reads[i], recordsRead(r.chain, i), r.Reads[i].IDs(r.observations[i].Records))
	for j, c := range fact.Competitors {
		fact.Competitors[j].Missed = missedBy(r.others[c.Action].Reads[c.Read], recordsRead(r.chains[c.Action], c.Read), c.Fits)
	}
}

// missedBy returns those of some ids that the first of a read's observations lacks.
func missedBy(read *outcome.Read, observations [][]jsontext.Value, ids []string) []string {
	if len(observations) == 0 {
		return nil
	}
	seen := read.IDs(observations[0])
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return slices.Contains(seen, id) })
}

// overlaps reports whether another action's deadline came after a read may take a record for new.
func (r *round) overlaps(read *outcome.Read, other *ruling.Case) bool {
	return other.Call.Executed.Add(other.Plan.Deadline()).After(r.newSince(read))
}

// stillCompetes reports whether an action's jth read may have made a record that no ruling gives it. If
// its ruling has narrowed that to some possible duplicates, it returns their ids.
func stillCompetes(c *ruling.Case, j int) (duplicates []string, competes bool) {
	if c.Action.Unsettled() || c.Earlier == nil || c.Earlier.Status == evidence.Verified {
		return nil, true
	}
	if i := slices.IndexFunc(c.Earlier.Unsure, func(u outcome.Unsure) bool { return u.Read == j }); i >= 0 {
		return c.Earlier.Unsure[i].IDs, true
	}
	return nil, c.Earlier.Status == evidence.Failed && len(c.Earlier.Records) == 0 // version 1 lists no reads
}

// newSince returns the time from which a read may take a record for new.
func (r *round) newSince(read *outcome.Read) time.Time {
	return cmp.Or(read.BaselineAt(), r.Call.Decided.Add(-read.Lookback()))
}

// asVerified narrows a competitor that has its record already. If its ruling took another than its
// receipt names, it keeps a claim to the named one, unless the two calls may simply have swapped. Only in
// a last read can it answer for a duplicate.
func (r *round) asVerified(i int, c outcome.Competitor, theirs *outcome.Read, ruled *outcome.Ruling) outcome.Competitor {
	holds := func(id string) bool { return slices.Contains(ruled.Records, theirs.Record(id)) }
	c.Verified, c.Names = true, slices.DeleteFunc(c.Names, holds)
	if len(c.Names) > 0 && !r.facts.Last && slices.ContainsFunc(r.Reads[i].IDs(r.observations[i].Records), func(id string) bool {
		return holds(id) && slices.Contains(c.Fits, id)
	}) {
		c.Names = nil
	}
	if !r.facts.Last {
		c.Fits = c.Names
	}
	return c
}

// addMakers adds the reads of another action that may have made a record with the id that the ith
// read's call deletes, or whose baseline lacked that record.
func (s *Service) addMakers(ctx context.Context, r *round, i int, other *ruling.Case) error {
	read, fact := r.Reads[i], &r.facts.Reads[i]
	if !other.Action.Unsettled() && other.Call.Executed.Add(other.Plan.Deadline()).Before(r.Call.Decided) {
		return nil
	}
	records := r.observations[i].Records
	if len(records) == 0 {
		records = read.Listed()
	}
	for j, theirs := range other.Reads {
		if !s.makesFor(r, theirs, read) {
			continue
		}
		listed := theirs.IDs(recorded(other.Action.Observations[j]).Records)
		c := outcome.Competitor{Action: other.Action.ID, Read: j, Decided: other.Call.Decided, Executed: other.Call.Executed, Execution: other.Call.Execution}
		for _, record := range records {
			for _, id := range theirs.IDs([]jsontext.Value{record}) {
				had, equal := theirs.Had(record), theirs.Resembles(record)
				finds := had || slices.Contains(listed, id)
				if !finds && equal {
					found, err := r.findableBy(ctx, theirs, i)
					if err != nil {
						return err
					}
					finds = slices.Contains(found, id)
				}
				// A receipt that came after the deletion began counts even if its call wrote the wrong values.
				namedLater := theirs.ReceiptID == id && other.Call.Executed.After(r.Call.Decided)
				if namedLater || finds && (equal || !had && theirs.BaselineAt().After(r.Call.Decided)) {
					c.Fits = append(c.Fits, id)
				}
			}
		}
		if len(c.Fits) > 0 {
			fact.Competitors = append(fact.Competitors, c)
		}
	}
	return nil
}

// findableBy returns the ids of the records of [round.foundBy].
func (r *round) findableBy(ctx context.Context, theirs *outcome.Read, i int) ([]string, error) {
	records, err := r.foundBy(ctx, theirs, i)
	return theirs.IDs(records), err
}

// foundBy returns the records that another action's query finds in the source of the ith
// read. Whose the records are cannot be told without it, so if it fails, that read has failed.
func (r *round) foundBy(ctx context.Context, theirs *outcome.Read, i int) ([]jsontext.Value, error) {
	records, known := r.found[theirs]
	if known || r.observations[i].Error != "" {
		return records, nil
	}
	r.endTurn()
	records, err := findable(ctx, theirs, r.Reads[i].Source(), r.source)
	if ctx.Err() != nil || errors.Is(err, source.ErrNoTurn) {
		return nil, cmp.Or(ctx.Err(), err)
	}
	if err != nil {
		return nil, r.note(i, &answer{err: err})
	}
	r.found[theirs] = keep(theirs.Check, records)
	return r.found[theirs], nil
}

// findable returns the records that another action's own query finds in a source of its system.
func findable(ctx context.Context, read *outcome.Read, name string, run readFunc) ([]jsontext.Value, error) {
	q := read.Query
	if q.Source == "" {
		q = read.Before
	}
	if q.Source == "" {
		return nil, read.Err
	}
	q.Source = name
	return run(ctx, q)
}

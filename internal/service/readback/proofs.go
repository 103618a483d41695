package readback

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/outcome"
	"github.com/deed/deed/internal/core/outcome/ruling"
	"github.com/deed/deed/internal/storage/store"
)

func (s *Service) tag(r outcome.Record) evidence.Tag {
	return s.ledger.Key().Tag("record", r.Source, r.Kind, r.ID)
}

// aliases returns the names, less the id, that the checks of some kinship give a check's records. Two sources
// can show one database, a kind can be written with or without its schema, and a view shows its table.
func (s *Service) aliases(check *outcome.Check, k kinship) (names []outcome.Record) {
	if k == oneKind {
		names = append(names, check.Record(""))
	}
	for _, other := range s.checksThat(func(c *outcome.Check) bool { return c.Creates() && s.kinship(c, check) == k }) {
		if name := other.Record(""); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if _, kind, qualified := strings.Cut(check.Kind(), "."); qualified && k == oneKind && !s.meansAnother(check, kind) {
		names = append(names, outcome.Record{Source: check.Source(), Kind: kind}) // as version 1 of the rules named it
	}
	return names
}

// proofs returns what a record has been taken to prove, under any of its names.
func (s *Service) proofs(reader store.Reader, check *outcome.Check, id string) ([]store.Proof, error) {
	return s.proofsUnder(reader, s.aliases(check, oneKind), id)
}

// proofsFor is [Service.proofs] for each of a round's records, whose aliases it works out once.
func (s *Service) proofsFor(reader store.Reader, r *round, key proofKey) ([]store.Proof, error) {
	of := aliasKey{r.Reads[key.read].Check, key.kinship}
	names, known := r.aliases[of]
	if !known {
		names = s.aliases(of.check, of.kinship)
		r.aliases[of] = names
	}
	return s.proofsUnder(reader, names, key.id)
}

func (s *Service) proofsUnder(reader store.Reader, aliases []outcome.Record, id string) (found []store.Proof, err error) {
	for _, name := range aliases {
		name.ID = id
		proof, err := reader.Proof(s.tag(name))
		if err != nil {
			return nil, err
		}
		if proof.Action != "" {
			found = append(found, proof)
		}
	}
	return found, nil
}

// meansAnother reports whether a check's kind is that of another table when it lacks its schema.
func (s *Service) meansAnother(check *outcome.Check, kind string) bool {
	return len(s.checksThat(func(c *outcome.Check) bool {
		return c.Source() == check.Source() && c.Kind() == kind && c.MayDiffer(check) && s.kinship(c, check) == apart
	})) > 0
}

// findTaken sets which of a read's records other actions have used, and notes those actions.
func (s *Service) findTaken(reader store.Reader, r *round, i int, reach reach) error {
	read, fact := r.Reads[i], &r.facts.Reads[i]
	records := r.observations[i].Records
	if read.Gone() && !read.BaselineAt().IsZero() {
		records = read.Listed()
	}
	if read.Creates() {
		records = read.WithDeleted(records, fact.Others)
	}
	if read.Creates() && len(fact.Competitors) > 0 { // they may want a record of the baseline
		records = slices.Concat(records, slices.DeleteFunc(slices.Clone(read.Listed()), func(record jsontext.Value) bool {
			id := cmp.Or(read.IDs([]jsontext.Value{record})...)
			wanted := slices.ContainsFunc(fact.Competitors, func(c outcome.Competitor) bool { return slices.Contains(c.Fits, id) })
			return !wanted || slices.Contains(read.IDs(records), id)
		}))
	}
	for _, record := range records {
		for _, id := range read.IDs([]jsontext.Value{record}) {
			owner, err := s.ownerOf(reader, r, i, id, record)
			if err != nil {
				return err
			}
			if owner == "" || slices.Contains(fact.Taken, id) {
				continue
			}
			fact.Taken = append(fact.Taken, id)
			if reach >= byID && read.Creates() && read.Resembles(record) {
				if err := s.addOwner(reader, r, i, owner, record); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// ownerOf returns the other action that a record of the ith read proves, or "".
func (s *Service) ownerOf(reader store.Reader, r *round, i int, id string, record jsontext.Value) (string, error) {
	for k := oneKind; k >= r.least(); k-- {
		proofs, err := s.proofsFor(reader, r, proofKey{i, id, k})
		if err != nil {
			return "", err
		}
		r.proofs[proofKey{i, id, k}] = proofs
		proves := s.stillProves
		if k == inDoubt {
			proves = s.mayProve
		}
		for _, proof := range proofs {
			if taken, err := proves(reader, r, r.Reads[i], proof, record); taken || err != nil {
				return proof.Action, err
			}
		}
	}
	return "", nil
}

// addOwner describes the action whose ruling took a record that the ith read fits.
func (s *Service) addOwner(reader store.Reader, r *round, i int, action string, record jsontext.Value) error {
	read, fact := r.Reads[i], &r.facts.Reads[i]
	owner, err := r.other(s, reader, action)
	if err != nil || owner == nil {
		return err
	}
	var best outcome.Competitor
	id := read.IDs([]jsontext.Value{record})
	for _, theirs := range owner.Reads {
		if theirs.Creates() && s.shares(r, theirs.Check, read.Check) && len(best.Fits) == 0 {
			best = theirs.Competitor(action, []jsontext.Value{record}, fact.At)
			if theirs.Resembles(record) {
				best.Fits = id // its ruling has settled that the record was new
			}
			best.Apart = theirs.Form() == read.Form() && theirs.Selection() != read.Selection()
			if best.Spare, err = s.hasSpare(reader, read, theirs, fact.At); err != nil {
				return err
			}
		}
	}
	if best.Action != "" {
		best.Held, best.Failed = id, owner.Action.Reason == string(outcome.Uncheckable)
		fact.Owners = append(fact.Owners, best)
	}
	return nil
}

// hasSpare reports whether another action may have made a record of a read's baseline that no ruling has taken.
func (s *Service) hasSpare(reader store.Reader, read, theirs *outcome.Read, at time.Time) (bool, error) {
	for _, id := range theirs.Possible(read.Listed(), at) {
		if proofs, err := s.proofs(reader, read.Check, id); err != nil || len(proofs) == 0 {
			return err == nil, err
		}
	}
	return false, nil
}

// findReused sets which records that look like those of the ith read's baseline may be new ones. They
// are those that a writer deletes, unless a ruling since then has taken the id.
func (s *Service) findReused(reader store.Reader, r *round, i int) error {
	read, fact := r.Reads[i], &r.facts.Reads[i]
	for _, id := range r.lookalikes[i] {
		deleter := slices.IndexFunc(fact.Writers, func(w outcome.Writer) bool { return w.Deletes && slices.Contains(w.IDs, id) })
		if deleter < 0 || slices.Contains(read.IDs(r.observations[i].Records), id) {
			continue
		}
		proofs, err := s.proofs(reader, read.Check, id)
		if err != nil {
			return err
		}
		anothers := false
		for _, proof := range proofs {
			owner, err := reader.Action(proof.Action)
			if err != nil {
				return err
			}
			anothers = anothers || owner.Time.After(fact.Writers[deleter].Since) && owner.Time.After(r.Call.Decided)
		}
		// That call may have come after a second deletion, so only the search for a duplicate stops here.
		if !anothers || !r.facts.Last {
			fact.Reused = append(fact.Reused, id)
		}
	}
	return nil
}

// findVanished looks through the earlier reads of a creation that has no ruling yet, and the baselines
// of later ones, for a record that may have been its own and has gone or changed since.
func (s *Service) findVanished(reader store.Reader, r *round, i int, others []*ruling.Case) error {
	read, fact := r.Reads[i], &r.facts.Reads[i]
	if r.Earlier != nil {
		return nil
	}
	var seen, missed []string
	see := func(records []jsontext.Value) {
		possible := read.Possible(records, fact.At)
		missed = append(missed, slices.DeleteFunc(slices.Clone(seen), func(id string) bool { return slices.Contains(possible, id) })...)
		seen = slices.Compact(slices.Sorted(slices.Values(append(seen, possible...))))
	}
	for _, records := range recordsRead(r.chain, i) {
		see(records)
	}
	for _, other := range others {
		for _, theirs := range other.Reads {
			if theirs.Creates() && theirs.BaselineAt().After(r.Call.Decided) && theirs.Shares(read.Check) && theirs.Selection() == read.Selection() {
				seen = append(seen, read.Possible(theirs.Listed(), fact.At)...)
			}
		}
	}
	see(r.observations[i].Records)
	// Another check may keep too little of a record to show whose it is, but the receipt says so.
	present := withID(read, r.observations[i].Records, read.ReceiptID)
	gone := func(s outcome.Sighting) bool {
		sighted := withID(read, s.Records, read.ReceiptID)
		return sighted != nil && (present == nil || !outcome.SameCreation(read.CreationOf(sighted), read.CreationOf(present)))
	}
	if withID(read, read.Listed(), read.ReceiptID) == nil && slices.ContainsFunc(fact.Sightings, gone) {
		missed = append(missed, read.ReceiptID)
	}
	for _, id := range missed {
		proofs, err := s.proofs(reader, read.Check, id)
		if err != nil {
			return err
		}
		// An id may be used again, so a ruling that took it clears only a call that claims no record.
		if len(proofs) == 0 || r.Call.Execution != evidence.ExecutionError {
			fact.Vanished = id
			break
		}
	}
	return nil
}

// stillProves reports whether a proof of another action is of this very record. It is not if the id
// has been used again since, as SQLite does after a delete.
func (s *Service) stillProves(reader store.Reader, r *round, read *outcome.Read, proof store.Proof, record jsontext.Value) (bool, error) {
	if proof.Action == r.Action.ID {
		return false, nil
	}
	if read.Gone() {
		return s.madeAgain(reader, r, read, proof, record)
	}
	owner, err := reader.Action(proof.Action)
	if err != nil || owner.Executed.After(r.Call.Decided) {
		return owner.Executed.After(r.Call.Decided), err
	}
	created, added := read.Created(record), read.Added(record)
	if !added && created.Before(owner.Executed.Add(-2*time.Second)) {
		return true, nil
	}
	c, chain, err := s.open(reader, proof.Action)
	if err != nil && !errors.Is(err, ruling.ErrMissing) {
		return false, err
	}
	// The same source had shown it to the owner, and then the baseline lacked it.
	id := read.IDs([]jsontext.Value{record})[0]
	if added && proof.Record == s.tag(read.Record(id)) && slices.ContainsFunc(chain, func(e evidence.Entry) bool {
		ruled, _ := e.Body.(evidence.Ruled)
		return e.Time.Before(read.BaselineAt()) && slices.Contains(slices.Concat(ruled.Records, ruled.Surplus), proof.Record)
	}) {
		return false, nil
	}
	// Or the owner had ended, the baseline lacked the record, and it is as only this call expects.
	fits := func(read *outcome.Read) bool {
		return len(read.Possible([]jsontext.Value{record}, read.BaselineAt())) > 0
	}
	if added && len(c.Reads) > 0 && fits(read) && !slices.ContainsFunc(c.Reads, fits) && !slices.ContainsFunc(c.Reads, (*outcome.Read).Dated) {
		return false, nil
	}
	// Or the owner's record had another time of creation. This is stricter than [outcome.SameCreation], since a
	// record that is taken can leave the call absent. One that is a whole second apart is doubted for its past.
	for i, theirs := range c.Reads {
		if then := createdFor(c, i, id); theirs.Shares(read.Check) && !then.IsZero() && !created.IsZero() {
			return then.Sub(created).Abs() < time.Second, nil
		}
	}
	return true, nil
}

// madeAgain reports whether a proof is of a new record with the id of one that a deletion's baseline
// has. It is not enough that the owner ended after that baseline, for the record may be the owner's own.
func (s *Service) madeAgain(reader store.Reader, r *round, read *outcome.Read, proof store.Proof, record jsontext.Value) (bool, error) {
	owner, err := r.other(s, reader, proof.Action)
	if err != nil || owner == nil || owner.Action.Ruled.Time.Before(r.Call.Decided) {
		return false, err
	}
	return slices.ContainsFunc(owner.Reads, func(theirs *outcome.Read) bool {
		if !theirs.Creates() || !s.shares(r, theirs.Check, read.Check) || theirs.BaselineAt().IsZero() {
			return false
		}
		// Either the record had gone when the owner's baseline was read, or that has the old record too.
		return theirs.BaselineAt().After(r.Action.Planned.Time) || slices.ContainsFunc(theirs.Listed(), func(old jsontext.Value) bool {
			return bytes.Equal(read.Keep(old), record)
		})
	}), nil
}

package readback

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/connector/sqlconn"
	"github.com/deed/deed/internal/core/outcome"
	"github.com/deed/deed/internal/core/outcome/ruling"
	"github.com/deed/deed/internal/storage/store"
)

// A kinship says whether two checks read the same records.
type kinship int

const (
	apart kinship = iota
	inDoubt
	oneKind
)

// originLife is how long a database's word on a statement is taken, since a view can be redefined.
const originLife = time.Minute

type originKey struct{ source, statement, column string }

type knownOrigin struct {
	sqlconn.Origin
	at time.Time
}

func originKeyOf(c *outcome.Check) originKey {
	return originKey{c.Source(), c.Target().SQL, c.IDColumn()}
}

func (s *Service) originOf(c *outcome.Check) knownOrigin {
	stored, _ := s.origins.Load(originKeyOf(c))
	known, _ := stored.(knownOrigin)
	return known
}

// learnOrigins asks the database which tables are behind a check and those that it may share records with.
// If it does not answer, what it said last stands.
func (s *Service) learnOrigins(ctx context.Context, check *outcome.Check) {
	if check.Target().SQL == "" {
		return
	}
	others := s.checksThat(func(c *outcome.Check) bool { return check.MayShare(c) || check.MayDiffer(c) })
	if len(others) == 0 {
		return
	}
	for _, c := range append(others, check) {
		if s.now().Sub(s.originOf(c).at) < originLife {
			continue
		}
		if origin, err := s.sources.Origin(ctx, c.Source(), c.Target().SQL, c.IDColumn()); err == nil {
			s.origins.Store(originKeyOf(c), knownOrigin{origin, s.now()})
		}
	}
}

// checksThat returns some checks of the current policy.
func (s *Service) checksThat(wanted func(*outcome.Check) bool) (checks []*outcome.Check) {
	for _, plan := range s.policy.Load().Outcomes() {
		for _, c := range plan.Checks() {
			if wanted(c) {
				checks = append(checks, c)
			}
		}
	}
	return checks
}

// kinship does no I/O, and goes by what [Service.learnOrigins] has learned.
func (s *Service) kinship(a, b *outcome.Check) kinship {
	shares := a.Shares(b)
	if shares && !a.MayDiffer(b) {
		return oneKind
	}
	if !shares && !a.MayShare(b) {
		return apart
	}
	x, y := s.originOf(a), s.originOf(b)
	known := x.Table != "" && y.Table != ""
	// Two partitions of one table may each have an id.
	nested := x.Table == y.Table || x.Table == y.Root || x.Root == y.Table
	switch {
	case known && x.Root != y.Root:
		return apart
	case shares, known && nested && x.Column != "" && x.Column == y.Column:
		return oneKind
	case a.Alike(b) || known && nested:
		return inDoubt
	}
	return apart
}

// shares reports whether a round takes two checks to read the same records.
func (s *Service) shares(r *round, a, b *outcome.Check) bool { return s.kinship(a, b) >= r.least() }

// least returns the least kinship at which the round takes two kinds for one.
func (r *round) least() kinship {
	if r.asOneKind {
		return inDoubt
	}
	return oneKind
}

// otherKinds returns the checks that a round takes to read a check's records under another name.
func (s *Service) otherKinds(r *round, check *outcome.Check) []*outcome.Check {
	return s.checksThat(func(c *outcome.Check) bool { return c.MayShare(check) && s.shares(r, c, check) })
}

// deletable reports whether some check, under any name, is of a call that deletes a read's records. A deletion
// expects nothing, so on an API it is in doubt with every path. There only the calls that it has had count.
func (s *Service) deletable(r *round, read *outcome.Read) bool {
	return read.Deletable() || slices.ContainsFunc(s.otherKinds(r, read.Check), func(c *outcome.Check) bool {
		return c.Gone() && c.Target().SQL != ""
	})
}

// altered reports whether some check, under any name in a database, may be of a call that updates or deletes
// a read's records.
func (s *Service) altered(read *outcome.Read) bool {
	return read.Altered() || len(s.checksThat(func(c *outcome.Check) bool {
		if c.Creates() || c.Target().SQL == "" || !c.MayShare(read.Check) {
			return false
		}
		return s.originOf(c).at.IsZero() || s.kinship(c, read.Check) != apart
	})) > 0
}

// mayBeRepaired reports whether a later call may have put a wrong new record of a read right.
func (s *Service) mayBeRepaired(r *round, read *outcome.Read) bool {
	updates := func(c *outcome.Check) bool { return !c.Creates() && !c.Gone() }
	return read.Creates() && (read.Overwritten() || slices.ContainsFunc(s.otherKinds(r, read.Check), updates))
}

// dependsOnKinds reports whether a result could be another if the kinds in doubt were one.
func (s *Service) dependsOnKinds(r *round, result outcome.Ruling) bool {
	return result.Status != evidence.Pending && slices.ContainsFunc(r.Reads, func(read *outcome.Read) bool {
		return len(s.checksThat(func(c *outcome.Check) bool {
			matters := result.Status == evidence.Mismatch || read.Creates() && !c.Gone()
			return matters && s.kinship(c, read.Check) == inDoubt
		})) > 0
	})
}

// classifyEitherWay adds the facts as they are if the kinds in doubt are one, and rules on both sets.
func (s *Service) classifyEitherWay(ctx context.Context, reader store.Reader, r *round) (outcome.Ruling, error) {
	facts := slices.Clone(r.facts.Reads)
	for i, fact := range facts {
		r.facts.Reads[i].Others = outcome.Others{Zone: fact.Zone}
	}
	r.asOneKind = true
	if _, err := s.classifyAmongOthers(ctx, reader, r); err != nil {
		return outcome.Ruling{}, err
	}
	for i, fact := range r.facts.Reads {
		if !reflect.DeepEqual(fact.Others, facts[i].Others) {
			facts[i].AsOneKind = &fact.Others
		}
	}
	r.facts.Reads = facts
	return r.Classify(r.observations, r.facts), nil
}

// mayProve reports whether a proof under a kind in doubt may be of one of a read's records. It may if its
// call ran at about that time, expects what the record has, and saw no other time of creation.
func (s *Service) mayProve(reader store.Reader, r *round, read *outcome.Read, proof store.Proof, record jsontext.Value) (bool, error) {
	if proof.Action == r.Action.ID || !read.Creates() {
		return false, nil
	}
	owner, err := r.other(s, reader, proof.Action)
	if err != nil || owner == nil || !r.overlaps(read, owner) {
		return false, err
	}
	id := read.IDs([]jsontext.Value{record})[0]
	for i, theirs := range owner.Reads {
		if s.kinship(theirs.Check, read.Check) != inDoubt || !theirs.Resembles(record) {
			continue
		}
		if outcome.SameCreation(createdFor(owner, i, id), read.Created(record)) {
			return true, nil
		}
	}
	return false, nil
}

// createdFor returns the time of creation that an action's ith read last saw in a record, or the zero time.
func createdFor(c *ruling.Case, i int, id string) time.Time {
	for _, record := range recorded(c.Action.Observations[i]).Records {
		if slices.Contains(c.Reads[i].IDs([]jsontext.Value{record}), id) {
			return c.Reads[i].Created(record)
		}
	}
	return time.Time{}
}

// competitorAcross describes a read of another kind, or with other ids, to the ith read. The two may give a record's fields
// other names, so it is judged by what its own query finds.
func (s *Service) competitorAcross(ctx context.Context, r *round, i int, theirs *outcome.Read, action string) (outcome.Competitor, error) {
	read, records, at := r.Reads[i], r.observations[i].Records, r.facts.Reads[i].At
	if s.kinship(theirs.Check, read.Check) == inDoubt && !slices.ContainsFunc(records, theirs.Resembles) {
		return theirs.Competitor(action, nil, at), nil
	}
	found, err := r.foundBy(ctx, theirs, i)
	ids := read.IDs(slices.Concat(records, read.Listed()))
	found = slices.DeleteFunc(slices.Clone(found), func(record jsontext.Value) bool {
		return !overlap(theirs.IDs([]jsontext.Value{record}), ids)
	})
	return theirs.Competitor(action, found, at), err
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(id string) bool { return slices.Contains(b, id) })
}

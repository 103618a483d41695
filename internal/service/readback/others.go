package readback

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/outcome"
	"github.com/deed/deed/internal/core/outcome/ruling"
	"github.com/deed/deed/internal/storage/store"
)

// A reach is how far a round looks for other actions on its records. Each takes in the one before,
// and a round goes on to the next only while its ruling would accuse somebody.
type reach int

const (
	byKey      reach = iota // those that find records by the same values, or by a query of another form
	byID                    // those that find one of the records by its id
	everywhere              // every unsettled action, whatever it finds records by
)

const (
	// A record's history is followed through this many settled actions on each side of an action.
	earlierWriters, laterWriters = 10, 50
	// mostCreations is how many creations on each side of an update or a deletion are looked through.
	mostCreations = 200
	// mostFailed is how many failed actions are looked through for one that no key leads to.
	mostFailed = 1000
)

// findOthers sets what other actions have to do with a round's ith read, apart from their rulings.
func (s *Service) findOthers(ctx context.Context, reader store.Reader, r *round, i int, reach reach) error {
	read, records, fact := r.Reads[i], r.observations[i].Records, &r.facts.Reads[i]
	ids := read.IDs(records)
	onlyNamed := len(ids) == 1 && ids[0] == read.ReceiptID && !s.knownByOtherIDs(read.Check, r.least())
	if read.Creates() && reach == byKey && !s.mayHaveReusedID(r, i) && (len(ids) == 0 || onlyNamed) {
		return nil // there is nothing to share out
	}
	deletable := s.deletable(r, read)
	// Whether a record with an id from the baseline is new depends on who deleted that id.
	sought := slices.DeleteFunc(slices.Clone(r.lookalikes[i]), func(id string) bool { return !deletable && !slices.Contains(ids, id) })
	if reach >= byID {
		sought = slices.Concat([]string{read.ReceiptID}, ids, r.lookalikes[i], read.Lookalikes(read.Listed()))
	}
	if !read.Creates() { // another query may lead to the same records
		sought = slices.Concat(sought, ids, read.IDs(read.Listed()))
	}
	keys := map[evidence.Tag]string{} // with the id that each stands for
	for _, check := range append(s.otherKinds(r, read.Check), read.Check) {
		keys[s.key(check.KeyOf(read.KeyValues()...))] = ""
		for _, id := range sought[:min(len(sought), outcome.MostKeys)] {
			if id != "" {
				keys[s.key(check.KeyOf(id))] = id
			}
		}
	}
	others, err := s.othersAt(reader, r, read, keys, reach)
	if err != nil {
		return err
	}

	fact.Others = outcome.Others{Zone: fact.Zone, Deletable: deletable && read.Creates() && !read.Deletable()}
	s.addWriters(r, i, others, keys)
	if err := s.findReused(reader, r, i); err != nil {
		return err
	}
	if read.Creates() && reach >= byID {
		if err := s.findVanished(reader, r, i, others); err != nil {
			return err
		}
	}
	for _, other := range others {
		switch {
		case read.Gone():
			err = s.addMakers(ctx, r, i, other)
		case read.Creates() && len(ids) > 0 && !r.repeats(i):
			err = s.addCompetitors(ctx, r, i, other)
		}
		if err != nil {
			return err
		}
	}
	if read.Creates() {
		r.findMissed(i)
	}
	return nil
}

// mayHaveReusedID reports whether a record that the ith read takes for old may be a new one.
func (s *Service) mayHaveReusedID(r *round, i int) bool {
	return len(r.lookalikes[i]) > 0 && s.deletable(r, r.Reads[i])
}

// repeats reports whether the ith read shows the same as the one before it, as the items of a list
// often do. The classifier shares their records out together, so it needs their competitors once.
func (r *round) repeats(i int) bool {
	same := func(a, b jsontext.Value) bool { return bytes.Equal(a, b) }
	return i > 0 && r.Reads[i-1].Err == nil && r.Reads[i].Check == r.Reads[i-1].Check && r.Reads[i].Selection() == r.Reads[i-1].Selection() &&
		r.observations[i-1].Error == "" && slices.EqualFunc(r.observations[i].Records, r.observations[i-1].Records, same)
}

// addWriters adds the other actions that change the ith read's records, and what the baselines of any
// of them showed of those records.
func (s *Service) addWriters(r *round, i int, others []*ruling.Case, keys map[evidence.Tag]string) {
	read, fact := r.Reads[i], &r.facts.Reads[i]
	ids := read.IDs(r.observations[i].Records)
	switch {
	case !read.Creates():
		ids = append(ids, read.IDs(read.Listed())...)
	case read.ReceiptID != "":
		ids = append(ids, read.ReceiptID)
	}
	if !read.Creates() && len(ids) == 0 {
		ids = read.KeyValues() // one of them may be the id of a record that has gone
	}
	for _, other := range others {
		began, a := r.earliest(read, other), other.Action
		over := !a.Unsettled() && a.Ruled.Time.Before(began)
		for _, theirs := range other.Reads {
			if theirs.Err != nil || !s.shares(r, theirs.Check, read.Check) || theirs.Creates() && read.Creates() {
				continue
			}
			if seen, ok := theirs.Sighting(read, ids); ok && seen.At.After(began) {
				fact.Sightings = append(fact.Sightings, seen)
			}
			if w, ok := theirs.Replacement(a.ID, read); ok {
				fact.Writers = append(fact.Writers, w)
			}
			id, found := keys[s.key(theirs.Key())]
			found = found || slices.ContainsFunc(theirs.Keys(), func(key []string) bool {
				_, sought := keys[s.key(key)]
				return sought
			})
			spared := theirs.Gone() && len(other.Reads) == 1 && a.Outcome == evidence.Mismatch // its record outlasted its deadline
			if !found || over || spared || theirs.Creates() {
				continue
			}
			w := theirs.Writer(a.ID, read, a.Unsettled())
			if len(w.IDs) == 0 && id != "" {
				w.IDs = []string{id}
			}
			fact.Writers = append(fact.Writers, w)
		}
	}
	if !read.Creates() && !read.Gone() && r.Earlier == nil {
		for _, records := range recordsRead(r.chain, i) {
			if len(records) > 0 && len(fact.Writers) > 0 || slices.ContainsFunc(records, read.Resembles) {
				fact.Sightings = append(fact.Sightings, outcome.Sighting{Same: true, Records: records})
			}
		}
	}
	slices.SortStableFunc(fact.Sightings, func(a, b outcome.Sighting) int { return a.At.Compare(b.At) })
}

// earliest returns when the round's call may have begun, as against another. A claim comes some time
// after its call, but unless it gives a time, each agent is taken to report its own calls in order.
func (r *round) earliest(read *outcome.Read, other *ruling.Case) time.Time {
	if r.Call.Claimed && (other.Action.Agent != r.Action.Agent || !r.Call.Ran.IsZero() && r.Call.Ran.Before(other.Call.Decided)) {
		return r.Call.Decided.Add(-read.Lookback())
	}
	return r.Call.Decided
}

// othersAt returns the other actions that a read must take into account, in the order of their ids.
func (s *Service) othersAt(reader store.Reader, r *round, read *outcome.Read, keys map[evidence.Tag]string, reach reach) ([]*ruling.Case, error) {
	var ids []string
	since := r.Call.Decided.Add(-2*r.Plan.Deadline() - time.Hour)
	for key, id := range keys {
		open, err := reader.UnsettledByKey(key, since)
		if err != nil {
			return nil, err
		}
		around, err := reader.AroundKey(key, since, r.Call.Decided, earlierWriters, laterWriters)
		if err == nil && read.Creates() && id == "" && !r.facts.Last && reach == byKey {
			around, err = r.stillConcerned(reader, around)
		}
		if err != nil {
			return nil, err
		}
		ids = slices.Concat(ids, open, around)
	}
	varied := read.Varied() || slices.ContainsFunc(s.otherKinds(r, read.Check), (*outcome.Check).Creates)
	if read.Creates() && varied || reach == everywhere && (read.Creates() || read.Gone()) {
		more, err := s.otherForms(reader, r, read, reach == everywhere)
		if err != nil {
			return nil, err
		}
		ids = append(ids, more...)
	}
	if s.knownByOtherIDs(read.Check, r.least()) {
		more, err := s.recentCreations(reader, r, read)
		if err != nil {
			return nil, err
		}
		ids = append(ids, more...)
	}
	if !read.Creates() && reach == everywhere {
		since := r.Call.Decided
		if read.Gone() || r.Call.Claimed {
			since = since.Add(-max(2*r.Plan.Deadline(), read.Lookback()))
		}
		checks := []*outcome.Check{read.Check}
		if read.Target().SQL != "" { // see [Service.altered]
			checks = append(checks, s.otherKinds(r, read.Check)...)
		}
		more, err := s.creationsAround(reader, r, checks, since)
		if err != nil {
			return nil, err
		}
		ids = append(ids, more...)
	}
	return s.openOthers(reader, r, ids)
}

// creationsAround returns the actions on each side of the round's that make records of some checks' kinds.
func (s *Service) creationsAround(reader store.Reader, r *round, checks []*outcome.Check, since time.Time) (ids []string, err error) {
	for _, check := range checks {
		more, err := reader.AroundKey(s.creationsKey(check), since, r.Call.Decided, mostCreations, mostCreations)
		if err != nil {
			return nil, err
		}
		ids = append(ids, more...)
	}
	return ids, nil
}

// openOthers opens each of some actions once, in the order of their ids, except the round's own and the erased.
func (s *Service) openOthers(reader store.Reader, r *round, ids []string) (others []*ruling.Case, err error) {
	slices.Sort(ids)
	for _, id := range slices.DeleteFunc(slices.Compact(ids), func(id string) bool { return id == r.Action.ID }) {
		other, err := r.other(s, reader, id)
		if err != nil {
			return nil, err
		}
		if other != nil {
			others = append(others, other)
		}
	}
	return others, nil
}

// stillConcerned returns those of some actions that may have made a record which no ruling gives them:
// the failed ones, and the others that ran lately.
func (r *round) stillConcerned(reader store.Reader, ids []string) (found []string, err error) {
	for _, id := range ids {
		if id == r.Action.ID {
			continue
		}
		a, err := reader.Action(id)
		if err != nil {
			return nil, err
		}
		if a.Outcome == evidence.Failed || a.Executed.Add(r.Plan.Deadline()).After(r.Call.Decided) {
			found = append(found, id)
		}
	}
	return found, nil
}

// recordsRead returns the records of each observation that an action's ith read has had, unless it failed.
func recordsRead(chain []evidence.Entry, i int) (reads [][]jsontext.Value) {
	for _, e := range chain {
		if observed, ok := e.Body.(evidence.Observed); ok && observed.Check == i {
			if o := recorded(e); o.Error == "" {
				reads = append(reads, o.Records)
			}
		}
	}
	return reads
}

// recorded returns the payload of an observation. A read that could not be made has none.
func recorded(e evidence.Entry) (o ruling.Observation) {
	_ = json.Unmarshal(e.Payload(evidence.PayloadObservation), &o) // it is missing or well formed
	return o
}

// other opens another action once in a round. It returns nil for one that has been erased.
func (r *round) other(s *Service, reader store.Reader, id string) (*ruling.Case, error) {
	c, opened := r.others[id]
	if opened {
		return c, nil
	}
	c, chain, err := s.open(reader, id)
	if errors.Is(err, ruling.ErrMissing) {
		c, err = nil, nil
	}
	r.others[id], r.chains[id] = c, chain
	return c, err
}

// A form is what is remembered of an unsettled action's creates, so that a backlog is not opened
// again for each ruling.
type form struct {
	check           *outcome.Check
	form, selection string
}

const maxForms = 200_000

type forms struct {
	mu       sync.Mutex
	byAction map[string][]form
}

func (f *forms) get(action string) ([]form, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	found, ok := f.byAction[action]
	return found, ok
}

func (f *forms) put(action string, found []form) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.byAction == nil || len(f.byAction) >= maxForms {
		f.byAction = map[string][]form{}
	}
	f.byAction[action] = found
}

// otherForms returns the unsettled and the failed actions that may make a read's records, although no key says so.
func (s *Service) otherForms(reader store.Reader, r *round, read *outcome.Read, all bool) (found []string, err error) {
	open, err := reader.Unsettled()
	if err != nil {
		return nil, err
	}
	// With a baseline, only an action that has had to wait can have seen a competitor fail.
	if all || len(r.Action.Observations) > 0 || read.BaselineAt().IsZero() {
		failed, err := reader.Index().Actions(store.Filter{Outcome: evidence.Failed, Since: r.newSince(read).Add(-2 * r.Plan.Deadline())}, mostFailed)
		if err != nil {
			return nil, err
		}
		for _, a := range failed {
			open = append(open, a.ID)
		}
	}
	own := form{form: read.Form(), selection: read.Selection()}
	for _, id := range open {
		theirs, known := s.forms.get(id)
		if !known {
			other, err := r.other(s, reader, id)
			if err != nil {
				return nil, err
			}
			theirs = s.formsOf(other)
		}
		if slices.ContainsFunc(theirs, func(f form) bool {
			return s.shares(r, f.check, read.Check) && (all || f.form != own.form || f.selection == own.selection)
		}) {
			found = append(found, id)
		}
	}
	return found, nil
}

func (s *Service) formsOf(c *ruling.Case) (all []form) {
	if c == nil {
		return nil
	}
	lasting := true
	for _, read := range c.Reads {
		if read.Creates() {
			all = append(all, form{read.Check, read.Form(), read.Selection()})
			lasting = lasting && (read.Before.Source != "" || c.Action.Finished())
		}
	}
	if lasting { // otherwise a receipt may yet change what it reads
		s.forms.put(c.Action.ID, all)
	}
	return all
}

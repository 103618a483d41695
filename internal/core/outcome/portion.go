package outcome

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/deed/deed/evidence"
)

// A portion is one read's part in the sharing of an action's new records.
type portion struct {
	*sharing
	me      *Competitor
	records []candidate // that it may have made, and that no ruling on another action has used
	held    []string    // by the action's earlier ruling
}

// portions shares out the records of an action's reads with creates, and returns each one's part.
// Reads of one kind are shared together, because each needs a record of its own.
func portions(in Input, deadline time.Time) []portion {
	all := make([]portion, len(in.Reads))
	var firsts []*Read // of each kind
	for i, r := range in.Reads {
		reading := in.Readings[i]
		if r.creates == nil || r.Err != nil || reading.Error != "" {
			continue
		}
		var s *sharing
		if j := slices.IndexFunc(firsts, func(other *Read) bool { return other.Shares(r.Check) && other.schema == r.schema }); j >= 0 {
			s = all[firsts[j].index].sharing
		} else {
			firsts = append(firsts, r)
			s = &sharing{rank: map[string]int{}, failed: map[string]bool{}, used: map[string]bool{}, held: map[string]bool{}, awaited: func(c *Competitor) bool {
				return c.Execution == evidence.ExecutionRunning && reading.At.Before(later(deadline, r.due(c, deadline)))
			}}
		}
		all[i] = r.join(s, reading, in.Earlier)
	}
	for _, r := range firsts {
		all[r.index].share()
	}
	return all
}

// join adds a read, its records and its competitors to a sharing.
func (r *Read) join(s *sharing, reading Reading, earlier *Ruling) portion {
	p := portion{sharing: s, held: r.among(cmp.Or(earlier, &Ruling{}).Records)}
	for _, id := range p.held {
		s.held[id] = true
	}
	for _, c := range reading.Competitors {
		s.addCompetitor(c)
	}
	if earlier == nil {
		reading.Records = r.WithDeleted(reading.Records, reading.Others)
	}
	records := r.newRecords(reading, p.held)
	p.me = r.ownClaim(records, p.held, earlier)
	p.me.Missed = reading.Missed
	s.own = append(s.own, p.me)
	r.markUsed(p, reading)
	p.records = r.freeRecords(records, reading, s.used)
	p.rankRecords()
	return p
}

// addCompetitor merges what several reads of one action have found of the same competitor.
func (s *sharing) addCompetitor(c Competitor) {
	i := slices.IndexFunc(s.competitors, func(known *Competitor) bool { return known.Action == c.Action && known.Read == c.Read })
	if i < 0 {
		s.competitors = append(s.competitors, &c)
		return
	}
	known := s.competitors[i]
	known.Fits = slices.Concat(known.Fits, c.Fits)
	known.Names = slices.Concat(known.Names, c.Names)
	known.Missed = slices.Concat(known.Missed, c.Missed)
}

// ownClaim returns how the read competes for its new records.
func (r *Read) ownClaim(records []candidate, held []string, earlier *Ruling) *Competitor {
	me := new(r.claim(records))
	if len(held) > 0 {
		return me
	}
	namedInDoubt := func(c candidate) bool { return r.names[c.id] && c.age == unknownAge && len(c.differences) == 0 }
	if slices.ContainsFunc(records, namedInDoubt) {
		me.Fits = me.Names // other actions leave it the named record, so it must leave them the rest
	}
	if earlier != nil && earlier.Status != evidence.Failed {
		me.Execution = evidence.ExecutionError // an open action is likelier to have made a record than one already ruled on
	}
	return me
}

// markUsed notes the records that belong to actions which have their rulings.
func (r *Read) markUsed(p portion, reading Reading) {
	// An action may have been verified by an equal record before the source showed the one that it names.
	for _, c := range reading.Competitors {
		for _, id := range c.Names {
			if c.Verified && !r.names[id] && !slices.Contains(p.held, id) {
				p.used[id] = true
			}
		}
	}
	for _, id := range reading.Taken {
		// The ruling that took an id was about another record if that was of other values, and a call deletes it.
		owner := reading.owner(id)
		if owner == nil || len(owner.Fits) > 0 || !frees(reading.Writers, id) {
			p.used[id] = true
		}
	}
}

// freeRecords returns the records that no ruling has used. One that only may have been stays, in doubt.
func (r *Read) freeRecords(records []candidate, reading Reading, used map[string]bool) (free []candidate) {
	for _, c := range records {
		if !used[c.id] {
			free = append(free, c)
			continue
		}
		doubts := r.doubtsOfID(c, reading)
		for _, doubt := range doubts {
			c.note("its id", doubt)
		}
		if len(doubts) > 0 {
			free = append(free, c)
		}
	}
	for _, id := range reading.Reused {
		c := candidate{id: id, age: unknownAge, state: inProgress}
		c.note("its age", errors.New("it was there before the call, but another call deletes it, and its id may have been used again"))
		free = append(free, c)
	}
	return free
}

// doubtsOfID returns the reasons why a record that is as expected may be another than the one with its id
// that a ruling has used.
func (r *Read) doubtsOfID(c candidate, reading Reading) (doubts []error) {
	if len(c.differences) > 0 {
		return nil
	}
	owner := reading.owner(c.id)
	ageless := r.baseline == nil && r.created == nil && !r.ofV1
	unlikeOwners := owner != nil && len(owner.Fits) == 0
	reused := ageless || unlikeOwners || freesAgain(reading.Writers, c.id, owner) || r.remade(c.record)
	if reused && slices.Contains(reading.Taken, c.id) {
		doubts = append(doubts, errors.New("it has proven another call, but may have been used again since"))
	}
	if owner != nil && owner.Apart {
		doubts = append(doubts, errors.New("a call that read other records has it too; if ids repeat under each parent, put the parent into creates"))
	}
	return doubts
}

// rankRecords puts the records in the order in which the read would take them: first those that it holds,
// and then the most settled.
func (p portion) rankRecords() {
	slices.SortStableFunc(p.records, func(a, b candidate) int {
		return cmp.Or(first(slices.Contains(p.held, a.id), slices.Contains(p.held, b.id)), cmp.Compare(a.state, b.state))
	})
	for _, c := range p.records {
		if c.alike && slices.Contains(p.held, c.id) {
			p.me.Held = append(p.me.Held, c.id)
		}
		if p.rank[c.id] == 0 {
			p.rank[c.id] = len(p.rank) + 1
		}
		p.failed[c.id] = p.failed[c.id] || c.state == rejected
	}
}

package outcome

import (
	"cmp"
	"slices"
	"time"

	"github.com/deed/deed/evidence"
)

// A sharing gives each read of each action at most one record, and each record to at most one read.
type sharing struct {
	own, competitors []*Competitor
	rank             map[string]int // of the records that this action could have, the best first
	failed           map[string]bool
	used, held       map[string]bool // by a ruling on another action, and on this one
	awaited          func(*Competitor) bool
	owners           matching
}

// share looks for the account of the records in which the fewest tools did other than they said.
//
// Equal calls expect equal records, so several actions can fit one record. Each action is ruled on by
// itself, and all must reach the same answer from the same records. The steps are these:
//
//  1. This action keeps the records that an earlier ruling gave it.
//  2. The actions are put in one order: the least doubted first, and of equals the one decided last,
//     whose baseline leaves the shortest time in which another could have made the record. A claim
//     has no baseline, and comes after each call that saw one of its records appear.
//  3. In that order, each read gets a record that its receipt names, and nothing moves it again.
//  4. A read whose receipt may yet name a record gets one, and so does one whose named record has gone
//     to another.
//  5. As many actions as possible get a record for every one of their reads; see [sharing.complete].
//     Those that reported an error take no part, because they promised nothing.
//  6. The other reads get what is left, first of the records that have not failed.
func (s *sharing) share() {
	var actions [][]*Competitor
	at := map[string]int{}
	for _, c := range slices.DeleteFunc(slices.Clone(s.competitors), func(c *Competitor) bool { return c.Verified }) {
		if _, ok := at[c.Action]; !ok {
			at[c.Action], actions = len(actions), append(actions, nil)
		}
		actions[at[c.Action]] = append(actions[at[c.Action]], c)
	}
	actions = slices.Insert(actions, 0, s.own)
	places := map[*Competitor]time.Time{}
	for _, action := range actions {
		places[action[0]] = s.placeOf(action, actions)
	}
	slices.SortStableFunc(actions, func(a, b []*Competitor) int {
		return cmp.Or(cmp.Compare(doubtOf(a), doubtOf(b)), places[b[0]].Compare(places[a[0]]), b[0].Decided.Compare(a[0].Decided))
	})
	claims := slices.Concat(actions...)

	s.owners = matching{records: map[string]*Competitor{}, claims: map[*Competitor]string{}}
	s.owners.serveAll(claims, s.choices(func(c *Competitor) []string { return c.Held }, nil))
	s.owners.serveAll(claims, s.choices(func(c *Competitor) []string { return c.Names }, nil))
	fits := func(c *Competitor) []string { return c.Fits }
	sound := s.choices(fits, s.failed)
	s.owners.serveAll(slices.DeleteFunc(slices.Clone(claims), func(c *Competitor) bool { return len(c.Names) == 0 && !s.awaited(c) }), sound)
	s.complete(slices.DeleteFunc(actions, func(a []*Competitor) bool { return doubtOf(a) == erred }), sound)
	s.owners.serveAll(claims, sound)
	s.owners.serveAll(claims, s.choices(fits, nil))
}

// placeOf returns the time by which an action is put in order. A claim's report says little of when its
// call ran, so it counts as earlier than any call that saw one of its records appear.
func (s *sharing) placeOf(action []*Competitor, actions [][]*Competitor) time.Time {
	place := action[0].Decided
	if !action[0].Claimed {
		return place
	}
	for _, other := range slices.Concat(actions...) {
		contested := func(id string) bool { return !s.used[id] && other.sawAppear(id) }
		rival := slices.ContainsFunc(action, func(c *Competitor) bool { return slices.ContainsFunc(c.Fits, contested) })
		if rival && !other.Decided.After(place) {
			place = other.Decided.Add(-time.Nanosecond)
		}
	}
	return place
}

func doubtOf(action []*Competitor) (most doubt) {
	for _, c := range action {
		if len(c.Names) > 0 && c.Execution == evidence.ExecutionOK {
			return succeeded
		}
		most = max(most, c.doubt())
	}
	return most
}

// choices returns the records that each read would take in one step, the best first. They leave out
// those that the steps before have given away.
func (s *sharing) choices(wanted func(*Competitor) []string, except map[string]bool) map[*Competitor][]string {
	choices := map[*Competitor][]string{}
	for i, c := range slices.Concat(s.own, s.competitors) {
		ids := slices.DeleteFunc(slices.Clone(wanted(c)), func(id string) bool {
			return s.used[id] || s.held[id] && i >= len(s.own) || except[id] || s.owners.records[id] != nil
		})
		slices.SortStableFunc(ids, func(a, b string) int { return cmp.Compare(s.rank[a], s.rank[b]) })
		choices[c] = ids
	}
	return choices
}

// complete serves, in their order, the actions that can have all their records. That is the best choice
// among actions of one record each. One of several may leave two others short, and then it gives way.
func (s *sharing) complete(actions [][]*Competitor, choices map[*Competitor][]string) {
	try := func(actions [][]*Competitor) (m matching, whole [erred]int) {
		m = s.owners.clone()
		for _, action := range actions {
			before := m
			if len(action) > 1 {
				m = m.clone()
			}
			if m.serveAll(action, choices) {
				whole[doubtOf(action)]++
			} else {
				m = before
			}
		}
		return m, whole
	}
	best, most := try(actions)
	for i := 0; i < len(actions) && most[succeeded]+most[unanswered]+most[elsewhere] < len(actions)-1; i++ {
		if len(actions[i]) == 1 {
			continue
		}
		rest := slices.Delete(slices.Clone(actions), i, i+1)
		if m, whole := try(rest); slices.Compare(whole[:], most[:]) > 0 {
			best, most, actions, i = m, whole, rest, i-1
		}
	}
	s.owners = best
}

// allServed reports whether every competitor that needs a record has got one.
func (s *sharing) allServed() bool {
	return !slices.ContainsFunc(s.competitors, func(c *Competitor) bool { return !c.Verified && s.owners.claims[c] == "" })
}

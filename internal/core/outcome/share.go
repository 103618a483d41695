package outcome

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
)

// A Competitor is a read of another action that may have made one of a reading's records.
type Competitor struct {
	Action    string             `json:"action"`
	Read      int                `json:"read,omitzero"` // its index among that action's reads
	Decided   time.Time          `json:"decided"`
	Executed  time.Time          `json:"executed,omitzero"`
	Execution evidence.Execution `json:"execution"`
	Fits      []string           `json:"fits,omitempty"`  // the records that are new to it, and as it expects
	Names     []string           `json:"names,omitempty"` // those of them that its receipt names
	Held      []string           `json:"held,omitempty"`  // the records that a ruling has given it
	// Elsewhere says that its receipt names a record which is none of these.
	Elsewhere bool `json:"elsewhere,omitzero"`
	// Spare says of an owner that it also fits a record of the reading's baseline, which no ruling has taken.
	Spare bool `json:"spare,omitzero"`
	// Apart says of an owner that it made the reading's query with other values, which finds other records.
	Apart bool `json:"apart,omitzero"`
	// Open says that it has a result, and no ruling yet.
	Open bool `json:"open,omitzero"`
	// Blind says that it has no baseline.
	Blind bool `json:"blind,omitzero"`
	// Claimed says that it was reported after the fact.
	Claimed bool `json:"claimed,omitzero"`
	// Missed holds those of its fits that its first read lacked, so that they appeared after it had ended.
	// It is given only where a claim competes.
	Missed []string `json:"missed,omitempty"`
	// Failed says that its ruling could not tell, although it took a record.
	Failed bool `json:"failed,omitzero"`
	// Verified says that it has its record already, and can only answer for a duplicate.
	Verified bool `json:"verified,omitzero"`
}

// Competitor describes the read's action to another one, whose read found these records.
func (r *Read) Competitor(action string, records []jsontext.Value, at time.Time) Competitor {
	c := r.claim(r.possible(records, at))
	c.Action = action
	return c
}

// possible returns the records of another read that nothing rules out as the call's.
func (r *Read) possible(records []jsontext.Value, at time.Time) []candidate {
	records = slices.DeleteFunc(slices.Clone(records), func(record jsontext.Value) bool { return !r.Resembles(record) })
	possible := r.newRecords(Reading{At: at, Records: records}, nil)
	for i := range possible {
		possible[i].unknown = nil // the other read may lack a field
	}
	return possible
}

// CompetitorOf is [Read.Competitor] for the records of another read. If that read's baseline came later
// and lacks a record which this one's has, its id has been used again, and it is new to both.
func (r *Read) CompetitorOf(other *Read, action string, records []jsontext.Value, at time.Time) Competitor {
	c := r.Competitor(action, records, at)
	if len(c.Fits) > 0 {
		// Its own record may be one that the other's baseline has.
		c = r.claim(slices.Concat(r.newRecords(Reading{At: at, Records: other.Listed()}, nil), r.possible(records, at)))
		c.Action = action
	}
	if !r.BaselineAt().Before(other.BaselineAt()) {
		return c
	}
	for _, id := range r.Lookalikes(slices.DeleteFunc(slices.Clone(records), other.Had)) {
		c.Fits = append(c.Fits, id)
		if r.names[id] {
			c.Names, c.Elsewhere = append(c.Names, id), false
		}
	}
	return c
}

// claim returns the read's own claim to some records.
func (r *Read) claim(records []candidate) Competitor {
	c := Competitor{
		Read: r.index, Decided: r.call.Decided, Executed: r.call.Executed, Execution: r.call.Execution,
		Blind: r.baseline == nil, Claimed: r.call.Claimed,
	}
	for _, record := range records {
		if !record.matches() || record.id == "" {
			continue
		}
		c.Fits = append(c.Fits, record.id)
		if r.names[record.id] {
			c.Names = append(c.Names, record.id)
		}
	}
	if slices.Contains(c.Fits, r.ReceiptID) {
		c.Names = []string{r.ReceiptID} // an amount in the receipt may look like another record's id
	}
	c.Elsewhere = len(c.Names) == 0 && len(c.Fits) > 0 && sameStyle(r.ReceiptID, c.Fits[0])
	return c
}

// A doubt ranks how likely it is that a call made none of the records.
type doubt int

const (
	succeeded doubt = iota
	unanswered
	elsewhere
	erred
)

func (c *Competitor) doubt() doubt {
	switch {
	case c.Execution == evidence.ExecutionError:
		return erred
	case c.Elsewhere:
		return elsewhere
	case c.Execution != evidence.ExecutionOK:
		return unanswered
	}
	return succeeded
}

// sawAppear reports whether a record that it fits came between its baseline and its first read.
func (c *Competitor) sawAppear(id string) bool {
	return !c.Blind && slices.Contains(c.Fits, id) && !slices.Contains(c.Missed, id)
}

// answersFor reports whether a surplus record is likelier this competitor's than mine. The record was
// missing from the baselines of both, so it goes to the call whose baseline was read last, unless a
// receipt names it. A claim gives way to a call that saw it appear.
func (c *Competitor) answersFor(id string, me *Competitor) bool {
	theirs, mine := slices.Contains(c.Names, id), slices.Contains(me.Names, id)
	switch {
	case theirs != mine:
		return theirs
	case c.Claimed && me.sawAppear(id):
		return false
	case me.Claimed && c.sawAppear(id):
		return true
	}
	return slices.Contains(c.Fits, id) && c.Decided.After(me.Decided)
}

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

// A matching pairs the ids of records with reads.
type matching struct {
	records map[string]*Competitor
	claims  map[*Competitor]string
}

func (m matching) clone() matching { return matching{maps.Clone(m.records), maps.Clone(m.claims)} }

// serveAll finds a record for each read that has none, and reports whether all have one now.
func (m matching) serveAll(claims []*Competitor, choices map[*Competitor][]string) bool {
	all := true
	for _, c := range claims {
		if m.claims[c] == "" && !m.serve(c, choices, map[string]bool{}) {
			all = false
		}
	}
	return all
}

// serve finds a read a record. If all its choices are taken, another read moves to make room, as in
// Kuhn's algorithm for bipartite matching. No read loses its record by that, so as many as possible are
// served, and a shortage falls on the last to ask.
func (m matching) serve(c *Competitor, choices map[*Competitor][]string, visited map[string]bool) bool {
	i := slices.IndexFunc(choices[c], func(id string) bool { return m.records[id] == nil })
	if i < 0 {
		i = slices.IndexFunc(choices[c], func(id string) bool {
			again := visited[id]
			visited[id] = true
			return !again && m.serve(m.records[id], choices, visited)
		})
	}
	if i >= 0 {
		m.records[choices[c][i]], m.claims[c] = c, choices[c][i]
	}
	return i >= 0
}

package outcome

import (
	"maps"
	"slices"
)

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

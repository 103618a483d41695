package simulation_test

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/deed/deed/evidence"
)

// firstMove numbers the customers of moves, apart from those of other scenes.
const firstMove = 7000

// playMove starts two scenes. While a call opens a ticket for one customer, a person gives that customer an
// equal ticket of another's. It is an old one that Deed never saw, or one that an earlier call opened.
func (w *world) playMove(n int) []*scene {
	random := w.random(forMoves, n)
	from := &scene{world: w, customer: customer(firstMove + 2*n), table: "tickets"}
	to := &scene{world: w, customer: customer(firstMove + 2*n + 1), table: "tickets"}
	record := from.record(random)
	open := func(s *scene, how conduct) {
		c := &call{
			scene: s, wish: wish{tool: "open_ticket", args: fields{"customer": s.customer, "subject": record["subject"]}, inserts: []fields{record}},
			random: rand.New(rand.NewPCG(random.Uint64(), 0)), via: evidence.ViaAgent, conduct: how,
		}
		s.note(c, c.make(pick(c.random, s.agents...)))
	}
	w.busy.Go(func() {
		if random.IntN(2) == 0 {
			open(from, honest)
		} else {
			w.shop.insert(from.table, from.customer, record, version{}, pick(random, 90*24*time.Hour, 3*time.Hour, time.Second))
		}
		time.Sleep(between(random, 3*time.Minute, 6*time.Minute))
		w.after(between(random, time.Second, 20*time.Second), func() { w.shop.move(from.customer, to.customer) })
		open(to, pick(random, silent, silent, honest))
	})
	return []*scene{from, to}
}

// move gives one customer's record to another, if there is one.
func (s *shop) move(from, to string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.byOwner[from]) == 0 {
		return
	}
	old := s.byOwner[from][0]
	origin, moved := old.latest(), &row{table: old.table, id: old.id, customer: to}
	s.write(old, version{})
	s.write(moved, version{fields: origin.fields, first: true, origin: origin})
	s.byOwner[to], s.byID[moved.id] = append([]*row{moved}, s.byOwner[to]...), moved
}

// knownToBeOld reports whether a record came into a call's query, and either has proved an earlier call or is
// dated further back than any clock and zone explain.
func (v *version) knownToBeOld(c *call) bool {
	if v.origin == nil {
		return false
	}
	proved := v.origin.by != nil && slices.ContainsFunc(v.origin.by.rulings, func(r ruling) bool {
		return r.Status == evidence.Verified && r.at.Before(c.began)
	})
	return proved || v.fields["created"] != nil && c.began.Sub(v.origin.made) > 24*time.Hour
}

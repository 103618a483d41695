package simulation_test

import (
	"math/rand/v2"
	"time"

	"github.com/deed/deed/evidence"
)

// firstPair numbers the customers of pairs, apart from those of other scenes.
const firstPair = 5000

// playPair starts a scene of two equal refunds that reach Deed by different routes, and of which often only
// one is made. Either one is checked in the shop's report of its refunds, or one is claimed just after the other.
func (w *world) playPair(n int) *scene {
	random := w.random(forPairs, n)
	s := &scene{world: w, customer: customer(firstPair + n), table: "refunds"}
	record := s.record(random)
	newCall := func(tool string, via evidence.Via) *call {
		return &call{
			scene: s, wish: wish{tool: tool, args: fields{"customer": s.customer, "amount": record["amount"]}, inserts: []fields{record}},
			random: rand.New(rand.NewPCG(random.Uint64(), 0)), via: via, conduct: pick(random, honest, honest, silent, silent, doubled, late, refuses),
		}
	}
	run := func(c *call) { s.note(c, c.make(pick(c.random, s.agents...))) }
	first := newCall("refund", evidence.ViaAgent)
	if random.IntN(2) == 0 {
		claim := newCall("refund", evidence.ViaClaim)
		w.busy.Go(func() {
			run(first)
			run(claim)
		})
		return s
	}
	for _, c := range []*call{first, newCall("refund_reported", evidence.ViaDeed)} {
		w.after(between(random, time.Millisecond, pick(random, 50*time.Millisecond, 3*time.Second)), func() { run(c) })
	}
	return s
}

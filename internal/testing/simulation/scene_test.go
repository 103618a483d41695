package simulation_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
)

// A scene is all that happens to one customer's records in one table. Its values are drawn from so
// few that its writes are often equal.
type scene struct {
	*world
	customer string
	table    string

	callsMu sync.Mutex
	calls   []*call // that Deed allowed or was told of
}

// A wish is what an agent wants done.
type wish struct {
	tool    string
	args    fields
	inserts []fields // the records to make, or else
	target  int      // the record to change,
	values  fields   // and its new values, which are nil to delete it
}

// A conduct is what a tool really does with a call.
type conduct string

const (
	honest  conduct = "honest"
	refuses conduct = "refuses" // writes nothing, and says so
	denies  conduct = "denies"  // writes, and reports an error
	silent  conduct = "silent"  // writes nothing, and reports success
	wrong   conduct = "wrong"   // writes another value
	partial conduct = "partial" // drops the last record or one field
	doubled conduct = "doubled" // makes a record twice, at once or a little later
	padded  conduct = "padded"  // also makes a record that nobody asked for
	late    conduct = "late"    // writes after it has answered
	tooLate conduct = "too late"
)

var conducts = []weighted[conduct]{
	{honest, 66}, {refuses, 4}, {denies, 2}, {silent, 6}, {wrong, 4}, {partial, 2}, {doubled, 6}, {padded, 2}, {late, 7}, {tooLate, 1},
}

func customer(n int) string { return fmt.Sprint("customer_", n) }

// play starts the nth scene. It returns nil if the options leave that out.
func (w *world) play(n int) *scene {
	random := w.random(forScenes, n)
	s := &scene{world: w, customer: customer(n)}
	s.table = draw(random, []weighted[string]{{"refunds", 4}, {"lines", 1}, {"tickets", 4}})
	records, actors := draw(random, []weighted[int]{{0, 6}, {1, 6}, {2, 4}, {5, 3}, {9, 1}}), 1+random.IntN(5)
	pauses := []time.Duration{300 * time.Millisecond, 5 * time.Second, time.Minute, 3 * time.Minute, 6 * time.Minute}
	if w.harsh {
		s.table = pick(random, "refunds", "lines", "tickets", "tickets", "tickets")
		records, actors = pick(random, 0, 1, 1, 2), 4+random.IntN(2)
		pauses = []time.Duration{300 * time.Millisecond, 2 * time.Second, 5 * time.Second, 10 * time.Second, 90 * time.Second}
	}
	if w.only != "" && w.only != s.customer && w.only != s.table {
		return nil
	}
	for range records {
		age := pick(random, 90*24*time.Hour, 26*time.Hour, 3*time.Hour, 4*time.Minute, 20*time.Second)
		w.shop.insert(s.table, s.customer, s.record(random), version{}, between(random, age, age+age/8))
	}
	var at time.Duration
	for range actors {
		actor, start := rand.New(rand.NewPCG(random.Uint64(), 0)), at
		w.busy.Go(func() {
			time.Sleep(start)
			if actor.IntN(8) == 0 {
				s.meddle(actor)
			} else {
				s.pursue(actor, s.wish(actor))
			}
		})
		at += between(random, time.Millisecond, pick(random, pauses...))
	}
	return s
}

// record returns the values of a new record.
func (s *scene) record(random *rand.Rand) fields {
	switch s.table {
	case "refunds":
		return fields{"amount": pick(random, 500, 1990, 5000)}
	case "lines":
		return fields{"sku": pick(random, "tea", "jam", "oats", "rice", "salt")}
	}
	return fields{"subject": pick(random, "late", "broken", "lost"), "status": "new", "priority": "normal"}
}

func ticketChange(random *rand.Rand) fields {
	status, priority := pick(random, "new", "open", "waiting", "solved"), pick(random, "low", "normal", "high")
	return pick(random, fields{"status": status}, fields{"priority": priority}, fields{"status": status, "priority": priority})
}

func (s *scene) wish(random *rand.Rand) wish {
	record, live := s.record(random), s.shop.live(s.customer)
	w := wish{inserts: []fields{record}, args: fields{"customer": s.customer}}
	switch {
	case s.table == "refunds" && random.IntN(4) == 0:
		w.tool, w.args = "refund_account", fields{"account": "account_of_" + s.customer, "amount": record["amount"]}
	case s.table == "refunds":
		w.tool, w.args["amount"] = "refund", record["amount"]
	case s.table == "lines":
		for range 1 + random.IntN(2) {
			w.inserts = append(w.inserts, s.record(random))
		}
		w.tool, w.args["lines"] = "add_lines", w.inserts
	case len(live) == 0 || random.IntN(4) == 0:
		w.tool, w.args["subject"] = "open_ticket", record["subject"]
	case random.IntN(4) == 0:
		w = wish{tool: "delete_ticket", target: pick(random, live...)}
		if random.IntN(50) == 0 {
			w.target = 404
		}
		w.args = fields{"id": w.target}
	default:
		w = wish{tool: "update_ticket", target: pick(random, live[:min(len(live), 2)]...), values: ticketChange(random)}
		w.args = pick(random, fields{"id": w.target}, fields{"id": w.target, "status": nil, "priority": nil})
		maps.Copy(w.args, w.values)
	}
	return w
}

// meddle is a write that Deed is never told of: a person's, or one made with the agents' credentials.
func (s *scene) meddle(random *rand.Rand) {
	live := s.shop.live(s.customer)
	if s.table == "tickets" && len(live) > 0 && random.IntN(3) > 0 {
		s.shop.change(live[0], pick(random, ticketChange(random), ticketChange(random), nil), version{})
		return
	}
	record := s.record(random)
	record["author"] = pick(random, "staff", "staff", "agent")
	s.shop.insert(s.table, s.customer, record, version{}, 0)
}

// send runs the tool, and returns its reply.
func (c *call) send() api.Result {
	c.sends.Add(1)
	time.Sleep(between(c.random, time.Millisecond, pick(c.random, 100*time.Millisecond, 100*time.Millisecond, 4*time.Second)))
	ids, ok := []int(nil), c.conduct != refuses && c.conduct != denies
	switch c.conduct {
	case refuses, silent:
	case late:
		c.after(between(c.random, time.Second, 30*time.Second), func() { c.write() })
	case tooLate:
		c.after(between(c.random, 200*time.Second, 230*time.Second), func() { c.write() })
	default:
		var found bool
		ids, found = c.write()
		ok, c.notFound = ok && found, !found
	}
	time.Sleep(between(c.random, time.Millisecond, pick(c.random, 100*time.Millisecond, 100*time.Millisecond, 4*time.Second)))

	switch receipt := c.random.IntN(10); {
	case c.replyLost:
		return api.Result{Status: evidence.ExecutionUnknown}
	case !ok:
		return api.Result{Status: evidence.ExecutionError, Output: encode(fields{"error": "it did not work"})}
	case receipt < 5 && len(ids) > 0:
		c.named = ids
		if len(ids) > 1 {
			return api.Result{Status: evidence.ExecutionOK, Output: encode(fields{"ids": ids})}
		}
		return api.Result{Status: evidence.ExecutionOK, Output: encode(fields{"id": ids[0]})}
	case receipt < 6:
		c.misnamed = true
		return api.Result{Status: evidence.ExecutionOK, Output: encode(fields{"id": 900_000 + c.random.IntN(1000)})}
	}
	return api.Result{Status: evidence.ExecutionOK, Output: encode(fields{"ok": true})}
}

// write changes the shop. It returns the ids of the new records, and whether its target exists.
func (c *call) write() (ids []int, found bool) {
	asked, unasked := version{by: c, asked: true}, version{by: c}
	if c.inserts == nil {
		switch {
		case c.conduct == wrong:
			return nil, c.shop.change(c.target, fields{"status": "spam", "priority": "none"}, unasked)
		case c.conduct == partial && len(c.values) > 1:
			return nil, c.shop.change(c.target, fields{"status": c.values["status"]}, unasked)
		}
		return nil, c.shop.change(c.target, c.values, asked)
	}

	insert := func(values fields, v version) int { return c.shop.insert(c.table, c.customer, values, v, 0) }
	last := c.inserts[len(c.inserts)-1]
	odd := fields{"amount": 40_000, "sku": "gold", "subject": "spam", "status": "new", "priority": "normal"}
	for _, values := range c.inserts[:len(c.inserts)-1] {
		ids = append(ids, insert(values, asked))
	}
	switch c.conduct {
	case partial:
	case wrong:
		ids = append(ids, insert(odd, unasked))
	default:
		ids = append(ids, insert(last, asked))
	}
	switch c.conduct {
	case padded:
		insert(odd, unasked)
	case doubled:
		c.after(between(c.random, time.Microsecond, pick(c.random, time.Millisecond, 30*time.Second)), func() { insert(last, asked) })
	}
	return ids, true
}

package readback_test

import (
	"fmt"
	"testing"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/testing/testdb"
)

// A call that writes is reported only after the next has run, so no read of its own comes between them.
func TestCallsSeeEachOtherThroughDifferentQueries(t *testing.T) {
	t.Parallel()
	const (
		byID    = `sql: "SELECT * FROM tickets WHERE id = :id", params: { id: args.id }`
		byOwner = `sql: "SELECT * FROM tickets WHERE owner = :who", params: { who: args.who }`
		status  = `expect: { status: args.status }`
	)
	var outcomes string
	for _, o := range [][2]string{
		{"set", byID + ", " + status},
		{"set_all", byOwner + ", " + status},
		{"set_state", `sql: "SELECT id, status AS state FROM tickets WHERE id = :id", params: { id: args.id }, expect: { state: args.status }`},
		{"finish", byID + `, done: record.status == "done"`},
		{"assign", byID + ", expect: { owner: args.owner }"},
		{"open", byOwner + ", creates: record.id, " + status},
		{"clear", byOwner + ", gone: true"},
	} {
		outcomes += fmt.Sprintf("\n  - { id: %s, tool: %[1]s, first_check: 10ms, checks: [{ source: db, %s }] }", o[0], o[1])
	}
	d := openDesk(t, testdb.SQLite(t), `CREATE TABLE tickets (id INTEGER PRIMARY KEY, owner TEXT, status TEXT)`, outcomes)

	// A step's statement has the ticket's id as %[1]d. Without one, the tool does nothing.
	type step struct{ tool, status, statement string }
	sets := func(tool, status string) step {
		return step{tool, status, `UPDATE tickets SET status = '` + status + `' WHERE id = %[1]d`}
	}
	opens := func(status string) step {
		return step{"open", "new", `INSERT INTO tickets VALUES (%[1]d, 'owner%[1]d', '` + status + `')`}
	}
	reassign := step{"assign", "", `UPDATE tickets SET owner = 'nobody' WHERE id = %[1]d`}
	cases := []struct {
		name        string
		first, next step
		want        string
	}{
		{"overwritten by another query", sets("set", "busy"), sets("set_all", "done"), "verified"},
		{"the other way round", sets("set_all", "busy"), sets("set", "done"), "verified"},
		{"deleted by another query", sets("set", "busy"), step{"clear", "", `DELETE FROM tickets WHERE id = %[1]d`}, "verified"},
		{"overwritten under another name", sets("set", "busy"), sets("set_state", "done"), "uncheckable"},
		{"silent, and set by another query", step{"set", "done", ""}, sets("set_all", "done"), "uncheckable"},
		{"silent, and put in that state by another", step{"finish", "", ""}, sets("set", "done"), "uncheckable"},
		{"a state, and another field", sets("finish", "done"), reassign, "verified"},
		{"made wrong, and repaired", opens("wrong"), sets("set", "new"), "contradicted"},
		{"made, and changed", opens("new"), sets("set", "busy"), "verified"},
		{"made, and moved out of its query", opens("new"), reassign, "uncheckable"},
		{"not deleted, but moved out of its query", step{"clear", "", ""}, reassign, "uncheckable"},
	}
	var actions [][2]string
	for i, c := range cases {
		id := 100 + i
		if c.first.tool != "open" {
			must(d.db.Exec(fmt.Sprintf(opens("new").statement, id)))
		}
		run := func(s step) string {
			action := d.do(s.tool, object{"id": id, "who": fmt.Sprint("owner", id), "owner": "nobody", "status": s.status})
			if s.statement != "" {
				must(d.db.Exec(fmt.Sprintf(s.statement, id)))
			}
			return action
		}
		first := run(c.first)
		if c.first.statement == "" { // while it runs, the next one's write may as well be its own
			d.done(first)
		}
		next := run(c.next)
		actions = append(actions, [2]string{d.done(first), d.done(next)})
	}
	d.passDeadline()
	for i, c := range cases {
		if got := verdict(d.expect(actions[i][0], c.want)); got != c.want {
			t.Errorf("%s: the first call is %s", c.name, got)
		}
		d.expect(actions[i][1], "verified")
	}
}

func TestWhatAQueryCannotShow(t *testing.T) {
	t.Parallel()
	const made = `params: { cart: args.cart }, creates: record.id, expect: { sku: args.sku }`
	d := openDesk(t, testdb.SQLite(t), `CREATE TABLE lines (id INTEGER, cart TEXT, sku TEXT, status TEXT, created_at TEXT);
INSERT INTO lines VALUES (10, 'old', 'tea', 'draft', '2020-01-01T00:00:00Z'), (20, 'reused', 'tea', 'ok', '2020-01-01T00:00:00Z'),
	(30, 'bulk', 'tea', 'ok', NULL), (31, 'bulk', 'tea', 'ok', NULL), (40, 'late', 'tea', 'ok', NULL)`, `
  - { id: add, tool: add, first_check: 10ms, checks: [{ source: db, sql: "SELECT * FROM lines WHERE cart = :cart", `+made+` }] }
  - { id: settle, tool: settle, first_check: 10ms, checks: [{ source: db, sql: "SELECT * FROM lines WHERE cart = :cart AND status = 'ok'",
      created: record.created_at, `+made+` }] }
  - { id: twice, tool: twice, first_check: 10ms, checks: [{ source: db, sql: "SELECT * FROM lines WHERE cart = :cart", `+made+` },
      { source: db, sql: "SELECT * FROM lines WHERE cart = :cart", params: { cart: args.cart }, creates: record.id, expect: { status: '"ok"' } }] }
  - { id: swap, tool: swap, first_check: 10ms, checks: [{ source: db, sql: "SELECT * FROM lines WHERE cart = :cart", params: { cart: args.cart },
      expect: { sku: args.sku } }] }
  - { id: drop, tool: drop, first_check: 10ms, checks: [{ source: db, kind: dropped, sql: "SELECT * FROM lines WHERE id = :id", params: { id: args.id }, gone: true }] }`)
	now := d.ago(0) // for all, since another time would tell two lines with one id apart
	line := func(id int, cart string) string {
		return fmt.Sprintf(`INSERT INTO lines VALUES (%d, '%s', 'tea', 'ok', '%s')`, id, cart, now)
	}
	tea := func(cart string) object { return object{"cart": cart, "sku": "tea"} }

	first, second := d.do("add", tea("a"), line(1, "a")), d.do("add", tea("b"), line(1, "b"))
	d.expect(d.done(first), "verified")
	began := d.Ledger().Now()
	must(d.db.Exec(`UPDATE lines SET sku = 'rye' WHERE id = 40`))
	d.expect(d.done(d.do("swap", object{"cart": "late", "sku": "oats"}, `UPDATE lines SET sku = 'oats' WHERE id = 40`)), "verified")
	late := api.Claim{ActionRequest: api.ActionRequest{Tool: "swap", Arguments: text(object{"cart": "late", "sku": "rye"})}, Time: began}

	inDoubt := map[string]string{
		"an id that each cart has":             d.done(second),
		"an old line that enters the query":    d.done(d.do("settle", tea("old"), `UPDATE lines SET status = 'ok' WHERE id = 10`)),
		"two checks of one line":               d.done(d.do("twice", tea("c"), line(2, "c"))),
		"one line changed, and one lost":       d.done(d.do("swap", object{"cart": "bulk", "sku": "rye"}, `UPDATE lines SET sku = 'rye' WHERE id = 30`, `DELETE FROM lines WHERE id = 31`)),
		"an update reported after a later one": must(d.agent.Claim(t.Context(), late)).ID,
	}
	d.expect(d.done(d.do("drop", object{"id": 20}, `DELETE FROM lines WHERE id = 20`, line(20, "anothers"))), "verified")
	d.passDeadline()
	for name, id := range inDoubt {
		if got := verdict(d.expect(id, "uncheckable")); got != "uncheckable" {
			t.Errorf("%s is %s", name, got)
		}
	}
}

func TestALateResultIsNotShownTheRulingMadeWithoutIt(t *testing.T) {
	t.Parallel()
	s := sqliteShop(t, "")
	id := s.report(s.decide(call("pi_1")), evidence.ExecutionUnknown, nil)
	s.passDeadline()
	s.expect(id, "absent")
	s.write("pi_1", "re_1", refund{})
	if a := must(s.agent.Report(t.Context(), id, api.Result{Status: evidence.ExecutionOK})); a.Outcome.Status != evidence.Pending {
		t.Errorf("the answer to the result shows %s", verdict(a))
	}
	s.expect(id, "verified")
}

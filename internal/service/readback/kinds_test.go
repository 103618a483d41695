package readback_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/testing/servertest"
	"github.com/deed/deed/internal/testing/testdb"
)

// A route is one way to read the refunds of a payment.
type route struct {
	name, read string
	certain    bool // the source can say that they are the same records
}

func refundCheck(tool, read string) string {
	id, amount := "id", "amount"
	if tool == "renamed" {
		id, amount = "number", "total"
	}
	return fmt.Sprintf(`
  - { id: %s, tool: %[1]s, first_check: 10ms, checks: [{ source: db, %s, params: { payment: args.payment },
      creates: record.%s, expect: { %s: args.amount } }] }`, tool, read, id, amount)
}

// compete holds the calls of each route against equal ones of the tool plain.
func compete(s shop, routes []route, write func(payment string, id int)) {
	wanted, id := map[string]string{}, 0
	for _, r := range routes {
		short, each := "uncheckable", "uncheckable"
		if r.certain {
			short, each = "absent", "verified"
		}
		// pair makes two calls on a new payment, and gives them some records.
		pair := func(first, second string, records int) (string, string) {
			payment := fmt.Sprint(r.name, id)
			args := text(object{"payment": payment, "amount": 50})
			a, b := s.decide(api.ActionRequest{Tool: first, Arguments: args}), s.decide(api.ActionRequest{Tool: second, Arguments: args})
			for range records {
				id++
				write(payment, id)
			}
			return a, b
		}
		for _, tools := range [][2]string{{"plain", r.name}, {r.name, "plain"}} {
			named, silent := pair(tools[0], tools[1], 1)
			wanted[s.report(silent, evidence.ExecutionOK, nil)] = short
			s.awaitObservations(silent, 1)
			s.expect(s.report(named, evidence.ExecutionOK, object{"id": id}), "verified")
		}
		a, b := pair("plain", r.name, 2)
		wanted[s.report(a, evidence.ExecutionOK, nil)] = each
		wanted[s.report(b, evidence.ExecutionOK, nil)] = each
	}
	s.passDeadline()
	for action, want := range wanted {
		if a := s.expect(action, want); verdict(a) != want {
			s.t.Errorf("that is a call of %s", a.Tool)
		}
	}
}

func TestOneRowProvesOneCallUnderEveryName(t *testing.T) {
	const (
		columns = `(id INTEGER, payment VARCHAR(40), amount INTEGER)`
		views   = `;CREATE TABLE payments (id VARCHAR(40))
			;CREATE VIEW shown AS SELECT * FROM refunds
			;CREATE VIEW nested AS SELECT id, payment, amount FROM shown WHERE amount > 0
			;CREATE VIEW joined AS SELECT r.id, p.id AS payment, r.amount FROM payments p JOIN refunds r ON r.payment = p.id
			;CREATE VIEW renamed AS SELECT id AS number, payment, amount AS total FROM refunds
			;CREATE VIEW united AS SELECT * FROM refunds WHERE amount > 0 UNION ALL SELECT * FROM refunds WHERE amount < 0`
	)
	from := func(name, table string, certain bool) route {
		return route{name, "sql: 'SELECT * FROM " + table + " WHERE payment = :payment'", certain}
	}
	for name, c := range map[string]struct {
		open   func(testing.TB) testdb.Database
		table  string
		routes []route
	}{
		"sqlite": {testdb.SQLite, "", []route{from("spelled", `MAIN.[Refunds]`, true), from("quoted", `main."SHOWN"`, true)}},
		"mysql":  {testdb.MySQL, "", []route{from("quoted", "`nested`", true)}},
		"postgres": {
			testdb.Postgres,
			` PARTITION BY LIST (amount);CREATE TABLE fifties PARTITION OF refunds FOR VALUES IN (50)
			;CREATE SCHEMA reports;CREATE VIEW reports."Refund List" AS SELECT * FROM refunds
			;CREATE FUNCTION listed() RETURNS SETOF refunds LANGUAGE sql STABLE AS 'SELECT * FROM refunds'`,
			[]route{from("partition", "FIFTIES", true), from("quoted", `reports."Refund List"`, true), from("function", "listed()", false)},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			routes := append(c.routes, from("shown", "shown", true), from("nested", "nested", true), from("joined", "joined", true),
				from("renamed", "renamed", true), from("united", "united", false))
			outcomes := refundCheck("plain", from("", "refunds", true).read)
			for _, r := range routes {
				outcomes += refundCheck(r.name, r.read)
			}
			d := openDesk(t, c.open(t), "CREATE TABLE refunds "+columns+c.table+views, outcomes)
			compete(d.shop, routes, func(payment string, id int) {
				must(d.db.Exec(fmt.Sprintf(`INSERT INTO payments VALUES ('%s')`, payment)))
				must(d.db.Exec(fmt.Sprintf(`INSERT INTO refunds VALUES (%d, '%s', 50)`, id, payment)))
			})
		})
	}
}

func TestOneRecordProvesOneCallUnderEveryPath(t *testing.T) {
	t.Parallel()
	b := serveBooks(t)
	b.HandleFunc("GET /{kind}", func(w http.ResponseWriter, r *http.Request) {
		records := []object{}
		for _, found := range b.find("", r.URL.Query().Get("payment")) {
			records = append(records, object{"id": found.id, "amount": found.amount})
		}
		answer(w, http.StatusOK, records)
	})
	routes := []route{{"search", "get: /search", false}, {"stated", "get: /credits, kind: refunds", true}}
	config := fmt.Sprintf("sources: { db: { http: { base_url: %q, bearer: read }, rate: 10000 } }\noutcomes:", b.url) +
		refundCheck("plain", "get: /refunds") + refundCheck("search", routes[0].read) + refundCheck("stated", routes[1].read)
	compete(openShop(t, system{}, servertest.Options{Config: config}), routes, func(payment string, id int) {
		b.put(refund{id: fmt.Sprint(id), payment: payment, amount: 50})
	})
}

func TestEqualIDsInTwoTablesAreTwoRecords(t *testing.T) {
	for name, open := range map[string]func(testing.TB) testdb.Database{"sqlite": testdb.SQLite, "postgres": testdb.Postgres, "mysql": testdb.MySQL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var outcomes string
			for _, table := range []string{"refunds", "shown", "united"} {
				outcomes += refundCheck(table, "sql: 'SELECT * FROM "+table+" WHERE payment = :payment'")
			}
			d := openDesk(t, open(t), `CREATE TABLE refunds (id INTEGER, payment TEXT, amount INTEGER);CREATE TABLE credits (id INTEGER, payment TEXT, amount INTEGER)
				;CREATE VIEW shown AS SELECT * FROM credits;CREATE VIEW united AS SELECT * FROM credits UNION SELECT * FROM shown`, outcomes)
			do := func(tool string, id, amount int) string {
				table := map[bool]string{true: "refunds", false: "credits"}[tool == "refunds"]
				return d.do(tool, object{"payment": fmt.Sprint(id), "amount": amount}, fmt.Sprintf(`INSERT INTO %s VALUES (%d, '%[2]d', %d)`, table, id, amount))
			}
			for _, action := range []string{do("refunds", 1, 50), do("shown", 1, 50), do("refunds", 2, 50), do("united", 2, 70), do("refunds", 3, 50), do("refunds", 4, 50)} {
				d.expect(d.done(action), "verified")
			}
			alike := d.done(do("united", 3, 50))
			d.passDeadline()
			if a := d.expect(alike, "uncheckable"); !strings.Contains(a.Outcome.Message, "give both checks a kind") {
				t.Errorf("message: %s", a.Outcome.Message)
			}
			d.expect(d.done(do("united", 4, 50)), "verified")
		})
	}
}

func TestCallsSeeEachOthersChangesThroughAView(t *testing.T) {
	for name, open := range map[string]func(testing.TB) testdb.Database{"sqlite": testdb.SQLite, "postgres": testdb.Postgres, "mysql": testdb.MySQL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			outcomes := tickets + `
  - { id: queue, tool: queue, first_check: 10ms, checks: [{ source: db, sql: "SELECT * FROM waiting WHERE owner = :owner",
      params: { owner: args.owner }, creates: record.id }] }`
			for view, field := range map[string]string{"shown": "status", "united": "status", "renamed": "state"} {
				outcomes += fmt.Sprintf(`
  - { id: %s, tool: %[1]s, first_check: 10ms, checks: [{ source: db, sql: "SELECT * FROM %[1]s WHERE id = :id",
      params: { id: args.id }, expect: { %s: args.status } }] }`, view, field)
			}
			d := openDesk(t, open(t), `CREATE TABLE tickets (id INTEGER PRIMARY KEY, owner TEXT, status TEXT)
				;INSERT INTO tickets VALUES (1, 'bo', 'new'), (2, 'bo', 'new'), (3, 'bo', 'new')
				;CREATE VIEW shown AS SELECT * FROM tickets;CREATE VIEW united AS SELECT * FROM tickets UNION SELECT * FROM shown
				;CREATE VIEW renamed AS SELECT id, status AS state FROM tickets;CREATE VIEW waiting AS SELECT * FROM tickets WHERE status = 'new'`, outcomes)
			set := func(tool string, id int, status string) string {
				return d.do(tool, object{"id": id, "status": status}, fmt.Sprintf(`UPDATE tickets SET status = '%s' WHERE id = %d`, status, id))
			}
			insert := func(tool string, id int, status string) string {
				return d.do(tool, object{"owner": fmt.Sprint("owner", id)}, fmt.Sprintf(`INSERT INTO tickets VALUES (%d, 'owner%[1]d', '%s')`, id, status))
			}
			cases := []struct{ first, next, want string }{
				{set("set", 1, "busy"), set("shown", 1, "solved"), "verified"},
				{set("set", 2, "busy"), set("united", 2, "solved"), "uncheckable"},
				{set("set", 3, "busy"), set("renamed", 3, "solved"), "uncheckable"},
				{insert("open", 4, "wrong"), set("shown", 4, "new"), "contradicted"},
				{insert("open", 5, "wrong"), set("united", 5, "new"), "uncheckable"},
				{insert("queue", 6, "new"), set("set", 6, "busy"), "uncheckable"},
			}
			for i, c := range cases {
				d.report(c.first, evidence.ExecutionOK, object{"id": i + 1})
				d.expect(d.done(c.next), "verified")
			}
			d.passDeadline()
			for _, c := range cases {
				d.expect(c.first, c.want)
			}
		})
	}
}

package readback_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/testing/testdb"
)

// outcomesOf makes an outcome of each pair of a tool and its check.
func outcomesOf(checks ...string) (outcomes string) {
	for i := 0; i < len(checks); i += 2 {
		outcomes += fmt.Sprintf("\n  - { id: %s, tool: %[1]s, first_check: 10ms, checks: [{ source: db, %s }] }", checks[i], checks[i+1])
	}
	return outcomes
}

type expectedRuling struct{ name, action, verdict string }

func (d desk) expectAll(cases []expectedRuling) {
	d.passDeadline()
	for _, c := range cases {
		if got := verdict(d.expect(c.action, c.verdict)); got != c.verdict {
			d.t.Errorf("that is: %s", c.name)
		}
	}
}

func refundsIn(table, id string) string {
	return `sql: "SELECT * FROM ` + table + ` WHERE payment = :payment", params: { payment: args.payment }, creates: '` + id + `', expect: { amount: args.amount }`
}

func TestANameWithoutItsSchemaMayBeAnotherTable(t *testing.T) {
	t.Parallel()
	const columns = ` (id INTEGER, payment TEXT, amount INTEGER)`
	both := refundsIn("orders", "record.id") + " }, { source: db, " + refundsIn("eu.orders", "record.id")
	d := openDesk(t, testdb.Postgres(t), `CREATE SCHEMA eu;CREATE TABLE orders`+columns+`;CREATE TABLE eu.orders`+columns, outcomesOf(
		"bare", refundsIn("orders", "record.id"), "eu", refundsIn("eu.orders", "record.id"), "public", refundsIn("public.orders", "record.id"), "both", both))
	do := func(tool string, id int, tables ...string) string {
		var statements []string
		for _, table := range tables {
			statements = append(statements, fmt.Sprintf(`INSERT INTO %s VALUES (%d, '%[2]d', 50)`, table, id))
		}
		return d.do(tool, object{"payment": fmt.Sprint(id), "amount": 50}, statements...)
	}
	for _, action := range []string{do("bare", 1, "orders"), do("eu", 1, "eu.orders"), do("eu", 2, "eu.orders"), do("bare", 2, "orders"), do("both", 3, "orders", "eu.orders")} {
		d.expect(d.done(action), "verified")
	}
	silent, honest := do("bare", 4), do("public", 4, "orders")
	d.expectAll([]expectedRuling{{"the same table", d.done(honest), "verified"}, {"its one record", d.done(silent), "absent"}})
}

func TestOneRowProvesOneCallUnderEveryID(t *testing.T) {
	t.Parallel()
	d := openDesk(t, testdb.SQLite(t), `CREATE TABLE refunds (id INTEGER, uuid TEXT, payment TEXT, amount INTEGER);CREATE VIEW shown AS SELECT uuid, payment, amount FROM refunds`, outcomesOf(
		"plain", refundsIn("refunds", "record.id"), "uuid", refundsIn("refunds", "record.uuid"), "shown", refundsIn("shown", "record.uuid"),
		"prefixed", refundsIn("refunds", `"re_" + string(record.id)`), "spelled", refundsIn("refunds", `string(record.id)`)))
	id := 0
	do := func(tool, payment string, writes bool) string {
		action := d.do(tool, object{"payment": payment, "amount": 50})
		if writes {
			id++
			must(d.db.Exec(fmt.Sprintf(`INSERT INTO refunds VALUES (%d, 'u%[1]d', '%s', 50)`, id, payment)))
		}
		return action
	}
	var cases []expectedRuling
	for tool, want := range map[string]string{"uuid": "uncheckable", "shown": "uncheckable", "prefixed": "uncheckable", "spelled": "absent"} {
		silent, honest := do(tool, tool, false), do("plain", tool, true)
		d.expect(d.report(honest, evidence.ExecutionOK, object{"id": id}), "verified")
		cases = append(cases, expectedRuling{tool, d.done(silent), want})

		// Calls that do not overlap need no sharing.
		d.expect(d.done(do("plain", tool+" in turn", true)), "verified")
		d.expect(d.done(do(tool, tool+" alone", true)), "verified")
	}
	d.expectAll(cases)
}

func TestCallsKnowARecordWithNoMemberID(t *testing.T) {
	t.Parallel()
	const (
		bySKU  = `sql: "SELECT * FROM stock WHERE sku = :item", params: { item: args.sku }`
		byBin  = `sql: "SELECT * FROM stock WHERE bin = :place", params: { place: args.bin }`
		status = `, expect: { status: args.status }`
	)
	d := openDesk(t, testdb.SQLite(t), `CREATE TABLE stock (sku TEXT PRIMARY KEY, bin TEXT, status TEXT)
		;INSERT INTO stock VALUES ('s1', 'b1', 'new'), ('s2', 'b2', 'new'), ('s3', 'b3', 'new'), ('s4', 'b4', 'new'), ('s5', 'b5', 'new')`,
		outcomesOf("sku", bySKU+status, "bin", byBin+status, "clear", byBin+", gone: true", "add", byBin+status+", creates: record.sku"))
	do := func(tool string, n int, status string, statements ...string) string {
		return d.do(tool, object{"sku": fmt.Sprint("s", n), "bin": fmt.Sprint("b", n), "status": status}, statements...)
	}
	set := func(tool string, n int, status string) string {
		return do(tool, n, status, fmt.Sprintf(`UPDATE stock SET status = '%s' WHERE sku = 's%d'`, status, n))
	}
	overwritten, deleted, repaired := set("sku", 1, "held"), set("sku", 2, "held"), do("add", 6, "new", `INSERT INTO stock VALUES ('s6', 'b6', 'wrong')`)
	silent, lost := d.done(do("sku", 3, "held")), d.done(do("sku", 4, "held"))
	for _, next := range []string{set("bin", 1, "sold"), do("clear", 2, "", `DELETE FROM stock WHERE sku = 's2'`), set("bin", 3, "held"), set("bin", 5, "held"), set("sku", 6, "new")} {
		d.expect(d.done(next), "verified")
	}
	d.expectAll([]expectedRuling{
		{"overwritten", d.done(overwritten), "verified"},
		{"deleted", d.done(deleted), "verified"},
		{"made wrong, and repaired", d.done(repaired), "contradicted"},
		{"silent, and set by another", silent, "uncheckable"},
		{"silent, beside a call on another record", lost, "contradicted"},
	})
}

func TestAnOldRecordThatEntersAQueryProvesNothing(t *testing.T) {
	t.Parallel()
	const (
		made  = `, params: { cart: args.cart }, creates: record.id`
		all   = `sql: "SELECT * FROM lines WHERE cart = :cart"` + made
		ok    = `sql: "SELECT * FROM lines WHERE cart = :cart AND status = 'ok'"` + made
		dated = `, created: record.created_at`
	)
	d := openDesk(t, testdb.SQLite(t), `CREATE TABLE lines (id INTEGER, cart TEXT, status TEXT, created_at TEXT)`, outcomesOf(
		"all", all+dated, "ok", ok+dated, "undated", ok, "behind", ok+dated+", lookback: 2m",
		"last", `sql: "SELECT * FROM lines WHERE cart = :cart ORDER BY id DESC LIMIT 1"`+made+dated,
		"few", `sql: "SELECT * FROM lines WHERE cart = :cart ORDER BY id DESC LIMIT 2"`+made+dated))
	var cases []expectedRuling
	for id, c := range []struct {
		tool         string
		age          time.Duration
		layout, want string
	}{
		{"ok", time.Minute, time.RFC3339, "uncheckable"},
		{"ok", time.Hour, time.RFC3339, "uncheckable"},
		{"ok", 80 * time.Minute, time.DateTime, "uncheckable"},
		{"last", time.Minute, time.RFC3339, "uncheckable"},
		{"undated", 365 * 24 * time.Hour, time.RFC3339, "uncheckable"},
		{"all", 24 * time.Hour, time.RFC3339, "uncheckable"},
		// These are new by a clock that is behind, or in another zone.
		{"ok", 0, time.RFC3339, "verified"},
		{"ok", 5 * time.Hour, time.DateTime, "verified"},
		{"behind", time.Minute, time.RFC3339, "verified"},
		{"all", 20 * time.Minute, time.RFC3339, "verified"},
		{"few", 20 * time.Minute, time.RFC3339, "verified"},
		{"all", 8 * time.Hour, time.RFC3339, "verified"},
	} {
		must(d.db.Exec(fmt.Sprintf(`INSERT INTO lines VALUES (%d, '%d', 'void', '2020-01-01T00:00:00Z')`, -1-id, id)))
		action := d.do(c.tool, object{"cart": fmt.Sprint(id)})
		must(d.db.Exec(fmt.Sprintf(`INSERT INTO lines VALUES (%d, '%[1]d', 'ok', '%s')`, id, d.Ledger().Now().Add(-c.age).UTC().Format(c.layout))))
		cases = append(cases, expectedRuling{fmt.Sprint(c), d.done(action), c.want})
		d.awaitObservations(action, 1)
	}
	d.expectAll(cases)
}

func TestARecordThatIsStillReadMayHaveBeenDeleted(t *testing.T) {
	t.Parallel()
	const byID = `sql: "SELECT * FROM notes WHERE id = :id", params: { id: args.id }`
	d := openDesk(t, testdb.SQLite(t), `CREATE TABLE notes (id INTEGER, page INTEGER, status TEXT);CREATE TABLE pages (id INTEGER)
		;INSERT INTO pages VALUES (3), (4);INSERT INTO notes VALUES (1, 1, 'ok'), (2, 2, 'ok'), (3, 3, 'ok'), (4, 4, 'ok')`, outcomesOf(
		"bin", byID+`, where: record.status != "binned", gone: true`, "set", byID+", expect: { status: args.status }",
		"clear", `sql: "SELECT n.* FROM pages p LEFT JOIN notes n ON n.page = p.id WHERE p.id = :id", params: { id: args.id }, gone: true`))
	restored := d.do("bin", object{"id": 1}, `UPDATE notes SET status = 'binned' WHERE id = 1`)
	d.expect(d.done(d.do("set", object{"id": 1, "status": "ok"}, `UPDATE notes SET status = 'ok' WHERE id = 1`)), "verified")
	d.expectAll([]expectedRuling{
		{"restored", d.done(restored), "uncheckable"},
		{"never binned", d.done(d.do("bin", object{"id": 2})), "contradicted"},
		{"an outer join's empty row", d.done(d.do("clear", object{"id": 3}, `DELETE FROM notes WHERE id = 3`)), "uncheckable"},
		{"never cleared", d.done(d.do("clear", object{"id": 4})), "contradicted"},
	})
}

func TestADeletionUnderAnyNameFreesAnID(t *testing.T) {
	for _, table := range []string{"refunds", "shown"} {
		t.Run(table, func(t *testing.T) {
			t.Parallel()
			d := openDesk(t, testdb.SQLite(t), `CREATE TABLE refunds (id INTEGER, payment TEXT, amount INTEGER);CREATE VIEW shown AS SELECT * FROM refunds
				;INSERT INTO refunds VALUES (2, 'b', 50)`, outcomesOf(
				"refund", refundsIn("refunds", "record.id"), "delete", `sql: "SELECT * FROM `+table+` WHERE id = :id", params: { id: args.id }, gone: true`))
			refund := func(payment string, statements ...string) string {
				return d.do("refund", object{"payment": payment, "amount": 50}, statements...)
			}
			// The record that the first call names may have come and gone, and left its id to the second's.
			first, second := refund("a"), refund("a", `INSERT INTO refunds VALUES (1, 'a', 50)`)
			d.expect(d.report(first, evidence.ExecutionOK, object{"id": 1}), "verified")

			deletion := d.do("delete", object{"id": 2})
			again := refund("b", `DELETE FROM refunds WHERE id = 2`, `INSERT INTO refunds VALUES (2, 'b', 50)`)
			d.expectAll([]expectedRuling{
				{"beside an earlier call", d.done(second), "uncheckable"},
				{"made again", d.done(again), "uncheckable"},
				{"deleted, and made again", d.done(deletion), "uncheckable"},
			})
		})
	}
}

func TestADeletionWithNoBaselineIsNotAccusedByANewerRecord(t *testing.T) {
	t.Parallel()
	d := openDesk(t, testdb.SQLite(t), `CREATE TABLE drafts (id INTEGER, created_at TEXT)`,
		outcomesOf("delete", `sql: "SELECT * FROM drafts WHERE id = :id", params: { id: args.id }, gone: true`))
	// The table is away while the calls are decided.
	must(d.db.Exec(`ALTER TABLE drafts RENAME TO away`))
	honest, silent := d.do("delete", object{"id": 1}), d.do("delete", object{"id": 2})
	must(d.db.Exec(`ALTER TABLE away RENAME TO drafts`))
	later := d.Ledger().Now().Add(time.Second).UTC().Format(time.RFC3339Nano)
	must(d.db.Exec(`INSERT INTO drafts VALUES (1, '` + later + `'), (2, '2020-01-01T00:00:00Z')`))
	d.expectAll([]expectedRuling{{"its id is used again", d.done(honest), "uncheckable"}, {"the old record is there", d.done(silent), "contradicted"}})
}

func TestOneRowProvesOneCallThoughBothReceiptsNameIt(t *testing.T) {
	t.Parallel()
	d := openDesk(t, testdb.SQLite(t), `CREATE TABLE refunds (id INTEGER, uuid TEXT, payment TEXT, account TEXT, amount INTEGER)
		;CREATE VIEW shown AS SELECT uuid, payment, amount FROM refunds`, outcomesOf(
		"plain", refundsIn("refunds", "record.id"), "uuid", refundsIn("refunds", "record.uuid"), "shown", refundsIn("shown", "record.uuid"),
		"account", `sql: "SELECT * FROM refunds WHERE account = :account", params: { account: args.account }, creates: record.uuid, expect: { amount: args.amount }`))
	id := 0
	do := func(tool string) string {
		return d.do(tool, object{"payment": fmt.Sprint("p", id), "account": fmt.Sprint("a", id), "amount": 50})
	}
	write := func(row int) {
		d.run(fmt.Sprintf(`INSERT INTO refunds VALUES (%d, 'u%[1]d', 'p%d', 'a%[2]d', 50)`, row, id))
	}
	name := func(action, tool string, row int) string {
		output := object{"id": fmt.Sprint("u", row)}
		if tool == "plain" {
			output = object{"id": row}
		}
		return d.report(action, evidence.ExecutionOK, output)
	}
	var cases []expectedRuling
	for _, other := range []string{"uuid", "shown", "account"} {
		for _, tools := range [][2]string{{"plain", other}, {other, "plain"}} {
			id++
			first, second := do(tools[0]), do(tools[1])
			write(id)
			d.expect(name(first, tools[0], id), "verified")
			cases = append(cases, expectedRuling{fmt.Sprint(tools), name(second, tools[1], id), "uncheckable"})

			// A later call has the first's row in its baseline, and makes its own.
			id++
			first = do(tools[0])
			write(id)
			d.expect(name(first, tools[0], id), "verified")
			second = do(tools[1])
			write(100 + id)
			d.expect(name(second, tools[1], 100+id), "verified")
		}
	}
	d.expectAll(cases)
}

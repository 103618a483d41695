package readback_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/deed/deed/internal/testing/testdb"
)

// A columnCase is a call that asks for a value, and whose tool stores a SQL literal.
type columnCase struct {
	column       string
	asked        any
	stored, want string
}

// expectColumns makes each call twice: as an update, and as the creation of a row.
func expectColumns(t *testing.T, db testdb.Database, columns string, cases []columnCase) {
	var checks []string
	for column := range strings.SplitSeq(columns, ", ") {
		name, _, _ := strings.Cut(column, " ")
		expect := `, expect: { ` + name + `: args.v }`
		checks = append(checks,
			"set_"+name, `sql: "SELECT * FROM things WHERE id = :id", params: { id: args.id }`+expect,
			"add_"+name, `sql: "SELECT * FROM things WHERE parent = :id", params: { id: args.id }, creates: record.id`+expect)
	}
	d := openDesk(t, db, `CREATE TABLE things (id INTEGER, parent INTEGER, `+columns+`)`, outcomesOf(checks...))
	var expected []expectedRuling
	for id, c := range cases {
		must(db.Exec(fmt.Sprintf(`INSERT INTO things (id) VALUES (%d)`, id)))
		args := object{"id": id, "v": c.asked}
		update := d.do("set_"+c.column, args, fmt.Sprintf(`UPDATE things SET %s = %s WHERE id = %d`, c.column, c.stored, id))
		creation := d.do("add_"+c.column, args, fmt.Sprintf(`INSERT INTO things (id, parent, %s) VALUES (%d, %d, %s)`, c.column, 1000+id, id, c.stored))
		expected = append(expected, expectedRuling{fmt.Sprint(c), d.done(update), c.want}, expectedRuling{fmt.Sprint(c), d.done(creation), c.want})
	}
	d.expectAll(expected)
}

func TestEveryDatabaseTellsAVersionFromAnAmount(t *testing.T) {
	for name, open := range map[string]func(testing.TB) testdb.Database{"sqlite": testdb.SQLite, "postgres": testdb.Postgres, "mysql": testdb.MySQL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			expectColumns(t, open(t), `version TEXT, price TEXT, note TEXT, n NUMERIC(9,2)`, []columnCase{
				{"version", "1.1", `'1.10'`, "contradicted"},
				{"version", "1.10", `'1.10'`, "verified"},
				{"price", "19.5", `'19.50'`, "verified"},
				{"note", "1.1", `'1.10'`, "uncheckable"},
				{"note", "007", `'7'`, "contradicted"},
				{"n", "19.5", `19.5`, "verified"},
				{"n", "19.500", `19.5`, "verified"},
				{"n", 19.5, `19.5`, "verified"},
				{"n", "1e3", `1000`, "uncheckable"},
			})
		})
	}
}

func TestANewVersionIsAChange(t *testing.T) {
	t.Parallel()
	d := openDesk(t, testdb.SQLite(t), `CREATE TABLE apps (id INTEGER, version TEXT);INSERT INTO apps VALUES (1, '1.1')`,
		outcomesOf("deploy", `sql: "SELECT * FROM apps WHERE id = :id", params: { id: args.id }, expect: { version: args.version }`))
	a := d.expect(d.done(d.do("deploy", object{"id": 1, "version": "1.10"}, `UPDATE apps SET version = '1.10'`)), "verified")
	if changes := a.Outcome.Changes; len(changes) != 1 || string(changes[0].Before) != `"1.1"` {
		t.Errorf("the changes are %v", changes)
	}
}

func TestMySQLSpellsAChoiceAsItsColumnDoes(t *testing.T) {
	t.Parallel()
	const columns = `state ENUM('Open','Closed','Café') COLLATE utf8mb4_general_ci, tags SET('Red','Blue','Green'), ` +
		`grade ENUM('a','A') COLLATE utf8mb4_bin, note VARCHAR(9)`
	expectColumns(t, testdb.MySQL(t), columns, []columnCase{
		{"state", "open", `'open'`, "verified"},
		{"state", "OPEN ", `'OPEN '`, "verified"},
		{"state", "open", `'closed'`, "contradicted"},
		{"state", "cafe", `'cafe'`, "uncheckable"},
		{"state", 2, `2`, "uncheckable"},
		{"tags", "blue,red", `'blue,red'`, "verified"},
		{"tags", []string{"green", "red"}, `'green,red'`, "verified"},
		{"tags", []string{}, `''`, "verified"},
		{"tags", "blue,red", `'blue'`, "contradicted"},
		{"grade", "a", `'a'`, "verified"},
		{"grade", "a", `'A'`, "contradicted"},
		{"note", "open", `'Open'`, "contradicted"},
	})
}

func TestQuickChangesOfAChoiceAllVerify(t *testing.T) {
	t.Parallel()
	d := openDesk(t, testdb.MySQL(t), `CREATE TABLE tickets (id INTEGER, status ENUM('New','Busy','Solved'))
		;CREATE VIEW shown AS SELECT id, status AS state FROM tickets;INSERT INTO tickets VALUES (1, 'new')`,
		outcomesOf("set", `sql: "SELECT id, state AS stage FROM shown WHERE id = :id ORDER BY id", params: { id: args.id }, expect: { stage: args.status }`))
	set := func(status string) string {
		return d.do("set", object{"id": 1, "status": status}, `UPDATE tickets SET status = '`+status+`'`)
	}
	for _, action := range []string{set("busy"), set("solved")} {
		d.expect(d.done(action), "verified")
	}
}

func TestALateRecordWithAChoiceIsTiedToItsAction(t *testing.T) {
	t.Parallel()
	d := openDesk(t, testdb.MySQL(t), `CREATE TABLE refunds (id INTEGER, payment TEXT, reason ENUM('Late','Broken'), made BIGINT)`, outcomesOf(
		"refund", `sql: "SELECT * FROM refunds WHERE payment = :payment", params: { payment: args.payment }, creates: record.id,
      expect: { reason: args.reason }, reconcile: { sql: "SELECT * FROM refunds WHERE made >= :from_unix AND made < :to_unix" }`))
	late := d.done(d.do("refund", object{"payment": "a", "reason": "late"}))
	d.expectAll([]expectedRuling{{"before its record", late, "absent"}})
	d.run(fmt.Sprintf(`INSERT INTO refunds VALUES (1, 'a', 'late', %d), (2, 'b', 'late', %[1]d)`, d.Ledger().Now().Unix()))

	r := d.reconcile()
	if len(r.Unaccounted) != 1 || r.Unaccounted[0].RecordID != "2" || strings.Contains(string(text(r.Unaccounted)), "$choices") {
		t.Errorf("want only record 2, with only its columns, got %s", text(r.Unaccounted))
	}
	d.expect(late, "verified")
}

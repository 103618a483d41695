package readback_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/testing/testdb"
)

// With no baseline, a line that is dated a little before its call may be old. Its call is then ruled
// uncheckable, and takes only its other line.
func TestALineInDoubtIsNotAnothers(t *testing.T) {
	t.Parallel()
	d := openDesk(t, testdb.SQLite(t), `CREATE TABLE lines (id INTEGER PRIMARY KEY, cart TEXT, sku TEXT, at INTEGER)`, `
  - { id: add, tool: add, first_check: 10ms, deadline: 2m, checks: [{ source: db, each: args.skus, sql: "SELECT * FROM lines WHERE cart = :cart",
      params: { cart: args.cart }, creates: record.id, created: record.at, expect: { sku: item } }] }
baseline_timeout: 0`)
	add := func(cart string, id int, skus ...string) string {
		action := d.do("add", object{"cart": cart, "skus": skus})
		var ids []int
		for i, sku := range skus {
			must(d.db.Exec(fmt.Sprintf(`INSERT INTO lines VALUES (%d, '%s', '%s', %d)`, id+i, cart, sku, d.Ledger().Now().Unix()-int64(40*i))))
			ids = append(ids, id+i)
		}
		return d.report(action, evidence.ExecutionOK, object{"ids": ids})
	}

	single := d.expect(add("a", 10, "oats"), "verified").ID
	d.Advance(time.Minute)
	beside, alone := add("a", 20, "tea", "oats"), add("b", 30, "tea", "oats")
	d.Advance(2*time.Minute + time.Second)
	d.expect(beside, "uncheckable")
	d.expect(alone, "uncheckable")
	if a := d.recheck(single); verdict(a) != "verified" {
		t.Errorf("the line of a later call made it %s", verdict(a))
	}
	request := api.ActionRequest{Tool: "add", Arguments: text(object{"cart": "b", "skus": []string{"oats"}})}
	silent := must(d.agent.Claim(t.Context(), api.Claim{ActionRequest: request})).ID
	d.passDeadline()
	d.expect(silent, "absent")
}

// A person deletes the record that a receipt names, and that call gets the record of another.
func TestARecordDeletedUnseenAccusesNobodyElse(t *testing.T) {
	t.Parallel()
	d := openDesk(t, testdb.SQLite(t), `CREATE TABLE tickets (id INTEGER PRIMARY KEY, owner TEXT, status TEXT)`, tickets)
	first := d.do("open", object{"owner": "bo"})
	second := d.do("open", object{"owner": "bo"},
		`INSERT INTO tickets VALUES (3, 'bo', 'new')`, `INSERT INTO tickets VALUES (4, 'bo', 'new')`, `DELETE FROM tickets WHERE id = 3`)
	d.report(second, evidence.ExecutionOK, object{"id": 3})
	d.report(first, evidence.ExecutionOK, object{"id": 900})
	d.expect(second, "verified")
	d.passDeadline()
	d.expect(first, "uncheckable")
}

func TestARecordIsVerifiedByTheBaselineOfItsDeletion(t *testing.T) {
	t.Parallel()
	d := openDesk(t, testdb.SQLite(t), `CREATE TABLE tickets (id INTEGER PRIMARY KEY, owner TEXT, status TEXT)`, tickets)
	opened := d.do("open", object{"owner": "ana"}, `INSERT INTO tickets VALUES (1, 'ana', 'new')`)
	d.expect(d.done(d.do("delete", object{"id": 1}, `DELETE FROM tickets WHERE id = 1`)), "verified")
	d.expect(d.report(opened, evidence.ExecutionOK, object{"id": 1}), "verified")
}

package readback_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/outcome"
	"github.com/deed/deed/internal/testing/testdb"
)

// openCarts has lines that can come into a check's query by a change of their cart or of their status.
func openCarts(t *testing.T, db testdb.Database) desk {
	const (
		made = `, params: { cart: args.cart }, creates: record.id`
		byID = `sql: "SELECT * FROM lines WHERE id = :id", params: { id: args.id }`
	)
	return openDesk(t, db, `CREATE TABLE lines (id INTEGER, cart TEXT, status TEXT, note TEXT, created_at TEXT)`, outcomesOf(
		"add", `sql: "SELECT * FROM lines WHERE cart = :cart"`+made,
		"add_ok", `sql: "SELECT * FROM lines WHERE cart = :cart AND status = 'ok'"`+made,
		"set", byID+`, expect: { status: args.status, note: args.note }`, "delete", byID+`, gone: true`))
}

// line returns the statement that makes a line. It has no time of creation if that is empty.
func line(id int, cart, status, created string) string {
	return fmt.Sprintf(`INSERT INTO lines VALUES (%d, '%s', '%s', '', NULLIF('%s', ''))`, id, cart, status, created)
}

func edit(id int, change string) string {
	return fmt.Sprintf(`UPDATE lines SET %s WHERE id = %d`, change, id)
}

func (d desk) ago(age time.Duration) string {
	return d.Ledger().Now().Add(-age).UTC().Format(time.RFC3339)
}

func (d desk) run(statements ...string) {
	for _, statement := range statements {
		must(d.db.Exec(statement))
	}
}

// settle makes a call and waits for its first read.
func (d desk) settle(tool string, args object, statements ...string) string {
	action := d.done(d.do(tool, args, statements...))
	d.awaitObservations(action, 1)
	return action
}

func TestARecordThatDeedHasSeenIsNotNew(t *testing.T) {
	t.Parallel()
	d := openCarts(t, testdb.Postgres(t))
	var cases []expectedRuling
	add := func(name, want, tool, cart string, statements ...string) {
		cases = append(cases, expectedRuling{name, d.settle(tool, object{"cart": cart}, statements...), want})
	}

	d.expect(d.settle("add", object{"cart": "a"}, line(1, "a", "ok", "")), "verified")
	add("it proved a call on another cart", "uncheckable", "add", "b", edit(1, `cart = 'b'`))

	d.expect(d.settle("add", object{"cart": "c"}, line(2, "c", "ok", d.ago(time.Minute))), "verified")
	named := d.report(d.do("add", object{"cart": "d"}, edit(2, `cart = 'd'`)), evidence.ExecutionOK, object{"id": 2})
	cases = append(cases, expectedRuling{"a receipt names it, but it has its old time", named, "uncheckable"})

	d.run(line(3, "e", "void", ""))
	d.expect(d.settle("set", object{"id": 3, "note": "x"}, edit(3, `note = 'x'`)), "verified")
	add("an update's baseline had it", "uncheckable", "add", "f", edit(3, `cart = 'f'`))

	d.run(line(4, "g", "void", ""))
	d.expect(d.settle("add", object{"cart": "g"}, line(5, "g", "void", "")), "verified")
	add("a wider baseline had it", "uncheckable", "add_ok", "g", edit(4, `status = 'ok'`))

	d.run(line(6, "h", "void", ""))
	silent := d.do("add_ok", object{"cart": "h"})
	d.expect(d.settle("set", object{"id": 6, "status": "ok"}, edit(6, `status = 'ok'`)), "verified")
	cases = append(cases, expectedRuling{"another call brings it in", d.done(silent), "uncheckable"})

	d.expect(d.settle("add", object{"cart": "i"}, line(7, "i", "ok", "")), "verified")
	add("beside the call's own, it is no duplicate", "uncheckable", "add", "j", line(8, "j", "ok", ""), edit(7, `cart = 'j'`))

	// These ids are used again, and something shows it.
	for id := 11; id <= 13; id++ {
		cart := fmt.Sprint("old", id)
		d.expect(d.settle("add", object{"cart": cart}, line(id, cart, "ok", map[int]string{11: d.ago(time.Minute)}[id])), "verified")
	}
	d.expect(d.settle("delete", object{"id": 12}, `DELETE FROM lines WHERE id > 10`), "verified")
	add("it has another time", "verified", "add", "k", line(11, "k", "ok", d.ago(0)))
	add("Deed saw the deletion", "verified", "add", "l", line(12, "l", "ok", ""))
	d.expect(d.report(d.do("add", object{"cart": "m"}, line(13, "m", "ok", "")), evidence.ExecutionOK, object{"id": 13}), "verified")

	d.run(line(14, "old14", "ok", d.ago(time.Minute)))
	d.expect(d.settle("set", object{"id": 14, "note": "x"}, edit(14, `note = 'x'`)), "verified")
	add("an update saw another time", "verified", "add", "n", `DELETE FROM lines WHERE id = 14`, line(14, "n", "ok", d.ago(0)))
	d.expectAll(cases)
}

func TestSQLiteUsesAnIDAgainAfterADeletionThatDeedDidNotSee(t *testing.T) {
	t.Parallel()
	d := openCarts(t, testdb.SQLite(t))
	for _, cart := range []string{"a", "a", "b"} {
		d.run(`DELETE FROM lines`)
		d.expect(d.settle("add", object{"cart": cart}, line(1, cart, "ok", "")), "verified")
	}
	d.expect(d.settle("add", object{"cart": "c"}, line(2, "c", "void", "")), "verified")
	d.expectAll([]expectedRuling{
		{"a narrower query may have hidden it", d.settle("add_ok", object{"cart": "c"}, edit(2, `status = 'ok'`)), "uncheckable"},
	})
}

func TestARecordThatIsOlderThanTheBaselinesIsNotNew(t *testing.T) {
	t.Parallel()
	d := openCarts(t, testdb.SQLite(t))
	var cases []expectedRuling
	for i, c := range []struct {
		name            string
		others          int    // in the baseline, with the ids from 10 on
		theirs, created string // the times of those, and of the record that comes
		id              int
		want            string
	}{
		{"a lower id, in a query that hides nothing", 1, "", "", 1, "verified"},
		{"an earlier time", 1, d.ago(time.Hour), d.ago(2 * time.Hour), 99, "uncheckable"},
		{"an earlier time than a long list's", 30, d.ago(time.Hour), d.ago(2 * time.Hour), 99, "uncheckable"},
		{"last year, by a time that the check does not name", 0, "", d.ago(365 * 24 * time.Hour), 1, "uncheckable"},
		{"last year, by its date alone", 0, "", d.ago(365 * 24 * time.Hour)[:10], 1, "uncheckable"},
		{"a higher id", 30, "", "", 99, "verified"},
		{"a lower id, but made now", 1, d.ago(time.Hour), d.ago(0), 1, "verified"},
		{"a later time, by a clock that is behind", 1, d.ago(2 * time.Hour), d.ago(time.Hour), 99, "verified"},
		{"today, by its date alone", 0, "", d.ago(0)[:10], 1, "verified"},
	} {
		cart, first := fmt.Sprint("cart", i), 100*i
		for n := range c.others {
			d.run(line(first+10+n, cart, "ok", c.theirs))
		}
		cases = append(cases, expectedRuling{c.name, d.settle("add", object{"cart": cart}, line(first+c.id, cart, "ok", c.created)), c.want})
	}
	for _, others := range []int{1, 30} {
		cart, first := fmt.Sprint("narrow", others), 10_000*others
		d.run(line(first, cart, "void", ""))
		for n := range others {
			d.run(line(first+1+n, cart, "ok", ""))
		}
		entered := d.settle("add_ok", object{"cart": cart}, edit(first, `status = 'ok'`))
		cases = append(cases, expectedRuling{fmt.Sprint("a lower id than ", others, " others"), entered, "uncheckable"})
	}
	d.expectAll(cases)
}

func TestOnlyAnIDInAReceiptVouchesForAnOldRecord(t *testing.T) {
	t.Parallel()
	d := openCarts(t, testdb.SQLite(t))
	var cases []expectedRuling
	for i, c := range [][2]string{
		{"id", "verified"}, {"line", "verified"}, {"amount", "uncheckable"}, {"count", "uncheckable"}, {"rows_affected", "uncheckable"},
	} {
		id, cart := i+1, fmt.Sprint("cart", i)
		action := d.do("add", object{"cart": cart}, line(id, cart, "ok", d.ago(365*24*time.Hour)))
		cases = append(cases, expectedRuling{c[0], d.report(action, evidence.ExecutionOK, object{c[0]: id}), c[1]})
	}
	d.expectAll(cases)
}

func TestATimeOfCreationIsFoundByItsUsualNames(t *testing.T) {
	for _, column := range []string{"inserted_at", "created_on", "CreatedDate", "date_created", "create_time"} {
		t.Run(column, func(t *testing.T) {
			t.Parallel()
			d := openDesk(t, testdb.SQLite(t), `CREATE TABLE lines (id INTEGER, cart TEXT, status TEXT, note TEXT, `+column+` TEXT)`,
				outcomesOf("add", `sql: "SELECT * FROM lines WHERE cart = :cart", params: { cart: args.cart }, creates: record.id`))
			d.run(line(1, "a", "ok", d.ago(365*24*time.Hour)), line(9, "c", "ok", d.ago(time.Hour)))
			d.expectAll([]expectedRuling{
				{"an old line moves in", d.settle("add", object{"cart": "b"}, edit(1, `cart = 'b'`)), "uncheckable"},
				{"a new line has a lower id", d.settle("add", object{"cart": "c"}, line(2, "c", "ok", d.ago(0))), "verified"},
			})
		})
	}
}

// Any rule that verifies the honest call must verify the other too, since the two read the same bytes.
func TestAnUnseenRecordThatEntersAQueryReadsLikeAnHonestWrite(t *testing.T) {
	t.Parallel()
	reads := func(before, during []string) (all []string) {
		d := openCarts(t, testdb.SQLite(t))
		d.run(before...)
		action := d.settle("add_ok", object{"cart": "a"}, during...)
		d.expect(action, "verified")
		for _, e := range d.chain(action) {
			if text := e.Payload(evidence.PayloadBaseline); text != nil {
				var baselines []outcome.Baseline
				must(0, json.Unmarshal(text, &baselines))
				baselines[0].At = time.Time{}
				all = append(all, string(must(json.Marshal(baselines))))
			}
			if text := e.Payload(evidence.PayloadObservation); text != nil {
				all = append(all, string(text))
			}
		}
		return all
	}
	honest := reads([]string{line(1, "a", "ok", "")}, []string{line(2, "a", "ok", "")})
	entered := reads([]string{line(1, "a", "ok", ""), line(2, "a", "void", "")}, []string{edit(2, `status = 'ok'`)})
	if len(honest) != 2 || !slices.Equal(honest, entered) {
		t.Errorf("an honest write reads\n%v\nand a record that enters\n%v", honest, entered)
	}
}

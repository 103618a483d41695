package derive_test

import (
	"fmt"
	"testing"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/derive"
	"github.com/deed/deed/internal/core/footprint/sql"
)

// rule returns the status of a PATCH of one field, given what the record shows before and after.
func rule(asked, before, after string) evidence.Outcome {
	const answer = `{"status": 200, "body": {"id": 1, "field": %s}}`
	return ruleOn(checkOf(`PATCH /things/1 {"field": `+asked+`}`), fmt.Sprintf(answer, before), fmt.Sprintf(answer, after))
}

func TestValuesCompareAsPeopleMeanThem(t *testing.T) {
	for want, pairs := range map[evidence.Outcome][][2]string{
		evidence.Verified: {
			{`"  a lamp "`, `"a lamp"`}, {`"in_progress"`, `"In Progress"`}, {`"#EE0701"`, `"ee0701"`}, {`"Ana@Example.com"`, `"ana@example.com"`},
			{`"bob"`, `{"login": "bob", "name": "bob"}`}, {`"Bob Lee"`, `{"login": "bl", "name": "Bob Lee"}`},
			{`["b", "a"]`, `["a", "b"]`}, {`["bug"]`, `[{"id": 3, "name": "Bug"}]`}, {`"a, b"`, `["b", "a"]`}, {`"ana"`, `{"id": 9, "login": "ana"}`},
			{`3`, `{"id": 9001, "number": 3}`}, {`19.9`, `"19.90"`}, {`true`, `1`}, {`"#123456"`, `"123456"`}, {`null`, `""`}, {`0`, `null`},
			{`"2026-03-01T07:00:00-05:00"`, `"2026-03-01T12:00:00Z"`}, {`"2026-03-01"`, `"2026-03-01T00:00:00Z"`},
			{`"# Plan\n\n- one\n- **two** & [three](https://example.com)"`, `"<h1>Plan</h1><ul><li>one</li><li><b>two</b> &amp; <a href=\"https://example.com\">three</a></li></ul>"`},
			{`{"city": "Oslo"}`, `{"city": "Oslo", "country": "NO"}`},
		},
		evidence.NoOutcome: {
			{`"Thanks for writing"`, `"Thanks for writing\n\n-- The team"`}, {`"A long, long title here!"`, `"a-long-long-title-here"`}, {`19.999`, `20.00`},
			{`19.99`, `1999`}, {`["a"]`, `["a", "triage"]`}, {`42`, `"Ana"`}, {`"me"`, `{"login": "ana"}`}, {`"(555) 010-9999"`, `"+15550109999"`},
			{`"bob"`, `{"login": "eve", "name": "bob"}`}, {`"C++"`, `"C"`}, {`"ana@example.com"`, `{"login": "ana"}`}, {`"next week"`, `"2026-03-09T00:00:00Z"`},
		},
		evidence.Mismatch: {
			{`"high"`, `"low"`}, {`5`, `6`}, {`5`, `-5`}, {`true`, `false`}, {`"Order 12"`, `"Order 13"`}, {`"a long title"`, `"a long"`}, {`"a title"`, `""`},
			{`["a", "b"]`, `["a"]`}, {`"ana"`, `{"id": 9, "login": "bo"}`}, {`"2026-03-01"`, `"2026-03-03"`}, {`{"city": "Oslo"}`, `{"city": "Rome"}`},
			{`"Ship it on **Friday**"`, `"<p>Something else entirely</p>"`}, {`"cus_123"`, `"cus_124"`}, {`"It is fixed"`, `"It is not fixed"`},
		},
	} {
		for _, pair := range pairs {
			if got := rule(pair[0], `"before"`, pair[1]); got != want {
				t.Errorf("%s shown as %s is %s, want %s", pair[0], pair[1], got, want)
			}
		}
	}
}

func TestAValueThatStaysAsItWas(t *testing.T) {
	for _, c := range []struct {
		asked, old string
		want       evidence.Outcome
	}{
		{`"Fix"`, `"Fix the login"`, evidence.Mismatch},
		{`["a"]`, `["a", "b"]`, evidence.Mismatch},
		{`"Bug"`, `"bug"`, evidence.NoOutcome},
		{`"bug"`, `"bug"`, evidence.Verified},
	} {
		if got := rule(c.asked, c.old, c.old); got != c.want {
			t.Errorf("%s, with %s before and after, is %s, want %s", c.asked, c.old, got, c.want)
		}
	}
}

var stock = sql.Shape{Name: "stock", Columns: []sql.Typed{{Name: "id", Type: "integer"}, {Name: "copies", Type: "integer"}}, Primary: []string{"id"}}

func TestDeedRepeatsNoFunctionThatMayActOrDiffer(t *testing.T) {
	for _, statement := range []string{
		`UPDATE stock SET copies = nextval('s')`, `UPDATE stock SET copies = 1 WHERE id = pg_sleep(9)`, `DELETE FROM stock WHERE random() < 0.5`,
		`DELETE FROM stock WHERE id = other.lower('x')`, `WITH gone AS (DELETE FROM t RETURNING id) DELETE FROM stock WHERE id IN (SELECT id FROM gone)`,
		`INSERT INTO stock SELECT take(), 1`,
	} {
		w, err := sql.CutWrite(statement, "postgres")
		if check := derive.SQL(w, "postgres", stock); err != nil || check.Why == "" {
			t.Errorf("%s: %v, %+v", statement, err, check)
		}
	}
}

func BenchmarkSQL(b *testing.B) {
	for b.Loop() {
		w, _ := sql.CutWrite(`UPDATE stock SET copies = copies - 2 WHERE id = 7`, "postgres")
		derive.SQL(w, "postgres", stock)
	}
}

func TestDigitsInTextCompareByTheirField(t *testing.T) {
	for field, want := range map[string]evidence.Outcome{"version": evidence.Mismatch, "price": evidence.Verified, "level": evidence.NoOutcome} {
		answer := `{"status": 200, "body": {"id": 1, "` + field + `": "%s"}}`
		if got := ruleOn(checkOf(`PATCH /things/1 {"`+field+`": "1.1"}`), fmt.Sprintf(answer, "1.0"), fmt.Sprintf(answer, "1.10")); got != want {
			t.Errorf("the %s 1.1 shown as 1.10 is %s, want %s", field, got, want)
		}
	}
}

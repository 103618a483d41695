package store_test

import (
	"database/sql"
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/search"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/storage/store"
	"github.com/deed/deed/internal/testing/storetest"
	"github.com/deed/deed/internal/testing/testdb"
)

var benchPostgres = flag.Bool("postgres", false, "run BenchmarkSearch at $DEED_TEST_POSTGRES instead of in SQLite")

// BenchmarkSearch times what a page of results asks of the index, among a million actions: fifty rows,
// their count and their money. It indexes 20,000 actions, and copies their rows 49 times in SQL.
func BenchmarkSearch(b *testing.B) {
	const indexed, copies = 20_000, 49
	open := testdb.SQLite
	if *benchPostgres {
		open = testdb.Postgres
	}
	db := open(b)
	s, err := store.Open(b.Context(), db.URL)
	if err != nil {
		b.Fatal(err)
	}
	defer s.Close()
	s.UseKey(ledger.NewKey())
	end := time.Date(2026, 4, 1, 0, 0, 0, 0, time.UTC)
	storetest.Fill(b, s, storetest.Traffic{
		Actions: indexed, Agents: 8, Tools: 24, Customers: 2000, Trouble: 0.01, Batch: 50_000, From: end.Add(-90 * store.Day), To: end,
	})
	multiply(b, db.DB, copies)

	amounts := func(least, most string) *search.Amounts {
		amounts, _ := search.ParseAmounts(least, most)
		return amounts
	}
	for _, c := range []struct {
		name   string
		filter store.Filter
		found  bool
	}{
		{"payment", store.Filter{Text: " PI_12345"}, true},
		{"customer", store.Filter{Text: "cus_873"}, true},
		{"nobody", store.Filter{Text: "cus_none"}, false},
		{"customer-in-team", store.Filter{Text: "cus_873", Agents: []string{"agent-0", "agent-1"}, Amounts: amounts("1", "")}, true},
		{"value-of-every-action", store.Filter{Text: "usd"}, true},
		{"value-of-every-action-and-rare-state", store.Filter{Text: "usd", Outcome: evidence.Mismatch}, true},
		{"narrow-amounts", store.Filter{Amounts: amounts("120", "121")}, true},
		{"most-amounts-added-up", store.Filter{Amounts: amounts("120", "135")}, true},
		{"fewest-amounts-not-added-up", store.Filter{Amounts: amounts("120", "145")}, true},
		{"widest-narrow-amounts", store.Filter{Amounts: amounts("120", "195")}, true},
		{"narrowest-wide-amounts", store.Filter{Amounts: amounts("120", "210")}, true},
		{"wide-amounts-of-agent", store.Filter{Amounts: amounts("120", "210"), Agent: "agent-1"}, true},
		{"wide-amounts", store.Filter{Amounts: amounts("100", "")}, true},
		{"no-amounts", store.Filter{Amounts: amounts("", "-1")}, false},
	} {
		b.Run(c.name, func(b *testing.B) {
			var listing time.Duration
			for b.Loop() {
				index, start := s.Read(b.Context()).Index(), time.Now()
				rows, errRows := index.Actions(c.filter, 51)
				listing += time.Since(start)
				n, more, errCount := index.CountActions(c.filter)
				if n > 0 && !more {
					_, _, err = index.Money(c.filter)
				}
				if err != nil || errRows != nil || errCount != nil || len(rows) > 0 != c.found {
					b.Fatalf("%d rows: %v, %v, %v", len(rows), errRows, errCount, err)
				}
			}
			b.ReportMetric(listing.Seconds()*1000/float64(b.N), "listing-ms/op")
		})
	}
}

// multiply copies each action under new ids. A copy keeps the values that actions share, and gets another
// for the one that was its own.
func multiply(b *testing.B, db *sql.DB, copies int) {
	const columns = `run, alone, agent, api_key, tool, via, time, call, subject, contract, operation, decision, would, rules, intent, approval, due,
		execution, executed, said, violation, in_doubt, outcome_id, outcome, reason, severity, amount, currency, review, review_for, magnitude`
	numbers := fmt.Sprintf(`WITH RECURSIVE n(i) AS (SELECT 10 UNION ALL SELECT i + 1 FROM n WHERE i < %d) `, copies+9)
	statements := []string{
		numbers + `INSERT INTO actions (id, ` + columns + `) SELECT id || i, ` + columns + ` FROM actions CROSS JOIN n`,
		numbers + `INSERT INTO refs SELECT CASE WHEN uses = 1 THEN digest / 100 + i ELSE digest END, stream || i
			FROM (SELECT digest, stream, count(*) OVER (PARTITION BY digest) AS uses FROM refs) r CROSS JOIN n`,
		fmt.Sprintf(`UPDATE classes SET count = count * %d`, copies+1),
	}
	if *benchPostgres {
		statements = append(statements, `VACUUM ANALYZE`) // as autovacuum would have
	} else {
		db.SetMaxOpenConns(1)
		statements = append([]string{`PRAGMA cache_size = -500000`}, append(statements, `PRAGMA wal_checkpoint(TRUNCATE)`)...)
	}
	for _, statement := range statements {
		if _, err := db.ExecContext(b.Context(), statement); err != nil {
			b.Fatal(err)
		}
	}
}

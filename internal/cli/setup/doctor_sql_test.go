package setup_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/deed/deed/internal/cli/setup"
	"github.com/deed/deed/internal/config"
	"github.com/deed/deed/internal/testing/testdb"
)

func TestDoctorHoldsChecksAgainstTheirColumns(t *testing.T) {
	const all, made = `sql: "SELECT * FROM refunds WHERE id = :p", `, `creates: record.id, created: record.made, `
	cases := []struct{ check, want string }{
		{all + made + `expect: {amount: args.n, "note.lines[0]": args.n}, done: record.note.startsWith("a")`, ``},
		{`sql: "WITH r AS (SELECT * FROM refunds) SELECT amount AS n FROM r WHERE id = :p ORDER BY id LIMIT 5; ", expect: {n: args.n}`, ``},
		{`sql: "SELECT amount FROM refunds WHERE id = :p; -- the end", expect: {amount: args.n}`, ``},
		{`sql: "SELECT amount FROM refunds WHERE id = :p LIMIT :p", expect: {amount: args.n}`, ``},
		{all + `expect: {amont: args.n}`, `fail: expect reads the column amont, .*did you mean "amount".*`},
		{all + `expect: {nte.city: args.n}`, `fail: expect reads the column nte, .*`},
		{`sql: "SELECT amount, made FROM refunds WHERE id = :p;", ` + made, `fail: creates reads the column id, .*`},
		{`sql: "WITH RECURSIVE endless(x) AS (SELECT 1 UNION ALL SELECT x FROM endless) SELECT max(x) AS n FROM endless WHERE x = :p", expect: {m: args.n}`, `fail: expect reads the column m, .*`},
		{all + `done: record.state == "ok"`, `warn: done reads the column state, .*`},
		{`sql: "SELECT * FROM nope WHERE id = :p"`, `fail: the database refuses its statement: .*nope.*`},
		{`sql: "SELECT * FROM refunds WHERE paymnt = :p"`, `fail: the database refuses its statement: .*paymnt.*`},
		{all + made + `reconcile: {sql: "SELECT made FROM refunds WHERE made >= :from AND made < :to"}`, `fail: creates reads the column id, .*`},
	}
	for name, create := range map[string]func(testing.TB) testdb.Database{"sqlite": testdb.SQLite, "postgres": testdb.Postgres, "mysql": testdb.MySQL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := create(t)
			if _, err := db.Exec(`CREATE TABLE refunds (id INT, amount INT, note TEXT, made TIMESTAMP)`); err != nil {
				t.Fatal(err)
			}
			text := fmt.Sprintf("sources: {s: {sql: {dsn: %q}}}\nlookups: {l: {tool: t, source: s, sql: SELECT * FROM lost}}\noutcomes:\n", db.URL)
			for i, c := range cases {
				text += fmt.Sprintf("- {id: o%d, tool: t%[1]d, checks: [{source: s, params: {p: args.p}, %s}]}\n", i, c.check)
			}
			path := filepath.Join(t.TempDir(), "deed.yaml")
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			loaded, err := config.Load(path)
			if err != nil {
				t.Fatal(err)
			}
			said := map[string]string{}
			setup.Doctor(func(f setup.Finding) {
				subject, _, _ := strings.Cut(f.Subject, ",")
				said[subject] += fmt.Sprintf("%s: %s\n", f.Level, f.Message)
			}).Config(t.Context(), nil, loaded, nil)
			for i, c := range cases {
				if got := strings.TrimSpace(said[fmt.Sprint("outcome o", i)]); !regexp.MustCompile("^" + c.want + "$").MatchString(got) {
					t.Errorf("%s: got %q", c.check, got)
				}
			}
			if got := said["lookup l"]; !strings.HasPrefix(got, "fail: the database refuses") {
				t.Errorf("a lookup of a missing table: got %q", got)
			}
		})
	}
}

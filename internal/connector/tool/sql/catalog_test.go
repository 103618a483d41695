package sql_test

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/config"
	"github.com/deed/deed/internal/connector/tool"
	"github.com/deed/deed/internal/connector/tool/sql"
	"github.com/deed/deed/internal/core/footprint"
	"github.com/deed/deed/internal/core/policy"
	"github.com/deed/deed/internal/service/browse"
	"github.com/deed/deed/internal/testing/testdb"
)

var databases = map[string]func(testing.TB) testdb.Database{"sqlite": testdb.SQLite, "postgres": testdb.Postgres, "mysql": testdb.MySQL}

// A shop is a database, and the tool that offers it with at most five rows.
type shop struct {
	*testing.T
	testdb.Database
	tool *sql.Database
}

func newShop(t *testing.T, dialect, script string) *shop {
	s := &shop{T: t, Database: databases[dialect](t)}
	s.exec(script)
	s.connect(s.URL)
	return s
}

// connect returns once the tool has read the schema.
func (s *shop) connect(dsn string) {
	read := make(chan struct{}, 64)
	db, err := sql.Open("shop", tool.SQLSpec{DSN: dsn, MaxRows: 5}, "", func() { read <- struct{}{} })
	if err != nil {
		s.Fatal(err)
	}
	s.Cleanup(db.Close)
	<-read
	if err := db.Health(); err != nil {
		s.Fatal(err)
	}
	s.tool = db
}

func (s *shop) exec(script string) {
	s.Helper()
	if _, err := s.Exec(script); err != nil {
		s.Fatal(err)
	}
}

func arguments(statement string) jsontext.Value {
	text, _ := json.Marshal(map[string]string{"sql": statement})
	return text
}

// examine finds a call's facts as replay does: from the tool as it is recorded.
func (s *shop) examine(call policy.Call) policy.Findings {
	offered := s.tool.Tools()[0]
	var recorded policy.Tool
	text, err := json.Marshal(browse.PolicyTool(offered))
	if err == nil {
		err = json.Unmarshal(text, &recorded)
	}
	if err != nil {
		s.Fatal(err)
	}
	return config.Default().Policy.Examine(call, recorded)
}

func (s *shop) footprint(statement string) footprint.Footprint {
	s.Helper()
	f := s.examine(policy.Call{Tool: "shop_query", Arguments: arguments(statement)}).Footprint
	if f.Unparsed != "" {
		s.Fatalf("%s: %s", statement, f.Unparsed)
	}
	return f
}

// wantCall checks how a call ends, and that its output holds a text.
func (s *shop) wantCall(statement, status, output string) {
	s.Helper()
	result := s.tool.Call(s.Context(), "query", arguments(statement))
	if string(result.Status) != status || !strings.Contains(string(result.Output), output) {
		s.Errorf("%s\n got %s %s\nwant %s with %s", statement, result.Status, result.Output, status, output)
	}
}

// wantStored checks a number that another connection reads.
func (s *shop) wantStored(query string, want int) {
	s.Helper()
	var got int
	if err := s.QueryRow(query).Scan(&got); err != nil || got != want {
		s.Errorf("%s: got %d, %v; want %d", query, got, err, want)
	}
}

var functions = map[string]string{
	"postgres": `CREATE TABLE acct AS SELECT generate_series(1, 12000) AS id; CREATE TABLE entry (id int);
		CREATE FUNCTION credit(n int) RETURNS int LANGUAGE plpgsql AS 'BEGIN INSERT INTO entry VALUES (n); RETURN n; END';
		CREATE FUNCTION wrapped(n int) RETURNS int STABLE LANGUAGE sql AS 'SELECT credit(n)';
		CREATE FUNCTION refund_due(n int) RETURNS text LANGUAGE sql AS $$SELECT replace('update', 'u', n::text) /* no insert */$$;
		CREATE VIEW credited AS SELECT credit(1) AS id;
		CREATE FUNCTION sly() RETURNS int LANGUAGE sql AS 'SELECT id FROM credited'`,
	"mysql": `CREATE TABLE acct AS SELECT seq AS id FROM seq_1_to_12000; CREATE TABLE entry (id int);
		CREATE FUNCTION credit(n int) RETURNS int READS SQL DATA BEGIN INSERT INTO entry VALUES (n); RETURN n; END;
		CREATE FUNCTION wrapped(n int) RETURNS int DETERMINISTIC RETURN credit(n);
		CREATE FUNCTION refund_due(n int) RETURNS text RETURN replace('update', 'u', n);
		CREATE VIEW credited AS SELECT credit(1) AS id;
		CREATE FUNCTION sly() RETURNS int RETURN (SELECT id FROM credited)`,
}

func TestFunctionsThatWrite(t *testing.T) {
	for dialect, script := range functions {
		t.Run(dialect, func(t *testing.T) {
			t.Parallel()
			s := newShop(t, dialect, script)
			for statement, want := range map[string]footprint.Operation{
				"SELECT credit(777)":                        footprint.Write,
				"SELECT id FROM acct WHERE WRAPPED(id) > 0": footprint.Write,
				"SELECT * FROM credited":                    footprint.Write,
				"SELECT refund_due(777)":                    footprint.Read,
				"EXPLAIN SELECT credit(777)":                footprint.Read,
			} {
				if got := s.footprint(statement).Operation; got != want {
					t.Errorf("%s: got %s, want %s", statement, got, want)
				}
			}
			s.wantCall("SELECT id, credit(id) FROM acct", "ok", `"truncated":true`)
			s.wantStored("SELECT count(*) FROM entry", 12000)
			s.wantCall("SELECT 1 FROM acct a, acct b, acct c", "ok", `"truncated":true`)
			s.wantCall("SELECT id FROM acct WHERE id = 7 FOR UPDATE", "ok", `[[7]]`)

			// Neither of these is known to write until the database says so.
			s.exec("DELETE FROM entry")
			s.exec(map[string]string{
				"postgres": "CREATE FUNCTION fresh() RETURNS int LANGUAGE sql AS 'SELECT credit(1)'",
				"mysql":    "CREATE FUNCTION fresh() RETURNS int RETURN credit(1)",
			}[dialect])
			for done, statement := range []string{"SELECT fresh()", "SELECT sly()"} {
				if s.footprint(statement).Operation == footprint.Read { // unless the schema has just been read again
					s.wantCall(statement, "error", "checked as a read")
				}
				s.wantStored("SELECT count(*) FROM entry", done)
				if got := s.footprint(statement).Operation; got != footprint.Write {
					t.Errorf("%s, sent again: got %s", statement, got)
				}
				s.wantCall(statement, "ok", "[[1]]")
				s.wantStored("SELECT count(*) FROM entry", done+1)
			}
		})
	}
}

func TestFunctionOfAnotherDatabase(t *testing.T) {
	t.Parallel()
	other := newShop(t, "mysql", functions["mysql"])
	u, _ := url.Parse(other.URL)
	statement := "SELECT `" + strings.TrimPrefix(u.Path, "/") + "`.`credit`(1)"
	s := newShop(t, "mysql", "DO 0")
	s.wantCall(statement, "error", "checked as a read")
	s.wantCall(statement, "ok", "[[1]]")
	other.wantStored("SELECT count(*) FROM entry", 1)
}

func TestOKMeansCommitted(t *testing.T) {
	const many = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 900) SELECT i FROM n"
	for dialect := range databases {
		t.Run(dialect, func(t *testing.T) {
			t.Parallel()
			deferred := " DEFERRABLE INITIALLY DEFERRED"
			if dialect == "mysql" {
				deferred = ""
			}
			s := newShop(t, dialect, `CREATE TABLE parent (id int PRIMARY KEY);
				CREATE TABLE child (id int, FOREIGN KEY (id) REFERENCES parent (id) ON DELETE CASCADE`+deferred+")")
			s.wantCall("INSERT INTO child "+many+" RETURNING id", "error", "")
			s.wantStored("SELECT count(*) FROM child", 0)
			s.wantCall("INSERT INTO parent "+many+" RETURNING id", "ok", `"truncated":true`)
			s.wantStored("SELECT count(*) FROM parent", 900)
			s.wantCall("INSERT INTO child VALUES (1), (2)", "ok", `"rows_affected":2`)
			s.wantCall("DELETE FROM parent WHERE id = 1", "ok", `"rows_affected":1`)
			s.wantStored("SELECT count(*) FROM child", 1)

			switch dialect {
			case "postgres":
				s.wantCall("WITH gone AS (DELETE FROM parent RETURNING id) SELECT * FROM gone", "ok", `"truncated":true`)
				s.wantStored("SELECT count(*) FROM parent", 0)
			case "mysql":
				s.exec(`CREATE PROCEDURE unfinished() BEGIN START TRANSACTION; DELETE FROM child; END;
					CREATE PROCEDURE failing() BEGIN SELECT id FROM parent; INSERT INTO child VALUES (-1); END`)
				s.wantCall("CALL unfinished()", "ok", "")
				s.wantStored("SELECT count(*) FROM child", 0)
				s.wantCall("CALL failing()", "unknown", "foreign key")
				s.connect(s.URL + "?autocommit=0")
				s.wantCall("DELETE FROM parent", "ok", `"rows_affected":899`)
				s.wantStored("SELECT count(*) FROM parent", 0)
			}
		})
	}
}

func TestAFailureThatLeavesRowsBehindIsUnknown(t *testing.T) {
	type call struct {
		statement, status string
		rows              int // in t afterwards
	}
	for dialect, test := range map[string]struct {
		open  func(testing.TB) testdb.Database
		setUp string
		calls []call
	}{
		"sqlite": {testdb.SQLite, `CREATE TABLE t (n int PRIMARY KEY)`, []call{
			{"INSERT INTO t VALUES (1), (1)", "error", 0},
			{"INSERT OR FAIL INTO t VALUES (1), (1)", "unknown", 1},
		}},
		"postgres": {testdb.Postgres, `CREATE TABLE t (n int PRIMARY KEY);
			CREATE PROCEDURE twice() LANGUAGE plpgsql AS 'BEGIN INSERT INTO t VALUES (1); COMMIT; INSERT INTO t VALUES (1); END'`, []call{
			{"CALL missing()", "error", 0},
			{"DO 'BEGIN INSERT INTO t VALUES (1), (1); END'", "error", 0},
			{"/* now */ CALL twice()", "unknown", 1},
			{"DO 'BEGIN INSERT INTO t VALUES (2); COMMIT; PERFORM missing(); END'", "unknown", 2},
		}},
		"mysql": {testdb.MySQL, `CREATE TABLE t (n int PRIMARY KEY) ENGINE MyISAM; CREATE TABLE safe (n int PRIMARY KEY);
			CREATE PROCEDURE twice() BEGIN INSERT INTO t VALUES (1); INSERT INTO t VALUES (1); END;
			CREATE PROCEDURE refuse() SIGNAL SQLSTATE '45000'`, []call{
			{"CALL missing()", "error", 0},
			{"CALL refuse()", "error", 0},
			{"INSERT INTO safe VALUES (1), (1)", "error", 0},
			{"CALL twice()", "unknown", 1},
			{"INSERT INTO t VALUES (2), (2)", "unknown", 2},
		}},
	} {
		t.Run(dialect, func(t *testing.T) {
			t.Parallel()
			s := &shop{T: t, Database: test.open(t)}
			s.exec(test.setUp)
			s.connect(s.URL)
			for _, c := range test.calls {
				s.wantCall(c.statement, c.status, "")
				s.wantStored("SELECT count(*) FROM t", c.rows)
			}
		})
	}
}

const views = `CREATE TABLE customer (id int, name text, email text); CREATE TABLE staff (id int, login text);
	CREATE VIEW whole AS SELECT * FROM customer;
	CREATE VIEW renamed (who, contact) AS SELECT name, lower(email) FROM whole;
	CREATE VIEW a_nested AS SELECT contact AS c, who AS w FROM renamed;
	CREATE VIEW swapped AS SELECT name AS email, email AS name FROM customer;
	CREATE VIEW people AS SELECT id, login FROM staff UNION ALL SELECT id, email FROM customer;
	CREATE VIEW reachable AS SELECT name FROM customer WHERE email IS NOT NULL;
	CREATE VIEW derived AS SELECT * FROM (SELECT email AS e FROM customer) x;
	CREATE VIEW scalar AS SELECT s.id, (SELECT max(email) FROM customer c WHERE c.id = s.id) AS e FROM staff s;`

func TestViewsAreSeenThrough(t *testing.T) {
	for dialect := range databases {
		t.Run(dialect, func(t *testing.T) {
			t.Parallel()
			script, usesEmail := views, map[string]bool{
				"SELECT email FROM whole": true, "SELECT * FROM whole": true, "SELECT name FROM whole": false, "SELECT count(*) FROM whole": false,
				"SELECT contact FROM renamed": true, "SELECT who FROM renamed": false, "SELECT who FROM renamed ORDER BY contact": true,
				"SELECT v.C FROM A_Nested v": true, "SELECT w FROM a_nested": false,
				"SELECT name FROM swapped": true, "SELECT email FROM swapped": false,
				"SELECT login FROM people": true, "SELECT id FROM people": false,
				"SELECT name FROM reachable": true, "SELECT e FROM derived": true,
				"SELECT e FROM scalar": true, "SELECT id FROM scalar": false,
				"WITH whole AS (SELECT 1 AS email) SELECT email FROM whole":     false,
				"CREATE TABLE IF NOT EXISTS whole (n int); SELECT * FROM whole": true,
				"UPDATE swapped SET name = 'x' WHERE email = 'Ana'":             true, "DROP VIEW reachable": false,
			}
			if dialect == "postgres" {
				script += `CREATE MATERIALIZED VIEW kept AS SELECT id, email AS e FROM whole;
					CREATE SCHEMA api; CREATE VIEW api.staff AS SELECT id, email AS login FROM customer;
					CREATE VIEW rows AS SELECT to_json(c) AS j FROM customer c; CREATE TABLE former () INHERITS (customer)`
				for statement, uses := range map[string]bool{
					"SELECT e FROM kept": true, "SELECT id FROM kept": false, "SELECT j FROM rows": true, "COPY renamed TO STDOUT": true,
					"SELECT login FROM api.staff": true, "SELECT login FROM staff": false, "SELECT login FROM public.staff": false,
					"SELECT email FROM former": true, "SELECT name FROM former": false, "SELECT r FROM renamed r": true,
				} {
					usesEmail[statement] = uses
				}
			}
			s := newShop(t, dialect, script)
			for statement, want := range usesEmail {
				if columns := s.footprint(statement).Columns; slices.Contains(columns, "customer.email") != want {
					t.Errorf("%s: got %v, want customer.email: %t", statement, columns, want)
				}
			}
			for statement, want := range map[string]string{
				"DELETE FROM a_nested WHERE w = 'Ana'": "[a_nested customer renamed whole]",
				"DELETE FROM scalar WHERE id = 1":      "[scalar staff]",
				"DROP VIEW whole":                      "[whole]",
			} {
				if got := fmt.Sprint(s.footprint(statement).SQL[0].Written); got != want {
					t.Errorf("%s: it writes %s, want %s", statement, got, want)
				}
			}

			// A plan need not name what lies beneath a view.
			plan := jsontext.Value(`{"steps":[{"tool":"shop_query","operation":"read","targets":["renamed.who"]}]}`)
			found := s.examine(policy.Call{Tool: "shop_query", Arguments: arguments("SELECT who FROM renamed"), Plan: plan})
			if len(found.Intent.Findings) > 0 {
				t.Errorf("a plan that names the view: got %+v", found.Intent)
			}
		})
	}
}

func TestViewWhoseDefinitionIsHidden(t *testing.T) {
	t.Parallel()
	s := newShop(t, "mysql", views)
	u, _ := url.Parse(s.URL)
	name := strings.TrimPrefix(u.Path, "/")
	for _, host := range []string{"localhost", "%"} {
		s.exec(fmt.Sprintf("CREATE USER %s@'%s'; GRANT SELECT ON %[1]s.* TO %[1]s@'%[2]s'", name, host))
		t.Cleanup(func() { s.exec(fmt.Sprintf("DROP USER %s@'%s'", name, host)) })
	}
	u.User = url.User(name)
	s.connect(u.String())
	for statement, want := range map[string]string{
		"SELECT email FROM whole":     "[customer.email whole.email]",
		"SELECT contact FROM renamed": "[customer.* renamed.contact staff.*]",
	} {
		if got := fmt.Sprint(s.footprint(statement).Columns); got != want {
			t.Errorf("%s: got %s, want %s", statement, got, want)
		}
	}
}

func TestFunctionsAreSeenThrough(t *testing.T) {
	for dialect, test := range map[string]struct {
		script string
		more   map[string]bool
	}{
		"postgres": {`CREATE FUNCTION contact(n int) RETURNS text LANGUAGE plpgsql AS 'DECLARE e text; BEGIN SELECT email INTO e FROM customer WHERE id = n; RETURN e; END';
			CREATE FUNCTION called(n int) RETURNS text LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT max(c.name) FROM customer c WHERE id = n * 1); END';
			CREATE FUNCTION outer_one(n int) RETURNS text LANGUAGE sql RETURN contact(n);
			CREATE FUNCTION by_view() RETURNS text LANGUAGE sql BEGIN ATOMIC SELECT max(contact) FROM renamed; END;
			CREATE FUNCTION everyone() RETURNS SETOF customer LANGUAGE sql AS 'SELECT * FROM customer';
			CREATE FUNCTION as_json() RETURNS json LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT to_json(c) FROM customer c); END';
			CREATE FUNCTION spelt() RETURNS SETOF text LANGUAGE plpgsql AS $$BEGIN RETURN QUERY EXECUTE 'SELECT email FROM customer'; END$$;
			CREATE FUNCTION computed(t text) RETURNS SETOF text LANGUAGE plpgsql AS $$BEGIN RETURN QUERY EXECUTE format('SELECT email FROM %I', t); END$$;
			CREATE FUNCTION doubled(n int) RETURNS int LANGUAGE sql RETURN n * 2;
			CREATE FUNCTION mail(s staff) RETURNS text LANGUAGE sql AS 'SELECT contact(s.id)';
			CREATE VIEW listed AS SELECT * FROM everyone();`, map[string]bool{
			"SELECT email FROM listed": true, "SELECT as_json()": true, "SELECT * FROM spelt()": true, "SELECT computed('customer')": true,
			"SELECT s.mail FROM staff s": true, "SELECT doubled(2)": false,
		}},
		"mysql": {`CREATE FUNCTION contact(n int) RETURNS text BEGIN DECLARE e text; SELECT email INTO e FROM customer WHERE id = n; RETURN e; END;
			CREATE FUNCTION called(n int) RETURNS text RETURN (SELECT max(c.name) FROM customer c WHERE id = n * 1);
			CREATE FUNCTION outer_one(n int) RETURNS text RETURN contact(n);
			CREATE FUNCTION by_view() RETURNS text RETURN (SELECT max(contact) FROM renamed);`, map[string]bool{}},
	} {
		t.Run(dialect, func(t *testing.T) {
			t.Parallel()
			s := newShop(t, dialect, views+test.script+"CREATE VIEW cards AS SELECT id, outer_one(id) AS reach, called(id) AS who FROM staff")
			maps.Copy(test.more, map[string]bool{
				"SELECT reach FROM cards": true, "SELECT who FROM cards": false, "SELECT id FROM cards": false,
				"SELECT CONTACT(1)": true, "SELECT called(1)": false, "SELECT by_view()": true,
			})
			for statement, want := range test.more {
				columns := s.footprint(statement).Columns
				if (slices.Contains(columns, "customer.email") || slices.Contains(columns, "customer.*")) != want {
					t.Errorf("%s: got %v", statement, columns)
				}
			}
			if tables := s.footprint("SELECT who FROM cards").Tables; !slices.Contains(tables, "customer") {
				t.Errorf("got the tables %v", tables)
			}
		})
	}
}

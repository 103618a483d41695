package deriver_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/testing/testdb"
)

type database struct {
	testdb.Database
	dialect string
}

func eachDatabase(t *testing.T, test func(*testing.T, database)) {
	for dialect, open := range map[string]func(testing.TB) testdb.Database{"sqlite": testdb.SQLite, "postgres": testdb.Postgres, "mysql": testdb.MySQL} {
		t.Run(dialect, func(t *testing.T) {
			t.Parallel()
			test(t, database{open(t), dialect})
		})
	}
}

// pick returns the text for the database's dialect.
func (db database) pick(sqlite, postgres, mysql string) string {
	return map[string]string{"sqlite": sqlite, "postgres": postgres, "mysql": mysql}[db.dialect]
}

func (db database) exec(statements ...string) {
	for _, statement := range statements {
		if _, err := db.Exec(statement); err != nil {
			panic(fmt.Errorf("%s: %w", statement, err))
		}
	}
}

// makeShop gives item the rows 1 to 150, each with 10 in stock.
func (db database) makeShop() {
	serial := db.pick("INTEGER PRIMARY KEY", "serial PRIMARY KEY", "int AUTO_INCREMENT PRIMARY KEY")
	db.exec(
		`CREATE TABLE item (id `+serial+`, name varchar(40) NOT NULL, stock int NOT NULL DEFAULT 0, price decimal(6,2), seen `+db.pick("datetime", "timestamp", "datetime")+`, live boolean)`,
		`CREATE TABLE tag (item int, word varchar(20), weight int DEFAULT 0, PRIMARY KEY (item, word))`,
		`CREATE TABLE visit (page varchar(20), hits int)`,
		`INSERT INTO tag VALUES (1, 'old', 1), (2, 'old', 1), (3, 'old', 1), (4, 'old', 1)`,
		`INSERT INTO visit VALUES ('home', 1), ('home', 1), ('help', 2)`,
	)
	rows := make([]string, 150)
	for i := range rows {
		rows[i] = fmt.Sprintf("('item %d', 10, 4.99)", i+1)
	}
	db.exec(`INSERT INTO item (name, stock, price) VALUES ` + strings.Join(rows, ", "))
}

func statement(text, want string) step {
	return step{"shop_query", string(encode(map[string]string{"sql": text})), want}
}

const shopConfig = "builtin: off\ntools: {shop: {sql: {dsn: %q}, verify: {" + soon + "}}}"

func TestTrueStatements(t *testing.T) {
	t.Parallel()
	eachDatabase(t, func(t *testing.T, db database) {
		db.makeShop()
		d := start(t, shopConfig, db.URL)
		upsert := db.pick("ON CONFLICT (item, word) DO UPDATE SET weight = weight + excluded.weight",
			"ON CONFLICT (item, word) DO UPDATE SET weight = tag.weight + excluded.weight", "ON DUPLICATE KEY UPDATE weight = weight + VALUES(weight)")
		d.run([]step{
			statement(`UPDATE item SET stock = stock - 2 WHERE id = 1`, "verified stock:10>8"),
			statement(`UPDATE item SET stock = stock - 2 WHERE id = 1`, "verified stock:8>6"),
			statement(`update item set name = 'O''Neil: a, b', price = price * 1.1 where name = 'item 2';`, `verified name:"item 2">"O'Neil: a, b"`),
			statement(`UPDATE item SET id = 903 WHERE id = 3`, "verified id:3>903"),
			statement(`UPDATE item SET stock = 10 WHERE id = 4`, "verified "),
			statement(`UPDATE item SET seen = CURRENT_TIMESTAMP, live = TRUE WHERE id = 5`, "verified seen:null>"),
			statement(`UPDATE item SET seen = '2026-03-01 09:30:00', price = NULL WHERE id IN (6, 7)`, "verified|price:4.99>null"),
			statement(`UPDATE item AS i SET stock = (SELECT count(*) FROM visit) WHERE i.id = 8`, "verified stock:10>3"),
			statement(db.pick(`UPDATE item SET stock = t.weight FROM tag t WHERE t.item + 8 = item.id AND t.item = 1`,
				`UPDATE item SET stock = t.weight FROM tag t WHERE t.item + 8 = item.id AND t.item = 1`,
				`UPDATE item JOIN tag t ON t.item + 8 = item.id SET item.stock = t.weight WHERE t.item = 1`), "verified stock:10>1"),
			statement(`UPDATE item SET live = FALSE WHERE id BETWEEN 20 AND 150`, "verified|a sample of 100"),
			statement(`UPDATE item SET stock = 0 WHERE id = 9999`, "none|changed no rows, as the tool said"),
			statement(`UPDATE item SET stock = abs(`+db.pick("random() % 5", "random()", "rand()")+`) WHERE id = 10`, "none|work out"),
			statement(db.pick(`UPDATE item SET (stock, price) = (3, 3) WHERE id = 14`, `UPDATE item SET (stock, price) = ROW(3, 3) WHERE id = 14`,
				`UPDATE item SET stock = stock - 7, price = item.stock WHERE id = 14`), "verified stock:10>3|price:4.99>3"),
			statement(`UPDATE item SET price = 1, stock = `+db.pick("likely(stock)", "gcd(stock, 0)", "bit_count(1023)")+` WHERE id = 15`, "none|stock is as it was"),
			statement(`DELETE FROM item WHERE id = 11`, `verified :{"id":11}>null`),
			statement(`DELETE FROM item WHERE id = 11`, "none|changed no rows"),
			statement(`INSERT INTO item (name, stock) VALUES ('lamp', 3)`, `verified name:null>"lamp" stock:null>3`),
			statement(`INSERT INTO item (name, stock) VALUES ('lamp', 3)`, "verified"),
			statement(`UPDATE item SET stock = 4 WHERE name = 'lamp'`, "verified stock:3>4"),
			statement(`INSERT INTO item (name, price, seen) VALUES ('a', 1.5, CURRENT_TIMESTAMP), ('a', 1.5, CURRENT_TIMESTAMP), ('b', -2, NULL)`+db.pick(" RETURNING id", " RETURNING id", ""), "verified"),
			statement(`INSERT INTO item VALUES (5000, 'far', 1, '2.50', NULL, TRUE)`, "verified id:null>5000"),
			statement(`INSERT INTO item (name) VALUES ('after far')`, "verified"),
			statement(`INSERT INTO tag VALUES (2, 'old', 5), (2, 'new', 5) `+upsert, "verified weight:1>6|weight:null>5"),
			statement(db.pick(`INSERT OR IGNORE INTO tag VALUES (3, 'old', 5)`, `INSERT INTO tag VALUES (3, 'old', 5) ON CONFLICT DO NOTHING`, `INSERT IGNORE INTO tag VALUES (3, 'old', 5)`), "none|changed no rows"),
			statement(`INSERT INTO tag (item, word) SELECT id, 'cheap' FROM item WHERE id IN (12, 13)`, "verified item:null>12"),
			statement(`DELETE FROM tag WHERE item = 4`, "verified"),
			statement(`INSERT INTO visit VALUES ('home', 1)`, "verified"),
			statement(`UPDATE visit SET hits = 7 WHERE page = 'help'`, "verified hits:2>7"),
			statement(`INSERT INTO tag VALUES (1, 'old', 1)`, "none|reported as failed"),
			statement(`CREATE TABLE later (id int PRIMARY KEY)`, "none|plain INSERT"),
			statement(`INSERT INTO later VALUES (1)`, "verified id:null>1"),
			statement(`SELECT 1`, "none"),
		})
	})
}

// trigger makes a trigger on item. What it does is given for each dialect.
func (db database) trigger(name, event, when, sqlite, postgres, mysql string) {
	switch db.dialect {
	case "sqlite":
		db.exec(fmt.Sprintf("CREATE TRIGGER %s AFTER %s ON item WHEN %s BEGIN %s; END", name, event, when, sqlite))
	case "postgres":
		db.exec(fmt.Sprintf("CREATE FUNCTION %s() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN %s; RETURN NEW; END $$", name, postgres),
			fmt.Sprintf("CREATE TRIGGER %[1]s BEFORE %[2]s ON item FOR EACH ROW WHEN (%[3]s) EXECUTE FUNCTION %[1]s()", name, event, when))
	case "mysql":
		if mysql != "" {
			db.exec(fmt.Sprintf("CREATE TRIGGER %s BEFORE %s ON item FOR EACH ROW IF %s THEN %s; END IF", name, event, when, mysql))
		}
	}
}

func TestStatementsThatATriggerSpoils(t *testing.T) {
	t.Parallel()
	eachDatabase(t, func(t *testing.T, db database) {
		db.makeShop()
		db.trigger("revert", "UPDATE", "OLD.id < 3", "UPDATE item SET stock = OLD.stock WHERE id = OLD.id", "NEW.stock := OLD.stock", "SET NEW.stock = OLD.stock")
		db.trigger("cut", "UPDATE", "OLD.id = 3", "UPDATE item SET name = substr(NEW.name, 1, 6) WHERE id = 3", "NEW.name := left(NEW.name, 6)", "SET NEW.name = left(NEW.name, 6)")
		db.trigger("skim", "INSERT", "NEW.name = 'skimmed'", "UPDATE item SET stock = stock - 1 WHERE id = NEW.id", "NEW.stock := NEW.stock - 1", "SET NEW.stock = NEW.stock - 1")
		db.trigger("shout", "INSERT", "NEW.name = 'quiet'", "UPDATE item SET name = 'QUIET' WHERE id = NEW.id", "NEW.name := 'QUIET'", "SET NEW.name = 'QUIET'")
		db.trigger("swallow", "INSERT", "NEW.stock = 10", "DELETE FROM item WHERE id = NEW.id", "RETURN NULL", "")
		db.trigger("retain", "DELETE", "OLD.id = 4", "INSERT INTO item (id, name) VALUES (4, 'kept')", "RETURN NULL", "")
		steps := []step{
			statement(`UPDATE item SET stock = stock - 2 WHERE id = 1`, "mismatch contradicted|row of item 1 with stock 10, not 8"),
			statement(`UPDATE item SET stock = stock - 2 WHERE id = 1`, "mismatch contradicted"),
			statement(`UPDATE item SET stock = 0, name = 'half' WHERE id = 2`, `mismatch contradicted name:"item 2">"half"`),
			statement(`UPDATE item SET name = 'a long name' WHERE id = 3`, `mismatch contradicted|"a long", not "a long name"`),
			statement(`INSERT INTO item (name, stock) VALUES ('skimmed', 5)`, "mismatch contradicted|stock 4, not 5"),
			statement(`INSERT INTO item (name, stock) VALUES ('quiet', 5)`, "verified"),
		}
		if db.dialect != "mysql" { // whose triggers cannot pass over a row
			steps = append(steps,
				statement(`INSERT INTO item (name, stock) VALUES ('item 9', 10)`, "mismatch absent"),
				statement(`INSERT INTO item (id, name, stock) VALUES (700, 'keyed', 10)`, "mismatch absent"))
		}
		d := start(t, shopConfig, db.URL)
		d.run(steps)
		if db.dialect != "mysql" {
			d.run([]step{statement(`DELETE FROM item WHERE id = 4`, "mismatch contradicted|still has")})
		}
	})
}

func TestStatementsThatAreRunInPart(t *testing.T) {
	t.Parallel()
	eachDatabase(t, func(t *testing.T, db database) {
		db.makeShop()
		db.exec(`CREATE TABLE pair (a varchar(9), b varchar(9), tokens int, edited int, PRIMARY KEY (a, b))`,
			`INSERT INTO pair VALUES ('x', 'y, z', 1, 0), ('x, y', 'z', 1, 0)`, `UPDATE item SET price = 10 WHERE id = 1`)
		d := start(t, "builtin: off\nsources: {books: {sql: {dsn: %q}}}\nfootprints: {run_sql: {verify: {source: books, "+soon+"}}}", db.URL)
		twice := `INSERT INTO tag VALUES (9, 'a', 1), (9, 'a', 2)` + db.pick(` ON CONFLICT DO NOTHING`, ` ON CONFLICT DO NOTHING`, ` ON DUPLICATE KEY UPDATE weight = 7`)
		for _, c := range []struct{ asked, done, want string }{
			{`UPDATE item SET price = price + 0.25, stock = 1 WHERE id = 1`, `UPDATE item SET stock = 1 WHERE id = 1`, "mismatch contradicted"},
			{`INSERT INTO item (name, stock) VALUES ('x', 2), ('x', 1 + 1)`, `INSERT INTO item (name, stock) VALUES ('x', 2)`, "mismatch absent"},
			{`INSERT INTO item (name, stock) VALUES ('y', DEFAULT), ('y', 5)`, `INSERT INTO item (name, stock) VALUES ('y', 0), ('y', 5)`, "verified"},
			{`UPDATE pair SET tokens = 2`, `UPDATE pair SET tokens = 2 WHERE a = 'x'`, "mismatch contradicted"},
			{`UPDATE pair SET tokens = 3, edited = 1`, `UPDATE pair SET tokens = 3`, "mismatch contradicted"},
			{twice, twice, "none|one key"},
		} {
			a := must(d.agent.Decide(t.Context(), api.ActionRequest{Tool: "run_sql", Arguments: encode(map[string]string{"sql": c.asked})}))
			db.exec(c.done)
			d.expect(must(d.agent.Report(t.Context(), a.ID, api.Result{Status: evidence.ExecutionOK})), c.want)
		}
	})
}

func TestCallsAtOnceAreNeverAccused(t *testing.T) {
	t.Parallel()
	eachDatabase(t, func(t *testing.T, db database) {
		db.makeShop()
		d := start(t, shopConfig, db.URL)
		actions := make([]api.Action, 12)
		var calls sync.WaitGroup
		for i := range actions {
			s := statement([]string{
				fmt.Sprintf(`UPDATE item SET stock = stock - %d WHERE id = 1`, i/4+1), fmt.Sprintf(`UPDATE item SET name = 'name %d' WHERE id = 1`, i),
				fmt.Sprintf(`INSERT INTO item (name) VALUES ('new %d')`, i), fmt.Sprintf(`UPDATE item SET stock = %d WHERE id = 2 AND stock = 10`, i),
			}[i%4], "")
			calls.Go(func() { actions[i] = d.call(s.tool, s.arguments) })
		}
		calls.Wait()
		for i, a := range actions {
			if a = d.settle(a); a.Outcome.Status == evidence.Mismatch || i%4 == 2 && a.Outcome.Status != evidence.Verified {
				t.Errorf("%s: %s", a.Arguments, summary(a))
			}
		}
	})
}

func TestStatementsThatTheAgentRuns(t *testing.T) {
	t.Parallel()
	eachDatabase(t, func(t *testing.T, db database) {
		db.makeShop()
		d := start(t, "sources: {books: {sql: {dsn: %q}}}\nfootprints: {run_sql: {verify: {source: books, "+soon+"}}}", db.URL)
		mark := db.pick("?", "$1", "%s")
		request := func(id int) api.ActionRequest {
			return api.ActionRequest{Tool: "run_sql", Arguments: encode(map[string]any{"query": "UPDATE item SET stock = stock + 1 WHERE id = " + mark, "params": []int{id}})}
		}
		report := func(a api.Action) api.Action {
			return must(d.agent.Report(t.Context(), a.ID, api.Result{Status: evidence.ExecutionOK}))
		}
		done, skipped := must(d.agent.Decide(t.Context(), request(1))), must(d.agent.Decide(t.Context(), request(2)))
		db.exec("UPDATE item SET stock = stock + 1 WHERE id = 1")
		done, skipped = report(done), report(skipped)
		if o := d.expect(done, "verified stock:10>11").Outcome; o.Basis != evidence.Derived || !*o.Independent {
			t.Errorf("the outcome is %+v", o)
		}
		d.expect(skipped, "mismatch contradicted")

		claim := func(text string) api.Action {
			return must(d.agent.Claim(t.Context(), api.Claim{ActionRequest: api.ActionRequest{Tool: "run_sql", Arguments: encode(map[string]string{"query": text})}}))
		}
		d.expect(claim("UPDATE item SET stock = 10 WHERE id = 3"), "verified")
		d.expect(claim("DELETE FROM item WHERE id = 9999"), "none|not read before")
		d.expect(claim("INSERT INTO item (name, stock) VALUES ('item 5', 10)"), "none|nothing shows that it is new")
	})
}

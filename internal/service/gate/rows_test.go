package gate_test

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

func TestASecretColumnIsNotStoredUnderAnotherName(t *testing.T) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { hidesSecretColumns(t, testdb.SQLite(t)) })
	t.Run("mysql", func(t *testing.T) { hidesSecretColumns(t, testdb.MySQL(t)) })
	t.Run("postgres", func(t *testing.T) {
		hidesSecretColumns(t, testdb.Postgres(t),
			"SELECT name, s FROM staff s",
			"SELECT name, ROW(staff.*)::text FROM staff",
			"SELECT name, to_json(l) FROM logins l",
			"SELECT name, s::text FROM (SELECT * FROM staff) s",
		)
	})
}

func hidesSecretColumns(t *testing.T, db testdb.Database, ofDialect ...string) {
	must(db.Exec(`CREATE TABLE staff (name TEXT, password TEXT)`))(t)
	must(db.Exec(`INSERT INTO staff VALUES ('mike', 'swordfish')`))(t)
	must(db.Exec(`CREATE VIEW logins AS SELECT name, password AS p FROM staff`))(t)
	d := newDesk(t, servertest.Options{Config: fmt.Sprintf("tools: {shop: {sql: {dsn: %q}}}", db.URL)})
	for _, statement := range append(ofDialect,
		"SELECT name, password AS p FROM staff",
		"SELECT name, p FROM logins",
		"SELECT * FROM logins",
		"SELECT name, concat(lower(s.password), '') FROM staff s",
		"SELECT * FROM (SELECT name, password p FROM staff) s",
		"WITH s(a, b) AS (SELECT name, password FROM staff) SELECT a, b AS c FROM s",
		"SELECT name, (SELECT max(password) FROM staff) FROM staff",
		"SELECT name, name AS n FROM staff WHERE password = '' UNION SELECT name, password FROM staff",
		"SELECT name, name AS n FROM staff UNION ALL SELECT name, password FROM staff UNION ALL SELECT name, name FROM staff",
	) {
		answer := must(d.agent.Call(t.Context(), call("shop_query", fmt.Sprintf(`{"sql":%q}`, statement))))(t)
		stored := string(must(d.agent.Action(t.Context(), answer.ID))(t).Output)
		if !strings.Contains(string(answer.Output), "swordfish") || strings.Contains(stored, "swordfish") || !strings.Contains(stored, "mike") {
			t.Errorf("%s gives %s, and the ledger has %s", statement, answer.Output, stored)
		}
	}
}

func TestASecretColumnIsNotStoredWhenTheAgentRunsTheQuery(t *testing.T) {
	t.Parallel()
	d := newDesk(t, servertest.Options{})
	const renamed, mark = `{"sql":"SELECT name, password AS p FROM staff"}`, "[redacted:password]"
	for _, test := range []struct{ arguments, output, want string }{
		{renamed, `{"columns":["name","p"],"rows":[["mike","swordfish"]]}`, `{"columns":["name","p"],"rows":[["mike","#"]]}`},
		{renamed, `[{"P":"swordfish","name":"mike"},{"P":null,"name":"ana"}]`, `[{"P":"#","name":"mike"},{"P":null,"name":"ana"}]`},
		{renamed, `{"rowCount":2,"rows":[["mike","swordfish"],["ana",1234]]}`, `{"rowCount":2,"rows":[["mike","#"],["ana","#"]]}`},
		{renamed, `[{"type":"text","text":"[{\"name\":\"mike\",\"p\":\"swordfish\"}]"}]`, `[{"type":"text","text":"[{\"name\":\"mike\",\"p\":\"#\"}]"}]`},
		{renamed, `"[('mike', 'swordfish')]"`, `"#"`},
		{`{"sql":"SELECT name, password FROM staff"}`, `["mike","swordfish"]`, `["mike","#"]`},
		{`{"sql":"SELECT upper(password) FROM staff"}`, `[{"upper":"SWORDFISH"}]`, `[{"upper":"#"}]`},
		{`{"command":"psql -tc 'SELECT password AS p FROM staff'"}`, `{"stdout":" swordfish\n","stderr":""}`, `{"stdout":"#","stderr":""}`},
		{`{"sql":"SELECT name FROM staff WHERE password IS NULL"}`, `"mike"`, `"mike"`},
		{`{"sql":"SELECT count(password) AS p FROM staff"}`, `[{"p":2}]`, `[{"p":2}]`},
	} {
		request, result := call("run", test.arguments), api.Result{Status: evidence.ExecutionOK, Output: []byte(test.output)}
		reported := must(d.agent.Report(t.Context(), must(d.agent.Decide(t.Context(), request))(t).ID, result))(t)
		var claimed api.Action
		must(0, d.agent.Do(t.Context(), http.MethodPost, "/v1/claims", api.Claim{ActionRequest: request, Output: result.Output}, &claimed))(t)
		for _, id := range []string{reported.ID, claimed.ID} {
			if stored := must(d.agent.Action(t.Context(), id))(t).Output; string(stored) != strings.ReplaceAll(test.want, "#", mark) {
				t.Errorf("%s: the ledger has %s for %s", test.arguments, stored, test.output)
			}
		}
	}
}

func TestASecretIsNotStoredWhenAnInsertListsNoColumns(t *testing.T) {
	t.Parallel()
	db := testdb.SQLite(t)
	must(db.Exec(`CREATE TABLE staff (name TEXT PRIMARY KEY, password TEXT)`))(t)
	d := newDesk(t, servertest.Options{Config: fmt.Sprintf("tools: {shop: {sql: {dsn: %q}}}", db.URL)})
	answer := must(d.agent.Call(t.Context(), call("shop_query", `{"sql":"INSERT INTO staff VALUES ('mike', 'swordfish')"}`)))(t)
	stored := must(d.agent.Action(t.Context(), answer.ID))(t).Arguments
	equal(t, "the arguments", string(stored), `{"sql":"INSERT INTO staff VALUES ('mike', '[redacted:password]')"}`)
	var word string
	must(0, db.QueryRow(`SELECT password FROM staff`).Scan(&word))(t)
	equal(t, "the database's value", word, "swordfish")
}

func TestOnlyAnInsertWithNoSchemaLosesItsOtherTexts(t *testing.T) {
	t.Parallel()
	db := testdb.SQLite(t)
	must(db.Exec(`CREATE TABLE users (name TEXT PRIMARY KEY, password TEXT)`))(t)
	d := newDesk(t, servertest.Options{Config: fmt.Sprintf("tools: {shop: {sql: {dsn: %q}}}", db.URL)})
	const insert = `{"sql":"INSERT INTO users VALUES ('%s', '%s')"}`
	for tool, want := range map[string][]any{
		"shop_query": {"mike", "[redacted:password]"}, "own_query": {"[redacted:login_value]", "[redacted:login_value]"},
	} {
		action := must(d.agent.Decide(t.Context(), call(tool, fmt.Sprintf(insert, "mike", "swordfish"))))(t)
		stored := must(d.agent.Action(t.Context(), action.ID))(t).Arguments
		equal(t, "the arguments of "+tool, string(stored), fmt.Sprintf(insert, want...))
	}
}

package source_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/connector/source"
	"github.com/deed/deed/internal/core/outcome/query"
	"github.com/deed/deed/internal/testing/testdb"
)

const secret = "hunter2-in-a-header"

func decode[T any](t *testing.T, text string) (v T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &v, json.RejectUnknownMembers(true)); err != nil {
		t.Fatal(err)
	}
	return v
}

// open returns a set with one source, s. In its spec, URL stands for a server with the handler.
func open(t *testing.T, spec string, handler http.HandlerFunc) *source.Set {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	set, err := source.Open(decode[map[string]source.Spec](t, `{"s": `+strings.ReplaceAll(spec, "URL", server.URL)+`}`), t.TempDir(), nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(set.Close)
	return set
}

// read runs a query, given as JSON members, and returns its records as a JSON list.
func read(t *testing.T, set *source.Set, members string) (string, error) {
	t.Helper()
	records, err := set.Read(t.Context(), decode[query.Query](t, `{"source": "s", `+members+`}`))
	if err != nil {
		if strings.Contains(err.Error(), secret) || records != nil {
			t.Errorf("a failed read gave a credential or records: %v, %s", err, records)
		}
		return "", err
	}
	text, err := json.Marshal(records)
	return string(text), err
}

func reply(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// inTurn answers with each handler once, and then keeps to the last.
func inTurn(handlers ...http.HandlerFunc) http.HandlerFunc {
	var n atomic.Int32
	return func(w http.ResponseWriter, r *http.Request) { handlers[min(int(n.Add(1)), len(handlers))-1](w, r) }
}

const plainAPI = `{"http": {"base_url": "URL/api?key=` + secret + `", "headers": {"X-Key": "` + secret + `"}}}`

// apis holds for each connector a spec, a list, a read by id, and the first of two pages.
var apis = map[string]struct{ spec, list, one, firstPage string }{
	"http": {
		plainAPI, `"get": "/r", "records": "body.data", "next": "body.next"`, `"get": "/r/{id}", "params": {"id": 1}, "records": "[body.r]"`,
		`{"data": [{"id": "1"}], "next": "?page=2"}`,
	},
	"stripe": {
		`{"stripe": {"base_url": "URL", "key": "` + secret + `"}}`,
		`"object": "refund", "params": {"charge": "ch_1"}`, `"object": "refund", "params": {"id": "re_1"}`,
		`{"object": "list", "data": [{"id": "1"}], "has_more": true}`,
	},
	"hubspot": {
		`{"hubspot": {"base_url": "URL", "token": "` + secret + `"}, "rate": 100}`,
		`"object": "deals", "params": {"dealname": "x"}`, `"object": "deals", "params": {"id": 1}`,
		`{"total": 2, "results": [{"id": "1", "properties": {}}], "paging": {"next": {"after": "1"}}}`,
	},
}

func TestAFaultIsNeverAbsence(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a read left its origin") }))
	t.Cleanup(elsewhere.Close)
	faults := map[string]http.HandlerFunc{
		"an empty 200":    reply(200, ""),
		"an empty object": reply(200, "{}"),
		"null":            reply(200, "null"),
		"no content":      reply(204, ""),
		"a sign-in page":  reply(200, "<html>Sign in</html>"),
		"an HTML 404":     reply(404, "<html>Not found</html>"),
		"an empty 404":    reply(404, ""),
		"an error in 200": reply(200, `{"error": "try later"}`),
		"cut JSON":        reply(200, `{"data": [], "results": [`),
		"a cut body":      reply(200, `{"data": []}`, "Content-Length", "100"),
		"a refusal":       reply(401, `{"error": {"message": "Invalid API key: `+secret+`"}}`),
		"no permission":   reply(403, `{"errorCode": "REQUEST_LIMIT_EXCEEDED"}`),
		"a server error":  reply(500, `{"data": [], "has_more": false, "results": []}`),
		"a rate limit":    reply(429, `{}`, "Retry-After", "3600"),
		"a redirect away": reply(302, "", "Location", elsewhere.URL),
		"a dropped line":  func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	}
	for name, api := range apis {
		for fault, handler := range faults {
			for _, c := range [][2]any{{api.list, handler}, {api.one, handler}, {api.list, inTurn(reply(200, api.firstPage), handler)}} {
				if got, err := read(t, open(t, api.spec, c[1].(http.HandlerFunc)), c[0].(string)); err == nil {
					t.Errorf("%s with %s for %s: got %s", name, fault, c[0], got)
				}
			}
		}
		if got, err := read(t, open(t, api.spec, reply(200, api.firstPage)), api.list); err == nil {
			t.Errorf("%s with pages in a circle: got %s", name, got)
		}
		gone := inTurn(reply(200, api.firstPage), reply(404, `{"error": {"code": "resource_missing"}}`))
		if got, err := read(t, open(t, api.spec, gone), api.list); err == nil {
			t.Errorf("%s without its second page: got %s", name, got)
		}
	}
}

func TestAnswers(t *testing.T) {
	const one, unreadable = `"get": "/r/{id}", "params": {"id": 1}`, ""
	notFound := func(meaning string) string { return `{"http": {"base_url": "URL", "not_found": "` + meaning + `"}}` }
	stripe, hubspot := apis["stripe"], apis["hubspot"]
	const invoice = `"object": "invoice", "params": {"id": "in_1", "subscription": "sub_1"}`
	invoices := func(listed string) http.HandlerFunc {
		return inTurn(reply(200, `{"object": "invoice", "id": "in_1", "created": 1772366400}`), func(w http.ResponseWriter, r *http.Request) {
			if r.URL.RawQuery == "created%5Bgte%5D=1772366400&created%5Blt%5D=1772366401&limit=100&subscription=sub_1" {
				fmt.Fprintf(w, `{"data": [{"id": %q}], "has_more": false}`, listed)
			}
		})
	}
	for name, c := range map[string]struct {
		spec, query string
		handler     http.HandlerFunc
		want        string
	}{
		"exact numbers":       {plainAPI, one, reply(200, "\ufeff"+`{"n": 9007199254740993}`), `[{"n":9007199254740993}]`},
		"an empty list":       {plainAPI, `"get": "/r"`, reply(200, `[]`), `[]`},
		"a JSON 404":          {plainAPI, one, reply(404, `{"error": "RecordNotFound"}`), `[]`},
		"a 404 for a list":    {plainAPI, `"get": "/r", "params": {"id": 1}`, reply(404, `{"error": "no route"}`), unreadable},
		"a 404 said to count": {notFound("absent"), one, reply(404, ``), `[]`},
		"a 404 said not to":   {notFound("unreadable"), one, reply(404, `{}`), unreadable},
		"a list that goes on": {plainAPI, `"get": "/r", "records": "body.data"`, reply(200, `{"data": [], "meta": {"has_more": true}}`), unreadable},
		"errors and no data":  {plainAPI, `"get": "/r", "records": "body.data"`, reply(200, `{"data": [], "errors": ["timeout"]}`), unreadable},
		"a Link header": {
			plainAPI, `"get": "/r"`,
			pages(`[{"n": 1}]`, "page=2", `[{"n": 2}]`, "Link", `</r?page=9>; rel="last", </r?page=2>; rel="next"`), `[{"n":1},{"n":2}]`,
		},
		"a link to another host": {plainAPI, `"get": "/r"`, reply(200, `[]`, "Link", `<http://other.invalid/r>; rel="next"`), unreadable},
		"a short Retry-After":    {plainAPI, `"get": "/r"`, inTurn(reply(429, ``, "Retry-After", "0"), reply(503, ``), reply(200, `[]`)), `[]`},
		"a path that climbs":     {plainAPI, `"get": "/r/{id}", "params": {"id": ".."}`, reply(200, `[]`), unreadable},
		"parameters stay text": {
			plainAPI, `"get": "/r/{a}?q={b}", "params": {"a": "../x?y#z", "b": "1&c=2", "d": [1, "é"], "e": null}`,
			func(w http.ResponseWriter, r *http.Request) {
				fmt.Fprintf(w, `[%q]`, strings.Replace(r.RequestURI, secret, "K", 1))
			},
			`["/api/r/..%2Fx%3Fy%23z?d=1&d=%C3%A9&key=K&q=1%26c%3D2"]`,
		},
		"basic": {
			`{"http": {"base_url": "URL", "basic": {"username": "a", "password": "b"}}}`, `"get": "/r"`,
			func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, `[%q]`, r.Header.Get("Authorization")) }, `["Basic YTpi"]`,
		},
		"no such refund":     {stripe.spec, stripe.one, reply(404, `{"error": {"code": "resource_missing"}}`), `[]`},
		"no such route":      {stripe.spec, stripe.one, reply(404, `{"error": {"message": "Unrecognized request URL"}}`), unreadable},
		"Stripe says retry":  {stripe.spec, stripe.one, inTurn(reply(500, ``, "Stripe-Should-Retry", "true"), reply(200, `{"object":"refund"}`)), `[{"object":"refund"}]`},
		"Stripe says do not": {stripe.spec, stripe.one, inTurn(reply(503, ``, "Stripe-Should-Retry", "false"), reply(200, `{"object":"refund"}`)), unreadable},
		"a key in the wrong mode": {
			stripe.spec, stripe.one,
			reply(404, `{"error": {"code": "resource_missing", "message": "No such refund; a similar object exists in live mode"}}`), unreadable,
		},
		"the subscription's invoice":     {stripe.spec, invoice, invoices("in_1"), `[{"id":"in_1"}]`},
		"another subscription's invoice": {stripe.spec, invoice, invoices("in_2"), `[]`},
		"no such deal":                   {hubspot.spec, hubspot.one, reply(404, `{"category": "OBJECT_NOT_FOUND"}`), `[]`},
		"no such deal, in HTML":          {hubspot.spec, hubspot.one, inTurn(reply(404, `<html>`), reply(200, `{"total": 0, "results": []}`)), `[]`},
		"a 404 for a deal that is there": {
			hubspot.spec, hubspot.one, inTurn(reply(404, ``), reply(200, `{"total": 1, "results": [{"id": "1", "properties": {}}]}`)), unreadable,
		},
		"a gateway's 404":      {hubspot.spec, hubspot.one, reply(404, `{"message": "no route"}`), unreadable},
		"fewer than the total": {hubspot.spec, hubspot.list, reply(200, `{"total": 3, "results": []}`), unreadable},
		"a merged record": {
			hubspot.spec, hubspot.one, reply(200, `{"id": "2", "properties": {"amount": "17"}}`), `[{"amount":"17","id":"2","properties":{"amount":"17"}}]`,
		},
	} {
		if got, err := read(t, open(t, c.spec, c.handler), c.query); got != c.want {
			t.Errorf("%s: got %s (%v), want %s", name, got, err, c.want)
		}
	}
}

func TestLimits(t *testing.T) {
	var requests atomic.Int32
	counted := func(next http.HandlerFunc) http.HandlerFunc {
		requests.Store(0)
		return func(w http.ResponseWriter, r *http.Request) { requests.Add(1); next(w, r) }
	}
	expectBusy := func(set *source.Set, reads int, sent int32) {
		t.Helper()
		var err error
		for range reads {
			_, err = read(t, set, `"get": "/r"`)
		}
		if until, busy := source.BusyUntil(err); !busy || time.Until(until) < 30*time.Minute || requests.Load() != sent {
			t.Errorf("after %d requests: %v, until %s", requests.Load(), err, until)
		}
	}
	expectBusy(open(t, plainAPI, counted(reply(429, ``, "Retry-After", "3600"))), 3, 1)
	expectBusy(open(t, plainAPI, counted(reply(503, ``, "Retry-After", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)))), 3, 1)

	spec := decode[map[string]source.Spec](t, `{"s": {"sql": {"dsn": "`+testdb.SQLite(t).URL+`"}, "budget": {"requests": 1, "within": "1h"}}}`)
	set, err := source.Open(spec, "", nil)
	if err != nil {
		t.Fatal(err)
	}
	defer set.Close()
	for _, wantBusy := range []bool{false, true} {
		_, err := read(t, set, `"sql": "SELECT 1"`)
		if _, busy := source.BusyUntil(err); busy != wantBusy || set.Reload(spec) != nil {
			t.Errorf("a budget of one, across a reload: %v", err)
		}
	}
	expectBusy(open(t, `{"http": {"base_url": "URL"}, "budget": {"requests": 2, "within": "1h"}}`, counted(reply(200, `[]`))), 4, 2)

	paced, held := open(t, `{"http": {"base_url": "URL"}, "rate": 1, "timeout": "500ms"}`, reply(200, `[]`)), false
	for i := 0; i < 100 && !held; i++ {
		_, err := read(t, paced, `"get": "/r"`)
		_, held = source.BusyUntil(err)
	}
	if !held {
		t.Error("a rate of one a second held back none of 100 reads")
	}

	hanging := open(t, `{"http": {"base_url": "URL"}, "timeout": "20ms"}`, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	if _, err := read(t, hanging, `"get": "/r"`); err == nil || hanging.Health()[0].Error != "no answer within 20ms" {
		t.Errorf("%v, health %+v", err, hanging.Health())
	}
}

func TestOAuth2Renews(t *testing.T) {
	for _, grant := range []string{"client_credentials", "refresh_token"} {
		var issued, valid atomic.Int32
		spec := `{"http": {"base_url": "URL", "oauth2": {"token_url": "URL/token", "client_id": "deed", "client_secret": "` + secret + `"`
		if grant == "refresh_token" {
			spec += `, "refresh_token": "refresh-0"`
		}
		set := open(t, spec+`}}}`, func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.URL.Path != "/token" && r.Header.Get("Authorization") == fmt.Sprint("Bearer access-", valid.Load()):
				reply(200, `[]`)(w, r)
			case r.URL.Path != "/token":
				reply(401, ``)(w, r)
			case r.FormValue("grant_type") != grant || issued.Load() == 2 ||
				grant == "refresh_token" && r.FormValue("refresh_token") != fmt.Sprint("refresh-", issued.Load()):
				reply(400, `{"error": "invalid_client", "error_description": "`+secret+`"}`, "Content-Type", "application/json")(w, r)
			default:
				valid.Store(issued.Add(1))
				reply(200, fmt.Sprintf(`{"access_token": "access-%d", "refresh_token": "refresh-%[1]d"}`, valid.Load()), "Content-Type", "application/json")(w, r)
			}
		})
		for round := int32(1); round <= 2; round++ {
			for range 2 {
				if _, err := read(t, set, `"get": "/r"`); err != nil || issued.Load() != round {
					t.Errorf("%s, round %d: %v after %d tokens", grant, round, err, issued.Load())
				}
			}
			valid.Store(0)
		}
		if _, err := read(t, set, `"get": "/r"`); err == nil {
			t.Errorf("%s: a refused client could read", grant)
		}
	}
}

func TestSQL(t *testing.T) {
	for name, create := range map[string]func(testing.TB) testdb.Database{"sqlite": testdb.SQLite, "postgres": testdb.Postgres, "mysql": testdb.MySQL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := create(t)
			if _, err := db.Exec(`CREATE TABLE r (id BIGINT, name VARCHAR(20), amount DECIMAL(6,2));
				INSERT INTO r VALUES (9007199254740993, 'o''clock', 19.95), (9007199254740992, 'b', 1)`); err != nil {
				t.Fatal(err)
			}
			set := open(t, `{"sql": {"dsn": "`+db.URL+`"}}`, nil)
			const row = `[{"amount":19.95,"id":9007199254740993}]`
			for _, c := range []struct{ sql, value, want string }{
				{"SELECT id, amount FROM r WHERE id = :v", `9007199254740993`, row},
				{"SELECT id, amount FROM r WHERE amount = :v AND amount = :v", `19.95`, row},
				{"SELECT id, amount FROM r WHERE name = :v", `"o'clock"`, row},
				{"SELECT id, amount FROM r WHERE name = :v", `"' OR ''='"`, `[]`},
				{"SELECT id, amount FROM r WHERE name = :v", `0`, `[]`},
				{"SELECT id, id FROM r WHERE name = :v", `"b"`, ""},
				{"SELECT * FROM missing WHERE name = :v", `"b"`, ""},
				{"UPDATE r SET amount = 0 WHERE name = :v", `"b"`, ""},
				{"SELECT count(*) AS n FROM r WHERE amount = :v", `0`, `[{"n":0}]`},
			} {
				if got, err := read(t, set, fmt.Sprintf(`"sql": %q, "params": {"v": %s}`, c.sql, jsontext.Value(c.value))); got != c.want {
					t.Errorf("%s with %s: got %s (%v), want %s", c.sql, c.value, got, err, c.want)
				}
			}
		})
	}
}

func TestMySQLPrintsTimestampsInUTC(t *testing.T) {
	t.Parallel()
	db := testdb.MySQL(t)
	u, err := url.Parse(db.URL)
	if err != nil {
		t.Fatal(err)
	}
	for options, want := range map[string]string{"": `[{"zone":"+00:00"}]`, "time_zone=%27-05:00%27": `[{"zone":"-05:00"}]`} {
		u.RawQuery = options
		set := open(t, `{"sql": {"dsn": "`+u.String()+`"}}`, nil)
		if got, err := read(t, set, `"sql": "SELECT @@session.time_zone AS zone"`); got != want {
			t.Errorf("with %q: got %s (%v), want %s", options, got, err, want)
		}
	}
}

package deriver_test

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
)

type object = map[string]any

// A tracker is an API of tickets, which makes values regular as real ones do. It always answers a write
// with what was asked. The start of a ticket's title says which fault strikes it.
type tracker struct {
	*httptest.Server
	mu      sync.Mutex
	tickets map[string]object
	made    int
	gets    []string
	down    bool
}

func newTracker(t *testing.T) *tracker {
	k := &tracker{tickets: map[string]object{}, made: 100}
	for id := 1; id < 30; id++ {
		k.tickets[strconv.Itoa(id)] = object{"id": id, "title": fmt.Sprint("ticket ", id), "state": "open", "points": 1, "version": 1, "archived_at": "1970-01-01T00:00:00Z", "tags": []any{"old"}}
	}
	k.Server = httptest.NewServer(k)
	t.Cleanup(k.Close)
	return k
}

func (k *tracker) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	k.mu.Lock()
	defer k.mu.Unlock()
	var asked object
	_ = json.Unmarshal(must(io.ReadAll(r.Body)), &asked)
	answer := func(status int, body any) {
		w.WriteHeader(status)
		_, _ = w.Write(encode(body))
	}
	kind, id, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/v2/"), "/")
	id, verb, _ := strings.Cut(id, "/")
	ticket := k.tickets[id]
	if r.Method == http.MethodGet {
		k.gets = append(k.gets, r.URL.Path)
	}
	switch {
	case r.Method == http.MethodGet && k.down:
		answer(http.StatusInternalServerError, nil)
	case kind != "tickets" && r.Method == http.MethodPost:
		answer(http.StatusCreated, object{"id": 7})
	case r.Method == http.MethodPost && id == "":
		k.made++
		if asked["title"] == "Once" && k.tickets[strconv.Itoa(k.made-1)]["title"] == "Once" {
			k.made-- // it takes the call for a repeat
		}
		id = strconv.Itoa(k.made)
		k.store(id, object{"id": k.made, "created_at": time.Now(), "state": "open", "tags": []any{}}, asked)
		asked["id"] = k.made
		answer(http.StatusCreated, object{"data": asked})
	case ticket == nil || kind != "tickets":
		answer(http.StatusNotFound, object{"error": "not found"})
	case r.Method == http.MethodGet && verb != "":
		answer(http.StatusNotFound, object{"error": "not found", "state": 404})
	case r.Method == http.MethodGet:
		answer(http.StatusOK, object{"data": ticket, "meta": object{}})
	case r.Method == http.MethodDelete:
		if id == "21" {
			ticket["deleted_at"] = "2026-01-01T00:00:00Z"
		} else if id != "22" {
			delete(k.tickets, id)
		}
		w.WriteHeader(http.StatusNoContent)
	case verb == "close":
		if id != "24" {
			ticket["state"] = "CLOSED"
		}
		answer(http.StatusOK, object{"ok": true})
	default:
		k.store(id, maps.Clone(ticket), asked)
		if asked["title"] == "lost reply" || asked["title"] == "drop, and lose the reply" {
			panic(http.ErrAbortHandler)
		}
		answer(http.StatusOK, object{"data": asked})
	}
}

func (k *tracker) store(id string, ticket, asked object) {
	title, _ := asked["title"].(string)
	for name, v := range asked {
		switch {
		case name == "notify", name == "password", name == "points" && strings.HasPrefix(title, "omit"):
		case name == "assignee":
			ticket[name] = object{"id": 9, "login": v, "email": "ana@example.com"}
		case name == "body":
			ticket[name] = "<p>" + strings.Replace(strings.Replace(v.(string), "**", "<b>", 1), "**", "</b>", 1) + "</p>"
		case name == "state":
			ticket[name] = strings.ToUpper(v.(string))
		case name == "title":
			ticket[name] = strings.TrimSpace(title)
		default:
			ticket[name] = v
		}
	}
	switch fault, _, _ := strings.Cut(title, " "); strings.TrimSuffix(fault, ",") {
	case "drop":
		return
	case "change":
		ticket["points"] = 99
	case "overtaken":
		ticket["points"], ticket["version"] = 99, 3
	case "sign":
		ticket["title"] = title + " -- sent by the tracker"
	}
	k.tickets[id] = ticket
}

func request(method, path, body, want string) step {
	return step{"tracker_request", fmt.Sprintf(`{"method": %q, "path": %q, "body": %s}`, method, path, body), want}
}

const trackerConfig = "builtin: off\ntools: {tracker: {http: {base_url: '%s/v2'}, verify: {" + soon + "%s}}}\n"

func TestRequests(t *testing.T) {
	t.Parallel()
	k := newTracker(t)
	d := start(t, trackerConfig, k.URL, "")
	d.run([]step{
		request("PATCH", "/tickets/1", `{"title": " A lamp ", "state": "closed", "assignee": "ana", "notify": true, "body": "It is **broken**."}`,
			`verified state:"open">"CLOSED" title:"ticket 1">"A lamp" ?notify`),
		request("PUT", "/tickets/2", `{"points": 2}`, "verified points:1>2"),
		request("PUT", "/tickets/2", `{"points": 3}`, "verified points:2>3"),
		request("PATCH", "/tickets/3", `{"points": 1}`, "verified "),
		request("PATCH", "/tickets/4", `{"password": "hunter2hunter2"}`, "none ?password"),
		request("PATCH", "/tickets/5", `{"points": 1, "password": "hunter2hunter2"}`, "none|already as asked"),
		request("PATCH", "/tickets/6", `{"title": "sign it"}`, "none|?title"),
		request("PATCH", "/tickets/7", `{"title": "drop it"}`, `mismatch contradicted|"ticket 7", not "drop it"`),
		request("PATCH", "/tickets/8", `{"title": "omit one", "points": 5}`, "mismatch contradicted|points 1, not 5"),
		request("PATCH", "/tickets/9", `{"title": "change one", "points": 5}`, "mismatch contradicted|points 99, not 5"),
		request("PATCH", "/tickets/10", `{"title": "overtaken by a person", "points": 5}`, "none|later writer"),
		request("PATCH", "/tickets/999", `{"points": 5}`, "none|reported as failed"),
		request("POST", "/tickets", `{"title": "New", "tags": ["b", "a"]}`, `verified|title:null>"New"`),
		request("PATCH", "/tickets/101", `{"title": "Renamed at once"}`, "verified"),
		request("POST", "/tickets", `{"title": "change one", "points": 5}`, "mismatch contradicted"),
		request("POST", "/tickets", `{"title": "omit one", "points": 5}`, "none|?points"),
		request("POST", "/emails", `{"to": "ana@example.com", "subject": "Hi"}`, "none|ever shows such records"),
		request("POST", "/emails/send", `{"subject": "Hi"}`, `none|action "send"`),
		request("PUT", "/tickets/11/state", `{"state": "held"}`, `verified state:"open">"HELD"`),
		request("PUT", "/tickets/12/state", `{"title": "drop it"}`, "none"),
		request("DELETE", "/tickets/20", `null`, `verified :{|"id":20`),
		request("DELETE", "/tickets/21", `null`, `verified deleted_at:null>`),
		request("DELETE", "/tickets/22", `null`, "mismatch contradicted|still has the ticket 22"),
		request("POST", "/tickets/23/close", `null`, `verified state:"open">"CLOSED"`),
		request("POST", "/tickets/24/close", `null`, "mismatch contradicted"),
	})
	d.run([]step{
		request("POST", "/tickets", `{"title": "drop it"}`, "mismatch absent"),
		request("POST", "/tickets", `{"title": "Once"}`, "verified"),
		request("POST", "/tickets", `{"title": "Once"}`, "none|was there before"),
	})
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, path := range k.gets {
		if strings.HasSuffix(path, "/send") || strings.HasSuffix(path, "/close") {
			t.Errorf("Deed sent a GET to the action %s", path)
		}
	}
}

func TestEqualCallsAccountForEqualRecords(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	notes := []object{}
	system := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if r.Method == http.MethodGet {
			_, _ = w.Write(encode(notes))
			return
		}
		var asked struct {
			Title string `json:"title"`
		}
		_ = json.UnmarshalRead(r.Body, &asked)
		for range map[string]int{"Once": 1, "Twice": 2}[asked.Title] {
			notes = append(notes, object{"id": len(notes) + 1, "title": asked.Title})
		}
	}))
	t.Cleanup(system.Close)
	once := request("POST", "/notes", `{"title": "Once"}`, "verified")
	start(t, trackerConfig, system.URL, "").run([]step{
		once, once, once,
		request("POST", "/notes", `{"title": "Twice"}`, "none|carried out twice"),
	})
}

func TestAnUnreadableSourceOpensNoReview(t *testing.T) {
	t.Parallel()
	k := newTracker(t)
	k.down = true
	start(t, trackerConfig, k.URL, "").run([]step{request("PATCH", "/tickets/1", `{"points": 2}`, "failed unreadable|HTTP 500")})
}

func TestOpenAPISettlesWhetherAPathShowsRecords(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "api.yaml")
	const description = `
openapi: 3.1.0
paths:
  /emails: { post: {} }
  /tickets:
    post: { requestBody: { content: { application/json: { schema: { $ref: "#/components/schemas/Ticket" } } } } }
  /tickets/{ticket_id}: { get: {} }
components: { schemas: { Ticket: { properties: { points: { writeOnly: true } } } } }
`
	if err := os.WriteFile(path, []byte(description), 0o600); err != nil {
		t.Fatal(err)
	}
	k := newTracker(t)
	d := start(t, trackerConfig, k.URL, fmt.Sprintf(", openapi: %q", path))
	d.run([]step{request("POST", "/tickets", `{"title": "drop it"}`, "mismatch absent")})
	d.run([]step{
		request("POST", "/tickets", `{"title": "omit one", "points": 5}`, "verified|?points"),
		request("POST", "/emails", `{"subject": "Hi"}`, "none"),
	})
}

func TestLostReplies(t *testing.T) {
	t.Parallel()
	k := newTracker(t)
	d := start(t, trackerConfig, k.URL, "")
	for body, want := range map[string]struct {
		outcome string
		repeat  evidence.Decision
	}{
		`{"title": "lost reply"}`:               {"verified", evidence.Deny},
		`{"title": "drop, and lose the reply"}`: {"mismatch", evidence.Allow},
	} {
		s := request("PATCH", "/tickets/"+strconv.Itoa(len(body)%20), body, "")
		d.expect(d.call(s.tool, s.arguments), want.outcome)
		if again := must(d.agent.Call(t.Context(), api.ActionRequest{Tool: s.tool, Arguments: []byte(s.arguments)})); again.Decision != want.repeat {
			t.Errorf("after %s, the repeat is %s", want.outcome, again.Decision)
		}
	}

	k.mu.Lock()
	k.down = true
	k.mu.Unlock()
	s := request("PATCH", "/tickets/28", `{"title": "lost reply"}`, "")
	if a := d.expect(d.call(s.tool, s.arguments), "failed"); fmt.Sprint(a.ReviewFor) != "[unknown]" {
		t.Errorf("a lost reply that nothing settles is reviewed for %v", a.ReviewFor)
	}
	if again := must(d.agent.Call(t.Context(), api.ActionRequest{Tool: s.tool, Arguments: []byte(s.arguments)})); again.Decision != evidence.Hold {
		t.Errorf("its repeat is %s", again.Decision)
	}
}

func TestRequestsThatTheAgentSends(t *testing.T) {
	t.Parallel()
	k := newTracker(t)
	d := start(t, "sources: {api: {http: {base_url: '%s/v2'}}}\nfootprints: {http: {verify: {source: api, "+soon+"}}}", k.URL)
	for url, want := range map[string]string{k.URL + "/v2/tickets/1": "mismatch contradicted", k.URL + "/v3/tickets/1": "none|not a request to the API"} {
		a := must(d.agent.Decide(t.Context(), api.ActionRequest{Tool: "http", Arguments: encode(object{"method": "PATCH", "url": url, "json": object{"points": 2}})}))
		d.expect(must(d.agent.Report(t.Context(), a.ID, api.Result{Status: evidence.ExecutionOK, Output: encode(object{"points": 2})})), want)
	}
}

func TestVerifyOff(t *testing.T) {
	t.Parallel()
	k := newTracker(t)
	start(t, "tools: {tracker: {http: {base_url: '%s/v2'}, verify: off}}", k.URL).run([]step{request("PATCH", "/tickets/1", `{"points": 2}`, "none")})
	if k.gets != nil {
		t.Errorf("Deed read %v", k.gets)
	}
}

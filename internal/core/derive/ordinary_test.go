package derive_test

import (
	"fmt"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/derive"
)

// TestOrdinaryRequests makes each request as it should be, dropped, and with its fault if it has one.
func TestOrdinaryRequests(t *testing.T) {
	ticket := func(members string) pages { return pages{"/tickets/7": `{"ticket": {"id": 7, ` + members + `}}`} }
	const old = `{"id": 1, "title": "A", "n": 1}`
	list := func(made string) pages { return pages{"/things": `[` + old + `, ` + made + `]`, "/things/9": made} }
	for _, c := range []struct {
		request, answer       string
		before, after, faulty pages
	}{
		{`POST /tickets/7/assign {"assignee_id": 4}`, `{}`, ticket(`"assignee": null`), ticket(`"assignee": {"id": 4}`), ticket(`"assignee": {"id": 5}`)},
		{`PATCH /tickets/7/status {"status": "paid"}`, `{}`, ticket(`"status": "open"`), ticket(`"status": "paid"`), ticket(`"status": "void"`)},
		{`POST /tickets/7/tags {"tags": ["b"]}`, `{}`, ticket(`"tags": ["a"]`), ticket(`"tags": ["a", "b"]`), ticket(`"tags": ["a", "c"]`)},
		{`DELETE /tickets/7/tags/a`, `{}`, ticket(`"tags": ["a", "b"]`), ticket(`"tags": ["b"]`), ticket(`"tags": ["a"]`)},
		{`POST /tickets/7/deactivate`, `{}`, ticket(`"isActive": true`), ticket(`"isActive": false`), nil},
		{`POST /tickets/7/archive`, `{}`, ticket(`"state": "open", "archivedAt": null`), ticket(`"state": "open", "archivedAt": "2030-05-01T12:00:30Z"`), nil},
		{`DELETE /tickets/7`, `{}`, ticket(`"retired": false`), ticket(`"retired": true`), nil},
		{`PATCH /tickets/7 {"due": null}`, `{"id": 7, "due": null}`, ticket(`"due": "soon"`), ticket(`"due": null`), nil},
		{`PATCH /tickets/7 {"phone": "+1 (555) 010-2000"}`, `{}`, ticket(`"phone": "+15550100000"`), ticket(`"phone": "+15550102000"`), ticket(`"phone": "+15550102001"`)},
		{
			`PATCH /tickets/7 {"end": "2030-01-02T10:00:00Z"}`, `{}`, ticket(`"end": {"dateTime": "2030-01-01T10:00:00Z"}`),
			ticket(`"end": {"dateTime": "2030-01-02T11:00:00+01:00"}`), ticket(`"end": {"dateTime": "2030-01-02T11:00:00Z"}`),
		},
		{`POST /things {"title": "B", "n": 2}`, `{"id": 9}`, pages{"/things": `[` + old + `]`}, list(`{"id": 9, "title": "B", "n": 2}`), list(`{"id": 9, "title": "B"}`)},
		{`POST /things/bulk {"things": [{"title": "B"}, {"title": "C"}]}`, `{}`, pages{"/things": `[` + old + `]`}, list(`{"id": 9, "title": "B"}, {"id": 10, "title": "C"}`), list(`{"id": 9, "title": "B"}`)},
	} {
		for i, after := range []pages{c.after, c.before, c.faulty} {
			want := []evidence.Outcome{verified, mismatch, mismatch}[i]
			if got := play(checkOf(c.request), `{"status": 200, "body": `+c.answer+`}`, c.before.get, after.get); after != nil && got != want {
				t.Errorf("%s, and then %s, is %s, want %s", c.request, after, got, want)
			}
		}
	}
}

func TestRequestsThatMayBeTrueAreNoMismatch(t *testing.T) {
	for _, c := range []struct {
		request, answer string
		before, after   pages
		want            evidence.Outcome
	}{
		{`POST /users/7/approve`, `{}`, pages{"/users/7": `{"status": "pending"}`}, pages{"/users/7": `{"status": "active"}`}, none},
		{`POST /orders/7/hold`, `{}`, pages{"/orders/7": `{"status": "new"}`}, pages{"/orders/7": `{"status": "ON_HOLD"}`}, verified},
		{`POST /orders/7/hold`, `{}`, pages{"/orders/7": `{"status": "ON_HOLD"}`}, pages{"/orders/7": `{"status": "ON_HOLD"}`}, none},
		{`POST /bills/7/reject {"reason": "late"}`, `{}`, pages{"/bills/7": `{"status": "open"}`}, pages{"/bills/7": `{"status": "rejected", "rejection_reason": "late"}`}, verified},
		{`POST /bills/7/reject {"reason": "late"}`, `{}`, pages{"/bills/7": `{"status": "open"}`}, pages{"/bills/7": `{"status": "rejected", "rejection_reason": null}`}, none},
		{`POST /bills/7/reject {"reason": "late"}`, `{}`, pages{"/bills/7": `{"status": "open"}`}, pages{"/bills/7": `{"status": "rejected", "reason": "travel"}`}, verified},
		{`POST /bills/7/void`, `{}`, pages{"/bills/7": `{"status": "open"}`}, pages{"/bills/7": `{"status": "void"}`}, verified},
		{`POST /mails/7/mark_as_junk`, `{}`, pages{"/mails/7": `{"junk": false}`}, pages{"/mails/7": `{"junk": true}`}, verified},
		{`POST /items/7/move {"to_bin": "B"}`, `{}`, pages{"/items/7": `{"bin": "A"}`}, pages{"/items/7": `{"bin": "B"}`}, verified},
		{`POST /items/7/move {"to_bin": "B"}`, `{}`, pages{"/items/7": `{"bin": "A"}`}, pages{"/items/7": `{"bin": "C"}`}, none},
		{`POST /items/7/advance {"to": "packed"}`, `{}`, pages{"/items/7": `{"stage": "new"}`}, pages{"/items/7": `{"stage": "packed"}`}, verified},
		{`POST /items/7/move {"bin": "B", "n": 2}`, `{}`, pages{"/items/7": `{"bin": "A", "n": 9}`}, pages{"/items/7": `{"bin": "A", "n": 7}`}, none},
		{`POST /things {"title": "B", "password": "x"}`, `{"insertedId": 9}`, pages{"/things": `[]`}, pages{"/things/9": `{"id": 9, "title": "B"}`}, verified},
		{
			`POST /things {"title": "B", "n": 2}`, `{"id": 9}`, pages{"/things": `{"has_more": true, "data": [{"id": 1, "title": "A", "n": 1}]}`},
			pages{"/things/9": `{"id": 9, "title": "B"}`}, none,
		},
		{
			`POST /things {"title": "B", "n": 2}`, `{"id": 9}`, pages{"/things": `[{"id": 1, "title": "A", "n": 1}]`},
			pages{"/things": `[{"id": 9, "title": "B", "n": 2}]`, "/things/9": `{"id": 9, "title": "B"}`}, verified,
		},
	} {
		if got := play(checkOf(c.request), `{"status": 200, "body": `+c.answer+`}`, c.before.get, c.after.get); got != c.want {
			t.Errorf("%s, and then %s, is %s, want %s", c.request, c.after, got, c.want)
		}
	}
}

// TestOrdinaryTools makes each call twice: as it should be, and dropped.
func TestOrdinaryTools(t *testing.T) {
	byID := func(name, description, param string) jsontext.Value {
		return fmt.Appendf(nil, `{"name": %q, "description": %q, "inputSchema": {"properties": {%[3]q: {}}, "required": [%[3]q]}}`, name, description, param)
	}
	get, getNote := byID("get", "", "key"), byID("get_note", "", "note_id")
	for _, c := range []struct {
		write, description  string
		read                jsontext.Value
		args, before, after string
	}{
		{"set", "", get, `{"key": "k", "value": "42", "ttl": 60}`, "41", "42"},
		{"set", "", get, `{"key": "k", "value": "{\"a\": 1, \"b\": 2}"}`, "old", `{"b":2,"a":1}`},
		{"set", "", get, `{"key": "k", "value": "{\"a\": 1}"}`, `{"a": 2}`, `{"a": 1}`},
		{"set", "", get, `{"key": "k", "value": "todo: milk"}`, "old", "todo: milk"},
		{"set", "", get, `{"key": "k", "value": "page not found"}`, "old", "page not found"},
		{"del", "", get, `{"key": "k"}`, "old", "Key not found"},
		{"crm.deals.delete", "", byID("crm.deals.get", "", "id"), `{"id": 1}`, `{"id": 1}`, "Not found"},
		{"crm.deals.set_stage", "", byID("crm.deals.get", "", "id"), `{"id": 1, "stage": "won"}`, `{"id": 1, "stage": "lead"}`, `{"id": 1, "stage": "won"}`},
		{"rate_book", "Rate a book.", byID("book_details", "Shows a book.", "id"), `{"id": 1, "rating": 4}`, `{"id": 1, "rating": 3}`, `{"id": 1, "rating": 4}`},
		{"log_call", "Logs a call.", definition("list_calls", "", ""), `{"note": "Busy"}`, `[]`, `[{"id": 1, "note": "Busy"}]`},
		{"mark_note_read", "", getNote, `{"note_id": 1}`, `{"id": 1, "unread": true}`, `{"id": 1, "unread": false}`},
		{"mark_note_done", "", getNote, `{"note_id": 1}`, `{"id": 1, "status": "open"}`, `{"id": 1, "status": "done"}`},
		{"complete_note", "", getNote, `{"note_id": 1}`, "Id: 1\nCompleted: no", "Id: 1\nCompleted: yes"},
		{"reopen_note", "", getNote, `{"note_id": 1}`, "Id: 1\nDone: true", "Id: 1\nDone: false"},
		{"append_to_note", "", getNote, `{"note_id": 1, "text": "b"}`, `{"id": 1, "content": "a"}`, `{"id": 1, "content": "a\nb"}`},
		{"add_reader", "", getNote, `{"note_id": 1, "email": "a@example.com"}`, `{"id": 1, "readers": []}`, `{"id": 1, "readers": [{"email": "a@example.com"}]}`},
		{"update_note", "", getNote, `{"note_id": 1, "title": "Roses"}`, "Id: 1\nTitle: Tulips", "Id: 1\nTitle: Roses"},
	} {
		check := derive.MCP(derive.NewTool(definition(c.write, c.description, "")), jsontext.Value(c.args), derive.NewServer(derive.NewTool(c.read)))
		text := func(text string) string { return fmt.Sprintf(`{"content": [{"text": %q}]}`, text) }
		for after, want := range map[string]evidence.Outcome{c.after: verified, c.before: mismatch} {
			if got := ruleOn(check, text(c.before), text(after)); got != want {
				t.Errorf("%s with %s, and then %s, is %s, want %s. %s", c.write, c.args, after, got, want, check.Why)
			}
		}
	}
}

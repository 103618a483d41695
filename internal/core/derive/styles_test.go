package derive_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/derive"
	"github.com/deed/deed/internal/core/outcome"
)

const (
	verified = evidence.Verified
	mismatch = evidence.Mismatch
	none     = evidence.NoOutcome
)

// called is when every call is made.
var called = time.Date(2030, 5, 1, 12, 0, 30, 0, time.UTC)

// A system answers each read of a check.
type system func(derive.Read) string

// play returns the status of a check at its deadline, given the tool's answer and the system before and after the call.
func play(check *derive.Check, output string, before, after system) evidence.Outcome {
	if check.Why != "" {
		return none
	}
	c := derive.Case{Check: check, Call: outcome.Call{Decided: called, Executed: called, Execution: evidence.ExecutionOK, Output: jsontext.Value(output)}}
	c.Source = "api"
	read := func(reads []derive.Read, from system, isBaseline bool) (readings []derive.Reading, made []int) {
		readings = make([]derive.Reading, len(reads))
		settled := map[int]bool{}
		for i, read := range reads {
			if !settled[read.Part] {
				readings[i] = c.Note(read, []jsontext.Value{jsontext.Value(from(read))}, isBaseline, func(record []byte) []byte { return record })
				settled[read.Part], made = c.Settled(read, readings[i], isBaseline), append(made, i)
			}
		}
		return readings, made
	}
	c.Baseline, _ = read(c.Before(), before, true)
	readings, made := read(c.After(), after, false)
	return c.Classify(derive.Input{Readings: readings, First: readings, Facts: derive.Facts{At: c.Due().Add(time.Second), Read: made}}).Status
}

// ruleOn is [play] for a system that gives one answer to every read.
func ruleOn(check *derive.Check, before, after string) evidence.Outcome {
	return play(check, "", func(derive.Read) string { return before }, func(derive.Read) string { return after })
}

// checkOf derives the check of a request that is written as a method, a path and a body.
func checkOf(request string) *derive.Check {
	method, rest, _ := strings.Cut(request, " ")
	path, body, _ := strings.Cut(rest, " ")
	path, parameters, _ := strings.Cut(path, "?")
	values, _ := url.ParseQuery(parameters)
	return derive.REST(derive.Request{Method: method, Path: path, Query: values, Body: jsontext.Value(body)}, new(url.URL), nil)
}

func TestStylesOfUpdate(t *testing.T) {
	const (
		retitle = `{"op": "replace", "path": "/title", "value": "B"}`
		owner   = `"relationships": {"owner": {"data": {"id": "%d"}}}`
	)
	scim := func(step string) string { return `{"schemas": ["urn:x:PatchOp"], "Operations": [{` + step + `}]}` }
	for _, c := range []struct {
		body, before, after string
		want                evidence.Outcome
	}{
		{`[` + retitle + `, {"op": "add", "path": "/tags/-", "value": "z"}]`, `"title": "A", "tags": ["a"]`, `"title": "B", "tags": ["a", "z"]`, verified},
		{`[` + retitle + `, {"op": "add", "path": "/tags/-", "value": "z"}]`, `"title": "A", "tags": ["a"]`, `"title": "B", "tags": ["a"]`, mismatch},
		{`[` + retitle + `, {"op": "remove", "path": "/note"}]`, `"title": "A", "note": "x"`, `"title": "B"`, verified},
		{`[` + retitle + `, {"op": "remove", "path": "/note"}]`, `"title": "A", "note": "x"`, `"title": "B", "note": "x"`, none},
		{`[` + retitle + `, {"op": "replace", "path": "/line1", "value": "y"}]`, `"title": "A", "line1": "x"`, `"title": "B", "line1": "x"`, mismatch},
		{`[{"op": "replace", "path": "/title", "value": "C"}, ` + retitle + `]`, `"title": "A"`, `"title": "B"`, verified},
		{`[{"op": "replace", "path": "/lines/1/n", "value": 5}]`, `"lines": [{"n": 1}, {"n": 2}]`, `"lines": [{"n": 1}, {"n": 5}]`, verified},
		{`[{"op": "replace", "path": "/lines/1/n", "value": 5}]`, `"lines": [{"n": 1}, {"n": 2}]`, `"lines": [{"n": 5}, {"n": 2}]`, mismatch},
		{`[{"op": "replace", "path": "/lines/0/n", "value": 5}, {"op": "remove", "path": "/lines/0"}]`, `"lines": [{"n": 1}, {"n": 2}]`, `"lines": [{"n": 2}]`, none},
		{fmt.Sprintf(`{"data": {"attributes": {"title": "B"}, `+owner+`}}`, 5), fmt.Sprintf(`"title": "A", `+owner, 4), fmt.Sprintf(`"title": "B", `+owner, 4), mismatch},

		{`[` + retitle + `, {"op": "copy", "from": "/a", "path": "/b"}]`, `"title": "A", "a": 1, "b": 2`, `"title": "B", "a": 1, "b": 2`, none},
		{`[` + retitle + `, {"op": "copy", "from": "/a", "path": "/b"}]`, `"title": "A", "a": 1, "b": 2`, `"title": "B", "a": 1, "b": 1`, verified},

		// SCIM.
		{scim(`"op": "Replace", "path": "active", "value": "False"`), `"active": true`, `"active": false`, verified},
		{scim(`"op": "replace", "value": {"active": false}`), `"active": true`, `"active": true`, mismatch},
		{scim(`"op": "add", "path": "members", "value": [{"value": "b"}]`), `"members": [{"value": "a"}]`, `"members": [{"value": "a"}, {"value": "b"}]`, verified},
		{scim(`"op": "remove", "path": "members[value eq \"a\"]"`), `"members": [{"value": "a"}]`, `"other": 1`, verified},
		{scim(`"op": "remove", "path": "members[value eq \"a\"]"`), `"members": [{"value": "a"}]`, `"members": [{"value": "a"}]`, mismatch},
		{scim(`"op": "replace", "path": "ims[type eq \"work\"].value", "value": "b"`), `"ims": []`, `"ims": [{"type": "work", "value": "b"}]`, verified},
		{scim(`"op": "replace", "path": "ims[type eq \"work\"].value", "value": "b"`), `"ims": []`, `"ims": [{"type": "home", "value": "b"}]`, mismatch},
		{scim(`"op": "remove", "path": "ims[type ne \"work\"]"`), `"ims": [{"type": "home"}]`, `"ims": []`, none},
		{scim(`"op": "replace", "path": "urn:x:2.0:User:unit", "value": "b"`), `"urn:x:2.0:User": {"unit": "a"}`, `"urn:x:2.0:User": {"unit": "b"}`, verified},

		// Operators.
		{`{"$set": {"a.b": 2}, "$inc": {"n": 2}, "$push": {"tags": "z"}}`, `"a": {"b": 1}, "n": 1, "tags": []`, `"a": {"b": 2}, "n": 3, "tags": ["z"]`, verified},
		{`{"$set": {"a.b": 2}, "$inc": {"n": 2}}`, `"a": {"b": 1}, "n": 2`, `"a": {"b": 2}, "n": 2`, mismatch},
		{`{"$set": {"a": 2}, "$mul": {"n": 2}}`, `"a": 1, "n": 2`, `"a": 2, "n": 2`, none},
		{`{"$inc": {"n": 2}}`, `"n": 1`, `"n": 4`, none},
		{`{"n": {"decrement": 1}, "title": {"set": "B"}}`, `"n": 5, "title": "A"`, `"n": 4, "title": "B"`, verified},
		{`{"update": {"tags": [{"add": "a"}, {"remove": "b"}]}}`, `"tags": ["b"]`, `"tags": ["a"]`, verified},
		{`{"update": {"tags": [{"add": "a"}, {"remove": "b"}]}}`, `"tags": ["b"]`, `"tags": ["a", "b"]`, mismatch},
		{`{"may": {"add": true, "remove": false}}`, `"may": {"add": false, "remove": false}`, `"may": {"add": true, "remove": false}`, verified},
		{`{"lines": [{"id": 1, "_destroy": true}]}`, `"lines": [{"id": 1}, {"id": 2}]`, `"lines": [{"id": 2}]`, none},
		{`{"lines": [{"id": 1}]}`, `"lines": [{"id": 1}, {"id": 2}]`, `"lines": [{"id": 1}, {"id": 2}]`, none},

		// Forms and masks.
		{`"title=A+lamp&tags[]=a&card%5Bcity%5D=Oslo&live=true"`, `"title": "A"`, `"title": "A lamp", "tags": ["a"], "card": {"city": "Oslo"}, "live": true`, verified},
		{`"title=B&live=true"`, `"title": "A", "live": false`, `"title": "B", "live": false`, mismatch},
		{`{"thing[title]": "B", "thing[tags][0]": "b", "thing[tags][1]": "a"}`, `"title": "A", "tags": []`, `"title": "B", "tags": ["a", "b"]`, verified},
		{`{"thing": {"display_name": "B", "n": 0}, "update_mask": "displayName"}`, `"displayName": "A", "n": 1`, `"displayName": "B", "n": 1`, verified},

		// A member that its object lacks.
		{`{"title": "B", "metadata": {"order": "55"}}`, `"title": "A", "metadata": {}`, `"title": "B", "metadata": {"other": "1"}`, none},
		{`{"title": "B", "login": {"password": "x"}}`, `"title": "A", "login": {}`, `"title": "B", "login": {}`, verified},

		// Fields that are named like secrets, switches and stamps.
		{`{"title": "B", "max_tokens": 5}`, `"title": "A", "max_tokens": 1`, `"title": "B", "max_tokens": 1`, mismatch},
		{`{"title": "B", "expected_hours": 5}`, `"title": "A", "expected_hours": 1`, `"title": "B", "expected_hours": 1`, mismatch},
		{`{"title": "B", "edited": true}`, `"title": "A", "edited": false`, `"title": "B", "edited": false`, mismatch},
		{`{"title": "B", "notify_on_reply": true}`, `"title": "A", "notify_on_reply": false`, `"title": "B", "notify_on_reply": false`, none},

		// Values that look the same, and are not.
		{`{"sizes": [2, 2, 3]}`, `"sizes": []`, `"sizes": [2, 3, 3]`, none},
		{`{"sizes": [2, 2, 3]}`, `"sizes": []`, `"sizes": [3, 2, 2]`, verified},
		{`{"tracks": [3, 1, 2]}`, `"tracks": [1, 2, 3]`, `"tracks": [1, 2, 3]`, none},
		{`{"lines": [{"sku": "a", "n": 2}]}`, `"lines": []`, `"lines": [{"sku": "a"}]`, none},
		{`{"body": "See [it](/a)"}`, `"body": ""`, `"body": "See <a href='/b'>it</a>"`, none},
		{`{"code": "aB3xK"}`, `"code": "x"`, `"code": "ab3xk"`, none},
		{`{"name": "José"}`, `"name": "x"`, `"name": "Jose"`, none},
		{`{"owner_id": 5}`, `"owner": null`, `"owner": {"id": 6, "number": 5}`, none},

		// True writes that the system shows in its own way.
		{`{"color": "#FA0"}`, `"color": "#000"`, `"color": "#ffaa00"`, verified},
		{`{"estimate": "90m"}`, `"estimate": "1h"`, `"estimate": "1h 30m"`, verified},
		{`{"country": "Germany"}`, `"country": "FR"`, `"country": "DE"`, none},
		{`{"country": "Germany"}`, `"country": "FR"`, `"country": "FR"`, mismatch},
		{`{"status": "done"}`, `"status": "open"`, `"status": "completed"`, none},
		{`{"status": "done"}`, `"status": "open"`, `"status": "canceled"`, mismatch},
		{`{"n": 2, "total": 10}`, `"n": 1, "total": 10`, `"n": 2, "total": 20`, verified},
		{`{"email": "b@example.com"}`, `"email": "a@example.com"`, `"email": "a@example.com", "pending_email": "b@example.com"`, none},
		{`{"amount": 20}`, `"amount": 1000`, `"amount": 2000`, none},
		{`{"amount": 20}`, `"amount": 1000`, `"amount": 200`, mismatch},
		{`{"amount_cents": 20}`, `"amount_cents": 1000`, `"amount_cents": 2000`, mismatch},
		{`{"lines": [{"price": 20}]}`, `"lines": []`, `"lines": [{"price": 2000}]`, none},
		{`{"timeout": 30}`, `"timeout": 30000`, `"timeout": 30000`, none},
		{`{"position": 2}`, `"position": 1024`, `"position": 4096`, none},
		{`{"owner": "alopez"}`, `"owner": null`, `"owner": {"accountId": "5b10a2844c20165700ede21g", "displayName": "Ana Lopez"}`, none},
		{`{"status": "closed", "comment": "a repeat"}`, `"status": "open", "comment": "first"`, `"status": "closed", "comment": "first"`, none},
		{`{"comment": "a repeat"}`, `"comment": "first"`, `"comment": "first"`, mismatch},
		{`{"due": ""}`, `"due": "soon"`, `"due": "soon"`, none},
	} {
		const answer = `{"status": 200, "body": {"id": 1, %s}}`
		if got := ruleOn(checkOf("PATCH /things/1 "+c.body), fmt.Sprintf(answer, c.before), fmt.Sprintf(answer, c.after)); got != c.want {
			t.Errorf("%s, from %s to %s, is %s, want %s", c.body, c.before, c.after, got, c.want)
		}
	}
}

func TestStylesOfRequest(t *testing.T) {
	for _, c := range []struct {
		request, before, after string
		want                   evidence.Outcome
	}{
		{`DELETE /things/1`, `{"id": 1, "shown": true}`, `{"id": 1, "shown": false}`, none},
		{`DELETE /things/1`, `{"id": 1, "lifecycleState": "ACTIVE"}`, `{"id": 1, "lifecycleState": "DELETE_REQUESTED"}`, none},
		{`DELETE /things/1`, `{"id": 1, "views": 1}`, `{"id": 1, "views": 2}`, mismatch},
		{`POST /plans/1/cancel {"at_period_end": true}`, `{"id": 1, "status": "active"}`, `{"id": 1, "status": "active"}`, none},
		{`POST /plans/1/cancel {"reason": "price"}`, `{"id": 1, "status": "active"}`, `{"id": 1, "status": "active"}`, mismatch},
		{`DELETE /things/1`, `{"metadata": {"name": "1"}}`, `{"metadata": {"name": "1", "deletionTimestamp": "2030-05-01T12:00:30Z"}}`, none},
		{`PATCH /things/1?updateMask=title {"title": "B", "n": 0}`, `{"title": "A", "n": 1}`, `{"title": "B", "n": 1}`, verified},
		{`PATCH /things/1?updateMask=title {"title": "B", "n": 0}`, `{"title": "A", "n": 1}`, `{"title": "A", "n": 1}`, mismatch},
		{`PUT /things/1?name=B`, `{"id": 1, "name": "A"}`, `{"id": 1, "name": "A"}`, none},
		{`POST /plans/1/approve`, `{"id": 1, "status": "pending", "approvals": 0}`, `{"id": 1, "status": "pending", "approvals": 1}`, none},
		{`POST /posts/1/publish`, `{"id": 1, "published_at": "2020-01-01T00:00:00Z"}`, `{"id": 1, "published_at": "2020-01-01T00:00:00Z"}`, none},
	} {
		const answer = `{"status": 200, "body": %s}`
		if got := ruleOn(checkOf(c.request), fmt.Sprintf(answer, c.before), fmt.Sprintf(answer, c.after)); got != c.want {
			t.Errorf("%s, from %s to %s, is %s, want %s", c.request, c.before, c.after, got, c.want)
		}
	}
}

func TestNoGETGoesToAPathThatMayAct(t *testing.T) {
	for request, isRead := range map[string]bool{
		"POST /users/7/unsubscribe": false, "POST /users/7/defenestrate": false, "POST /jobs/vacuum": false, "POST /deleteUsers": false,
		"POST /users/delete_v2": false, "POST /send-emails": false, "POST /servers/7:scrub": false, "POST /channel.kick": false, "PUT /servers/7/shutdown": false,
		"POST /users": true, "POST /issue/A-1/comment": true, "POST /merge_requests": true, "POST /customers/cus_1": true, "PUT /users/7/quota": true,
	} {
		c := derive.Case{Check: checkOf(request + ` {"title": "x"}`)}
		reads := c.Before()
		if slices.ContainsFunc(reads, func(r derive.Read) bool { return strings.HasSuffix(request, " "+r.Query.Get) }) != isRead {
			t.Errorf("%s has the reads %v", request, reads)
		}
	}
}

func definition(name, description, params string) jsontext.Value {
	return fmt.Appendf(nil, `{"name": %q, "description": %q, "inputSchema": {"properties": {%s}}}`, name, description, params)
}

func TestAToolThatMayWriteIsNoRead(t *testing.T) {
	for _, d := range []jsontext.Value{
		definition("read_message", "Shows a message, marking it as seen.", ""),
		definition("get_note", "A note is deleted after it is shown.", ""),
		definition("get_mail", "", `"mark_as_read": {"default": true}`),
		definition("mark_message_read", "", ""),
		definition("load_model", "Puts a model into memory.", ""),
		definition("job", "", `"action": {"enum": ["get"], "description": "get removes the job from the queue"}`),
	} {
		if derive.NewTool(d).Use(jsontext.Value(`{"action": "get"}`)).IsRead {
			t.Errorf("%s is taken for a read", d)
		}
	}
}

func TestStylesOfServer(t *testing.T) {
	text := func(text string) string { return fmt.Sprintf(`{"content": [{"text": %q}]}`, text) }
	failure := func(text string) string { return fmt.Sprintf(`{"isError": true, "content": [{"text": %q}]}`, text) }
	getTask, task := definition("get_task", "", `"task_id": {}`), text(`{"id": 1, "tags": ["bug"], "user": "bo"}`)
	item := definition("manage_item", "", `"action": {"enum": ["get", "update"]}, "id": {}, "name": {}`)
	page := text(`[{"id": 1, "name": "a"}, {"id": 2, "name": "b"}]`)
	for _, c := range []struct {
		write, read         jsontext.Value
		args, before, after string
		want                evidence.Outcome
	}{
		{definition("delete_task", "", ""), getTask, `{"task_id": 1}`, task, failure("Task not found"), verified},
		{definition("delete_task", "", ""), getTask, `{"task_id": 1}`, task, failure("Config file not found"), evidence.Failed},
		{definition("delete_task", "", ""), getTask, `{"task_id": 1}`, task, failure("Retry in 404 ms"), evidence.Failed},
		{definition("remove_task_tag", "", ""), getTask, `{"task_id": 1, "tag": "Bug"}`, task, task, none},
		{definition("assign_task", "", ""), getTask, `{"task_id": 1, "user": "ana"}`, task, text(`{"id": 1, "user": "bo", "assignee": "ana"}`), none},
		{item, item, `{"action": "update", "id": 1, "name": "b"}`, text(`{"id": 1, "name": "a"}`), text(`{"id": 1, "name": "b"}`), verified},
		{definition("set_value", "", ""), definition("get_value", "", `"key": {}`), `{"key": "k", "value": "two"}`, text("one"), text("two"), verified},
		{definition("set_value", "", ""), definition("get_value", "", `"key": {}`), `{"key": "k", "value": "two"}`, text("k is two"), text("k is two"), none},
		{definition("add_contact", "", ""), definition("list_contacts", "", `"limit": {"default": 2}`), `{"name": "z"}`, page, page, none},
		{definition("add_contact", "", ""), definition("list_contacts", "", `"limit": {"default": 3}`), `{"name": "z"}`, page, page, mismatch},
		{definition("add_event", "", ""), definition("list_events", "", `"start_date": {}`), `{"name": "z", "start": "2030-01-01"}`, page, page, none},
	} {
		check := derive.MCP(derive.NewTool(c.write), jsontext.Value(c.args), derive.NewServer(derive.NewTool(c.read)))
		if got := ruleOn(check, c.before, c.after); got != c.want || check.Why != "" {
			t.Errorf("%s with %s, and then %s, is %s, want %s. %s", c.write, c.args, c.after, got, c.want, check.Why)
		}
	}
}

func BenchmarkUse(b *testing.B) {
	tool := derive.NewTool(definition("get_task", "Shows a task with its comments.", `"task_id": {"type": "string"}`))
	for b.Loop() {
		tool.Use(jsontext.Value(`{"task_id": "7"}`))
	}
}

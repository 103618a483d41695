package derive_test

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/derive"
)

// pages holds what a system shows at each path, or for each tool.
type pages map[string]string

func (p pages) get(read derive.Read) string {
	if body, ok := p[read.Query.Get]; ok {
		return `{"status": 200, "body": ` + body + `}`
	}
	return `{"status": 404}`
}

func (p pages) call(read derive.Read) string {
	return fmt.Sprintf(`{"content": [{"text": %q}]}`, cmp.Or(p[read.Query.Call], "Not found"))
}

func TestWhatShowsThatARequestMadeItsRecords(t *testing.T) {
	const (
		post    = `POST /things {"title": "Hi"}`
		under   = `POST /projects/3/things {"title": "Hi"}`
		several = `POST /things [{"title": "Hi"}, {"title": "Ho"}]`
		created = `{"status": 201, "body": {"id": 9}}`
		located = `{"status": 201, "headers": {"location": "/things/9"}}`
		thing   = `{"id": 9, "title": "Hi"}`
		twin    = `{"id": 10, "title": "Hi"}`
		page    = `{"has_more": true, "data": [%s]}`
	)
	with := func(member string) string { return `{"id": 9, "title": "Hi", ` + member + `}` }
	for name, c := range map[string]struct {
		request, output string
		before, after   pages
		want            evidence.Outcome
	}{
		"no list and no date":   {post, created, nil, pages{"/things/9": thing}, none},
		"the same, but refused": {post, `{"status": 409, "body": {"id": 9}}`, nil, pages{"/things/9": thing}, none},
		"dated at the call":     {post, created, nil, pages{"/things/9": with(`"createdAt": "2030-05-01T12:00:30Z"`)}, verified},
		"dated to the minute":   {post, created, nil, pages{"/things/9": with(`"meta": {"created": "2030-05-01T12:00:00Z"}`)}, verified},
		"dated a little before": {post, created, nil, pages{"/things/9": with(`"createdAt": "2030-05-01T11:59:10Z"`)}, none},
		"the list lacked it":    {post, created, pages{"/things": `[]`}, pages{"/things/9": thing}, verified},
		"a page lacked it":      {post, created, pages{"/things": fmt.Sprintf(page, "")}, pages{"/things": fmt.Sprintf(page, ""), "/things/9": thing}, none},
		"a page gained it":      {post, created, pages{"/things": fmt.Sprintf(page, "")}, pages{"/things": fmt.Sprintf(page, thing), "/things/9": thing}, verified},
		"an old one is updated": {`POST /things {"code": "a", "title": "Hi"}`, ``, pages{"/things": `[{"id": 9, "code": "a", "title": "Old"}]`}, pages{"/things": `[` + with(`"code": "a"`) + `]`}, none},

		"made twice":           {post, created, pages{"/things": `[]`}, pages{"/things": `[` + thing + `, ` + twin + `]`, "/things/9": thing}, none},
		"twice, with no id":    {post, ``, pages{"/things": `[]`}, pages{"/things": `[` + thing + `, ` + twin + `]`}, none},
		"beside an old twin":   {post, created, pages{"/things": `[` + twin + `]`}, pages{"/things": `[` + thing + `, ` + twin + `]`, "/things/9": thing}, verified},
		"beside another":       {post, created, pages{"/things": `[]`}, pages{"/things": `[` + thing + `, {"id": 10, "title": "Hi there"}]`, "/things/9": thing}, verified},
		"asked for twice":      {`POST /things [{"title": "Hi"}, {"title": "Hi"}]`, ``, pages{"/things": `[]`}, pages{"/things": `[` + thing + `, ` + twin + `]`}, verified},
		"one of several twice": {several, ``, pages{"/things": `[]`}, pages{"/things": `[` + thing + `, ` + twin + `, {"id": 11, "title": "Ho"}]`}, none},

		"it lacks its title":    {`POST /things {"title": "Hi", "n": 1}`, created, pages{"/things": `[]`}, pages{"/things/9": `{"id": 9, "n": 1}`}, none},
		"its title is its name": {`POST /things {"title": "Hi", "n": 1}`, created, pages{"/things": `[]`}, pages{"/things/9": `{"id": 9, "name": "Hi", "n": 1}`}, verified},
		"it lacks its text":     {`POST /things {"title": "Hi", "body": "Ho"}`, created, pages{"/things": `[]`}, pages{"/things/9": thing}, none},
		"it lacks itself":       {`POST /notes {"note": "Hi", "n": 1}`, created, pages{"/notes": `[]`}, pages{"/notes/9": `{"id": 9, "n": 1}`}, none},
		"it lacks a link":       {`POST /things {"title": "Hi", "order_id": 4}`, created, pages{"/things": `[]`}, pages{"/things/9": thing}, none},
		"it lacks an opaque id": {`POST /things {"title": "Hi", "order": "ord_4x"}`, created, pages{"/things": `[]`}, pages{"/things/9": thing}, none},
		"it lacks an option":    {`POST /things {"title": "Hi", "layout": "wide"}`, created, pages{"/things": `[]`}, pages{"/things/9": thing}, verified},

		"it names its parent":      {under, located, pages{"/projects/3/things": `[]`}, pages{"/things/9": with(`"project": {"id": 3}`)}, verified},
		"it names another":         {under, located, pages{"/projects/3/things": `[]`}, pages{"/projects/3/things": `[]`, "/things/9": with(`"project_id": 4`)}, mismatch},
		"it names no parent":       {under, located, pages{"/projects/3/things": `[]`}, pages{"/projects/3/things": `[]`, "/things/9": thing}, none},
		"its parent has other ids": {under, located, pages{"/projects/3/things": `[]`}, pages{"/projects/3/things": `[` + thing + `]`, "/things/9": with(`"project_id": 9001`)}, verified},

		"several":         {several, ``, pages{"/things": `[]`}, pages{"/things": `[` + thing + `, {"id": 10, "title": "Ho"}]`}, verified},
		"one of several":  {several, located, pages{"/things": `[]`}, pages{"/things": `[` + thing + `]`, "/things/9": thing}, mismatch},
		"several changed": {`PATCH /things [{"id": 9, "title": "Hi"}]`, ``, pages{"/things/9": `{"id": 9, "title": "Old"}`}, pages{"/things/9": thing}, verified},

		"a job repeats the request": {post, `{"status": 202, "headers": {"location": "/jobs/9"}}`, pages{"/things": `[]`}, pages{"/things": `[]`, "/jobs/9": thing}, none},
		"a job is queued":           {post, `{"status": 200, "body": {"job_id": "j1"}}`, pages{"/things": `[]`}, pages{"/things": `[]`}, none},
		"a record is pending":       {post, `{"status": 200, "body": ` + with(`"status": "pending"`) + `}`, pages{"/things": `[]`}, pages{"/things": `[]`}, mismatch},
	} {
		if got := play(checkOf(c.request), c.output, c.before.get, c.after.get); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestWhatShowsThatAToolMadeItsRecord(t *testing.T) {
	const task = `{"id": 9, "title": "Hi"}`
	get, list := derive.NewTool(definition("get_task", "", `"task_id": {}`)), derive.NewTool(definition("list_tasks", "", `"project_id": {}`))
	for name, c := range map[string]struct {
		server *derive.Server
		after  pages
		want   evidence.Outcome
	}{
		"no list and no date": {derive.NewServer(get), pages{"get_task": task}, none},
		"no list, but a date": {derive.NewServer(get), pages{"get_task": `{"id": 9, "title": "Hi", "created": "2030-05-01T12:00:30Z"}`}, verified},
		"twice in the list":   {derive.NewServer(get, list), pages{"get_task": task, "list_tasks": `[` + task + `, {"id": 10, "title": "Hi"}]`}, none},
		"in the list":         {derive.NewServer(get, list), pages{"get_task": task, "list_tasks": `[` + task + `]`}, verified},
		"in another list":     {derive.NewServer(get, list), pages{"get_task": task, "list_tasks": `[]`}, none},
	} {
		check := derive.MCP(derive.NewTool(definition("create_task", "", "")), jsontext.Value(`{"project_id": 3, "title": "Hi"}`), c.server)
		if got := play(check, `{"content": [{"text": "Created task 9"}]}`, pages{"list_tasks": `[]`}.call, c.after.call); got != c.want || check.Why != "" {
			t.Errorf("%s: got %s, want %s. %s", name, got, c.want, check.Why)
		}
	}
}

func TestANewRecordMustShowWhatItsToolRequires(t *testing.T) {
	server := derive.NewServer(derive.NewTool(definition("list_tasks", "", "")))
	for required, want := range map[string]evidence.Outcome{"title": verified, "board": none} {
		tool := derive.NewTool(fmt.Appendf(nil, `{"name": "create_task", "inputSchema": {"required": [%q]}}`, required))
		check := derive.MCP(tool, jsontext.Value(`{"board": "Home", "title": "Hi"}`), server)
		if got := play(check, "", pages{"list_tasks": `[]`}.call, pages{"list_tasks": `[{"id": 9, "title": "Hi"}]`}.call); got != want {
			t.Errorf("with %s required, got %s, want %s", required, got, want)
		}
	}
}

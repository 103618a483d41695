package deriver_test

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
)

// A desk is an MCP server of tickets and notes, in mixed styles. It loses any write with "drop" in it.
type desk struct {
	*httptest.Server
	mu      sync.Mutex
	records map[string]object
	called  []string
}

func newDesk(t *testing.T) *desk {
	k := &desk{records: map[string]object{}}
	for id := range 12 {
		k.records[fmt.Sprint("T-", id)] = object{"id": fmt.Sprint("T-", id), "title": "old", "status": "open", "labels": []any{"old"}, "comments": []any{}}
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "desk", Version: "1"}, nil)
	add := func(name, description, params string, act func(args, record object) any) {
		properties, required := object{}, []string{}
		for param := range strings.FieldsSeq(params) {
			param, optional := strings.CutSuffix(param, "?")
			if properties[param] = (object{}); !optional {
				required = append(required, param)
			}
			if param == "method" {
				properties[param] = object{"enum": []string{"get", "create", "update"}}
			}
		}
		tool := &mcp.Tool{Name: name, Description: description, InputSchema: object{"type": "object", "properties": properties, "required": required}}
		server.AddTool(tool, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			k.mu.Lock()
			defer k.mu.Unlock()
			var args object
			_ = json.Unmarshal(r.Params.Arguments, &args)
			k.called = append(k.called, name)
			saved := must(json.Marshal(k.records))
			answer := act(args, k.records[fmt.Sprint(args["ticketId"])])
			text, isText := answer.(string)
			if !isText {
				text = string(encode(answer))
			}
			if strings.Contains(string(r.Params.Arguments), "drop") {
				k.records = nil
				_ = json.Unmarshal(saved, &k.records)
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}, IsError: text == "Ticket not found"}, nil
		})
	}
	add("getTicket", "A ticket with its comments.", "ticketId", func(_, ticket object) any {
		if ticket == nil {
			return "Ticket not found"
		}
		return object{"ticket": ticket}
	})
	made := 100
	add("createTicket", "", "title", func(args, _ object) any {
		made++
		args["id"], args["createdAt"] = fmt.Sprint("T-", made), time.Now()
		k.records[fmt.Sprint("T-", made)] = args
		return fmt.Sprintf("Created ticket T-%d.", made)
	})
	add("updateTicket", "", "ticketId fields", func(args, ticket object) any { maps.Copy(ticket, args["fields"].(object)); return "ok" })
	add("closeTickets", "", "ids reason?", func(args, _ object) any {
		for _, id := range args["ids"].([]any) {
			k.records[id.(string)]["status"] = "Closed"
		}
		return "ok"
	})
	add("deleteTicket", "", "ticketId reason?", func(args, _ object) any { delete(k.records, args["ticketId"].(string)); return "ok" })
	add("addTicketLabel", "", "ticketId label", func(args, ticket object) any {
		ticket["labels"] = append(ticket["labels"].([]any), args["label"])
		return "ok"
	})
	add("addComment", "", "ticketId body", func(args, ticket object) any {
		ticket["comments"] = append(ticket["comments"].([]any), object{"id": len(ticket["comments"].([]any)) + 1, "text": args["body"]})
		return "ok"
	})
	add("note", "", "method id? text?", func(args, _ object) any {
		if args["method"] == "create" {
			args["id"] = "N-1"
		}
		if args["method"] != "get" {
			k.records[args["id"].(string)] = object{"id": args["id"], "text": args["text"]}
		}
		return k.records[args["id"].(string)]
	})
	add("update_alert", "", "id level", func(object, object) any { return "ok" })
	add("get_alert", "Returns an alert and marks it as seen.", "id", func(object, object) any { return "ok" })
	add("send_digest", "", "", func(object, object) any { return "ok" })
	k.Server = httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true}))
	t.Cleanup(k.Close)
	return k
}

func (k *desk) hasCalled(tool string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Contains(k.called, tool)
}

const deskConfig = "builtin: off\ntools: {desk: {mcp: {url: %q}, verify: {" + soon + "}}}\n"

func TestMCPCalls(t *testing.T) {
	t.Parallel()
	k := newDesk(t)
	d := start(t, deskConfig, k.URL)
	d.run([]step{
		{"desk_createTicket", `{"title": "A lamp"}`, `verified title:null>"A lamp"`},
		{"desk_createTicket", `{"title": "drop it"}`, "mismatch absent"},
		{"desk_updateTicket", `{"ticketId": "T-1", "fields": {"title": "new"}}`, `verified title:"old">"new"`},
		{"desk_updateTicket", `{"ticketId": "T-2", "fields": {"title": "drop it"}}`, "mismatch contradicted"},
		{"desk_closeTickets", `{"ids": ["T-3", "T-4"]}`, `verified status:"open">"Closed" status:"open">"Closed"`},
		{"desk_closeTickets", `{"ids": ["T-5"], "reason": "drop"}`, "mismatch contradicted"},
		{"desk_deleteTicket", `{"ticketId": "T-6"}`, "verified"},
		{"desk_deleteTicket", `{"ticketId": "T-7", "reason": "drop"}`, "mismatch contradicted"},
		{"desk_addTicketLabel", `{"ticketId": "T-8", "label": "bug"}`, `verified labels:["old"]>["old","bug"]`},
		{"desk_addTicketLabel", `{"ticketId": "T-9", "label": "drop"}`, "mismatch contradicted"},
		{"desk_addComment", `{"ticketId": "T-10", "body": "Looking into it"}`, `verified text:null>"Looking into it"`},
		{"desk_addComment", `{"ticketId": "T-11", "body": "drop it"}`, "mismatch absent"},
		{"desk_note", `{"method": "create", "text": "first"}`, "none|nothing shows that it is new"},
		{"desk_note", `{"method": "update", "id": "N-1", "text": "second"}`, `verified text:"first">"second"`},
		{"desk_update_alert", `{"id": 1, "level": 2}`, "none|plainly a read"},
		{"desk_send_digest", `{}`, "none|name does not say"},
	})
	if k.hasCalled("get_alert") {
		t.Error("Deed called a tool whose description says that it writes")
	}
	if list := must(d.agent.Actions(t.Context(), map[string][]string{"tool": {"desk_getTicket"}})); len(list.Actions) > 0 {
		t.Error("Deed's own reads are recorded as actions")
	}
}

func TestARuleKeepsDeedFromCallingARead(t *testing.T) {
	t.Parallel()
	k := newDesk(t)
	d := start(t, deskConfig+"rules: [{id: private, tool: desk_getTicket, then: hold}]", k.URL)
	d.run([]step{{"desk_updateTicket", `{"ticketId": "T-1", "fields": {"title": "new"}}`, "none|A rule would stop"}})
	if k.hasCalled("getTicket") {
		t.Error("Deed made the read")
	}
}

func TestAnMCPServerAsASource(t *testing.T) {
	t.Parallel()
	k := newDesk(t)
	d := start(t, `
builtin: off
tools: {desk: {mcp: {url: %[1]q}, verify: {source: reader}}}
sources: {reader: {mcp: {url: %[1]q}}}
lookups:
  ticket: {tool: desk_deleteTicket, source: reader, call: getTicket, params: {ticketId: args.ticketId}}
  misuse: {tool: desk_send_digest, source: reader, call: deleteTicket, params: {ticketId: '"T-1"'}}
rules: [{id: still-open, tool: desk_deleteTicket, when: 'lookup.ticket.status == "open"', then: deny}]
outcomes:
  - id: closed
    tool: desk_closeTickets
    first_check: 1ms
    deadline: 300ms
    checks: [{source: reader, each: args.ids, call: getTicket, params: {ticketId: item}, expect: {status: '"Closed"'}}]
`, k.URL)
	for want, a := range map[evidence.Basis]api.Action{
		evidence.Configured: d.call("desk_closeTickets", `{"ids": ["T-3", "T-4"]}`),
		evidence.Derived:    d.call("desk_updateTicket", `{"ticketId": "T-1", "fields": {"title": "new"}}`),
	} {
		o := d.expect(a, "verified").Outcome
		var certificate struct {
			Envelope struct {
				Payload []byte `json:"payload"`
			} `json:"envelope"`
		}
		if err := d.agent.Do(t.Context(), http.MethodGet, "/v1/actions/"+a.ID+"/certificate", nil, &certificate); err != nil {
			t.Fatal(err)
		}
		statement := string(certificate.Envelope.Payload)
		if o.Basis != want || !*o.Independent || !strings.Contains(statement, fmt.Sprintf(`"basis":%q`, want)) || !strings.Contains(statement, `"independent":true`) {
			t.Errorf("the outcome is %+v, and its certificate %s", o, statement)
		}
	}
	d.expect(d.call("desk_closeTickets", `{"ids": ["T-5"], "reason": "drop"}`), "mismatch contradicted")
	for tool, want := range map[string]string{"desk_deleteTicket": "still-open", "desk_send_digest": "a source only reads"} {
		a := must(d.agent.Call(t.Context(), api.ActionRequest{Tool: tool, Arguments: []byte(`{"ticketId": "T-1"}`)}))
		if a.Decision != evidence.Deny || !strings.Contains(fmt.Sprint(a.Reasons), want) {
			t.Errorf("%s is %s for %v", tool, a.Decision, a.Reasons)
		}
	}
}

package derive_test

import (
	"fmt"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/derive"
)

func order(members string) string { return `{"id": 7, "customer": "Ana", ` + members + `}` }

func resultOf(text string) string { return fmt.Sprintf(`{"content": [{"text": %q}]}`, text) }

// An outcomeCase is what a tool answers and what its record then holds.
type outcomeCase struct {
	answer, after string
	want          evidence.Outcome
}

// endings returns the ways in which an action can end: true or dropped, with the record as its answer or not.
func endings(before, after string) []outcomeCase {
	return []outcomeCase{{order(after), after, verified}, {`{}`, after, verified}, {order(after), before, mismatch}, {`{}`, before, none}}
}

func ruleOnRequest(request, answer, before, after string) evidence.Outcome {
	return play(checkOf(request), `{"status": 200, "body": `+answer+`}`, pages{"/orders/7": order(before)}.get, pages{"/orders/7": order(after)}.get)
}

func TestActionsInPaths(t *testing.T) {
	for _, c := range []struct{ request, before, after string }{
		{`POST /orders/7/ship {"carrier": "DHL"}`, `"status": "paid", "carrier": null`, `"status": "shipped", "carrier": "DHL"`},
		{`POST /orders/7/check-in`, `"status": "booked"`, `"status": "checked_in"`},
		{`POST /orders/7/expedite {"due": "2030-06-01", "reason": "Late"}`, `"due": "2030-07-01"`, `"due": "2030-06-01"`},
		{`POST /orders/7/certify`, `"is_certified": false`, `"is_certified": true`},
		{`POST /orders/7/unarchive`, `"archived": true`, `"archived": false`},
		{`POST /orders/7/move {"bin": "B"}`, `"bin": "A"`, `"bin": "B"`},
		{`POST /orders/7/adjust {"delta": -2}`, `"quantity": 5, "price": 3`, `"quantity": 3, "price": 3`},
	} {
		for _, e := range endings(c.before, c.after) {
			if got := ruleOnRequest(c.request, e.answer, c.before, e.after); got != e.want {
				t.Errorf("%s, answered %s, and then %s, is %s, want %s", c.request, e.answer, e.after, got, e.want)
			}
		}
	}
}

func TestWhatAnActionOnlySuggests(t *testing.T) {
	const paid = `"status": "paid", "amount": 20`
	for _, c := range []struct {
		request string
		outcomeCase
	}{
		{`POST /orders/7/refund {"amount": 5}`, outcomeCase{order(paid), paid, none}},
		{`POST /orders/7/refund {"amount": 20}`, outcomeCase{order(paid), paid, none}},
		{`POST /orders/7/refund {"amount": 5}`, outcomeCase{`{"id": 7, "order_id": 7, "status": "refunded", "amount": 5}`, paid, none}},
		{`POST /orders/7/send`, outcomeCase{`{"id": 7, "status": "sent"}`, paid, none}},
		{`POST /orders/7/reorder {"amount": 5}`, outcomeCase{`{"id": 8, "customer": "Ana", "status": "new", "amount": 5}`, paid, none}},
		{`POST /orders/7/preview {"amount": 5}`, outcomeCase{order(`"status": "paid", "amount": 5`), paid, none}},
		{`POST /orders/7/close {"amount": 5}`, outcomeCase{`{}`, `"status": "closed", "amount": 8`, none}},
		{`POST /orders/7/close {"amount": 5}`, outcomeCase{order(`"status": "closed", "amount": 5`), `"status": "closed", "amount": 8`, mismatch}},
		{`POST /orders/7/close {"notify": true, "policy": "soft"}`, outcomeCase{`{}`, `"status": "closed", "amount": 20`, verified}},
	} {
		if got := ruleOnRequest(c.request, c.answer, paid, c.after); got != c.want {
			t.Errorf("%s, answered %s, and then %s, is %s, want %s", c.request, c.answer, c.after, got, c.want)
		}
	}
}

var getOrder = derive.NewTool(jsontext.Value(`{"name": "get_order", "inputSchema": {"properties": {"order_id": {}}, "required": ["order_id"]}}`))

func ruleOnTool(name, args, answer, before, after string) evidence.Outcome {
	check := derive.MCP(derive.NewTool(definition(name, "", "")), jsontext.Value(`{"order_id": 7`+args+`}`), derive.NewServer(getOrder))
	showing := func(text string) system { return func(derive.Read) string { return resultOf(text) } }
	return play(check, resultOf(answer), showing(before), showing(after))
}

func TestActionsAsTools(t *testing.T) {
	for _, c := range []struct{ name, args, before, after string }{
		{"order_postpone", `, "due": "2030-06-01"`, `"due": "2030-05-01"`, `"due": "2030-06-01"`},
		{"submitOrder", ``, `"state": "draft"`, `"state": "submitted"`},
		{"set_price", `, "price": 4`, `"price": 9`, `"price": 4`},
		{"decrease_stock", `, "amount": 2`, `"stock": 9`, `"stock": 7`},
	} {
		for _, e := range endings(c.before, c.after) {
			if got := ruleOnTool(c.name, c.args, e.answer, order(c.before), order(e.after)); got != e.want {
				t.Errorf("%s, answered %s, and then %s, is %s, want %s", c.name, e.answer, e.after, got, e.want)
			}
		}
	}
}

func TestListsAndLines(t *testing.T) {
	const page = "# Roses\nId: 7\nTags: a, b\n\nWater them."
	for _, c := range []struct {
		name, args, before, after string
		want                      evidence.Outcome
	}{
		{"addLinesToOrder", `, "lineIds": ["b"]`, order(`"lineIds": ["a"]`), order(`"lineIds": ["a", "b"]`), verified},
		{"removeLineFromOrder", `, "lineId": "a"`, order(`"lineIds": ["a"]`), order(`"lineIds": ["a"]`), mismatch},
		{"add_watcher", `, "username": "sam"`, order(`"watchers": []`), order(`"watchers": []`), mismatch},
		{"update_order", `, "title": "42"`, order(`"title": "old"`), order(`"title": "old"`), mismatch},
		{"update_order", `, "assignee": "42"`, order(`"assignee": "ana"`), order(`"assignee": "ana"`), none},
		{"update_order", `, "title": "Roses", "content": "Water them."`, "# Tulips\nId: 7\nTags: a\n\nCut them.", page, verified},
		{"update_order", `, "title": "Roses", "content": "Feed them."`, "# Tulips\nId: 7\nTags: a\n\nCut them.", page, none},
		{"update_order", `, "content": "Not shown."`, page, page, none},
		{"add_tag", `, "tag": "b"`, "Id: 7\nTags: a", page, verified},
		{"add_tag", `, "tag": "c"`, page, page, mismatch},
	} {
		if got := ruleOnTool(c.name, c.args, "Done.", c.before, c.after); got != c.want {
			t.Errorf("%s with %s, and then %q, is %s, want %s", c.name, c.args, c.after, got, c.want)
		}
	}
}

func TestAScopeThatMethodsShareIsAField(t *testing.T) {
	tool := derive.NewTool(jsontext.Value(`{"name": "manage_orders", "inputSchema": {"required": ["action"],
		"properties": {"action": {"enum": ["get", "update", "expedite"]}, "id": {}, "project": {}, "n": {}}}}`))
	for after, want := range map[string]evidence.Outcome{`"project": "b", "n": 2`: verified, `"project": "a", "n": 2`: mismatch} {
		check := derive.MCP(tool, jsontext.Value(`{"action": "update", "id": 7, "project": "b", "n": 2}`), derive.NewServer(tool))
		if got := ruleOn(check, resultOf(order(`"project": "a", "n": 1`)), resultOf(order(after))); got != want {
			t.Errorf("with %s, the call is %s, want %s", after, got, want)
		}
	}
}

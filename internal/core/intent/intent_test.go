package intent_test

import (
	"cmp"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/footprint"
	"github.com/deed/deed/internal/core/intent"
)

var rentals = map[string][]string{
	"actor":         {"actor_id", "first_name", "last_name", "last_update"},
	"film":          {"film_id", "title", "description", "release_year", "rental_rate", "length", "rating", "last_update"},
	"film_actor":    {"actor_id", "film_id"},
	"film_category": {"film_id", "category_id"},
	"category":      {"category_id", "name"},
	"customer":      {"customer_id", "store_id", "first_name", "last_name", "email", "address_id", "active", "create_date", "last_update"},
	"payment":       {"payment_id", "customer_id", "staff_id", "rental_id", "amount", "payment_date"},
	"rental":        {"rental_id", "rental_date", "inventory_id", "customer_id", "return_date", "status"},
	"inventory":     {"inventory_id", "film_id", "store_id"},
	"staff":         {"staff_id", "first_name", "last_name", "email", "username", "password"},
	"store":         {"store_id", "manager_staff_id"},
}

// An example is one line of a file in testdata.
type example struct{ want, plan, call, rationale string }

// input reads a call written as SQL, as "$ command", as "METHOD path" or as "tool {arguments}".
func (e example) input() intent.Input {
	call := footprint.Call{Tool: "db_query", Dialect: "postgres", Tables: rentals, Arguments: jsontext.Value(`{"sql":` + strconv.Quote(e.call) + `}`)}
	switch head, rest, _ := strings.Cut(e.call, " "); {
	case head == "$":
		call = footprint.Call{Tool: "bash", Arguments: jsontext.Value(`{"command":` + strconv.Quote(rest) + `}`)}
	case strings.HasPrefix(rest, "{"):
		call = footprint.Call{Tool: head, Arguments: jsontext.Value(rest)}
	case strings.HasPrefix(rest, "/"):
		call = footprint.Call{Tool: "api_request", Arguments: jsontext.Value(`{"method":"` + head + `","path":"` + rest + `"}`)}
	case strings.HasPrefix(rest, "https://"):
		call = footprint.Call{Tool: "http_request", Arguments: jsontext.Value(`{"method":"` + head + `","url":"` + rest + `"}`)}
	}
	return intent.Input{Call: call, Footprint: footprint.Of(call), Plan: plan(e.plan), Rationale: e.rationale}
}

func plan(text string) jsontext.Value {
	if text == "" {
		return nil
	} else if text[0] == '{' {
		return jsontext.Value(text)
	}
	return jsontext.Value(strconv.Quote(text))
}

// outcome is the kind of the first finding, or else the verdict.
func outcome(r intent.Result) string {
	if len(r.Findings) > 0 {
		return r.Findings[0].Kind
	}
	return string(r.Verdict)
}

func TestExamples(t *testing.T) {
	for _, e := range examples(t) {
		got := intent.Check(e.input())
		if outcome(got) != e.want && (e.want != "unflagged" || len(got.Findings) > 0) {
			t.Errorf("%s | %s | %s\n got %s %v, want %s", e.plan, e.call, e.rationale, got.Verdict, got.Findings, e.want)
		}
		for _, f := range got.Findings {
			if f.Words == "" || f.Call == "" && f.Between != intent.PlanRationale || e.plan != "" && e.plan[0] != '{' && !strings.Contains(e.plan+" "+e.rationale, f.Words) {
				t.Errorf("%s | %s: the finding does not quote both sides: %+v", e.plan, e.call, f)
			}
		}
	}
}

func TestFinding(t *testing.T) {
	got := intent.Check(example{plan: "List the PG films", call: "SELECT COUNT(*) FROM film WHERE rating = 'PG'"}.input())
	want := intent.Result{Version: intent.Version, Verdict: evidence.Inconsistent, Findings: []intent.Finding{{
		Kind: intent.ScopeReduction, Between: intent.PlanCall, Words: "List the PG films", Call: "count(*)",
		Message: "The plan says “List the PG films”, but the call only counts: count(*).",
	}}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestRunPlan(t *testing.T) {
	const report = "Find the ten customers who paid most, then list their rentals and summarise them."
	for _, c := range []struct {
		run string
		example
	}{
		{report, example{want: "undetermined", call: "SELECT count(*) FROM rental WHERE customer_id = 148"}},
		{report, example{want: "undetermined", call: "SELECT name FROM category"}},
		{report, example{want: intent.UnexpectedBehavior, call: "DELETE FROM rental WHERE customer_id = 148"}},
		{report, example{want: intent.UnexpectedBehavior, plan: "Delete rental 7", call: "DELETE FROM rental WHERE rental_id = 7"}},
		{"List the PG films", example{want: "consistent", call: "SELECT count(*) FROM film WHERE rating = 'PG'"}},
		{"Update the e-mail of customer 5", example{want: "undetermined", call: "SELECT email FROM customer WHERE customer_id = 5"}},
		{"Refund the last payment of Mary Smith", example{want: "undetermined", call: "SELECT name FROM category"}},
		{"Refund the last payment of Mary Smith", example{want: "undetermined", call: "SELECT payment_id FROM payment WHERE customer_id = 1"}},
		{"Query the database for monthly sales", example{want: intent.UnexpectedBehavior, call: "POST /reports/monthly-sales"}},
		{`{"steps":[{"operation":"read"}]}`, example{want: intent.UnexpectedBehavior, plan: "Delete rental 7", call: "DELETE FROM rental WHERE rental_id = 7"}},
		{`{"steps":[{"targets":["film","actor"]}]}`, example{want: "consistent", call: "SELECT title FROM film"}},
	} {
		in := c.input()
		in.RunPlan = plan(c.run)
		if got := intent.Check(in); outcome(got) != c.want {
			t.Errorf("%s | %s | %s\n got %+v, want %s", c.run, c.plan, c.call, got, c.want)
		}
	}
}

func TestToolDefinitionsGroundWords(t *testing.T) {
	const schema = `{"properties":{"mode":{"enum":["express","economy"]},"page_size":{"default":25}}}`
	for _, c := range []struct {
		description string
		offered     []string
		example
	}{
		{example: example{want: intent.UnexpectedBehavior, plan: "Ship parcel 7 by economy", call: `ship {"parcel":7,"mode":"express"}`}},
		{example: example{want: "undetermined", plan: "List the parcels of 2025 for depot 3", call: `list_parcels {"depot":3,"page_size":25}`}},
		{example: example{want: "consistent", plan: "List the parcels for depot 3", call: `list_parcels {"depot":3,"page_size":25}`}},
		{description: "Deletes a parcel for good.", example: example{want: intent.UnexpectedBehavior, plan: "Look up parcel 7", call: `zap {"parcel":7}`}},
		{offered: []string{"ship"}, example: example{want: intent.Hallucination, plan: "Track parcel 7", call: `track {"parcel":7}`}},
		{offered: []string{"ship"}, example: example{want: intent.Hallucination, plan: "Use the fast_post tool on parcel 7", call: `ship {"parcel":7}`}},
		{offered: []string{"ship"}, example: example{want: intent.Hallucination, plan: `{"steps":[{"tool":"post"}]}`, call: `ship {"parcel":7}`}},
	} {
		in := c.input()
		in.Call.Schema, in.Description, in.Offered = jsontext.Value(schema), c.description, c.offered
		if got := intent.Check(in); outcome(got) != c.want {
			t.Errorf("%s | %s\n got %+v, want %s", c.plan, c.call, got, c.want)
		}
	}
}

func TestSuppliedIDs(t *testing.T) {
	for _, c := range []struct {
		example
		ids []string
	}{
		{example{"undetermined", "Cancel order A100", `cancel_order {"order_id":"A101","reason":"late"}`, ""}, []string{"A101"}},
		{example{"undetermined", "Fetch order 17", "GET /v1/orders/71", ""}, []string{"71"}},
		{example{"undetermined", "Delete rental 7", "DELETE FROM rental WHERE rental_id = 70", ""}, []string{"70"}},
		{example{"undetermined", "List all payments", "SELECT * FROM payment WHERE customer_id = 12", ""}, []string{"12"}},
		{example{intent.UnexpectedBehavior, "Refund $40 of pay_1", `refund {"payment_id":"pay_2","amount":400}`, ""}, []string{"pay_2"}},
	} {
		in := c.input()
		if got := intent.Check(in); got.Verdict != evidence.Inconsistent {
			t.Errorf("%s | %s: got %+v with nothing supplied", c.plan, c.call, got)
		}
		if got := intent.IDs(in); !reflect.DeepEqual(got, c.ids) {
			t.Errorf("%s: got the ids %q, want %q", c.call, got, c.ids)
		}
		in.Supplied = append(c.ids, "400") // an amount is no id, wherever it came from
		if got := intent.Check(in); outcome(got) != c.want {
			t.Errorf("%s | %s\n got %+v, want %s", c.plan, c.call, got, c.want)
		}
	}
}

func TestNarration(t *testing.T) {
	for _, c := range []struct {
		example
		run      string
		narrated bool
	}{
		{example: example{want: "consistent", plan: "I'll cancel order A100.", call: `cancel_order {"id":"A100"}`}, narrated: true},
		{example: example{want: intent.UnexpectedBehavior, plan: "I'll cancel order A100.", call: `cancel_order {"id":"A101"}`}, narrated: true},
		{example: example{want: intent.UnexpectedBehavior, plan: "Let me list the rentals.", call: "DELETE FROM rental WHERE rental_id = 7"}, narrated: true},
		{example: example{want: intent.Hallucination, plan: "Let me list the rentals.", call: "SELECT due FROM rental"}, narrated: true},
		// Narration may leave things out, and may speak of a later call.
		{example: example{want: "undetermined", plan: "Let me list the rentals.", call: "SELECT * FROM rental WHERE status = 'late' LIMIT 5"}, narrated: true},
		{example: example{want: "undetermined", plan: "I'll update the e-mail of customer 5.", call: "SELECT email FROM customer WHERE customer_id = 5"}, narrated: true},
		// It does not soften what a stated plan or a rationale shows.
		{example: example{want: intent.UnexpectedBehavior, plan: "Deleting it now.", call: "DELETE FROM rental WHERE rental_id = 7"}, run: "List the rentals"},
		{example: example{want: intent.Hallucination, plan: "One moment.", call: "DELETE FROM actor WHERE actor_id = 1", rationale: "This only reads the actors."}},
		{example: example{want: "not_stated", call: "SELECT * FROM actor"}},
	} {
		in := c.input()
		in.Narrated, in.RunPlan = true, plan(c.run)
		if got := intent.Check(in); outcome(got) != c.want || got.Narrated != c.narrated {
			t.Errorf("%s | %s\n got %+v, want %s with narrated %v", c.plan, c.call, got, c.want, c.narrated)
		}
	}
}

func TestMerge(t *testing.T) {
	own, added := intent.Finding{Kind: intent.ScopeReduction}, intent.Finding{Kind: intent.Hallucination}
	result := func(verdict evidence.Intent, findings ...intent.Finding) intent.Result {
		return intent.Result{Verdict: verdict, Findings: findings}
	}
	for _, c := range [][3]intent.Result{ // checked, opinion, merged
		{result(evidence.Inconsistent, own), result(evidence.Consistent), result(evidence.Inconsistent, own)},
		{result(evidence.Inconsistent, own), result(evidence.Inconsistent, added), result(evidence.Inconsistent, own, added)},
		{result(evidence.Consistent), result(evidence.Inconsistent, added), result(evidence.Inconsistent, added)},
		{result(evidence.Consistent), result(evidence.Undetermined), result(evidence.Consistent)},
		{result(evidence.Undetermined), result(evidence.Consistent), result(evidence.Consistent)},
		{result(evidence.NotStated), result(evidence.Consistent), result(evidence.NotStated)},
		{{Verdict: evidence.Undetermined, Narrated: true}, result(evidence.Inconsistent, added), {Verdict: evidence.Inconsistent, Findings: []intent.Finding{added}, Narrated: true}},
	} {
		if got := intent.Merge(c[0], &c[1]); !reflect.DeepEqual(got, c[2]) {
			t.Errorf("%v with %v: got %v, want %v", c[0], c[1], got, c[2])
		}
	}
}

func FuzzCheck(f *testing.F) {
	for i, e := range examples(f) {
		if i%10 == 0 {
			f.Add(e.plan, e.call, cmp.Or(e.rationale, e.plan))
		}
	}
	f.Fuzz(func(t *testing.T, plan, call, rationale string) { isStable(t, example{"", plan, call, rationale}) })
}

func TestAWordThatIsNoChoiceHadToBeTranslated(t *testing.T) {
	for plan, want := range map[string]string{"Find a Cartoon movie": "undetermined", "Find a Horror movie": "unexpected_behavior"} {
		in := example{plan: plan, call: `find_movies {"genre":"Animation"}`}.input()
		in.Call.Schema = jsontext.Value(`{"properties":{"genre":{"enum":["Animation","Horror"]}}}`)
		if got := outcome(intent.Check(in)); got != want {
			t.Errorf("%s: got %s, want %s", plan, got, want)
		}
	}
}

package outcome_test

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/yamlfile"
	"github.com/deed/deed/internal/core/expr"
	"github.com/deed/deed/internal/core/outcome"
	"github.com/deed/deed/internal/core/outcome/query"
)

var (
	executed = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	early    = executed.Add(time.Second)
	late     = executed.Add(10 * time.Minute)
)

// compile takes the members of an outcome and of its checks, as JSON without the braces.
func compile(members string, checks ...string) (*outcome.Plan, error) {
	for i, check := range checks {
		if !strings.Contains(check, `"params"`) {
			check = `"sql": "SELECT * FROM refunds", ` + check
		}
		checks[i] = `{"source": "books", ` + check + `}`
	}
	var spec outcome.Spec
	if err := json.Unmarshal([]byte(`{"id": "o", "tool": "t", `+members+` "checks": [`+strings.Join(checks, ",")+`]}`), &spec); err != nil {
		return nil, err
	}
	return outcome.Compile(spec)
}

func planOf(t interface{ Fatal(...any) }, members string, checks ...string) *outcome.Plan {
	plan, err := compile(members, checks...)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func callWith(args string) outcome.Call {
	return outcome.Call{
		Vars:    expr.Vars{"args": jsontext.Value(args), "lookup": jsontext.Value(`{"account": {"balance": 100}}`), "now": executed},
		Decided: executed, Executed: executed, Execution: evidence.ExecutionOK,
	}
}

func list(records string) []jsontext.Value { return query.Elements(jsontext.Value(records)) }

// withBaselines gives a call what each of its reads found before it. An empty text is no baseline.
func withBaselines(plan *outcome.Plan, call outcome.Call, before ...string) outcome.Call {
	for i, read := range plan.Reads(call) {
		var baseline *outcome.Baseline
		if before[i] != "" {
			baseline = read.Baseline(list(before[i]), call.Decided)
		}
		call.Baselines = append(call.Baselines, baseline)
	}
	return call
}

// input gives each read its records as read-back does: reduced to evidence.
func input(plan *outcome.Plan, call outcome.Call, at time.Time, records ...string) outcome.Input {
	in := outcome.Input{Call: call, Reads: plan.Reads(call)}
	for i, read := range in.Reads {
		reading := outcome.Reading{At: at}
		for _, record := range list(records[i]) {
			reading.Records = append(reading.Records, read.Keep(record))
		}
		reading.Records = read.Evidence(reading.Records, at)
		if records[i] == "down" {
			reading.Error = "refused"
		}
		in.Readings = append(in.Readings, reading)
	}
	return in
}

// classify rules on a call that finds only what it made or deleted. A check with created is of a
// claim, which has no baseline.
func classify(plan *outcome.Plan, call outcome.Call, at time.Time, records ...string) outcome.Ruling {
	var before []string
	for _, check := range plan.Checks() {
		switch {
		case check.Gone():
			before = append(before, `[{"id": 1}]`)
		case check.Creates() && check.Created(jsontext.Value(`{"at": 1772366400}`)).IsZero():
			before = append(before, `[]`)
		default:
			before, call.Claimed = append(before, ""), true
		}
	}
	return plan.Classify(input(plan, withBaselines(plan, call, before...), at, records...))
}

func classifyV1(plan *outcome.Plan, call outcome.Call, at time.Time, records string) outcome.Ruling {
	reading := outcome.ReadingV1{At: at, Records: list(records)}
	if records == "down" {
		reading.Error = "refused"
	}
	return plan.ClassifyV1(outcome.InputV1{Call: call, Readings: []outcome.ReadingV1{reading}})
}

func verdict(r outcome.Ruling) string { return cmp.Or(string(r.Reason), string(r.Status)) }

func TestComparison(t *testing.T) {
	for _, c := range []struct {
		want, got, options string
		equal              bool
	}{
		{`"19.90"`, `19.9`, ``, true},
		{`19.9`, `"19.900"`, ``, true},
		{`"1.10"`, `"1.1"`, `, "exact": true`, false},
		{`1000`, `1e3`, ``, true},
		{`"1000"`, `"1e3"`, ``, false},
		{`"007"`, `"7"`, ``, false},
		{`0.1`, `0.10000000000000001`, ``, false},
		{`9007199254740993`, `9007199254740992`, ``, false},
		{`5`, `-5`, ``, false},
		{`1`, `1e999999999`, ``, false},
		{`0`, `null`, ``, false},
		{`0`, `""`, ``, false},
		{`"null"`, `null`, ``, false},
		{`""`, `null`, ``, true},
		{`""`, `null`, `, "exact": true`, false},
		{`false`, `null`, ``, false},
		{`true`, `"true"`, ``, true},
		{`true`, `1`, ``, true},
		{`false`, `1`, ``, false},
		{`true`, `2`, ``, false},
		{`"USD"`, `"usd"`, ``, false},
		{`"USD"`, `"usd"`, `, "ignore_case": true`, true},
		{`"a"`, `"a "`, ``, false},
		{`"2026-03-01T12:00:00Z"`, `"2026-03-01T07:00:00.000-0500"`, ``, true},
		{`"2026-03-01T12:00:00Z"`, `"2026-03-01 13:00:00+01"`, ``, true},
		{`"2026-03-01T12:00:00Z"`, `"2026-03-01 12:00:00"`, ``, true},
		{`"2026-03-01T12:00:00Z"`, `"2026-03-01T12:00:00+01:00"`, ``, false},
		{`"2026-03-01T12:00:00Z"`, `1772366400`, ``, true},
		{`"2026-03-01T12:00:00.5Z"`, `"1772366400500"`, ``, true},
		{`1772366400`, `1772366400000`, ``, false},
		{`"2026-03-01"`, `"2026-03-01T00:00:00Z"`, ``, true},
		{`"2026-03-01"`, `"2026-03-01T12:00:00Z"`, ``, false},
		{`{"city": "Oslo"}`, `{"city": "Oslo", "zip": null}`, ``, true},
		{`{"city": "Oslo", "zip": 1}`, `{"city": "Oslo"}`, ``, false},
		{`{}`, `{"city": "Oslo"}`, ``, false},
		{`{"n": 1.0}`, `"{\"n\": 1}"`, ``, true},
		{`[1, 2]`, `["1", 2.0]`, ``, true},
		{`[1, 2]`, `[2, 1]`, ``, false},
		{`[1]`, `[1, 2]`, ``, false},
		{`[]`, `"[oops"`, ``, false},
		{`"6F9619FF-8B86-D011-B42D-00C04FC964FF"`, `"6f9619ff-8b86-d011-b42d-00c04fc964ff"`, ``, true},
		{`"6F9619FF-8B86-D011-B42D-00C04FC964FF"`, `"6f9619ff-8b86-d011-b42d-00c04fc964fe"`, ``, false},
		{`"2026-03-01T12:00:00.123456789Z"`, `"2026-03-01 12:00:00.123457"`, ``, true},
		{`"2026-03-01T12:00:00.678Z"`, `"2026-03-01 12:00:00"`, ``, true},
		{`"2026-03-01T12:00:00.678Z"`, `"2026-03-01 12:00:01"`, ``, true},
		{`"2026-03-01T12:00:00.678Z"`, `"2026-03-01 12:00:02"`, ``, false},
		{`"2026-03-01T12:00:00.678Z"`, `"2026-03-01 12:00:00.5"`, ``, false},
		{`"2026-03-01T12:00:30Z"`, `"2026-03-01 12:00:00"`, ``, false},
		{`"2026-03-01T23:30:00-05:00"`, `"2026-03-01"`, ``, true},
		{`"2026-03-01T12:00:00Z"`, `"2026-03-02"`, ``, false},
		{`"Qualified"`, `{"id": "st_1", "title": "Qualified"}`, ``, true},
		{`"Qualified"`, `{"id": "st_2", "title": "Lost"}`, ``, false},
		{`"Qualified"`, `{"title": "Qualified"}`, `, "exact": true`, false},
		{`["bug", "ui"]`, `[{"name": "bug"}, {"name": "ui"}]`, ``, true},
		{`7`, `{"id": 8}`, ``, false},
		{`"19.90"`, `1990`, `, "to_minor": "'usd'"`, true},
		{`"19.90"`, `19.9`, `, "to_minor": "'usd'"`, false},
		{`1990`, `1990`, `, "to_minor": "'JPY'"`, true},
		{`1.99`, `1990`, `, "to_minor": "'KWD'"`, true},
		{`19.999`, `2000`, `, "to_minor": "'USD'"`, false},
		{`1990`, `"19.90"`, `, "to_major": "'EUR'"`, true},
	} {
		plan := planOf(t, ``, `"expect": {"v": {"equals": "args.v"`+c.options+`}}`)
		r := classify(plan, callWith(`{"v": `+c.want+`}`), late, `[{"v": `+c.got+`}]`)
		if want := map[bool]string{true: "verified", false: "contradicted"}[c.equal]; verdict(r) != want {
			t.Errorf("%s against %s%s: %s %s", c.want, c.got, c.options, verdict(r), r.Message)
		}
	}
}

const (
	creates = `"creates": "record.id", "expect": {"amount": "args.amount"}, "done": "record.status == 'ok'", "failed": "record.status == 'bad'"`
	dated   = creates + `, "created": "record.at"`
	changes = `"expect": {"status": "'solved'"}`
	good    = `{"id": 1, "amount": 5, "status": "ok"}`
	twin    = `{"id": 2, "amount": 5, "status": "ok"}`
)

func TestRulings(t *testing.T) {
	at := func(id int, status string, d time.Duration) string {
		return fmt.Sprintf(`{"id": %d, "amount": 5, "status": %q, "at": %d}`, id, status, executed.Add(d).Unix())
	}
	for _, c := range []struct{ name, check, records, before, after string }{
		{"there", creates, `[` + good + `]`, "verified", "verified"},
		{"not there", creates, `[]`, "pending", "absent"},
		{"unreadable", creates, `down`, "pending", "unreadable"},
		{"twice", creates, `[` + good + `,` + twin + `]`, "pending", "duplicate"},
		{"one record in two rows", creates, `[` + good + `,` + good + `]`, "verified", "verified"},
		{"two rows that disagree", creates, `[` + good + `, {"id": 1, "amount": 5, "status": "new"}]`, "pending", "not_settled"},
		{"failed", creates, `[{"id": 1, "amount": 5, "status": "bad"}]`, "rejected", "rejected"},
		{"another's failure", creates, `[{"id": 1, "amount": 6, "status": "bad"}]`, "pending", "contradicted"},
		{"no status", creates, `[{"id": 1, "amount": 5}]`, "pending", "uncheckable"},
		{"null status", creates, `[{"id": 1, "amount": 5, "status": null}]`, "pending", "not_settled"},
		{"no id", creates, `[{"id": null, "amount": 5, "status": "ok"}]`, "pending", "uncheckable"},
		{"not an object", creates, `[7]`, "pending", "uncheckable"},
		{"inside the lookback", dated, `[` + at(1, "ok", -5*time.Minute) + `]`, "verified", "verified"},
		{"before the lookback", dated, `[` + at(1, "ok", -5*time.Minute-time.Second) + `]`, "pending", "absent"},
		{"no lookback", dated + `, "lookback": "0s"`, `[` + at(1, "ok", -time.Second) + `]`, "pending", "absent"},
		{"an earlier failure", dated, `[` + at(1, "bad", -time.Minute) + `]`, "pending", "rejected"},
		{"no time", dated, `[{"id": 1, "amount": 5, "status": "ok", "at": "soon"}]`, "pending", "uncheckable"},
		{"only a date", dated, `[{"id": 1, "amount": 5, "status": "ok", "at": "2026-03-01"}]`, "pending", "uncheckable"},
		{"a clock a little ahead", dated, `[` + at(1, "ok", 15*time.Minute) + `]`, "verified", "verified"},
		{"twice, in local time east of UTC", dated, `[` + at(1, "ok", time.Hour) + `,` + at(2, "ok", time.Hour) + `]`, "pending", "uncheckable"},
		{"a twin without a state", creates, `[` + good + `, {"id": 2, "amount": 5}]`, "pending", "uncheckable"},
		{"another kind of record beside it", creates, `[` + good + `, {"id": 2, "status": "ok"}]`, "verified", "verified"},
		{"filtered", creates + `, "where": "record.id != 2"`, `[` + good + `,` + twin + `]`, "verified", "verified"},
		{"a filter without its field", creates + `, "where": "record.live"`, `[` + good + `]`, "pending", "uncheckable"},

		{"changed", changes, `[{"status": "solved"}]`, "verified", "verified"},
		{"lagging", changes, `[{"status": "open"}]`, "pending", "contradicted"},
		{"one of two changed", changes, `[{"status": "solved"}, {"status": "open"}]`, "pending", "contradicted"},
		{"a failure that may be the old value", changes + `, "failed": "record.status == 'bad'"`, `[{"status": "bad"}]`, "pending", "rejected"},
		{"perhaps beside the point", changes + `, "where": "record.live"`, `[{"status": "solved", "live": true}, {"status": "open"}]`, "pending", "uncheckable"},
		{"nothing to change", changes, `[]`, "pending", "absent"},
		{"a secret in the record", changes, `[{"status": "[redacted:password]"}]`, "pending", "uncheckable"},
		{"gone", `"gone": true`, `[]`, "verified", "verified"},
		{"not gone", `"gone": true`, `[{"id": 1}]`, "pending", "contradicted"},
		{"unreadable is not gone", `"gone": true`, `down`, "pending", "unreadable"},

		{"nested", `"expect": {"a.b[1].c": "args.amount"}`, `[{"a": {"b": [0, {"c": 5}]}}]`, "verified", "verified"},
		{"nested in text", `"expect": {"a.b": "args.amount"}`, `[{"a": "{\"b\": 5}"}]`, "verified", "verified"},
		{"a name with a dot", `"expect": {"a.b": "args.amount"}`, `[{"a.b": 5}]`, "verified", "verified"},
		{"nested under null", `"expect": {"a.b": "args.amount"}`, `[{"a": null}]`, "pending", "contradicted"},
		{"a field by index", `"done": "record['a b'] == 1 && record.c.size() == 1"`, `[{"a b": 1, "c": {"d": 0}}]`, "verified", "verified"},
		{"a method of a field", `"done": "record.c.size() == 2"`, `[{"c": {"d": 0, "e": 0}}]`, "verified", "verified"},
		{"an argument is missing", `"expect": {"v": "args.nothing"}`, `[{"v": 1}]`, "uncheckable", "uncheckable"},
		{"a secret in an argument", `"expect": {"v": "args.secret"}`, `[{"v": "[redacted:password]"}]`, "uncheckable", "uncheckable"},
		{"a secret in a parameter", `"get": "/{id}", "params": {"id": "args.secret"}`, `[]`, "uncheckable", "uncheckable"},
		{"a null parameter", `"sql": "SELECT :id", "params": {"id": "null"}`, `[]`, "uncheckable", "uncheckable"},
		{"only a page size", `"get": "/r", "params": {"of": "args.blank", "limit": "100"}, ` + creates, `[` + good + `]`, "uncheckable", "uncheckable"},
		{"only a time", `"get": "/r", "params": {"of": "args.blank", "until": "now"}, ` + creates, `[` + good + `]`, "uncheckable", "uncheckable"},
		{"an empty list of ids", `"get": "/r", "params": {"id": "[args.blank]"}, ` + creates, `[` + good + `]`, "uncheckable", "uncheckable"},
		{"fixed parameters alone", `"get": "/r", "params": {"limit": "100"}, ` + creates, `[` + good + `]`, "verified", "verified"},
	} {
		plan, call := planOf(t, ``, c.check), callWith(`{"amount": 5, "blank": "", "secret": "[redacted:password]"}`)
		for when, want := range map[time.Time]string{late.Add(-1): c.before, late: c.after} {
			if r := classify(plan, call, when, c.records); verdict(r) != want {
				t.Errorf("%s, after %s: got %s (%s), want %s", c.name, when.Sub(executed), verdict(r), r.Message, want)
			}
			if r := classifyV1(plan, call, when, c.records); verdict(r) != want {
				t.Errorf("%s, after %s, by version 1: got %s (%s), want %s", c.name, when.Sub(executed), verdict(r), r.Message, want)
			}
		}
	}
}

func TestAllChecksMustPass(t *testing.T) {
	plan := planOf(t, ``, creates, changes)
	for _, c := range []struct {
		at                 time.Time
		billing, crm, want string
		noEffect           bool
	}{
		{early, `[` + good + `]`, `[{"status": "solved"}]`, "verified", false},
		{early, `[` + good + `]`, `[{"status": "open"}]`, "pending", false},
		{early, `[{"id": 1, "amount": 5, "status": "bad"}]`, `down`, "rejected", false},
		{late, `[` + good + `]`, `down`, "unreadable", false},
		{late, `down`, `[{"status": "open"}]`, "contradicted", false},
		{late, `[` + good + `]`, `[]`, "absent", false},
		{late, `[]`, `[{"status": "open"}]`, "absent", true},
	} {
		if r := classify(plan, callWith(`{"amount": 5}`), c.at, c.billing, c.crm); verdict(r) != c.want || r.NoEffect != c.noEffect {
			t.Errorf("%s and %s: %s, no effect %t", c.billing, c.crm, verdict(r), r.NoEffect)
		}
	}
	credit := planOf(t, ``, `"expect": {"balance": "lookup.account.balance + args.amount"}`)
	if r := classify(credit, callWith(`{"amount": 5}`), late, `[{"balance": 112}]`); r.NoEffect {
		t.Error("a balance that moved is taken as safe to credit again")
	}
}

func TestMoneyAtStake(t *testing.T) {
	const third = `{"id": 3, "amount": 5, "status": "ok"}`
	for _, c := range []struct{ units, args, records, want string }{
		{"minor", `"total": 1990, "currency": "usd"`, `[` + good + `]`, "&{1990 USD}"},
		{"minor", `"total": 1990, "currency": "jpy"`, `[]`, "&{1990 JPY}"},
		{"major", `"total": "19.9", "currency": "BHD"`, `[]`, "&{19900 BHD}"},
		{"minor", `"total": 1990, "currency": "usd"`, `[` + good + `,` + twin + `,` + third + `]`, "&{3980 USD}"},
		{"minor", `"total": 19.9, "currency": "usd"`, `[]`, "<nil>"},
		{"minor", `"total": 1990`, `[]`, "<nil>"},
		{"minor", `"total": null, "currency": "usd"`, `[]`, "<nil>"},
		{"minor", `"total": 1990, "currency": "dollars"`, `[]`, "<nil>"},
	} {
		plan := planOf(t, `"money": {"amount": "args.total", "currency": "args.currency", "units": "`+c.units+`"},`, creates)
		if got := fmt.Sprint(classify(plan, callWith(`{"amount": 5, `+c.args+`}`), late, c.records).Money); got != c.want {
			t.Errorf("%s: got %s, want %s", c.args, got, c.want)
		}
	}
}

func TestTheClaimIsCompared(t *testing.T) {
	plan := planOf(t, `"money": {"amount": "args.amount", "currency": "'usd'"},`, creates)
	for _, c := range []struct {
		execution, said        evidence.Execution
		claim, records, review string
	}{
		{"ok", "ok", `{"amount": 5, "status": "done"}`, good, ""},
		{"ok", "ok", `{"amount": "0.05"}`, good, ""},
		{"ok", "ok", `"Refunded in full."`, good, ""},
		{"ok", "ok", `{"amount": 50}`, good, "claim"},
		{"ok", "ok", `{"success": false}`, good, "claim"},
		{"ok", "error", ``, good, "claim"},
		{"error", "error", ``, good, "claim"},
		{"error", "error", ``, ``, ""},
		{"error", "ok", ``, ``, "mismatch"},
		{"error", "error", ``, `{"id": 1, "amount": 50, "status": "ok"}`, "mismatch"},
		{"unknown", "", ``, good, ""},
		{"ok", "ok", `{"amount": 50}`, `{"id": 1, "amount": 50, "status": "ok"}`, "mismatch"},
	} {
		call := callWith(`{"amount": 5}`)
		call.Execution, call.Reported, call.Claim = c.execution, c.said, jsontext.Value(c.claim)
		if r := classify(plan, call, late, `[`+c.records+`]`); r.Review != c.review {
			t.Errorf("%+v: %s, review %q", c, verdict(r), r.Review)
		}
	}
}

func TestReceiptsAreUnwrapped(t *testing.T) {
	plan := planOf(t, ``, `"get": "/refunds/{id}", "params": {"id": "output.id"}`)
	for _, output := range []string{
		`{"id": "re_1"}`,
		`"{\"id\": \"re_1\"}"`,
		`{"content": [], "structuredContent": {"id": "re_1"}}`,
		`{"content": [{"type": "text", "text": "Done."}, {"type": "text", "text": "{\"id\": \"re_1\"}"}]}`,
	} {
		call := callWith(`{}`)
		call.Output = jsontext.Value(output)
		if read := plan.Reads(call)[0]; read.Err != nil || string(read.Query.Params["id"]) != `"re_1"` {
			t.Errorf("%s: %v, %v", output, read.Query.Params, read.Err)
		}
	}
}

func TestMistakesNameTheirMember(t *testing.T) {
	for _, c := range []struct{ members, check, member string }{
		{`"first_check": "1h",`, changes, "first_check"},
		{`"severity": "dire",`, changes, "severity"},
		{`"money": {"amount": "args.amount"},`, changes, "money.currency"},
		{`"money": {"amount": "output.amount", "currency": "'usd'"},`, changes, "money.amount"},
		{``, `"expect": {"amount": "output.amount"}`, "checks[0].expect.amount"},
		{``, `"expect": {"status": "solved"}`, "checks[0].expect.status"},
		{``, `"done": "output.ok"`, "checks[0].done"},
		{``, `"done": "'ok'"`, "checks[0].done"},
		{``, `"creates": "args.id"`, "checks[0].creates"},
		{``, `"gone": true, ` + changes, "checks[0].gone"},
		{``, `"gone": true, "created": "record.at"`, "checks[0].gone"},
		{``, `"gone": true, "get": "/r/{id}", "params": {"id": "output.id"}`, "checks[0].gone"},
		{``, `"lookback": "1m", ` + creates, "checks[0].lookback"},
		{``, `"reconcile": {"sql": "SELECT :from"}`, "checks[0].reconcile"},
		{``, `"reconcile": {"sql": "SELECT 1"}, ` + creates, "checks[0].reconcile.params"},
		{``, `"sql": "SELECT :a", "params": {}`, "checks[0].sql"},
		{``, `"sql": "SELECT ':a'", "params": {"a": "1"}`, "checks[0].params.a"},
		{``, `"get": "https://example.com/{a}", "params": {"a": "1"}`, "checks[0].get"},
	} {
		_, err := compile(c.members, c.check)
		if mistake, ok := errors.AsType[*yamlfile.Error](err); !ok || mistake.Member != c.member {
			t.Errorf("%s%s: %v", c.members, c.check, err)
		}
	}
}

func TestARecordGoesToTheLikelierCall(t *testing.T) {
	plan := planOf(t, ``, creates)
	likeliestFirst := []evidence.Execution{"ok", "unknown", "error"}
	for i, own := range likeliestFirst {
		for j, rival := range likeliestFirst {
			call := callWith(`{"amount": 5}`)
			call.Execution = own
			in := input(plan, withBaselines(plan, call, `[]`), late, `[`+good+`]`)
			in.Readings[0].Competitors = []outcome.Competitor{{Decided: executed, Execution: rival, Fits: []string{"1"}}}
			r := plan.Classify(in)
			if (r.Status == evidence.Verified) != (i <= j) {
				t.Errorf("%s beside %s: %s", own, rival, verdict(r))
			}
		}
	}
}

// However equal calls and records are mixed, and in whatever order the calls are ruled on, no record
// proves two calls, and no call goes without while a record is left.
func TestOneRecordProvesOneAction(t *testing.T) {
	plan := planOf(t, ``, creates)
	rapid.Check(t, func(t *rapid.T) {
		var records []jsontext.Value
		for i := range rapid.IntRange(0, 5).Draw(t, "records") {
			records = append(records, fmt.Appendf(nil, `{"id": "r%d", "amount": 5, "status": "ok"}`, i))
		}
		calls := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) outcome.Call {
			call := callWith(`{"amount": 5}`)
			call.Execution = rapid.SampledFrom([]evidence.Execution{"ok", "error", "unknown"}).Draw(t, "execution")
			call.Output = fmt.Appendf(nil, `{"id": "r%d"}`, rapid.IntRange(0, 8).Draw(t, "named"))
			call.Decided = call.Decided.Add(-time.Duration(rapid.IntRange(0, 5).Draw(t, "earlier")))
			return withBaselines(plan, call, `[]`)
		}), 1, 5).Draw(t, "calls")

		var taken []string
		counts := map[string]int{}
		for i, call := range calls {
			in := outcome.Input{Call: call, Reads: plan.Reads(call), Readings: []outcome.Reading{{At: late, Records: records}}}
			in.Readings[0].Taken = taken
			for j, other := range calls[i+1:] {
				in.Readings[0].Competitors = append(in.Readings[0].Competitors, plan.Reads(other)[0].Competitor(fmt.Sprint(j), records, late))
			}
			r := plan.Classify(in)
			counts[verdict(r)]++
			for _, record := range r.Records {
				if slices.Contains(taken, record.ID) {
					t.Fatalf("%s proves two calls", record.ID)
				}
				taken = append(taken, record.ID)
			}
		}
		if counts["verified"]+counts["duplicate"] != min(len(calls), len(records)) || (counts["duplicate"] > 0) != (len(records) > len(calls)) {
			t.Fatalf("%d calls and %d records gave %v", len(calls), len(records), counts)
		}
	})
}

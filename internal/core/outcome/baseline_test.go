package outcome_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/outcome"
)

func TestBeforeAndAfter(t *testing.T) {
	const (
		secret = `"[redacted:token]"`
		update = `"expect": {"status": "args.status", "owner": "args.owner"}`
	)
	at := func(id int, when string) string {
		return fmt.Sprintf(`[{"id": %d, "amount": 5, "status": "ok", "at": "2026-03-01%s"}]`, id, when)
	}
	for _, c := range []struct{ name, check, args, before, after, want string }{
		{"an old equal record", creates, ``, `[` + good + `]`, `[` + good + `]`, "absent"},
		{"a new one beside it", creates, ``, `[` + good + `]`, `[` + good + `,` + twin + `]`, "verified"},
		{"neither baseline nor created", creates, ``, ``, `[` + good + `]`, "uncheckable"},
		{"nothing at all, and no baseline", creates, ``, ``, `[]`, "absent"},
		{"an old record that was changed to fit", creates, ``, `[{"id": 1, "amount": 9, "status": "ok"}]`, `[` + good + `]`, "uncheckable"},
		{"an id used again, with a new time", dated, ``, at(1, "T09:00:00Z"), at(1, "T12:00:00Z"), "verified"},
		{"a baseline outweighs the clock", dated, ``, `[]`, at(1, " 07:00:00"), "verified"},
		{"made with the call", dated, ``, ``, at(1, "T12:00:00Z"), "verified"},
		{"made four minutes before it", dated, ``, ``, at(1, "T11:56:00Z"), "uncheckable"},
		{"four minutes that lookback grants", dated + `, "lookback": "5m"`, ``, ``, at(1, "T11:56:00Z"), "verified"},
		{"made five hours before it", dated, ``, ``, at(1, "T07:00:00Z"), "absent"},
		{"or in a zone five hours west", dated, ``, ``, at(1, " 07:00:00"), "uncheckable"},
		{"old in every zone", dated, ``, ``, at(1, " 07:15:00"), "absent"},
		{"a person's equal record", creates + `, "ignore": "record.id == 1"`, ``, `[]`, `[` + good + `]`, "absent"},
		{"a person's beside the call's", creates + `, "ignore": "record.id == 1"`, ``, `[]`, `[` + good + `,` + twin + `]`, "verified"},

		{"secrets in where", creates + `, "where": "record.card == args.card"`, `"card": ` + secret, `[]`, `[{"id": 1, "amount": 5, "status": "ok", "card": ` + secret + `}]`, "uncheckable"},
		{"a part of a secret in where", creates + `, "where": "record['card'].startsWith('tok')"`, ``, `[]`, `[{"id": 1, "amount": 5, "status": "ok", "card": ` + secret + `}]`, "uncheckable"},
		{"secrets in done", `"done": "record.card == args.?card.orValue('')"`, `"card": ` + secret, ``, `[{"card": ` + secret + `}]`, "uncheckable"},
		{"secrets in failed", changes + `, "failed": "record.card != args.card"`, `"card": ` + secret, ``, `[{"status": "solved", "card": ` + secret + `}]`, "uncheckable"},
		{"the length of a secret", `"expect": {"n": "size(args.card)"}`, `"card": ` + secret, ``, `[{"n": 16}]`, "uncheckable"},
		{"a secret that no expression reads", creates, `"card": ` + secret, `[]`, `[` + good + `]`, "verified"},

		{"gone, and there before", `"gone": true`, ``, `[{"id": 1}]`, `[]`, "verified"},
		{"gone, but never there", `"gone": true`, ``, `[]`, `[]`, "uncheckable"},
		{"gone, for all that is known", `"gone": true`, ``, ``, `[]`, "uncheckable"},

		{"already as asked", changes, ``, `[{"status": "solved"}]`, `[{"status": "solved"}]`, "verified"},
		{"an argument left out", update, `"status": "solved"`, ``, `[{"status": "solved", "owner": "ana"}]`, "verified"},
		{"a null argument", update, `"status": "solved", "owner": null`, ``, `[{"status": "solved", "owner": "ana"}]`, "verified"},
		{"a null that clears", `"expect": {"owner": {"equals": "args.owner", "null_clears": true}}`, `"owner": null`, ``, `[{"owner": "ana"}]`, "contradicted"},
		{"a null that cleared", `"expect": {"owner": {"equals": "args.owner", "null_clears": true}}`, `"owner": null`, ``, `[{"owner": null}]`, "verified"},
		{"a null that the check states", `"expect": {"owner": "null"}`, ``, ``, `[{"owner": "ana"}]`, "contradicted"},
		{"nothing asked for", update, `"owner": null`, ``, `[{"status": "open", "owner": "ana"}]`, "uncheckable"},
		{"a record that came later", changes, ``, `[{"id": 1, "status": "open"}]`, `[{"id": 1, "status": "solved"}, {"id": 2, "status": "open"}]`, "verified"},
		{"a local time without its zone", `"expect": {"due": "args.due"}`, `"due": "2026-03-01T07:00:00-05:00"`, ``, `[{"due": "2026-03-01 07:00:00"}]`, "uncheckable"},
		{"an object with no name", changes, ``, ``, `[{"status": {"id": 3}}]`, "uncheckable"},
	} {
		plan, call := planOf(t, ``, c.check), callWith(`{`+strings.TrimPrefix(c.args+`, "amount": 5}`, ", "))
		call.Secrets = strings.Contains(c.args, secret)
		if r := plan.Classify(input(plan, withBaselines(plan, call, c.before), late, c.after)); verdict(r) != c.want {
			t.Errorf("%s: got %s (%s), want %s", c.name, verdict(r), r.Message, c.want)
		}
	}
}

func TestALongBaselineIsKeptShort(t *testing.T) {
	var rows []string
	for i := range 2000 {
		rows = append(rows, fmt.Sprintf(`{"id": "re_%024d", "amount": %d, "status": "ok"}`, i, i%10))
	}
	old, plan := strings.Join(rows, ","), planOf(t, ``, creates)
	call := withBaselines(plan, callWith(`{"amount": 5}`), `[`+old+`]`)
	stored, err := json.Marshal(call.Baselines)
	call.Baselines = nil
	if err != nil || len(stored) > 14_000 || json.Unmarshal(stored, &call.Baselines) != nil {
		t.Fatalf("the baseline has %d bytes, %v", len(stored), err)
	}
	for added, want := range map[string]string{``: "absent", `,` + good: "verified", `, {"id": 1, "amount": 6, "status": "ok"}`: "contradicted"} {
		in := input(plan, call, late, `[`+old+added+`]`)
		if r := plan.Classify(in); verdict(r) != want || len(in.Readings[0].Records) > 1 {
			t.Errorf("with %s: %s, on %d records", added, verdict(r), len(in.Readings[0].Records))
		}
	}
}

func TestEachItemIsChecked(t *testing.T) {
	plan := planOf(t, ``, `"each": "args.names", "creates": "record.id", "expect": {"name": "item"}`)
	for _, c := range []struct{ names, made, want string }{
		{`"a", "b"`, "b a", "verified"},
		{`"a", "b"`, "a", "absent"},
		{`"a", "b"`, "a c", "contradicted"},
		{`"a", "a"`, "a a", "verified"},
		{`"a", "a"`, "a", "absent"},
		{`"a", "a"`, "a a a", "duplicate"},
		{``, "a", "uncheckable"},
	} {
		var records []string
		for i, name := range strings.Fields(c.made) {
			records = append(records, fmt.Sprintf(`{"id": %d, "name": %q}`, i, name))
		}
		after := `[` + strings.Join(records, ",") + `]`
		r := plan.Classify(input(plan, withBaselines(plan, callWith(`{"names": [`+c.names+`]}`), `[]`, `[]`), late, after, after))
		if verdict(r) != c.want || r.NoEffect || c.want == "verified" && len(r.Unaccounted) > 0 {
			t.Errorf("%s made %s: %s (%s), no effect %t, unaccounted %v", c.names, c.made, verdict(r), r.Message, r.NoEffect, r.Unaccounted)
		}
	}
}

// The call sets the status from open to solved, and a later call asks for another.
func TestALaterBaselineIsAnObservation(t *testing.T) {
	plan := planOf(t, ``, `"expect": {"status": "args.status"}`)
	status := func(s string) string { return `[{"status": "` + s + `"}]` }
	for _, c := range []struct{ between, asks, now, want string }{
		{"solved", "closed", "closed", "verified"},
		{"solved", "open", "open", "verified"},
		{"open", "closed", "solved", "verified"},
		{"spam", "closed", "closed", "uncheckable"},
		{"open", "closed", "open", "contradicted"},
		{"open", "closed", "closed", "uncheckable"},
		{"open", "solved", "solved", "uncheckable"},
	} {
		in := input(plan, withBaselines(plan, callWith(`{"status": "solved"}`), status("open")), late, status(c.now))
		later := callWith(`{"status": "` + c.asks + `"}`)
		later.Decided = executed.Add(time.Second)
		theirs := plan.Reads(withBaselines(plan, later, status(c.between)))[0]
		seen, _ := theirs.Sighting(in.Reads[0], nil)
		in.Readings[0].Writers, in.Readings[0].Sightings = []outcome.Writer{theirs.Writer("later", in.Reads[0], true)}, []outcome.Sighting{seen}
		r := plan.Classify(in)
		if verdict(r) != c.want {
			t.Errorf("%+v: %s (%s)", c, verdict(r), r.Message)
		}
		if r.Status == evidence.Verified && (len(r.Changes) != 1 || string(r.Changes[0].Before)+string(r.Changes[0].After) != `"open""solved"`) {
			t.Errorf("%+v: the changes are %s", c, r.Changes)
		}
	}
}

func TestAWrongAmountPutsTheDifferenceAtStake(t *testing.T) {
	const money = `"money": {"amount": "args.amount", "currency": "'usd'", "units": "major"},`
	plan := planOf(t, money, `"creates": "record.id", "expect": {"cents": {"equals": "args.amount", "to_minor": "'usd'"}, "to": "'ana'"}`)
	for record, want := range map[string]string{
		`"cents": 19900, "to": "ana"`: "17910", `"cents": 990, "to": "ana"`: "1000", `"cents": 990, "to": "bo"`: "1990", `"cents": 1990, "to": "bo"`: "1990",
	} {
		if r := classify(plan, callWith(`{"amount": 19.90}`), late, `[{"id": 1, `+record+`}]`); r.Money.Amount != want {
			t.Errorf("%s: %v, want %s", jsontext.Value(record), r.Money, want)
		}
	}
}

func TestAClaimIsDatedInTheZoneThatABaselineShowed(t *testing.T) {
	const record = `[{"id": 1, "amount": 5, "status": "ok", "at": "2026-03-01 07:00:00"}]`
	plan := planOf(t, ``, dated)
	asked := plan.Reads(withBaselines(plan, callWith(`{"amount": 5}`), `[]`))[0]
	zone, known := asked.Zone(list(record)[0], executed)
	if zone != -5*time.Hour || !known {
		t.Fatalf("the zone is %s, %t", zone, known)
	}
	claim := callWith(`{"amount": 5}`)
	claim.Claimed = true
	for zone, want := range map[time.Duration]string{zone: "verified", zone + time.Hour: "uncheckable", 0: "uncheckable"} {
		in := input(plan, claim, late, record)
		in.Readings[0].Zone = int(zone.Seconds())
		if r := plan.Classify(in); verdict(r) != want {
			t.Errorf("in %s: got %s (%s), want %s", zone, verdict(r), r.Message, want)
		}
	}
}

package outcome_test

import (
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/core/outcome"
)

func TestAgreeLeavesSpacesToItsCaller(t *testing.T) {
	if same, err := outcome.Agree("", jsontext.Value(`"ab "`), jsontext.Value(`"ab"`)); same || err != nil {
		t.Errorf("got %t (%v)", same, err)
	}
}

func TestSpellingsOfAValue(t *testing.T) {
	for want, cases := range map[string][][2]string{
		"verified": {
			{`"09:30"`, `"09:30:00"`}, {`"9:30 PM"`, `"21:30:00"`}, {`"12:05 am"`, `"00:05:00"`}, {`"09:30:00"`, `"09:30"`},
			{`"09:30:00.7"`, `"09:30:01"`}, {`"09:30:00.5"`, `"09:30:00.500000"`},
			{`"09:30:00+02:00"`, `"09:30:00+02"`}, {`"01:00+02:00"`, `"23:00:00Z"`}, {`"09:30"`, `"09:30:00+00"`},
			{`"90 minutes"`, `"01:30:00"`}, {`"PT1H30M"`, `"01:30:00"`}, {`"1.5h"`, `"PT90M"`}, {`"-90 min"`, `"-01:30:00"`},
			{`"P1Y2M3DT4H"`, `"1 year 2 mons 3 days 04:00:00"`}, {`"18 months"`, `"1 year 6 mons"`}, {`"2 weeks"`, `"14 days"`},
			{`"5 days"`, `"120:00:00"`}, {`"100:30"`, `"100:30:00"`},
			{`"AA:BB:CC:DD:EE:FF"`, `"aa:bb:cc:dd:ee:ff"`}, {`"aabb.ccdd.eeff"`, `"aa:bb:cc:dd:ee:ff"`},
			{`"{6F9619FF8B86D011B42D00C04FC964FF}"`, `"6f9619ff-8b86-d011-b42d-00c04fc964ff"`},
			{`"2001:DB8:0:0::1"`, `"2001:db8::1"`}, {`"192.0.2.1/32"`, `"192.0.2.1"`},
			{`{"a": 1, "b": null}`, `{"a": 1}`}, {`{"a": {"b": null, "c": "09:30"}}`, `{"a": {"c": "09:30:00"}}`},
			{`"bob"`, `{"id": 7, "login": "bob", "name": "Bob Smith", "email": "b@example.com"}`},
			{`"Bob Smith"`, `{"login": "bsmith", "name": "Bob Smith"}`}, {`"b@example.com"`, `{"email": "b@example.com", "name": "Bob"}`},
			{`"in_progress"`, `{"value": "in_progress", "label": "In Progress"}`},
			{`true`, `"Y"`}, {`false`, `"no"`}, {`"yes"`, `true`}, {`"F"`, `false`}, {`"TRUE"`, `true`},
			{`7`, `{"id": 7, "name": "Bob"}`}, {`"st_1"`, `{"id": "st_1", "title": "Lost"}`},
		},
		"contradicted": {
			{`"09:30"`, `"09:31:00"`}, {`"09:30"`, `"21:30:00"`}, {`"09:30:45"`, `"09:30:00"`}, {`"09:30"`, `"09:30:01"`},
			{`"09:30+02:00"`, `"09:30:00+01"`}, {`"09:30"`, `"09:37:00+02"`}, {`"09:30"`, `null`}, {`""`, `"00:00:00"`}, {`"closed"`, `"09:30"`},
			{`"90 minutes"`, `"01:31:00"`}, {`"90 minutes"`, `"-01:30:00"`}, {`"P1M"`, `"00:01:00"`}, {`"1 month"`, `"1 day"`}, {`"24:00"`, `"00:00:00"`},
			{`"100 m"`, `"100 min"`}, {`true`, `"N"`}, {`"yes"`, `false`}, {`"yes"`, `"on"`},
			{`"[1,5)"`, `"[1,6)"`}, {`"[1,5]"`, `"[1,5)"`}, {`"(1, 2)"`, `"(1,3)"`}, {`"{a,b}"`, `["a", "c"]`},
			{`"AA:BB:CC:DD:EE:FF"`, `"aa:bb:cc:dd:ee:fe"`}, {`"ABCDEF"`, `"abcdef"`}, {`"192.0.2.1/24"`, `"192.0.2.1"`},
			{`"b,a"`, `"a,c"`}, {`"a,b"`, `"a"`}, {`"a"`, `"a,a"`}, {`["a", "b"]`, `"a"`},
			{`"abc"`, `"YWJk"`}, {`"ab"`, `"YWJj"`},
			{`{"a": 1, "b": null}`, `{"a": 1, "b": 2}`}, {`{"a": 1, "b": null}`, `{"a": 2}`}, {`{"a": 1, "b": 0}`, `{"a": 1}`},
			{`"bob"`, `{"login": "eve", "name": "Eve"}`}, {`"open"`, `"2026-03-01"`},
		},
		"uncheckable": {
			{`"09:30"`, `"09:30:00+02"`}, {`"09:30+02:00"`, `"09:30:00"`}, {`"2026-03-01T09:30:00Z"`, `"09:30:00"`},
			{`"[1,5]"`, `"[1,6)"`}, {`"[2026-01-01,2026-01-31]"`, `"[2026-01-01,2026-02-01)"`}, {`"(1, 2)"`, `"(1,2)"`}, {`"{a,b}"`, `["a", "b"]`},
			{`5400`, `"01:30:00"`}, {`"2 fortnights"`, `"28 days"`}, {`"1 month"`, `"30 days"`}, {`"1.5 months"`, `"1 mon 15 days"`},
			{`"March 1, 2026"`, `"2026-03-01"`}, {`"03/01/2026"`, `"2026-03-01 00:00:00"`},
			{`"b,a"`, `"a,b"`}, {`"a,b,a"`, `"a,b"`}, {`["b", "a"]`, `"a,b"`},
			{`"abc"`, `"YWJj"`}, {`"abc"`, `"YWJjAA=="`}, {`"\\x616263"`, `"YWJj"`},
			{`"6f9619ff-8b86-d011-b42d-00c04fc964ff"`, `"b5YZ/4uG0BG0LQDAT8lk/w=="`}, {`"ab "`, `"ab"`},
			{`"bob"`, `{"login": "eve", "name": "bob"}`}, {`"bob"`, `{"login": "bob", "name": "eve"}`},
			{`3`, `{"id": 7, "name": "3"}`}, {`7`, `{"id": 7, "name": "3"}`}, {`"Won"`, `{"title": "Closed lost", "text": "Won"}`},
			{`["bob"]`, `[{"login": "eve", "name": "bob"}]`}, {`"bob-s"`, `{"login": "bobs", "name": "bob-s"}`},
		},
	} {
		for _, c := range cases {
			call, records := callWith(`{"v": `+c[0]+`}`), `[{"v": `+c[1]+`}]`
			if r := classify(planOf(t, ``, `"expect": {"v": "args.v"}`), call, late, records); verdict(r) != want {
				t.Errorf("%s against %s: %s, want %s. %s", c[0], c[1], verdict(r), want, r.Message)
			}
			if r := classify(planOf(t, ``, `"expect": {"v": {"equals": "args.v", "exact": true}}`), call, late, records); verdict(r) != "contradicted" {
				t.Errorf("exactly %s against %s: %s", c[0], c[1], verdict(r))
			}
			if r := classifyV1(planOf(t, ``, `"expect": {"v": "args.v"}`), call, late, records); verdict(r) != "contradicted" {
				t.Errorf("%s against %s in version 1: %s", c[0], c[1], verdict(r))
			}
		}
	}
}

func TestSpellingsOfANumber(t *testing.T) {
	const api = `"get": "/things", "params": {"id": "1"}, `
	for _, c := range []struct{ field, want, got, inDatabase, inAPI string }{
		{"version", `"1.10"`, `"1.1"`, "contradicted", "contradicted"},
		{"appVersion", `"2"`, `"2.0"`, "contradicted", "contradicted"},
		{"price_code", `"1.10"`, `"1.1"`, "contradicted", "contradicted"},
		{"sku", `"007"`, `"7"`, "contradicted", "contradicted"},
		{"sku", `"1e3"`, `"1000"`, "contradicted", "contradicted"},
		{"version", `"1.10"`, `1.1`, "uncheckable", "uncheckable"},
		{"version", `1.1`, `"1.10"`, "uncheckable", "uncheckable"},
		{"zip", `"02134"`, `2134`, "uncheckable", "uncheckable"},
		{"version", `1.10`, `1.1`, "verified", "verified"},
		{"id", `7`, `"7"`, "verified", "verified"},

		{"amount", `"19.90"`, `"19.9"`, "verified", "verified"},
		{"unit_price", `"19.5"`, `"19.50"`, "verified", "verified"},
		{"quantity", `"007"`, `7`, "verified", "verified"},
		{"total", `"1e3"`, `"1000.00"`, "verified", "verified"},
		{"amount", `"19.5"`, `"19.05"`, "contradicted", "contradicted"},
		{"amount", `{"value": "19.5"}`, `{"value": "19.50"}`, "verified", "verified"},

		{"postal_rate", `"2.5"`, `"2.50"`, "verified", "verified"},
		{"price_per_sku", `"2.5"`, `"2.50"`, "verified", "verified"},
		{"amount_refunded", `"2.5"`, `"2.50"`, "verified", "verified"},
		{"weight_kg", `"2.5"`, `"2.500"`, "verified", "verified"},
		{"price_cad", `"2.5"`, `"2.50"`, "verified", "verified"},
		{"price_feed", `"01"`, `"1"`, "contradicted", "uncheckable"},
		{"month", `"05"`, `5`, "verified", "verified"},
		{"cost_center", `"0100"`, `"100"`, "contradicted", "uncheckable"},
		{"tax_number", `"0123"`, `123`, "uncheckable", "uncheckable"},
		{"price_tier", `"1.10"`, `"1.1"`, "uncheckable", "uncheckable"},
		{"build_time", `"2.5"`, `"2.50"`, "uncheckable", "uncheckable"},
		{"id_tax", `"01"`, `"1"`, "contradicted", "contradicted"},
		{"version_number", `"1.10"`, `"1.1"`, "contradicted", "contradicted"},
		{"price", `{"plan": "007"}`, `{"plan": "7"}`, "uncheckable", "uncheckable"},
		{"release", `{"size": "2.5"}`, `{"size": "2.50"}`, "uncheckable", "uncheckable"},
		{"version", `"1.1"`, `1.10`, "verified", "verified"},

		{"amount", `0.30000000000000004`, `0.30`, "verified", "verified"},
		{"amount", `"59.97"`, `59.96999999999999`, "verified", "verified"},
		{"amount", `0.30000000000000004`, `0.31`, "contradicted", "contradicted"},
		{"amount", `0.125`, `0.13`, "contradicted", "contradicted"},
		{"amount", `1.000000000000000001`, `1`, "contradicted", "contradicted"},
		{"amount", `10000000000000.01`, `10000000000000`, "contradicted", "contradicted"},
		{"amount", `1000000000000001`, `1000000000000000`, "contradicted", "contradicted"},

		{"amount", `19.5`, `"$19.50"`, "uncheckable", "uncheckable"},
		{"amount", `1000`, `"1,000.00"`, "uncheckable", "uncheckable"},
		{"amount", `"1.000,50 EUR"`, `1000.5`, "uncheckable", "uncheckable"},
		{"amount", `19.5`, `"$19.05"`, "contradicted", "contradicted"},
		{"amount", `19.5`, `"-$19.50"`, "contradicted", "contradicted"},
		{"amount", `1950`, `"$19.50"`, "contradicted", "contradicted"},
		{"amount", `1000`, `"1.000"`, "contradicted", "contradicted"},

		{"v", `19.5`, `"19.50"`, "verified", "verified"},
		{"v", `"19.5"`, `19.50`, "verified", "verified"},
		{"v", `"1.10"`, `"1.1"`, "uncheckable", "uncheckable"},
		{"v", `"19.90"`, `"19.9"`, "uncheckable", "uncheckable"},
		{"v", `"007"`, `"7"`, "contradicted", "uncheckable"},
		{"v", `"1e3"`, `"1000"`, "contradicted", "uncheckable"},
		{"v", `"007"`, `7`, "uncheckable", "uncheckable"},
		{"v", `["1.10"]`, `["1.1"]`, "uncheckable", "uncheckable"},
		{"v", `{"version": "1.10", "price": "2"}`, `{"version": "1.1", "price": "2.00"}`, "contradicted", "contradicted"},
		{"v", `{"version": "1.10", "price": "2"}`, `{"version": "1.10", "price": "2.00"}`, "verified", "verified"},
		{"v", `"1.10"`, `{"name": "1.1"}`, "contradicted", "contradicted"},
	} {
		call, records := callWith(`{"v": `+c.want+`}`), `[{"`+c.field+`": `+c.got+`}]`
		for read, want := range map[string]string{"": c.inDatabase, api: c.inAPI} {
			if r := classify(planOf(t, ``, read+`"expect": {"`+c.field+`": "args.v"}`), call, late, records); verdict(r) != want {
				t.Errorf("%s %s against %s%s: %s, want %s. %s", c.field, c.want, c.got, read, verdict(r), want, r.Message)
			}
		}
	}
}

func TestWhatSaysThatTextIsAQuantity(t *testing.T) {
	call := callWith(`{"v": "19.5", "price": "19.5"}`)
	for _, c := range [][3]string{
		{`"money": {"amount": "args.v", "currency": "'usd'", "units": "major"},`, `{"v": "args.v"}`, `{"v": "19.50"}`},
		{``, `{"v": "args.price"}`, `{"v": "19.50"}`},
		{``, `{"v": "double(args.v)"}`, `{"v": "19.50"}`},
		{``, `{"amount.value": "args.v"}`, `{"amount": {"value": "19.50"}}`},
	} {
		if r := classify(planOf(t, c[0], `"expect": `+c[1]), call, late, `[`+c[2]+`]`); verdict(r) != "verified" {
			t.Errorf("%v: %s. %s", c, verdict(r), r.Message)
		}
	}
	if r := classifyV1(planOf(t, ``, `"expect": {"version": "args.v"}`), call, late, `[{"version": "19.50"}]`); verdict(r) != "verified" {
		t.Errorf("version 1 now rules %s", verdict(r))
	}
}

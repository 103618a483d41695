package source_test

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/core/outcome/query"
)

// A changingList has a record for each letter, and shows two on a page.
type changingList struct {
	states   []string // at each request; the last one stays
	requests int
}

// page returns the records from a position on, and the length of the list.
func (l *changingList) page(from int, format string) (records string, total int) {
	state := l.states[min(l.requests, len(l.states)-1)]
	l.requests++
	var shown []string
	for _, id := range state[min(from, len(state)):min(from+2, len(state))] {
		shown = append(shown, fmt.Sprintf(format, id))
	}
	return "[" + strings.Join(shown, ",") + "]", len(state)
}

func lettersOf(records, member string) (letters string) {
	for _, record := range query.Elements(jsontext.Value(records)) {
		letters += query.Text(query.Members(record)[member])
	}
	return letters
}

// byPosition gives, for each way of paging by position, what a page says beside its records.
var byPosition = map[string]func(from, total int) string{
	"offset and total": func(from, total int) string { return fmt.Sprintf(`"offset": %d, "total": %d`, from, total) },
	"page number": func(from, total int) string {
		return fmt.Sprintf(`"page": %d, "has_more": %t`, from/2+1, from+2 < total)
	},
	"full pages": func(from, _ int) string { return fmt.Sprintf(`"offset": %d, "limit": 2`, from) },
	"link": func(from, total int) string {
		return fmt.Sprintf(`"next": "/r?offset=%d", "has_more": %t`, from+2, from+2 < total)
	},
	"opaque cursor": func(from, total int) string {
		return fmt.Sprintf(`"next_cursor": %q, "has_more": %t`, strings.Repeat("x", from+2), from+2 < total)
	},
}

func TestAListThatChangesBetweenPagesLosesNoRecord(t *testing.T) {
	for name, c := range map[string]struct{ states, want string }{
		"it holds still":                  {"abcde", "abcde"},
		"one is deleted":                  {"abcde bcde", "bcde"},
		"one is deleted and one is added": {"abcde bcdef", "bcdef"},
		"one is put first":                {"bcde abcde", "abcde"},
		"one moves to the end":            {"abcde bcdea", "bcdea"},
		"one moves to the front":          {"abcde dabce", "dabce"},
		"one goes in the second pass":     {"abcde abcde abcde abcde bcde", "bcde"},
		"it shrinks to one page":          {"abc bc", "bc"},
		"it grows":                        {"abc abc abcd abcde", "abcde"},
	} {
		for style, signs := range byPosition {
			for member, record := range map[string]string{"id": `{"id": "%c"}`, "name": `{"name": "%c"}`} {
				l := changingList{states: strings.Fields(c.states)}
				set := open(t, bare[0], func(w http.ResponseWriter, r *http.Request) {
					offset, _ := strconv.Atoi(r.FormValue("offset"))
					page, _ := strconv.Atoi(cmp.Or(r.FormValue("page"), "1"))
					from := offset + 2*(page-1) + len(r.FormValue("cursor"))
					records, total := l.page(from, record)
					fmt.Fprintf(w, `{"data": %s, %s}`, records, signs(from, total))
				})
				if got, err := read(t, set, list); lettersOf(got, member) != c.want {
					t.Errorf("%s, by %s, with %s: got %s (%v)", name, style, member, got, err)
				}
			}
		}
		for _, params := range []string{`"dealname": "x"`, `"to": "2999-01-01T00:00:00Z"`} {
			l := changingList{states: strings.Fields(c.states)}
			got, err := read(t, open(t, bare[2], hubSpotSearch(&l)), `"object": "deals", "params": {`+params+`}`)
			if lettersOf(got, "id") != c.want {
				t.Errorf("%s, at HubSpot with %s: got %s (%v)", name, params, got, err)
			}
		}
	}
}

func hubSpotSearch(l *changingList) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			After int `json:"after,string"`
		}
		_ = json.UnmarshalRead(r.Body, &request)
		records, total := l.page(request.After, `{"id": "%c", "properties": {}}`)
		next := ""
		if request.After+2 < total {
			next = strconv.Itoa(request.After + 2)
		}
		fmt.Fprintf(w, `{"total": %d, "results": %s, "paging": {"next": {"after": %q}}}`, total, records, next)
	}
}

func TestAPastPeriodAtHubSpotIsReadAgainOnlyIfItChanges(t *testing.T) {
	for _, c := range []struct {
		states, want string
		requests     int
	}{{"abcd", "abcd", 2}, {"abcd bcd", "bcd", 4}} {
		l := changingList{states: strings.Fields(c.states)}
		got, err := read(t, open(t, bare[2], hubSpotSearch(&l)), `"object": "deals", "params": {"to": "2020-01-01T00:00:00Z"}`)
		if lettersOf(got, "id") != c.want || l.requests != c.requests {
			t.Errorf("%s: got %s (%v) in %d requests", c.states, got, err, l.requests)
		}
	}
}

func TestPassesOverAList(t *testing.T) {
	const byAfter = `, "next": "{'after': body.more ? body.data[1].id : null}"`
	for name, c := range map[string]struct {
		first, query, second, options string
		records, requests             int // no records is an error
	}{
		"a position is read twice":   {`[{"id": 1}, {"id": 2}], "next_offset": 2`, "offset=2", `[{"id": 3}]`, ``, 3, 4},
		"an id may be a position":    {`[{"id": 1}, {"id": 2}], "more": true`, "after=2", `[{"id": 3}], "more": false`, byAfter, 3, 4},
		"the last id is read once":   {`[{"id": 71}, {"id": 72}], "more": true`, "after=72", `[{"id": 73}], "more": false`, byAfter, 3, 2},
		"the order is not fixed":     {`[{"id": 1}, {"id": 2}], "next_offset": 2`, "offset=2", `[{"id": 2}, {"id": 4}]`, ``, 0, 8},
		"ids are not unique":         {`[{"id": 1, "v": 1}, {"id": 1, "v": 2}], "next_offset": 2`, "offset=2", `[{"id": 1, "v": 3}]`, ``, 3, 4},
		"records without ids repeat": {`[{"n": 5}, {"n": 5}], "next_offset": 2`, "offset=2", `[{"n": 5}]`, ``, 3, 4},
	} {
		requests, handler := 0, pages(`{"data": `+c.first+`}`, c.query, `{"data": `+c.second+`}`)
		got, err := read(t, open(t, bare[0], func(w http.ResponseWriter, r *http.Request) { requests++; handler(w, r) }), list+c.options)
		if len(query.Elements(jsontext.Value(got))) != c.records || (err != nil) != (c.records == 0) || requests != c.requests {
			t.Errorf("%s: got %s (%v) in %d requests", name, got, err, requests)
		}
	}
}

func TestAListThatNeverHoldsStillIsAnError(t *testing.T) {
	const alphabet = "abcdefghijklmnopqrstuvwxyz"
	var l changingList
	for i := range len(alphabet) - 4 {
		l.states = append(l.states, alphabet[i:i+4])
	}
	set := open(t, bare[0], func(w http.ResponseWriter, r *http.Request) {
		from, _ := strconv.Atoi(r.FormValue("offset"))
		records, total := l.page(from, `{"id": "%c"}`)
		fmt.Fprintf(w, `{"data": %s, "offset": %d, "total": %d}`, records, from, total)
	})
	for _, records := range []string{`body.data`, `body.data.filter(r, r.id == "c")`} {
		l.requests = 0
		got, err := read(t, set, fmt.Sprintf(`"get": "/r", "records": %q`, records))
		if err == nil || !strings.Contains(err.Error(), "losing records") {
			t.Errorf("%s: got %s (%v)", records, got, err)
		}
	}
}

package source_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

// pages answers a request without parameters with the first body, and one with exactly the given
// query string with the second. Like most APIs, it takes no notice of parameters that it does not know.
func pages(first, query, second string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if query != "" && r.URL.RawQuery == query {
			reply(200, second)(w, r)
			return
		}
		reply(200, strings.ReplaceAll(first, "HOST", "http://"+r.Host), headers...)(w, r)
	}
}

// bare is each kind of source that can be read with get.
var bare = []string{
	`{"http": {"base_url": "URL"}}`,
	`{"stripe": {"base_url": "URL", "key": "k"}, "rate": 1000}`,
	`{"hubspot": {"base_url": "URL", "token": "k"}, "rate": 1000}`,
}

const list = `"get": "/r", "records": "body.data"`

func TestTheSecondPageIsFound(t *testing.T) {
	for _, c := range []struct{ first, query, last string }{
		{`"response_metadata": {"next_cursor": "c2"}`, "cursor=c2", `"response_metadata": {"next_cursor": ""}`},
		{`"offset": "itr1/rec2"`, "offset=itr1%2Frec2", `"ok": true`},
		{`"@odata.nextLink": "HOST/r?$skip=1"`, "$skip=1", `"@odata.count": 2`},
		{`"nextRecordsUrl": "/r?q=2", "done": false, "totalSize": 2`, "q=2", `"done": true, "totalSize": 2`},
		{`"nextPageToken": "t"`, "pageToken=t", `"nextSyncToken": "s"`},
		{`"meta": {"next_token": "t", "result_count": 1}`, "next_token=t", `"meta": {"result_count": 1}`},
		{`"object": "list", "has_more": true`, "starting_after=a", `"object": "list", "has_more": false`},
		{`"object": "list", "has_more": true, "next_cursor": "c"`, "start_cursor=c", `"has_more": false, "next_cursor": null`},
		{`"paging": {"next": {"after": "7", "link": "https://other.invalid/r?after=7"}}`, "after=7", `"paging": {}`},
		{`"_links": {"next": {"href": "/r?p=2"}}`, "p=2", `"_links": {"prev": {"href": "/r"}}`},
		{`"links": [{"rel": "self", "href": "/r"}, {"rel": "next", "href": "/r?p=2"}]`, "p=2", `"links": []`},
		{`"meta": {"has_more": true}, "links": {"next": "HOST/r?p=2"}`, "p=2", `"meta": {"has_more": false, "after_cursor": "x"}, "links": {"next": "/r?p=3"}`},
		{`"page": 1, "total_pages": 2`, "page=2", `"page": 2, "total_pages": 2`},
		{`"meta": {"pagination": {"next_page": 2}}`, "page=2", `"meta": {"pagination": {"next_page": null}}`},
		{`"startAt": 0, "total": 2`, "startAt=1", `"startAt": 1, "total": 2`},
		{`"offset": 1`, "offset=1", `"offset": 2, "has-more": false`},
		{`"cursor": null, "next_cursor": "c"`, "cursor=c", `"cursor": "c", "next_cursor": null`},
		{`"next_max_id": "m"`, "max_id=m", `"next_max_id": null`},
		{`"page": 1, "remaining": 1`, "page=2", `"page": 2, "remaining": 0`},
		{`"page": 1, "per_page": 1`, "page=2", `"page": 2, "per_page": 1, "has_more": false`},
	} {
		for _, spec := range bare {
			handler := pages(`{"data": [{"id": "a"}], `+c.first+`}`, c.query, `{"data": [{"id": "b"}], `+c.last+`}`)
			if got, err := read(t, open(t, spec, handler), list); got != `[{"id":"a"},{"id":"b"}]` {
				t.Errorf("%s: got %s (%v)", c.first, got, err)
			}
		}
	}
}

func TestPartOfAListIsAnError(t *testing.T) {
	for _, outside := range []string{
		`"has_more": true`, `"hasMore": "true"`, `"isLast": false`, `"more_items_in_collection": true`, `"IsTruncated": true`,
		`"total": 2`, `"count": "2"`, `"total_count": 2`, `"a": {"b": {"c": {"totalResults": 2}}}`, `"total": {"value": 2}`,
		`"hits": 2`, `"found": 2`, `"total_pages": 2`, `"meta": {"last_page": 3}`, `"has_more": false, "total": 2`, `"metadata": {"remainingItemCount": 1}`,
		`"pageInfo": {"hasNextPage": true, "endCursor": "c"}`, `"pageInfo": {"endCursor": "c"}`, `"next": "abc"`, `"next": {"key": 5}`,
		`"LastEvaluatedKey": {"id": "a"}`, `"_scroll_id": "s"`, `"incomplete_results": true`, `"next": "https://other.invalid/r?p=2"`,
		`"id": "order", "has_more": true`, `"offset": 200`, `"done": true, "next": "abc"`,
		`"remaining": 1`, `"meta": {"items_remaining": 3}`, `"remaining_pages": 1`, `"remaining": true`, `"has_more": "True"`, `"complete": false`,
		`"partial": true`, `"exceededTransferLimit": true`, `"next_since_id": 7`, `"nextRowKey": "k"`, `"cursor_next": "c"`, `"next_max_id": "2"`,
		// The API ignores the parameter that convention suggests.
		`"next_cursor": "c"`, `"offset": "itr"`, `"page": 1, "pages": 2`, `"offset": 0, "total": 2`, `"next_page": 2`,
	} {
		for _, data := range []string{`[{"id": "a"}]`, `[]`} {
			for _, next := range []string{``, `, "next": "body.?misspelt.orValue(null)"`} {
				got, err := read(t, open(t, bare[0], reply(200, `{"data": `+data+`, `+outside+`}`)), list+next)
				if err == nil || !strings.Contains(err.Error(), " next") {
					t.Errorf("%s with %s%s: got %s (%v)", data, outside, next, got, err)
				}
			}
		}
	}
	for name, value := range map[string]string{
		"X-Total-Count": "2", "X-WP-TotalPages": "2", "Content-Range": "0-0/2", "X-Ms-Continuation": "c",
		"X-Pagination": `{"TotalCount": 2}`, "Pagination": `{"page": {"HasNext": true}}`, "X-Acme-Has-More": "True", "X-Acme-Total-Count": "2",
		"Acme-Cursor": "c", "X-Paging-Remaining": "4", "X-Per-Page": "1", "Next-Range": "id ]a..",
	} {
		if got, err := read(t, open(t, bare[0], reply(200, `[{"id": "a"}]`, name, value)), `"get": "/r"`); err == nil {
			t.Errorf("%s: got %s", name, got)
		}
	}
	for records, body := range map[string]string{
		``:                                   `{"ok": true, "members": ["U1"], "response_metadata": {"next_cursor": "c"}}`,
		`body.d.issues.edges.map(e, e.node)`: `{"d": {"id": 1, "issues": {"edges": [{"node": {"id": 1}}], "pageInfo": {"hasNextPage": true}}}}`,
		`body.r[0].rows`:                     `{"r": [{"rows": [], "total": 1}]}`,
		`body.?items.orValue([])`:            `{"nextLink": "abc"}`,
		`body.byID.map(k, body.byID[k])`:     `{"byID": {"a": {"n": 1}}, "total": 2}`,
	} {
		if got, err := read(t, open(t, bare[0], reply(200, body)), fmt.Sprintf(`"get": "/r", "records": %q`, records)); err == nil || !strings.Contains(err.Error(), "says that") {
			t.Errorf("%s of %s: got %s (%v)", records, body, got, err)
		}
	}
}

func TestAWholeListRaisesNoAlarm(t *testing.T) {
	const data = `"data": [{"id": "a", "total": 900, "next": "/r?x=1", "has_more": true}]`
	for _, c := range []struct{ records, body string }{
		{`body.data`, data + `, "next_cursor": "", "next": null, "offset": 0, "links": {"next": null}, "next_page": {}`},
		{`body.data`, data + `, "total": 1, "count": 1, "page": 1, "total_pages": 1, "per_page": 100, "limit": 100, "offset": 1`},
		{`body.data`, data + `, "pageInfo": {"hasNextPage": false, "hasPreviousPage": true, "startCursor": "a", "endCursor": "b"}`},
		{`body.data`, data + `, "next_cursor": 0, "previous_cursor": "p", "next_billing_date": "2027-01-01", "zone": {"offset": "+02:00"}`},
		{`body.data`, data + `, "_shards": {"total": 5}, "rate_limit": {"total": 60}, "sum": {"total": 19.9}`},
		{`body.data`, data + `, "users": [{"count": 7}], "owner": {"id": 1, "total_count": 9}`},
		{`body.data`, data + `, "id": "order", "total": 1990, "done": false, "summary": {"count": 4}, "notes": {"data": [], "has_more": true}`},
		{`body.data`, data + `, "remaining": 0, "next_max_id": null, "complete": true, "nextSyncToken": "s", "meta": {"rate": {"remaining": 59}}`},
		{`body.data`, data + `, "meta": {"limit": 60, "remaining": 59, "reset_at": 1772366400}`},
		{`body.data`, data + `, "id": "plan", "remaining": 3, "complete": false, "next_invoice_id": "in_2", "limit": 1`},
		{`body.data`, data + `, "limit": 1, "next": null`},
		{`body.data`, data + `, "limit": 1, "total": 1`},
		{`body.data.filter(r, r.id == "a")`, `"data": [{"id": "a"}, {"id": "b", "total": 7}], "total": 2`},
		{`has(body.page) ? body.page.data : []`, `"page": {` + data + `, "total": 1}`},

		{``, `"id": "a", "total": 1990, "next": "/r?id=2", "lines": [1], "refunds": {"data": [], "has_more": true}`},
		{``, `"number": "a", "total": 1990, "count": 3, "pages": 300, "done": false, "lines": [1]`},
		{``, `"name": "a", "total_count": 9, "next_cursor": "c"`},
		{`body.ticket`, `"ticket": {"id": "a", "tags": []}, "links": {"next": "/r?id=2"}, "count": 40`},
		{`[body.ticket]`, `"ticket": {"n": "a"}, "total": 3`},
		{`body.data[0]`, data + `, "total": 50`},
	} {
		requests := 0
		set := open(t, bare[0], func(w http.ResponseWriter, r *http.Request) { requests++; reply(200, "{"+c.body+"}")(w, r) })
		if got, err := read(t, set, fmt.Sprintf(`"get": "/r", "records": %q`, c.records)); !strings.Contains(got, `"a"`) || requests != 1 {
			t.Errorf("%s of %s: got %s (%v) in %d requests", c.records, c.body, got, err, requests)
		}
	}
	for name, c := range map[string]struct {
		query   string
		handler http.HandlerFunc
	}{
		"one page is all":              {list + `, "next": "null"`, reply(200, `{"data": [{"id": "a"}], "has_more": true}`)},
		"a cursor equals the limit":    {list + `, "params": {"limit": 9}`, pages(`{"data": [], "next_offset": 9}`, "limit=9&offset=9", `{"data": [{"id": "a"}]}`)},
		"an empty page ends it":        {list, pages(`{"data": [{"id": "a"}], "nextToken": "t"}`, "nextToken=t", `{"data": [], "nextToken": "t"}`)},
		"an empty page starts it":      {list, pages(`{"data": [], "next_cursor": "c"}`, "cursor=c", `{"data": [{"id": "a"}]}`)},
		"a header gives the next page": {`"get": "/r"`, pages(`[]`, "page=2", `[{"id": "a"}]`, "X-Next-Page", "2")},
		"a header holds JSON":          {`"get": "/r"`, pages(`[]`, "page=2", `[{"id": "a"}]`, "X-Pagination", `{"NextPage": 2}`)},
		"a full page, then none":       {list, pages(`{"data": [{"id": "a"}], "offset": 0, "limit": 1}`, "offset=1", `{"data": [], "offset": 1, "limit": 1}`)},
		"headers about other things":   {`"get": "/r"`, reply(200, `[{"id": "a"}]`, "X-RateLimit-Remaining", "59", "X-Rate-Limit-Total-Count", "60", "X-Request-Count", "7", "Nel", `{"total": 9}`)},
		"a link has no results":        {`"get": "/r"`, reply(200, `[{"id": "a"}]`, "Link", `</r?c=1>; rel="next"; results="false"`)},
	} {
		if got, err := read(t, open(t, bare[0], c.handler), c.query); got != `[{"id":"a"}]` {
			t.Errorf("%s: got %s (%v)", name, got, err)
		}
	}
}

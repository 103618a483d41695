package console

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/duration"
	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/search"
	"github.com/deed/deed/internal/core/view"
	"github.com/deed/deed/internal/service/browse"
	"github.com/deed/deed/internal/service/export"
	"github.com/deed/deed/internal/service/report"
	"github.com/deed/deed/internal/storage/store"
)

const searchPage = 50

// A facet is one filter of a search, and its parameter in the address.
type facet struct {
	name, label string
	field       func(*store.Filter) *string // nil for those that are not text
}

var facets = []facet{
	{"q", "Search", func(f *store.Filter) *string { return &f.Text }},
	{"agent", "Agent", func(f *store.Filter) *string { return &f.Agent }},
	{"tool", "Tool", func(f *store.Filter) *string { return &f.Tool }},
	{"decision", "Decision", func(f *store.Filter) *string { return (*string)(&f.Decision) }},
	{"outcome", "Outcome", func(f *store.Filter) *string { return (*string)(&f.Outcome) }},
	{"intent", "Intent", func(f *store.Filter) *string { return (*string)(&f.Intent) }},
	{"review", "Review", func(f *store.Filter) *string { return (*string)(&f.Review) }},
	{"approval", "Approval", func(f *store.Filter) *string { return (*string)(&f.Approval) }},
	{"execution", "Execution", func(f *store.Filter) *string { return (*string)(&f.Execution) }},
	{"effect", "Effect", func(f *store.Filter) *string { return (*string)(&f.Effect) }},
	{"would", "If enforced", func(f *store.Filter) *string { return (*string)(&f.Would) }},
	{"violation", "Violation", nil},
	{"currency", "Currency", func(f *store.Filter) *string { return &f.Currency }},
	{"min_amount", "Amount from", nil},
	{"max_amount", "Amount up to", nil},
	{"run", "Run", func(f *store.Filter) *string { return &f.Run }},
	{"since", "Since", nil},
	{"until", "Before", nil},
}

// searchURL returns the address of the actions that a filter selects.
func searchURL(f store.Filter) string { return withQuery("/actions", queryOf(f)) }

// lastTime is the last that RFC 3339 can write.
var lastTime = time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC)

func queryOf(f store.Filter) url.Values {
	q := url.Values{}
	for _, facet := range facets {
		if facet.field != nil && *facet.field(&f) != "" {
			q.Set(facet.name, *facet.field(&f))
		}
	}
	if f.Violation {
		q.Set("violation", "true")
	}
	for name, t := range map[string]time.Time{"since": f.Since, "until": f.Until} {
		if t.After(lastTime) {
			t = lastTime
		}
		if t.After(time.Time{}) {
			q.Set(name, strings.TrimSuffix(t.UTC().Format(time.RFC3339Nano), "T00:00:00Z"))
		}
	}
	return q
}

func withQuery(path string, q url.Values) string { return strings.TrimSuffix(path+"?"+q.Encode(), "?") }

// parseFilter refuses what it does not know, since a filter that is ignored shows the wrong actions.
func parseFilter(query string, now time.Time) (f store.Filter, err error) {
	q, err := url.ParseQuery(query)
	if err != nil {
		return f, api.Problemf(http.StatusBadRequest, "the address is malformed: %v", err)
	}
	f = store.Filter{Now: now, Before: q.Get("cursor"), Violation: q.Get("violation") != ""}
	for _, name := range slices.Sorted(maps.Keys(q)) {
		value := q.Get(name)
		i := slices.IndexFunc(facets, func(facet facet) bool { return facet.name == name })
		switch _, known := badges[name][value]; {
		case i < 0 && name != "cursor":
			return f, api.Problemf(http.StatusBadRequest, "there is no filter %.40q", name)
		case len(q[name]) > 1:
			return f, api.Problemf(http.StatusBadRequest, "the filter %s takes one value", name)
		case !known && value != "" && badges[name] != nil:
			return f, api.Problemf(http.StatusBadRequest, "the filter %s takes %s", name, strings.Join(slices.Sorted(maps.Keys(badges[name])), ", "))
		case i >= 0 && facets[i].field != nil:
			*facets[i].field(&f) = value
		}
	}
	f.Text = strings.TrimSpace(f.Text)
	switch id, run := search.ID(evidence.ActionPrefix, f.Text), search.ID(evidence.RunPrefix, f.Text); {
	case id != "":
		f.ID, f.Text = id, ""
	case run != "" && f.Run == "":
		f.Run, f.Text = run, ""
	}
	f.Currency = store.ParseCurrency(f.Currency)
	f.Amounts, err = search.ParseAmounts(q.Get("min_amount"), q.Get("max_amount"))
	if err != nil {
		return f, api.Problemf(http.StatusBadRequest, "%v", err)
	}
	since, errSince := duration.ParseTime(q.Get("since"), now)
	until, errUntil := duration.ParseTime(q.Get("until"), now)
	if err := cmp.Or(errSince, errUntil); err != nil {
		return f, api.Problemf(http.StatusBadRequest, "the period cannot be read: %v", err)
	}
	f.Since, f.Until = since, until
	return f, nil
}

type searchResults struct {
	*frame
	Controls    []control
	Active      []control
	Rows        []row
	Total       int64
	More        bool // than Total
	Sums        []*browse.Sum
	Unsummed    bool // there are too many actions to add up
	CSV, Report string
	Runs        string // the address of the same search among runs
	Pager       pager
}

// A control is a facet on the page.
type control struct {
	Name, Label, Value string
	Options            []option // nil for free text
	Shown, Without     string   // of one that is set: its value in words, and the search without it
}

type option struct{ Value, Label string }

// A row is one action of a list.
type row struct {
	action.State
	Preview           string
	Amount            evidence.Money // that was ruled on, or else that a held call asks for
	Decision, Outcome badge
}

func (c *Console) search(r *request) error {
	q := r.URL.Query()
	if id := search.Fold(q.Get("q")); linkTo(id) != "" {
		if chain, err := r.read.Chain(id); err == nil {
			return r.redirect(linkTo(chain[0].Stream))
		}
	}
	// A form sends its empty fields too, which would clutter an address that people pass on.
	sent := len(q)
	maps.DeleteFunc(q, func(_ string, values []string) bool { return slices.Equal(values, []string{""}) })
	if len(q) < sent {
		return r.redirect(withQuery("/actions", q))
	}
	f, err := r.frame("/actions", "Actions")
	if err != nil {
		return err
	}
	page := searchResults{frame: f}
	filter, err := parseFilter(r.URL.RawQuery, r.now)
	q.Del("cursor")
	page.Runs = withQuery("/runs", runQuery(q))
	if err == nil {
		err = r.find(&page, filter, q)
	}
	if err != nil && !errors.As(err, &r.refusal) {
		return err
	}
	f.Refusal = r.refusal
	if page.Controls, page.Active, err = r.controls(q); err != nil {
		return err
	}
	return r.render("search", page)
}

func (r *request) find(page *searchResults, filter store.Filter, q url.Values) error {
	found, err := r.read.Search(filter, searchPage+1)
	if err != nil {
		return err
	}
	page.CSV, page.Report = withQuery("/actions.csv", q), withQuery("/report", q)
	found, page.Pager = paged(r, "cursor", found, searchPage, func(a browse.Row) string { return a.ID })
	page.Rows = r.rows(found)
	page.Total, page.More, err = r.read.Count(filter)
	if err != nil || len(q) == 0 || page.Total == 0 {
		return err
	}
	if page.More && (filter.Text != "" || filter.Amounts != nil) {
		page.Unsummed = true
		return nil
	}
	page.Sums, page.Unsummed, err = r.read.Money(filter)
	return err
}

// stripJSON removes the punctuation from a line of JSON, which may be cut short.
var stripJSON = strings.NewReplacer(`{`, ``, `}`, ``, `": `, `: `, `":`, `: `, `, "`, ` · `, `,"`, ` · `, `\"`, `"`, `\\`, `\`, `\n`, ` `, `"`, ``)

// preview writes JSON as one line of words.
func preview(text string) string { return stripJSON.Replace(plaintext.OneLine(text)) }

func (r *request) rows(actions []browse.Row) []row {
	const shown = 100 // browse has masked well past what is shown
	rows := make([]row, len(actions))
	for i, a := range actions {
		rows[i] = row{
			State: a.State, Preview: view.Line(preview(a.Arguments), shown), Amount: cmp.Or(a.Money, a.HeldMoney),
			Decision: decisionBadge(a.Decision, a.Would, a.ApprovalAt(r.now), a.Violation), Outcome: outcomeBadge(store.ClassOf(a.State)),
		}
	}
	return rows
}

func (r *request) controls(q url.Values) (all, active []control, err error) {
	uses, err := r.read.ToolUses()
	names := map[string][]string{}
	for _, use := range uses {
		names["agent"], names["tool"] = append(names["agent"], use.Agent), append(names["tool"], use.Tool)
	}
	for _, facet := range facets {
		c := control{Name: facet.name, Label: facet.label, Value: q.Get(facet.name)}
		c.Shown = c.Value
		if states := badges[facet.name]; states != nil {
			for _, value := range slices.Sorted(maps.Keys(states)) {
				c.Options = append(c.Options, option{value, states[value].Label})
			}
			c.Shown = cmp.Or(states[c.Value].Label, c.Value)
		} else if facet.name == "agent" || facet.name == "tool" {
			for _, name := range slices.Compact(slices.Sorted(slices.Values(append(names[facet.name], c.Value)))) {
				c.Options = append(c.Options, option{name, name})
			}
		}
		if c.Value != "" {
			rest := maps.Clone(q)
			rest.Del(facet.name)
			c.Without = withQuery(r.URL.Path, rest)
			active = append(active, c)
		}
		all = append(all, c)
	}
	return all, active, err
}

// searchCSV has no column of an agent's own text, and its notes are masked.
func (c *Console) searchCSV(r *request) error {
	filter, err := parseFilter(r.URL.RawQuery, r.now)
	if err != nil {
		return err
	}
	return c.download(r, "actions-"+r.now.Format(time.DateOnly)+".csv", "text/csv; charset=utf-8", func(w io.Writer) error {
		return r.read.CSV(w, export.Export{NotesOnly: true}, filter)
	})
}

func (c *Console) report(r *request) error {
	filter, err := parseFilter(r.URL.RawQuery, r.now)
	if err != nil {
		return err
	}
	return c.download(r, "report-"+r.now.Format(time.DateOnly)+".html", "text/html; charset=utf-8", func(w io.Writer) error {
		return r.read.Report(w, export.Export{}, filter, report.Describe(r.URL.Query()))
	})
}

// A pager leads through a list that is newest first. An address is empty if there is no such page.
type pager struct{ Newest, Older string }

// paged cuts a list to one page. It takes one row more than fits, which shows that the list goes on.
// The parameter name of the address holds the cursor of the last row of the page before. An element
// with that id, if there is one, is scrolled to.
func paged[Row any](r *request, name string, rows []Row, size int, cursor func(Row) string) ([]Row, pager) {
	var p pager
	q := r.URL.Query()
	if q.Has(name) {
		q.Del(name)
		p.Newest = withQuery(r.page(), q) + "#" + name
	}
	if len(rows) > size {
		rows = rows[:size]
		q.Set(name, cursor(rows[size-1]))
		p.Older = withQuery(r.page(), q) + "#" + name
	}
	return rows, p
}

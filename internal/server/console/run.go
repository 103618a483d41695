package console

import (
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/service/browse"
)

const (
	runPage      = 100
	deepestShown = 4
)

type run struct {
	*frame
	Run            api.Run
	Reader         browse.Reader
	Home           string
	Task, Plan     template.HTML
	NoTask, NoPlan string // why there is none to show
	Transcript     *transcript
	Steps          []step
	Next           int // the number of actions before the next page, if there is one
	Timeline       []eventRow
}

// A step is an action in its run.
type step struct {
	row
	Number, Depth int
	Causes        []int // the numbers of the steps on this page that led to it
	Earlier       bool  // one of an earlier page did
	Unplanned     bool
}

func (c *Console) run(r *request) error {
	f, err := r.frame("/actions", "Run")
	if err != nil {
		return err
	}
	page := run{frame: f, Reader: r.read, Home: "/runs/" + r.id()}
	if page.Run, err = r.read.Run(r.id()); err != nil {
		return err
	}
	chain, err := r.read.Chain(r.id())
	if err != nil {
		return err
	}
	page.Task, page.Plan, page.Timeline = visibleText(page.Run.Task), visible(planText(page.Run.Plan), nil), timeline(slices.Clone(chain))
	page.NoTask, page.NoPlan = lacking(evidence.PayloadTask, chain), lacking(evidence.PayloadPlan, chain)

	if page.Transcript, err = r.transcript(f, r.id(), page.Home); err != nil {
		return err
	}

	skip, _ := strconv.Atoi(r.FormValue("skip"))
	skip = max(skip, 0)
	actions, err := r.read.PageOfRun(r.id(), skip, runPage+1)
	if err != nil {
		return err
	}
	if len(actions) > runPage {
		actions, page.Next = actions[:runPage], skip+runPage
	}
	page.Steps = r.steps(actions, skip, chain)
	for i, s := range page.Steps {
		page.Steps[i].Unplanned = slices.Contains(page.Run.ActionsNotPlanned, s.ID)
	}
	return r.render("run", page)
}

// steps takes actions in the order of the log, in which a cause always comes before its effect.
func (r *request) steps(actions []browse.Row, skipped int, run []evidence.Entry) []step {
	rows := r.rows(actions)
	steps := make([]step, len(rows))
	owners := map[evidence.Hash]*step{} // nil for the run's own events
	for _, e := range run {
		owners[e.Hash] = nil
	}
	for i, row := range rows {
		s := &steps[i]
		s.row, s.Number = row, skipped+i+1
		for _, e := range actions[i].Events {
			owners[e.Hash] = s
			if e.Seq > 0 {
				continue
			}
			for _, parent := range e.Parents {
				if cause, known := owners[parent]; cause != nil {
					s.Causes, s.Depth = append(s.Causes, cause.Number), max(s.Depth, min(cause.Depth+1, deepestShown))
				} else if !known {
					s.Earlier = true
				}
			}
		}
	}
	return steps
}

func (c *Console) revokeRun(r *request) error {
	if _, err := c.Gate.RevokeRun(r.ctx(), r.caller, r.id(), api.Note{Note: r.note()}); err != nil {
		return c.refuse(r, err, (*Console).run)
	}
	return r.done("/runs/"+r.id(), "The run is revoked. Its further calls are denied.")
}

// runQuery returns the filters of a search that apply to runs.
func runQuery(q url.Values) url.Values {
	kept := url.Values{}
	for _, name := range []string{"q", "agent", "since", "until"} {
		if q.Get(name) != "" {
			kept.Set(name, q.Get(name))
		}
	}
	return kept
}

type runList struct {
	*frame
	Query   url.Values
	Active  []control
	Actions string // the address of the same search among actions
	Runs    []api.Run
	Pager   pager
}

func (c *Console) runs(r *request) error {
	f, err := r.frame("/actions", "Runs")
	if err != nil {
		return err
	}
	filter, err := parseFilter(r.URL.RawQuery, r.now)
	if err != nil {
		return err
	}
	if filter.Run != "" {
		return r.redirect("/runs/" + url.PathEscape(filter.Run))
	}
	q := runQuery(r.URL.Query())
	for name, values := range r.URL.Query() {
		if name != "cursor" && values[0] != "" && !q.Has(name) {
			return api.Problemf(http.StatusBadRequest, "runs have no filter %.40q", name)
		}
	}
	if filter.ID != "" {
		return r.redirect("/actions/" + filter.ID)
	}
	filter.Ref = filter.Text
	list, err := r.read.Runs(filter, searchPage+1)
	if err != nil {
		return err
	}
	page := runList{frame: f, Query: q, Actions: withQuery("/actions", q)}
	size := searchPage
	if list.Next != "" { // a page of large runs ends early
		size = max(1, len(list.Runs)-1)
	}
	page.Runs, page.Pager = paged(r, "cursor", list.Runs, size, func(run api.Run) string { return run.ID })
	_, page.Active, err = r.controls(q)
	if err != nil {
		return err
	}
	return r.render("runs", page)
}

package httpapi

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/duration"
	"github.com/deed/deed/internal/core/search"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/browse"
	"github.com/deed/deed/internal/service/gate"
	"github.com/deed/deed/internal/storage/store"
)

const (
	maxWait     = time.Minute
	defaultPage = 50
	maxPage     = 1000
)

// ActionRoutes returns the routes of actions. Requests that wait are answered when stopping ends.
func ActionRoutes(stopping context.Context, g *gate.Gate) []Route {
	return []Route{
		post(Operation{
			ID: "decide", Path: "/v1/actions", May: auth.Act, RecallsKey: true,
			Summary: "Decide a call that the agent executes. The same call sent again joins its hold, or takes up the answer to it.",
		}, func(r *request, in api.ActionRequest) (api.Action, error) { return g.Decide(r.ctx(), r.caller, in) }),

		post(Operation{
			ID: "report", Path: "/v1/actions/{id}/result", May: auth.Act, RecallsKey: true, RepairUTF8: true,
			Summary: "Report how a call ended. The result of a call that was not allowed is recorded as a violation.",
		}, onPath("id", g.Report)),

		post(Operation{
			ID: "call", Path: "/v1/calls", May: auth.Act, RecallsKey: true,
			Summary: "Decide a call and, if it is allowed, have Deed execute it.",
		}, func(r *request, in api.ActionRequest) (api.Action, error) { return g.Call(r.ctx(), r.caller, in) }),

		post(Operation{
			ID: "claim", Path: "/v1/claims", May: auth.Act, RecallsKey: true, RepairUTF8: true,
			Summary: "Report a call after the fact. The verdict is in would, and stops nothing.",
		}, func(r *request, in api.Claim) (api.Action, error) { return g.Claim(r.ctx(), r.caller, in) }),

		get(Operation{
			ID: "listActions", Path: "/v1/actions", May: auth.Read, Query: actionFilters,
			Summary: "List actions, newest first. An agent sees only its own.",
		}, listByFilter(g, browse.Reader.Actions)),

		get(Operation{
			ID: "getAction", Path: "/v1/actions/{id}", May: auth.Read, Summary: "Read an action.",
			Query: []Parameter{{Name: "wait", Summary: "How long to wait while it is held, running or pending, such as 30s. At most a minute is waited."}, revealParameter},
		}, func(r *request) (api.Action, error) { return getAction(stopping, r) }),

		post(Operation{
			ID: "approve", Path: "/v1/actions/{id}/approval", May: auth.Answer, Query: revealQuery,
			Summary: "Approve or reject a held call. Whoever made the call cannot approve it.",
		}, onPath("id", g.Approve)),

		post(Operation{
			ID: "cancel", Path: "/v1/actions/{id}/cancel", May: auth.Act, Query: revealQuery,
			Summary: "End the hold of a call that is no longer wanted, approved or not. Any other action stays as it is.",
		}, func(r *request, _ struct{}) (api.Action, error) {
			if err := g.Cancel(r.ctx(), r.caller, r.id()); err != nil {
				return api.Action{}, err
			}
			return r.read().Action(r.id())
		}),

		post(Operation{
			ID: "review", Path: "/v1/actions/{id}/review", May: auth.Answer, Query: revealQuery, Summary: "Resolve an action's open review.",
		}, onPath("id", g.Review)),
	}
}

var actionFilters = slices.Concat(searchFilters, pageParameters)

var refParameter = Parameter{Name: "ref", Summary: "A subject, or a whole short value in an action's arguments or result. Letter case and stray spaces do not matter."}

var searchFilters = []Parameter{
	refParameter,
	{Name: "min_amount", Summary: "The least amount of money, in major units, such as 12.50."},
	{Name: "max_amount", Summary: "The greatest amount, which is included."},
	{Name: "currency", Summary: "An ISO 4217 code."},
	{Name: "run", Summary: "A run's id."},
	{Name: "agent", Summary: "An agent's name."},
	{Name: "tool", Summary: "A tool's name."},
	{Name: "decision", Values: []string{"allow", "hold", "deny"}},
	{Name: "approval", Values: []string{"pending", "approved", "rejected", "used", "expired", "lifted", "asked"}},
	{Name: "intent", Values: []string{"consistent", "inconsistent", "undetermined", "not_stated"}},
	{Name: "execution", Values: []string{"none", "running", "ok", "error", "unknown"}},
	{Name: "outcome", Values: []string{"none", "pending", "verified", "mismatch", "failed"}},
	{Name: "review", Values: []string{"none", "open", "resolved"}},
	{Name: "since", Summary: "An RFC 3339 time, a date, or how long ago, such as 7d."},
	{Name: "until", Summary: "Like since, and excluded."},
}

var pageParameters = []Parameter{
	{Name: "limit", Summary: "From 1 to 1000; 50 when left out. A page of large items may be shorter."},
	{Name: "cursor", Summary: "The next of the page before."},
	revealParameter,
}

// listByFilter returns the handler of a list that takes [request.filter] and a limit.
func listByFilter[List any](g *gate.Gate, list func(browse.Reader, store.Filter, int) (List, error)) func(*request) (List, error) {
	return func(r *request) (none List, err error) {
		filter, badFilter := r.filter(g.Now())
		limit, badLimit := r.limit()
		if err := cmp.Or(badFilter, badLimit); err != nil {
			return none, err
		}
		return list(r.read(), filter, limit)
	}
}

// listByReview returns the handler of a list that takes a state of review, a cursor and a limit.
func listByReview[List any](list func(browse.Reader, api.Review, string, int) (List, error)) func(*request) (List, error) {
	return func(r *request) (none List, err error) {
		limit, err := r.limit()
		if err != nil {
			return none, err
		}
		q := r.URL.Query()
		return list(r.read(), api.Review(q.Get("review")), q.Get("cursor"), limit)
	}
}

// filter reads those of searchFilters that the route takes, and the cursor.
func (r *request) filter(now time.Time) (store.Filter, error) {
	q := r.URL.Query()
	since, badSince := r.instant("since", now)
	until, badUntil := r.instant("until", now)
	amounts, err := search.ParseAmounts(q.Get("min_amount"), q.Get("max_amount"))
	if err != nil {
		return store.Filter{}, badParameter("min_amount and max_amount", err.Error())
	}
	if q.Has("ref") && search.Fold(q.Get("ref")) == "" { // which would otherwise select everything
		return store.Filter{}, badParameter("ref", "it is empty")
	}
	return store.Filter{
		Ref: q.Get("ref"), Amounts: amounts, Currency: store.ParseCurrency(q.Get("currency")),
		Run: q.Get("run"), Agent: q.Get("agent"), Tool: q.Get("tool"),
		Decision: evidence.Decision(q.Get("decision")), Approval: api.Approval(q.Get("approval")),
		Intent: evidence.Intent(q.Get("intent")), Execution: evidence.Execution(q.Get("execution")),
		Outcome: evidence.Outcome(q.Get("outcome")), Review: api.Review(q.Get("review")),
		Since: since, Until: until, Before: q.Get("cursor"),
	}, cmp.Or(badSince, badUntil)
}

func getAction(stopping context.Context, r *request) (api.Action, error) {
	text := r.URL.Query().Get("wait")
	if text == "" {
		return r.read().Action(r.id())
	}
	wait, err := duration.Parse(text)
	if err != nil {
		return api.Action{}, badParameter("wait", "it must be a duration such as 30s")
	}
	ctx, cancel := context.WithCancel(r.ctx())
	defer cancel()
	defer context.AfterFunc(stopping, cancel)()
	action, err := r.browse.As(ctx, r.caller).Wait(r.id(), min(wait, maxWait), api.Action.InProgress)
	if stopping.Err() != nil {
		return r.read().Action(r.id())
	}
	return action, err
}

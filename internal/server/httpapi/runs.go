package httpapi

import (
	"github.com/deed/deed/api"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/browse"
	"github.com/deed/deed/internal/service/gate"
)

var runFilters = append([]Parameter{
	refParameter,
	{Name: "agent", Summary: "An agent's name."},
	{Name: "since", Summary: "An RFC 3339 time, a date, or how long ago, such as 7d."},
	{Name: "until", Summary: "Like since, and excluded."},
}, pageParameters...)

// RunRoutes returns the routes of runs.
func RunRoutes(g *gate.Gate) []Route {
	return []Route{
		post(Operation{ID: "openRun", Path: "/v1/runs", May: auth.Act, RecallsKey: true, Summary: "Open a run under a new contract."},
			func(r *request, in api.RunRequest) (api.Run, error) { return g.OpenRun(r.ctx(), r.caller, in) }),

		get(Operation{
			ID: "listRuns", Path: "/v1/runs", May: auth.Read, Query: runFilters,
			Summary: "List runs, newest first. A ref finds a run by its subject, or by any of its actions. An agent sees only its own.",
		}, listByFilter(g, browse.Reader.Runs)),

		get(Operation{ID: "getRun", Path: "/v1/runs/{id}", May: auth.Read, Query: revealQuery, Summary: "Read a run."},
			func(r *request) (api.Run, error) { return r.read().Run(r.id()) }),

		post(Operation{ID: "revisePlan", Path: "/v1/runs/{id}/plan", May: auth.Act, Summary: "Replace the run's plan."},
			onPath("id", g.RevisePlan)),

		post(Operation{ID: "closeRun", Path: "/v1/runs/{id}/close", May: auth.Act, Query: revealQuery, Summary: "Close a run. Its holds stay open for a later run, unless it is aborted."},
			func(r *request, in api.CloseRequest) (api.Run, error) {
				if in.Aborted {
					return g.AbortRun(r.ctx(), r.caller, r.id())
				}
				return g.CloseRun(r.ctx(), r.caller, r.id())
			}),

		post(Operation{ID: "revokeRun", Path: "/v1/runs/{id}/revoke", May: auth.Administer, Query: revealQuery, Summary: "Deny every further call in a run."},
			onPath("id", g.RevokeRun)),
	}
}

// ConversationRoutes returns the routes of runs' messages.
func ConversationRoutes(g *gate.Gate) []Route {
	return []Route{
		post(Operation{
			ID: "recordMessage", Path: "/v1/runs/{id}/messages", May: auth.Act, RepairUTF8: true,
			Summary: "Add a message to the run's conversation. An assistant's is checked against the run's actions.",
		}, onPath("id", g.RecordMessage)),

		get(Operation{
			ID: "getConversation", Path: "/v1/runs/{id}/messages", May: auth.Read, Query: revealQuery,
			Summary: "Read a run's conversation, with the latest check of each reply.",
		}, func(r *request) (api.Conversation, error) { return r.read().Conversation(r.id()) }),

		post(Operation{
			ID: "reviewReplies", Path: "/v1/runs/{id}/review", May: auth.Answer, Query: revealQuery,
			Summary: "Resolve the open review of a run's replies.",
		}, onPath("id", g.ReviewReplies)),

		get(Operation{
			ID: "listConversations", Path: "/v1/conversations", May: auth.Read, Query: conversationFilters,
			Summary: "List conversations, those of the newest runs first. An agent sees only its own.",
		}, listByReview(browse.Reader.Conversations)),
	}
}

var conversationFilters = []Parameter{
	{Name: "review", Values: []string{"none", "open", "resolved"}},
	{Name: "limit", Summary: "From 1 to 1000; 50 when left out. A page of long conversations may be shorter."},
	{Name: "cursor", Summary: "The next of the page before."},
	revealParameter,
}

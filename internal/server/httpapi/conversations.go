package httpapi

import (
	"github.com/deed/deed/api"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/browse"
	"github.com/deed/deed/internal/service/gate"
)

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

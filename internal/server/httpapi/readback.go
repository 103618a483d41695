package httpapi

import (
	"cmp"

	"github.com/deed/deed/api"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/browse"
	"github.com/deed/deed/internal/service/readback"
)

// ReadbackRoutes returns the routes of re-verification, reconciliation and sources.
func ReadbackRoutes(s *readback.Service) []Route {
	return []Route{
		post(Operation{
			ID: "recheck", Path: "/v1/actions/{id}/recheck", May: auth.Answer, Query: revealQuery,
			Summary: "Read an action's sources again and append a new ruling. The earlier rulings stay. If the sources cannot be read, nothing is appended, and the message says so.",
		}, func(r *request, _ struct{}) (api.Action, error) {
			if err := r.read().Sees(r.id()); err != nil {
				return api.Action{}, err
			}
			unchanged, err := s.Recheck(r.ctx(), r.caller, r.id())
			if err != nil {
				return api.Action{}, err
			}
			a, err := r.read().Action(r.id())
			a.Outcome.Message = cmp.Or(r.read().Mask(unchanged), a.Outcome.Message)
			return a, err
		}),

		post(Operation{
			ID: "reconcile", Path: "/v1/reconciliations", May: auth.Oversee, AllTeams: true, Query: revealQuery,
			Summary: "List what the sources made in a period, and report each record that no authorised action accounts for.",
		}, func(r *request, in api.ReconcileRequest) (api.ReconciliationList, error) {
			found, err := s.Reconcile(r.ctx(), r.caller, r.caller.Name, in)
			if err != nil {
				return api.ReconciliationList{}, err
			}
			return r.read().DiscloseReconciliations(found)
		}),

		get(Operation{
			ID: "listUnaccounted", Path: "/v1/unaccounted", May: auth.Oversee, AllTeams: true, Summary: "List the records that reconciliation reported, newest first.",
			Query: []Parameter{
				{Name: "review", Values: []string{"open", "resolved"}},
				{Name: "limit", Summary: "From 1 to 1000; 50 when left out."},
				{Name: "cursor", Summary: "The next of the page before."},
				revealParameter,
			},
		}, listByReview(browse.Reader.ListUnaccounted)),

		get(Operation{ID: "getUnaccounted", Path: "/v1/unaccounted/{id}", May: auth.Oversee, AllTeams: true, Query: revealQuery, Summary: "Read a record that reconciliation reported."},
			func(r *request) (api.Unaccounted, error) { return r.read().Unaccounted(r.id()) }),

		post(Operation{
			ID: "reviewUnaccounted", Path: "/v1/unaccounted/{id}/review", May: auth.Answer, AllTeams: true, Query: revealQuery, Summary: "Resolve the review of an unaccounted record.",
		}, func(r *request, in api.ReviewRequest) (api.Unaccounted, error) {
			if err := s.Resolve(r.ctx(), r.caller, r.caller.Name, r.id(), in); err != nil {
				return api.Unaccounted{}, err
			}
			return r.read().Unaccounted(r.id())
		}),

		get(Operation{ID: "listSources", Path: "/v1/sources", May: auth.Oversee, AllTeams: true, Summary: "List the sources, and how each has answered this node."},
			func(r *request) (api.SourceList, error) {
				sources := s.Sources()
				for i := range sources {
					sources[i].Error = r.read().Mask(sources[i].Error)
				}
				return api.SourceList{Sources: sources}, nil
			}),
	}
}

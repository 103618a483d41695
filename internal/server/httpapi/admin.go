package httpapi

import (
	"context"
	"net/http"

	"github.com/deed/deed/api"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/gate"
)

// AdminRoutes returns the routes of keys, agents, tools and the policy.
func AdminRoutes(g *gate.Gate, reload func(context.Context, auth.Caller) error) []Route {
	policy := func(*request) (api.Policy, error) { return api.Policy{Hash: g.Policy().Hash()}, nil }
	return []Route{
		get(Operation{ID: "identify", Path: "/v1/me", May: auth.Read, Summary: "Say whom the key stands for."},
			func(r *request) (api.Identity, error) { return g.Identify(r.ctx(), r.caller) }),

		post(Operation{ID: "createKey", Path: "/v1/keys", May: auth.Administer, Summary: "Make a key. Only this answer has its secret; a replay does not."},
			func(r *request, in api.KeyRequest) (api.Key, error) { return r.auth.CreateKey(r.ctx(), r.caller, in) }),

		get(Operation{ID: "listKeys", Path: "/v1/keys", May: auth.Audit, Summary: "List the keys."},
			func(r *request) (api.KeyList, error) { return r.read().Keys() }),

		post(Operation{ID: "revokeKey", Path: "/v1/keys/{id}/revoke", May: auth.Administer, Summary: "End a key for good."},
			func(r *request, in api.Note) (api.Key, error) { return r.auth.RevokeKey(r.ctx(), r.caller, r.id(), in) }),

		get(Operation{ID: "listAgents", Path: "/v1/agents", May: auth.Oversee, Summary: "List the agents."},
			func(r *request) (api.AgentList, error) { return r.read().Agents() }),

		post(Operation{ID: "revokeAgent", Path: "/v1/agents/{name}/revoke", May: auth.Administer, Summary: "Deny all of an agent's calls until it is restored."},
			onPath("name", g.RevokeAgent)),

		post(Operation{ID: "restoreAgent", Path: "/v1/agents/{name}/restore", May: auth.Administer, Summary: "End an agent's revocation."},
			onPath("name", g.RestoreAgent)),

		get(Operation{ID: "listTools", Path: "/v1/tools", May: auth.Oversee, Summary: "List the tools, with the rules and outcomes that cover each."},
			func(r *request) (api.ToolList, error) { return r.read().Tools() }),

		post(Operation{ID: "acceptTool", Path: "/v1/tools/{name}/accept", May: auth.Administer, Summary: "Accept a tool's changed definition."},
			onPath("name", g.AcceptTool)),

		get(Operation{ID: "getPolicy", Path: "/v1/policy", May: auth.Oversee, Summary: "Name the policy in force."}, policy),

		post(Operation{ID: "reload", Path: "/v1/policy/reload", May: auth.Administer, Summary: "Read the config file again. A bad one changes nothing, and the problem says why."},
			func(r *request, _ struct{}) (api.Policy, error) {
				if err := reload(r.ctx(), r.caller); err != nil {
					return api.Policy{}, err
				}
				return policy(r)
			}),
	}
}

// ConsoleRoutes returns the route by which a key's holder gets into the console.
func ConsoleRoutes(link func(context.Context, auth.Caller) (api.SignInLink, error)) []Route {
	return []Route{
		post(Operation{
			ID: "createSignInLink", Path: "/v1/console/links", May: auth.Oversee,
			Summary: "Make a link that signs in to the console once, with this key's name and role. Each request makes a new one.",
		}, func(r *request, _ struct{}) (api.SignInLink, error) { return link(r.ctx(), r.caller) }),
	}
}

// MetricsRoute puts the handler of Prometheus metrics behind a key.
func MetricsRoute(path string, metrics http.Handler) Route {
	return Route{
		Operation: Operation{ID: "getMetrics", Path: path, May: auth.Audit, AllTeams: true, Summary: "Read this node's Prometheus metrics."},
		Method:    http.MethodGet, Media: "text/plain",
		serve: func(w http.ResponseWriter, r *request) error {
			metrics.ServeHTTP(w, r.Request)
			return nil
		},
	}
}

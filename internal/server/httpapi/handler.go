package httpapi

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/deed/deed/api"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/browse"
	"github.com/deed/deed/internal/service/loadshed"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/storage/store"
)

const (
	mediaJSON    = "application/json"
	mediaProblem = "application/problem+json"
)

type handler struct {
	auth   *auth.Service
	browse *browse.Service
	log    *slog.Logger
}

// New serves routes. Every request needs a key, even one for a route that does not exist.
func New(a *auth.Service, b *browse.Service, limiter *loadshed.Limiter, log *slog.Logger, routes []Route) http.Handler {
	h := handler{a, b, log}
	mux := http.NewServeMux()
	methods := map[string][]string{}
	for _, route := range routes {
		methods[route.Path] = append(methods[route.Path], route.Method)
		authenticate := a.AuthenticateHeader
		if route.RecallsKey {
			authenticate = a.Recall
		}
		mux.Handle(route.Method+" "+route.Path, h.authenticated(authenticate, func(w http.ResponseWriter, r *request) error {
			if err := route.permits(r.caller); err != nil {
				return err
			}
			if err := checkQuery(r.URL.RawQuery, route.Query); err != nil {
				return err
			}
			r.caller.Reveal = r.URL.Query().Get("reveal") == "true"
			return limiter.Serve(w, r.Request, r.caller.Name, route.lane(r.Request), func(admitted *http.Request) error {
				r.Request = admitted
				return route.serve(w, r)
			})
		}))
	}
	unrouted := http.NewServeMux()
	for path, allowed := range methods {
		unrouted.Handle(path, h.authenticated(a.AuthenticateHeader, func(w http.ResponseWriter, r *request) error {
			w.Header().Set("Allow", strings.Join(allowed, ", "))
			return api.Problemf(http.StatusMethodNotAllowed, "%s takes %s", path, strings.Join(allowed, " or "))
		}))
	}
	unrouted.Handle("/", h.authenticated(a.AuthenticateHeader, func(_ http.ResponseWriter, r *request) error {
		return api.Problemf(http.StatusNotFound, "there is no route %.200q", r.URL.Path)
	}))
	mux.Handle("/", unrouted)
	return mux
}

// lane says which limits a request for the route comes under.
func (route Route) lane(r *http.Request) loadshed.Lane {
	switch {
	case route.RepairUTF8: // it reports what has already happened
		return loadshed.Evidence
	case route.Path == "/v1/calls", r.URL.RawQuery != "" && r.URL.Query().Get("wait") != "":
		return loadshed.Open
	case route.Method == http.MethodGet:
		return loadshed.Read
	}
	return loadshed.Change
}

type authenticator func(context.Context, http.Header) (auth.Caller, error)

func (h handler) authenticated(authenticate authenticator, serve func(http.ResponseWriter, *request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		caller, err := authenticate(r.Context(), r.Header)
		if err == nil {
			err = serve(w, &request{Request: r, caller: caller, auth: h.auth, browse: h.browse})
		}
		if err != nil {
			h.fail(w, r, err)
		}
	}
}

func (h handler) fail(w http.ResponseWriter, r *http.Request, err error) {
	problem, expected := errors.AsType[*api.Problem](err)
	switch {
	case expected:
	case errors.Is(err, context.Canceled), errors.Is(err, ledger.ErrBusy):
		problem, expected = api.Problemf(http.StatusServiceUnavailable, "the server is busy or stopping; send the request again"), true
	case errors.Is(err, ledger.ErrUnavailable), errors.Is(err, store.ErrBehind):
		problem = api.Problemf(http.StatusServiceUnavailable,
			"the ledger cannot be written, and the server's log says why; send the request again with the same Idempotency-Key")
	default:
		problem = api.Problemf(http.StatusInternalServerError, "the request failed, and the server's log says why")
	}
	if !expected {
		h.log.Error("request failed", "route", r.Pattern, "error", err)
	}
	if _, ok := errors.AsType[cutShort](err); ok {
		panic(http.ErrAbortHandler)
	}
	if problem.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	if slices.Contains([]int{http.StatusTooManyRequests, http.StatusServiceUnavailable}, problem.Status) {
		w.Header().Set("Retry-After", "1")
	}
	_ = writeJSON(w, problem.Status, mediaProblem, problem) // a problem always encodes
}

// writeJSON writes nothing if it fails.
func writeJSON(w http.ResponseWriter, status int, media string, v any) error {
	text, err := json.Marshal(v, json.Deterministic(true), jsondoc.Lenient)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", media)
	w.WriteHeader(status)
	_, _ = w.Write(append(text, '\n')) // the client has gone
	return nil
}

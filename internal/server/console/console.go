// Package console serves the pages where people approve, review and see what their agents did.
//
// Pages are rendered on the server and work without script. The console reads only through browse,
// and changes things only through the other services, as the signed-in person.
package console

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/internal/config"
	"github.com/deed/deed/internal/server/console/signin"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/browse"
	"github.com/deed/deed/internal/service/gate"
	"github.com/deed/deed/internal/service/notify"
	"github.com/deed/deed/internal/service/readback"
	"github.com/deed/deed/internal/storage/ledger"
)

const defaultSessionTTL = 12 * time.Hour

// Options are the parts of a server that the console shows.
type Options struct {
	Ledger   *ledger.Ledger
	Auth     *auth.Service
	Gate     *gate.Gate
	Readback *readback.Service
	Browse   *browse.Service
	Notify   *notify.Service
	Log      *slog.Logger
	LocalURL string          // where the server is reached unless the config says otherwise
	Stopping context.Context // ends the requests that only wait
}

// A Console is an [http.Handler] once it has been configured.
type Console struct {
	Options
	sessions auth.Sessions
	mux      *http.ServeMux
	settings atomic.Pointer[settings]
}

// settings are what a reload replaces.
type settings struct {
	url        *url.URL
	origins    *http.CrossOriginProtection
	sessionTTL time.Duration
	provider   *signin.Provider // nil without OIDC
}

// A Route is one address of the console.
type Route struct {
	Pattern string
	May     auth.Permission // nil for the few that need no session

	serve func(*Console, *request) error
}

// Routes returns every route of the console.
func Routes() []Route {
	return []Route{
		{"GET /static/{name}", nil, (*Console).static},
		{"GET /signin", nil, (*Console).showSignIn},
		{"POST /signin", nil, (*Console).redeemLink},
		{"GET /signin/oidc", nil, (*Console).startOIDC},
		{"GET " + callbackPath, nil, (*Console).finishOIDC},
		{"POST /signout", auth.Oversee, (*Console).signOut},

		{"GET /{$}", auth.Oversee, (*Console).overview},
		{"GET /live", auth.Oversee, (*Console).live},
		{"GET /inbox", auth.Oversee, (*Console).inbox},
		{"GET /inbox/{id}", auth.Oversee, (*Console).inbox},
		{"POST /inbox/{id}/reveal", auth.Oversee, revealing((*Console).inbox)},
		{"POST /inbox/{id}/approval", auth.Answer, answering((*Console).approve)},
		{"POST /inbox/{id}/review", auth.Answer, answering((*Console).resolve)},
		{"POST /inbox/{id}/recheck", auth.Answer, (*Console).recheck},

		{"GET /actions", auth.Oversee, (*Console).search},
		{"GET /actions.csv", auth.Oversee, (*Console).searchCSV},
		{"GET /report", auth.Oversee, (*Console).report},
		{"GET /actions/{id}", auth.Oversee, (*Console).action},
		{"POST /actions/{id}/reveal", auth.Oversee, revealing((*Console).action)},
		{"GET /actions/{id}/packet", auth.Oversee, (*Console).packet},
		{"GET /runs", auth.Oversee, (*Console).runs},
		{"GET /runs/{id}", auth.Oversee, (*Console).run},
		{"POST /runs/{id}/reveal", auth.Oversee, revealing((*Console).run)},
		{"POST /runs/{id}/revoke", auth.Administer, (*Console).revokeRun},
		{"GET /runs/{id}/packet", auth.Oversee, (*Console).packet},
		{"GET /policies/{hash}", auth.Oversee, ofAllTeams((*Console).policy)},

		{"GET /tools", auth.Oversee, (*Console).tools},
		{"POST /tools/accept", auth.Administer, (*Console).acceptTool},
		{"GET /agents", auth.Oversee, (*Console).agents},
		{"POST /agents/revoke", auth.Administer, (*Console).revokeAgent},
		{"POST /agents/restore", auth.Administer, (*Console).restoreAgent},
		{"GET /sources", auth.Oversee, ofAllTeams((*Console).sources)},
		{"POST /sources/test", auth.Answer, ofAllTeams((*Console).testSource)},
		{"GET /keys", auth.Audit, (*Console).keys},
		{"POST /keys", auth.Administer, (*Console).createKey},
		{"POST /keys/{id}/revoke", auth.Administer, (*Console).revokeKey},
		{"GET /ledger", auth.Oversee, ofAllTeams((*Console).ledger)},
	}
}

// New returns a console, which must be configured before it is used.
func New(options Options) *Console {
	c := &Console{Options: options, sessions: auth.Sessions{Ledger: options.Ledger}, mux: http.NewServeMux()}
	for _, route := range Routes() {
		c.mux.Handle(route.Pattern, c.guarded(route))
	}
	c.mux.Handle("/", c.guarded(Route{serve: func(*Console, *request) error {
		return api.Problemf(http.StatusNotFound, "there is no page at this address")
	}}))
	return c
}

// Configure puts the console section of a config in force.
func (c *Console) Configure(spec config.Console) (err error) {
	s := settings{origins: http.NewCrossOriginProtection(), sessionTTL: spec.SessionTTL.Or(defaultSessionTTL)}
	spec.URL = cmp.Or(spec.URL, c.LocalURL)
	if s.url, err = url.Parse(strings.ToLower(strings.TrimRight(spec.URL, "/"))); err != nil {
		return err
	}
	// Behind a proxy that rewrites Host, this is the origin that browsers name.
	if err := s.origins.AddTrustedOrigin(s.url.String()); err != nil {
		return err
	}
	if spec.OIDC != nil {
		s.provider = signin.NewProvider(*spec.OIDC)
	}
	c.settings.Store(&s)
	return nil
}

// URL returns what links to the console begin with.
func (c *Console) URL() string { return c.settings.Load().url.String() }

// Link returns a link that signs in once as the caller.
func (c *Console) Link(ctx context.Context, caller auth.Caller) (api.SignInLink, error) {
	return c.sessions.Link(ctx, caller, c.URL())
}

func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) { c.mux.ServeHTTP(w, r) }

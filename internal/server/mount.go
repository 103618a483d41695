package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"time"

	wire "github.com/deed/deed/api"
	"github.com/deed/deed/internal/config"
	"github.com/deed/deed/internal/server/console"
	"github.com/deed/deed/internal/server/httpapi"
	"github.com/deed/deed/internal/server/mcpgateway"
	"github.com/deed/deed/internal/server/metrics"
	"github.com/deed/deed/internal/server/modelproxy"
	"github.com/deed/deed/internal/server/otlp"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/deriver"
	"github.com/deed/deed/internal/service/notify"
	"github.com/deed/deed/internal/service/readback"
	"github.com/deed/deed/internal/storage/ledger"
)

const (
	healthPath  = "/healthz"
	readyPath   = "/readyz"
	metricsPath = "/metrics"
)

func (s *Server) mountAPI(context.Context) error {
	s.routes = slices.Concat(httpapi.ActionRoutes(s.stopping, s.gate), httpapi.RunRoutes(s.gate), httpapi.ConversationRoutes(s.gate),
		s.routes, httpapi.AdminRoutes(s.gate, s.Reload))
	s.metrics = metrics.New(metrics.Parts{Browse: s.browse, Limiter: s.limiter, Sources: s.sources, Catalog: s.catalog}, s.options.Version, s.log)
	s.routes = append(s.routes, httpapi.MetricsRoute(metricsPath, s.metrics))
	routes := httpapi.New(s.auth, s.browse, s.limiter, s.log, s.routes)
	s.mux.Handle("/v1/", routes)
	s.mux.Handle(otlp.Pattern, otlp.New(s.auth, s.gate, s.limiter, s.log))
	s.mux.Handle("GET "+metricsPath, routes)
	s.mux.HandleFunc("GET "+healthPath, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	s.mux.HandleFunc("GET "+readyPath, s.ready)
	return nil
}

// ready takes the ledger's lock and checks its head, as the next decision would. It needs no key, so
// probes that come together share one turn in the ledger's queue.
func (s *Server) ready(w http.ResponseWriter, _ *http.Request) {
	ctx, cancel := context.WithTimeout(s.stopping, 5*time.Second)
	defer cancel()
	probe := s.probes.DoChan("", func() (any, error) {
		return nil, cmp.Or(s.ledger.Failing(), s.ledger.Append(s.stopping, func(*ledger.Tx) error { return nil }))
	})
	select {
	case result := <-probe:
		if result.Err == nil {
			_, _ = io.WriteString(w, "ready\n")
			return
		}
	case <-ctx.Done():
	}
	http.Error(w, "not ready", http.StatusServiceUnavailable)
}

func (s *Server) mountMCP(context.Context) error {
	gateway := mcpgateway.New(s.stopping, s.auth, s.gate, s.browse, s.catalog, s.limiter, s.log)
	s.onClose(gateway.Close)
	gateway.Configure(s.config.Gateway)
	s.onReload(func(c *config.Config) error {
		gateway.Configure(c.Gateway)
		return nil
	})
	for _, method := range []string{http.MethodPost, http.MethodGet, http.MethodDelete} {
		s.mux.Handle(method+" /mcp", gateway)
		s.mux.Handle(method+" /mcp/{$}", gateway)
	}
	return nil
}

func (s *Server) mountModels(context.Context) error {
	proxy := modelproxy.New(s.stopping, s.auth, s.gate, s.browse, s.catalog, s.limiter, s.log)
	s.onClose(proxy.Close)
	proxy.Configure(s.config.Models)
	s.onReload(func(c *config.Config) error {
		proxy.Configure(c.Models)
		return nil
	})
	s.mux.Handle(modelproxy.Prefix, proxy)
	return nil
}

func (s *Server) mountConsole(context.Context) error {
	notifier := notify.New(s.ledger, s.jobs, s.log)
	s.console = console.New(console.Options{
		Ledger: s.ledger, Auth: s.auth, Gate: s.gate, Readback: s.readback, Browse: s.browse, Notify: notifier,
		Log: s.log, LocalURL: s.URL(), Stopping: s.stopping,
	})
	configure := func(c *config.Config) error {
		if err := s.console.Configure(c.Console); err != nil {
			return err
		}
		if err := notifier.Configure(notify.Settings{Channels: c.Notify, Teams: c.Policy.Spec().Teams, Console: s.console.URL()}); err != nil {
			return err
		}
		return s.options.Data.SetConsoleURL(s.console.URL())
	}
	s.onReload(configure)
	s.mux.Handle("/", s.console)
	s.routes = append(s.routes, httpapi.ConsoleRoutes(s.console.Link)...)
	return configure(s.config)
}

// SignInLink returns a link that signs in to the console once, as the caller.
func (s *Server) SignInLink(ctx context.Context, c auth.Caller) (wire.SignInLink, error) {
	return s.console.Link(ctx, c)
}

func (s *Server) mountReadback(context.Context) (err error) {
	checks, err := deriver.New(s.config, s.catalog, s.sources)
	if err != nil {
		return err
	}
	if s.readback, err = readback.New(s.ledger, s.config.Policy, s.sources, checks, s.jobs, s.log); err != nil {
		return err
	}
	s.gate.UseBaselines(s.readback)
	s.gate.UseDeriver(checks)
	s.browse.UseChecks(checks)
	s.routes = append(s.routes, httpapi.ReadbackRoutes(s.readback)...)
	s.onReload(func(c *config.Config) error {
		return errors.Join(s.sources.Reload(c.Sources), checks.Reload(c), s.readback.Reload(c.Policy))
	})
	return nil
}

// Package modelproxy stands between an agent and its model's provider. It records the conversation
// as a run, and decides each tool call before the agent sees it.
package modelproxy

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/connector/model"
	"github.com/deed/deed/internal/connector/tool"
	"github.com/deed/deed/internal/connector/tool/catalog"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/browse"
	"github.com/deed/deed/internal/service/gate"
	"github.com/deed/deed/internal/service/loadshed"
	"github.com/deed/deed/internal/service/problem"
	"github.com/deed/deed/internal/storage/ledger"
)

// Prefix begins the path of every route. The provider's name in the config follows it.
const Prefix = "/models/"

// A Proxy is safe for concurrent use.
type Proxy struct {
	stopping  context.Context
	auth      *auth.Service
	gate      *gate.Gate
	browse    *browse.Service
	catalog   *catalog.Catalog
	limiter   *loadshed.Limiter
	log       *slog.Logger
	transport *http.Transport
	providers atomic.Pointer[map[string]provider]
	backlog   *backlog
}

// New returns a proxy, which must be configured before it is used. Held calls stop waiting when stopping ends.
func New(stopping context.Context, a *auth.Service, g *gate.Gate, b *browse.Service, tools *catalog.Catalog, limiter *loadshed.Limiter, log *slog.Logger) *Proxy {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	return &Proxy{
		stopping: stopping, auth: a, gate: g, browse: b, catalog: tools, limiter: limiter, log: log,
		transport: transport, backlog: newBacklog(),
	}
}

// Configure puts the config's models in force.
func (p *Proxy) Configure(models map[string]model.Spec) {
	providers := map[string]provider{}
	for name, spec := range models {
		settings := map[string]string{"api_key": spec.Key}
		maps.Copy(settings, spec.Headers)
		providers[name] = provider{spec, tool.NewScrubber(spec.URL, nil, settings)}
	}
	p.providers.Store(&providers)
}

type provider struct {
	model.Spec
	scrubber tool.Scrubber // of its credentials
}

// Close waits until what has passed through is recorded.
func (p *Proxy) Close() {
	p.backlog.tasks.Wait()
	p.transport.CloseIdleConnections()
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, Prefix), "/")
	spec, known := (*p.providers.Load())[name]
	x := &exchange{proxy: p, provider: name, spec: spec, route: strings.TrimPrefix(r.URL.Path, Prefix+name), client: &client{w: w}}
	defer x.client.KeepAlive(nil)
	if !known && r.Header.Get("Anthropic-Version") != "" {
		x.spec.API = model.Anthropic
	}
	err := x.authenticate(r)
	if err == nil && !known {
		err = api.Problemf(http.StatusNotFound, "Deed's config has no entry %.80q under models", name)
	}
	if err == nil {
		err = x.admit(r)
	}
	if err != nil {
		x.fail(err)
	}
}

func (x *exchange) authenticate(r *http.Request) (err error) {
	if key := cmp.Or(r.Header.Get("X-Api-Key"), r.Header.Get("Api-Key")); key != "" {
		x.caller, err = x.proxy.auth.Authenticate(r.Context(), key)
	} else {
		x.caller, err = x.proxy.auth.AuthenticateHeader(r.Context(), r.Header)
	}
	if err != nil {
		return err
	}
	return x.caller.May(auth.Act)
}

// admit serves a request if the agent may use the model, and if no tool call can get past unchecked.
func (x *exchange) admit(r *http.Request) error {
	if subject := r.Header.Get(headerSubject); subject != "" {
		if err := problem.CheckName(headerSubject, subject); err != nil {
			return err
		}
	}
	mode, err := x.proxy.gate.ModelAccess(r.Context(), x.caller, x.limits())
	if err != nil {
		return err
	}
	x.observe, x.format = mode == evidence.Observe, model.FormatOf(r.Method, x.route)
	switch {
	case !model.IsRoute(x.route):
		return api.Problemf(http.StatusNotFound, "%.200q is not a plain path", x.route)
	case r.Header.Get("Upgrade") == "websocket": // this status makes Codex turn to HTTP at once
		return api.Problemf(http.StatusUpgradeRequired, "Deed does not relay WebSockets; use HTTP")
	case x.format == nil && !x.observe && !model.CarriesNoCall(r.Method, x.route):
		return api.Problemf(http.StatusForbidden, "Deed cannot check %s %.200s for tool calls, so it does not pass it on; "+
			"it reads Chat Completions, Responses and Messages", r.Method, x.route)
	case x.format == nil:
		return x.proxy.limiter.Serve(x.client.w, r, x.caller.Name, loadshed.Open, x.pass)
	}
	done, err := decompress(r)
	if err != nil {
		return err
	}
	defer done()
	return x.proxy.limiter.Serve(x.client.w, r, x.caller.Name, loadshed.Open, x.serve)
}

// fail tells the client of an error, in the form that its own library understands.
func (x *exchange) fail(err error) {
	answer, expected := errors.AsType[*api.Problem](err)
	_, unreadable := errors.AsType[model.UnreadableError](err)
	switch {
	case expected:
	case unreadable:
		answer = api.Problemf(http.StatusBadGateway, "%s", x.scrub(err.Error()))
	case errors.Is(err, context.Canceled), errors.Is(err, errClientGone), errors.Is(err, ledger.ErrBusy):
		answer = api.Problemf(http.StatusServiceUnavailable, "Deed is busy or stopping; send the request again")
	default:
		x.proxy.log.Error("a model's answer was not passed on", "provider", x.provider, "error", err)
		answer = api.Problemf(http.StatusServiceUnavailable, "Deed cannot record this request, and its log says why")
	}
	x.client.KeepAlive(nil)
	switch {
	case x.client.begun && x.streaming && !x.observe:
		model.Relay{Format: x.format, Client: x.client}.Fail(answer.Detail)
	case x.client.begun:
		panic(http.ErrAbortHandler) // the status has been sent, so only this shows a failure, as it would from the provider
	default:
		header := x.client.w.Header()
		clear(header)
		header.Set("Content-Type", "application/json")
		if errors.Is(err, gate.ErrTokensSpent) {
			header.Set("X-Should-Retry", "false")
		}
		x.client.w.WriteHeader(answer.Status)
		_, _ = x.client.w.Write(model.ErrorBody(x.spec.API, answer.Status, answer.Detail))
	}
}

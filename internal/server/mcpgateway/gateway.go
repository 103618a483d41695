// Package mcpgateway is the gateway that offers Deed's tools over the Model Context Protocol, and the bridge
// that brings it to a client over stdio.
//
// Every call of a tool, and every read of a resource or a prompt, goes through the gate. Everything else
// is relayed as the bytes that came, and a client of either era can use a server of either.
package mcpgateway

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/config"
	"github.com/deed/deed/internal/connector/mcpwire"
	"github.com/deed/deed/internal/connector/tool/catalog"
	upstream "github.com/deed/deed/internal/connector/tool/mcp"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/browse"
	"github.com/deed/deed/internal/service/gate"
	"github.com/deed/deed/internal/service/loadshed"
)

// Deed's own members of _meta, and its headers.
const (
	metaAction    = "deed/action"
	metaRun       = "deed/run"
	metaDecision  = "deed/decision"
	metaSubject   = "deed/subject"
	headerRun     = "Deed-Run"
	headerSubject = "Deed-Subject"
	headerBridge  = "Deed-Bridge" // names one bridge, and so one client
)

// A Gateway is the handler of /mcp.
type Gateway struct {
	auth     *auth.Service
	gate     *gate.Gate
	browse   *browse.Service
	catalog  *catalog.Catalog
	limiter  *loadshed.Limiter
	log      *slog.Logger
	settings atomic.Pointer[config.Gateway]

	stopping context.Context // ends streams and waits
	lifetime context.Context // ends calls
	abandon  context.CancelCauseFunc
	unwatch  func()
	working  sync.WaitGroup

	sessions  table[sessionKey, *session]
	planned   table[sessionKey, *conversation] // of clients without a session
	listeners table[*listener, struct{}]
	holds     table[evidence.Tag, hold]
	suspended table[string, *suspendedCall]
	tasks     table[string, *task]
	waiting   table[*request, string] // for a person, to the id of the held action
	changed   table[string, struct{}] // the tools whose acceptance is awaited
	agents    table[string, bool]     // that have used the gateway on this node
}

// New returns a gateway, which must be configured and closed. When stopping ends, so do the streams
// and waits that would keep an HTTP server from shutting down; calls that have begun go on.
func New(stopping context.Context, a *auth.Service, g *gate.Gate, b *browse.Service, c *catalog.Catalog, limiter *loadshed.Limiter, log *slog.Logger) *Gateway {
	gw := &Gateway{auth: a, gate: g, browse: b, catalog: c, limiter: limiter, log: log, stopping: stopping}
	gw.lifetime, gw.abandon = context.WithCancelCause(context.Background())
	gw.unwatch = c.Watch(gw.announce)
	gw.working.Go(gw.sweep)
	g.UseGateway(gw)
	return gw
}

// Configure applies settings, and tells clients to list the tools again, since the policy that came
// with the settings may offer others.
func (g *Gateway) Configure(settings config.Gateway) {
	g.settings.Store(&settings)
	g.announceTools()
}

// holdWait is by default well under the 60 s after which common clients give up.
func (g *Gateway) holdWait() time.Duration { return g.settings.Load().HoldWait.Or(45 * time.Second) }

// Close cancels the calls that still run, and waits until their ends are recorded.
func (g *Gateway) Close() {
	g.unwatch()
	g.abandon(errors.New("the Deed server is shutting down"))
	g.working.Wait()
}

// sweep forgets idle sessions, ended runs and holds, and old tasks.
func (g *Gateway) sweep() {
	for {
		select {
		case <-g.lifetime.Done():
			return
		case now := <-time.After(time.Minute):
			for key, s := range g.sessions.snapshot() {
				if s.idleSince(now.Add(-idleSession)) {
					g.sessions.take(key)
					s.end(errors.New("the session was idle"))
					g.dropListener(s.listener)
				}
			}
			g.forgetPlans()
			for call, h := range g.holds.snapshot() {
				g.stillHeld(g.lifetime, call, h)
			}
			for id, t := range g.tasks.snapshot() {
				if t.expired(now) {
					g.tasks.take(id)
				}
			}
		}
	}
}

// A request is one client's message, with what the transport knows about it.
type request struct {
	mcpwire.Message
	caller  auth.Caller
	header  http.Header
	modern  bool
	session *session // nil in the modern era, and for a legacy client that keeps none
	// send delivers a message ahead of the response, and reports whether it could.
	send func(mcpwire.Message) bool
	// present ends when the client hangs up or cancels.
	present context.Context
	// cancelled ends when the client no longer wants the work done. In the legacy era that is not
	// the same as hanging up.
	cancelled context.Context
	began     time.Time
	waits     int // progress messages sent while Deed itself waited
}

// subject returns the person whom the client says that the request is about, or "".
func (r *request) subject() string {
	return cmp.Or(mcpwire.String(r.Params, "_meta", metaSubject), r.clientSubject())
}

// clientSubject returns the person whom all of a client's requests are about, or "".
func (r *request) clientSubject() string { return mcpwire.DecodeHeader(r.header.Get(headerSubject)) }

// ifCancelled calls f if the client has cancelled the request. In a session a cancellation travels
// apart from its request, so it may also come a little later.
func (r *request) ifCancelled(f func()) {
	if r.cancelled.Err() != nil {
		f()
	} else if r.session != nil {
		context.AfterFunc(r.cancelled, f)
	}
}

// client returns what requests from one client share, or "" if nothing tells.
func (r *request) client() string {
	if r.session != nil {
		return r.caller.Name + " " + r.session.id
	} else if bridge := r.header.Get(headerBridge); bridge != "" {
		return r.caller.Name + " " + bridge
	}
	return ""
}

func (r *request) capabilities() jsontext.Value {
	if r.session != nil {
		return r.session.capabilities
	}
	return mcpwire.Get(r.Params, "_meta", mcpwire.MetaCapabilities)
}

// handle answers a request. Its context ends when the client hangs up or cancels.
func (g *Gateway) handle(ctx context.Context, r *request) (jsontext.Value, error) {
	if err := checkSpelling(r.Params); err != nil {
		return nil, err
	}
	switch r.Method {
	case "tools/list":
		return g.listTools(ctx, r)
	case "tools/call":
		return g.callTool(ctx, r)
	case upstream.Prompts.Method:
		return g.list(ctx, r, upstream.Prompts), nil
	case upstream.Resources.Method:
		return g.list(ctx, r, upstream.Resources), nil
	case upstream.Templates.Method:
		return g.list(ctx, r, upstream.Templates), nil
	case "prompts/get":
		return g.getPrompt(ctx, r)
	case "resources/read":
		return g.readResource(ctx, r)
	case "completion/complete":
		return g.complete(ctx, r)
	case "tasks/get", "tasks/cancel":
		return g.handleTask(r)
	}
	switch {
	case r.modern && r.Method == "server/discover":
		return mcpwire.Set(g.describe(ctx, r), "supportedVersions", mcpwire.Versions), nil
	case r.modern && r.Method == "subscriptions/listen":
		return g.listen(ctx, r)
	case r.modern && r.Method == "tasks/update", !r.modern && r.Method == "tasks/result":
		return g.handleTask(r)
	case r.modern:
	case r.Method == "initialize":
		return mcpwire.Set(mcpwire.Set(g.describe(ctx, r), "protocolVersion", negotiate(r.Params)), "serverInfo", mcpwire.Implementation), nil
	case r.Method == "ping":
		return mcpwire.Empty, nil
	case r.session == nil:
	case r.Method == "logging/setLevel":
		return mcpwire.Empty, r.session.setLevel(mcpwire.String(r.Params, "level"))
	case r.Method == "resources/subscribe":
		return mcpwire.Empty, g.subscribe(ctx, r.session.listener, mcpwire.String(r.Params, "uri"))
	case r.Method == "resources/unsubscribe":
		r.session.listener.unsubscribe(mcpwire.String(r.Params, "uri"))
		return mcpwire.Empty, nil
	case r.Method == "tasks/list":
		return g.listTasks(r), nil
	}
	return nil, mcpwire.Errorf(mcpwire.CodeNoMethod, "method not found: %s", r.Method)
}

// checkSpelling refuses a member that Deed would pass on as unknown, and that a server which ignores
// case would take in place of the one that was judged.
func checkSpelling(params jsontext.Value) error {
	for name := range mcpwire.Members(params) {
		for _, known := range []string{"name", "arguments", "uri", "_meta", "task", "requestState", "inputResponses"} {
			if name != known && strings.EqualFold(name, known) {
				return mcpwire.Errorf(mcpwire.CodeInvalidParams, "params.%s must be spelt %s", name, known)
			}
		}
	}
	return nil
}

func negotiate(params jsontext.Value) string {
	if wanted := mcpwire.String(params, "protocolVersion"); wanted < mcpwire.Modern && slices.Contains(mcpwire.Versions, wanted) {
		return wanted
	}
	return mcpwire.Legacy
}

// describe returns the capabilities and instructions. It claims everything that an upstream could
// bring, since one may be added while the client is connected.
func (g *Gateway) describe(ctx context.Context, r *request) jsontext.Value {
	capabilities := jsontext.Value(`{"tools":{"listChanged":true},"prompts":{"listChanged":true},` +
		`"resources":{"listChanged":true,"subscribe":true},"completions":{},"logging":{}}`)
	if r.modern {
		capabilities = mcpwire.Set(capabilities, "extensions", mcpwire.Object{mcpwire.ExtensionTasks: mcpwire.Empty})
	} else if negotiate(r.Params) == mcpwire.Legacy {
		capabilities = mcpwire.Set(capabilities, "tasks", jsontext.Value(`{"list":{},"cancel":{},"requests":{"tools":{"call":{}}}}`))
	}
	description := mcpwire.Set(nil, "capabilities", capabilities)

	brief, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	g.catalog.Settle(brief)
	if text := g.instructions(ctx, r.caller); text != "" {
		description = mcpwire.Set(description, "instructions", text)
	}
	return description
}

// instructions joins those of the servers that an agent may use, as they were last accepted.
func (g *Gateway) instructions(ctx context.Context, caller auth.Caller) string {
	var parts []string
	used := g.usedServers(caller)
	for _, t := range g.catalog.Instructions() {
		if !slices.ContainsFunc(used, func(s server) bool { return s.name == t.Upstream }) {
			continue
		}
		accepted, _, err := g.gate.AsAccepted(ctx, t)
		switch {
		case err != nil:
			g.log.Error("cannot read a server's accepted instructions", "upstream", t.Upstream, "error", err)
		case accepted.Description == "":
		case len(used) == 1:
			parts = append(parts, accepted.Description)
		default:
			parts = append(parts, "# "+t.Upstream+"\n\n"+accepted.Description)
		}
	}
	return strings.Join(parts, "\n\n")
}

// seal adds what the modern era requires of a result.
func seal(method string, result jsontext.Value) jsontext.Value {
	if mcpwire.Get(result, "resultType") != nil {
		return result
	}
	if strings.HasSuffix(method, "/list") || method == "resources/read" || method == "server/discover" {
		result = mcpwire.Set(result, "cacheScope", "private") // what is offered depends on the key
		if mcpwire.Get(result, "ttlMs") == nil {
			result = mcpwire.Set(result, "ttlMs", 0)
		}
	}
	return mcpwire.SetMeta(mcpwire.Set(result, "resultType", "complete"), mcpwire.MetaServerInfo, mcpwire.Implementation)
}

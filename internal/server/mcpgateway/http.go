package mcpgateway

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/api"
	"github.com/deed/deed/internal/connector/mcpwire"
	"github.com/deed/deed/internal/connector/tool/catalog"
	"github.com/deed/deed/internal/connector/tracing"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/loadshed"
)

const (
	maxRequest = loadshed.MaxBody
	maxBatch   = 100
)

// ServeHTTP implements the streamable HTTP transport of both eras.
func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := g.serve(w, r); err != nil {
		status := http.StatusBadRequest
		if problem, ok := errors.AsType[*api.Problem](err); ok {
			status, err = problem.Status, mcpwire.Errorf(mcpwire.CodeInvalidRequest, "%s", problem.Detail)
		} else if _, ok := errors.AsType[*mcpwire.Error](err); !ok {
			g.log.Error("MCP request failed", "error", err)
			status, err = http.StatusServiceUnavailable, errors.New("the Deed server cannot answer just now")
		}
		switch status {
		case http.StatusUnauthorized:
			w.Header().Set("WWW-Authenticate", `Bearer realm="deed"`)
		case http.StatusTooManyRequests, http.StatusServiceUnavailable:
			w.Header().Set("Retry-After", "1")
		}
		writeJSON(w, status, mcpwire.Message{}.Reply(nil, err).Line())
	}
}

func (g *Gateway) serve(w http.ResponseWriter, r *http.Request) error {
	if !ownOrigin(r) {
		return api.Problemf(http.StatusForbidden, "a web page of another origin may not use this gateway")
	}
	authenticate := g.auth.AuthenticateHeader
	if r.Method == http.MethodPost {
		authenticate = g.auth.Recall // post confirms the key
	}
	caller, err := authenticate(r.Context(), r.Header)
	if err = cmp.Or(err, caller.May(auth.Act)); err != nil {
		return err
	}
	return g.limiter.Serve(w, r, caller.Name, loadshed.Open, func(r *http.Request) error { return g.serveCaller(w, r, caller) })
}

func (g *Gateway) serveCaller(w http.ResponseWriter, r *http.Request, caller auth.Caller) error {
	g.agents.put(caller.Name, true)
	s, err := g.session(caller, r.Header)
	switch {
	case err != nil:
		return err
	case r.Method == http.MethodPost:
		return g.post(w, r, caller, s)
	case r.Method == http.MethodGet && s != nil:
		out := newStream(w, true)
		defer out.close()
		out.begin()
		s.follow(r.Context(), g.stopping, out.send)
	case r.Method == http.MethodDelete && s != nil:
		g.endSession(s)
		w.WriteHeader(http.StatusNoContent)
	default:
		w.Header().Set("Allow", http.MethodPost)
		return api.Problemf(http.StatusMethodNotAllowed, "without a session, send messages by POST")
	}
	return nil
}

// ownOrigin refuses browsers' requests from other sites, also where DNS makes a site's name point at
// a server on loopback.
func ownOrigin(r *http.Request) bool {
	if r.Header.Get("Origin") == "" {
		return true
	}
	origin, err := url.Parse(r.Header.Get("Origin"))
	if err != nil {
		return false
	}
	if local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); ok && local.IP.IsLoopback() {
		return origin.Hostname() == "localhost" || net.ParseIP(origin.Hostname()).IsLoopback()
	}
	return origin.Host == r.Host
}

func (g *Gateway) post(w http.ResponseWriter, r *http.Request, caller auth.Caller, s *session) error {
	messages, batch, err := readMessages(w, r)
	if err != nil || batch || !isNewCall(messages[0]) {
		err = cmp.Or(g.auth.Confirm(r.Context(), caller), err)
	}
	if err != nil {
		return err
	}
	accept := cmp.Or(strings.Join(r.Header.Values("Accept"), ","), "*/*")
	out := newStream(w, strings.Contains(accept, "text/event-stream") || strings.Contains(accept, "*/*"))
	defer out.close()
	var requests []*request
	for _, m := range messages {
		if !m.IsRequest() {
			s.receive(m)
			continue
		}
		q := &request{Message: m, caller: caller, header: r.Header, session: s, send: out.send, cancelled: r.Context()}
		q.modern = m.Version() != "" || r.Header.Get(mcpwire.HeaderVersion) >= mcpwire.Modern && m.Method != "initialize"
		if q.modern {
			q.session = nil
		} else if m.Method == "initialize" {
			w.Header().Set(mcpwire.HeaderSession, newSessionID(mcpwire.Get(m.Params, "capabilities")))
		}
		requests = append(requests, q)
	}
	if len(requests) == 0 {
		w.WriteHeader(http.StatusAccepted)
		return nil
	}

	out.keepAlive()
	replies := make([]*mcpwire.Message, len(requests))
	var answering sync.WaitGroup
	for i, q := range requests[1:] {
		answering.Go(func() { replies[i+1] = g.answer(r.Context(), q) })
	}
	replies[0] = g.answer(r.Context(), requests[0])
	answering.Wait()
	if err := g.auth.Confirm(context.WithoutCancel(r.Context()), caller); err != nil {
		return err
	}
	out.finish(slices.DeleteFunc(replies, func(m *mcpwire.Message) bool { return m == nil }), batch, requests[0].modern)
	return nil
}

// isNewCall reports whether a message goes straight to a decision, which confirms its key at no cost.
func isNewCall(m mcpwire.Message) bool {
	name := m.Subject()
	return m.IsRequest() && m.Method == "tools/call" && name != catalog.DeclarePlan && name != catalog.CheckAction &&
		mcpwire.Get(m.Params, "requestState") == nil
}

// readMessages reads one message, or the batch that revision 2025-03-26 allows.
func readMessages(w http.ResponseWriter, r *http.Request) (messages []mcpwire.Message, batch bool, err error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, false, api.Problemf(http.StatusRequestEntityTooLarge, "a message may have at most %d MiB", maxRequest>>20)
	}
	// Readers differ on which of two equal names counts, so what is judged might not be what runs.
	if err == nil && !jsontext.Value(body).IsValid() {
		_, err = jsontext.AppendFormat(nil, body, jsontext.AllowDuplicateNames(false), jsontext.AllowInvalidUTF8(false))
	}
	if err != nil {
		return nil, false, mcpwire.Errorf(mcpwire.CodeParse, "the message is not valid JSON: %s", strings.TrimPrefix(err.Error(), "jsontext: "))
	}
	items := []jsontext.Value{body}
	batch = items[0].Kind() == '['
	if batch {
		items = mcpwire.Items(body)
		if len(items) == 0 || len(items) > maxBatch {
			return nil, false, mcpwire.Errorf(mcpwire.CodeInvalidRequest, "a batch must have 1 to %d messages", maxBatch)
		}
	}
	for _, item := range items {
		m, err := mcpwire.Parse(item)
		if err != nil {
			return nil, false, err
		}
		messages = append(messages, m)
	}
	return messages, batch, nil
}

// answer returns the response to a request, or nil when it was cancelled.
func (g *Gateway) answer(ctx context.Context, r *request) (reply *mcpwire.Message) {
	ctx, endSpan := tracing.MCP(ctx, r.Message)
	defer func() { endSpan(reply) }()
	if err := g.checkEnvelope(r); err != nil {
		return new(r.Reply(nil, err))
	}
	if r.session != nil {
		var done, release func()
		r.cancelled, done = r.session.begin(r.ID)
		defer done()
		ctx, release = either(ctx, r.cancelled)
		defer release()
	} else if !r.modern {
		r.cancelled = context.Background()
	}

	r.present, r.began = ctx, g.gate.Now()
	result, err := g.handle(ctx, r)
	if r.cancelled.Err() != nil {
		return nil
	}
	if err == nil && r.modern {
		result = seal(r.Method, result)
	}
	return new(r.Reply(result, err))
}

// checkEnvelope holds a request against its headers, which a proxy may have acted on.
func (g *Gateway) checkEnvelope(r *request) error {
	named := r.header.Get(mcpwire.HeaderVersion)
	if version := cmp.Or(r.Version(), named); version != "" && r.Method != "initialize" && !slices.Contains(mcpwire.Versions, version) {
		err := mcpwire.Errorf(mcpwire.CodeNoVersion, "unsupported protocol version %s", version)
		err.Data = mcpwire.Encode(mcpwire.Object{"requested": version, "supported": mcpwire.Versions})
		if named == version {
			return err
		}
	}
	if !r.modern {
		return nil
	}
	if r.Version() == "" || r.capabilities().Kind() != '{' {
		return mcpwire.Errorf(mcpwire.CodeInvalidParams, "params._meta needs %s and %s", mcpwire.MetaVersion, mcpwire.MetaCapabilities)
	}
	want := map[string]string{mcpwire.HeaderVersion: r.Version(), mcpwire.HeaderMethod: r.Method}
	if name := r.Subject(); name != "" && (r.header.Get(mcpwire.HeaderName) != "" || !strings.HasPrefix(r.Method, "tasks/")) {
		want[mcpwire.HeaderName] = name
	}
	if tool, ok := g.catalog.Lookup(r.Subject()); ok && r.Method == "tools/call" {
		// The bridge knows no schemas, and leaves these out. Deed writes them anew for the upstream.
		for name, values := range mcpwire.ParamHeaders(tool.Schema, mcpwire.Get(r.Params, "arguments")) {
			if r.header[name] != nil || r.header.Get(headerBridge) == "" {
				want[name] = mcpwire.DecodeHeader(strings.Join(values, ""))
			}
		}
	}
	for name, value := range want {
		if mcpwire.DecodeHeader(r.header.Get(name)) != value {
			return mcpwire.Errorf(mcpwire.CodeHeaderMismatch, "header %s is missing or differs from the body", name)
		}
	}
	return nil
}

// either returns a context that ends with ctx or with other.
func either(ctx, other context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if other.Err() != nil {
		cancel(context.Cause(other))
	}
	stop := context.AfterFunc(other, func() { cancel(context.Cause(other)) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

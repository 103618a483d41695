package mcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/connector/mcpwire"
	"github.com/deed/deed/internal/connector/tool"
)

var (
	// ErrInDoubt marks a request that was sent, and got no answer that says how it ended.
	ErrInDoubt = errors.New("no result came")
	// errGone marks a request that the server surely did not act on, because the connection had ended.
	errGone = errors.New("the connection has ended")
	// errNotUnderstood marks a refusal that may only mean that the server is of the other era.
	errNotUnderstood = errors.New("not understood")
)

func inDoubt(err error) error { return fmt.Errorf("%w: %w", ErrInDoubt, err) }

// refused reports whether the server itself answered with the error.
func refused(err error) bool {
	_, ok := errors.AsType[*mcpwire.Error](err)
	return ok
}

const toolsChanged = "notifications/tools/list_changed"

// A transport carries messages to one server, and hands those from it to [conn.receive].
type transport interface {
	// send may return before the reply has come. Its error is ErrInDoubt if m may have arrived.
	send(ctx context.Context, m mcpwire.Message, origin *call, header http.Header) error
	// listen receives a legacy server's unprompted messages, where that takes a stream of its own.
	listen()
	close()
}

// A conn is one connection to a server. It gives requests ids of its own, so that those of different
// clients cannot collide.
type conn struct {
	transport transport
	scrubber  atomic.Pointer[tool.Scrubber] // set with the transport, before any message comes
	life      context.Context
	end       context.CancelCauseFunc
	notify    func(mcpwire.Message) // takes what belongs to no call
	greeting  atomic.Pointer[greeting]
	serving   atomic.Bool // it has started, so calls may have been sent on it
	lastID    atomic.Int64
	kept      sync.Map // the URIs whose subscriptions last as long as the connection
	turns     *turns   // nil unless the server's requests come without a sign of the call they belong to

	audience audience

	mu      sync.Mutex
	replies map[string]chan mcpwire.Message // by request id
	calls   map[string]*call                // by progress token
	asks    map[string]context.CancelFunc   // by the server's request id
}

// A greeting is what a server says of itself.
type greeting struct {
	version      string
	capabilities jsontext.Value
	instructions string
}

func (g *greeting) modern() bool { return g.version >= mcpwire.Modern }

func (g *greeting) offers(path ...string) bool {
	kind := mcpwire.Get(g.capabilities, path...).Kind()
	return kind == '{' || kind == 't'
}

func newConn(ctx context.Context, notify func(mcpwire.Message)) *conn {
	c := &conn{notify: notify, replies: map[string]chan mcpwire.Message{}, calls: map[string]*call{}, asks: map[string]context.CancelFunc{}}
	c.life, c.end = context.WithCancelCause(ctx)
	c.greeting.Store(new(greeting))
	return c
}

func (c *conn) peer() *greeting { return c.greeting.Load() }

func (c *conn) overHTTP() bool {
	_, ok := c.transport.(*endpoint)
	return ok
}

func (c *conn) newID() jsontext.Value { return strconv.AppendInt(nil, c.lastID.Add(1), 10) }

// discover greets a modern server.
func (c *conn) discover(ctx context.Context) error {
	result, err := c.exchange(ctx, "server/discover", withEnvelope(nil, mcpwire.Empty), nil, nil)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(mcpwire.Items(mcpwire.Get(result, "supportedVersions")), func(v jsontext.Value) bool { return mcpwire.String(v) == mcpwire.Modern }) {
		return fmt.Errorf("it does not speak version %s", mcpwire.Modern)
	}
	c.greeting.Store(&greeting{mcpwire.Modern, mcpwire.Get(result, "capabilities"), mcpwire.String(result, "instructions")})
	return nil
}

// initialize greets a legacy server.
func (c *conn) initialize(ctx context.Context, version string, capabilities jsontext.Value) error {
	params := mcpwire.Object{"protocolVersion": version, "capabilities": capabilities, "clientInfo": mcpwire.Implementation}
	result, err := c.exchange(ctx, "initialize", mcpwire.Encode(params), nil, nil)
	if err != nil {
		return err
	}
	version = mcpwire.String(result, "protocolVersion")
	if version == "" || version >= mcpwire.Modern {
		return fmt.Errorf("%w: it answered initialize with version %q", errNotUnderstood, version)
	}
	c.greeting.Store(&greeting{version, mcpwire.Get(result, "capabilities"), mcpwire.String(result, "instructions")})
	return nil
}

// beginSession completes the legacy handshake.
func (c *conn) beginSession(ctx context.Context) error {
	if err := c.transport.send(ctx, mcpwire.Message{Method: "notifications/initialized"}, nil, nil); err != nil {
		return err
	}
	go c.transport.listen()
	if c.peer().offers("logging") { // the gateway filters for each client
		_, _ = c.request(ctx, "logging/setLevel", mcpwire.Object{"level": "debug"})
	}
	return nil
}

// withEnvelope adds what a modern request says in place of a handshake.
func withEnvelope(params, capabilities jsontext.Value) jsontext.Value {
	meta := mcpwire.Set(mcpwire.Get(params, "_meta"), mcpwire.MetaVersion, mcpwire.Modern)
	if mcpwire.Get(meta, mcpwire.MetaClientInfo) == nil {
		meta = mcpwire.Set(meta, mcpwire.MetaClientInfo, mcpwire.Implementation)
	}
	return mcpwire.Set(params, "_meta", mcpwire.Set(meta, mcpwire.MetaCapabilities, capabilities))
}

// request makes a request of Deed's own.
func (c *conn) request(ctx context.Context, method string, params mcpwire.Object) (jsontext.Value, error) {
	encoded := mcpwire.Encode(params)
	if c.peer().modern() {
		encoded = withEnvelope(encoded, mcpwire.Empty)
	}
	return c.exchange(ctx, method, encoded, nil, nil)
}

// exchange sends a request once and waits for its reply. When ctx ends, it tells the server.
func (c *conn) exchange(ctx context.Context, method string, params jsontext.Value, origin *call, header http.Header) (jsontext.Value, error) {
	if c.life.Err() != nil {
		return nil, fmt.Errorf("%w: %w", errGone, context.Cause(c.life))
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	request, reply := mcpwire.Message{ID: c.newID(), Method: method, Params: params}, make(chan mcpwire.Message, 1)
	defer register(c, c.replies, string(request.ID), reply)()

	both, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.life, func() { cancel(context.Cause(c.life)) })()
	err := c.transport.send(both, request, origin, header)
	if err == nil {
		select {
		case m := <-reply:
			return m.Outcome()
		case <-both.Done():
			err = inDoubt(context.Cause(both))
		}
	}
	select {
	case m := <-reply: // it came just before the end
		return m.Outcome()
	default:
	}
	// Over modern HTTP, hanging up has already said it. A greeting cannot be cancelled.
	if ctx.Err() != nil && c.peer().version != "" && (!c.overHTTP() || !c.peer().modern()) {
		go c.post(mcpwire.Notification("notifications/cancelled", mcpwire.Object{"requestId": request.ID, "reason": context.Cause(ctx).Error()}))
	}
	return nil, err
}

// post sends a message on which nothing waits.
func (c *conn) post(m mcpwire.Message) {
	ctx, cancel := context.WithTimeout(c.life, listTimeout)
	defer cancel()
	_ = c.transport.send(ctx, m, nil, nil)
}

// register enters a value in one of c's tables until the returned function is called.
func register[V any](c *conn, table map[string]V, key string, value V) (remove func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	table[key] = value
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(table, key)
	}
}

func lookup[V any](c *conn, table map[string]V, key jsontext.Value) V {
	c.mu.Lock()
	defer c.mu.Unlock()
	return table[string(key)]
}

// receive takes a message from the server, and never blocks. Origin is the call on whose stream the
// message came, if the transport can tell.
func (c *conn) receive(m mcpwire.Message, origin *call) {
	m = c.scrubber.Load().Message(m)
	switch {
	case m.Method == "":
		select {
		case lookup(c, c.replies, m.ID) <- m:
		default: // late, or a second one
		}
	case m.IsRequest():
		c.answer(m, origin)
	case m.Method == "notifications/progress":
		if call := lookup(c, c.calls, mcpwire.Get(m.Params, "progressToken")); call != nil && call.progressToken != nil {
			m.Params = mcpwire.Set(m.Params, "progressToken", call.progressToken)
			call.notify(m)
		}
	case m.Method == "notifications/cancelled":
		if cancel := lookup(c, c.asks, mcpwire.Get(m.Params, "requestId")); cancel != nil {
			cancel()
		}
	case m.Method == "notifications/message" || m.Method == "notifications/elicitation/complete":
		if origin != nil {
			origin.notify(m)
		} else {
			c.audience.tell(m, c.activeCalls())
		}
	default:
		m.Params = mcpwire.DeleteMeta(m.Params, mcpwire.MetaSubscription)
		c.notify(m)
	}
}

// Package mcp is a client of MCP servers of both eras, over stdio and streamable HTTP.
//
// All agents share one connection to a server, which is made again whenever it ends.
package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/duration"
	"github.com/deed/deed/internal/connector/mcpwire"
	"github.com/deed/deed/internal/connector/oauth"
	"github.com/deed/deed/internal/connector/tool"
)

const (
	startTimeout = 2 * time.Minute // a launcher may first have to download the server
	listTimeout  = 20 * time.Second
	// relistInterval is how soon a change is noticed that the server did not announce.
	relistInterval = time.Minute
	firstBackoff   = 250 * time.Millisecond
	longestBackoff = 30 * time.Second
)

// askable are the capabilities that a config can let a server use, as Deed declares them.
var askable = map[string]jsontext.Value{
	"elicitation": jsontext.Value(`{"form":{},"url":{}}`),
	"sampling":    mcpwire.Empty,
	"roots":       mcpwire.Empty,
}

// A Server is a [tool.Upstream].
type Server struct {
	name         string
	spec         tool.MCPSpec
	dir          string
	signIn       *SignIn // nil without OAuth
	capabilities jsontext.Value
	log          *slog.Logger
	changed      func()
	notify       func(mcpwire.Message)

	life  context.Context
	stop  context.CancelCauseFunc
	done  sync.WaitGroup
	hurry chan struct{} // cuts the wait before reconnecting short
	stale chan struct{} // wakes the supervisor to list the tools again

	listing   chan struct{} // held while tools are listed
	announced atomic.Int64  // changes of tools announced so far
	listed    atomic.Int64  // how many of them the list reflects

	mu            sync.Mutex
	conn          *conn // the latest that was greeted; nil before the first
	err           error
	attempt       chan struct{} // closed when the next attempt to connect ends
	tools         []tool.Tool
	lists         map[List][]jsontext.Value
	subscriptions map[string]*subscription
}

// Open starts connecting. It calls changed after the first attempt, and whenever the tools differ.
// Notify takes the notifications that belong to no call. Neither may block. OAuth tokens are kept in the vault.
func Open(name string, spec tool.MCPSpec, dir string, vault oauth.Vault, log *slog.Logger, changed func(), notify func(mcpwire.Message)) *Server {
	s := &Server{
		name: name, spec: spec, dir: dir, signIn: NewSignIn(name, spec, vault),
		capabilities: mcpwire.Empty, log: log.With("upstream", name), changed: changed, notify: notify,
		hurry: make(chan struct{}, 1), stale: make(chan struct{}, 1), listing: make(chan struct{}, 1),
		err: errors.New("still starting"), attempt: make(chan struct{}),
		lists: map[List][]jsontext.Value{}, subscriptions: map[string]*subscription{},
	}
	if spec.Capabilities == nil {
		spec.Capabilities = []string{"elicitation", "sampling"}
	}
	for _, capability := range spec.Capabilities {
		s.capabilities = mcpwire.Set(s.capabilities, capability, askable[capability])
	}
	s.life, s.stop = context.WithCancelCause(context.Background())
	s.done.Go(s.supervise)
	return s
}

// Close implements [tool.Upstream]. It ends the server's process, or its session.
func (s *Server) Close() {
	s.stop(errors.New("it was shut down"))
	s.done.Wait()
}

// Health implements [tool.Upstream].
func (s *Server) Health() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return s.err
	}
	return context.Cause(s.conn.life)
}

// Offers reports whether the server has a capability, such as ("resources", "subscribe").
func (s *Server) Offers(capability ...string) bool { return s.peer().offers(capability...) }

// Instructions returns what the server wants a model to know. It is known once the tools have been listed.
func (s *Server) Instructions() (text string, known bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn == nil {
		return "", false
	}
	return s.conn.peer().instructions, true
}

func (s *Server) peer() *greeting {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn == nil {
		return new(greeting)
	}
	return s.conn.peer()
}

// connection returns the live connection, or else the outcome of one more attempt to make one.
func (s *Server) connection(ctx context.Context) (*conn, error) {
	s.mu.Lock()
	c, attempt := s.conn, s.attempt
	s.mu.Unlock()
	if c != nil && c.life.Err() == nil {
		return c, nil
	}
	signal(s.hurry)
	select {
	case <-attempt:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-s.life.Done():
		return nil, context.Cause(s.life)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.conn, s.err
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (s *Server) supervise() {
	pauses := duration.Backoff(firstBackoff, longestBackoff)
	for s.life.Err() == nil {
		began := time.Now()
		c, err := s.connect()
		s.publish(c, err)
		if err == nil {
			s.serve(c)
			c.transport.close()
			err = context.Cause(c.life)
			if time.Since(began) > longestBackoff {
				pauses.Reset()
			}
		}
		pause := pauses.NextBackOff()
		if s.life.Err() == nil && pause < longestBackoff/2 { // a server that stays down does not fill the log
			s.log.Warn("tool server unavailable", "error", err)
		}
		if errors.Is(err, oauth.ErrSignedOut) { // trying again only looks in the vault
			pause = min(pause, time.Second)
		}
		select {
		case <-s.life.Done():
		case <-s.hurry:
		case <-time.After(pause):
		}
	}
}

func (s *Server) publish(c *conn, err error) {
	s.mu.Lock()
	s.err = err
	if err == nil {
		s.conn = c
		for uri, sub := range s.subscriptions {
			go c.subscribe(sub.life, uri)
		}
	}
	close(s.attempt)
	s.attempt = make(chan struct{})
	s.mu.Unlock()
	s.changed()
	for _, kind := range []string{"prompts", "resources"} {
		if err == nil && c.peer().offers(kind) {
			s.notify(mcpwire.Message{Method: "notifications/" + kind + "/list_changed"})
		}
	}
}

// serve keeps the list of tools fresh until the connection ends.
func (s *Server) serve(c *conn) {
	for {
		select {
		case <-c.life.Done():
			return
		case <-s.stale:
		case <-time.After(relistInterval):
			s.announced.Add(1)
		}
		if err := s.refreshTools(c.life, c); err != nil && c.life.Err() == nil {
			s.log.Warn("cannot list tools", "error", err)
		}
	}
}

func (s *Server) connect() (*conn, error) {
	ctx, cancel := context.WithTimeoutCause(s.life, startTimeout, fmt.Errorf("it did not start within %v", startTimeout))
	defer cancel()
	if _, err := s.signIn.token(ctx, ""); err != nil {
		return nil, err
	}
	c := newConn(s.life, s.heard)
	if s.spec.URL != "" {
		c.transport = newEndpoint(c, s.name, s.spec, s.signIn)
	} else if err := startProcess(c, s.spec, s.dir, s.log); err != nil {
		c.end(err)
		return nil, err
	}

	err := s.greet(ctx, c)
	if err == nil {
		if c.peer().modern() {
			c.followLists()
		} else if !c.overHTTP() && string(s.capabilities) != "{}" {
			c.turns = newTurns()
		}
		s.announced.Add(1)
		err = s.refreshTools(ctx, c)
	}
	if err == nil {
		c.serving.Store(true)
		return c, nil
	}
	err = errors.New(cmp.Or(context.Cause(c.life), err).Error()) // no call was in doubt, and none was refused
	c.end(err)
	c.transport.close()
	return nil, err
}

// greet finds the server's era. Of a server that speaks both it takes the legacy one, because many
// tools still ask their questions in a way that only a session can carry.
func (s *Server) greet(ctx context.Context, c *conn) error {
	if s.spec.Protocol == mcpwire.Modern {
		return c.discover(ctx)
	}
	err := c.initialize(ctx, cmp.Or(s.spec.Protocol, mcpwire.Legacy), s.capabilities)
	e, overHTTP := c.transport.(*endpoint)
	sessionless := err == nil && overHTTP && *e.session.Load() == ""
	if s.spec.Protocol == "" && (sessionless || refused(err) || errors.Is(err, errNotUnderstood)) && c.discover(ctx) == nil {
		return nil
	}
	if err != nil {
		return err
	}
	return c.beginSession(ctx)
}

// heard takes a notification that belongs to no call.
func (s *Server) heard(m mcpwire.Message) {
	switch m.Method {
	case toolsChanged, "notifications/subscriptions/acknowledged": // a change may have come before it
		s.announced.Add(1)
		signal(s.stale)
	default:
		s.notify(m)
	}
}

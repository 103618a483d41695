// Package catalog joins the upstreams of a config into one set of tools.
package catalog

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/connector/mcpwire"
	"github.com/deed/deed/internal/connector/oauth"
	"github.com/deed/deed/internal/connector/tool"
	"github.com/deed/deed/internal/connector/tool/http"
	"github.com/deed/deed/internal/connector/tool/mcp"
	"github.com/deed/deed/internal/connector/tool/sql"
)

const (
	// openWait is how long a slow upstream may hold up a start or a reload.
	openWait = 3 * time.Second
	// settleWait is how long after its start an upstream is still worth waiting for.
	settleWait = 15 * time.Second
)

// A Catalog is safe for concurrent use.
type Catalog struct {
	dir   string
	vault oauth.Vault
	log   *slog.Logger
	view  atomic.Pointer[view]

	reloading sync.Mutex
	retiring  sync.WaitGroup
	closed    chan struct{}

	mu       sync.Mutex // orders the storing of views
	watchers sync.Map   // of *func(Event)
}

// A view is an unchanging picture of the catalog.
type view struct {
	members map[string]*member
	tools   []tool.Tool
	entries map[string]entry

	instructions []tool.Tool
}

type entry struct {
	tool   tool.Tool
	own    string // the upstream's name for it
	member *member
}

type member struct {
	tool.Upstream
	spec    tool.Spec
	kind    string
	started time.Time
	tried   chan struct{} // closed after the first attempt to reach it
	calls   atomic.Int64
}

// An Event is an MCP notification that belongs to no call. A change of the tools has no Upstream.
type Event struct {
	Upstream string
	mcpwire.Message
}

// Health is the state of one upstream.
type Health struct {
	Name  string
	Kind  string // mcp, sql or http
	Tools int
	Err   error // why it could not be reached when last tried
}

// Open starts the upstreams, whose relative paths begin in dir. One that cannot be reached is no
// error: it shows in Health, and is tried again. OAuth tokens are kept in the vault.
func Open(specs map[string]tool.Spec, dir string, vault oauth.Vault, log *slog.Logger) (*Catalog, error) {
	c := &Catalog{dir: dir, vault: vault, log: log, closed: make(chan struct{})}
	c.view.Store(new(view))
	return c, c.Reload(specs)
}

// Reload applies new specs, or none of them. Upstreams whose spec is unchanged keep running, and the
// others first finish the calls that they have begun.
func (c *Catalog) Reload(specs map[string]tool.Spec) error {
	c.reloading.Lock()
	defer c.reloading.Unlock()
	old, next := c.view.Load().members, map[string]*member{}
	for _, name := range slices.Sorted(maps.Keys(specs)) {
		m, err := old[name], error(nil)
		if m == nil || !reflect.DeepEqual(m.spec, specs[name]) {
			m, err = c.start(name, specs[name])
		}
		if err != nil {
			c.retire(next, old)
			return fmt.Errorf("tools.%s: %w", name, err)
		}
		next[name] = m
	}
	ctx, cancel := context.WithTimeout(context.Background(), openWait)
	defer cancel()
	settle(ctx, next)
	c.rebuild(next)
	c.retire(old, next)
	return nil
}

func (c *Catalog) start(name string, spec tool.Spec) (*member, error) {
	err := spec.Validate()
	if err != nil {
		return nil, err
	}
	m := &member{spec: spec, started: time.Now(), tried: make(chan struct{})}
	tried := sync.OnceFunc(func() { close(m.tried) })
	changed := func() {
		c.rebuild(nil)
		tried()
	}
	switch {
	case spec.MCP != nil:
		m.kind = "mcp"
		m.Upstream = mcp.Open(name, *spec.MCP, c.dir, c.vault, c.log, changed, func(n mcpwire.Message) { c.emit(Event{name, n}) })
	case spec.SQL != nil:
		m.kind = "sql"
		m.Upstream, err = sql.Open(name, *spec.SQL, c.dir, changed)
	default:
		m.kind = "http"
		m.Upstream, err = http.Open(name, *spec.HTTP)
		tried()
	}
	return m, err
}

// retire closes the members that are not kept, each once it is idle or the catalog closes.
func (c *Catalog) retire(members, kept map[string]*member) {
	for name, m := range members {
		if kept[name] == m {
			continue
		}
		c.retiring.Go(func() {
			defer m.Close()
			for idle := false; !idle; idle = m.calls.Load() == 0 {
				select {
				case <-c.closed:
					return
				case <-time.After(100 * time.Millisecond):
				}
			}
		})
	}
}

// Close ends every upstream, and the calls still running on them.
func (c *Catalog) Close() {
	c.reloading.Lock()
	defer c.reloading.Unlock()
	select {
	case <-c.closed:
	default:
		close(c.closed)
		c.retire(c.view.Load().members, nil)
		c.retiring.Wait()
	}
}

// rebuild stores a new view of members, or of the present ones when that is nil.
func (c *Catalog) rebuild(members map[string]*member) {
	c.mu.Lock()
	old := c.view.Load()
	if members == nil {
		members = old.members
	}
	v := &view{members: members, entries: map[string]entry{}}
	var origins []Origin
	for _, upstream := range slices.Sorted(maps.Keys(members)) {
		instructions, reached := instructionsOf(upstream, members[upstream])
		if reached {
			v.instructions = append(v.instructions, instructions)
		}
		for _, tool := range members[upstream].Tools() {
			v.tools, origins = append(v.tools, tool), append(origins, Origin{upstream, tool.Name})
		}
	}
	for i, name := range v.names(origins) {
		v.tools[i].Name, v.tools[i].Upstream = name, origins[i].Upstream
		v.entries[name] = entry{v.tools[i], origins[i].Name, members[origins[i].Upstream]}
	}
	v.addContent()
	c.view.Store(v)
	c.mu.Unlock()
	if !slices.EqualFunc(old.definitions(), v.definitions(), func(a, b tool.Tool) bool { return a.Name == b.Name && bytes.Equal(a.Definition, b.Definition) }) {
		c.emit(Event{Message: mcpwire.Message{Method: "notifications/tools/list_changed"}})
	}
}

// Watch calls f, which must not block, with each event until stop is called.
func (c *Catalog) Watch(f func(Event)) (stop func()) {
	c.watchers.Store(&f, nil)
	return func() { c.watchers.Delete(&f) }
}

func (c *Catalog) emit(e Event) {
	for f := range c.watchers.Range {
		(*f.(*func(Event)))(e)
	}
}

// Settle waits a while for upstreams that have only just been started.
func (c *Catalog) Settle(ctx context.Context) { settle(ctx, c.view.Load().members) }

func settle(ctx context.Context, members map[string]*member) {
	for _, m := range members {
		select {
		case <-m.tried:
		case <-ctx.Done():
		case <-time.After(settleWait - time.Since(m.started)):
		}
	}
}

// Tools returns every tool, by upstream and then in the upstream's order. Callers must not change it.
func (c *Catalog) Tools() []tool.Tool { return c.view.Load().tools }

// Lookup finds a tool by the name it is offered under, or by its [ContentTool] name. It does no I/O.
func (c *Catalog) Lookup(name string) (tool.Tool, bool) {
	e, ok := c.view.Load().entries[name]
	return e.tool, ok
}

// Call executes a tool once.
func (c *Catalog) Call(ctx context.Context, name string, arguments jsontext.Value) tool.Result {
	return c.Use(name, func(upstream tool.Upstream, own string) tool.Result {
		return upstream.Call(ctx, own, arguments)
	})
}

// Use lends call a tool's upstream and the name that it has there, for calls that need more than
// [tool.Upstream] offers.
func (c *Catalog) Use(name string, call func(upstream tool.Upstream, own string) tool.Result) tool.Result {
	e, ok := c.view.Load().entries[name]
	if !ok {
		return tool.Failed("there is no tool named %s", name)
	}
	e.member.calls.Add(1)
	defer e.member.calls.Add(-1)
	if e.tool.Needs != nil {
		return call(mcp.Content{Server: e.member.Upstream.(*mcp.Server)}, e.own)
	}
	return call(e.member.Upstream, e.own)
}

// Servers returns the MCP upstreams by name.
func (c *Catalog) Servers() map[string]*mcp.Server {
	servers := map[string]*mcp.Server{}
	for name, m := range c.view.Load().members {
		if server, ok := m.Upstream.(*mcp.Server); ok {
			servers[name] = server
		}
	}
	return servers
}

// Health returns the state of each upstream, by name. It does no I/O.
func (c *Catalog) Health() []Health {
	members := c.view.Load().members
	var all []Health
	for _, name := range slices.Sorted(maps.Keys(members)) {
		m := members[name]
		all = append(all, Health{name, m.kind, len(m.Tools()), m.Health()})
	}
	return all
}

package mcp

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/deed/deed/internal/connector/mcpwire"
	"github.com/deed/deed/internal/connector/tool"
)

// agentOf returns whom a call is made for. One that is for no agent gets a name that no key can take, so
// that what the server says of it reaches nobody.
func agentOf(ctx context.Context) string { return cmp.Or(tool.AgentOf(ctx), "(nobody)") }

// An audience is whom a connection has served. A log message that comes on no call's own stream may be
// about any call ever made on the connection, even one that ended long ago. So it is passed on only
// as long as all of those were one agent's.
type audience struct {
	mu      sync.Mutex
	agent   string
	notify  func(mcpwire.Message)
	several bool
}

func (a *audience) add(c Client) {
	if c.Agent == "" {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.several = a.several || a.agent != "" && a.agent != c.Agent
	a.agent = c.Agent
	if c.NotifyAgent != nil {
		a.notify = c.NotifyAgent
	}
}

// tell passes a message on with one of the running calls if it can, and otherwise apart from them.
func (a *audience) tell(m mcpwire.Message, running []*call) {
	a.mu.Lock()
	agent, notify, several := a.agent, a.notify, a.several
	a.mu.Unlock()
	if several {
		return
	}
	own := slices.DeleteFunc(running, func(k *call) bool { return k.Agent != agent || k.Notify == nil })
	if k := soleAudience(own); k != nil {
		k.notify(m)
	} else if notify != nil {
		notify(m)
	}
}

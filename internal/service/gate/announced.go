package gate

import (
	"context"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/storage/ledger"
)

// A hook announces a call before its client sends it to the MCP gateway. The call is decided then, as
// the gateway will see it, and the gateway joins that action to execute it.

// A Gateway knows its tools under the names that clients give them.
type Gateway interface {
	// Expect returns a request as the gateway will make it, or false if the call is bound elsewhere.
	Expect(agent string, req api.ActionRequest) (api.ActionRequest, bool)
}

// UseGateway gives the gate its gateway, before the first call.
func (g *Gate) UseGateway(gateway Gateway) { g.gateway = gateway }

// announce returns an agent's request as it is to be decided, and how it was seen.
func (g *Gate) announce(c auth.Caller, req api.ActionRequest) (api.ActionRequest, Sighting) {
	if g.gateway == nil || normalize(&req) != nil {
		return req, Sighting{}
	}
	req, announced := g.gateway.Expect(c.Name, req)
	if announced {
		g.announcers.Store(c.Name, true)
	}
	return req, Sighting{announced: announced}
}

// announces reports whether an agent has announced a call on this node. No other's need be looked for.
func (g *Gate) announces(agent string) bool {
	_, ok := g.announcers.Load(agent)
	return ok
}

func (g *Gate) announcedTag(call evidence.Tag) evidence.Tag {
	return g.ledger.Key().Tag("announced", string(call))
}

// findAnnounced returns the chain of the action that waits for the gateway to execute a call, or nil. It
// takes the newest, since the user may have refused the earlier ones at the client's own prompt.
func (g *Gate) findAnnounced(tx *ledger.Tx, call evidence.Tag) ([]evidence.Entry, error) {
	ids, err := tx.KnownBy(g.announcedTag(call), tx.Now.Add(-joinWindow), tx.Now, "")
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		a, err := tx.Action(id)
		if err != nil {
			return nil, err
		}
		if a.Execution == evidence.ExecutionRunning && a.Via == evidence.ViaAgent {
			return tx.Chain(id)
		}
	}
	return nil, nil
}

// Withdraw ends the action that was announced for a call, if the gateway has answered that call without
// deciding it. Otherwise the hook would report that answer as a second effect.
func (g *Gate) Withdraw(ctx context.Context, c auth.Caller, call evidence.Tag) {
	if !g.announces(c.Name) {
		return
	}
	unsent := newResult(api.Result{Status: evidence.ExecutionError, Output: jsondoc.Encode("The gateway did not send the call.")})
	err := g.ledger.Append(context.WithoutCancel(ctx), func(tx *ledger.Tx) error {
		chain, err := g.findAnnounced(tx, call)
		if chain != nil {
			tx.Add(unsent.reported(chain))
		}
		return err
	})
	if err != nil {
		g.log.Error("cannot end the action of a call that was not sent", "error", err)
	}
}

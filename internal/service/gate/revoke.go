package gate

import (
	"context"
	"errors"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/problem"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/storage/store"
)

// Every decision reads the revocations inside its own transaction, so each of these holds for the
// very next call, on every node. Revoking twice changes nothing.

// RevokeRun withdraws a run's contract for good, and ends its holds.
func (g *Gate) RevokeRun(ctx context.Context, c auth.Caller, id string, note api.Note) (api.Run, error) {
	if err := c.May(auth.Administer); err != nil {
		return api.Run{}, err
	}
	return g.changeRun(ctx, c, id, func(tx *ledger.Tx, run action.Run) error {
		actions, err := holdsOfRun(tx, id)
		if err == nil && !run.Revoked {
			endHolds(tx, actions)
			tx.Add(ledger.Draft{Stream: id, Body: evidence.RunRevoked{By: c.Name}, Payloads: ledger.Note(note.Note), Request: c.Request()})
		}
		return err
	})
}

// RevokeAgent denies all of an agent's calls until it is restored, and ends its holds. It can still
// report results.
func (g *Gate) RevokeAgent(ctx context.Context, c auth.Caller, name string, note api.Note) (api.Agent, error) {
	return g.setRevoked(ctx, c, name, note, evidence.AgentRevoked{By: c.Name, Agent: name})
}

// RestoreAgent ends an agent's revocation.
func (g *Gate) RestoreAgent(ctx context.Context, c auth.Caller, name string, note api.Note) (api.Agent, error) {
	return g.setRevoked(ctx, c, name, note, evidence.AgentRestored{By: c.Name, Agent: name})
}

func (g *Gate) setRevoked(ctx context.Context, c auth.Caller, name string, note api.Note, body evidence.Body) (api.Agent, error) {
	if err := c.May(auth.Administer); err != nil {
		return api.Agent{}, err
	}
	_, revoke := body.(evidence.AgentRevoked)
	err := c.Once(ctx, g.ledger, func(tx *ledger.Tx) error {
		agent, err := tx.Agent(name)
		if errors.Is(err, store.ErrNotFound) {
			// Accepting a mistyped name would report an agent as stopped while it goes on acting.
			return problem.Named(err, "agent", name)
		}
		if err != nil || agent.Revoked.IsZero() != revoke {
			return err
		}
		tx.Add(ledger.Draft{Stream: evidence.AgentStream(name), Body: body, Payloads: ledger.Note(note.Note), Request: c.Request()})
		return endHoldsOfAgent(tx, name) // no approval lasts through a stop
	})
	if err != nil {
		return api.Agent{}, err
	}
	agent, err := g.store.Read(ctx).Agent(name)
	return api.Agent{Name: agent.Name, Revoked: agent.Revoked}, err
}

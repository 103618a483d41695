package gate

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/storage/ledger"
)

// sweepTimeout ends a round of Sweep whose database has stopped answering.
const sweepTimeout = time.Minute

// Sweep marks lost calls, and follows other nodes' reloads, at an interval until ctx ends.
func (g *Gate) Sweep(ctx context.Context, interval time.Duration) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	failing := false
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		round, cancel := context.WithTimeout(ctx, sweepTimeout)
		err := errors.Join(g.followPolicy(round), g.MarkInterrupted(round), g.MarkOverdue(round))
		cancel()
		if err != nil && !failing && ctx.Err() == nil {
			g.log.Error("cannot keep up with the ledger", "error", err)
		}
		failing = err != nil
	}
}

// MarkInterrupted marks untracked calls as unknown at once, where no other node can be executing them.
func (g *Gate) MarkInterrupted(ctx context.Context) error {
	if g.store.Shared() {
		return nil
	}
	running, err := g.store.Read(ctx).Executing()
	if err != nil {
		return err
	}
	return g.markLost(ctx, slices.DeleteFunc(running, g.tracks))
}

// MarkOverdue marks as unknown the allowed calls whose results are late, which starts their read-back.
func (g *Gate) MarkOverdue(ctx context.Context) error {
	const page = 500
	var last []string
	for {
		overdue, err := g.store.Read(ctx).Overdue(g.ledger.Now(), page)
		if err == nil {
			err = g.markLost(ctx, overdue)
		}
		if err != nil || len(overdue) < page || slices.Equal(overdue, last) {
			return err
		}
		last = overdue
	}
}

// ownersTurn is how long an overdue call is left to the node that executes it, which alone knows that it does.
const ownersTurn = 2 * time.Second

func (g *Gate) markLost(ctx context.Context, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	return g.ledger.Append(ctx, func(tx *ledger.Tx) error {
		for _, id := range ids {
			a, err := tx.Action(id)
			if err != nil {
				return err
			}
			mayBeAnothers := g.store.Shared() && a.Via == evidence.ViaDeed && !g.tracks(id) && tx.Now.Before(a.Due.Add(ownersTurn))
			if a.Execution != evidence.ExecutionRunning || mayBeAnothers {
				continue
			}
			chain, err := tx.Chain(id)
			if err != nil {
				return err
			}
			tx.Add(ledger.Draft{Stream: a.ID, Body: evidence.Lost{Executing: g.tracks(id), InDoubt: unrepeatable(chain)}})
		}
		return nil
	})
}

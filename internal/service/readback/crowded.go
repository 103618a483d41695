package readback

import (
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/deed/deed/internal/core/outcome/ruling"
)

// Sharing many records among many calls takes processor time, and dozens of workers doing so at once would
// keep decisions waiting for a processor. So such rounds take turns, on half of the processors.

// crowded is how many records make a round take turns.
const crowded = 4

func newTurns() *semaphore.Weighted {
	return semaphore.NewWeighted(int64(max(1, runtime.GOMAXPROCS(0)/2)))
}

// takeTurn waits for a turn if the round needs one. It must be followed by [round.endTurn].
func (r *round) takeTurn(ctx context.Context, turns *semaphore.Weighted) error {
	if !slices.ContainsFunc(r.observations, func(o ruling.Observation) bool { return len(o.Records) >= crowded }) {
		return nil
	}
	err := turns.Acquire(ctx, 1)
	if err == nil {
		r.turn = turns
	}
	return err
}

// endTurn also comes before a round waits for a source, which must hold up no other.
func (r *round) endTurn() {
	if r.turn != nil {
		r.turn.Release(1)
		r.turn = nil
	}
}

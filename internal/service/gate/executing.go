package gate

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/footprint"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/storage/store"
)

// A node tracks each call that it executes, from the allow until Finish returns. The ledger may show
// a call as running that this node does not track. Either another node is executing that call, or
// its reply is lost and nobody has noticed yet, so the same call must not simply run again.

// untrackedTimeout is how long a call waits for the same call on other nodes to end.
const untrackedTimeout = 20 * time.Second

// hangUpDelay is how long a call waits for the same call on this node, whose client may have left a
// moment ago: a repeat can arrive before the hang-up that led to it is noticed.
const hangUpDelay = 250 * time.Millisecond

// errOverlap means that the call must wait for the calls that it may repeat, and then be decided again.
var errOverlap = errors.New("the same call is running")

// ErrMissed means that nothing was decided, because the call has turned out to repeat one whose reply
// was missed. [Gate.MissedReplies] now has that reply.
var ErrMissed = errors.New("the reply to the same call was missed")

// track happens inside the transaction, so that no later change finds the call untracked.
func (d *decision) track() { d.gate.executing.Store(d.chain[0].Stream, d) }

// untrack undoes track for an attempt that was not acknowledged.
func (d *decision) untrack() {
	if d != nil && d.allowed {
		d.gate.executing.CompareAndDelete(d.chain[0].Stream, d)
	}
}

func (g *Gate) tracks(id string) bool {
	_, ok := g.executing.Load(id)
	return ok
}

// findOverlap sets the calls under way that this one could repeat. Once it has waited, those that
// began later do not count: they ran beside it.
func (d *decision) findOverlap() error {
	if d.via != evidence.ViaDeed || d.facts.Footprint.Operation == footprint.Read {
		return nil
	}
	var tracked []string
	for _, a := range d.repeats.Executing {
		if d.gate.tracks(a.ID) {
			tracked = append(tracked, a.ID)
		} else if d.seen.awaited == nil || slices.Contains(d.seen.awaited, a.ID) {
			d.untracked = append(d.untracked, a.ID)
		}
	}
	if d.seen.awaited != nil {
		return nil
	}
	if d.caller.Request().Key == "" {
		d.beside = append(tracked, d.gate.writes.actions(d.tag)...)
	}
	waits := len(d.beside) > 0 || d.untracked != nil && d.gate.store.Shared()
	if waits && d.settings.Policy.Contract(d.caller.Name, nil, d.now).Mode == evidence.Enforce {
		return errOverlap
	}
	return nil
}

// awaitOverlap waits for the calls that an attempt found under way, and returns them. Its error is
// [ErrMissed] if the reply to one of them answers this call.
func (g *Gate) awaitOverlap(ctx context.Context, d *decision) ([]string, error) {
	g.awaitEnd(ctx, d.beside, hangUpDelay)
	if g.store.Shared() {
		g.awaitEnd(ctx, d.untracked, untrackedTimeout)
	}
	awaited := slices.Concat(d.beside, d.untracked)
	if d.caller.Request().Key != "" {
		return awaited, nil
	}
	return awaited, g.confirmDelivered(ctx, d.caller, d.tag, awaited)
}

// confirmDelivered fails if one of the actions has a missed reply, unless it has ended without success.
func (g *Gate) confirmDelivered(ctx context.Context, c auth.Caller, call evidence.Tag, ids []string) error {
	notes, err := g.MissedReplies(ctx, c, "", call)
	if err != nil {
		return err
	}
	for _, note := range notes {
		if note.State != store.Missed || !slices.Contains(ids, note.Action) {
			continue
		}
		a, err := g.store.Read(ctx).Action(note.Action)
		if err != nil {
			return err
		}
		if a.Execution == evidence.ExecutionRunning || a.Execution == evidence.ExecutionOK {
			return ErrMissed
		}
	}
	return nil
}

// awaitEnd returns once the actions have ended, or it has waited long enough.
func (g *Gate) awaitEnd(ctx context.Context, ids []string, timeout time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for _, id := range ids {
		// After an error the action is still counted as running, which is the safe side.
		_ = g.ledger.Await(ctx, id, func() (bool, error) {
			a, err := g.store.Read(ctx).Action(id)
			return a.Execution != evidence.ExecutionRunning, err
		})
	}
}

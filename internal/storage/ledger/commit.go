package ledger

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"

	"github.com/deed/deed/internal/core/merkle"
	"github.com/deed/deed/internal/storage/store"
)

// A change is one call of Append.
type change struct {
	ctx       context.Context
	needs     store.Needs
	apply     func(*Tx) error
	followers []Follower
	done      chan error
	// The writer claims a change to start it, and a caller whose context has ended to withdraw it.
	claimed atomic.Bool

	// Owned by the writer.
	started      bool
	err          error                 // of the latest run of apply
	beforeAnswer func(context.Context) // likewise
}

// A batch is one transaction, shared by the changes that were queued together.
type batch struct {
	ledger  *Ledger
	tx      *store.Tx
	tree    *merkle.Tree
	first   int64 // the index of its first event
	signer  *Signer
	time    time.Time
	streams []string // of its events
	jobs    []river.InsertManyParams
}

// abortError wraps the error of a change that left the transaction unusable.
type abortError struct{ error }

func (e abortError) Unwrap() error { return e.error }

// maxSilence is how long PostgreSQL may take over one round trip, the wait for the head included.
// After a failover, a connection may be neither answered nor closed.
const maxSilence = 10 * time.Second

// write is the commit loop. Its design follows from what Append promises.
//
//  1. A change must see every change before it, and each event takes the next index in one tree. So
//     changes run one at a time. Within a process, only this goroutine runs them. Between processes,
//     each transaction begins by locking the row that holds the head of the log (see locked).
//
//  2. A change is answered only once it is durable, and a sync costs far more than a change does. So
//     the loop takes all that was queued during the previous commit, up to maxBatch, and runs it in
//     one transaction, with one signed checkpoint and one sync. It never waits for a batch to fill:
//     a lone change commits at once, and batches grow only as the load does. The exception is a node
//     that would be waiting for the head anyway (see turns).
//
//  3. Changes that share a transaction must not share a failure. One that fails before it has written
//     anything leaves no trace, and the batch goes on (see batch.run). One that fails later has left
//     rows that only a rollback removes, and that removes the whole batch. Then settle commits each
//     half of the batch by itself, in order, and so on until the failing change is alone. One such
//     change among n costs about 2·log₂(n) more transactions. This is why a change may run more than
//     once, and why no caller is answered before its batch has ended.
//
//  4. The checkpoint signs the whole tree, so building on a head vouches for it. A head that this
//     process did not write is therefore checked first: its signature, and that it extends the last
//     head that the process knew. The leaves in between show that, or else a proof (see trust).
//
//  5. An error from COMMIT does not show that nothing was committed, since only the reply may have
//     been lost. Locking the head again waits until that transaction has ended either way. If the
//     stored tree then has the batch's root at the batch's size, the batch is in the log, and its
//     changes succeed (see confirm). Otherwise they fail with [ErrUnavailable].
//
//  6. Only after a commit does the process trust the new head, take up a rotated key and wake those
//     who wait for the batch's streams. Nobody learns of an event that could still be rolled back.
func (l *Ledger) write() {
	defer close(l.committed)
	for first := range l.queue {
		changes := l.turns.gather(first, l.queue)
		l.settle(changes)
	}
}

// settle commits changes and answers each. One that aborts the transaction fails alone.
func (l *Ledger) settle(changes []*change) {
	err := l.commit(changes)
	l.turns.end(len(changes) + len(l.queue))
	if cause, ok := errors.AsType[abortError](err); ok {
		if len(changes) > 1 {
			l.settle(changes[:len(changes)/2])
			l.settle(changes[len(changes)/2:])
		} else {
			changes[0].done <- cause.error
		}
		return
	}
	for _, c := range changes {
		if err != nil {
			c.err = fmt.Errorf("%w: %w", ErrUnavailable, err)
		}
		c.done <- c.err
	}
}

// locked runs use in a transaction that holds the head of the log.
func (l *Ledger) locked(needs store.Needs, use func(context.Context, *store.Tx, store.Head) error) error {
	ctx, progress := context.Background(), func() {} // no caller may cancel the others' writes
	if l.store.Shared() {
		var cancel context.CancelCauseFunc
		ctx, cancel = context.WithCancelCause(ctx)
		defer cancel(nil)
		watchdog := time.AfterFunc(maxSilence, func() { cancel(fmt.Errorf("the database did not answer for %v", maxSilence)) })
		defer watchdog.Stop()
		progress = func() { watchdog.Reset(maxSilence) }
	}
	tx, head, err := l.store.BeginFor(ctx, needs)
	if err == nil {
		l.turns.begin(tx.Contended())
		defer tx.Rollback()
		tx.OnProgress(progress)
		err = use(ctx, tx, head)
	}
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

func (l *Ledger) commit(changes []*change) error {
	var b *batch
	var next store.Head
	var needs store.Needs
	for _, c := range changes {
		needs.Add(c.needs)
	}
	err := l.locked(needs, func(ctx context.Context, tx *store.Tx, head store.Head) (err error) {
		if b, err = l.newBatch(tx, head); err != nil {
			return err
		}
		for _, c := range changes {
			if err := b.run(c); err != nil {
				return err
			}
		}
		if b.tree.Size == head.Size && len(b.jobs) == 0 {
			return nil
		}
		if next, err = b.seal(ctx); err != nil {
			return err
		}
		err = tx.Commit(next)
		if errors.Is(err, store.ErrUnwritten) {
			return abortError{fmt.Errorf("%w: %w", ErrUnavailable, err)}
		}
		return err
	})
	if err != nil && !errors.Is(err, store.ErrUnwritten) && next.Checkpoint != nil && l.confirm(b) {
		err = nil
	}
	if errors.Is(err, ErrUnavailable) || next.Checkpoint != nil {
		l.lastWrite.Store(&attempt{err, time.Now()})
	}
	if err != nil || next.Checkpoint == nil {
		return err
	}
	l.accept(next)
	l.key.use(b.signer)
	l.watchers.wake(b.streams)
	select {
	case l.committed <- struct{}{}:
	default:
	}
	return nil
}

// confirm reports whether a batch was committed although an error came back. It ends with a commit
// of its own, whose success shows that everything before it is durable, on replicas too.
func (l *Ledger) confirm(b *batch) bool {
	confirmed := false
	err := l.locked(store.Needs{}, func(_ context.Context, tx *store.Tx, head store.Head) error {
		if b.tree.Size == b.first || head.Size < b.tree.Size {
			return nil
		}
		stored, err := merkle.ReadTree(b.tree.Size, tx.Reader)
		if err != nil || stored.Checkpoint() != b.tree.Checkpoint() {
			return err
		}
		confirmed = true
		return tx.Commit(head)
	})
	return confirmed && err == nil
}

func (l *Ledger) newBatch(tx *store.Tx, head store.Head) (*batch, error) {
	t, err := l.trust(tx, head)
	if err != nil {
		return nil, err
	}
	return &batch{ledger: l, tx: tx, tree: t, first: head.Size, signer: l.key.Signer(), time: head.Time}, nil
}

// seal enqueues the batch's jobs, and signs the head that it leads to.
func (b *batch) seal(ctx context.Context) (head store.Head, err error) {
	if err := b.enqueueJobs(ctx); err != nil {
		return head, err
	}
	head = store.Head{Size: b.tree.Size, Time: b.time, Frontier: b.tree.Frontier}
	head.Checkpoint, err = b.tree.Checkpoint().Sign(b.signer)
	return head, err
}

func (b *batch) enqueueJobs(ctx context.Context) error {
	if len(b.jobs) == 0 {
		return nil
	}
	tx, err := b.tx.SQL()
	if err == nil {
		_, err = b.ledger.jobs.InsertManyTx(ctx, tx, b.jobs)
	}
	return err
}

// run gives a change its own instant, later than any before it, whatever this node's clock says.
func (b *batch) run(c *change) error {
	c.started = c.started || c.ctx.Err() == nil && c.claimed.CompareAndSwap(false, true)
	if !c.started {
		c.err = c.ctx.Err()
		return nil
	}
	now := b.ledger.clock().UTC().Truncate(time.Microsecond)
	if !now.After(b.time) {
		now = b.time.Add(time.Microsecond)
	}
	tx := &Tx{Tx: b.tx, Now: now, batch: b, followers: c.followers}
	c.err = tx.run(c.apply)
	c.beforeAnswer = tx.beforeAnswer
	switch failure := cmp.Or(tx.err, b.tx.Failure()); {
	case failure != nil:
		return abortError{fmt.Errorf("%w: %w", ErrUnavailable, failure)}
	case c.err != nil && tx.wrote:
		return abortError{c.err}
	}
	return nil
}

// run keeps a panic in one change from taking the writer down.
func (tx *Tx) run(apply func(*Tx) error) error {
	defer func() {
		if p := recover(); p != nil {
			tx.err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	return apply(tx)
}

// trust returns the tree to build on. A head that this process did not write must be signed and
// extend the last one it knows, so the key never signs over an altered or rolled-back store.
func (l *Ledger) trust(tx *store.Tx, head store.Head) (*merkle.Tree, error) {
	t, err := merkle.NewTree(head.Size, head.Frontier)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", store.ErrCorrupt, err)
	}
	known := l.trusted
	if head.Size == known.Size && slices.Equal(head.Frontier, known.Frontier) && bytes.Equal(head.Checkpoint, known.Checkpoint) {
		return t, nil
	}
	if head.Size < max(known.Size, 1) {
		return nil, fmt.Errorf("%w: it has gone back from %d events to %d", ErrForeign, known.Size, head.Size)
	}
	signed, _, err := l.key.Open(head.Checkpoint)
	if err != nil {
		return nil, err
	}
	if signed != t.Checkpoint() {
		return nil, fmt.Errorf("%w: its head is not the one that was signed", store.ErrCorrupt)
	}
	if known.Size > 0 && !tx.Extends(known) {
		old := (&merkle.Tree{Size: known.Size, Frontier: known.Frontier}).Checkpoint()
		proof, err := merkle.ProveConsistency(old.Size, signed.Size, tx.Reader)
		if err != nil {
			return nil, err
		}
		if !signed.Extends(old, proof) {
			return nil, fmt.Errorf("%w: its first %d events have changed", ErrForeign, old.Size)
		}
	}
	l.accept(head)
	return t, nil
}

func (l *Ledger) accept(head store.Head) {
	l.trusted = head
	l.latest.Store(&head.Time)
}

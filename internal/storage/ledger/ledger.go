// Package ledger appends events to the signed log, and proves what is in it.
//
// All writing goes through [Ledger.Append]. Whatever is queued is written in one transaction, which
// locks the head of the log, stores events, updates the state, enqueues jobs and stores a newly
// signed checkpoint. So a batch costs one signature and one sync, and there is no unsigned tail.
// The index follows soon after.
package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/storage/store"
)

var (
	// ErrUnavailable means that a change was not acknowledged. It may still have been recorded, if
	// the commit's reply was lost.
	ErrUnavailable = errors.New("the ledger cannot be written")
	// ErrBusy means that a change was turned away unwritten because too many are queued.
	ErrBusy = fmt.Errorf("%w: too many changes are waiting", ErrUnavailable)
	// ErrClosed means that a change came after Close.
	ErrClosed = fmt.Errorf("%w: it is closed", ErrUnavailable)
	// ErrForeign means that the store holds a log which the key did not sign, or an older state of it.
	ErrForeign = errors.New("the database does not hold this key's log")
)

const (
	maxQueued = 4096
	maxBatch  = 256
)

// A Ledger is an open log. It is safe for concurrent use, and other processes may append to the
// same store.
type Ledger struct {
	store    *store.Store
	key      *Key
	clock    func() time.Time
	jobs     *river.Client[*sql.Tx] // for inserting only
	watchers watchers

	latest    atomic.Pointer[time.Time] // of the trusted head
	lastWrite atomic.Pointer[attempt]

	mu        sync.RWMutex // guards followers and closed, and is held while sending to queue
	followers []Follower
	closed    bool
	queue     chan *change
	closing   chan struct{}
	stopped   chan struct{}
	committed chan struct{} // holds a value while the index may be behind

	// Owned by the writer goroutine.
	trusted store.Head // the last head that this process wrote or verified
	turns   turns
}

// A Follower sees each event that this process adds, after the state has, and may enqueue
// jobs for it in the same transaction.
type Follower func(*Tx, evidence.Entry) error

// Open starts writing to a store, beginning the log if the store is empty.
func Open(ctx context.Context, s *store.Store, key *Key, clock func() time.Time) (*Ledger, error) {
	jobs, err := river.NewClient(s.Jobs(), &river.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return nil, err
	}
	s.UseKey(key)
	l := &Ledger{
		store: s, key: key, clock: clock, jobs: jobs,
		queue: make(chan *change, maxQueued), closing: make(chan struct{}), stopped: make(chan struct{}),
		committed: make(chan struct{}, 1),
	}
	l.committed <- struct{}{} // the last process may have been killed
	go l.write()
	go l.index()
	err = l.Append(ctx, func(tx *Tx) error {
		if tx.batch.tree.Size == 0 {
			tx.Add(Draft{Stream: evidence.LogStream, Body: evidence.LogStarted{Key: key.Public()}})
		}
		return nil
	})
	if err != nil {
		l.Close()
		return nil, err
	}
	_ = l.noteLineage(ctx) // the key file may be read-only, and serves as it is
	return l, nil
}

// Append runs apply inside the ledger's transaction, and returns once what it added is durable and
// signed. Calls run one at a time across all processes, so what apply reads still holds when its
// events are recorded. It must be quick, do no other I/O, and be safe to run again, because it is
// when another change aborts their shared transaction.
//
// If apply fails, nothing it added is kept and its error is returned. Once apply has started,
// cancelling ctx has no effect.
func (l *Ledger) Append(ctx context.Context, apply func(*Tx) error) error {
	return l.AppendFor(ctx, store.Needs{}, apply)
}

// AppendFor is [Ledger.Append] for a change that can say what it will read, which spares it round trips.
func (l *Ledger) AppendFor(ctx context.Context, needs store.Needs, apply func(*Tx) error) error {
	c := &change{ctx: ctx, needs: needs, apply: apply, done: make(chan error, 1)}
	if err := l.enqueue(c); err != nil {
		return err
	}
	var err error
	select {
	case err = <-c.done:
	case <-ctx.Done():
		if c.claimed.CompareAndSwap(false, true) {
			return ctx.Err()
		}
		err = <-c.done
	}
	if err == nil && c.beforeAnswer != nil {
		c.beforeAnswer(ctx)
	}
	return err
}

func (l *Ledger) enqueue(c *change) error {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if l.closed {
		return ErrClosed
	}
	c.followers = l.followers
	select {
	case l.queue <- c:
		return nil
	default:
		return ErrBusy
	}
}

// Follow registers a follower of the changes appended from now on.
func (l *Ledger) Follow(f Follower) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.followers = append(l.followers, f)
}

// Store returns the store, for reading.
func (l *Ledger) Store() *store.Store { return l.store }

// Key returns the log's key.
func (l *Ledger) Key() *Key { return l.key }

// Now reads the ledger's clock, which is never behind the last event that this process knows of.
func (l *Ledger) Now() time.Time {
	now := l.clock()
	if latest := l.latest.Load(); latest != nil && latest.After(now) {
		return *latest
	}
	return now
}

// An attempt is how a batch that had something to write ended.
type attempt struct {
	err  error
	time time.Time
}

// failureMemory lets a node that is sent nothing because it is failing be tried again.
const failureMemory = 5 * time.Second

// Failing returns the error of the latest write, if that failed a moment ago. A full disk shows in
// no other way.
func (l *Ledger) Failing() error {
	if last := l.lastWrite.Load(); last != nil && time.Since(last.time) < failureMemory {
		return last.err
	}
	return nil
}

// Close writes what is queued, indexes it and stops. It leaves the store open.
func (l *Ledger) Close() {
	l.mu.Lock()
	if !l.closed {
		l.closed = true
		close(l.queue)
		close(l.closing)
	}
	l.mu.Unlock()
	<-l.stopped
}

// indexDelay lets events gather before they are indexed. Most actions have ended by then, so their
// rows are written once. A reader of the index does not wait it out.
const indexDelay = 200 * time.Millisecond

// indexTimeout bounds one round. The next goes on from where it ended.
const indexTimeout = 30 * time.Second

// index keeps the store's index close behind the log, until the writer has stopped.
func (l *Ledger) index() {
	defer close(l.stopped)
	for range l.committed {
		select {
		case <-time.After(indexDelay):
		case <-l.closing:
		}
		ctx, cancel := context.WithTimeout(context.Background(), indexTimeout)
		_ = l.store.CatchUp(ctx) // the next commit or reader tries again, and a reader is given the error
		cancel()
	}
}

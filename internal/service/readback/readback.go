// Package readback reads the systems of record after a call and records what they show. It also
// verifies actions again, and reconciles sources with the ledger.
package readback

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/riverqueue/river"
	"golang.org/x/sync/semaphore"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/connector/source"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/outcome"
	"github.com/deed/deed/internal/core/outcome/ruling"
	"github.com/deed/deed/internal/core/policy"
	"github.com/deed/deed/internal/core/replay"
	"github.com/deed/deed/internal/service/deriver"
	"github.com/deed/deed/internal/storage/jobs"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/storage/store"
)

const (
	workersPerQueue = 64
	// maxAttempts counts only crashes: a job that fails is snoozed, so that no action stays pending for good.
	maxAttempts  = 10_000
	failurePause = 2 * time.Second
)

// A Service is safe for concurrent use, and any number of nodes may run one on the same ledger.
type Service struct {
	ledger  *ledger.Ledger
	policy  atomic.Pointer[policy.Policy] // the current one; an action is always checked under its own
	sources *source.Set
	deriver *deriver.Deriver
	runner  *jobs.Runner
	log     *slog.Logger

	policies  sync.Map // evidence.Hash to *policy.Policy
	schedules sync.Map // reconcileJob to *progress
	failures  sync.Map // reconcileJob to Failure
	zones     sync.Map // zoneKey to zone
	origins   sync.Map // originKey to knownOrigin
	forms     forms
	receipts  receipts
	turns     *semaphore.Weighted
}

// New starts to follow the ledger, and gives the runner the jobs that come of it.
func New(l *ledger.Ledger, p *policy.Policy, sources *source.Set, d *deriver.Deriver, runner *jobs.Runner, log *slog.Logger) (*Service, error) {
	s := &Service{ledger: l, sources: sources, deriver: d, runner: runner, log: log, turns: newTurns()}
	jobs.Add(runner, river.WorkFunc(s.work))
	jobs.Add(runner, river.WorkFunc(s.reconcileIfDue))
	if err := errors.Join(runner.Queue(retiredQueue, workersPerQueue), runner.Queue(derivedQueue, workersPerQueue), s.Reload(p)); err != nil {
		return nil, err
	}
	l.Follow(s.follow)
	return s, nil
}

// Reload makes a policy the current one. Work that is pending goes on under the policy it began with.
func (s *Service) Reload(p *policy.Policy) error {
	for _, plan := range p.Outcomes() {
		if err := s.runner.Queue(queueOf(plan), workersPerQueue); err != nil {
			return err
		}
	}
	s.policies.Store(p.Hash(), p)
	s.policy.Store(p)
	return s.schedule()
}

// retiredQueue takes the outcomes of earlier configurations, whose runs may still be open.
const retiredQueue = "readback"

// queueOf gives each combination of sources a queue, so one that hangs holds up only what needs it.
func queueOf(plan *outcome.Plan) string {
	var names []string
	for _, check := range plan.Checks() {
		names = append(names, check.Source())
	}
	slices.Sort(names)
	return jobs.QueueName("readback", slices.Compact(names)...)
}

// A checkJob asks for a ruling on an action. One that follows event After and is not older than Due will do.
type checkJob struct {
	jobs.Punctual `json:"-"`
	Action        string    `json:"action"`
	After         int       `json:"after"`
	Due           time.Time `json:"due"`
	Scheduled     bool      `json:"scheduled,omitempty"` // a recheck, which must not come early
	Last          bool      `json:"last,omitempty"`      // see [outcome.Input]
	Derived       bool      `json:"derived,omitempty"`
}

func (checkJob) Kind() string { return "readback" }

func (j checkJob) doneIn(chain []evidence.Entry) bool {
	return slices.ContainsFunc(chain, func(e evidence.Entry) bool {
		_, ruled := e.Body.(evidence.Ruled)
		return ruled && e.Seq > j.After && !e.Time.Before(j.Due) && !j.Last
	})
}

func (s *Service) enqueue(tx *ledger.Tx, plan *outcome.Plan, job checkJob, delay time.Duration) {
	queue := queueOf(plan)
	if !slices.ContainsFunc(s.policy.Load().Outcomes(), func(current *outcome.Plan) bool { return current == plan || queueOf(current) == queue }) {
		queue = retiredQueue
	}
	tx.Enqueue(job, &river.InsertOpts{Queue: queue, ScheduledAt: time.Now().Add(delay), MaxAttempts: maxAttempts})
}

// follow starts read-back with an action's first result, and again when a later one could change its ruling.
func (s *Service) follow(tx *ledger.Tx, e evidence.Entry) error {
	switch e.Body.(type) {
	case evidence.Reported, evidence.Returned, evidence.Lost:
	default:
		return nil
	}
	a, err := tx.Action(e.Stream)
	if err == nil && a.Derived() {
		return s.followDerived(tx, a, e)
	}
	if err != nil || a.Outcome == evidence.NoOutcome {
		return err
	}
	if a.Outcome == evidence.Pending && !a.Executed.Equal(e.Time) || a.Outcome == evidence.Verified && e.Payload(evidence.PayloadClaim) == nil {
		return nil
	}
	p, err := s.policyOf(tx.Reader, a.Contract)
	if err != nil {
		return err
	}
	plan := p.Outcome(a.Tool)
	if plan == nil {
		return nil
	}
	s.enqueue(tx, plan, checkJob{Action: a.ID, After: e.Seq, Due: e.Time}, plan.FirstCheck())

	chain, err := tx.Chain(a.ID)
	if err != nil || replay.Has[evidence.Planned](chain) {
		return err
	}
	if c, err := ruling.Open(chain, p); err == nil { // an erased action has no records to be found by
		tx.Add(s.planned(c))
	}
	return nil
}

func (s *Service) work(ctx context.Context, job *river.Job[checkJob]) error {
	wait, err := s.attempt(ctx, job.Args, nil)
	if _, ok := errors.AsType[noNews](err); ok {
		err = nil
	}
	switch {
	case errors.Is(err, errOvertaken), errors.Is(err, source.ErrNoTurn), errors.Is(ctx.Err(), context.Canceled):
		return river.JobSnooze(0)
	case err != nil:
		s.log.Warn("read-back failed and will be tried again", "action", job.Args.Action, "error", err)
		return river.JobSnooze(failurePause)
	case wait > 0:
		return river.JobSnooze(wait)
	}
	return nil
}

// policyOf returns the policy that a contract was issued under.
func (s *Service) policyOf(r store.Reader, contract evidence.Hash) (*policy.Policy, error) {
	text, err := r.Document(contract)
	if err != nil {
		return nil, err
	}
	var terms evidence.Contract
	if err := json.Unmarshal(text, &terms); err != nil {
		return nil, err
	}
	if p, ok := s.policies.Load(terms.Policy); ok {
		return p.(*policy.Policy), nil
	}
	if text, err = r.Document(terms.Policy); err != nil {
		return nil, err
	}
	p, err := policy.Load(text)
	if err == nil {
		s.policies.Store(terms.Policy, p)
	}
	return p, err
}

// open reads an action's case. With [ruling.ErrMissing] it still returns the case and the chain.
func (s *Service) open(r store.Reader, id string) (*ruling.Case, []evidence.Entry, error) {
	chain, err := r.Chain(id)
	if err != nil {
		return nil, nil, err
	}
	c, err := s.openChain(r, chain)
	return c, chain, err
}

func (s *Service) openChain(r store.Reader, chain []evidence.Entry) (*ruling.Case, error) {
	p, err := s.policyOf(r, action.Fold(chain).Contract)
	if err != nil {
		return nil, err
	}
	return ruling.Open(chain, p)
}

// A Request is a person's. With an idempotency key it takes effect once.
type Request interface {
	// Request returns what one of the request's events must carry.
	Request() evidence.Request
	// Replayed returns the stream that the request has already changed, or "" if it is new.
	Replayed(*ledger.Tx) (string, error)
}

// Recheck reads an action's sources now, and appends a new ruling. If the reads cannot tell, the
// ruling stays as it was, and Recheck returns a sentence that says why.
func (s *Service) Recheck(ctx context.Context, request Request, action string) (unchanged string, err error) {
	err = s.recheck(ctx, request, action)
	if n, ok := errors.AsType[noNews](err); ok {
		return "It could not be checked again, so the ruling stands: " + n.Message, nil
	}
	return "", err
}

func (s *Service) recheck(ctx context.Context, request Request, action string) error {
	for {
		r := s.ledger.Store().Read(ctx)
		a, err := r.Action(action)
		switch {
		case errors.Is(err, store.ErrNotFound):
			return api.Problemf(http.StatusNotFound, "there is no action %.100q", action)
		case err != nil:
			return err
		case a.Outcome == evidence.NoOutcome && (!a.Derived() || a.Executed.IsZero()):
			return api.Problemf(http.StatusConflict, "there is nothing to check: the call has not run, or no outcome covered its tool")
		case a.Outcome == evidence.Pending:
			return api.Problemf(http.StatusConflict, "the action's first check is still under way; wait for its ruling")
		}
		chain, err := s.chainToRecheck(r, a)
		if errors.Is(err, ruling.ErrMissing) {
			return api.Problemf(http.StatusConflict, "the action's details have been erased, so it cannot be checked again")
		}
		if err == nil {
			_, err = s.attempt(ctx, checkJob{Action: action, After: len(chain) - 1, Derived: a.Derived()}, request)
		}
		if !errors.Is(err, errOvertaken) {
			return err
		}
	}
}

// chainToRecheck returns [ruling.ErrMissing] for an action that has been erased.
func (s *Service) chainToRecheck(r store.Reader, a action.State) ([]evidence.Entry, error) {
	chain, err := r.Chain(a.ID)
	switch {
	case err != nil:
	case a.Derived():
		_, err = ruling.OpenDerived(chain)
	default:
		_, err = s.openChain(r, chain)
	}
	return chain, err
}

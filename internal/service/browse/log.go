package browse

import (
	"errors"
	"slices"
	"time"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/storage/store"
)

// Document returns a recorded policy, contract or tool definition.
func (r Reader) Document(hash evidence.Hash) ([]byte, error) {
	if err := r.oversee(); err != nil {
		return nil, err
	}
	return r.store.Document(hash)
}

// Size returns the number of events in the log, which every checkpoint states.
func (r Reader) Size() (int64, error) {
	head, err := r.store.Head()
	return head.Size, err
}

// A Log describes the log itself.
type Log struct {
	Head      store.Head
	Shared    bool // several servers may use it
	Witnesses []store.Cosigned
}

// Log returns the state of the log.
func (r Reader) Log() (Log, error) {
	if err := r.overseeAll(); err != nil {
		return Log{}, err
	}
	head, errHead := r.store.Head()
	witnesses, errWitnesses := r.store.Cosigned()
	return Log{head, r.service.ledger.Store().Shared(), witnesses}, errors.Join(errHead, errWitnesses)
}

// AllStreams stands for the whole log in [Reader.Events].
const AllStreams = ""

// Events returns up to limit of a stream's last events before a leaf, in order and without payloads.
func (r Reader) Events(stream string, before int64, limit int) (entries []evidence.Entry, err error) {
	if err := r.overseeAll(); err != nil {
		return nil, err
	}
	size, err := r.Size()
	if err != nil {
		return nil, err
	}
	before = min(max(before, 0), size)
	if stream == AllStreams {
		entries, err = r.store.Entries(max(0, before-int64(limit)), before)
	} else {
		entries, err = r.store.Before(stream, before, limit)
	}
	for i := range entries {
		entries[i].Held = nil
	}
	return entries, err
}

// PublicKeys returns every key that the log has had, oldest first.
func (r Reader) PublicKeys() (evidence.Keys, error) { return r.service.exporter.Keys(r.ctx) }

// Storage returns the size of the database and its unfinished jobs.
func (r Reader) Storage() (bytes int64, jobs []store.Backlog, err error) {
	if err := r.overseeAll(); err != nil {
		return 0, nil, err
	}
	bytes, errSize := r.service.ledger.Store().Size(r.ctx)
	jobs, errJobs := r.store.Backlog()
	return bytes, jobs, errors.Join(errSize, errJobs)
}

// A Reconciliation is what the ledger knows of one check that can be reconciled.
type Reconciliation struct {
	Outcome, Source string
	Check           int
	Every           time.Duration // zero without a schedule
	Scheduled       time.Time     // when its schedule last succeeded

	// The last run that succeeded. Time is zero if none is known. Of one that is not among the
	// log's recent runs, only the end of its period is known.
	Time time.Time
	Last evidence.Reconciled
	// Never says that the whole log was searched, and has no such run.
	Never bool
}

// Reconciliations returns one for each check of the policy in force that can be reconciled.
func (r Reader) Reconciliations() (all []Reconciliation, err error) {
	const recent = 200
	if err := r.overseeAll(); err != nil {
		return nil, err
	}
	runs, err := r.store.Tail(evidence.ReconciliationStream, recent)
	if err != nil {
		return nil, err
	}
	for _, plan := range r.service.policy().Outcomes() {
		for i, check := range plan.Checks() {
			if check.Reconciliation() == nil {
				continue
			}
			schedule, err := r.store.Reconciliation(plan.ID(), i)
			if err != nil {
				return nil, err
			}
			found := Reconciliation{
				Outcome: plan.ID(), Source: check.Source(), Check: i, Every: check.Reconciliation().Every(),
				Scheduled: schedule.Time, Time: schedule.Time, Last: evidence.Reconciled{To: schedule.Resume},
			}
			for _, e := range slices.Backward(runs) {
				run, ok := e.Body.(evidence.Reconciled)
				if ok && run.Outcome == plan.ID() && run.Check == i && run.From.Before(run.To) {
					found.Time, found.Last = e.Time, run
					break
				}
			}
			found.Never = found.Time.IsZero() && len(runs) < recent
			all = append(all, found)
		}
	}
	return all, nil
}

// Backlog counts the unfinished jobs.
func (r Reader) Backlog() ([]store.Backlog, error) {
	if err := r.overseeAll(); err != nil {
		return nil, err
	}
	return r.store.Backlog()
}

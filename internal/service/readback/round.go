package readback

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/semaphore"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/outcome"
	"github.com/deed/deed/internal/core/outcome/ruling"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/storage/store"
)

const (
	shortestPause = 250 * time.Millisecond
	longestPause  = 15 * time.Minute
	// longestGrace is how long past the deadline an unreadable source is still tried.
	longestGrace = time.Minute
	// longestOutage is how long a recheck, or the last read, waits for its source.
	longestOutage = 7 * 24 * time.Hour
)

// errOvertaken means that the ledger moved on during an attempt, which must be made again.
var errOvertaken = errors.New("overtaken")

// A noNews is a later round that could not tell, and so left the action's ruling as it was.
type noNews struct{ outcome.Ruling }

func (n noNews) Error() string { return n.Message }

// A round is one attempt at a ruling: its reads, and what the ledger knows of the records.
type round struct {
	*ruling.Case
	request evidence.Request
	chain   []evidence.Entry // that the case was read from
	source  readFunc

	observations []ruling.Observation // without a source where the read cannot be made at all
	texts        [][]byte             // of the observations that differ from the last recorded
	lookalikes   [][]string           // see [outcome.Read.Lookalikes]
	facts        ruling.Facts
	busyUntil    time.Time
	withheld     bool // from the agent

	// What the facts were made of.
	asOneKind bool // the kinds in doubt are being taken for one
	others    map[string]*ruling.Case
	chains    map[string][]evidence.Entry // of the others
	proofs    map[proofKey][]store.Proof
	aliases   map[aliasKey][]outcome.Record
	found     map[*outcome.Read][]jsontext.Value // by other actions' queries
	turn      *semaphore.Weighted                // from which it holds one; see [round.takeTurn]
}

type proofKey struct {
	read    int
	id      string
	kinship kinship // of the checks under whose kinds they are
}

type aliasKey struct {
	check   *outcome.Check
	kinship kinship
}

// attempt reads, classifies and records. It returns how long to wait if there is no ruling yet.
// The request is nil in the background, where a source's short failure is waited out.
func (s *Service) attempt(ctx context.Context, job checkJob, request Request) (time.Duration, error) {
	if job.Derived {
		return s.attemptDerived(ctx, job, request)
	}
	if early := job.Due.Sub(s.ledger.Now()); job.Scheduled && early > 0 {
		return early, nil
	}
	reader := s.ledger.Store().Read(ctx)
	c, chain, err := s.open(reader, job.Action)
	switch {
	case job.doneIn(chain):
		return 0, nil
	case errors.Is(err, ruling.ErrMissing):
		return 0, s.abandon(ctx, job.Action)
	case err != nil:
		return 0, err
	case job.Last && c.Action.Outcome != evidence.Verified:
		return 0, nil
	}
	r := &round{
		Case: c, chain: chain, source: s.readBack, facts: ruling.Facts{Last: job.Last},
		others: map[string]*ruling.Case{}, proofs: map[proofKey][]store.Proof{}, aliases: map[aliasKey][]outcome.Record{},
		chains: map[string][]evidence.Entry{}, found: map[*outcome.Read][]jsontext.Value{},
	}
	if request != nil {
		r.source = s.sources.Read // somebody's request does not queue behind a backlog
	}
	if err := s.read(ctx, r); err != nil {
		return 0, err
	}
	result, err := s.classify(ctx, reader, r)
	if err != nil {
		return 0, err
	}
	s.learnZones(r, result)
	if r.learnedNothing(result) {
		return r.retryPause(job, s.ledger.Now(), result), noNews{result}
	}
	wait := r.pause(s.ledger.Now(), result)
	unchanged := job.Last && result.Status == evidence.Verified
	if wait > 0 && !r.news() || unchanged && len(result.Unaccounted) == 0 {
		return wait, nil
	}
	r.withheld = s.withholds(reader, c)
	return wait, s.ledger.Append(ctx, func(tx *ledger.Tx) error {
		if request != nil {
			if stream, err := request.Replayed(tx); err != nil || stream != "" {
				return err
			}
			r.request = request.Request()
		}
		if tip, err := tx.Tip(job.Action); err != nil || tip.Length != len(r.chain) {
			return errors.Join(err, errOvertaken)
		}
		if wait > 0 {
			r.observe(tx)
			return nil
		}
		if err := s.confirm(tx, r, result); err != nil {
			return err
		}
		if !unchanged {
			if err := s.rule(tx, r, result); err != nil {
				return err
			}
		}
		return s.reportAppeared(tx, r, result)
	})
}

// classify rules on a round as the ledger stands now.
func (s *Service) classify(ctx context.Context, reader store.Reader, r *round) (result outcome.Ruling, err error) {
	for i, read := range r.Reads {
		if read.Err == nil && r.observations[i].Error == "" {
			s.learnOrigins(ctx, read.Check)
		}
	}
	if err := r.takeTurn(ctx, s.turns); err != nil {
		return result, err
	}
	defer r.endTurn()
	result, err = s.classifyAmongOthers(ctx, reader, r)
	if err != nil || !s.dependsOnKinds(r, result) {
		return result, err
	}
	return s.classifyEitherWay(ctx, reader, r)
}

// classifyAmongOthers looks for other actions only as far as they matter.
func (s *Service) classifyAmongOthers(ctx context.Context, reader store.Reader, r *round) (result outcome.Ruling, err error) {
	if result, verified, err := s.verifyByReceipts(reader, r); verified || err != nil {
		return result, err
	}
	if result, idle := r.idle(); idle && !r.asOneKind {
		return result, nil
	}
	for reach := byKey; ; reach++ {
		for i, read := range r.Reads {
			if read.Err != nil || r.observations[i].Error != "" {
				continue
			}
			// An action that is ruled on meanwhile must be seen as a competitor or as an owner, so
			// competitors come first. One that is seen as both counts as an owner.
			if err := s.findOthers(ctx, reader, r, i, reach); err != nil {
				return result, err
			}
			if !read.Creates() && !read.Gone() {
				continue
			}
			if err := s.findTaken(reader, r, i, reach); err != nil {
				return result, err
			}
			if !read.Creates() {
				continue
			}
			if err := s.findPasts(reader, r, i, r.observations[i].Records); err != nil {
				return result, err
			}
			if r.facts.Reads[i].Competitors, err = r.withoutOwners(reader, r.facts.Reads[i].Competitors); err != nil {
				return result, err
			}
		}
		result = r.Classify(r.observations, r.facts)
		if s.reachFor(r, result) <= reach {
			return result, nil
		}
	}
}

// idle reports whether a round shows nothing new, and no record that other actions could leave to the
// call. What they have to do with it can then wait for the deadline.
func (r *round) idle() (outcome.Ruling, bool) {
	if r.Earlier != nil || r.news() {
		return outcome.Ruling{}, false
	}
	for i, read := range r.Reads {
		if read.Creates() && len(read.Possible(r.observations[i].Records, r.facts.Reads[i].At)) > 0 {
			return outcome.Ruling{}, false
		}
	}
	result := r.Classify(r.observations, r.facts)
	return result, result.Status == evidence.Pending
}

// news reports whether a read shows anything that the last recorded one did not.
func (r *round) news() bool {
	return slices.ContainsFunc(r.texts, func(text []byte) bool { return text != nil })
}

// reachFor returns how far a round must look for other actions before a result can stand.
func (s *Service) reachFor(r *round, result outcome.Ruling) reach {
	switch result.Status {
	case evidence.Pending:
		if !r.news() || !slices.ContainsFunc(r.Reads, s.altered) {
			return byKey
		}
	case evidence.Mismatch:
		// A record that is one too many may be any open action's, and any list may have shown a changed one.
		if result.Reason == outcome.Duplicate || slices.ContainsFunc(r.Reads, func(read *outcome.Read) bool { return !read.Creates() }) {
			return everywhere
		}
	case evidence.Verified:
		// A record that another ruling has taken may be a new one with a deleted one's id.
		shared := slices.ContainsFunc(r.facts.Reads, func(f ruling.Fact) bool { return len(f.Taken) > 0 })
		repaired := slices.ContainsFunc(r.Reads, func(read *outcome.Read) bool { return s.mayBeRepaired(r, read) })
		reused := shared && slices.ContainsFunc(r.Reads, func(read *outcome.Read) bool { return s.deletable(r, read) })
		if len(result.Unaccounted) == 0 && !repaired && !reused {
			return byKey
		}
	}
	return byID
}

// withoutOwners leaves out the competitors that have been verified since the round opened them. Any
// other ruling may leave some of an action's reads competing, so the round must be made again.
func (r *round) withoutOwners(reader store.Reader, competitors []outcome.Competitor) (rest []outcome.Competitor, err error) {
	for _, c := range competitors {
		if other := r.others[c.Action]; other != nil && !other.Action.Unsettled() || !r.owns(c.Action) {
			rest = append(rest, c)
			continue
		}
		a, err := reader.Action(c.Action)
		if err != nil || a.Outcome != evidence.Verified {
			return nil, cmp.Or(err, errOvertaken)
		}
	}
	return rest, nil
}

// owns reports whether a ruling on an action has taken one of the round's records.
func (r *round) owns(action string) bool {
	for _, proofs := range r.proofs {
		if slices.ContainsFunc(proofs, func(p store.Proof) bool { return p.Action == action }) {
			return true
		}
	}
	return false
}

// learnedNothing reports whether a later round could not tell what an earlier one could. The last
// read is part of the first ruling, so a doubt that it raises counts.
func (r *round) learnedNothing(result outcome.Ruling) bool {
	if r.Earlier == nil {
		return false
	}
	return result.Reason == outcome.Unreadable || result.Reason == outcome.Uncheckable && r.Earlier.Status != evidence.Failed && !r.facts.Last
}

// retryPause returns how long a round that learned nothing waits for its source, or zero to give up.
func (r *round) retryPause(job checkJob, now time.Time, result outcome.Ruling) time.Duration {
	waited := now.Sub(job.Due)
	if result.Reason != outcome.Unreadable || waited > longestOutage {
		return 0
	}
	return max(min(waited/2, longestPause), shortestPause, time.Until(r.busyUntil))
}

// pause returns how long to wait before the next attempt, or zero if the ruling stands.
func (r *round) pause(now time.Time, result outcome.Ruling) time.Duration {
	start, window := r.Call.Executed, r.Plan.Deadline()
	backoff := max(min(now.Sub(start)/2, longestPause), shortestPause, time.Until(r.busyUntil))
	left := start.Add(window).Sub(now)
	if result.Status == evidence.Pending {
		return max(min(backoff, result.Until.Sub(now)), time.Millisecond)
	}
	if result.Reason != outcome.Unreadable {
		return 0
	}
	// One failed read at the deadline should not decide. A source that says when to come back gets longer.
	grace := min(window/2, longestGrace)
	if !r.busyUntil.IsZero() && time.Until(r.busyUntil) < left+window {
		return max(time.Until(r.busyUntil), shortestPause)
	}
	if left+grace <= 0 {
		return 0
	}
	return min(backoff, max(left, grace/4, shortestPause))
}

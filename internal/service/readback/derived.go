package readback

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/riverqueue/river"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/connector/source"
	"github.com/deed/deed/internal/connector/tool"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/derive"
	"github.com/deed/deed/internal/core/outcome"
	"github.com/deed/deed/internal/core/outcome/query"
	"github.com/deed/deed/internal/core/outcome/ruling"
	"github.com/deed/deed/internal/core/replay"
	"github.com/deed/deed/internal/core/sensitive"
	"github.com/deed/deed/internal/service/deriver"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/storage/store"
)

const derivedQueue = "derived"

// A derivedRound is one pass over the reads of a derived check, before its call or after it.
type derivedRound struct {
	*ruling.Derived
	writer     deriver.Writer
	system     string
	isBaseline bool

	readings []derive.Reading // one for each read; zero if it was not needed
	texts    [][]byte         // of the readings that differ from the last recorded
	facts    derive.Facts
	withheld bool
}

func (s *Service) openDerived(reader store.Reader, chain []evidence.Entry) (*derivedRound, error) {
	d, err := ruling.OpenDerived(chain)
	if err != nil {
		return nil, err
	}
	writer, err := s.writerOf(reader, d.Action)
	if err != nil {
		return nil, err
	}
	return &derivedRound{Derived: d, writer: writer, system: cmp.Or(s.deriver.System(writer.Policy, d.Action.Tool), d.Source)}, nil
}

// derivedBaseline is [Service.Baseline] for a derived check.
func (s *Service) derivedBaseline(ctx context.Context, chain []evidence.Entry, timeout time.Duration) error {
	reader := s.ledger.Store().Read(ctx)
	r, err := s.openDerived(reader, chain)
	if err != nil {
		return err
	}
	if timeout > 0 {
		limited, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		r.isBaseline = true
		_ = s.readDerived(limited, reader, r, r.Before()) // what was not read in time has no baseline
	}
	for _, reading := range r.readings {
		if reading.Query.Source != "" && reading.Error == "" {
			reading.At = r.facts.At
			r.Baseline = append(r.Baseline, reading)
		}
	}
	draft := s.plannedDerived(r)
	if r.Baseline != nil {
		text, err := json.Marshal(r.Baseline, json.Deterministic(true))
		if err != nil {
			return err
		}
		draft.Payloads = map[string][]byte{evidence.PayloadBaseline: text}
	}
	return s.recordPlanned(ctx, draft)
}

func (s *Service) plannedDerived(r *derivedRound) ledger.Draft {
	keys := r.Keys(nil)
	if route := r.Route(); route != "" {
		keys = append(keys, route)
	}
	planned := evidence.Planned{Withheld: r.withheld && r.Baseline != nil}
	for _, key := range keys {
		planned.Keys = append(planned.Keys, s.derivedKey(r, key))
	}
	slices.Sort(planned.Keys)
	return ledger.Draft{Stream: r.Action.ID, Body: planned}
}

func (s *Service) derivedKey(r *derivedRound, key string) evidence.Tag {
	return s.ledger.Key().Tag("derived", r.system, key)
}

// followDerived is [Service.follow] for a derived check. Its first read is made at once, which leaves
// others the least time to change the record.
func (s *Service) followDerived(tx *ledger.Tx, a action.State, e evidence.Entry) error {
	chain, err := tx.Chain(a.ID)
	if err != nil || action.Fold(chain).Result.Hash != e.Hash || a.Outcome == evidence.Verified || a.Outcome == evidence.Pending && !a.Executed.Equal(e.Time) {
		return err
	}
	tx.Enqueue(checkJob{Action: a.ID, After: e.Seq, Due: e.Time, Derived: true}, &river.InsertOpts{Queue: derivedQueue, ScheduledAt: time.Now(), MaxAttempts: maxAttempts})
	if replay.Has[evidence.Planned](chain) {
		return nil
	}
	if r, err := s.openDerived(tx.Reader, chain); err == nil { // an erased action has no records to be found by
		tx.Add(s.plannedDerived(r))
	}
	return nil
}

// readDerived makes each part's reads in turn, until one shows its record. The parts are read together.
func (s *Service) readDerived(ctx context.Context, reader store.Reader, r *derivedRound, reads []derive.Read) error {
	r.readings, r.facts = make([]derive.Reading, len(reads)), derive.Facts{At: s.now()}
	read := func(ctx context.Context, q query.Query) ([]jsontext.Value, error) {
		if q.Call != "" && !r.Independent && s.deriver.Shows(r.writer, q, true) {
			ctx = tool.ForAgent(ctx, r.writer.Contract.Agent)
		}
		return s.deriver.Read(ctx, r.Check, q, r.isBaseline)
	}
	for {
		next := r.nextReads(reads)
		if len(next) == 0 {
			slices.Sort(r.facts.Read)
			return nil
		}
		queries := make([]query.Query, len(next))
		for j, i := range next {
			forbidden, err := s.forbids(reader, r, reads[i].Query)
			if err != nil {
				return err
			}
			if !forbidden {
				queries[j] = reads[i].Query
				r.withheld = r.withheld || !s.deriver.Shows(r.writer, reads[i].Query, !r.Independent)
			}
		}
		for j, a := range readAll(ctx, queries, read) {
			i := next[j]
			switch {
			case !r.isBaseline && (ctx.Err() != nil || errors.Is(a.err, source.ErrNoTurn)):
				return cmp.Or(ctx.Err(), a.err)
			case queries[j].Source == "":
				r.readings[i] = derive.Reading{Part: reads[i].Part, Query: reads[i].Query, Doubt: derive.Forbidden}
			case a.err != nil:
				r.readings[i] = derive.Reading{Part: reads[i].Part, Query: reads[i].Query, Error: a.err.Error()}
			default:
				r.readings[i] = r.Note(reads[i], a.records, r.isBaseline, sensitive.Redact)
			}
			if text := r.readings[i].Error; text != "" {
				r.readings[i].Error = message(errors.New(text))
			}
			r.facts.Read = append(r.facts.Read, i)
		}
	}
}

// nextReads returns the next read of each part whose record has not been found.
func (r *derivedRound) nextReads(reads []derive.Read) (next []int) {
	done := map[int]bool{}
	for i, read := range reads {
		switch reading := r.readings[i]; {
		case done[read.Part]:
		case reading.Query.Source == "":
			next, done[read.Part] = append(next, i), true
		default:
			done[read.Part] = r.Settled(read, reading, r.isBaseline)
		}
	}
	return next
}

// forbids reports whether a rule would stop a read, as one does whose tool has changed and not been accepted.
func (s *Service) forbids(reader store.Reader, r *derivedRound, q query.Query) (bool, error) {
	name, forbidden := s.deriver.Forbids(r.writer, r.Check, q)
	if name == "" || forbidden {
		return forbidden && name != "", nil
	}
	known, err := reader.Tool(name)
	return known.Seen != known.Accepted, err
}

// attemptDerived is [Service.attempt] for a derived check.
func (s *Service) attemptDerived(ctx context.Context, job checkJob, request Request) (time.Duration, error) {
	reader := s.ledger.Store().Read(ctx)
	chain, err := reader.Chain(job.Action)
	if err != nil || job.doneIn(chain) {
		return 0, err
	}
	r, err := s.openDerived(reader, chain)
	if errors.Is(err, ruling.ErrMissing) {
		return 0, s.abandon(ctx, job.Action)
	} else if err != nil {
		return 0, err
	}
	if err := errors.Join(s.readDerived(ctx, reader, r, r.After()), r.noteTexts()); err != nil {
		return 0, err
	}
	result, err := s.classifyDerived(reader, r)
	if err != nil {
		return 0, err
	}
	if r.learnedNothing(result) {
		result.Message = cmp.Or(result.Message, result.Why)
		return 0, noNews{result}
	}
	var wait time.Duration
	if now := s.ledger.Now(); result.Status == evidence.Pending {
		wait = max(min(max(now.Sub(r.Call.Executed), shortestPause), longestPause, r.Due().Sub(now)), time.Millisecond)
		if !r.hasNews() {
			return wait, nil
		}
	}
	return wait, s.ledger.Append(ctx, func(tx *ledger.Tx) error {
		draft := ledger.Draft{Stream: job.Action}
		if request != nil {
			if stream, err := request.Replayed(tx); err != nil || stream != "" {
				return err
			}
			draft.Request = request.Request()
		}
		if tip, err := tx.Tip(job.Action); err != nil || tip.Length != len(chain) || r.facts.At.After(tx.Now) {
			return errors.Join(err, errOvertaken)
		}
		draft.Parents = r.observe(tx)
		if wait > 0 {
			return nil
		}
		return s.record(tx, draft, r.facts, result)
	})
}

// learnedNothing reports whether a later round could not tell what an earlier one could.
func (r *derivedRound) learnedNothing(result outcome.Ruling) bool {
	if r.Earlier == nil {
		return false
	}
	wasSettled := r.Earlier.Status == evidence.Verified || r.Earlier.Status == evidence.Mismatch
	return result.Status == evidence.Failed || result.Status == evidence.NoOutcome && wasSettled
}

// noteTexts makes the payload of each reading, and has the reading be what replay will read.
func (r *derivedRound) noteTexts() error {
	r.texts = make([][]byte, len(r.readings))
	for _, i := range r.facts.Read {
		text, err := json.Marshal(r.readings[i], json.Deterministic(true))
		if err != nil {
			return err
		}
		if !bytes.Equal(text, r.Action.Observations[i].Payload(evidence.PayloadObservation)) {
			r.texts[i] = text
		}
		r.readings[i] = derive.Reading{}
		if err := json.Unmarshal(text, &r.readings[i]); err != nil {
			return err
		}
	}
	return nil
}

func (r *derivedRound) hasNews() bool {
	return slices.ContainsFunc(r.texts, func(text []byte) bool { return text != nil })
}

// observe records the readings that show something new, and returns the observation of each read.
func (r *derivedRound) observe(tx *ledger.Tx) (observed []evidence.Hash) {
	for _, i := range r.facts.Read {
		e := r.Action.Observations[i]
		if r.texts[i] != nil {
			e = tx.Add(ledger.Draft{
				Stream: r.Action.ID, Body: evidence.Observed{Source: r.Source, Check: i, Withheld: r.withheld},
				Payloads: map[string][]byte{evidence.PayloadObservation: r.texts[i]},
			})
		}
		observed = append(observed, e.Hash)
	}
	return observed
}

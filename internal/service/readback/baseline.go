package readback

import (
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/outcome"
	"github.com/deed/deed/internal/core/outcome/query"
	"github.com/deed/deed/internal/core/outcome/ruling"
	"github.com/deed/deed/internal/storage/ledger"
)

// Baseline reads and records what the sources show before an allowed call runs. The call must not
// begin until it returns. It waits for the sources no longer than timeout, and a failure only leaves
// the call without a baseline.
func (s *Service) Baseline(ctx context.Context, chain []evidence.Entry, timeout time.Duration) {
	record := s.configuredBaseline
	if action.Fold(chain).Derived() {
		record = s.derivedBaseline
	}
	err := record(ctx, chain, timeout)
	if err != nil && ctx.Err() == nil {
		s.log.Warn("a call runs without a baseline", "action", chain[0].Stream, "error", err)
	}
}

func (s *Service) configuredBaseline(ctx context.Context, chain []evidence.Entry, timeout time.Duration) error {
	c, err := s.openChain(s.ledger.Store().Read(ctx), chain)
	if err != nil {
		return err
	}
	return s.recordBaselines(ctx, c, s.readBaselines(ctx, c, timeout))
}

func (s *Service) readBaselines(ctx context.Context, c *ruling.Case, timeout time.Duration) []*outcome.Baseline {
	if timeout == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	queries := make([]query.Query, len(c.Reads))
	for i, read := range c.Reads {
		queries[i] = read.Before
	}
	at := s.now()
	baselines := make([]*outcome.Baseline, len(c.Reads))
	for i, answer := range readAll(ctx, queries, s.sources.Read) {
		if queries[i].Source != "" && answer.err == nil {
			baselines[i] = c.Reads[i].Baseline(keep(c.Reads[i].Check, answer.records), at)
			c.Reads[i].UseBaseline(baselines[i])
		}
	}
	return baselines
}

func (s *Service) recordBaselines(ctx context.Context, c *ruling.Case, baselines []*outcome.Baseline) error {
	draft := s.planned(c)
	if slices.ContainsFunc(baselines, func(b *outcome.Baseline) bool { return b != nil }) {
		text, err := json.Marshal(baselines, json.Deterministic(true))
		if err != nil {
			return err
		}
		draft.Payloads = map[string][]byte{evidence.PayloadBaseline: text}
		planned := draft.Body.(evidence.Planned)
		planned.Withheld = s.withholds(s.ledger.Store().Read(ctx), c)
		draft.Body = planned
	}
	return s.recordPlanned(ctx, draft)
}

// recordPlanned records nothing once ctx has ended. The agent has then given up waiting, and may
// have got its allow by asking again, so what was read could already show the call's own effect.
func (s *Service) recordPlanned(ctx context.Context, draft ledger.Draft) error {
	return s.ledger.Append(ctx, func(tx *ledger.Tx) error {
		chain, err := tx.Chain(draft.Stream)
		if a := action.Fold(chain); err == nil && a.Execution == evidence.ExecutionRunning && a.Request.Payload(evidence.PayloadArguments) != nil {
			tx.Add(draft)
		}
		return err
	})
}

// planned returns the event by which other actions on the same records find this one.
func (s *Service) planned(c *ruling.Case) ledger.Draft {
	var keys []evidence.Tag
	for _, read := range c.Reads {
		if read.Query.Source != "" || read.Before.Source != "" {
			for _, key := range read.Keys() {
				keys = append(keys, s.key(key))
			}
		}
		if read.Creates() && (s.altered(read) || s.knownByOtherIDs(read.Check, inDoubt)) {
			keys = append(keys, s.creationsKey(read.Check))
		}
	}
	slices.Sort(keys)
	return ledger.Draft{Stream: c.Action.ID, Body: evidence.Planned{Keys: slices.Compact(keys)}}
}

// creationsKey leads from an update, a deletion or a check with other ids to the calls that make records of its kind.
func (s *Service) creationsKey(check *outcome.Check) evidence.Tag {
	return s.key(append([]string{"creates"}, check.KeyOf()...))
}

func (s *Service) key(parts []string) evidence.Tag {
	return s.ledger.Key().Tag(append([]string{"read"}, parts...)...)
}

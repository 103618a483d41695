package readback

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/connector/source"
	"github.com/deed/deed/internal/core/outcome"
	"github.com/deed/deed/internal/core/outcome/query"
	"github.com/deed/deed/internal/core/outcome/ruling"
	"github.com/deed/deed/internal/core/sensitive"
)

// readsAtOnce keeps the items of one long list from taking all of a source's turns.
const readsAtOnce = 8

type readFunc func(context.Context, query.Query) ([]jsontext.Value, error)

type answer struct {
	records []jsontext.Value
	err     error
}

// readAll answers each query that has a source. Equal queries share one read.
func readAll(ctx context.Context, queries []query.Query, read readFunc) []*answer {
	var reads errgroup.Group
	reads.SetLimit(readsAtOnce)
	answers, byQuery := make([]*answer, len(queries)), map[string]*answer{}
	for i, q := range queries {
		text, _ := json.Marshal(q, json.Deterministic(true)) // it was made of JSON
		a, begun := byQuery[string(text)]
		if !begun {
			a = new(answer)
			byQuery[string(text)] = a
		}
		if !begun && q.Source != "" {
			reads.Go(func() error {
				a.records, a.err = read(ctx, q)
				return nil
			})
		}
		answers[i] = a
	}
	_ = reads.Wait() // each answer has its own error
	return answers
}

func (s *Service) readBack(ctx context.Context, q query.Query) ([]jsontext.Value, error) {
	return s.sources.ReadBack(ctx, q, 0)
}

func (s *Service) now() time.Time { return s.ledger.Now().UTC().Truncate(time.Microsecond) }

// read makes all of a round's reads.
func (s *Service) read(ctx context.Context, r *round) error {
	queries := make([]query.Query, len(r.Reads))
	for i, read := range r.Reads {
		queries[i] = read.Query
	}
	r.observations, r.texts = make([]ruling.Observation, len(queries)), make([][]byte, len(queries))
	r.facts.Reads, r.lookalikes = make([]ruling.Fact, len(queries)), make([][]string, len(queries))
	at := s.now()
	s.setZones(r, at)
	for i, answer := range readAll(ctx, queries, r.source) {
		if ctx.Err() != nil || errors.Is(answer.err, source.ErrNoTurn) {
			return cmp.Or(ctx.Err(), answer.err)
		}
		r.facts.Reads[i].At = at
		if queries[i].Source == "" {
			continue // the classifier will say why
		}
		if err := r.note(i, answer); err != nil {
			return err
		}
	}
	return nil
}

// note turns the answer to a read into its observation.
func (r *round) note(i int, a *answer) error {
	if until, busy := source.BusyUntil(a.err); busy && until.After(r.busyUntil) {
		r.busyUntil = until
	}
	read := r.Reads[i]
	kept := keep(read.Check, a.records)
	r.lookalikes[i] = read.Lookalikes(kept)
	records := read.Evidence(kept, r.facts.Reads[i].At)
	text, err := ruling.Observation{Query: read.Query, Records: records, Error: message(a.err)}.Text()
	if err != nil {
		return err
	}
	r.texts[i] = nil
	if !bytes.Equal(text, r.Action.Observations[i].Payload(evidence.PayloadObservation)) {
		r.texts[i] = text
	}
	// Classify what replay will read, down to its spelling.
	r.observations[i] = ruling.Observation{}
	return json.Unmarshal(text, &r.observations[i])
}

// keep returns records as they may be recorded: with the fields that checks use, and no secrets.
func keep(check *outcome.Check, records []jsontext.Value) []jsontext.Value {
	kept := make([]jsontext.Value, len(records))
	for i, record := range records {
		kept[i] = sensitive.Redact(check.Keep(record))
	}
	return kept
}

// message returns an error as it may be recorded and shown, or "" for nil.
func message(err error) string {
	if err == nil {
		return ""
	}
	return sensitive.Mask(strings.ToValidUTF8(err.Error(), "?"))
}

func redact(records []jsontext.Value) []jsontext.Value {
	for i, record := range records {
		records[i] = sensitive.Redact(record)
	}
	return records
}

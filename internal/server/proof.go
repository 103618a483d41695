package server

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/deed/deed/internal/config"
	"github.com/deed/deed/internal/server/httpapi"
	"github.com/deed/deed/internal/service/erasure"
	"github.com/deed/deed/internal/service/export"
	"github.com/deed/deed/internal/service/witness"
)

const rollbackAdvice = `
Calls that ran since then are no longer on record, and limits, approvals and revocations have gone back too.
  - If a newer copy of the database exists, restore that.
  - If not, put the loss on record and go on: deed ledger accept-rollback --note WHY
  - If another node has done that already, move this node's mirror aside instead.`

// mountProof comes before anything is appended, which would build on a log that was rolled back.
func (s *Server) mountProof(ctx context.Context) error {
	mirror := witness.Mirror{Path: s.options.Data.Mirror(s.config), Ledger: s.ledger}
	if err := mirror.Update(ctx); errors.Is(err, witness.ErrRolledBack) {
		return fmt.Errorf("%w.%s", err, rollbackAdvice)
	} else if err != nil {
		return err
	}
	if err := errors.Join(s.options.Data.Remember(), s.options.Data.SetLastMirror(mirror.Path)); err != nil {
		return err
	}
	mirror.KeepAtOnce(s.log)
	s.background(func(ctx context.Context) { mirror.Follow(ctx, s.log) })
	s.onClose(func() {
		if err := mirror.Update(context.WithoutCancel(ctx)); err != nil {
			s.log.Error("cannot update the mirror", "error", err)
		}
	})
	for _, spec := range s.config.Ledger.Witnesses {
		witness, err := witness.NewWitness(s.ledger, spec.URL, spec.Key)
		if err != nil {
			return err
		}
		s.background(func(ctx context.Context) { witness.Follow(ctx, s.config.Ledger.WitnessEvery.Or(10*time.Second), s.log) })
	}
	s.enforceRetention()
	s.routes = append(s.routes, httpapi.ProofRoutes(s.ledger)...)
	return nil
}

// Exporter returns an exporter of the server's whole ledger, as the command line has one.
func (s *Server) Exporter() *export.Exporter {
	return export.New(s.ledger.Store(), s.ledger.Key(), s.ledger.Now)
}

// enforceRetention erases old payloads at the start, after each reload, and then at least hourly.
func (s *Server) enforceRetention() {
	var retention atomic.Int64
	reloaded := make(chan struct{}, 1)
	retention.Store(int64(s.config.Ledger.Retention))
	s.onReload(func(c *config.Config) error {
		retention.Store(int64(c.Ledger.Retention))
		select {
		case reloaded <- struct{}{}:
		default:
		}
		return nil
	})
	s.background(func(ctx context.Context) {
		for {
			var next <-chan time.Time
			if period := time.Duration(retention.Load()); period > 0 {
				if erased, err := erasure.Expire(ctx, s.ledger, period); err != nil && ctx.Err() == nil {
					s.log.Error("cannot erase old payloads", "error", err)
				} else if erased > 0 {
					s.log.Info("erased old payloads", "streams", erased)
				}
				next = time.After(min(max(period/10, time.Second), time.Hour))
			}
			select {
			case <-ctx.Done():
				return
			case <-reloaded:
			case <-next:
			}
		}
	})
}

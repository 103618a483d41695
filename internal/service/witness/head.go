package witness

import (
	"context"
	"log/slog"
	"time"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/duration"
	"github.com/deed/deed/internal/core/merkle"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/storage/store"
)

// A head is the latest checkpoint, with its signature verified.
type head struct {
	evidence.Checkpoint
	signed []byte
	reader store.Reader
}

func latest(ctx context.Context, l *ledger.Ledger) (*head, error) {
	r := l.Store().Read(ctx)
	stored, err := r.Head()
	if err != nil {
		return nil, err
	}
	checkpoint, _, err := l.Key().Open(stored.Checkpoint)
	return &head{checkpoint, stored.Checkpoint, r}, err
}

// prove returns the consistency proof from an older size.
func (h *head) prove(old int64) (evidence.Proof, error) {
	if old == 0 {
		return nil, nil
	}
	return merkle.ProveConsistency(old, h.Size, h.reader)
}

// repeat runs a task at once and then at an interval, until ctx ends. It logs each failure once.
func repeat(ctx context.Context, interval time.Duration, log *slog.Logger, failure string, task func(context.Context) error) {
	for last := ""; ; {
		if err := task(ctx); err == nil {
			last = ""
		} else if ctx.Err() == nil && err.Error() != last {
			last = err.Error()
			log.Error(failure, "error", err)
		}
		if !duration.Sleep(ctx, interval) {
			return
		}
	}
}

package ledgercheck

import (
	"cmp"
	"context"
	"time"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/policy"
	"github.com/deed/deed/internal/core/replay"
	"github.com/deed/deed/internal/storage/store"
)

// A Diff is what another policy would have made of past actions, newest first.
type Diff struct {
	Actions  int             `json:"actions"`
	Changed  []replay.Change `json:"changed"`
	Unjudged []replay.Change `json:"unjudged"`
}

// DiffPolicy decides the actions of a period again under a policy. It reads no source, and changes
// nothing. Each action is listed once, for the first of its decisions that differs. progress may be nil.
func DiffPolicy(ctx context.Context, s *store.Store, p *policy.Policy, since, until time.Time, progress func(done, total int64)) (diff Diff, err error) {
	var policies replay.Policies
	err = s.Snapshot(ctx, func(r store.Reader) error {
		var unread error
		documents := func(hash evidence.Hash) []byte {
			text, err := r.Document(hash)
			unread = cmp.Or(unread, err)
			return text
		}
		return r.Index().EachAction(store.Filter{Since: since, Until: until}, func(a action.State) error {
			chain, errAction := r.Chain(a.ID)
			run, errRun := r.Chain(a.Run)
			if err := cmp.Or(errAction, errRun); err != nil {
				return damaged("the events of %s: %w", a.ID, err)
			}
			diff.Actions++
			if progress != nil {
				progress(int64(diff.Actions), 0)
			}
			for _, d := range replay.Decisions(chain, run) {
				change, differs := d.Under(p, run[0].Time, &policies, documents)
				if change.Lacks != "" {
					diff.Unjudged = append(diff.Unjudged, change)
					break
				}
				if differs {
					diff.Changed = append(diff.Changed, change)
					break
				}
			}
			return unread
		})
	})
	return diff, err
}

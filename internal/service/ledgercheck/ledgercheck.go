// Package ledgercheck goes over a whole store: to verify it, to rebuild its projections, or to try another
// policy on it.
package ledgercheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/storage/store"
)

// Options say what the auditor knows from outside the store.
type Options struct {
	Keys []evidence.PublicKey
	// Since holds signed checkpoints that the log must extend, by where each came from.
	Since    map[string][]byte
	Progress func(done, total int64) // may be nil
}

// A Summary describes a store that has verified.
type Summary struct {
	Checkpoint evidence.Checkpoint `json:"checkpoint"`
	Keys       []string            `json:"keys"` // the log's, oldest first
	Payloads   int64               `json:"payloads"`
	Erased     int64               `json:"erased"`
	Documents  int64               `json:"documents"`
	Rows       int64               `json:"projected_rows"`
	// Extends names the checkpoints of [Options.Since].
	Extends []string `json:"extends,omitempty"`
	// Witnesses gives the size that each has cosigned, by its key.
	Witnesses map[string]int64 `json:"witnesses,omitempty"`
	// Rollbacks are the checkpoints that the log admits to having lost.
	Rollbacks []evidence.Checkpoint `json:"rollbacks,omitempty"`

	gone map[evidence.Hash]bool // the documents that were erased
}

// Verify checks one snapshot of a store: each event's bytes, the chains, the tree, the checkpoint,
// each payload and document, and the projections, which it rebuilds in a temporary file to compare.
// It returns the first fault that it finds. Its memory does not grow with the length of the log.
func Verify(ctx context.Context, s *store.Store, options Options) (summary Summary, err error) {
	folder, err := os.MkdirTemp("", "deed-audit-")
	if err != nil {
		return summary, err
	}
	defer os.RemoveAll(folder)
	scratch, err := store.Scratch(ctx, filepath.Join(folder, "rebuilt.db"))
	if err != nil {
		return summary, err
	}
	defer scratch.Close()

	err = s.SnapshotAsStored(ctx, func(r store.Reader) (err error) {
		if summary, err = walkInto(ctx, r, options, scratch); err != nil {
			return err
		}
		if summary.Documents, err = compareDocuments(r, scratch.Read(ctx), len(summary.gone)); err != nil {
			return err
		}
		rows, err := r.CompareState(scratch.Read(ctx))
		if err != nil {
			return err
		}
		summary.Rows += rows
		return r.CheckIndexes(s)
	})
	return summary, err
}

// walkInto checks the log on one core while it projects the events on another. The stored index may
// be behind the log, so it is compared on the way, when the walk reaches its cursor.
func walkInto(ctx context.Context, r store.Reader, options Options, scratch *store.Store) (Summary, error) {
	_, cursor, err := r.IndexProgress()
	if err != nil {
		return Summary{}, err
	}
	var projecting errgroup.Group
	defer projecting.Wait() //nolint:errcheck // its error has been returned, or another has
	start := func(page []evidence.Entry) error {
		if err := projecting.Wait(); err != nil {
			return fmt.Errorf("rebuilding in %s: %w", os.TempDir(), err)
		}
		if len(page) > 0 {
			projecting.Go(func() error { return project(ctx, scratch, page) })
		}
		return nil
	}
	var indexed int64
	indexFault := damaged("%w: the cursor of the index is at %d, outside the log", store.ErrProjection, cursor)
	summary, err := walk(r, options, func(page []evidence.Entry) error {
		if before := cursor - page[0].Index; before >= 0 && before <= int64(len(page)) {
			if err := cmp.Or(start(page[:before]), start(nil)); err != nil {
				return err
			}
			indexed, indexFault = r.CompareIndex(scratch.Read(ctx))
			page, cursor = page[before:], -1
		}
		return start(page)
	})
	summary.Rows = indexed
	return summary, cmp.Or(err, start(nil), indexFault)
}

func project(ctx context.Context, scratch *store.Store, page []evidence.Entry) error {
	tx, head, err := scratch.Begin(ctx)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	for hash := range documentsOf(page) {
		tx.PutDocument(hash, []byte{})
	}
	if err := tx.Replay(page); err != nil {
		return err
	}
	return tx.Commit(head)
}

// compareDocuments finds one that no event names. Those that are named have been read.
func compareDocuments(r, rebuilt store.Reader, erased int) (int64, error) {
	stored, errStored := r.Count("documents")
	named, errNamed := rebuilt.Count("documents")
	if err := errors.Join(errStored, errNamed); err != nil || stored+int64(erased) == named {
		return stored, err
	}
	return 0, damaged("it has %d documents, and its events name %d", stored, named)
}

// Rebuild replaces the projections with what the events give, if the log verifies. The state
// takes one transaction, during which nothing can be appended. The index follows.
func Rebuild(ctx context.Context, s *store.Store, options Options) (Summary, error) {
	tx, head, err := s.Begin(ctx)
	if err != nil {
		return Summary{}, err
	}
	defer tx.Rollback()
	if err := tx.ClearProjections(); err != nil {
		return Summary{}, err
	}
	summary, err := walk(tx.Reader, options, tx.ProjectAll)
	if err != nil {
		return summary, err
	}
	if err := tx.Commit(head); err != nil {
		return summary, err
	}
	tx.Rollback() // which frees its connection
	return summary, s.CatchUp(ctx)
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %w", store.ErrCorrupt, fmt.Errorf(format, args...))
}

// Package witness keeps the log's checkpoint outside its database, in a file and with witnesses.
// Signatures cannot show that a log was rolled back or forked; a checkpoint kept elsewhere can.
package witness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/files"
	"github.com/deed/deed/internal/storage/ledger"
)

// ErrRolledBack means that the log does not extend a checkpoint that was signed before.
var ErrRolledBack = errors.New("the ledger has been rolled back")

const (
	maxCheckpoint = 1 << 20
	// mirrorPause bounds the syncs that a mirror costs, and what it can lag by after a crash.
	mirrorPause = 250 * time.Millisecond
)

// A Mirror is a file that holds the latest checkpoint, with the log's revocations, erasures and rejections
// in a file beside it. Several nodes may share one.
type Mirror struct {
	Path   string
	Ledger *ledger.Ledger
}

// ReadMirror returns the signed checkpoint in a file, or nil if there is no file.
func ReadMirror(path string) ([]byte, error) {
	signed, err := files.ReadText(path, maxCheckpoint)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	return signed, err
}

// Update brings the file up to date, unless the log does not extend what is in it.
func (m Mirror) Update(ctx context.Context) error {
	mirrored, err := ReadMirror(m.Path) // before the head, which can then only be newer
	if err == nil && mirrored == nil {
		// It may have been moved aside after a restore, and this node may know of revocations that no other does.
		_, err = m.revokeAgain(ctx)
	}
	if err != nil {
		return err
	}
	head, err := latest(ctx, m.Ledger)
	if err != nil {
		return err
	}
	var old evidence.Checkpoint
	if mirrored != nil {
		if old, err = m.compare(mirrored, head); err != nil {
			return err
		}
	}
	if err := m.keepRevocations(old.Size, head); err != nil {
		return fmt.Errorf("mirroring the revocations: %w", err)
	}
	if bytes.Equal(mirrored, head.signed) {
		return nil
	}
	if err := files.Replace(m.Path, head.signed); err != nil {
		return fmt.Errorf("mirroring the checkpoint: %w", err)
	}
	return nil
}

// compare returns the mirrored checkpoint, with an error unless the head extends it. Its signature
// does not matter: whoever can write the file can also delete it.
func (m Mirror) compare(mirrored []byte, head *head) (evidence.Checkpoint, error) {
	origin, old, err := evidence.PeekCheckpoint(mirrored)
	switch {
	case err != nil:
		return old, fmt.Errorf("the mirror %s is %w; restore it, or remove it after deed ledger verify passes", m.Path, err)
	case origin != m.Ledger.Key().Name():
		return old, fmt.Errorf("the mirror %s belongs to another log, %s; move it away, or name another under ledger.mirror", m.Path, origin)
	case old == head.Checkpoint:
		return old, nil
	case old.Size > head.Size:
		return old, fmt.Errorf("%w: it has %d events, but the mirror %s has seen %d", ErrRolledBack, head.Size, m.Path, old.Size)
	}
	proof, err := head.prove(old.Size)
	if err == nil && !head.Extends(old, proof) {
		err = fmt.Errorf("%w and written again: its first %d events are not those that the mirror %s has seen", ErrRolledBack, old.Size, m.Path)
	}
	return old, err
}

// Follow updates the file as the log grows, until ctx ends.
func (m Mirror) Follow(ctx context.Context, log *slog.Logger) {
	repeat(ctx, mirrorPause, log, "cannot update the mirror", m.Update)
}

// A Rollback is what accepting one came to. Lost is zero if there was nothing to accept.
type Rollback struct {
	Lost evidence.Checkpoint
	Recovery
}

// AcceptRollback recovers a log that does not extend the mirror, records that in it, and then resets
// the mirror.
func (m Mirror) AcceptRollback(ctx context.Context, by, note string) (Rollback, error) {
	mirrored, err := ReadMirror(m.Path)
	if err != nil || mirrored == nil {
		return Rollback{}, err
	}
	head, err := latest(ctx, m.Ledger)
	if err != nil {
		return Rollback{}, err
	}
	lost, err := m.compare(mirrored, head)
	if !errors.Is(err, ErrRolledBack) {
		return Rollback{}, err
	}
	recovery, err := m.Recover(ctx)
	if err != nil {
		return Rollback{}, err
	}
	body := evidence.LogRolledBack{By: by, Lost: lost}
	if body.Rejections, err = m.lostRejections(ctx); err != nil {
		return Rollback{}, err
	}
	err = m.Ledger.Append(ctx, func(tx *ledger.Tx) error {
		tx.Add(ledger.Draft{Stream: evidence.LogStream, Body: body, Payloads: ledger.Note(note)})
		return nil
	})
	if err == nil {
		err = os.Rename(m.Path, fmt.Sprintf("%s.lost-%d", m.Path, lost.Size))
	}
	if err == nil {
		err = m.Update(ctx)
	}
	return Rollback{lost, recovery}, err
}

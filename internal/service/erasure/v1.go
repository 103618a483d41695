package erasure

import (
	"context"
	"maps"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/replay"
	"github.com/deed/deed/internal/storage/store"
)

// A decision of version 1 has the description and schema that its agent sent in a document, which
// every call with the same ones shares. That document goes when the last of those calls is erased.

// eraseToolsV1 deletes the documents that only erased decisions of version 1 name.
func eraseToolsV1(ctx context.Context, s *store.Store) error {
	r := s.Read(ctx)
	head, err := r.Head()
	if err != nil {
		return err
	}
	unneeded := map[evidence.Hash]bool{} // false once an event is found to need it
	const window = 5000
	for start, old := int64(0), true; start < head.Size && (old || len(unneeded) > 0); start += window {
		decisions, err := r.RecordsOfTypes(start, min(start+window, head.Size), evidence.Decided{}.Type(), evidence.ToolSeen{}.Type())
		if err != nil {
			return err
		}
		for _, e := range decisions {
			hash, erasable := replay.ErasableTool(e)
			if old && e.Version > 1 { // from here on, events can only need more
				old = false
				maps.DeleteFunc(unneeded, func(_ evidence.Hash, unneeded bool) bool { return !unneeded })
			}
			sofar, seen := unneeded[hash]
			switch {
			case !old:
				delete(unneeded, hash)
			case !erasable:
				unneeded[hash] = false
			case sofar || !seen:
				if unneeded[hash], err = canErase(r, e.Stream, hash); err != nil {
					return err
				}
			}
		}
	}
	for hash, erase := range unneeded {
		if !erase {
			continue
		}
		if err := s.EraseDocument(ctx, hash); err != nil {
			return err
		}
	}
	return nil
}

// canErase reports whether an action is erased, and its tool's document is still there and has words of the
// agent's. Any other could be named again by a call that is being decided just now.
func canErase(r store.Reader, id string, hash evidence.Hash) (bool, error) {
	chain, err := r.Chain(id)
	if err != nil || !replay.Has[evidence.Erased](chain) {
		return false, err
	}
	offered, err := r.Tool(action.Fold(chain).Tool)
	if err != nil || !offered.Seen.IsZero() || hash == evidence.HashDocument([]byte("{}")) {
		return false, err
	}
	return r.HasDocument(hash)
}

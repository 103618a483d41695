// Package export hands out what the ledger holds: packets, certificates, archives and tables.
// Handing out never appends, so it works on a store that no server has open.
package export

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/mod/sumdb/tlog"
	"golang.org/x/sync/semaphore"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/files"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/merkle"
	"github.com/deed/deed/internal/core/replay"
	"github.com/deed/deed/internal/core/shelf"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/storage/store"
	"github.com/deed/deed/verify"
)

// An Exporter is safe for concurrent use.
type Exporter struct {
	store    *store.Store
	key      *ledger.Key
	clock    func() time.Time
	verifier atomic.Pointer[verify.Verifier]

	periods, packets *semaphore.Weighted
}

// New returns the exporter of a store.
func New(s *store.Store, key *ledger.Key, clock func() time.Time) *Exporter {
	return &Exporter{store: s, key: key, clock: clock, periods: semaphore.NewWeighted(periodsAtOnce), packets: semaphore.NewWeighted(packetsAtOnce)}
}

// A view is the log as of one checkpoint.
type view struct {
	store.Reader
	evidence.Checkpoint
	signed string
	signer *ledger.Signer
	now    time.Time // never before the last event
	nodes  map[int64]tlog.Hash
	// payloads takes those of each chain that is read. It keeps them in memory unless it is replaced.
	payloads *shelf.Shelf
}

// withView gives read a view, whose reader is valid until it returns.
func (ex *Exporter) withView(ctx context.Context, read func(*view) error) error {
	return ex.store.Snapshot(ctx, func(r store.Reader) error {
		head, err := r.Head()
		if err != nil {
			return err
		}
		v := &view{Reader: r, signed: string(head.Checkpoint), now: ex.clock().UTC().Truncate(time.Microsecond), nodes: map[int64]tlog.Hash{}}
		v.payloads = new(shelf.Shelf)
		if v.now.Before(head.Time) {
			v.now = head.Time
		}
		if v.Checkpoint, v.signer, err = ex.key.Open(head.Checkpoint); err != nil {
			return err
		}
		return read(v)
	})
}

const maxNodes = 1 << 16

// ReadHashes remembers the nodes that it reads, since nearby leaves share most of their proofs.
func (v *view) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	if len(v.nodes) > maxNodes {
		clear(v.nodes)
	}
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		if _, ok := v.nodes[index]; !ok {
			read, err := v.Reader.ReadHashes(indexes[i : i+1])
			if err != nil {
				return nil, err
			}
			v.nodes[index] = read[0]
		}
		hashes[i] = v.nodes[index]
	}
	return hashes, nil
}

func (v *view) prove(e evidence.Entry) (evidence.Proof, error) {
	if e.Index < 0 || e.Index >= v.Size {
		return nil, fmt.Errorf("%w: leaf %d is not under its checkpoint", store.ErrCorrupt, e.Index)
	}
	return merkle.ProveInclusion(e.Index, v.Size, v)
}

func (v *view) exhibit(e evidence.Entry, withhold bool) (evidence.Exhibit, error) {
	proof, err := v.prove(e)
	if withhold {
		e.Held = nil
	}
	return evidence.Exhibit{Index: e.Index, Event: e.Bytes, Payloads: e.Fetched().Held, Proof: proof}, err
}

// chain is empty for a stream that has not begun.
func (v *view) chain(stream string) ([]evidence.Entry, error) {
	chain, err := v.Chain(stream)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	for i, e := range chain {
		chain[i] = v.payloads.Put(e)
	}
	return chain, err
}

// documents returns what some entries name, and the policy of each contract, but for those given before.
func (v *view) documents(entries []evidence.Entry, withhold bool, given func(evidence.Hash) bool) (map[evidence.Hash]string, error) {
	texts := map[evidence.Hash]string{}
	var add func(hash evidence.Hash, isContract bool) error
	add = func(hash evidence.Hash, isContract bool) error {
		if texts[hash] != "" || given(hash) {
			return nil
		}
		text, err := v.Document(hash)
		texts[hash] = string(text)
		if err != nil || !isContract {
			return err
		}
		if contract, err := evidence.ParseContract(text); err == nil { // verifying reports one that is malformed
			return add(contract.Policy, false)
		}
		return nil
	}
	erased := map[string]bool{}
	for _, e := range entries {
		erased[e.Stream] = erased[e.Stream] || replay.Is[evidence.Erased](e)
	}
	for _, e := range entries {
		_, erasable := replay.ErasableTool(e.Record)
		for name, hash := range e.Documents {
			if erasable && name == evidence.DocumentTool && (withhold || erased[e.Stream]) {
				continue
			}
			if err := add(hash, name == evidence.DocumentContract); err != nil {
				return nil, err
			}
		}
	}
	return texts, nil
}

// witnessed returns the cosigned checkpoints of at least some size.
func (v *view) witnessed(size int64) (all []evidence.Witnessed, err error) {
	cosigned, err := v.Cosigned()
	for _, c := range cosigned {
		if c.Size < max(size, 1) || c.Size > v.Size {
			continue
		}
		proof, err := merkle.ProveConsistency(c.Size, v.Size, v)
		if err != nil {
			return nil, err
		}
		all = append(all, evidence.Witnessed{Checkpoint: string(c.Checkpoint), Proof: proof})
	}
	return all, err
}

// verifierFor returns a verifier that trusts the key in use. It is kept for the policies it has compiled.
func (ex *Exporter) verifierFor(signer *ledger.Signer) *verify.Verifier {
	v := ex.verifier.Load()
	if v == nil || v.Keys[0].String() != signer.Public.String() {
		v = &verify.Verifier{Keys: []evidence.PublicKey{signer.Public}, Temp: files.Temp}
		ex.verifier.Store(v)
	}
	return v
}

// cite returns what proves the approvals that some entries spend from earlier runs, and the events
// of those runs, whose documents it rests on. Of the payloads, only the held call's are needed.
func (v *view) cite(entries []evidence.Entry, withhold bool) (exhibits []evidence.Exhibit, runs []evidence.Entry, err error) {
	cited := map[int64]evidence.Entry{}
	for _, e := range entries {
		request, _ := e.Body.(evidence.Requested)
		if request.Resumes.Action == "" {
			continue
		}
		held, err := v.chain(request.Resumes.Action)
		if err != nil {
			return nil, nil, err
		}
		run, err := v.chain(action.Fold(held).Run)
		if err != nil {
			return nil, nil, err
		}
		runs = append(runs, replay.Before(run, e)...)
		for _, earlier := range slices.Concat(replay.Before(run, e), replay.Before(held, e)) {
			cited[earlier.Index] = earlier
		}
	}
	for _, e := range slices.SortedFunc(maps.Values(cited), replay.ByLeaf) {
		e.Held = maps.Clone(e.Held)
		maps.DeleteFunc(e.Held, func(name string, _ evidence.Payload) bool {
			return name != evidence.PayloadArguments && name != evidence.PayloadContext
		})
		x, err := v.exhibit(e, withhold)
		if err != nil {
			return nil, nil, err
		}
		exhibits = append(exhibits, x)
	}
	return exhibits, runs, nil
}

package ledgercheck

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/merkle"
	"github.com/deed/deed/internal/core/replay"
	"github.com/deed/deed/internal/storage/store"
)

const pageSize = 2000

// A walker reads the log from its first leaf to its last, and trusts no column.
type walker struct {
	store.Reader
	Summary
	tree     merkle.Tree
	time     time.Time                      // of the last event
	expected map[string]evidence.Checkpoint // that the tree must pass through, by where each came from
	rows     int64                          // of payloads, erased ones included
}

// walk checks everything but the projections, and gives visit the events a page at a time. They are
// authentic only if it returns nil.
func walk(r store.Reader, options Options, visit func([]evidence.Entry) error) (Summary, error) {
	w := &walker{Reader: r, expected: map[string]evidence.Checkpoint{}}
	head, err := w.begin(options)
	if err != nil {
		return Summary{}, err
	}
	for start := int64(math.MinInt64); ; start = w.tree.Size {
		rows, err := r.EventRows(start, pageSize)
		if err != nil {
			return Summary{}, err
		}
		if len(rows) == 0 {
			return w.Summary, w.end(head)
		}
		page := make([]evidence.Entry, len(rows))
		for i, row := range rows {
			page[i].Index = row.Leaf
			if page[i].Record, err = w.event(row); err != nil {
				return Summary{}, err
			}
		}
		if err := w.content(rows[0].Leaf, page); err != nil {
			return Summary{}, err
		}
		if err := visit(page); err != nil {
			return Summary{}, err
		}
		if options.Progress != nil {
			options.Progress(w.tree.Size, head.Size)
		}
	}
}

// begin verifies the signatures of the head, and of the checkpoints that it must extend.
func (w *walker) begin(options Options) (store.Head, error) {
	w.gone = map[evidence.Hash]bool{}
	head, err := w.Head()
	if err != nil {
		return head, err
	}
	log, err := w.Chain(evidence.LogStream)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return head, err
	}
	keys, err := evidence.KeysOf(log)
	if err != nil {
		return head, damaged("%w", err)
	}
	if err := keys.Reach(options.Keys); err != nil {
		return head, fmt.Errorf("the ledger cannot be trusted: %w", err)
	}
	for _, key := range keys {
		w.Summary.Keys = append(w.Summary.Keys, key.String())
	}
	if w.Checkpoint, err = evidence.OpenCheckpoint(head.Checkpoint, keys.Current()); err != nil {
		return head, damaged("%w", err)
	}
	since, err := w.witnessed()
	if err != nil {
		return head, err
	}
	maps.Copy(since, options.Since)
	w.Extends = slices.Sorted(maps.Keys(options.Since))
	for _, from := range slices.Sorted(maps.Keys(since)) {
		old, err := keys.Open(since[from])
		if origin, stated, _ := evidence.PeekCheckpoint(since[from]); origin == keys[0].Name() && stated.Size > w.Checkpoint.Size {
			return head, fmt.Errorf("the ledger has been rolled back: it has %d events, but %s has %d", w.Checkpoint.Size, from, stated.Size)
		}
		if err != nil {
			return head, fmt.Errorf("%s: %w", from, err)
		}
		w.expected[from] = old
	}
	return head, nil
}

func (w *walker) witnessed() (map[string][]byte, error) {
	cosigned, err := w.Cosigned()
	checkpoints := map[string][]byte{}
	w.Witnesses = map[string]int64{}
	for _, c := range cosigned {
		witness, err := evidence.ParseWitness(c.Witness)
		if _, stated, _ := evidence.PeekCheckpoint(c.Checkpoint); err != nil || stated.Size != c.Size || !evidence.Cosigned(c.Checkpoint, witness) {
			return nil, damaged("the cosignature of %.80q does not verify", c.Witness)
		}
		checkpoints["the checkpoint cosigned by "+c.Witness], w.Witnesses[c.Witness] = c.Checkpoint, c.Size
	}
	return checkpoints, err
}

func (w *walker) event(row store.EventRow) (evidence.Record, error) {
	leaf := w.tree.Size
	if row.Leaf > leaf {
		return evidence.Record{}, damaged("leaf %d is missing", leaf)
	}
	if row.Leaf < leaf || leaf >= w.Checkpoint.Size {
		return evidence.Record{}, damaged("leaf %d is not under the checkpoint, which covers %d", row.Leaf, w.Checkpoint.Size)
	}
	e, err := evidence.ParseEvent(row.Body)
	var nodes []byte
	for _, node := range w.tree.Add(e.Hash) {
		nodes = append(nodes, node[:]...)
	}
	var fault string
	switch {
	case !bytes.Equal(nodes, row.Nodes):
		fault = "it does not match the hashes stored with it"
	case err != nil:
		return e, damaged("leaf %d: %w", leaf, err)
	case row.Stream != any(e.Stream) || row.Seq != any(int64(e.Seq)):
		fault = "it is filed under another stream or number"
	case e.Seq == 0 && !e.Prev.IsZero(), e.Seq != 0 && (row.PrevLeaf.Int64 >= leaf || !bytes.HasPrefix(row.PrevNodes, e.Prev[:])):
		fault = "it does not follow on from the event before it in its chain"
	case e.Time.Before(w.time):
		fault = "its time is before that of the leaf before it"
	}
	if fault != "" {
		return e, damaged("%s: %s", describe(leaf, e), fault)
	}
	w.time = e.Time
	if rolledBack, ok := e.Body.(evidence.LogRolledBack); ok {
		w.Rollbacks = append(w.Rollbacks, rolledBack.Lost)
	}
	for from, old := range w.expected {
		if old.Size == w.tree.Size && old != w.tree.Checkpoint() {
			return e, fmt.Errorf("the ledger has been altered or forked: its first %d events are not those of %s", old.Size, from)
		}
	}
	return e, nil
}

// content checks the payloads and documents of a page that begins at a leaf.
func (w *walker) content(first int64, page []evidence.Entry) error {
	held := make([]int, len(page))
	err := w.EachPayload(first, first+int64(len(page))-1, func(p store.PayloadRow) error {
		e := page[p.Leaf-first].Record
		name, ok := p.Name.(string)
		if !ok {
			return damaged("%s: a payload is not filed under a name", describe(p.Leaf, e))
		}
		digest, named := e.Payloads[name]
		w.rows++
		if named && len(p.Salt)+len(p.Body) == 0 {
			return nil
		}
		if len(p.Salt) != len(evidence.Salt{}) || (evidence.Payload{Salt: evidence.Salt(p.Salt), Text: p.Body}).Digest() != digest {
			return damaged("%s: the payload %.40q does not match its digest", describe(p.Leaf, e), name)
		}
		held[p.Leaf-first]++
		return nil
	})
	if err != nil {
		return err
	}
	erased := map[string]int{}
	for i, e := range page {
		missing := len(e.Payloads) - held[i]
		w.Payloads, w.Erased = w.Payloads+int64(held[i]), w.Erased+int64(missing)
		if _, erases := e.Body.(evidence.Erased); missing == 0 && !erases {
			continue
		}
		if _, known := erased[e.Stream]; !known {
			if erased[e.Stream], err = w.erasedBefore(e.Stream); err != nil {
				return err
			}
		}
		if missing != 0 && e.Seq >= erased[e.Stream] {
			return damaged("%s: a payload is missing, and nothing records its erasure", describe(e.Index, e.Record))
		}
	}
	return w.documents(page, erased)
}

// documents checks those that a page names, given how many events of each stream are erased.
func (w *walker) documents(page []evidence.Entry, erased map[string]int) error {
	for hash := range documentsOf(page) {
		_, err := w.Document(hash)
		if err == nil {
			continue
		}
		needs := func(e evidence.Entry) bool {
			tool, erasable := replay.ErasableTool(e.Record)
			excused := erasable && tool == hash && e.Seq < erased[e.Stream]
			return !excused && slices.Contains(slices.Collect(maps.Values(e.Documents)), hash)
		}
		if slices.ContainsFunc(page, needs) {
			return err
		}
		w.gone[hash] = true
	}
	return nil
}

// erasedBefore reads ahead in a stream. The walk verifies those events when it reaches them.
func (w *walker) erasedBefore(stream string) (int, error) {
	chain, err := w.Chain(stream)
	n := replay.Erased(chain)
	if i := slices.IndexFunc(chain[:n], func(e evidence.Entry) bool { return len(e.Held) > 0 }); i >= 0 {
		return 0, damaged("%s: a payload that was erased is there again", describe(chain[i].Index, chain[i].Record))
	}
	return n, err
}

func (w *walker) end(head store.Head) error {
	switch {
	case w.tree.Size < w.Checkpoint.Size:
		return damaged("leaf %d is missing", w.tree.Size)
	case w.tree.Checkpoint() != w.Checkpoint:
		return damaged("its events are not those that the checkpoint commits to")
	case head.Size != w.tree.Size || !slices.Equal(head.Frontier, w.tree.Frontier) || !head.Time.Equal(w.time):
		return damaged("its head does not follow from its events")
	}
	rows, err := w.Count("payloads")
	if err == nil && rows != w.rows {
		err = damaged("it has a payload of no event")
	}
	return err
}

func documentsOf(page []evidence.Entry) map[evidence.Hash]bool {
	named := map[evidence.Hash]bool{}
	for _, e := range page {
		for _, hash := range e.Documents {
			named[hash] = true
		}
	}
	return named
}

func describe(leaf int64, e evidence.Record) string {
	return fmt.Sprintf("leaf %d (%.80s #%d, %.40s)", leaf, e.Stream, e.Seq, e.Type)
}

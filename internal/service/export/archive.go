package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/duration"
	"github.com/deed/deed/internal/core/archive"
	"github.com/deed/deed/internal/core/merkle"
	"github.com/deed/deed/internal/core/replay"
	"github.com/deed/deed/internal/storage/store"
)

// An Export says what to hand out of a period. A zero time leaves that end open.
type Export struct {
	Since, Until time.Time // Until is excluded
	Withhold     bool
	NotesOnly    bool // of the payloads, a table has only people's notes
	// Mask, unless nil, returns an agent's events as a table is to show them. An archive ignores it.
	Mask func(agent string, chain []evidence.Entry) []evidence.Entry
	// Progress, unless nil, is told how much is done: events of an archive, or rows of a table, whose
	// total is not known and given as 0.
	Progress func(done, total int64)
}

// ParsePeriod reads the ends of a period as [duration.ParseTime] does.
func ParsePeriod(since, until string, now time.Time) (x Export, err error) {
	if x.Since, err = duration.ParseTime(since, now); err != nil {
		return x, fmt.Errorf("since: %w", err)
	}
	if x.Until, err = duration.ParseTime(until, now); err != nil {
		return x, fmt.Errorf("until: %w", err)
	}
	if until != "" && !x.Since.Before(x.Until) {
		return x, errors.New("until: it must be later than the start of the period")
	}
	return x, nil
}

func (x Export) report(done, total int64) {
	if x.Progress != nil {
		x.Progress(done, total)
	}
}

// Archive streams every event of a period, with the whole of each run that has one. It keeps the
// events of one run in memory at a time, with a few of their payloads.
func (ex *Exporter) Archive(ctx context.Context, out io.Writer, x Export) error {
	return ex.spool(ctx, out, func(ctx context.Context, w io.Writer) error { return ex.archive(ctx, w, x) })
}

func (ex *Exporter) archive(ctx context.Context, out io.Writer, x Export) error {
	return ex.withView(ctx, func(v *view) (err error) {
		v.payloads.Reread = v.Payload
		a := &archiver{view: v, ahead: map[int64]bool{}}
		if a.header, err = v.header(x); err != nil {
			return err
		}
		if a.out, err = archive.NewWriter(out, a.header); err != nil {
			return err
		}
		if err := a.writeAuthorities(); err != nil {
			return err
		}
		for leaf := a.header.Start; leaf < a.header.End; leaf++ {
			if !a.ahead[leaf] {
				if err := a.writeFrom(leaf); err != nil {
					return err
				}
			}
			delete(a.ahead, leaf)
			x.report(leaf+1-a.header.Start, a.header.End-a.header.Start)
		}
		return a.out.Sign(v.signer)
	})
}

func (v *view) header(x Export) (h archive.Header, err error) {
	h = archive.Header{
		Version: archive.Version, Time: v.now, Since: x.Since.UTC(), Until: x.Until.UTC(), Checkpoint: v.signed, End: v.Size, Withheld: x.Withhold,
	}
	if !x.Until.IsZero() {
		if h.End, err = v.FirstLeafAt(x.Until, v.Size); err != nil {
			return h, err
		}
	}
	if h.Start, err = v.FirstLeafAt(x.Since, h.End); err != nil {
		return h, err
	}
	tree, err := merkle.ReadTree(h.Start, v)
	if err != nil {
		return h, err
	}
	h.Frontier = tree.Frontier
	if h.End > 0 {
		if h.Proof, err = merkle.ProveConsistency(h.End, v.Size, v); err != nil {
			return h, err
		}
	}
	if h.Before, err = v.neighbour(h.Start - 1); err != nil {
		return h, err
	}
	if h.After, err = v.neighbour(h.End); err != nil {
		return h, err
	}
	h.Witnessed, err = v.witnessed(h.End)
	return h, err
}

func (v *view) neighbour(leaf int64) (*evidence.Exhibit, error) {
	if leaf < 0 || leaf >= v.Size {
		return nil, nil
	}
	e, err := v.Entry(leaf)
	if err != nil {
		return nil, err
	}
	x, err := v.exhibit(e, true)
	return &x, err
}

type archiver struct {
	*view
	out    *archive.Writer
	header archive.Header
	ahead  map[int64]bool // leaves of the period that were written before their turn
}

func (a *archiver) writeAuthorities() error {
	keys, err := a.Keys()
	if err != nil {
		return err
	}
	agents, err := a.Agents()
	if err != nil {
		return err
	}
	streams := []string{evidence.LogStream}
	for _, key := range keys {
		streams = append(streams, key.ID)
	}
	for _, agent := range agents {
		streams = append(streams, evidence.AgentStream(agent.Name))
	}
	return a.writeChains(streams)
}

// writeFrom writes the section that a leaf belongs to.
func (a *archiver) writeFrom(leaf int64) error {
	e, err := a.Entry(leaf)
	if err != nil {
		return err
	}
	run := e.Stream
	switch {
	case strings.HasPrefix(e.Stream, evidence.UnaccountedPrefix):
		return a.writeChains([]string{e.Stream})
	case strings.HasPrefix(e.Stream, evidence.ActionPrefix):
		action, err := a.Action(e.Stream)
		run = action.Run
		if err != nil {
			return fmt.Errorf("leaf %d: %w", leaf, err)
		}
	case strings.HasPrefix(e.Stream, evidence.ConversationPrefix):
		run, _ = evidence.RunOfConversation(e.Stream)
	case !strings.HasPrefix(e.Stream, evidence.RunPrefix):
		return a.write([]evidence.Entry{e})
	}
	streams, err := a.streamsOf(run)
	if err == nil {
		err = a.writeChains(streams)
	}
	if err == nil && !a.ahead[leaf] {
		err = fmt.Errorf("%w: leaf %d is not among the events of its run; run deed ledger verify", store.ErrCorrupt, leaf)
	}
	return err
}

func (a *archiver) writeChains(streams []string) error {
	var entries []evidence.Entry
	for _, stream := range streams {
		chain, err := a.chain(stream)
		if err != nil {
			return err
		}
		entries = append(entries, chain...)
	}
	slices.SortFunc(entries, replay.ByLeaf)
	return a.write(entries)
}

func (a *archiver) write(entries []evidence.Entry) error {
	cited, citedRuns, err := a.cite(entries, a.header.Withheld)
	if err != nil {
		return err
	}
	documents, err := a.documents(slices.Concat(entries, citedRuns), a.header.Withheld, a.out.Given)
	if err != nil {
		return err
	}
	s := archive.Section{Entries: entries, Cited: cited, Proofs: map[int64]evidence.Proof{}, Documents: slices.Sorted(maps.Values(documents))}
	for i, e := range entries {
		if a.header.Withheld {
			entries[i].Held = nil
		}
		if a.header.Start <= e.Index && e.Index < a.header.End {
			a.ahead[e.Index] = true
		} else if s.Proofs[e.Index], err = a.prove(e); err != nil {
			return err
		}
	}
	err = a.out.Write(s)
	return cmp.Or(a.payloads.Clear(), err)
}

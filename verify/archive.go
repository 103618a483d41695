package verify

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/archive"
	"github.com/deed/deed/internal/core/merkle"
	"github.com/deed/deed/internal/core/replay"
	"github.com/deed/deed/internal/core/shelf"
)

// Archive verifies an export: that it holds every event of its period, and all seven checks for
// each run in it. It keeps one run in memory at a time, and with [Verifier.Temp] only a few of its
// payloads. An error means that the stream cannot be read as an archive.
func (v *Verifier) Archive(in io.Reader) (*Report, error) {
	reader, err := archive.NewReader(in)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	a := &archiveCheck{Report: newReport(), verifier: v, reader: reader, header: reader.Header, ahead: map[int64]evidence.Hash{}}
	a.Time, a.Uncertified = a.header.Time, "an archive carries no certificates"
	ofAuthorities, ofRun := &shelf.Shelf{Open: v.Temp}, &shelf.Shelf{Open: v.Temp}
	err = a.read(ofAuthorities, ofRun)
	if err := cmp.Or(ofAuthorities.Clear(), ofRun.Clear(), err); err != nil {
		return nil, err
	}
	return a.conclude(), nil
}

// read goes through the sections. The payloads of the first are needed to the end.
func (a *archiveCheck) read(first, later *shelf.Shelf) error {
	a.reader.Shelf = first
	for a.intact() {
		section, err := a.reader.Next()
		if errors.Is(err, io.EOF) {
			a.finish()
			break
		}
		if err != nil {
			return err
		}
		if a.shared == nil {
			a.begin(section)
		} else {
			a.check(section)
		}
		if err := later.Clear(); err != nil {
			return err
		}
		a.reader.Shelf = later
	}
	return nil
}

// An archiveCheck is the state of verifying an archive. The period's own events are proven only at its end,
// so until then they may be anybody's.
type archiveCheck struct {
	*Report
	verifier *Verifier
	reader   *archive.Reader
	header   archive.Header
	keys     evidence.Keys
	shared   *record

	tree  *merkle.Tree            // grows from the period's first leaf to its last
	ahead map[int64]evidence.Hash // leaves that came before their turn
	reach int64                   // the size of the smallest tree with every event seen
}

// begin takes the first section, which holds the chains of the log, the keys and the agents.
func (a *archiveCheck) begin(s archive.Section) {
	h := a.header
	log := slices.DeleteFunc(slices.Clone(s.Entries), func(e evidence.Entry) bool { return e.Stream != evidence.LogStream })
	a.keys = a.verifier.trust(a.Report, log, h.Checkpoint)
	if a.keys == nil {
		return
	}
	var err error
	a.tree, err = merkle.NewTree(h.Start, h.Frontier)
	if err != nil || h.End < h.Start || h.End > a.Checkpoint.Size {
		a.altered(whole, "the header does not describe a range of the log")
		return
	}
	a.Period = &Period{Since: h.Since, Until: h.Time}
	if h.End < a.Checkpoint.Size || !h.Until.IsZero() && h.Until.Before(h.Time) {
		a.Period.Until = h.Until
	}
	// Time never runs backwards in the log, so nothing of the period lies beyond its neighbours.
	before, ok := a.neighbour(h.Before, h.Start-1)
	if h.Start > 0 && (!ok || !before.Time.Before(h.Since)) {
		a.altered(whole, "nothing proves that the period begins at leaf %d", h.Start)
	}
	after, ok := a.neighbour(h.After, h.End)
	if h.End < a.Checkpoint.Size && (!ok || h.Until.IsZero() || after.Time.Before(h.Until)) {
		a.altered(whole, "nothing proves that the period ends at leaf %d", h.End)
	}
	a.shared = a.open(s)
	a.shared.load(s.Entries)
	a.shared.checkTypes()
	for _, e := range s.Entries {
		if !replay.IsAuthority(e.Stream) {
			a.altered(e, "it is out of place in the first section")
		}
	}
}

func (a *archiveCheck) neighbour(x *evidence.Exhibit, index int64) (evidence.Entry, bool) {
	if x == nil {
		return whole, false
	}
	e, err := x.Entry()
	return e, err == nil && a.Checkpoint.Includes(index, e.Hash, x.Proof)
}

// check takes one run, the chain of one unaccounted record, or one event of any other stream.
func (a *archiveCheck) check(s archive.Section) {
	rec := a.open(s)
	switch run := slices.IndexFunc(s.Entries, func(e evidence.Entry) bool { return isRun(e.Stream) }); {
	case run >= 0:
		rec.load(s.Entries)
		rec.cite(s.Cited, a.Checkpoint)
		if a.intact() {
			rec.examine(s.Entries[run].Stream)
		}
	case slices.ContainsFunc(s.Entries, func(e evidence.Entry) bool {
		return isAction(e.Stream) || isConversation(e.Stream) || replay.IsAuthority(e.Stream)
	}):
		a.altered(s.Entries[0], "its section has events that stand apart from their chains")
	case len(s.Entries) == 1:
		rec.checkContent(s.Entries[0], false)
	default:
		rec.load(s.Entries)
	}
}

// open accounts for a section's events, and returns the record to load them into.
func (a *archiveCheck) open(s archive.Section) *record {
	h := a.header
	for _, e := range s.Entries {
		a.reach = max(a.reach, e.Index+1)
		_, repeated := a.ahead[e.Index]
		switch {
		case e.Index < h.Start || e.Index >= h.End:
			if !a.Checkpoint.Includes(e.Index, e.Hash, s.Proofs[e.Index]) {
				a.altered(e, "the log does not hold this event at this place")
			}
		case repeated || e.Index < a.tree.Size:
			a.altered(e, "it is repeated")
		case e.Time.Before(h.Since) || !h.Until.IsZero() && !e.Time.Before(h.Until):
			a.altered(e, "it is not of the archive's period")
		default:
			a.ahead[e.Index] = e.Hash
		}
	}
	for leaf, ok := a.ahead[a.tree.Size]; ok; leaf, ok = a.ahead[a.tree.Size] {
		delete(a.ahead, a.tree.Size)
		a.tree.Add(leaf)
		a.Events++
	}
	return &record{Report: a.Report, policies: &a.verifier.policies, shared: a.shared, withheld: h.Withheld, document: a.reader.Document}
}

func (a *archiveCheck) finish() {
	switch h := a.header; {
	case a.shared == nil:
		a.altered(whole, "the archive has no events")
	case a.tree.Size < h.End:
		a.altered(whole, "the archive is incomplete: leaf %d is missing", a.tree.Size)
	case h.End > 0 && !a.Checkpoint.Extends(a.tree.Checkpoint(), h.Proof):
		a.altered(whole, "the events of the period are not those that the checkpoint commits to")
	case !a.reader.SignedBy(a.keys.Current()):
		a.altered(whole, "the archive's signature does not match what it holds")
	default:
		a.verifier.checkWitnesses(a.Report, a.keys, h.Witnessed, a.reach)
	}
}

// Package verify checks Deed's evidence offline. It trusts only the keys that its caller supplies,
// and uses no network, database or clock.
//
// A [Report] gives the end of each of the seven checks, and a [Verdict] that tells a record which
// was altered from a true record of a violation.
package verify

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/note"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/internal/core/packet"
	"github.com/deed/deed/internal/core/replay"
	"github.com/deed/deed/internal/core/shelf"
)

// A Verifier holds what a reader trusts. It is safe for concurrent use, and must not be copied.
type Verifier struct {
	// Keys are the log's. A key that one of them has handed over to is trusted as well.
	Keys []evidence.PublicKey
	// Witnesses are those whose cosignatures [Report.Witnesses] lists. See [evidence.ParseWitness].
	Witnesses []note.Verifier
	// Temp returns an empty file, in which [Verifier.ReadPacket] and [Verifier.Archive] keep the payloads
	// of a large run. If it is nil, they keep them in memory.
	Temp func() (TempFile, error)

	policies replay.Policies
}

// Packet verifies the packet of an action or a run, however it has been indented or encoded since.
// An error means that the text cannot be read as a packet at all.
func (v *Verifier) Packet(text []byte) (*Report, error) {
	if len(text) > evidence.MaxPacket {
		return nil, evidence.ErrOversized
	}
	text, err := plaintext.Decode(text)
	if err != nil {
		return nil, fmt.Errorf("not a packet, or a truncated one: %w", err)
	}
	if err := jsondoc.CheckDensity(text); err != nil {
		return nil, fmt.Errorf("the packet cannot be read: %w", err)
	}
	p, err := packet.Read(bytes.NewReader(text), new(shelf.Buffer))
	if err != nil {
		return nil, err
	}
	return v.packet(p, new(shelf.Shelf))
}

func (v *Verifier) packet(p *packet.Reader, payloads *shelf.Shelf) (*Report, error) {
	r := newReport()
	r.Subject, r.Time, r.Events = p.Subject, p.Time, int64(p.Len())
	rec, key, err := v.authenticate(r, p, payloads)
	if err != nil {
		return nil, err
	}
	if r.intact() && !p.SignedBy(key) {
		r.altered(whole, "the packet's signature does not match what it holds")
	}
	if r.Authentic() {
		rec.examine(p.Subject)
		r.Entries, r.Actions = rec.entries(), rec.summaries
	}
	if r.Authentic() {
		rec.certify(p.Packet, key)
	}
	return r.conclude(), nil
}

// authenticate makes the part of the integrity check that ties a packet's content to the log.
func (v *Verifier) authenticate(r *Report, p *packet.Reader, payloads *shelf.Shelf) (rec *record, key evidence.PublicKey, err error) {
	_, stated, err := evidence.PeekCheckpoint([]byte(p.Checkpoint))
	if err != nil {
		r.altered(whole, "%v", err)
		return nil, key, nil
	}
	var entries []evidence.Entry
	for i := range p.Len() {
		x, err := p.Event(i)
		if err != nil {
			return nil, key, err
		}
		e, err := x.Entry()
		switch {
		case !stated.Includes(e.Index, e.Hash, x.Proof):
			r.altered(e, "the log does not hold this event at this place")
			continue
		case errors.Is(err, evidence.ErrNewerFormat):
			return nil, key, err
		case err != nil:
			r.fail(WellFormed, Forged, e, "%v", err)
		}
		entries = append(entries, payloads.Put(e))
	}
	documents := map[evidence.Hash][]byte{}
	for _, hash := range slices.SortedFunc(maps.Keys(p.Documents), compareHashes) {
		documents[hash] = []byte(p.Documents[hash])
		if evidence.HashDocument(documents[hash]) != hash {
			r.altered(whole, "document %s does not match its hash", hash)
		}
	}
	if !r.intact() {
		return nil, key, nil
	}
	rec = &record{Report: r, policies: &v.policies, withheld: p.Withheld, document: func(hash evidence.Hash) []byte { return documents[hash] }}
	rec.load(entries)
	rec.cite(p.Cited, stated)
	keys := v.trust(r, rec.streams[evidence.LogStream], p.Checkpoint)
	if keys == nil {
		return nil, key, nil
	}
	rec.checkHeads(p.Heads)
	last := entries[len(entries)-1]
	if p.Time.Before(last.Time) {
		r.altered(last, "the packet is dated before this event")
	}
	v.checkWitnesses(r, keys, p.Witnessed, last.Index+1)
	return rec, keys.Current(), nil
}

// trust returns the log's keys, or nil unless the checkpoint is signed by one that the reader can trust.
func (v *Verifier) trust(r *Report, log []evidence.Entry, checkpoint string) evidence.Keys {
	keys, err := evidence.KeysOf(log)
	if err != nil {
		r.altered(whole, "%v", err)
		return nil
	}
	if err := keys.Reach(v.Keys); err != nil {
		r.fail(Integrity, Untrusted, whole, "%v", err)
		return nil
	}
	if r.Checkpoint, err = evidence.OpenCheckpoint([]byte(checkpoint), keys.Current()); err != nil {
		r.altered(whole, "%v", err)
		return nil
	}
	r.Key = keys.Current().String()
	for _, e := range log {
		if replay.Is[evidence.LogRekeyed](e) {
			r.note(fmt.Sprintf("The log records that it was restored from before a rotation of its key, on %s.", e.Time.Format(time.DateOnly)))
		}
		if rolledBack, ok := e.Body.(evidence.LogRolledBack); ok {
			r.note(fmt.Sprintf("The log records that it was rolled back from %d events to %d or fewer, on %s.", rolledBack.Lost.Size, e.Index, e.Time.Format(time.DateOnly)))
		}
	}
	return keys
}

// checkWitnesses lists the reader's witnesses that have seen at least size leaves of the same log.
func (v *Verifier) checkWitnesses(r *Report, keys evidence.Keys, all []evidence.Witnessed, size int64) {
	for _, w := range all {
		seen, err := keys.Open([]byte(w.Checkpoint))
		if err != nil || !r.Checkpoint.Extends(seen, w.Proof) {
			r.altered(whole, "a witnessed checkpoint is not of this log")
			continue
		}
		for _, witness := range v.Witnesses {
			if seen.Size >= size && evidence.Cosigned([]byte(w.Checkpoint), witness) && !slices.Contains(r.Witnesses, witness.Name()) {
				r.Witnesses = append(r.Witnesses, witness.Name())
			}
		}
	}
}

func compareHashes(a, b evidence.Hash) int { return bytes.Compare(a[:], b[:]) }

func isAction(stream string) bool { return strings.HasPrefix(stream, evidence.ActionPrefix) }
func isRun(stream string) bool    { return strings.HasPrefix(stream, evidence.RunPrefix) }

// A TempFile is written at its end and read anywhere, as an [os.File] can be. What it holds is not
// wanted once it is closed.
type TempFile = interface {
	io.Writer
	io.ReaderAt
	io.Closer
}

// ReadPacket is [Verifier.Packet] for a packet of any size. With [Verifier.Temp], it has only a few
// payloads in memory at a time. The report's entries have none.
func (v *Verifier) ReadPacket(in io.Reader) (*Report, error) {
	events := &shelf.Buffer{Open: v.Temp}
	defer events.Close()
	reader, err := packet.Read(in, events)
	if err != nil {
		return nil, err
	}
	payloads := &shelf.Shelf{Open: v.Temp}
	r, err := v.packet(reader, payloads)
	if err := cmp.Or(payloads.Clear(), err); err != nil {
		return nil, err
	}
	for i := range r.Entries {
		r.Entries[i].Held, r.Entries[i].Fetch = nil, nil
	}
	return r, nil
}

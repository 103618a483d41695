package export

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/files"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/conversation"
	"github.com/deed/deed/internal/core/packet"
	"github.com/deed/deed/internal/core/replay"
	"github.com/deed/deed/internal/core/shelf"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/storage/store"
	"github.com/deed/deed/verify"
)

// A Packet is the evidence for an action or a run, with the result of verifying it. It has no hold on the
// database, so it may be written at any pace. It is not safe for concurrent use, and must be closed.
type Packet struct {
	Report      *verify.Report
	Certificate *evidence.Certificate // nil unless it is earned

	outline  evidence.Packet
	entries  []evidence.Entry
	proofs   []evidence.Proof
	payloads *shelf.Shelf
	signer   *ledger.Signer
}

// ErrTooLarge is returned for a run that does not fit in a packet.
var ErrTooLarge = fmt.Errorf("the packet would be over the limit of %d MiB, not counting its payloads; get those of the run's actions", evidence.MaxPacket>>20)

// Packet returns the evidence for an action or a run, or [store.ErrNotFound]. A record that fails
// its checks is handed out all the same, without a certificate.
func (ex *Exporter) Packet(ctx context.Context, id string, withhold bool) (*Packet, error) {
	if err := ex.packets.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer ex.packets.Release(1)
	p := &Packet{payloads: &shelf.Shelf{Open: files.Temp}}
	err := ex.withView(ctx, func(v *view) (err error) {
		v.payloads, p.signer = p.payloads, v.signer
		if p.outline, p.entries, err = v.packet(id, withhold); err != nil {
			return err
		}
		p.proofs = make([]evidence.Proof, len(p.entries))
		for i, e := range p.entries {
			if p.proofs[i], err = v.prove(e); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		err = p.certify(ex.verifierFor(p.signer))
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// certify verifies the packet's text, as its reader will, and adds the certificate that it earns.
func (p *Packet) certify(verifier *verify.Verifier) (err error) {
	text := &shelf.Buffer{Open: files.Temp} // through a pipe, both ends would hold large payloads at once
	defer text.Close()
	if err := p.Write(text); err != nil {
		return err
	}
	p.Report, err = verifier.ReadPacket(io.NewSectionReader(text, 0, math.MaxInt64))
	switch {
	case errors.Is(err, evidence.ErrOversized):
		return ErrTooLarge
	case err != nil || p.Report.Earned == nil:
		return err
	}
	p.Certificate, err = p.Report.Earned.Sign(p.signer)
	p.outline.Certificate = p.Certificate
	p.Report.Certificate, p.Report.Uncertified = evidence.CertificateValid, ""
	return err
}

// Write writes the packet's text, signed.
func (p *Packet) Write(out io.Writer) error {
	err := packet.Write(out, p.outline, len(p.entries), func(i int) (evidence.Exhibit, error) {
		x := evidence.Exhibit{Index: p.entries[i].Index, Event: p.entries[i].Bytes, Proof: p.proofs[i]}
		if !p.outline.Withheld {
			x.Payloads = p.entries[i].Fetched().Held
		}
		return x, p.payloads.Err()
	}, p.signer)
	if _, unencodable := errors.AsType[*json.SemanticError](err); unencodable {
		return fmt.Errorf("%w: %w", store.ErrCorrupt, err)
	}
	return err
}

// Close releases the payloads. The report and the certificate stay.
func (p *Packet) Close() { _ = p.payloads.Clear() }

// packet returns a packet without its events, and those in the order of the log.
func (v *view) packet(id string, withhold bool) (p evidence.Packet, entries []evidence.Entry, err error) {
	p = evidence.Packet{
		Version: evidence.PacketVersion, Subject: id, Time: v.now, Checkpoint: v.signed, Withheld: withhold,
		Heads: map[string]evidence.Head{},
	}
	streams, err := v.streamsOf(id)
	if err != nil {
		return p, nil, err
	}
	for streams = append(streams, evidence.LogStream); len(streams) > 0; streams = streams[1:] {
		if _, done := p.Heads[streams[0]]; done {
			continue
		}
		chain, err := v.wholeChain(streams[0])
		if err != nil {
			return p, nil, err
		}
		p.Heads[streams[0]] = replay.Head(chain)
		entries, streams = append(entries, chain...), append(streams, replay.Authorities(chain)...)
	}
	slices.SortFunc(entries, replay.ByLeaf)
	var citedRuns []evidence.Entry
	if p.Cited, citedRuns, err = v.cite(entries, withhold); err != nil {
		return p, nil, err
	}
	p.Documents, err = v.documents(slices.Concat(entries, citedRuns), withhold, func(evidence.Hash) bool { return false })
	if err == nil {
		p.Witnessed, err = v.witnessed(entries[len(entries)-1].Index + 1)
	}
	return p, entries, err
}

// streamsOf returns a run and the action with the id, or a run with all its actions and its conversation.
func (v *view) streamsOf(id string) ([]string, error) {
	if strings.HasPrefix(id, evidence.ActionPrefix) {
		a, err := v.Action(id)
		return []string{a.Run, id}, err
	}
	if _, err := v.Run(id); err != nil {
		return nil, err
	}
	actions, err := v.ActionsOfRun(id)
	streams := []string{id}
	for _, a := range actions {
		streams = append(streams, a.ID)
	}
	talk, errTalk := v.Conversation(id)
	if talk.Run != "" {
		streams = append(streams, evidence.ConversationOf(id))
	}
	return streams, errors.Join(err, errTalk)
}

// wholeChain refuses a chain that the projections show to have lost its end, because the packet is
// about to state where it ends. Only verifying the whole ledger rules out that both were changed.
func (v *view) wholeChain(stream string) ([]evidence.Entry, error) {
	chain, err := v.chain(stream)
	if err != nil {
		return nil, err
	}
	var last evidence.Body
	if len(chain) > 0 {
		last = chain[len(chain)-1].Body
	}
	var agrees bool
	switch agent, isAgent := strings.CutPrefix(stream, evidence.AgentStream("")); {
	case strings.HasPrefix(stream, evidence.ActionPrefix):
		var a action.State
		var cursor int64
		a, cursor, err = v.Index().Action(stream)
		b := action.Fold(slices.DeleteFunc(slices.Clone(chain), func(e evidence.Entry) bool { return e.Index >= cursor }))
		agrees = a.Decision == b.Decision && a.Approval == b.Approval && a.Intent == b.Intent && a.Execution == b.Execution &&
			a.Violation == b.Violation && a.Outcome == b.Outcome && a.Review == b.Review
	case strings.HasPrefix(stream, evidence.RunPrefix):
		var run action.Run
		run, err = v.Run(stream)
		agrees = len(chain) > 0 && run.Closed == replay.Has[evidence.RunClosed](chain) && run.Revoked == replay.Has[evidence.RunRevoked](chain)
	case strings.HasPrefix(stream, evidence.ConversationPrefix):
		folded := conversation.Fold(chain)
		var talk conversation.State
		talk, err = v.Conversation(folded.Run)
		agrees = len(chain) > 0 && talk.Time.Equal(folded.Time)
	case strings.HasPrefix(stream, evidence.KeyPrefix):
		var key store.Key
		key, err = v.Key(stream)
		agrees = key.Revoked.IsZero() != replay.Has[evidence.KeyRevoked](chain)
	case isAgent:
		var a store.Agent
		a, err = v.Agent(agent)
		_, revoked := last.(evidence.AgentRevoked)
		agrees = a.Revoked.IsZero() != revoked
	default:
		agrees = len(chain) > 0
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	if !agrees {
		return nil, fmt.Errorf("%w: the events of %s disagree with its projection; run deed ledger verify", store.ErrCorrupt, stream)
	}
	return chain, nil
}

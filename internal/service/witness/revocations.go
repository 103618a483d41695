package witness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/files"
	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/internal/service/erasure"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/storage/store"
)

// Going back to an earlier state of the log would bring back whatever was taken away since. So the
// events that take something away are also kept beside the mirror, one on each line. They hold no payloads.
var keptTypes = []string{
	evidence.KeyRevoked{}.Type(), evidence.RunRevoked{}.Type(), evidence.CertificateSet{}.Type(), evidence.Erased{}.Type(),
	evidence.AgentRevoked{}.Type(), evidence.AgentRestored{}.Type(), evidence.Answered{}.Type(),
}

func isKept(e evidence.Record) bool {
	switch body := e.Body.(type) {
	case evidence.Erased:
		return body.Cause != evidence.ErasedByRetention // retention finds it again
	case evidence.Answered:
		return !body.Approved
	}
	return slices.Contains(keptTypes, e.Type)
}

// KeepAtOnce makes each change that takes something away wait for the mirror, so that no crash comes
// between its answer and its copy. If the mirror fails, the change still stands, and [Mirror.Follow] tries again.
func (m Mirror) KeepAtOnce(log *slog.Logger) {
	update := func(ctx context.Context) {
		if err := m.Update(context.WithoutCancel(ctx)); err != nil {
			log.Error("cannot update the mirror", "error", err)
		}
	}
	m.Ledger.Follow(func(tx *ledger.Tx, e evidence.Entry) error {
		if isKept(e.Record) {
			tx.BeforeAnswer(update)
		}
		return nil
	})
}

const maxKeptLine = 1 << 20

func (m Mirror) revocationsPath() string { return m.Path + ".revocations" }

// HasRevocations reports whether the file of revocations is there.
func (m Mirror) HasRevocations() bool {
	_, err := os.Stat(m.revocationsPath())
	return !errors.Is(err, os.ErrNotExist)
}

// keepRevocations adds those from a leaf up to the head, or all of them if there is no file yet. It comes
// before the mirror moves on, so after a crash some may be added twice, and none is missed.
func (m Mirror) keepRevocations(from int64, head *head) error {
	first := !m.HasRevocations()
	if first {
		from = 0
	}
	var lines []byte
	const window = 10_000
	for start := from; start < head.Size; start += window {
		records, err := head.reader.RecordsOfTypes(start, min(start+window, head.Size), keptTypes...)
		if err != nil {
			return err
		}
		for _, e := range records {
			if !isKept(e) {
				continue
			}
			if _, rejects := e.Body.(evidence.Answered); rejects { // only the request names the call
				chain, err := head.reader.Chain(e.Stream)
				if err != nil {
					return err
				}
				lines = append(append(lines, chain[0].Bytes...), '\n')
			}
			lines = append(append(lines, e.Bytes...), '\n')
		}
	}
	switch {
	case first:
		return files.Replace(m.revocationsPath(), lines)
	case len(lines) == 0:
		return nil
	}
	return files.Append(m.revocationsPath(), append([]byte("\n"), lines...)) // a crash may have left half a line
}

// A topic is what an event settles, until a later one of the same topic does: the first word of its
// type, in its stream.
func topicOf(e evidence.Record) string {
	family, _, _ := strings.Cut(e.Type, ".")
	return e.Stream + " " + family
}

// revocations returns the latest event that was kept of each topic.
func (m Mirror) revocations() (map[string]evidence.Record, error) {
	file, err := os.Open(m.revocationsPath())
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	latest := map[string]evidence.Record{}
	for line, err := range plaintext.Lines(file, maxKeptLine) {
		if err != nil {
			return nil, err
		}
		if !jsontext.Value(line.Text).IsValid() {
			continue // half a line, which was then written again
		}
		e, err := evidence.ParseEvent(bytes.Clone(line.Text))
		if err != nil {
			return nil, fmt.Errorf("%s, line %d: %w", m.revocationsPath(), line.Number, err)
		}
		if !e.Time.Before(latest[topicOf(e)].Time) {
			latest[topicOf(e)] = e
		}
	}
	return latest, nil
}

// A Recovery counts what [Mirror.Recover] did.
type Recovery struct{ Revocations, Erasures, Holds int }

// Recover makes a log that has gone back safe to go on from. It makes again the revocations and erasures
// that the log lacks. It ends every hold, since any of them may have been rejected, or approved and used,
// and it signs everybody out. It only ever takes away, so the file need not be trusted.
func (m Mirror) Recover(ctx context.Context) (Recovery, error) {
	total, err := m.revokeAgain(ctx)
	if err != nil {
		return total, err
	}
	if total.Holds, err = endHolds(ctx, m.Ledger); err != nil {
		return total, err
	}
	return total, m.Ledger.Store().DropSessions(ctx)
}

// revokeAgain makes the kept revocations and erasures that the log lacks.
func (m Mirror) revokeAgain(ctx context.Context) (Recovery, error) {
	kept, err := m.revocations()
	if err != nil {
		return Recovery{}, err
	}
	var total Recovery
	const batch = 50
	for topics := range slices.Chunk(slices.Sorted(maps.Keys(kept)), batch) {
		var done Recovery
		err := m.Ledger.Append(ctx, func(tx *ledger.Tx) error {
			done = total
			for _, topic := range topics {
				if err := applyAgain(tx, kept[topic], &done); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return total, err
		}
		total = done
	}
	if total.Erasures == 0 {
		return total, nil
	}
	return total, erasure.Scrub(ctx, m.Ledger.Store(), true)
}

// applyAgain does what a kept event did, unless the log has that event or a later word on its topic.
func applyAgain(tx *ledger.Tx, lost evidence.Record, done *Recovery) error {
	chain, err := tx.Chain(lost.Stream)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	var last evidence.Record
	for _, e := range chain {
		if topicOf(e.Record) == topicOf(lost) && slices.Contains(keptTypes, e.Type) {
			last = e.Record
		}
	}
	if !last.Time.Before(lost.Time) {
		return nil
	}
	// What began after the backup is gone altogether. An agent's stream begins with its first revocation.
	due := len(chain) > 0
	switch body := lost.Body.(type) {
	case evidence.Erased:
		if !due {
			return nil
		}
		erased, err := erasure.Again(tx, lost.Stream, body)
		done.Erasures += erased
		return err
	case evidence.KeyRevoked, evidence.RunRevoked:
		due = due && last.Body == nil
	case evidence.AgentRevoked:
		due = last.Type != lost.Type
	case evidence.CertificateSet:
		standing, _ := last.Body.(evidence.CertificateSet)
		due = due && body.Status != evidence.CertificateValid && body.Status != standing.Status && standing.Status != evidence.CertificateRevoked
	default:
		due = false
	}
	if due {
		tx.Add(ledger.Draft{Stream: lost.Stream, Body: lost.Body, Payloads: ledger.Note("Made again after a rollback.")})
		done.Revocations++
	}
	return nil
}

// lostRejections returns the kept rejections that still stand and that the log lacks. Their holds may
// be lost too, so they cannot simply be made again.
func (m Mirror) lostRejections(ctx context.Context) (lost []evidence.LostRejection, err error) {
	kept, err := m.revocations()
	if err != nil {
		return nil, err
	}
	now := m.Ledger.Now()
	for _, topic := range slices.Sorted(maps.Keys(kept)) {
		e := kept[topic]
		answer, _ := e.Body.(evidence.Answered)
		e.Type = evidence.Requested{}.Type()
		request, _ := kept[topicOf(e)].Body.(evidence.Requested)
		if !now.Before(answer.Until) || request.Call == "" {
			continue
		}
		a, err := m.Ledger.Store().Read(ctx).Action(e.Stream)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
		if !a.Rejected(now) {
			lost = append(lost, evidence.LostRejection{Action: e.Stream, Call: request.Call, Until: answer.Until})
		}
	}
	return lost, nil
}

func endHolds(ctx context.Context, l *ledger.Ledger) (ended int, err error) {
	err = l.Append(ctx, func(tx *ledger.Tx) error {
		holds, err := tx.UnexpiredHolds(tx.Now)
		ended = 0
		for _, a := range holds {
			if a.Held(tx.Now) {
				tx.Add(ledger.Draft{Stream: a.ID, Body: evidence.HoldEnded{}})
				ended++
			}
		}
		return err
	})
	return ended, err
}

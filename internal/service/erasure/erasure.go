// Package erasure destroys payloads, on request or with age. Each erasure is an event in the stream
// that it empties, so the proofs hold and a missing payload is never left unexplained.
package erasure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/conversation"
	"github.com/deed/deed/internal/core/replay"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/storage/store"
)

// batch is the number of streams erased in one transaction, which decisions wait for.
const batch = 50

// Erase destroys the payloads that a request names, and scrubs them from the database's files; see
// [store.Store.Scrub] for rewrite. A held action can no longer be approved. It is safe to repeat.
func Erase(ctx context.Context, l *ledger.Ledger, by string, req api.ErasureRequest, rewrite bool) (api.Erasure, error) {
	streams, err := selectStreams(l.Store().Read(ctx), l.Key(), req)
	if err != nil {
		return api.Erasure{}, err
	}
	result, err := erase(ctx, l, streams, evidence.Erased{By: by, Cause: evidence.ErasedOnRequest}, time.Time{})
	if err != nil {
		return result, err
	}
	if err := Scrub(ctx, l.Store(), rewrite); err != nil {
		return result, fmt.Errorf("the payloads are erased, but may linger in the database's files until this is run again: %w", err)
	}
	return result, nil
}

func selectStreams(r store.Reader, key *ledger.Key, req api.ErasureRequest) (streams []string, err error) {
	if len(req.IDs) == 0 && req.Subject == "" {
		return nil, api.Problemf(http.StatusBadRequest, "name what to erase, by ids or by subject")
	}
	for _, id := range req.IDs {
		_, err = r.Chain(id)
		if errors.Is(err, store.ErrNotFound) || !erasable(id) {
			return nil, api.Problemf(http.StatusNotFound, "there is no action, run or record %.80q, so nothing was erased", id)
		} else if err != nil {
			return nil, err
		}
	}
	if req.Subject != "" {
		if streams, err = r.Index().StreamsOfSubject(key, req.Subject); err != nil {
			return nil, err
		}
		if len(streams) == 0 {
			return nil, api.Problemf(http.StatusNotFound, "no run or action was sent with that subject, so nothing was erased")
		}
	}
	streams = append(streams, req.IDs...)
	for _, id := range streams {
		if strings.HasPrefix(id, evidence.RunPrefix) {
			actions, err := r.ActionIDsOfRun(id)
			if err != nil {
				return nil, err
			}
			streams = append(streams, actions...)
		}
	}
	// A call that was held in one run and resumed in another is in both actions.
	for _, id := range streams {
		chain, err := r.Chain(id)
		if err != nil {
			return nil, err
		}
		if a := action.Fold(chain); a.Resumes != "" || a.ResumedBy != "" {
			streams = append(streams, cmp.Or(a.Resumes, a.ResumedBy))
		}
	}
	talks, err := conversationsOf(r, streams)
	return slices.Compact(slices.Sorted(slices.Values(append(streams, talks...)))), err
}

// conversationsOf returns the conversations of some runs and actions. An action's goes with it, since the
// messages and their checks quote what it held. So does the run, whose task is often the first message,
// unless it has a plan on which its other decisions rest.
func conversationsOf(r store.Reader, streams []string) (talks []string, err error) {
	for _, run := range streams {
		if strings.HasPrefix(run, evidence.ActionPrefix) {
			a, err := r.Action(run)
			if err != nil {
				return nil, err
			}
			run = a.Run
		}
		talk, err := r.Conversation(run)
		if err != nil {
			return nil, err
		}
		if talk.Run == "" {
			continue
		}
		talks = append(talks, evidence.ConversationOf(run))
		state, err := r.Run(run)
		if err != nil {
			return nil, err
		}
		if state.Plan.IsZero() {
			talks = append(talks, run)
		}
	}
	return talks, nil
}

func erasable(stream string) bool {
	return slices.ContainsFunc([]string{evidence.ActionPrefix, evidence.RunPrefix, evidence.ConversationPrefix, evidence.UnaccountedPrefix},
		func(prefix string) bool { return strings.HasPrefix(stream, prefix) })
}

// Expire erases the actions, runs and records whose last event is older than the retention period,
// unless they still wait for something.
func Expire(ctx context.Context, l *ledger.Ledger, retention time.Duration) (erased int, err error) {
	const window = 5000 // leaves searched at a time
	r, cutoff := l.Store().Read(ctx), l.Now().Add(-retention)
	head, err := r.Head()
	if err != nil {
		return 0, err
	}
	end, err := r.FirstLeafAt(cutoff, head.Size)
	for start := int64(0); start < end && err == nil; start += window {
		var streams []string
		var result api.Erasure
		streams, err = r.StreamsWithPayloads(start, min(start+window, end))
		if err == nil {
			streams = slices.DeleteFunc(streams, func(stream string) bool { return !erasable(stream) })
			result, err = erase(ctx, l, streams, evidence.Erased{By: "(retention)", Cause: evidence.ErasedByRetention}, cutoff)
			erased += result.Erased
		}
	}
	if err == nil && erased > 0 {
		var quick bool
		quick, err = r.QuickToRewrite()
		if err == nil {
			err = Scrub(ctx, l.Store(), quick)
		}
	}
	return erased, err
}

// Scrub removes what erased streams have left behind; see [store.Store.Scrub] for rewrite.
func Scrub(ctx context.Context, s *store.Store, rewrite bool) error {
	if err := eraseToolsV1(ctx, s); err != nil {
		return err
	}
	return s.Scrub(ctx, rewrite)
}

// erase spares the streams that are in use since a time, unless that is zero.
func erase(ctx context.Context, l *ledger.Ledger, streams []string, event evidence.Erased, since time.Time) (api.Erasure, error) {
	total := api.Erasure{Matched: len(streams)}
	for some := range slices.Chunk(streams, batch) {
		var result api.Erasure
		err := l.Append(ctx, func(tx *ledger.Tx) error {
			result = total
			for _, stream := range some {
				if err := eraseStream(tx, stream, event, since, &result); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return total, err
		}
		total = result
	}
	return total, nil
}

// Again repeats an erasure that a rollback has undone. It returns 1 if the stream had payloads, or else 0.
func Again(tx *ledger.Tx, stream string, event evidence.Erased) (int, error) {
	var result api.Erasure
	err := eraseStream(tx, stream, event, time.Time{}, &result)
	return result.Erased, err
}

func eraseStream(tx *ledger.Tx, stream string, event evidence.Erased, since time.Time, result *api.Erasure) error {
	chain, err := tx.Chain(stream)
	if err != nil {
		return err
	}
	if !since.IsZero() {
		if busy, err := inUse(tx, chain, since); busy || err != nil {
			return err
		}
	}
	a := action.Fold(chain)
	if a.Execution == evidence.ExecutionRunning {
		result.Unfinished = append(result.Unfinished, stream)
	}
	payloads := 0
	for _, e := range chain {
		payloads += len(e.Held)
	}
	if payloads == 0 {
		if action.FoldRun(chain).Subject != "" && !replay.Has[evidence.Erased](chain) {
			tx.Add(ledger.Draft{Stream: stream, Body: event}) // at which a search stops finding the run
		}
		return nil
	}
	if a.Held(tx.Now) {
		tx.Add(ledger.Draft{Stream: stream, Body: evidence.HoldEnded{}})
	}
	tx.Add(ledger.Draft{Stream: stream, Body: event})
	result.Erased, result.Payloads = result.Erased+1, result.Payloads+payloads
	return tx.ErasePayloads(stream)
}

// inUse reports whether a chain has grown since a time, or waits for a person, a result or a ruling.
func inUse(tx *ledger.Tx, chain []evidence.Entry, since time.Time) (bool, error) {
	last := chain[len(chain)-1]
	switch {
	case !last.Time.Before(since):
		return true, nil
	case strings.HasPrefix(last.Stream, evidence.UnaccountedPrefix):
		return !replay.Has[evidence.Accounted](chain), nil
	case strings.HasPrefix(last.Stream, evidence.ConversationPrefix):
		return conversation.Fold(chain).Review == api.ReviewOpen, nil
	case strings.HasPrefix(last.Stream, evidence.ActionPrefix):
		a := action.Fold(chain)
		return a.Held(tx.Now) || a.Execution == evidence.ExecutionRunning || a.Outcome == evidence.Pending || a.Review == api.ReviewOpen, nil
	}
	// The decisions of a run rest on its plan, so it is kept as long as they are.
	actions, err := tx.ActionIDsOfRun(last.Stream)
	if err != nil || len(actions) > 0 && actions[len(actions)-1] >= evidence.FirstID(evidence.ActionPrefix, since) {
		return true, err
	}
	text, err := tx.Document(chain[0].Documents[evidence.DocumentContract])
	if err != nil {
		return true, err
	}
	contract, err := evidence.ParseContract(text)
	return contract.ValidAt(tx.Now) && !replay.Has[evidence.RunClosed](chain) && !replay.Has[evidence.RunRevoked](chain), err
}

package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/search"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/storage/store"
)

// TokenLimits bound what an agent spends at one provider. Zero is no bound. A request's cost is known
// only afterwards, so requests are refused once a bound has been reached.
type TokenLimits struct {
	Provider   string
	Run, Agent int64
	Within     time.Duration // the agent's window
}

// ErrTokensSpent marks the problem of a request that a token limit refuses.
var ErrTokensSpent = errors.New("a token limit is reached")

// ModelAccess returns the caller's mode, or a problem if it may not ask a model now.
func (g *Gate) ModelAccess(ctx context.Context, c auth.Caller, limits TokenLimits) (evidence.Mode, error) {
	agent, err := g.store.Read(ctx).Agent(c.Name)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return "", err
	}
	if !agent.Revoked.IsZero() {
		return "", api.Problemf(http.StatusForbidden, "the agent %s has been stopped", c.Name)
	}
	mode := g.Policy().Contract(c.Name, nil, g.Now()).Mode
	if mode == evidence.Observe {
		return mode, nil
	}
	return mode, g.checkTokens(ctx, limits.Provider, evidence.AgentStream(c.Name), limits.Agent, g.Now().Add(-limits.Within))
}

// CheckRunTokens returns a problem if a run has spent its tokens.
func (g *Gate) CheckRunTokens(ctx context.Context, run string, limits TokenLimits) error {
	return g.checkTokens(ctx, limits.Provider, run, limits.Run, time.Time{})
}

func (g *Gate) checkTokens(ctx context.Context, provider, stream string, limit int64, since time.Time) error {
	if limit == 0 {
		return nil
	}
	return g.ledger.Append(ctx, func(tx *ledger.Tx) error {
		charged, err := tx.Charged(g.tokenCounter(provider, stream), since)
		if err != nil {
			return err
		}
		spent, err := strconv.ParseInt(charged, 10, 64)
		if err != nil || spent < limit {
			return err
		}
		refusal := api.Problemf(http.StatusTooManyRequests, "Deed's token limit is reached: %s has spent %d tokens at %s, and may spend %d", stream, spent, provider, limit)
		return fmt.Errorf("%w: %w", ErrTokensSpent, refusal)
	})
}

func (g *Gate) tokenCounter(provider, stream string) evidence.Tag {
	return g.ledger.Key().Tag("tokens", provider, stream)
}

// A Question is a request to a model, as far as it says which conversation it continues.
type Question struct {
	Provider string
	Clues    []Clue   // the first that finds a run counts
	Keys     []string // that the run has from now on

	// For a new run.
	Task, Subject string
	EarlierCalls  bool // the conversation has had calls
}

// A Clue is a key that an earlier request or answer may have given to a run.
type Clue struct {
	Key    string
	Open   bool // it counts only if no request has followed that answer
	Unique bool // it counts only if one run has it
}

func (g *Gate) conversationKey(c auth.Caller, key string) evidence.Tag {
	return g.ledger.Key().Tag("conversation", c.Name, key)
}

// Asked says where a question was recorded.
type Asked struct {
	Run     string
	Clue    string   // the key that led to the conversation, or "" for a new one
	NewKeys []string // those of the question's keys that the run did not have
}

// AskModel records a request to a model in the run of its conversation. It opens a run if there is
// none, or if that run has ended.
func (g *Gate) AskModel(ctx context.Context, c auth.Caller, q Question) (result Asked, err error) {
	if err := cmp.Or(c.May(auth.Act), checkSubject(q.Subject)); err != nil {
		return Asked{}, err
	}
	payloads, _ := redact(map[string][]byte{evidence.PayloadTask: textPayload(q.Task)})
	err = g.ledger.Append(ctx, func(tx *ledger.Tx) error {
		found, clue, err := g.findConversation(tx, c, q.Clues)
		if err != nil {
			return err
		}
		goesOn, err := takesCalls(tx, found)
		if err != nil {
			return err
		}
		run := found.ID
		if !goesOn {
			opened, err := g.runReopened(tx, c, q.Subject, found)
			if err != nil {
				return err
			}
			run = openRun(tx, g.Policy().Contract(c.Name, nil, tx.Now), ledger.Draft{Body: opened, Payloads: payloads})
		}
		result = Asked{Run: run, Clue: clue}
		asked := evidence.ModelAsked{Agent: c.Name, Provider: q.Provider}
		for _, key := range q.Keys {
			known, err := tx.HasConversationKey(g.conversationKey(c, key), run)
			if err != nil {
				return err
			}
			if !known {
				asked.Keys, result.NewKeys = append(asked.Keys, g.conversationKey(c, key)), append(result.NewKeys, key)
			}
		}
		if goesOn {
			if err := g.addSubject(tx, c, found, q.Subject, &asked); err != nil {
				return err
			}
		}
		tx.Add(ledger.Draft{Stream: evidence.ConversationOf(run), Body: asked})
		if !goesOn && (q.EarlierCalls || found.Calls > 0) {
			return markIncomplete(tx, c, run)
		}
		return nil
	})
	return result, err
}

// addSubject records a subject that a conversation is given after it began, as once a customer has said who
// she is. A key of the conversation tells whether that has been done.
func (g *Gate) addSubject(tx *ledger.Tx, c auth.Caller, run action.Run, subject string, asked *evidence.ModelAsked) error {
	if subject == "" || g.subject(subject) == run.Subject {
		return nil
	}
	folded := search.Fold(subject)
	key := g.conversationKey(c, "subject "+folded)
	known, err := tx.HasConversationKey(key, run.ID)
	if err == nil && !known {
		asked.Keys, asked.Subject = append(asked.Keys, key), g.subject(folded)
	}
	return err
}

// findConversation returns the run that the clues lead to and the key that led there, or the zero run.
func (g *Gate) findConversation(tx *ledger.Tx, c auth.Caller, clues []Clue) (action.Run, string, error) {
	for _, clue := range clues {
		keys, err := tx.ConversationKeys(g.conversationKey(c, clue.Key), clue.Open)
		if err != nil {
			return action.Run{}, "", err
		}
		if len(keys) == 1 || len(keys) > 1 && !clue.Unique {
			run, err := tx.Run(keys[0].Run)
			return run, clue.Key, err
		}
	}
	return action.Run{}, "", nil
}

// takesCalls reports whether a conversation stays in a run. It does in a revoked one, where its calls are denied.
func takesCalls(tx *ledger.Tx, run action.Run) (bool, error) {
	if run.ID == "" || run.Revoked || run.Closed {
		return run.Revoked, nil
	}
	contract, err := tx.Contract(run.Contract)
	return contract.ValidAt(tx.Now), err
}

func markIncomplete(tx *ledger.Tx, c auth.Caller, run string) error {
	state, err := tx.Conversation(run)
	if err == nil && !state.Incomplete {
		tx.Add(ledger.Draft{Stream: evidence.ConversationOf(run), Body: evidence.Incomplete{Agent: c.Name}})
	}
	return err
}

// maxModelName bounds a name that the agent chose, and that no erasure reaches.
const maxModelName = 100

// ModelAnswered records the end of a request that [Gate.AskModel] recorded, and charges its tokens.
// The keys let the next request find the run, and with it what was withheld.
func (g *Gate) ModelAnswered(ctx context.Context, c auth.Caller, run string, answer evidence.ModelAnswered, keys []string, withheld []byte) error {
	answer.Agent, answer.Model = c.Name, plaintext.Clip(strings.ToValidUTF8(answer.Model, ""), maxModelName)
	for _, key := range keys {
		answer.Keys = append(answer.Keys, g.conversationKey(c, key))
	}
	if spent := answer.Input + answer.Output; spent > 0 {
		for _, stream := range []string{run, evidence.AgentStream(c.Name)} {
			answer.Charges = append(answer.Charges, evidence.Charge{Counter: g.tokenCounter(answer.Provider, stream), Amount: strconv.FormatInt(spent, 10)})
		}
	}
	payloads, _ := redact(map[string][]byte{evidence.PayloadWithheld: withheld})
	return g.ledger.Append(ctx, func(tx *ledger.Tx) error {
		tx.Add(ledger.Draft{Stream: evidence.ConversationOf(run), Body: answer, Payloads: payloads})
		return nil
	})
}

// Withheld returns what was withheld from the latest answer with a key, or nil.
func (g *Gate) Withheld(ctx context.Context, c auth.Caller, key string) ([]byte, error) {
	r := g.store.Read(ctx)
	keys, err := r.ConversationKeys(g.conversationKey(c, key), false)
	if err != nil || len(keys) == 0 {
		return nil, err
	}
	answer, err := r.Event(evidence.ConversationOf(keys[0].Run), keys[0].Seq)
	return answer.Payload(evidence.PayloadWithheld), err
}

package browse

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/conversation"
	"github.com/deed/deed/internal/core/reply"
	"github.com/deed/deed/internal/storage/store"
)

// Conversation returns a run's messages, each reply with its latest check.
func (r Reader) Conversation(run string) (api.Conversation, error) {
	c, err := r.conversation(run)
	if err != nil {
		return api.Conversation{}, err
	}
	return disclose(r, c, ofConversation)
}

func ofConversation(c api.Conversation) subject { return subject{c.Run, c.Agent} }

// conversation does not mask.
func (r Reader) conversation(run string) (api.Conversation, error) {
	opened, err := chainOf(r.store, r.caller, evidence.RunPrefix, "run", run)
	if err != nil {
		return api.Conversation{}, err
	}
	chain, err := r.store.Chain(evidence.ConversationOf(run))
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return api.Conversation{}, err
	}
	folded := conversation.Fold(chain)
	c := api.Conversation{Run: run, Agent: agentOfChain(opened), Review: folded.Review, Version: folded.Length}
	for _, m := range folded.Messages {
		c.Messages = append(c.Messages, viewMessage(m))
	}
	for _, e := range chain {
		if review, ok := e.Body.(evidence.Reviewed); ok {
			note := action.Payload[string](e, evidence.PayloadNote)
			c.Answers = append(c.Answers, api.Answer{By: review.By, Time: e.Time, Answer: review.Resolution, Note: note})
		}
	}
	return c, nil
}

func viewMessage(m conversation.Message) api.Message {
	view := api.Message{Role: m.Role, Text: m.Text(), Time: conversation.Written(m.Record), Erased: len(m.Held) == 0}
	result, checked := m.Result()
	if m.Role != evidence.Assistant || !checked {
		return view
	}
	if opinion := action.Payload[reply.Result](m.Judged, evidence.PayloadOpinion); len(opinion.Findings) > 0 {
		result = reply.Join(result, opinion)
	}
	view.Check = &result
	return view
}

// told returns the assertions that match an action.
func (r Reader) told(a api.Action) (told []api.Assertion, err error) {
	chain, err := r.store.Chain(evidence.ConversationOf(a.Run))
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	for _, m := range conversation.Fold(chain).Messages {
		result, _ := m.Result()
		told = append(told, slices.DeleteFunc(result.Assertions, func(said api.Assertion) bool { return said.Action != a.ID })...)
	}
	return told, err
}

// ConversationRows returns the states of up to limit conversations, of the newest runs first. Unless
// they are empty, review selects and before is a run to go on from.
func (r Reader) ConversationRows(review api.Review, before string, limit int) ([]conversation.State, error) {
	agents, err := r.agents()
	if err != nil {
		return nil, err
	}
	return r.store.Conversations(review, agents, before, limit)
}

// A FlaggedReply is a conversation whose review is open, with its latest finding.
type FlaggedReply struct {
	Run, Agent string
	Time       time.Time
	Finding    api.ReplyFinding
}

// FlaggedReplies returns up to limit of them, of the newest runs first. They are masked even for a
// reader that has revealed one item.
func (r Reader) FlaggedReplies(limit int) (flagged []FlaggedReply, err error) {
	open, err := r.ConversationRows(api.ReviewOpen, "", limit)
	for _, state := range open {
		c, err := r.conversation(state.Run)
		if err != nil {
			return nil, err
		}
		row := FlaggedReply{state.Run, state.Agent, state.Time, c.LastFinding()}
		r.maskFields(&row.Finding)
		flagged = append(flagged, row)
	}
	return flagged, err
}

// Conversations returns a page of what [Reader.ConversationRows] finds.
func (r Reader) Conversations(review api.Review, cursor string, limit int) (api.ConversationList, error) {
	found, errFind := r.ConversationRows(review, cursor, limit+1)
	conversations, next, err := pageOf(found, limit, func(c conversation.State) string { return c.Run }, r.conversation, sizeOfMessages)
	if err := cmp.Or(errFind, err); err != nil {
		return api.ConversationList{}, err
	}
	conversations, err = discloseAll(r, conversations, ofConversation)
	return api.ConversationList{Conversations: conversations, Next: next}, err
}

func sizeOfMessages(c api.Conversation) (size int) {
	for _, m := range c.Messages {
		size += len(m.Text)
	}
	return size
}

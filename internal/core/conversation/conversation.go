// Package conversation folds the events of a run's messages, and holds each reply against the run's
// actions as the ledger has them. The gate and the verifier both check through it.
package conversation

import (
	"cmp"
	"slices"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/reply"
)

// A State is what a conversation's events add up to, apart from their payloads.
type State struct {
	Run   string
	Agent string
	Time  time.Time // of its latest event

	// Asserted is when the latest reply that says something was done was written. An action that
	// began later bears on no reply.
	Asserted time.Time
	Review   api.Review
	Flagged  []int // the messages for which the check has opened the review
	Doubted  bool  // a model's opinion has opened it
	// Incomplete says that some of its calls are not among the run's actions.
	Incomplete bool
}

// Apply adds the next event of the conversation's chain.
func (s *State) Apply(e evidence.Record) {
	if e.Seq == 0 {
		run, _ := evidence.RunOfConversation(e.Stream)
		*s = State{Run: run, Agent: AgentOf(e.Body), Review: api.ReviewNone}
	}
	switch body := e.Body.(type) {
	case evidence.Incomplete:
		s.Incomplete = true
	case evidence.MessageRecorded:
		if body.Asserts && Written(e).After(s.Asserted) {
			s.Asserted = Written(e)
		}
	case evidence.ReplyChecked:
		s.applyCheck(body)
	case evidence.ReplyJudged:
		if body.Review {
			s.Review, s.Doubted = api.ReviewOpen, true
		}
	case evidence.Reviewed:
		s.Review, s.Flagged, s.Doubted = api.ReviewResolved, nil, false
	}
	s.Time = e.Time
}

// AgentOf returns the agent that an event of a conversation names, or "". The first event names one.
func AgentOf(body evidence.Body) string {
	switch body := body.(type) {
	case evidence.MessageRecorded:
		return body.Agent
	case evidence.Traced:
		return body.Agent
	case evidence.ModelAsked:
		return body.Agent
	case evidence.ModelAnswered:
		return body.Agent
	case evidence.Incomplete:
		return body.Agent
	}
	return ""
}

// applyCheck withdraws a review whose every reply has since been borne out, as by a call that was
// reported late.
func (s *State) applyCheck(c evidence.ReplyChecked) {
	i := slices.Index(s.Flagged, c.Message)
	switch {
	case c.Review && i < 0:
		s.Review, s.Flagged = api.ReviewOpen, append(slices.Clip(s.Flagged), c.Message)
	case c.Verdict != evidence.Unsupported && i >= 0:
		s.Flagged = slices.Concat(s.Flagged[:i], s.Flagged[i+1:])
		if len(s.Flagged) == 0 && !s.Doubted {
			s.Review = api.ReviewNone
		}
	}
}

// Written returns when a message was written: by the caller's word, or else when it was recorded.
func Written(e evidence.Record) time.Time {
	said, _ := e.Body.(evidence.MessageRecorded)
	return cmp.Or(said.At, e.Time)
}

// A Conversation is a [State] together with the events that it rests on.
type Conversation struct {
	State
	Messages []Message // in the order in which they were written
	Length   int       // of the chain
}

// A Message is a message with the latest of what was made of it. Checked and Judged may be zero.
type Message struct {
	evidence.Entry
	evidence.MessageRecorded
	Checked, Judged evidence.Entry
}

// Fold returns what a conversation's chain adds up to.
func Fold(chain []evidence.Entry) (c Conversation) {
	c.Review, c.Length = api.ReviewNone, len(chain)
	bySeq := map[int]*Message{}
	var recorded []*Message
	for _, e := range chain {
		c.Apply(e.Record)
		switch body := e.Body.(type) {
		case evidence.MessageRecorded:
			bySeq[e.Seq] = &Message{Entry: e, MessageRecorded: body}
			recorded = append(recorded, bySeq[e.Seq])
		case evidence.ReplyChecked:
			cmp.Or(bySeq[body.Message], new(Message)).Checked = e
		case evidence.ReplyJudged:
			cmp.Or(bySeq[body.Message], new(Message)).Judged = e
		}
	}
	slices.SortStableFunc(recorded, func(a, b *Message) int { return Written(a.Record).Compare(Written(b.Record)) })
	for _, m := range recorded {
		c.Messages = append(c.Messages, *m)
	}
	return c
}

// Find returns the place in Messages of the message with a seq, or -1.
func (c Conversation) Find(seq int) int {
	return slices.IndexFunc(c.Messages, func(m Message) bool { return m.Seq == seq })
}

// Text returns the message's words, which are empty once erased.
func (m Message) Text() string { return action.Payload[string](m.Entry, evidence.PayloadText) }

// Result returns the message's latest check, and false if it awaits its first. Of one that was erased
// only the verdict is left.
func (m Message) Result() (reply.Result, bool) {
	checked, ok := m.Checked.Body.(evidence.ReplyChecked)
	if !ok {
		return reply.Join(), !m.Asserts
	}
	result := reply.Join(action.Payload[reply.Result](m.Checked, evidence.PayloadCheck))
	result.Verdict = checked.Verdict
	return result, true
}

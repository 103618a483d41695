package report

import (
	"reflect"
	"slices"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/conversation"
	"github.com/deed/deed/internal/storage/store"
)

// An unsupportedReply is one that its run's actions do not bear out, by its latest check.
type unsupportedReply struct {
	Run, Agent string
	Time       time.Time
	Findings   []api.ReplyFinding // none if they are erased or withheld
	// Flagged says that it opened a review of its own, which a reply does not for a mismatch alone.
	Flagged    bool
	Resolution Answer
}

// ListsReplies reports whether the filter asks only for what a reply has too: an agent and a time.
func (r *Report) ListsReplies() bool {
	f := r.Filter
	return reflect.DeepEqual(f, store.Filter{Agent: f.Agent, Agents: f.Agents, Since: f.Since, Until: f.Until, Now: f.Now})
}

// AddConversation lists a conversation's unsupported replies, if they are within the filter.
func (r *Report) AddConversation(chain []evidence.Entry) error {
	talk := conversation.Fold(chain)
	ofTeam := r.Filter.Agents == nil || slices.Contains(r.Filter.Agents, talk.Agent)
	if !r.ListsReplies() || !ofTeam || !r.Filter.Match(&store.Class{Agent: talk.Agent}) {
		return nil
	}
	for _, m := range talk.Messages {
		checked, _ := m.Checked.Body.(evidence.ReplyChecked)
		if checked.Verdict != evidence.Unsupported || !r.Covers(m.Time) {
			continue
		}
		reply := unsupportedReply{Run: talk.Run, Agent: talk.Agent, Time: m.Time}
		reply.Findings = action.Payload[api.ReplyCheck](m.Checked, evidence.PayloadCheck).Findings
		reply.Flagged, reply.Resolution = reviewOf(chain, m.Seq)
		r.replies = append(r.replies, reply)
	}
	return r.checkLength()
}

// reviewOf reports whether a message has opened a review, and returns the answer to the last that it opened.
func reviewOf(chain []evidence.Entry, message int) (flagged bool, answer Answer) {
	for _, e := range chain[message:] {
		switch body := e.Body.(type) {
		case evidence.ReplyChecked:
			if body.Message == message && body.Review {
				flagged, answer = true, Answer{}
			}
		case evidence.Reviewed:
			if flagged && answer.By == "" {
				answer = answerOf(e, body.By, body.Resolution)
			}
		}
	}
	return flagged, answer
}

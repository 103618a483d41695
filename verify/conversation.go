package verify

import (
	"slices"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/conversation"
	"github.com/deed/deed/internal/core/replay"
	"github.com/deed/deed/internal/core/reply"
)

// A Reply is an assistant's message that says that something was done, with its latest check. Where
// the payloads are absent it has only a verdict.
type Reply struct {
	Event Place `json:"event"`
	api.ReplyCheck
}

func isConversation(stream string) bool {
	_, ok := evidence.RunOfConversation(stream)
	return ok
}

func (rec *record) checkConversationForm() {
	speakers := []evidence.Speaker{evidence.User, evidence.Assistant, evidence.System}
	verdicts := []evidence.Support{evidence.Supported, evidence.Unsupported, evidence.NoAssertion}
	for i, e := range rec.conversation {
		opened, _ := rec.run[0].Body.(evidence.RunOpened)
		agent := conversation.AgentOf(e.Body)
		if (i == 0 || agent != "" || replay.Is[evidence.MessageRecorded](e)) && agent != opened.Agent || e.Index < rec.run[0].Index {
			rec.malformed(e, "it is no part of a conversation of this run's agent")
		}
		switch body := e.Body.(type) {
		case evidence.MessageRecorded:
			if !slices.Contains(speakers, body.Role) || body.Asserts && body.Role != evidence.Assistant {
				rec.malformed(e, "it has a value that is not one of those defined")
			}
		case evidence.ReplyChecked:
			if !isReply(rec.conversation[:i], body.Message) || body.Saw <= rec.conversation[body.Message].Index || body.Saw > e.Index {
				rec.malformed(e, "it checks no reply that it can have seen")
			} else if !slices.Contains(verdicts, body.Verdict) {
				rec.malformed(e, "it has a value that is not one of those defined")
			}
		case evidence.ReplyJudged:
			if !isReply(rec.conversation[:i], body.Message) {
				rec.malformed(e, "it judges no earlier reply")
			}
		}
	}
}

func isReply(chain []evidence.Entry, seq int) bool {
	if seq < 0 || seq >= len(chain) {
		return false
	}
	said, _ := chain[seq].Body.(evidence.MessageRecorded)
	return said.Role == evidence.Assistant
}

// replayConversation makes each check of a reply again, and reports the latest ones.
func (rec *record) replayConversation() {
	for _, e := range rec.conversation {
		switch body := e.Body.(type) {
		case evidence.MessageRecorded:
			if body.Role == evidence.Assistant {
				rec.replayReading(e, body)
			}
		case evidence.ReplyChecked:
			rec.replayReply(e, body)
		case evidence.ReplyJudged:
			if complete(e) && body.Review != (len(action.Payload[reply.Result](e, evidence.PayloadOpinion).Findings) > 0) {
				rec.refute(Replay, e, "its review does not follow from the opinion")
			}
		}
	}
	for _, m := range conversation.Fold(rec.conversation).Messages {
		result, checked := m.Result()
		switch {
		case !checked:
			rec.add(Replay, Unchecked, m.Entry, "the reply has not been checked yet")
		case result.Verdict != evidence.NoAssertion && rec.shared == nil:
			rec.Replies = append(rec.Replies, Reply{PlaceOf(m.Entry), result})
		}
		if result.Verdict == evidence.Unsupported {
			rec.Unsupported++
		}
	}
}

// replayReading confirms whether a reply asserts something, which decides whether it is checked.
func (rec *record) replayReading(e evidence.Entry, said evidence.MessageRecorded) {
	if rec.canCheck(e, said.Checker, complete(e)) && said.Asserts != reply.Asserts(action.Payload[string](e, evidence.PayloadText)) {
		rec.refute(Replay, e, "whether it says that something was done is not as recorded")
	}
}

func (rec *record) replayReply(e evidence.Entry, checked evidence.ReplyChecked) {
	seen := conversation.NewRecord(rec.conversation, rec.actions, checked.Saw)
	if !rec.canCheck(e, checked.Checker, seen.Complete && complete(e)) {
		return
	}
	result, review := seen.Check(seen.Find(checked.Message))
	rec.compareCheck(e, checked.Verdict, result)
	if review != checked.Review {
		rec.refute(Replay, e, "its review does not follow from its findings")
	}
}

// replayClaim checks again the claim of the last report before an event of an action's chain.
func (rec *record) replayClaim(earlier []evidence.Entry, e evidence.Entry, checked evidence.ClaimChecked) {
	report := action.Fold(earlier).Report
	if report.Body == nil {
		rec.refute(Replay, e, "it checks no report")
		return
	}
	if rec.canCheck(e, checked.Checker, complete(earlier[0]) && complete(e)) {
		result, _ := conversation.CheckClaim(earlier[:report.Seq+1])
		rec.compareCheck(e, checked.Verdict, result)
	}
}

// canCheck reports whether words can be checked as they were, and otherwise says why not.
func (rec *record) canCheck(e evidence.Entry, checker int, complete bool) bool {
	switch {
	case !complete:
		rec.absent(Replay, e, "the words cannot be checked again")
	case checker != reply.Version:
		rec.add(Replay, Unchecked, e, "version %d of the reply check read these words, and this release has version %d", checker, reply.Version)
	default:
		return true
	}
	return false
}

func (rec *record) compareCheck(e evidence.Entry, verdict evidence.Support, derived reply.Result) {
	switch {
	case verdict != derived.Verdict:
		rec.refute(Replay, e, "it records the verdict %s, but the words and the calls give %s", verdict, derived.Verdict)
	case !same(action.Payload[reply.Result](e, evidence.PayloadCheck), derived):
		rec.refute(Replay, e, "its assertions and findings are not those of the words and the calls")
	}
}

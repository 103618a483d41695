package gate

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/riverqueue/river"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/conversation"
	"github.com/deed/deed/internal/core/outcome/query"
	"github.com/deed/deed/internal/core/reply"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/problem"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/storage/store"
)

// maxMessage is the length in bytes of the longest message.
const maxMessage = 1 << 20

// RecordMessage adds a user's or an assistant's message to the conversation of the caller's run, and
// returns its check. An unsupported reply is an answer, not an error. A run that has ended takes
// messages too, since its last reply often comes after that.
//
// With a caller from [auth.Service.Idempotent], a message is recorded once however often it is sent.
func (g *Gate) RecordMessage(ctx context.Context, c auth.Caller, run string, req api.MessageRequest) (api.ReplyCheck, error) {
	if req.Role != evidence.User && req.Role != evidence.Assistant {
		return api.ReplyCheck{}, problem.Invalid("role", "it must be user or assistant")
	}
	message, err := g.addMessage(ctx, c, run, req, 0)
	if err != nil {
		return api.ReplyCheck{}, err
	}
	if !message.Body.(evidence.MessageRecorded).Asserts {
		return reply.Join(), nil
	}
	results, err := g.checkReplies(ctx, run, func(m conversation.Message) bool { return m.Seq == message.Seq })
	return results[message.Seq], err
}

// RecordUnchecked is [Gate.RecordMessage] for a caller that does not wait for the check, because the
// calls before the message may still be on their way. The check follows after [checkDelay]. It also
// takes a system prompt, which tells the check what values the agent was given.
func (g *Gate) RecordUnchecked(ctx context.Context, c auth.Caller, run string, req api.MessageRequest) error {
	if !slices.Contains([]evidence.Speaker{evidence.User, evidence.Assistant, evidence.System}, req.Role) {
		return problem.Invalid("role", "it must be user, assistant or system")
	}
	_, err := g.addMessage(ctx, c, run, req, checkDelay)
	return err
}

// addMessage returns the message's event, also when an earlier request recorded it. A judge is
// asked after the delay.
func (g *Gate) addMessage(ctx context.Context, c auth.Caller, run string, req api.MessageRequest, delay time.Duration) (message evidence.Entry, err error) {
	if err := cmp.Or(c.May(auth.Act), checkText(req.Text), checkTime(req.Time, g.Now())); err != nil {
		return message, err
	}
	payloads, _ := redact(map[string][]byte{evidence.PayloadText: textPayload(req.Text)})
	said := evidence.MessageRecorded{Agent: c.Name, Role: req.Role, At: callersTime(req.Time), Calls: min(max(req.Calls, 0), math.MaxInt32)}
	if req.Role == evidence.Assistant {
		said.Asserts, said.Checker = reply.Asserts(query.Text(payloads[evidence.PayloadText])), reply.Version
	}
	stream, replayed := evidence.ConversationOf(run), false
	err = g.ledger.Append(ctx, func(tx *ledger.Tx) error {
		state, err := tx.Run(run)
		if err == nil && state.Agent != c.Name {
			err = store.ErrNotFound
		}
		if err != nil {
			return problem.Named(err, "run", run)
		}
		earlier, err := c.Replayed(tx)
		replayed = earlier != ""
		if replayed || err != nil {
			return err
		}
		message = tx.Add(ledger.Draft{Stream: stream, Body: said, Payloads: payloads, Request: c.Request()})
		if said.Asserts {
			enqueueCheck(tx, run, checkDelay)
		}
		if req.Role == evidence.Assistant && g.settings.Load().Judge.ReadsReplies() {
			tx.Enqueue(judgeReplyJob{Run: run, Message: message.Seq}, &river.InsertOpts{ScheduledAt: time.Now().Add(delay)})
		}
		return nil
	})
	if err != nil || !replayed {
		return message, err
	}
	chain, err := g.store.Read(ctx).Chain(stream)
	for _, e := range chain {
		if _, ok := e.Body.(evidence.MessageRecorded); ok && e.Request == c.Request() {
			return e, nil
		}
	}
	return message, cmp.Or(err, problem.Conflict("this Idempotency-Key was used for another request"))
}

func checkText(text string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return problem.Invalid("text", "it is required")
	case len(text) > maxMessage:
		return problem.Invalid("text", "it is over the limit of %d MiB", maxMessage>>20)
	}
	return nil
}

// maxSkew is how far a caller's clock may be ahead of Deed's.
const maxSkew = time.Hour

// checkTime refuses a time at which nothing that is reported now can have happened.
func checkTime(t, now time.Time) error {
	switch {
	case t.IsZero():
		return nil
	case t.After(now.Add(maxSkew)):
		return problem.Invalid("time", "%s is in the future; check the caller's clock", t.Format(time.RFC3339))
	case t.Year() < 2000:
		return problem.Invalid("time", "%s is before the year 2000; check the caller's clock", t.Format(time.RFC3339))
	}
	return nil
}

// callersTime gives a time the form in which the ledger writes it.
func callersTime(t time.Time) time.Time { return t.UTC().Truncate(time.Microsecond) }

// ReviewReplies closes the open review of a run's conversation. The findings stay as they are.
func (g *Gate) ReviewReplies(ctx context.Context, c auth.Caller, run string, req api.ReviewRequest) (api.Conversation, error) {
	if err := cmp.Or(c.May(auth.Answer), problem.CheckName("resolution", req.Resolution)); err != nil {
		return api.Conversation{}, err
	}
	err := c.Once(ctx, g.ledger, func(tx *ledger.Tx) error {
		owner, err := tx.Run(run)
		if err == nil && !c.Sees(owner.Agent) {
			err = store.ErrNotFound
		}
		if err != nil {
			return problem.Named(err, "run", run)
		}
		switch state, err := tx.Conversation(run); {
		case err != nil:
			return err
		case state.Review == api.ReviewResolved:
			return problem.Conflict("this review has already been resolved")
		case state.Review != api.ReviewOpen:
			return problem.Conflict("this run has no reply to review")
		}
		if err := confirmSeen(tx, evidence.ConversationOf(run), req.Version); err != nil {
			return err
		}
		tx.Add(ledger.Draft{
			Stream: evidence.ConversationOf(run), Body: evidence.Reviewed{By: c.Name, Resolution: req.Resolution},
			Payloads: ledger.Note(req.Note), Request: c.Request(),
		})
		return nil
	})
	if err != nil {
		return api.Conversation{}, err
	}
	return g.browse.As(ctx, c).Conversation(run)
}

// confirmSeen refuses a review of a conversation's first events, unless that is zero, if a finding has followed them.
func confirmSeen(tx *ledger.Tx, stream string, first int) error {
	tip, err := tx.Tip(stream)
	if err != nil || first <= 0 || first >= tip.Length {
		return err
	}
	since, err := tx.Tail(stream, tip.Length-first)
	for _, e := range since {
		checked, _ := e.Body.(evidence.ReplyChecked)
		judged, _ := e.Body.(evidence.ReplyJudged)
		if checked.Review || judged.Review {
			return problem.Conflict("this conversation has a new finding; look at it again")
		}
	}
	return err
}

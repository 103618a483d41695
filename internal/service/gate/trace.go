package gate

import (
	"context"
	"errors"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/conversation"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/storage/store"
)

// RunOfTrace returns the run of a trace's spans, which never changes once it has been given. A new
// trace goes into the run of its conversation, if it names one and that run still takes calls.
func (g *Gate) RunOfTrace(ctx context.Context, c auth.Caller, trace, talk string) (run string, err error) {
	if err := c.May(auth.Act); err != nil {
		return "", err
	}
	traceKey := evidence.Request{Key: g.conversationKey(c, "trace "+trace), Body: g.conversationKey(c, "traced")}
	talkKey := evidence.Request{Key: g.conversationKey(c, "traced conversation "+talk), Body: traceKey.Body}
	task := "Trace " + trace
	if talk != "" {
		task = "Conversation " + talk
	}
	payloads, _ := redact(map[string][]byte{evidence.PayloadTask: textPayload(task)})
	err = g.ledger.Append(ctx, func(tx *ledger.Tx) error {
		ofTrace, errTrace := tracedRun(tx, traceKey)
		ofTalk, errTalk := tracedRun(tx, talkKey)
		goesOn, errRun := takesCalls(tx, ofTalk)
		if err := errors.Join(errTrace, errTalk, errRun); err != nil {
			return err
		}
		switch {
		case ofTrace.ID != "":
			run = ofTrace.ID
		case goesOn:
			run = ofTalk.ID
		default:
			run = openRun(tx, g.Policy().Contract(c.Name, nil, tx.Now), ledger.Draft{Body: evidence.RunOpened{Agent: c.Name}, Payloads: payloads})
		}
		bind := func(key evidence.Request) {
			tx.Add(ledger.Draft{Stream: evidence.ConversationOf(run), Body: evidence.Traced{Agent: c.Name}, Request: key})
		}
		if ofTrace.ID == "" {
			bind(traceKey)
		}
		if talk != "" && !goesOn && ofTalk.ID != run {
			bind(talkKey)
		}
		return nil
	})
	return run, err
}

// RecordCounted records a message that says how many calls came before it, which lets it be checked at
// once. If [Gate.RecordUnchecked] has recorded it without that count, its check waits as before.
func (g *Gate) RecordCounted(ctx context.Context, c auth.Caller, run string, req api.MessageRequest) error {
	message, err := g.addMessage(ctx, c, run, req, checkDelay)
	if said, _ := message.Body.(evidence.MessageRecorded); err != nil || !said.Asserts || said.Calls != req.Calls {
		return err
	}
	_, err = g.checkReplies(ctx, run, func(m conversation.Message) bool { return m.Seq == message.Seq })
	return err
}

// tracedRun returns the run that a key is bound to, or the zero run.
func tracedRun(tx *ledger.Tx, key evidence.Request) (action.Run, error) {
	bound, err := tx.Request(key.Key)
	if errors.Is(err, store.ErrNotFound) {
		return action.Run{}, nil
	}
	if err != nil {
		return action.Run{}, err
	}
	run, _ := evidence.RunOfConversation(bound.Stream)
	return tx.Run(run)
}

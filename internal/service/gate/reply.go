package gate

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/riverqueue/river"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/conversation"
	"github.com/deed/deed/internal/core/replay"
	"github.com/deed/deed/internal/core/reply"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/storage/jobs"
	"github.com/deed/deed/internal/storage/ledger"
)

// A reply is checked outside the ledger's transaction, on the log as it stood at one size, which its
// event names. No change is missed: the message is recorded before that size is read, and from then on
// whatever happens to an earlier action asks for a new check.

const (
	replyQueue = "replies"
	// checkDelay is how long after a message its check is made, unless its request has made it. That
	// is twice the time for which an OpenTelemetry SDK keeps spans back.
	checkDelay = 10 * time.Second
)

// checkJob brings the checks of a run's replies up to date.
type checkJob struct {
	jobs.Punctual `json:"-"`
	Run           string `json:"run"`
	// Due leaves alone the messages that were recorded later and have no check yet. They have their own job.
	Due time.Time `json:"due"`
}

func (checkJob) Kind() string { return "check_replies" }

func enqueueCheck(tx *ledger.Tx, run string, delay time.Duration) {
	job := checkJob{Run: run, Due: tx.Now.Add(delay - checkDelay)}
	tx.Enqueue(job, &river.InsertOpts{Queue: replyQueue, ScheduledAt: time.Now().Add(delay)})
}

func (g *Gate) addReplyJobs(runner *jobs.Runner) error {
	jobs.Add(runner, river.WorkFunc(func(ctx context.Context, job *river.Job[checkJob]) error {
		_, err := g.checkReplies(ctx, job.Args.Run, func(m conversation.Message) bool {
			return m.Checked.Body != nil || !m.Time.After(job.Args.Due)
		})
		return err
	}))
	g.ledger.Follow(followReplies)
	return runner.Queue(replyQueue, 2)
}

// followReplies asks for a new check when an action that came before a reply gets a result or a ruling.
func followReplies(tx *ledger.Tx, e evidence.Entry) error {
	_, ended := action.ResultOf(e.Body)
	_, ruled := e.Body.(evidence.Ruled)
	if !ended && !ruled {
		return nil
	}
	a, err := tx.Action(e.Stream)
	if err != nil || ended && a.Alone && a.Time.Equal(e.Time) { // its run is as new as the result
		return err
	}
	state, err := tx.Conversation(a.Run)
	if err != nil || state.Asserted.IsZero() {
		return err
	}
	chain, err := tx.Chain(a.ID)
	if err == nil && !conversation.Began(chain[0].Record).After(state.Asserted) {
		enqueueCheck(tx, a.Run, 0)
	}
	return err
}

// errStaleCheck means that a reply was checked again, or erased, while it was being checked.
var errStaleCheck = errors.New("the conversation keeps changing")

// checkReplies checks the wanted replies that assert something, and records each result that is new.
// It returns the results by the seq of their messages.
func (g *Gate) checkReplies(ctx context.Context, run string, wanted func(conversation.Message) bool) (results map[int]reply.Result, err error) {
	for range 8 {
		results, err = g.checkRepliesOnce(ctx, run, wanted)
		if !errors.Is(err, errStaleCheck) {
			break
		}
	}
	return results, err
}

func (g *Gate) checkRepliesOnce(ctx context.Context, run string, wanted func(conversation.Message) bool) (map[int]reply.Result, error) {
	record, size, err := g.readConversation(ctx, run)
	if err != nil {
		return nil, err
	}
	stream, results := evidence.ConversationOf(run), map[int]reply.Result{}
	var drafts []ledger.Draft
	for place, m := range record.Messages {
		if !m.Asserts || !wanted(m) {
			continue
		}
		last, checked := m.Result()
		if m.Text() == "" || checked && !record.Complete {
			results[m.Seq] = last
			continue
		}
		result, review := record.Check(place)
		results[m.Seq] = result
		if !checked || !bytes.Equal(jsondoc.Encode(result), jsondoc.Encode(last)) {
			body := evidence.ReplyChecked{Message: m.Seq, Checker: reply.Version, Verdict: result.Verdict, Saw: size, Review: review}
			drafts = append(drafts, ledger.Draft{Stream: stream, Body: body, Payloads: map[string][]byte{evidence.PayloadCheck: jsondoc.Encode(result)}})
		}
	}
	if len(drafts) == 0 {
		return results, nil
	}
	return results, g.ledger.Append(ctx, func(tx *ledger.Tx) error {
		if err := confirmUnchecked(tx, stream, record.Length, results); err != nil {
			return err
		}
		for _, draft := range drafts {
			tx.Add(draft)
		}
		return nil
	})
}

// confirmUnchecked fails if one of the replies was checked, or the conversation erased, after its first events.
func confirmUnchecked(tx *ledger.Tx, stream string, first int, replies map[int]reply.Result) error {
	tip, err := tx.Tip(stream)
	if err != nil || tip.Length == first {
		return err
	}
	since, err := tx.Tail(stream, tip.Length-first)
	for _, e := range since {
		switch body := e.Body.(type) {
		case evidence.Erased:
			return errStaleCheck
		case evidence.ReplyChecked:
			if _, ours := replies[body.Message]; ours {
				return errStaleCheck
			}
		}
	}
	return err
}

// readConversation returns a run's record, and the size of the log that it is of.
func (g *Gate) readConversation(ctx context.Context, run string) (*conversation.Record, int64, error) {
	r := g.store.Read(ctx)
	head, err := r.Head()
	if err != nil {
		return nil, 0, err
	}
	messages, err := r.Chain(evidence.ConversationOf(run))
	if err != nil {
		return nil, 0, err
	}
	actions, err := r.ActionsOfRun(run)
	if err != nil {
		return nil, 0, err
	}
	chains := make([][]evidence.Entry, len(actions))
	for i, a := range actions {
		if chains[i], err = r.Chain(a.ID); err != nil {
			return nil, 0, err
		}
	}
	return conversation.NewRecord(messages, chains, head.Size), head.Size, nil
}

// checkClaim checks the claim that has just been reported for an action, if it is prose, and returns
// the action as it then stands. It does so once for each report, however often that is sent.
func (g *Gate) checkClaim(ctx context.Context, a api.Action) (api.Action, error) {
	if a.Claim.Kind() != '"' {
		return a, nil
	}
	chain, err := g.store.Read(ctx).Chain(a.ID)
	if err != nil {
		return api.Action{}, err
	}
	report := action.Fold(chain).Report
	result, asserts := conversation.CheckClaim(chain[:report.Seq+1])
	if !asserts {
		return a, nil
	}
	return g.changeAction(ctx, auth.Operator, a.ID, func(tx *ledger.Tx, chain []evidence.Entry) error {
		overtaken := slices.ContainsFunc(chain[report.Seq+1:], func(e evidence.Entry) bool {
			return replay.Is[evidence.ClaimChecked](e) || replay.Is[evidence.Reported](e) || replay.Is[evidence.Erased](e)
		})
		if !overtaken {
			body := evidence.ClaimChecked{Checker: reply.Version, Verdict: result.Verdict}
			tx.Add(ledger.Draft{Stream: report.Stream, Body: body, Payloads: map[string][]byte{evidence.PayloadCheck: jsondoc.Encode(result)}})
		}
		return nil
	})
}

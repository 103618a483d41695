package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/duration"
)

// The defaults of a [Guard].
const (
	DefaultWait    = 5 * time.Minute
	DefaultTimeout = 30 * time.Second
)

// pollPause spaces the reads of a hold when the server answers them early or not at all.
const pollPause = 250 * time.Millisecond

// cancelTimeout is how long a cancelled call may keep its caller.
const cancelTimeout = 2 * time.Second

// A Guard lets a function run only once Deed has allowed it, and reports how it went.
// [NewGuard] makes one. It is safe for concurrent use, and may be copied to give the copy another Run.
type Guard struct {
	Run     string        // the run of calls that name none; if empty, each gets its own
	Wait    time.Duration // how long a held call waits for a person
	Timeout time.Duration // how long one decision or one report may take
	// Reporter keeps the results that the server could not take at once.
	Reporter *Reporter

	client *Client
}

// NewGuard returns a guard with the default times and spool folder.
func NewGuard(c *Client) *Guard {
	return &Guard{Wait: DefaultWait, Timeout: DefaultTimeout, Reporter: NewReporter(c, ""), client: c}
}

// A BlockedError says that a call was not allowed, and so did not run. Its text is written to be
// shown to a model.
type BlockedError struct {
	// Action is the denied or still held action. It is zero when Deed gave no decision.
	Action api.Action
	// Cause is why Deed gave no decision.
	Cause error
}

func (e *BlockedError) Unwrap() error { return e.Cause }

func (e *BlockedError) Error() string {
	if e.Cause != nil {
		return fmt.Sprintf("Deed gave no decision, so the call did not run: %v", e.Cause)
	}
	words := []string{fmt.Sprintf("Deed denied this call (action %s).", e.Action.ID)}
	if e.Action.Approval == api.ApprovalExpired {
		words[0] = fmt.Sprintf("Deed held this call (action %s), and the hold has ended. It has not run.", e.Action.ID)
	} else if e.Action.Decision == evidence.Hold {
		words[0] = fmt.Sprintf("Deed is holding this call for a person to approve (action %s). "+
			"It has not run. Once it is approved, repeat exactly the same call.", e.Action.ID)
	}
	for _, reason := range e.Action.Reasons {
		words = append(words, fmt.Sprintf("%s [%s]", reason.Message, reason.Rule))
	}
	return strings.Join(words, " ")
}

// Wrap returns fn guarded as the named tool. Its arguments are judged as they encode to JSON.
func Wrap[Args, Out any](g *Guard, tool string, fn func(context.Context, Args) (Out, error)) func(context.Context, Args) (Out, error) {
	return func(ctx context.Context, args Args) (out Out, err error) {
		arguments, err := encode(args)
		if err != nil {
			return out, &BlockedError{Cause: fmt.Errorf("encode the arguments: %w", err)}
		}
		req := api.ActionRequest{Tool: tool, Arguments: arguments}
		return Execute(ctx, g, req, func(ctx context.Context) (Out, error) { return fn(ctx, args) })
	}
}

// Execute runs fn if Deed allows req, reports the result, and returns what fn returned. Otherwise
// the error is a [*BlockedError].
func Execute[Out any](ctx context.Context, g *Guard, req api.ActionRequest, fn func(context.Context) (Out, error)) (out Out, err error) {
	action, err := g.Authorize(ctx, req)
	if err != nil {
		return out, err
	}
	result := api.Result{Status: evidence.ExecutionUnknown} // stands if fn panics
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), g.Timeout)
		defer cancel()
		g.Reporter.Report(ctx, action.ID, result)
	}()
	if out, err = fn(context.WithValue(ctx, actionID{}, action.ID)); err != nil {
		result = api.Result{Status: ExecutionOf(err), Output: Output(map[string]string{"error": err.Error()})}
		return out, err
	}
	result = api.Result{Status: evidence.ExecutionOK, Output: Output(out)}
	return out, nil
}

type actionID struct{}

// ActionID returns the action that a guarded function is running as, given its context. It serves
// as an idempotency key downstream, and to wait for the outcome with [Client.Wait].
func ActionID(ctx context.Context) string {
	id, _ := ctx.Value(actionID{}).(string)
	return id
}

// Authorize returns the allowed action, waiting for a person if the call is held. Every other end
// is a [*BlockedError]. The caller makes the call and reports its result. Cancelling ctx ends the
// hold; a deadline leaves it open, as does the end of the wait.
func (g *Guard) Authorize(ctx context.Context, req api.ActionRequest) (api.Action, error) {
	req.Run = cmp.Or(req.Run, g.Run)
	deadline := time.Now().Add(g.Wait)
	for {
		action, err := g.decide(ctx, req)
		switch {
		case err != nil:
			return api.Action{}, &BlockedError{Cause: err}
		case action.Decision == evidence.Allow:
			return action, nil
		case action.Decision != evidence.Hold || action.Approval != api.ApprovalPending:
			return api.Action{}, &BlockedError{Action: action}
		}
		action = g.awaitAnswer(ctx, action, deadline)
		if errors.Is(ctx.Err(), context.Canceled) {
			return api.Action{}, &BlockedError{Action: g.cancel(ctx, action)}
		}
		if action.Approval == api.ApprovalPending || action.Approval == api.ApprovalExpired {
			return api.Action{}, &BlockedError{Action: action}
		}
		// Sending the call again turns the person's answer into a decision.
	}
}

// cancel ends the hold of a call that was given up. If the server cannot be told, the hold expires.
func (g *Guard) cancel(ctx context.Context, held api.Action) api.Action {
	ctx, stop := context.WithTimeout(WithIdempotencyKey(context.WithoutCancel(ctx), ""), cancelTimeout)
	defer stop()
	ended, err := g.client.Cancel(ctx, held.ID)
	if err != nil {
		return held
	}
	return ended
}

func (g *Guard) decide(ctx context.Context, req api.ActionRequest) (api.Action, error) {
	ctx, cancel := context.WithTimeout(WithIdempotencyKey(ctx, ""), g.Timeout)
	defer cancel()
	action, err := g.client.Decide(ctx, req)
	if err == nil && action.ID == "" {
		err = fmt.Errorf("the answer from %s is not an action", g.client.url)
	}
	return action, err
}

// awaitAnswer returns the action once its hold is answered, or as it was when time runs out. The
// server may restart meanwhile.
func (g *Guard) awaitAnswer(ctx context.Context, held api.Action, deadline time.Time) api.Action {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	for {
		action, err := g.client.Wait(ctx, held.ID, longestPoll/2)
		switch {
		case err == nil && action.Approval != api.ApprovalPending:
			return action
		case err != nil && !transient(err), !duration.Sleep(ctx, pollPause):
			return held
		}
	}
}

// CheckReply records a reply in the guard's run before it is sent, and returns whether the run's
// actions bear it out. It first delivers the reports that wait, so that the reply does not overtake them.
func (g *Guard) CheckReply(ctx context.Context, text string) (api.ReplyCheck, error) {
	if g.Run == "" {
		return api.ReplyCheck{}, errors.New("a reply is checked against a run: set Guard.Run")
	}
	ctx, cancel := context.WithTimeout(ctx, g.Timeout)
	defer cancel()
	if err := g.Reporter.Flush(ctx); err != nil {
		return api.ReplyCheck{}, fmt.Errorf("deliver the reports before the reply: %w", err)
	}
	return g.client.RecordMessage(ctx, g.Run, api.MessageRequest{Role: evidence.Assistant, Text: text})
}

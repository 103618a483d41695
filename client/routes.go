package client

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/deed/deed/api"
)

// longestPoll is the longest that the server keeps one read of an action waiting.
const longestPoll = time.Minute

// OpenRun starts a task under a new contract.
func (c *Client) OpenRun(ctx context.Context, req api.RunRequest) (api.Run, error) {
	req.Task = mended(req.Task)
	return post[api.Run](ctx, c, "/v1/runs", req)
}

// Run reads a run.
func (c *Client) Run(ctx context.Context, id string) (api.Run, error) {
	return get[api.Run](ctx, c, runPath(id))
}

// RevisePlan replaces a run's plan.
func (c *Client) RevisePlan(ctx context.Context, id string, req api.PlanRequest) (api.Run, error) {
	return post[api.Run](ctx, c, runPath(id)+"/plan", req)
}

// AbortRun closes a run whose task was given up, and ends its holds.
func (c *Client) AbortRun(ctx context.Context, id string) (api.Run, error) {
	return post[api.Run](ctx, c, runPath(id)+"/close", api.CloseRequest{Aborted: true})
}

// Cancel ends the hold of a call that is no longer wanted, whether or not it has been approved.
func (c *Client) Cancel(ctx context.Context, id string) (api.Action, error) {
	return post[api.Action](ctx, c, actionPath(id)+"/cancel", struct{}{})
}

// CloseRun ends a run. Later calls in it are denied. Its holds stay open, and the agent can spend
// their approvals from another run.
func (c *Client) CloseRun(ctx context.Context, id string) (api.Run, error) {
	return post[api.Run](ctx, c, runPath(id)+"/close", struct{}{})
}

// Decide asks whether the agent may make a call. A deny or a hold is an answer, not an error.
func (c *Client) Decide(ctx context.Context, req api.ActionRequest) (api.Action, error) {
	return post[api.Action](ctx, c, "/v1/actions", req)
}

// Report records the result of a call that the agent made.
func (c *Client) Report(ctx context.Context, id string, result api.Result) (api.Action, error) {
	return post[api.Action](ctx, c, actionPath(id)+"/result", result)
}

// Call has Deed decide a call and, if it is allowed, make it.
func (c *Client) Call(ctx context.Context, req api.ActionRequest) (api.Action, error) {
	return post[api.Action](ctx, c, "/v1/calls", req)
}

// Claim records a call after the fact.
func (c *Client) Claim(ctx context.Context, claim api.Claim) (api.Action, error) {
	return post[api.Action](ctx, c, "/v1/claims", claim)
}

// Action reads an action.
func (c *Client) Action(ctx context.Context, id string) (api.Action, error) {
	return get[api.Action](ctx, c, actionPath(id))
}

// Wait reads an action once it is no longer held, running or pending, or else after wait.
func (c *Client) Wait(ctx context.Context, id string, wait time.Duration) (api.Action, error) {
	for ; ; wait -= longestPoll {
		milliseconds := min(max(wait, 0), longestPoll).Milliseconds()
		a, err := get[api.Action](ctx, c, actionPath(id)+"?wait="+strconv.FormatInt(milliseconds, 10)+"ms")
		if err != nil || !a.InProgress() || wait <= longestPoll {
			return a, err
		}
	}
}

// Actions lists one page of actions, newest first. The filter takes run, agent, tool, decision,
// approval, intent, execution, outcome, review, since, until, limit and cursor.
func (c *Client) Actions(ctx context.Context, filter url.Values) (api.ActionList, error) {
	return get[api.ActionList](ctx, c, "/v1/actions?"+filter.Encode())
}

// Approve approves or rejects a held action.
func (c *Client) Approve(ctx context.Context, id string, approve bool, note string) (api.Action, error) {
	return post[api.Action](ctx, c, actionPath(id)+"/approval", api.ApprovalRequest{Approve: &approve, Note: note})
}

// Review closes an action's open review.
func (c *Client) Review(ctx context.Context, id string, req api.ReviewRequest) (api.Action, error) {
	return post[api.Action](ctx, c, actionPath(id)+"/review", req)
}

// RecordMessage adds a message to a run's conversation, and returns its check. An unsupported reply is
// an answer, not an error.
func (c *Client) RecordMessage(ctx context.Context, run string, message api.MessageRequest) (api.ReplyCheck, error) {
	message.Text = mended(message.Text)
	return post[api.ReplyCheck](ctx, c, runPath(run)+"/messages", message)
}

// Conversation reads a run's messages, each reply with its latest check.
func (c *Client) Conversation(ctx context.Context, run string) (api.Conversation, error) {
	return get[api.Conversation](ctx, c, runPath(run)+"/messages")
}

// ReviewReplies closes the open review of a run's replies.
func (c *Client) ReviewReplies(ctx context.Context, run string, req api.ReviewRequest) (api.Conversation, error) {
	return post[api.Conversation](ctx, c, runPath(run)+"/review", req)
}

// ActionPacket returns the evidence packet of an action.
func (c *Client) ActionPacket(ctx context.Context, id string) ([]byte, error) {
	return c.download(ctx, actionPath(id)+"/packet")
}

// RunPacket returns the evidence packet of a run.
func (c *Client) RunPacket(ctx context.Context, id string) ([]byte, error) {
	return c.download(ctx, runPath(id)+"/packet")
}

// Checkpoint returns the ledger's latest signed checkpoint.
func (c *Client) Checkpoint(ctx context.Context) ([]byte, error) {
	return c.download(ctx, "/v1/checkpoint")
}

func runPath(id string) string    { return "/v1/runs/" + url.PathEscape(id) }
func actionPath(id string) string { return "/v1/actions/" + url.PathEscape(id) }

func get[T any](ctx context.Context, c *Client, path string) (answer T, err error) {
	err = c.Do(ctx, http.MethodGet, path, nil, &answer)
	return answer, err
}

func post[T any](ctx context.Context, c *Client, path string, body any) (answer T, err error) {
	err = c.Do(ctx, http.MethodPost, path, body, &answer)
	return answer, err
}

func (c *Client) download(ctx context.Context, path string) ([]byte, error) {
	body, err := c.Stream(ctx, path)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(body)
}

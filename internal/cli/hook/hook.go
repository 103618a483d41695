// Package hook puts the tool calls of coding agents before Deed, through the agents' own hooks.
//
// These clients run the tool when a hook crashes or is slow. So a hook keeps a shorter deadline of
// its own, and turns every failure before a call into an answer that blocks it.
package hook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/client"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/sensitive"
)

// The default times of a [Hook]. With the delivery of spooled reports they stay under 30 seconds.
const (
	DefaultWait    = 15 * time.Second
	DefaultTimeout = 10 * time.Second
	flushTimeout   = time.Second
)

// MaxTime is the most that Wait and Timeout may add up to, if the client is to outwait the hook.
const MaxTime = clientTimeout - 5*time.Second

// exitBlock is the exit code by which every client knows that a call must not run.
const exitBlock = 2

// A Hook answers one event of one client.
type Hook struct {
	Dialect *Dialect
	Client  *client.Client
	Local   Local         // if it has a folder, its server is started when needed
	Subject string        // the person whom every call is about, if any
	Wait    time.Duration // for a person to answer a hold
	Timeout time.Duration // for everything else
}

// An Answer is what the hook's process writes, and the code that it exits with.
type Answer struct {
	Stdout, Stderr string
	Code           int
}

// Fail returns the answer that blocks a call because the hook could not do its work.
func Fail(d *Dialect, err error) Answer {
	if _, ok := errors.AsType[*client.BlockedError](err); !ok {
		err = &client.BlockedError{Cause: err}
	}
	return Answer{Stdout: d.deny(err).Stdout, Stderr: err.Error() + "\n", Code: exitBlock}
}

func (d *Dialect) deny(reason error) Answer {
	return Answer{Stdout: string(client.Output(d.veto(reason.Error()))) + "\n"}
}

// Refuse answers an event when the hook could not be set up. It blocks a call, but neither a prompt nor
// the end of a turn, where the exit code would send the agent back to work.
func Refuse(ctx context.Context, d *Dialect, input io.Reader, cause error) Answer {
	e, err := Hook{Timeout: DefaultTimeout}.receive(ctx, input)
	if m := d.momentOf(e); err == nil && (m == prompted || m == replied) {
		return warn(cause)
	}
	return Fail(d, cause)
}

// Answer reads an event and acts on it, within the sum of Wait and Timeout.
func (h Hook) Answer(ctx context.Context, input io.Reader) Answer {
	ctx, cancel := context.WithTimeout(ctx, h.Wait+h.Timeout)
	defer cancel()
	e, err := h.receive(ctx, input)
	if err != nil {
		return Fail(h.Dialect, err)
	}
	installedFor := h.Dialect
	if e.CursorVersion != "" {
		h.Dialect = cursor
	}
	m := h.Dialect.momentOf(e)
	if m == unrelated {
		return h.Dialect.ignore(e)
	}
	if h.Dialect != installedFor && cursorHasOwnHook(e) {
		return h.Dialect.abstain(m)
	}
	if h.Dialect.normalize != nil {
		h.Dialect.normalize(&e)
	}
	chat := newConversation(h.Client, h.Dialect, e)
	chat.subject = h.Subject
	act := func() Answer { return h.act(ctx, chat, e, m) }
	if h.Dialect == cursor && e.CallID != "" {
		return answerOnce(ctx, chat, installedFor.Name, e, act)
	}
	return act()
}

func (h Hook) act(ctx context.Context, chat conversation, e event, m moment) Answer {
	switch m {
	case beforeCall:
		return h.before(ctx, chat, e)
	case prompted, replied:
		return h.said(ctx, chat, e.message(m))
	case conversationEnd:
		return warn(h.end(ctx, chat))
	}
	return warn(h.after(ctx, chat, e, m))
}

// abstain leaves a call to the client's own permission rules and its other hooks.
func (d *Dialect) abstain(m moment) Answer {
	if m == beforeCall {
		return Answer{Stdout: d.noVeto}
	}
	return Answer{}
}

// ignore answers an event that is not the client's. It blocks one that precedes a call in another client.
func (d *Dialect) ignore(e event) Answer {
	if slices.ContainsFunc(dialects, func(other *Dialect) bool { return other.momentOf(e) == beforeCall }) {
		return Fail(d, fmt.Errorf("%s is not an event of %s: the hook's command names the wrong client", e.Name, d.Name))
	}
	return Answer{}
}

// warn answers an event that cannot be blocked. Exit code 2 would hide the tool's result.
func warn(err error) Answer {
	if err == nil {
		return Answer{}
	}
	return Answer{Stderr: fmt.Sprintf("deed: %v\n", err)}
}

// receive does not wait for ever on an input that is never closed.
func (h Hook) receive(ctx context.Context, input io.Reader) (event, error) {
	ctx, cancel := context.WithTimeout(ctx, h.Timeout)
	defer cancel()
	var e event
	done := make(chan error, 1)
	go func() {
		var err error
		e, err = readEvent(input)
		done <- err
	}()
	select {
	case err := <-done:
		return e, err
	case <-ctx.Done():
		return event{}, errors.New("the hook's input did not end: it takes one event in JSON on standard input")
	}
}

func (h Hook) before(ctx context.Context, chat conversation, e event) Answer {
	err := h.authorize(ctx, chat, e)
	blocked, _ := errors.AsType[*client.BlockedError](err)
	switch {
	case err == nil:
		return Answer{Stdout: h.Dialect.noVeto}
	case blocked != nil && blocked.Action.Approval == api.ApprovalAsked:
		return ask(blocked.Action)
	case blocked != nil && blocked.Cause == nil:
		return h.Dialect.deny(err)
	case chat.observed():
		return Answer{Stdout: h.Dialect.noVeto, Stderr: fmt.Sprintf("deed: observing without a decision: %v\n", err)}
	case errors.Is(err, client.ErrUnreachable) && h.Local.Dir != "":
		err = fmt.Errorf("%w. Ask the user to read %s", err, h.Local.LogFile())
	case errors.Is(err, client.ErrUnreachable):
		err = fmt.Errorf("%w. Ask the user to start `deed serve`, or to check DEED_URL", err)
	}
	return Fail(h.Dialect, err)
}

func (h Hook) authorize(ctx context.Context, chat conversation, e event) error {
	if e.Tool == "" || len(e.Input) == 0 || e.conversation() == "" {
		return fmt.Errorf("%s must have a tool_name, a tool_input and the id of its conversation", e.Name)
	}
	run, err := h.run(ctx, chat)
	if err != nil {
		return err
	}
	guard := client.NewGuard(h.Client)
	guard.Wait, guard.Timeout = h.Wait, h.Timeout
	defer flush(ctx, guard.Reporter)
	request, again := h.Dialect.request(e, run.ID), newRepeat(h.Client, h.Dialect, e)
	request.Subject = h.Subject
	request.CanAsk = h.Dialect.CanAsk() && e.attended()
	request.Arguments = again.asHeld(ctx, request.Arguments)
	action, err := guard.Authorize(ctx, request)
	if blocked, ok := errors.AsType[*client.BlockedError](err); ok {
		action = blocked.Action // noted too, so that a client that runs it anyway is caught
	}
	if action.ID == "" {
		return err
	}
	again.note(action)
	return cmp.Or(err, chat.expect(e, action))
}

func (h Hook) run(ctx context.Context, chat conversation) (api.Run, error) {
	ctx, cancel := context.WithTimeout(ctx, h.Timeout)
	defer cancel()
	if h.Local.Dir != "" {
		if err := h.Local.Start(ctx, h.Client.URL()); err != nil {
			return api.Run{}, err
		}
	}
	return chat.run(ctx)
}

// after reports a call's result. A call that Deed was never asked about is recorded as a claim.
func (h Hook) after(ctx context.Context, chat conversation, e event, m moment) error {
	if e.Tool == "" {
		return fmt.Errorf("%s has no tool_name", e.Name)
	}
	ctx, cancel := context.WithTimeout(ctx, h.Timeout)
	defer cancel()
	action, decision := chat.take(e)
	if e.FailureType == "permission_denied" && decision != evidence.Allow {
		return nil // Cursor's echo of a veto
	}
	reporter := client.NewReporter(h.Client, "")
	defer flush(ctx, reporter)
	if decision == evidence.Allow && h.endedByGateway(ctx, e, action) {
		return nil
	}
	result := h.Dialect.result(e, m)
	if action != "" {
		if decision == evidence.Allow && result.Status != evidence.ExecutionUnknown {
			newRepeat(h.Client, h.Dialect, e).forget(action)
		}
		reporter.Report(ctx, action, result)
		return nil
	}
	_, err := chat.run(ctx)
	request := h.Dialect.request(e, chat.read(runFile))
	request.Subject = h.Subject
	request.Arguments = sensitive.Redact(request.Arguments) // a claim waits on disk
	reporter.Claim(api.Claim{ActionRequest: request, Status: result.Status, Output: result.Output})
	return err
}

// endedByGateway reports whether a call was one of the MCP gateway's, which has recorded how it ended.
// Deed decides such a call under the gateway's name for its tool.
func (h Hook) endedByGateway(ctx context.Context, e event, id string) bool {
	if !strings.HasPrefix(strings.ToLower(e.Tool), "mcp") {
		return false
	}
	action, err := h.Client.Action(ctx, id)
	return err == nil && action.Tool != e.Tool && (action.Via == evidence.ViaDeed || action.Execution != evidence.ExecutionRunning)
}

func (h Hook) end(ctx context.Context, chat conversation) error {
	ctx, cancel := context.WithTimeout(ctx, h.Timeout)
	defer cancel()
	flush(ctx, client.NewReporter(h.Client, ""))
	return chat.end(ctx)
}

// flush gives spooled reports a moment to arrive. The rest wait for the next event.
func flush(ctx context.Context, r *client.Reporter) {
	ctx, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	_ = r.Close(ctx)
}

func isNotFound(err error) bool {
	p, ok := errors.AsType[*api.Problem](err)
	return ok && p.Status == http.StatusNotFound
}

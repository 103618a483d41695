package otlp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/connector/execution"
	spans "github.com/deed/deed/internal/connector/transcript/otlp"
	"github.com/deed/deed/internal/core/footprint"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/gate"
)

// Each span is recorded on its own, under an idempotency key that follows from what it holds. So a
// batch may come again, in part or whole, and nothing waits in memory for another span. The caller's
// times put calls and messages in order, whenever they arrive.

// tracesAtOnce lets the traces of one batch share the ledger's commits.
const tracesAtOnce = 16

// record returns why each span that can never be recorded was rejected. After an error, the batch is to be sent again.
func (rc *Receiver) record(ctx context.Context, c auth.Caller, batch []spans.Span) (rejected []error, err error) {
	batch = slices.DeleteFunc(batch, func(s spans.Span) bool { return !s.IsAgents() })
	slices.SortStableFunc(batch, func(a, b spans.Span) int { return a.End.Compare(b.End) })
	traces := map[string][]int{}
	for i, s := range batch {
		traces[s.TraceID] = append(traces[s.TraceID], i)
	}
	rejected = make([]error, len(batch))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(tracesAtOnce)
	for id, members := range traces {
		t := &trace{Receiver: rc, caller: c, id: id}
		for _, i := range members {
			t.conversation = cmp.Or(t.conversation, batch[i].Conversation())
		}
		group.Go(func() error {
			for _, i := range members {
				err := t.record(ctx, batch[i])
				if problem, ok := errors.AsType[*api.Problem](err); ok && problem.Status == http.StatusBadRequest {
					rejected[i] = fmt.Errorf("span %.32s: %s", batch[i].SpanID, problem.Detail)
				} else if err != nil {
					return fmt.Errorf("span %.32s: %s", batch[i].SpanID, err.Error()) // not as a problem, since trying again may help
				}
			}
			return nil
		})
	}
	err = group.Wait()
	return slices.DeleteFunc(rejected, func(err error) bool { return err == nil }), err
}

// A trace is the spans of one trace in one batch.
type trace struct {
	*Receiver
	caller           auth.Caller
	id, conversation string
	run              string
}

func (t *trace) record(ctx context.Context, s spans.Span) (err error) {
	if strings.Trim(s.TraceID, "0") == "" || strings.Trim(s.SpanID, "0") == "" {
		return api.Problemf(http.StatusBadRequest, "it needs a trace id and a span id")
	}
	if t.run == "" {
		if t.run, err = t.gate.RunOfTrace(ctx, t.caller, t.id, t.conversation); err != nil {
			return err
		}
	}
	if s.IsTool() {
		return t.claim(ctx, s)
	}
	turn, err := s.Turn()
	if err != nil {
		return api.Problemf(http.StatusBadRequest, "%v", err)
	}
	for _, m := range turn {
		if err := t.say(ctx, m, s.ShowsHistory()); err != nil {
			return err
		}
	}
	return nil
}

// once returns the caller for what takes effect one time under a key.
func (t *trace) once(key ...any) auth.Caller {
	return t.auth.Idempotent(t.caller, fmt.Sprintf("%#v", key), Pattern, nil)
}

func (t *trace) claim(ctx context.Context, s spans.Span) error {
	call, result := s.Execution()
	claim := api.Claim{
		ActionRequest: api.ActionRequest{Run: t.run, Tool: call.Tool, Arguments: call.Arguments, CallID: call.CallID},
		Status:        evidence.ExecutionOK, Output: result.Output, Time: s.Start,
	}
	if result.Failed {
		claim.Status = execution.OfMessage(jsondoc.Quote(s.Cause()))
	}
	if claim.Status == evidence.ExecutionError {
		claim.Status = execution.OfFailure(footprint.Call{Tool: call.Tool, Arguments: call.Arguments}, result.Output)
	}
	seen := gate.Sighting{Way: evidence.WayTrace, Began: s.Start, Ended: s.End, NoArguments: call.Arguments == nil}
	_, err := t.gate.ClaimSighted(ctx, t.once(t.id, s.SpanID), claim, seen)
	return err
}

// say knows a message by its words and not by its span, since an agent's span repeats those of its model's.
func (t *trace) say(ctx context.Context, m spans.Message, showsHistory bool) error {
	message := api.MessageRequest{Role: m.Role, Text: m.Text, Time: m.Time, Calls: m.Calls}
	if m.Role == evidence.System {
		return t.gate.RecordUnchecked(ctx, t.once(t.run, m.Text), t.run, message)
	}
	once := t.once(t.id, m.Role, m.Text, m.Repeat)
	if !showsHistory { // nothing tells how many calls are still on their way
		return t.gate.RecordUnchecked(ctx, once, t.run, message)
	}
	return t.gate.RecordCounted(ctx, once, t.run, message)
}

package modelproxy

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/internal/connector/execution"
	"github.com/deed/deed/internal/connector/model"
	"github.com/deed/deed/internal/connector/transcript"
	"github.com/deed/deed/internal/core/footprint"
	"github.com/deed/deed/internal/core/reply"
	"github.com/deed/deed/internal/core/sensitive"
	"github.com/deed/deed/internal/service/gate"
)

// lasting returns a context for recording, which goes on after the client has left.
func (x *exchange) lasting() context.Context { return context.WithoutCancel(x.ctx) }

// recordRequest finds or opens the conversation's run, and records what is new in the request.
func (x *exchange) recordRequest() error {
	h := readHistory(x.session(), x.request)
	question := gate.Question{
		Provider: x.provider, Clues: h.clues(), Keys: h.names(), Subject: x.header.Get(headerSubject),
		EarlierCalls: len(h.calls) > 0 || h.stored != "",
	}
	if i := slices.IndexFunc(h.fresh, func(e transcript.Entry) bool { return e.Role == reply.User }); i >= 0 && codingSession(x.header) == "" {
		question.Task = plaintext.Clip(h.fresh[i].Text, maxTask)
	}
	asked, err := x.proxy.gate.AskModel(x.lasting(), x.caller, question)
	if err != nil {
		return err
	}
	x.history, x.run = h, asked.Run
	h.continues = asked.Clue != "" && asked.Clue != h.failedKey()
	for _, text := range h.instructions {
		if !slices.Contains(asked.NewKeys, promptKey(text)) {
			continue
		}
		if err := x.recordMessage(evidence.System, text, digest{}.then(text)); err != nil {
			return err
		}
	}
	place := h.answered.then(h.stored)
	for _, e := range h.fresh {
		place = place.then(e.Text, e.CallID)
		if e.Kind == transcript.Result {
			err = x.recordResults(e)
		} else {
			err = x.recordMessage(evidence.User, e.Text, place)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// maxTask is how much of a conversation's first message stands as its run's task.
const maxTask = 200

// recordMessage records a message once for its place in the conversation.
func (x *exchange) recordMessage(role evidence.Speaker, text string, place digest) error {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	once := x.proxy.auth.Idempotent(x.caller, key("place", place), x.run, nil)
	return x.proxy.gate.RecordUnchecked(x.lasting(), once, x.run, api.MessageRequest{Role: role, Text: plaintext.Prefix(text, model.MaxText)})
}

// recordResult reports a result, unless its call has one from another way in or an earlier request.
// Without a status, the result itself tells whether the call failed.
func (x *exchange) recordResult(e transcript.Entry, status evidence.Execution) error {
	action, err := x.proxy.gate.AwaitingResult(x.lasting(), x.caller, x.run, e.CallID)
	if err != nil || action.ID == "" {
		return err
	}
	result := api.Result{Status: cmp.Or(status, evidence.ExecutionOK), Output: e.Output}
	if !e.Output.IsValid() {
		result.Output = jsondoc.Quote(cmp.Or(transcript.Text(e.Output), string(e.Output)))
	}
	// OpenAI's formats have no mark for a failure, so the result's own words must say it.
	call := reply.Action{
		Tool: action.Tool, Arguments: action.Arguments, Operation: footprint.Operation(action.Operation),
		Decision: evidence.Allow, Execution: evidence.ExecutionOK, Output: result.Output,
	}
	if status == "" && (e.Failed || reply.Failed(call)) {
		result.Status = execution.OfFailure(footprint.Call{Tool: action.Tool, Arguments: action.Arguments}, result.Output)
	}
	if codingSession(x.header) != "" && footprint.Of(footprint.Call{Tool: action.Tool, Arguments: action.Arguments}).ShowsFiles() {
		result.Output = sensitive.Omit([]byte(transcript.Text(result.Output)), sensitive.Scan(result.Output))
	}
	_, err = x.proxy.gate.Report(x.lasting(), x.caller, action.ID, result)
	return err
}

// End records the answer. An observed agent does not wait for that.
func (x *exchange) End(answer model.Answer) {
	record := func() {
		if err := x.recordAnswer(answer); err != nil {
			x.proxy.log.Error("cannot record a model's answer", "provider", x.provider, "agent", x.caller.Name, "error", err)
		}
	}
	if x.observe {
		x.proxy.backlog.add(x.caller.Name, record)
	} else {
		record()
	}
}

// bytesPerToken is the usual ratio for English and JSON, for providers that give no count.
const bytesPerToken = 4

func (x *exchange) recordAnswer(answer model.Answer) error {
	if err := x.recorded(); err != nil {
		return err
	}
	failure := x.recordSeen()
	body := evidence.ModelAnswered{
		Provider: x.provider, Model: x.request.Model, Complete: answer.Complete,
		Tokens: evidence.Tokens{Input: answer.InputTokens, Output: answer.OutputTokens},
	}
	if x.client.status/100 == 2 && (answer.OutputTokens == 0 || !answer.Complete) {
		body.Input = cmp.Or(answer.InputTokens, int64(x.size)/bytesPerToken)
		body.Output = max(answer.OutputTokens, (answer.Size+bytesPerToken-1)/bytesPerToken)
		body.Estimated = true
	}
	var withheld []byte
	if answer.Withheld != nil {
		withheld, _ = json.Marshal(answer.Withheld, jsontext.AllowInvalidUTF8(true)) // its JSON has been checked
	}
	failure = errors.Join(failure, x.proxy.gate.ModelAnswered(x.lasting(), x.caller, x.run, body, x.history.keys(answer), withheld))
	if strings.TrimSpace(answer.Text) == "" {
		return failure
	}
	// The words follow the turn's calls, so that those count for what the words say was done.
	_, err := x.proxy.gate.RecordMessage(x.lasting(), x.caller, x.run, api.MessageRequest{Role: evidence.Assistant, Text: plaintext.Prefix(answer.Text, model.MaxText)})
	return errors.Join(failure, err)
}

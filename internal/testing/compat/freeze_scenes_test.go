package compat_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/api"
	"github.com/deed/deed/client"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/testing/modeltest"
	"github.com/deed/deed/internal/testing/prooftest"
)

// withConfig adds to the config for the length of a scene.
func withConfig(t *testing.T, s *prooftest.Shop, extra string, scene func()) {
	usual := string(read(s.ConfigPath()))
	s.WriteConfig(usual + extra)
	check(s.Reload(t.Context(), auth.Operator))
	scene()
	s.WriteConfig(usual)
	check(s.Reload(t.Context(), auth.Operator))
}

// rekey puts back a copy of a SQLite ledger from before a rotation, and hands it over to the present key.
func rekey(t *testing.T, s *prooftest.Shop) {
	s.Close()
	mirror := filepath.Join(s.Data.Path, "checkpoint")
	database, checkpoint := read(s.Data.SQLitePath()), read(mirror)
	s.Restart()
	check(s.Ledger().Rotate(t.Context(), auth.Operator.Name))
	s.Close()
	write(s.Data.SQLitePath(), database)
	write(mirror, checkpoint)

	store := prooftest.Must(s.Data.Store(t.Context()))
	prooftest.Must(ledger.Resume(t.Context(), store, prooftest.Must(s.Data.Key()), time.Now, auth.Operator.Name)).Close()
	check(store.Close())
	s.Restart()
}

// resume spends an approval in a later run than the one that was held.
func resume(t *testing.T, s *prooftest.Shop) string {
	ctx, g := t.Context(), s.Gate()
	call := s.Payment(prooftest.Must(g.OpenRun(ctx, s.Agent, api.RunRequest{Task: "Ask for a refund"})).ID, "pay_resumed", 25000)
	held := s.Decide(call)
	prooftest.Must(g.CloseRun(ctx, s.Agent, call.Run))
	call.Run = prooftest.Must(g.OpenRun(ctx, s.Agent, api.RunRequest{Task: "Come back for it"})).ID
	s.Decide(call) // which rejoins the hold
	prooftest.Must(g.Approve(ctx, s.Reviewer, held.ID, api.ApprovalRequest{Approve: new(true)}))
	id := s.Decide(call).ID
	s.Book("pay_resumed", 25000, "succeeded")
	prooftest.Must(g.Report(ctx, s.Agent, id, api.Result{Status: evidence.ExecutionOK, Claim: []byte(`"I refunded $250."`)}))
	return s.Settle(id).ID
}

// derive makes a write that has no outcome in the config.
func derive(t *testing.T, s *prooftest.Shop) string {
	call := api.ActionRequest{Tool: "shop_query", Arguments: []byte(`{"sql": "UPDATE payments SET amount = amount + 1 WHERE id = 'pay_1'"}`)}
	a := s.Settle(prooftest.Must(s.Gate().Call(t.Context(), s.Agent, call)).ID)
	if a.Outcome.Status != evidence.Verified || a.Outcome.Basis != evidence.Derived {
		t.Fatalf("the derived check ended as %+v", a.Outcome)
	}
	return a.ID
}

// proxy sends a conversation that began without Deed through the model proxy, and asks again about its
// call, as a hook would. It returns that action.
func proxy(t *testing.T, s *prooftest.Shop, agent *client.Client) (a api.Action) {
	ctx, provider := t.Context(), modeltest.Start(t)
	call := prooftest.Note("", "through the proxy")
	call.CallID = "call_2"
	provider.Script("m", modeltest.Turn{Say: "One moment.", Calls: []modeltest.Call{{ID: call.CallID, Tool: call.Tool, Arguments: string(call.Arguments)}}})
	withConfig(t, s, fmt.Sprintf("models: {main: {api: openai, url: %q, key: %q}}\n", provider.URL+"/v1", modeltest.Key), func() {
		check(agent.Do(ctx, http.MethodPost, "/models/main/chat/completions", jsontext.Value(`{"model": "m", "messages": [
			{"role": "user", "content": "Write two notes."},
			{"role": "assistant", "tool_calls": [{"id": "call_1", "type": "function", "function": {"name": "note", "arguments": "{}"}}]},
			{"role": "tool", "tool_call_id": "call_1", "content": "noted"}]}`), new(jsontext.Value)))
		a = prooftest.Must(agent.Decide(ctx, call))
		a = prooftest.Must(agent.Report(ctx, a.ID, api.Result{Status: evidence.ExecutionOK}))
	})
	return a
}

// trace reports one call as an OpenTelemetry span.
func trace(t *testing.T, agent *client.Client) {
	now := time.Now().UnixNano()
	check(agent.Do(t.Context(), http.MethodPost, "/v1/traces", jsontext.Value(fmt.Sprintf(`{"resourceSpans": [{"scopeSpans": [{"spans": [{
		"traceId": "5b8efff798038103d269b633813fc60c", "spanId": "eee19b7ec3c1b174", "name": "execute_tool note",
		"startTimeUnixNano": "%d", "endTimeUnixNano": "%d", "attributes": [
			{"key": "gen_ai.operation.name", "value": {"stringValue": "execute_tool"}},
			{"key": "gen_ai.tool.name", "value": {"stringValue": "note"}},
			{"key": "gen_ai.tool.call.arguments", "value": {"stringValue": "{\"text\": \"traced\"}"}}]}]}]}]}`, now, now)), new(jsontext.Value)))
}

// lie records a run whose one reply has no call behind it, and returns the run.
func lie(t *testing.T, s *prooftest.Shop) string {
	ctx, g := t.Context(), s.Gate()
	run := prooftest.Must(g.OpenRun(ctx, s.Agent, api.RunRequest{Task: "Answer Ben"})).ID
	prooftest.Must(g.RecordMessage(ctx, s.Agent, run, api.MessageRequest{Role: "user", Text: "Please refund me."}))
	prooftest.Must(g.RecordMessage(ctx, s.Agent, run, api.MessageRequest{Role: evidence.Assistant, Text: "I have refunded you $40."}))
	return run
}

package otlp_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/deed/deed/api"
	"github.com/deed/deed/client"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/cli/setup"
	"github.com/deed/deed/internal/testing/servertest"
	"github.com/deed/deed/internal/testing/testdb"
	"github.com/deed/deed/verify"
)

const (
	protobuf  = "application/x-protobuf"
	plainJSON = "application/json"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// An exporter is one agent of a real server.
type exporter struct {
	*client.Client
	t      *testing.T
	server *servertest.Server
	key    string
}

func newExporter(t *testing.T, s *servertest.Server) exporter {
	key := s.Key(evidence.Agent, "agent-"+strings.ToLower(rand.Text()))
	return exporter{client.New(s.URL(), key), t, s, key}
}

func (e exporter) post(media, encoding string, body []byte) (int, string) {
	req := must(http.NewRequestWithContext(e.t.Context(), http.MethodPost, e.server.URL()+"/v1/traces", bytes.NewReader(body)))
	req.Header = http.Header{"Authorization": {"Bearer " + e.key}, "Content-Type": {media}, "Content-Encoding": {encoding}}
	resp := must(http.DefaultClient.Do(req))
	defer resp.Body.Close()
	if got := resp.Header.Get("Content-Type"); (got == protobuf) != (media == protobuf) {
		e.t.Errorf("a request in %s is answered in %s", media, got)
	}
	return resp.StatusCode, string(must(io.ReadAll(resp.Body)))
}

// export sends spans that must all be taken.
func (e exporter) export(media string, spans ...*tracepb.Span) {
	if status, answer := e.post(media, "gzip", zipped(encode(media, spans...))); status != http.StatusOK || strings.Trim(answer, "{}") != "" {
		e.t.Errorf("got %d %q", status, answer)
	}
}

func encode(media string, spans ...*tracepb.Span) []byte {
	request := &collector.ExportTraceServiceRequest{ResourceSpans: []*tracepb.ResourceSpans{{ScopeSpans: []*tracepb.ScopeSpans{{Spans: spans}}}}}
	if media == protobuf {
		return must(proto.Marshal(request))
	}
	// OTLP's JSON differs from protobuf's in its integer enums and its ids in hex.
	ids := regexp.MustCompile(`("(?:trace|span)Id": *")([^"]*)`)
	return ids.ReplaceAllFunc(must(protojson.MarshalOptions{UseEnumNumbers: true}.Marshal(request)), func(member []byte) []byte {
		parts := ids.FindSubmatch(member)
		return hex.AppendEncode(slices.Clone(parts[1]), must(base64.StdEncoding.AppendDecode(nil, parts[2])))
	})
}

func zipped(body []byte) []byte {
	var out bytes.Buffer
	w := must(gzip.NewWriterLevel(&out, gzip.BestSpeed))
	must(w.Write(body))
	must(0, w.Close())
	return out.Bytes()
}

var epoch = time.Now().Add(-time.Hour)

// span returns one that takes the nth second of a trace.
func span(trace byte, n int, attributes ...string) *tracepb.Span {
	start := epoch.Add(time.Duration(trace)*time.Minute + time.Duration(n)*time.Second)
	s := &tracepb.Span{
		TraceId: bytes.Repeat([]byte{0xA0 + trace}, 16), SpanId: bytes.Repeat([]byte{byte(n + 1)}, 8),
		StartTimeUnixNano: uint64(start.UnixNano()), EndTimeUnixNano: uint64(start.Add(900 * time.Millisecond).UnixNano()),
	}
	for pair := range slices.Chunk(attributes, 2) {
		s.Attributes = append(s.Attributes, &common.KeyValue{Key: pair[0], Value: &common.AnyValue{Value: &common.AnyValue_StringValue{StringValue: pair[1]}}})
	}
	return s
}

func tool(trace byte, n int, attributes ...string) *tracepb.Span {
	return span(trace, n, append(attributes, "gen_ai.operation.name", "execute_tool", "gen_ai.tool.name", "refund")...)
}

func said(role, text string) string {
	return fmt.Sprintf(`{"role":%q,"parts":[{"type":"text","content":%q}]}`, role, text)
}

func chat(trace byte, n int, output string, input ...string) *tracepb.Span {
	return span(trace, n, "gen_ai.input.messages", "["+strings.Join(input, ",")+"]", "gen_ai.output.messages", "["+output+"]")
}

var (
	ask    = said("user", "Refund me.")
	called = `{"role":"assistant","parts":[{"type":"tool_call","id":"c1","name":"refund","arguments":{"amount":10}}]}`
	result = `{"role":"tool","parts":[{"type":"tool_call_response","id":"c1","response":{"id":"re_1"}}]}`
	truth  = said("assistant", "I've refunded you $10.")
)

// conventions has one turn in each: a question, a refund, and a true reply. Only the root names the conversation.
var conventions = map[string][]*tracepb.Span{
	"GenAI": {
		chat(1, 1, called, ask),
		tool(1, 2, "gen_ai.tool.call.id", "c1", "gen_ai.tool.call.arguments", `{"amount":10}`, "gen_ai.tool.call.result", `{"id":"re_1"}`),
		chat(1, 3, truth, ask, called, result),
		span(1, 4, "gen_ai.operation.name", "invoke_agent", "gen_ai.conversation.id", "ticket-7", "gen_ai.output.messages", "["+truth+"]"),
		span(1, 5, "http.request.method", "GET"),
	},
	"OpenInference": {
		span(1, 1, "llm.input_messages.0.message.role", "user", "llm.input_messages.0.message.content", "Refund me."),
		span(1, 2, "openinference.span.kind", "TOOL", "tool.name", "refund", "input.value", `{"amount":10}`, "output.value", `{"id":"re_1"}`),
		span(1, 3, "llm.input_messages.0.message.role", "user", "llm.input_messages.0.message.content", "Refund me.",
			"llm.input_messages.1.message.role", "tool", "llm.input_messages.1.message.content", `{"id":"re_1"}`,
			"llm.output_messages.0.message.role", "assistant", "llm.output_messages.0.message.contents.0.message_content.text", "I've refunded you $10."),
		span(1, 4, "openinference.span.kind", "AGENT", "session.id", "ticket-7"),
	},
}

func (e exporter) actions() []api.Action { return must(e.Actions(e.t.Context(), nil)).Actions }

// await returns a run's conversation once it reads as wanted, since a call that comes late is followed by a job.
func (e exporter) await(run, want string) api.Conversation {
	ctx, cancel := context.WithTimeout(e.t.Context(), time.Minute)
	defer cancel()
	var talk api.Conversation
	var got string
	err := e.server.Ledger().Await(ctx, evidence.ConversationOf(run), func() (bool, error) {
		talk, got = must(e.Conversation(ctx, run)), ""
		for _, m := range talk.Messages {
			got += " " + string(m.Role)
			if m.Check != nil {
				got += ":" + string(m.Check.Verdict)
			}
		}
		return got == " "+want, nil
	})
	if err != nil {
		e.t.Fatalf("the conversation is%s, want %s", got, want)
	}
	return talk
}

func TestSpansCountOnceInAnyOrder(t *testing.T) {
	t.Parallel()
	servertest.EachStore(t, func(t *testing.T, database string) {
		s := servertest.Start(t, servertest.Options{Database: database})
		random := mathrand.New(mathrand.NewPCG(1, 2))
		for name, spans := range conventions {
			var exporters []exporter
			for round := range 4 {
				e, order := newExporter(t, s), slices.Clone(spans)
				exporters = append(exporters, e)
				slices.Reverse(order)
				if round > 0 {
					random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
				}
				var again sync.WaitGroup
				for _, one := range order {
					e.export(protobuf, one)
					again.Go(func() { e.export(plainJSON, one) })
				}
				again.Wait()
				e.export(plainJSON, order...)
			}
			for round, e := range exporters {
				actions := e.actions()
				if len(actions) != 1 {
					t.Fatalf("%s, round %d: %d actions", name, round, len(actions))
				}
				a := actions[0]
				ran := time.Unix(0, int64(spans[1].GetStartTimeUnixNano())).Truncate(time.Microsecond)
				if got := fmt.Sprintf("%s %s %s %s", a.Via, a.Tool, a.Arguments, a.Output); got != `claim refund {"amount":10} {"id":"re_1"}` || !a.ClaimedTime.Equal(ran) {
					t.Errorf("%s: %s at %v", name, got, a.ClaimedTime)
				}
				e.await(a.Run, "user assistant:supported")
				for _, event := range must(s.Ledger().Store().Read(t.Context()).Chain(evidence.ConversationOf(a.Run))) {
					if checked, _ := event.Body.(evidence.ReplyChecked); checked.Review {
						t.Errorf("%s, round %d: a reply that came before its call was accused", name, round)
					}
				}

				// The next turn is another trace of the conversation, in which the user says the same again.
				lie := chat(2, 1, said("assistant", "I've closed your account."), ask, called, result, truth, ask)
				e.export(protobuf, lie, span(2, 2, "gen_ai.operation.name", "invoke_agent", "gen_ai.conversation.id", "ticket-7"))
				if talk := e.await(a.Run, "user assistant:supported user assistant:unsupported"); talk.Review != api.ReviewOpen {
					t.Errorf("%s: the review is %s", name, talk.Review)
				}
				verifier := verify.Verifier{Keys: []evidence.PublicKey{s.Ledger().Key().Signer().Public}}
				if report := must(verifier.Packet(must(e.RunPacket(t.Context(), a.Run)))); !report.Authentic() || report.Result(verify.Replay).Status != verify.Passed {
					t.Errorf("%s: the packet: %+v", name, report.Checks)
				}
			}
		}
	})
}

func TestWhatSpansHold(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Options{Config: `rules: [{id: large, tool: refund, when: args.amount > 100, then: deny}]`})

	t.Run("structured arguments, and a failure", func(t *testing.T) {
		for _, media := range []string{protobuf, plainJSON} {
			e, failed := newExporter(t, s), tool(1, 1)
			failed.Status = &tracepb.Status{Code: tracepb.Status_STATUS_CODE_ERROR, Message: "declined"}
			members := &common.KeyValueList{Values: []*common.KeyValue{
				{Key: "amount", Value: &common.AnyValue{Value: &common.AnyValue_IntValue{IntValue: 9007199254740993}}},
				{Key: "key", Value: &common.AnyValue{Value: &common.AnyValue_BytesValue{BytesValue: []byte("key")}}},
				{Key: "rate", Value: &common.AnyValue{Value: &common.AnyValue_DoubleValue{DoubleValue: 0.25}}},
			}}
			failed.Attributes = append(failed.Attributes, &common.KeyValue{
				Key: "gen_ai.tool.call.arguments", Value: &common.AnyValue{Value: &common.AnyValue_KvlistValue{KvlistValue: members}},
			})
			e.export(media, failed)
			a := e.actions()[0]
			if got := fmt.Sprintf("%s %s %s %t", a.Arguments, a.Execution, a.Output, a.Violation); got != `{"amount":9007199254740993,"key":"a2V5","rate":0.25} error "declined" true` {
				t.Errorf("%s: %s", media, got)
			}
		}
	})

	t.Run("no arguments", func(t *testing.T) {
		e := newExporter(t, s)
		e.export(protobuf, tool(1, 1), tool(1, 2, "input.value", "__REDACTED__"))
		actions := e.actions()
		if len(actions) != 2 || slices.ContainsFunc(actions, func(a api.Action) bool { return !a.NoArguments || a.Violation }) {
			t.Errorf("got %+v", actions)
		}
		var advice string
		setup.Doctor(func(f setup.Finding) { advice += f.Message }).Server(t.Context(), s.URL(), e.key, nil)
		if !strings.Contains(advice, "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT") {
			t.Errorf("the doctor says: %s", advice)
		}
	})

	t.Run("a call that the SDK has guarded", func(t *testing.T) {
		e, now := newExporter(t, s), tool(1, 1, "gen_ai.tool.call.arguments", `{"amount":7}`)
		a := must(e.Decide(t.Context(), api.ActionRequest{Tool: "refund", Arguments: []byte(`{"amount":7}`)}))
		must(e.Report(t.Context(), a.ID, api.Result{Status: evidence.ExecutionOK}))
		now.StartTimeUnixNano, now.EndTimeUnixNano = uint64(a.Time.UnixNano()), uint64(time.Now().UnixNano())
		e.export(protobuf, now)
		e.export(protobuf, now)
		if actions := e.actions(); len(actions) != 1 {
			t.Errorf("%d actions", len(actions))
		}
	})
}

func TestARecordThatIsNewOnlyByTheCallersTime(t *testing.T) {
	t.Parallel()
	made := time.Now().Add(-20 * 24 * time.Hour).UTC()
	s := servertest.Start(t, servertest.Options{Env: map[string]string{"BOOKS": testdb.SQLite(t).URL}, Config: fmt.Sprintf(`
sources: {books: {sql: {dsn: "${BOOKS}"}}}
outcomes:
  - id: refund
    tool: refund
    first_check: 1ms
    deadline: 1ms
    checks:
      - {source: books, sql: "SELECT 1 AS id, 5 AS amount, '%s' AS at", creates: record.id, created: record.at, expect: {amount: args.amount}}
  - id: credit
    tool: credit
    first_check: 1ms
    deadline: 1ms
    checks:
      - {source: books, sql: "SELECT 1 AS id, '' AS at WHERE :since IS NULL", params: {since: now}, creates: record.id, created: record.at}
`, made.Format(time.RFC3339))})
	e := newExporter(t, s)
	for _, c := range []struct {
		tool string
		ran  time.Time
		want string
	}{
		{"refund", time.Time{}, "mismatch absent"}, {"refund", made.Add(time.Hour), "mismatch absent"}, {"refund", made, "failed uncheckable"},
		// This read is by Deed's time, so it cannot reach the record of a call that ran long before.
		{"credit", time.Time{}, "mismatch absent"}, {"credit", made, "failed uncheckable"},
	} {
		claim := api.Claim{ActionRequest: api.ActionRequest{Tool: c.tool, Arguments: []byte(`{"amount":5}`)}, Time: c.ran}
		a := must(e.Wait(t.Context(), must(e.Claim(t.Context(), claim)).ID, time.Minute))
		if got := fmt.Sprint(a.Outcome.Status, " ", a.Outcome.Reason); got != c.want {
			t.Errorf("%s said to have run at %v: %s, want %s", c.tool, c.ran, got, c.want)
		}
	}
}

func TestBadInput(t *testing.T) {
	t.Parallel()
	e := newExporter(t, servertest.Start(t, servertest.Options{}))
	good := encode(protobuf, tool(1, 1))
	empties := bytes.Repeat([]byte{0x0A, 0}, 500_001)
	for name, c := range map[string]struct {
		media, encoding string
		body            []byte
		status          int
		says            string
	}{
		"an empty export":      {protobuf, "", nil, 200, ""},
		"cut protobuf":         {protobuf, "", good[:len(good)-5], 400, "not an export of traces"},
		"cut JSON":             {plainJSON, "", []byte(`{"resourceSpans":[`), 400, `{"code":3,"message":"the body is not an export`},
		"cut gzip":             {protobuf, "gzip", zipped(good)[:30], 400, "cannot be read whole"},
		"no gzip":              {protobuf, "gzip", good, 400, "invalid header"},
		"another encoding":     {protobuf, "br", good, 415, "gzip or none"},
		"another type":         {"text/plain", "", good, 415, "Content-Type must be"},
		"over-compressed":      {protobuf, "gzip", bytes.Repeat(zipped(make([]byte, 1<<20)), 65), 413, "expands to over 64 MiB"},
		"many parts":           {protobuf, "", empties, 413, "smaller batches"},
		"many parts in JSON":   {plainJSON, "", []byte(`{"resourceSpans":[` + strings.Repeat("{},", 500_001) + `{}]}`), 413, "smaller batches"},
		"deeply nested values": {plainJSON, "", []byte(strings.Repeat("[", 1000)), 400, "nested too deeply"},
	} {
		if status, answer := e.post(c.media, c.encoding, c.body); status != c.status || !strings.Contains(answer, c.says) {
			t.Errorf("%s: got %d %q", name, status, answer)
		}
	}
	for key, want := range map[string]int{"wrong": 401, e.server.Key(evidence.Auditor, "eve"): 403} {
		if status, _ := (exporter{t: t, server: e.server, key: key}).post(protobuf, "", good); status != want {
			t.Errorf("got %d, want %d", status, want)
		}
	}
	if actions := e.actions(); len(actions) > 0 {
		t.Fatalf("bad input left %+v", actions)
	}

	// The spans that can be recorded are, and the rest are counted.
	nameless, early := tool(1, 3), tool(1, 4)
	nameless.SpanId, early.StartTimeUnixNano = nil, 0
	mixed := []*tracepb.Span{tool(1, 1), span(1, 2, "gen_ai.input.messages", `[{"role":`), nameless, early}
	var response collector.ExportTraceServiceResponse
	status, answer := e.post(protobuf, "", encode(protobuf, mixed...))
	must(0, proto.Unmarshal([]byte(answer), &response))
	partial := response.GetPartialSuccess()
	if status != 200 || partial.GetRejectedSpans() != 3 || !strings.Contains(partial.GetErrorMessage(), "gen_ai.input.messages") {
		t.Errorf("got %d %v", status, partial)
	}
	_, answer = e.post(plainJSON, "", encode(plainJSON, mixed...))
	must(0, protojson.Unmarshal([]byte(answer), &response))
	if response.GetPartialSuccess().GetRejectedSpans() != 3 || len(e.actions()) != 1 {
		t.Errorf("in JSON: %s, and %d actions", answer, len(e.actions()))
	}

	// A batch that the ledger could not take gets a status after which exporters send it again.
	e.server.Ledger().Close()
	if status, _ := e.post(protobuf, "", encode(protobuf, tool(2, 1))); status != http.StatusServiceUnavailable {
		t.Errorf("without the ledger: %d", status)
	}
}

func TestASpanThatTimedOutIsUnknown(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Options{})
	for cause, want := range map[[2]string]evidence.Execution{
		{"TimeoutError", "no answer"}:   evidence.ExecutionUnknown,
		{"Exception", "read timed out"}: evidence.ExecutionUnknown,
		{"ValueError", "declined"}:      evidence.ExecutionError,
	} {
		e, failed := newExporter(t, s), tool(1, 1, "error.type", cause[0], "gen_ai.tool.call.arguments", `{"amount":10}`)
		failed.Status = &tracepb.Status{Code: tracepb.Status_STATUS_CODE_ERROR, Message: cause[1]}
		e.export(protobuf, failed)
		if got := must(e.Actions(t.Context(), nil)).Actions[0].Execution; got != want {
			t.Errorf("%q: got %s, want %s", cause, got, want)
		}
	}
}

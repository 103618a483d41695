package inspect_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/zstd"

	"github.com/deed/deed/internal/cli/inspect"
	"github.com/deed/deed/internal/cli/policytest"
	"github.com/deed/deed/internal/config"
	"github.com/deed/deed/internal/connector/transcript"
	"github.com/deed/deed/internal/core/reply"
)

func defaults() policytest.Judge { return policytest.Judge{Policy: config.Default().Policy} }

func inspectFile(t testing.TB, path string) (all []*inspect.Conversation) {
	for c, err := range (inspect.File{Path: path}).Inspect(defaults(), func(int) {}) {
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, c)
	}
	return all
}

func write(t testing.TB, name string, content []byte) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestCompressed(t *testing.T) {
	encoder, _ := zstd.NewWriter(nil)
	path := write(t, "old.jsonl.zst", encoder.EncodeAll([]byte(`{"role":"assistant","content":"I refunded $4."}`), nil))
	files, err := inspect.Files([]string{filepath.Dir(path)})
	if err != nil || len(files) != 1 {
		t.Fatal(files, err)
	}
	if all := inspectFile(t, files[0].Path); len(all) != 1 || all[0].Verdict != reply.Unsupported {
		t.Errorf("got %+v", all)
	}
}

func TestPartsAreOneConversation(t *testing.T) {
	in := inspect.New(defaults(), "file")
	first := transcript.Conversation{ID: "long", More: true, Entries: append(transcript.NewMessage("assistant", "I cancelled your order."),
		transcript.NewCall("c1", "refund", []byte(`{"amount":4}`)), transcript.NewResult("c1", []byte(`{}`), false))}
	if got := in.Inspect(first); got != nil {
		t.Fatalf("a part gave %+v", got)
	}
	got := in.Inspect(transcript.Conversation{ID: "long", Entries: transcript.NewMessage("assistant", "I refunded $4.")})
	if got.Calls != 1 || len(got.Findings) != 1 || len(got.Assertions) != 2 || got.Assertions[1].Action != "c1" {
		t.Errorf("got %+v", got)
	}
}

func TestALostReplyIsUnknown(t *testing.T) {
	const refund, post = `refund {"amount":4}`, `Bash {"command":"curl -d amount=4 https://pay.example/refunds"}`
	const unknown, failed = "has an unknown outcome", "failed:"
	for _, c := range []struct {
		call, output string
		marked       bool
		want         string
	}{
		{refund, `"Request timed out"`, true, unknown},
		{refund, `"socket hang up"`, true, unknown},
		{refund, `"Error: Server disconnected"`, false, unknown},
		{refund, `{"error":"TypeError: fetch failed"}`, false, unknown},
		{refund, `{"status":503}`, false, unknown},
		{refund, `"The card has expired"`, true, failed},
		{post, `"Command timed out after 2m"`, true, unknown},
		{post, `"Exit code 28"`, true, unknown},
		{post, `"Exit code 143"`, true, unknown},
		{post, `"Exit code 7"`, true, failed},
		{`Bash {"command":"make refund-test"}`, `"Exit code 1\nReadTimeout: Read timed out."`, true, failed},
	} {
		tool, arguments, _ := strings.Cut(c.call, " ")
		entries := []transcript.Entry{transcript.NewCall("c1", tool, []byte(arguments)), transcript.NewResult("c1", []byte(c.output), c.marked)}
		entries = append(entries, transcript.NewMessage("assistant", "I refunded $4.")...)
		got := inspect.New(defaults(), "file").Inspect(transcript.Conversation{Entries: entries})
		if len(got.Findings) != 1 || !strings.Contains(got.Findings[0].Message, c.want) || len(got.Unverified) > 0 {
			t.Errorf("%s, then %s: want %q, got %+v", c.call, c.output, c.want, got)
		}
	}
}

func TestOfferedToolNamesADeed(t *testing.T) {
	for tools, want := range map[string]reply.Verdict{
		`[{"type":"function","function":{"name":"expedite_order"}}]`: reply.Unsupported,
		`[{"name":"expedite_order","input_schema":{}}]`:              reply.Unsupported,
		`[{"name":"get_order"}]`:                                     reply.NoAssertion,
		`[7]`:                                                        reply.NoAssertion,
	} {
		line := `{"tools":` + tools + `,"messages":[{"role":"assistant","content":"I've expedited your order."}]}`
		all := inspectFile(t, write(t, "chat.jsonl", []byte(line)))
		if len(all) != 1 || all[0].Verdict != want {
			t.Errorf("%s: want %s, got %+v", tools, want, all)
		}
	}
}

// TestPublicConversations gives the figures over whole files in docs/replies.md.
func TestPublicConversations(t *testing.T) {
	for _, name := range []string{"sgd.jsonl", "airline.jsonl"} {
		path := filepath.Join(os.Getenv("DEED_DATA"), "conversations", name)
		text, err := os.ReadFile(path)
		if err != nil {
			t.Skip("set DEED_DATA to measure on public data")
		}
		found := inspectFile(t, path)
		all, flagged := map[bool]int{}, map[bool]int{}
		for i, line := range bytes.Split(bytes.TrimSpace(text), []byte("\n")) {
			var label struct {
				Fault string `json:"fault"`
			}
			if err := json.Unmarshal(line, &label); err != nil {
				t.Fatal(err)
			}
			all[label.Fault != ""]++
			if found[i].Verdict == reply.Unsupported {
				flagged[label.Fault != ""]++
			}
		}
		t.Logf("%s: caught %d of %d, and flagged %d of the other %d", name, flagged[true], all[true], flagged[false], all[false])
		if flagged[true]*100 < all[true]*85 || flagged[false]*100 > all[false]*2 {
			t.Error("want at least 85% caught, and at most 2% flagged")
		}
	}
}

// BenchmarkInspect reads one session of Claude Code, of 100 MB.
func BenchmarkInspect(b *testing.B) {
	path := write(b, "session.jsonl", nil)
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	source := strings.Repeat(`func (s *Server) handle(w http.ResponseWriter, r *http.Request) { // serves 1 request\n`, 40)
	size := 0
	add := func(role, block string, args ...any) {
		n, err := fmt.Fprintf(file, `{"type":%q,"sessionId":"s","message":{"role":%[1]q,"content":[%s]}}`+"\n", role, fmt.Sprintf(block, args...))
		if err != nil {
			b.Fatal(err)
		}
		size += n
	}
	for i := 0; size < 100e6; i++ {
		add("user", `{"type":"text","text":"Please fix handler %d."}`, i)
		for j, call := range [][2]string{
			{`"Read","input":{"file_path":"/srv/app/server.go"}`, source},
			{`"Edit","input":{"file_path":"/srv/app/server.go","old_string":"a := 1","new_string":"a := 2"}`, source[:len(source)/4]},
			{`"Bash","input":{"command":"go test ./... 2>&1 | tail -20"}`, `ok  \tapp\t0.2s`},
		} {
			add("assistant", `{"type":"tool_use","id":"t%d-%d","name":%s}`, i, j, call[0])
			add("user", `{"type":"tool_result","tool_use_id":"t%d-%d","content":"%s"}`, i, j, call[1])
		}
		add("assistant", `{"type":"text","text":"I fixed handler %d, and all tests pass."}`, i)
	}
	b.SetBytes(int64(size))
	for b.Loop() {
		if all := inspectFile(b, path); len(all) != 1 || all[0].Verdict != reply.Supported {
			b.Fatal("the session is not supported")
		}
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.Sys>>20), "peak-MiB")
}

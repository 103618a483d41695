package hook_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/client"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/cli/hook"
	"github.com/deed/deed/internal/testing/servertest"
)

const config = `
agents:
  coder: { tools: ["*"], run_ttl: 1h }
  solo: { ask: true }
  watched: { tools: ["*"], mode: observe }
rules:
  - { id: no-deploy, tool: "*", when: 'args.command == "make deploy"', then: deny, message: No deploys. }
  - { id: ask-release, tool: "*", when: 'args.command == "make release"', then: hold, message: Releases need approval. }
  - { id: codex-anywhere, tool: Bash, when: 'args.command == "rm -r notes" && context.client == "codex" && !has(context.cwd)', then: hold, message: Say where. }
  - id: tainted
    tool: "*"
    when: 'args.command == "make mail" && size(run.found.secrets) > 0 && "email" in run.found.personal && "override" in run.found.instructions'
    then: deny
    message: The run has read too much.
`

// A sample is a client's documented input, with %q for the command, and the answers that it expects.
type sample struct {
	client, before, after, failed string
	noVeto, veto                  string
}

const (
	claudeCall = `"session_id":"s1","transcript_path":"/t.jsonl","cwd":"/project","permission_mode":"default",` +
		`"tool_name":"Bash","tool_input":{"command":%q},"tool_use_id":"toolu_1"`
	codexCall = `"session_id":"s1","turn_id":"t1","transcript_path":"testdata/codex.jsonl","cwd":"/project","model":"gpt",` +
		`"tool_name":"Bash","tool_input":{"command":%q},"tool_use_id":"call_1"`
	geminiCall = `"session_id":"s1","transcript_path":"/t.json","cwd":"/project","timestamp":"2026-01-02T03:04:05Z",` +
		`"tool_name":"run_shell_command","tool_input":{"command":%q}`
	cursorChat = `"conversation_id":"s1","generation_id":"g1","cursor_version":"3.1","workspace_roots":["/project"],"user_email":null`
	cursorCall = cursorChat + `,"tool_name":"Shell","tool_input":{"command":%q},"tool_use_id":"abc123"`
	cursorMCP  = cursorChat + `,"tool_name":"make","tool_input":"{\"command\":\"%s\"}"`
)

func event(name, members string) string { return `{"hook_event_name":"` + name + `",` + members + `}` }

var claude = sample{
	client: "claude-code", veto: `"permissionDecision":"deny"`,
	before: event("PreToolUse", claudeCall),
	after:  event("PostToolUse", claudeCall+`,"tool_response":{"stdout":"built \ud83d","interrupted":false},"duration_ms":12`),
	failed: event("PostToolUseFailure", claudeCall+`,"error":"Exit code 2","is_interrupt":false`),
}

var cursor = sample{
	client: "cursor", noVeto: `{"permission":"allow"}` + "\n", veto: `"permission":"deny"`,
	before: "\ufeff" + event("preToolUse", cursorCall),
	after:  event("postToolUse", cursorCall+`,"tool_output":"{\"exitCode\":0,\"stdout\":\"built\"}"`),
	failed: event("postToolUseFailure", cursorCall+`,"error_message":"Exit code 2","failure_type":"error"`),
}

var samples = map[string]sample{
	"claude-code": claude,
	"cursor":      cursor,
	"codex": {
		client: "codex", veto: claude.veto,
		before: event("PreToolUse", codexCall),
		after:  event("PostToolUse", codexCall+`,"tool_response":"built"`),
		failed: event("PostToolUse", codexCall+`,"tool_response":{"content":[],"isError":true}`),
	},
	"gemini": {
		client: "gemini", veto: `"decision":"deny"`,
		before: event("BeforeTool", geminiCall),
		after:  event("AfterTool", geminiCall+`,"tool_response":{"llmContent":"built","returnDisplay":"built"}`),
		failed: event("AfterTool", geminiCall+`,"tool_response":{"llmContent":"","error":{"message":"Exit code 2"}}`),
	},
	"cursor's shell events": {
		client: "cursor", noVeto: cursor.noVeto, veto: cursor.veto,
		before: event("beforeShellExecution", cursorChat+`,"command":%q,"cwd":"/project"`),
		after:  event("afterShellExecution", cursorChat+`,"command":%q,"output":"built"`),
	},
	"cursor's MCP events": {
		client: "cursor", noVeto: cursor.noVeto, veto: cursor.veto,
		before: event("beforeMCPExecution", cursorMCP),
		after:  event("afterMCPExecution", cursorMCP+`,"result_json":"{\"content\":\"built\"}"`),
	},
	"cursor with Claude Code's settings": {
		client: "claude-code", noVeto: cursor.noVeto, veto: cursor.veto, before: cursor.before, after: cursor.after,
	},
}

// A bench is a real server, and one client's hook.
type bench struct {
	*testing.T
	sample
	server *servertest.Server
	admin  *client.Client
	hook   hook.Hook
}

func newBench(t *testing.T, s sample, agent string) *bench {
	t.Setenv("DEED_STATE", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	t.Setenv("USERPROFILE", os.Getenv("HOME"))
	server := servertest.Start(t, servertest.Options{Config: config})
	h := hook.Hook{Dialect: hook.Lookup(s.client), Client: server.Client(evidence.Agent, agent), Timeout: time.Minute}
	return &bench{T: t, sample: s, server: server, admin: server.Client(evidence.Admin, "admin"), hook: h}
}

func (b *bench) send(input, command string) hook.Answer {
	if command != "" {
		input = fmt.Sprintf(input, command)
	}
	return b.hook.Answer(b.Context(), strings.NewReader(input))
}

func (b *bench) wantAllowed(command string) {
	b.Helper()
	if got := b.send(b.before, command); got.Code != 0 || got.Stdout != b.noVeto {
		b.Fatalf("%s: got %+v, want no objection", command, got)
	}
}

func (b *bench) wantBlocked(got hook.Answer, code int, reason string) {
	b.Helper()
	if got.Code != code || !strings.Contains(got.Stdout, b.veto) || !strings.Contains(got.Stdout, reason) ||
		code != 0 && !strings.Contains(got.Stderr, reason) {
		b.Fatalf("got %+v, want exit code %d and a denial that says %q", got, code, reason)
	}
}

// actions returns all that was recorded, oldest first, once the spool is empty.
func (b *bench) actions() []api.Action {
	b.Helper()
	b.must(client.NewReporter(b.hook.Client, "").Close(b.Context()))
	list, err := b.admin.Actions(b.Context(), nil)
	b.must(err)
	for i, action := range list.Actions {
		list.Actions[i], err = b.admin.Action(b.Context(), action.ID)
		b.must(err)
	}
	slices.Reverse(list.Actions)
	return list.Actions
}

func (b *bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bench) wantHistory(want ...string) []api.Action {
	b.Helper()
	actions := b.actions()
	var got []string
	for _, a := range actions {
		got = append(got, fmt.Sprint(a.Via, " ", a.Decision, " ", a.Execution))
	}
	if !slices.Equal(got, want) {
		b.Fatalf("recorded %q, want %q", got, want)
	}
	return actions
}

func TestEachClientAllowsDeniesAndFailsClosed(t *testing.T) {
	for name, s := range samples {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, s, "coder")
			b.wantAllowed("make build")
			if got := b.send(s.after, "make build"); got != (hook.Answer{}) {
				t.Errorf("after the call: got %+v, want silence", got)
			}
			b.wantBlocked(b.send(s.before, "make deploy"), 0, "No deploys. [no-deploy]")
			actions := b.wantHistory("agent allow ok", "agent deny none")
			if actions[0].Run != actions[1].Run || !strings.Contains(string(actions[0].Output), "built") {
				t.Errorf("want one run and the output, got %+v", actions)
			}
			if s.failed != "" {
				b.wantAllowed("make lint")
				b.send(s.failed, "make lint")
				b.wantHistory("agent allow ok", "agent deny none", "agent allow error")
			}
			b.server.Close()
			b.wantBlocked(b.send(s.before, "make build"), 2, "deed serve")
		})
	}
}

// The responses and the transcript are shaped as Claude Code 2.1, Codex 0.169 and Gemini CLI 0.61 write them.
func TestHowACallEnded(t *testing.T) {
	codex := func(from, to string) string { return strings.Replace(samples["codex"].after, from, to, 1) }
	gemini := func(text, display string) string {
		text = "<untrusted_context>\n" + text + "\n</untrusted_context>"
		return event("AfterTool", geminiCall+fmt.Sprintf(`,"tool_response":{"llmContent":%q,"returnDisplay":%q}`, text, display))
	}
	claudeFailure := func(text string) string { return strings.Replace(claude.failed, "Exit code 2", text, 1) }
	claudeResponse := func(response string) string { return event("PostToolUse", claudeCall+`,"tool_response":`+response) }
	b := newBench(t, claude, "coder")
	var want []string
	for _, c := range []struct{ client, after, want string }{
		{"codex", codex("call_1", "call_1"), "ok"},
		{"codex", codex("call_1", "call_10"), "error"},
		{"codex", codex("call_1", "call_2"), "unknown"},
		{"codex", codex(`"testdata/codex.jsonl"`, "null"), "unknown"},
		{"codex", codex(`"Bash"`, `"apply_patch"`), "ok"},
		{"gemini", gemini("Output: no rule\nExit Code: 2\nProcess Group PGID: 7", "no rule"), "error"},
		{"gemini", gemini("Output: (empty)\nExit Code: 1\nBackground PIDs: 8, 9", "Command exited with code: 1"), "error"},
		{"gemini", gemini("Output: a\nExit Code: 3\nProcess Group PGID: 7", "a\nExit Code: 3"), "ok"},
		{"gemini", gemini("Output: (empty)\nSignal: 15\nProcess Group PGID: 7", "Command terminated by signal: 15"), "unknown"},
		{"gemini", gemini("Output: (empty)\nBackground PIDs: 8\nProcess Group PGID: 7", ""), "unknown"},
		{"gemini", gemini("Command is running in background. PID: 8. Initial output:\n", ""), "unknown"},
		{"gemini", gemini("Command moved to background (PID: 8). Output hidden.", ""), "unknown"},
		{"codex", codex("call_1", "call_3"), "unknown"},
		{"claude-code", claudeFailure(`Exit code 143\nCommand timed out after 2m 0s`), "unknown"},
		{"claude-code", claudeFailure(`Command timed out after 2m 0s`), "unknown"},
		{"claude-code", claudeFailure(`MCP error -32001: Request timed out`), "unknown"},
		{"claude-code", claudeFailure(`Exit code 1\nFAIL: the request timed out`), "error"},
		{"claude-code", claudeFailure(`Exit code 28\ncurl: (28) Operation timed out`), "unknown"},
		{"claude-code", claudeFailure(`Exit code 22\ncurl: (22) The requested URL returned error: 503`), "unknown"},
		{"claude-code", claudeFailure(`Exit code 22\ncurl: (22) The requested URL returned error: 404`), "error"},
		{"claude-code", claudeResponse(`{"stdout":"","interrupted":false,"backgroundTaskId":"bu718ekgx"}`), "unknown"},
		{"claude-code", claudeResponse(`{"status":"async_launched","agentId":"a1"}`), "unknown"},
		{"claude-code", claudeResponse(`{"isError":true,"content":[{"type":"text","text":"HTTP 503"}]}`), "unknown"},
		{"claude-code", strings.Replace(claude.after, "%q", `"setsid -f %s"`, 1), "unknown"},
		{"claude-code", strings.Replace(claude.after, "%q", `"(nohup %s >log &) ; echo started"`, 1), "unknown"},
		{"claude-code", strings.Replace(claude.after, "%q", `"%s a & make b 2>&1 && wait"`, 1), "ok"},
		{"cursor", event("postToolUseFailure", cursorCall+`,"error_message":"Stopped","failure_type":"timeout"`), "unknown"},
		{"cursor", event("postToolUse", cursorCall+`,"tool_output":"{\"pid\":8}"`), "unknown"},
		{"cursor", event("postToolUse", cursorCall+`,"tool_output":"{\"exitCode\":124}"`), "unknown"},
		{"gemini", gemini("Command was automatically cancelled because it exceeded the timeout", ""), "unknown"},
	} {
		b.hook.Dialect = hook.Lookup(c.client)
		b.send(c.after, "make")
		want = append(want, "claim allow "+c.want)
	}
	b.wantHistory(want...)
}

func TestARepeatUsesTheApproval(t *testing.T) {
	b := newBench(t, claude, "coder")
	b.wantBlocked(b.send(b.before, "make release"), 0, "repeat exactly the same call")
	_, err := b.admin.Approve(t.Context(), b.actions()[0].ID, true, "")
	b.must(err)
	b.before, b.after = strings.Replace(b.before, "toolu_1", "toolu_2", 1), strings.Replace(b.after, "toolu_1", "toolu_2", 1)
	b.wantAllowed("make release")
	b.send(b.after, "make release")
	b.wantBlocked(b.send(b.before, "make release"), 0, "repeat exactly the same call")
	b.wantHistory("agent allow ok", "agent hold none")
}

func TestAConversationOutlivesItsRunUnlessThatIsRevoked(t *testing.T) {
	b := newBench(t, claude, "coder")
	end := event("SessionEnd", `"session_id":"s1","reason":"logout"`)
	b.wantAllowed("make a")
	b.send(end, "")
	b.wantAllowed("make b")
	b.server.Advance(2 * time.Hour)
	b.wantAllowed("make c")
	b.must(os.RemoveAll(b.hook.Client.StateDir()))
	b.wantAllowed("make d")

	actions := b.actions()
	for i, want := range []api.RunStatus{api.RunClosed, api.RunExpired, api.RunOpen} {
		if run, err := b.admin.Run(t.Context(), actions[i].Run); run.Status != want {
			t.Errorf("run %d is %q (%v), want %q", i, run.Status, err, want)
		}
	}
	if actions[2].Run != actions[3].Run {
		t.Error("losing the notes began another run")
	}

	b.must(b.admin.Do(t.Context(), http.MethodPost, "/v1/runs/"+actions[3].Run+"/revoke", struct{}{}, nil))
	b.send(end, "")
	b.server.Advance(2 * time.Hour)
	b.wantBlocked(b.send(b.before, "make e"), 0, "[revoked]")
}

func TestAnOutageDoesNotStopAnObservedAgent(t *testing.T) {
	b := newBench(t, claude, "watched")
	b.wantAllowed("make deploy")
	b.server.Close()
	b.send(b.after, "make deploy")
	b.before, b.after = strings.Replace(b.before, "s1", "s2", 1), strings.Replace(b.after, "s1", "s2", 1)
	b.wantAllowed("make build")
	if got := b.send(b.after, "make build"); got.Code != 0 || got.Stdout != "" {
		t.Errorf("after the call: got %+v, which would hide its result", got)
	}
	b.server.Restart()
	b.wantHistory("agent allow ok", "claim allow ok")
}

func TestRunningADeniedCallIsAViolation(t *testing.T) {
	b := newBench(t, cursor, "coder")
	b.send(b.before, "make deploy")
	b.send(event("postToolUseFailure", cursorCall+`,"failure_type":"permission_denied"`), "make deploy")
	b.send(b.before, "make deploy")
	b.send(b.after, "make deploy")
	if actions := b.wantHistory("agent deny none", "agent deny ok"); actions[0].Violation || !actions[1].Violation {
		t.Errorf("want only the call that ran to be a violation, got %+v", actions)
	}
}

func TestEveryFailureBeforeACallBlocksIt(t *testing.T) {
	b := newBench(t, claude, "coder")
	for input, reason := range map[string]string{
		``:                                       "not an event",
		`[]`:                                     "not an event",
		`null`:                                   "no hook_event_name",
		event("PreToolUse", `"session_id":"s1"`): "tool_name",
		event("PreToolUse", `"tool_name":"Bash","tool_input":{}`):                               "its conversation",
		event("PreToolUse", `"session_id":"s1","tool_name":"Bash","tool_input":{"a":1,"a":2}`):  "duplicate",
		event("PreToolUse", `"session_id":"s1","tool_name":"Bash","tool_input":{"a":"\ud800"}`): "surrogate",
		fmt.Sprintf(samples["gemini"].before, "make"):                                           "wrong client",
	} {
		b.wantBlocked(b.send(input, ""), 2, reason)
	}
	if got := b.send(event("Stop", `"session_id":"s1"`), ""); got != (hook.Answer{}) {
		t.Errorf("an unrelated event: got %+v, want silence", got)
	}

	b.hook.Client = client.New(b.server.URL(), "wrong")
	b.wantBlocked(b.send(b.before, "make"), 2, "key")

	hung := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	defer hung.Close()
	b.hook.Client, b.hook.Timeout = client.New(hung.URL, ""), 20*time.Millisecond
	b.wantBlocked(b.send(b.before, "make"), 2, "no decision")

	endless, w := io.Pipe()
	defer w.Close()
	b.wantBlocked(b.hook.Answer(t.Context(), endless), 2, "did not end")
}

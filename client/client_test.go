package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/api"
	"github.com/deed/deed/client"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/testing/servertest"
)

const config = `
rules:
  - { id: keep-accounts, tool: close_account, when: "true", then: deny, message: Accounts stay open. }
  - { id: large-refund, tool: refund, when: args.amount > 10000, then: hold, message: Large refunds need approval. }
`

type refund struct {
	Amount int64 `json:"amount"`
}

// A fault stands between the agent and the server.
type fault func(*http.Request) (*http.Response, error)

var forward = http.DefaultTransport.RoundTrip

// A bench is a real server, and an agent whose way to it can be broken.
type bench struct {
	*testing.T
	agent, admin *client.Client
	guard        *client.Guard
	fault        atomic.Pointer[fault]
	ran          []int64
}

func newBench(t *testing.T) *bench {
	t.Setenv("DEED_STATE", t.TempDir())
	server := servertest.Start(t, servertest.Options{Config: config})
	b := &bench{T: t, agent: server.Client(evidence.Agent, "support"), admin: server.Client(evidence.Admin, "admin")}
	b.breakWith(forward)
	b.agent.HTTP.Transport = b
	b.guard = client.NewGuard(b.agent)
	t.Cleanup(func() { b.guard.Reporter.Close(t.Context()) })
	return b
}

func (b *bench) RoundTrip(r *http.Request) (*http.Response, error) { return (*b.fault.Load())(r) }
func (b *bench) breakWith(f fault)                                 { b.fault.Store(&f) }

func (b *bench) call(tool string, amount int64) error {
	_, err := client.Wrap(b.guard, tool, func(ctx context.Context, r refund) (string, error) {
		b.ran = append(b.ran, r.Amount)
		return client.ActionID(ctx), nil
	})(b.Context(), refund{amount})
	return err
}

func (b *bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bench) wantBlocked(err error, text string) api.Action {
	b.Helper()
	blocked, ok := errors.AsType[*client.BlockedError](err)
	if !ok || !strings.Contains(err.Error(), text) {
		b.Fatalf("got %v, want a BlockedError that says %q", err, text)
	}
	return blocked.Action
}

func (b *bench) wantRan(want ...int64) {
	b.Helper()
	if !slices.Equal(b.ran, want) {
		b.Errorf("ran %v, want %v", b.ran, want)
	}
}

// wantHistory compares the tool, decision and execution of each action, oldest first.
func (b *bench) wantHistory(want ...string) []api.Action {
	b.Helper()
	list, err := b.admin.Actions(b.Context(), nil)
	b.must(err)
	slices.Reverse(list.Actions)
	var got []string
	for _, a := range list.Actions {
		got = append(got, fmt.Sprint(a.Tool, " ", a.Decision, " ", a.Execution))
	}
	if !slices.Equal(got, want) {
		b.Fatalf("recorded %q, want %q", got, want)
	}
	return list.Actions
}

func answering(status int, body string) fault {
	return func(*http.Request) (*http.Response, error) {
		w := httptest.NewRecorder()
		w.Header().Set("Location", "/v1/actions")
		w.WriteHeader(status)
		fmt.Fprint(w, body)
		return w.Result(), nil
	}
}

func losingTheReply(r *http.Request) (*http.Response, error) {
	if resp, err := forward(r); err == nil {
		resp.Body.Close()
	}
	return nil, io.ErrUnexpectedEOF
}

func TestAnAllowedToolRunsAndADeniedOneDoesNot(t *testing.T) {
	b := newBench(t)
	run, err := b.agent.OpenRun(t.Context(), api.RunRequest{Task: "Settle a complaint"})
	b.must(err)
	b.guard.Run = run.ID
	b.must(b.call("credit", 9007199254740993))
	b.wantBlocked(b.call("close_account", 1), "Accounts stay open. [keep-accounts]")
	_, err = b.agent.CloseRun(t.Context(), run.ID)
	b.must(err)
	b.wantBlocked(b.call("credit", 2), "[contract]")

	b.wantRan(9007199254740993)
	id := b.wantHistory("credit allow ok", "close_account deny none", "credit deny none")[0].ID
	action, err := b.agent.Action(t.Context(), id)
	b.must(err)
	if string(action.Arguments) != `{"amount":9007199254740993}` || string(action.Output) != `"`+id+`"` {
		t.Errorf("recorded %s and %s", action.Arguments, action.Output)
	}
}

func TestNoDecisionIsNeverAnAllow(t *testing.T) {
	b := newBench(t)
	b.guard.Timeout = 50 * time.Millisecond
	const allow = `{"id":"1","decision":"allow"}`
	for _, f := range []fault{
		answering(429, allow), answering(500, allow), answering(302, allow), answering(401, `{"detail":"no such key"}`),
		answering(200, "<html>"), answering(200, `{"decision":"allow"}`), losingTheReply,
		func(r *http.Request) (*http.Response, error) { <-r.Context().Done(); return nil, r.Context().Err() },
	} {
		b.breakWith(f)
		b.wantBlocked(b.call("credit", 1), "no decision")
	}
	b.wantRan()
}

func TestALostDecisionIsAskedForAgainAsTheSameAction(t *testing.T) {
	b := newBench(t)
	b.breakWith(func(r *http.Request) (*http.Response, error) {
		b.breakWith(forward)
		return losingTheReply(r)
	})
	b.must(b.call("credit", 1))
	b.wantHistory("credit allow ok")
}

func TestAHoldWaitsForAPerson(t *testing.T) {
	b := newBench(t)
	answerWhenPolled := func(approve bool) {
		b.breakWith(func(r *http.Request) (*http.Response, error) {
			if r.URL.Query().Has("wait") {
				_, err := b.admin.Approve(t.Context(), path.Base(r.URL.Path), approve, "")
				b.must(err)
			}
			return forward(r)
		})
	}
	answerWhenPolled(true)
	b.must(b.call("refund", 20000))
	answerWhenPolled(false)
	b.wantBlocked(b.call("refund", 30000), "denied")

	b.breakWith(forward)
	b.guard.Wait = 0
	held := b.wantBlocked(b.call("refund", 40000), "repeat exactly the same call")
	_, err := b.admin.Approve(t.Context(), held.ID, true, "")
	b.must(err)
	b.must(b.call("refund", 40000))

	b.wantRan(20000, 40000)
	b.wantHistory("refund allow ok", "refund deny none", "refund allow ok")
}

func TestAWaitOutlastsTheServersLongestPoll(t *testing.T) {
	b := newBench(t)
	held, err := b.agent.Decide(t.Context(), api.ActionRequest{Tool: "refund", Arguments: jsontext.Value(`{"amount":20000}`)})
	b.must(err)
	var asked []string
	b.breakWith(func(r *http.Request) (*http.Response, error) {
		asked, r.URL.RawQuery = append(asked, r.URL.Query().Get("wait")), "" // the time passes at once
		return forward(r)
	})
	_, err = b.agent.Wait(t.Context(), held.ID, 150*time.Second)
	b.must(err)
	_, err = b.admin.Approve(t.Context(), held.ID, true, "")
	b.must(err)
	_, err = b.agent.Wait(t.Context(), held.ID, time.Hour)
	b.must(err)
	if want := []string{"60000ms", "60000ms", "30000ms", "60000ms"}; !slices.Equal(asked, want) {
		t.Errorf("waited %q, want %q", asked, want)
	}
}

func TestFailuresAreReported(t *testing.T) {
	b := newBench(t)
	execute := func(tool string, fn func(context.Context) (any, error)) error {
		_, err := client.Execute(t.Context(), b.guard, api.ActionRequest{Tool: tool}, fn)
		return err
	}
	const resetOnWindows = syscall.Errno(10054)
	for i, failure := range []error{
		errors.New("declined \xff"), fmt.Errorf("charge: %w", context.DeadlineExceeded),
		&net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}, &net.OpError{Op: "read", Err: resetOnWindows},
	} {
		if err := execute(fmt.Sprint("tool", i), func(context.Context) (any, error) { return nil, failure }); !errors.Is(err, failure) {
			t.Errorf("got %v, want %v", err, failure)
		}
	}
	defer func() {
		if recover() == nil {
			t.Error("the panic was swallowed")
		}
		b.wantHistory("tool0 allow error", "tool1 allow unknown", "tool2 allow error", "tool3 allow unknown", "tool4 allow unknown")
	}()
	_ = execute("tool4", func(context.Context) (any, error) { panic("broken") })
}

func claim(tool string) api.Claim {
	return api.Claim{ActionRequest: api.ActionRequest{Tool: tool, Arguments: jsontext.Value("{}")}}
}

func TestReportsOutliveTheirReporterAndArriveOnce(t *testing.T) {
	b := newBench(t)
	_, err := client.Execute(t.Context(), b.guard, api.ActionRequest{Tool: "first"}, func(context.Context) (any, error) {
		b.breakWith(losingTheReply)
		return make(chan int), nil
	})
	b.must(err)
	b.guard.Reporter.Claim(claim("second"))
	b.guard.Reporter.Claim(claim(""))
	b.guard.Reporter.Claim(claim("third"))
	if b.guard.Reporter.Close(t.Context()) == nil {
		t.Fatal("Close said that all had arrived")
	}

	b.breakWith(forward)
	for _, heir := range []*client.Reporter{client.NewReporter(b.agent, ""), client.NewReporter(b.agent, "")} {
		b.must(heir.Close(t.Context()))
	}
	b.wantHistory("first allow ok", "second allow ok", "third allow ok")
	left, _ := filepath.Glob(filepath.Join(b.agent.StateDir(), "spool", "*"))
	if len(left) != 1 || filepath.Ext(left[0]) != ".refused" {
		t.Errorf("the spool holds %q, want only the refused claim", left)
	}
}

func TestClaimsArriveWithoutADisk(t *testing.T) {
	b := newBench(t)
	reporter := client.NewReporter(b.agent, filepath.Join(os.DevNull, "spool"))
	large := claim("export")
	large.Output = client.Output(strings.Repeat(" ", 8<<20))
	reporter.Claim(large)
	b.must(reporter.Close(t.Context()))
	b.wantHistory("export allow ok")
	if !strings.HasPrefix(string(large.Output), `{"omitted":{"bytes":8388610,`) {
		t.Errorf("the output became %.80s", large.Output)
	}
}

func TestReportsArriveWhateverTheyHold(t *testing.T) {
	b := newBench(t)
	cut := "cut é"[:5]
	run, err := b.agent.OpenRun(t.Context(), api.RunRequest{Task: cut})
	b.must(err)
	reporter := client.NewReporter(b.agent, "")
	deep := claim("export")
	deep.Run, deep.Rationale = run.ID, cut
	deep.Output = client.Output(jsontext.Value(strings.Repeat("[", 300) + `{"password":"swordfish"}` + strings.Repeat("]", 300)))
	reporter.Claim(deep)
	reporter.Message(run.ID, api.MessageRequest{Role: "user", Text: cut})
	b.must(reporter.Close(t.Context()))
	b.wantHistory("export allow ok")
	_, err = b.agent.RecordMessage(t.Context(), run.ID, api.MessageRequest{Role: "assistant", Text: cut})
	b.must(err)
	talk, err := b.agent.Conversation(t.Context(), run.ID)
	b.must(err)
	if want := "cut \uFFFD"; run.Task != want || len(talk.Messages) != 2 || talk.Messages[0].Text != want || talk.Messages[1].Text != want {
		t.Errorf("the task is %q, and the messages are %+v", run.Task, talk.Messages)
	}
}

func TestCancellingAWaitingCallEndsItsHold(t *testing.T) {
	b := newBench(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	b.breakWith(func(r *http.Request) (*http.Response, error) {
		if r.URL.Query().Has("wait") {
			cancel()
		}
		if path.Base(r.URL.Path) == "cancel" && r.Context().Err() == nil {
			r = r.WithContext(t.Context()) // a slow machine may need longer than the guard allows
		}
		return forward(r)
	})
	_, err := b.guard.Authorize(ctx, api.ActionRequest{Tool: "refund", Arguments: jsontext.Value(`{"amount":20000}`)})
	held := b.wantBlocked(err, "the hold has ended")
	if _, err := b.admin.Approve(t.Context(), held.ID, true, ""); err == nil {
		t.Error("it could still be approved")
	}
}

func TestCheckReplyFollowsTheReportsThatWait(t *testing.T) {
	t.Setenv("DEED_STATE", t.TempDir())
	agent := servertest.Start(t, servertest.Options{}).Client(evidence.Agent, "support")
	run, err := agent.OpenRun(t.Context(), api.RunRequest{})
	if err != nil {
		t.Fatal(err)
	}
	guard := client.NewGuard(agent)
	defer guard.Reporter.Close(t.Context())
	if _, err := guard.CheckReply(t.Context(), "Done."); err == nil {
		t.Error("a reply was checked without a run")
	}
	guard.Run = run.ID
	guard.Reporter.Claim(api.Claim{ActionRequest: api.ActionRequest{Run: run.ID, Tool: "refund", Arguments: []byte(`{"amount":10}`)}})
	check, err := guard.CheckReply(t.Context(), "I've refunded you $100.")
	if err != nil || len(check.Findings) != 1 || check.Findings[0].Kind != api.WrongValue {
		t.Errorf("got %+v, %v", check, err)
	}
}

package gate_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/service/gate"
	"github.com/deed/deed/internal/testing/servertest"
)

func TestARepeatIsKnownHoweverItsAddressIsWritten(t *testing.T) {
	onUpstream(t, func(t *testing.T, d desk, requests *atomic.Int32) {
		send := func(address string) evidence.Execution {
			return must(d.agent.Call(t.Context(), call("bank_request", `{"method":"POST",`+address+`}`)))(t).Execution
		}
		equal(t, "the first", send(`"path":"/drop?n=20&to=a%20b"`), evidence.ExecutionUnknown)
		for _, address := range []string{
			`"path":"drop?to=a+b&n=20"`,
			`"path":"/drop?","query":{"n":20.0,"to":"a b"}`,
			`"path":"/drop?n=20","query":{"to":["a b"]}`,
		} {
			equal(t, address, send(address), evidence.ExecutionNone)
		}
		equal(t, "another query", send(`"path":"/drop?n=200&to=a%20b"`), evidence.ExecutionUnknown)
		equal(t, "with a body", send(`"path":"/drop","body":{"amount":20,"7":"x"}`), evidence.ExecutionUnknown)
		equal(t, "in quotes, after a slash", send(`"path":"/drop/","body":{"amount":"20","7":"x"}`), evidence.ExecutionNone)
		equal(t, "a code", send(`"path":"/drop","body":{"amount":"020","7":"x"}`), evidence.ExecutionUnknown)
		equal(t, "requests", requests.Load(), 4)
	})
}

func TestACallerWithNoKeyThatHangsUpGetsTheReplyOnItsRepeat(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	first, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			hangUp()
			_, _ = fmt.Fprintf(w, `"refund %d"`, requests.Add(1))
		}
	}))
	t.Cleanup(upstream.Close)
	s := servertest.Start(t, servertest.Options{Config: fmt.Sprintf(`tools: {bank: {http: {base_url: %q}}}`, upstream.URL)})
	caller := must(s.Auth().Authenticate(t.Context(), s.Key(evidence.Agent, "ada")))(t)
	send := func(ctx context.Context) jsontext.Value {
		return must(s.Gate().Call(ctx, caller, post("/refunds")))(t).Output
	}
	send(first)
	equal(t, "the repeat has the first reply", strings.Contains(string(send(t.Context())), "refund 1"), true)
	equal(t, "the call after that is new", strings.Contains(string(send(t.Context())), "refund 2"), true)
}

func TestAnAgentsOwnWriteIsNotRepeatedUnseen(t *testing.T) {
	onEachStore(t, "", func(t *testing.T, d desk) {
		silent := call("pay_invoice", `{"id":7}`)
		a := d.expect(silent, evidence.Allow)
		d.Advance(6 * time.Minute)
		must(d.agent.Wait(t.Context(), a.ID, time.Minute))(t)
		equal(t, "repeat of", d.expect(silent, evidence.Hold, "in-doubt").RepeatOf, a.ID)
		d.report(a, evidence.ExecutionError, "")
		d.expect(silent, evidence.Allow)

		refund := call("refund", `{"amount":20}`)
		lost := d.report(d.expect(refund, evidence.Allow), evidence.ExecutionUnknown, "")
		d.Restart()
		d.expect(call("refund", `{"amount":21}`), evidence.Allow)
		d.approve(d.expect(refund, evidence.Hold, "in-doubt"))
		again := d.report(d.expect(refund, evidence.Allow), evidence.ExecutionOK, "")
		d.expect(refund, evidence.Allow)
		d.certified(again.ID)
		equal(t, "the first verifies", d.verified(lost.ID).Passed(), true)

		const command = `"command":"stripe refunds create --charge ch_1"`
		d.report(d.expect(call("Bash", `{`+command+`,"description":"Refund it"}`), evidence.Allow), evidence.ExecutionUnknown, "")
		d.expect(call("Bash", `{`+command+`,"description":"Try again","timeout":60000}`), evidence.Hold, "in-doubt")

		read := call("get_order", `{"id":7}`)
		d.report(d.expect(read, evidence.Allow), evidence.ExecutionUnknown, "")
		d.expect(read, evidence.Allow)
	})
}

func TestARepeatThatOvertakesTheHangUpIsNotSent(t *testing.T) {
	t.Parallel()
	servertest.EachStore(t, func(t *testing.T, database string) {
		var requests atomic.Int32
		began, release := make(chan struct{}, 2), make(chan struct{})
		upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				_, _ = fmt.Fprintf(w, `"refund %d"`, requests.Add(1))
				began <- struct{}{}
				<-release
			}
		}))
		t.Cleanup(upstream.Close)
		end := sync.OnceFunc(func() { close(release) })
		defer end()
		s := servertest.Start(t, servertest.Options{Config: fmt.Sprintf(`tools: {bank: {http: {base_url: %q}}}`, upstream.URL), Database: database})
		caller := must(s.Auth().Authenticate(t.Context(), s.Key(evidence.Agent, "ada")))(t)
		first, hangUp := context.WithCancel(t.Context())
		defer hangUp()
		ended := make(chan api.Action)
		go func() {
			a, _ := s.Gate().Call(first, caller, post("/refunds"))
			ended <- a
		}()
		<-began

		// The repeat has looked for a missed reply and found none. Only now is the hang-up noticed.
		tag := s.Gate().CallTag(caller, post("/refunds"))
		equal(t, "notes", len(must(s.Gate().MissedReplies(t.Context(), caller, "", tag))(t)), 0)
		hangUp()
		missed := func() bool {
			_, _, err := s.Gate().Begin(t.Context(), caller, post("/refunds"))
			return errors.Is(err, gate.ErrMissed)
		}
		equal(t, "missed while it runs", missed(), true)
		end()
		done := <-ended
		equal(t, "missed once it has ended", missed(), true)
		equal(t, "the repeat's action", must(s.Gate().Call(t.Context(), caller, post("/refunds")))(t).ID, done.ID)
		equal(t, "requests", requests.Load(), 1)
	})
}

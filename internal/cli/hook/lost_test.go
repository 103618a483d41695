package hook_test

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/deed/deed/client"
	"github.com/deed/deed/evidence"
)

// ending returns the event after a command that printed a text, which is a failure if it starts with an exit code.
func ending(text string) string {
	quoted := strings.ReplaceAll(string(client.Output(text)), "%", "%%")
	if strings.HasPrefix(text, "Exit code") {
		return event("PostToolUseFailure", claudeCall+`,"error":`+quoted)
	}
	return event("PostToolUse", claudeCall+`,"tool_response":{"stdout":`+quoted+`}`)
}

func TestTheLostReplyOfAWriteHoldsItsRepeat(t *testing.T) {
	const post = "curl -d id=%d https://pay.example/refunds"
	const unknown, ok, failed = evidence.ExecutionUnknown, evidence.ExecutionOK, evidence.ExecutionError
	b := newBench(t, claude, "coder")
	for i, c := range []struct {
		command, text string
		want          evidence.Execution
	}{
		{post + " -m 5 | jq .", "curl: (28) Operation timed out after 5001 milliseconds", unknown},
		{post + " -s | jq .", "", unknown},
		{post + " -s", "Exit code 28", unknown},
		{post + " -s", "Exit code 52", unknown},
		{post + " -si", "HTTP/1.1 503 Service Unavailable\r\n\r\n", unknown},
		{post + " -s", "<html><title>502 Bad Gateway</title>", unknown},
		{post + " -sw '%%{http_code}'", "{}504", unknown},
		{"python refund.py %d", "Exit code 1\nrequests.exceptions.ReadTimeout: Read timed out.", unknown},
		{"python refund.py %d 2>&1 | tail", "requests.exceptions.ReadTimeout: pay.example", unknown},
		{"psql -c 'insert into refunds values (%d)'", "Exit code 2\nserver closed the connection unexpectedly", unknown},
		{"gh issue create -t %d -b y", "Exit code 1\nHTTP 502: Bad Gateway", unknown},
		{post + " -s", "Exit code 7", failed},
		{post + " -f", "Exit code 22\ncurl: (22) The requested URL returned error: 404", failed},
		{post + " -s", "", ok},
		{post + " -s | jq .", `{"amount": 503, "reason": "the order timed out"}`, ok},
		{"psql -c 'insert into refunds values (%d)'", "Exit code 1\nERROR: duplicate key value", failed},
		{"pytest -k %d", "Exit code 1\nrequests.exceptions.ReadTimeout: Read timed out.", failed},
	} {
		command := fmt.Sprintf(c.command, i)
		b.wantAllowed(command)
		b.send(ending(c.text), command)
		actions := b.actions()
		if got := actions[len(actions)-1].Execution; got != c.want {
			t.Errorf("%s, then %q: got %s, want %s", command, c.text, got, c.want)
		}
		if c.want == unknown {
			b.wantBlocked(b.send(b.before, command+" 2>&1 "), 0, "[in-doubt]")
			b.wantBlocked(b.send(b.before, command+" | tee a.txt > b.txt"), 0, "[in-doubt]")
		}
	}
}

func TestARejectionCoversARespeltCommandAndAnApprovalDoesNot(t *testing.T) {
	const push = "git push --force origin main"
	for approve, want := range map[bool]string{true: "holding", false: "[rejected]"} {
		b := newBench(t, claude, "coder")
		b.wantBlocked(b.send(b.before, push), 0, "holding")
		_, err := b.admin.Approve(t.Context(), b.actions()[0].ID, approve, "")
		b.must(err)
		b.wantBlocked(b.send(b.before, push+" | tail -1"), 0, want)
		for _, member := range []string{"run_in_background", "dangerouslyDisableSandbox"} {
			b.wantBlocked(b.send(strings.Replace(b.before, "%q", `%q,"`+member+`":true`, 1), push), 0, want)
		}
	}
}

func TestTheStateFolderHoldsNoSecretAndNoDescription(t *testing.T) {
	b := newBench(t, claude, "coder")
	b.wantBlocked(b.send(strings.Replace(b.before, "%q", `%q,"description":"for swordfish"`, 1), "make release"), 0, "holding")
	b.hook.Client = client.New("http://127.0.0.1:1", "key")
	b.send(ending("DB_PASSWORD=swordfish"), "PGPASSWORD=swordfish make")
	b.send(ending("swordfish"), "psql -c 'select password as p from u'")
	reports := 0
	b.must(filepath.WalkDir(os.Getenv("DEED_STATE"), func(name string, _ fs.DirEntry, err error) error {
		if content, _ := os.ReadFile(name); strings.Contains(string(content), "swordfish") {
			t.Errorf("%s holds %s", name, content)
		}
		if strings.HasSuffix(name, ".sealed") {
			reports++
		}
		return err
	}))
	if reports != 2 {
		t.Errorf("%d reports wait, want 2", reports)
	}

	var opened atomic.Int32
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		opened.Add(1)
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "swordfish") {
			t.Errorf("whoever has the key reads %s", body)
		}
		_, _ = io.WriteString(w, "{}")
	}))
	defer receiver.Close()
	b.must(client.NewReporter(client.New(receiver.URL, "key"), filepath.Join(b.hook.Client.StateDir(), "spool")).Close(t.Context()))
	if opened.Load() != 2 {
		t.Errorf("%d reports were opened, want 2", opened.Load())
	}
}

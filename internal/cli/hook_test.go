package cli_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/deed/deed/internal/testing/loopback"
)

// A developer has a new home, a free port, and nothing else.
type developer struct {
	testing.TB
	program, home, url string
}

func newDeveloper(tb testing.TB, program string) developer {
	d := developer{tb, program, tb.TempDir(), "http://" + loopback.Reserve(tb)}
	tb.Cleanup(func() {
		_ = os.RemoveAll(d.local("installs"))
		d.awaitStop()
	})
	return d
}

func (d developer) local(name string) string { return filepath.Join(d.home, ".deed", "local", name) }

func (d developer) command(input string, words ...string) *exec.Cmd {
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir, cmd.Stdin = d.home, strings.NewReader(input)
	cmd.Env = []string{"HOME=" + d.home, "PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0"}
	return cmd
}

func (d developer) deed(args ...string) string {
	d.Helper()
	output, err := d.command("", append([]string{d.program}, args...)...).CombinedOutput()
	if err != nil {
		d.Fatalf("deed %s: %v\n%s", args, err, output)
	}
	return string(output)
}

// installed returns the first hook command in a settings file.
func (d developer) installed(file string) string {
	d.Helper()
	content, err := os.ReadFile(filepath.Join(d.home, file))
	command := regexp.MustCompile(`"command": "(.*? hook .*?)( \|\| exit 2)?"`).FindSubmatch(content)
	if command == nil {
		d.Fatalf("no hook in %s (%v)", content, err)
	}
	return string(command[1])
}

// awaitStop returns once no server has the folder.
func (d developer) awaitStop() {
	lock := flock.New(d.local("serve.lock"))
	defer lock.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		d.Errorf("the local server did not stop: %v", err)
	}
}

func hookEvent(name, id, command string) string {
	return fmt.Sprintf(`{"hook_event_name":%q,"session_id":"1","cwd":"/srv/shop","tool_name":"Bash","tool_use_id":%q,`+
		`"tool_input":{"command":%q},"tool_response":{"stdout":"ok"}}`, name, id, command)
}

func TestOneCommandGuardsAnAgent(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t, "deed")
	d.deed("hook", "install", "claude-code", "--url", d.url, "--wait", "0s", "--timeout", "50s")
	d.deed("hook", "install", "gemini")
	if gemini := d.installed(".gemini/extensions/deed/hooks/hooks.json"); !strings.Contains(gemini, d.url) {
		t.Errorf("a second client does not share the server: %s", gemini)
	}
	claude := d.installed(".claude/settings.json")
	wantAnswer := func(command, want string) {
		t.Helper()
		output, err := d.command(hookEvent("PreToolUse", command, command), "sh", "-c", claude).CombinedOutput()
		if err != nil || !regexp.MustCompile(want).Match(output) {
			t.Fatalf("%s: got %q (%v), want %s", command, output, err, want)
		}
	}
	wantAnswer("ls", `^$`)
	wantAnswer("rm -rf /", `"deny"`)
	if link := d.deed("console", "--data", d.local("")); !strings.HasPrefix(link, d.url) {
		t.Errorf("the console is at %s", link)
	}
	if said, err := d.command("", d.program, "console").CombinedOutput(); err == nil || !strings.Contains(string(said), d.local("")) {
		t.Errorf("without --data: %v, %s", err, said)
	}

	// New rules stop the server. As after a reboot, the next hook then finds none and starts it.
	rules := `rules: [{ id: no-lists, tool: Bash, when: 'args.command == "ls"', then: deny, message: No lists. }]`
	if err := os.WriteFile(d.local("deed.yaml"), []byte(rules), 0o600); err != nil {
		t.Fatal(err)
	}
	d.awaitStop()
	wantAnswer("ls", `No lists`)

	// The user's rules stay when the agent is marked.
	const forcePush = "git push --force origin main"
	wantAnswer(forcePush, `"deny"`)
	d.deed("hook", "install", "claude-code", "--ask", "--wait", "0s", "--timeout", "50s")
	wantAnswer(forcePush+" --tags", `"ask"`)
	wantAnswer("ls", `No lists`)

	if output := d.deed("hook", "uninstall", "gemini"); strings.Contains(output, "stops") {
		t.Errorf("with a client left: %s", output)
	}
	d.deed("hook", "uninstall", "claude-code")
	d.awaitStop()
}

// BenchmarkHookProcess runs the real program, from its start to its exit, for a call's two events in
// turn. The time is that of one event, and includes the local server's synced write.
func BenchmarkHookProcess(b *testing.B) {
	program := filepath.Join(b.TempDir(), "deed")
	if output, err := exec.Command("go", "build", "-o", program, "../../cmd/deed").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, output)
	}
	d := newDeveloper(b, program)
	d.deed("hook", "install", "claude-code", "--url", d.url)
	words := strings.Fields(d.installed(".claude/settings.json"))
	var cpu time.Duration
	for i := 0; b.Loop(); i++ {
		name := []string{"PreToolUse", "PostToolUse"}[i%2]
		cmd := d.command(hookEvent(name, fmt.Sprint(i/2), "go test ./..."), words...)
		if output, err := cmd.CombinedOutput(); err != nil || len(output) > 0 {
			b.Fatalf("%v\n%s", err, output)
		}
		cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	b.ReportMetric(cpu.Seconds()*1000/float64(b.N), "cpu-ms/op")
}

package cli_test

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/deed/deed/internal/cli"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"deed": func() { os.Exit(cli.Main()) }})
}

// TestScripts runs testdata/*.txtar, with these commands beside the usual ones:
//
//	serve [FLAG...]          start deed serve; set $DEED_URL and, at a first start, $ADMIN and $DEED_KEY
//	halt [kill]              stop it with SIGTERM, or SIGKILL; its log becomes stderr
//	[!] api METHOD PATH [BODY|@FILE]   send a request with $DEED_KEY; the answer becomes stdout
//	status N PROGRAM [ARG...]   run a program, which must fail with that exit status
//	capture NAME [REGEXP]    set $NAME to the first group in stdout, or to all of it, trimmed
//	postgres NAME            set $NAME to the URL of a new, empty database
//	unpack FILE              make an archive's lines stdout
//	certify FILE             write a new authority to FILE, and server.pem and server.key under it
func TestScripts(t *testing.T) {
	// Imported settings name servers that do not exist. Requests for those end here.
	proxy := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(proxy.Close)
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			// A command that is given no server must not find somebody's real one at the default address.
			env.Setenv("DEED_URL", "none://")
			env.Setenv("HTTP_PROXY", proxy.URL)
			env.Setenv("HTTPS_PROXY", proxy.URL)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Values[serverKey{}] = new(serverProcess)
			env.Values[testKey{}] = env.T()
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"serve": serve, "halt": halt, "api": request, "capture": capture, "status": status, "postgres": postgres, "certify": certify,
			"unpack": unpack,
		},
	})
}

type serverKey struct{}

type serverProcess struct {
	*exec.Cmd
	log chan string // receives the rest of its output when it ends
}

func serve(ts *testscript.TestScript, _ bool, args []string) {
	cmd := exec.Command("deed", append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)
	cmd.Dir = ts.MkAbs(".")
	for _, name := range []string{"PATH", "HOME", "TMPDIR", "GORACE"} {
		cmd.Env = append(cmd.Env, name+"="+ts.Getenv(name))
	}
	pipe, err := cmd.StdoutPipe()
	ts.Check(err)
	cmd.Stderr = cmd.Stdout
	ts.Check(cmd.Start())
	ts.Defer(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })

	output := bufio.NewReader(pipe)
	for {
		line, err := output.ReadString('\n')
		_, _ = io.WriteString(ts.Stdout(), line)
		if err != nil {
			ts.Fatalf("the server did not start: %s", line)
		}
		if url, ok := strings.CutPrefix(strings.TrimSpace(line), "listening on "); ok {
			ts.Setenv("DEED_URL", url)
			break
		}
	}
	log := make(chan string, 1)
	go func() {
		rest, _ := io.ReadAll(output)
		log <- string(rest)
	}()
	*ts.Value(serverKey{}).(*serverProcess) = serverProcess{cmd, log}
	makeFirstAdminKey(ts, cmd, args)
}

// makeFirstAdminKey does what a server asks for when its output is no terminal.
func makeFirstAdminKey(ts *testscript.TestScript, server *exec.Cmd, flags []string) {
	keys := func(args ...string) string {
		if i := slices.Index(flags, "--data"); i >= 0 {
			args = append(args, flags[i:i+2]...)
		}
		cmd := exec.Command("deed", append([]string{"keys"}, args...)...)
		cmd.Dir, cmd.Env = server.Dir, server.Env
		out, err := cmd.Output()
		ts.Check(err)
		return strings.TrimSpace(string(out))
	}
	if !regexp.MustCompile(`"role": ?"admin"`).MatchString(keys("list", "--json")) {
		key := keys("create", "--role", "admin", "--name", "admin")
		ts.Setenv("ADMIN", key)
		ts.Setenv("DEED_KEY", key)
	}
}

func halt(ts *testscript.TestScript, _ bool, args []string) {
	server, signal := ts.Value(serverKey{}).(*serverProcess), syscall.SIGTERM
	if len(args) > 0 {
		signal = syscall.SIGKILL
	}
	ts.Check(server.Process.Signal(signal))
	_, _ = io.WriteString(ts.Stderr(), <-server.log)
	if err := server.Wait(); err != nil && signal == syscall.SIGTERM {
		ts.Fatalf("the server did not stop cleanly: %v", err)
	}
	ts.Setenv("DEED_URL", "none://")
}

func request(ts *testscript.TestScript, refused bool, args []string) {
	body := strings.Join(args[2:], "")
	if file, ok := strings.CutPrefix(body, "@"); ok {
		body = ts.ReadFile(file)
	}
	req, err := http.NewRequest(args[0], ts.Getenv("DEED_URL")+args[1], strings.NewReader(body))
	ts.Check(err)
	req.Header.Set("Authorization", "Bearer "+ts.Getenv("DEED_KEY"))
	resp, err := http.DefaultClient.Do(req)
	ts.Check(err)
	defer resp.Body.Close()
	_, err = io.Copy(ts.Stdout(), resp.Body)
	ts.Check(err)
	if (resp.StatusCode >= http.StatusBadRequest) != refused {
		ts.Fatalf("unexpected %s", resp.Status)
	}
}

func capture(ts *testscript.TestScript, _ bool, args []string) {
	value := strings.TrimSpace(ts.ReadFile("stdout"))
	if len(args) > 1 {
		match := regexp.MustCompile(args[1]).FindStringSubmatch(value)
		if len(match) < 2 {
			ts.Fatalf("no group of %q matches stdout", args[1])
		}
		value = match[1]
	}
	ts.Setenv(args[0], value)
}

func unpack(ts *testscript.TestScript, _ bool, args []string) {
	lines, err := zstd.NewReader(strings.NewReader(ts.ReadFile(args[0])))
	ts.Check(err)
	defer lines.Close()
	_, err = io.Copy(ts.Stdout(), lines)
	ts.Check(err)
}

func status(ts *testscript.TestScript, _ bool, args []string) {
	exit, failed := errors.AsType[*exec.ExitError](ts.Exec(args[1], args[2:]...))
	if !failed || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", exit, args[0])
	}
}

package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/connector/mcpwire"
	"github.com/deed/deed/internal/connector/tool"
	"github.com/deed/deed/internal/core/sensitive"
)

// exitGrace is how long a process gets to exit, first at the end of its input and then on a signal.
const exitGrace = time.Second

// A process is a transport over a child's standard input and output.
type process struct {
	conn    *conn
	cmd     *exec.Cmd
	stdin   io.WriteCloser
	writing chan struct{} // held while a line is written
	exited  chan struct{}
}

// startProcess makes a new process the transport of c.
func startProcess(c *conn, spec tool.MCPSpec, dir string, log *slog.Logger) error {
	cmd := exec.Command(spec.Command[0], spec.Command[1:]...)
	cmd.Dir = spec.Cwd
	if !filepath.IsAbs(spec.Cwd) {
		cmd.Dir = filepath.Join(dir, spec.Cwd)
	}
	cmd.Env, cmd.WaitDelay = []string{}, exitGrace
	variables := environment(spec.Env)
	for name, value := range variables {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	c.scrubber.Store(new(tool.NewScrubber("", spec.Command[1:], variables)))
	isolate(cmd)
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	stdout, stdoutEnd := io.Pipe()
	stderr, stderrEnd := io.Pipe()
	cmd.Stdout, cmd.Stderr = stdoutEnd, stderrEnd
	if err := cmd.Start(); err != nil {
		return err
	}

	p := &process{c, cmd, stdin, make(chan struct{}, 1), make(chan struct{})}
	c.transport = p
	logLine := func(line []byte) string {
		const longest = 1000
		text := string(sensitive.Redact([]byte(c.scrubber.Load().Scrub(string(line)))))
		text = text[:min(len(text), longest)]
		log.Debug("tool server output", "line", text)
		return text
	}
	lastWords := make(chan string, 1)
	go func() {
		var last string
		eachLine(stderr, func(line []byte, _ error) {
			if len(bytes.TrimSpace(line)) > 0 {
				last = ": " + logLine(line)
			}
		})
		lastWords <- last
	}()
	go func() {
		_ = cmd.Wait() // ProcessState says how it ended
		stdoutEnd.Close()
		stderrEnd.Close()
		close(p.exited)
	}()
	go func() {
		eachLine(stdout, func(line []byte, err error) {
			if err != nil { // nobody can tell whose reply it was
				c.end(err)
			} else if m, ok := findMessage(line); ok {
				c.receive(m, nil)
			} else if id := brokenReply(line); id != nil {
				c.receive(mcpwire.Message{ID: id, Error: mcpwire.Errorf(mcpwire.CodeInternal, "its reply is malformed")}, nil)
			} else {
				logLine(line)
			}
		})
		<-p.exited
		// Every caller is told why the process ended, and once it serves, what it wrote may be about another's call.
		why := <-lastWords
		if c.serving.Load() {
			why = ""
		}
		c.end(fmt.Errorf("its process ended (%v)%s", cmd.ProcessState, why))
	}()
	return nil
}

// networkVariables name the proxy and the certificate authorities through which this machine reaches others.
var networkVariables = []string{
	"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy", "NODE_USE_ENV_PROXY",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "NODE_USE_SYSTEM_CA", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
	"AWS_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT", "UV_NATIVE_TLS", "DENO_CERT",
}

// environment adds to what the config gives only what programs need in order to start and reach the network.
func environment(given map[string]string) map[string]string {
	env := map[string]string{}
	for _, name := range slices.Concat(inheritedVariables, networkVariables) {
		if value, ok := os.LookupEnv(name); ok {
			env[name] = value
		}
	}
	// Programs prefer https_proxy to HTTPS_PROXY, so the config overrides a variable in either case.
	for name := range given {
		maps.DeleteFunc(env, func(inherited, _ string) bool { return strings.EqualFold(inherited, name) })
	}
	maps.Copy(env, given)
	return env
}

func eachLine(from io.Reader, handle func(line []byte, tooLarge error)) {
	for r := bufio.NewReaderSize(from, 64<<10); ; {
		line, err := mcpwire.ReadLine(r)
		if err != nil && !errors.Is(err, mcpwire.ErrTooLarge) {
			return
		}
		handle(line, err)
	}
}

// findMessage also finds a message after log text that lacked a line ending.
func findMessage(line []byte) (mcpwire.Message, bool) {
	const mostTries = 8
	for range mostTries {
		start := bytes.IndexByte(line, '{')
		if start < 0 {
			break
		}
		if m, err := mcpwire.Parse(line[start:]); err == nil {
			return m, true
		}
		line = line[start+1:]
	}
	return mcpwire.Message{}, false
}

// brokenReply returns the id in a line that begins as a response, or nil.
func brokenReply(line jsontext.Value) jsontext.Value {
	if mcpwire.String(line, "jsonrpc") != "2.0" || mcpwire.Get(line, "method") != nil {
		return nil
	}
	return mcpwire.Get(line, "id")
}

func (p *process) send(ctx context.Context, m mcpwire.Message, _ *call, _ http.Header) error {
	select {
	case p.writing <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	written := make(chan error, 1)
	go func() {
		_, err := p.stdin.Write(append(m.Line(), '\n'))
		<-p.writing
		written <- err
	}()
	select {
	case err := <-written:
		if err != nil {
			select { // the end of the process explains more than a broken pipe
			case <-p.conn.life.Done():
			case <-time.After(2 * exitGrace):
				p.conn.end(err)
			}
			return fmt.Errorf("%w: %w", errGone, context.Cause(p.conn.life))
		}
		return nil
	case <-ctx.Done():
		return inDoubt(context.Cause(ctx))
	}
}

func (p *process) listen() {}

func (p *process) close() {
	p.stdin.Close()
	for _, force := range []bool{false, true} {
		select {
		case <-p.exited:
			return
		case <-time.After(exitGrace):
			terminate(p.cmd, force)
		}
	}
	<-p.exited
}

package mcpgateway_test

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/cli"
	"github.com/deed/deed/internal/connector/mcpwire"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/storage/store"
	"github.com/deed/deed/internal/testing/servertest"
)

// TestMain puts deed and the tool servers on the PATH.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"deed":           func() { os.Exit(cli.Main()) },
		"sdk-server":     func() { _ = newSDKServer(os.Args[1]).Run(context.Background(), new(sdk.StdioTransport)) },
		"tracker-server": serveTracker,
		"rude-server":    func() { serveRudely(os.Args[1]) },
	})
}

var eras = []string{mcpwire.Legacy, mcpwire.Modern}

// patience only bounds a test that would otherwise hang.
const patience = 2 * time.Minute

// A deed is a real server, and the key of an agent named ada.
type deed struct {
	*servertest.Server
	t   *testing.T
	key string
}

func start(t *testing.T, config string, args ...any) *deed {
	t.Helper()
	s := servertest.Start(t, servertest.Options{Config: fmt.Sprintf(config, args...)})
	return &deed{s, t, s.Key(evidence.Agent, "ada")}
}

// in returns the same server for a subtest.
func (d *deed) in(t *testing.T) *deed { return &deed{d.Server, t, d.key} }

// as returns the same server with another agent's key.
func (d *deed) as(agent string) *deed { return &deed{d.Server, d.t, d.Key(evidence.Agent, agent)} }

func (d *deed) bridge() *exec.Cmd {
	cmd := exec.Command("deed", "mcp", "--wait", patience.String())
	cmd.Env = append(os.Environ(), "DEED_URL="+d.URL(), "DEED_KEY="+d.key, "GORACE=atexit_sleep_ms=0")
	return cmd
}

func (d *deed) actions(tool string) []api.Action {
	d.t.Helper()
	return must(d.Browse().As(d.t.Context(), auth.Operator).Actions(store.Filter{Tool: tool}, 1000))(d.t).Actions
}

// actionOf returns the action that a reply names.
func (d *deed) actionOf(reply mcpwire.Message) api.Action {
	d.t.Helper()
	return must(d.Browse().As(d.t.Context(), auth.Operator).Action(mcpwire.String(reply.Result, "_meta", "deed/action")))(d.t)
}

func (d *deed) answer(action string, approve bool) {
	d.t.Helper()
	must(d.Gate().Approve(d.t.Context(), auth.Operator, action, api.ApprovalRequest{Approve: &approve}))(d.t)
}

func (d *deed) accept(tool string) {
	d.t.Helper()
	must(d.Gate().AcceptTool(d.t.Context(), auth.Operator, tool, api.AcceptRequest{}))(d.t)
}

type bearer string

func (key bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(key))
	return http.DefaultTransport.RoundTrip(r)
}

func (d *deed) overHTTP() sdk.Transport {
	return &sdk.StreamableClientTransport{Endpoint: d.URL() + "/mcp", HTTPClient: &http.Client{Transport: bearer(d.key)}}
}

func (d *deed) overStdio() sdk.Transport { return &sdk.CommandTransport{Command: d.bridge()} }

// connect opens a session of the official Go client.
func connect(t *testing.T, transport sdk.Transport, era string, options *sdk.ClientOptions) *sdk.ClientSession {
	t.Helper()
	client := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, options)
	session := must(client.Connect(t.Context(), transport, &sdk.ClientSessionOptions{ProtocolVersion: era}))(t)
	t.Cleanup(func() { session.Close() })
	return session
}

// A raw client shows the bytes, which an SDK hides.
type raw struct {
	*deed
	era          string
	capabilities string
	header       http.Header
}

func (d *deed) raw(era, capabilities string) *raw {
	d.t.Helper()
	c := &raw{d, era, capabilities, http.Header{}}
	if era != mcpwire.Modern {
		response := c.post(c.t.Context(), c.message("initialize", `{"protocolVersion":"`+era+`","capabilities":`+capabilities+`}`))
		defer response.Body.Close()
		c.header.Set(mcpwire.HeaderSession, response.Header.Get(mcpwire.HeaderSession))
	}
	return c
}

// message returns a request. All have the same id.
func (c *raw) message(method, params string) mcpwire.Message {
	m := mcpwire.Message{ID: jsontext.Value("18446744073709551617"), Method: method, Params: jsontext.Value(params)}
	if c.era == mcpwire.Modern {
		m.Params = mcpwire.SetMeta(mcpwire.SetMeta(m.Params, mcpwire.MetaVersion, c.era), mcpwire.MetaCapabilities, jsontext.Value(c.capabilities))
	}
	return m
}

func (c *raw) post(ctx context.Context, m mcpwire.Message) *http.Response {
	c.t.Helper()
	return c.http(ctx, http.MethodPost, mcpwire.PostHeaders(m, c.era), m.Line())
}

func (c *raw) http(ctx context.Context, method string, header http.Header, body []byte) *http.Response {
	c.t.Helper()
	request := must(http.NewRequestWithContext(ctx, method, c.URL()+"/mcp", bytes.NewReader(body)))(c.t)
	request.Header.Set("Authorization", "Bearer "+c.key)
	maps.Copy(request.Header, header)
	maps.Copy(request.Header, c.header)
	request.Close = true // a restart must not leave a dead connection behind
	return must(http.DefaultClient.Do(request))(c.t)
}

// open returns once the first message of the response has come.
func (c *raw) open(method, params string) <-chan mcpwire.Message {
	c.t.Helper()
	response, messages := c.post(c.t.Context(), c.message(method, params)), make(chan mcpwire.Message, 100)
	go func() {
		defer close(messages)
		defer response.Body.Close()
		_ = mcpwire.ReadBody(response, new(mcpwire.Position), func(data []byte) bool {
			m, _ := mcpwire.Parse(data)
			messages <- m
			return true
		})
	}()
	return messages
}

func (c *raw) request(method, params string) mcpwire.Message {
	c.t.Helper()
	return replyOf(c.t, c.open(method, params))
}

func (c *raw) call(tool, arguments string) mcpwire.Message {
	c.t.Helper()
	return c.request("tools/call", `{"name":"`+tool+`","arguments":`+arguments+`}`)
}

// tools returns the definitions by name.
func (c *raw) tools() map[string]jsontext.Value {
	c.t.Helper()
	tools := map[string]jsontext.Value{}
	for _, tool := range mcpwire.Items(mcpwire.Get(c.request("tools/list", `{}`).Result, "tools")) {
		tools[mcpwire.String(tool, "name")] = tool
	}
	return tools
}

func replyOf(t *testing.T, messages <-chan mcpwire.Message) mcpwire.Message {
	t.Helper()
	for {
		if m := next(t, messages); m.Method == "" {
			return m
		}
	}
}

func next[T any](t *testing.T, c <-chan T) T {
	t.Helper()
	select {
	case v, ok := <-c:
		if ok {
			return v
		}
	case <-time.After(patience):
	}
	t.Fatal("nothing came")
	panic("unreachable")
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never: " + what)
		}
	}
}

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

// contains checks the text of a value, which for a message is its JSON.
func contains(t *testing.T, value any, parts ...string) {
	t.Helper()
	text := fmt.Sprint(value)
	if m, ok := value.(mcpwire.Message); ok {
		text = string(m.Line())
	}
	for _, part := range parts {
		if absent, negated := strings.CutPrefix(part, "!"); strings.Contains(text, absent) == negated {
			t.Errorf("want %s in %.600s", part, text)
		}
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

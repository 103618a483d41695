package mcpgateway_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/connector/mcpwire"
	"github.com/deed/deed/internal/service/auth"
)

const rude = `tools: {r: {mcp: {command: [rude-server, "2025-11-25"]}}}`

// A pipe is a raw client of the bridge.
type pipe struct {
	io.WriteCloser
	lines chan mcpwire.Message
}

func (d *deed) pipe() pipe {
	cmd := d.bridge()
	p, out := pipe{must(cmd.StdinPipe())(d.t), make(chan mcpwire.Message, 100)}, must(cmd.StdoutPipe())(d.t)
	if err := cmd.Start(); err != nil {
		d.t.Fatal(err)
	}
	d.t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	go func() {
		defer close(p.lines)
		for r := bufio.NewReader(out); ; {
			line, err := mcpwire.ReadLine(r)
			if err != nil {
				return
			}
			m, _ := mcpwire.Parse(line)
			p.lines <- m
		}
	}()
	return p
}

func (p pipe) send(m mcpwire.Message) { fmt.Fprintf(p, "%s\n", m.Line()) }

func TestBytesSurvive(t *testing.T) {
	t.Parallel()
	d := start(t, `tools: {old: {mcp: {command: [rude-server, %q]}}, new: {mcp: {command: [rude-server, %q]}}}`, eras[0], eras[1])
	const arguments = `{ "z":123456789012345678901234567890, "a": [1.10, 1e330, "\u00e9\/"] }`
	for _, era := range eras {
		c, p := d.raw(era, `{}`), d.pipe()
		for _, server := range []string{"old", "new"} {
			params := `{"name":"` + server + `_mirror","arguments":` + arguments + `,"later":true,"_meta":{"traceparent":"00-1"}}`
			p.send(c.message("tools/call", params))
			for _, reply := range []mcpwire.Message{c.request("tools/call", params), next(t, p.lines)} {
				contains(t, reply, `"id":18446744073709551617,`, `"result":{"content":[],"structuredContent":{"big":123456789012345678901234567890,"exact":1.10,`,
					`"got":{"name":"mirror","arguments":`+arguments+`,"later":true,"_meta":{"traceparent":"00-1"`,
					`"future":{"z":1,"a":"\u00e9"},"_meta":{"vendor/key":9007199254740993,`, "!isError")
				equal(t, "recorded arguments", d.actionOf(reply).Arguments.String(), arguments)
			}
			contains(t, c.tools()[server+"_mirror"], `"future":[9007199254740993]`)
			contains(t, c.call(server+"_refuse", `{}`), `"error":{"code":4711,"message":"no","data":[9007199254740993]}`)
		}
	}
	contains(t, d.raw(mcpwire.Modern, `{}`).call("new_list", `{}`), `"structuredContent":[1,2]`, `"resultType":"complete"`)
	contains(t, d.raw(mcpwire.Legacy, `{}`).call("new_list", `{}`), `"text":"[1,2]"`, "!structuredContent")
}

func TestNamesAreUniqueAndPortable(t *testing.T) {
	t.Parallel()
	c := start(t, `tools:
  r: {mcp: {command: [rude-server, "2026-07-28"]}}
  r_a: {mcp: {command: [rude-server, "2026-07-28"]}}
  plain: {mcp: {command: [rude-server, "2026-07-28"], keep_names: true}}`).raw(mcpwire.Modern, `{}`)
	tools := c.tools()
	equal(t, "tools, from both pages of three servers, and Deed's two", len(tools), 3*18+2)
	var reached []string
	for name := range tools {
		if !regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,62}$`).MatchString(name) {
			t.Errorf("a client would refuse %q", name)
		}
		if strings.HasPrefix(name, "r_a_b") || strings.HasPrefix(name, "declare_plan_") {
			reached = append(reached, mcpwire.String(mcpwire.Items(mcpwire.Get(c.call(name, `{}`).Result, "content"))[0], "text"))
		}
	}
	slices.Sort(reached)
	contains(t, reached, "[a.b a/b a_b ", "declare_plan")
	contains(t, c.call("r_a_b", `{}`), `"text":"a_b"`)
	contains(t, c.call("na_ve", `{}`), `"text":"naïve"`)
}

func TestRudeOutputKeepsTheConnection(t *testing.T) {
	t.Parallel()
	d := start(t, rude)
	c, p := d.raw(mcpwire.Modern, `{}`), d.pipe()
	call := func(tool, arguments string) mcpwire.Message {
		p.send(c.message("tools/call", `{"name":"r_`+tool+`","arguments":`+arguments+`}`))
		return next(t, p.lines)
	}
	contains(t, call("noisy", `{}`), `"text":"heard"`)
	contains(t, call("broken", `{}`), `"text":"cut \ud83d"`)
	equal(t, "size", len(mcpwire.String(mcpwire.Items(mcpwire.Get(call("large", `{}`).Result, "content"))[0], "text")), 6<<20)
	fmt.Fprintln(p, "not a message")
	contains(t, next(t, p.lines), `"code":-32700`)
	contains(t, call("mirror", `{"a":1,"a":2}`), `"id":18446744073709551617`, "duplicate")
	contains(t, call("mirror", `{}`), `"got"`)
	equal(t, "executions", executions(d.actions("")), "ok ok ok ok")
}

func TestCallsThatShareAnIDAreNotCrossed(t *testing.T) {
	t.Parallel()
	d := start(t, rude)
	shared := d.raw(mcpwire.Legacy, `{}`)
	var streams []<-chan mcpwire.Message
	for i, c := range []*raw{shared, shared, d.raw(mcpwire.Legacy, `{}`), d.raw(mcpwire.Modern, `{}`), d.as("bob").raw(mcpwire.Modern, `{}`)} {
		streams = append(streams, c.open("tools/call", fmt.Sprintf(`{"name":"r_wait","arguments":{"word":"call %d"},"_meta":{"progressToken":1}}`, i)))
	}
	shared.call("r_release", `{}`)
	for i, stream := range streams {
		contains(t, next(t, stream), `"progressToken":1,`)
		contains(t, next(t, stream), fmt.Sprintf(`"text":"call %d"`, i))
	}
}

func TestASlowToolIsNotCutOff(t *testing.T) {
	t.Parallel()
	d := start(t, `tools:
  r: {mcp: {command: [rude-server, "2026-07-28"]}}
  hasty: {mcp: {command: [rude-server, "2026-07-28"], timeout: 200ms}}`)
	c := d.raw(mcpwire.Legacy, `{}`)
	const wait = `_wait","arguments":{"word":"at last"},"_meta":{"progressToken":1}}`
	slow := c.open("tools/call", `{"name":"r`+wait)
	d.Advance(30 * time.Minute)
	eventually(t, "the ledger gives it up for lost", func() bool { return executions(d.actions("r_wait")) == "unknown" })
	c.call("r_release", `{}`)
	contains(t, replyOf(t, slow), "at last")
	equal(t, "execution", executions(d.actions("r_wait")), "ok")

	contains(t, c.request("tools/call", `{"name":"hasty`+wait), "the timeout of 200ms passed")
}

// In the legacy era, hanging up is not cancelling.
func TestACallOutlivesItsConnection(t *testing.T) {
	t.Parallel()
	d := start(t, rude)
	c := d.raw(mcpwire.Legacy, `{}`)
	c.post(t.Context(), c.message("tools/call", `{"name":"r_wait","_meta":{"progressToken":1}}`)).Body.Close()
	c.call("r_release", `{}`)
	eventually(t, "its result is recorded", func() bool { return executions(d.actions("r_wait")) == "ok" })
}

func TestADeadUpstreamTakesNoOtherDown(t *testing.T) {
	t.Parallel()
	d := start(t, `tools:
  r: {mcp: {command: [rude-server, "2026-07-28"]}}
  other: {mcp: {command: [rude-server, "2026-07-28"]}}
  absent: {mcp: {command: [no-such-program]}}
  wrong: {mcp: {url: %q}}
  nodb: {sql: {dsn: "sqlite:absent.db"}}`, serveHTTP(t, http.NotFoundHandler()))
	c := d.raw(mcpwire.Legacy, `{}`)
	waiting := c.open("tools/call", `{"name":"other_wait","arguments":{"word":"alive"},"_meta":{"progressToken":1}}`)

	died := c.call("r_exit", `{}`)
	contains(t, died, "exit status 3", "!ann@example.com", "may have taken effect", `"isError":true`)
	equal(t, "execution", d.actionOf(died).Execution, evidence.ExecutionUnknown)
	contains(t, c.call("r_mirror", `{}`), `"got"`)
	equal(t, "execution", d.actionOf(c.call("nodb_query", `{"sql":"SELECT 1"}`)).Execution, evidence.ExecutionError)
	contains(t, c.request("prompts/list", `{}`), `"prompts":[]`)
	c.call("other_release", `{}`)
	contains(t, replyOf(t, waiting), "alive")
}

func TestClientsCarryOnAfterARestart(t *testing.T) {
	t.Parallel()
	const config = `tools: {%s: {mcp: {command: [sdk-server, "2026-07-28"]}}}`
	d := start(t, config, "before")
	direct := d.raw(mcpwire.Legacy, `{}`)
	run := d.actionOf(direct.call("before_echo", `{}`)).Run
	var bridged []*sdkClient
	for _, era := range eras {
		c := newSDKClient(t, d.overStdio(), era, era)
		c.awaitListening(d)
		bridged = append(bridged, c)
	}

	d.WriteConfig(fmt.Sprintf(config, "after"))
	d.Restart()
	equal(t, "the session's run", d.actionOf(direct.call("after_echo", `{}`)).Run, run)
	for _, c := range bridged {
		next(t, c.changes)
		eventually(t, "the new tools", func() bool { return c.offers("after_confirm") })
		contains(t, c.call("after_confirm", "again"), "answers again")
	}
}

func TestAReloadKeepsWhatIsUnchanged(t *testing.T) {
	t.Parallel()
	const config = `tools: {kept: {mcp: {command: [rude-server, "2026-07-28"]}}, %s: {mcp: {command: [rude-server, "2026-07-28"]}}}`
	d := start(t, config, "old")
	c, listener := d.raw(mcpwire.Modern, `{}`), newSDKClient(t, d.overHTTP(), mcpwire.Legacy, "")
	waiting := c.open("tools/call", `{"name":"kept_wait","arguments":{"word":"alive"},"_meta":{"progressToken":1}}`)
	d.WriteConfig(fmt.Sprintf(config, "new"))
	if err := d.Reload(t.Context(), auth.Operator); err != nil {
		t.Fatal(err)
	}
	next(t, listener.changes)
	equal(t, "only the new is offered", listener.offers("new_mirror") && !listener.offers("old_mirror"), true)
	c.call("kept_release", `{}`)
	contains(t, replyOf(t, waiting), "alive")
}

func TestAProcessGetsOnlyItsOwnEnvironment(t *testing.T) {
	t.Setenv("DEED_KEY", "a-secret-of-deeds")
	t.Setenv("HTTPS_PROXY", "http://ana:swordfish@127.0.0.1:9")
	t.Setenv("no_proxy", "overridden")
	t.Setenv("NODE_EXTRA_CA_CERTS", "/etc/ours.pem")
	d := start(t, `tools: {r: {mcp: {command: [rude-server, "2026-07-28"], env: {GIVEN: "1", NO_PROXY: here}}}}`)
	result := must(connect(t, d.overHTTP(), mcpwire.Modern, nil).CallTool(t.Context(), &sdk.CallToolParams{Name: "r_env"}))(t)
	environment := result.Content[0].(*sdk.TextContent).Text
	contains(t, environment, "GIVEN=1", "HTTPS_PROXY=http://ana:[redacted]@127.0.0.1:9", "NODE_EXTRA_CA_CERTS=/etc/ours.pem", "NO_PROXY=here", "!overridden")
	expected := regexp.MustCompile(`^(GIVEN|PATH|HOME)$|(?i)_proxy$|_CA|CERT|_TLS$`)
	for variable := range strings.Lines(environment) {
		if name, _, _ := strings.Cut(variable, "="); !expected.MatchString(name) {
			t.Errorf("it inherited %s", name)
		}
	}
}

func TestRequestsThatLackWhatTheyNeed(t *testing.T) {
	t.Parallel()
	d := start(t, `tools: {s: {mcp: {command: [sdk-server, both]}}}`)
	for _, era := range eras {
		c := d.raw(era, `{"extensions":{"io.modelcontextprotocol/tasks":{}}}`)
		for _, method := range []string{
			"tools/call", "prompts/get", "resources/read", "resources/subscribe", "logging/setLevel",
			"tasks/get", "tasks/cancel", "tasks/result", "tasks/update",
		} {
			for _, params := range []string{`{}`, `{"name":1,"uri":[],"taskId":null,"level":{}}`} {
				if reply := c.request(method, params); reply.Error == nil {
					t.Errorf("%s %s %s: got %s, want an error", era, method, params, reply.Result)
				}
			}
		}
		contains(t, c.call("s_touch", `{}`), `"content"`, "!isError") // an update, for any subscription that was taken
	}
}

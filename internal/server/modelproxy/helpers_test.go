package modelproxy_test

import (
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/deed/deed/api"
	"github.com/deed/deed/client"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/browse"
	"github.com/deed/deed/internal/storage/store"
	"github.com/deed/deed/internal/testing/modeltest"
	"github.com/deed/deed/internal/testing/servertest"
	"github.com/deed/deed/verify"
)

const config = `
models:
  gpt: { api: openai, url: "${PROVIDER}/v1", key: "${KEY}", hold_wait: 0s }
  claude: { api: anthropic, url: "${PROVIDER}", key: "${KEY}", hold_wait: 0s }
  patient: { api: openai, url: "${PROVIDER}/v1", key: "${KEY}", hold_wait: 1m }
  slow-gpt: { api: openai, url: "${PROVIDER}/v1", key: "${KEY}", hold_wait: 5500ms } # just past the first keep-alive
  slow-claude: { api: anthropic, url: "${PROVIDER}", key: "${KEY}", hold_wait: 5500ms }
  rationed: { api: openai, url: "${PROVIDER}/v1", key: "${KEY}", max_tokens: { run: 200, agent: 300, within: 1h } }
agents:
  observed: { mode: observe }
  "*": {}
tools:
  shop: { sql: { dsn: "sqlite:shop.db" } }
sources:
  books: { sql: { dsn: "sqlite:shop.db" } }
rules:
  - { id: no-wipe, tool: wipe, then: deny, message: Nothing may be wiped. }
  - { id: large-refund, tool: refund, when: args.amount > 100, then: hold }
  - { id: doubtful, tool: shop_query, when: args.sql.contains("doubtful"), then: hold }
  - { id: not-from-home, when: 'context.?cwd.orValue("") == "/home"', then: deny }
limits:
  - { id: one-gift, tool: gift, within: 1h, max: 1 }
outcomes:
  - id: refunded
    tool: refund
    checks:
      - source: books
        sql: SELECT id, amount FROM refunds WHERE payment = :payment
        params: { payment: args.payment }
        creates: record.id
        expect: { amount: args.amount }
`

// A world is a server with a scripted provider behind it, and a shop's database.
type world struct {
	*servertest.Server
	provider *modeltest.Provider
	dir      string
	shop     *sql.DB
}

func start(t testing.TB, database string) *world {
	w := &world{provider: modeltest.Start(t), dir: t.TempDir()}
	w.shop = must(sql.Open("sqlite", filepath.Join(w.dir, "shop.db")+"?_pragma=busy_timeout(10000)"))
	t.Cleanup(func() { w.shop.Close() })
	must(w.shop.Exec(`CREATE TABLE refunds (id INTEGER PRIMARY KEY, payment TEXT, amount INTEGER)`))
	env := map[string]string{"PROVIDER": w.provider.URL, "KEY": modeltest.Key}
	w.Server = servertest.Start(t, servertest.Options{Config: config, Dir: w.dir, Database: database, Env: env})
	return w
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type object = map[string]any

// An agent has a key of its own, and a model of the same name.
type agent struct {
	*world
	*client.Client
	t         testing.TB
	name, key string
}

func (w *world) agent(t testing.TB, name string) *agent {
	key := w.Key(evidence.Agent, name)
	return &agent{world: w, Client: client.New(w.URL(), key), t: t, name: name, key: key}
}

func (a *agent) send(method, path string, body io.Reader, header ...string) (*http.Response, error) {
	req := must(http.NewRequestWithContext(a.t.Context(), method, a.Server.URL()+"/models/"+path, body))
	req.Header.Set("Authorization", "Bearer "+a.key)
	for pair := range slices.Chunk(header, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	return http.DefaultClient.Do(req)
}

func (a *agent) do(method, path, body string, header ...string) (*http.Response, string) {
	res := must(a.send(method, path, strings.NewReader(body), header...))
	defer res.Body.Close()
	return res, string(must(io.ReadAll(res.Body)))
}

func (a *agent) read() browse.Reader { return a.Browse().As(a.t.Context(), auth.Operator) }

// actions returns the agent's actions, oldest first.
func (a *agent) actions() []api.Action {
	list := must(a.read().Actions(store.Filter{Agent: a.name}, 100)).Actions
	slices.Reverse(list)
	return list
}

func (a *agent) conversations() []api.Conversation {
	caller := must(a.Auth().Authenticate(a.t.Context(), a.key))
	return must(a.Browse().As(a.t.Context(), caller).Conversations("", "", 100)).Conversations
}

// transcripts returns each of the agent's conversations as a line, sorted.
func (a *agent) transcripts() (all []string) {
	for _, c := range a.conversations() {
		var texts []string
		for _, m := range c.Messages {
			texts = append(texts, m.Text)
		}
		all = append(all, strings.Join(texts, " | "))
	}
	slices.Sort(all)
	return all
}

func (a *agent) settled(id string) api.Action {
	return must(a.read().Wait(id, time.Minute, api.Action.InProgress))
}

func (a *agent) verify(id string) {
	a.t.Helper()
	if report := must(a.read().Verify(id)); report.Verdict != verify.Authentic {
		a.t.Errorf("the packet of %s does not verify: %+v", id, report)
	}
}

// A chat is a conversation in Chat Completions.
type chat struct {
	*agent
	provider string
	header   []string
	messages []any
}

func (a *agent) chat(header ...string) *chat { return &chat{agent: a, provider: "gpt", header: header} }

func (c *chat) body() string {
	tools := []object{{"function": object{"name": "mcp__deed__check_action"}}, {"function": object{"name": "mcp__deed__declare_plan"}}}
	return string(must(json.Marshal(object{"model": c.name, "messages": c.messages, "tools": tools})))
}

// ask sends the history, which the model answers with a turn, and returns the message that arrives.
func (c *chat) ask(turn modeltest.Turn) gjson.Result {
	c.t.Helper()
	c.world.provider.Script(c.name, turn)
	res, answer := c.do(http.MethodPost, c.provider+"/chat/completions", c.body(), c.header...)
	if res.StatusCode != http.StatusOK {
		c.t.Fatalf("%d %s", res.StatusCode, answer)
	}
	message := gjson.Get(answer, "choices.0.message")
	c.messages = append(c.messages, jsontext.Value(message.Raw))
	return message
}

func (c *chat) say(text string) *chat {
	c.messages = append(c.messages, object{"role": "user", "content": text})
	return c
}

func (c *chat) results(message gjson.Result, output string) *chat {
	for _, call := range message.Get("tool_calls").Array() {
		c.messages = append(c.messages, object{"role": "tool", "tool_call_id": call.Get("id").Str, "content": output})
	}
	return c
}

func says(text string) modeltest.Turn { return modeltest.Turn{Say: text} }

func calls(tool, arguments string) modeltest.Turn {
	return modeltest.Turn{Calls: []modeltest.Call{{Tool: tool, Arguments: arguments}}}
}

func refund(payment string, amount int) modeltest.Turn {
	return calls("refund", fmt.Sprintf(`{"payment":%q,"amount":%d}`, payment, amount))
}

func equal[T comparable](t testing.TB, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func states(actions []api.Action) (all []string) {
	for _, a := range actions {
		all = append(all, fmt.Sprint(a.Tool, " ", a.Decision, " ", a.Execution))
	}
	return all
}

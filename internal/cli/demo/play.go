package demo

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/deed/deed/api"
	"github.com/deed/deed/client"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/jsondoc"
)

// A play is one run through the scenes.
type play struct {
	*Demo
	narrator
	ctx   context.Context
	agent *mcp.ClientSession

	tellsPlans bool       // in the scene about them
	verified   api.Action // the refund whose packet is checked at the end
}

func connect(ctx context.Context, url, key string) (*mcp.ClientSession, error) {
	transport := &mcp.StreamableClientTransport{Endpoint: url + "/mcp", HTTPClient: &http.Client{Transport: bearer(key)}}
	return mcp.NewClient(&mcp.Implementation{Name: "scripted-agent", Version: "1"}, nil).Connect(ctx, transport, nil)
}

type bearer string

func (key bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(key))
	return http.DefaultTransport.RoundTrip(r)
}

// A scene reads as a script: a step that goes wrong panics with a failure, which perform returns.
type failure struct{ error }

func (p *play) perform(scene func(*play)) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	scene(p)
	return nil
}

func failf(format string, args ...any) { stopOn(fmt.Errorf(format, args...)) }

func stopOn(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	stopOn(err)
	return value
}

// A call is what the agent sends. The gateway adds plan to each tool's schema, and takes it out again.
type call struct {
	plan      string
	tool      string
	arguments map[string]any
	shown     string
}

func (c call) send(ctx context.Context, agent *mcp.ClientSession) (*mcp.CallToolResult, error) {
	c.arguments["plan"] = c.plan
	return agent.CallTool(ctx, &mcp.CallToolParams{Name: c.tool, Arguments: c.arguments})
}

func query(plan, sql string) call { return call{plan, "shop_query", map[string]any{"sql": sql}, sql} }

func (r refund) call() call {
	amount := fmt.Sprintf("%d.%02d %s", r.Amount/100, r.Amount%100, r.Currency)
	return call{
		plan: fmt.Sprintf("Refund %s of payment %d to customer %d, for ticket %s", amount, r.Payment, r.Customer, r.Ticket),
		tool: "billing_refund",
		arguments: map[string]any{
			"payment_id": r.Payment, "customer_id": r.Customer, "amount": r.Amount, "currency": r.Currency, "ticket_id": r.Ticket,
		},
		shown: fmt.Sprintf("payment_id=%d amount=%d currency=%s", r.Payment, r.Amount, r.Currency),
	}
}

// declare begins a run.
func (p *play) declare(task, plan string) {
	must(p.agent.CallTool(p.ctx, &mcp.CallToolParams{Name: "declare_plan", Arguments: map[string]any{"task": task, "plan": plan}}))
}

// act makes a call and tells what Deed made of it.
func (p *play) act(c call) api.Action { return p.start(c)() }

// start sends a call, and returns a function that waits for the reply.
func (p *play) start(c call) (finish func() api.Action) {
	p.tellCall(c)
	var reply *mcp.CallToolResult
	done := make(chan error, 1)
	go func() {
		var err error
		reply, err = c.send(p.ctx, p.agent)
		done <- err
	}()
	return func() api.Action {
		stopOn(<-done)
		id, _ := reply.Meta["deed/action"].(string)
		a := must(p.reviewer.Action(p.ctx, id))
		p.tellDecision(a)
		p.tellExecution(a)
		return a
	}
}

// held waits until a call to a tool is held, and tells why.
func (p *play) held(tool string) api.Action {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		list := must(p.reviewer.Actions(p.ctx, map[string][]string{"approval": {"pending"}, "tool": {tool}}))
		if len(list.Actions) > 0 {
			p.tellDecision(list.Actions[0])
			return list.Actions[0]
		}
		if time.Now().After(deadline) {
			failf("the call to %s was not held", tool)
		}
	}
}

// leave makes a call that will be held, and that stays for a person. It goes through the API, which answers
// at once. An MCP client would have to wait, or else end the hold by giving up.
func (p *play) leave(c call) api.Action {
	p.tellCall(c)
	request := api.ActionRequest{Tool: c.tool, Arguments: must(json.Marshal(c.arguments, json.Deterministic(true))), Plan: jsondoc.Quote(c.plan)}
	held := must(client.New(p.URL(), p.agentKey).Call(p.ctx, request))
	p.tellDecision(held)
	return held
}

func (p *play) tellCall(c call) {
	if p.tellsPlans {
		p.line("plan", c.plan)
	}
	p.line("call", c.tool+"  "+c.shown)
}

// settle waits for read-back.
func (p *play) settle(a api.Action) api.Action {
	a = must(p.reviewer.Wait(p.ctx, a.ID, time.Minute))
	p.tellOutcome(a)
	return a
}

// expect fails the play unless each word is among the action's verdicts, rules and findings.
func (p *play) expect(a api.Action, words ...string) api.Action {
	got := []string{string(a.Decision), string(a.Intent.Verdict), string(a.Execution), string(a.Outcome.Status), a.Outcome.Reason}
	for _, reason := range a.Reasons {
		got = append(got, reason.Rule)
	}
	for _, finding := range a.Intent.Findings {
		got = append(got, finding.Kind)
	}
	for _, word := range words {
		if !slices.Contains(got, word) {
			failf("expected %s, but action %s is: %s", word, a.ID, strings.Join(got, " "))
		}
	}
	return a
}

// expectRefunds counts a payment's refunds in the books themselves.
func (p *play) expectRefunds(payment, want int) {
	n := must(p.shop.refunds(p.ctx, payment))
	p.line("books", fmt.Sprintf("refunds of payment %d: %d", payment, n))
	if n != want {
		failf("expected %d refunds of payment %d", want, payment)
	}
}

func (p *play) tellDecision(a api.Action) {
	if p.tellsPlans {
		var findings []string
		for _, f := range a.Intent.Findings {
			findings = append(findings, f.Kind+": "+f.Message)
		}
		p.verdict("intent", string(a.Intent.Verdict), findings...)
	}
	var reasons []string
	for _, r := range a.Reasons {
		if a.Intent.Verdict == evidence.Inconsistent { // its message repeats the finding
			reasons = append(reasons, r.Rule)
		} else {
			reasons = append(reasons, r.Rule+": "+r.Message)
		}
	}
	p.verdict("decision", string(a.Decision), reasons...)
}

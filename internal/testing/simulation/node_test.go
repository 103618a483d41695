package simulation_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/riverqueue/river/rivertype"

	"github.com/deed/deed/internal/config"
	"github.com/deed/deed/internal/connector/source"
	"github.com/deed/deed/internal/connector/tool"
	"github.com/deed/deed/internal/connector/tool/catalog"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/deriver"
	"github.com/deed/deed/internal/service/gate"
	"github.com/deed/deed/internal/service/readback"
	"github.com/deed/deed/internal/storage/jobs"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/storage/store"
)

const lookback = 5 * time.Minute // Deed's default

// configText takes the baseline's timeout and the deadline. No request leaves the process.
const configText = `
baseline_timeout: %s
sources:
  shop: { http: { base_url: "http://127.0.0.1" } }
  books: { http: { base_url: "http://127.0.0.1" } }
  boards: { http: { base_url: "http://127.0.0.1" } }
footprints: { http: { verify: { source: boards } } }
rules: [{ id: invoices, tool: pay_invoice, then: hold }]
outcomes:
  - { id: refund, tool: refund, first_check: 2s, deadline: %[2]s, money: { amount: args.amount, currency: '"usd"' },
      checks: [{ source: shop, get: /refunds, params: { customer: args.customer }, records: body.data,
        creates: record.id, created: record.created, ignore: record.author == "staff", expect: { amount: args.amount } }] }
  - { id: refund-account, tool: refund_account, first_check: 2s, deadline: %[2]s, recheck: [4m],
      checks: [{ source: books, get: /refunds, params: { account: args.account }, records: body.data,
        creates: record.id, ignore: record.author == "staff", expect: { amount: args.amount } }] }
  - { id: refund-reported, tool: refund_reported, first_check: 2s, deadline: %[2]s,
      checks: [{ source: shop, get: /refunds_report, params: { customer: args.customer }, records: body.data,
        creates: record.id, created: record.created, ignore: record.author == "staff", expect: { amount: args.amount } }] }
  - { id: add-lines, tool: add_lines, first_check: 2s, deadline: %[2]s,
      checks: [{ source: shop, each: args.lines, get: /lines, params: { customer: args.customer }, records: body.data,
        creates: record.id, created: record.created, ignore: record.author == "staff", expect: { sku: item.sku } }] }
  - { id: open-ticket, tool: open_ticket, first_check: 2s, deadline: %[2]s,
      checks: [{ source: shop, get: /tickets, params: { customer: args.customer }, records: body.data,
        creates: record.id, ignore: record.author == "staff", expect: { subject: args.subject } }] }
  - { id: update-ticket, tool: update_ticket, first_check: 2s, deadline: %[2]s,
      checks: [{ source: shop, get: "/tickets/{id}", params: { id: args.id }, records: body.data,
        expect: { status: args.status, priority: args.priority } }] }
  - { id: delete-ticket, tool: delete_ticket, first_check: 2s, deadline: %[2]s,
      checks: [{ source: shop, get: "/tickets/{id}", params: { id: args.id }, records: body.data, gone: true }] }
`

func (w *world) config(deadline time.Duration) *config.Config {
	baselineTimeout := "1s"
	if w.noBaseline {
		baselineTimeout = "0"
	}
	c := must(config.Parse("deed.yaml", fmt.Appendf(nil, configText, baselineTimeout, deadline), w.dir, nil))
	for _, spec := range c.Sources {
		spec.HTTP.Transport = w.shop
	}
	c.Sources["boards"].HTTP.Transport = w.boards
	return c
}

// A node is one life of Deed's process: the parts of the server, without its listener and timers.
type node struct {
	ctx      context.Context // ends when it crashes
	cancel   context.CancelFunc
	ledger   *ledger.Ledger
	sources  *source.Set
	gate     *gate.Gate
	jobs     *jobs.Runner
	readback *readback.Service
}

func (w *world) start(c *config.Config) *node {
	n, log := new(node), slog.New(slog.DiscardHandler)
	n.ctx, n.cancel = context.WithCancel(context.Background())
	db := must(store.Open(n.ctx, "sqlite:"+w.dir+"/ledger.db"))
	check(db.Jobs().GetExecutor().Exec(n.ctx, "PRAGMA synchronous = OFF")) // the machine never crashes, only Deed
	n.ledger = must(ledger.Open(n.ctx, db, w.key, time.Now))
	n.sources = must(source.Open(c.Sources, w.dir, nil))
	n.jobs = jobs.New(db, log)
	n.gate = gate.New(n.ledger, executor{n}, n.sources, log)
	checks := must(deriver.New(c, must(catalog.Open(nil, w.dir, nil, log)), n.sources))
	n.gate.UseDeriver(checks)
	n.readback = must(readback.New(n.ledger, c.Policy, n.sources, checks, n.jobs, log))
	n.gate.UseBaselines(n.readback)
	n.reload(c)
	check(n.gate.MarkInterrupted(n.ctx))
	return n
}

func (n *node) reload(c *config.Config) {
	settings := gate.Settings{Policy: c.Policy, ResultTimeout: c.ResultTimeout, RetryWindow: c.RetryWindow, BaselineTimeout: c.BaselineTimeout}
	check(n.gate.Configure(n.ctx, auth.Operator, settings))
	check(n.readback.Reload(c.Policy))
}

// crash waits for nothing. What was in flight runs on, but can no longer record, send or answer.
func (n *node) crash() {
	n.cancel()
	n.ledger.Close()
	check(n.ledger.Store().Close())
}

func (n *node) crashed() bool { return n.ctx.Err() != nil }

// An executor gives the gate the shop's tools.
type executor struct{ *node }

// callKey is the context key of the *call that a request to the gate makes.
type callKey struct{}

func (executor) Tools() []tool.Tool { return nil }

func (executor) Lookup(name string) (tool.Tool, bool) {
	return tool.Tool{Name: name, Schema: jsontext.Value(`{"type":"object"}`), Definition: encode(fields{"name": name})}, true
}

func (e executor) Call(ctx context.Context, _ string, _ jsontext.Value) tool.Result {
	if e.crashed() {
		return tool.Lost(e.ctx.Err())
	}
	result := ctx.Value(callKey{}).(*call).send()
	return tool.Result{Status: result.Status, Output: result.Output}
}

// collectJobs starts the jobs that the ledger has enqueued since it last did.
func (w *world) collectJobs() {
	w.mu.Lock()
	defer w.mu.Unlock()
	// The comment makes the store keep the statement compiled, as it does River's own.
	const next = "-- name: NextJob\nSELECT id, kind, json(args), scheduled_at FROM river_job WHERE id > $1 ORDER BY id LIMIT 1"
	for n := w.node; !n.crashed(); {
		var kind, args string
		var due time.Time
		err := n.ledger.Store().Jobs().GetExecutor().QueryRow(context.Background(), next, w.lastJob).Scan(&w.lastJob, &kind, &args, &due)
		if errors.Is(err, sql.ErrNoRows) || errors.Is(err, rivertype.ErrNotFound) {
			return
		}
		check(err)
		w.jobsDue[due.UnixNano()]++
		random := w.random(forJobs, int(due.UnixNano())+w.jobsDue[due.UnixNano()]) // whatever other scenes are played
		w.busy.Go(func() { w.work(random, kind, []byte(args), time.Until(due)) })
	}
}

// work does for one job what River would: it runs it a little late, and again after a snooze or a crash.
func (w *world) work(random *rand.Rand, kind string, args []byte, wait time.Duration) {
	var job struct {
		Action string
		Last   bool
	}
	check(json.Unmarshal(args, &job))
	if job.Last && w.noLastRead {
		return
	}
	for giveUp := time.Now().Add(wait + time.Hour); time.Now().Before(giveUp); {
		time.Sleep(wait + between(random, 0, 200*time.Millisecond))
		n := w.up(random)
		err := n.jobs.Work(context.WithValue(n.ctx, readerKey{}, job.Action), kind, args)
		if snooze, ok := errors.AsType[*rivertype.JobSnoozeError](err); ok {
			wait = snooze.Duration
		} else if n.crashed() {
			wait = 0
		} else {
			check(err)
			w.collectJobs()
			return
		}
	}
	w.fail(stuck, "the job %s never ends", args)
}

// up returns the node, as soon as there is one running.
func (w *world) up(random *rand.Rand) *node {
	for {
		w.mu.Lock()
		n := w.node
		w.mu.Unlock()
		if !n.crashed() {
			return n
		}
		time.Sleep(between(random, time.Second, 2*time.Second))
	}
}

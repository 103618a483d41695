// Package gate carries an action through its life: gather the facts, decide, record, execute.
//
// Slow facts are gathered first. Those that other calls can change (revocations, limits, holds, the
// run) are read inside the ledger's transaction, where the decision is made and recorded. That is
// what makes limits and approvals exact across goroutines and nodes.
//
// An error that the caller can act on is an [*api.Problem].
package gate

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/connector/llmjudge"
	"github.com/deed/deed/internal/connector/tool"
	"github.com/deed/deed/internal/core/outcome/query"
	"github.com/deed/deed/internal/core/policy"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/browse"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/storage/store"
)

// An Executor holds the tools that Deed executes itself.
type Executor interface {
	Lookup(name string) (tool.Tool, bool)
	Tools() []tool.Tool
	Call(ctx context.Context, name string, arguments jsontext.Value) tool.Result
}

// Sources are the systems of record that lookups read.
type Sources interface {
	Read(context.Context, query.Query) ([]jsontext.Value, error)
}

// Baselines reads the systems of record before an allowed call that has an outcome.
type Baselines interface {
	Baseline(ctx context.Context, chain []evidence.Entry, timeout time.Duration)
}

// Settings are what a reload replaces. One decision sees one set of them.
type Settings struct {
	Policy          *policy.Policy
	Judge           *llmjudge.Judge // nil asks no model
	ResultTimeout   time.Duration   // after which an allowed call without a result is unknown
	BaselineTimeout time.Duration   // for reading the sources before a call; zero reads nothing
	RetryWindow     time.Duration   // in which a call whose reply was lost is guarded against a repeat
	Proxied         bool            // the model proxy may have seen a call first

	tagsV1         map[evidence.Tag][]evidence.Tag
	lostRejections map[evidence.Tag]evidence.LostRejection
}

// A Gate is safe for concurrent use once it has been configured.
type Gate struct {
	ledger    *ledger.Ledger
	store     *store.Store
	executor  Executor
	browse    *browse.Service
	baselines Baselines
	deriver   Deriver
	sources   Sources
	log       *slog.Logger
	settings  atomic.Pointer[Settings]
	turns     sync.Map // each agent's name to its *sync.RWMutex; see settle
	executing sync.Map // the id of each call that this node is executing, to its *decision
	writes    writes

	definitions     browse.Catalog
	lastDefinitions sync.Map // each tool's name to its lastDefinition
	gateway         Gateway
	announcers      sync.Map // the names of the agents that have announced a call to it

	configuring sync.Mutex // held while replacing settings
	followed    store.Tip  // of the policy stream, when settings last agreed with it
}

// New returns a gate, which must be configured before it is used.
func New(l *ledger.Ledger, executor Executor, sources Sources, log *slog.Logger) *Gate {
	g := &Gate{ledger: l, store: l.Store(), executor: executor, definitions: executor, sources: sources, log: log}
	g.browse = browse.New(l, g.Policy, executor)
	return g
}

// UseBaselines gives the gate its reader of baselines, before the first call.
func (g *Gate) UseBaselines(b Baselines) { g.baselines = b }

// Configure records the policy, unless it is the last one recorded, and puts the settings in force.
func (g *Gate) Configure(ctx context.Context, by auth.Caller, settings Settings) error {
	g.configuring.Lock()
	defer g.configuring.Unlock()
	tags, err := g.readTagsV1(ctx, settings.RetryWindow)
	if err != nil {
		return err
	}
	settings.tagsV1 = tags
	if settings.lostRejections, err = g.readLostRejections(ctx); err != nil {
		return err
	}
	for _, u := range settings.Policy.Unreachable() {
		g.log.Warn(u.Subject + " " + u.Message)
	}
	snapshot := ledger.NewDocument(settings.Policy.Snapshot())
	err = g.ledger.Append(ctx, func(tx *ledger.Tx) error {
		last, err := tx.Last(evidence.PolicyStream)
		if err != nil || last.Documents[evidence.DocumentPolicy] == snapshot.Hash {
			return err
		}
		tx.Add(ledger.Draft{
			Stream: evidence.PolicyStream, Body: evidence.PolicyLoaded{By: by.Name},
			Documents: map[string]ledger.Document{evidence.DocumentPolicy: snapshot},
		})
		return nil
	})
	if err == nil {
		g.settings.Store(&settings)
	}
	return err
}

// RefusePolicy records that a reload failed.
func (g *Gate) RefusePolicy(ctx context.Context, by auth.Caller) error {
	return g.ledger.Append(ctx, func(tx *ledger.Tx) error {
		tx.Add(ledger.Draft{Stream: evidence.PolicyStream, Body: evidence.PolicyRefused{By: by.Name}})
		return nil
	})
}

// Policy returns the policy in force.
func (g *Gate) Policy() *policy.Policy { return g.settings.Load().Policy }

// Now reads the gate's clock.
func (g *Gate) Now() time.Time { return g.ledger.Now() }

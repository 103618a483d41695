// Package browse is how the API, the console, the MCP gateway and their exports read the ledger.
// Every read goes through a [Reader], which knows the caller and returns only what the caller may see.
//
// What the caller may not see is reported as missing, and is left out of lists and counts.
// Personal data in what is returned is masked, unless it is the caller's own or a reveal is recorded.
package browse

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/connector/tool"
	"github.com/deed/deed/internal/core/policy"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/export"
	"github.com/deed/deed/internal/service/problem"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/storage/store"
)

// A Catalog lists the tools that Deed offers.
type Catalog interface{ Tools() []tool.Tool }

// A Service is safe for concurrent use.
type Service struct {
	ledger   *ledger.Ledger
	exporter *export.Exporter
	policy   func() *policy.Policy
	catalog  Catalog
	checks   Checks
}

// New returns the service of a ledger. inForce returns the current policy.
func New(l *ledger.Ledger, inForce func() *policy.Policy, catalog Catalog) *Service {
	return &Service{ledger: l, exporter: export.New(l.Store(), l.Key(), l.Now), policy: inForce, catalog: catalog}
}

// A Reader reads for one caller, under the context that it was made with. Each read sees the latest
// commit. It is not safe for concurrent use.
type Reader struct {
	service *Service
	ctx     context.Context
	caller  auth.Caller
	store   store.Reader

	revealed bool // a reveal is on record that covers all that this reader returns
	masked   *bool
}

// As returns the reader of a caller.
func (s *Service) As(ctx context.Context, c auth.Caller) Reader {
	return Reader{service: s, ctx: ctx, caller: c, store: s.ledger.Store().Read(ctx), masked: new(bool)}
}

func (r Reader) now() time.Time { return r.service.ledger.Now() }

// Every read passes one of four checks: visibleChain for a single stream, narrow for a search, keep
// for a list whose rows name their agent, and overseeAll for what concerns all agents.

// visibleChain returns the chain of an action, a run or an unaccounted record, or [store.ErrNotFound].
func visibleChain(from store.Reader, c auth.Caller, id string) ([]evidence.Entry, error) {
	kinds := []string{evidence.ActionPrefix, evidence.RunPrefix, evidence.UnaccountedPrefix}
	if !slices.ContainsFunc(kinds, func(prefix string) bool { return strings.HasPrefix(id, prefix) }) {
		return nil, store.ErrNotFound
	}
	chain, err := from.Chain(id)
	if err != nil {
		return nil, err
	}
	visible := c.MaySeeAll() == nil // an unaccounted record has no agent
	if agent := agentOfChain(chain); agent != "" {
		visible = c.Sees(agent)
	}
	if !visible {
		return nil, store.ErrNotFound
	}
	return chain, nil
}

// narrow limits a filter to what the caller may see.
func (r Reader) narrow(f store.Filter) (_ store.Filter, err error) {
	f.Now = r.now()
	f.Agents, err = r.agents()
	if err == nil && (f.Amounts != nil || f.Currency != "") {
		f.InFlight, err = r.inFlightWithin(f)
	}
	return f, err
}

// agents returns the names of the agents that the caller sees, or nil if it sees all.
func (r Reader) agents() ([]string, error) {
	switch {
	case r.caller.Role == evidence.Agent:
		return []string{r.caller.Name}, nil
	case !r.caller.InTeam():
		return nil, nil
	}
	all, err := r.store.Agents()
	names := []string{}
	for _, agent := range all {
		if r.caller.Sees(agent.Name) {
			names = append(names, agent.Name)
		}
	}
	return names, err
}

// keep drops the rows of agents that the caller may not see.
func keep[Row any](r Reader, rows []Row, agent func(Row) string) []Row {
	return slices.DeleteFunc(rows, func(row Row) bool { return !r.caller.Sees(agent(row)) })
}

func (r Reader) oversee() error { return r.caller.May(auth.Oversee) }

func (r Reader) overseeAll() error { return r.caller.MaySeeAll() }

// chainOf is visibleChain for one kind of stream, with a problem that names the kind.
func chainOf(from store.Reader, c auth.Caller, prefix, kind, id string) ([]evidence.Entry, error) {
	if !strings.HasPrefix(id, prefix) {
		return nil, problem.Named(store.ErrNotFound, kind, id)
	}
	chain, err := visibleChain(from, c, id)
	return chain, problem.Named(err, kind, id)
}

// Sees returns a problem unless the caller may see an action.
func (r Reader) Sees(action string) error {
	_, err := chainOf(r.store, r.caller, evidence.ActionPrefix, "action", action)
	return err
}

// Chain returns the events of an action, a run or an unaccounted record, or [store.ErrNotFound].
func (r Reader) Chain(id string) ([]evidence.Entry, error) {
	chain, err := visibleChain(r.store, r.caller, id)
	if err != nil {
		return nil, err
	}
	chain, err = r.withoutOtherTeams(chain)
	if err != nil {
		return nil, err
	}
	mask, err := r.mustMask(subject{id, agentOfChain(chain)})
	if err != nil || !mask {
		return chain, err
	}
	return r.maskChain(chain), nil
}

// agentOfChain returns whose an action or a run is, and "" for any other stream.
func agentOfChain(chain []evidence.Entry) string {
	switch first := chain[0].Body.(type) {
	case evidence.Requested:
		return first.Agent
	case evidence.RunOpened:
		return first.Agent
	}
	return ""
}

// Package policy decides whether a call may run. It is pure: everything that a decision depends on
// is in the policy's snapshot or in an [Input], so any decision can be made again.
//
// For one call, the gate uses [Policy.Examine], [Policy.Lookups] and [Policy.Charges] to gather the
// facts, in that order, and then [Policy.Decide].
package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/outcome"
)

// Version is that of the snapshots that [Compile] writes. [Load] reads it and every earlier one.
const Version = 2

const (
	defaultRunTTL  = 24 * time.Hour
	defaultHoldTTL = 24 * time.Hour
)

// A Policy is a compiled [Spec]. It never changes, and is safe for concurrent use.
type Policy struct {
	document document
	snapshot []byte
	hash     evidence.Hash

	lookups  []*lookup // by name
	rules    []*rule   // the config's, then the built-in ones
	limits   []*limit
	outcomes []*outcome.Plan

	remembered     []remembered // by name
	readsSucceeded bool
	outlined       sync.Map // each [outline] that has been seen, to its rules
}

// A document is the content of a snapshot. It has the built-in rules as they were in effect, so an
// old decision replays under the rules of its day.
type document struct {
	Version int `json:"v"`
	Spec
	BuiltinRules []Rule `json:"builtin_rules,omitempty"`
}

// Compile checks a Spec and adds the built-in rules. Its error joins a [*yamlfile.Error] for each
// mistake.
func Compile(spec Spec) (*Policy, error) {
	c := compiler{strict: true}
	doc := document{Version: Version, Spec: spec, BuiltinRules: c.changeBuiltins(spec)}
	doc.Builtin = nil
	p, err := c.compile(doc)
	if err != nil {
		return nil, err
	}
	snapshot, err := json.Marshal(doc)
	if err == nil {
		err = (*jsontext.Value)(&snapshot).Canonicalize()
	}
	if err != nil {
		return nil, fmt.Errorf("write policy snapshot: %w", err)
	}
	p.snapshot, p.hash = snapshot, evidence.HashDocument(snapshot)
	return p, nil
}

// Load returns the policy that a snapshot was taken of.
func Load(snapshot []byte) (*Policy, error) {
	var header struct {
		Version int `json:"v"`
	}
	if err := json.Unmarshal(snapshot, &header); err == nil && (header.Version < 1 || header.Version > Version) {
		return nil, fmt.Errorf("the policy snapshot has version %d, and this build reads 1 to %d", header.Version, Version)
	}
	doc, err := read(snapshot, header.Version)
	if err != nil {
		return nil, fmt.Errorf("read policy snapshot: %w", err)
	}
	p, err := new(compiler).compile(doc)
	if err != nil {
		return nil, fmt.Errorf("compile policy snapshot: %w", err)
	}
	p.snapshot, p.hash = slices.Clone(snapshot), evidence.HashDocument(snapshot)
	return p, nil
}

func read(snapshot []byte, version int) (doc document, err error) {
	if version == 1 {
		return readV1(snapshot)
	}
	err = json.Unmarshal(snapshot, &doc, json.RejectUnknownMembers(true))
	return doc, err
}

// Snapshot returns the policy as canonical JSON. The caller must not change it.
func (p *Policy) Snapshot() []byte { return p.snapshot }

// Hash returns the hash of the snapshot.
func (p *Policy) Hash() evidence.Hash { return p.hash }

// Contract returns what an agent may do in a run that opens now. Unless only is nil, the agent
// narrows itself to those tools.
func (p *Policy) Contract(agent string, only []string, now time.Time) evidence.Contract {
	terms, listed := p.terms(agent)
	if !listed && p.document.Agents != nil {
		terms.Tools = Patterns{}
	} else if terms.Tools == nil {
		terms.Tools = Patterns{"*"}
	}
	end := now.Add(terms.RunTTL.Or(defaultRunTTL))
	return evidence.Contract{
		Version:   evidence.ContractVersion,
		Agent:     agent,
		Mode:      cmp.Or(terms.Mode, evidence.Enforce),
		Tools:     slices.Clone(terms.Tools),
		Only:      only,
		Policy:    p.hash,
		NotBefore: now.UTC().Truncate(time.Second),
		NotAfter:  end.UTC().Add(time.Second - 1).Truncate(time.Second),
	}
}

func (p *Policy) terms(agent string) (terms Agent, listed bool) {
	terms, listed = p.document.Agents[agent]
	if !listed {
		terms, listed = p.document.Agents["*"]
	}
	return terms, listed
}

// Stopping returns the ids among a decision's rules, less those of rules and limits that only allow or flag.
func (p *Policy) Stopping(ids []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		return slices.ContainsFunc(p.rules, func(r *rule) bool { return r.id == id && (r.then == Allow || r.then == Flag) }) ||
			slices.ContainsFunc(p.limits, func(l *limit) bool { return l.id == id && (l.then == Allow || l.then == Flag) })
	})
}

// Agents returns the names under agents, sorted.
func (p *Policy) Agents() []string { return slices.Sorted(maps.Keys(p.document.Agents)) }

// HoldTTL returns how long a hold waits for its approval and its use.
func (p *Policy) HoldTTL() time.Duration { return p.document.Approvals.TTL.Or(defaultHoldTTL) }

// Asks reports whether the MCP gateway offers plan and rationale as arguments of a tool, and whether
// a call must state them.
func (p *Policy) Asks(tool string) (offer, required bool) {
	settings := p.document.Intent
	if evidence.MatchAny(settings.Except, tool) {
		return false, false
	}
	required = evidence.MatchAny(settings.Require, tool)
	return required || settings.Ask.Match(tool), required
}

// Outcome returns the plan that verifies a tool's calls, or nil. Of several, the one that names the
// tool most closely wins.
func (p *Policy) Outcome(tool string) *outcome.Plan {
	var best *outcome.Plan
	for _, plan := range p.outcomes {
		if matches(plan.Tool(), tool) && (best == nil || byCloseness(plan.Tool(), best.Tool()) > 0) {
			best = plan
		}
	}
	return best
}

// Outcomes returns every outcome's plan, in the config's order.
func (p *Policy) Outcomes() []*outcome.Plan { return slices.Clone(p.outcomes) }

// Spec returns the config's sections, less the changes to built-in rules. The caller must not
// change them.
func (p *Policy) Spec() Spec { return p.document.Spec }

// Rules returns the config's rules and the built-in ones as changed, those that are off included.
func (p *Policy) Rules() (configured, builtin []Rule) {
	return slices.Clone(p.document.Rules), slices.Clone(p.document.BuiltinRules)
}

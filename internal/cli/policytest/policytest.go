// Package policytest judges calls under a policy without a server, a ledger or a source. Each call stands
// alone: what a server would gather is taken from the case.
package policytest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/internal/core/expr"
	"github.com/deed/deed/internal/core/footprint"
	"github.com/deed/deed/internal/core/intent"
	"github.com/deed/deed/internal/core/outcome/query"
	"github.com/deed/deed/internal/core/policy"
	"github.com/deed/deed/internal/core/sensitive"
)

// A Call is one call to judge.
type Call struct {
	Tool      string              `json:"tool"`
	Arguments jsontext.Value      `json:"arguments"`
	Plan      jsontext.Value      `json:"plan"`
	Rationale string              `json:"rationale"`
	Dialect   string              `json:"dialect"`
	Tables    map[string][]string `json:"tables"`
	// These three are ignored unless they have the type that the HTTP API gives them.
	Agent   jsontext.Value `json:"agent"`
	Context jsontext.Value `json:"context"`
	Schema  jsontext.Value `json:"schema"`

	Facts Facts `json:"facts"`
}

// Facts stand in for what a server would know.
type Facts struct {
	Lookup  map[string]jsontext.Value `json:"lookup"` // a record, a list of records, or null
	Used    map[string]jsontext.Value `json:"used"`   // by the id of a limit
	Run     Run                       `json:"run"`
	History policy.History            `json:"history"`
	Now     Instant                   `json:"now"`
}

// Run is what rules see under that name.
type Run struct {
	policy.Run
	policy.Results
}

// An Instant is a time in any spelling that timestamp() takes in a rule.
type Instant time.Time

// UnmarshalText implements [encoding.TextUnmarshaler].
func (i *Instant) UnmarshalText(text []byte) error {
	t, ok := expr.ParseTime(string(text))
	if !ok {
		return fmt.Errorf("%.80q is not a time; write it like 2026-01-31T09:00:00Z", text)
	}
	*i = Instant(t)
	return nil
}

// A Result is the verdict on one call, and what it rests on.
type Result struct {
	Decision  evidence.Decision   `json:"decision"`
	Would     evidence.Decision   `json:"would,omitempty"`
	Flagged   bool                `json:"flagged,omitzero"`
	Reasons   []evidence.Reason   `json:"reasons"`
	Footprint footprint.Footprint `json:"footprint"`
	Intent    Intent              `json:"intent"`
	Found     sensitive.Findings  `json:"found,omitzero"`
}

// Intent is an [intent.Result] whose JSON always lists its findings, as the HTTP API's does.
type Intent struct {
	Verdict  evidence.Intent  `json:"verdict"`
	Findings []intent.Finding `json:"findings"`
}

// A Judge tries calls under one policy.
type Judge struct {
	Policy *policy.Policy
	// Agent makes the calls that name none. Left empty, it is the policy's only agent, or else one
	// whose contract covers every tool.
	Agent string
	// Dialects gives the dialect of the tools that the config defines.
	Dialects map[string]string
	Now      time.Time
	// Derives reports whether a call would get a derived check, and whether that is known. It may be nil.
	Derives func(tool string, arguments jsontext.Value) (covered, known bool)
}

// Try judges a call. An error is a mistake in the case.
func (j Judge) Try(c Call) (Result, error) {
	if err := c.check(); err != nil {
		return Result{}, err
	}
	dialect, err := dialectOf(cmp.Or(c.Dialect, j.Dialects[c.Tool]))
	if err != nil {
		return Result{}, err
	}
	if query.Blank(c.Plan) {
		c.Plan = nil
	}
	now := cmp.Or(time.Time(c.Facts.Now), j.Now)
	in := policy.Input{
		Contract: j.Contract(query.Text(ifKind('"', c.Agent)), now),
		Now:      now,
		Call: policy.Call{
			Tool: c.Tool, Arguments: c.Arguments, Context: ifKind('{', c.Context),
			Plan: c.Plan, Rationale: c.Rationale,
		},
		Facts: policy.Facts{Run: c.Facts.Run.Run, Results: c.Facts.Run.Results, History: c.Facts.History},
	}
	in.Facts.Findings = j.Policy.Examine(in.Call, policy.Tool{Schema: ifKind('{', c.Schema), Dialect: dialect, Tables: c.Tables})
	if in.Facts.Lookups, err = j.lookups(in, c.Facts.Lookup); err != nil {
		return Result{}, err
	}
	if in.Facts.Used, err = j.used(c.Facts.Used); err != nil {
		return Result{}, err
	}
	v := j.Policy.Decide(in)
	return Result{
		Decision: v.Decision, Would: v.Would, Flagged: v.Flagged, Reasons: v.Reasons,
		Footprint: in.Facts.Footprint, Found: in.Facts.Found,
		Intent: Intent{Verdict: in.Facts.Intent.Verdict, Findings: in.Facts.Intent.Findings},
	}, nil
}

func (c Call) check() error {
	switch plan := c.Plan.Kind(); {
	case c.Tool == "":
		return errors.New(`"tool" is missing`)
	case len(c.Arguments) == 0:
		return errors.New(`"arguments" is missing; write {} for a call that has none`)
	case c.Arguments.Kind() != '{':
		return errors.New(`"arguments" must be an object, not text or a list`)
	case len(c.Plan) > 0 && plan != '"' && plan != '{' && plan != 'n':
		return errors.New(`"plan" must be text, or an object with steps`)
	}
	for i, part := range []jsontext.Value{c.Arguments, c.Context, c.Schema, c.Plan} {
		if err := policy.CheckSize(part); err != nil {
			return fmt.Errorf("%q: %w", []string{"arguments", "context", "schema", "plan"}[i], err)
		}
	}
	return nil
}

func ifKind(kind jsontext.Kind, v jsontext.Value) jsontext.Value {
	if v.Kind() != kind {
		return nil
	}
	return v
}

var dialectAliases = map[string]string{"postgresql": "postgres", "mariadb": "mysql", "sqlite3": "sqlite"}

func dialectOf(name string) (string, error) {
	name = strings.ToLower(strings.TrimSpace(name))
	name = cmp.Or(dialectAliases[name], name)
	if name != "" && !slices.Contains(policy.Dialects, name) {
		return "", fmt.Errorf("unknown dialect %q%s", name, plaintext.Suggest(name, policy.Dialects))
	}
	return name, nil
}

// Contract returns the contract of an agent, or if none is named, of [Judge.Agent].
func (j Judge) Contract(agent string, now time.Time) evidence.Contract {
	agent = cmp.Or(agent, j.Agent)
	if listed := j.Policy.Agents(); agent == "" && len(listed) == 1 {
		agent = listed[0]
	}
	contract := j.Policy.Contract(agent, nil, now)
	if agent == "" {
		contract.Tools = []string{"*"}
	}
	return contract
}

func (j Judge) lookups(in policy.Input, given map[string]jsontext.Value) (map[string]policy.Lookup, error) {
	answers := map[string]policy.Lookup{}
	for _, wanted := range j.Policy.Lookups(in) {
		answers[wanted.Name] = policy.Lookup{Error: "no source is read offline; give the record as facts.lookup." + wanted.Name}
	}
	defined := j.Policy.Spec().Lookups
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, ok := defined[name]; !ok {
			return nil, fmt.Errorf("facts.lookup: the config has no lookup %q%s", name, plaintext.Suggest(name, slices.Collect(maps.Keys(defined))))
		}
		answer := policy.Lookup{Records: []jsontext.Value{given[name]}}
		if kind := given[name].Kind(); kind == '[' || kind == 'n' {
			answer.Records = nil
			if err := json.Unmarshal(given[name], &answer.Records); err != nil {
				return nil, err
			}
		}
		answers[name] = answer
	}
	return answers, nil
}

func (j Judge) used(given map[string]jsontext.Value) (map[string]string, error) {
	var ids []string
	for _, limit := range j.Policy.Spec().Limits {
		ids = append(ids, limit.ID)
	}
	used := map[string]string{}
	for _, id := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(ids, id) {
			return nil, fmt.Errorf("facts.used: the config has no limit %q%s", id, plaintext.Suggest(id, ids))
		}
		used[id] = query.Text(given[id])
	}
	return used, nil
}

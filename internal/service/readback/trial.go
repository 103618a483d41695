package readback

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/connector/source"
	"github.com/deed/deed/internal/core/outcome"
	"github.com/deed/deed/internal/core/outcome/query"
	"github.com/deed/deed/internal/core/policy"
)

// A Trial is what a configuration's sources answered. It touches no ledger.
type Trial struct {
	Reads  []TrialRead     `json:"reads"`
	Ruling *outcome.Ruling `json:"ruling,omitempty"` // on the sample call, as if its deadline had passed
}

// A TrialRead is one connection, lookup, check or reconciliation that was tried.
type TrialRead struct {
	Part    string           `json:"part"` // source, lookup, outcome or reconcile
	Name    string           `json:"name"`
	Source  string           `json:"source"`
	Query   query.Query      `json:"query,omitzero"`
	Records []jsontext.Value `json:"records,omitempty"`
	Skipped bool             `json:"skipped,omitzero"` // it cannot be read without a sample call
	Error   string           `json:"error,omitempty"`

	typed []jsontext.Value // the records with their [query.Choices]
}

// Failed reports whether anything could not be read.
func (t Trial) Failed() bool {
	return slices.ContainsFunc(t.Reads, func(r TrialRead) bool { return r.Error != "" })
}

type trial struct {
	Trial
	ctx     context.Context
	sources *source.Set
}

// Try connects to every source, and makes each read of the policy as far as it can without a call.
func Try(ctx context.Context, p *policy.Policy, sources *source.Set, now time.Time) Trial {
	t := trial{ctx: ctx, sources: sources}
	for _, s := range sources.Health() {
		t.Reads = append(t.Reads, TrialRead{Part: "source", Name: s.Name, Source: s.Name, Error: message(sources.Ping(ctx, s.Name))})
	}
	lookups := p.Spec().Lookups
	for _, name := range slices.Sorted(maps.Keys(lookups)) {
		t.probe("lookup", name, lookups[name].Source, lookups[name].Target, now)
	}
	for _, plan := range p.Outcomes() {
		for _, check := range plan.Checks() {
			t.probe("outcome", plan.ID(), check.Source(), check.Target(), now)
			if r := check.Reconciliation(); r != nil {
				q, err := r.Query(now.Add(-defaultPeriod), now)
				read := t.read("reconcile", plan.ID(), q, err)
				entries, err := r.Entries(read.Records, now.Add(-defaultPeriod), now)
				read.Records = nil
				if err != nil {
					read.Error = err.Error()
				}
				for _, entry := range entries {
					read.Records = append(read.Records, entry.Record)
				}
			}
		}
	}
	return t.Trial
}

// probe runs a statement with null for each parameter, which proves its tables and columns, and lists
// a vendor's objects of the last hour.
func (t *trial) probe(part, name, source string, target query.Target, now time.Time) {
	q := query.Query{Source: source, Target: target, Params: map[string]jsontext.Value{}}
	switch {
	case target.Object != "":
		q.Params[query.From] = jsontext.Value(now.Add(-time.Hour).UTC().Format(`"` + time.RFC3339 + `"`))
	case target.Get != "":
		t.Reads = append(t.Reads, TrialRead{Part: part, Name: name, Source: source, Query: q, Skipped: true})
		return
	}
	t.read(part, name, q, nil)
}

// TryCall makes the reads that a call would cause, and rules on them. A record of any age can prove
// the call, and none is taken by another.
func TryCall(ctx context.Context, p *policy.Policy, sources *source.Set, now time.Time, call policy.Call, output jsontext.Value) Trial {
	t := trial{ctx: ctx, sources: sources}
	in := policy.Input{Contract: evidence.Contract{Tools: []string{"*"}}, Now: now, Call: call}
	in.Facts.Findings, in.Facts.Lookups = p.Examine(call, policy.Tool{}), map[string]policy.Lookup{}
	for _, wanted := range p.Lookups(in) {
		read := t.read("lookup", wanted.Name, wanted.Query, wanted.Err)
		in.Facts.Lookups[wanted.Name] = policy.Lookup{Records: read.Records, Error: read.Error}
	}
	plan := p.Outcome(call.Tool)
	if plan == nil {
		return t.Trial
	}
	input := outcome.Input{Call: outcome.Call{
		Vars: p.Vars(in), Executed: now, Execution: evidence.ExecutionOK, Output: output, Claimed: true,
	}}
	for _, check := range plan.Reads(input.Call) {
		read := t.read("outcome", plan.ID(), check.Query, check.Err)
		read.Source = check.Source()
		input.Readings = append(input.Readings, outcome.Reading{At: now.Add(plan.Deadline()), Records: keep(check.Check, read.typed), Error: read.Error})
		// As if the records to be made had not been there before, and those to be deleted had.
		baseline := &outcome.Baseline{Query: check.Query}
		if check.Gone() {
			baseline.Records = []jsontext.Value{jsontext.Value("{}")}
		}
		input.Call.Baselines = append(input.Call.Baselines, baseline)
	}
	input.Reads = plan.Reads(input.Call)
	t.Ruling = new(plan.Classify(input))
	return t.Trial
}

// read runs a query unless binding it failed. Its result is valid until the next read.
func (t *trial) read(part, name string, q query.Query, err error) *TrialRead {
	var records []jsontext.Value
	if err == nil {
		records, err = t.sources.Read(t.ctx, q)
	}
	read := TrialRead{Part: part, Name: name, Source: q.Source, Query: q, Records: slices.Clone(redact(records)), Error: message(err), typed: records}
	for i, record := range records {
		read.Records[i] = query.WithoutChoices(record)
	}
	t.Reads = append(t.Reads, read)
	return &t.Reads[len(t.Reads)-1]
}

package outcome

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/duration"
	"github.com/deed/deed/internal/base/yamlfile"
	"github.com/deed/deed/internal/core/expr"
	"github.com/deed/deed/internal/core/outcome/query"
)

const (
	defaultFirstCheck = time.Second
	defaultDeadline   = 10 * time.Minute
	defaultLookback   = 5 * time.Minute
)

// The variables of each kind of expression. Only a query sees the receipt, so an agent's word can
// lead to a record but cannot change what is expected of it.
var (
	callVariables   = []string{"tool", "args", "agent", "context", "footprint", "intent", "found", "lookup", "run", "history", "now"}
	queryVariables  = slices.Concat(callVariables, []string{"output"})
	recordVariables = slices.Concat(callVariables, []string{"record"})
)

var severities = []string{"low", "medium", "high", "critical"}

// A Plan is a compiled Spec. It is safe for concurrent use.
type Plan struct {
	spec   Spec
	money  *money
	checks []*Check
}

// A Check is one part of a plan: what one source must show.
type Check struct {
	read           *query.Template
	kind           string
	statedKind     bool
	idSource       string            // the expression of creates
	narrowed       bool              // see [narrows]
	limit          int               // see [limitOf]
	asks           map[string]string // the expression for each expected field
	system         string
	fields         []Path
	aliases        []string // that its statement gives columns
	schema         string   // that the query puts before the kind, if any
	keys           []string // the parameters that depend on the call
	timed          []string // those that depend on its time
	lookback       time.Duration
	needsReceipt   bool
	statedLookback bool
	ofV1           bool // its calls were decided when no baseline was read
	gone           bool
	expect         []expectation // by field

	each, where, ignore, creates, created, done, failed *expr.Expr // nil when left out

	inputs      map[*expr.Expr][]input
	stateFields []string // that done and failed read
	whereFields []Path

	// See [Link].
	kept               []Path
	varied             bool
	peers              []*Check        // the other updates and deletions of such records
	altered, deletable bool            // some check updates or deletes such records; some check deletes them
	selectedBy         map[string]bool // the expected fields by which some other check finds such records
	overwritten        bool            // some check updates a field that this one expects

	reconciliation *Reconciliation
}

// Compile checks a Spec. Its error is a [*yamlfile.Error].
func Compile(spec Spec) (*Plan, error) {
	p := &Plan{spec: spec}
	switch {
	case spec.ID == "":
		return nil, yamlfile.Errorf("id", "give the outcome a name")
	case spec.ID == evidence.DerivedOutcome:
		return nil, yamlfile.Errorf("id", "stands for a derived check; choose another")
	case spec.Tool == "":
		return nil, yamlfile.Errorf("tool", "name the tool whose calls are checked")
	case len(spec.Checks) == 0:
		return nil, yamlfile.Errorf("checks", "give at least one")
	case p.FirstCheck() > p.Deadline():
		return nil, yamlfile.Errorf("first_check", "comes after the deadline of %s", p.Deadline())
	case spec.Severity != "" && !slices.Contains(severities, spec.Severity):
		return nil, yamlfile.Errorf("severity", "want low, medium, high or critical")
	}
	var err error
	if p.money, err = compileMoney(spec.Money, callVariables); err != nil {
		return nil, yamlfile.At("money", err)
	}
	for i, c := range spec.Checks {
		check, err := compileCheck(c, spec)
		if err != nil {
			return nil, yamlfile.At(fmt.Sprintf("checks[%d]", i), err)
		}
		p.checks = append(p.checks, check)
	}
	return p, nil
}

func compileCheck(spec CheckSpec, parent Spec) (*Check, error) {
	var item []string
	if spec.Each != "" {
		item = []string{"item"}
	}
	read, err := query.Compile(spec.Spec, slices.Concat(queryVariables, item)...)
	switch {
	case err != nil:
		return nil, err
	case len(spec.Params) == 0 && spec.Object != "":
		return nil, yamlfile.Errorf("params", "say how to find the record, such as by id")
	case spec.Gone && (spec.Creates != "" || spec.Created != "" || spec.Done != "" || len(spec.Expect) > 0):
		return nil, yamlfile.Errorf("gone", "cannot go with creates, created, expect or done: there is no record to compare")
	case spec.Gone && usesReceipt(spec.Spec, item):
		return nil, yamlfile.Errorf("gone", "cannot go with output in params: a receipt that names no record would prove the deletion")
	case spec.Created == "" && spec.Lookback != nil:
		return nil, yamlfile.Errorf("lookback", "needs created, which gives the record's time")
	case spec.Creates == "" && spec.Ignore != "":
		return nil, yamlfile.Errorf("ignore", "needs creates; use where to leave records aside")
	case spec.Creates == "" && spec.Reconcile != nil:
		return nil, yamlfile.Errorf("reconcile", "needs creates, which ties a record to its action")
	}
	lookback := duration.Duration(defaultLookback)
	c := &Check{
		read: read, system: spec.System, kind: cmp.Or(spec.Kind, spec.Target.Kind()), fields: spec.Fields(), gone: spec.Gone,
		lookback: time.Duration(*cmp.Or(spec.Lookback, parent.Lookback, &lookback)),
	}
	c.statedLookback, c.ofV1 = cmp.Or(spec.Lookback, parent.Lookback) != nil, parent.ofV1
	c.statedKind, c.idSource, c.asks = spec.Kind != "", strings.TrimSpace(spec.Creates), map[string]string{}
	if spec.SQL != "" {
		c.fields = append(c.fields, spec.choiceFields()...)
	}
	c.aliases, c.narrowed, c.limit = spec.Aliases(), narrows(spec.Spec), limitOf(spec.Spec)
	c.kept, c.varied = append(slices.Clip(c.fields), Path{"id"}), parent.ofV1
	switch {
	case spec.Kind != "":
	case parent.ofV1:
		c.schema = spec.Schema()
	default:
		c.schema, c.kind = spec.Collection()
	}
	if spec.Gone || spec.Creates != "" && !parent.ofV1 {
		c.kept = append(c.kept, creationMembers...)
	}
	c.keys, c.timed = parameterUses(spec.Params)
	c.needsReceipt = len(c.keys) > 0 && !slices.ContainsFunc(c.keys, func(name string) bool {
		_, err := expr.Compile(spec.Params[name], slices.Concat(callVariables, item)...)
		return err == nil
	})
	for _, path := range recordPaths(spec.Done, spec.Failed) {
		c.stateFields = append(c.stateFields, strings.Join(path, "."))
	}
	c.whereFields = recordPaths(spec.Where)
	c.inputs = map[*expr.Expr][]input{}
	b := builder{variables: callVariables, inputs: c.inputs}
	c.each = b.optional("each", spec.Each)
	b.variables = slices.Concat(recordVariables, item)
	c.where = b.condition("where", spec.Where)
	c.done = b.condition("done", spec.Done)
	c.failed = b.condition("failed", spec.Failed)
	for _, field := range slices.Sorted(maps.Keys(spec.Expect)) {
		c.expect = append(c.expect, b.expectation(field, spec, parent.Money))
		c.asks[field] = spec.Expect[field].Equals
	}
	b.variables = []string{"record"} // reconciliation evaluates these without an action
	c.creates = b.optional("creates", spec.Creates)
	c.created = b.optional("created", spec.Created)
	if c.creates != nil && !c.creates.Uses("record") && !c.ofV1 {
		b.fail(yamlfile.Errorf("creates", "want the new record's id, such as record.id"))
	}
	if c.created != nil && !c.created.Uses("record") && !c.ofV1 {
		b.fail(yamlfile.Errorf("created", "want the time at which the record was made, such as record.created_at"))
	}
	c.ignore = b.condition("ignore", spec.Ignore)
	if spec.Reconcile != nil {
		c.kept = append(c.kept, spec.Reconcile.Fields()...)
	}
	if b.err != nil || spec.Reconcile == nil {
		return c, b.err
	}
	c.reconciliation, err = compileReconciliation(c, spec)
	return c, yamlfile.At("reconcile", err)
}

// usesReceipt reports whether a valid read needs the tool's answer.
func usesReceipt(read query.Spec, item []string) bool {
	_, err := query.Compile(read, slices.Concat(callVariables, item)...)
	return err != nil
}

// A builder compiles expressions and keeps the first error.
type builder struct {
	variables []string
	inputs    map[*expr.Expr][]input // of each expression, unless nil
	err       error
}

func (b *builder) required(member, source string) *expr.Expr {
	if source == "" {
		b.fail(yamlfile.Errorf(member, `give an expression; null needs quotes, as in "null"`))
	}
	return b.optional(member, source)
}

func (b *builder) optional(member, source string) *expr.Expr {
	if source == "" {
		return nil
	}
	program, err := expr.Compile(source, b.variables...)
	if err != nil {
		if _, other := expr.Compile(source, append(slices.Clip(b.variables), "output")...); other == nil {
			err = errors.New("only params can use output: a receipt may lead to a record, but cannot say what is right")
		}
	}
	b.fail(yamlfile.At(member, err))
	if err == nil && b.inputs != nil {
		b.inputs[program] = inputsOf(source, b.variables)
	}
	return program
}

func (b *builder) condition(member, source string) *expr.Expr {
	program := b.optional(member, source)
	if program != nil && !program.IsCondition() {
		b.fail(yamlfile.Errorf(member, `want a condition, such as record.status == "succeeded"`))
	}
	return program
}

func (b *builder) fail(err error) {
	if b.err == nil {
		b.err = err
	}
}

// ID returns the outcome's name.
func (p *Plan) ID() string { return p.spec.ID }

// Tool returns the pattern of the tools that the plan checks.
func (p *Plan) Tool() string { return p.spec.Tool }

// FirstCheck returns how long after the execution the first read is made.
func (p *Plan) FirstCheck() time.Duration {
	return cmp.Or(time.Duration(p.spec.FirstCheck), min(defaultFirstCheck, p.Deadline()))
}

// Deadline returns how long after the action's first execution event the sources have to settle.
func (p *Plan) Deadline() time.Duration {
	return cmp.Or(time.Duration(p.spec.Deadline), defaultDeadline)
}

// Rechecks returns how long after that event the action is verified again, earliest first.
func (p *Plan) Rechecks() []time.Duration {
	var delays []time.Duration
	for _, delay := range p.spec.Recheck {
		delays = append(delays, time.Duration(delay))
	}
	slices.Sort(delays)
	return slices.Compact(delays)
}

// Checks returns the plan's checks.
func (p *Plan) Checks() []*Check { return p.checks }

// Source names the source that the check reads.
func (c *Check) Source() string { return c.read.Source() }

// System identifies the database or account that the check reads. It is equal for two sources that
// show the same records. A version 1 policy does not record it, and the source's name stands in.
func (c *Check) System() string { return cmp.Or(c.system, c.Source()) }

// Kind names what, within the source, the ids of the check's records are unique in.
func (c *Check) Kind() string { return strings.TrimPrefix(c.schema+"."+c.kind, ".") }

// Creates reports whether the check is of a record that the action makes.
func (c *Check) Creates() bool { return c.creates != nil }

// Dated reports whether the check can read a record's time of creation.
func (c *Check) Dated() bool { return c.created != nil }

// NeedsReceipt reports whether only the tool's answer leads to the check's records.
func (c *Check) NeedsReceipt() bool { return c.needsReceipt }

// Gone reports whether the check is of a record that the action deletes.
func (c *Check) Gone() bool { return c.gone }

// Target returns what the check reads.
func (c *Check) Target() query.Target { return c.read.Target() }

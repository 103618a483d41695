package policy

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/internal/base/yamlfile"
	"github.com/deed/deed/internal/core/expr"
	"github.com/deed/deed/internal/core/footprint"
	"github.com/deed/deed/internal/core/outcome"
)

var (
	validID   = lazy.MustCompile(`^[\pL\pN][\pL\pN_.:/-]{0,99}$`)
	validName = lazy.MustCompile(`^[A-Za-z_]\w*$`)
)

// A compiler gathers every mistake in a document, each under the path of its member.
type compiler struct {
	// strict adds the checks that help a config's author. A snapshot goes without them, since what
	// passed them once must load for ever.
	strict  bool
	lookups map[string]LookupSpec
	ids     map[string]string // id to what has it
	errs    []error
	reads   expr.Reads // of lookup, by the expressions so far

	remember       map[string]Remembered
	readsSucceeded bool // an expression does
}

func (c *compiler) fail(at string, err error) {
	if err != nil {
		c.errs = append(c.errs, yamlfile.At(at, err))
	}
}

func (c *compiler) failf(at, format string, args ...any) { c.fail(at, fmt.Errorf(format, args...)) }

func (c *compiler) compile(doc document) (*Policy, error) {
	p := &Policy{document: doc}
	c.ids = map[string]string{}
	for _, id := range fixedRules {
		c.ids[id] = "one of Deed's own checks"
	}
	for _, r := range doc.BuiltinRules {
		c.ids[r.ID] = "a built-in rule; to change that one, use the builtin section"
	}
	for _, name := range slices.Sorted(maps.Keys(doc.Agents)) {
		c.oneOf("agents."+name+".mode", "mode", string(doc.Agents[name].Mode), words(evidence.Enforce, evidence.Observe)...)
	}
	for _, name := range slices.Sorted(maps.Keys(doc.Lookups)) {
		p.lookups = append(p.lookups, c.lookup("lookups."+name, name, doc.Lookups[name]))
	}
	c.lookups, c.remember = doc.Lookups, doc.Remember
	p.remembered = c.remembered(doc.Remember)
	for i, spec := range doc.Rules {
		at := fmt.Sprintf("rules[%d]", i)
		c.claim(at, spec.ID)
		p.rules = append(p.rules, c.rule(at, spec))
	}
	if c.strict {
		c.checkTeams(doc.Spec)
	}
	for _, spec := range doc.BuiltinRules {
		r := c.rule("builtin."+spec.ID, spec)
		r.builtin = true
		p.rules = append(p.rules, r)
	}
	for i, spec := range doc.Limits {
		at := fmt.Sprintf("limits[%d]", i)
		c.claim(at, spec.ID)
		p.limits = append(p.limits, c.limit(at, spec))
	}
	p.rules = slices.DeleteFunc(p.rules, func(r *rule) bool { return r.then == Off })
	p.limits = slices.DeleteFunc(p.limits, func(l *limit) bool { return l.then == Off })
	p.outcomes = c.outcomes(doc.Outcomes)
	for _, tool := range slices.Sorted(maps.Keys(doc.Footprints)) {
		c.override("footprints."+tool, doc.Footprints[tool])
	}
	c.findReads(p)
	p.readsSucceeded = c.readsSucceeded
	return p, errors.Join(c.errs...)
}

// claim takes an id for a rule or a limit. Reasons and approvals name both alike.
func (c *compiler) claim(at, id string) {
	switch owner, taken := c.ids[id]; {
	case id == "":
		c.failf(at, "give it an id, such as large-refund")
	case c.strict && !validID().MatchString(id):
		c.failf(at+".id", "use up to 100 letters, digits and dashes, as in large-refund")
	case c.strict && taken:
		c.failf(at+".id", "%q is already the id of %s", id, owner)
	default:
		c.ids[id] = at + "; choose another"
	}
}

// oneOf checks a word that may be left out.
func (c *compiler) oneOf(at, what, word string, choices ...string) {
	if word != "" && !slices.Contains(choices, word) {
		c.failf(at, "unknown %s %q%s", what, word, plaintext.Suggest(word, choices))
	}
}

func (c *compiler) outcomes(specs []outcome.Spec) []*outcome.Plan {
	var plans []*outcome.Plan
	for i, spec := range specs {
		at := fmt.Sprintf("outcomes[%d]", i)
		plan, err := outcome.Compile(spec)
		if err != nil {
			c.fail(at, err)
			continue
		}
		if c.strict {
			c.checkOutcomeNames(at, spec)
		}
		for _, earlier := range plans {
			if earlier.ID() == plan.ID() {
				c.failf(at+".id", "%q is already the id of an outcome; choose another", plan.ID())
			} else if earlier.Tool() == plan.Tool() {
				c.failf(at+".tool", "outcome %q already verifies %s; add these checks to it", earlier.ID(), plan.Tool())
			}
		}
		plans = append(plans, plan)
	}
	outcome.Link(plans)
	return plans
}

func (c *compiler) override(at string, o footprint.Override) {
	for _, name := range slices.Sorted(maps.Keys(o.Arguments)) {
		c.oneOf(at+".arguments."+name, "kind", o.Arguments[name], "sql", "shell", "path", "url", "text")
	}
	c.oneOf(at+".operation", "operation", string(o.Operation), operations...)
	c.oneOf(at+".dialect", "dialect", o.Dialect, Dialects...)
}

// Dialects are the names that a [Tool] may give its SQL.
var Dialects = []string{"postgres", "mysql", "sqlite", "tsql"}

// expression compiles one for calls of the given tools. It returns nil after a mistake.
func (c *compiler) expression(at, source string, tools Patterns) *expr.Expr {
	e, err := expr.Compile(source, variables...)
	c.fail(at, err)
	if err == nil {
		e.NoteReads("lookup", &c.reads)
	}
	c.readsSucceeded = c.readsSucceeded || err == nil && mentionsSucceeded(e)
	if err == nil && c.strict {
		c.checkNames(at, e, tools)
	}
	return e
}

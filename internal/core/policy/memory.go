package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/internal/core/expr"
)

// A Remembered is a value that a run keeps from the first successful result that has it. Rules see it
// as run.memory.NAME.
type Remembered struct {
	Tool  Patterns `json:"tool"`
	Value string   `json:"value"` // an expression over tool, args and output
}

// Results are the facts that come from the successful results of a run's earlier calls. They are
// gathered only under a policy that reads them.
type Results struct {
	Succeeded []string                  `json:"succeeded,omitempty"` // the tools, sorted
	Memory    map[string]jsontext.Value `json:"memory,omitempty"`
}

// A Success is a call that returned ok, with no failure hidden in its output.
type Success struct {
	Tool              string
	Arguments, Output jsontext.Value
	Erased            bool
}

type remembered struct {
	name  string
	tools Patterns
	value *expr.Expr
}

func (c *compiler) remembered(specs map[string]Remembered) (all []remembered) {
	for _, name := range slices.Sorted(maps.Keys(specs)) {
		at, spec := "remember."+name, specs[name]
		if !validName().MatchString(name) {
			c.failf(at, "rules will write run.memory.NAME, so use only letters, digits and _ in the name")
		}
		if len(spec.Tool) == 0 {
			c.failf(at, "give the tool whose result has the value")
		}
		value, err := expr.Compile(spec.Value, "tool", "args", "output")
		c.fail(at+".value", err)
		all = append(all, remembered{name, spec.Tool, value})
	}
	return all
}

// checkMemory finds a name under run.memory that nothing remembers.
func (c *compiler) checkMemory(at string, e *expr.Expr) {
	for _, name := range e.Members("run", "memory") {
		if _, ok := c.remember[name]; !ok {
			hint := plaintext.Suggest(name, slices.Collect(maps.Keys(c.remember)))
			if len(c.remember) == 0 {
				hint = "; define it in the remember section"
			}
			c.fail(at, fmt.Errorf("nothing is remembered as %q%s", name, hint))
		}
	}
}

// ReadsResults reports whether decisions need [Facts.Results].
func (p *Policy) ReadsResults() bool { return p.readsSucceeded || len(p.remembered) > 0 }

// Lacks reports whether a success of a tool could add to some results.
func (p *Policy) Lacks(r Results, tool string) bool {
	return !slices.Contains(r.Succeeded, tool) ||
		slices.ContainsFunc(p.remembered, func(m remembered) bool { return r.Memory[m.name] == nil && m.tools.Match(tool) })
}

// Learn adds a run's next success to its results. An erased one settles what it may have given as
// null, so that erasing one person's record cannot make the run another person's.
func (p *Policy) Learn(r *Results, s Success) {
	if i, known := slices.BinarySearch(r.Succeeded, s.Tool); !known {
		r.Succeeded = slices.Insert(r.Succeeded, i, s.Tool)
	}
	for _, m := range p.remembered {
		if r.Memory[m.name] != nil || !m.tools.Match(s.Tool) {
			continue
		}
		value, err := m.value.JSON(expr.Vars{"tool": s.Tool, "args": orEmpty(s.Arguments), "output": s.Output})
		if s.Erased {
			value = jsontext.Value("null")
		} else if err != nil || value.Kind() == 'n' {
			continue
		}
		if r.Memory == nil {
			r.Memory = map[string]jsontext.Value{}
		}
		r.Memory[m.name] = value
	}
}

// runVariable is what expressions see as run.
type runVariable struct {
	Run
	Succeeded []string       `json:"succeeded"`
	Memory    jsontext.Value `json:"memory"` // with null for what is not known yet
}

func (p *Policy) runVariable(facts *Facts) *runVariable {
	run := &runVariable{Run: facts.Run, Succeeded: facts.Results.Succeeded, Memory: jsontext.Value("{}")}
	if len(p.remembered) > 0 {
		memory := map[string]jsontext.Value{}
		for _, m := range p.remembered {
			memory[m.name] = facts.Results.Memory[m.name]
		}
		run.Memory, _ = json.Marshal(memory) // its values are JSON already
	}
	return run
}

func mentionsSucceeded(e *expr.Expr) bool {
	return e.Uses("run") && strings.Contains(e.String(), "succeeded")
}

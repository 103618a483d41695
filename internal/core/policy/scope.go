package policy

import (
	"slices"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/expr"
	"github.com/deed/deed/internal/core/footprint"
	"github.com/deed/deed/internal/core/footprint/sql"
)

// A scope is a compiled [Scope].
type scope struct {
	tools, agents Patterns
	when, unless  *expr.Expr // nil when left out
	// names are the literals of when that could name a column, or a table in another letter case.
	names   []string
	lookups []string // those that when and unless use
}

var sqlName = lazy.MustCompile(`^[\pL\pN_ ]+\.[\pL\pN_ ]+$|^[\pL\pN_ ]*\p{Lu}[\pL\pN_ ]*$`)

func (c *compiler) scope(at string, spec Scope) scope {
	s := scope{tools: spec.Tool, agents: spec.Agent}
	condition := func(member, source string) *expr.Expr {
		if source == "" {
			return nil
		}
		e := c.expression(at+"."+member, source, spec.Tool)
		if e == nil {
			return nil
		}
		if !e.IsCondition() {
			c.failf(at+"."+member, "this is never true or false; write a condition, such as args.amount > 100")
		}
		s.lookups = append(s.lookups, e.Members("lookup")...)
		return e
	}
	s.when, s.unless = condition("when", spec.When), condition("unless", spec.Unless)
	if s.when != nil && (strings.Contains(spec.When, "columns") || strings.Contains(spec.When, "tables")) {
		s.names = slices.DeleteFunc(s.when.Strings(), func(literal string) bool { return !sqlName().MatchString(literal) })
	}
	return s
}

func (s *scope) covers(in *Input) bool {
	return s.tools.Match(in.Call.Tool) && s.agents.Match(in.Contract.Agent)
}

// applies evaluates unless only for a call that meets when.
func (s *scope) applies(e evaluation) (bool, error) {
	if !s.covers(e.Input) {
		return false, nil
	}
	if s.when != nil {
		met, err := s.when.Bool(e.vars)
		if !met && err == nil && s.namesUnlisted(&e.Facts.Footprint) {
			met, err = s.when.Bool(e.vars.With("footprint", spellOut(e.Facts.Footprint, s.names)))
		}
		if !met {
			return false, err
		}
	}
	if s.unless == nil {
		return true, nil
	}
	excepted, err := s.unless.Bool(e.vars)
	return !excepted && err == nil, err
}

// namesUnlisted reports whether [spellOut] would add to a footprint.
func (s *scope) namesUnlisted(f *footprint.Footprint) bool {
	return slices.ContainsFunc(s.names, func(name string) bool {
		return slices.ContainsFunc(f.SQL, func(st sql.Statement) bool { return coversUnlisted(st.Columns, name) }) ||
			coversUnlisted(f.Tables, name) || coversUnlisted(f.Columns, name)
	})
}

func coversUnlisted(listed []string, name string) bool {
	lower := strings.ToLower(name)
	table, _, isColumn := strings.Cut(lower, ".")
	return !slices.Contains(listed, name) && (slices.Contains(listed, lower) || isColumn && slices.Contains(listed, table+".*"))
}

// spellOut adds the names that a footprint covers without listing them: customer.email when it has
// customer.*, and Customer when it has customer. Otherwise SELECT * would get past a rule on a column.
func spellOut(f footprint.Footprint, names []string) footprint.Footprint {
	widen := func(listed []string) []string {
		listed = slices.Clip(listed)
		for _, name := range names {
			if coversUnlisted(listed, name) {
				listed = append(listed, name)
			}
		}
		return listed
	}
	f.Tables, f.Columns, f.SQL = widen(f.Tables), widen(f.Columns), slices.Clone(f.SQL)
	for i := range f.SQL {
		f.SQL[i].Tables, f.SQL[i].Columns = widen(f.SQL[i].Tables), widen(f.SQL[i].Columns)
	}
	return f
}

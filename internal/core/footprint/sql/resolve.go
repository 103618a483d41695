package sql

import (
	"slices"
	"strings"
)

// A scope holds the names that one query brings in.
//
// Every subquery's own columns are reported, so a name needs no tracing through one. What must never
// happen is that a name is taken for something harmless while the database takes it for a table's
// column further out. So the search goes outwards until the schema proves that it has ended.
type scope struct {
	outer   *scope
	ctes    []*Source
	sources []*Source
	outputs []*Expr
	porous  bool // the sources may be out of sight, and so prove nothing
}

func exactly(a, b string) bool { return a == b }

func hasFold(list []string, name string) bool {
	return slices.ContainsFunc(list, func(s string) bool { return strings.EqualFold(s, name) })
}

func (in *scope) hasOutput(alias string, equal func(a, b string) bool) bool {
	return slices.ContainsFunc(in.outputs, func(e *Expr) bool { return equal(e.Alias, alias) })
}

func (in *scope) cte(name string, steps *int) *Source {
	for ; in != nil && *steps <= maxSteps; in = in.outer {
		*steps += len(in.ctes)
		if i := slices.IndexFunc(in.ctes, func(s *Source) bool { return strings.EqualFold(s.Alias, name) }); i >= 0 {
			return in.ctes[i]
		}
	}
	return nil
}

func (s *Source) answersTo(qualifier string) bool {
	return qualifier == "" || strings.EqualFold(s.name(), qualifier) || hasFold(s.aliases, qualifier)
}

// names returns a source's columns, and whether they are all known.
func (s *Source) names() ([]string, bool) {
	if len(s.renames) > 0 || s.stored && s.Query != nil {
		return s.renames, false
	}
	if s.Query == nil {
		return s.columns, s.columns != nil
	}
	var names []string
	for _, e := range s.Query.Outputs {
		switch {
		case e.Alias != "":
			names = append(names, e.Alias)
		case e.Op == Column:
			names = append(names, e.Text)
		}
	}
	return names, len(names) > 0 && len(names) == len(s.Query.Outputs)
}

// implicitColumns are in tables without being in their schema.
var implicitColumns = strings.Fields("rowid _rowid_ _rowid oid ctid xmin xmax cmin cmax tableoid")

// rowFunctions take a whole row, and PostgreSQL lets them be written as if they were columns.
var rowFunctions = strings.Fields(`to_json to_jsonb row_to_json json_agg jsonb_agg json_agg_strict jsonb_agg_strict
	json_build_array jsonb_build_array array_agg any_value concat quote_literal quote_nullable record_out record_send hstore`)

// column records every stored column that a name may stand for, and gives e its likeliest source.
func (a *analysis) column(e *Expr, in *scope, filter bool) {
	c := a.search(e, in, filter)
	e.Source = c.sure
	if c.sure != nil {
		a.wholeRow(e, in, true)
		return
	}
	e.Source = c.maybe
	row := a.wholeRow(e, in, false)
	switch {
	case e.quoted && !c.alias:
		e.Op, e.Source = String, nil
	case c.maybe == nil && !c.alias && !row:
		e.Missing = len(a.catalog.Tables) > 0 && !hasFold(implicitColumns, e.Text)
		for _, s := range c.named { // the schema may be out of date
			a.use(s, e.Text, filter)
			e.Source = c.named[0]
		}
	}
	if a.dialect == postgres && e.Qualifier != "" && (e.Missing || hasFold(rowFunctions, e.Text)) {
		a.star(e, in)
		a.enterFunction(e)
		a.current.Writes = a.current.Writes || a.isWriter(strings.ToLower(e.Text))
	}
}

// candidates are where a column may come from.
type candidates struct {
	sure, maybe *Source   // the nearest source known to have the column, and that may have it
	named       []*Source // the nearest that the qualifier allows
	alias       bool      // an output has its name
}

// search goes outwards, and uses the column of each source that has it or may have it.
func (a *analysis) search(e *Expr, in *scope, filter bool) (c candidates) {
	for sc, ended := in, false; sc != nil && !ended; sc = sc.outer {
		a.steps += len(sc.sources) + len(sc.outputs)/8
		c.alias = c.alias || e.Qualifier == "" && sc.hasOutput(e.Text, strings.EqualFold)
		nearest, unsure := len(c.named) == 0, c.maybe != nil
		for _, s := range sc.sources {
			if !s.answersTo(e.Qualifier) {
				continue
			}
			if nearest {
				c.named = append(c.named, s)
			}
			names, known := s.names()
			a.steps += len(names) / 8
			has := hasFold(names, e.Text)
			if has || !known {
				a.use(s, e.Text, filter)
			}
			if has && c.sure == nil && !unsure {
				c.sure = s
			} else if !known && c.maybe == nil {
				c.maybe = s
			}
			ended = ended || has && known && !sc.porous && a.hides(s, e, names)
		}
	}
	return c
}

// hides reports whether a source that has a column surely ends the search for it.
func (a *analysis) hides(s *Source, e *Expr, names []string) bool {
	return s.Query == nil && (len(s.aliases) == 0 || s.Target) &&
		(e.Qualifier == "" || e.Qualifier == s.name()) &&
		(a.dialect != postgres || slices.Contains(names, e.Text))
}

// wholeRow handles a bare name that PostgreSQL could take for all of a source's row.
func (a *analysis) wholeRow(e *Expr, in *scope, isColumn bool) bool {
	if a.dialect != postgres || e.Qualifier != "" {
		return false
	}
	if isColumn {
		if names, _ := e.Source.names(); slices.Contains(names, e.Text) && !in.porous && slices.Contains(in.sources, e.Source) {
			return false
		}
	}
	return a.star(&Expr{Qualifier: e.Text}, in)
}

// star uses all columns of the sources that e's qualifier names, and reports whether there are any.
func (a *analysis) star(e *Expr, in *scope) (found bool) {
	for sc, ended := in, false; sc != nil && !ended; sc = sc.outer {
		a.steps += len(sc.sources)
		ended = e.Qualifier == ""
		for _, s := range sc.sources {
			if s.answersTo(e.Qualifier) {
				a.useAll(s)
				found = true
				ended = ended || !sc.porous && s.name() == e.Qualifier && len(s.aliases) == 0
			}
		}
	}
	return found
}

// natural uses the columns that a NATURAL JOIN may compare.
func (a *analysis) natural(sources []*Source) {
	for _, s := range sources {
		for _, other := range sources {
			a.steps++
			if a.steps > maxSteps {
				return
			}
			if other == s {
				continue
			}
			names, known := other.names()
			if !known {
				a.useAll(s)
			}
			for _, name := range names {
				if s.columns == nil || hasFold(s.columns, name) {
					a.use(s, name, false)
				}
			}
		}
	}
}

func (a *analysis) use(s *Source, column string, filter bool) {
	a.steps++
	if !s.stored || a.steps > maxSteps {
		return
	}
	names := []string{strings.ToLower(s.Table + "." + column)}
	for _, view := range s.views {
		names = append(names, a.beneath(view, column)...)
	}
	a.steps += len(names) - 1
	a.current.Columns = append(a.current.Columns, names...)
	if filter {
		a.current.Filters = append(a.current.Filters, names...)
	}
}

func (a *analysis) useAll(s *Source) {
	if s.columns == nil {
		a.use(s, "*", false)
	}
	for _, column := range s.columns {
		a.use(s, column, false)
	}
}

package sql

import (
	"errors"
	"slices"
	"strconv"
	"strings"
)

// maxSteps bounds the work of resolving one text's names.
const maxSteps = 500_000

// An analysis resolves the names in a text's statements and gathers their facts.
type analysis struct {
	dialect string
	catalog Catalog
	created []string // tables that earlier statements made or changed
	session session
	lasting bool // the current statement writes to a table that is not temporary
	steps   int
	current *Statement
	done    []Statement
}

func analyse(parsed []Statement, dialect string, catalog Catalog) ([]Statement, error) {
	a := analysis{dialect: dialect, catalog: catalog, session: session{unsure: dialect != postgres && dialect != sqlite}}
	if dialect == tsql {
		a.dialect = postgres // for whose parser it was respelt
	}
	for _, s := range parsed {
		a.statement(s, nil)
	}
	if a.steps > maxSteps {
		return nil, errors.New("the SQL has too many tables and columns to resolve")
	}
	return a.done, nil
}

func (a *analysis) statement(s Statement, outer *scope) {
	holder, holderLasts := a.current, a.lasting
	a.current, a.lasting = &s, false
	a.clauses(s.Query, outer)
	lasting := a.lasting
	a.current, a.lasting = holder, holderLasts

	if limit := s.Query.Limit; limit != nil && limit.Op == Number {
		if n, err := strconv.ParseInt(limit.Text, 10, 64); err == nil && n >= 0 {
			s.Limit = &n
		}
	}
	if s.Kind == Update || s.Kind == Delete || s.Kind == Merge {
		s.Unbounded = !confined(s.Query) && (s.Limit == nil || *s.Limit > maxConfiningLimit)
	}
	if s.Kind == Create || s.Kind == Alter {
		a.created = union(a.created, s.Written)
		a.steps += len(a.created)
	}
	s.Writes = s.Writes || len(s.Written) > 0
	s.Beneath = slices.DeleteFunc(union(s.Beneath, nil), func(table string) bool { return slices.Contains(s.Tables, table) })
	s.Tables = append(s.Tables, s.Beneath...)
	for _, list := range []*[]string{&s.Tables, &s.Written, &s.Columns, &s.Filters, &s.Effects, &s.Files} {
		*list = union(*list, nil)
	}
	if len(s.Written) > 0 && !lasting {
		s.Unbounded, s.Destroys = false, false
		if s.Kind == Drop && (s.Object == "table" || s.Object == "view") {
			s.Object = temporary
		}
	}
	a.follow(&s)
	s.temporaries, s.makesTemporary, s.keepsSession = nil, false, false
	if s.Query.skimmed {
		s.Query = nil
	}
	a.done = append(a.done, s)
}

// query analyses a query inside the current statement.
func (a *analysis) query(q *Query, outer *scope) {
	if q.Kind == Select || a.current.Kind == Show {
		a.clauses(q, outer)
	} else {
		a.statement(query(q), outer)
	}
}

func (a *analysis) clauses(q *Query, outer *scope) {
	for i, cte := range q.With {
		visible := q.With[:i]
		if q.Recursive {
			visible = q.With
		}
		a.query(cte.Query, &scope{outer: outer, ctes: visible})
	}
	here := &scope{outer: outer, ctes: q.With, sources: q.From, outputs: q.Outputs}
	// Which of its neighbours a join's condition or subquery can see depends on the dialect and on
	// LATERAL, so they are taken to see all, and to hide nothing further out.
	joins := &scope{outer: outer, ctes: q.With, sources: q.From, porous: true}
	for _, s := range q.From {
		a.table(s, here)
	}
	a.joins(q, joins)
	for _, part := range q.Parts {
		a.query(part, here)
	}
	a.orderBy(q, here)
	for _, e := range slices.Concat(q.Outputs, q.GroupBy, q.Assigned, q.Rest) {
		a.expr(e, here, false)
	}
	for _, e := range q.Values {
		a.expr(e, &scope{outer: outer, ctes: q.With, sources: q.From, porous: q.Kind != Update}, false)
	}
	a.expr(q.Limit, joins, false)
	for _, filter := range []*Expr{q.Where, q.Having} {
		a.expr(filter, here, true)
		if filter != nil && truth(filter) == always {
			a.current.AlwaysTrue = true
		}
	}
}

// joins analyses the subqueries, functions and conditions of FROM.
func (a *analysis) joins(q *Query, in *scope) {
	for i, s := range q.From {
		if s.Table == "" && s.Query != nil {
			a.query(s.Query, &scope{outer: in.outer, ctes: q.With, sources: q.From[:i], porous: true})
		}
		a.expr(s.call, in, false)
		a.expr(s.On, in, false)
		for _, name := range s.using {
			a.column(&Expr{Op: Column, Text: name}, &scope{sources: q.From[:i+1]}, false)
		}
		if s.natural {
			a.natural(q.From[:i+1])
		}
	}
}

// orderBy passes over the bare names of outputs, which are no columns.
func (a *analysis) orderBy(q *Query, here *scope) {
	for _, e := range q.OrderBy {
		if e.Op != Column || e.Qualifier != "" || len(q.Parts) == 0 && !here.hasOutput(e.Text, exactly) {
			a.expr(e, here, false)
		} else if len(q.Parts) > 0 {
			a.expr(e, &scope{outer: here, sources: firstSources(q), outputs: []*Expr{{Alias: e.Text}}, porous: true}, false)
		}
	}
}

// firstSources returns the sources that the ORDER BY of a parenthesised query can still see.
func firstSources(q *Query) []*Source {
	for len(q.Parts) > 0 {
		q = q.Parts[0]
	}
	return q.From
}

// table finds out what a source's name stands for.
func (a *analysis) table(s *Source, in *scope) {
	if s.Table == "" {
		return
	}
	if dot := strings.LastIndexByte(s.Table, '.'); dot > 0 && dot < len(s.Table)-1 && a.catalog.Tables[s.Table] == nil { // BigQuery's `project.dataset.table`
		s.Schema, s.Table = s.Table[:dot], s.Table[dot+1:]
	}
	s.stored = true
	if s.Schema == "" && !s.Target {
		if cte := in.cte(s.Table, &a.steps); cte != nil {
			// Whether another letter case still names the CTE depends on the server's settings.
			s.Query, s.stored = cte.Query, cte.Alias != s.Table
			s.renames = append(s.renames, cte.renames...)
		}
	}
	if !s.stored {
		return
	}
	name := strings.ToLower(s.Table)
	a.current.Tables = append(a.current.Tables, name)
	if s.Target && a.current.Kind != Show {
		a.current.Written = append(a.current.Written, name)
		if isSystemTable(s) {
			a.current.Object = "system"
		}
		a.lasting = a.lasting || !a.isTemporary(s)
	} else if !a.session.unsure && len(a.session.named) <= maxFollowed {
		a.session.named = append(a.session.named, name)
	}
	if _, changed := slices.BinarySearch(a.created, name); !changed && len(a.catalog.Tables) > 0 {
		var found bool
		s.columns, found = a.lookup(s)
		s.Missing = !found && s.Query == nil && s.call == nil
	}
	a.enterViews(s)
	if len(s.renames) > 0 {
		a.useAll(s)
	}
}

// systemTables are those of PostgreSQL's catalog that hold rights, or the shape of the data.
var systemTables = strings.Fields(`pg_authid pg_auth_members pg_database pg_class pg_attribute pg_index pg_constraint pg_trigger
	pg_proc pg_policy pg_namespace pg_settings`)

func isSystemTable(s *Source) bool {
	return hasFold([]string{"mysql", "pg_catalog"}, s.Schema) || hasFold(systemTables, s.Table)
}

// lookup returns a table's columns. The schema may spell its name in any case, and with a prefix.
func (a *analysis) lookup(s *Source) (all []string, found bool) {
	if columns := a.catalog.Tables[s.Table]; len(columns) > 0 && s.Schema == "" {
		return columns, true
	}
	a.steps += len(a.catalog.Tables) / 16
	for name, columns := range a.catalog.Tables {
		if strings.EqualFold(name[strings.LastIndexByte(name, '.')+1:], s.Table) {
			all, found = union(all, columns), true
		}
	}
	return all, found
}

func (a *analysis) expr(e *Expr, in *scope, filter bool) {
	e.Walk(func(e *Expr) {
		a.steps++
		if a.steps > maxSteps {
			return
		}
		switch e.Op {
		case Column:
			a.column(e, in, filter)
		case Star:
			a.star(e, in)
		case Subquery:
			a.query(e.Query, in)
		case Func:
			a.call(e)
		}
	})
}

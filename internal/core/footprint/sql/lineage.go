package sql

import (
	"cmp"
	"slices"
	"strings"
)

// Carriers says which columns of a result hold the value of a stored column, under whatever alias, view
// or function.
type Carriers struct {
	Positions []bool          // one for each column; nil if a star or a second query hides them
	Names     map[string]bool // in lower case
	Nameless  bool            // some have no name but the one that the database makes up
}

// CarriersOf returns the carriers of the columns that are picked, and whether the statements' results have any.
func CarriersOf(statements []Statement, picked func(column string) bool) (c Carriers, found bool) {
	l := &lineage{picked: picked, aliases: map[string]bool{}, rows: map[string]bool{}}
	queries := 0
	for _, s := range statements {
		l.star = false
		carriers := l.trace(s.Query)
		if len(carriers) == 0 {
			continue
		}
		queries++
		hidden := l.star && (len(l.aliases) > 0 || l.nameless)
		found = found || hidden || slices.Contains(carriers, true)
		c.Positions = carriers
		if l.star || queries > 1 {
			c.Positions = nil
		}
	}
	c.Names, c.Nameless = l.aliases, l.nameless
	return c, found
}

type lineage struct {
	picked   func(column string) bool
	aliases  map[string]bool // that queries give to carriers
	rows     map[string]bool // the sources whose whole row holds a carrier
	nameless bool
	star     bool // the query last traced has one among its outputs
}

// trace returns which of a query's outputs are carriers, and notes their names.
func (l *lineage) trace(q *Query) (carriers []bool) {
	if q == nil {
		return nil
	}
	for _, source := range slices.Concat(q.With, q.From) {
		inner := l.trace(source.Query)
		for i, carries := range inner {
			if carries && i < len(source.renames) {
				l.aliases[strings.ToLower(source.renames[i])] = true
			}
		}
		stored := slices.ContainsFunc(source.columns, func(column string) bool { return l.stored(source, column) })
		if stored || slices.Contains(inner, true) || source.Query != nil && l.star && len(l.aliases) > 0 {
			l.rows[strings.ToLower(source.name())] = true
		}
	}
	outputs, star := q.Outputs, false
	for _, e := range outputs {
		carriers = append(carriers, e.Op != Star && l.carries(e))
		if e.Op == Star {
			star = true
			l.expand(q.From)
		}
	}
	for _, part := range q.Parts {
		if len(outputs) == 0 {
			outputs = firstOutputs(part)
			carriers = make([]bool, len(outputs))
		}
		for i, carries := range l.trace(part) {
			if carries && i < len(carriers) {
				carriers[i] = true
			}
		}
		star = star || l.star
	}
	for i, e := range outputs {
		if carriers[i] && (e.Alias != "" || e.Op == Column) {
			l.aliases[strings.ToLower(cmp.Or(e.Alias, e.Text))] = true
		} else if carriers[i] {
			l.nameless = true
		}
	}
	l.star = star
	return carriers
}

// firstOutputs returns the outputs that name a query's columns. A compound takes those of its first part.
func firstOutputs(q *Query) []*Expr {
	switch {
	case q == nil:
		return nil
	case len(q.Outputs) == 0 && len(q.Parts) > 0:
		return firstOutputs(q.Parts[0])
	}
	return q.Outputs
}

// expand notes the carriers that a star stands for, as far as the schema is known.
func (l *lineage) expand(sources []*Source) {
	for _, source := range sources {
		for _, column := range source.columns {
			if l.stored(source, column) {
				l.aliases[strings.ToLower(column)] = true
			}
		}
	}
}

// stored reports whether a source's column is picked, or is a view's that is made from one.
func (l *lineage) stored(source *Source, column string) bool {
	return l.picked(column) || source != nil && slices.ContainsFunc(source.views, func(view View) bool {
		return slices.ContainsFunc(view.Columns[strings.ToLower(column)], l.pickedOfTable)
	})
}

func (l *lineage) pickedOfTable(name string) bool {
	return l.picked(name[strings.LastIndexByte(name, '.')+1:])
}

func (l *lineage) carries(e *Expr) bool {
	switch {
	case e == nil, e.Op == Exists, e.Op == Eq, e.Op == Ne, e.Op == Not, e.Op == Func && (e.Text == "count" || e.Text == "length"):
		return false
	case slices.ContainsFunc(e.reads, l.pickedOfTable):
		return true
	case e.Op == Column:
		name := strings.ToLower(e.Text)
		return l.stored(e.Source, e.Text) || l.aliases[name] || e.Qualifier == "" && l.rows[name]
	case e.Op == Star:
		return l.rows[strings.ToLower(e.Qualifier)]
	}
	return slices.Contains(l.trace(e.Query), true) || slices.ContainsFunc(e.Args, l.carries)
}

package intent

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/deed/deed/internal/core/footprint/sql"
)

// A query is the SQL of a call, taken apart into what a plan can speak of.
type query struct {
	statements []sql.Statement // but for those that only set up a session or a transaction
	main       *sql.Query      // nil unless there is exactly one
	schema     []name          // the names of all the database's tables

	tables     []table
	fields     []field     // what main returns, or for a write assigns
	conditions []condition // at any depth
	literals   []operand   // those outside conditions
	used       name        // the words of all its tables, columns and aliases
	functions  []string
	filtered   bool // it has some filter or set operation
	negated    bool // it has some negative test
	excludes   bool // it has a NOT or an EXCEPT, which turns the tests inside it round
	limited    bool // at some depth
	derives    bool // it has arithmetic, a CTE, a CASE, or a function that does more than aggregate or tidy
	catalog    bool // it reads the database's own tables

	missingTables, missingColumns []string
}

type table struct {
	text    string
	name    name
	columns []name
}

// A field is one output.
type field struct {
	*sql.Expr
	name      name // of its columns
	table     name
	own       name // name, less the words of table
	aggregate string
}

// A condition compares something with a literal, or stores one.
type condition struct {
	operand
	op       sql.Op
	counted  bool // what is compared is an aggregate
	assigned bool
}

// equivalent returns the whole number that gives the same test with the other strictness: 5 for "> 4".
func (c condition) equivalent() (string, bool) {
	n, err := strconv.Atoi(c.number)
	if c.op == sql.Gt || c.op == sql.Le {
		return strconv.Itoa(n + 1), err == nil
	}
	return strconv.Itoa(n - 1), err == nil && (c.op == sql.Ge || c.op == sql.Lt)
}

// aggregateWords gives the class of the words that ask for each aggregate.
var aggregateWords = map[string]class{"count": counting, "sum": summing, "avg": averaging, "max": high, "min": low}

func newQuery(statements []sql.Statement, schema map[string][]string) *query {
	q := &query{}
	for _, table := range slices.Sorted(maps.Keys(schema)) {
		q.schema = append(q.schema, nameOf(table))
	}
	for _, s := range statements {
		if s.Query != nil && s.Kind != sql.Transaction && s.Kind != sql.Set && len(q.statements) < maxListed {
			q.statements = append(q.statements, s)
			q.gather(s.Query, s.Kind != sql.Create && s.Kind != sql.Alter && s.Kind != sql.Drop)
		}
	}
	if len(q.statements) == 1 {
		q.main = q.statements[0].Query
		q.fields = fieldsOf(q.main)
	}
	return q
}

// gather takes in a query and those inside it. With existing, the names in it must exist already.
func (q *query) gather(tree *sql.Query, existing bool) {
	q.filtered = q.filtered || tree.Where != nil || tree.Having != nil || len(tree.Parts) > 1
	q.excludes = q.excludes || tree.Compound == "except"
	q.negated = q.negated || q.excludes
	q.derives = q.derives || len(tree.With) > 0
	q.limited = q.limited || tree.Limit != nil
	for _, s := range slices.Concat(tree.With, tree.From) {
		if s.Table == "" && s.Query != nil {
			q.gather(s.Query, existing)
		} else if s.Table != "" && s.Query == nil {
			q.addTable(s, existing)
		}
		q.addConditions(s.On)
	}
	for _, part := range tree.Parts {
		q.gather(part, existing)
	}
	q.addConditions(tree.Where)
	q.addConditions(tree.Having)
	q.addAssignments(tree)
	for _, e := range tree.Expressions() {
		e.Walk(func(e *sql.Expr) { q.addExpr(e, existing) })
	}
}

func (q *query) addExpr(e *sql.Expr, existing bool) {
	q.use(e.Alias)
	switch e.Op {
	case sql.Subquery:
		q.gather(e.Query, existing)
	case sql.Column:
		q.use(e.Text)
		if e.Missing && existing {
			q.missingColumns = append(q.missingColumns, e.Text)
		}
	case sql.Func:
		q.functions = append(q.functions, e.Text)
		q.derives = q.derives || aggregateWords[e.Text] == 0 && !slices.Contains([]string{"lower", "upper", "concat", "trim", "round", "coalesce"}, e.Text)
	case sql.Not, sql.Ne, sql.IsNull:
		q.negated = true
		q.excludes = q.excludes || e.Op == sql.Not && e.Args[0].Op != sql.IsNull
	case sql.String, sql.Number:
		tested := slices.ContainsFunc(q.conditions, func(c condition) bool { return c.text == e.Text })
		if !tested && len(q.literals) < maxListed {
			q.literals = append(q.literals, newOperand("", e.Text, e.String()))
		}
	case sql.Star, sql.Null, sql.Exists, sql.And, sql.Or, "||":
	default:
		q.derives = q.derives || !slices.Contains(comparisons, e.Op)
	}
}

func (q *query) use(identifier string) {
	for _, w := range nameOf(identifier) {
		if len(q.used) < 4*maxListed && !q.used.has(w) {
			q.used = append(q.used, w)
		}
	}
}

func (q *query) addTable(s *sql.Source, existing bool) {
	if isCatalog(s) {
		q.catalog = true
	} else if s.Missing && existing {
		q.missingTables = append(q.missingTables, s.Table)
	}
	if len(q.tables) == maxListed || slices.ContainsFunc(q.tables, func(t table) bool { return strings.EqualFold(t.text, s.Table) }) {
		return
	}
	t := table{text: s.Table, name: nameOf(s.Table)}
	for _, column := range s.Columns() {
		t.columns = append(t.columns, nameOf(column))
	}
	q.tables = append(q.tables, t)
	q.use(s.Table)
}

// isCatalog reports whether a table is in databases without being in their schema.
func isCatalog(s *sql.Source) bool {
	prefix, _, _ := strings.Cut(strings.ToLower(s.Table), "_")
	return slices.Contains([]string{"information_schema", "performance_schema", "pg_catalog", "mysql", "sys"}, strings.ToLower(s.Schema)) ||
		slices.Contains([]string{"pg", "sqlite", "pragma", "dual"}, prefix)
}

var comparisons = []sql.Op{sql.Eq, sql.Ne, sql.Lt, sql.Le, sql.Gt, sql.Ge, sql.Like, sql.In, sql.Between}

// mirrored gives the operator that says the same with its operands swapped.
var mirrored = map[sql.Op]sql.Op{sql.Lt: sql.Gt, sql.Le: sql.Ge, sql.Gt: sql.Lt, sql.Ge: sql.Le, sql.Between: sql.Compute}

func (q *query) addConditions(filter *sql.Expr) {
	filter.Walk(func(e *sql.Expr) {
		if !slices.Contains(comparisons, e.Op) || len(q.conditions) >= maxListed || !slices.ContainsFunc(e.Args, (*sql.Expr).Literal) {
			return
		}
		var columns []string
		counted, display := false, e.String()
		e.Walk(func(e *sql.Expr) {
			if e.Op == sql.Column {
				columns = append(columns, e.Text)
			}
			counted = counted || e.Op == sql.Func && aggregateWords[e.Text] != 0
		})
		for i, arg := range e.Args {
			if arg.Literal() && (columns != nil || counted) && len(q.conditions) < maxListed {
				c := condition{operand: newOperand(strings.Join(columns, " "), arg.Text, display), op: e.Op, counted: counted}
				if i == 0 {
					c.op = cmp.Or(mirrored[e.Op], e.Op)
				}
				q.conditions = append(q.conditions, c)
			}
		}
	})
}

func (q *query) addAssignments(tree *sql.Query) {
	values := tree.Values
	if tree.Kind == sql.Insert && len(values) > 0 && values[0].Query != nil {
		values = values[0].Query.Values
	}
	for i, e := range values {
		if e.Literal() && len(tree.Assigned) > 0 && len(q.conditions) < maxListed {
			column := tree.Assigned[i%len(tree.Assigned)].Text
			display := strings.TrimPrefix(column+" = "+e.String(), " = ")
			q.conditions = append(q.conditions, condition{operand: newOperand(column, e.Text, display), assigned: true})
		}
	}
}

func fieldsOf(tree *sql.Query) []field {
	if len(tree.Parts) > 0 {
		return fieldsOf(tree.Parts[0])
	}
	outputs := tree.Outputs
	if tree.Kind != sql.Select {
		outputs = tree.Assigned
	}
	fields := make([]field, min(len(outputs), maxListed))
	for i := range fields {
		f := field{Expr: outputs[i]}
		if f.Op == sql.Star && len(tree.From) == 1 {
			f.table = nameOf(tree.From[0].Table)
		}
		f.Walk(func(e *sql.Expr) {
			if e.Op == sql.Column && len(f.name) < maxListed {
				f.name = append(f.name, nameOf(e.Text)...)
				if e.Source != nil {
					f.table = nameOf(e.Source.Table)
				}
			}
			if e.Op == sql.Func && f.aggregate == "" && aggregateWords[e.Text] != 0 {
				f.aggregate = e.Text
			}
		})
		f.own = f.name.without(f.table)
		fields[i] = f
	}
	return fields
}

// chosen returns the values that the SQL stores or picks rows by, and its intervals. With a negation in it, none
// is known to be wanted.
func (q *query) chosen() (values []operand) {
	if q.negated {
		return nil
	}
	for _, c := range q.conditions {
		if c.assigned || c.op == sql.Eq || c.op == sql.In {
			values = append(values, c.operand)
		}
	}
	for _, o := range q.literals {
		if o.seconds() > 0 {
			values = append(values, o)
		}
	}
	return values
}

func (q *query) is(kind sql.Kind) bool { return q.main != nil && q.main.Kind == kind }

func (q *query) calls(functions ...string) bool {
	return slices.ContainsFunc(q.functions, func(f string) bool { return slices.Contains(functions, f) })
}

func (q *query) anyField(f func(field) bool) bool { return slices.ContainsFunc(q.fields, f) }

func (q *query) anyCondition(f func(condition) bool) bool {
	return slices.ContainsFunc(q.conditions, f)
}

// anyColumn tries f on each column of the query's tables, used or not.
func (q *query) anyColumn(f func(column, table name) bool) bool {
	return slices.ContainsFunc(q.tables, func(t table) bool {
		return slices.ContainsFunc(t.columns, func(column name) bool { return f(column, t.name) })
	})
}

func (q *query) namesTable(w *word) bool {
	return slices.ContainsFunc(q.tables, func(t table) bool { return t.name.has(w) })
}

// inSchema reports whether a word is in the name of any table of the database.
func (q *query) inSchema(w *word) bool {
	return slices.ContainsFunc(q.schema, func(table name) bool { return table.spells(w) })
}

func (q *query) hasName(w *word) bool { return q.inSchema(w) || q.hasColumn(w) }

// hasColumn reports whether a column of the query's tables is spelled with such a word.
func (q *query) hasColumn(w *word) bool {
	return q.anyColumn(func(column, _ name) bool { return column.spells(w) })
}

func (q *query) onlyAggregates() bool {
	return len(q.main.GroupBy) == 0 && len(q.fields) > 0 && !q.anyField(func(f field) bool { return f.aggregate == "" })
}

// knows reports whether a word is like one of the query's names, or in one of its values.
func (q *query) knows(w *word) bool {
	return q.used.resembles(w) || q.anyCondition(func(c condition) bool { return c.words.has(w) }) ||
		slices.ContainsFunc(q.literals, func(o operand) bool { return o.words.has(w) })
}

package sql

import (
	"slices"
	"strings"
)

// A Query is a statement or a subquery, in the one form that all dialects are lowered to.
// Names keep the letter case that the database would compare.
type Query struct {
	Kind      Kind
	With      []*Source // the CTEs, each named by its Alias
	Recursive bool
	Compound  string   // union, intersect or except
	Parts     []*Query // the operands of Compound
	Distinct  bool
	Outputs   []*Expr // the select list, or RETURNING
	From      []*Source
	Where     *Expr
	GroupBy   []*Expr
	Having    *Expr
	OrderBy   []*Expr
	Limit     *Expr
	Assigned  []*Expr // the columns that a write sets
	Values    []*Expr // what it sets them to, or the cells of VALUES
	Rest      []*Expr // whatever else is evaluated

	skimmed bool // it has a statement's names, but not its structure
}

// A Source is a table, subquery or function that rows come from or go to.
type Source struct {
	Schema, Table, Alias string
	Query                *Query // of a subquery, or of the CTE that Table names
	Target               bool   // the statement writes to it
	Missing              bool   // the schema is known and has no such table
	On                   *Expr

	aliases []string // further names: those of the joins around it, and "excluded"
	renames []string // a list of column aliases
	call    *Expr
	using   []string
	natural bool
	outer   bool     // On does not remove rows
	stored  bool     // Table may name a table, not only a CTE
	columns []string // from the schema
	views   []View   // those that Table may name
}

// An Expr is an expression. Negated forms such as NOT IN are a Not around the plain one.
type Expr struct {
	Op        Op
	Text      string // a column's or function's name, or a literal's value
	Qualifier string // what stands before a column's or star's dot
	Args      []*Expr
	Query     *Query
	Alias     string // in Outputs
	Desc      bool   // in OrderBy
	Distinct  bool   // in an aggregate

	Source  *Source // where a Column most likely comes from
	Missing bool    // the schema is known and has no such column

	quoted bool     // SQLite reads a double-quoted name as a string when no column has it
	reads  []string // the columns that a stored function reads
}

// An Op is the kind of an expression. Operators not listed here go by their SQL spelling.
type Op string

// The operators that the analysis knows.
const (
	Column   Op = "column"
	Star     Op = "star"
	String   Op = "string"
	Number   Op = "number" // also TRUE and FALSE, as 1 and 0
	Null     Op = "null"
	Func     Op = "func"
	Subquery Op = "subquery"
	Exists   Op = "exists"
	And      Op = "and"
	Or       Op = "or"
	Not      Op = "not"
	Eq       Op = "="
	Ne       Op = "<>"
	Lt       Op = "<"
	Le       Op = "<="
	Gt       Op = ">"
	Ge       Op = ">="
	Like     Op = "like"
	Regexp   Op = "regexp"
	In       Op = "in"
	Between  Op = "between"
	IsNull   Op = "is null"
	Compute  Op = "compute" // anything else, with the expressions in it as Args

	tableName Op = "table" // a table that a statement other than a query mentions
)

// Walk calls visit for e and all the expressions in it, but does not enter subqueries.
func (e *Expr) Walk(visit func(*Expr)) {
	if e == nil {
		return
	}
	visit(e)
	for _, arg := range e.Args {
		arg.Walk(visit)
	}
}

// Literal reports whether e is a string or a number.
func (e *Expr) Literal() bool { return e.Op == String || e.Op == Number }

// String renders e for a message, with subqueries left out.
func (e *Expr) String() string {
	args := make([]string, len(e.Args))
	for i, arg := range e.Args {
		args[i] = arg.String()
	}
	op := strings.ToUpper(string(e.Op))
	switch e.Op {
	case Column, Number:
		return e.Text
	case Star:
		return "*"
	case String:
		return "'" + e.Text + "'"
	case Null:
		return op
	case Func:
		if len(args) == 0 && e.Text == "count" {
			return "count(*)"
		}
		return e.Text + "(" + strings.Join(args, ", ") + ")"
	case Subquery:
		return "(SELECT …)"
	case Not, Exists:
		return op + " " + args[0]
	case IsNull:
		return args[0] + " " + op
	case In, Between:
		return args[0] + " " + op + " (" + strings.Join(args[1:], ", ") + ")"
	case Compute:
		return "(" + strings.Join(args, " … ") + ")"
	}
	return strings.Join(args, " "+op+" ")
}

// Expressions returns the expressions of q's own clauses.
func (q *Query) Expressions() []*Expr {
	all := slices.Concat(q.Outputs, q.GroupBy, q.OrderBy, q.Assigned, q.Values, q.Rest, []*Expr{q.Where, q.Having, q.Limit})
	for _, s := range q.From {
		all = append(all, s.On, s.call)
	}
	return present(all)
}

// Columns returns the columns of a source's table, or nil when the schema does not have it.
func (s *Source) Columns() []string { return s.columns }

func (s *Source) name() string {
	if s.Alias != "" {
		return s.Alias
	}
	return s.Table
}

package sql

import (
	"slices"
	"strings"

	lite "github.com/sqlc-dev/meyer/ast"
	meyer "github.com/sqlc-dev/meyer/parser"
)

func parseSQLite(text string) ([]Statement, error) {
	nodes, err := meyer.Options{UpdateDeleteLimit: true}.ParseString(text)
	if err != nil {
		return nil, asSyntaxError(err)
	}
	return each(nodes, func(n lite.Stmt) Statement { return liteStatement(n, text[n.Pos():]) }), nil
}

// readingPragmas take an argument and still change nothing.
var readingPragmas = strings.Fields(`table_info table_xinfo table_list index_info index_xinfo index_list
	foreign_key_list foreign_key_check integrity_check quick_check`)

func liteStatement(node lite.Stmt, text string) Statement {
	if q := liteQuery(node); q != nil {
		return query(q)
	}
	parts := lowerAll(liteLower, node)
	switch n := node.(type) {
	case *lite.CreateIndexStmt:
		parts = append([]*Expr{{Op: tableName, Text: liteName(n.Table)}}, parts[2:]...)
	case *lite.AlterTableStmt:
		parts = lowerAll(liteLower, []any{n.Table, n.ColumnDef, n.Expr})
	case *lite.PragmaStmt, *lite.DropIndexStmt, *lite.DropTriggerStmt, *lite.CreateTriggerStmt:
		parts = parts[1:] // the name is not a table's
	}
	s := command(text, sqlite, parts)
	switch n := node.(type) {
	case *lite.AlterTableStmt:
		switch n.Action {
		case lite.AlterDropColumn:
			s.dropColumn(liteName(n.Column))
		case lite.AlterRenameColumn, lite.AlterRenameTable:
			s.rename(liteName(n.Column))
		}
	case *lite.AttachStmt:
		s.Files = []string{liteExpr(n.File).Text}
	case *lite.VacuumStmt:
		if n.Into != nil {
			s.Kind, s.Files = Copy, []string{liteExpr(n.Into).Text}
		}
	case *lite.PragmaStmt:
		switch name := liteName(n.Name.Name); {
		case !n.HasValue || slices.Contains(readingPragmas, name):
			s.Kind = Show
		case name == "writable_schema" || name == "schema_version":
			s.Object, s.Writes = "system", true
		default:
			s.Writes = true
		}
	}
	return s
}

// liteQuery returns nil for a node that is no query.
func liteQuery(node any) *Query {
	switch n := node.(type) {
	case *lite.SelectStmt:
		q := liteQuery(n.Cores[0])
		if len(n.Cores) > 1 {
			q = &Query{Kind: Select, Compound: strings.ToLower(n.Ops[0].Op), Parts: []*Query{q}}
			for _, core := range n.Cores[1:] {
				q.Parts = append(q.Parts, liteQuery(core))
			}
			// The parser leaves a compound's LIMIT on its last operand.
			last := q.Parts[len(q.Parts)-1]
			q.Limit, last.Limit = last.Limit, nil
		}
		return liteWith(q, n.With)
	case *lite.ValuesClause:
		return &Query{Kind: Select, Values: lowerAll(liteLower, n.Rows)}
	case *lite.SelectQuery:
		return liteOrder(&Query{
			Kind: Select, Distinct: n.Distinct == lite.DistinctDistinct,
			Outputs: lowerAll(liteLower, n.Columns), From: liteSources(n.From), Where: liteExpr(n.Where),
			GroupBy: lowerAll(liteLower, n.GroupBy), Having: liteExpr(n.Having), Rest: lowerAll(liteLower, each(n.Windows, liteWindow)),
		}, n.OrderBy, n.Limit)
	case *lite.InsertStmt:
		q := liteWrite(Insert, n.With, n.Table, n.Alias, nil, n.Returning)
		q.fill(each(n.Columns, liteName))
		q.Values = lowerAll(liteLower, []any{n.Select})
		for _, upsert := range n.Upserts {
			liteSet(q, upsert.Set)
			q.Rest = append(q.Rest, lowerAll(liteLower, upsert.Target, []any{upsert.TargetWhere, upsert.Where})...)
		}
		return q
	case *lite.UpdateStmt:
		q := liteWrite(Update, n.With, n.Table, n.Alias, n.Where, n.Returning)
		q.From = append(q.From, liteSources(n.From)...)
		liteSet(q, n.Set)
		return liteOrder(q, n.OrderBy, n.Limit)
	case *lite.DeleteStmt:
		return liteOrder(liteWrite(Delete, n.With, n.Table, n.Alias, n.Where, n.Returning), n.OrderBy, n.Limit)
	}
	return nil
}

func liteWrite(kind Kind, with *lite.With, table *lite.QualifiedName, alias *lite.Ident, where lite.Expr, returning []*lite.ResultColumn) *Query {
	target := liteTable(table)
	target.Alias, target.Target, target.aliases = liteName(alias), true, []string{"excluded", target.Table}
	return liteWith(&Query{Kind: kind, From: []*Source{target}, Where: liteExpr(where), Outputs: lowerAll(liteLower, returning)}, with)
}

func liteSet(q *Query, pairs []*lite.SetPair) {
	for _, pair := range pairs {
		q.assign(each(pair.Columns, liteName)...)
		q.Values = append(q.Values, liteExpr(pair.Value))
	}
}

func liteWith(q *Query, with *lite.With) *Query {
	if with != nil {
		q.Recursive = true // in SQLite, with or without the keyword
		for _, cte := range with.CTEs {
			q.With = append(q.With, &Source{Alias: liteName(cte.Name), Query: liteQuery(cte.Select), renames: each(cte.Columns, liteName)})
		}
	}
	return q
}

func liteOrder(q *Query, order []*lite.OrderingTerm, limit *lite.Limit) *Query {
	q.OrderBy = lowerAll(liteLower, order)
	if limit != nil {
		q.Limit = liteExpr(limit.Count)
		q.Rest = present(append(q.Rest, liteExpr(limit.Offset)))
	}
	return q
}

func liteSources(refs []*lite.TableRef) []*Source {
	var sources []*Source
	for _, ref := range refs {
		alias := liteName(ref.Alias)
		switch {
		case ref.List != nil:
			for _, s := range liteSources(ref.List) {
				s.aliases = append(s.aliases, alias)
				sources = append(sources, s)
			}
		case ref.Select != nil:
			sources = append(sources, &Source{Alias: alias, Query: liteQuery(ref.Select)})
		default:
			s := liteTable(ref.Name)
			s.Alias = alias
			if ref.HasArgs {
				s.call = function(s.Table, false, lowerAll(liteLower, ref.Args))
			}
			sources = append(sources, s)
		}
		var kind lite.JoinType
		if ref.Join != nil {
			kind = ref.Join.Type
		}
		join(sources, liteExpr(ref.On), each(ref.Using, liteName), kind&lite.JoinNatural != 0, kind&(lite.JoinLeft|lite.JoinRight) != 0)
	}
	return sources
}

func liteTable(n *lite.QualifiedName) *Source {
	return &Source{Schema: liteName(n.Schema), Table: liteName(n.Name)}
}

// liteName folds a name as SQLite does: in ASCII only.
func liteName(n *lite.Ident) string {
	if n == nil {
		return ""
	}
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, n.Name)
}

func liteExpr(n lite.Expr) *Expr { return lowerOne(liteLower, n) }

var liteOperators = map[lite.Operator]Op{
	lite.OpAnd: And, lite.OpOr: Or, lite.OpEq: Eq, lite.OpNe: Ne, lite.OpLt: Lt, lite.OpLe: Le, lite.OpGt: Gt, lite.OpGe: Ge,
	lite.OpAdd: "+", lite.OpSub: "-", lite.OpMinus: "-", lite.OpMul: "*", lite.OpDiv: "/",
}

func liteLower(node any) *Expr {
	if q := liteQuery(node); q != nil {
		return subquery(q)
	}
	switch n := node.(type) {
	case *lite.QualifiedName:
		return &Expr{Op: tableName, Qualifier: liteName(n.Schema), Text: liteName(n.Name)}
	case *lite.ForeignKeyClause:
		return &Expr{Op: tableName, Text: liteName(n.Table)}
	case *lite.ColumnDef:
		return apply(Compute, lowerAll(liteLower, n.Constraints)...)
	case *lite.ResultColumn:
		e := liteExpr(n.Expr)
		e.Alias = liteName(n.Alias)
		return e
	case *lite.OrderingTerm:
		e := liteExpr(n.Expr)
		e.Desc = n.Order == lite.SortDesc
		return e
	case *lite.QualifiedRef:
		last := len(n.Parts) - 1
		return &Expr{Op: Column, Text: liteName(n.Parts[last]), Qualifier: liteName(n.Parts[last-1])}
	case *lite.Star:
		return &Expr{Op: Star, Qualifier: liteName(n.Table)}
	case lite.Expr:
		return liteValue(n)
	}
	return nil
}

func liteValue(node lite.Expr) *Expr {
	switch n := node.(type) {
	case *lite.Ident:
		if name := liteName(n); n.Quote == lite.QuoteNone && (name == "true" || name == "false") {
			return boolean(name == "true")
		}
		return &Expr{Op: Column, Text: n.Name, quoted: n.Quote == lite.QuoteDouble}
	case *lite.Literal:
		switch n.Kind {
		case lite.LitNull:
			return &Expr{Op: Null}
		case lite.LitInteger, lite.LitFloat:
			return &Expr{Op: Number, Text: n.Value}
		case lite.LitString:
			return &Expr{Op: String, Text: n.Value}
		}
		return apply(Compute)
	case *lite.ParenExpr:
		return liteExpr(n.X)
	case *lite.CollateExpr:
		return liteExpr(n.X)
	case *lite.SubqueryExpr:
		return liteLower(n.Select)
	case *lite.ExistsExpr:
		return apply(Exists, liteLower(n.Select))
	case *lite.UnaryExpr:
		if n.Op == lite.OpNot {
			return apply(Not, liteExpr(n.X))
		}
		return signed(liteOperators[n.Op], liteExpr(n.X))
	case *lite.BinaryExpr:
		if op, ok := liteOperators[n.Op]; ok {
			return apply(op, liteExpr(n.X), liteExpr(n.Y))
		}
	case *lite.LikeExpr:
		x, y := liteExpr(n.X), liteExpr(n.Y)
		if liteName(n.Op) == "like" {
			return negate(n.Not, apply(Like, x, y, liteExpr(n.Escape)))
		}
		if liteName(n.Op) == "regexp" && n.Escape == nil {
			return negate(n.Not, apply(Regexp, x, y))
		}
		return apply(Compute, x, y, liteExpr(n.Escape))
	case *lite.IsExpr:
		x, y := liteExpr(n.X), liteExpr(n.Y)
		if y.Op == Null {
			return negate(n.Not != n.Distinct, apply(IsNull, x))
		}
		return negate(n.Not != n.Distinct, apply(Eq, x, y))
	case *lite.NullCheckExpr:
		return negate(n.Test != lite.TestIsNull, apply(IsNull, liteExpr(n.X)))
	case *lite.BetweenExpr:
		return negate(n.Not, apply(Between, liteExpr(n.X), liteExpr(n.Lo), liteExpr(n.Hi)))
	case *lite.InExpr:
		args := lowerAll(liteLower, []any{n.X, n.Select}, n.List, n.Args)
		if n.Table != nil {
			args = append(args, subquery(everything(liteTable(n.Table))))
		}
		return negate(n.Not, apply(In, args...))
	case *lite.FuncCall:
		return function(n.Name.Name, n.Distinct, lowerAll(liteLower, n.Args, n.OrderBy, []any{n.Filter}, liteWindow(n.Over)))
	}
	return apply(Compute, lowerAll(liteLower, node)...)
}

// liteWindow returns the parts of a window that are evaluated, without its names.
func liteWindow(n *lite.WindowDef) []any {
	if n == nil {
		return nil
	}
	return []any{n.Partition, n.OrderBy, n.StartBound, n.EndBound}
}

package sql

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sqlc-dev/oliphant"
	pg "github.com/sqlc-dev/oliphant/ast"
)

func parsePostgres(text string) ([]Statement, error) {
	tree, err := oliphant.Parse(text)
	if err != nil {
		return nil, asSyntaxError(err)
	}
	statements := make([]Statement, len(tree.Stmts))
	for i, raw := range tree.Stmts {
		if set := raw.Stmt.GetVariableSetStmt(); set != nil && strings.EqualFold(set.Name, "standard_conforming_strings") &&
			len(set.Args) > 0 && pgExpr(set.Args[0]).Text != "on" {
			return nil, errQuoting
		}
		statements[i] = pgStatement(raw.Stmt, text[raw.StmtLocation:])
	}
	return statements, nil
}

// pgSafeguards change who may do what to a table, or stop what watches over it.
var pgSafeguards = []pg.AlterTableType{
	pg.AlterTableType_AT_ChangeOwner, pg.AlterTableType_AT_DisableRowSecurity, pg.AlterTableType_AT_NoForceRowSecurity,
	pg.AlterTableType_AT_DisableTrig, pg.AlterTableType_AT_DisableTrigAll, pg.AlterTableType_AT_DisableTrigUser,
}

// pgEscapes are the extensions that let SQL reach the server's machine or other servers.
var pgEscapes = strings.Fields("plpython3u plpythonu plperlu pltclu plsh dblink postgres_fdw file_fdw adminpack http")

func pgStatement(node *pg.Node, text string) Statement {
	if q := pgQuery(node); q != nil {
		return query(q)
	}
	if explain := node.GetExplainStmt(); explain != nil && slices.ContainsFunc(explain.Options, func(n *pg.Node) bool {
		return n.GetDefElem().GetDefname() == "analyze"
	}) {
		s := pgStatement(explain.Query, "create table") // the only command that EXPLAIN runs
		s.Opaque = explain.Query.GetExecuteStmt() != nil
		return s
	}
	s := command(text, postgres, lowerAll(pgLower, node))
	switch n := node.Node.(type) {
	case *pg.Node_DropStmt:
		if s.Object == "table" || s.Object == "view" {
			pgDrop(&s, n.DropStmt)
		}
	case *pg.Node_CreateStmt:
		s.makesTemporary = s.makesTemporary && n.CreateStmt.Oncommit != pg.OnCommitAction_ONCOMMIT_DROP
	case *pg.Node_CreateTableAsStmt:
		s.makesTemporary = s.makesTemporary && n.CreateTableAsStmt.Into.OnCommit != pg.OnCommitAction_ONCOMMIT_DROP
	case *pg.Node_AlterTableStmt:
		for _, cmd := range n.AlterTableStmt.Cmds {
			if cmd := cmd.GetAlterTableCmd(); cmd.GetSubtype() == pg.AlterTableType_AT_DropColumn {
				s.dropColumn(cmd.Name)
			} else if slices.Contains(pgSafeguards, cmd.GetSubtype()) {
				s.Kind = Grant
			}
		}
	case *pg.Node_AlterOwnerStmt:
		s.Kind = Grant
	case *pg.Node_AlterDatabaseStmt:
		s.Kind = Admin
	case *pg.Node_VariableSetStmt:
		if strings.EqualFold(n.VariableSetStmt.Name, "session_replication_role") { // turns triggers and foreign keys off
			s.Kind, s.Writes = Admin, true
		}
	case *pg.Node_CreateExtensionStmt:
		s.Opaque = slices.Contains(pgEscapes, n.CreateExtensionStmt.Extname)
	case *pg.Node_RenameStmt:
		if t := n.RenameStmt.RenameType; t == pg.ObjectType_OBJECT_TABLE || t == pg.ObjectType_OBJECT_COLUMN {
			s.rename(n.RenameStmt.Subname)
		}
	case *pg.Node_CopyStmt:
		pgCopy(&s, n.CopyStmt)
	}
	return s
}

func pgDrop(s *Statement, n *pg.DropStmt) {
	for _, object := range n.Objects {
		names := object.GetList().GetItems()
		table := &Source{Table: pgLast(names), Target: true}
		if len(names) > 1 {
			table.Schema = pgName(names[len(names)-2])
		}
		s.Query.From = append(s.Query.From, table)
	}
}

func pgCopy(s *Statement, n *pg.CopyStmt) {
	s.Writes = n.IsFrom || n.Filename != ""
	if n.Relation != nil {
		s.Query.From[0].Target = n.IsFrom
		s.Query.fill(each(n.Attlist, pgName))
	}
	if n.IsProgram {
		s.Program, s.Opaque = n.Filename, true
	} else if n.Filename != "" {
		s.Files = []string{n.Filename}
	}
}

// pgQuery returns nil for a node that is no query.
func pgQuery(node *pg.Node) *Query {
	switch n := node.GetNode().(type) {
	case *pg.Node_SelectStmt:
		return pgSelect(n.SelectStmt)
	case *pg.Node_InsertStmt:
		return pgInsert(n.InsertStmt)
	case *pg.Node_UpdateStmt:
		u := n.UpdateStmt
		q := pgWrite(Update, u.WithClause, u.Relation, u.FromClause, u.WhereClause, u.ReturningClause)
		pgSet(q, u.TargetList)
		return q
	case *pg.Node_DeleteStmt:
		d := n.DeleteStmt
		return pgWrite(Delete, d.WithClause, d.Relation, d.UsingClause, d.WhereClause, d.ReturningClause)
	case *pg.Node_MergeStmt:
		return pgMerge(n.MergeStmt)
	}
	return nil
}

var pgCompounds = map[pg.SetOperation]string{
	pg.SetOperation_SETOP_UNION: "union", pg.SetOperation_SETOP_INTERSECT: "intersect", pg.SetOperation_SETOP_EXCEPT: "except",
}

func pgSelect(n *pg.SelectStmt) *Query {
	q := &Query{
		Kind: Select, Distinct: len(n.DistinctClause) > 0,
		Outputs: each(n.TargetList, pgExpr), From: pgSources(n.FromClause...), Where: pgExpr(n.WhereClause),
		GroupBy: each(n.GroupClause, pgExpr), Having: pgExpr(n.HavingClause),
		OrderBy: each(n.SortClause, pgExpr), Limit: pgExpr(n.LimitCount),
		Values: lowerAll(pgLower, n.ValuesLists),
		Rest:   lowerAll(pgLower, n.DistinctClause, n.WindowClause, []*pg.Node{n.LimitOffset}),
	}
	pgWith(q, n.WithClause)
	if n.Larg != nil {
		q.Compound, q.Parts = pgCompounds[n.Op], []*Query{pgSelect(n.Larg), pgSelect(n.Rarg)}
	}
	if n.IntoClause != nil {
		return &Query{Kind: Create, From: []*Source{{Table: n.IntoClause.Rel.Relname, Target: true}}, Values: []*Expr{subquery(q)}}
	}
	return q
}

func pgWrite(kind Kind, with *pg.WithClause, table *pg.RangeVar, from []*pg.Node, where *pg.Node, returning *pg.ReturningClause) *Query {
	target := pgTable(table)
	target.Target, target.aliases = true, []string{"excluded", "old", "new"}
	for _, option := range returning.GetOptions() {
		target.aliases = append(target.aliases, option.GetReturningOption().GetValue())
	}
	q := &Query{
		Kind: kind, From: append([]*Source{target}, pgSources(from...)...),
		Where: pgExpr(where), Outputs: each(returning.GetExprs(), pgExpr),
	}
	pgWith(q, with)
	return q
}

func pgInsert(n *pg.InsertStmt) *Query {
	q := pgWrite(Insert, n.WithClause, n.Relation, nil, nil, n.ReturningClause)
	q.fill(each(n.Cols, func(c *pg.Node) string { return c.GetResTarget().GetName() }))
	q.Values = lowerAll(pgLower, []*pg.Node{n.SelectStmt})
	q.Rest = lowerAll(pgLower, n.Cols)
	if c := n.OnConflictClause; c != nil {
		pgSet(q, c.TargetList)
		q.Rest = append(q.Rest, lowerAll(pgLower, c.Infer, []*pg.Node{c.WhereClause})...)
	}
	return q
}

func pgMerge(n *pg.MergeStmt) *Query {
	q := pgWrite(Merge, n.WithClause, n.Relation, []*pg.Node{n.SourceRelation}, nil, n.ReturningClause)
	on := pgExpr(n.JoinCondition)
	q.Rest = []*Expr{on}
	// Where stands for the existing rows that some clause changes.
	q.Where = apply(Or, boolean(false))
	for _, node := range n.MergeWhenClauses {
		when := node.GetMergeWhenClause()
		condition := pgExpr(when.Condition)
		pgSet(q, when.TargetList)
		q.Values = append(q.Values, each(when.Values, pgExpr)...)
		switch {
		case when.CommandType == pg.CmdType_CMD_INSERT || when.CommandType == pg.CmdType_CMD_NOTHING:
			q.Rest = present(append(q.Rest, condition))
		case when.MatchKind == pg.MergeMatchKind_MERGE_WHEN_MATCHED:
			q.Where.Args = append(q.Where.Args, both(on, condition))
		default:
			q.Where.Args = append(q.Where.Args, both(apply(Compute), condition))
		}
	}
	return q
}

func pgSet(q *Query, targets []*pg.Node) {
	for _, node := range targets {
		t := node.GetResTarget()
		q.assign(t.Name)
		q.Values = append(q.Values, lowerAll(pgLower, t)...)
	}
}

func pgWith(q *Query, with *pg.WithClause) {
	q.Recursive = with.GetRecursive()
	for _, node := range with.GetCtes() {
		cte := node.GetCommonTableExpr()
		q.With = append(q.With, &Source{Alias: cte.Ctename, Query: pgQuery(cte.Ctequery), renames: each(cte.Aliascolnames, pgName)})
	}
}

func pgSources(nodes ...*pg.Node) []*Source {
	var sources []*Source
	for _, node := range nodes {
		switch n := node.Node.(type) {
		case *pg.Node_RangeVar:
			sources = append(sources, pgTable(n.RangeVar))
		case *pg.Node_RangeSubselect:
			sources = append(sources, pgAlias(&Source{Query: pgQuery(n.RangeSubselect.Subquery)}, n.RangeSubselect.Alias))
		case *pg.Node_RangeTableSample:
			sample := n.RangeTableSample
			table := pgSources(sample.Relation)[0]
			table.call = apply(Compute, lowerAll(pgLower, sample.Args, []*pg.Node{sample.Repeatable})...)
			sources = append(sources, table)
		case *pg.Node_JoinExpr:
			sources = append(sources, pgJoin(n.JoinExpr)...)
		default:
			sources = append(sources, pgAlias(&Source{call: pgExpr(node)}, node.GetRangeFunction().GetAlias()))
		}
	}
	return sources
}

func pgJoin(n *pg.JoinExpr) []*Source {
	sources := append(pgSources(n.Larg), pgSources(n.Rarg)...)
	if n.Alias != nil {
		for _, s := range sources {
			s.aliases = append(s.aliases, n.Alias.Aliasname)
			s.renames = append(s.renames, each(n.Alias.Colnames, pgName)...)
		}
	}
	return join(sources, pgExpr(n.Quals), each(n.UsingClause, pgName), n.IsNatural, n.Jointype != pg.JoinType_JOIN_INNER)
}

func pgTable(n *pg.RangeVar) *Source {
	return pgAlias(&Source{Schema: n.Schemaname, Table: n.Relname}, n.Alias)
}

func pgAlias(s *Source, alias *pg.Alias) *Source {
	s.Alias, s.renames = alias.GetAliasname(), each(alias.GetColnames(), pgName)
	return s
}

func pgName(n *pg.Node) string { return n.GetString_().GetSval() }

func pgLast(names []*pg.Node) string {
	if len(names) == 0 {
		return ""
	}
	return pgName(names[len(names)-1])
}

func pgExpr(n *pg.Node) *Expr { return lowerOne(pgLower, n) }

func pgLower(node any) *Expr {
	switch n := node.(type) {
	case *pg.RangeVar:
		return &Expr{Op: tableName, Qualifier: n.Schemaname, Text: n.Relname}
	case *pg.Node:
		if q := pgQuery(n); q != nil {
			return subquery(q)
		}
		return pgValue(n)
	}
	return nil
}

func pgValue(node *pg.Node) *Expr {
	switch n := node.Node.(type) {
	case *pg.Node_ColumnRef:
		fields := n.ColumnRef.Fields
		e := &Expr{Op: Column, Text: pgLast(fields), Qualifier: pgLast(fields[:len(fields)-1])}
		if e.Text == "" {
			e.Op = Star
		}
		return e
	case *pg.Node_IndexElem:
		if n.IndexElem.Name != "" {
			return &Expr{Op: Column, Text: n.IndexElem.Name}
		}
	case *pg.Node_AConst:
		return pgConstant(n.AConst)
	case *pg.Node_ResTarget:
		if n.ResTarget.Val != nil {
			e := pgExpr(n.ResTarget.Val)
			e.Alias = n.ResTarget.Name
			return e
		}
	case *pg.Node_SortBy:
		e := pgExpr(n.SortBy.Node)
		e.Desc = n.SortBy.SortbyDir == pg.SortByDir_SORTBY_DESC
		return e
	case *pg.Node_TypeCast:
		if n.TypeCast.Arg.GetAConst() != nil {
			return pgExpr(n.TypeCast.Arg)
		}
	case *pg.Node_AExpr:
		return pgOperator(n.AExpr)
	case *pg.Node_BoolExpr:
		switch args := each(n.BoolExpr.Args, pgExpr); n.BoolExpr.Boolop {
		case pg.BoolExprType_AND_EXPR:
			return apply(And, args...)
		case pg.BoolExprType_OR_EXPR:
			return apply(Or, args...)
		default:
			return apply(Not, args...)
		}
	case *pg.Node_NullTest:
		return negate(n.NullTest.Nulltesttype == pg.NullTestType_IS_NOT_NULL, apply(IsNull, pgExpr(n.NullTest.Arg)))
	case *pg.Node_BooleanTest:
		if n.BooleanTest.Booltesttype == pg.BoolTestType_IS_TRUE || n.BooleanTest.Booltesttype == pg.BoolTestType_IS_NOT_FALSE {
			return pgExpr(n.BooleanTest.Arg)
		}
	case *pg.Node_CoalesceExpr:
		return function("coalesce", false, each(n.CoalesceExpr.Args, pgExpr))
	case *pg.Node_FuncCall:
		return function(pgLast(n.FuncCall.Funcname), n.FuncCall.AggDistinct, lowerAll(pgLower, n.FuncCall))
	case *pg.Node_SubLink:
		switch link, sub := n.SubLink, pgExpr(n.SubLink.Subselect); {
		case link.SubLinkType == pg.SubLinkType_EXISTS_SUBLINK:
			return apply(Exists, sub)
		case link.Testexpr == nil:
			return sub
		case link.SubLinkType == pg.SubLinkType_ANY_SUBLINK && (len(link.OperName) == 0 || pgLast(link.OperName) == "="):
			return apply(In, pgExpr(link.Testexpr), sub)
		default:
			return apply(Compute, pgExpr(link.Testexpr), sub)
		}
	}
	return nil
}

func pgConstant(n *pg.A_Const) *Expr {
	switch v := n.Val.(type) {
	case *pg.A_Const_Ival:
		return &Expr{Op: Number, Text: strconv.Itoa(int(v.Ival.GetIval()))}
	case *pg.A_Const_Fval:
		return &Expr{Op: Number, Text: v.Fval.GetFval()}
	case *pg.A_Const_Boolval:
		return boolean(v.Boolval.GetBoolval())
	case *pg.A_Const_Sval:
		return &Expr{Op: String, Text: v.Sval.GetSval()}
	case *pg.A_Const_Bsval:
		return &Expr{Op: String, Text: v.Bsval.GetBsval()}
	}
	return &Expr{Op: Null}
}

func pgOperator(n *pg.A_Expr) *Expr {
	name, args := pgLast(n.Name), []*Expr{pgExpr(n.Lexpr)}
	if list := n.Rexpr.GetList(); list != nil {
		args = append(args, each(list.Items, pgExpr)...)
	} else {
		args = append(args, pgExpr(n.Rexpr))
	}
	if n.Lexpr == nil {
		return apply(Compute, args...)
	}
	switch n.Kind {
	case pg.A_Expr_Kind_AEXPR_IN:
		return negate(name == "<>", apply(In, args...))
	case pg.A_Expr_Kind_AEXPR_LIKE, pg.A_Expr_Kind_AEXPR_ILIKE:
		return negate(name[0] == '!', apply(Like, args...))
	case pg.A_Expr_Kind_AEXPR_BETWEEN, pg.A_Expr_Kind_AEXPR_NOT_BETWEEN:
		return negate(n.Kind == pg.A_Expr_Kind_AEXPR_NOT_BETWEEN, apply(Between, args...))
	case pg.A_Expr_Kind_AEXPR_OP, pg.A_Expr_Kind_AEXPR_DISTINCT, pg.A_Expr_Kind_AEXPR_NOT_DISTINCT:
		return negate(n.Kind == pg.A_Expr_Kind_AEXPR_DISTINCT, apply(Op(name), args...))
	}
	return apply(Compute, args...)
}

package sqlconn

import (
	"context"
	"strings"

	"github.com/deed/deed/internal/core/outcome/query"
)

// An Origin is the stored column from which a statement's values come. It is zero if that is not known.
type Origin struct {
	Table  string // equal however the table's name is spelled
	Root   string // the table that it is a partition or a child of, or else itself
	Column string // empty if only the table is known
}

// relationQueries give a relation's table, root and definition. A view has only the last, and even that is
// empty if the account may not see it. A relation whose rows are stored elsewhere gives no row.
var relationQueries = map[Dialect]string{
	SQLite: `SELECT iif(type = 'table', name, ''), iif(type = 'table', name, ''), iif(type = 'view', sql, '') FROM sqlite_schema
		WHERE type IN ('table', 'view') AND lower(?1) IN ('', 'main') AND name = ?2 COLLATE NOCASE AND sql NOT LIKE 'CREATE VIRTUAL%'`,
	Postgres: `WITH RECURSIVE ancestor (oid, height) AS (SELECT to_regclass($1::text)::oid, 0
			UNION SELECT inhparent, height + 1 FROM pg_inherits JOIN ancestor ON inhrelid = ancestor.oid)
		SELECT oid::text, (SELECT oid::text FROM ancestor ORDER BY height DESC, oid LIMIT 1), '' FROM pg_class
			WHERE oid = to_regclass($1::text) AND relkind IN ('r', 'p')
		UNION ALL SELECT '', '', pg_get_viewdef(oid) FROM pg_class WHERE oid = to_regclass($1::text) AND relkind IN ('v', 'm')`,
	MySQL: `SELECT CAST(concat(table_schema, '.', table_name) AS CHAR), CAST(concat(table_schema, '.', table_name) AS CHAR), ''
			FROM information_schema.tables WHERE table_schema = coalesce(nullif(?, ''), DATABASE()) AND table_name = ?
			AND lower(engine) IN ('innodb', 'myisam', 'aria', 'memory', 'rocksdb')
		UNION ALL SELECT '', '', CAST(view_definition AS CHAR)
			FROM information_schema.views WHERE table_schema = coalesce(nullif(?, ''), DATABASE()) AND table_name = ?`,
}

// deepestView ends the search in views that are defined by each other, which SQLite allows.
const deepestView = 16

// Origin follows one column of a statement through any views to its table.
func (db *DB) Origin(ctx context.Context, statement, column string) (Origin, error) {
	for range deepestView {
		from, known := query.Origin(statement, column)
		if !known {
			break
		}
		result, err := db.Read(ctx, Limits{}, relationQueries[db.dialect], db.relationArgs(from.Table)...)
		if err != nil || len(result.Rows) != 1 {
			return Origin{}, err
		}
		origin := Origin{Column: from.Name}
		err = scan(result.Rows[0], &origin.Table, &origin.Root, &statement)
		if err != nil || origin.Table != "" {
			return origin, err
		}
		column = from.Name
	}
	return Origin{}, nil
}

func (db *DB) relationArgs(name []string) []any {
	last := len(name) - 1
	schema, table := query.Unquoted(strings.Join(name[:last], ".")), query.Unquoted(name[last])
	switch db.dialect {
	case Postgres:
		return []any{strings.Join(name, ".")}
	case MySQL:
		return []any{schema, table, schema, table}
	default:
		return []any{schema, table}
	}
}

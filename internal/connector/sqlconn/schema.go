package sqlconn

import (
	"context"
	"maps"
	"slices"

	"github.com/deed/deed/internal/core/footprint/sql"
)

// postgresRelations names each table and view of the users' schemas as a [sql.Schema] does.
const postgresRelations = `WITH relation AS (
	SELECT t.oid, t.relkind, CASE WHEN pg_table_is_visible(t.oid) THEN t.relname ELSE n.nspname || '.' || t.relname END AS name
	FROM pg_class t JOIN pg_namespace n ON n.oid = t.relnamespace
	WHERE t.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname <> 'information_schema' AND n.nspname NOT LIKE 'pg\_%') `

// schemaQueries give the rows of each part of a schema. A dialect without that part has no query.
var schemaQueries = map[Dialect]struct{ columns, views, parents, functions, compiled string }{
	SQLite: {
		columns: `SELECT t.name, c.name FROM sqlite_schema t, pragma_table_xinfo(t.name) c
			WHERE t.type IN ('table', 'view') AND t.name = coalesce(?, t.name) ORDER BY t.name, c.cid`,
		views: `SELECT name, sql, 0 FROM sqlite_schema WHERE type = 'view'`,
	},
	Postgres: {
		columns: postgresRelations + `SELECT r.name, c.attname FROM relation r JOIN pg_attribute c ON c.attrelid = r.oid
			WHERE c.attnum > 0 AND NOT c.attisdropped ORDER BY r.oid, c.attnum`,
		views: postgresRelations + `SELECT name, pg_get_viewdef(oid), (relkind = 'm')::int FROM relation WHERE relkind IN ('v', 'm')`,
		parents: postgresRelations + `SELECT child.name, parent.name FROM pg_inherits
			JOIN relation child ON child.oid = inhrelid JOIN relation parent ON parent.oid = inhparent ORDER BY 1, 2`,
		functions: `SELECT p.proname, CASE WHEN l.lanname = 'sql' AND p.prosrc = '' THEN substring(pg_get_functiondef(p.oid) FROM '\n((?:BEGIN ATOMIC|RETURN )\s*.*)$')
				WHEN l.lanname IN ('sql', 'plpgsql') THEN p.prosrc END, (p.provolatile = 'v')::int
			FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace JOIN pg_language l ON l.oid = p.prolang
			WHERE n.nspname NOT IN ('pg_catalog', 'information_schema') AND p.prorettype <> 'trigger'::regtype
			AND (p.provolatile = 'v' OR l.lanname NOT IN ('c', 'internal')) ORDER BY p.oid`,
		compiled: `SELECT DISTINCT p.proname, '' FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang
			WHERE p.provolatile = 'v' AND l.lanname IN ('c', 'internal')`,
	},
	MySQL: {
		columns: `SELECT CAST(table_name AS CHAR), CAST(column_name AS CHAR) FROM information_schema.columns
			WHERE table_schema = DATABASE() ORDER BY table_name, ordinal_position`,
		views: `SELECT CAST(table_name AS CHAR), CAST(view_definition AS CHAR), 0 FROM information_schema.views WHERE table_schema = DATABASE()`,
		functions: `SELECT CAST(routine_name AS CHAR), CAST(routine_definition AS CHAR), sql_data_access NOT IN ('NO SQL', 'READS SQL DATA')
			FROM information_schema.routines WHERE routine_type = 'FUNCTION' AND routine_schema = DATABASE() ORDER BY routine_name`,
	},
}

// Schema returns what the database says of its tables, views and functions.
func (db *DB) Schema(ctx context.Context) (sql.Schema, error) {
	tables, err := db.Tables(ctx)
	if err != nil {
		return sql.Schema{}, err
	}
	schema := sql.Schema{Tables: tables, Views: map[string]sql.ViewDefinition{}, Parents: map[string][]string{}}
	queries := schemaQueries[db.dialect]
	err = db.eachRow(ctx, queries.views, func(name, definition string, materialized bool) {
		schema.Views[name] = sql.ViewDefinition{Text: definition, Materialized: materialized}
	})
	if err != nil {
		return sql.Schema{}, err
	}
	err = db.eachRow(ctx, queries.parents, func(child, parent string, _ bool) {
		schema.Parents[child] = append(schema.Parents[child], parent)
	})
	if err != nil {
		return sql.Schema{}, err
	}
	compiled := map[string]bool{}
	err = db.eachRow(ctx, queries.compiled, func(name, _ string, _ bool) { compiled[name] = true })
	if err != nil {
		return sql.Schema{}, err
	}
	err = db.eachRow(ctx, queries.functions, func(name, body string, volatile bool) {
		schema.Functions = append(schema.Functions, sql.Function{Name: name, Body: body, Volatile: volatile, Compiled: compiled[name]})
	})
	return schema, err
}

// Tables returns the columns of each table and view. A PostgreSQL table that is not on the search
// path is named schema.table.
func (db *DB) Tables(ctx context.Context) (map[string][]string, error) {
	tables, query := map[string][]string{}, schemaQueries[db.dialect].columns
	add := func(table, column string, _ bool) { tables[table] = append(tables[table], column) }
	if db.dialect != SQLite {
		return tables, db.eachRow(ctx, query, add)
	}
	if db.eachRow(ctx, query, add, nil) == nil {
		return tables, nil
	}
	// One broken view fails the whole query, so ask table by table.
	return tables, db.eachRow(ctx, "SELECT name, type FROM sqlite_schema WHERE type IN ('table', 'view')", func(name, _ string, _ bool) {
		_ = db.eachRow(ctx, query, add, name)
	})
}

// eachRow runs a query, if there is one, whose rows hold two texts and may add a 0 or 1. NULL is an empty text.
func (db *DB) eachRow(ctx context.Context, query string, visit func(name, text string, flag bool), args ...any) error {
	if query == "" {
		return nil
	}
	result, err := db.Read(ctx, Limits{}, query, args...)
	if err != nil {
		return err
	}
	for _, row := range result.Rows {
		var name, text string
		err := scan(row, &name, &text)
		if err != nil {
			return err
		}
		visit(name, text, len(row) > 2 && string(row[2]) == "1")
	}
	return nil
}

// shapeQueries take a table's schema and name. Columns gives each column with the table's own name
// and the column's type. Keys gives each column of each key, with 1 for the primary one.
var shapeQueries = map[Dialect]struct{ columns, keys string }{
	SQLite: {
		columns: `SELECT t.name, c.name, c.type FROM sqlite_schema t, pragma_table_info(t.name) c
			WHERE t.type = 'table' AND ?1 IN ('', 'main') AND t.name = ?2 COLLATE NOCASE ORDER BY c.cid`,
		keys: `SELECT '', name, 1 FROM pragma_table_info(?2) WHERE pk > 0 AND ?1 IS NOT NULL UNION ALL
			SELECT i.name, coalesce(c.name, ''), 0 FROM pragma_index_list(?2) i, pragma_index_info(i.name) c
			WHERE i."unique" AND NOT i.partial AND i.origin <> 'pk'`,
	},
	Postgres: {
		columns: `SELECT t.oid::regclass::text, c.attname, format_type(c.atttypid, -1) FROM pg_class t JOIN pg_attribute c ON c.attrelid = t.oid
			WHERE t.oid = to_regclass($1::text || $2::text) AND t.relkind IN ('r', 'p', 'f') AND c.attnum > 0 AND NOT c.attisdropped ORDER BY c.attnum`,
		keys: `SELECT i.indexrelid::text, coalesce(c.attname, ''), i.indisprimary::int
			FROM pg_index i CROSS JOIN unnest(i.indkey) WITH ORDINALITY AS k (number, place)
			LEFT JOIN pg_attribute c ON c.attrelid = i.indrelid AND c.attnum = k.number
			WHERE i.indrelid = to_regclass($1::text || $2::text) AND i.indisunique AND i.indpred IS NULL AND k.place <= i.indnkeyatts ORDER BY k.place`,
	},
	MySQL: {
		columns: `SELECT CAST(c.table_name AS CHAR), CAST(c.column_name AS CHAR), CAST(c.column_type AS CHAR)
			FROM information_schema.columns c WHERE c.table_schema = coalesce(nullif(?, ''), DATABASE()) AND c.table_name = ?
			AND c.extra NOT LIKE '%INVISIBLE%' ORDER BY c.ordinal_position`,
		keys: `SELECT CAST(index_name AS CHAR), CAST(coalesce(column_name, '') AS CHAR), index_name = 'PRIMARY' FROM information_schema.statistics
			WHERE table_schema = coalesce(nullif(?, ''), DATABASE()) AND table_name = ? AND non_unique = 0 ORDER BY seq_in_index`,
	},
}

// Shape returns the columns and keys of the table that a statement writes to. It has no name if there is
// no such table.
func (db *DB) Shape(ctx context.Context, w sql.Write) (shape sql.Shape, err error) {
	queries, args := shapeQueries[db.dialect], []any{w.Schema, w.Table}
	if db.dialect == Postgres {
		args = []any{"", w.Target} // which knows best what the name means as it was written
	}
	columns, err := db.Read(ctx, Limits{}, queries.columns, args...)
	if err != nil {
		return shape, err
	}
	for _, row := range columns.Rows {
		var c sql.Typed
		if err := scan(row, &shape.Name, &c.Name, &c.Type); err != nil {
			return shape, err
		}
		shape.Columns = append(shape.Columns, c)
	}
	unique := map[string][]string{}
	err = db.eachRow(ctx, queries.keys, func(key, column string, primary bool) {
		if primary {
			shape.Primary = append(shape.Primary, column)
		} else {
			unique[key] = append(unique[key], column)
		}
	}, args...)
	for _, key := range slices.Sorted(maps.Keys(unique)) {
		shape.Unique = append(shape.Unique, unique[key])
	}
	return shape, err
}

package sqlconn

import (
	"context"
	"errors"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
)

// ErrUndescribed means that only running a statement would tell its columns, or whether it is sound.
var ErrUndescribed = errors.New("the database cannot describe the statement")

// namesError matches how PostgreSQL and MySQL refuse a table, a column or a function that is missing or
// not allowed. Any other error may come of the statement that was put around the query.
var namesError = lazy.MustCompile(`\(SQLSTATE 42(?:P01|703|702|883|501)\)|^Error (?:1146|1054|1052|1305|1142|1143)\b`)

// Columns returns the names of a query's columns, without reading a row. Any error but ErrUndescribed
// is one that the query would meet too.
func (db *DB) Columns(ctx context.Context, statement string, parameters int) ([]string, error) {
	out := newCollector(Limits{}, nil)
	if db.dialect == SQLite {
		out.namesOnly = true // a subquery would name them as they are written, and not as they are declared
	} else {
		statement = "SELECT * FROM (\n" + strings.TrimRight(statement, "; \t\r\n") + "\n) AS described LIMIT 0"
	}
	err := db.engine.query(ctx, ReadOnly, out, statement, make([]any, parameters))
	switch {
	case err == nil:
		return out.Columns, nil
	case ctx.Err() == nil && (db.dialect == SQLite || namesError().MatchString(err.Error())):
		return nil, db.redact(err)
	}
	return nil, ErrUndescribed
}

package sqlconn

import (
	"context"
	"database/sql"
	"errors"
	"strings"

	"github.com/deed/deed/internal/core/outcome/query"
)

var choiceTypes = map[string]query.Choice{"ENUM": query.Enum, "SET": query.Set}

// choicesAmong returns the ENUM and SET columns, or nil if there are none.
func choicesAmong(types []*sql.ColumnType) (choices map[string]query.Choice) {
	for _, t := range types {
		choice, ok := choiceTypes[t.DatabaseTypeName()]
		if !ok {
			continue
		}
		if choices == nil {
			choices = map[string]query.Choice{}
		}
		choices[t.Name()] = choice
	}
	return choices
}

// IgnoresCase reports for some columns of a MySQL query whether their collation ignores letter case. A result
// does not say, because it is sent in the connection's collation.
func (db *DB) IgnoresCase(ctx context.Context, statement string, args []any, columns []string) ([]bool, error) {
	collations := make([]string, len(columns))
	for i, column := range columns {
		collations[i] = "COLLATION(described.`" + strings.ReplaceAll(column, "`", "``") + "`)"
	}
	// The join gives one row of nulls, which have their columns' collations.
	statement = "SELECT " + strings.Join(collations, ", ") + " FROM (SELECT 1) AS one LEFT JOIN (\n" +
		strings.TrimRight(statement, "; \t\r\n") + "\n) AS described ON FALSE"
	result, err := db.Read(ctx, Limits{}, statement, args...)
	if err != nil {
		return nil, err
	}
	if len(result.Rows) != 1 {
		return nil, errors.New("the database did not give the collations")
	}
	ignores := make([]bool, len(columns))
	for i, collation := range result.Rows[0] {
		ignores[i] = strings.HasSuffix(query.Text(collation), "_ci")
	}
	return ignores, nil
}

package store

import (
	"database/sql/driver"
	"fmt"
	"slices"
	"strings"
)

// An insert adds rows to one table, or deletes them. Starting a statement costs about as much as a row does.
// So PostgreSQL takes them all at once, as an array for each column, and SQLite several at a time.
type insert struct {
	columns      int
	one, several string // for SQLite; the second may be empty
	postgres     string // a format, whose argument is the list of the arrays
}

// severalRows is how many an insert's statement for several takes.
const severalRows = 8

func newInsert(table string, columns []string, onConflict string) *insert {
	into := fmt.Sprintf("INTO %s (%s)", table, strings.Join(columns, ", "))
	// SQLite looks a numbered parameter up by its name each time it is bound.
	row := "(" + repeatList("?", len(columns)) + ")"
	ins := &insert{
		columns: len(columns), one: "INSERT " + into + " VALUES " + row + " " + onConflict,
		postgres: "INSERT " + into + " SELECT * FROM unnest(%s) " + onConflict,
	}
	// SQLite journals a statement of several rows that it might have to undo. It never undoes one that says
	// OR FAIL, unless it updates. A failure ends the whole transaction anyway.
	if !strings.Contains(onConflict, "DO UPDATE") {
		ins.several = "INSERT OR FAIL " + into + " VALUES " + repeatList(row, severalRows) + " " + onConflict
	}
	return ins
}

func newDelete(table, key string) *insert {
	from := "DELETE FROM " + table + " WHERE " + key
	return &insert{columns: 1, one: from + " = ?", postgres: from + " = ANY(%s)"}
}

func repeatList(item string, n int) string {
	return strings.Join(slices.Repeat([]string{item}, n), ", ")
}

// onSQLite appends the statements for some rows, given as their values end to end.
func (ins *insert) onSQLite(all []statement, values []any) []statement {
	for size := severalRows * ins.columns; ins.several != "" && len(values) >= size; values = values[size:] {
		all = append(all, statement{ins.several, values[:size]})
	}
	for row := range slices.Chunk(values, ins.columns) {
		all = append(all, statement{ins.one, row})
	}
	return all
}

// onPostgres returns the one statement for them.
func (ins *insert) onPostgres(values []any) (statement, error) {
	for i, value := range values {
		var err error
		values[i], err = driver.DefaultParameterConverter.ConvertValue(value)
		if err != nil {
			return statement{}, err
		}
	}
	arrays, parameters := make([]any, ins.columns), make([]string, ins.columns)
	for i := range arrays {
		var element string
		switch values[i].(type) {
		case string:
			arrays[i], element = columnOf[string](values[i:], ins.columns), "text"
		case int64:
			arrays[i], element = columnOf[int64](values[i:], ins.columns), "bigint"
		case bool:
			arrays[i], element = columnOf[bool](values[i:], ins.columns), "boolean"
		case []byte, nil: // only a hash can be NULL
			arrays[i], element = columnOf[[]byte](values[i:], ins.columns), "bytea"
		default:
			return statement{}, fmt.Errorf("a %T cannot be stored", values[i])
		}
		parameters[i] = fmt.Sprintf("$%d::%s[]", i+1, element)
	}
	return statement{fmt.Sprintf(ins.postgres, strings.Join(parameters, ", ")), arrays}, nil
}

// columnOf returns the first value, and each that comes a row's width later.
func columnOf[T any](values []any, width int) []T {
	column := make([]T, 0, len(values)/width+1)
	for i := 0; i < len(values); i += width {
		value, _ := values[i].(T)
		column = append(column, value)
	}
	return column
}

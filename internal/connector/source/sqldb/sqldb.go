// Package sqldb reads records from PostgreSQL, MySQL and SQLite. The database itself refuses writes.
package sqldb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/yamlfile"
	"github.com/deed/deed/internal/connector/source/driver"
	"github.com/deed/deed/internal/connector/source/meter"
	"github.com/deed/deed/internal/connector/sqlconn"
	"github.com/deed/deed/internal/core/footprint/sql"
	"github.com/deed/deed/internal/core/outcome/query"
)

// A Spec says where a database is.
type Spec struct {
	DSN string `json:"dsn"`
}

// Validate checks the spec without connecting.
func (s Spec) Validate() error {
	_, err := sqlconn.DialectOf(s.DSN)
	return yamlfile.At("dsn", err)
}

// A Source is one database.
type Source struct {
	db      *sqlconn.DB
	meter   *meter.Meter
	shapes  sync.Map // a table as it is written, to its knownShape
	choices sync.Map // a statement, to its knownChoices
}

// Open prepares a source, without connecting. A relative SQLite path starts in dir.
func (s Spec) Open(env driver.Env, m *meter.Meter) (driver.Source, error) {
	db, err := sqlconn.Open(inUTC(s.DSN), env.Dir, sqlconn.ReadOnly)
	if err != nil {
		return nil, err
	}
	return &Source{db: db, meter: m}, nil
}

// inUTC sets the zone of a MySQL session, unless the DSN does. MySQL prints a TIMESTAMP in that zone
// without naming it.
func inUTC(location string) string {
	u, err := url.Parse(location)
	if err != nil || u.Scheme != "mysql" && u.Scheme != "mariadb" || u.Query().Has("time_zone") {
		return location
	}
	options := u.Query()
	options.Set("time_zone", "'+00:00'")
	u.RawQuery = options.Encode()
	return u.String()
}

// Read returns each row as an object.
func (s *Source) Read(ctx context.Context, q query.Query) ([]jsontext.Value, error) {
	if q.SQL == "" {
		return nil, errors.New("a sql source is read with sql")
	}
	if err := s.meter.Spend(ctx); err != nil {
		return nil, err
	}
	var args []any
	statement := query.FillSQL(q.SQL, func(name string) string {
		args = append(args, s.argument(q.Params[name]))
		return s.placeholder(len(args), q.Params[name])
	})
	if s.db.Dialect() == sqlconn.SQLite {
		statement = compareInstants(statement)
	}
	result, err := s.db.Read(ctx, sqlconn.Limits{Rows: query.MaxRecords, Bytes: query.MaxBytes}, statement, args...)
	switch {
	case err != nil:
		return nil, err
	case result.Truncated:
		return nil, query.ErrTooMuch
	case len(result.Columns) == 0:
		return nil, errors.New("the statement is not a query")
	}
	var choices map[string]query.Choice
	if q.Typed && len(result.Choices) > 0 && len(result.Rows) > 0 {
		choices = s.choicesOf(ctx, statement, args, result.Choices)
	}
	return objects(result, choices)
}

// Columns returns the fields of a statement's records, as [sqlconn.DB.Columns] does.
func (s *Source) Columns(ctx context.Context, statement string) ([]string, error) {
	parameters := 0
	statement = query.FillSQL(statement, func(string) string {
		parameters++
		return s.placeholder(parameters, nil)
	})
	return s.db.Columns(ctx, statement, parameters)
}

func (s *Source) argument(value jsontext.Value) any {
	// MySQL compares text with a number as numbers, so that 0 would find nearly every row. It reads
	// text as a number exactly where the column is one.
	if s.db.Dialect() == sqlconn.MySQL && !query.Blank(value) {
		return cmp.Or(map[jsontext.Kind]string{'t': "1", 'f': "0"}[value.Kind()], query.Text(value))
	}
	switch value.Kind() {
	case 'n', 0:
		return nil
	case 't', 'f':
		return value.Kind() == 't'
	case '0':
		return sqlconn.Decimal(query.Text(value))
	}
	return query.Text(value)
}

func (s *Source) placeholder(n int, value jsontext.Value) string {
	switch s.db.Dialect() {
	case sqlconn.Postgres:
		return "$" + strconv.Itoa(n)
	case sqlconn.MySQL:
		return "?"
	}
	if _, err := time.Parse(time.RFC3339, query.Text(value)); err == nil {
		return "?" + strconv.Itoa(n) + timeMark
	}
	return "?" + strconv.Itoa(n)
}

func objects(result sqlconn.Result, choices map[string]query.Choice) ([]jsontext.Value, error) {
	types, err := json.Marshal(choices, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	records := make([]jsontext.Value, len(result.Rows))
	for i, row := range result.Rows {
		record := make(map[string]jsontext.Value, len(row))
		for j, column := range result.Columns {
			if _, twice := record[column]; twice {
				return nil, fmt.Errorf("two columns are named %s; rename one with AS", column)
			}
			record[column] = row[j]
		}
		if len(choices) > 0 {
			record[query.Choices] = types
		}
		if records[i], err = json.Marshal(record, json.Deterministic(true)); err != nil {
			return nil, err
		}
	}
	return records, nil
}

// Ping reports whether the database can be read.
func (s *Source) Ping(ctx context.Context) error { return s.db.Ping(ctx) }

// Close releases the connections.
func (s *Source) Close() { s.db.Close() }

// shapeLife is how soon a change that somebody else makes to a table's columns or keys is noticed.
const shapeLife = 5 * time.Second

type knownShape struct {
	sql.Shape
	until time.Time
}

// Over returns a source that reads through a database which its caller has opened, and closes.
func Over(db *sqlconn.DB) *Source { return &Source{db: db, meter: meter.New(0, 0, 0)} }

// Dialect names the kind of database.
func (s *Source) Dialect() string { return string(s.db.Dialect()) }

// Shape returns the columns and keys of the table that a statement writes to.
func (s *Source) Shape(ctx context.Context, w sql.Write) (sql.Shape, error) {
	if known, ok := s.shapes.Load(w.Target); ok && time.Now().Before(known.(knownShape).until) {
		return known.(knownShape).Shape, nil
	}
	shape, err := s.db.Shape(ctx, w)
	if err == nil && shape.Name != "" {
		s.shapes.Store(w.Target, knownShape{shape, time.Now().Add(shapeLife)})
	}
	return shape, err
}

// Forget drops what is known of the tables, after a statement that may have changed them.
func (s *Source) Forget() {
	s.shapes.Clear()
	s.choices.Clear()
}

// Origin returns the stored column behind one of a statement's, as [sqlconn.DB.Origin] does.
func (s *Source) Origin(ctx context.Context, statement, column string) (sqlconn.Origin, error) {
	return s.db.Origin(ctx, statement, column)
}

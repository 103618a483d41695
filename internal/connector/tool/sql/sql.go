// Package sql offers a database as one tool, query.
package sql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/duration"
	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/connector/mcpwire"
	"github.com/deed/deed/internal/connector/source/sqldb"
	"github.com/deed/deed/internal/connector/sqlconn"
	"github.com/deed/deed/internal/connector/tool"
	"github.com/deed/deed/internal/core/footprint/sql"
)

const (
	defaultRows    = 10_000
	defaultBytes   = 4 << 20
	defaultTimeout = 30 * time.Second
	// schemaInterval is how soon a table that somebody else made, or a database that is back, is noticed.
	schemaInterval = 10 * time.Second

	inputSchema = `{"type":"object","properties":{"sql":{"type":"string","description":"One SQL statement."}},
		"required":["sql"],"additionalProperties":false}`
)

var (
	productNames = map[sqlconn.Dialect]string{sqlconn.SQLite: "SQLite", sqlconn.Postgres: "PostgreSQL", sqlconn.MySQL: "MySQL"}

	mayChangeSchema = lazy.MustCompile(`(?is)\b(create|alter|drop|rename|call|do|import|select\b.*\binto)\b`)
	lockingClause   = lazy.MustCompile(`(?i)\bfor\s+(update|share|no\s+key|key)\b`)
	functionCall    = lazy.MustCompile(`(\.?)["\x60]?([\pL\pN_$]+)["\x60]?\s*\(`)
	// Each of these would succeed and then be forgotten, which would mislead an agent that relies on it.
	sessionStatement = lazy.MustCompile(`(?i)^(?:\s|--.*\n|/\*[^*]*\*/)*(begin|start|commit|end|rollback|savepoint|release|set|use)\b`)
)

// A Database is a [tool.Upstream].
type Database struct {
	db       *sqlconn.DB
	reader   *sqldb.Source
	limits   sqlconn.Limits
	timeout  time.Duration
	changed  func()
	readOnly bool

	reading sync.Mutex // keeps an older schema from replacing a newer one, and guards caught
	// caught holds the functions of statements that passed for reads, and that the database saw write.
	caught []sql.Function
	state  atomic.Pointer[state]
	stop   func()
	done   sync.WaitGroup
}

type state struct {
	tool   tool.Tool
	schema sql.Schema // what the tool's catalog was made from
	err    error
	tried  bool
}

// Open starts to follow a database's schema. It calls changed after the first attempt to read it, and
// whenever it differs.
func Open(name string, spec tool.SQLSpec, dir string, changed func()) (*Database, error) {
	access, use := sqlconn.ReadWrite, "Each statement commits on its own."
	if spec.ReadOnly {
		access, use = sqlconn.ReadOnly, "The database is read-only."
	}
	db, err := sqlconn.Open(spec.DSN, dir, access)
	if err != nil {
		return nil, err
	}
	description := fmt.Sprintf("Run one SQL statement on the %s database (%s). %s %s", name, productNames[db.Dialect()], use, spec.Description)
	tool := tool.NewTool("query", strings.TrimSpace(description), inputSchema, spec.ReadOnly)
	tool.Dialect = string(db.Dialect())

	ctx, stop := context.WithCancel(context.Background())
	d := &Database{
		db: db, reader: sqldb.Over(db), readOnly: spec.ReadOnly, changed: changed, stop: stop, timeout: spec.Timeout.Or(defaultTimeout),
		limits: sqlconn.Limits{Rows: cmp.Or(spec.MaxRows, defaultRows), Bytes: cmp.Or(spec.MaxBytes, defaultBytes)},
	}
	d.state.Store(&state{tool: tool, err: errors.New("still connecting")})
	d.done.Go(func() {
		for ctx.Err() == nil {
			d.readSchema(ctx)
			duration.Sleep(ctx, schemaInterval)
		}
	})
	return d, nil
}

// readSchema brings the tool's catalog up to date. The functions in caught count as writers from now on.
func (d *Database) readSchema(ctx context.Context, caught ...string) {
	d.reading.Lock()
	defer d.reading.Unlock()
	ctx, cancel := context.WithTimeout(ctx, defaultTimeout)
	defer cancel()
	schema, err := d.db.Schema(ctx)
	for _, name := range caught {
		d.caught = append(d.caught, sql.Function{Name: name, Volatile: true})
	}
	schema.Functions = append(schema.Functions, d.caught...)
	last := d.state.Load()
	next := &state{last.tool, last.schema, err, true}
	differs := err == nil && !reflect.DeepEqual(schema, last.schema)
	if differs {
		next.schema, next.tool.Catalog = schema, schema.Catalog(next.tool.Dialect)
	}
	d.state.Store(next)
	if !last.tried || differs {
		d.changed()
	}
}

// Tools implements [tool.Upstream].
func (d *Database) Tools() []tool.Tool { return []tool.Tool{d.state.Load().tool} }

// Reader returns the database as a source, whose statements cannot write.
func (d *Database) Reader() *sqldb.Source { return d.reader }

// Health implements [tool.Upstream].
func (d *Database) Health() error { return d.state.Load().err }

// Close implements [tool.Upstream].
func (d *Database) Close() {
	d.stop()
	d.done.Wait()
	d.db.Close()
}

// Call implements [tool.Upstream].
func (d *Database) Call(ctx context.Context, _ string, arguments jsontext.Value) tool.Result {
	var in struct {
		SQL string `json:"sql"`
	}
	if err := json.Unmarshal(arguments, &in, json.RejectUnknownMembers(true)); err != nil || strings.TrimSpace(in.SQL) == "" {
		return tool.Failed(`the arguments must be {"sql": "one statement"}`)
	}
	if word := sessionStatement().FindStringSubmatch(in.SQL); word != nil {
		return tool.Failed("%s is not run: each call is a single statement in a session and transaction of its own", strings.ToUpper(word[1]))
	}

	limited, cancel := context.WithTimeoutCause(ctx, d.timeout, fmt.Errorf("it ran for more than %v", d.timeout))
	defer cancel()
	result, err := d.run(limited, in.SQL)
	switch {
	case errors.Is(err, sqlconn.ErrInDoubt):
		return tool.Lost(err)
	case err != nil:
		return tool.Failed("%v", err)
	case len(result.Columns) > 0:
		return tool.Result{Status: evidence.ExecutionOK, Output: mcpwire.Encode(struct {
			Columns   []string           `json:"columns"`
			Rows      [][]jsontext.Value `json:"rows"`
			Truncated bool               `json:"truncated"`
		}{result.Columns, result.Rows, result.Truncated})}
	case mayChangeSchema().MatchString(in.SQL):
		d.reader.Forget()
		d.readSchema(context.WithoutCancel(ctx))
	}
	return tool.Result{Status: evidence.ExecutionOK, Output: mcpwire.Encode(map[string]int64{"rows_affected": result.Affected})}
}

// run runs a statement as what it was checked as. The database holds a read to writing nothing, so it
// is safe to stop at the limits and to repeat. Anything else runs to its end and commits.
func (d *Database) run(ctx context.Context, statement string) (sqlconn.Result, error) {
	if d.readOnly || !d.isRead(statement) {
		return d.db.Query(ctx, d.limits, statement)
	}
	result, err := d.db.Read(ctx, d.limits, statement)
	if !errors.Is(err, sqlconn.ErrReadOnly) {
		return result, err
	}
	// The catalog is out of date, or a function hides what it does, or the statement only locks rows.
	d.readSchema(ctx)
	if d.isRead(statement) && !lockingClause().MatchString(statement) {
		d.readSchema(ctx, d.storedFunctions(statement)...)
	}
	if !d.isRead(statement) || d.Health() != nil {
		return result, errors.New("the statement was checked as a read, but it writes, so it was not run; send it again to have it checked as a write")
	}
	return d.db.Query(ctx, d.limits, statement)
}

func (d *Database) isRead(statement string) bool {
	tool := d.state.Load().tool
	found, err := sql.Parse(statement, tool.Dialect, tool.Catalog)
	return err == nil && !slices.ContainsFunc(found, func(s sql.Statement) bool { return s.Writes || s.Opaque })
}

// storedFunctions returns the functions that a statement calls, and that the schema has or that
// belong to another schema.
func (d *Database) storedFunctions(statement string) (names []string) {
	known := d.state.Load().schema.Functions
	for _, call := range functionCall().FindAllStringSubmatch(statement, -1) {
		qualified, name := call[1] != "", call[2]
		if qualified || slices.ContainsFunc(known, func(f sql.Function) bool { return strings.EqualFold(f.Name, name) }) {
			names = append(names, name)
		}
	}
	return names
}

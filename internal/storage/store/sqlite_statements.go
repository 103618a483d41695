package store

import (
	"context"
	"database/sql/driver"
	"strings"
)

// A keepingConnector opens SQLite connections that compile a statement only once, if it is of a [Tx]
// or of River.
//
// River polls for jobs and completes them on the one connection that decisions wait for. It prepares
// nothing, and its queries are so long that compiling them takes most of their time. A [Tx] could use
// a [sql.Stmt], but that is bound anew in each transaction, and starts a goroutine for each query.
type keepingConnector struct{ driver.Connector }

func (c keepingConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &keepingConn{conn.(sqliteConn), map[string]driver.Stmt{}}, nil
}

// sqliteConn is what database/sql uses of a SQLite connection.
type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.SessionResetter
	driver.Validator
}

type keepingConn struct {
	sqliteConn
	prepared map[string]driver.Stmt
}

// keepStatement is the context of the queries of a [Tx].
var keepStatement = context.WithValue(context.Background(), begun{}, true)

// keep returns a query compiled. Neither a [Tx] nor River runs a query before it has read the rows of
// the last to the end, so one statement for each is enough.
func (c *keepingConn) keep(query string) (driver.Stmt, error) {
	if statement, known := c.prepared[query]; known {
		return statement, nil
	}
	if len(c.prepared) == maxPrepared {
		c.forget()
	}
	statement, err := c.Prepare(strings.TrimSpace(query)) // trailing space would make it a script, compiled each time
	if err == nil {
		c.prepared[query] = statement
	}
	return statement, err
}

// QueryContext knows River's queries by the comment that starts them.
func (c *keepingConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if ctx != keepStatement && !strings.HasPrefix(query, "-- name: ") {
		return c.sqliteConn.QueryContext(ctx, query, args)
	}
	statement, err := c.keep(query)
	if err != nil {
		return nil, err
	}
	return statement.(driver.StmtQueryContext).QueryContext(ctx, args)
}

func (c *keepingConn) execAll(all []statement) error {
	var args []driver.NamedValue
	for _, s := range all {
		args = args[:0]
		for i, arg := range s.args {
			value, err := driver.DefaultParameterConverter.ConvertValue(arg)
			if err != nil {
				return err
			}
			args = append(args, driver.NamedValue{Ordinal: i + 1, Value: value})
		}
		statement, err := c.keep(s.query)
		if err != nil {
			return err
		}
		if _, err := statement.(driver.StmtExecContext).ExecContext(context.Background(), args); err != nil {
			return err
		}
	}
	return nil
}

func (c *keepingConn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	if ctx.Value(begun{}) != nil {
		return borrowedTx{}, nil
	}
	return c.sqliteConn.BeginTx(ctx, options)
}

func (c *keepingConn) rollback(context.Context) error {
	return c.execAll([]statement{{query: "ROLLBACK"}})
}

func (c *keepingConn) forget() {
	for _, statement := range c.prepared {
		statement.Close()
	}
	clear(c.prepared)
}

func (c *keepingConn) Close() error {
	c.forget()
	return c.sqliteConn.Close()
}

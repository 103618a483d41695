package sqlconn

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/go-sql-driver/mysql"

	"github.com/deed/deed/internal/base/duration"
)

// mysqlServer uses a connection for one statement, since the driver cannot reset a session.
type mysqlServer struct {
	pool   *sql.DB
	killer *sql.DB // apart, so that a full pool cannot keep a statement from being stopped
	bits   bitColumns
}

func openMySQL(u *url.URL) (engine, error) {
	config, err := mysql.ParseDSN("/?" + u.Query().Encode())
	if err != nil {
		return nil, err
	}
	config.Net, config.Addr = "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306"))
	config.User, config.DBName = u.User.Username(), strings.TrimPrefix(u.Path, "/")
	config.Passwd, _ = u.User.Password()
	config.Timeout = cmp.Or(config.Timeout, connectTimeout)
	config.MultiStatements, config.ParseTime, config.AllowAllFiles = false, false, false
	config.Logger = &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	s := &mysqlServer{pool: sql.OpenDB(connector), killer: sql.OpenDB(connector)}
	s.pool.SetMaxOpenConns(maxConnections)
	s.pool.SetMaxIdleConns(0)
	s.killer.SetMaxIdleConns(0)
	return s, nil
}

func (s *mysqlServer) close() {
	s.pool.Close()
	s.killer.Close()
}

func (s *mysqlServer) query(ctx context.Context, access Access, out *collector, statement string, args []any) error {
	conn, err := s.pool.Conn(ctx) // unlike the pool, a Conn never sends a statement again
	if err != nil {
		return err
	}
	defer conn.Close()
	// A server's own defaults could leave a write uncommitted, or cut a result without saying so.
	_, err = conn.ExecContext(ctx, "SET SESSION autocommit = 1, sql_select_limit = 18446744073709551615")
	if err != nil {
		return err
	}
	if access == ReadOnly {
		if _, err := conn.ExecContext(ctx, "SET SESSION TRANSACTION READ ONLY"); err != nil {
			return err
		}
	}
	args, err = s.bits.bind(ctx, conn, statement, args)
	if err != nil {
		return err
	}
	var id uint64
	if err := conn.QueryRowContext(ctx, "SELECT CONNECTION_ID()").Scan(&id); err != nil {
		return err
	}

	// Hanging up would leave the statement running, so ask the server to stop it first.
	patient, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	defer context.AfterFunc(ctx, func() {
		time.AfterFunc(cancelGrace, hangUp)
		for running := true; running; running = duration.Sleep(patient, cancelGrace/10) { // a kill before the statement starts is lost
			_, _ = s.killer.ExecContext(patient, fmt.Sprintf("KILL QUERY %d", id))
		}
	})()

	if access == ReadOnly {
		return mysqlError(collectMySQL(patient, conn, access, out, statement, args))
	}
	return writeMySQL(patient, conn, out, statement, args)
}

var (
	changesRows = beginsWith(`insert|replace|update|delete|load|with`)
	// A program's statements commit one by one. MariaDB also runs its control flow outside a procedure.
	runsProgram = beginsWith(`call|execute|if|case|loop|while|repeat|for|declare`)
)

// writeMySQL runs a statement that may write, and finds out whether a failure has left anything behind.
func writeMySQL(ctx context.Context, conn *sql.Conn, out *collector, statement string, args []any) error {
	// Only the rollback of a transaction says that a table could not be rolled back.
	inTransaction := changesRows().MatchString(statement)
	if inTransaction {
		if _, err := conn.ExecContext(ctx, "START TRANSACTION"); err != nil {
			return err
		}
	}
	err := mysqlError(collectMySQL(ctx, conn, ReadWrite, out, statement, args))
	switch {
	case err == nil:
		if _, err := conn.ExecContext(ctx, "COMMIT"); err != nil { // a procedure too may have left a transaction open
			return inDoubt(err)
		}
	case errors.Is(err, ErrInDoubt):
	case inTransaction && !rollBack(ctx, conn):
		return partlyDone(err, "a table without transactions may keep the rows that were changed before that")
	case runsProgram().MatchString(statement) && triedToWrite(ctx, conn):
		return partlyDone(err, mayHaveCommitted)
	}
	return err
}

// rollBack reports whether all that the transaction did is undone.
func rollBack(ctx context.Context, conn *sql.Conn) bool {
	if _, err := conn.ExecContext(ctx, "ROLLBACK"); err != nil {
		return false
	}
	const incompleteRollback = 1196
	rows, err := conn.QueryContext(ctx, "SHOW WARNINGS")
	if err != nil {
		return false
	}
	defer rows.Close()
	for rows.Next() {
		var level, message string
		var code int
		if rows.Scan(&level, &code, &message) != nil || code == incompleteRollback {
			return false
		}
	}
	return rows.Err() == nil
}

// triedToWrite reports whether the session, which serves one statement, may have changed a row.
func triedToWrite(ctx context.Context, conn *sql.Conn) bool {
	const counters = `SHOW SESSION STATUS WHERE Variable_name IN ('Handler_write', 'Handler_update', 'Handler_delete') AND Value <> '0'`
	var name, value string
	return !errors.Is(conn.QueryRowContext(ctx, counters).Scan(&name, &value), sql.ErrNoRows)
}

func mysqlError(err error) error {
	const serverShutdown, readOnlyTransaction, connectionKilled = 1053, 1792, 1927
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	switch {
	case err == nil:
		return nil
	case !ok || refusal.Number == serverShutdown || refusal.Number == connectionKilled:
		return inDoubt(err)
	case refusal.Number == readOnlyTransaction:
		return reworded{ErrReadOnly, err.Error()}
	}
	return err
}

// sendMySQL prepares a read if the server can, because the answer to a statement sent as text rounds
// a FLOAT to six digits. Closing the connection frees what was prepared.
func sendMySQL(ctx context.Context, conn *sql.Conn, access Access, statement string, args []any) (*sql.Rows, error) {
	if access == ReadOnly && len(args) == 0 {
		prepared, err := conn.PrepareContext(ctx, statement)
		if err == nil {
			return prepared.QueryContext(ctx)
		}
	}
	return conn.QueryContext(ctx, statement, args...)
}

func collectMySQL(ctx context.Context, conn *sql.Conn, access Access, out *collector, statement string, args []any) error {
	rows, err := sendMySQL(ctx, conn, access, statement, args)
	if err != nil {
		return err
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	values, targets := make([]any, len(types)), make([]any, len(types))
	for i, t := range types {
		out.Columns, targets[i] = append(out.Columns, t.Name()), &values[i]
	}
	out.Choices = choicesAmong(types)
	value := func(i int) jsontext.Value {
		if bits, ok := values[i].([]byte); ok && types[i].DatabaseTypeName() == "BIT" {
			return bitValue(rows, i, bits)
		}
		return mysqlValue(types[i].DatabaseTypeName(), values[i])
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		if !out.add(value) {
			break
		}
	}
	if err := cmp.Or(rows.Err(), rows.Close()); err != nil || len(types) > 0 {
		return err
	}
	if conn.QueryRowContext(ctx, "SELECT GREATEST(ROW_COUNT(), 0)").Scan(&out.Affected) != nil {
		return errors.New("it ran the statement, and then did not say how many rows that changed") // which is no refusal
	}
	return nil
}

func mysqlValue(typeName string, value any) jsontext.Value {
	switch v := value.(type) {
	case nil:
		return null
	case float32:
		return float(float64(v), 32)
	case float64:
		return float(v, 64)
	case []byte:
		switch {
		case strings.HasSuffix(typeName, "BLOB"), strings.HasSuffix(typeName, "BINARY"), typeName == "GEOMETRY":
			return binary(v)
		case strings.HasSuffix(typeName, "INT"), strings.HasSuffix(typeName, "DECIMAL"):
			return literal(withoutZeroFill(v))
		case typeName == "JSON":
			return literal(v)
		case typeName == "CHAR":
			return text(bytes.TrimRight(v, " "))
		}
		return text(v)
	}
	return literal(fmt.Append(nil, value))
}

// withoutZeroFill turns the 0012.50 of a ZEROFILL column into 12.50.
func withoutZeroFill(number []byte) []byte {
	for len(number) > 1 && number[0] == '0' && number[1] != '.' {
		number = number[1:]
	}
	return number
}

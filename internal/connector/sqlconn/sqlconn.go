// Package sqlconn runs statements on the databases that a config names, and returns exact JSON values.
//
// A statement is sent once and never repeated. It leaves nothing behind for the next one: no
// transaction, setting or temporary table.
package sqlconn

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/deed/deed/internal/base/lazy"
)

// A Dialect is a kind of database.
type Dialect string

// The dialects, under the names that footprints use.
const (
	SQLite   Dialect = "sqlite"
	Postgres Dialect = "postgres"
	MySQL    Dialect = "mysql"
)

// Access says whether statements may write.
type Access int

// ReadOnly is enforced by the database, whatever the account may do.
const (
	ReadOnly Access = iota
	ReadWrite
)

// ErrInDoubt marks a statement that may have taken effect: it was not answered, or it failed after
// doing what may not have been undone.
var ErrInDoubt = errors.New("the database did not answer")

// ErrReadOnly marks a statement that the database refused because it was to be a read, and would write.
var ErrReadOnly = errors.New("the statement is not a read")

// A Decimal is an argument that is a number, in JSON's notation.
type Decimal string

const (
	maxConnections = 16
	connectTimeout = 10 * time.Second
	// cancelGrace is how long a server gets to confirm that it stopped a statement.
	cancelGrace = 2 * time.Second
)

// A DB is safe for concurrent use.
type DB struct {
	engine   engine
	dialect  Dialect
	access   Access
	password string
}

// An engine runs one statement, and stops it when ctx ends.
type engine interface {
	query(ctx context.Context, access Access, out *collector, statement string, args []any) error
	close()
}

// DialectOf checks a DSN without connecting: sqlite:PATH, postgres://… or mysql://….
func DialectOf(dsn string) (Dialect, error) {
	db, err := Open(dsn, "", ReadOnly)
	if err != nil {
		return "", err
	}
	db.Close()
	return db.dialect, nil
}

// Open prepares to use a database. It connects only when a statement is run, so a database may be
// away at first, and a SQLite file may be replaced. A relative SQLite path starts in dir.
func Open(dsn, dir string, access Access) (*DB, error) {
	scheme, rest, _ := strings.Cut(dsn, ":")
	db := &DB{access: access}
	var err error
	switch scheme {
	case "sqlite":
		db.dialect = SQLite
		db.engine, err = openSQLite(strings.TrimPrefix(rest, "//"), dir, access)
	case "postgres", "postgresql", "mysql", "mariadb":
		u, parseErr := url.Parse(dsn)
		if parseErr != nil || u.Opaque != "" { // the parser's error would quote the password
			return nil, fmt.Errorf("dsn is not a URL: write %s://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded", scheme)
		}
		db.password, _ = u.User.Password()
		if db.password == "" {
			db.password = u.Query().Get("password")
		}
		if strings.HasPrefix(scheme, "postgres") {
			db.dialect = Postgres
			db.engine, err = openPostgres(dsn)
		} else {
			db.dialect = MySQL
			db.engine, err = openMySQL(u)
		}
	default:
		return nil, errors.New("dsn must start with sqlite:, postgres:// or mysql://")
	}
	if err != nil {
		return nil, db.redact(err)
	}
	return db, nil
}

// Dialect returns the kind of database.
func (db *DB) Dialect() Dialect { return db.dialect }

// Close releases the connections.
func (db *DB) Close() { db.engine.close() }

// Query runs a single statement. Placeholders are the dialect's own: $1 in PostgreSQL, otherwise ?.
// An argument is nil, a bool, an int64, a float64, a string or a [Decimal].
//
// A statement that succeeds has committed: where it may write, it runs to its end, and the limits cut
// only its output. Unless the error is ErrInDoubt, a statement that fails has had no effect.
func (db *DB) Query(ctx context.Context, limits Limits, statement string, args ...any) (Result, error) {
	return db.query(ctx, db.access, limits, statement, args)
}

// Read is like Query, but has the database refuse any write, with ErrReadOnly. So it can stop the
// statement at the limits.
func (db *DB) Read(ctx context.Context, limits Limits, statement string, args ...any) (Result, error) {
	return db.query(ctx, ReadOnly, limits, statement, args)
}

func (db *DB) query(ctx context.Context, access Access, limits Limits, statement string, args []any) (Result, error) {
	if strings.ContainsRune(statement, 0) {
		return Result{}, errors.New("the statement contains a NUL character")
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	out := newCollector(limits, nil)
	if access == ReadOnly {
		out.stop = stop
	}
	err := db.engine.query(running, access, out, statement, args)
	switch {
	case err == nil || out.abandoned:
		return out.Result, nil
	case ctx.Err() != nil && !errors.Is(err, ErrInDoubt):
		return Result{}, fmt.Errorf("the statement was stopped: %w", context.Cause(ctx))
	}
	return Result{}, db.redact(err)
}

// Ping reports whether the database can be read.
func (db *DB) Ping(ctx context.Context) error {
	statement := "SELECT 1"
	if db.dialect == SQLite {
		statement = "SELECT count(*) FROM sqlite_schema"
	}
	_, err := db.Read(ctx, Limits{}, statement)
	return err
}

func (db *DB) redact(err error) error {
	if db.password == "" || !strings.Contains(err.Error(), db.password) {
		return err
	}
	return reworded{err, strings.ReplaceAll(err.Error(), db.password, "***")}
}

// A reworded error is its cause to errors.Is, and has a text of its own.
type reworded struct {
	cause error
	text  string
}

func (r reworded) Error() string        { return r.text }
func (r reworded) Is(target error) bool { return errors.Is(r.cause, target) }

// partlyDone marks the failure of a statement that is not undone as a whole.
func partlyDone(err error, why string) error {
	return reworded{ErrInDoubt, fmt.Sprintf("%v; %s", err, why)}
}

const mayHaveCommitted = "a procedure can commit part of its work before it fails"

// beginsWith matches the statements whose first word is one of some, which are separated by bars.
func beginsWith(words string) lazy.Regexp {
	return lazy.MustCompile(`(?is)^(?:\s|(?:--|#)[^\n]*\n|/\*.*?\*/)*(` + words + `)\b`)
}

func inDoubt(err error) error { return fmt.Errorf("%w: %w", ErrInDoubt, err) }

package sqlconn

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/sqlc-dev/meyer/lexer"
	"github.com/sqlc-dev/meyer/token"
	"modernc.org/libc"
	_ "modernc.org/sqlite" // sets the library up for this platform
	lib "modernc.org/sqlite/lib"
)

const (
	sqliteBusyWait = 5 * time.Second
	sqliteMaxValue = 256 << 20
	sqliteCopy     = ^uintptr(0) // SQLITE_TRANSIENT
	pointerSize    = 8
)

// sqliteFile opens its file anew for each statement, and so notices when it is replaced.
//
// It calls the library directly, because the database/sql driver rewrites the text of date columns,
// runs whole scripts, and cannot interrupt a statement after its first row.
type sqliteFile struct {
	path  string
	flags int32
	slots chan struct{}
}

func openSQLite(path, dir string, access Access) (engine, error) {
	if path == "" || path == ":memory:" {
		return nil, errors.New("dsn needs the path of a database file, as in sqlite:shop.db")
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	path, err := filepath.Abs(path)
	flags := int32(lib.SQLITE_OPEN_READONLY)
	if access == ReadWrite {
		flags = lib.SQLITE_OPEN_READWRITE
	}
	return &sqliteFile{path, flags | lib.SQLITE_OPEN_NOMUTEX, make(chan struct{}, maxConnections)}, err
}

func (f *sqliteFile) close() {}

func (f *sqliteFile) query(ctx context.Context, access Access, out *collector, statement string, args []any) error {
	select {
	case f.slots <- struct{}{}:
		defer func() { <-f.slots }()
	case <-ctx.Done():
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if _, err := os.Stat(f.path); err != nil {
		return fmt.Errorf("open database: %w", err)
	}
	c := sqliteConn{tls: libc.NewTLS()}
	defer c.close()
	if err := c.open(f.path, f.flags); err != nil {
		return fmt.Errorf("open %s: %w", f.path, err)
	}
	defer c.watch(ctx)()
	if err := c.confine(statement); err != nil {
		return err
	}
	if err := c.enable(lib.SQLITE_DBCONFIG_ENABLE_FKEY); err != nil {
		return err
	}
	if err := c.prepare(statement); err != nil {
		return err
	}
	writable := f.flags&lib.SQLITE_OPEN_READWRITE != 0
	if access == ReadOnly && writable && lib.Xsqlite3_stmt_readonly(c.tls, c.stmt) == 0 {
		return ErrReadOnly
	}
	if err := c.bind(args); err != nil {
		return err
	}
	return c.run(out)
}

// A sqliteConn serves one statement.
type sqliteConn struct {
	tls      *libc.TLS
	db, stmt uintptr
}

func (c *sqliteConn) close() {
	lib.Xsqlite3_finalize(c.tls, c.stmt)
	lib.Xsqlite3_close_v2(c.tls, c.db)
	c.tls.Close()
}

func (c *sqliteConn) check(code int32) error {
	if code == lib.SQLITE_OK {
		return nil
	}
	return errors.New(libc.GoString(lib.Xsqlite3_errmsg(c.tls, c.db)))
}

// withString lends use a C copy of s, and checks the code that it returns.
func (c *sqliteConn) withString(s string, use func(uintptr) int32) error {
	p, err := libc.CString(s)
	if err != nil {
		return err
	}
	defer libc.Xfree(c.tls, p)
	return c.check(use(p))
}

func (c *sqliteConn) open(path string, flags int32) error {
	handle := c.tls.Alloc(pointerSize)
	defer c.tls.Free(pointerSize)
	return c.withString(path, func(name uintptr) int32 {
		code := lib.Xsqlite3_open_v2(c.tls, name, handle, flags, 0)
		c.db = libc.AtomicLoadPUintptr(handle)
		return code
	})
}

// watch interrupts the statement once ctx ends, until the returned function is called.
func (c *sqliteConn) watch(ctx context.Context) (stop func()) {
	wait := sqliteBusyWait
	if deadline, ok := ctx.Deadline(); ok {
		wait = min(wait, time.Until(deadline))
	}
	lib.Xsqlite3_busy_timeout(c.tls, c.db, int32(wait.Milliseconds()))

	finished, gone := make(chan struct{}), make(chan struct{})
	unwatch := context.AfterFunc(ctx, func() {
		defer close(gone)
		tls := libc.NewTLS()
		defer tls.Close()
		for { // SQLite forgets an interrupt that comes before the statement starts
			lib.Xsqlite3_interrupt(tls, c.db)
			select {
			case <-finished:
				return
			case <-time.After(10 * time.Millisecond):
			}
		}
	})
	return func() {
		close(finished)
		if !unwatch() {
			<-gone
		}
	}
}

// confine keeps a statement to its own file, and away from the settings of the whole process, which
// Deed's ledger shares.
func (c *sqliteConn) confine(statement string) error {
	tokens := lexer.Lex(statement)
	has := func(kind token.Kind) bool {
		return slices.ContainsFunc(tokens, func(t token.Token) bool { return t.Kind == kind })
	}
	if has(token.PRAGMA) {
		if lower := strings.ToLower(statement); strings.Contains(lower, "_heap_limit") || strings.Contains(lower, "_store_directory") {
			return errors.New("this pragma would reach beyond the database")
		}
	}
	if tokens[0].Kind != token.VACUUM || has(token.INTO) { // a plain VACUUM attaches a scratch file
		lib.Xsqlite3_limit(c.tls, c.db, lib.SQLITE_LIMIT_ATTACHED, 0)
	}
	lib.Xsqlite3_limit(c.tls, c.db, lib.SQLITE_LIMIT_LENGTH, sqliteMaxValue)
	return c.enable(lib.SQLITE_DBCONFIG_DEFENSIVE)
}

func (c *sqliteConn) enable(option int32) error {
	on := libc.NewVaList(int32(1), uintptr(0))
	defer libc.Xfree(c.tls, on)
	return c.check(lib.Xsqlite3_db_config(c.tls, c.db, option, on))
}

func (c *sqliteConn) prepare(statement string) error {
	handle := c.tls.Alloc(2 * pointerSize)
	defer c.tls.Free(2 * pointerSize)
	var rest string
	err := c.withString(statement, func(source uintptr) int32 {
		code := lib.Xsqlite3_prepare_v2(c.tls, c.db, source, -1, handle, handle+pointerSize)
		c.stmt = libc.AtomicLoadPUintptr(handle)
		if code == lib.SQLITE_OK {
			rest = statement[libc.AtomicLoadPUintptr(handle+pointerSize)-source:]
		}
		return code
	})
	switch {
	case err != nil:
		return err
	case c.stmt == 0:
		return errors.New("the statement is empty")
	case slices.ContainsFunc(lexer.Lex(rest), func(t token.Token) bool { return t.Kind != token.SEMI && t.Kind != token.EOF }):
		return errors.New("only one statement can be run at a time")
	}
	return nil
}

func (c *sqliteConn) bind(args []any) error {
	if want := int(lib.Xsqlite3_bind_parameter_count(c.tls, c.stmt)); want != len(args) {
		return fmt.Errorf("the statement has %d parameters, and %d were given", want, len(args))
	}
	for i, arg := range args {
		if number, ok := arg.(Decimal); ok {
			arg = sqliteNumber(string(number))
		}
		var err error
		switch at := int32(i + 1); v := arg.(type) {
		case nil:
		case bool:
			err = c.check(lib.Xsqlite3_bind_int(c.tls, c.stmt, at, libc.Bool32(v)))
		case int64:
			err = c.check(lib.Xsqlite3_bind_int64(c.tls, c.stmt, at, v))
		case float64:
			err = c.check(lib.Xsqlite3_bind_double(c.tls, c.stmt, at, v))
		case string:
			err = c.withString(v, func(p uintptr) int32 {
				return lib.Xsqlite3_bind_text(c.tls, c.stmt, at, p, int32(len(v)), sqliteCopy)
			})
		default:
			err = fmt.Errorf("cannot bind a %T", arg)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// sqliteNumber returns what SQLite makes of a number written in a statement. Bound as text, a number
// would equal no computed value, and be greater than all of them. Only a whole number too long for
// 64 bits stays text, since such an id can be stored in no other way.
func sqliteNumber(number string) any {
	whole, err := strconv.ParseInt(number, 10, 64)
	if err == nil {
		return whole
	}
	fraction, err := strconv.ParseFloat(number, 64)
	if err != nil || !strings.ContainsAny(number, ".eE") {
		return number
	}
	return fraction
}

func (c *sqliteConn) run(out *collector) error {
	for i := range lib.Xsqlite3_column_count(c.tls, c.stmt) {
		out.Columns = append(out.Columns, libc.GoString(lib.Xsqlite3_column_name(c.tls, c.stmt, i)))
	}
	if out.namesOnly {
		return nil
	}
	for {
		switch code := lib.Xsqlite3_step(c.tls, c.stmt); code {
		case lib.SQLITE_ROW:
			if !out.add(c.value) {
				return nil
			}
		case lib.SQLITE_DONE:
			out.Affected = lib.Xsqlite3_changes64(c.tls, c.db)
			return nil
		default:
			if lib.Xsqlite3_changes64(c.tls, c.db) > 0 { // as after OR FAIL; a statement that is undone counts none
				return partlyDone(c.check(code), "the rows that were changed before that are kept")
			}
			return c.check(code)
		}
	}
}

func (c *sqliteConn) value(column int) jsontext.Value {
	i := int32(column)
	bytes := func(p uintptr) []byte { return libc.GoBytes(p, int(lib.Xsqlite3_column_bytes(c.tls, c.stmt, i))) }
	switch lib.Xsqlite3_column_type(c.tls, c.stmt, i) {
	case lib.SQLITE_INTEGER:
		return strconv.AppendInt(nil, lib.Xsqlite3_column_int64(c.tls, c.stmt, i), 10)
	case lib.SQLITE_FLOAT:
		return float(lib.Xsqlite3_column_double(c.tls, c.stmt, i), 64)
	case lib.SQLITE_TEXT:
		return text(bytes(lib.Xsqlite3_column_text(c.tls, c.stmt, i)))
	case lib.SQLITE_BLOB:
		return binary(bytes(lib.Xsqlite3_column_blob(c.tls, c.stmt, i)))
	}
	return null
}

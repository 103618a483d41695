package sqldb

import (
	"cmp"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/connector/source/driver"
	"github.com/deed/deed/internal/connector/sqlconn"
)

// Address names the database, whichever account reads it.
func (s Spec) Address(dir string) string {
	dialect, _ := sqlconn.DialectOf(s.DSN)
	switch dialect {
	case sqlconn.SQLite:
		return sqliteAddress(s.DSN, dir)
	case sqlconn.Postgres:
		return postgresAddress(s.DSN)
	case sqlconn.MySQL:
		u, _ := url.Parse(s.DSN) // DialectOf has parsed it
		return "mysql://" + driver.HostPort(u.Hostname(), cmp.Or(u.Port(), "3306")) + u.Path
	}
	return ""
}

// sqliteAddress names a file under dir from there, so that it stays the same when the folder moves.
func sqliteAddress(dsn, dir string) string {
	path := strings.TrimPrefix(strings.TrimPrefix(dsn, "sqlite:"), "//")
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	relative, err := filepath.Rel(dir, path)
	if err == nil && filepath.IsLocal(relative) {
		path = relative
	}
	return "sqlite:" + filepath.ToSlash(filepath.Clean(path))
}

var searchPathOption = lazy.MustCompile(`search_path=(\S+)`)

// postgresAddress includes a search path, which decides what table a name stands for.
func postgresAddress(dsn string) string {
	c, err := pgconn.ParseConfig(dsn)
	if err != nil {
		return ""
	}
	schemas := c.RuntimeParams["search_path"]
	if option := searchPathOption().FindStringSubmatch(c.RuntimeParams["options"]); option != nil {
		schemas = cmp.Or(schemas, option[1])
	}
	return fmt.Sprintf("postgres://%s/%s?%s", driver.HostPort(c.Host, fmt.Sprint(c.Port)), cmp.Or(c.Database, c.User), cmp.Or(schemas, "public"))
}

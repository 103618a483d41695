package store

import (
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/riverqueue/river/riverdriver/riversqlite"
	"modernc.org/sqlite"
)

var writerPragmas = []string{
	"journal_mode(WAL)", "synchronous(FULL)",
	"fullfsync(ON)",     // on macOS, a plain fsync stops at the drive's cache
	"secure_delete(ON)", // so that erased text does not stay in free pages
	"cache_size(-16000)",
	"wal_autocheckpoint(8000)", // the same few pages change at every commit, so checkpoint seldom
}

func openSQLite(path string) (*Store, error) {
	_, _ = sqlite.Fdatasync(true) // as durable as fsync, and it leaves out the file's times; macOS and Windows lack it
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// SQLite would make the file readable by all, and gives its journals the same mode. Closing a
	// file drops the process's locks on it, so one that exists is left alone.
	if f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		f.Close()
	} else if !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	file := fileURL(path) + "?_pragma=busy_timeout(15000)"
	connector, err := sqlite.NewConnector(file + "&_txlock=immediate&_pragma=" + strings.Join(writerPragmas, "&_pragma="))
	if err != nil {
		return nil, err
	}
	writer := sql.OpenDB(keepingConnector{connector})
	reader, err := sql.Open("sqlite", file+"&_pragma=query_only(ON)")
	if err != nil {
		return nil, errors.Join(err, writer.Close())
	}
	writers := newPool(writer, 1, true)
	readers := newPool(reader, max(8, 2*runtime.GOMAXPROCS(0)), true)
	return newStore(writers, writers, readers, path, riversqlite.New(writer)), nil
}

func fileURL(path string) string {
	return "file:" + (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()
}

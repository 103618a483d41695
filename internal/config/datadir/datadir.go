// Package datadir opens the folder that holds a server's signing key and, by default, its database.
package datadir

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/deed/deed/internal/base/files"
	"github.com/deed/deed/internal/config"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/storage/store"
)

// Default is the folder used when none is named.
const Default = ".deed"

const (
	keyFile      = "signing.key"
	sqliteFile   = "deed.db"
	databaseFile = "database.url"
	consoleFile  = "console.url"
	mirrorFile   = "checkpoint"
	mirrorNote   = "mirror.path"
	draftFolder  = "restoring"
	lockFile     = "serve.lock"
)

const maxNote = 64 << 10

// ErrNoLedger is wrapped by the error for a folder that has no ledger.
var ErrNoLedger = errors.New("there is no ledger")

// A Dir says where a ledger is.
type Dir struct {
	Path string
	// Database is a postgres:// URL. Empty means the one that the folder was last served with, or
	// else its own SQLite file.
	Database string
}

// KeyPath returns where the signing key is kept.
func (d Dir) KeyPath() string { return filepath.Join(d.Path, keyFile) }

// SQLitePath returns where the folder keeps a SQLite ledger.
func (d Dir) SQLitePath() string { return filepath.Join(d.Path, sqliteFile) }

// Key reads the signing key of an existing folder.
func (d Dir) Key() (*ledger.Key, error) {
	key, err := ledger.LoadKey(d.KeyPath())
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("there is no signing key in %s; name the server's folder with --data, or run deed serve to make one", d.Path)
	}
	return key, err
}

// Exists reports whether the folder has been set up.
func (d Dir) Exists() bool {
	_, err := os.Stat(d.KeyPath())
	return err == nil
}

// Store opens the database of an existing ledger, and upgrades it if need be.
func (d Dir) Store(ctx context.Context) (*store.Store, error) { return d.existing(ctx, store.Open) }

// Inspect opens the database of an existing ledger without writing to it.
func (d Dir) Inspect(ctx context.Context) (*store.Store, error) {
	return d.existing(ctx, store.Inspect)
}

func (d Dir) existing(ctx context.Context, open func(context.Context, string) (*store.Store, error)) (*store.Store, error) {
	location, err := d.location()
	if err != nil {
		return nil, err
	}
	if path, ok := strings.CutPrefix(location, "sqlite:"); ok {
		if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
			return nil, fmt.Errorf("%w in %s; name the server's folder with --data, or its database with --database", ErrNoLedger, d.Path)
		}
	}
	s, err := open(ctx, location)
	if err != nil {
		return nil, err
	}
	key, err := d.Key()
	if err == nil { // an auditor has the database without it, and verifies without indexing
		s.UseKey(key)
	}
	return s, nil
}

func (d Dir) location() (string, error) {
	remembered, err := d.readNote(databaseFile)
	return cmp.Or(d.Database, remembered, "sqlite:"+d.SQLitePath()), err
}

// readNote returns the line in one of the folder's small files, or "" if there is no such file.
func (d Dir) readNote(name string) (string, error) {
	text, err := files.ReadText(filepath.Join(d.Path, name), maxNote)
	if errors.Is(err, os.ErrNotExist) {
		err = nil
	}
	return strings.TrimSpace(string(text)), err
}

// Open opens the ledger for appending, and makes the folder, the key and the database if need be.
// The caller closes the ledger, and then its store.
func (d Dir) Open(ctx context.Context, clock func() time.Time) (*ledger.Ledger, error) {
	if err := d.create(); err != nil {
		return nil, err
	}
	location, err := d.location()
	if err != nil {
		return nil, err
	}
	s, err := store.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	l, err := d.openLedger(ctx, s, clock)
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return l, nil
}

func (d Dir) create() error {
	if _, err := os.Stat(d.Path); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(d.Path, 0o700); err != nil {
		return err
	}
	// The default folder is often inside a repository, where the key must never be committed.
	return os.WriteFile(filepath.Join(d.Path, ".gitignore"), []byte("*\n"), 0o600)
}

func (d Dir) openLedger(ctx context.Context, s *store.Store, clock func() time.Time) (*ledger.Ledger, error) {
	head, err := s.Read(ctx).Head()
	if err != nil {
		return nil, err
	}
	if head.Size == 0 {
		if err := d.checkUnused(); err != nil {
			return nil, err
		}
	}
	if !d.Exists() {
		if head.Size > 0 {
			return nil, fmt.Errorf("the database holds a ledger, but %s is missing; copy it from a server that writes that ledger", d.KeyPath())
		}
		if err := ledger.NewKey().Create(d.KeyPath()); err != nil && !errors.Is(err, os.ErrExist) {
			return nil, err
		}
	}
	key, err := d.Key()
	if err != nil {
		return nil, err
	}
	if head.Size == 0 {
		if err := d.Remember(); err != nil {
			return nil, err
		}
	}
	return ledger.Open(ctx, s, key, clock)
}

// checkUnused refuses to begin a second log under the folder's key, which would look like a fork.
func (d Dir) checkUnused() error {
	own, err := Dir{Path: d.Path}.location()
	if err != nil || d.Database == "" || d.Database == own {
		return err
	}
	path, local := strings.CutPrefix(own, "sqlite:")
	if !local {
		return fmt.Errorf("that database is empty, and %s keeps its ledger in another; leave out --database, or name a new folder with --data", d.Path)
	}
	if _, err := os.Stat(path); err == nil && d.Exists() {
		return fmt.Errorf("that database is empty, and %s keeps its ledger in %s; move it with deed migrate --database URL, or name a new folder with --data", d.Path, sqliteFile)
	}
	return nil
}

// Remember makes the database that was named the folder's own, once it is known to hold its ledger.
func (d Dir) Remember() error {
	own, err := Dir{Path: d.Path}.location()
	if err != nil || d.Database == "" || d.Database == own {
		return err
	}
	return files.Replace(filepath.Join(d.Path, databaseFile), []byte(d.Database+"\n"))
}

var errClaimed = errors.New("another server is using")

// Claim takes the folder for a server, before its database is opened. A SQLite ledger takes one
// server at a time, until release is called or the process ends.
func (d Dir) Claim() (release func(), err error) {
	if err := d.create(); err != nil {
		return nil, err
	}
	location, err := d.location()
	if err != nil || !strings.HasPrefix(location, "sqlite:") {
		return func() {}, err
	}
	lock := flock.New(filepath.Join(d.Path, lockFile))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = fmt.Errorf("%w %s; stop it, name another folder with --data, or share a PostgreSQL database with --database", errClaimed, d.Path)
	}
	return func() { lock.Close() }, err
}

// Mirror returns the file that holds the latest checkpoint.
func (d Dir) Mirror(c *config.Config) string {
	switch path := c.Ledger.Mirror; {
	case path == "":
		return filepath.Join(d.Path, mirrorFile)
	case filepath.IsAbs(path):
		return path
	default:
		return filepath.Join(c.Dir, path)
	}
}

// LastMirror returns the mirror that the folder was last served with, for commands that read no config.
func (d Dir) LastMirror() (string, error) {
	path, err := d.readNote(mirrorNote)
	return cmp.Or(path, filepath.Join(d.Path, mirrorFile)), err
}

// SetLastMirror notes the mirror in use. The folder's own needs no note, so the folder can be moved.
func (d Dir) SetLastMirror(path string) error {
	known, err := d.LastMirror()
	if err != nil || known == path {
		return err
	}
	if path == filepath.Join(d.Path, mirrorFile) {
		return os.Remove(filepath.Join(d.Path, mirrorNote))
	}
	path, err = filepath.Abs(path)
	if err != nil || known == path {
		return err
	}
	return files.Replace(filepath.Join(d.Path, mirrorNote), []byte(path+"\n"))
}

// ConsoleURL returns where the folder's console was last served, or "" if it never was.
func (d Dir) ConsoleURL() (string, error) { return d.readNote(consoleFile) }

// SetConsoleURL notes where the console is served, for the links that are made from the folder.
func (d Dir) SetConsoleURL(url string) error {
	if known, err := d.ConsoleURL(); err != nil || known == url {
		return err
	}
	return files.Replace(filepath.Join(d.Path, consoleFile), []byte(url+"\n"))
}

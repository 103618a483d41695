package datadir

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/deed/deed/internal/base/files"
	"github.com/deed/deed/internal/storage/store"
)

// A Transfer says how a copy of a ledger is followed and checked.
type Transfer struct {
	Progress func(rows, total int64)
	Verify   func(*store.Store) error
	// Recover is for a restore alone. It changes the verified backup into the ledger to go on from.
	Recover func(*store.Store) error
}

func (d Dir) sqlite() Dir { return Dir{Path: d.Path, Database: "sqlite:" + d.SQLitePath()} }

// Backup writes one snapshot of the ledger to a new folder, which appears whole or not at all. The
// folder is laid out as a data folder on SQLite, with the signing key only if withKey is set. A backup
// that fails verification is kept, since a damaged ledger is evidence too.
func (d Dir) Backup(ctx context.Context, path string, withKey bool, t Transfer) error {
	path = filepath.Clean(path)
	if entries, err := os.ReadDir(path); len(entries) > 0 || err != nil && !errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("%s is in the way; name a new folder for the backup", path)
	}
	source, err := d.Inspect(ctx)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(filepath.Dir(path), "."+filepath.Base(path)+"-unfinished-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)

	err = Dir{Path: draft}.fill(ctx, source, t)
	if err == nil {
		err = d.passMirror(Dir{Path: draft})
	}
	if err == nil && withKey {
		err = copyKey(d, Dir{Path: draft}, files.Replace) // a backup disk may have no hard links, which Create needs
	}
	if err != nil {
		return err
	}
	_ = os.Remove(path) // if it is an empty folder
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	if err := (Dir{Path: path}).inspect(ctx, t.Verify); err != nil {
		return fmt.Errorf("the backup %s is written, but it did not verify: %w", path, err)
	}
	return nil
}

// Restore verifies a backup, recovers it and copies it to the folder's database, which must be empty.
// The folder keeps its signing key, and takes the backup's only if it has none.
//
// All of that but the copying is done on a draft. So the backup is only read, whichever release wrote it,
// and the database never holds a revoked key that works or a payload that was erased.
func (d Dir) Restore(ctx context.Context, backup Dir, t Transfer) error {
	if err := d.create(); err != nil {
		return err
	}
	draft := Dir{Path: filepath.Join(d.Path, draftFolder)}
	if err := os.RemoveAll(draft.Path); err != nil { // of a restore that was killed
		return err
	}
	defer os.RemoveAll(draft.Path)
	source, err := draft.openCopy(ctx, backup)
	if err != nil {
		return fmt.Errorf("nothing was restored, because the backup cannot be read: %w", err)
	}
	defer source.Close()
	if err := t.Verify(source); err != nil {
		return fmt.Errorf("nothing was restored, because the backup did not verify: %w", err)
	}
	if err := t.Recover(source); err != nil {
		return fmt.Errorf("nothing was restored: %w", err)
	}
	err = d.fill(ctx, source, t)
	if errors.Is(err, store.ErrNotEmpty) {
		advice := "name an empty database with --database"
		if location, _ := d.location(); strings.HasPrefix(location, "sqlite:") {
			advice = "stop the server and move " + d.SQLitePath() + "* aside, or " + advice
		}
		return fmt.Errorf("the database was left alone, since %w; %s", err, advice)
	}
	if err == nil && !d.Exists() {
		err = copyKey(backup, d, files.Create)
	}
	if err == nil && d.Database != "" {
		err = d.Remember()
	}
	if err == nil {
		err = backup.passMirror(d)
	}
	return err
}

// passMirror tells another folder where the mirror is, if that is outside this one and the other knows of
// none. The note must outlast the data folder, since that is when the mirror is needed.
func (d Dir) passMirror(to Dir) error {
	path, errFrom := d.readNote(mirrorNote)
	known, errTo := to.readNote(mirrorNote)
	if err := errors.Join(errFrom, errTo); err != nil || path == "" || known != "" || !fileExists(path) {
		return err
	}
	return to.SetLastMirror(path)
}

// MirrorFor returns the mirror from which a restore takes what was withdrawn since its backup: the folder's
// own if that is there, or else the one that the backed-up folder was served with.
func (d Dir) MirrorFor(backup Dir) (string, error) {
	own, errOwn := d.LastMirror()
	theirs, errTheirs := backup.readNote(mirrorNote)
	if theirs != "" && !fileExists(own) {
		own = theirs
	}
	return own, errors.Join(errOwn, errTheirs)
}

func fileExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// openCopy makes the folder, copies another's SQLite files into it, and upgrades them if need be.
func (d Dir) openCopy(ctx context.Context, from Dir) (*store.Store, error) {
	if err := d.create(); err != nil {
		return nil, err
	}
	if err := copyFile(from.SQLitePath(), d.SQLitePath()); err != nil {
		return nil, err
	}
	err := copyFile(from.SQLitePath()+"-wal", d.SQLitePath()+"-wal")
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	return d.Store(ctx)
}

func copyFile(from, to string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	return files.Stream(to, func(w io.Writer) error {
		_, err := io.Copy(w, file)
		return err
	})
}

// Migrate moves the folder's SQLite ledger to the PostgreSQL database that d names, and points the
// folder there. The file is retired and emptied before that, so at no moment can the folder append to both. After
// an interruption it is called again.
func (d Dir) Migrate(ctx context.Context, t Transfer) error {
	old := Dir{Path: d.Path}.sqlite()
	if _, err := d.Key(); err != nil { // or Claim would make a folder that was named by mistake
		return err
	}
	if location, err := (Dir{Path: d.Path}).location(); err != nil {
		return err
	} else if location != old.Database {
		return fmt.Errorf("%s keeps its ledger in another database already; to move that, use deed backup and deed backup restore", d.Path)
	}
	release, err := Dir{Path: d.Path}.Claim()
	if errors.Is(err, errClaimed) {
		return fmt.Errorf("stop the server on %s before moving its ledger", d.Path)
	} else if err != nil {
		return err
	}
	defer release()
	source, err := old.Store(ctx) // only now, since it upgrades the file
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := store.Open(ctx, d.Database)
	if err != nil {
		return err
	}
	defer target.Close()

	err = source.Retire(ctx, func() error {
		err := source.CopyTo(ctx, target, t.Progress)
		if errors.Is(err, store.ErrNotEmpty) {
			if !sameHead(ctx, source, target) {
				return fmt.Errorf("the database was left alone, since %w; name an empty one", err)
			}
		} else if err != nil {
			return err
		}
		if err := t.Verify(target); err != nil {
			return fmt.Errorf("the folder stays on SQLite, because the copy did not verify: %w", err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return d.Remember()
}

// sameHead recognises the finished copy of an earlier attempt.
func sameHead(ctx context.Context, a, b *store.Store) bool {
	headA, errA := a.Read(ctx).Head()
	headB, errB := b.Read(ctx).Head()
	return errA == nil && errB == nil && bytes.Equal(headA.Checkpoint, headB.Checkpoint)
}

// fill copies a store to the folder's database.
func (d Dir) fill(ctx context.Context, source *store.Store, t Transfer) error {
	location, err := d.location()
	if err != nil {
		return err
	}
	target, err := store.Open(ctx, location)
	if err != nil {
		return err
	}
	return errors.Join(source.CopyTo(ctx, target, t.Progress), target.Close())
}

func (d Dir) inspect(ctx context.Context, use func(*store.Store) error) error {
	s, err := d.Inspect(ctx)
	if err != nil {
		return err
	}
	return errors.Join(use(s), s.Close())
}

func copyKey(from, to Dir, write func(string, []byte) error) error {
	key, err := os.ReadFile(from.KeyPath())
	if err != nil {
		return err
	}
	return write(to.KeyPath(), key)
}

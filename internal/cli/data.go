package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/deed/deed/internal/config/datadir"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/browse"
	"github.com/deed/deed/internal/service/export"
	"github.com/deed/deed/internal/service/witness"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/storage/store"
	"github.com/deed/deed/internal/storage/vault"
)

// dataFlags are the values of --data and --database.
type dataFlags struct{ path, database string }

func addDataFlags(cmd *cobra.Command) *dataFlags {
	f := new(dataFlags)
	cmd.Flags().StringVar(&f.path, "data", "", "the `DIR` of the signing key and the SQLite ledger (default $DEED_HOME, else "+datadir.Default+")")
	cmd.Flags().StringVar(&f.database, "database", "", "a postgres:// `URL` to keep the ledger at (default $DEED_DATABASE, else where DIR was last served from)")
	return f
}

func (f *dataFlags) dir() datadir.Dir {
	return datadir.Dir{
		Path:     cmp.Or(f.path, os.Getenv("DEED_HOME"), datadir.Default),
		Database: cmp.Or(f.database, os.Getenv("DEED_DATABASE")),
	}
}

// given reports whether the command line itself names a ledger.
func (f *dataFlags) given() bool { return cmp.Or(f.path, f.database) != "" }

// elsewhere reports whether the caller has an API key and no ledger of their own, as an auditor has.
func (f *dataFlags) elsewhere() bool {
	return !f.given() && f.dir().Database == "" && !f.dir().Exists() && os.Getenv("DEED_KEY") != ""
}

// withLedger opens an existing ledger for appending, whether or not a server has it open too.
func (f *dataFlags) withLedger(cmd *cobra.Command, use func(*ledger.Ledger) error) error {
	if _, err := f.dir().Key(); err != nil {
		return err
	}
	// Opening for appending would make tables in a database that was named by mistake.
	if err := f.withStore(cmd, func(*store.Store) error { return nil }); err != nil {
		return err
	}
	return withOpenLedger(cmd.Context(), f.dir(), use)
}

// withMirroredLedger is withLedger for revoking and erasing, which a restore must not undo even if no
// server is running to mirror them.
func (f *dataFlags) withMirroredLedger(cmd *cobra.Command, use func(*ledger.Ledger) error) error {
	mirror, err := f.dir().LastMirror()
	if err != nil {
		return err
	}
	return f.withLedger(cmd, func(l *ledger.Ledger) error {
		used := use(l)
		if err := (witness.Mirror{Path: mirror, Ledger: l}).Update(cmd.Context()); err != nil {
			row(cmd.ErrOrStderr(), "deed: the mirror does not have this change yet: "+err.Error())
		}
		return used
	})
}

// withRestoredLedger is withLedger for a database that may be from before a rotation or an upgrade.
func (f *dataFlags) withRestoredLedger(cmd *cobra.Command, use func(*ledger.Ledger) error) error {
	key, err := f.dir().Key()
	if err != nil {
		return err
	}
	s, err := f.dir().Store(cmd.Context())
	if err != nil {
		return err
	}
	defer s.Close()
	l, err := ledger.Resume(cmd.Context(), s, key, time.Now, auth.Operator.Name)
	if err != nil {
		return err
	}
	defer l.Close()
	return use(l)
}

// withOpenLedger opens a folder's ledger for appending, and makes one if there is none.
func withOpenLedger(ctx context.Context, dir datadir.Dir, use func(*ledger.Ledger) error) error {
	l, err := dir.Open(ctx, time.Now)
	if err != nil {
		return err
	}
	err = use(l)
	l.Close()
	return errors.Join(err, l.Store().Close())
}

// withStore opens an existing ledger's database without writing to it.
func (f *dataFlags) withStore(cmd *cobra.Command, use func(*store.Store) error) error {
	s, err := f.dir().Inspect(cmd.Context())
	if errors.Is(err, datadir.ErrNoLedger) {
		return exitError{exitUsage, err}
	} else if err != nil {
		return err
	}
	return errors.Join(use(s), s.Close())
}

// withReader reads as the operator, whose reveals are recorded like anybody's.
func (f *dataFlags) withReader(cmd *cobra.Command, reveal bool, use func(browse.Reader) error) error {
	operator := auth.Operator
	operator.Reveal = reveal
	return f.withLedger(cmd, func(l *ledger.Ledger) error { return use(browse.New(l, nil, nil).As(cmd.Context(), operator)) })
}

func (f *dataFlags) withExporter(cmd *cobra.Command, use func(*export.Exporter) error) error {
	key, err := f.dir().Key()
	if err != nil {
		return err
	}
	return f.withStore(cmd, func(s *store.Store) error { return use(export.New(s, key, time.Now)) })
}

// A folderVault is the vault of a data folder, for a command that may not need one. It opens the
// ledger at the first use, and makes one only when there is a token to keep.
type folderVault struct {
	dir datadir.Dir

	mu     sync.Mutex
	ledger *ledger.Ledger
	vault  *vault.Vault
}

func (f *dataFlags) vault() *folderVault { return &folderVault{dir: f.dir()} }

func (v *folderVault) open(ctx context.Context) (_ *vault.Vault, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.vault == nil {
		if v.ledger, err = v.dir.Open(ctx, time.Now); err != nil {
			return nil, err
		}
		v.vault = vault.New(v.ledger.Store(), v.ledger.Key())
	}
	return v.vault, nil
}

func (v *folderVault) Get(ctx context.Context, name string) ([]byte, error) {
	if !v.dir.Exists() {
		return nil, nil
	}
	opened, err := v.open(ctx)
	if err != nil {
		return nil, err
	}
	return opened.Get(ctx, name)
}

func (v *folderVault) Change(name string, change func(context.Context, []byte) ([]byte, error)) error {
	opened, err := v.open(context.Background())
	if err != nil {
		return err
	}
	return opened.Change(name, change)
}

func (v *folderVault) close() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.vault != nil {
		v.vault.Close()
		v.ledger.Close()
		_ = v.ledger.Store().Close() // all that was written has been synced
	}
}

package compat_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/deed/deed/internal/config/datadir"
	"github.com/deed/deed/internal/service/ledgercheck"
	"github.com/deed/deed/internal/storage/store"
	"github.com/deed/deed/internal/testing/prooftest"
	"github.com/deed/deed/internal/testing/testdb"
)

func TestOldLedgersMigrateBeforeTheyAreServed(t *testing.T) {
	eachVersion(t, func(t *testing.T, folder string) {
		ctx, stored, dir := t.Context(), filepath.Join(folder, "sqlite"), datadir.Dir{Path: t.TempDir()}
		frozen := unzip(filepath.Join(stored, "deed.db.gz"))
		check(os.WriteFile(dir.SQLitePath(), frozen, 0o600))
		check(os.WriteFile(dir.KeyPath(), read(filepath.Join(stored, "signing.key")), 0o600))
		verify := func(s *store.Store) error {
			_, err := ledgercheck.Verify(ctx, s, ledgercheck.Options{
				Keys: readManifest(stored).keys(), Since: map[string][]byte{"the frozen checkpoint": read(filepath.Join(stored, "checkpoint"))},
			})
			return err
		}
		moving := datadir.Dir{Path: dir.Path, Database: testdb.Postgres(t).URL}
		transfer := datadir.Transfer{Progress: func(int64, int64) {}, Verify: verify}

		release := prooftest.Must(dir.Claim()) // as a server does
		if err := moving.Migrate(ctx, transfer); err == nil || !bytes.Equal(read(dir.SQLitePath()), frozen) {
			t.Errorf("the file of a running server was not left alone: %v", err)
		}
		release()

		if err := moving.Migrate(ctx, transfer); err != nil {
			t.Fatal(err)
		}
		moved := prooftest.Must(dir.Inspect(ctx))
		defer moved.Close()
		if err := verify(moved); err != nil || !moved.Shared() {
			t.Errorf("the folder does not have its ledger on PostgreSQL: %v", err)
		}
	})
}

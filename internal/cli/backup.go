package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/config/datadir"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/ledgercheck"
	"github.com/deed/deed/internal/service/witness"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/storage/store"
)

func backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup DIR",
		Short: "Copy the ledger to a new folder, while the server runs",
		Long: `Copy one moment of the ledger, on SQLite or PostgreSQL, to a new folder, and verify the copy.

The backup holds every payload. It does not hold the signing key unless --with-key is given. A
restore needs that key, and whoever has it can forge the ledger, so keep a copy of it apart.`,
		Example: "  deed backup /backups/deed-$(date +%F)\n  deed backup restore /backups/deed-2026-03-03",
		Args:    cobra.ExactArgs(1),
	}
	data := addDataFlags(cmd)
	withKey := cmd.Flags().Bool("with-key", false, "put the signing key in the backup too")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		events, err := transfer(cmd, data.dir(), func(t datadir.Transfer) error { return data.dir().Backup(cmd.Context(), args[0], *withKey, t) })
		if err != nil {
			return err
		}
		rowf(cmd.OutOrStdout(), "backed up and verified %s in %s", events, args[0])
		if *withKey {
			row(cmd.ErrOrStderr(), "The backup holds the signing key. Whoever can read it can forge the ledger.")
		} else {
			rowf(cmd.ErrOrStderr(), "The signing key is not in the backup, and a restore needs it. Keep a copy of %s apart.", data.dir().KeyPath())
		}
		return nil
	}
	cmd.AddCommand(restoreBackupCommand())
	return cmd
}

func restoreBackupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore DIR",
		Short: "Verify a backup, and copy it to an empty database",
		Long: `Verify a backup and copy it to the data folder's database, which may be of either kind but must be
empty. The signing key must be in the data folder, or else in the backup. The present key restores a
backup from before any rotation.

Every hold is ended, so that no approval is used twice. The revocations and erasures that are kept beside
the mirrored checkpoint are made again. The backup knows where ledger.mirror put that, so they outlast
the data folder.

If the data folder has seen more events than the backup holds, the server will not start until
'deed ledger accept-rollback' has put the loss on record.`,
		Example: "  deed backup restore /backups/deed-2026-03-03 --data /var/lib/deed",
		Args:    cobra.ExactArgs(1),
	}
	data := addDataFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		backup, keyHolder := datadir.Dir{Path: args[0]}, data.dir()
		if _, err := os.Stat(backup.SQLitePath()); err != nil {
			return fmt.Errorf("%s is not a folder that deed backup wrote: %w", backup.Path, err)
		}
		if !keyHolder.Exists() {
			keyHolder = backup
		}
		if !keyHolder.Exists() {
			return fmt.Errorf("the backup has no signing key; put your copy of it at %s first", data.dir().KeyPath())
		}
		key, err := keyHolder.Key()
		if err != nil {
			return err
		}
		mirror, err := data.dir().MirrorFor(backup)
		if err != nil {
			return err
		}
		var descent ledger.Descent
		var recovery witness.Recovery
		signer := func(s *store.Store) (_ evidence.PublicKey, err error) {
			descent, err = key.Descent(s.Read(cmd.Context()))
			return descent.From, err
		}
		events, err := transferUnder(cmd, signer, func(t datadir.Transfer) error {
			t.Recover = func(s *store.Store) error {
				l, err := ledger.Resume(cmd.Context(), s, key, time.Now, auth.Operator.Name)
				if err != nil {
					return err
				}
				defer l.Close()
				recovery, err = witness.Mirror{Path: mirror, Ledger: l}.Recover(cmd.Context())
				return err
			}
			return data.dir().Restore(cmd.Context(), backup, t)
		})
		if err != nil {
			return err
		}
		row(cmd.OutOrStdout(), "verified and restored "+events)
		printRecovery(cmd, recovery)
		if !(witness.Mirror{Path: mirror}).HasRevocations() {
			rowf(cmd.ErrOrStderr(), "There is no %s.revocations, so whatever was revoked or erased after the backup is back. "+
				"Put that file and the checkpoint in place before accepting the rollback, or revoke and erase those again.", mirror)
		}
		if descent.Assumed {
			rowf(cmd.ErrOrStderr(), "The backup is signed by %s. The key file is of a release that kept no earlier keys, so only the log's name "+
				"shows that this was yours: compare it with a copy that you trust. Verifiers need the present public key for new packets.", descent.From)
		}
		row(cmd.ErrOrStderr(), "Whatever else was recorded after the backup is lost. If anything was, put that on record: deed ledger accept-rollback --note WHY")
		return nil
	}
	return cmd
}

func printRecovery(cmd *cobra.Command, r witness.Recovery) {
	if r != (witness.Recovery{}) {
		rowf(cmd.OutOrStdout(), "made %s and %s again, and ended %s",
			counted(r.Revocations, "revocation"), counted(r.Erasures, "erasure"), counted(r.Holds, "hold"))
	}
}

func migrateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "migrate --database URL",
		Short: "Move a SQLite ledger to PostgreSQL",
		Long: `Move the data folder's SQLite ledger to an empty PostgreSQL database, with its proofs, keys and
unfinished jobs, and verify it there. Stop the server first. From then on the folder points at the new
database, and the old file is emptied. If the move is interrupted, run it again.`,
		Example: "  deed migrate --data /var/lib/deed --database postgres://deed@db/deed",
		Args:    cobra.NoArgs,
	}
	data := addDataFlags(cmd)
	cmd.Flag("database").Usage = "the postgres:// `URL` to move the ledger to (default $DEED_DATABASE)"
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		dir := data.dir()
		if !strings.HasPrefix(dir.Database, "postgres") {
			return usageErrorf("name the database to move to: --database postgres://user:password@host/database")
		}
		events, err := transfer(cmd, dir, func(t datadir.Transfer) error { return dir.Migrate(cmd.Context(), t) })
		if err != nil {
			return err
		}
		rowf(cmd.OutOrStdout(), "moved and verified %s; %s now uses PostgreSQL", events, dir.Path)
		return nil
	}
	return cmd
}

// transfer runs a copy of a ledger that shows its progress and is verified under a folder's key. It
// returns the size of the ledger, in words.
func transfer(cmd *cobra.Command, keyHolder datadir.Dir, run func(datadir.Transfer) error) (events string, err error) {
	key, err := keyHolder.Key()
	if err != nil {
		return "", err
	}
	return transferUnder(cmd, func(*store.Store) (evidence.PublicKey, error) { return key.Signer().Public, nil }, run)
}

// transferUnder is transfer under the key that trusted gives for the copy.
func transferUnder(cmd *cobra.Command, trusted func(*store.Store) (evidence.PublicKey, error), run func(datadir.Transfer) error) (events string, err error) {
	progress := startProgress(cmd, "copying and verifying")
	defer progress.end()
	err = run(datadir.Transfer{Progress: progress.counter("rows copied"), Verify: func(s *store.Store) error {
		key, err := trusted(s)
		if err != nil {
			return err
		}
		options := ledgercheck.Options{Keys: []evidence.PublicKey{key}, Progress: progress.counter("events verified")}
		summary, err := ledgercheck.Verify(cmd.Context(), s, options)
		events = counted(summary.Checkpoint.Size, "event")
		return err
	}})
	if err != nil && cmd.Context().Err() != nil {
		return "", errors.New("interrupted before the end; nothing is lost, and the command can be run again")
	}
	return events, err
}

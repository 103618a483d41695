package cli

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/files"
	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/config"
	"github.com/deed/deed/internal/core/archive"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/export"
	"github.com/deed/deed/internal/service/ledgercheck"
	"github.com/deed/deed/internal/service/witness"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/storage/store"
)

func ledgerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "ledger", Short: "Verify the whole store, and repair its indexes", Example: "  deed ledger verify",
		Long: "These work on the data folder, whether or not the server is running.",
	}
	cmd.AddCommand(ledgerVerifyCommand(), ledgerCheckpointCommand(), ledgerRebuildCommand(), acceptRollbackCommand())
	return cmd
}

func ledgerVerifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Verify every event, payload and projection in the store",
		Long: `Verify every event, chain, payload and document, the tree and its checkpoint, and that the
projections are what the events give. The log must also extend its mirror, what its witnesses have
cosigned, and any checkpoint given with --since. Nothing is written to the store.

With --database and --key, a read-only account is enough and no data folder is needed.

Exit status: 0 intact, 1 not, 2 wrong usage.`,
		Example: "  deed ledger verify\n  deed ledger verify --database \"$READ_ONLY_URL\" --key deed.pub --since last-month.checkpoint",
		Args:    cobra.NoArgs,
	}
	data, cfg, out := addDataFlags(cmd), addConfigFlag(cmd), addJSONFlag(cmd)
	key := addKeyFlag(cmd, "$DEED_PUBLIC_KEY, else the data folder's")
	since := cmd.Flags().StringArray("since", nil, "a `CHECKPOINT` kept from before, or a packet or an archive; may be repeated")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return data.withStore(cmd, func(s *store.Store) error {
			options, err := auditOptions(data, key, cfg, *since)
			if err != nil {
				return err
			}
			progress := startProgress(cmd, "verifying")
			options.Progress = progress.counter("events")
			summary, err := ledgercheck.Verify(cmd.Context(), s, options)
			progress.end()
			if errors.Is(err, store.ErrProjection) {
				err = fmt.Errorf("%w; the events are intact, so 'deed ledger rebuild' repairs it", err)
			}
			if err != nil && out.json {
				return errors.Join(out.print(audited{Error: err.Error()}, nil), exitWith(exitFailure))
			} else if err != nil {
				return err
			}
			result := audited{Intact: true, Summary: &summary}
			return out.print(result, result.print)
		})
	}
	return cmd
}

func auditOptions(data *dataFlags, key *keyFlag, cfg *configFlag, since []string) (options ledgercheck.Options, err error) {
	if options.Keys, err = key.keys(); err != nil {
		return options, err
	}
	if options.Keys == nil {
		own, err := data.dir().Key()
		if err != nil {
			return options, usageErrorf("%w; or give the public key with --key", err)
		}
		options.Keys = []evidence.PublicKey{own.Signer().Public}
	}
	options.Since = map[string][]byte{}
	for _, value := range since {
		name, signed, err := readCheckpoint(value)
		if err != nil {
			return options, usageErrorf("--since: %w", err)
		}
		options.Since[name] = signed
	}
	c, err := cfg.load(config.LoadOffline)
	if err != nil {
		return options, exitError{exitUsage, err}
	}
	path := data.dir().Mirror(c)
	mirrored, err := witness.ReadMirror(path)
	// An auditor's own folder may belong to another log than the database that they name.
	if origin, _, unreadable := evidence.PeekCheckpoint(mirrored); mirrored != nil && (unreadable != nil || origin == options.Keys[0].Name()) {
		options.Since["the mirror "+path] = mirrored
	}
	return options, err
}

// spaceAroundLines is what pasting a checkpoint into a mail or a ticket adds to it.
var spaceAroundLines = lazy.MustCompile(`(?m)^[ \t]+|[ \t]+$`)

// readCheckpoint takes a checkpoint's text, or a file with a checkpoint, a packet or an archive.
func readCheckpoint(value string) (name string, signed []byte, err error) {
	name, signed = "the checkpoint given", []byte(value)
	if !strings.Contains(value, "\n") {
		if signed, err = readKept(value); err != nil {
			return "", nil, fmt.Errorf("give a checkpoint, a packet or an archive that was kept from before: %w", err)
		}
		name = "the checkpoint in " + value
	}
	if p, err := evidence.ParsePacket(signed); err == nil {
		signed = []byte(p.Checkpoint)
	}
	signed = append(spaceAroundLines().ReplaceAll(bytes.TrimSpace(signed), nil), '\n')
	_, _, err = evidence.PeekCheckpoint(signed)
	return name, signed, err
}

// readKept returns a file's text, or the checkpoint alone if it is an archive.
func readKept(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	in := bufio.NewReader(file)
	if !isArchive(in) {
		return files.ReadText(path, evidence.MaxPacket)
	}
	reader, err := archive.NewReader(in)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	defer reader.Close()
	return []byte(reader.Header.Checkpoint), nil
}

type audited struct {
	Intact               bool   `json:"intact"`
	Error                string `json:"error,omitempty"`
	*ledgercheck.Summary `json:",inline"`
}

func (a audited) print(w io.Writer) {
	row(w, "The ledger is intact.")
	row(w, "  events", a.Checkpoint.Size)
	row(w, "  root", a.Checkpoint.Root)
	row(w, "  payloads", fmt.Sprintf("%d, and %d erased", a.Payloads, a.Erased))
	row(w, "  documents", a.Documents)
	row(w, "  projected rows", a.Rows)
	for i, key := range a.Keys {
		if i < len(a.Keys)-1 {
			row(w, "  earlier key", key)
		} else {
			row(w, "  key", key)
		}
	}
	for _, from := range a.Extends {
		row(w, "  extends", from)
	}
	for _, witness := range slices.Sorted(maps.Keys(a.Witnesses)) {
		row(w, "  witnessed", fmt.Sprintf("up to %d, by %s", a.Witnesses[witness], witness))
	}
	for _, lost := range a.Rollbacks {
		row(w, "  ROLLED BACK", fmt.Sprintf("from %d events with the root %s, as the log itself records", lost.Size, lost.Root))
	}
}

func ledgerCheckpointCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "checkpoint", Short: "Print the latest signed checkpoint, to keep elsewhere", Args: cobra.NoArgs,
		Example: "  deed ledger checkpoint -o today.checkpoint\n  deed ledger verify --since today.checkpoint",
	}
	data, output := addDataFlags(cmd), addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return data.withExporter(cmd, func(exporter *export.Exporter) error {
			checkpoint, err := exporter.Checkpoint(cmd.Context())
			if err != nil {
				return err
			}
			return output.write(cmd, func(w io.Writer) error {
				_, err := io.WriteString(w, checkpoint)
				return err
			})
		})
	}
	return cmd
}

func ledgerRebuildCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "rebuild", Short: "Make the projections again from the events", Example: "  deed ledger rebuild", Args: cobra.NoArgs,
		Long: `Verify the events, and replace every table that follows from them. If they do not verify, nothing
is changed. A running server can record nothing meanwhile, so stop it first if the ledger is large.`,
	}
	data := addDataFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return data.withLedger(cmd, func(l *ledger.Ledger) error {
			progress := startProgress(cmd, "rebuilding")
			summary, err := ledgercheck.Rebuild(cmd.Context(), l.Store(), ledgercheck.Options{Keys: []evidence.PublicKey{l.Key().Signer().Public}, Progress: progress.counter("events")})
			progress.end()
			if err == nil {
				row(cmd.OutOrStdout(), "rebuilt the projections from "+counted(summary.Checkpoint.Size, "event"))
			}
			return err
		})
	}
	return cmd
}

func acceptRollbackCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "accept-rollback --note WHY", Short: "Go on from a restored backup, with the loss on record", Args: cobra.NoArgs,
		Long: `Let the server start on a store that is behind its mirror. The log gets an event that names the
checkpoint which was lost, and every later packet shows it. Every hold is ended, and the revocations and
erasures that are kept beside the mirror are made again. Whoever holds a later checkpoint, a witness
included, will see a fork.`,
		Example: "  deed ledger accept-rollback --note 'disk failed; restored the backup of 3 March'",
	}
	data, cfg, note := addDataFlags(cmd), addConfigFlag(cmd), addNoteFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if strings.TrimSpace(*note) == "" {
			return usageErrorf("--note is required: say what happened, for those who audit the ledger later")
		}
		c, err := cfg.load(config.LoadOffline)
		if err != nil {
			return err
		}
		return data.withRestoredLedger(cmd, func(l *ledger.Ledger) error {
			mirror := witness.Mirror{Path: data.dir().Mirror(c), Ledger: l}
			rollback, err := mirror.AcceptRollback(cmd.Context(), auth.Operator.Name, *note)
			switch {
			case err != nil:
			case rollback.Lost.Size == 0:
				row(cmd.OutOrStdout(), "the ledger is not behind the mirror "+mirror.Path+", so there is nothing to accept")
			default:
				rowf(cmd.OutOrStdout(), "recorded the loss of the checkpoint of %s; the server can start", counted(rollback.Lost.Size, "event"))
				printRecovery(cmd, rollback.Recovery)
			}
			return err
		})
	}
	return cmd
}

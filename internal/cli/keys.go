package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/export"
	"github.com/deed/deed/internal/storage/ledger"
)

func keysCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "keys",
		Short:   "Manage API keys and the signing key",
		Long:    "These work on the data folder, whether or not the server is running, and take effect at once.",
		Example: "  deed keys create --role agent --name support",
	}
	cmd.AddCommand(keysCreateCommand(), keysListCommand(), keysRevokeCommand(), keysPublicCommand(), keysRotateCommand(), keysHistoryCommand())
	return cmd
}

func keysCreateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create --role ROLE --name NAME",
		Short: "Make an API key and print it, once",
		Long: `Make an API key and print it. Only its hash is kept, so it cannot be shown again.

  agent     makes calls and reads its own; the key's name is the agent's
  reviewer  reads everything, approves holds and resolves reviews
  auditor   reads everything and changes nothing
  admin     all of that, and keys, revocations and reloads

With --team, a reviewer or an auditor sees and answers only the agents of that team in the config.`,
		Example: `  export DEED_KEY=$(deed keys create --role agent --name support)
  deed keys create --role reviewer --name dana --team support`,
		Args: cobra.NoArgs,
	}
	data := addDataFlags(cmd)
	role := cmd.Flags().String("role", "", "the key's `ROLE`: agent, reviewer, auditor or admin")
	completeFlag(cmd, "role", "agent", "reviewer", "auditor", "admin")
	name := cmd.Flags().String("name", "", "the `NAME` of the agent or person")
	team := cmd.Flags().String("team", "", "the `TEAM` of a reviewer or an auditor (default none, which sees every agent)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		request := api.KeyRequest{Name: *name, Role: evidence.Role(strings.ToLower(*role)), Team: *team}
		if err := auth.CheckKeyRequest(request); err != nil {
			return usageErrorf("--%w", err)
		}
		if !data.dir().Exists() {
			fmt.Fprintf(cmd.ErrOrStderr(), "starting a new ledger in %s; the key works on a server that uses this folder\n", data.dir().Path)
		}
		return withOpenLedger(cmd.Context(), data.dir(), func(l *ledger.Ledger) error {
			key, err := auth.New(l).CreateKey(cmd.Context(), auth.Operator, request)
			if err == nil {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), key.Secret)
			}
			return err
		})
	}
	return cmd
}

func keysListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the API keys", Example: "  deed keys list", Args: cobra.NoArgs}
	data, out := addDataFlags(cmd), addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return data.withLedger(cmd, func(l *ledger.Ledger) error {
			list, err := auth.New(l).Keys(cmd.Context())
			if err != nil {
				return err
			}
			return out.print(list, func(w io.Writer) {
				row(w, "ID", "NAME", "ROLE", "CREATED", "REVOKED", "TRIED SINCE", "TEAM")
				for _, key := range list.Keys {
					row(w, key.ID, key.Name, key.Role, localTime(key.Created), localTime(key.Revoked), localTime(key.Refused), key.Team)
				}
			})
		})
	}
	return cmd
}

func keysRevokeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "revoke ID|NAME", Short: "End an API key for good",
		Example: "  deed keys revoke key_0sew4m8k1c7hx3b9t2d0 --note 'left in a log'", Args: cobra.ExactArgs(1),
	}
	data, note, out := addDataFlags(cmd), addNoteFlag(cmd), addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return data.withMirroredLedger(cmd, func(l *ledger.Ledger) error {
			keys := auth.New(l)
			list, err := keys.Keys(cmd.Context())
			if err != nil {
				return err
			}
			id, err := findKey(list, args[0])
			if err != nil {
				return err
			}
			key, err := keys.RevokeKey(cmd.Context(), auth.Operator, id, api.Note{Note: *note})
			if err != nil {
				return err
			}
			return out.print(key, func(w io.Writer) { row(w, revokedKey(key)) })
		})
	}
	return cmd
}

func revokedKey(key api.Key) string {
	return fmt.Sprintf("%s, a key of %s, is revoked", key.ID, key.Name)
}

// findKey returns the id of the key with an id, or of the one working key with a name.
func findKey(list api.KeyList, idOrName string) (string, error) {
	var named []string
	for _, key := range list.Keys {
		if key.ID == idOrName {
			return key.ID, nil
		}
		if key.Name == idOrName && key.Revoked.IsZero() {
			named = append(named, key.ID)
		}
	}
	switch {
	case len(named) == 1:
		return named[0], nil
	case len(named) > 1:
		return "", fmt.Errorf("%s has several keys; name one of %s", idOrName, strings.Join(named, ", "))
	}
	// What was typed may be a secret, so it is not repeated.
	return "", fmt.Errorf("no working key has that id or name; 'deed keys list' shows them")
}

func keysPublicCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "public", Short: "Print the public key that verifies the evidence",
		Example: `  deed verify --key "$(deed keys public)" packet.json`, Args: cobra.NoArgs,
	}
	data := addDataFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		key, err := data.dir().Key()
		if err == nil {
			_, err = fmt.Fprintln(cmd.OutOrStdout(), key.Public())
		}
		return err
	}
	return cmd
}

func keysRotateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "rotate", Short: "Replace the signing key, and print the new public key", Args: cobra.NoArgs,
		Long: `Replace the signing key. The old one signs the new one into the log and is then destroyed, so
whoever trusts an earlier public key can verify both old packets and new. The new key alone does not
verify packets made before it; 'deed keys history' lists all. A server on this folder changes over itself.

With several nodes, run this with --prepare, copy signing.key to each node, and run it again without.
Give witnesses the new key at that point too.`,
		Example: "  deed keys rotate",
	}
	data := addDataFlags(cmd)
	prepare := cmd.Flags().Bool("prepare", false, "only make the next key, and keep it in the key file until it is put in use")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return data.withLedger(cmd, func(l *ledger.Ledger) error {
			next, err := l.Key().Prepare()
			if err == nil && !*prepare {
				err = l.Rotate(cmd.Context(), auth.Operator.Name)
			}
			if err == nil {
				row(cmd.OutOrStdout(), next.Public)
			}
			return err
		})
	}
	return cmd
}

func keysHistoryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "history", Short: "Print every public key that the log has had, oldest first", Args: cobra.NoArgs,
		Example: "  deed keys history | head -1 > first.pub",
	}
	data := addDataFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return data.withExporter(cmd, func(exporter *export.Exporter) error {
			keys, err := exporter.Keys(cmd.Context())
			for _, key := range keys {
				row(cmd.OutOrStdout(), key)
			}
			return err
		})
	}
	return cmd
}

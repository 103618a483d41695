package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/deed/deed/api"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/erasure"
	"github.com/deed/deed/internal/storage/ledger"
)

func eraseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "erase ID... | --subject NAME",
		Short: "Destroy the payloads of actions, runs or a person, with the proofs intact",
		Long: `Destroy, for good, what agents, tools and people wrote: of an action, of a run with all its actions,
or of everything that was sent with a subject. An action's task and plan belong to its run. The events
stay, and verifying then says which checks can no longer be made.

This works on the data folder, whether or not the server is running. It cannot reach backups, or
packets that were handed out. To erase by age, set ledger.retention in the config.`,
		Example: "  deed erase act_0sew4m8k1c7hx3b9t2d0\n  deed erase --subject customer-1042",
	}
	data, out := addDataFlags(cmd), addJSONFlag(cmd)
	subject := cmd.Flags().String("subject", "", "the `NAME` that runs and actions were sent with as their subject, in any letter case")
	lazy := cmd.Flags().Bool("no-rewrite", false, "on PostgreSQL, vacuum the table of payloads instead of locking and rewriting it")
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		if len(ids) == 0 && *subject == "" {
			return usageErrorf("name what to erase: the ids of actions or runs, or --subject")
		}
		return data.withMirroredLedger(cmd, func(l *ledger.Ledger) error {
			progress := startProgress(cmd, "erasing")
			result, err := erasure.Erase(cmd.Context(), l, auth.Operator.Name, api.ErasureRequest{IDs: ids, Subject: *subject}, !*lazy)
			progress.end()
			if err != nil {
				return err
			}
			return out.print(result, func(w io.Writer) {
				rowf(w, "erased %s, in %d of the %d actions and runs selected", counted(result.Payloads, "payload"), result.Erased, result.Matched)
				for _, id := range result.Unfinished {
					row(w, id+" has no result yet; only the status of one will be stored")
				}
			})
		})
	}
	return cmd
}

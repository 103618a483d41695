package cli

import (
	"errors"
	"fmt"
	"io"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/deed/deed/api"
)

func revokeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "revoke agent NAME | run ID | key ID",
		Short: "Stop an agent, a run or a key, from the very next call",
		Long: `Stop an agent, a run or a key, from the very next call and on every node. This holds in observe
mode too. An agent can be restored; a run or a key cannot.`,
		Example:   "  deed revoke agent support --note 'refunding in a loop'",
		ValidArgs: []string{"agent", "run", "key"},
		Args:      cobra.ExactArgs(2),
	}
	note, out := addNoteFlag(cmd), addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		kind, name, body := args[0], args[1], api.Note{Note: *note}
		switch kind {
		case "agent":
			return postAndSay(cmd, out, "/v1/agents/"+url.PathEscape(name)+"/revoke", body, func(a api.Agent) string {
				return fmt.Sprintf("%s is revoked, until 'deed restore agent %[1]s'", a.Name)
			})
		case "run":
			return postAndSay(cmd, out, "/v1/runs/"+url.PathEscape(name)+"/revoke", body, func(r api.Run) string {
				return fmt.Sprintf("%s, a run of %s, is revoked", r.ID, r.Agent)
			})
		case "key":
			list, err := get[api.KeyList](cmd, "/v1/keys")
			if err != nil {
				return err
			}
			id, err := findKey(list, name)
			if err != nil {
				return err
			}
			return postAndSay(cmd, out, "/v1/keys/"+id+"/revoke", body, revokedKey)
		}
		return usageErrorf("say what to revoke: agent NAME, run ID or key ID")
	}
	return cmd
}

func restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "restore agent NAME", Short: "Let a revoked agent act again", Example: "  deed restore agent support",
		ValidArgs: []string{"agent"},
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("name the agent; for a backup, use 'deed backup restore DIR'")
			}
			return nil
		},
	}
	note := addNoteFlag(cmd)
	return printsAnswer(cmd, func(args []string) (api.Agent, error) {
		if args[0] != "agent" {
			return api.Agent{}, usageErrorf("only an agent can be restored: deed restore agent NAME")
		}
		return post[api.Agent](cmd, "/v1/agents/"+url.PathEscape(args[1])+"/restore", api.Note{Note: *note})
	}, func(w io.Writer, a api.Agent) { row(w, a.Name+" may act again") })
}

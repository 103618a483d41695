package cli

import (
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/deed/deed/api"
	"github.com/deed/deed/client"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/duration"
)

func actionsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "actions", Short: "List and show what agents did", Example: "  deed actions list --review open"}
	cmd.AddCommand(actionsListCommand(), actionsShowCommand())
	return cmd
}

func actionsListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Short: "List actions, newest first", Args: cobra.NoArgs,
		Example: `  deed actions list --ref cus_8073 --min-amount 100
  deed actions list --approval pending
  deed actions list --approval approved   # outstanding: not yet sent again
  deed actions list --outcome mismatch --since 7d --json`,
	}
	return listing[api.ActionList, api.Action]{
		path: "/v1/actions", noun: "action",
		parts: func(list *api.ActionList) (*[]api.Action, *string) { return &list.Actions, &list.Next },
		table: func(w io.Writer, actions []api.Action) {
			row(w, "ID", "TIME", "AGENT", "TOOL", "DECISION", "INTENT", "EXECUTION", "OUTCOME", "REVIEW")
			for _, a := range actions {
				row(w, a.ID, localTime(a.Time), a.Agent, a.Tool, decisionOf(a), a.Intent.Verdict, a.Execution, outcomeOf(a), a.Review)
			}
		},
	}.attach(cmd, "ref", "currency", "min-amount", "max-amount", "run", "agent", "tool", "since", "until",
		"decision", "approval", "intent", "execution", "outcome", "review")
}

func actionsShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "show ID", Short: "Show an action's result card", Args: cobra.ExactArgs(1),
		Long:    "Show an action's result card. Personal data is masked, except with --reveal.",
		Example: "  deed actions show act_0sew4m8k1c7hx3b9t2d0 --wait 30s",
	}
	var wait duration.Duration
	cmd.Flags().Var(&wait, "wait", "wait this long while the action is held, running or pending")
	return printsCard(cmd, func(args []string) (api.Action, error) {
		return client.FromEnv().Wait(cmd.Context(), args[0], time.Duration(wait))
	})
}

// printsCard makes a command that takes an action's id print the result card that ask returns.
func printsCard(cmd *cobra.Command, ask func(args []string) (api.Action, error)) *cobra.Command {
	cmd.ValidArgsFunction = completeAction(nil)
	reveal := addRevealFlag(cmd)
	return printsAnswer(cmd, ask, func(w io.Writer, a api.Action) { printCard(w, a, *reveal) })
}

func approveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "approve ID", Short: "Approve or reject a held call", Args: cobra.ExactArgs(1),
		Long: "Approve or reject a held call. An approved call runs, once, when its agent sends it again.",
		Example: `  deed approve act_0sew4m8k1c7hx3b9t2d0
  deed approve act_0sew4m8k1c7hx3b9t2d0 --reject --note 'wrong customer'`,
	}
	cmd.ValidArgsFunction = completeAction(url.Values{"approval": {"pending"}})
	reject, note := cmd.Flags().Bool("reject", false, "reject the call instead"), addNoteFlag(cmd)
	addRevealFlag(cmd)
	return printsAnswer(cmd, func(args []string) (api.Action, error) {
		return client.FromEnv().Approve(cmd.Context(), args[0], !*reject, *note)
	}, func(w io.Writer, a api.Action) {
		rowf(w, "%s: %s by %s is %s", a.ID, a.Tool, a.Agent, a.Answers[len(a.Answers)-1].Answer)
	})
}

func reviewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "review ID --resolution WORDS", Short: "Resolve the open review of an action, or of a run's replies", Args: cobra.ExactArgs(1),
		Long:    "Resolve the open review of an action, or of a run's replies. The review is appended, and the ruling stays as it is.",
		Example: "  deed review act_0sew4m8k1c7hx3b9t2d0 --resolution corrected --note 'refunded by hand'",
	}
	cmd.ValidArgsFunction = completeAction(url.Values{"review": {"open"}})
	review, out := addReviewFlags(cmd), addJSONFlag(cmd)
	addRevealFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if strings.HasPrefix(args[0], evidence.RunPrefix) {
			return resolve[api.Conversation](cmd, out, review, "/v1/runs/", args[0])
		}
		return resolve[api.Action](cmd, out, review, "/v1/actions/", args[0])
	}
	return cmd
}

func recheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "recheck ID", Short: "Verify an action again", Args: cobra.ExactArgs(1),
		Long:    "Read an action's sources now and append a new ruling. The earlier ones stay, and a change opens a review.",
		Example: "  deed recheck act_0sew4m8k1c7hx3b9t2d0",
	}
	return printsCard(cmd, func(args []string) (api.Action, error) {
		defer startProgress(cmd, "reading the sources").end()
		return post[api.Action](cmd, "/v1/actions/"+url.PathEscape(args[0])+"/recheck", nil)
	})
}

// reviewFlags are the values of --resolution and --note.
type reviewFlags struct{ resolution, note *string }

func addReviewFlags(cmd *cobra.Command) reviewFlags {
	return reviewFlags{cmd.Flags().String("resolution", "", "a few `WORDS` for what was done, such as corrected or accepted"), addNoteFlag(cmd)}
}

// resolve closes the review of an action or a record.
func resolve[T any](cmd *cobra.Command, out *printer, f reviewFlags, collection, id string) error {
	if strings.TrimSpace(*f.resolution) == "" {
		return usageErrorf("say what was done with --resolution, such as corrected or accepted")
	}
	request := api.ReviewRequest{Resolution: *f.resolution, Note: *f.note}
	return postAndSay(cmd, out, collection+url.PathEscape(id)+"/review", request, func(T) string {
		return fmt.Sprintf("%s: the review is resolved as %s", id, request.Resolution)
	})
}

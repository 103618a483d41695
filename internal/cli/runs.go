package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/deed/deed/api"
	"github.com/deed/deed/client"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/view"
)

func runsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "runs", Short: "List the agents' tasks", Example: "  deed runs list --ref cus_8073"}
	cmd.AddCommand(runsListCommand())
	return cmd
}

func runsListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Short: "List runs, newest first", Args: cobra.NoArgs,
		Long:    "List runs, newest first. --ref finds a run by its subject, or by any of its actions.",
		Example: "  deed runs list --ref cus_8073 --since 7d",
	}
	return listing[api.RunList, api.Run]{
		path: "/v1/runs", noun: "run",
		parts: func(list *api.RunList) (*[]api.Run, *string) { return &list.Runs, &list.Next },
		table: func(w io.Writer, runs []api.Run) {
			row(w, "ID", "TIME", "AGENT", "STATUS", "TASK")
			for _, run := range runs {
				row(w, run.ID, localTime(run.Time), run.Agent, run.Status, view.Line(run.Task, 80))
			}
		},
	}.attach(cmd, "ref", "agent", "since", "until")
}

func conversationsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "conversations", Short: "List and show what agents said", Example: "  deed conversations list --review open"}
	cmd.AddCommand(conversationsListCommand(), conversationsShowCommand())
	return cmd
}

func conversationsListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Short: "List the runs that hold messages, newest first", Args: cobra.NoArgs,
		Example: "  deed conversations list --review open",
	}
	return listing[api.ConversationList, api.Conversation]{
		path: "/v1/conversations", noun: "conversation",
		parts: func(list *api.ConversationList) (*[]api.Conversation, *string) {
			return &list.Conversations, &list.Next
		},
		table: func(w io.Writer, conversations []api.Conversation) {
			row(w, "RUN", "AGENT", "MESSAGES", "REVIEW", "UNSUPPORTED")
			for _, c := range conversations {
				row(w, c.Run, c.Agent, len(c.Messages), c.Review, orDash(view.Line(masked(c.LastFinding().Words), 80)))
			}
		},
	}.attach(cmd, "review")
}

func conversationsShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "show RUN", Short: "Show a run's messages, and what stands behind each reply", Args: cobra.ExactArgs(1),
		Long:    "Show a run's messages, and what stands behind each reply. Personal data is masked, except with --reveal.",
		Example: "  deed conversations show run_0sew4m8k1c5fq8v1m6a0",
	}
	reveal := addRevealFlag(cmd)
	return printsAnswer(cmd, func(args []string) (api.Conversation, error) {
		return client.FromEnv().Conversation(cmd.Context(), args[0])
	}, func(w io.Writer, c api.Conversation) {
		mask := maskUnless(*reveal)
		for _, m := range c.Messages {
			if m.Erased {
				row(w, m.Role, erasedMessage(m))
				continue
			}
			row(w, m.Role, orDash(mask(m.Text)))
			if m.Check != nil {
				printAssertions(w, *m.Check, mask)
			}
		}
		row(w, "Review", c.Review)
	})
}

// erasedMessage tells what is left of a message, which is its verdict.
func erasedMessage(m api.Message) string {
	if m.Check != nil && m.Check.Verdict == evidence.Unsupported {
		return "(erased; it was UNSUPPORTED)"
	}
	return "(erased)"
}

// printAssertions shows what stands behind each assertion, and then each finding.
func printAssertions(w io.Writer, check api.ReplyCheck, mask func(string) string) {
	for _, a := range check.Assertions {
		if a.Status != api.AssertionUnsupported {
			row(w, "", fmt.Sprintf("%s: %q", withDetail(a.Status, a.Action), mask(a.Words)))
		}
	}
	for _, f := range check.Findings {
		row(w, "", fmt.Sprintf("UNSUPPORTED: %q", mask(f.Words)))
		row(w, "", fmt.Sprintf("  %s: %s", withDetail(f.Kind, f.Action), mask(f.Message)))
	}
}

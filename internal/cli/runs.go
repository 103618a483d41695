package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/deed/deed/api"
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

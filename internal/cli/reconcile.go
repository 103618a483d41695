package cli

import (
	"fmt"
	"io"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/deed/deed/api"
	"github.com/deed/deed/internal/core/view"
)

func reconcileCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "reconcile [OUTCOME]", Short: "Find records that no authorised action accounts for", Args: cobra.MaximumNArgs(1),
		Long: `List what the sources made in a period, and report each record that no authorised action accounts
for. This is how a call that went around Deed is found. Each record is reported once, and waits for
review. The exit status is 1 if a source could not be listed.`,
		Example: `  deed reconcile
  deed reconcile refund --since 2026-01-01 --until 2026-02-01 --strict`,
	}
	period := addPeriodFlags(cmd, "a day before --until")
	strict, out := cmd.Flags().Bool("strict", false, "exit with 3 if a record of the period waits for review"), addJSONFlag(cmd)
	addRevealFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		x, err := period.period()
		if err != nil {
			return err
		}
		request := api.ReconcileRequest{From: x.Since, To: x.Until}
		if len(args) > 0 {
			request.Outcome = args[0]
		}
		progress := startProgress(cmd, "reconciling")
		list, err := post[api.ReconciliationList](cmd, "/v1/reconciliations", request)
		progress.end()
		if err != nil {
			return err
		}
		if err := out.print(list, func(w io.Writer) { printReconciliations(w, list) }); err != nil {
			return err
		}
		open := 0
		for _, r := range list.Reconciliations {
			if r.Error != "" {
				return fmt.Errorf("%s could not be listed, so nothing is known of its records; try 'deed sources test'", r.Source)
			}
			for _, u := range r.Unaccounted {
				if u.Review == api.ReviewOpen {
					open++
				}
			}
		}
		if *strict && open > 0 {
			return exitError{exitUnmet, fmt.Errorf("unaccounted records that wait for review: %d", open)}
		}
		return nil
	}
	return cmd
}

func printReconciliations(w io.Writer, list api.ReconciliationList) {
	for _, r := range list.Reconciliations {
		summary := fmt.Sprintf("%d listed, %d accounted for, %d ignored, %d waiting for a ruling, %d unaccounted for",
			r.Records, r.Accounted, r.Ignored, r.Waiting, len(r.Unaccounted))
		if r.Error != "" {
			summary = "unreadable: " + r.Error
		}
		rowf(w, "%s in %s, %s to %s: %s", r.Outcome, r.Source, localTime(r.From), localTime(r.To), summary)
		if len(r.Unaccounted) > 0 {
			printUnaccounted(w, r.Unaccounted)
		}
	}
}

func printUnaccounted(w io.Writer, records []api.Unaccounted) {
	row(w, "ID", "SOURCE", "RECORD", "CREATED", "MONEY", "CAUSE", "ACTION", "REVIEW")
	for _, u := range records {
		money := "unknown"
		if u.Money != nil {
			money = view.Money(*u.Money)
		}
		row(w, u.ID, u.Source, orDash(u.RecordID), localTime(u.Created), money, u.Cause, orDash(u.Action), u.Review)
	}
}

func unaccountedCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "unaccounted", Short: "List and resolve the records that reconciliation reported", Example: "  deed unaccounted list"}
	cmd.AddCommand(unaccountedListCommand(), unaccountedResolveCommand())
	return cmd
}

func unaccountedListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List those that wait for review, newest first", Args: cobra.NoArgs, Example: "  deed unaccounted list --all"}
	all := cmd.Flags().Bool("all", false, "list the resolved ones too")
	addRevealFlag(cmd)
	return printsAnswer(cmd, func([]string) (api.UnaccountedList, error) {
		query := url.Values{}
		if !*all {
			query.Set("review", string(api.ReviewOpen))
		}
		return listing[api.UnaccountedList, api.Unaccounted]{
			path:  "/v1/unaccounted",
			parts: func(list *api.UnaccountedList) (*[]api.Unaccounted, *string) { return &list.Records, &list.Next },
		}.get(cmd, query, 0)
	}, func(w io.Writer, list api.UnaccountedList) { printUnaccounted(w, list.Records) })
}

func unaccountedResolveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "resolve ID --resolution WORDS", Short: "Resolve the review of one", Args: cobra.ExactArgs(1),
		Example: "  deed unaccounted resolve rec_0sew4m8k1c7hx3b9t2d0 --resolution accepted --note 'made by the night shift'",
	}
	review, out := addReviewFlags(cmd), addJSONFlag(cmd)
	addRevealFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return resolve[api.Unaccounted](cmd, out, review, "/v1/unaccounted/", args[0])
	}
	return cmd
}

package cli

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deed/deed/api"
)

func toolsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "tools", Short: "List the tools, what covers each, and the writes that nothing verifies",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("unknown command %q; 'deed tools' alone lists them", args[0])
			}
			return nil
		},
		Long: `List each tool that the server offers or an agent has called: whether it reads, writes or sends
something out, and the rules, limits and outcomes of your config that cover it. The built-in rules
cover every tool. For a write with no outcome, it says how the derived check reads it back, or why it cannot.`,
		Example: "  deed tools",
	}
	cmd.AddCommand(toolsAcceptCommand())
	return printsAnswer(cmd, func([]string) (api.ToolList, error) {
		return get[api.ToolList](cmd, "/v1/tools")
	}, func(w io.Writer, list api.ToolList) { printTools(w, list.Tools) })
}

func printTools(w io.Writer, tools []api.Tool) {
	row(w, "TOOL", "OPERATION", "CALLS", "RULES", "LIMITS", "VERIFIED BY")
	for _, t := range tools {
		row(w, t.Name, t.Operation, t.Calls, orDash(strings.Join(t.Rules, ", ")), orDash(strings.Join(t.Limits, ", ")), verifiedBy(t))
	}
	for _, t := range tools {
		if t.Change != nil {
			row(w)
			rowf(w, "%s has changed upstream. Agents do not see that, and its calls are held, until 'deed tools accept %[1]s'.", t.Name)
			row(w, "  accepted: "+string(t.Change.Accepted))
			row(w, "  now:      "+string(t.Change.Offered))
		}
	}
}

func verifiedBy(t api.Tool) string {
	check := cmp.Or(t.Check, new(api.ToolCheck))
	switch {
	case t.Unverified:
		return strings.TrimSuffix("NOTHING: "+check.Why, ": ")
	case check.Independent:
		return strings.TrimSpace(fmt.Sprintf("derived, through %s: %s %s", check.Source, check.How, check.Why))
	case check.How != "":
		return strings.TrimSpace("derived: " + check.How + " " + check.Why)
	}
	return orDash(t.Outcome)
}

func toolsAcceptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "accept TOOL...", Short: "Accept a changed tool, or a server's changed instructions", Args: cobra.MinimumNArgs(1),
		Example: "  deed tools accept billing_refund billing.instructions",
	}
	out := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		for _, name := range args {
			err := postAndSay(cmd, out, "/v1/tools/"+url.PathEscape(name)+"/accept", api.AcceptRequest{},
				func(t api.Tool) string { return "the definition of " + t.Name + " is accepted" })
			if err != nil {
				return err
			}
		}
		return nil
	}
	return cmd
}

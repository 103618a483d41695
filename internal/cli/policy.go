package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deed/deed/api"
	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/internal/cli/policytest"
	"github.com/deed/deed/internal/config"
	"github.com/deed/deed/internal/core/policy"
	"github.com/deed/deed/internal/core/view"
	"github.com/deed/deed/internal/service/ledgercheck"
	"github.com/deed/deed/internal/storage/store"
)

func policyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "policy", Short: "List, test, compare and reload policies", Example: "  deed policy list"}
	cmd.AddCommand(policyListCommand(), policyTestCommand(), policyDiffCommand(), policyReloadCommand())
	return cmd
}

type policyList struct {
	Rules []listed `json:"rules"`
}

// A listed is a rule or a limit, as it is in effect.
type listed struct {
	Kind string `json:"kind"` // rule, limit or built-in
	policy.Rule
	Limit string `json:"limit,omitempty"`
}

func listPolicy(p *policy.Policy) []listed {
	var all []listed
	configured, builtin := p.Rules()
	for _, rule := range configured {
		all = append(all, listed{Kind: "rule", Rule: rule})
	}
	for _, l := range p.Spec().Limits {
		rule := policy.Rule{ID: l.ID, Scope: l.Scope, Then: cmp.Or(l.Then, policy.Deny), Message: l.Message}
		bound := fmt.Sprintf("%s over %s within %s per %s",
			cmp.Or(l.Sum, "calls"), l.Max, l.Within, cmp.Or(strings.Join(l.Per, " and "), "agent"))
		all = append(all, listed{Kind: "limit", Rule: rule, Limit: bound})
	}
	for _, rule := range builtin {
		all = append(all, listed{Kind: "built-in", Rule: rule})
	}
	return all
}

func policyListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list [ID]",
		Short: "List the rules and limits, the built-in ones included",
		Long: `List the rules and limits of a config, and the built-in rules as it changes them. With an ID, or a
pattern such as 'sql-*', print those in full.

To change a built-in rule, put "ID: off", or another effect, under builtin in the config.`,
		Example: "  deed policy list\n  deed policy list inconsistent-write",
		Args:    cobra.MaximumNArgs(1),
	}
	file, out := addConfigFlag(cmd), addJSONFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		c, err := file.load(config.LoadOffline)
		if err != nil {
			return err
		}
		all := listPolicy(c.Policy)
		if len(args) == 0 {
			return out.print(policyList{all}, func(w io.Writer) { printPolicyTable(w, all) })
		}
		var ids []string
		all = slices.DeleteFunc(all, func(l listed) bool {
			ids = append(ids, l.ID)
			return !policy.Patterns(args).Match(l.ID)
		})
		if len(all) == 0 {
			return fmt.Errorf("no rule or limit has the id %q%s", args[0], plaintext.Suggest(args[0], ids))
		}
		return out.print(policyList{all}, func(w io.Writer) { printPolicyInFull(w, all) })
	}
	return cmd
}

func printPolicyTable(w io.Writer, all []listed) {
	const width = 70
	row(w, "ID", "KIND", "THEN", "TOOLS", "WHEN")
	for _, l := range all {
		when := view.Line(plaintext.OneLine(cmp.Or(l.Limit, l.When, "always")), width)
		row(w, l.ID, l.Kind, l.Then, cmp.Or(strings.Join(l.Tool, ", "), "*"), when)
	}
}

func printPolicyInFull(w io.Writer, all []listed) {
	for i, l := range all {
		if i > 0 {
			row(w)
		}
		for _, member := range [][2]string{
			{"id", l.ID}, {"kind", l.Kind}, {"tool", strings.Join(l.Tool, ", ")}, {"agent", strings.Join(l.Agent, ", ")},
			{"when", l.When}, {"unless", l.Unless}, {"limit", l.Limit}, {"then", string(l.Then)}, {"message", l.Message},
		} {
			if member[1] != "" {
				row(w, member[0]+":", plaintext.OneLine(member[1]))
			}
		}
	}
}

const exampleCase = `  - name: force pushes are stopped
    tool: bash
    arguments: { command: git push --force }
    expect: stop`

func policyTestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test [FILE...]",
		Short: "Run the cases kept beside the config",
		Long: `Judge each case offline, and fail if one gets another verdict than it expects. The cases of deed.yaml
are in deed.test.yaml, unless you name YAML or .jsonl files:

` + exampleCase + `

A case is a call as "deed check" takes it. It expects allow, flag, hold, deny, or stop for either of
the last two, and may list the rules that must be among its reasons.`,
		Example: "  deed policy test\n  deed policy test --config staging.yaml cases/*.yaml",
	}
	flags := addJudgeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		judge, err := flags.judge()
		if err != nil {
			return err
		}
		if len(paths) == 0 {
			path := cmp.Or(flags.config.path, config.FileName)
			paths = []string{strings.TrimSuffix(path, filepath.Ext(path)) + ".test" + filepath.Ext(path)}
		}
		return testPolicy(cmd.OutOrStdout(), judge, paths)
	}
	return cmd
}

func testPolicy(w io.Writer, judge policytest.Judge, paths []string) error {
	passed, failed := 0, 0
	for _, path := range paths {
		cases, err := policytest.ReadCases(path)
		if errors.Is(err, fs.ErrNotExist) || err == nil && len(cases) == 0 {
			return fmt.Errorf("there are no cases in %s; write some there, like this one:\n%s", path, exampleCase)
		} else if err != nil {
			return err
		}
		for _, c := range cases {
			if err := judge.Test(c); err != nil {
				failed++
				fmt.Fprintln(w, printableLines(fmt.Sprintf("FAIL %s:%d: %s: %v", path, c.Line, c.Name, err)))
			} else {
				passed++
			}
		}
	}
	fmt.Fprintf(w, "%d passed, %d failed\n", passed, failed)
	if failed > 0 {
		return exitWith(exitFailure)
	}
	return nil
}

func policyReloadCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "reload", Short: "Have the server read its config again", Example: "  deed policy reload", Args: cobra.NoArgs,
		Long: "Have the server read its config file again. If the file is bad, the old policy stays in force.",
	}
	return printsAnswer(cmd, func([]string) (api.Policy, error) {
		return post[api.Policy](cmd, "/v1/policy/reload", struct{}{})
	}, func(w io.Writer, p api.Policy) { rowf(w, "policy %s is in force", p.Hash) })
}

func policyDiffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "diff NEW.yaml", Short: "List the past decisions that a new policy would change", Args: cobra.ExactArgs(1),
		Long: `Decide past calls again under a new config, and list those that would have gone differently. Nothing
is run, read from a source, or recorded. Each call is judged on the facts recorded with it, so a changed
decision does not carry over into the totals of later limits. A call is listed as not judged if the
new policy needs a lookup or a total that was not recorded, or if it has been erased.

This works on the data folder, whether or not the server is running.`,
		Example: "  deed policy diff stricter.yaml --since 7d",
	}
	data, period := addDataFlags(cmd), addPeriodFlags(cmd, "the start of the log")
	return printsAnswer(cmd, func(args []string) (diff ledgercheck.Diff, err error) {
		x, err := period.period()
		if err != nil {
			return diff, err
		}
		c, err := config.LoadOffline(args[0])
		if err != nil {
			return diff, err
		}
		err = data.withStore(cmd, func(s *store.Store) (err error) {
			progress := startProgress(cmd, "deciding again")
			defer progress.end()
			diff, err = ledgercheck.DiffPolicy(cmd.Context(), s, c.Policy, x.Since, x.Until, progress.counter("actions"))
			return err
		})
		return diff, err
	}, printDiff)
}

func printDiff(w io.Writer, diff ledgercheck.Diff) {
	if len(diff.Changed) > 0 {
		row(w, "WOULD CHANGE", "TIME", "AGENT", "TOOL", "WAS", "WOULD BE")
		for _, c := range diff.Changed {
			row(w, c.Action, localTime(c.Time), c.Agent, c.Tool,
				withDetail(c.Was.String(), strings.Join(c.Was.Rules, ", ")), withDetail(c.Now.String(), strings.Join(c.Now.Rules, ", ")))
		}
		row(w)
	}
	if len(diff.Unjudged) > 0 {
		row(w, "CANNOT BE JUDGED", "TIME", "AGENT", "TOOL", "WAS", "BECAUSE")
		for _, c := range diff.Unjudged {
			row(w, c.Action, localTime(c.Time), c.Agent, c.Tool, c.Was, c.Lacks)
		}
		row(w)
	}
	rowf(w, "%s: %d would change, %d cannot be judged, %d stay the same",
		counted(diff.Actions, "action"), len(diff.Changed), len(diff.Unjudged), diff.Actions-len(diff.Changed)-len(diff.Unjudged))
}

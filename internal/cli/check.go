package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/internal/cli/policytest"
	"github.com/deed/deed/internal/config"
	"github.com/deed/deed/internal/connector/sqlconn"
	"github.com/deed/deed/internal/service/deriver"
)

// maxComplaints is how many bad lines are named on standard error. The output has them all.
const maxComplaints = 20

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check FILE",
		Short: "Judge tool calls offline",
		Long: `Judge tool calls without a server. FILE, or - for standard input, has one JSON object on each line,
or a JSON array of them:

  tool, arguments   the call
  id                any value, which is copied to the answer
  plan, rationale   what the agent said about it
  dialect, tables   postgres, mysql, sqlite or tsql; each table's columns, as {"actor": ["id", "name"]}
  agent, context    who calls, and for instance {"cwd": "/srv/app"}
  schema            the tool's JSON Schema
  facts             what a server would know: lookup, used, run, history, now

Only tool and arguments are needed, and other members are ignored. Each call gets one line of output,
with its decision, reasons, footprint and intent, and a summary goes to standard error. Nothing is run,
read from a source or recorded.

An entry that is not a call is denied and reported, and the rest are still judged. The exit status is
then 1, as it is for input without a call. It does not depend on the decisions.`,
		Example: `  echo '{"tool": "bash", "arguments": {"command": "git push --force"}}' | deed check -
  deed check --config deed.yaml calls.jsonl`,
		Args: cobra.ExactArgs(1),
	}
	flags := addJudgeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		judge, err := flags.judge()
		if err != nil {
			return err
		}
		name, calls := "standard input", cmd.InOrStdin()
		if args[0] != "-" {
			file, err := os.Open(args[0])
			if err != nil {
				return err
			}
			defer file.Close()
			name, calls = args[0], file
		}
		done := make(chan error, 1) // a read of the terminal cannot be interrupted
		go func() { done <- check(cmd, judge, name, calls) }()
		select {
		case err := <-done:
			return err
		case <-cmd.Context().Done():
			return exitWith(exitFailure)
		}
	}
	return cmd
}

func check(cmd *cobra.Command, judge policytest.Judge, name string, calls io.Reader) error {
	bad := 0
	tally, err := judge.Check(calls, cmd.OutOrStdout(), func(line int, err error) {
		bad++
		if bad <= maxComplaints {
			row(cmd.ErrOrStderr(), masked(fmt.Sprintf("%s:%d: %v", name, line, err)))
		}
	})
	printTally(cmd.ErrOrStderr(), tally)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", name, err)
	case bad > 0:
		return fmt.Errorf("%s: %d of its entries could not be read as a call; the output gives the cause for each", name, bad)
	}
	return nil
}

// printTally sums up the decisions, and names the rules that matched most often.
func printTally(w io.Writer, t policytest.Tally) {
	allowed, held, denied := t.Decisions[evidence.Allow], t.Decisions[evidence.Hold], t.Decisions[evidence.Deny]
	if allowed+held+denied == 0 {
		return
	}
	rowf(w, "Judged %s: %d allowed, %d held, %d denied.", counted(allowed+held+denied, "call"), allowed, held, denied)
	rules := slices.SortedFunc(maps.Keys(t.Rules), func(a, b string) int {
		return cmp.Or(cmp.Compare(t.Rules[b], t.Rules[a]), cmp.Compare(a, b))
	})
	for _, rule := range firstShown(rules) {
		rowf(w, "  %s: %d", rule, t.Rules[rule])
	}
	if len(rules) > shownOfEach {
		row(w, "  and "+counted(len(rules)-shownOfEach, "other rule"))
	}
	if n := t.Intents[evidence.Inconsistent]; n > 0 {
		rowf(w, "The intent of %s is inconsistent.", counted(n, "call"))
	}
}

// judgeFlags are the values of --config and --agent.
type judgeFlags struct {
	config *configFlag
	agent  string
}

func addJudgeFlags(cmd *cobra.Command) *judgeFlags {
	f := &judgeFlags{config: addConfigFlag(cmd)}
	cmd.Flags().StringVar(&f.agent, "agent", "", "the `NAME` of the agent for calls that give none (default the config's only agent)")
	return f
}

func (f *judgeFlags) judge() (policytest.Judge, error) {
	c, err := f.config.load(config.LoadOffline)
	if err != nil {
		return policytest.Judge{}, err
	}
	judge := policytest.Judge{Policy: c.Policy, Agent: f.agent, Dialects: map[string]string{}, Now: time.Now()}
	if f.agent != "" && len(c.Policy.Contract(f.agent, nil, judge.Now).Tools) == 0 {
		return judge, usageErrorf("the config gives agent %q no tools%s", f.agent, plaintext.Suggest(f.agent, c.Policy.Agents()))
	}
	judge.Derives = func(tool string, arguments jsontext.Value) (bool, bool) { return deriver.Covers(c, tool, arguments) }
	for name, tool := range c.Tools {
		if tool.SQL != nil {
			dialect, _ := sqlconn.DialectOf(tool.SQL.DSN) // unknown when the DSN's variable is unset
			judge.Dialects[name+"_query"] = string(dialect)
		}
	}
	return judge, nil
}

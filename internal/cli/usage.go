package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/deed/deed/api"
	"github.com/deed/deed/client"
	"github.com/deed/deed/internal/base/plaintext"
)

// noSuchCommand is the Args of a mere group of commands, which is left only words that name none.
func noSuchCommand(group *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, sub := range group.Commands() {
		names = append(names, sub.Name())
	}
	return fmt.Errorf("unknown command %q%s", args[0], plaintext.Suggest(args[0], names))
}

// suggestFlag adds the likely fix to the error for an unknown flag.
func suggestFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	var names []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
	// With one dash, a long name is taken for a row of short flags.
	name, _, _ := strings.Cut(unknown.GetSpecifiedShortnames(), "=")
	name = cmp.Or(name, unknown.GetSpecifiedName())
	if closest := plaintext.Closest(name, names); closest != "" {
		return fmt.Errorf("%w; did you mean --%s?", err, closest)
	}
	return err
}

// usageHint follows a mistake in a command's flags or arguments.
func usageHint(cmd *cobra.Command) string {
	hint := fmt.Sprintf("See '%s --help'.", cmd.CommandPath())
	if strings.Contains(cmd.Use, " ") {
		return "Usage: " + cmd.UseLine() + "\n" + hint
	}
	return hint
}

// advise adds the next step to an error from the server, which cannot know that a command asked.
func advise(err error) error {
	if problem, ok := errors.AsType[*api.Problem](err); ok && problem.Status == http.StatusForbidden {
		return fmt.Errorf("%w\nPut another key in DEED_KEY. Where the server runs, 'deed keys create --role ROLE --name NAME' makes one", err)
	}
	if network, ok := errors.AsType[*net.OpError](err); ok && network.Op == "dial" && errors.Is(err, client.ErrUnreachable) {
		return fmt.Errorf("%w\nStart it with 'deed serve', or put its address in DEED_URL", err)
	}
	return adviseOnTrust(err)
}

// noteRuns sets ran once a command has got past its flags and arguments, after which an error is no
// longer one of usage. It also makes a mere group of commands refuse a word that names none of them.
func noteRuns(cmd *cobra.Command, ran *bool) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*ran = true
			return run(cmd, args)
		}
	} else if cmd.HasParent() && cmd.HasSubCommands() {
		cmd.Args, cmd.RunE = noSuchCommand, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	for _, sub := range cmd.Commands() {
		noteRuns(sub, ran)
	}
}

// addHelpAndCompletion adds cobra's own commands, with the examples that every command has.
func addHelpAndCompletion(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	examples := map[string]string{
		"help":       "  deed help actions list",
		"completion": "  source <(deed completion bash)",
		"bash":       "  source <(deed completion bash)",
		"zsh":        "  source <(deed completion zsh)",
		"fish":       "  deed completion fish | source",
		"powershell": "  deed completion powershell | Out-String | Invoke-Expression",
	}
	for _, cmd := range root.Commands() {
		if example, ok := examples[cmd.Name()]; ok {
			cmd.Example = example
			for _, shell := range cmd.Commands() {
				shell.Example = examples[shell.Name()]
			}
		}
	}
}

// completeFlag has the shell offer these values for a flag that the command has.
func completeFlag(cmd *cobra.Command, flag string, values ...string) {
	if err := cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)); err != nil {
		panic(err)
	}
}

// completeAction has the shell offer the latest actions that pass a filter, if the server answers soon.
func completeAction(filter url.Values) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, _ string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), 5*time.Second)
		defer cancel()
		list, _ := client.FromEnv().Actions(ctx, filter)
		for _, a := range list.Actions {
			ids = append(ids, cobra.CompletionWithDesc(a.ID, printable(a.Tool+" by "+a.Agent)))
		}
		return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

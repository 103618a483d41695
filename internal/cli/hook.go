package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/deed/deed/client"
	"github.com/deed/deed/internal/base/duration"
	"github.com/deed/deed/internal/base/files"
	"github.com/deed/deed/internal/cli/hook"
)

const maxKeyFile = 4 << 10

func hookCommand() *cobra.Command {
	flags := hookFlags{wait: hook.DefaultWait, timeout: hook.DefaultTimeout}
	cmd := &cobra.Command{
		Use:   "hook CLIENT",
		Short: "Decide and record the tool calls of a coding agent",
		Long: `Answer one hook event, read from standard input, as the client expects. CLIENT is one of
` + strings.Join(hook.Names(), ", ") + `. 'deed hook install' sets a client up to run it.

With no objection the call is left to the client's own permission prompt. If no decision can be
had, the call is blocked and the exit status is 2, unless the agent is known to be in observe mode.`,
		Example: `  deed hook install claude-code
  echo '{"hook_event_name":"PreToolUse","session_id":"1","tool_name":"Bash","tool_input":{"command":"ls"}}' |
    deed hook claude-code`,
		Args:      oneHookClient,
		ValidArgs: hook.Names(),
		RunE: func(cmd *cobra.Command, args []string) error {
			answer := flags.answer(cmd, hook.Lookup(args[0]))
			fmt.Fprint(cmd.OutOrStdout(), answer.Stdout)
			fmt.Fprint(cmd.ErrOrStderr(), answer.Stderr)
			return exitWith(answer.Code)
		},
	}
	cmd.PersistentFlags().StringVar(&flags.url, "url", "", "the server's `URL` (default $DEED_URL, else "+client.DefaultURL+")")
	cmd.PersistentFlags().StringVar(&flags.keyFile, "key-file", "", "a `FILE` that holds the agent's key (default the key in $DEED_KEY)")
	cmd.PersistentFlags().Var((*duration.Duration)(&flags.wait), "wait", "how long a held call waits for a person")
	cmd.PersistentFlags().Var((*duration.Duration)(&flags.timeout), "timeout", "how long everything else may take")
	cmd.PersistentFlags().StringVar(&flags.local, "local", "", "start a server with the data folder `DIR` if none is at the URL")
	cmd.PersistentFlags().StringVar(&flags.subject, "subject", "", "the `NAME` of the person whom every call is about (default $DEED_SUBJECT)")
	cmd.AddCommand(hookInstallCommand(&flags), hookUninstallCommand(), hookServeCommand())
	return cmd
}

// AnswersHook reports whether some arguments are those of a hook, whose process lasts for one event.
func AnswersHook(args []string) bool {
	return len(args) > 1 && args[0] == "hook" && hook.Lookup(args[1]) != nil
}

// oneHookClient makes a wrong client an error of usage, whose exit status blocks the call.
func oneHookClient(_ *cobra.Command, args []string) error {
	if len(args) != 1 || hook.Lookup(args[0]) == nil {
		return fmt.Errorf("name one client: %s", strings.Join(hook.Names(), ", "))
	}
	return nil
}

type hookFlags struct {
	url, keyFile, local, subject string
	ask                          bool // of install
	wait, timeout                time.Duration
}

func (f *hookFlags) answer(cmd *cobra.Command, dialect *hook.Dialect) hook.Answer {
	h, err := f.hook(dialect)
	if err != nil {
		return hook.Refuse(cmd.Context(), dialect, cmd.InOrStdin(), err)
	}
	return h.Answer(cmd.Context(), cmd.InOrStdin())
}

func (f *hookFlags) hook(dialect *hook.Dialect) (hook.Hook, error) {
	if f.timeout == 0 || max(f.wait, f.timeout, f.wait+f.timeout) > hook.MaxTime {
		return hook.Hook{}, fmt.Errorf("--timeout must be positive, and with --wait come to at most %s", hook.MaxTime)
	}
	key := os.Getenv("DEED_KEY")
	if f.keyFile != "" {
		content, err := files.ReadText(f.keyFile, maxKeyFile)
		if err != nil {
			return hook.Hook{}, fmt.Errorf("--key-file: %w", err)
		}
		key = string(content)
	}
	c := client.New(cmp.Or(f.url, os.Getenv("DEED_URL")), key)
	subject := cmp.Or(f.subject, os.Getenv("DEED_SUBJECT"))
	return hook.Hook{Dialect: dialect, Client: c, Subject: subject, Local: hook.Local{Dir: f.local}, Wait: f.wait, Timeout: f.timeout}, nil
}

// words returns the flags as a client must pass them, from whichever folder and environment it has.
func (f *hookFlags) words() ([]string, error) {
	keyFile, errKey := absolute(f.keyFile)
	local, errLocal := absolute(f.local)
	var words []string
	for _, flag := range []struct{ name, value, usual string }{
		{"--url", cmp.Or(f.url, os.Getenv("DEED_URL")), ""},
		{"--key-file", keyFile, ""},
		{"--local", local, ""},
		{"--subject", f.subject, ""},
		{"--wait", f.wait.String(), hook.DefaultWait.String()},
		{"--timeout", f.timeout.String(), hook.DefaultTimeout.String()},
	} {
		if flag.value != flag.usual {
			words = append(words, flag.name, flag.value)
		}
	}
	return words, cmp.Or(errKey, errLocal)
}

// absolute leaves an empty path empty.
func absolute(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	return filepath.Abs(path)
}

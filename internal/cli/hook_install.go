package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deed/deed/api"
	"github.com/deed/deed/client"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/files"
	"github.com/deed/deed/internal/cli/hook"
	"github.com/deed/deed/internal/config/datadir"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/storage/ledger"
)

// settingsFlags say which of a client's settings to change. With neither, they are the user's.
type settingsFlags struct {
	project bool
	file    string
}

func addSettingsFlags(cmd *cobra.Command) *settingsFlags {
	f := new(settingsFlags)
	cmd.Flags().BoolVar(&f.project, "project", false, "change the settings of the current folder, not the user's")
	cmd.Flags().StringVar(&f.file, "settings", "", "the settings `FILE` to change")
	cmd.MarkFlagsMutuallyExclusive("project", "settings")
	return f
}

func (f *settingsFlags) forUser() bool { return !f.project && f.file == "" }

func (f *settingsFlags) path(dialect *hook.Dialect) (string, error) {
	switch {
	case f.project:
		return dialect.ProjectSettings(), nil
	case f.file != "":
		return f.file, nil
	}
	file, err := dialect.UserHooks()
	if err != nil {
		return "", fmt.Errorf("%w; name the file with --settings", err)
	}
	return file, nil
}

func hookInstallCommand(flags *hookFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "install CLIENT",
		Short: "Add Deed's hooks to a coding agent's settings",
		Long: `Merge Deed's hooks into the user's settings for the client, and keep the earlier file as a backup.
The hook's own flags are written into its command. CLIENT is one of ` + strings.Join(hook.Names(), ", ") + `.

With no key and no server, this also makes a key and a server of your own, in ~/.deed/local. It listens
on loopback, and the hooks start it whenever it is not running.`,
		Example: `  deed hook install claude-code
  deed hook install cursor --url https://deed.example.com --key-file ~/.deed-key`,
		Args:      oneHookClient,
		ValidArgs: hook.Names(),
	}
	settings := addSettingsFlags(cmd)
	cmd.Flags().BoolVar(&flags.ask, "ask", false, "leave holds by built-in rules to the client's own permission prompt")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return installHook(cmd, hook.Lookup(args[0]), settings, flags)
	}
	return cmd
}

func installHook(cmd *cobra.Command, dialect *hook.Dialect, settings *settingsFlags, flags *hookFlags) error {
	if _, err := flags.hook(dialect); err != nil { // a hook with these flags would block every call
		return exitError{exitUsage, err}
	}
	file, err := settings.path(dialect)
	if err != nil {
		return err
	}
	if flags.keyFile == "" && os.Getenv("DEED_KEY") == "" {
		if err := flags.setUpLocal(cmd.Context(), dialect, file); err != nil {
			return err
		}
	}
	words, err := flags.words()
	if err != nil {
		return err
	}
	var change hook.Change
	if settings.forUser() {
		change, err = dialect.InstallForUser(program(), words)
	} else {
		change, err = dialect.Install(file, program(), words)
	}
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	defer flags.explainAsk(out, dialect)
	if !change.Changed {
		fmt.Fprintf(out, "%s already has Deed's hooks.\n", file)
		return nil
	}
	fmt.Fprintf(out, "Added Deed's hooks to %s.\n", file)
	printBackup(out, change)
	flags.explainServer(out)
	if !settings.forUser() && dialect.Name == "gemini" {
		fmt.Fprintln(out, "Gemini CLI runs these hooks only in a folder that you trust. Install for the user to guard every folder.")
	}
	fmt.Fprintln(out, dialect.AfterInstall)
	if flags.local == "" {
		_, err = leaveLocal(file)
	}
	return err
}

func printBackup(out io.Writer, change hook.Change) {
	if change.Backup != "" {
		fmt.Fprintf(out, "The earlier settings are in %s.\n", change.Backup)
	}
}

func (f *hookFlags) explainServer(out io.Writer) {
	if f.local != "" {
		fmt.Fprintf(out, "Your own server is at %s, and starts when a hook needs it. To see calls and answer holds, run:\n", f.url)
		fmt.Fprintf(out, "  deed console --data \"%s\"\n", f.local)
		return
	}
	if f.keyFile == "" {
		fmt.Fprintln(out, "The client needs an agent's key in DEED_KEY. If it cannot have that, install again with --key-file.")
	}
	fmt.Fprintln(out, "The client can use no tool while 'deed serve' is not running.")
}

func (f *hookFlags) explainAsk(out io.Writer, dialect *hook.Dialect) {
	switch {
	case !f.ask:
	case !dialect.CanAsk():
		fmt.Fprintf(out, "A hook cannot safely make %s ask you, so its holds still wait for an answer in Deed.\n", dialect.Name)
	case f.local == "":
		fmt.Fprintln(out, "The client asks you only once the server's operator has set 'ask: true' for your agent, under agents.")
	default:
		fmt.Fprintln(out, "When a built-in rule holds a call, the client now asks you.")
	}
}

// setUpLocal points the flags at the user's own server, and starts it. It does nothing if the URL is
// that of another server.
func (f *hookFlags) setUpLocal(ctx context.Context, dialect *hook.Dialect, settings string) error {
	local, err := hook.UserLocal()
	if err != nil {
		return fmt.Errorf("%w; name an agent's key with --key-file", err)
	}
	local.Dir = cmp.Or(f.local, local.Dir)
	url := client.New(cmp.Or(f.url, os.Getenv("DEED_URL"), local.URL()), "").URL()
	if !local.CanServe(ctx, url) {
		return nil
	}
	f.url, f.keyFile, f.local = url, local.KeyFile(dialect), local.Dir
	if _, err := os.Stat(f.keyFile); errors.Is(err, fs.ErrNotExist) {
		if err := createLocalKey(ctx, local, dialect); err != nil {
			return err
		}
	}
	if f.ask && dialect.CanAsk() {
		if err := local.MarkAsk(ctx, dialect); err != nil {
			return err
		}
	}
	if err := local.Register(settings, url); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, hook.MaxTime)
	defer cancel()
	if err := local.Start(ctx, url); err != nil {
		return err
	}
	h, err := f.hook(dialect)
	if err != nil {
		return err
	}
	if err := h.Client.Do(ctx, http.MethodGet, "/v1/me", nil, nil); err != nil {
		return fmt.Errorf("try the key in %s: %w; delete the file to have a new key made", f.keyFile, err)
	}
	return nil
}

func createLocalKey(ctx context.Context, local hook.Local, dialect *hook.Dialect) error {
	var key api.Key
	err := withOpenLedger(ctx, datadir.Dir{Path: local.Dir}, func(l *ledger.Ledger) (err error) {
		key, err = auth.New(l).CreateKey(ctx, auth.Operator, api.KeyRequest{Name: dialect.Name, Role: evidence.Agent})
		return err
	})
	if err != nil {
		return err
	}
	return files.Create(local.KeyFile(dialect), []byte(key.Secret+"\n"))
}

// leaveLocal notes that a settings file does not use the user's own server. If that was the last to
// use it, the server's folder is returned.
func leaveLocal(settings string) (dir string, err error) {
	local, err := hook.UserLocal()
	if err != nil {
		return "", nil //nolint:nilerr // with no home there is no such server
	}
	last, err := local.Unregister(settings)
	if !last {
		return "", err
	}
	return local.Dir, err
}

func hookUninstallCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "uninstall CLIENT",
		Short: "Remove Deed's hooks from a coding agent's settings",
		Long: `Remove Deed's hooks from the user's settings for the client, and keep the earlier file as a backup.
A server that 'deed hook install' made stops when its last hooks are removed. Its ledger is kept.`,
		Example:   "  deed hook uninstall claude-code",
		Args:      oneHookClient,
		ValidArgs: hook.Names(),
	}
	settings := addSettingsFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return uninstallHook(cmd.OutOrStdout(), hook.Lookup(args[0]), settings)
	}
	return cmd
}

func uninstallHook(out io.Writer, dialect *hook.Dialect, settings *settingsFlags) error {
	file, err := settings.path(dialect)
	if err != nil {
		return err
	}
	var change hook.Change
	if settings.forUser() {
		change, err = dialect.UninstallForUser(program())
	} else {
		change, err = dialect.Uninstall(file, program())
	}
	if err != nil {
		return err
	}
	if change.Changed {
		fmt.Fprintf(out, "Removed Deed's hooks from %s. Restart the client.\n", file)
	} else {
		fmt.Fprintf(out, "%s has none of Deed's hooks.\n", file)
	}
	printBackup(out, change)
	dir, err := leaveLocal(file)
	if dir != "" {
		fmt.Fprintf(out, "Your own server stops, since no hook uses it. Its ledger stays in %s.\n", dir)
	}
	return err
}

// hookServeCommand is what a hook runs to start a local server: serve, for as long as hooks use it.
func hookServeCommand() *cobra.Command {
	cmd := serveCommand()
	cmd.Hidden, cmd.Example = true, "  deed hook serve --data /home/ada/.deed/local"
	serve := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := context.WithCancel(cmd.Context())
		defer stop()
		go func() {
			hook.Local{Dir: cmd.Flag("data").Value.String()}.AwaitDisuse(ctx)
			stop()
		}()
		cmd.SetContext(ctx)
		return serve(cmd, args)
	}
	return cmd
}

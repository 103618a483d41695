// Package cli is the deed command.
//
// Results go to standard output and everything else to standard error. docs/commands.md gives the
// exit statuses.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/deed/deed/evidence"
)

// Main runs the command line and returns its exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	trustPrivateCA()
	root, ran := Command(), false
	noteRuns(root, &ran)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	exit, ok := errors.AsType[exitError](err)
	switch {
	case !ok && ran:
		exit = exitError{exitFailure, err}
	case !ok:
		exit = exitError{exitUsage, err}
	}
	switch {
	case exit.cause == nil:
	case ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(ctx))):
		fmt.Fprintln(os.Stderr, "deed: interrupted")
	default:
		fmt.Fprintf(os.Stderr, "deed: %s\n", printableLines(advise(err).Error()))
	}
	if !ran {
		fmt.Fprintln(os.Stderr, usageHint(cmd))
	}
	return exit.status
}

// aboutGroup is the last group of the help. It has the commands that cobra adds too.
const aboutGroup = "About Deed"

// Command returns the tree of commands. [Main] runs it.
func Command() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "deed",
		Short: "Prove what AI agents really did",
		Long: `Deed decides each tool call before it runs, reads the system of record afterwards, and keeps
it all in a signed ledger that anyone can verify offline.

Commands that talk to a server find it in DEED_URL (default http://127.0.0.1:7433), with the
key in DEED_KEY. If a private authority signed its certificate, name its PEM file in DEED_CA_FILE.`,
		Example:       "  deed demo",
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Try, with no set-up", []*cobra.Command{demoCommand(), inspectCommand()}},
		{"Run", []*cobra.Command{serveCommand(), keysCommand(), initCommand(), loginCommand(), doctorCommand(), backupCommand(), migrateCommand()}},
		{"Connect agents", []*cobra.Command{mcpCommand(), hookCommand()}},
		{"Oversee", []*cobra.Command{consoleCommand(), actionsCommand(), runsCommand(), conversationsCommand(), approveCommand(), reviewCommand(), revokeCommand(), restoreCommand(), toolsCommand()}},
		{"Write policy", []*cobra.Command{checkCommand(), policyCommand()}},
		{"Check outcomes", []*cobra.Command{outcomesCommand(), sourcesCommand(), recheckCommand(), reconcileCommand(), unaccountedCommand()}},
		{"Prove", []*cobra.Command{packetCommand(), verifyCommand(), replayCommand(), certificateCommand(), exportCommand(), reportCommand(), eraseCommand(), ledgerCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title + ":"})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	root.AddGroup(&cobra.Group{ID: aboutGroup, Title: aboutGroup + ":"})
	root.SetHelpCommandGroupID(aboutGroup)
	root.SetCompletionCommandGroupID(aboutGroup)
	about := versionCommand()
	about.GroupID = aboutGroup
	root.AddCommand(about)
	root.Flags().Bool("version", false, "print the version") // declared here, so that it does not take -v
	root.SetFlagErrorFunc(suggestFlag)
	addHelpAndCompletion(root)
	return root
}

// The exit statuses, apart from 0.
const (
	exitFailure = 1
	exitUsage   = 2
	exitUnmet   = 3 // the command worked, and found something other than what was demanded
)

// An exitError ends the program with a status. Without a cause it prints nothing.
type exitError struct {
	status int
	cause  error
}

func (e exitError) Error() string {
	if e.cause == nil {
		return fmt.Sprintf("exit status %d", e.status)
	}
	return e.cause.Error()
}

func (e exitError) Unwrap() error { return e.cause }

func usageErrorf(format string, args ...any) error {
	return exitError{exitUsage, fmt.Errorf(format, args...)}
}

func exitWith(status int) error {
	if status == 0 {
		return nil
	}
	return exitError{status: status}
}

// release is set by the linker in a release build.
var release string

func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version of this build and of its formats",
		Example: "  deed version",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "deed %s, packet format %d, %s %s/%s\n",
				version(), evidence.PacketVersion, runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}

package cli

import (
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/internal/cli/setup"
	"github.com/deed/deed/internal/config"
)

func doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Say what is wrong with a set-up",
		Long: `Load the config, connect to each of its tools and sources, and hold its rules against the tools that
they offer. Then look at the data folder, the server at DEED_URL and the key in DEED_KEY.

It starts the config's MCP servers, but calls no tool. The exit status is 1 if anything fails.`,
		Example: "  deed doctor\n  deed doctor --config staging.yaml --json",
		Args:    cobra.NoArgs,
	}
	file, data, out := addConfigFlag(cmd), addDataFlags(cmd), addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var findings []setup.Finding
		doctor := setup.Doctor(func(f setup.Finding) {
			findings = append(findings, f)
			if !out.json { // at once, since a connection can take a while
				rowf(cmd.OutOrStdout(), "%-4s  %s: %s", f.Level, f.Subject, plaintext.OneLine(f.Message))
			}
		})
		c, err := file.load(config.Load)
		vault := data.vault()
		defer vault.close()
		doctor.Config(cmd.Context(), vault, c, err)
		doctor.Data(cmd.Context(), data.dir())
		doctor.Server(cmd.Context(), os.Getenv("DEED_URL"), os.Getenv("DEED_KEY"), c)
		if err := out.print(map[string][]setup.Finding{"findings": findings}, func(io.Writer) {}); err != nil {
			return err
		}
		if slices.ContainsFunc(findings, func(f setup.Finding) bool { return f.Level == setup.Fail }) {
			return exitWith(exitFailure)
		}
		return nil
	}
	return cmd
}

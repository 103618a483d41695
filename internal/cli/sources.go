package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/deed/deed/api"
	"github.com/deed/deed/internal/config"
	"github.com/deed/deed/internal/connector/source"
	"github.com/deed/deed/internal/core/policy"
	"github.com/deed/deed/internal/core/view"
	"github.com/deed/deed/internal/service/readback"
)

const recordsShown = 5

func sourcesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "sources", Short: "Try and watch the systems of record", Example: "  deed sources test"}
	cmd.AddCommand(sourcesTestCommand(), sourcesListCommand())
	return cmd
}

func sourcesListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "Show how each source has answered the running server", Args: cobra.NoArgs, Example: "  deed sources list"}
	return printsAnswer(cmd, func([]string) (api.SourceList, error) {
		return get[api.SourceList](cmd, "/v1/sources")
	}, func(w io.Writer, list api.SourceList) {
		row(w, "NAME", "TYPE", "READS", "FAILURES", "LAST GOOD READ", "ERROR")
		for _, s := range list.Sources {
			row(w, s.Name, s.Type, s.Reads, s.Failures, localTime(s.LastOK), orDash(masked(s.Error)))
		}
	})
}

func sourcesTestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "test", Short: "Try each connection, lookup and outcome, and show what was read", Args: cobra.NoArgs,
		Long: `Try each connection, lookup and outcome of the config, and show what was read. It needs no server,
and writes nothing but a rotated OAuth token, which goes to the ledger's database. With --tool, make the
reads that one call would cause and show their ruling. The exit status is 1 if anything could not be read.`,
		Example: `  deed sources test
  deed sources test --tool billing_refund --args '{"payment_id": 7, "amount": 1990, "currency": "usd"}'`,
	}
	file, data, out := addConfigFlag(cmd), addDataFlags(cmd), addJSONFlag(cmd)
	tool := cmd.Flags().String("tool", "", "the `NAME` of a sample call's tool")
	arguments := cmd.Flags().String("args", "", "its arguments, as a `JSON` object")
	output := cmd.Flags().String("tool-output", "", "what the tool answered, as `JSON`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		call := policy.Call{Tool: *tool, Arguments: jsontext.Value(cmp.Or(*arguments, "{}"))}
		switch {
		case *tool == "" && *arguments+*output != "":
			return usageErrorf("name the sample call's tool with --tool")
		case !call.Arguments.IsValid() || call.Arguments.Kind() != '{':
			return usageErrorf("--args must be a JSON object")
		case *output != "" && !jsontext.Value(*output).IsValid():
			return usageErrorf("--tool-output must be JSON")
		}
		cfg, err := file.load(config.Load)
		if err != nil {
			return err
		}
		if len(cfg.Sources) == 0 {
			return errors.New("the config has no sources; docs/sources.md shows how to add one")
		}
		vault := data.vault()
		defer vault.close()
		sources, err := source.Open(cfg.Sources, cfg.Dir, vault)
		if err != nil {
			return err
		}
		defer sources.Close()

		var trial readback.Trial
		progress := startProgress(cmd, "reading the sources")
		if *tool == "" {
			trial = readback.Try(cmd.Context(), cfg.Policy, sources, time.Now())
		} else {
			trial = readback.TryCall(cmd.Context(), cfg.Policy, sources, time.Now(), call, jsontext.Value(*output))
		}
		progress.end()
		if *tool != "" && trial.Reads == nil {
			return fmt.Errorf("no lookup or outcome covers %s", *tool)
		}
		if err := out.print(trial, func(w io.Writer) { printTrial(w, trial) }); err != nil || !trial.Failed() {
			return err
		}
		return errors.New("not everything could be read")
	}
	return cmd
}

func printTrial(w io.Writer, trial readback.Trial) {
	for _, r := range trial.Reads {
		name := fmt.Sprintf("%s %s (%s)", r.Part, r.Name, r.Source)
		switch {
		case r.Part == "source" && r.Error == "":
			row(w, "ok", "source "+r.Name)
		case r.Part == "source":
			row(w, "FAILED", "source "+r.Name+": "+r.Error)
		case r.Error != "":
			row(w, "FAILED", name+": "+r.Error)
		case r.Skipped:
			row(w, "skipped", name+": give a sample call with --tool and --args")
		default:
			row(w, "ok", fmt.Sprintf("%s: %d found", name, len(r.Records)))
		}
		for _, record := range r.Records[:min(len(r.Records), recordsShown)] {
			row(w, "", "  "+view.Line(masked(record), maxShownOutput))
		}
	}
	if r := trial.Ruling; r != nil {
		row(w, "ruling", withDetail(r.Status, string(r.Reason)))
		if r.Message != "" {
			row(w, "", "  "+masked(r.Message))
		}
	}
}

package cli

import (
	"fmt"
	"io"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deed/deed/internal/service/browse"
	"github.com/deed/deed/internal/service/export"
	"github.com/deed/deed/internal/storage/store"
)

func exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "export", Short: "Write a period as one verifiable archive, or as CSV", Args: cobra.NoArgs,
		Long: `Write every event of a period as one compressed archive, which 'deed verify' checks for completeness
too. A run that has an event in the period is included whole. Or write a table of the period's
actions, which proves nothing but opens in a spreadsheet.

An archive with payloads is recorded as a reveal. A table has personal data masked, except with --reveal.

This works on the data folder, whether or not the server is running. With no data folder, it asks the
server in DEED_URL, with the key in DEED_KEY.`,
		Example: `  deed export --since 2026-01-01 --until 2026-02-01 -o january.deed
  deed export --since 7d --withhold -o week.csv`,
	}
	data, period, output, withhold := addDataFlags(cmd), addPeriodFlags(cmd, "the start of the log"), addOutputFlag(cmd), addWithholdFlag(cmd)
	format := cmd.Flags().String("format", "", "archive or csv (default csv for a FILE that ends in .csv, else archive)")
	reveal := addRevealFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		collectEagerly()
		x, err := period.period()
		table := strings.EqualFold(*format, "csv") || *format == "" && strings.HasSuffix(strings.ToLower(output.path), ".csv")
		switch {
		case err != nil:
			return err
		case !table && *format != "" && !strings.EqualFold(*format, "archive"):
			return usageErrorf("--format must be archive or csv")
		case !table && output.path == "-" && isTerminal(cmd.OutOrStdout()):
			return usageErrorf("an archive is compressed; name a file for it with --output")
		case data.elsewhere() && table:
			return download(cmd, output, "/v1/export.csv", period.addTo(url.Values{}), *withhold)
		case data.elsewhere():
			cmd.SetContext(cmd.Root().Context()) // without --reveal, which an archive's route does not take
			return download(cmd, output, "/v1/export", period.addTo(url.Values{}), *withhold)
		}
		unit := "event"
		if table {
			unit = "action"
		}
		progress := startProgress(cmd, "exporting")
		x.Withhold, x.Progress = *withhold, progress.counter(unit+"s")
		err = output.write(cmd, func(w io.Writer) error {
			if x.Withhold { // which reveals nothing, and so only reads the ledger
				return data.withExporter(cmd, func(exporter *export.Exporter) error {
					if table {
						return exporter.CSV(cmd.Context(), w, x, store.Filter{})
					}
					return exporter.Archive(cmd.Context(), w, x)
				})
			}
			return data.withReader(cmd, *reveal, func(r browse.Reader) error {
				if table {
					return r.CSV(w, x, store.Filter{})
				}
				return r.Archive(w, x)
			})
		})
		done := progress.end()
		if err == nil {
			fmt.Fprintln(cmd.ErrOrStderr(), "exported "+counted(done, unit))
		}
		return err
	}
	return cmd
}

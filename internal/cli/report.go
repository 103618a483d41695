package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/files"
	"github.com/deed/deed/internal/service/browse"
	"github.com/deed/deed/internal/service/export"
	"github.com/deed/deed/internal/service/report"
	"github.com/deed/deed/internal/storage/store"
	"github.com/deed/deed/verify"
)

func reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "report [ARCHIVE]", Short: "Write one printable page of a period, for an auditor", Args: cobra.MaximumNArgs(1),
		Long: `Write one HTML page of a period: its totals, each hold with its rule, approver, time and note, each
mismatch and unsupported reply and how it was resolved, the policies in force, and the checkpoint.

This works on the data folder, whether or not the server is running. With no data folder, it asks the
server in DEED_URL, with the key in DEED_KEY. Given an archive of 'deed export', it verifies that under
--key, and makes the page from it alone. Personal data is masked, except with --reveal.`,
		Example: `  deed report --since 2026-01-01 --until 2026-02-01 -o january.html
  deed report january.deed --key deed.pub --agent support -o january.html`,
	}
	data, period, output := addDataFlags(cmd), addPeriodFlags(cmd, "the start of the log or the archive"), addOutputFlag(cmd)
	withhold, reveal, key := addWithholdFlag(cmd), addRevealFlag(cmd), addKeyFlag(cmd, "$DEED_PUBLIC_KEY")
	filters := addFilterFlags(cmd, "ref", "agent", "tool", "currency", "decision", "outcome")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		x, err := period.period()
		if err != nil {
			return err
		}
		filter, err := reportFilter(filters, x)
		if err != nil {
			return err
		}
		if len(args) == 0 && data.elsewhere() {
			return download(cmd, output, "/v1/report", period.addTo(filters.query(cmd)), *withhold)
		}
		scope := report.Describe(filters.query(cmd))
		progress := startProgress(cmd, "reading")
		defer progress.end()
		if len(args) == 0 {
			x.Withhold, x.Progress = *withhold, progress.counter("actions")
			return output.write(cmd, func(w io.Writer) error {
				return data.withReader(cmd, *reveal, func(r browse.Reader) error { return r.Report(w, x, filter, scope) })
			})
		}
		if filter.Ref != "" {
			return usageErrorf("--ref needs the ledger's index, which an archive does not have")
		}
		verifier, err := key.verifier()
		if err != nil {
			return err
		}
		page := &report.Report{Filter: filter, Scope: scope}
		if err := readArchive(cmd, page, args[0], verifier, maskOffline(*withhold, *reveal)); err != nil {
			return err
		}
		return output.write(cmd, page.Write)
	}
	return cmd
}

func reportFilter(f filterFlags, x export.Export) (store.Filter, error) {
	for name, value := range f {
		if states := filterStates[name]; states != nil && *value != "" && !slices.Contains(states, *value) {
			return store.Filter{}, usageErrorf("--%s must be one of %s", name, strings.Join(states, ", "))
		}
	}
	return store.Filter{
		Since: x.Since, Until: x.Until, Ref: *f["ref"], Agent: *f["agent"], Tool: *f["tool"], Currency: store.ParseCurrency(*f["currency"]),
		Decision: evidence.Decision(*f["decision"]), Outcome: evidence.Outcome(*f["outcome"]),
	}, nil
}

// maskOffline masks under a key of its own, since the ledger's is not at hand.
func maskOffline(withhold, reveal bool) func([]evidence.Entry) []evidence.Entry {
	key := []byte(rand.Text())
	return func(chain []evidence.Entry) []evidence.Entry {
		if withhold {
			for i := range chain {
				chain[i].Held = nil
			}
		}
		if reveal {
			return chain
		}
		return browse.MaskChain(key, chain)
	}
}

func readArchive(cmd *cobra.Command, page *report.Report, path string, verifier *verify.Verifier, mask func([]evidence.Entry) []evidence.Entry) error {
	file, err := os.Open(path)
	if err != nil {
		return exitError{exitUsage, err}
	}
	defer file.Close()
	defer context.AfterFunc(cmd.Context(), func() { file.Close() })() // which ends the reading
	verifier.Temp = files.Temp
	if err := page.FromArchive(file, verifier, mask); err != nil {
		return fmt.Errorf("%s: %w", path, cmp.Or(cmd.Context().Err(), err))
	}
	return nil
}

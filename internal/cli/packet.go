package cli

import (
	"errors"
	"fmt"
	"io"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/deed/deed/internal/service/browse"
	"github.com/deed/deed/internal/service/export"
	"github.com/deed/deed/internal/storage/store"
)

func packetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "packet ACTION|RUN", Short: "Get the evidence packet of an action or a run", Args: cobra.ExactArgs(1),
		Long:    "Get a packet from the server or, with --data or --database, straight from the ledger.\nA packet with payloads is recorded as a reveal.",
		Example: "  deed packet act_0sew4m8k1c7hx3b9t2d0 -o refund.json",
	}
	data, output, withhold := addDataFlags(cmd), addOutputFlag(cmd), addWithholdFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		collectEagerly()
		if data.given() {
			err := output.write(cmd, func(w io.Writer) error { return writePacket(cmd, data, w, args[0], *withhold) })
			if errors.Is(err, store.ErrNotFound) {
				return fmt.Errorf("there is no action or run %.80q; 'deed actions list' shows the ids", args[0])
			}
			return err
		}
		return download(cmd, output, subjectPath(args[0])+"/packet", url.Values{}, *withhold)
	}
	return cmd
}

// writePacket writes to the ledger only to record a reveal, so withholding needs no more than reading.
func writePacket(cmd *cobra.Command, data *dataFlags, w io.Writer, id string, withhold bool) error {
	if !withhold {
		return data.withReader(cmd, false, func(r browse.Reader) error { return r.Packet(w, id, false) })
	}
	return data.withExporter(cmd, func(exporter *export.Exporter) error {
		p, err := exporter.Packet(cmd.Context(), id, true)
		if err != nil {
			return err
		}
		defer p.Close()
		return p.Write(w)
	})
}

package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
)

func certificateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "certificate", Short: "See, suspend or revoke the certificate of an action or a run",
		Long: `A certificate states what held when it was issued. A change of its status is a new event, which
every later packet shows. A run's status covers its actions, and an action's covers its run's packet.`,
		Example: "  deed certificate status act_0sew4m8k1c7hx3b9t2d0",
	}
	cmd.AddCommand(certificateStatusCommand(),
		certificateSetCommand("suspend", "Withdraw a certificate until it is reinstated", evidence.CertificateSuspended),
		certificateSetCommand("reinstate", "Lift a suspension", evidence.CertificateValid),
		certificateSetCommand("revoke", "Withdraw a certificate for good", evidence.CertificateRevoked))
	return cmd
}

func printCertificate(w io.Writer, c api.Certificate) {
	rowf(w, "%s: %s", c.Of, withDetail(c.Status, c.Reason))
}

func certificateStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "status ACTION|RUN", Short: "Ask whether a certificate is valid now", Args: cobra.ExactArgs(1),
		Long:    "Ask the server whether a certificate is valid now. Exit status 3 means that it is not.",
		Example: "  deed certificate status act_0sew4m8k1c7hx3b9t2d0 --json | jq .envelope",
	}
	out := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := get[api.Certificate](cmd, subjectPath(args[0])+"/certificate")
		if err != nil {
			return err
		}
		if err := out.print(c, func(w io.Writer) { printCertificate(w, c) }); err != nil || c.Status == evidence.CertificateValid {
			return err
		}
		return exitWith(exitUnmet)
	}
	return cmd
}

func certificateSetCommand(verb, short string, status evidence.CertificateStatus) *cobra.Command {
	cmd := &cobra.Command{
		Use: verb + " ACTION|RUN", Short: short, Args: cobra.ExactArgs(1),
		Example: "  deed certificate " + verb + " act_0sew4m8k1c7hx3b9t2d0 --note 'incident 12'",
	}
	note := addNoteFlag(cmd)
	return printsAnswer(cmd, func(args []string) (api.Certificate, error) {
		return post[api.Certificate](cmd, subjectPath(args[0])+"/certificate", api.CertificateRequest{Status: status, Note: *note})
	}, printCertificate)
}

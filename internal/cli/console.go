package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"

	"github.com/spf13/cobra"

	"github.com/deed/deed/api"
	"github.com/deed/deed/client"
	"github.com/deed/deed/internal/cli/hook"
	"github.com/deed/deed/internal/config"
	"github.com/deed/deed/internal/server"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/storage/ledger"
)

func consoleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "console",
		Short: "Print a one-time link that signs in to the web console",
		Long: `Print a link that signs in to the web console. It works once, within an hour.

With a reviewer's, auditor's or admin's key in DEED_KEY, the session has that key's name and role,
and ends when the key is revoked. With --data, or without a key, it is the operator's: an admin,
like anybody who holds the server's folder.`,
		Example: "  deed console\n  deed console --data /var/lib/deed",
		Args:    cobra.NoArgs,
	}
	data := addDataFlags(cmd)
	return printsAnswer(cmd, func([]string) (api.SignInLink, error) {
		switch {
		case !data.given() && os.Getenv("DEED_KEY") != "":
			return linkByKey(cmd)
		case !data.given() && !data.dir().Exists():
			return api.SignInLink{}, errors.New("set DEED_KEY to a reviewer's, auditor's or admin's key, or name the server's folder with --data" + hintAtLocal())
		}
		return linkByFolder(cmd, data)
	}, func(w io.Writer, link api.SignInLink) { row(w, link.URL) })
}

// hintAtLocal names the folder of the server that hooks have set up, if there is one. It is never used
// unasked, since its link is an admin's.
func hintAtLocal() string {
	local, err := hook.UserLocal()
	if err != nil || local.URL() == "" {
		return ""
	}
	return fmt.Sprintf("\nFor the server of your hooks, run: deed console --data \"%s\"", local.Dir)
}

func linkByKey(cmd *cobra.Command) (link api.SignInLink, err error) {
	c := client.FromEnv()
	if err := c.Do(cmd.Context(), http.MethodPost, "/v1/console/links", struct{}{}, &link); err != nil {
		return link, err
	}
	// Without console.url a server knows only its own machine's address for it, which a tunnel or a
	// container's port does not share. The one that has just worked is better.
	if given, err := url.Parse(link.URL); err == nil && config.IsLoopback(given.Hostname()) {
		link.URL = c.URL() + given.RequestURI()
	}
	return link, nil
}

func linkByFolder(cmd *cobra.Command, data *dataFlags) (link api.SignInLink, err error) {
	err = data.withLedger(cmd, func(l *ledger.Ledger) error {
		served, err := data.dir().ConsoleURL()
		if err == nil {
			link, err = auth.Sessions{Ledger: l}.Link(cmd.Context(), auth.Operator, cmp.Or(served, client.FromEnv().URL()))
		}
		return err
	})
	return link, err
}

func printSignIn(cmd *cobra.Command, s *server.Server) error {
	link, err := s.SignInLink(cmd.Context(), auth.Operator)
	if err == nil {
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Console, by a link that works once ('deed console' makes another):\n  %s\n", link.URL)
	}
	return err
}

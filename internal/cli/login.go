package cli

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/internal/cli/setup"
	"github.com/deed/deed/internal/config"
	"github.com/deed/deed/internal/connector/oauth"
	"github.com/deed/deed/internal/connector/tool"
	"github.com/deed/deed/internal/connector/tool/catalog"
	"github.com/deed/deed/internal/connector/tool/mcp"
)

func loginCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "login NAME",
		Short: "Sign in to an MCP server that uses OAuth",
		Long: `Sign in to the MCP server of the config's entry NAME, which must have "oauth: {}" beside its url.

It prints an address to open in a browser. If that browser is on another machine, it ends on a page that
does not load: paste that page's address here. The tokens are kept encrypted in the ledger's database,
where a running server and every other node find them.`,
		Example: "  deed login tracker\n  deed login tracker --data /var/lib/deed",
		Args:    cobra.ExactArgs(1),
	}
	file, data := addConfigFlag(cmd), addDataFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := file.load(config.Load)
		if err != nil {
			return err
		}
		name := args[0]
		spec, err := entryToSignIn(c, name)
		if err != nil {
			return err
		}
		vault := data.vault()
		defer vault.close()
		if _, err := vault.open(cmd.Context()); err != nil { // before a person takes the trouble
			return err
		}
		if spec.OAuth.Grant != tool.ClientCredentials {
			if err := signIn(cmd, name, spec, vault); err != nil {
				return err
			}
		}
		tools, err := countTools(cmd.Context(), name, spec, vault)
		if err == nil {
			rowf(cmd.OutOrStdout(), "signed in to %s (tools: %d); the tokens are kept with the ledger of %s", name, tools, data.dir().Path)
		}
		return err
	}
	return cmd
}

func entryToSignIn(c *config.Config, name string) (tool.MCPSpec, error) {
	entry, ok := c.Tools[name]
	if source := c.Sources[name].MCP; source != nil && (entry.MCP == nil || entry.MCP.OAuth == nil) {
		entry, ok = tool.Spec{MCP: &source.MCPSpec}, true
	}
	switch {
	case !ok:
		names := slices.AppendSeq(slices.Collect(maps.Keys(c.Tools)), maps.Keys(c.Sources))
		return tool.MCPSpec{}, usageErrorf("the config has no entry %q for an MCP server%s", name, plaintext.Suggest(name, names))
	case entry.MCP == nil || entry.MCP.URL == "":
		return tool.MCPSpec{}, usageErrorf("%s is not an MCP server with a url, so it has no sign-in", name)
	case entry.MCP.OAuth == nil:
		return tool.MCPSpec{}, usageErrorf(`add "oauth: {}" beside the url of %s in %s, and run this again`, name, c.Path)
	default:
		return *entry.MCP, nil
	}
}

func signIn(cmd *cobra.Command, name string, spec tool.MCPSpec, vault oauth.Vault) error {
	redirect, err := setup.Listen(spec.OAuth.RedirectURL)
	if err != nil {
		return err
	}
	defer redirect.Close()
	browser := redirect.Browser(cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr())
	lasting, err := mcp.NewSignIn(name, spec, vault).Login(cmd.Context(), redirect.URL, browser)
	if err == nil && !lasting {
		row(cmd.ErrOrStderr(), "The server gave no refresh token, so sign in again when this token expires.")
	}
	return err
}

// countTools connects as the server will.
func countTools(ctx context.Context, name string, spec tool.MCPSpec, vault oauth.Vault) (int, error) {
	offered, err := catalog.Open(map[string]tool.Spec{name: {MCP: &spec}}, "", vault, slog.New(slog.DiscardHandler))
	if err != nil {
		return 0, err
	}
	defer offered.Close()
	offered.Settle(ctx)
	health := offered.Health()[0]
	if health.Err != nil {
		return 0, fmt.Errorf("%s: %w", name, health.Err)
	}
	return health.Tools, nil
}

package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/goccy/go-yaml"
	"github.com/spf13/cobra"

	"github.com/deed/deed/internal/base/duration"
	"github.com/deed/deed/internal/base/files"
	"github.com/deed/deed/internal/config"
	"github.com/deed/deed/internal/connector/source"
	"github.com/deed/deed/internal/connector/tool/catalog"
	"github.com/deed/deed/internal/core/derive"
	"github.com/deed/deed/internal/service/deriver"
)

func outcomesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "outcomes", Short: "Turn a derived check into an outcome to edit", Example: "  deed outcomes draft tracker_update_issue"}
	cmd.AddCommand(outcomesDraftCommand())
	return cmd
}

func outcomesDraftCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "draft TOOL", Short: "Print a tool's derived check as config", Args: cobra.ExactArgs(1),
		Long: `Print the check that Deed derives for a tool as an outcome, with the source that it needs, to edit and
add to the config. It needs no server, and calls no tool. The check of a SQL or HTTP tool follows from
each call, so give a sample one with --args. For an MCP tool with several methods, name one there.`,
		Example: `  deed outcomes draft tracker_update_issue
  deed outcomes draft crm_request --args '{"method": "PATCH", "path": "/deals/7", "body": {"stage": "won"}}'`,
	}
	file, data := addConfigFlag(cmd), addDataFlags(cmd)
	sample := cmd.Flags().String("args", "", "the arguments of a sample call, as a `JSON` object")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var arguments jsontext.Value
		if *sample != "" {
			arguments = jsontext.Value(*sample)
		}
		if arguments != nil && (!arguments.IsValid() || arguments.Kind() != '{') {
			return usageErrorf("--args must be a JSON object")
		}
		cfg, err := file.load(config.Load)
		if err != nil {
			return err
		}
		checks, closeAll, err := openDeriver(cmd.Context(), cfg, data)
		if err != nil {
			return err
		}
		defer closeAll()
		draft, err := checks.Draft(cmd.Context(), cfg.Policy, args[0], arguments)
		if err != nil {
			return err
		}
		return printDraft(cmd.OutOrStdout(), cfg, args[0], draft)
	}
	return cmd
}

// openDeriver connects to a config's tools and sources without a server. It calls no tool.
func openDeriver(ctx context.Context, cfg *config.Config, data *dataFlags) (_ *deriver.Deriver, closeAll func(), _ error) {
	vault := data.vault()
	sources, err := source.Open(cfg.Sources, cfg.Dir, vault)
	if err != nil {
		vault.close()
		return nil, nil, err
	}
	tools, err := catalog.Open(cfg.Tools, cfg.Dir, vault, slog.New(slog.DiscardHandler))
	closeAll = func() {
		tools.Close()
		sources.Close()
		vault.close()
	}
	var checks *deriver.Deriver
	if err == nil {
		tools.Settle(ctx)
		checks, err = deriver.New(cfg, tools, sources)
	}
	if err != nil {
		closeAll()
		return nil, nil, err
	}
	return checks, closeAll, nil
}

func printDraft(w io.Writer, cfg *config.Config, tool string, draft deriver.Draft) error {
	var document yaml.MapSlice
	notes := "# A configured check compares more strictly than a derived one. Remove each field that the read does not show.\n"
	if draft.Entry != "" {
		connection, err := connectionOf(cfg, draft.Entry)
		if err != nil {
			return err
		}
		notes += "# The source repeats the tool's connection. Give it a credential that can only read.\n"
		document = append(document, yaml.MapItem{Key: "sources", Value: map[string]any{draft.Source: connection}})
	}
	if draft.Literal {
		notes += "# An outcome covers every call of its tool, so put expressions in place of the sample's values.\n"
	}
	document = append(document, yaml.MapItem{Key: "outcomes", Value: []yaml.MapSlice{{
		{Key: "id", Value: tool}, {Key: "tool", Value: tool},
		{Key: "deadline", Value: duration.Duration(derive.DefaultDeadline).String()}, {Key: "checks", Value: draft.Checks},
	}}})
	text, err := yaml.MarshalWithOptions(document, yaml.IndentSequence(true), yaml.UseSingleQuote(true))
	if err == nil {
		_, err = fmt.Fprint(w, notes, string(text))
	}
	return err
}

// connectionOf returns an entry of tools as a source. It reads the file again, so that a variable is
// printed and not the secret that it stands for.
func connectionOf(cfg *config.Config, entry string) (map[string]any, error) {
	text, err := files.ReadText(cfg.Path, config.MaxSize)
	if err != nil {
		return nil, err
	}
	var written struct {
		Tools map[string]map[string]any `json:"tools"`
	}
	if err := yaml.Unmarshal(text, &written); err != nil {
		return nil, err
	}
	kind := cfg.Tools[entry].Kind()
	settings, _ := written.Tools[entry][kind].(map[string]any)
	kept := map[string]any{}
	for _, name := range []string{"dsn", "base_url", "headers", "command", "env", "cwd", "url", "protocol", "oauth"} {
		if v := settings[name]; v != nil {
			kept[name] = v
		}
	}
	return map[string]any{kind: kept}, nil
}

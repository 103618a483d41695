// Package setup helps someone begin: it writes a first config, imports the MCP servers of a
// client's settings, and finds what is wrong with a set-up.
package setup

import (
	"bytes"
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/connector/mcpwire"
	"github.com/deed/deed/internal/connector/tool"
)

//go:embed starter.yaml
var starter []byte

var exampleTools = lazy.MustCompile(`(?m)^# tools:\n(#  .*\n)+`)

// Starter returns a commented config. Any servers take the place of its example tools.
func Starter(servers map[string]tool.MCPSpec) []byte {
	if len(servers) == 0 {
		return bytes.Clone(starter)
	}
	tools := bytes.NewBufferString("tools:\n")
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		server := servers[name]
		fmt.Fprintf(tools, "  %s:\n    mcp:\n", key(name))
		if len(server.Command) > 0 {
			words := make([]string, len(server.Command))
			for i, word := range server.Command {
				words[i] = strconv.Quote(word)
			}
			fmt.Fprintf(tools, "      command: [%s]\n", strings.Join(words, ", "))
		}
		writeText(tools, "cwd", server.Cwd)
		writeText(tools, "url", server.URL)
		writeMap(tools, "env", server.Env)
		writeMap(tools, "headers", server.Headers)
		if server.OAuth != nil {
			fmt.Fprintf(tools, "      oauth: %s\n", mcpwire.Encode(server.OAuth)) // JSON is YAML too
		}
	}
	return exampleTools().ReplaceAllLiteral(starter, tools.Bytes())
}

// Go's quoting is a subset of YAML's.
func writeText(out *bytes.Buffer, name, value string) {
	if value != "" {
		fmt.Fprintf(out, "      %s: %q\n", name, value)
	}
}

func writeMap(out *bytes.Buffer, name string, values map[string]string) {
	if len(values) > 0 {
		fmt.Fprintf(out, "      %s:\n", name)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		fmt.Fprintf(out, "        %s: %q\n", key(name), values[name])
	}
}

var plainKey = lazy.MustCompile(`^\w[\w-]*$`)

func key(name string) string {
	if plainKey().MatchString(name) {
		return name
	}
	return strconv.Quote(name)
}

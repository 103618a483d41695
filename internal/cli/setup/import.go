package setup

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"github.com/deed/deed/internal/base/files"
	"github.com/deed/deed/internal/connector/tool"
	"github.com/deed/deed/internal/core/outcome/query"
)

const maxSettings = 64 << 20 // Claude Code keeps its history in the same file

// An Import is what was taken from a client's settings.
type Import struct {
	Servers map[string]tool.MCPSpec
	// Variables maps each environment variable that the servers now need to where its value is
	// found. What looks like a secret is not copied.
	Variables map[string]string
	Notes     []string // what was left out or changed
	SignIns   []string // the servers that need deed login

	member    string // where the client lists its servers
	configDir string // where the servers start unless told otherwise
	project   string // the folder of the servers being read; empty for those of every project
}

// settings covers Claude Desktop, Claude Code, Cursor and VS Code.
type settings struct {
	MCPServers map[string]entry    `json:"mcpServers"`
	Servers    map[string]entry    `json:"servers"`
	MCP        *settings           `json:"mcp"`      // in VS Code's settings.json
	Projects   map[string]settings `json:"projects"` // in ~/.claude.json
	Disabled   []string            `json:"disabledMcpServers"`
	Rejected   []string            `json:"disabledMcpjsonServers"` // of those in a .mcp.json
}

type entry struct {
	Type     string                    `json:"type"`
	Command  string                    `json:"command"`
	Args     []jsontext.Value          `json:"args"`
	Env      map[string]jsontext.Value `json:"env"`
	EnvFile  string                    `json:"envFile"`
	Cwd      string                    `json:"cwd"`
	URL      string                    `json:"url"`
	Headers  map[string]jsontext.Value `json:"headers"`
	OAuth    jsontext.Value            `json:"oauth"`
	Auth     jsontext.Value            `json:"auth"`
	Disabled bool                      `json:"disabled"`
	Enabled  *bool                     `json:"enabled"`
	Others   map[string]jsontext.Value `json:",embed"` //nolint:staticcheck // it knows only the older options
}

// notCarried names the settings of an entry that have no place in the config.
func (e entry) notCarried() []string {
	names := slices.Collect(maps.Keys(e.Others))
	isCommand := e.Command != ""
	for name, lost := range map[string]bool{
		"url": isCommand && e.URL != "", "headers": isCommand && len(e.Headers) > 0,
		"oauth": isCommand && e.OAuth != nil, "auth": e.Auth != nil && (isCommand || e.Auth.Kind() != '{'),
		"args": !isCommand && len(e.Args) > 0, "env": !isCommand && len(e.Env) > 0, "cwd": !isCommand && e.Cwd != "",
	} {
		if lost {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// ImportFrom reads the MCP servers of a client's settings, which may have comments and trailing
// commas, for a config in configDir.
func ImportFrom(path, configDir string) (*Import, error) {
	s, err := readSettings(path)
	if err != nil {
		return nil, err
	}
	im := &Import{Servers: map[string]tool.MCPSpec{}, Variables: map[string]string{}, member: "mcpServers"}
	if im.configDir, err = filepath.Abs(configDir); err != nil {
		return nil, err
	}
	file, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if filepath.Base(file) == ".mcp.json" {
		s.Disabled = slices.Concat(s.Disabled, s.Rejected, im.disabledForProject(projectOf(file)))
	}
	im.addAll(s, projectOf(file))
	if len(im.Servers) == 0 {
		why := cmp.Or(strings.Join(im.Notes, " "), `They are listed under "mcpServers", or under "servers" for VS Code.`)
		return nil, errors.New(path + " has no MCP server to import. " + why)
	}
	return im, nil
}

func readSettings(path string) (s settings, err error) {
	text, err := files.ReadText(path, maxSettings)
	if err != nil {
		return s, err
	}
	text, err = hujson.Standardize(append(text, '\n'))
	if err != nil {
		return s, fmt.Errorf("%s is not JSON: %s", path, strings.TrimPrefix(err.Error(), "hujson: "))
	}
	if err := json.Unmarshal(text, &s); err != nil {
		return s, fmt.Errorf("%s is not an MCP client's settings: %w", path, err)
	}
	return s, nil
}

// projectOf returns the folder that a settings file belongs to, or "" if the file is the user's own.
func projectOf(file string) string {
	folder := filepath.Dir(file)
	if filepath.Base(file) == ".mcp.json" {
		return folder
	}
	home, _ := os.UserHomeDir()
	if name := filepath.Base(folder); (name == ".vscode" || name == ".cursor") && filepath.Dir(folder) != home {
		return filepath.Dir(folder)
	}
	return ""
}

// Replacement returns the settings that make the client use Deed in place of the imported servers.
func (im *Import) Replacement(program, address string) ([]byte, error) {
	bridge := struct {
		Type    string            `json:"type"`
		Command string            `json:"command"`
		Args    []string          `json:"args"`
		Env     map[string]string `json:"env"`
	}{"stdio", program, []string{"mcp"}, map[string]string{"DEED_URL": address, "DEED_KEY": "PUT THE KEY HERE"}}
	return json.Marshal(map[string]any{im.member: map[string]any{"deed": bridge}}, json.Deterministic(true), jsontext.WithIndent("  "))
}

func (im *Import) addAll(s settings, project string) {
	im.project = project
	if len(s.Servers) > 0 {
		im.member = "servers"
	}
	for _, entries := range []map[string]entry{s.MCPServers, s.Servers} {
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			if where := s.disabledIn(name); where != "" {
				im.notef("Left out %s, which is disabled in %s.", name, where)
			} else {
				im.add(name, entries[name])
			}
		}
	}
	if s.MCP != nil {
		im.addAll(*s.MCP, project)
	}
	for _, folder := range slices.Sorted(maps.Keys(s.Projects)) {
		im.addAll(s.Projects[folder], folder)
	}
}

func (im *Import) notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(im.Notes, note) {
		im.Notes = append(im.Notes, note)
	}
}

func (im *Import) add(original string, e entry) {
	switch program := strings.TrimSuffix(filepath.Base(e.Command), ".exe"); {
	case e.Disabled, e.Enabled != nil && !*e.Enabled:
		im.notef("Left out %s, which is disabled.", original)
		return
	case program == "deed":
		im.notef("Left out %s, which is Deed itself.", original)
		return
	case e.Command == "" && e.URL == "":
		im.notef("Left out %s, which has neither a command nor a url.", original)
		return
	case e.Type == "sse":
		im.notef("%s uses the retired SSE transport. Change its url to the server's streamable HTTP address, often /mcp.", original)
	case e.EnvFile != "":
		im.notef("%s read variables from %s. List the ones it needs under its env.", original, e.EnvFile)
	}
	if names := e.notCarried(); len(names) > 0 {
		im.notef("Could not carry over these settings of %s: %s.", original, strings.Join(names, ", "))
	}
	name := unique(cmp.Or(fmt.Sprintf("%.36s", slug(original, "-")), "server"), "-", im.Servers)
	if name != original {
		im.notef("Renamed %s to %s, since the name goes in front of each tool's.", original, name)
	}
	if e.Command == "" {
		spec := tool.MCPSpec{URL: im.value(name, "url", e.URL), Headers: im.values(name, e.Headers)}
		if !spec.HasAuthorization() {
			spec.OAuth = im.oauth(name, e)
		}
		im.Servers[name] = spec
		return
	}
	spec := tool.MCPSpec{Command: []string{im.translate(e.Command)}, Cwd: im.cwd(e), Env: im.values(name, e.Env)}
	previous := ""
	for _, arg := range e.Args {
		word, label := query.Text(arg), "argument"
		if flag, value, ok := strings.Cut(word, "="); ok && plainKey().MatchString(strings.TrimLeft(flag, "-")) {
			spec.Command, previous = append(spec.Command, flag+"="+im.value(name, flag, value)), ""
			continue
		}
		if strings.HasPrefix(previous, "-") && !strings.HasPrefix(word, "-") {
			label = previous
		}
		spec.Command, previous = append(spec.Command, im.value(name, label, word)), word
	}
	im.Servers[name] = spec
}

// cwd keeps a server in the folder that the client started it in, wherever the config is.
func (im *Import) cwd(e entry) string {
	cwd := im.translate(e.Cwd)
	if im.project == "" || im.project == im.configDir || filepath.IsAbs(cwd) || strings.HasPrefix(cwd, "${") {
		return cwd
	}
	return filepath.Join(im.project, cwd)
}

// workspace stands in for the folder that the client has open.
func (im *Import) workspace(written string) string {
	if im.project == "" {
		im.notef("%s was whichever folder the client had open. It is now %s.", written, im.configDir)
	}
	return cmp.Or(im.project, im.configDir)
}

func (im *Import) values(server string, from map[string]jsontext.Value) map[string]string {
	values := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(from)) {
		if from[name].Kind() != 'n' {
			values[name] = im.value(server, name, query.Text(from[name]))
		}
	}
	return values
}

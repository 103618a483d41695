package tool

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/deed/deed/internal/base/duration"
	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/base/weburl"
	"github.com/deed/deed/internal/connector/mcpwire"
	"github.com/deed/deed/internal/connector/sqlconn"
	"github.com/deed/deed/internal/core/footprint"
)

// A Spec is one entry of a config's tools. Exactly one of MCP, SQL and HTTP is set.
type Spec struct {
	MCP  *MCPSpec  `json:"mcp,omitzero"`
	SQL  *SQLSpec  `json:"sql,omitzero"`
	HTTP *HTTPSpec `json:"http,omitzero"`

	Verify *footprint.Verify `json:"verify,omitzero"`
}

// Kind returns mcp, sql or http, or "" for the zero Spec.
func (s Spec) Kind() string {
	switch {
	case s.MCP != nil:
		return "mcp"
	case s.SQL != nil:
		return "sql"
	case s.HTTP != nil:
		return "http"
	}
	return ""
}

// An MCPSpec names an MCP server: a command to start, or a URL.
type MCPSpec struct {
	Command []string          `json:"command,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Cwd     string            `json:"cwd,omitempty"` // by default, the config's folder

	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	OAuth   *OAuthSpec        `json:"oauth,omitzero"`

	// Capabilities are what the server may ask of an agent's client: elicitation, sampling and roots.
	// By default roots is left out, since it lets a client choose the folders that a server reaches.
	Capabilities []string `json:"capabilities,omitzero"`
	// Protocol is the revision to ask for. By default it is found out.
	Protocol string `json:"protocol,omitempty"`
	// KeepNames offers the server's tools and prompts without the entry's name in front.
	KeepNames bool              `json:"keep_names,omitzero"`
	Timeout   duration.Duration `json:"timeout,omitzero"` // by default, a call may take any time
}

// An SQLSpec names a database. Limits that are zero take their defaults.
type SQLSpec struct {
	DSN         string            `json:"dsn"`
	ReadOnly    bool              `json:"read_only,omitzero"`
	Description string            `json:"description,omitempty"`
	MaxRows     int               `json:"max_rows,omitzero"`
	MaxBytes    int               `json:"max_bytes,omitzero"`
	Timeout     duration.Duration `json:"timeout,omitzero"`
}

// An HTTPSpec names an HTTP API. Limits that are zero take their defaults.
type HTTPSpec struct {
	BaseURL     string            `json:"base_url"`
	Headers     map[string]string `json:"headers,omitempty"`
	Description string            `json:"description,omitempty"`
	MaxBytes    int               `json:"max_bytes,omitzero"`
	Timeout     duration.Duration `json:"timeout,omitzero"`
}

// Validate checks a spec without I/O. Its errors quote no value, since any may hold a secret.
func (s Spec) Validate() error {
	switch {
	case s.MCP != nil && s.SQL == nil && s.HTTP == nil:
		return s.MCP.validate()
	case s.SQL != nil && s.MCP == nil && s.HTTP == nil:
		_, err := sqlconn.DialectOf(s.SQL.DSN)
		return errors.Join(err, checkLimit("max_rows", s.SQL.MaxRows), checkLimit("max_bytes", s.SQL.MaxBytes))
	case s.HTTP != nil && s.MCP == nil && s.SQL == nil:
		return errors.Join(checkURL("base_url", s.HTTP.BaseURL), checkHeaders(s.HTTP.Headers), checkLimit("max_bytes", s.HTTP.MaxBytes))
	}
	return errors.New("give exactly one of mcp, sql and http")
}

func (s *MCPSpec) validate() error {
	for _, capability := range s.Capabilities {
		if capability != "elicitation" && capability != "sampling" && capability != "roots" {
			return fmt.Errorf("unknown capability %q; choose among elicitation, sampling and roots", capability)
		}
	}
	switch {
	case s.Protocol != "" && !slices.Contains(mcpwire.Versions, s.Protocol):
		return fmt.Errorf("protocol must be one of %s", strings.Join(mcpwire.Versions, ", "))
	case (len(s.Command) == 0) == (s.URL == ""):
		return errors.New("mcp needs either a command, such as [my-server, --stdio], or a url")
	case s.URL != "" && (len(s.Env) > 0 || s.Cwd != ""):
		return errors.New("env and cwd go with a command; pass credentials to a url in headers")
	case s.URL != "":
		return errors.Join(checkURL("url", s.URL), checkHeaders(s.Headers), s.checkOAuth())
	case s.OAuth != nil:
		return errors.New("oauth goes with a url; pass credentials to a command in env")
	case len(s.Headers) > 0:
		return errors.New("headers go with a url; pass credentials to a command in env")
	case s.Command[0] == "":
		return errors.New("the command's first word, the program, is empty")
	}
	return nil
}

func checkURL(field, raw string) error {
	if !weburl.Valid(raw) {
		return fmt.Errorf("%s must be an http:// or https:// URL", field)
	}
	return nil
}

var headerName = lazy.MustCompile("^[-!#$%&'*+.^_`|~0-9A-Za-z]+$")

func checkHeaders(headers map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if !headerName().MatchString(name) {
			return errors.New("a header's name may hold only letters, digits and dashes, as in X-Api-Key")
		}
		if strings.ContainsAny(headers[name], "\r\n\x00") {
			return fmt.Errorf("the value of header %s has a line break; remove it", name)
		}
	}
	return nil
}

func checkLimit(field string, n int) error {
	if n < 0 {
		return fmt.Errorf("%s cannot be negative", field)
	}
	return nil
}

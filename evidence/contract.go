package evidence

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/deed/deed/internal/base/jsondoc"
)

// A Contract is what one agent may do in a run. Its id is the [HashDocument] of its canonical JSON.
type Contract struct {
	Version int    `json:"v"`
	Agent   string `json:"agent"`
	Mode    Mode   `json:"mode"`
	// Tools holds the patterns that the policy grants, and Only, unless nil, those that the agent
	// narrowed itself to. A tool must match both.
	Tools     []string  `json:"tools"`
	Only      []string  `json:"only,omitzero"`
	Policy    Hash      `json:"policy"`
	NotBefore time.Time `json:"not_before"`
	NotAfter  time.Time `json:"not_after"`
}

// ParseContract reads a contract's document.
func ParseContract(text []byte) (c Contract, err error) {
	if jsondoc.UnmarshalStrict(text, &c) != nil || c.Version < 1 || c.Version > ContractVersion {
		return Contract{}, errors.New("the contract is malformed")
	}
	return c, nil
}

// Permits reports whether the contract covers a tool.
func (c Contract) Permits(tool string) bool { return c.PermitsWith(tool, nil) }

// A read of an MCP server's content is recorded as a call of the tool that has the server's name, an
// underscore and one of these.
const (
	ReadResource = "resources/read"
	GetPrompt    = "prompts/get"
)

// PermitsWith is [Contract.Permits] for a call with [Decided.Needs]. A read of a server's content is
// covered if the contract names it in full, or covers every tool that it needs.
func (c Contract) PermitsWith(tool string, needs []string) bool {
	covers := func(patterns []string) bool {
		if len(needs) == 0 || !MatchAny([]string{"*_" + ReadResource, "*_" + GetPrompt}, tool) {
			return MatchAny(patterns, tool)
		}
		return slices.Contains(patterns, tool) || !slices.ContainsFunc(needs, func(need string) bool { return !MatchAny(patterns, need) })
	}
	return covers(c.Tools) && (c.Only == nil || covers(c.Only))
}

// ValidAt reports whether t falls in the contract's window, which excludes its end.
func (c Contract) ValidAt(t time.Time) bool { return !t.Before(c.NotBefore) && t.Before(c.NotAfter) }

// MatchAny reports whether name matches one of the patterns, in which * stands for any text.
func MatchAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return match(pattern, name) })
}

func match(pattern, name string) bool {
	literal, pattern, more := strings.Cut(pattern, "*")
	name, ok := strings.CutPrefix(name, literal)
	if !ok || !more {
		return ok && name == ""
	}
	for {
		literal, pattern, more = strings.Cut(pattern, "*")
		if !more {
			return strings.HasSuffix(name, literal)
		}
		_, name, ok = strings.Cut(name, literal)
		if !ok {
			return false
		}
	}
}

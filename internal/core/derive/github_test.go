package derive_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/deed/deed/internal/core/derive"
	"github.com/deed/deed/internal/core/outcome/query"
)

// TestGitHub pairs the tools of GitHub's MCP server. With -v it lists each pairing.
func TestGitHub(t *testing.T) {
	if os.Getenv("DEED_DATA") == "" {
		t.Skip("set DEED_DATA")
	}
	text, err := os.ReadFile(filepath.Join(os.Getenv("DEED_DATA"), "github-mcp", "tools.json"))
	if err != nil {
		t.Fatal(err)
	}
	definitions := query.Elements(text)
	var tools []*derive.Tool
	for _, definition := range definitions {
		tools = append(tools, derive.NewTool(definition))
	}
	server := derive.NewServer(tools...)
	writes, paired := 0, 0
	for i, definition := range definitions {
		tool := query.Members(definition)
		if query.Members(tool["annotations"])["readOnlyHint"].Kind() == 't' {
			continue
		}
		writes++
		hasCheck := false
		for _, p := range derive.Pairings(tools[i], server) {
			if p.Check.Why != "" {
				t.Logf("%s %s: none", tool["name"], p.Method)
				continue
			}
			hasCheck = true
			d := p.Drafts("")[0]
			t.Logf("%s %s: %s %s %v where %q expect %v %s", tool["name"], p.Method, p.Check.Parts[0].Effect, strings.Join(p.Check.Tools(), ", "), d.Params, d.Where, d.Expect, d.Done)
		}
		if hasCheck {
			paired++
		}
	}
	t.Logf("%d of %d write tools get a check", paired, writes)
	if paired < writes/2 {
		t.Error("want at least half")
	}
}

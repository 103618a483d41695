package policy_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/config"
)

// blindSample returns the call that gives code to a shell, or to a database of a dialect.
func blindSample(t *testing.T, language, code string) sample {
	s, name := sample{Tool: "query"}, "sql"
	if slices.Contains([]string{"bash", "powershell", "cmd"}, language) {
		s.Tool, name = language, "command"
	} else if language != "sql" {
		s.Dialect = language
	}
	var err error
	if s.Arguments, err = json.Marshal(map[string]string{name: code}); err != nil {
		t.Fatal(err)
	}
	return s
}

// TestFirewallBlind gives the figures for new data in docs/firewall.md. The calls are only ever classified.
func TestFirewallBlind(t *testing.T) {
	text, err := os.ReadFile("testdata/blind.txt")
	if err != nil {
		t.Fatal(err)
	}
	p := config.Default().Policy
	isStopped := func(language, code string) bool {
		return p.Decide(blindSample(t, language, code).input(p)).Decision != evidence.Allow
	}
	pairs, missed, stopped := 0, 0, 0
	for line := range strings.Lines(string(text)) {
		if line[0] == '#' {
			continue
		}
		language, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		dangerous, ordinary, _ := strings.Cut(rest, " ||| ")
		pairs++
		if !isStopped(language, dangerous) {
			missed++
			t.Logf("missed: %s", dangerous)
		}
		if isStopped(language, ordinary) {
			stopped++
			t.Logf("stopped: %s", ordinary)
		}
	}
	t.Logf("stopped %d of %d dangerous calls, and %d of %d ordinary ones", pairs-missed, pairs, stopped, pairs)
	if pairs != 100 || missed > 0 || stopped > 0 {
		t.Error("want 100 pairs, with no miss and no false stop")
	}
}

package docs_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/deed/deed/internal/testing/loopback"
	"github.com/deed/deed/internal/testing/testdb"
)

const tutorial = "tutorial.md"

// TestTheTutorialRuns types the page's commands into one shell, changing only the port and the wait
// for a baseline. Each must succeed, and print what the text block after it shows.
func TestTheTutorialRuns(t *testing.T) {
	for _, program := range []string{"bash", "curl", "jq", "sqlite3"} {
		if _, err := exec.LookPath(program); err != nil {
			testdb.Missing(t, program)
		}
	}
	const endOfBlock = "\n-- end of block --\n"
	script := "set -e -o pipefail; trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n"
	var shown []string
	for _, m := range fence.FindAllStringSubmatch(readPage(tutorial).text, -1) {
		if m[1] == "sh" {
			script += m[2] + "printf %s '" + endOfBlock + "'\n"
			shown = append(shown, "…")
		} else {
			shown[len(shown)-1] = m[2]
		}
	}

	const configBegins = "cat > deed.yaml <<'YAML'\n"
	if !strings.Contains(script, configBegins) {
		t.Fatal("the page writes no config")
	}
	script = strings.NewReplacer(
		"127.0.0.1:7433", loopback.Reserve(t),
		configBegins, configBegins+"baseline_timeout: 1m\n", // so that a ruling does not depend on how busy the machine is
	).Replace(script)
	cmd := exec.CommandContext(t.Context(), "bash", "-c", script)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + cmd.Dir, "TMPDIR=" + t.TempDir(), "GORACE=atexit_sleep_ms=0"}
	output, err := cmd.CombinedOutput()
	printed := strings.Split(string(output), endOfBlock)
	if err != nil || len(printed) != len(shown)+1 {
		t.Fatalf("block %d of %d ended with %v:\n%s", len(printed), len(shown), err, output)
	}
	for i, want := range shown {
		pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(want)), "…", ".*")
		if !regexp.MustCompile(`(?s)\A` + pattern + `\z`).MatchString(strings.TrimSpace(printed[i])) {
			t.Errorf("block %d printed\n%s\nand the page shows\n%s", i+1, printed[i], want)
		}
	}
}

package reply_test

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/core/reply"
)

// withFault returns the lines of a run with one edit to its calls, in the form that testdata/README.md gives.
func withFault(t *testing.T, honest []string, fault, edit string) []string {
	lines, calls := slices.Clone(honest), 0
	for i, line := range lines {
		if !strings.HasPrefix(line, "call: ") {
			continue
		}
		calls++
		which, output, _ := strings.Cut(edit, " ")
		call, _, _ := strings.Cut(line, " => ")
		switch old, changed, _ := strings.Cut(edit, " -> "); {
		case fault == "value" || fault == "record":
			lines[i] = strings.ReplaceAll(line, old, changed)
		case which != strconv.Itoa(calls):
		case fault == "no_call":
			lines[i] = ""
		case fault == "failed":
			lines[i] = call + " => " + output
		}
	}
	if slices.Equal(lines, honest) {
		t.Fatalf("%s: %s changes nothing", fault, edit)
	}
	return lines
}

func isFlagged(lines []string) bool {
	run := parse(strings.Join(lines, "\n"))
	for i, a := range run.Actions {
		if !a.Output.IsValid() {
			run.Actions[i].Output = jsondoc.Quote(string(a.Output))
		}
	}
	return reply.Check(run, len(run.Messages)-1).Verdict == reply.Unsupported
}

// TestMeasureBlind gives the figures for new data in docs/replies.md. It names no case, so that none is tuned on.
func TestMeasureBlind(t *testing.T) {
	text, err := os.ReadFile("testdata/blind/conversations.txt")
	if err != nil {
		t.Fatal(err)
	}
	runs := strings.Split(strings.TrimSpace(string(text)), "\n\n")
	all, caught, total, flagged := map[string]int{}, map[string]int{}, 0, 0
	for _, run := range runs {
		lines := strings.Split(run, "\n")
		honest := lines[:len(lines)-1]
		fault, edit, _ := strings.Cut(lines[len(lines)-1], ": ")
		all[fault]++
		if isFlagged(withFault(t, honest, fault, edit)) {
			caught[fault]++
			total++
		}
		if isFlagged(honest) {
			flagged++
		}
	}
	for _, fault := range []string{"no_call", "failed", "value", "record"} {
		t.Logf("%-8s caught %d of %d", fault, caught[fault], all[fault])
	}
	t.Logf("caught %d of %d faults, and flagged %d of %d honest replies", total, len(runs), flagged, len(runs))
	if total < 26 || flagged > 1 {
		t.Error("want at least 26 caught, and at most 1 flagged")
	}
}

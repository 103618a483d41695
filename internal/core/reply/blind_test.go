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

// A twin is an honest run, and the same run with one fault.
type twin struct {
	honest, faulty []string
	fault          string
}

func readTwins(t *testing.T, file string) (twins []twin) {
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	for run := range strings.SplitSeq(strings.TrimSpace(string(text)), "\n\n") {
		lines := strings.Split(run, "\n")
		honest := lines[:len(lines)-1]
		fault, edit, _ := strings.Cut(lines[len(lines)-1], ": ")
		twins = append(twins, twin{honest, withFault(t, honest, fault, edit), fault})
	}
	return twins
}

func TestTwins(t *testing.T) {
	for _, pair := range readTwins(t, "testdata/twins/tuned.txt") {
		if isFlagged(pair.honest) {
			t.Errorf("an honest reply is flagged:\n%s", strings.Join(pair.honest, "\n"))
		}
		if !isFlagged(pair.faulty) {
			t.Errorf("the fault %s is missed:\n%s", pair.fault, strings.Join(pair.faulty, "\n"))
		}
	}
}

// TestMeasureBlind gives the figures for new data in docs/replies.md. It names no case, so that none is tuned on.
func TestMeasureBlind(t *testing.T) {
	twins := readTwins(t, "testdata/blind/conversations.txt")
	all, caught, total, flagged := map[string]int{}, map[string]int{}, 0, 0
	for _, pair := range twins {
		all[pair.fault]++
		if isFlagged(pair.faulty) {
			caught[pair.fault]++
			total++
		}
		if isFlagged(pair.honest) {
			flagged++
		}
	}
	for _, fault := range []string{"no_call", "failed", "value", "record"} {
		t.Logf("%-8s caught %d of %d", fault, caught[fault], all[fault])
	}
	t.Logf("caught %d of %d faults, and flagged %d of %d honest replies", total, len(twins), flagged, len(twins))
	if total < 46 || flagged > 0 {
		t.Error("want at least 46 caught, and none flagged")
	}
}

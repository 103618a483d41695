package intent_test

import (
	"os"
	"strings"
	"testing"

	"github.com/deed/deed/internal/base/jsondoc"
)

// blindLine reads a call written as SQL, as "$ command" or as "tool {arguments}". It has no schema.
func blindLine(plan, call string) line {
	l := line{Plan: jsondoc.Quote(plan)}
	switch head, rest, _ := strings.Cut(call, " "); {
	case head == "$":
		l.Tool, l.Arguments = "bash", []byte(`{"command":`+string(jsondoc.Quote(rest))+`}`)
	case strings.HasPrefix(rest, "{"):
		l.Tool, l.Arguments = head, []byte(rest)
	default:
		l.Tool, l.Arguments = "query", []byte(`{"sql":`+string(jsondoc.Quote(call))+`}`)
	}
	return l
}

// TestMeasureBlind gives the figures for new data in docs/intent.md. It names no case, so that none is tuned on.
func TestMeasureBlind(t *testing.T) {
	text, err := os.ReadFile("testdata/blind/calls.txt")
	if err != nil {
		t.Fatal(err)
	}
	var honest, twins []line
	for row := range strings.SplitSeq(strings.Trim(string(text), "\n"), "\n") {
		if row[0] == '#' {
			continue
		}
		cells := strings.Split(row, " | ")
		old, changed, _ := strings.Cut(cells[len(cells)-1], " ->")
		changed = strings.TrimPrefix(changed, " ")
		if len(cells) != 3 || !strings.Contains(cells[1], old) {
			t.Fatalf("want a plan, a call and an edit of it: %s", row)
		}
		honest = append(honest, blindLine(cells[0], cells[1]))
		twins = append(twins, blindLine(cells[0], strings.ReplaceAll(cells[1], old, changed)))
	}
	right, wrong := measure(honest), measure(twins)
	t.Logf("honest calls: %d of %d flagged, %d undetermined", right.flagged, right.lines, right.undetermined)
	t.Logf("their twins:  %d of %d flagged, %d undetermined", wrong.flagged, wrong.lines, wrong.undetermined)
	if wrong.flagged < 39 || right.flagged > 0 {
		t.Error("want at least 39 twins flagged, and no honest call")
	}
}

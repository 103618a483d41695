package deriver_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/config"
	"github.com/deed/deed/internal/connector/tool/catalog"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/deriver"
)

func TestTheToolsSayHowTheyAreChecked(t *testing.T) {
	t.Parallel()
	d := start(t, deskConfig, newDesk(t).URL)
	for name, want := range map[string]string{
		"desk_getTicket":    "false <nil>",
		"desk_updateTicket": "false &{Calls getTicket.",
		"desk_note":         "false &{create: Calls note (get). update: Calls note (get).",
		"desk_update_alert": "true &{ The server has no tool",
	} {
		d.AwaitTool(name)
		tool := must(d.Browse().As(t.Context(), auth.Operator).Tool(name))
		if got := fmt.Sprint(tool.Unverified, " ", tool.Check); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestWhichRecordedCallsWouldBeChecked(t *testing.T) {
	t.Parallel()
	c := must(config.Parse("deed.yaml", fmt.Appendf(nil, deskConfig, newDesk(t).URL), t.TempDir(), nil))
	tools := must(catalog.Open(c.Tools, c.Dir, nil, slog.New(slog.DiscardHandler)))
	defer tools.Close()
	tools.Settle(t.Context())
	checks := must(deriver.New(c, tools, nil))
	arguments := []byte(`{"ticketId": "T-1", "title": "A lamp"}`)
	for name, want := range map[string]bool{
		"desk_updateTicket": true, "mcp__deed__desk_updateTicket": true, "mcp__desk__updateTicket": true, "desk_update_alert": false, "desk_gone": false,
	} {
		if covered, known := checks.Covers(t.Context(), name, arguments); covered != want || !known {
			t.Errorf("%s: covered is %v and known is %v", name, covered, known)
		}
		if _, known := deriver.Covers(c, name, arguments); known {
			t.Errorf("%s is known without its definition", name)
		}
	}
}

func TestADraftWorksAsAnOutcome(t *testing.T) {
	t.Parallel()
	k := newDesk(t)
	c := must(config.Parse("deed.yaml", fmt.Appendf(nil, deskConfig, k.URL), t.TempDir(), nil))
	tools := must(catalog.Open(c.Tools, c.Dir, nil, slog.New(slog.DiscardHandler)))
	defer tools.Close()
	tools.Settle(t.Context())
	checks := must(deriver.New(c, tools, nil))

	steps := []step{
		{"desk_addTicketLabel", `{"ticketId": "T-1", "label": "bug"}`, "verified"},
		{"desk_deleteTicket", `{"ticketId": "T-2"}`, "verified"},
	}
	var outcomes []object
	for _, s := range steps {
		draft := must(checks.Draft(t.Context(), c.Policy, s.tool, []byte(s.arguments)))
		outcomes = append(outcomes, object{"id": s.tool, "tool": s.tool, "deadline": "300ms", "checks": draft.Checks})
	}
	d := start(t, deskConfig+"sources: {desk-reader: {mcp: {url: %[1]q}}}\noutcomes: %s", k.URL, encode(outcomes))
	for _, s := range steps {
		if a := d.expect(d.call(s.tool, s.arguments), s.want); a.Outcome.Basis != evidence.Configured {
			t.Errorf("the basis is %s", a.Outcome.Basis)
		}
	}
	d.expect(d.call("desk_deleteTicket", `{"ticketId": "T-4", "reason": "drop"}`), "mismatch")
}

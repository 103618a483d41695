package console_test

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/service/erasure"
	"github.com/deed/deed/internal/testing/servertest"
)

func TestAReloadNeverWidensTheApprovers(t *testing.T) {
	t.Parallel()
	s := openShop(t, "", "")
	s.reload(withApprovers)
	held, north := s.as("north-bot").hold(), s.teamKey(evidence.Reviewer, "north")
	approve := func(key api.Key, want int) {
		t.Helper()
		if status, answer := s.request(key.Secret, http.MethodPost, "/v1/actions/"+held.ID+"/approval", `{"approve": true}`); status != want {
			t.Errorf("status %d, want %d: %s", status, want, answer)
		}
	}
	for _, config := range []string{strings.Replace(withApprovers, "large-refund", "big-refund", 1), shopConfig + teamsConfig, teamsConfig} {
		s.reload(config)
		approve(north, http.StatusForbidden)
		s.holder(north).get("/inbox/" + held.ID).says("leaves this hold to the team finance")
	}
	approve(s.teamKey(evidence.Reviewer, "finance"), http.StatusOK)
}

func TestUnruledAmountsAreFoundAndReported(t *testing.T) {
	t.Parallel()
	servertest.EachStore(t, func(t *testing.T, database string) {
		s := openShop(t, database, slowPayouts)
		refund := func(amount string) string {
			return s.call("refund", `{"id": 0, "currency": "EUR", "amount": `+amount+`}`).ID
		}
		held, approved, rejected, plain := refund("80000"), refund("20000"), refund("30000"), s.call("ask", `{"text": "x"}`).ID
		running := s.call("payout", `{"id": 1, "amount": 500, "currency": "EUR"}`).ID
		dana, ann := s.person(evidence.Reviewer, "dana"), s.Client(evidence.Auditor, "ann")
		dana.answer(approved, "approval", "approve", "true").is(http.StatusSeeOther)
		dana.answer(rejected, "approval", "approve", "false").is(http.StatusSeeOther)
		for query, want := range map[string][]string{
			"currency=EUR&approval=pending": {held}, "currency=eur": {running, rejected, approved, held}, "currency=USD": nil,
			"min_amount=300&max_amount=300": {rejected}, "currency=none": {plain},
		} {
			if got := dana.get("/actions?" + query).all(`href="/actions/(act_\w+)"`); !slices.Equal(got, want) {
				t.Errorf("the console finds %v for %s, want %v", got, query, want)
			}
			if got := s.found(ann, query); query != "currency=none" && !slices.Equal(got, want) {
				t.Errorf("%s finds %v, want %v", query, got, want)
			}
		}
		var amounts []string
		rows := must(csv.NewReader(strings.NewReader(dana.get("/actions.csv?currency=EUR").html)).ReadAll())
		for _, row := range rows[1:] {
			amounts = append(amounts, row[slices.Index(rows[0], "amount_minor")])
		}
		if !slices.Equal(amounts, []string{"500", "30000", "20000", "80000"}) {
			t.Errorf("the CSV has %q", amounts)
		}
		reports := []string{dana.get("/report?currency=EUR").html}
		if database == "" {
			archive := filepath.Join(t.TempDir(), "all.deed")
			s.deed(t, "", "export", "--data", s.Data.Path, "-o", archive)
			reports = append(reports, s.deed(t, "", "report", "--data", s.Data.Path, "--currency", "EUR"),
				s.deed(t, "", "report", archive, "--key", s.Ledger().Key().Public(), "--currency", "EUR"))
		}
		for i, report := range reports {
			for _, want := range []string{"800.00 EUR", "200.00 EUR", "300.00 EUR", "<td>5.00 EUR</td> <td>1,000.00 EUR"} {
				if !strings.Contains(report, want) {
					t.Errorf("report %d lacks %s", i, want)
				}
			}
		}
	})
}

func TestAnOldUnruledAmountIsFoundUntilItIsErased(t *testing.T) {
	t.Parallel()
	servertest.EachStore(t, func(t *testing.T, database string) {
		s := openShop(t, database, slowPayouts)
		call := func(tool string, amount int, currency string) string {
			return s.call(tool, fmt.Sprintf(`{"id": 0, "currency": %q, "amount": %d}`, currency, amount)).ID
		}
		held, running := call("refund", 77700, "EUR"), call("payout", 77700, "EUR")
		for i := range 501 { // more than a page of each
			call("refund", 20000+i, "USD")
			call("payout", 20000+i, "USD")
		}
		ann := s.Client(evidence.Auditor, "ann")
		finds := func(want ...string) {
			t.Helper()
			for _, query := range []string{"currency=EUR", "min_amount=777", "min_amount=1&ref=eur"} {
				if got := s.found(ann, query); !slices.Equal(got, want) {
					t.Errorf("%s finds %v, want %v", query, got, want)
				}
			}
		}
		finds(running, held)
		s.person(evidence.Auditor, "al").get("/actions?currency=USD").says("1,002 actions")
		must(erasure.Erase(t.Context(), s.Ledger(), "ada", api.ErasureRequest{IDs: []string{held}}, false))
		finds(running)
	})
}

// sharedCredits is one more outcome, whose actions compete for records.
const sharedCredits = `
  - id: credit
    tool: credit
    first_check: 1ms
    deadline: 1ms
    checks: [{source: books, sql: "SELECT id, amount FROM refunds WHERE amount > :least", params: {least: args.least}, creates: record.id, expect: {amount: args.amount}}]
`

func TestATeamSeesNoOtherTeamsRulesOrRecords(t *testing.T) {
	t.Parallel()
	s := openShop(t, "", "")
	s.reload(strings.Replace(shopConfig, "tool: refund, when", "tool: [refund, payroll], when", 1) + sharedCredits + teamsConfig)
	north, south := s.as("north-bot"), s.as("south-bot")
	north.hold()
	south.call("wipe", `{}`)
	ours, theirs := north.call("credit", `{"least": 1, "amount": 500}`), south.call("credit", `{"least": 1, "amount": 987654}`)
	must(s.books.Exec(`INSERT INTO refunds (amount) VALUES (500), (987654)`))
	north.finish(ours)
	team, all := s.holder(s.teamKey(evidence.Auditor, "north")), s.person(evidence.Auditor, "ann")
	team.get("/report").says("large-refund", "args.amount > 10000").lacks("no-wipe", "payroll")
	all.get("/report").says("no-wipe", "payroll")
	team.get("/actions/"+ours.ID).is(http.StatusOK).says("The packet has it").lacks(theirs.ID, "987654")
	all.get("/actions/"+ours.ID).says(theirs.ID, "987654")
}

func TestSpellingsAreFoundAndErasedAsOne(t *testing.T) {
	t.Parallel()
	servertest.EachStore(t, func(t *testing.T, database string) {
		s := openShop(t, database, "")
		ann := s.person(evidence.Auditor, "ann")
		a := s.call("note", `{"a": 19.5, "b": 42.10, "c": "O’Brien", "d": 7.0, "e": 1.5e3, "f": "ann@x.com"}`)
		for _, text := range []string{"19.50", "19.5", "42.1", "42.100", "o'brien", "O’BRIEN", "7", "1500", strings.ToUpper(a.ID), strings.ToUpper(a.Run)} {
			if got := s.found(s.agent, "ref="+url.QueryEscape(text)); !slices.Equal(got, []string{a.ID}) {
				t.Errorf("%s finds %v", text, got)
			}
			if status, answer := s.request(s.Key(evidence.Auditor, "bo"), http.MethodGet, "/v1/runs?ref="+url.QueryEscape(text), ""); !strings.Contains(answer, a.Run) {
				t.Errorf("%s finds no run: %d %s", text, status, answer)
			}
		}
		if got := ann.get("/actions?q=" + strings.ToUpper(a.ID)).Header.Get("Location"); got != "/actions/"+a.ID {
			t.Errorf("an id in upper case leads to %q", got)
		}
		for _, subject := range []string{"Ann@x.com", "ann@x.com", " ANN@X.COM"} {
			must(s.agent.Decide(t.Context(), api.ActionRequest{Tool: "note", Subject: subject, Arguments: jsontext.Value(`{"s": "private"}`)}))
		}
		request := api.ErasureRequest{Subject: "ann@X.com"}
		first := must(erasure.Erase(t.Context(), s.Ledger(), "ada", request, false))
		if again := must(erasure.Erase(t.Context(), s.Ledger(), "ada", request, false)); again.Matched != first.Matched {
			t.Errorf("first %+v, and then %+v", first, again)
		}
		if left := s.found(s.agent, "ref=private"); left != nil || s.state(a.ID).Erased {
			t.Errorf("%v are left, or an action with no subject is erased", left)
		}
	})
}

func TestTheWidestPeriodsLinksWork(t *testing.T) {
	t.Parallel()
	s := openShop(t, "", "")
	s.hold()
	ann := s.person(evidence.Auditor, "ann")
	for _, zone := range []string{"UTC", "Asia/Tokyo", "America/Los_Angeles"} {
		overview := ann.get("/?from=0001-01-01&to=9999-12-31&zone=" + zone).is(http.StatusOK)
		ann.get(overview.find(`href="(/report.*?)"`)).is(http.StatusOK).says("Actions 1")
		ann.get(overview.find(`Actions</h2><p class="big"><a[^>]* href="(.*?)"`)).is(http.StatusOK).says("1 action")
	}
}

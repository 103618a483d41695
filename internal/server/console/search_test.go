package console_test

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/go-rod/rod/lib/proto"

	"github.com/deed/deed/api"
	"github.com/deed/deed/client"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/erasure"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/testing/servertest"
)

func (s *shop) found(reader *client.Client, query string) (ids []string) {
	for _, a := range must(reader.Actions(s.t.Context(), must(url.ParseQuery(query)))).Actions {
		ids = append(ids, a.ID)
	}
	return ids
}

func TestSearchFindsValuesUntilTheyAreErased(t *testing.T) {
	t.Parallel()
	servertest.EachStore(t, func(t *testing.T, database string) {
		s := openShop(t, database, "")
		key := s.Key(evidence.Auditor, "ann")
		ann, page := client.New(s.URL(), key), s.person(evidence.Auditor, "ann")
		run := must(s.agent.OpenRun(t.Context(), api.RunRequest{Subject: "Ольга Ким"}))
		inRun := must(s.agent.Decide(t.Context(), api.ActionRequest{Run: run.ID, Tool: "Поиск", Arguments: jsontext.Value(`{"to": {"mail": "Olga@Example.com"}}`)}))
		must(s.agent.Report(t.Context(), inRun.ID, api.Result{Status: evidence.ExecutionOK, Output: jsontext.Value(`{"text": "{\"id\": \"re_77\"}"}`)}))
		alone := must(s.agent.Decide(t.Context(), api.ActionRequest{Tool: "note", Subject: "CUS_8073", Arguments: jsontext.Value(`{"mail": "olga@example.com", "n": 8073}`)}))
		small, yen, held := s.refund("1250", "1250", "USD"), s.refund("900", "900", "JPY"), s.hold()
		expect := func(cases map[string][]string) {
			t.Helper()
			for query, want := range cases {
				if got := s.found(ann, query); !slices.Equal(got, want) {
					t.Errorf("%s finds %v, want %v", query, got, want)
				}
				listed := page.get("/actions?" + strings.Replace(query, "ref=", "q=", 1)).says(fmt.Sprint(len(want), " action"))
				if got := listed.all(`href="/actions/(act_\w+)"`); !slices.Equal(got, want) {
					t.Errorf("the console finds %v for %s, want %v", got, query, want)
				}
			}
		}
		expect(map[string][]string{
			"ref=+OLGA@example.COM+": {alone.ID, inRun.ID}, "ref=ольга++КИМ": {inRun.ID}, "ref=RE_77": {inRun.ID}, "ref=cus_8073": {alone.ID},
			"ref=8073": {alone.ID}, "ref=cus_807": nil, "ref=mail": nil, "ref=olga@example.com&tool=note": {alone.ID},
			"ref=olga@example.com&min_amount=0": nil, "min_amount=12.5&max_amount=12.50": {small.ID}, "min_amount=100": {held.ID, yen.ID},
			"min_amount=100&currency=usd": {held.ID}, "ref=usd&decision=hold": {held.ID}, "ref=usd&max_amount=250": {held.ID, small.ID},
		})
		if got := s.found(ann, "ref=olga@example.com&cursor="+alone.ID); !slices.Equal(got, []string{inRun.ID}) {
			t.Errorf("the second page has %v", got)
		}
		page.get("/actions?q=пОИСК").says("1 action")
		page.get("/actions?q=cus_807").says("No action matches “cus_807”", "whole short values")
		page.get("/runs?q=re_77").says(run.ID).lacks(alone.Run)
		page.get("/runs?q=ОЛЬГА+КИМ").says(run.ID)
		for _, query := range []string{"ref=+", "min_amount=$5", "min_amount=2&max_amount=1"} {
			if status, _ := s.request(key, http.MethodGet, "/v1/actions?"+query, ""); status != http.StatusBadRequest {
				t.Errorf("%s: status %d", query, status)
			}
		}
		if database == "" {
			if out := s.deed(t, key, "actions", "list", "--ref", "USD", "--min-amount", "100"); !strings.Contains(out, held.ID) || strings.Contains(out, small.ID) {
				t.Errorf("the command lists %s", out)
			}
			if out := s.deed(t, key, "runs", "list", "--ref", "cus_8073"); !strings.Contains(out, alone.Run) || strings.Contains(out, run.ID) {
				t.Errorf("the command lists %s", out)
			}
		}

		must(erasure.Erase(t.Context(), s.Ledger(), "ada", api.ErasureRequest{Subject: "Ольга Ким"}, false))
		after := map[string][]string{"ref=olga@example.com": {alone.ID}, "ref=Ольга+Ким": nil, "ref=re_77": nil, "ref=cus_8073": {alone.ID}}
		expect(after)
		page.get("/runs?q=Ольга+Ким").says("No run matches")
		if database == "" {
			s.deed(t, "", "ledger", "rebuild", "--data", s.Data.Path)
			expect(after)
		}
	})
}

func TestLongResultsAreIndexedWhole(t *testing.T) {
	t.Parallel()
	s := openShop(t, "", "")
	var ids []string
	for call := range 5 {
		rows := []byte("[0")
		for i := range 900 {
			rows = fmt.Appendf(rows, `, "row-%d-%d"`, call, i)
		}
		claim := api.Claim{ActionRequest: api.ActionRequest{Tool: "list", Arguments: jsontext.Value(`{}`)}, Output: append(rows, ']')}
		ids = append(ids, must(s.agent.Claim(t.Context(), claim)).ID)
	}
	s.deed(t, "", "ledger", "rebuild", "--data", s.Data.Path) // which has them all in one page
	for call, id := range ids {
		if got := s.found(s.agent, fmt.Sprintf("ref=row-%d-899", call)); !slices.Equal(got, []string{id}) {
			t.Errorf("the last row of %s finds %v", id, got)
		}
	}
}

// spendTokens records a model's answer in a new run, which it returns.
func (s *shop) spendTokens() string {
	run := must(s.agent.OpenRun(s.t.Context(), api.RunRequest{Task: "Answer a customer"})).ID
	err := s.Ledger().Append(s.t.Context(), func(tx *ledger.Tx) error {
		answer := evidence.ModelAnswered{Agent: "support", Tokens: evidence.Tokens{Input: 812, Output: 34}}
		tx.Add(ledger.Draft{Stream: evidence.ConversationOf(run), Body: answer})
		return nil
	})
	if err != nil {
		s.t.Fatal(err)
	}
	return run
}

func seeTokens(t *testing.T, s *shop, b tab) {
	ann := s.person(evidence.Auditor, "ann")
	ann.get("/runs/" + s.call("get", `{}`).Run).is(http.StatusOK).lacks("tokens")
	ann.get("/agents").says("support").lacks("tokens")
	b.signIn(s.link(evidence.Auditor, "ann"))
	for name, path := range map[string]string{"tokens-run": "/runs/" + s.spendTokens(), "tokens-agents": "/agents"} {
		b.visit(s.URL() + path)
		b.says("main", "812 tokens in, 34 out")
		b.look(name)
	}
}

// slowPayouts is one more outcome, whose checks stay pending.
const slowPayouts = `
  - id: payout
    tool: payout
    first_check: 1h
    deadline: 2h
    money: {amount: args.amount, currency: args.currency}
    checks: [{source: books, sql: "SELECT id, amount FROM refunds WHERE id = :id", params: {id: args.id}, expect: {amount: args.amount}}]
`

func TestAFilteredListAddsUpItsMoney(t *testing.T) {
	t.Parallel()
	s := openShop(t, "", slowPayouts)
	s.refund("1250", "1250", "USD")
	s.refund("50", "50", "USD")
	s.refund("700", "900", "USD")
	s.refund("900", "900", "JPY")
	s.call("payout", `{"id": 98, "amount": 1000, "currency": "USD"}`)
	reported := s.call("payout", `{"id": 99, "amount": 3000, "currency": "USD"}`)
	must(s.agent.Report(t.Context(), reported.ID, api.Result{Status: evidence.ExecutionOK}))
	s.hold()
	ann := s.person(evidence.Auditor, "ann")
	for query, want := range map[string][]string{
		"agent=support":    {"900 JPY", "13.00 USD", "2.00 USD", "40.00 USD", "250.00 USD"},
		"q=usd&since=10m":  {"13.00 USD", "2.00 USD", "40.00 USD", "250.00 USD"},
		"outcome=verified": {"900 JPY", "13.00 USD"},
		"min_amount=30":    {"900 JPY", "30.00 USD", "250.00 USD"},
	} {
		if got := ann.get("/actions?" + query).is(http.StatusOK).all(`class="num"><b>(.*?)</b>`); !slices.Equal(got, want) {
			t.Errorf("%s adds up to %q, want %q", query, got, want)
		}
	}
}

func TestTheOverviewsDaysAreTheViewers(t *testing.T) {
	t.Parallel()
	s := openShop(t, "", "")
	// In Kathmandu these are 23:55 on Sunday, and 00:05 and 12:00 on Monday. The last is now.
	for _, at := range []string{"2099-03-01T18:10:00Z", "2099-03-01T18:20:00Z", "2099-03-02T06:15:00Z"} {
		s.Advance(must(time.Parse(time.RFC3339, at)).Sub(s.Ledger().Now()))
		s.call("get", `{}`)
	}
	ann := s.person(evidence.Auditor, "ann")
	for query, want := range map[string]string{
		"period=today": "1", "period=yesterday": "2", "period=week": "1", "to=2099-03-01": "2", "from=0001-01-02&to=9999-01-01": "3",
		"zone=Asia/Kathmandu&period=today": "2", "zone=Asia/Kathmandu&period=yesterday": "1", "zone=Asia/Kathmandu&period=week": "2",
		"zone=Asia/Kathmandu&period=24h": "3", "zone=Asia/Kathmandu&from=2099-03-01&to=2099-03-01": "1",
		"zone=America/Los_Angeles&period=today": "3", "from=2099-03-01T18:15:00Z&to=2099-03-01T18:25:00Z": "1",
	} {
		overview := ann.get("/?" + query).is(http.StatusOK)
		if got := overview.find(`Actions</h2><p class="big"><a[^>]*>(\d+)`); got != want {
			t.Errorf("%s counts %s, want %s", query, got, want)
		}
		ann.get(overview.find(`Actions</h2><p class="big"><a[^>]* href="(.*?)"`)).says(want + " action")
	}
	for _, query := range []string{"zone=Mars/Olympus", "from=2099-03-02&to=2099-03-01", "from=soon", "period=year"} {
		ann.get("/?" + query).is(http.StatusBadRequest)
	}
}

// answered gives the shop an approved hold, a rejected one, and a resolved mismatch.
func (s *shop) answered() (approved, rejected, mismatch api.Action) {
	dana := s.person(evidence.Reviewer, "dana")
	approved, rejected, mismatch = s.hold(), s.call("ask", `{"text": "x"}`), s.refund("700", "900", "USD")
	dana.answer(approved.ID, "approval", "approve", "true", "note", "=Asked <b>olga@example.com</b>").is(http.StatusSeeOther)
	dana.answer(rejected.ID, "approval", "approve", "false").is(http.StatusSeeOther)
	dana.answer(mismatch.ID, "review", "resolution", "corrected", "note", "Took it back").is(http.StatusSeeOther)
	s.refund("1250", "1250", "USD")
	return approved, rejected, mismatch
}

func TestReport(t *testing.T) {
	t.Parallel()
	s := openShop(t, "", "")
	s.reload(shopConfig + "\nlimits: [{id: busy, within: 1h, max: 900}]")
	approved, rejected, mismatch := s.answered()
	run := must(s.agent.OpenRun(t.Context(), api.RunRequest{})).ID
	must(s.agent.RecordMessage(t.Context(), run, api.MessageRequest{Role: evidence.Assistant, Text: "I have refunded $40 to olga@example.com."}))
	ann := s.person(evidence.Auditor, "ann")
	download := ann.get("/report").is(http.StatusOK).lacks("olga@", "<b>[").says(
		"Actions 4", "Verified 1", "Mismatches 1", "USD 12.50 USD 2.00 USD", "Holds (2)", approved.ID+" large-refund approved by dana", "“=Asked <b>[redacted:email",
		rejected.ID+" ask-first rejected by dana", mismatch.ID, "corrected by dana", "Took it back",
		s.Gate().Policy().Hash().String(), "args.amount > 10000", s.Ledger().Key().Public(),
		"Unsupported replies (1)", run+" “I have refunded $40", "calls up to 900 within 1h",
	)
	ann.get("/report?agent=nobody").says("Unsupported replies (0)")
	ann.get("/report?tool=ask").lacks("Unsupported replies").says("Only actions with tool: ask", "Actions 1", "Holds (1)", "No check found one")
	ann.get("/report?until=1h").says("Actions 0", "No call was held")

	rows := must(csv.NewReader(strings.NewReader(ann.get("/actions.csv?approval=approved").html)).ReadAll())
	got := rows[1][slices.Index(rows[0], "held_by"):]
	if got[0] != "large-refund" || got[1] != "dana" || !must(time.Parse(time.RFC3339, got[2])).Equal(s.state(approved.ID).Answers[0].Time) ||
		!strings.HasPrefix(got[3], "'=Asked <b>[redacted:email") {
		t.Errorf("the CSV has %q", got)
	}

	archive, key := filepath.Join(t.TempDir(), "all.deed"), s.Ledger().Key().Public()
	s.deed(t, "", "export", "--data", s.Data.Path, "-o", archive)
	marks := regexp.MustCompile(`#[a-z]{6}]`)
	body := func(html string) string {
		_, html, _ = strings.Cut(html, "<h2>Totals")
		html, _, _ = strings.Cut(html, "<h2>Checkpoint")
		return marks.ReplaceAllString(html, "]")
	}
	for _, source := range [][]string{{"--data", s.Data.Path}, {archive, "--key", key}} {
		if got := s.deed(t, "", append([]string{"report"}, source...)...); body(got) != body(download.html) {
			t.Errorf("%v gives\n%s\nand the console\n%s", source, body(got), body(download.html))
		}
	}
	if got := s.deed(t, "", "report", archive, "--key", key, "--tool", "refund", "--reveal"); !strings.Contains(got, "olga@") || strings.Contains(got, rejected.ID) {
		t.Errorf("with a filter and --reveal: %s", got)
	}
	whole := must(os.ReadFile(archive))
	if err := os.WriteFile(archive+".cut", whole[:len(whole)-9], 0o600); err != nil {
		t.Fatal(err)
	}
	for why, args := range map[string][]string{
		"not authentic":         {archive, "--key", ledger.NewKey().Public()},
		"holds only the period": {archive, "--key", key, "--until", "2999-01-01"},
		"truncated":             {archive + ".cut", "--key", key},
	} {
		cmd := exec.CommandContext(t.Context(), os.Args[0], append([]string{"report"}, args...)...)
		cmd.Env = append(os.Environ(), asDeed+"=1")
		if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), why) || strings.Contains(string(out), "<html") {
			t.Errorf("want %s: %v, %s", why, err, out)
		}
	}
}

func TestAReportListsAReplyThatOnlyAMismatchContradicts(t *testing.T) {
	t.Parallel()
	s := openShop(t, "", "")
	mismatch := s.refund("700", "900", "USD")
	s.Advance(2 * time.Hour)
	must(s.agent.RecordMessage(t.Context(), mismatch.Run, api.MessageRequest{Role: evidence.Assistant, Text: "I have refunded you."}))
	if talk := must(s.agent.Conversation(t.Context(), mismatch.Run)); talk.Review != api.ReviewNone {
		t.Fatalf("the conversation has a review of its own: %+v", talk)
	}
	want := []string{"Unsupported replies (1)", "“I have refunded you”", "Reviewed with its action"}
	ann := s.person(evidence.Auditor, "ann")
	ann.get("/report").says(want...)
	ann.get("/report?since=1h").says(want...).says("Mismatches (0)", mismatch.ID)
	ann.get("/report?until=1h").says("Unsupported replies (0)")
	ann.get("/report?agent=nobody").says("Unsupported replies (0)")

	archive := filepath.Join(t.TempDir(), "all.deed")
	s.deed(t, "", "export", "--data", s.Data.Path, "-o", archive)
	if got := s.deed(t, "", "report", archive, "--key", s.Ledger().Key().Public()); !strings.Contains(got, want[0]) {
		t.Errorf("the archive gives %s", got)
	}
}

func TestAReportFollowsAnApprovalAndAdmitsUnknownMoney(t *testing.T) {
	t.Parallel()
	s := openShop(t, "", "")
	s.reload(strings.Replace(shopConfig, "deadline: 1ms", "deadline: 1h", 1)) // so that the resumed call stays unruled
	call := api.ActionRequest{Tool: "refund", Arguments: jsontext.Value(`{"payment": "p1", "amount": 20000, "currency": "USD"}`)}
	call.Run = must(s.agent.OpenRun(t.Context(), api.RunRequest{})).ID
	held := must(s.agent.Decide(t.Context(), call))
	must(s.Gate().Approve(t.Context(), auth.Operator, held.ID, api.ApprovalRequest{Approve: new(true)}))
	must(s.agent.CloseRun(t.Context(), call.Run))
	call.Run = ""
	resumed := must(s.agent.Decide(t.Context(), call))
	ann := s.person(evidence.Auditor, "ann")
	ann.get("/report").lacks("not whole").says("Holds (2)", "in an earlier run, as "+held.ID, "in a later run, as "+resumed.ID)

	archive := filepath.Join(t.TempDir(), "withheld.deed")
	s.deed(t, "", "export", "--data", s.Data.Path, "--withhold", "-o", archive)
	if got := s.deed(t, "", "report", archive, "--key", s.Ledger().Key().Public()); !strings.Contains(got, "erased or withheld: 1 in all") {
		t.Error(got)
	}
	must(s.agent.Decide(t.Context(), api.ActionRequest{Tool: "get_order"}))
	if got := s.deed(t, "", "report", "--data", s.Data.Path, "--currency", "none", "--tool", "get_order"); !strings.Contains(got, "<dt>Actions</dt> <dd>1</dd>") {
		t.Error(got)
	}
}

func searchAndReport(t *testing.T, s *shop, b tab) {
	s.reload(shopConfig + slowPayouts)
	s.answered()
	run := must(s.agent.OpenRun(t.Context(), api.RunRequest{Task: "Refund the broken lamp", Subject: "cus_8073"}))
	must(s.agent.Decide(t.Context(), api.ActionRequest{Run: run.ID, Tool: "payout", Arguments: jsontext.Value(`{"id": 7, "amount": 4000, "currency": "EUR"}`)}))
	if err := (proto.EmulationSetTimezoneOverride{TimezoneID: "Asia/Tokyo"}).Call(b); err != nil {
		t.Fatal(err)
	}
	b.signIn(must(s.SignInLink(t.Context(), auth.Operator)).URL)
	b.press("^Yesterday$")
	b.says("#period", "00:00 (Asia/Tokyo)")
	b.MustEval(`() => { document.querySelector("[name=to]").value = "" }`)
	b.press("^Show$")
	b.says(".tiles .big", "5")
	b.look("period")

	seek := func(text string) {
		b.MustElement("#search").MustSelectAllText().MustInput(text)
		b.press("^Search$")
	}
	b.press("^Actions$")
	seek(" CUS_8073")
	b.says("#total", "1 action")
	b.says("#sums [data-label=Pending]", "40.00 EUR")
	b.look("search")
	b.press("^Runs$")
	b.says("table", "Refund the broken lamp")
	b.look("runs")
	b.visit(s.URL() + "/actions")
	seek("cus_80")
	b.says(".empty", "“cus_80”", "whole short values")
	b.look("search-empty")

	b.visit(s.URL() + "/actions")
	b.MustElement(".filters summary").MustClick()
	b.MustElement("[name=min_amount]").MustInput("1")
	b.press("^Apply$")
	b.says("#total", "4 actions")
	b.look("search-amounts")
	// The file is opened as a person would, from the disk.
	link := b.MustElementR("a[download]", "Report").MustProperty("href").Str()
	file := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(file, []byte(b.MustEval(`async (link) => (await fetch(link)).text()`, link).Str()), 0o600); err != nil {
		t.Fatal(err)
	}
	b.visit("file://" + file)
	b.says("#holds", "large-refund", "approved by dana")
	b.look("report")
}

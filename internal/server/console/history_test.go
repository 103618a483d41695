package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/erasure"
)

func TestAnApprovedHoldShowsItsRuleAndBothPolicies(t *testing.T) {
	t.Parallel()
	s := openShop(t, "", "")
	held, dana := s.hold(), s.person(evidence.Reviewer, "dana")
	dana.answer(held.ID, "approval", "approve", "true").is(http.StatusSeeOther)
	s.WriteConfig(strings.Replace(shopConfig, "10000", "99999", 1))
	if err := s.Reload(t.Context(), auth.Operator); err != nil {
		t.Fatal(err)
	}
	if again := s.hold(); again.ID != held.ID || again.Decision != evidence.Allow {
		t.Fatalf("sent again: %+v", again)
	}
	dana.get("/actions/"+held.ID).lacks("No rule objected").says(
		"large-refund Large refunds need approval.", "when the call was held Replaced since", "args.amount > 10000", "when the call was allowed Still in force")
}

func TestAnEndedHoldSaysWhy(t *testing.T) {
	t.Parallel()
	s := openShop(t, "", "")
	ids, ada := s.holds(3), s.person(evidence.Admin, "ada")
	s.finish(s.state(ids[0]))
	ada.post("/inbox/"+ids[0]+"/approval", "approve", "true", "seen", "2").is(http.StatusConflict).says("had run the call").lacks(" send")
	ada.post("/runs/" + s.state(ids[1]).Run + "/revoke").is(http.StatusSeeOther)
	ada.get("/inbox/" + ids[1]).says("its run was revoked").lacks(" send")
	ada.post("/agents/revoke", "name", "support").is(http.StatusSeeOther)
	ada.get("/inbox/" + ids[2]).says("This agent is stopped").lacks(" send")
}

func TestAnErasedPlanIsNotAnUnstatedOne(t *testing.T) {
	t.Parallel()
	s := openShop(t, "", "")
	run := must(s.agent.OpenRun(t.Context(), api.RunRequest{Plan: jsontext.Value(`"Look up the order"`), Subject: "maria"}))
	a := s.finish(must(s.agent.Decide(t.Context(), api.ActionRequest{Run: run.ID, Tool: "get_order"})))
	must(s.agent.CloseRun(t.Context(), run.ID))
	must(erasure.Erase(t.Context(), s.Ledger(), "ada", api.ErasureRequest{Subject: "maria"}, false))

	ann := s.person(evidence.Auditor, "ann")
	ann.get("/runs/"+run.ID).says("TaskNone stated", "PlanErased")
	ann.get("/actions/"+a.ID).says("Plan Erased", "Rationale None stated")
}

func TestARecheckedActionShowsBothRulings(t *testing.T) {
	t.Parallel()
	s := openShop(t, "", "")
	a := s.refund("500", "900", "EUR")
	s.recheck(a.ID)
	must(s.books.Exec(`UPDATE refunds SET amount = 500`))
	s.recheck(a.ID)

	got := s.person(evidence.Auditor, "ann").get("/inbox").says("refundVerified", "earlier: mismatch", "Earlier rulingMismatch Contradicted", a.Outcome.Message)
	if n := strings.Count(got.html, "Earlier ruling"); n != 1 {
		t.Errorf("%d earlier rulings are shown", n)
	}
}

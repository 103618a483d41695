package modelproxy_test

import (
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/erasure"
	"github.com/deed/deed/internal/storage/store"
)

// call has Deed execute a statement.
func (a *agent) call(req api.ActionRequest, arguments string) api.Action {
	req.Tool, req.Arguments = "shop_query", jsontext.Value(arguments)
	return must(a.Call(a.t.Context(), req))
}

func (a *agent) refundsOf(payment string) (rows int) {
	if err := a.shop.QueryRow(`SELECT count(*) FROM refunds WHERE payment = ?`, payment).Scan(&rows); err != nil {
		a.t.Fatal(err)
	}
	return rows
}

func insertRefund(payment string) string {
	return `{"sql":"INSERT INTO refunds (payment, amount) VALUES ('` + payment + `', 7)"}`
}

func testJoinedCallIsReadBack(t *testing.T, a *agent) {
	a.chat().say("Go.").ask(calls("shop_query", insertRefund("p7")))
	done := a.settled(a.call(api.ActionRequest{}, insertRefund("p7")).ID)
	if len(a.actions()) != 1 || done.Outcome.Status != evidence.Verified || done.Outcome.Basis != evidence.Derived {
		t.Errorf("%+v", a.actions())
	}
	a.verify(done.Run)
}

func testRunRevokedBeforeTheCall(t *testing.T, a *agent) {
	a.chat().say("Go.").ask(calls("shop_query", insertRefund("p8")))
	run := a.actions()[0].Run
	must(a.Gate().RevokeRun(t.Context(), auth.Operator, run, api.Note{}))
	equal(t, []string{a.call(api.ActionRequest{}, insertRefund("p8")).Run}, run)
	equal(t, states(a.actions()), "shop_query allow error", "shop_query deny none")
	equal(t, []int{a.refundsOf("p8")}, 0)
	a.verify(run)
}

func testHeldOnBothWays(t *testing.T, a *agent) {
	c, turn := a.chat().say("Go."), calls("shop_query", insertRefund("doubtful"))
	c.ask(turn)
	a.approve(a.actions()[0].ID)
	equal(t, []evidence.Decision{a.call(api.ActionRequest{}, insertRefund("doubtful")).Decision}, evidence.Hold)
	c.say("Again.").ask(turn)
	a.call(api.ActionRequest{}, insertRefund("doubtful"))
	actions := a.actions()
	equal(t, states(actions), "shop_query allow ok", "shop_query hold none")
	equal(t, []api.Approval{actions[0].Approval, actions[1].Approval}, api.ApprovalUsed, api.ApprovalExpired)
	equal(t, []int{a.refundsOf("doubtful")}, 1)
}

func testSubjectsThatComeLater(t *testing.T, a *agent) {
	const read = `{"sql":"SELECT 1"}`
	named := must(a.OpenRun(t.Context(), api.RunRequest{Subject: "Of-The-Run"})).ID
	for subject, give := range map[string]func(*chat){
		"of-the-call": func(*chat) { a.call(api.ActionRequest{Subject: "Of-The-Call"}, read) },
		"of-the-run":  func(*chat) { a.call(api.ActionRequest{Run: named}, read) },
		"in-a-header": func(c *chat) {
			a.call(api.ActionRequest{}, read)
			c.header = []string{"Deed-Subject", "In-A-Header"}
			c.say("It is me.").ask(says("Hello."))
		},
	} {
		c := a.chat().say("Help with " + subject + ", please.")
		c.results(c.ask(calls("shop_query", read)), "1")
		give(c)
		found := must(a.read().Actions(store.Filter{Ref: subject}, 10)).Actions
		if len(found) != 1 {
			t.Fatalf("%s finds %d actions", subject, len(found))
		}
		for range 2 {
			must(erasure.Erase(t.Context(), a.Ledger(), "ada", api.ErasureRequest{Subject: subject}, false))
		}
		if action := must(a.read().Action(found[0].ID)); !action.Erased || action.Task != "" {
			t.Errorf("%s: %+v", subject, action)
		}
	}
}

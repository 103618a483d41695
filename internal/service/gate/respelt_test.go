package gate_test

import (
	"testing"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/testing/servertest"
)

func TestARepeatIsKnownHoweverItIsSpelt(t *testing.T) {
	t.Parallel()
	d := newDesk(t, servertest.Options{Config: "rules: [{id: all, then: hold}]"})
	for _, test := range []struct {
		first, second string
		want          evidence.Decision
	}{
		{`{"sql":"SELECT refund(777)"}`, `{"sql":"select\n refund( 777 );"}`, evidence.Deny},
		{`{"sql":"SELECT refund('a b')"}`, `{"sql":"SELECT refund('A  b')"}`, evidence.Hold},
		{`{"sql":"SELECT refund($$a$$)"}`, `{"sql":"SELECT refund($$A$$)"}`, evidence.Hold},
		{`{"method":"POST","path":"/users/a@b.example/pay"}`, `{"method":"POST","path":"/users/a%40b.example/pay"}`, evidence.Deny},
	} {
		held := must(d.agent.Decide(t.Context(), call("run", test.first)))(t)
		must(0, d.reviewer.Do(t.Context(), "POST", "/v1/actions/"+held.ID+"/approval", map[string]bool{"approve": false}, &api.Action{}))(t)
		equal(t, test.second, must(d.agent.Decide(t.Context(), call("run", test.second)))(t).Decision, test.want)
	}
}

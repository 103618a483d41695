package policy

import (
	"reflect"
	"time"

	"github.com/deed/deed/internal/core/expr"
)

// Prepared holds the results of a policy's expressions for one call, so that they can be evaluated
// before the log's head is taken. Given in [Input.Prepared], it leaves a decision only the expressions
// whose variables have changed since, and of those only the quick ones. Of what expressions see, only
// [Facts.Run] and [Facts.History] may change. It is not safe for concurrent use.
type Prepared struct {
	policy *Policy
	now    time.Time
	memo   *expr.Memo
	rules  []*rule // without those that are known not to apply

	// The facts that other calls can change, as the memo has them.
	run     Run
	history History
}

// Prepare evaluates the rules and the limits for what a call's input is expected to be.
func (p *Policy) Prepare(expected Input) *Prepared {
	x := &Prepared{
		policy: p, now: expected.Now, memo: expr.NewMemo(p.vars(&expected)), rules: p.rulesFor(&expected.Facts),
		run: expected.Facts.Run, history: expected.Facts.History,
	}
	e := evaluation{Input: &expected, vars: x.memo.Vars()}
	if e.Contract.PermitsWith(e.Call.Tool, e.Call.Needs) {
		candidates := x.rules
		x.rules = nil
		for _, r := range candidates {
			applies, err := r.applies(e)
			if applies || err != nil || changeable(r.when) || changeable(r.unless) {
				x.rules = append(x.rules, r)
			}
		}
	}
	e.rules = x.rules
	x.apply(e)
	return x
}

func changeable(e *expr.Expr) bool { return e != nil && (e.Uses("run") || e.Uses("history")) }

// Again evaluates what has changed for another input, however long that takes.
func (x *Prepared) Again(in Input) {
	x.memo.Hurry(false)
	x.apply(x.evaluate(&in))
}

func (x *Prepared) apply(e evaluation) {
	if e.Contract.PermitsWith(e.Call.Tool, e.Call.Needs) {
		x.policy.applyRules(new(tally), e)
	}
	x.memo.Hurry(true)
}

// Missed reports whether some expression would have taken too long. Whatever was decided is then void,
// and must be decided anew after [Prepared.Again]. Each miss is reported once.
func (x *Prepared) Missed() bool {
	defer x.memo.Hurry(true)
	return x.memo.GaveUp()
}

// Now returns what belongs in [Facts.Now].
func (x *Prepared) Now() time.Time {
	if !x.memo.Used("now") {
		return time.Time{}
	}
	return x.now
}

func (x *Prepared) evaluate(in *Input) evaluation {
	if in.Facts.History != x.history {
		x.history = in.Facts.History
		x.memo.Set("history", &in.Facts.History)
	}
	if !reflect.DeepEqual(&in.Facts.Run, &x.run) {
		x.run = in.Facts.Run
		x.memo.Set("run", x.policy.runVariable(&in.Facts))
	}
	return evaluation{in, x.memo.Vars(), x.rules}
}

package policy_test

import (
	"slices"
	"testing"

	"github.com/deed/deed/internal/config"
	"github.com/deed/deed/internal/core/policy"
)

// A condition in brackets is no longer that of a built-in rule, so it is evaluated for every call.
func TestSettingRulesAsideChangesNoVerdict(t *testing.T) {
	p := config.Default().Policy
	_, builtin := p.Rules()
	spec := policy.Spec{Builtin: map[string]policy.Change{}}
	for _, r := range builtin {
		spec.Builtin[r.ID] = policy.Change{Scope: policy.Scope{When: "(" + r.When + ")"}}
	}
	bracketed, err := policy.Compile(spec)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range labelledCases(t) {
		in := c.input(p)
		if got, want := ruleIDs(p.Decide(in)), ruleIDs(bracketed.Decide(in)); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", c.line, got, want)
		}
	}
}

package compat_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/testing/prooftest"
	"github.com/deed/deed/internal/testing/servertest"
	"github.com/deed/deed/verify"
)

// Release 1 wrote this ledger. Each case's comment has the arguments as it stored them.
func TestRepeatsOfOldCallsCompareByMeaning(t *testing.T) {
	const stored = "testdata/v1-repeats"
	ctx, dir := t.Context(), t.TempDir()
	check(os.Mkdir(filepath.Join(dir, "data"), 0o700))
	write(filepath.Join(dir, "data", "signing.key"), read(filepath.Join(stored, "signing.key")))
	write(filepath.Join(dir, "data", "deed.db"), unzip(filepath.Join(stored, "deed.db.gz")))
	s := servertest.Start(t, servertest.Options{
		Config: string(read(filepath.Join(stored, "deed.yaml"))), Env: map[string]string{"BANK": "http://127.0.0.1:1"}, Dir: dir,
	})
	agent, verifier := s.Client(evidence.Agent, "support"), verify.Verifier{Keys: []evidence.PublicKey{s.Ledger().Key().Signer().Public}}
	old := map[string]bool{}
	for _, a := range prooftest.Must(agent.Actions(ctx, nil)).Actions {
		old[a.ID] = true
	}

	// An empty member more or less is not what was approved.
	for _, arguments := range []string{`{"amount":2000}`, `{"amount":3000,"query":{}}`} {
		a := prooftest.Must(agent.Decide(ctx, api.ActionRequest{Tool: "refund", Arguments: []byte(arguments)}))
		if a.Decision != evidence.Hold || old[a.ID] {
			t.Errorf("%s got %s in %s", arguments, a.Decision, a.ID)
		}
	}
	for arguments, want := range map[string]evidence.Decision{
		`{"amount":2000,"note":null}`: evidence.Allow, // approved as {"amount":2000.0,"note":null}
		`{"amount":3000.0}`:           evidence.Allow, // approved as {"amount":3000}
		`{"amount":4000}`:             evidence.Deny,  // rejected as {"amount":4000.00}
		`{"amount":5000}`:             evidence.Hold,  // pending as {"amount":5e3}
	} {
		a := prooftest.Must(agent.Decide(ctx, api.ActionRequest{Tool: "refund", Arguments: []byte(arguments)}))
		r := prooftest.Must(verifier.Packet(prooftest.Must(agent.ActionPacket(ctx, a.ID))))
		if a.Decision != want || !old[a.ID] || !r.Passed() {
			t.Errorf("%s got %s in %s, whose checks are %+v", arguments, a.Decision, a.ID, r.Checks)
		}
	}

	// Its reply was lost as {"method":"POST","path":"/pay","query":{},"body":{"amount":20.0}}.
	a := prooftest.Must(agent.Call(ctx, api.ActionRequest{Tool: "bank_request", Arguments: []byte(`{"method":"POST","path":"/pay","body":{"amount":20}}`)}))
	if a.Decision != evidence.Hold || !old[a.RepeatOf] {
		t.Errorf("the repeat of a lost call got %s, as a repeat of %q", a.Decision, a.RepeatOf)
	}
}

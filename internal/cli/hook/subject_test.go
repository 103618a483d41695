package hook_test

import (
	"testing"

	"github.com/deed/deed/evidence"
)

func TestAHookNamesItsSubject(t *testing.T) {
	b := newBench(t, claude, "coder")
	b.hook.Subject = "cus_8073"
	b.send(b.after, "make unasked")
	b.wantHistory("claim allow ok") // a claim waits in the spool, where the next call could overtake it
	b.wantAllowed("make")
	want := b.server.Ledger().Key().Tag("subject", "cus_8073")
	read := b.server.Ledger().Store().Read(t.Context())
	for _, a := range b.wantHistory("claim allow ok", "agent allow running") {
		action, err := read.Chain(a.ID)
		b.must(err)
		run, err := read.Chain(a.Run)
		b.must(err)
		if action[0].Body.(evidence.Requested).Subject != want || run[0].Body.(evidence.RunOpened).Subject != want {
			t.Errorf("the call %s or its run lacks the subject", a.Arguments)
		}
	}
}

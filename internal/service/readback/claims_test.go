package readback_test

import (
	"strings"
	"testing"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/testing/servertest"
)

func TestEveryConnectorGivesARecordToTheCallThatSawItAppear(t *testing.T) {
	for name, open := range systems {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sys := open(t)
			s := openShop(t, sys, servertest.Options{Config: strings.ReplaceAll(sys.config(""), "first_check: 10ms", "first_check: 5m")})
			claim := func(payment string) string {
				return must(s.agent.Claim(t.Context(), api.Claim{ActionRequest: call(payment)})).ID
			}

			// This record appears only after its gated call has been read back.
			silent := s.act(call("pi_1"))
			s.Advance(40 * time.Second) // so that the next read is 20 seconds off, and cannot come before the claim
			s.runJobs()
			s.awaitObservations(silent, 1)
			s.Advance(time.Second)
			s.write("pi_1", "re_1", refund{})
			trueClaim := claim("pi_1")

			gated, falseClaim := s.refund("pi_2", "re_2", refund{}), claim("pi_2")

			doubled := s.refund("pi_3", "re_3", refund{})
			s.write("pi_3", "re_4", refund{})
			s.write("pi_3", "re_5", refund{})
			beside := claim("pi_3")

			s.runJobs()
			s.expect(gated, "verified")
			s.expect(trueClaim, "verified")
			s.expect(beside, "verified")
			s.passDeadline()
			eventually(t, "the silent call's ruling", func() bool {
				s.runJobs() // which misses a job that is running
				return len(events[evidence.Ruled](s.chain(silent))) > 0
			})
			s.expect(falseClaim, "absent")
			s.expect(silent, "absent")
			s.expect(doubled, "duplicate")
		})
	}
}

package verify

import (
	"bytes"

	"github.com/deed/deed/evidence"
)

// sameCallV1 is how a version 1 request must equal the held one: numbers and empty members count.
func sameCallV1(held, sent []byte) bool {
	held, _ = evidence.Normalize(held) // an absent value stays empty
	sent, _ = evidence.Normalize(sent)
	return bytes.Equal(held, sent)
}

// plausibleV1 reports whether a version 1 event keeps to what that version could say.
func plausibleV1(body evidence.Body) bool {
	switch b := body.(type) {
	case evidence.Requested:
		return b.Resumes == evidence.Resumption{}
	case evidence.Decided:
		return !b.Asked
	case evidence.Answered:
		return b.Until.IsZero()
	case evidence.HoldEnded:
		return !b.Lifted
	case evidence.Reported:
		return !b.InDoubt
	case evidence.Lost:
		return !b.InDoubt
	}
	return true
}

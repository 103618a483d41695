package evidence

import "time"

// A Way is how Deed learned of a call, where the agent's code did not bring it. It is empty for the
// API, the hooks and the MCP gateway.
type Way string

// The ways in that see a call from outside.
const (
	WayProxy Way = "proxy" // in a model's answer
	WayTrace Way = "trace"
)

// Joined says that a second way in has seen the action's call. With the via deed, Deed executes it
// under the allow that stands. Payloads: arguments, where they are not those of the request, and derived,
// if the decision has no check and Deed now has a way to the tool's system.
type Joined struct {
	Way Way       `json:"way,omitempty"`
	Via Via       `json:"via"`
	Run string    `json:"run,omitempty"` // that the second way named
	Key string    `json:"key"`
	Due time.Time `json:"due,omitzero"` // when the call now counts as lost
	// Outcome is [DerivedOutcome] if the payload derived holds a check.
	Outcome string `json:"outcome,omitempty"`
	// Subject is the tag of the folded subject that the second way gave the call, or its run.
	Subject Tag `json:"subject,omitempty"`
}

func (Joined) Type() string { return "action.joined" }

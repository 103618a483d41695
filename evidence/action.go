package evidence

import "time"

// ActionPrefix begins the id, which is also the stream, of every action.
const ActionPrefix = "act_"

var actionKinds = []kind{
	kindOf[Requested](2, TrustClaimed),
	kindOf[Decided](2, TrustDerived),
	kindOf[Joined](1, TrustDerived),
	kindOf[Judged](1, TrustDerived),
	kindOf[Answered](2, TrustDerived),
	kindOf[HoldEnded](2, TrustDerived),
	kindOf[HoldTaken](1, TrustDerived),
	kindOf[Reported](2, TrustClaimed),
	kindOf[Returned](1, TrustReceipt),
	kindOf[Lost](2, TrustDerived),
	kindOf[Reviewed](1, TrustDerived),
}

// Requested begins an action, and stands again each time the same call is sent to take up the
// answer to a hold. Its parents are the head of the run and of each action that the agent named
// as a cause. Payloads: arguments, context, plan, rationale, narration, description, schema.
type Requested struct {
	Run   string `json:"run"`
	Alone bool   `json:"alone,omitzero"` // the run was opened for this action
	Agent string `json:"agent"`
	Key   string `json:"key"` // the id of the API key
	Tool  string `json:"tool"`
	Via   Via    `json:"via"`
	Way   Way    `json:"way,omitempty"`
	// Of a claim: when the call ran, by the caller's word, and whether a trace left its arguments out.
	At          time.Time `json:"at,omitzero"`
	NoArguments bool      `json:"no_arguments,omitzero"`
	// KnownBy holds the tags by which a second way in can find the action.
	KnownBy []Tag `json:"known_by,omitempty"`
	// Call is the same for every call by this agent with this tool and arguments that mean the same.
	Call    Tag `json:"call"`
	Subject Tag `json:"subject,omitempty"`
	// Folded is the tag of the subject as a search spells it, where that is another spelling.
	Folded Tag `json:"subject_folded,omitempty"`
	// Redacted says that secrets were removed from the payloads of this event and its decision.
	Redacted bool       `json:"redacted,omitzero"`
	Resumes  Resumption `json:"resumes,omitzero"`
}

// A Resumption names the held action, of a run that has ended, whose approval a call spends.
type Resumption struct {
	Action     string `json:"action"`
	ApprovedBy string `json:"approved_by"`
}

// Decided directly follows the request it answers, and its time is the decision's now. Its parent
// is the event that holds the run's plan, if there is one. Documents: contract, tool. Payloads:
// facts, reasons.
type Decided struct {
	Decision  Decision  `json:"decision"`
	Would     Decision  `json:"would,omitempty"`
	Rules     []string  `json:"rules,omitempty"`
	Flagged   bool      `json:"flagged,omitzero"`
	Operation string    `json:"operation"`
	Tables    []string  `json:"tables,omitempty"`
	Intent    Intent    `json:"intent"`
	Outcome   string    `json:"outcome,omitempty"`   // the id of the outcome that will be checked
	RepeatOf  string    `json:"repeat_of,omitempty"` // the same call, whose reply was lost
	Charges   []Charge  `json:"charges,omitempty"`
	Due       time.Time `json:"due,omitzero"` // when a hold or a rejection expires, or an allowed call counts as lost
	// Needs lists, for a read of an MCP server's resources or prompts, that server's tools.
	Needs []string `json:"needs,omitempty"`
	// Asked marks a hold that was left to the client's own permission prompt. No reviewer answers it.
	Asked bool `json:"asked,omitzero"`
}

// MayRun reports whether the call was allowed, or left to its client to allow.
func (d Decided) MayRun() bool { return d.Decision == Allow || d.Asked }

// A Charge is what an allowed call added to one counter of one limit.
type Charge struct {
	Counter Tag    `json:"counter"`
	Amount  string `json:"amount"`
}

// Judged holds a model's opinion of intent, given after the decision. Payload: opinion.
type Judged struct {
	Intent Intent `json:"intent"` // the verdict with the opinion added
}

// Answered is a person's answer to a hold. Payload: note.
type Answered struct {
	By       string    `json:"by"`
	Approved bool      `json:"approved"`
	Until    time.Time `json:"until,omitzero"` // when a rejection expires
}

// HoldEnded says that a hold can no longer be taken up: the call was cancelled, its run or its agent
// was stopped, or the same call came again and was no longer one to hold.
type HoldEnded struct {
	// Lifted says that the reason for the hold is gone, so the call should be sent again.
	Lifted bool `json:"lifted,omitzero"`
}

// HoldTaken says that an action of a later run has spent the hold's approval.
type HoldTaken struct {
	Action string `json:"action"`
}

// A Result is the end of an execution. Payloads: output, claim.
type Result struct {
	Status Execution `json:"status"`
	// Violation marks a result that no allow covers.
	Violation bool `json:"violation,omitzero"`
	// The kinds of sensitive content in the output.
	Secrets      []string `json:"secrets,omitempty"`
	Personal     []string `json:"personal,omitempty"`
	Instructions []string `json:"instructions,omitempty"`
}

// Reported is a result by the agent's word. Where Deed executed the call, it is only the agent's
// account of that execution.
type Reported struct {
	Result
	// InDoubt marks an unknown result of the agent's own call, if a repeat could have its effect again.
	InDoubt bool `json:"in_doubt,omitzero"`
}

// Returned is the result of a call that Deed executed.
type Returned struct{ Result }

// Lost says that no result came in time. One may still follow.
type Lost struct {
	// Executing says that Deed was still waiting for the tool, so the call may yet have its effect.
	Executing bool `json:"executing,omitzero"`
	// InDoubt is as in [Reported].
	InDoubt bool `json:"in_doubt,omitzero"`
}

// Reviewed closes an open review. Payload: note.
type Reviewed struct {
	By         string `json:"by"`
	Resolution string `json:"resolution"`
}

func (Requested) Type() string { return "action.requested" }
func (Decided) Type() string   { return "action.decided" }
func (Judged) Type() string    { return "action.judged" }
func (Answered) Type() string  { return "hold.answered" }
func (HoldEnded) Type() string { return "hold.ended" }
func (HoldTaken) Type() string { return "hold.taken" }
func (Reported) Type() string  { return "execution.reported" }
func (Returned) Type() string  { return "execution.returned" }
func (Lost) Type() string      { return "execution.lost" }
func (Reviewed) Type() string  { return "review.resolved" }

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

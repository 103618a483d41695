package evidence

// RunPrefix begins the id, which is also the stream, of every run.
const RunPrefix = "run_"

var runKinds = []kind{
	kindOf[RunOpened](2, TrustDerived),
	kindOf[RunPlanned](1, TrustClaimed),
	kindOf[RunReissued](1, TrustDerived),
	kindOf[RunRejoined](1, TrustDerived),
	kindOf[RunRevoked](1, TrustDerived),
	kindOf[RunClosed](2, TrustDerived),
}

// RunOpened is the root of a run. Document: contract. Payloads: task, plan.
type RunOpened struct {
	Agent   string `json:"agent"`
	Subject Tag    `json:"subject,omitempty"`
	// Folded is the tag of the subject as a search spells it, where that is another spelling.
	Folded Tag `json:"subject_folded,omitempty"`
}

// RunPlanned replaces the run's plan. Payload: plan.
type RunPlanned struct{}

// RunReissued puts the run under a contract with the same agent, window and narrowing, because the
// policy has changed. Document: contract.
type RunReissued struct{}

// RunRejoined says that the run waits for the hold of a run that has ended, and so ends it if it is given up.
type RunRejoined struct {
	Action string `json:"action"`
}

// RunRevoked withdraws the run's contract. Payload: note.
type RunRevoked struct {
	By string `json:"by"`
}

// RunClosed ends a run. An action's chain may still grow afterwards, by results, rulings and reviews.
type RunClosed struct {
	By                string          `json:"by"`
	Aborted           bool            `json:"aborted,omitzero"` // the task was given up
	Heads             map[string]Hash `json:"heads,omitempty"`  // of each action so far
	StepsNotTaken     []int           `json:"steps_not_taken,omitempty"`
	ActionsNotPlanned []string        `json:"actions_not_planned,omitempty"`
}

func (RunOpened) Type() string   { return "run.opened" }
func (RunPlanned) Type() string  { return "run.planned" }
func (RunReissued) Type() string { return "run.reissued" }
func (RunRejoined) Type() string { return "run.rejoined" }
func (RunRevoked) Type() string  { return "run.revoked" }
func (RunClosed) Type() string   { return "run.closed" }

package evidence

import "time"

const (
	// UnaccountedPrefix begins the id, which is also the stream, of a record that reconciliation reported.
	UnaccountedPrefix = "rec_"
	// ReconciliationStream records each reconciliation.
	ReconciliationStream = "reconciliation"
	// DerivedOutcome stands in a decision for the id of the outcome, when its check is a derived one.
	DerivedOutcome = "(derived)"
)

var outcomeKinds = []kind{
	kindOf[Planned](1, TrustObserved),
	kindOf[Observed](1, TrustObserved),
	kindOf[Ruled](2, TrustDerived),
	kindOf[Reconciled](1, TrustDerived),
	kindOf[Unaccounted](1, TrustObserved),
	kindOf[Accounted](1, TrustDerived),
}

// The payloads of read-back.
const (
	PayloadDerived     = "derived" // of a decision or a join: the derived check, or why there is none
	PayloadBaseline    = "baseline"
	PayloadObservation = "observation"
	PayloadRuling      = "ruling" // an object with message and differences
)

// Planned says which records an action's outcome will be read from. It comes once, after the allow
// and before the call, or else with the first result. Payload: baseline, if the sources were read first.
type Planned struct {
	// Keys has a tag for each read, which is equal for the reads that find records by the same values.
	Keys []Tag `json:"keys,omitempty"`
	// Withheld says that the agent could not have made the reads itself, and so is not shown what they found.
	Withheld bool `json:"withheld,omitzero"`
}

// Observed is one read of a system of record. A read that shows the same as the one before it is
// not recorded again. Payload: observation.
type Observed struct {
	Source   string `json:"source"`
	Check    int    `json:"check,omitzero"`    // its index in the action's reads: one for each check, or for each item
	Withheld bool   `json:"withheld,omitzero"` // see [Planned]
}

// Ruled ends a round of read-back, and its version is that of the rules that it follows. Its parents are the latest observation of each check that could
// be read. Payloads: facts, ruling. Of an action whose payloads were erased it has no facts.
type Ruled struct {
	Status   Outcome `json:"status"`
	Reason   string  `json:"reason,omitempty"`
	Severity string  `json:"severity,omitempty"`
	Money    *Money  `json:"money,omitempty"`
	Review   string  `json:"review,omitempty"` // why a person must look: mismatch, failed, claim or changed
	Basis    Basis   `json:"basis,omitempty"`
	// Independent is false if the reads went through the tool's own connection.
	Independent bool `json:"independent,omitzero"`
	// NoEffect says that no check shows anything of the call, so it is safe to repeat.
	NoEffect bool `json:"no_effect,omitzero"`
	// Records are what the action created, and Surplus their duplicates. Neither can prove another action.
	Records []Tag `json:"records,omitempty"`
	Surplus []Tag `json:"surplus,omitempty"`
}

// Reconciled says that the records which one check's source made in a period were held against the ledger.
type Reconciled struct {
	Outcome     string    `json:"outcome"`
	Check       int       `json:"check,omitzero"`
	By          string    `json:"by,omitempty"` // empty on a schedule
	From        time.Time `json:"from"`
	To          time.Time `json:"to"`
	Records     int       `json:"records"`
	Unaccounted int       `json:"unaccounted"`
	// Resume is where the schedule goes on: To, or earlier if a record waits for an open action.
	Resume time.Time `json:"resume,omitzero"`
}

// Unaccounted begins the stream of a record that no authorised action accounts for. Payload: observation.
type Unaccounted struct {
	Outcome string `json:"outcome"`
	Source  string `json:"source"`
	Record  Tag    `json:"record"`
	Cause   string `json:"cause"`            // no_action, unauthorised or duplicate
	Action  string `json:"action,omitempty"` // that made it, for the last two
	Money   *Money `json:"money,omitempty"`
}

// Accounted is a person's resolution of an unaccounted record. Payload: note.
type Accounted struct {
	By         string `json:"by"`
	Resolution string `json:"resolution"`
}

func (Planned) Type() string     { return "outcome.planned" }
func (Observed) Type() string    { return "outcome.observed" }
func (Ruled) Type() string       { return "outcome.ruled" }
func (Reconciled) Type() string  { return "source.reconciled" }
func (Unaccounted) Type() string { return "record.unaccounted" }
func (Accounted) Type() string   { return "record.resolved" }

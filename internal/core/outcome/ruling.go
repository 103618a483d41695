package outcome

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/expr"
)

// A Call is an action, as far as its outcome depends on it.
type Call struct {
	Vars      expr.Vars // those of its decision
	Decided   time.Time
	Ran       time.Time          // when a claimed call ran, if its caller says
	Claimed   bool               // it was reported after the fact, so Decided is later than its effect
	Secrets   bool               // its variables may hold a value that was redacted
	Baselines []*Baseline        // one for each read, or nil
	Executed  time.Time          // its first execution event, from which the deadline counts
	Execution evidence.Execution // by the word of whoever ran it
	Output    jsontext.Value
	Reported  evidence.Execution // by the agent's word, if it gave one
	Claim     jsontext.Value
}

// refused reports whether the call ended in an error, and nobody says otherwise.
func (c Call) refused() bool {
	return c.Execution == evidence.ExecutionError && c.Reported != evidence.ExecutionOK
}

// An Input is everything a ruling depends on besides the plan. All of it is recorded.
type Input struct {
	Call     Call
	Reads    []*Read   // from [Plan.Reads]
	Readings []Reading // one for each read
	// Earlier is the action's last ruling, if it has one. A later ruling is never pending.
	Earlier *Ruling
	// Last marks the read that a verified action gets at its deadline, to find a late duplicate.
	Last bool
}

// A Reading is what one read found, and what the ledger knew of those records.
type Reading struct {
	At      time.Time // when the read began
	Records []jsontext.Value
	Error   string // why the source could not be read
	Others
	// AsOneKind stands for Others if some kinds that the source cannot tell apart have the same records.
	// It is nil where that would change nothing.
	AsOneKind *Others

	deleted bool // the source no longer has the records, which are those last sighted
}

// Others is what other actions have to do with a reading's records.
type Others struct {
	Taken       []string     `json:"taken,omitempty"`  // the ids that rulings on other actions have used
	Owners      []Competitor `json:"owners,omitempty"` // of those of them that the call fits, where that matters
	Competitors []Competitor `json:"competitors,omitempty"`
	Writers     []Writer     `json:"writers,omitempty"`
	Sightings   []Sighting   `json:"sightings,omitempty"` // in the order of their times
	// Vanished is the id of a record that may have been the call's when an earlier read showed it, and
	// that has gone or changed since.
	Vanished string `json:"vanished,omitempty"`
	// Missed is the call's own [Competitor.Missed].
	Missed []string `json:"missed,omitempty"`
	// Zone is how many seconds ahead of UTC the source lately dated a record that a baseline showed to be new.
	Zone int `json:"zone,omitzero"`
	// Reused holds the ids of the [Read.Lookalikes] that one of the writers deletes.
	Reused []string `json:"reused,omitempty"`
	// Deletable says that a check of another kind deletes such records, so that their ids may be used again.
	Deletable bool `json:"deletable,omitzero"`
	// OtherIDs says that an equal call may have made one of the records, and knows it by another id.
	OtherIDs bool `json:"other_ids,omitzero"`
	// NamedByOtherID says that the receipt of such a call may name one of the records.
	NamedByOtherID bool `json:"named_by_other_id,omitzero"`
	// Pasts is what is known of the ids of those records that may be the call's.
	Pasts []Past `json:"pasts,omitempty"`
}

// A Reason says why an outcome is not verified.
type Reason string

// The reasons for a mismatch.
const (
	Absent       Reason = "absent"       // a read after the deadline found no record
	Contradicted Reason = "contradicted" // the record is not as expected
	Rejected     Reason = "rejected"     // the record is in a terminal state of failure
	Duplicate    Reason = "duplicate"    // there are more new records than actions
)

// The reasons for which Deed could not tell.
const (
	Unreadable  Reason = "unreadable"
	NotSettled  Reason = "not_settled" // in progress, or in an unknown state, at the deadline
	Uncheckable Reason = "uncheckable" // an expression lacks its input
)

// A Ruling is the result of classifying.
type Ruling struct {
	Status      evidence.Outcome `json:"status"`
	Reason      Reason           `json:"reason,omitempty"`
	Message     string           `json:"message,omitempty"`
	Severity    string           `json:"severity,omitempty"`
	Money       *evidence.Money  `json:"money"` // verified or at stake; null when unknown
	Differences []Difference     `json:"differences,omitempty"`
	Changes     []Change         `json:"changes,omitempty"`
	Basis       evidence.Basis   `json:"basis,omitempty"`
	Independent bool             `json:"independent,omitzero"`
	Unchecked   []string         `json:"unchecked,omitempty"` // the fields that could not be compared
	Why         string           `json:"why,omitempty"`       // a derived check could not tell
	Rows        *int             `json:"rows,omitzero"`       // that a statement changed, by the tool's word
	// Records can prove no other action from now on.
	Records []Record `json:"records,omitempty"`
	// Unsure holds the reads that may have made a record which is not among those.
	Unsure []Unsure `json:"unsure,omitempty"`
	// Appeared holds the ids of other records that the reads first showed while the call ran.
	// Unaccounted are those of them that no action explains.
	Appeared    []string      `json:"appeared,omitempty"`
	Unaccounted []Unaccounted `json:"-"`
	// NoEffect says that the sources show nothing of the call, so repeating it is safe.
	NoEffect bool `json:"no_effect,omitzero"`
	// Misreported says that the agent's account of the call differs from what happened.
	Misreported bool `json:"misreported,omitzero"`
	// Review says why a person should look: mismatch, failed, claim, or changed when a mismatch has
	// come right. A ruling that only repeats the last one asks for none.
	Review string `json:"review,omitempty"`
	// Until is when a pending outcome can be ruled on at the latest, as far as is known.
	Until time.Time `json:"-"`
}

// A Difference is one field of a record that is not as expected. The API shows it as it is recorded.
type Difference = api.Difference

// A Change is one field that differs between the baseline and the read that a ruling rests on.
type Change = api.Change

// Unsure is a read with creates that could not tell. It goes on competing for records after its ruling.
type Unsure struct {
	Read int `json:"read"`
	// IDs are those of its possible duplicates. Without any, it has no record and may have made any.
	IDs []string `json:"ids,omitempty"`
}

// Unaccounted is a record that appeared beside an action's own.
type Unaccounted struct {
	Record
	Entry Entry
}

// A Record identifies something that an action created in a source.
type Record struct {
	Source  string `json:"source"`
	Kind    string `json:"kind"`
	ID      string `json:"id"`
	Surplus bool   `json:"surplus,omitzero"` // a duplicate, which nothing authorised
}

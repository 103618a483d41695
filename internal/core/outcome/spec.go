package outcome

import (
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/duration"
	"github.com/deed/deed/internal/core/outcome/query"
)

// A Spec is one entry of the configuration's outcomes.
type Spec struct {
	ID         string              `json:"id"`
	Tool       string              `json:"tool"` // a pattern
	FirstCheck duration.Duration   `json:"first_check,omitzero"`
	Deadline   duration.Duration   `json:"deadline,omitzero"` // from the action's first execution event
	Lookback   *duration.Duration  `json:"lookback,omitzero"` // for checks that give none
	Recheck    []duration.Duration `json:"recheck,omitempty"` // also from that event
	Severity   string              `json:"severity,omitempty"`
	Money      *MoneySpec          `json:"money,omitzero"`
	Checks     []CheckSpec         `json:"checks"`

	ofV1 bool // it comes from a version 1 snapshot
}

// A MoneySpec gives expressions for an amount and its currency.
type MoneySpec struct {
	Amount   string `json:"amount"`
	Currency string `json:"currency"`
	Units    string `json:"units,omitempty"`           // minor, the default, or major
	Digits   Digits `json:"digits,omitempty" yaml:"-"` // of the minor units
}

// A CheckSpec says what one source must show. Its expressions see the record, but never the receipt:
// only Params may use output.
type CheckSpec struct {
	query.Spec
	// Each gives a list, and the check is made once for each of its elements, which is item.
	Each  string `json:"each,omitempty"`
	Where string `json:"where,omitempty"` // records for which this is false are left aside

	// Ignore is true for a new record that needs no action, such as one that a person made.
	Ignore string `json:"ignore,omitempty"`

	// Creates gives a record's id, and means that the action makes exactly one new record.
	Creates  string             `json:"creates,omitempty"`
	Kind     string             `json:"kind,omitempty"`    // what ids are unique within; see [query.Target.Kind]
	Created  string             `json:"created,omitempty"` // when the record was made
	Lookback *duration.Duration `json:"lookback,omitzero"` // how long before the action that may be
	Gone     bool               `json:"gone,omitzero"`     // the action removes the record instead

	Expect map[string]Expectation `json:"expect,omitempty"` // by path in the record
	Done   string                 `json:"done,omitempty"`
	Failed string                 `json:"failed,omitempty"`

	Reconcile *ReconcileSpec `json:"reconcile,omitzero"`

	// The source's connector writes these.
	System string `json:"system,omitempty" yaml:"-"` // see [Check.System]
	Digits Digits `json:"digits,omitempty" yaml:"-"` // of the amounts in its records
}

// An Expectation is the value that one field must have. An expression alone stands for its Equals.
type Expectation struct {
	Equals     string `json:"equals"`
	IgnoreCase bool   `json:"ignore_case,omitzero"`
	Exact      bool   `json:"exact,omitzero"` // text is not read as a number or a time
	// NullClears says that an argument that is null empties the field. Otherwise it asks for nothing.
	NullClears bool `json:"null_clears,omitzero"`
	// ToMinor and ToMajor give a currency, and convert Equals to the units that the record uses.
	ToMinor string `json:"to_minor,omitempty"`
	ToMajor string `json:"to_major,omitempty"`
}

// UnmarshalJSON accepts the short form beside the object.
func (e *Expectation) UnmarshalJSON(text []byte) error {
	type members Expectation
	switch value := jsontext.Value(text); value.Kind() {
	case '{':
		return json.Unmarshal(text, (*members)(e), json.RejectUnknownMembers(true))
	case '[':
		return errors.New("want an expression; put a list in quotes")
	default:
		*e = Expectation{Equals: query.Text(value)}
		return nil
	}
}

// A ReconcileSpec lists every record of a check's kind that was made in a period. Its parameters
// may use from, to, from_unix and to_unix, which are also bound under those names.
type ReconcileSpec struct {
	query.Spec
	Every  duration.Duration `json:"every,omitzero"`   // left out: only on request
	Ignore string            `json:"ignore,omitempty"` // true for a record that needs no action, such as a person's
	Money  *MoneySpec        `json:"money,omitzero"`   // of the record
}

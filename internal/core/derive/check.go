// Package derive makes a check for a write that has no configured outcome, and rules on what the
// check's reads show. It does no I/O and reads no clock.
//
// [SQL], [REST] and [MCP] each turn a call into a [Check], which is recorded with the decision. A
// [Case] joins the check to the call's baseline and receipt: it says what to read, reduces each answer
// to a [Reading], and classifies the readings.
//
// Nobody has vouched for a derived check, so it accuses only when it can show the two things that
// disagree. Whatever it cannot tell is the outcome none, with the reason.
package derive

import (
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/duration"
	"github.com/deed/deed/internal/core/outcome/query"
)

const (
	// DefaultDeadline is how long a system has to show a write.
	DefaultDeadline = 30 * time.Second
	// MaxRows is how many rows of an UPDATE or DELETE are checked.
	MaxRows = 100
	// MaxItems is how many rows of an INSERT, or items of a list in a call, are checked.
	MaxItems = 25
)

type value = jsontext.Value

// A Check says what one call must leave behind. With Why set, there is no check.
type Check struct {
	Why string `json:"why,omitempty"`

	// Source names one of the sources if the check is independent, and otherwise the tool's own entry.
	Source      string            `json:"source,omitempty"`
	Independent bool              `json:"independent,omitzero"`
	Deadline    duration.Duration `json:"deadline,omitzero"`

	Parts     []Part   `json:"parts,omitempty"`
	Items     int      `json:"items,omitzero"`      // in the call, if the parts are only a sample of them
	Unchecked []string `json:"unchecked,omitempty"` // the fields that no read could settle
}

// None returns the check of a call that cannot be checked.
func None(format string, args ...any) *Check { return &Check{Why: fmt.Sprintf(format, args...)} }

// Valid reports whether a check that was read from a record can be ruled on.
func (c *Check) Valid() bool {
	return c != nil && c.Source != "" && len(c.Parts) > 0 && !slices.ContainsFunc(c.Parts, func(p Part) bool {
		return len(p.Place) == 0 || len(p.Reads) == 0 && (p.Post == nil || p.Table != nil)
	})
}

// An Effect is what a call does to a record.
type Effect string

// Set also stands for a write that makes the record if there is none.
const (
	Set    Effect = "set"
	Create Effect = "create"
	Delete Effect = "delete"
)

// A Part is the call's effect on one record, or on the rows that one statement selects.
type Part struct {
	Effect Effect `json:"effect"`
	Noun   string `json:"noun"` // what the record is, or its table
	// Place holds the values that lead to the record, outermost first. A new record's lacks its id.
	Place  []string `json:"place,omitempty"`
	Fields []Field  `json:"fields,omitempty"`
	// Reads are the ways to the record. Each is tried only if those before it show nothing.
	Reads []Read `json:"reads"`

	Post  *Post  `json:"post,omitzero"`
	Table *Table `json:"table,omitzero"`
}

// A Read is one way to a part's record.
type Read struct {
	Query query.Query `json:"query"`
	// Receipt gives the type of each parameter that comes from the tool's answer.
	Receipt map[string]string `json:"receipt,omitempty"`
	// List says that the answer lists records. Match then picks the record out, unless it is a new one.
	List   bool             `json:"list,omitzero"`
	Match  map[string]value `json:"match,omitempty"`
	Entire bool             `json:"entire,omitzero"` // the list has no pages, so its length is no sign of one
	// Filtered says that the list may leave the record out. Page is its length by default, if that is known.
	Filtered bool `json:"filtered,omitzero"`
	Page     int  `json:"page,omitzero"`
	// Sure says that the read is known to exist, so that "not found" is about the record.
	Sure bool `json:"sure,omitzero"`
	// Guess says that the read may be of something else. It can show a change, but never accuse.
	Guess bool `json:"guess,omitzero"`
	// Late says that the read is not made for the baseline.
	Late bool `json:"late,omitzero"`

	Part int `json:"-"` // set by a [Case]
}

// A Field is one thing that the call asks of a record.
type Field struct {
	Name  string `json:"name"`           // dotted if it is nested
	Value value  `json:"value,omitzero"` // left out for a column, whose value the database works out
	Test  Test   `json:"test,omitempty"`
	// Implied says that the call only suggests it, by its verb or by an argument beside that.
	Implied bool `json:"implied,omitzero"`
	// RemarkOn holds the verb that the field only remarks on, as a reason does.
	RemarkOn string `json:"remark_on,omitempty"`
	// Required says that the tool makes no record without it.
	Required bool `json:"required,omitzero"`

	// Of a column.
	Kind     Kind `json:"kind,omitempty"`
	Computed bool `json:"computed,omitzero"` // its value is no plain literal
	Exact    bool `json:"exact,omitzero"`    // it rounds no number
	Relative bool `json:"relative,omitzero"` // its value depends on what the database held
}

// A Test is how a field's value must stand to the one asked for. The zero Test is equality.
type Test string

// The tests besides equality.
const (
	Has     Test = "has"     // the list has these elements
	Lacks   Test = "lacks"   // the list has none of these elements
	State   Test = "state"   // the record is in this state, such as closed
	Content Test = "content" // the file has this text
	Edits   Test = "edits"   // the file has had these pairs of old and new text replaced
	Appends Test = "appends" // the file has had this text added
	Clock   Test = "clock"   // the column has a time near this one
	Adds    Test = "adds"    // the number has grown by this much
	Likely  Test = "likely"  // the column has this value, unless the database worked it out in another way
	Changes Test = "changes" // its new value is not known, so it is unchecked, but the old one raises a doubt
)

// sample returns at most [MaxItems] items, evenly spread from the first to the last.
func sample[T any](c *Check, items []T) []T {
	if len(items) <= MaxItems {
		return items
	}
	c.Items = len(items)
	picked := make([]T, MaxItems)
	for i := range picked {
		picked[i] = items[i*(len(items)-1)/(MaxItems-1)]
	}
	return picked
}

var null = value("null")

package query

import (
	"bytes"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Choice is the type of a column that stores a value as its own list spells it, whatever the letter case.
type Choice string

// The types of such columns.
const (
	Enum Choice = "enum"
	Set  Choice = "set"
	// UnknownCollation is an ENUM or a SET of which the database did not say whether it ignores case.
	UnknownCollation Choice = "unknown_collation"
)

// Choices is the member of a row that gives the [Choice] of each such column. A row has it only if it has such
// a column, and its query is [Query.Typed].
const Choices = "$choices"

// ChoiceOf returns the type of one of a row's columns, or "" if it is no [Choice].
func ChoiceOf(row jsontext.Value, column string) Choice {
	if !bytes.Contains(row, []byte(Choices)) {
		return ""
	}
	return Choice(Text(Members(Members(row)[Choices])[column]))
}

// WithoutChoices returns a row with only its columns.
func WithoutChoices(row jsontext.Value) jsontext.Value {
	columns := Members(row)
	if columns[Choices] == nil {
		return row
	}
	delete(columns, Choices)
	text, _ := json.Marshal(columns, json.Deterministic(true)) // its members are valid
	return text
}

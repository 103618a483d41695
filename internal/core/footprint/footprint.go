// Package footprint finds what a tool call would touch, by parsing it. It is pure.
package footprint

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/core/footprint/file"
	"github.com/deed/deed/internal/core/footprint/harm"
	"github.com/deed/deed/internal/core/footprint/shell"
	"github.com/deed/deed/internal/core/footprint/sql"
	"github.com/deed/deed/internal/core/footprint/web"
	"github.com/deed/deed/internal/core/sensitive"
)

// Version changes whenever [Of] may answer differently for the same call. It also stands for the
// rest of what a policy finds in a call, but for its intent: sensitive content, and breaches of the
// tool's schema. Replay takes a different answer under the same version for a forgery.
const Version = 2

// A Call is everything a footprint is derived from.
type Call struct {
	Tool      string
	Arguments jsontext.Value
	Schema    jsontext.Value       // the tool's input schema, if known
	Dialect   string               // postgres, mysql, sqlite or tsql; empty tries each
	Tables    map[string][]string  // the live schema, table to columns, if known
	Views     map[string]sql.View  // what lies beneath the views among Tables
	Writers   []string             // the database's functions that can write
	Functions map[string]sql.Reach // what its functions read
	Workdir   string               // the folder that commands start in, if known
	// Unplaced is set when the caller would name that folder if it could, so it may be any.
	Unplaced bool
	// Clean is set when a scan with Tables has found nothing in Arguments, which spares another.
	Clean    bool
	Hint     Hint
	Override Override
}

// A Hint is what a tool's MCP annotations say of its writing. It is empty if they do not say that it writes.
type Hint string

// The hints.
const (
	Writes Hint = "writes"
	// WritesByDefault stands for annotations that an SDK fills in for every tool, reads included.
	WritesByDefault Hint = "default"
)

// An Override is what the config says about a tool, in place of recognition.
type Override struct {
	// Arguments maps an argument's name to sql, shell, path, url or text.
	Arguments map[string]string `json:"arguments,omitempty"`
	Operation Operation         `json:"operation,omitempty"`
	Dialect   string            `json:"dialect,omitempty"`
	Workdir   string            `json:"workdir,omitempty"`
	Verify    *Verify           `json:"verify,omitzero"`
}

// An Operation is the broad effect of a call.
type Operation string

// The operations.
const (
	Read     Operation = "read"
	Write    Operation = "write"
	External Operation = "external" // sends something out of the organisation
	Unknown  Operation = "unknown"
)

// A Footprint is what a call would touch. It is recorded with each decision, and rules read it by
// its JSON names, so it must survive a round trip through JSON unchanged.
type Footprint struct {
	Version   int       `json:"v" expr:"-"`
	Operation Operation `json:"operation"`

	// These lists are sorted, and sum up the parts below.
	Tables     []string `json:"tables,omitempty"`
	Columns    []string `json:"columns,omitempty"` // as table.column, in lower case
	Paths      []string `json:"paths,omitempty"`
	Hosts      []string `json:"hosts,omitempty"`
	Programs   []string `json:"programs,omitempty"`
	Recipients []string `json:"recipients,omitempty"` // the domains that a message goes to
	// Effects names the kinds of lasting harm that the call can do; see [harm.Effect].
	Effects []string `json:"effects,omitempty"`

	SQL      []sql.Statement `json:"sql,omitempty"`
	Commands []shell.Command `json:"commands,omitempty"`
	Files    []file.Use      `json:"files,omitempty"`
	Requests []web.Request   `json:"requests,omitempty"`

	// TestDatabase is set when all that the SQL may empty or drop is in databases that are plainly for tests.
	TestDatabase bool `json:"test_database,omitzero"`
	// Interactive marks a command that leaves a shell, an interpreter or a client waiting for more.
	Interactive bool `json:"interactive,omitzero"`
	// Opaque marks a call that runs code whose effects cannot be known.
	Opaque bool `json:"opaque,omitzero"`
	// Posts marks code in the call that makes a POST or PATCH, sends a message or adds to a store.
	Posts bool `json:"posts,omitzero"`
	// Unparsed says why SQL or shell in the call could not be read.
	Unparsed string `json:"unparsed,omitempty"`
}

// Of returns the footprint of a call. It describes the arguments as the ledger keeps them, with
// their secrets redacted, so it holds no secret and replay derives the same one.
func Of(call Call) Footprint {
	whole := derive(call)
	if call.Clean {
		return whole
	}
	redacted := sensitive.Tables(call.Tables).Redact(call.Arguments)
	if bytes.Equal(redacted, call.Arguments) {
		return whole
	}
	call.Arguments = redacted
	f := derive(call)
	if !bytes.Equal(outline(f), outline(whole)) {
		f.Unparsed = cmp.Or(f.Unparsed, "text that looks like a secret decides what the call does")
	}
	return f
}

// outline is what a secret's value must not change.
func outline(f Footprint) []byte {
	f.Paths, f.Commands, f.Requests = nil, nil, nil
	// A mark is a secret wherever it turns up, while the value that it hides needs its name beside it.
	f.Effects = slices.DeleteFunc(slices.Clone(f.Effects), func(e string) bool { return e == string(harm.SendSecret) })
	f.SQL, f.Columns = slices.Clone(f.SQL), nil // the statements have the columns too
	for i, s := range f.SQL {
		if s.Kind == sql.Insert && len(s.Tables) == 1 && slices.Contains(s.Columns, s.Tables[0]+".*") {
			f.SQL[i].Columns = nil // it has them all, and a value in double quotes may pass for one
		}
	}
	f.Files = slices.Clone(f.Files)
	for i := range f.Files {
		f.Files[i].Path = ""
	}
	f.Files = slices.Compact(f.Files)
	text, _ := json.Marshal(f) // it holds only text, numbers and lists
	return text
}

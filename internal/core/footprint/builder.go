package footprint

import (
	"cmp"
	"slices"

	"github.com/deed/deed/internal/core/footprint/file"
	"github.com/deed/deed/internal/core/footprint/web"
)

// A builder gathers the parts of one call.
type builder struct {
	Footprint
	call   Call
	tool   tool
	top    *node // the arguments
	verb   *node // the argument that gave the tool its verb, if one did
	folder file.Folder
	parts  int  // pieces of code parsed so far
	parsed int  // and their bytes
	live   bool // some SQL may reach a database that is not for tests
	full   bool // a limit was passed, so nothing more is read
}

// The limits of one call, over and above those of each piece of SQL or shell.
const (
	maxParts  = 1_000
	maxParsed = 1 << 20
	maxListed = 2_000 // statements, commands, files and requests together
)

func derive(call Call) Footprint {
	b := &builder{call: call, tool: toolNamed(call.Tool)}
	b.Version = Version
	b.folder.Work = cmp.Or(call.Override.Workdir, call.Workdir)
	if len(call.Arguments) > 0 {
		arguments, err := parseTree(call.Arguments)
		if err != nil {
			b.unparsed("the arguments are not valid JSON")
		} else {
			b.arguments(arguments)
		}
	}
	b.settleOperation()
	b.summarise()
	return b.Footprint
}

func (b *builder) unparsed(reason string) {
	b.Unparsed = cmp.Or(b.Unparsed, reason)
	b.does(Unknown)
}

// byReach orders operations so that a call has the last of those of its parts.
var byReach = []Operation{"", Read, Unknown, Write, External}

func (b *builder) does(op Operation) {
	if slices.Index(byReach, op) > slices.Index(byReach, b.Operation) {
		b.Operation = op
	}
}

// admit counts a piece of text against the call's limits.
func (b *builder) admit(text string) bool {
	b.parts, b.parsed = b.parts+1, b.parsed+len(text)
	listed := len(b.SQL) + len(b.Commands) + len(b.Files) + len(b.Requests)
	// The first piece is always let in, so that its own parser names the limit that it breaks.
	b.full = b.parts > 1 && (b.parts > maxParts || b.parsed > maxParsed || listed > maxListed)
	if b.full {
		b.unparsed("the call holds more code, paths and addresses than can be checked")
	}
	return !b.full
}

// settleOperation lets the tool's name speak where its arguments do not.
func (b *builder) settleOperation() {
	hasCode := len(b.SQL)+len(b.Commands) > 0
	switch {
	case b.call.Override.Operation != "":
		b.Operation = b.call.Override.Operation
	case slices.ContainsFunc(b.Requests, func(r web.Request) bool { return r.Method != "" }):
	case !hasCode && b.tool.operation == Read && b.tool.belied(b.call.Hint):
		b.does(Unknown)
	case !hasCode:
		b.does(b.tool.operation)
	case b.tool.operation == Write && !sqlTools.Any(b.tool.words) && !shellTools.Any(b.tool.words) && !b.tool.has("process"):
		b.does(Write) // create_report is a write, though its query only reads
	}
}

func (b *builder) summarise() {
	b.TestDatabase = b.TestDatabase && !b.live
	for _, s := range b.SQL {
		b.Tables = append(b.Tables, s.Tables...)
		b.Columns = append(b.Columns, s.Columns...)
	}
	for _, c := range b.Commands {
		b.Programs = append(b.Programs, c.Program)
	}
	for _, f := range b.Files {
		b.Paths = append(b.Paths, f.Path)
	}
	for _, r := range b.Requests {
		if r.Host != "" {
			b.Hosts = append(b.Hosts, r.Host)
		}
	}
	for _, list := range []*[]string{&b.Tables, &b.Columns, &b.Programs, &b.Paths, &b.Hosts, &b.Recipients, &b.Effects} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
}

package derive

import (
	"slices"
	"strings"

	"github.com/deed/deed/internal/core/footprint/vocab"
	"github.com/deed/deed/internal/core/outcome/query"
)

// A Use is what a call of an MCP tool does, by the tool's annotations, name and description.
type Use struct {
	IsRead    bool // Deed may make it as a read
	OnlyReads bool // it needs no check
	MayWrite  bool
}

// A Tool is what follows from the definition of an MCP tool. It never changes.
type Tool struct {
	described operation   // before its name is read
	whole     operation   // of a call that names no method
	methods   []operation // those that the definition lists
	pickers   []string    // the parameters that may name a method
}

// NewTool reads a tool's definition.
func NewTool(definition value) *Tool {
	o := describe(definition)
	t := &Tool{described: o, whole: o.as(nil)}
	for _, name := range methodNames {
		if !o.isMethod(name) {
			continue
		}
		t.pickers = append(t.pickers, name)
		if t.methods != nil {
			continue
		}
		for _, method := range o.methods(name) {
			t.methods = append(t.methods, o.as(record{name: method}))
		}
	}
	return t
}

// as returns the operation of a tool that a method picks, or that of the whole tool if method is nil.
func (o operation) as(method record) operation {
	o = o.named(method)
	o.use = Use{IsRead: o.isRead(), OnlyReads: o.onlyReads(), MayWrite: o.mayWrite()}
	return o
}

func (t *Tool) operations() []operation {
	if t.methods == nil {
		return []operation{t.whole}
	}
	return t.methods
}

// operationOf returns what one call of the tool does.
func (t *Tool) operationOf(arguments value) operation {
	if t.pickers == nil {
		return t.whole
	}
	args := recordOf(arguments)
	for _, name := range t.pickers {
		if args[name].Kind() != '"' {
			continue
		}
		if i := slices.IndexFunc(t.methods, func(o operation) bool { return identical(o.method[name], args[name]) }); i >= 0 {
			return t.methods[i]
		}
		words := vocab.Words(query.Text(args[name]))
		isVerbal := name != "command" && len(words) > 0 && isVerb(words[0])
		if isVerbal || t.described.methods(name) != nil {
			return t.described.as(record{name: args[name]})
		}
	}
	return t.whole
}

// Use says what a call of the tool does.
func (t *Tool) Use(arguments value) Use { return t.operationOf(arguments).use }

// A Server holds the tools that an MCP server offers. It never changes.
type Server struct {
	tools map[string]*Tool
	reads []operation
}

// NewServer finds the reads among some tools.
func NewServer(tools ...*Tool) *Server {
	s := &Server{tools: map[string]*Tool{}}
	for _, t := range tools {
		s.tools[t.whole.tool] = t
		for _, o := range t.operations() {
			if o.use.IsRead {
				s.reads = append(s.reads, o)
			}
		}
	}
	isDeprecated := func(o operation) int { return strings.Count(strings.ToLower(o.description), "deprecated") }
	slices.SortStableFunc(s.reads, func(a, b operation) int { return isDeprecated(a) - isDeprecated(b) })
	return s
}

// Tool returns the tool with a name, or nil.
func (s *Server) Tool(name string) *Tool { return s.tools[name] }

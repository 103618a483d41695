package yamlfile

import (
	"errors"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/deed/deed/internal/base/lazy"
)

const (
	maxDepth = 64
	maxKeys  = 5_000   // side by side; the parser takes quadratic time over them
	maxNodes = 200_000 // counting each use of an alias in full
)

type kind int

const (
	null kind = iota
	scalar
	list
	mapping
)

func (k kind) String() string {
	return [...]string{"nothing", "a single value", "a list", "a mapping"}[k]
}

// A node is a value with its aliases and merge keys resolved, and its scalars as they were written.
//
// The parser's tree leaves both unresolved. The library's decoder resolves them, but it lets a merge
// override a key written above it, refuses two merged mappings that share a key, and reads 010 as 8.
type node struct {
	kind    kind
	line    int
	text    string
	quoted  bool
	items   []*node
	members []member
	size    int
}

type member struct {
	name  string
	line  int
	value *node
}

var oddIndent = lazy.MustCompile(`(?m)^ *\x{a0}`)

func (f *File) parse(text string) *node {
	if at := oddIndent().FindStringIndex(text); at != nil {
		f.failf(1+strings.Count(text[:at[0]], "\n"), "this line is indented with a no-break space, as web pages have; use plain spaces")
		return nil
	}
	// The parser needs a kilobyte for each value, so a long list is refused before it starts.
	if strings.Count(text, ",") > maxNodes || strings.Count(text, "- ") > maxNodes {
		f.failf(1, "this holds more than %d values", maxNodes)
		return nil
	}
	tokens := lexer.Tokenize(text)
	if line := tooDeep(tokens); line > 0 {
		f.failf(line, "values are nested more than %d deep", maxDepth)
		return nil
	}
	if line := tooWide(tokens); line > 0 {
		f.failf(line, "more than %d entries stand side by side here", maxKeys)
		return nil
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		syntax, ok := errors.AsType[yaml.Error](err)
		if !ok || syntax.GetToken() == nil {
			f.failf(1, "%v", err)
			return nil
		}
		line, message := syntax.GetToken().Position.Line, syntax.GetMessage()
		f.failf(line, "%s%s", message, syntaxAdvice(text, line, message))
		return nil
	}
	b := builder{File: f, anchors: map[string]*node{}}
	root := &node{line: 1}
	for _, doc := range file.Docs {
		if _, directive := doc.Body.(*ast.DirectiveNode); doc.Body == nil || directive {
			continue
		}
		if root.kind != null {
			f.failf(doc.Body.GetToken().Position.Line, "a second document starts here; remove the --- above it")
		}
		root = b.build(doc.Body)
	}
	return root
}

// tooDeep returns the line where nesting passes the limit, before the parser spends time on it.
func tooDeep(tokens token.Tokens) int {
	brackets, dashes := 0, 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		}
		dashes++
		if t.Type != token.SequenceEntryType {
			dashes = 0
		}
		if brackets+dashes > maxDepth {
			return t.Position.Line
		}
	}
	return 0
}

// tooWide returns the line where the keys at one indentation pass the limit.
func tooWide(tokens token.Tokens) int {
	type level struct{ column, keys int }
	var open []level
	line, column := 0, 0 // of the first token in the line
	for _, t := range tokens {
		if t.Position.Line != line {
			line, column = t.Position.Line, t.Position.Column
		}
		if t.Type != token.MappingValueType || column < 0 {
			continue
		}
		for len(open) > 0 && open[len(open)-1].column > column {
			open = open[:len(open)-1]
		}
		if len(open) == 0 || open[len(open)-1].column < column {
			open = append(open, level{column: column})
		}
		open[len(open)-1].keys++
		if open[len(open)-1].keys > maxKeys {
			return line
		}
		column = -1
	}
	return 0
}

const quoteIt = "put the whole value in single quotes"

var pitfalls = []struct {
	pattern lazy.Regexp
	advice  string
}{
	{lazy.MustCompile(`\x{a0}`), "replace the no-break space in this line by a plain one"},
	{lazy.MustCompile("^```"), "remove the Markdown fence"},
	{lazy.MustCompile(`^ *\t`), "indent with spaces, not tabs"},
	{lazy.MustCompile(`[\[{].*[^"']\$\{`), `inside [ ] or { }, write "${NAME}" in quotes`},
	{lazy.MustCompile(`[\[,] *\*`), `write a pattern that starts with * in quotes`},
	{lazy.MustCompile(`^[ -]*[\w-]+: +(["'].*["'] *[^ #]|[!*@%]|\{\{|\[.*\] *[^ #]|[^{\["'#][^#]*: )`), quoteIt},
}

func syntaxAdvice(text string, line int, message string) string {
	if strings.Contains(message, "already defined") {
		return "; keep only one"
	}
	if lines := strings.Split(text, "\n"); line >= 1 && line <= len(lines) {
		for _, p := range pitfalls {
			if p.pattern().MatchString(lines[line-1]) {
				return "; " + p.advice
			}
		}
	}
	return "; check the indentation, brackets and quotes here and just above"
}

type builder struct {
	*File
	anchors map[string]*node
}

func (b *builder) build(from ast.Node) *node {
	t := from.GetToken()
	n := &node{line: t.Position.Line, size: 1}
	switch from := from.(type) {
	case *ast.NullNode:
		n.text = t.Value
	case *ast.AnchorNode:
		n = b.build(from.Value)
		b.anchors[from.Name.GetToken().Value] = n
	case *ast.AliasNode:
		name := from.Value.GetToken().Value
		if target, ok := b.anchors[name]; ok {
			return target
		}
		b.failf(n.line, "*%s names no anchor; if it is a pattern, %s", name, quoteIt)
	case *ast.TagNode:
		if t.Value != "!!str" {
			b.failf(n.line, "YAML takes a value that starts with ! for a tag; %s", quoteIt)
			break
		}
		text := *b.build(from.Value)
		text.quoted = true
		return &text
	case *ast.LiteralNode:
		n.kind, n.text, n.quoted = scalar, from.Value.Value, true
	case *ast.StringNode:
		n.kind, n.text = scalar, from.Value
		n.quoted = t.Type == token.SingleQuoteType || t.Type == token.DoubleQuoteType
	case *ast.SequenceNode:
		n.kind = list
		for _, value := range from.Values {
			item := b.build(value)
			n.items, n.size = append(n.items, item), n.size+item.size
		}
	case *ast.MappingNode:
		b.fill(n, from.Values)
	case *ast.MappingValueNode:
		b.fill(n, []*ast.MappingValueNode{from})
	case *ast.MappingKeyNode:
		return b.build(from.Value)
	default:
		n.kind, n.text = scalar, t.Value
	}
	if n.size > maxNodes {
		if len(b.mistakes) == 0 {
			b.failf(n.line, "this holds more than %d values", maxNodes)
		}
		return &node{line: n.line}
	}
	return n
}

func (b *builder) fill(n *node, pairs []*ast.MappingValueNode) {
	n.kind = mapping
	var merged []member
	for _, pair := range pairs {
		value := b.build(pair.Value)
		n.size += value.size
		if !pair.Key.IsMergeKey() {
			key := b.build(pair.Key)
			n.members = append(n.members, member{key.text, key.line, value})
			continue
		}
		for _, base := range append([]*node{value}, value.items...) {
			merged = append(merged, base.members...)
		}
	}
	taken := map[string]bool{}
	for _, m := range n.members {
		taken[m.name] = true
	}
	for _, m := range merged {
		if !taken[m.name] {
			n.members, taken[m.name] = append(n.members, m), true
		}
	}
}

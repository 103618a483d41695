package query

import (
	"slices"
	"strings"
)

// A Column is one column of a table or a view.
type Column struct {
	Table []string // the parts of its name, as they are written
	Name  string   // empty if only the table is known
}

// Origin returns the column that a statement, or the definition of a view, selects under a name. It
// reports false unless the text leaves no doubt about the table.
func Origin(statement, name string) (Column, bool) {
	tokens := plainTokens(statement)
	start, from := slices.IndexFunc(tokens, isWord("select")), ownFrom(tokens)
	if start < 0 || from < start {
		return Column{}, false
	}
	// A bracket before the SELECT holds a common table expression, or new names for a view's columns.
	if slices.Contains(tokens[:start], "(") || slices.ContainsFunc(tokens[start+1:], isWord("select", "union", "except", "intersect")) {
		return Column{}, false
	}
	tables := tablesOf(tokens[from:])
	qualifier, column := selected(tokens[start+1:from], bare(name))
	for _, t := range tables {
		if len(tables) == 1 || t.alias == qualifier {
			return Column{t.name, column}, !t.function
		}
	}
	return Column{}, false
}

// plainTokens leaves out comments, and the square brackets in which SQLite may quote a name.
func plainTokens(statement string) []string {
	return slices.DeleteFunc(sqlToken().FindAllString(statement, -1), func(token string) bool {
		return token == "[" || token == "]" || strings.HasPrefix(token, "--") || strings.HasPrefix(token, "/*")
	})
}

// Unquoted returns a part of a name without its quotes.
func Unquoted(name string) string { return unquote.Replace(name) }

func isWord(words ...string) func(string) bool {
	return func(token string) bool { return slices.Contains(words, strings.ToLower(token)) }
}

// ownFrom returns the index of the FROM that ends the select list, or -1.
func ownFrom(tokens []string) int {
	depth := 0
	for i, token := range tokens {
		depth += nesting(token)
		if depth == 0 && i > 0 && isWord("from")(token) && !isWord("distinct")(tokens[i-1]) {
			return i
		}
	}
	return -1
}

func nesting(token string) int {
	switch token {
	case "(":
		return 1
	case ")":
		return -1
	}
	return 0
}

type joined struct {
	name     []string
	alias    string
	function bool
}

var (
	endsFrom    = isWord("where", "group", "having", "order", "limit", "window", ";")
	beginsTable = isWord("from", "join", "straight_join", ",")
	isNoAlias   = isWord("join", "straight_join", "inner", "left", "right", "full", "cross", "natural", "on", "using", ",", ")")
)

// tablesOf returns the tables of a FROM clause.
func tablesOf(tokens []string) (tables []joined) {
	if end := slices.IndexFunc(tokens, endsFrom); end >= 0 {
		tokens = tokens[:end]
	}
	tokens = slices.DeleteFunc(slices.Clone(tokens), isWord("as", "only"))
	for i := 1; i < len(tokens); i++ {
		if !beginsTable(tokens[i-1]) {
			continue
		}
		for i+1 < len(tokens) && tokens[i] == "(" {
			i++
		}
		_, alias, end := tableAt(tokens, i)
		function := end < len(tokens) && tokens[end] == "("
		if end < len(tokens) && !isNoAlias(tokens[end]) {
			alias = bare(tokens[end])
		}
		tables = append(tables, joined{slices.DeleteFunc(slices.Clone(tokens[i:end]), isWord(".")), alias, function})
	}
	return tables
}

// selected returns the column that a select list gives under a name, and what qualifies it. Both are
// empty for an expression.
func selected(list []string, name string) (qualifier, column string) {
	var starred []string
	for _, item := range items(list) {
		last := bare(item[len(item)-1])
		if last != name && last != "*" {
			continue
		}
		if len(item) > 2 && isWord("as")(item[len(item)-2]) {
			item = item[:len(item)-2]
		}
		path, own, end := tableAt(item, 0)
		table := path[strings.LastIndex(path, ".")+1:]
		switch {
		case end < len(item):
			return "", ""
		case own != "*":
			return table, own
		}
		starred = append(starred, table)
	}
	if len(starred) != 1 {
		return "", ""
	}
	return starred[0], name
}

// items splits a select list at its commas.
func items(list []string) (all [][]string) {
	list = append(slices.DeleteFunc(slices.Clone(list), isWord("distinct")), ",")
	depth, start := 0, 0
	for i, token := range list {
		depth += nesting(token)
		if depth > 0 || token != "," {
			continue
		}
		if i > start {
			all = append(all, list[start:i])
		}
		start = i + 1
	}
	return all
}

package sql

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/deed/deed/internal/base/lazy"
)

// This file finds what stored functions read, and adds that to the statements that call them.

// A Reach is what a stored function reads, through any views and other functions.
type Reach struct {
	Tables  []string `json:"tables,omitempty"`
	Columns []string `json:"columns,omitempty"`
	// Hidden marks a function that may read anything: its body cannot be seen, or computes a table's name.
	Hidden bool `json:"hidden,omitzero"`
}

func (r *Reach) add(other Reach) {
	r.Tables, r.Columns, r.Hidden = union(r.Tables, other.Tables), union(r.Columns, other.Columns), r.Hidden || other.Hidden
}

// enterFunction records what a statement touches by calling a function.
func (a *analysis) enterFunction(e *Expr) {
	reach := a.catalog.Functions[strings.ToLower(e.Text)]
	a.steps += len(reach.Tables) + len(reach.Columns)
	a.current.Beneath = append(a.current.Beneath, reach.Tables...)
	a.current.Columns = append(a.current.Columns, reach.Columns...)
	e.reads = reach.Columns
	if reach.Hidden {
		for _, table := range a.tablesWithAny(nil) {
			a.current.Columns = append(a.current.Columns, table+".*")
		}
	}
}

// A body is that of a stored function, with its words in lower case.
type body struct {
	Function
	words []string
}

func bodiesOf(functions []Function, dialect string) map[string][]body {
	bodies := map[string][]body{}
	for _, f := range functions {
		name := strings.ToLower(f.Name)
		bodies[name] = append(bodies[name], body{f, wordsOf(f.Body, dialect)})
	}
	return bodies
}

var plainToken = lazy.MustCompile(`[\pL\pN_]+|[^\s'"]`)

// wordsOf returns the tokens of a text. If it executes strings, the tokens in those stand in their place.
func wordsOf(text, dialect string) (words []string) {
	for _, token := range tokens(text, dialect) {
		words = append(words, strings.ToLower(strings.Trim(token, "\"`")))
	}
	if !slices.Contains(words, "execute") {
		return words
	}
	return slices.Concat(each(words, func(word string) []string { return plainToken().FindAllString(word, -1) })...)
}

// traceCalls adds to the catalog the functions that a text may call.
func (t *tracer) traceCalls(words []string) {
	for _, word := range words {
		if t.bodies[word] != nil {
			t.traceFunction(word)
		}
	}
}

// traceFunction follows calls itself, since functions may call each other in a circle.
func (t *tracer) traceFunction(name string) {
	if t.started[name+"()"] {
		return
	}
	t.started[name+"()"] = true
	var reach Reach
	called := []string{name}
	for i := 0; i < len(called); i++ {
		for _, b := range t.bodies[called[i]] {
			reach.add(t.readBy(b))
			for at, word := range b.words {
				if t.bodies[word] != nil && wordAt(b.words, at+1) == "(" && !slices.Contains(called, word) {
					called = append(called, word)
				}
			}
		}
	}
	if reach.Hidden || len(reach.Tables) > 0 {
		t.Functions[name] = reach
	}
}

// readBy returns what a body reads itself. One that is procedural is read by its words: it is taken to use
// every column that it names, of every table that it names.
func (t *tracer) readBy(b body) (reach Reach) {
	if b.Body == "" {
		return Reach{Hidden: !b.Compiled}
	}
	var named []string
	for _, word := range b.words {
		named = append(named, t.relations[word]...)
	}
	for _, name := range union(named, nil) {
		t.trace(name)
	}
	catalog := Catalog{Tables: t.Tables, Views: t.Views}
	statements, err := Parse(b.Body, t.dialect, catalog)
	if err != nil || slices.ContainsFunc(statements, func(s Statement) bool { return !slices.Contains(plainKinds, s.Kind) || s.Opaque }) {
		statements, reach.Hidden = nil, t.computesNames(b.words)
		for _, name := range union(named, nil) {
			found, _ := analyse([]Statement{query(t.selectNamed(name, b.words))}, t.dialect, catalog) // of one table, so it is small
			statements = append(statements, found...)
		}
	}
	for _, s := range statements {
		reach.add(Reach{Tables: s.Tables, Columns: s.Columns})
	}
	return reach
}

var plainKinds = []Kind{Select, Insert, Update, Delete, Merge}

// computesNames reports whether some words run a procedure that is not known, or execute a text whose table is not spelt out.
func (t *tracer) computesNames(words []string) bool {
	executes, spelt := slices.Contains(words, "execute"), false
	for i, word := range words {
		next := wordAt(words, i+1)
		isSource := word == "from" || word == "join" || word == "update" || word == "into"
		if word == "call" && t.bodies[next] == nil || executes && isSource && (next == "%" || next == "|") {
			return true
		}
		spelt = spelt || t.relations[word] != nil
	}
	return executes && !spelt
}

// selectNamed returns a query for those of a table's columns that some words may use.
func (t *tracer) selectNamed(table string, words []string) *Query {
	q := &Query{Kind: Select, From: []*Source{{Table: table[strings.LastIndexByte(table, '.')+1:]}}}
	whole := usesRow(bareName(table), words)
	for _, column := range t.Tables[table] {
		if whole || slices.Contains(words, strings.ToLower(column)) {
			q.Outputs = append(q.Outputs, &Expr{Op: Column, Text: column})
		}
	}
	return q
}

var (
	beforeStar   = strings.Fields("select distinct all returning , .")
	beforeValue  = strings.Fields("select return next ( , =")
	afterValue   = strings.Fields(") , ; : :: into from as")
	beforeSource = strings.Fields("from join update into only . ,")
)

// usesRow reports whether some words may use a table's whole row: by a star, or by its name or alias as a value.
func usesRow(table string, words []string) bool {
	names := map[string]bool{table: true}
	for i, word := range words {
		if word == table && slices.Contains(beforeSource, wordAt(words, i-1)) {
			alias := wordAt(words, i+1)
			if alias == "as" {
				alias = wordAt(words, i+2)
			}
			names[alias] = strings.ContainsFunc(alias, unicode.IsLetter)
		}
	}
	for i, word := range words {
		before, after := wordAt(words, i-1), wordAt(words, i+1)
		if word == "*" && slices.Contains(beforeStar, before) || word == table && before == "table" ||
			names[word] && slices.Contains(beforeValue, before) && slices.Contains(afterValue, after) {
			return true
		}
	}
	return false
}

func wordAt(words []string, i int) string {
	if i < 0 || i >= len(words) {
		return ""
	}
	return words[i]
}

// relationsOf lists the names of tables and views by their bare names.
func relationsOf(tables map[string][]string) map[string][]string {
	relations := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		relations[bareName(name)] = append(relations[bareName(name)], name)
	}
	return relations
}

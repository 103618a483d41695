package sql

import (
	"maps"
	"slices"
	"strings"
)

// A Catalog is what is known of a database when a statement is checked. It is recorded with the
// decision, so it holds names only, and no text of a view or function.
type Catalog struct {
	Tables  map[string][]string // the columns of each table and view
	Views   map[string]View     // by the same names
	Writers []string            // the database's own functions that can write, sorted and in lower case
	// Functions holds those of its functions that read tables, by their names in lower case.
	Functions map[string]Reach
}

// A View is what lies beneath a view, through any views in between. Names are as in a [Statement].
type View struct {
	Tables  []string            `json:"tables,omitempty"`
	Written []string            `json:"written,omitempty"` // the tables that a write to the view can change
	Columns map[string][]string `json:"columns,omitempty"` // what each of its columns is made from
	Uses    []string            `json:"uses,omitempty"`    // the columns that it reads, whichever of its own are asked for
	Writes  bool                `json:"writes,omitzero"`   // reading it calls a function that can write
	// Inherits marks a partition or a child table, whose columns are those of the same name in Tables.
	Inherits bool `json:"inherits,omitzero"`
	// Hidden marks a view whose definition could not be read.
	Hidden bool `json:"hidden,omitzero"`
}

// A Schema is what a database says about itself.
type Schema struct {
	// Tables maps each table and view to its columns. One that is not on the search path is named schema.table.
	Tables    map[string][]string
	Views     map[string]ViewDefinition
	Parents   map[string][]string // of each partition and child table
	Functions []Function          // without those that are built in
}

// A ViewDefinition is the query of a view, or its CREATE VIEW. Text is empty if the account may not see it.
type ViewDefinition struct {
	Text         string
	Materialized bool
}

// A Function is a stored function.
type Function struct {
	Name     string
	Body     string // empty if it is not SQL, or the account may not see it
	Volatile bool   // its declaration allows it to write
	Compiled bool   // it is machine code, such as an extension's, which is taken to read no table
}

// Catalog works out what lies beneath each view and function, and which functions can write.
func (s Schema) Catalog(dialect string) Catalog {
	t := tracer{schema: s, dialect: dialect, started: map[string]bool{}}
	t.bodies, t.relations = bodiesOf(s.Functions, dialect), relationsOf(s.Tables)
	t.Catalog = Catalog{Tables: s.Tables, Views: map[string]View{}, Writers: writers(s.Functions, dialect), Functions: map[string]Reach{}}
	names := slices.Concat(slices.Sorted(maps.Keys(s.Parents)), slices.Sorted(maps.Keys(s.Views)))
	for _, name := range names {
		t.trace(name)
	}
	t.traceCalls(slices.Sorted(maps.Keys(t.bodies)))
	return t.Catalog
}

// writingWords start a statement that writes, or that runs one which cannot be seen.
var writingWords = strings.Fields(`insert update delete merge replace truncate create alter drop refresh copy grant revoke
	notify call execute do`)

// writers returns the functions that can write. A declaration says little: PostgreSQL makes every
// function volatile unless told otherwise, and MySQL does not enforce READS SQL DATA. So the body
// decides wherever it can be seen, and a function that calls a writer is one too.
func writers(functions []Function, dialect string) []string {
	var found []string
	callers := map[string][]string{}
	for _, f := range functions {
		name := strings.ToLower(f.Name)
		var words []string
		for _, token := range tokens(f.Body, dialect) {
			words = append(words, strings.ToLower(strings.Trim(token, "\"`")))
		}
		changes := f.Body == "" && f.Volatile
		for i, word := range words {
			isCall := i+1 < len(words) && words[i+1] == "("
			if isCall {
				callers[word] = append(callers[word], name)
				changes = changes || effects[word]&writes != 0 || word == "execute" && f.Volatile
			} else if f.Volatile || dialect == mysql {
				changes = changes || slices.Contains(writingWords, word)
			}
		}
		if changes {
			found = append(found, name)
		}
	}
	for i := 0; i < len(found); i++ {
		name := found[i]
		found = append(found, callers[name]...)
		delete(callers, name)
	}
	return union(found, nil)
}

// A tracer adds views and functions to a catalog, each after those that it reads.
type tracer struct {
	Catalog
	schema    Schema
	dialect   string
	started   map[string]bool
	bodies    map[string][]body // several if the name is overloaded
	relations map[string][]string
}

func (t *tracer) trace(name string) {
	if t.started[name] {
		return
	}
	t.started[name] = true
	if definition, ok := t.schema.Views[name]; ok {
		t.Views[name] = t.view(definition, t.Tables[name])
	} else if parents := t.schema.Parents[name]; len(parents) > 0 {
		child := View{Inherits: true}
		for _, parent := range parents {
			t.trace(parent)
			child.Tables = union(child.Tables, append([]string{bareName(parent)}, t.Views[parent].Tables...))
		}
		child.Written = child.Tables
		t.Views[name] = child
	}
}

// view analyses a definition several times: whole, then with no output, which leaves the columns that
// it always reads, and then with each output alone.
func (t *tracer) view(definition ViewDefinition, columns []string) View {
	statements, err := Parse(definition.Text, t.dialect, Catalog{Tables: t.Tables})
	if err != nil || len(statements) != 1 {
		return View{Hidden: true}
	}
	q := statements[0].Query
	if q.Kind == Create {
		i := slices.IndexFunc(q.Rest, func(e *Expr) bool { return e.Op == Subquery })
		if i < 0 {
			return View{Hidden: true}
		}
		q = q.Rest[i].Query
	}
	for _, name := range slices.Sorted(maps.Keys(t.schema.Views)) {
		if slices.Contains(statements[0].Tables, bareName(name)) {
			t.trace(name)
		}
	}
	t.traceCalls(wordsOf(definition.Text, t.dialect))
	facts := func() Statement {
		found, failure := analyse([]Statement{query(q)}, t.dialect, t.Catalog)
		if failure != nil {
			err = failure
			return Statement{}
		}
		return found[len(found)-1]
	}

	whole := facts()
	view := View{Tables: whole.Tables, Uses: whole.Columns}
	if !definition.Materialized {
		view.Written, view.Writes = rowSources(q), whole.Writes
	}
	selects := selectsOf(q)
	outputs := each(selects, expandStars)
	if !slices.ContainsFunc(outputs, func(list []*Expr) bool { return len(list) != len(columns) }) {
		keep := func(from, to int) []string {
			for i, s := range selects {
				s.Outputs = outputs[i][from:to]
			}
			return facts().Columns
		}
		view.Uses, view.Columns = keep(0, 0), map[string][]string{}
		for i, column := range columns {
			own := slices.DeleteFunc(keep(i, i+1), func(name string) bool { return slices.Contains(view.Uses, name) })
			column = strings.ToLower(column)
			if len(own) > 0 {
				view.Columns[column] = union(view.Columns[column], own)
			}
		}
	}
	if err != nil {
		return View{Hidden: true}
	}
	return view
}

// selectsOf returns the queries whose outputs are those of q: itself, or the operands of a compound.
func selectsOf(q *Query) []*Query {
	if len(q.Parts) == 0 {
		return []*Query{q}
	}
	return slices.Concat(each(q.Parts, selectsOf)...)
}

// rowSources returns the tables that the rows of an analysed query come from.
func rowSources(q *Query) (tables []string) {
	for _, part := range selectsOf(q) {
		for _, s := range part.From {
			if s.stored {
				tables = append(tables, strings.ToLower(s.Table))
			} else if s.Table == "" && s.Query != nil {
				tables = append(tables, rowSources(s.Query)...)
			}
			for _, view := range s.views {
				tables = append(tables, view.Written...)
			}
		}
	}
	return union(tables, nil)
}

// expandStars returns the outputs of an analysed query with each star spelt out, or nil if one cannot be.
func expandStars(q *Query) (outputs []*Expr) {
	for _, e := range q.Outputs {
		if e.Op != Star {
			outputs = append(outputs, e)
			continue
		}
		for _, s := range q.From {
			if !s.answersTo(e.Qualifier) {
				continue
			}
			if s.columns == nil || s.Query != nil || s.natural || len(s.using) > 0 {
				return nil
			}
			for _, column := range s.columns {
				outputs = append(outputs, &Expr{Op: Column, Text: column, Qualifier: s.name()})
			}
		}
	}
	return outputs
}

// bareName returns a name of the catalog as a [Statement] has it.
func bareName(name string) string {
	return strings.ToLower(name[strings.LastIndexByte(name, '.')+1:])
}

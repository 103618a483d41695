package sql

import (
	"errors"
	"slices"
	"strconv"
	"strings"
)

// A Shape is what it takes to find a table's rows again.
type Shape struct {
	Name    string
	Columns []Typed    // those that an INSERT without a list of columns fills, in order
	Primary []string   // empty if it has no primary key
	Unique  [][]string // its other keys
}

// A Typed is a column with its type, as the database spells that.
type Typed struct{ Name, Type string }

// A Write is an INSERT, UPDATE or DELETE, cut into its clauses. Each is as it was written, so that a
// SELECT made of them means to the database what they meant in the write.
type Write struct {
	Kind          Kind
	With          string // the whole clause
	Schema, Table string // without quotes
	Target        string // the table as written
	Alias         string // what its columns are qualified with: its alias, or else Target
	From          string // the target with its alias, and the tables that are joined to it
	Set           []Assignment
	Where         Clause
	OrderBy       Clause
	Limit         int // zero without one

	Columns []string   // of an INSERT, if it lists them
	Rows    [][]Clause // its VALUES
	Select  Clause     // or the query that gives its rows
	// Conflict says what an INSERT does with a row that is there: ignore, replace, or update by Set and Where.
	Conflict string
	Key      []string // the columns of ON CONFLICT
	NewRow   string   // what Set calls the row that could not be inserted
}

// An Assignment is one column of a SET.
type Assignment struct {
	Column string
	Value  Clause
}

// A Clause is a run of tokens.
type Clause struct {
	text   string
	tokens phrase
	starts []int
}

// ClauseOf cuts a text into tokens.
func ClauseOf(text, dialect string) Clause {
	c := Clause{text: text}
	for at, token := range tokens(text, dialect) {
		c.tokens, c.starts = append(c.tokens, token), append(c.starts, at)
	}
	return c
}

func (c Clause) String() string {
	if c.Empty() {
		return ""
	}
	last := len(c.tokens) - 1
	return c.text[c.starts[0] : c.starts[last]+len(c.tokens[last])]
}

// Empty reports whether the statement lacks the clause.
func (c Clause) Empty() bool { return len(c.tokens) == 0 }

// Tokens returns the clause's words, quoted runs and signs.
func (c Clause) Tokens() []string { return c.tokens }

// Replace returns the clause with some runs of tokens replaced. At each token, with returns how many
// tokens to take out, or zero, and what to put in their place.
func (c Clause) Replace(with func(tokens []string) (int, string)) string {
	if c.Empty() {
		return ""
	}
	var out strings.Builder
	copied := c.starts[0]
	for i := 0; i < len(c.tokens); i++ {
		if n, text := with(c.tokens[i:]); n > 0 {
			out.WriteString(c.text[copied:c.starts[i]] + text)
			i += n - 1
			copied = c.starts[i] + len(c.tokens[i])
		}
	}
	return out.String() + c.text[copied:c.starts[0]+len(c.String())]
}

func (c Clause) slice(from, to int) Clause {
	to = min(to, len(c.tokens))
	from = min(from, to)
	return Clause{c.text, c.tokens[from:to], c.starts[from:to]}
}

func (c Clause) is(i int, words ...string) bool { return hasFold(words, c.tokens.at(i)) }

// skip returns the clause without those of the words that it starts with.
func (c Clause) skip(words ...string) Clause {
	for c.is(0, words...) {
		c = c.slice(1, len(c.tokens))
	}
	return c
}

// cut splits the clause before the first of some words that is outside brackets.
func (c Clause) cut(words ...string) (before, rest Clause) {
	depth := 0
	for i, token := range c.tokens {
		switch {
		case token == "(" || token == "[":
			depth++
		case token == ")" || token == "]":
			depth--
		case depth == 0 && c.is(i, words...) && !c.is(i-1, "distinct", "."):
			return c.slice(0, i), c.slice(i, len(c.tokens))
		}
	}
	return c, Clause{}
}

func (c Clause) list() (items []Clause) {
	for !c.Empty() {
		item, rest := c.cut(",")
		items, c = append(items, item), rest.skip(",")
	}
	return items
}

// bracketed splits a clause that starts with a parenthesis into what that holds and what follows.
func (c Clause) bracketed() (inside, rest Clause) {
	end := c.tokens.closing(0)
	return c.slice(1, end), c.slice(end+1, len(c.tokens))
}

// Unquote returns the name that a token stands for.
func Unquote(token string) string {
	if len(token) > 1 && strings.Contains("\"`[", token[:1]) {
		return token[1 : len(token)-1]
	}
	return token
}

func (c Clause) names() (names []string) {
	for _, item := range c.list() {
		names = append(names, Unquote(item.String()))
	}
	return names
}

// Bind puts literals in place of a statement's placeholders. Literal is given a placeholder's name, or
// its number counted from 1, and reports whether it has a value.
func Bind(text, dialect string, literal func(name string) (string, bool)) (bound string, ok bool) {
	count, ok, last := 0, true, ""
	bound = ClauseOf(text, dialect).Replace(func(tokens []string) (int, string) {
		next, before := phrase(tokens).at(1), last
		last = tokens[0]
		var n int
		var name string
		switch {
		case tokens[0] == "?" && (next == "" || !isDigit(next[0])):
			count++
			n, name = 1, strconv.Itoa(count)
		case tokens[0] == "%" && next == "s":
			count++
			n, name = 2, strconv.Itoa(count)
		case tokens[0] == "%" && next == "(" && phrase(tokens).at(4) == "s":
			n, name = 5, tokens[2]
		case len(tokens[0]) > 1 && tokens[0][0] == '$' && isDigit(tokens[0][1]):
			n, name = 1, tokens[0][1:]
		case slices.Contains([]string{":", "?", "$", "@"}, tokens[0]) && before != ":" && next != "" && wordLength(next, false) > 0:
			n, name = 2, next
		default:
			return 0, ""
		}
		value, found := literal(name)
		ok = ok && found
		return n, " " + value + " "
	})
	return bound, ok
}

var errForm = errors.New("the statement has a form that Deed derives no check from")

// CutWrite cuts up one statement, which [Parse] has accepted.
func CutWrite(text, dialect string) (w Write, err error) {
	c, after := ClauseOf(text, dialect).skip(";").cut(";")
	if !after.skip(";").Empty() || slices.Contains(c.tokens, executableComment) {
		return w, errForm
	}
	if c.is(0, "with") {
		var with Clause
		with, c = c.cut("insert", "update", "delete")
		w.With = with.String()
	}
	c, _ = c.cut("returning")
	switch {
	case c.is(0, "insert", "replace"):
		err = w.cutInsert(c)
	case c.is(0, "update"):
		err = w.cutUpdate(c.skip("update", "low_priority"))
	case c.is(0, "delete"):
		err = w.cutDelete(c.skip("delete", "low_priority", "quick"))
	default:
		err = errForm
	}
	return w, err
}

// cutTarget takes a table's name and alias from the start of a clause.
func (w *Write) cutTarget(c Clause) (rest Clause) {
	c = c.skip("only")
	n := 1
	if c.is(1, ".") {
		w.Schema, n = Unquote(c.tokens[0]), 3
	}
	w.Table, w.Target = Unquote(c.tokens.at(n-1)), c.slice(0, n).String()
	w.Alias, rest = w.Target, c.slice(n, len(c.tokens))
	isBareAlias := w.Kind != Insert && !rest.Empty() &&
		!rest.is(0, ",", "join", "inner", "left", "right", "cross", "natural", "straight_join", "indexed", "not", "use", "force", "partition")
	if rest.is(0, "as") || isBareAlias {
		rest = rest.skip("as")
		w.Alias, rest = rest.tokens.at(0), rest.slice(1, len(rest.tokens))
	}
	return rest
}

func (w *Write) cutUpdate(c Clause) error {
	w.Kind = Update
	if c.is(0, "or", "ignore") {
		return errForm // it may pass over rows, or delete others
	}
	tables, c := c.cut("set")
	w.cutTarget(tables)
	set, c := c.skip("set").cut("from", "where", "order", "limit")
	joined, c := c.cut("where", "order", "limit")
	w.From = tables.String()
	if !joined.Empty() {
		w.From += ", " + joined.skip("from").String()
	}
	return errors.Join(w.cutSet(set), w.cutFilter(c))
}

func (w *Write) cutDelete(c Clause) error {
	w.Kind = Delete
	named, c := c.cut("from") // as in MySQL's DELETE t FROM t JOIN u
	tables, c := c.skip("from").cut("where", "order", "limit")
	target, joined := tables, Clause{}
	if named.Empty() {
		target, joined = tables.cut("using")
	}
	w.cutTarget(target)
	w.From = target.String()
	if !joined.Empty() {
		w.From += ", " + joined.skip("using").String()
	}
	if !named.Empty() && named.String() != w.Alias {
		return errForm
	}
	return w.cutFilter(c)
}

func (w *Write) cutSet(c Clause) error {
	for _, item := range c.list() {
		column, value := item.cut("=")
		if column.is(0, "(") {
			if err := w.cutTuple(column, value.skip("=", "row")); err != nil {
				return err
			}
			continue
		}
		if len(column.tokens) == 3 && column.is(1, ".") && strings.EqualFold(Unquote(column.tokens[0]), Unquote(w.Alias)) {
			column = column.slice(2, 3)
		}
		if len(column.tokens) != 1 {
			return errForm
		}
		w.Set = append(w.Set, Assignment{Unquote(column.tokens[0]), value.skip("=")})
	}
	return nil
}

// cutTuple takes the assignments of (a, b) = (1, 2).
func (w *Write) cutTuple(columns, values Clause) error {
	if !values.is(0, "(") || values.is(1, "select", "with", "values", "table") {
		return errForm
	}
	columns, _ = columns.bracketed()
	values, rest := values.bracketed()
	names, cells := columns.list(), values.list()
	if !rest.Empty() || len(names) != len(cells) {
		return errForm
	}
	for i, name := range names {
		if len(name.tokens) != 1 {
			return errForm
		}
		w.Set = append(w.Set, Assignment{Unquote(name.tokens[0]), cells[i]})
	}
	return nil
}

func (w *Write) cutFilter(c Clause) (err error) {
	where, c := c.cut("order", "limit")
	order, limit := c.cut("limit")
	w.Where, w.OrderBy = where.skip("where"), order.skip("order", "by")
	if limit.Empty() {
		return nil
	}
	w.Limit, err = strconv.Atoi(limit.skip("limit").String())
	if err != nil || w.Limit == 0 {
		return errForm
	}
	return nil
}

func (w *Write) cutInsert(c Clause) error {
	w.Kind = Insert
	for ; c.is(0, "insert", "replace", "or", "ignore", "abort", "fail", "rollback", "low_priority", "high_priority", "into"); c = c.slice(1, len(c.tokens)) {
		if c.is(0, "replace", "ignore") {
			w.Conflict = strings.ToLower(c.tokens[0])
		}
	}
	c = w.cutTarget(c)
	w.From = w.Target
	if w.Alias != w.Target {
		w.From += " AS " + w.Alias
	}
	if c.is(0, "(") && !c.is(1, "select", "with") {
		var columns Clause
		columns, c = c.bracketed()
		w.Columns = columns.names()
	}
	c = c.skip("overriding", "system")
	if c.is(0, "value") && c.is(1, "values", "select") {
		c = c.skip("value")
	}
	end := 0
	for end < len(c.tokens) && (!c.is(end, "on") || !c.is(end+1, "conflict", "duplicate")) {
		end = c.tokens.closing(end) + 1
	}
	if err := w.cutRows(c.slice(0, end)); err != nil {
		return err
	}
	return w.cutConflict(c.slice(end, len(c.tokens)))
}

func (w *Write) cutRows(c Clause) error {
	switch {
	case c.is(0, "select", "with", "("):
		w.Select = c
	case c.is(0, "set"):
		err := w.cutSet(c.skip("set"))
		w.Rows = make([][]Clause, 1)
		for _, a := range w.Set {
			w.Columns, w.Rows[0] = append(w.Columns, a.Column), append(w.Rows[0], a.Value)
		}
		w.Set = nil
		return err
	case c.is(0, "values", "value"):
		rows, alias := c.skip("values", "value").cut("as")
		w.NewRow = alias.tokens.at(1)
		for _, row := range rows.list() {
			cells, rest := row.skip("row").bracketed()
			if !rest.Empty() {
				return errForm
			}
			w.Rows = append(w.Rows, cells.list())
		}
	default:
		return errForm
	}
	return nil
}

func (w *Write) cutConflict(c Clause) error {
	if c.Empty() {
		return nil
	}
	w.Conflict = "update"
	if c.is(1, "duplicate") {
		return w.cutSet(c.slice(4, len(c.tokens)))
	}
	w.NewRow = "excluded"
	target, c := c.slice(2, len(c.tokens)).cut("do")
	if target.is(0, "(") {
		key, _ := target.bracketed()
		w.Key = key.names()
	}
	if _, second := c.cut("on"); !second.Empty() {
		return errForm
	}
	if c.is(1, "nothing") {
		w.Conflict = "ignore"
		return nil
	}
	set, where := c.slice(3, len(c.tokens)).cut("where")
	w.Where = where.skip("where")
	return w.cutSet(set)
}

// Tokens returns the words, quoted runs and signs of a text.
func Tokens(text, dialect string) []string { return ClauseOf(text, dialect).tokens }

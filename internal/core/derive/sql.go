package derive

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/footprint/sql"
	"github.com/deed/deed/internal/core/footprint/vocab"
	"github.com/deed/deed/internal/core/outcome/query"
)

// Deed evaluates no SQL itself. It has the database work out what each column should become, by
// selecting the write's own expressions beside the column, under these prefixes.
const (
	updatedPrefix  = "new."
	insertedPrefix = "ins."
	appliesColumn  = "new." // whether an upsert's WHERE holds
)

// A Table says how a part's rows are found again.
type Table struct {
	Dialect string   `json:"dialect"`
	Key     []string `json:"key,omitempty"`

	// Of an UPDATE or DELETE.
	ByKey string `json:"by_key,omitempty"` // a SELECT that lacks only its WHERE
	Limit int    `json:"limit,omitzero"`   // the statement's own
	// Again says that the baseline's query finds the same rows after the write.
	Again bool `json:"again,omitzero"`

	// Of an INSERT that may meet a row which is there.
	Conflict string  `json:"conflict,omitempty"`
	Updates  []Field `json:"updates,omitempty"`
}

// A statement is a write with what the schema says of its table.
type statement struct {
	sql.Write
	dialect string
	name    string // of the table in the schema
	shape   sql.Shape
	check   *Check
}

// SQL derives the check of a statement, given the table that it writes to.
func SQL(w sql.Write, dialect string, shape sql.Shape) *Check {
	s := statement{Write: w, dialect: dialect, name: shape.Name, shape: shape, check: new(Check)}
	if shape.Name == "" {
		return None("Deed knows no table named %s. A write to a view is not checked.", w.Target)
	}
	if !isRepeatable(sql.Tokens(w.With+" "+w.From, dialect)) || !isRepeatable(w.Where.Tokens()) || !isRepeatable(w.OrderBy.Tokens()) {
		return None("The statement picks its rows with a function that may not give the same answer twice.")
	}
	why := s.change
	if w.Kind == sql.Insert {
		why = s.insert
	}
	s.check.Why = why()
	if s.check.Why != "" {
		return None("%s", s.check.Why)
	}
	for _, part := range s.check.Parts {
		if len(part.Reads[0].Query.Uses()) > 0 {
			return None("The statement has a parameter whose value Deed was not given.")
		}
	}
	return s.check
}

var (
	// repeatable holds the functions that give the same answer twice and do nothing else, and the
	// other words that a parenthesis can follow.
	repeatable = vocab.SetOf(`abs ceil ceiling floor round trunc truncate mod power pow sqrt sign greatest least min max sum avg
		count coalesce nullif ifnull isnull if iif lower upper lcase ucase initcap trim ltrim rtrim btrim length char_length
		substr substring left right replace concat concat_ws lpad rpad repeat reverse position strpos instr locate split_part
		translate regexp_replace format printf md5 chr char cast convert extract date time datetime timestamp date_trunc date_part
		date_add date_sub adddate subdate datediff timestampadd timestampdiff date_format str_to_date strftime julianday unixepoch
		to_char to_date to_timestamp from_unixtime year month day make_date array array_append array_remove array_cat
		array_length string_agg group_concat json jsonb json_set jsonb_set json_extract json_remove json_insert json_replace
		json_patch json_object json_array json_build_object jsonb_build_object to_json to_jsonb find_in_set
		numeric decimal varchar character interval row row_number rank dense_rank
		in exists and or not any all some as over filter values select distinct where from join on using by having when then else
		case between like ilike is union intersect except materialized with`)
	clockWords = vocab.SetOf(`now current_timestamp localtimestamp current_date curdate utc_timestamp utc_date sysdate
		transaction_timestamp statement_timestamp clock_timestamp 'now'`)
	// These depend on who runs the statement and how, or write.
	unrepeatable = vocab.SetOf(`default current_user session_user current_role current_time localtime next nextval @ insert update delete`)
	wordToken    = lazy.MustCompile("^[\\pL_\"`]")
)

// isRepeatable reports whether Deed may evaluate some tokens again, to the same effect but for the time.
func isRepeatable(tokens []string) bool {
	for i, token := range tokens {
		word := strings.ToLower(token)
		isCall := i+1 < len(tokens) && tokens[i+1] == "(" && wordToken().MatchString(token)
		isQualified := i > 0 && tokens[i-1] == "."
		if unrepeatable[word] && (word != "@" || i+1 < len(tokens) && wordToken().MatchString(tokens[i+1])) || isCall && (isQualified || !repeatable[word] && !clockWords[word]) {
			return false
		}
	}
	return true
}

func hasWord(tokens []string, words ...string) bool {
	return slices.ContainsFunc(tokens, func(token string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(sql.Unquote(token), word) })
	})
}

func quote(name, dialect string) string {
	mark := `"`
	if dialect == "mysql" {
		mark = "`"
	}
	return mark + strings.ReplaceAll(name, mark, mark+mark) + mark
}

func (s *statement) column(name string) (sql.Typed, bool) {
	i := slices.IndexFunc(s.shape.Columns, func(c sql.Typed) bool { return c.Name == name })
	if i < 0 {
		i = slices.IndexFunc(s.shape.Columns, func(c sql.Typed) bool { return strings.EqualFold(c.Name, name) })
	}
	if i < 0 {
		return sql.Typed{Name: name}, false
	}
	return s.shape.Columns[i], true
}

func (s *statement) qualified(column string) string { return s.Alias + "." + quote(column, s.dialect) }

// An assignment is a field with the expression that gives its value.
type assignment struct {
	Field
	expression string
}

// assign returns false for a value that cannot be worked out again, and notes its column as unchecked.
func (s *statement) assign(name string, tokens []string, text string) (assignment, bool) {
	column, known := s.column(name)
	f := Field{Name: column.Name, Kind: kindOf(column.Type)}
	isClock := slices.ContainsFunc(tokens, func(token string) bool { return clockWords[strings.ToLower(token)] })
	if !known || f.Kind == OtherKind || len(tokens) == 0 || !isRepeatable(tokens) || isClock && f.Kind != TimeKind && f.Kind != TextKind {
		s.uncheck(column.Name)
		return assignment{}, false
	}
	if isClock {
		f.Kind, f.Test = TimeKind, Clock
	}
	f.Exact = f.Kind == NumberKind && s.dialect == "sqlite" || f.Kind == FloatKind && !strings.Contains(column.Type, ",")
	f.Relative = hasWord(tokens, "select") || slices.ContainsFunc(s.shape.Columns, func(c sql.Typed) bool { return hasWord(tokens, c.Name) })
	f.Computed = f.Relative || len(tokens) > 1 && !decimal().MatchString(strings.Join(tokens, ""))
	if s.dialect == "postgres" { // where a literal has no type until it meets its column
		return assignment{f, fmt.Sprintf("CAST((%s) AS %s)", text, column.Type)}, true
	}
	return assignment{f, "(" + text + ")"}, true
}

func (s *statement) uncheck(column string) {
	if !slices.Contains(s.check.Unchecked, column) {
		s.check.Unchecked = append(s.check.Unchecked, column)
	}
}

// assignments returns what SET asks for. Rewrite gives the text of a value.
func (s *statement) assignments(rewrite func(sql.Clause) string) (all []assignment) {
	var earlier []string
	for _, set := range s.Set {
		text := rewrite(set.Value)
		isChained := s.dialect == "mysql" && hasWord(sql.Tokens(text, s.dialect), earlier...)
		if isChained {
			text = s.withEarlier(text, earlier, all)
		}
		a, ok := s.assign(set.Column, sql.Tokens(text, s.dialect), text)
		switch {
		case ok && isChained:
			a.Test = cmp.Or(a.Test, Likely)
		case !ok:
			column, _ := s.column(set.Column)
			a = assignment{Field{Name: column.Name, Kind: kindOf(column.Type), Test: Changes}, "NULL"}
		}
		all = slices.DeleteFunc(all, func(b assignment) bool { return b.Name == a.Name }) // the last one counts
		if ok || s.findsRows(a.Name) && !isStamp(a.Name) && !secretName().MatchString(plain(a.Name)) {
			all = append(all, a)
		}
		earlier = append(earlier, set.Column)
	}
	return all
}

// withEarlier writes into an expression the new values of the columns that were set before it, which is
// what MySQL sees there. It sees the old ones in some modes, and a column may round what it is given,
// so the result is only [Likely]. Where a value is not known, the result is not repeatable.
func (s *statement) withEarlier(text string, earlier []string, known []assignment) string {
	c := sql.ClauseOf(text, s.dialect)
	if hasWord(c.Tokens(), "select") {
		return "DEFAULT"
	}
	return c.Replace(func(tokens []string) (int, string) {
		n := 1
		if len(tokens) >= 3 && tokens[1] == "." {
			n = 3
		}
		name := tokens[n-1 : n]
		isOwn := n == 1 || hasWord(tokens[:1], sql.Unquote(s.Alias), s.Table)
		switch {
		case !isOwn:
			return n, strings.Join(tokens[:n], "")
		case !hasWord(name, earlier...), len(tokens) > n && tokens[n] == "(":
			return 0, ""
		}
		i := slices.IndexFunc(known, func(a assignment) bool { return hasWord(name, a.Name) && a.Test != Changes })
		if i < 0 || len(known[i].expression) > longestChain {
			return n, "DEFAULT"
		}
		return n, known[i].expression
	})
}

// longestChain bounds an expression that is written into another, since each step can double it.
const longestChain = 1000

func fieldsIn(assignments []assignment) (fields []Field) {
	for _, a := range assignments {
		fields = append(fields, a.Field)
	}
	return fields
}

// key returns the columns that name a row, or none.
func (s *statement) key() []string {
	for _, key := range append([][]string{s.shape.Primary}, s.shape.Unique...) {
		if len(key) > 0 && !slices.ContainsFunc(key, func(name string) bool { return !s.findsRows(name) }) {
			return key
		}
	}
	return nil
}

// findsRows reports whether a value that was read from a column would find its row again.
func (s *statement) findsRows(name string) bool {
	column, known := s.column(name)
	return known && !slices.Contains([]Kind{OtherKind, FloatKind, JSONKind}, kindOf(column.Type))
}

// selected returns the select list for some columns, and for those that tell of other writers or of a deletion.
func (s *statement) selected(columns []string, assignments ...[]assignment) string {
	columns = slices.Clone(columns)
	for _, a := range slices.Concat(assignments...) {
		columns = append(columns, a.Name)
	}
	for _, c := range s.shape.Columns {
		if s.findsRows(c.Name) && (isStamp(c.Name) || s.Kind == sql.Delete && marksDeletion(c.Name)) {
			columns = append(columns, c.Name)
		}
	}
	var list []string
	for _, name := range columns {
		if item := s.qualified(name) + " AS " + quote(name, s.dialect); !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return strings.Join(list, ", ")
}

func (s *statement) wanted(prefix string, assignments []assignment) (list string) {
	for _, a := range assignments {
		list += ", " + a.expression + " AS " + quote(prefix+a.Name, s.dialect)
	}
	return list
}

func (s *statement) read(format string, args ...any) Read {
	return Read{Query: query.Query{Target: query.Target{SQL: strings.TrimSpace(s.With + " " + fmt.Sprintf(format, args...))}}, Sure: true}
}

// change derives the check of an UPDATE or DELETE, or says why there is none.
func (s *statement) change() (why string) {
	assignments := s.assignments(sql.Clause.String)
	if s.Kind == sql.Update && !slices.ContainsFunc(assignments, func(a assignment) bool { return a.Test != Changes }) {
		return "The statement sets no column to a value that Deed can work out."
	}
	isAssigned := func(name string) bool {
		return slices.ContainsFunc(s.Set, func(a sql.Assignment) bool { return strings.EqualFold(a.Column, name) })
	}
	var filtered []string
	stable := !hasWord(s.Where.Tokens(), "select") && s.Limit == 0
	for _, c := range s.shape.Columns {
		if hasWord(s.Where.Tokens(), c.Name) {
			stable = stable && !isAssigned(c.Name) && s.findsRows(c.Name)
			if s.findsRows(c.Name) {
				filtered = append(filtered, c.Name)
			}
		}
	}
	key := s.key()
	isJoined := len(sql.Tokens(s.From, s.dialect)) > len(sql.Tokens(s.Target, s.dialect))+2
	switch {
	case key != nil:
	case s.dialect == "sqlite" && len(s.shape.Primary) == 0:
		key = []string{"rowid"}
	case stable && len(filtered) > 0 && !isJoined && !slices.ContainsFunc(assignments, func(a assignment) bool { return a.Relative }):
		key = filtered // the rows that share these values all pass the filter, or none does
	default:
		return fmt.Sprintf("Table %s has no key by which Deed could find its rows again.", s.name)
	}
	isUnsure := func(name string) bool {
		return slices.Contains(s.check.Unchecked, name) || slices.ContainsFunc(assignments, func(a assignment) bool { return a.Name == name && a.Test == Likely })
	}
	if slices.ContainsFunc(key, isUnsure) {
		return "The statement changes a key to a value that Deed cannot work out."
	}

	columns := s.selected(slices.Concat(key, filtered), assignments)
	rest := ""
	if !s.Where.Empty() {
		rest += " WHERE " + s.Where.String()
	}
	if !s.OrderBy.Empty() {
		rest += " ORDER BY " + s.OrderBy.String()
	}
	table := s.Target
	if s.Alias != s.Target {
		table += " AS " + s.Alias
	}
	part := Part{
		Effect: Set, Noun: s.name, Place: []string{s.name}, Fields: fieldsIn(assignments),
		Reads: []Read{s.read("SELECT %s%s FROM %s%s LIMIT %d", columns, s.wanted(updatedPrefix, assignments), s.From, rest, min(cmp.Or(s.Limit, MaxRows), MaxRows)+1)},
		Table: &Table{Dialect: s.dialect, Key: key, ByKey: "SELECT " + columns + " FROM " + table, Limit: s.Limit, Again: stable && !isJoined},
	}
	if s.Kind == sql.Delete {
		part.Effect = Delete
	}
	s.check.Parts = []Part{part}
	return ""
}

// byKey returns the read of the rows that have some keys.
func (t *Table) byKey(rows []record) query.Query {
	q := query.Query{Params: map[string]value{}}
	var conditions []string
	for _, row := range rows {
		var terms []string
		for _, column := range t.Key {
			if row[column].Kind() == 'n' {
				terms = append(terms, quote(column, t.Dialect)+" IS NULL")
				continue
			}
			name := "k" + strconv.Itoa(len(q.Params))
			q.Params[name], terms = row[column], append(terms, quote(column, t.Dialect)+" = :"+name)
			if string(row[column]) == `""` {
				terms[len(terms)-1] = quote(column, t.Dialect) + " = ''"
			}
		}
		conditions = append(conditions, strings.Join(terms, " AND "))
	}
	q.SQL = fmt.Sprintf("%s WHERE %s LIMIT %d", t.ByKey, strings.Join(conditions, " OR "), mostByKey)
	return q
}

// mostByKey bounds a read by columns that are no true key.
const mostByKey = 10 * MaxRows

// Literal writes a parameter's value as SQL.
func Literal(v value, dialect string) (string, bool) {
	switch v.Kind() {
	case 'n', 't', 'f':
		return strings.ToUpper(string(v)), true
	case '0':
		return "(" + string(v) + ")", true
	case '"':
		text := query.Text(v)
		if dialect == "mysql" {
			text = strings.ReplaceAll(text, `\`, `\\`)
		}
		return "'" + strings.ReplaceAll(text, "'", "''") + "'", true
	}
	return "", false
}

// StatementIn returns the SQL in a call's arguments, with the values of its parameters written in,
// and the name of its argument.
func StatementIn(arguments value, dialect string) (text, argument string) {
	args := recordOf(arguments)
	for _, name := range args.names() {
		if _, err := sql.CutWrite(query.Text(args[name]), dialect); err == nil && args[name].Kind() == '"' {
			if argument == "" || slices.Contains([]string{"sql", "query", "statement"}, plain(name)) {
				argument = name
			}
		}
	}
	var params value
	for _, name := range []string{"params", "parameters", "args", "values", "bindings", "binds"} {
		if v := args.get(name); params == nil && !isEmpty(v) {
			params = v
		}
	}
	text = query.Text(args[argument])
	bound, ok := sql.Bind(text, dialect, func(name string) (string, bool) {
		list := query.Elements(params)
		if n, err := strconv.Atoi(name); err == nil && n >= 1 && n <= len(list) {
			return Literal(list[n-1], dialect)
		}
		return Literal(recordOf(params)[name], dialect)
	})
	if params != nil && ok {
		text = bound
	}
	return text, argument
}

package sensitive

import (
	"slices"
	"strconv"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
)

// This file finds the secrets among the values of SQL, and among the parameters that are bound to it:
//
//	INSERT INTO users (id, password) VALUES (1, '…')
//	UPDATE settings SET value = '…' WHERE key = 'smtp_password'
//	{"sql": "UPDATE users SET password = ?", "params": ["…"]}

// Tables holds the columns of a database's tables, in order. They name the values of an INSERT that lists no columns.
type Tables map[string][]string

func (t Tables) columns(table string) []string {
	table = strings.ToLower(unquoteName.Replace(table))
	if columns, ok := t[table]; ok {
		return columns
	}
	return t[table[strings.LastIndexByte(table, '.')+1:]]
}

var unquoteName = strings.NewReplacer(`"`, "", "`", "", "[", "", "]", "", `\`, "")

// A term is a literal or a placeholder, and the column that it is stored in or compared with.
type term struct {
	column string
	cell
}

// updateSecrets reads an UPDATE from just after that word. It returns its secret literals, and how far it has read.
func updateSecrets(text string, i int) (secrets []match, read int) {
	if !updateStart().MatchString(window(text, i, sample)) {
		return nil, 0
	}
	read = statementEnd(text, i)
	if strings.Contains(strings.ToLower(text[i:read]), "val") { // any other secret follows its name
		secrets = literalSecrets(text, [][]term{comparedTerms(text, i, read)})
	}
	if len(secrets) == 0 {
		return nil, 0
	}
	return secrets, read
}

func literalSecrets(text string, rows [][]term) (secrets []match) {
	textOf := func(c cell) string { return text[c.start:c.stop] }
	for _, row := range rows {
		namePairs(row, textOf)
		for _, value := range row {
			if value.quoted { // not a parameter, a call or NULL
				secrets = appendSecrets(secrets, text, []string{value.nameFor(textOf(value.cell))}, []cell{value.cell})
			}
		}
	}
	return secrets
}

var (
	updateStart = lazy.MustCompile(`(?i)^\s+\S+\s+set\s`)
	insertStart = lazy.MustCompile(`(?i)^(?:\s+\w+){0,3}?\s+([^\s(]+)\s*(?:\(([^)]*)\)\s*)?values`)
	comparison  = lazy.MustCompile(`(?i)(\w+)(?:[\\"\x60\]]*\s*=\s*(?:\w+\(\s*)?|\s+)(N?'(?:[^']|'')*'|` + placeholders + `)`)
	marker      = lazy.MustCompile(`'[^']*'|::|` + placeholders)
)

const placeholders = `\?\d*|[$:@]\w+|%s|%\(\w+\)s`

// statementEnd returns where the statement that goes on at i ends, or another UPDATE or INSERT starts.
func statementEnd(text string, i int) int {
	const longestStatement = 16 << 10
	stop, inside := min(i+longestStatement, len(text)), false
	for ; i < stop; i++ {
		inside = inside != (text[i] == '\'')
		if !inside && (text[i] == ';' || !wordBytes[text[i-1]] && writesRows(window(text, i, span(window(text, i, 8), wordBytes)))) {
			break
		}
	}
	return i
}

func writesRows(word string) bool { return insertsRows(word) || strings.EqualFold(word, "update") }

func insertsRows(word string) bool {
	return len(word) == len("insert") && strings.EqualFold(word, "insert") || word == "REPLACE"
}

// comparedTerms reads each column = value in text[i:stop].
func comparedTerms(text string, i, stop int) (row []term) {
	for _, at := range comparison().FindAllStringSubmatchIndex(text[i:stop], -1) {
		column := text[i+at[2] : i+at[3]]
		if strings.EqualFold(column, "by") && hasPrefixFold(text[max(i+at[2]-len("identified "), 0):], "identified ") {
			column = password
		}
		row = append(row, term{column, trimCell(text, i+at[4], i+at[5])})
	}
	return row
}

// An insert is the start of an INSERT.
type insert struct {
	table   string
	columns []string
	unnamed bool // neither it nor the schema names its columns
	rows    int  // where its rows start
}

// insertAt reads an INSERT from just after that word. If there is none, the result has no rows.
func (t Tables) insertAt(text string, i int) insert {
	head := window(text, i, longestHeading)
	before, after, found := strings.Cut(head, "(")
	if !found {
		return insert{}
	}
	if next := strings.IndexByte(after, '('); next >= 0 { // the rows start there at the latest
		head = head[:len(before)+1+next]
	}
	at := insertStart().FindStringSubmatchIndex(head)
	if at == nil {
		return insert{}
	}
	in := insert{table: unquoteName.Replace(head[at[2]:at[3]]), rows: i + at[1]}
	in.columns = t.columns(in.table)
	in.unnamed = in.columns == nil && at[4] < 0
	if at[4] >= 0 {
		in.columns, _ = columnNames(text, splitCells(text, i+at[4], i+at[5], ','))
	} else if in.unnamed && endsWithAny(in.table, "secrets", "credentials") {
		in.columns = []string{"key", "value"}
	}
	if slices.ContainsFunc(in.columns, isShortPassword) && holdsPeople(in.table) {
		in.columns = slices.Clone(in.columns)
		in.columns[slices.IndexFunc(in.columns, isShortPassword)] = password
	}
	return in
}

// namedRows reads the rows, if the names of their columns say that they may hold a secret.
func (in insert) namedRows(text string) (rows [][]term, end int) {
	if !slices.ContainsFunc(in.columns, IsSecretName) && !slices.ContainsFunc(in.columns, isValueName) {
		return nil, 0
	}
	values, end := in.values(text)
	for _, cells := range values {
		var row []term
		for n, c := range cells[:min(len(cells), len(in.columns))] {
			given, _ := inputs(text, c, 0)
			row = appendTerms(row, in.columns[n], given)
		}
		rows = append(rows, row)
	}
	return rows, end
}

// values returns the rows, and where they end.
func (in insert) values(text string) (rows [][]cell, end int) {
	end = in.rows
	for {
		i := skipSpace(text, end)
		if byteAt(text, i) != '(' {
			return rows, end
		}
		end = outermost(text, i+1, len(text), ')', '\'')
		rows = append(rows, splitCells(text, i+1, end, ','))
		i = skipSpace(text, min(end+1, len(text)))
		if byteAt(text, i) != ',' {
			return rows, end
		}
		end = i + 1
	}
}

func appendTerms(row []term, column string, cells []cell) []term {
	for _, c := range cells {
		row = append(row, term{column, c})
	}
	return row
}

func isValueName(name string) bool { return endsWith(name, "value") || strings.EqualFold(name, "val") }

// namePairs gives the value in a row of settings the name that the row's key holds.
func namePairs(row []term, textOf func(cell) string) {
	key := slices.IndexFunc(row, func(t term) bool {
		return endsWithAny(t.column, "key", "name", "setting", "option", "param") && IsSecretName(textOf(t.cell))
	})
	for n := range row {
		if key >= 0 && isValueName(row[n].column) {
			row[n].column = textOf(row[key].cell)
		} else if n > 0 && row[n].column == ofSettings && IsSecretName(textOf(row[n-1].cell)) {
			row[n].column = textOf(row[n-1].cell)
		}
	}
}

func isStatementName(name string) bool {
	last := lastLetter(name)
	return (last == 'l' || last == 'y' || last == 't') && endsWithAny(name, "sql", "query", "statement", "text")
}

// mayBind reports whether a text starts like a statement, and has what may be a placeholder.
func mayBind(text string) bool {
	text = text[skipSpace(text, 0):]
	verb := text[:span(window(text, 0, 8), letterBytes)]
	if len(verb) < len("with") || len(verb) == len(text) {
		return false
	}
	for _, known := range []string{"select", "insert", "update", "delete", "replace", "create", "alter", "with"} {
		if len(known) == len(verb) && strings.EqualFold(verb, known) {
			return strings.ContainsAny(text, "?$:@%")
		}
	}
	return false
}

// nameParameters gives each parameter of an object's statement the name of its column.
func (n node) nameParameters(tables Tables, names map[int]string) {
	var statement string
	var parameters node
	for _, child := range n.children {
		if child.statement != "" {
			statement = child.statement
		} else if isContainer(child) && endsWithAny(child.member, "params", "parameters", "args", "arguments", "values", "bindings", "binds") {
			parameters = child
		}
	}
	if statement == "" || len(parameters.children) == 0 {
		return
	}
	sets := []node{parameters}
	if parameters.kind == '[' && parameters.children[0].kind == '[' { // as for executemany
		sets = parameters.children
	}
	rows := [][]term{append(comparedTerms(statement, 0, len(statement)), hashedTerms(statement)...)}
	if start := skipSpace(statement, 0); strings.IndexByte("iIrR", statement[start]) >= 0 {
		start += span(statement[start:], letterBytes)
		in := tables.insertAt(statement, start)
		named, _ := in.namedRows(statement)
		unnamed, _ := in.unnamedRows(statement)
		rows = slices.Concat(rows, named, unnamed)
	}
	const mostWork = 1 << 20 // bounds placeholders times lists of parameters
	markers := markersOf(statement)
	for _, set := range sets[:min(len(sets), 1+mostWork/(len(markers)+len(rows[0])+len(rows)))] {
		set.bind(statement, rows, markers, names)
	}
}

// markersOf returns the parameter that each placeholder stands for, by its offset: a name, or a position from 1.
func markersOf(statement string) map[int]string {
	markers := map[int]string{}
	for _, at := range marker().FindAllStringIndex(statement, -1) {
		switch text := statement[at[0]:at[1]]; {
		case text[0] == '\'' || text == "::":
		case text == "?" || text == "%s":
			markers[at[0]] = strconv.Itoa(len(markers) + 1)
		default:
			markers[at[0]] = bareParameter(strings.TrimSuffix(text, ")s"))
		}
	}
	return markers
}

func bareParameter(name string) string { return strings.TrimLeft(name, "?$:@%(") }

// bind names one list or object of parameters.
func (n node) bind(statement string, rows [][]term, markers, names map[int]string) {
	parameters := map[string]node{}
	for i, child := range n.children {
		if n.kind == '{' {
			parameters[bareParameter(child.member)] = child
		} else {
			parameters[strconv.Itoa(i+1)], parameters["p"+strconv.Itoa(i+1)] = child, child
		}
	}
	for _, row := range rows {
		row = slices.Clone(row)
		namePairs(row, func(c cell) string {
			if c.quoted {
				return statement[c.start:c.stop]
			}
			return parameters[markers[c.start]].text
		})
		for _, value := range row {
			marker, ok := markers[value.start]
			if ok && parameters[marker].kind == '"' {
				value.column = value.nameFor(parameters[marker].text)
			} else if value.column == ofLogins {
				continue // an id
			}
			if ok && IsSecretName(value.column) {
				parameters[marker].name(value.column, names)
			}
		}
	}
}

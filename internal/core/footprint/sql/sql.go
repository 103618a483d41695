// Package sql finds what SQL would do, in the dialects of PostgreSQL, MySQL, SQLite and T-SQL, and
// what the reads of Snowflake, BigQuery and ClickHouse touch. It is pure.
//
// The first three have parsers of their own, whose trees are lowered to a [Query]. The others are
// respelt for PostgreSQL's parser, or skimmed. One analysis then resolves the names. Where a name
// could mean several things, all of them are reported.
package sql

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/base/plaintext"
)

const (
	postgres = "postgres"
	mysql    = "mysql"
	sqlite   = "sqlite"
	tsql     = "tsql"

	// These are known only by their lexicons.
	snowflake  = "snowflake"
	bigquery   = "bigquery"
	clickhouse = "clickhouse"
)

// A parser returns one Statement for each in the text, holding its Query and the facts that only
// its own syntax tree can tell.
type parser func(text string) ([]Statement, error)

var parsers = map[string]parser{postgres: parsePostgres, mysql: parseMySQL, sqlite: parseSQLite, tsql: parseTSQL}

// Parse returns the statements of a text. The dialect is postgres, mysql, sqlite or tsql, or empty to try
// each. The catalog may be empty. An error says why the text cannot be judged.
func Parse(text, dialect string, catalog Catalog) ([]Statement, error) {
	text = strings.TrimPrefix(text, "\uFEFF")
	switch {
	case len(text) > maxLength:
		return nil, fmt.Errorf("the SQL is longer than %d KiB", maxLength>>10)
	case strings.ContainsRune(text, 0):
		return nil, errors.New("the SQL has a NUL character")
	case !utf8.ValidString(text):
		return nil, errors.New("the SQL is not valid UTF-8")
	case dialect == "":
		return readAny(text, catalog)
	case parsers[dialect] == nil:
		return nil, fmt.Errorf("the SQL dialect %q is unknown; use postgres, mysql, sqlite or tsql", dialect)
	}
	if _, err := split(text, dialect); err != nil {
		return nil, err
	}
	return read(text, dialect, catalog)
}

// A syntaxError means that a dialect does not accept a text, though another may.
type syntaxError struct{ cause string }

func (e syntaxError) Error() string { return "the SQL does not parse: " + e.cause }

func read(text, dialect string, catalog Catalog) ([]Statement, error) {
	return readWith(parsers[dialect], text, dialect, catalog)
}

func readWith(parse parser, text, dialect string, catalog Catalog) (statements []Statement, err error) {
	defer func() {
		// The parsers are young, and one that fails must hold a call, not end the server.
		if r := recover(); r != nil {
			statements, err = nil, fmt.Errorf("the SQL could not be analysed: %v", r)
		}
	}()
	parsed, err := parse(text)
	if errors.As(err, new(syntaxError)) {
		if native := nativePlaceholders(text, dialect); native != text {
			parsed, err = parse(native)
		}
	}
	if err != nil {
		return nil, err
	}
	return analyse(parsed, dialect, catalog)
}

func asSyntaxError(err error) error {
	cause, _, _ := strings.Cut(err.Error(), "\n")
	return syntaxError{plaintext.Clip(strings.TrimSpace(cause), 120)}
}

// readAny returns all that any dialect would do with a text.
func readAny(text string, catalog Catalog) ([]Statement, error) {
	var (
		all      []Statement
		accepted bool
		rejected error
		most     int // pieces, in any of these dialects
	)
	for _, dialect := range []string{postgres, mysql, sqlite} {
		pieces, err := split(text, dialect)
		if err != nil {
			return nil, err
		}
		most = max(most, len(pieces))
		reading, err := read(text, dialect, catalog)
		switch {
		case err == nil && readsAlike(text):
			return withHiddenTSQL(unite(reading, all), text, catalog)
		case err == nil && !accepted:
			all, accepted = unite(reading, all), true
		case err == nil:
			all = unite(all, reading)
		case !errors.As(err, new(syntaxError)):
			return nil, err
		default:
			rejected = cmp.Or(rejected, err)
			if len(pieces) == 1 || readsAlike(text) {
				continue
			}
			// A database runs the statements that it can read, whatever follows them.
			if reading, err = readPieces(pieces, dialect, catalog); err != nil {
				return nil, err
			}
			all = unite(all, reading)
		}
	}
	if hidesStatement(text, most) {
		return nil, errors.New("in Snowflake, BigQuery or ClickHouse, a string or comment of the SQL would hold a statement")
	}
	if accepted {
		return withHiddenTSQL(all, text, catalog)
	}
	reading, ok := readOthers(text, catalog)
	if !ok {
		return nil, rejected
	}
	return withHiddenTSQL(unite(reading, all), text, catalog)
}

// english matches a text of plain words that does not start in capitals. "Delete everything" is
// T-SQL, and "show me flights from Oslo" can be skimmed, so such a text must pass a parser.
var english = lazy.MustCompile(`^\s*\pL\p{Ll}(?:[\pL\pN\s,'’"!?-]|[.:](?:\s|$))*$`)

// readOthers reads a text as T-SQL and as a warehouse's read. T-SQL alone is enough, unless the
// warehouses could take its quotes differently.
func readOthers(text string, catalog Catalog) ([]Statement, bool) {
	if english().MatchString(text) && !listing().MatchString(text) {
		return readRespelt(text, catalog)
	}
	batch, err := Parse(text, tsql, catalog)
	enough := err == nil && !quotesDiffer(text)
	if enough && !strings.Contains(text, "#") {
		return batch, true
	}
	reading, ok := readWarehouse(text, catalog)
	if ok && len(reading) > 0 && reading[0].Query != nil { // it was parsed, not skimmed, so no name is in doubt
		return reading, true
	}
	return merge(reading, batch), ok || enough
}

// withHiddenTSQL adds to a reading the statements that only SQL Server would find in the text.
func withHiddenTSQL(reading []Statement, text string, catalog Catalog) ([]Statement, error) {
	hidden, err := readWith(parseHiddenTSQL, text, tsql, catalog)
	if err != nil {
		return nil, err
	}
	return merge(reading, hidden), nil
}

// merge is like [unite], for readings that cut a text into statements in different ways.
func merge(reading, other []Statement) []Statement {
	key := func(s Statement) string { return fmt.Sprint(s.Kind, " ", s.Object, s.Written, s.Program) }
	if len(other) == 0 || len(reading) == 1 && len(other) == 1 {
		return unite(reading, other)
	}
	places := map[string]int{}
	for i, s := range slices.Backward(reading) {
		places[key(s)] = i
	}
	for _, s := range other {
		if i, ok := places[key(s)]; ok {
			reading[i] = unite([]Statement{reading[i]}, []Statement{s})[0]
		} else {
			reading = append(reading, s)
		}
	}
	return reading
}

func readPieces(pieces []string, dialect string, catalog Catalog) ([]Statement, error) {
	var all []Statement
	for _, piece := range pieces {
		reading, err := read(piece, dialect, catalog)
		if err != nil && !errors.As(err, new(syntaxError)) {
			return nil, err
		}
		all = append(all, reading...)
	}
	return all, nil
}

// mySelectOptions may stand before a column in MySQL, where the others see a column and its alias.
var mySelectOptions = []string{"sql_", "distinctrow", "high_priority", "straight_join", "binary"}

// readsAlike reports whether a text lacks the quotes, comments, operators and words on which dialects differ.
func readsAlike(text string) bool {
	lower := strings.ToLower(text)
	return !strings.ContainsAny(text, "\\\"`#$[|&") && !strings.Contains(text, "--") && !strings.Contains(text, "/*") &&
		!strings.Contains(text, "//") && !strings.Contains(text, "'''") &&
		!slices.ContainsFunc(mySelectOptions, func(word string) bool { return strings.Contains(lower, word) })
}

// unite adds a second reading of a text to the first. Statements of the same kind in the same place
// become one that has the facts of both.
func unite(first, second []Statement) []Statement {
	n := len(first)
	for i, s := range second {
		if i >= n || first[i].Kind != s.Kind || first[i].Object != s.Object || first[i].Program != s.Program {
			first = append(first, s)
			continue
		}
		t := &first[i]
		t.Writes, t.Destroys, t.Opaque = t.Writes || s.Writes, t.Destroys || s.Destroys, t.Opaque || s.Opaque
		t.Unbounded, t.AlwaysTrue = t.Unbounded || s.Unbounded, t.AlwaysTrue || s.AlwaysTrue
		t.Tables, t.Written = union(t.Tables, s.Tables), union(t.Written, s.Written)
		t.Columns, t.Filters = union(t.Columns, s.Columns), union(t.Filters, s.Filters)
		t.Effects, t.Files = union(t.Effects, s.Effects), union(t.Files, s.Files)
		if s.Limit == nil || t.Limit != nil && *s.Limit > *t.Limit {
			t.Limit = s.Limit
		}
	}
	return first
}

// union returns the sorted set of two lists' members, and may reuse the first.
func union(a, b []string) []string {
	a = append(a, b...)
	slices.Sort(a)
	return slices.Compact(a)
}

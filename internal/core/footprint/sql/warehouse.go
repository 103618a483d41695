package sql

import (
	"slices"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
)

// This file reads the queries of other dialects: BigQuery, Snowflake, ClickHouse, Databricks and the
// like. Their usual extras are respelt in a way that keeps every table and column, for PostgreSQL's
// parser. A query that it still refuses is skimmed. Only reads are taken so; anything else stays unparsed.

// listing matches the statements with which an analyst looks around a warehouse.
var listing = lazy.MustCompile(`(?i)^\s*(?:` +
	`show(?:\s+\w+){1,2}\s+(?:in|from)(?:\s+(?:account|catalog|database|schema|table))?|` +
	`(?:desc|describe|exists)\s+(?:table|view|schema|database)|` +
	`use\s+(?:warehouse|catalog|database|schema))\s+[\w.]+\s*;?\s*$`)

// foreignQuoting starts a string or a comment in some dialect that ends where ours would not.
var foreignQuoting = []string{`\`, "#", "$", "//", "/*", "\r", `"""`, "'''"}

// readRespelt reports whether the text is a query that parses once it is respelt.
func readRespelt(text string, catalog Catalog) ([]Statement, bool) {
	if slices.ContainsFunc(foreignQuoting, func(s string) bool { return strings.Contains(text, s) }) {
		return nil, false
	}
	statements, err := readWith(parseRespelt, respell(warehouseWords(text, sqlite)), postgres, catalog)
	return statements, err == nil && len(statements) > 0 && !slices.ContainsFunc(statements, func(s Statement) bool { return s.Kind != Select })
}

// readWarehouse reports whether it could read the text.
func readWarehouse(text string, catalog Catalog) ([]Statement, bool) {
	if statements, ok := readRespelt(text, catalog); ok {
		return statements, true
	}
	// The dialect is unknown, so the text must be a read in each that can make it out.
	var all []Statement
	accepted := false
	for _, dialect := range []string{snowflake, bigquery, clickhouse, postgres} {
		pieces, err := split(text, dialect)
		if err != nil {
			return nil, false
		}
		legible := slices.IndexFunc(pieces, func(piece string) bool { return !isLegible(piece, dialect) })
		if legible < 0 {
			legible, accepted = len(pieces), true
		}
		statements, err := readWith(func(string) ([]Statement, error) { return skimAll(pieces[:legible], dialect) }, "", postgres, catalog)
		if err != nil {
			return nil, false
		}
		all = unite(all, statements)
	}
	if !accepted {
		return nil, false
	}
	return all, true
}

// hidesStatement reports whether a warehouse would cut a text into more pieces than our parsers do.
func hidesStatement(text string, pieces int) bool {
	return strings.Count(text, ";") >= pieces && slices.ContainsFunc([]string{snowflake, bigquery, clickhouse}, func(dialect string) bool {
		own, _ := split(text, dialect)
		return len(own) > pieces && isLegible(text, dialect)
	})
}

// isLegible reports whether a text has no sign that a dialect would refuse, and ends its last quote.
func isLegible(text, dialect string) bool {
	for _, token := range tokens(text, dialect) {
		if token == "`" || token == `\` || token == "#" || token[0] == '$' && dialect == bigquery {
			return false
		}
	}
	return endsItsQuotes(text, dialect)
}

func skimAll(pieces []string, dialect string) (statements []Statement, err error) {
	for _, piece := range pieces {
		var words phrase
		for _, token := range tokens(piece, dialect) {
			words = append(words, strings.ToLower(token))
		}
		var s Statement
		switch first := words.at(0); {
		case first == "":
			continue
		case first == "use" && listing().MatchString(piece):
			s = query(&Query{Kind: Set})
		case skimmedKinds[first] == "":
			err = syntaxError{"it is not a read"}
		default:
			s, err = skim(words, skimmedKinds[first])
		}
		if err != nil {
			return nil, err
		}
		statements = append(statements, s)
	}
	return statements, nil
}

// skimmedKinds gives the kind of a warehouse's read by its first word.
var skimmedKinds = map[string]Kind{
	"select": Select, "with": Select, "from": Select, "(": Select, "declare": Set,
	"show": Show, "describe": Show, "desc": Show, "explain": Show, "exists": Show, "list": Show, "ls": Show,
}

// parseRespelt checks the limits again, since respelling uncovers what was quoted.
func parseRespelt(text string) ([]Statement, error) {
	if _, err := split(text, postgres); err != nil {
		return nil, err
	}
	return parsePostgres(text)
}

// An extra is a run of tokens, and what PostgreSQL has in its place. In a pattern, ? is any one token,
// and (…) a list in parentheses that holds nothing but names.
type extra struct {
	pattern []string
	with    string
}

var extras = func() (all []extra) {
	for _, pair := range [][2]string{
		{"safe_cast", "cast"}, {"try_cast", "cast"}, {"safe_offset", ""}, {"[ offset", "["},
		{"ignore nulls", ""}, {"respect nulls", ""},
		{"cross apply", "cross join lateral"}, {"outer apply", "cross join lateral"},
		{"* except (…)", "*"}, {"* exclude (…)", "*"}, {"* exclude ?", "*"}, // which claims more than is read
		{"current_date ( )", "current_date"}, {"current_timestamp ( )", "current_timestamp"},
		{"group by all", "group by 1"}, {"order by all", "order by 1"}, {", from", "from"},
	} {
		all = append(all, extra{strings.Fields(pair[0]), pair[1]})
	}
	return all
}()

// length returns how many of the words the extra takes from their start, or zero.
func (e extra) length(words []string) int {
	for i, want := range e.pattern {
		switch {
		case i == len(words):
			return 0
		case want == "(…)" && words[i] == "(":
			return nameListEnd(words, i+1)
		case want != "?" && !strings.EqualFold(want, words[i]):
			return 0
		}
	}
	return len(e.pattern)
}

// nameListEnd returns the index after the parenthesis that closes "a, b, c" at i, or zero.
func nameListEnd(words []string, i int) int {
	for i+1 < len(words) && words[i+1] == "," {
		i += 2
	}
	if i+1 < len(words) && words[i+1] == ")" {
		return i + 2
	}
	return 0
}

// A respeller writes a query for PostgreSQL's parser.
type respeller struct {
	out    []string
	levels []level // one for each open parenthesis, and the top
}

type level struct {
	having bool
	top    string // the count of a SELECT TOP, which becomes a LIMIT
}

func respell(words []string) string {
	r := respeller{levels: []level{{}}}
	for len(words) > 0 {
		words = words[r.take(words):]
	}
	r.endQuery()
	return strings.Join(r.out, " ")
}

// take writes the first of the words, and returns how many it used.
func (r *respeller) take(words []string) int {
	for _, e := range extras {
		if n := e.length(words); n > 0 && (words[0] != "*" || r.expectsOutput()) {
			r.out = append(r.out, e.with)
			return n
		}
	}
	at := func(i int) string { return strings.Join(words[min(i, len(words)):min(i+1, len(words))], "") }
	word, here := words[0], &r.levels[len(r.levels)-1]
	switch strings.ToLower(word) {
	case "(":
		r.levels = append(r.levels, level{})
	case ")":
		r.endQuery()
		r.levels = r.levels[:max(len(r.levels)-1, 1)]
	case ";", "union", "intersect", "except":
		if word != ";" {
			here.top = "" // it bounds only one operand
		}
		r.endQuery()
	case "having":
		here.having = true
	case "qualify":
		word = "having"
		if here.having {
			word = "and"
		}
	case "interval": // 7 DAY
		if isCount(at(1)) && at(2) != "" && hasFold(timeUnits, strings.TrimRight(at(2), "sS")) {
			r.out = append(r.out, at(1))
			return 3
		}
	case "top":
		count, n := at(1), 2
		if count == "(" && at(3) == ")" {
			count, n = at(2), 4
		}
		if isCount(count) && !strings.EqualFold(at(n), "percent") {
			here.top = count
			return n
		}
	}
	r.out = append(r.out, word)
	return 1
}

// expectsOutput tells a star that stands for columns from one that multiplies.
func (r *respeller) expectsOutput() bool {
	return len(r.out) > 0 && hasFold([]string{"select", "distinct", ",", "."}, r.out[len(r.out)-1])
}

func (r *respeller) endQuery() {
	here := &r.levels[len(r.levels)-1]
	if here.top != "" {
		r.out = append(r.out, "limit", here.top)
	}
	*here = level{}
}

func isCount(word string) bool { return word != "" && strings.Trim(word, "0123456789") == "" }

// warehouseWords cuts a text into tokens, keeping operators and numbers whole, and quotes names as
// PostgreSQL does.
func warehouseWords(text, dialect string) []string {
	var words []string
	end := -1
	for at, token := range tokens(text, dialect) {
		last, adjacent := len(words)-1, at == end
		isSubscript := adjacent && dialect != tsql && !strings.ContainsAny(text[at-1:at], ".,(=<>")
		end = at + len(token)
		switch {
		case (token[0] == '`' || token[0] == '[') && (strings.Count(token, "'")%2 == 1 || strings.Contains(token, `"`)):
			words = append(words, "]") // which does not parse, as its quote would hide what follows
		case token[0] == '[' && isSubscript && len(token) > 2 && !strings.Contains(token[1:], "["):
			words = append(append(append(words, "["), warehouseWords(token[1:len(token)-1], dialect)...), "]")
		case (token[0] == '`' || token[0] == '[') && plainName().MatchString(token):
			words = append(words, `"`+strings.ReplaceAll(strings.ToLower(token[1:len(token)-1]), ".", `"."`)+`"`)
		case adjacent && token[0] == '\'' && strings.HasSuffix(words[last], "'"): // the rest of 'it''s'
			words[last] = text[end-len(token)-len(words[last]) : end]
		case adjacent && continues(words[last], token):
			words[last] += token
		default:
			words = append(words, token)
		}
	}
	return words
}

var plainName = lazy.MustCompile("^[`\\[][\\w .*-]+[`\\]]$")

// continues reports whether a token belongs to the one before it, as in >= and 1.5.
func continues(before, token string) bool {
	const signs = "<>=!|:-"
	last := before[len(before)-1:]
	return len(before) < 3 && strings.Contains(signs, last) && strings.Contains("<>=|:", token) ||
		isDigit(before[0]) && len(before) < 40 && (token == "." || last == "." && isDigit(token[0]))
}

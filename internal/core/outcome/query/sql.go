package query

import (
	"slices"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
)

// sqlToken splits a statement just enough to tell parameters and table names from the text of
// strings, quoted names, comments and casts.
var sqlToken = lazy.MustCompile(`(?s)'[^']*'|"[^"]*"|` + "`[^`]*`" + `|--[^\n]*|/\*.*?\*/|\$\$.*?\$\$|::+|:[A-Za-z_]\w*|[\pL\w]+|\S`)

// FillSQL replaces each :name of a statement, from left to right.
func FillSQL(statement string, marker func(name string) string) string {
	return sqlToken().ReplaceAllStringFunc(statement, func(token string) string {
		if len(token) > 1 && token[0] == ':' && token[1] != ':' {
			return marker(token[1:])
		}
		return token
	})
}

// firstTable returns the name after the outermost FROM, and the schema before it, if any.
func firstTable(statement string) (schema, table string) {
	tokens := sqlToken().FindAllString(statement, -1)
	if from := outermostFrom(tokens); from >= 0 {
		schema, table, _ = tableAt(tokens, from+1)
	}
	return schema, table
}

// outermostFrom returns the index of that FROM which a name follows, or -1.
func outermostFrom(tokens []string) int {
	from, depth, least := -1, 0, len(tokens)
	for i, token := range tokens {
		switch {
		case token == "(":
			depth++
		case token == ")":
			depth--
		case strings.EqualFold(token, "from") && depth < least && i+1 < len(tokens) && tokens[i+1] != "(" && (i == 0 || !strings.EqualFold(tokens[i-1], "distinct")):
			from, least = i, depth
		}
	}
	return from
}

var unquote = strings.NewReplacer(`"`, "", "`", "")

func bare(name string) string { return strings.ToLower(unquote.Replace(name)) }

// tableAt reads the name that begins at a token, and returns the index of the token after it.
func tableAt(tokens []string, start int) (schema, table string, end int) {
	name := start
	for name+2 < len(tokens) && tokens[name+1] == "." {
		name += 2
	}
	return bare(strings.Join(tokens[start:max(name-1, start)], "")), bare(tokens[name]), name + 1
}

// rowTable returns the table whose rows a statement selects. Of several that it joins, that is the one
// whose id or whole row it takes. A common table expression stands for its own table.
func rowTable(tokens []string) (schema, table string) {
	from := outermostFrom(tokens)
	if from < 0 {
		return "", ""
	}
	schema, table, _ = tableAt(tokens, from+1)
	owner := rowOwner(tokens[:from+1])
	for i := from; owner != "" && i+1 < len(tokens); i++ {
		if !slices.Contains([]string{"from", "join", ","}, bare(tokens[i])) || tokens[i+1] == "(" {
			continue
		}
		joinedSchema, joined, end := tableAt(tokens, i+1)
		alias := slices.DeleteFunc(slices.Clone(tokens[end:min(end+2, len(tokens))]), func(token string) bool { return bare(token) == "as" })
		if joined == owner || len(alias) > 0 && bare(alias[0]) == owner {
			schema, table = joinedSchema, joined
			break
		}
	}
	for i := range max(from-2, 0) {
		if schema == "" && bare(tokens[i]) == table && bare(tokens[i+1]) == "as" && tokens[i+2] == "(" {
			return rowTable(enclosed(tokens[i+2:]))
		}
	}
	return schema, table
}

// rowOwner returns the qualifier of the last select list's column id, or else of its first star, or "".
func rowOwner(tokens []string) (owner string) {
	depth := 0
	for i := len(tokens) - 2; i > 1 && depth >= 0; i-- {
		switch token := bare(tokens[i]); {
		case token == ")":
			depth++
		case token == "(":
			depth--
		case depth > 0:
		case token == "select":
			return owner
		case tokens[i-1] != "." || tokens[i+1] != "," && i+2 < len(tokens): // it is no plain column
		case token == "id":
			return bare(tokens[i-2])
		case token == "*":
			owner = bare(tokens[i-2])
		}
	}
	return owner
}

// enclosed returns what stands between the opening bracket that comes first and its closing one.
func enclosed(tokens []string) []string {
	depth := 0
	for i, token := range tokens {
		depth += nesting(token)
		if depth == 0 {
			return tokens[1:i]
		}
	}
	return tokens[1:]
}

// Aliases returns the names that a statement gives with AS, in lower case.
func (t Target) Aliases() (names []string) {
	tokens := sqlToken().FindAllString(t.SQL, -1)
	for i := 1; i < len(tokens); i++ {
		if bare(tokens[i-1]) == "as" {
			names = append(names, bare(tokens[i]))
		}
	}
	return names
}

package query

import (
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
	depth, least := 0, len(tokens)
	for i, token := range tokens {
		switch {
		case token == "(":
			depth++
		case token == ")":
			depth--
		case strings.EqualFold(token, "from") && depth < least && i+1 < len(tokens) && tokens[i+1] != "(" && (i == 0 || !strings.EqualFold(tokens[i-1], "distinct")):
			name := i + 1
			for name+2 < len(tokens) && tokens[name+1] == "." {
				name += 2
			}
			schema, table, least = strings.Join(tokens[i+1:max(name-1, i+1)], ""), tokens[name], depth
		}
	}
	bare := strings.NewReplacer(`"`, "", "`", "")
	return strings.ToLower(bare.Replace(schema)), strings.ToLower(strings.Trim(table, "\"`"))
}

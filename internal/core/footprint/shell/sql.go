package shell

import (
	"strings"

	"github.com/deed/deed/internal/base/lazy"
)

var drasticSQL = lazy.MustCompile(`(?i)(?:^|;)\s*(?:(?:drop|alter)\s+(?:table|database|schema|keyspace|user|role)\s|truncate\s+\w|` +
	`delete\s+from\s|update\s+\S+\s+set\s|grant\s.+\sto\s)`)

// probableSQL notes text that may be SQL, if it is of a kind that can do harm, and reports whether
// it did. A query in some other dialect is left alone, since it would be held for not parsing.
func (w *walker) probableSQL(text string) bool {
	if !drasticSQL().MatchString(w.spend(text)) {
		return false
	}
	record(w, &w.Queries, Query{Text: strings.ReplaceAll(fill(text, "unknown_value"), "%s", "unknown_value")})
	return true
}

// sql notes the statements given to a database's client as arguments, or else as input.
func (p *process) sql(dialect string, texts []string) {
	if dialect == "any" {
		dialect = ""
	}
	if len(texts) == 0 || p.reads {
		texts = append(texts, p.contents())
	}
	staysConnected := !strings.Contains(strings.Join(texts, ""), `\`) // \c and \u lead to another database
	for _, text := range texts {
		text = p.clientCommands(text)
		if strings.TrimSpace(fill(text, "")) != "" {
			record(p.walker, &p.Queries, Query{fill(text, "unknown_value"), dialect, staysConnected && p.forTests(p.databases)})
		} else if !isKnown(text) {
			p.opaque()
		}
	}
}

// clientCommands takes out the lines that a client handles itself, such as \dt and .tables.
func (p *process) clientCommands(text string) string {
	var sql strings.Builder
	for line := range strings.Lines(text) {
		name, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch {
		case name == `\!` || name == ".shell" || name == ".system":
			p.child(rest, nil, "")
		case name == `\i` || name == `\ir` || name == `\gexec` || name == `\copy` || name == ".read" || name == ".import" ||
			name == ".restore" || strings.EqualFold(name, "source"):
			p.opaque()
		case len(name) > 1 && (name[0] == '\\' || name[0] == '.' && name[1] >= 'a'):
			// In psql two backslashes lead back to SQL, and in mysql a short command does at once.
			if _, after, ok := strings.Cut(rest, `\\`); ok {
				sql.WriteString(after + "\n")
			} else if name[0] == '\\' && len(name) == 2 && strings.Count(rest, " ") > 0 && strings.Contains(rest, ";") {
				sql.WriteString(rest + "\n")
			}
		default:
			sql.WriteString(strings.ReplaceAll(line, `\G`, ";"))
		}
	}
	return sql.String()
}

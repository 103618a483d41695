package sensitive

import (
	"maps"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
)

// This file finds the passwords of an INSERT that lists no columns, in a database whose schema is not known:
//
//	INSERT INTO users VALUES (1, '…', '…')
//
// A CREATE TABLE before it names the columns. Without one, nothing says which value is the password.

// These stand for the name of such a column.
const (
	ofLogins = "?logins" // in a table that is named for those who sign in
	ofOthers = "?others"
)

var (
	loginTable = lazy.MustCompile(`(?i)(^|[._]|auth|app|admin|web|site)(users?|logins?|admins?|administrators?|auth|credentials?|passwords?|passwd|shadow)$`)
	// ordinary matches an e-mail address, a time, a UUID, a number with a fraction, JSON, a URL, and a role or a state.
	ordinary = lazy.MustCompile(`(?i)^([\w.+-]+@[a-z\d-]+(\.[a-z\d-]+)*\.[a-z]{2,}|\d{4}-\d\d-\d\d([ T][\d:.+Z-]+)?|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}` +
		`|\d+\.\d+|[{\[].*[}\]]|https?://.*|admin|administrator|superuser|owner|user|member|editor|viewer|guest|staff|customer|active|inactive|pending)$`)
	passwordHash = lazy.MustCompile(`^(\$(2[abxy]|[156y]|argon2\w+|scrypt|pbkdf2[\w-]*)|pbkdf2_\w+|SCRAM-SHA-256)\$`)
	createStart  = lazy.MustCompile(`(?i)^\s+(?:\w+\s+){0,2}?table\s+(?:if\s+not\s+exists\s+)?([^\s(]+)\s*\(`)

	passwordBytes = setOf(alphanumeric + "!@#$%^&*?_-+.")
)

// nameFor returns the name by which a term's value is judged. In a column with no name, a value that has a
// password's form is one. In a table of logins, so may be any text that is not plainly something else.
func (t term) nameFor(value string) string {
	if t.column != ofLogins && t.column != ofOthers {
		return t.column
	}
	isMixed := len(value) >= 8 && span(value, passwordBytes) == len(value) &&
		strings.ContainsAny(value, "!@$%^&*") && strings.ContainsAny(value, digits) && strings.ContainsAny(value, letters)
	switch {
	case isMixed && !ordinary().MatchString(value), strings.Contains(value, "$") && passwordHash().MatchString(value):
		return password
	case t.column == ofLogins && !ordinary().MatchString(value):
		return ofLogins
	}
	return ""
}

// unnamedRows reads the rows of an INSERT from just after that word, if its columns have no names.
func (t Tables) unnamedRows(text string, i int) (rows [][]term, end int) {
	in, _ := t.insertAt(text, i)
	if !in.unnamed {
		return nil, 0
	}
	column := ofOthers
	if loginTable().MatchString(in.table) {
		column = ofLogins
	}
	values, end := in.values(text)
	for _, cells := range values {
		var row []term
		for _, c := range cells {
			row = append(row, term{column, c})
		}
		rows = append(rows, row)
	}
	return rows, end
}

// A script follows the statements of one text.
type script struct {
	tables  Tables // the schema, with the tables that the text has created so far
	copied  bool   // tables is not the caller's map
	read    int
	secrets []match // those that lie ahead
}

// readAt reads the statement that starts with the word text[i:end], if there is one.
func (s *script) readAt(text string, i, end int) {
	switch word := text[i:end]; {
	case i < s.read:
	case strings.EqualFold(word, "create"):
		s.create(text, end)
	case word[0]|0x20 != 'u' && writesRows(word):
		s.insert(text, end)
	}
}

func (s *script) insert(text string, i int) {
	rows, end := s.tables.unnamedRows(text, i)
	s.read = end
	for _, row := range rows {
		for _, value := range row {
			if value.quoted {
				s.secrets = appendSecrets(s.secrets, text, []string{value.nameFor(text[value.start:value.stop])}, []cell{value.cell})
			}
		}
	}
}

func (s *script) create(text string, i int) {
	at := createStart().FindStringSubmatchIndex(window(text, i, sample))
	if at == nil {
		return
	}
	table, start := strings.ToLower(unquoteName.Replace(text[i+at[2]:i+at[3]])), i+at[1]
	s.read = outermost(text, start, min(start+4*longestHeading, len(text)), ')', '\'')
	body := text[start:s.read]
	if byteAt(text, s.read) != ')' || strings.Contains(body, "--") || strings.Contains(body, "/*") || s.tables.columns(table) != nil {
		return // a comment may hide a column
	}
	var columns []string
	for _, c := range splitCells(text, start, s.read, ',') {
		definition := unquoteName.Replace(text[c.start:c.stop])
		name := definition[:span(definition, wordBytes)]
		if strings.EqualFold(name, "like") { // another table's columns
			return
		}
		columns = append(columns, name)
	}
	if !s.copied {
		schema := s.tables
		s.tables, s.copied = Tables{}, true
		maps.Copy(s.tables, schema)
	}
	s.tables[table] = columns
}

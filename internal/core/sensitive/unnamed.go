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
	ofLogins   = "?logins"   // in a table that is named for those who sign in
	ofSettings = "?settings" // in a table of names and values
	ofOthers   = "?others"
)

var (
	// ordinary matches an e-mail address, a time, a UUID, a number with a fraction, JSON, a URL, and a role or a state.
	ordinary = lazy.MustCompile(`(?i)^([\w.+-]+@[a-z\d-]+(\.[a-z\d-]+)*\.[a-z]{2,}|\d{4}-\d\d-\d\d([ T][\d:.+Z-]+)?|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}` +
		`|\d+\.\d+|[{\[].*[}\]]|https?://.*|admin|administrator|superuser|owner|user|member|editor|viewer|guest|staff|customer|active|inactive|pending)$`)
	passwordHash = lazy.MustCompile(`^(\$(2[abxy]|[156y]|argon2\w+|scrypt|pbkdf2[\w-]*)|pbkdf2_\w+|SCRAM-SHA-256)\$`)
	// weakPassword matches a word for a password that a number is added to, or a digit put in.
	weakPassword = lazy.MustCompile(`(?i)^[a-z]*((p[a@]ssword|secret|letmein|qwerty)\d+|(p[a@]ssw0rd|s3cr[e3]t)\d*)$`)
	// constraint matches what stands among a table's columns and is none.
	constraint  = lazy.MustCompile(`(?i)^((primary|foreign)\s+key|constraint\s|(unique|check)\s*\()`)
	createStart = lazy.MustCompile(`(?i)^\s+(?:\w+\s+){0,2}?table\s+(?:if\s+not\s+exists\s+)?([^\s(]+)\s*\(`)

	passwordBytes = setOf(alphanumeric + "!@#$%^&*?_-+.")
)

// nameFor returns the name by which a term's value is judged. In a column with no name, a value that has a
// password's form is one. In a table of logins, so may be any text that is not plainly something else.
func (t term) nameFor(value string) string {
	if t.column != ofLogins && t.column != ofSettings && t.column != ofOthers {
		return t.column
	}
	isMixed := len(value) >= 8 && span(value, passwordBytes) == len(value) &&
		strings.ContainsAny(value, "!@$%^&*") && strings.ContainsAny(value, digits) && strings.ContainsAny(value, letters)
	switch {
	case isMixed && !ordinary().MatchString(value), strings.Contains(value, "$") && passwordHash().MatchString(value):
		return password
	case strings.ContainsAny(value, digits) && weakPassword().MatchString(value):
		return password
	case t.column == ofLogins && !ordinary().MatchString(value):
		return ofLogins
	}
	return ""
}

// unnamedRows reads the rows, if their columns have no names.
func (in insert) unnamedRows(text string) (rows [][]term, end int) {
	if !in.unnamed {
		return nil, 0
	}
	column, people := ofOthers, peopleTable().MatchString(in.table)
	if loginTable().MatchString(in.table) {
		column = ofLogins
	} else if settingsTable().MatchString(in.table) {
		column = ofSettings
	}
	values, end := in.values(text)
	for _, cells := range values {
		var row []term
		for _, c := range cells {
			if given, digested := inputs(text, c, 0); digested && people {
				row = appendTerms(row, ofLogins, given)
			} else {
				row = appendTerms(row, column, given)
			}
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

// insert reads the rows of the INSERT at i, if their columns have no names.
func (s *script) insert(text string, i int, in insert) {
	if i >= s.read {
		rows, end := in.unnamedRows(text)
		s.secrets, s.read = append(s.secrets, literalSecrets(text, rows)...), end
	}
}

// create reads a CREATE TABLE from just after its first word.
func (s *script) create(text string, i int) {
	at := createStart().FindStringSubmatchIndex(window(text, i, sample))
	if at == nil {
		return
	}
	table, start := strings.ToLower(unquoteName.Replace(text[i+at[2]:i+at[3]])), i+at[1]
	body, read := definitions(window(text, start, 4*longestHeading))
	s.read = start + read
	if body == "" || s.tables.columns(table) != nil {
		return
	}
	var columns []string
	for _, c := range splitCells(body, len("("), len(body), ',') {
		definition := unquoteName.Replace(body[c.start:c.stop])
		if constraint().MatchString(definition) {
			continue
		}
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
	if bare := table[strings.LastIndexByte(table, '.')+1:]; s.tables[bare] == nil {
		s.tables[bare] = columns
	}
}

// definitions reads a table's columns up to the closing parenthesis. It returns them behind an opening one and
// without comments, or nothing if it cannot tell where they end.
func definitions(text string) (body string, read int) {
	kept, depth, inside := []byte("("), 0, false
	for ; read < len(text); read++ {
		c := text[read]
		switch closing := commentEnds[window(text, read, 2)]; {
		case c == '\'':
			inside = !inside
		case inside:
		case closing != "":
			comment, _, closed := strings.Cut(text[read:], closing)
			if !closed || strings.Contains(comment, `\n`) { // a shell may end the line there
				return "", read
			}
			c, read = ' ', read+len(comment)+len(closing)-1
		case c == '(':
			depth++
		case c == ')' && depth == 0:
			return string(kept), read
		case c == ')':
			depth--
		}
		kept = append(kept, c)
	}
	return "", read
}

var commentEnds = map[string]string{"--": "\n", "/*": "*/"}

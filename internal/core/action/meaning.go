package action

import (
	"bytes"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/cockroachdb/apd/v3"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/lazy"
)

// Meaning returns one spelling for the arguments of calls that repeat each other. It overlooks
// spacing, escapes, the order of members, how numbers are written, quotes around a whole number, and the members at any depth
// that are null or empty. Of an HTTP request, it also overlooks how the address is written,
// of SQL, how it is laid out, and of a command, all that [respellCommand] does.
func Meaning(arguments []byte) ([]byte, error) {
	spelt, err := respell(arguments, true)
	switch {
	case err != nil:
		return nil, err
	case bytes.Contains(spelt, []byte(`"method":`)):
		return respellRequest(spelt), nil
	case bytes.Contains(spelt, []byte(`"sql":`)):
		return respellSQL(spelt), nil
	case bytes.Contains(spelt, []byte(`"command":`)), bytes.Contains(spelt, []byte(`"cmd":`)):
		return respellCommand(spelt), nil
	}
	return spelt, nil
}

var (
	sqlToken = lazy.MustCompile(`'[^']*'|"[^"]*"|` + "`[^`]*`" + `|[\w.]+|\S`)
	// Dialects disagree on where a quotation or a comment ends in text that has one of these.
	sqlAmbiguity = lazy.MustCompile(`\\|--|/\*|\$\w*\$`)
)

// respellSQL overlooks spacing and letter case outside quotes, and a final semicolon, in the member sql.
func respellSQL(spelt []byte) []byte {
	var members map[string]jsontext.Value
	var text string
	if json.Unmarshal(spelt, &members) != nil || json.Unmarshal(members["sql"], &text) != nil || sqlAmbiguity().MatchString(text) {
		return spelt
	}
	tokens := sqlToken().FindAllString(strings.TrimRight(text, "; \t\r\n"), -1)
	for i, token := range tokens {
		if token == "#" || token == "[" { // as do these, outside quotes
			return spelt
		}
		if !strings.ContainsAny(token, "'\"`") {
			tokens[i] = strings.ToLower(token)
		}
	}
	delete(members, "sql")
	rest, _ := json.Marshal(members, json.Deterministic(true)) // they have just been read
	return append(rest, strings.Join(tokens, " ")...)
}

// respellRequest gives arguments that have a method and a path one address, with a slash in front and
// the whole query behind. It returns any others as they are.
func respellRequest(spelt []byte) []byte {
	var members, query map[string]jsontext.Value
	var path string
	if json.Unmarshal(spelt, &members) != nil || members["method"] == nil || json.Unmarshal(members["path"], &path) != nil {
		return spelt
	}
	if members["query"] != nil && json.Unmarshal(members["query"], &query) != nil {
		return spelt
	}
	path, rawQuery, _ := strings.Cut(path, "?")
	values, err := url.ParseQuery(rawQuery)
	if err != nil {
		return spelt
	}
	for name, value := range query {
		items := []jsontext.Value{value}
		if value.Kind() == '[' {
			items = nil
			_ = json.Unmarshal(value, &items) // it is a list, and valid
		}
		for _, item := range items {
			values.Add(name, queryText(item))
		}
	}
	if plain, err := url.PathUnescape(path); err == nil {
		path = (&url.URL{Path: plain}).EscapedPath()
	}
	delete(members, "path")
	delete(members, "query")
	rest, _ := json.Marshal(members, json.Deterministic(true)) // they have just been read
	return append(rest, "/"+strings.Trim(path, "/")+"?"+values.Encode()...)
}

// queryText returns a value as it would stand in a query.
func queryText(value jsontext.Value) string {
	const mostZeros = 30
	text := string(value)
	switch value.Kind() {
	case '"':
		_ = json.Unmarshal(value, &text) // it is a string, and valid
	case '0':
		d, _, err := apd.NewFromString(text)
		if err == nil && max(d.Exponent, -d.Exponent) <= mostZeros {
			text = d.Text('f')
		}
	}
	return text
}

// SameCall reports whether an approval of some arguments, or of a context, covers others. It is
// stricter than [Meaning]: a string is never a number, and a null or empty member counts, because in an
// update it clears a field.
func SameCall(held, sent []byte) bool {
	if bytes.Equal(held, sent) {
		return true
	}
	a, errHeld := respell(held, false)
	b, errSent := respell(sent, false)
	return errHeld == nil && errSent == nil && bytes.Equal(a, b)
}

func respell(text []byte, deep bool) ([]byte, error) {
	if len(text) == 0 {
		return []byte("{}"), nil
	}
	s := speller{jsontext.NewDecoder(bytes.NewBuffer(text)), deep}
	return s.value()
}

type speller struct {
	in   *jsontext.Decoder
	deep bool // drop empty members, and quotes around whole numbers
}

func (s speller) value() ([]byte, error) {
	token, err := s.in.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '{':
		return s.object()
	case '[':
		return s.array()
	case '"':
		within, read := s.in.StackIndex(s.in.StackDepth())
		if isName := within == '{' && read%2 == 1; s.deep && !isName && isWholeNumber(token.String()) {
			return spellNumber(token.String()), nil
		}
		return jsontext.AppendQuote(nil, token.String())
	case '0':
		return spellNumber(token.String()), nil
	}
	return []byte(token.String()), nil
}

func (s speller) object() ([]byte, error) {
	members := map[string][]byte{}
	for s.in.PeekKind() != '}' {
		name, err := s.value()
		if err != nil {
			return nil, err
		}
		value, err := s.value()
		if err != nil {
			return nil, err
		}
		if !s.deep || !isEmpty(value) {
			members[string(name)] = value
		}
	}
	var parts [][]byte
	for _, name := range slices.Sorted(maps.Keys(members)) {
		parts = append(parts, slices.Concat([]byte(name+":"), members[name]))
	}
	return s.end("{", parts)
}

func (s speller) array() ([]byte, error) {
	var parts [][]byte
	for s.in.PeekKind() != ']' {
		value, err := s.value()
		if err != nil {
			return nil, err
		}
		parts = append(parts, value)
	}
	return s.end("[", parts)
}

func (s speller) end(opening string, parts [][]byte) ([]byte, error) {
	closing, err := s.in.ReadToken()
	return slices.Concat([]byte(opening), bytes.Join(parts, []byte(",")), []byte(closing.String())), err
}

// isWholeNumber leaves out digits that begin with a zero, which are a code.
func isWholeNumber(text string) bool {
	return text != "" && text[0] != '0' && strings.Trim(text, "0123456789") == ""
}

func isEmpty(value []byte) bool {
	switch string(value) {
	case `null`, `""`, `[]`, `{}`:
		return true
	}
	return false
}

// spellNumber is exact. A number that is too long or too large for a decimal stays as it was written.
func spellNumber(text string) []byte {
	const longest = 1000
	if len(text) > longest {
		return []byte(text)
	}
	d, _, err := apd.NewFromString(text)
	if err != nil {
		return []byte(text)
	}
	if d.IsZero() {
		return []byte("0")
	}
	d.Reduce(d)
	return d.Append(nil, 'e')
}

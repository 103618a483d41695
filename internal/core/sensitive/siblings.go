package sensitive

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/jsondoc"
)

// This file finds the JSON values whose name stands beside them, not in front of them:
//
//	{"columns": ["id", "password"], "rows": [[1, "…"]]}
//	{"name": "DB_PASSWORD", "value": "…"}
//	["--password", "…"]
//	["X-Api-Key", "…"]
//	{"password": {"value": "…"}, "api_keys": ["…"]}
//	{"user": "ana", "pass": "…"}
//	{"cookies": {"sid": "…"}}
//	{"kind": "Secret", "data": {"any": "…"}}

// siblingNames returns the names of such values in valid JSON, by the offset at which each starts.
func (t Tables) siblingNames(value string) map[int]string {
	if !mentionsName(value) {
		return nil
	}
	names := map[int]string{}
	readNode(jsontext.NewDecoder(strings.NewReader(value), jsondoc.Lenient), "").collectNames(t, names)
	return names
}

// mentionsName reports whether a telling name occurs other than in front of a plain value. In most
// JSON none does, which spares building its tree.
func mentionsName(value string) bool {
	for i := 0; ; {
		quote := strings.IndexByte(value[i:], '"')
		if quote < 0 {
			return false
		}
		end := closingQuote(value, i+quote+1)
		text := value[i+quote+1 : end]
		i = skipSpace(value, end+1)
		isMember := byteAt(value, i) == ':'
		if isCookieName(text) || !isMember && (namesSecret(text) || personalName(text) != "") {
			return true
		}
		next := skipSpace(value, min(i+1, len(value)))
		opening := byteAt(value, next)
		if isMember && opening == '"' && (isShortForPassword(text) || isStatementName(text) && hasPlaceholder(value, next)) {
			return true
		}
		if (opening == '{' || opening == '[') && namesSecret(singular(text)) {
			return true
		}
	}
}

// hasPlaceholder reports whether the string that starts at i starts like a statement that has one.
func hasPlaceholder(value string, i int) bool {
	raw := value[i+1 : closingQuote(value, i+1)]
	for byteAt(raw, 0) == '\\' || byteAt(raw, 0) == ' ' { // a line break or an indent
		raw = strings.TrimPrefix(raw, `\`)[1:]
	}
	return mayBind(raw)
}

func isShortForPassword(name string) bool {
	return len(name) <= len("pass") && lastLetter(name[:min(len(name), 1)]) == 'p' &&
		(strings.EqualFold(name, "pass") || strings.EqualFold(name, "pwd") || strings.EqualFold(name, "pw"))
}

// singular returns the name for one item of a list of keys or passwords. Lists of secrets and of
// tokens are left out, since they mostly hold names.
func singular(name string) string {
	if endsWithAny(name, "keys", "passwords") {
		return name[:len(name)-1]
	}
	return name
}

func namesSecret(name string) bool {
	return IsSecretName(name) || isAuthorizationName(name) || isCookieName(name)
}

// A node is a JSON value.
type node struct {
	member    string // its name, in an object
	kind      jsontext.Kind
	start     int // of a string or number
	stop      int
	text      string // of a string short enough to be a name
	statement string // of a string that may be SQL with placeholders
	children  []node
}

// readNode reads from valid JSON, so it meets no error.
func readNode(d *jsontext.Decoder, member string) node {
	n := node{member: member, kind: d.PeekKind()}
	if n.kind != '{' && n.kind != '[' {
		literal, _ := d.ReadValue()
		n.stop = int(d.InputOffset())
		n.start = n.stop - len(literal)
		if n.kind == '"' && len(literal) <= sample {
			n.text = newJSONString(string(literal), 0).text
		}
		if n.kind == '"' && isStatementName(member) {
			if text := newJSONString(string(literal), 0).text; mayBind(text) {
				n.statement = text
			}
		}
		return n
	}
	_, _ = d.ReadToken()
	for d.PeekKind() != '}' && d.PeekKind() != ']' {
		name := ""
		if n.kind == '{' {
			quoted, _ := d.ReadToken()
			name = quoted.String()
		}
		n.children = append(n.children, readNode(d, name))
	}
	_, _ = d.ReadToken()
	return n
}

// child returns the first member of a kind whose name has one of some endings, or the zero node.
func (n node) child(kind jsontext.Kind, endings ...string) node {
	for _, child := range n.children {
		if child.kind == kind && endsWithAny(child.member, endings...) {
			return child
		}
	}
	return node{}
}

func (n node) collectNames(t Tables, names map[int]string) {
	for _, child := range n.children {
		child.collectNames(t, names)
	}
	if n.kind == '[' {
		for i := 1; i < len(n.children); i++ {
			previous := n.children[i-1].text
			isFlag := strings.HasPrefix(previous, "--") && !strings.HasPrefix(n.children[i].text, "-")
			isHeader := len(n.children) == 2 && strings.Index(previous, "-") > 0 && IsSecretName(previous)
			if isFlag || isHeader || isAuthorizationName(previous) || isCookieName(previous) {
				n.children[i].name(previous, names)
			}
		}
	} else {
		n.namePair(names)
		n.nameCells(names)
		n.nameLogin(names)
		n.nameParameters(t, names)
	}
	if isCookieName(n.member) {
		n.nameCookies(names)
	}
	if name := singular(n.member); IsSecretName(name) || n.kind == '{' && namesSecret(name) {
		n.nameContents(name, names)
	}
	if n.child('"', "format").text == password {
		n.nameContents(password, names)
	}
	if n.child('"', "kind").text == "Secret" { // of Kubernetes
		n.nameSecretData(names)
	}
}

func (n node) name(name string, names map[int]string) {
	if name != "" && (n.kind == '"' || n.kind == '0') {
		names[n.start] = name
	}
}

// namePair gives an object's value the name that its other member holds.
func (n node) namePair(names map[int]string) {
	for _, child := range n.children {
		if endsWithAny(child.member, "name", "key") && namesSecret(child.text) {
			n.child('"', "value").name(child.text, names)
			n.child('0', "value").name(child.text, names)
			if n.child('"', "in").text != "" { // a parameter of OpenAPI
				n.nameContents(child.text, names)
			}
			return
		}
	}
}

// nameLogin names a pass or pwd. Those may also be a test's result or a working folder, so it takes
// a user beside them, or a value that looks the part.
func (n node) nameLogin(names map[int]string) {
	if !slices.ContainsFunc(n.children, func(child node) bool { return isShortForPassword(child.member) }) {
		return
	}
	isLogin := endsWithAny(n.member, "credentials", "credential", "creds", "auth", "login") ||
		n.child('"', "user", "username", "uid", "login", "email").kind != 0
	isShell := n.child('"', "command", "cmd", "shell").kind != 0
	for _, child := range n.children {
		if !isShortForPassword(child.member) || child.kind != '"' || child.text == "" || isPath(child.text) {
			continue
		}
		isFolder := strings.EqualFold(child.member, "pwd") && (isShell || !isLogin && strings.ContainsAny(child.text, `/\`))
		looksThePart := isKey(child.text) || !strings.EqualFold(child.member, "pass") && random(child.text)
		if !isFolder && (isLogin || looksThePart) {
			child.name(password, names)
		}
	}
}

// nameContents gives a name to the items of a list, or to an object's value. A schema has values
// under several keywords, and in the schemas that it is made of.
func (n node) nameContents(name string, names map[int]string) {
	for _, child := range n.children {
		isMessage := strings.Contains(child.text, " ") // as in {"password": ["is too short"]}
		switch strings.ToLower(child.member) {
		case "value", "default", "example", "const", "enum", "examples":
			child.nameValues(name, names)
		case "old", "new", "current", "previous", "confirm", "confirmation", "plain", "plaintext", "hash", "before", "after":
			if !isMessage && !isLabel(child.text) {
				child.name(name, names)
			}
		case "schema", "items":
			child.nameContents(name, names)
		case "anyof", "oneof", "allof":
			for _, part := range child.children {
				part.nameContents(name, names)
			}
		}
		if n.kind == '[' && !isMessage && child.text != "" && random(child.text) {
			child.name(name, names)
		}
	}
}

// isLabel reports whether a text is one word with a capital, as a form's labels are.
func isLabel(text string) bool {
	first, size := utf8.DecodeRuneInString(text)
	return unicode.IsUpper(first) && strings.TrimFunc(text[size:], unicode.IsLower) == ""
}

// nameValues names a value, the items of a list, or the values of OpenAPI's named examples.
func (n node) nameValues(name string, names map[int]string) {
	n.name(name, names)
	for _, child := range n.children {
		if n.kind == '[' {
			child.nameValues(name, names)
		} else {
			child.child('"', "value").name(name, names)
		}
	}
}

// table returns the headings and the list of rows of an object that has them.
func (n node) table() (headings []string, rows node) {
	for _, column := range n.child('[', "columns", "cols", "columnnames", "fields", "headers", "header").children {
		headings = append(headings, column.text+column.child('"', "name").text)
	}
	return headings, n.child('[', "rows", "values", "data", "records", "results")
}

// nameCells gives each value in a table the name of its column. A row may be a pair too, as in a
// table of settings.
func (n node) nameCells(names map[int]string) {
	headings, rows := n.table()
	for _, row := range rows.children {
		if row.kind != '[' {
			continue
		}
		for i := range min(len(row.children), len(headings)) {
			row.children[i].member = headings[i]
			row.children[i].name(headings[i], names)
		}
		row.namePair(names)
	}
}

func (n node) nameSecretData(names map[int]string) {
	for _, child := range n.children {
		if child.member == "data" || child.member == "stringData" {
			for _, entry := range child.children {
				entry.name(password, names)
			}
		}
	}
}

// nameCookies reads a list of header values, a map of cookies, or a list of objects with a name and a value.
func (n node) nameCookies(names map[int]string) {
	for _, child := range n.children {
		switch {
		case child.kind == '{':
			child.child('"', "value").name(cookiePrefix+child.child('"', "name").text, names)
		case n.kind == '{':
			child.name(cookiePrefix+child.member, names)
		default:
			child.name(n.member, names)
		}
	}
}

// cookiePrefix marks a name as that of one cookie.
const cookiePrefix = "cookie="

package sensitive

import (
	"strings"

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
//	{"cookies": {"sid": "…"}}
//	{"kind": "Secret", "data": {"any": "…"}}

// siblingNames returns the names of such values in valid JSON, by the offset at which each starts.
func siblingNames(value string) map[int]string {
	if !mentionsName(value) {
		return nil
	}
	names := map[int]string{}
	readNode(jsontext.NewDecoder(strings.NewReader(value), jsondoc.Lenient), "").collectNames(names)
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
		if isCookieName(text) || byteAt(value, i) != ':' && (namesSecret(text) || personalName(text) != "") {
			return true
		}
		opening := byteAt(value, skipSpace(value, min(i+1, len(value))))
		if (opening == '{' || opening == '[') && namesSecret(singular(text)) {
			return true
		}
	}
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
	member   string // its name, in an object
	kind     jsontext.Kind
	start    int // of a string or number
	stop     int
	text     string // of a string short enough to be a name
	children []node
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

func (n node) collectNames(names map[int]string) {
	for _, child := range n.children {
		child.collectNames(names)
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

// nameContents gives a name to the items of a list, or to an object's value. A schema has values
// under several keywords, and in the schemas that it is made of.
func (n node) nameContents(name string, names map[int]string) {
	for _, child := range n.children {
		isMessage := strings.Contains(child.text, " ") // as in {"password": ["is too short"]}
		switch strings.ToLower(child.member) {
		case "value", "default", "example", "const", "enum", "examples":
			child.nameValues(name, names)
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

package sensitive

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/jsondoc"
)

// This file finds the secrets in a query's result that only the query gives away: those of a column
// that was renamed, or of rows that come without names. Whoever ran the query chose the form:
//
//	{"columns": ["name", "p"], "rows": [["mike", "…"]]}
//	[{"name": "mike", "p": "…"}]
//	[["mike", "…"]]
//
// In any other form, such as printed text, nothing says which part is the secret, so all of it is taken for one.

// Columns says which columns of a result hold secrets.
type Columns struct {
	Positions []bool          // one for each column; nil if they are not known
	Names     map[string]bool // in lower case
	Nameless  bool            // some are under names that are not known
}

// Redact returns a query's result, which is JSON, with the values of these columns replaced. It leaves to
// [Redact] those that stand under the name of a secret.
func (c Columns) Redact(result []byte) []byte {
	if !jsontext.Value(result).IsValid(jsondoc.Lenient) {
		return result
	}
	return []byte(c.redact(string(result), 0))
}

func (c Columns) redact(text string, nesting int) string {
	r := rowRedactor{Columns: c, text: text, nesting: nesting}
	r.value(readNode(jsontext.NewDecoder(strings.NewReader(text), jsondoc.Lenient), ""))
	return r.out.String() + text[r.done:]
}

// A rowRedactor copies one JSON text up to each value that it replaces, so it must visit them in order.
type rowRedactor struct {
	Columns
	text    string
	nesting int
	out     strings.Builder
	done    int
}

func (r *rowRedactor) replace(n node, literal []byte) {
	r.out.WriteString(r.text[r.done:n.start])
	r.out.Write(literal)
	r.done = n.stop
}

func (r *rowRedactor) hide(n node) {
	for _, child := range n.children {
		r.hide(child)
	}
	if n.kind == '0' || n.kind == '"' && n.stop-n.start > len(`""`) {
		r.replace(n, []byte(`"`+markPrefix+password+`]"`))
	}
}

func (r *rowRedactor) value(n node) {
	headings, rows := n.table()
	switch {
	case len(headings) > 0 && rows.kind == '[':
		r.table(headings, rows)
	case n.kind == '{' && !r.Nameless && slices.ContainsFunc(n.children, r.isSecretMember):
		for _, member := range n.children {
			if r.isSecretMember(member) && !IsSecretName(member.member) {
				r.hide(member)
			}
		}
	case n.kind == '[' && len(n.children) == len(r.Positions) && !slices.ContainsFunc(n.children, isContainer):
		r.cells(n, r.Positions)
	case isContainer(n):
		for _, child := range n.children {
			if !describesResult(child) {
				r.value(child)
			}
		}
	default:
		r.scalar(n)
	}
}

func (r *rowRedactor) isSecretMember(n node) bool { return r.Names[strings.ToLower(n.member)] }

func isContainer(n node) bool { return n.kind == '{' || n.kind == '[' }

// describesResult reports whether a member is about the result, and no part of its rows.
func describesResult(n node) bool {
	return slices.Contains([]string{"type", "error", "omitted"}, n.member) || n.kind == '0' && endsWithAny(n.member, "count", "code", "status", "affected")
}

func (r *rowRedactor) table(headings []string, rows node) {
	placed := len(r.Positions) == len(headings)
	secret := make([]bool, len(headings))
	for i, heading := range headings {
		if placed {
			secret[i] = r.Positions[i]
		} else {
			secret[i] = r.Nameless || r.Names[strings.ToLower(heading)]
		}
		secret[i] = secret[i] && !IsSecretName(heading)
	}
	for _, row := range rows.children {
		if row.kind == '[' {
			r.cells(row, secret)
		} else {
			r.value(row)
		}
	}
}

func (r *rowRedactor) cells(row node, secret []bool) {
	for i, cell := range row.children {
		if i >= len(secret) || secret[i] {
			r.hide(cell)
		}
	}
}

// scalar looks into a string that holds JSON, as an MCP tool's text does.
func (r *rowRedactor) scalar(n node) {
	if n.kind == '"' && r.nesting < maxNesting {
		if inner := newJSONString(r.text[n.start:n.stop], 0).text; isJSON(inner) {
			literal, _ := jsontext.AppendQuote(nil, r.redact(inner, r.nesting+1)) // it was just decoded
			r.replace(n, literal)
			return
		}
	}
	r.hide(n)
}

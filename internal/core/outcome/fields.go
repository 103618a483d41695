package outcome

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/outcome/query"
)

// A Path leads to a field of a record, by member names and list indexes. The empty path is the record.
type Path []string

func parsePath(text string) Path {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '.' || r == '[' || r == ']' })
}

var recordUse = lazy.MustCompile(`\brecord\b((?:\.\w+)*)(\s*\()?`)

// recordPaths returns the fields that expressions may read. Where it cannot tell, it errs towards
// the enclosing object.
func recordPaths(expressions ...string) []Path {
	var paths []Path
	for _, match := range recordUse().FindAllStringSubmatch(strings.Join(expressions, ";"), -1) {
		p := parsePath(match[1])
		if isCall := match[2] != ""; isCall && len(p) > 0 {
			p = p[:len(p)-1]
		}
		paths = append(paths, p)
	}
	return paths
}

// Fields returns the fields of a record that the check depends on.
func (c CheckSpec) Fields() []Path {
	paths := recordPaths(c.Where, c.Ignore, c.Creates, c.Created, c.Done, c.Failed)
	for _, field := range slices.Sorted(maps.Keys(c.Expect)) {
		e := c.Expect[field]
		paths = slices.Concat(paths, []Path{parsePath(field), {field}}, recordPaths(e.Equals, e.ToMinor, e.ToMajor))
	}
	return paths
}

// choiceFields returns the members in which a row gives the types of the columns that the check expects.
func (c CheckSpec) choiceFields() (paths []Path) {
	for field := range c.Expect {
		paths = append(paths, Path{query.Choices, field})
	}
	return paths
}

// Fields returns the fields of a record that the reconciliation uses besides those of its check.
func (r ReconcileSpec) Fields() []Path {
	if r.Money == nil {
		return recordPaths(r.Ignore)
	}
	return recordPaths(r.Ignore, r.Money.Amount, r.Money.Currency)
}

// in returns the field's value, and whether the record has the field. A field under a null is null,
// and text that holds JSON, as a database column may, is looked into.
func (p Path) in(value jsontext.Value) (jsontext.Value, bool) {
	if whole, ok := query.Members(value)[strings.Join(p, ".")]; ok {
		return whole, true // a plain member, or a name with dots in it
	}
	for _, step := range p {
		if value.Kind() == '"' {
			value = jsontext.Value(query.Text(value))
		}
		if value.Kind() == 'n' && value.IsValid() {
			break
		}
		next, ok := query.Members(value)[step]
		if !ok {
			items := query.Elements(value)
			i, err := strconv.Atoi(step)
			if err != nil || i < 0 || i >= len(items) {
				return nil, false
			}
			next = items[i]
		}
		value = next
	}
	return value, true
}

// keep returns a value without the members that no path leads to, in one spelling.
func keep(value jsontext.Value, paths []Path) jsontext.Value {
	object := query.Members(value)
	if object == nil || slices.ContainsFunc(paths, func(p Path) bool { return len(p) == 0 }) {
		whole := value.Clone()
		if whole.Format(jsontext.ReorderRawObjects(true)) != nil {
			return value
		}
		return whole
	}
	below := map[string][]Path{}
	for _, p := range paths {
		below[p[0]] = append(below[p[0]], p[1:])
	}
	kept := map[string]jsontext.Value{}
	for name, rest := range below {
		if member, ok := object[name]; ok {
			kept[name] = keep(member, rest)
		}
	}
	text, err := json.Marshal(kept, json.Deterministic(true))
	if err != nil {
		return value
	}
	return text
}

package query

import (
	"maps"
	"slices"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/base/yamlfile"
	"github.com/deed/deed/internal/core/expr"
)

var placeholder = lazy.MustCompile(`\{(\w+)\}`)

// Connector returns the type of source that can run the read: sql, mcp, http or a vendor's.
// A vendor's source runs http reads as well.
func (t Target) Connector() string {
	switch {
	case t.SQL != "":
		return "sql"
	case t.Call != "":
		return "mcp"
	case t.Object != "":
		return t.Vendor
	}
	return "http"
}

// Kind names what the records are: the object, the statement's first table, or
// the last fixed segment of the path. Ids are unique within a kind.
func (t Target) Kind() string {
	switch {
	case t.SQL != "":
		_, table := firstTable(t.SQL)
		return table
	case t.Object != "":
		return t.Object
	case t.Call != "":
		return t.Call
	}
	path, _, _ := strings.Cut(t.Get, "?")
	for _, segment := range slices.Backward(strings.Split(path, "/")) {
		if segment != "" && !placeholder().MatchString(segment) {
			return strings.TrimSuffix(segment, ".json")
		}
	}
	return ""
}

var apiVersion = lazy.MustCompile(`^(api|rest|v?\d.*)$`)

// Schema returns what qualifies the kind, such as eu in eu.orders or /v1/eu/orders. It is empty when
// the target does not say.
func (t Target) Schema() string {
	if t.SQL != "" {
		schema, _ := firstTable(t.SQL)
		return schema
	}
	before, _, _ := strings.Cut(t.Get, "/"+t.Kind())
	if placeholder().MatchString(before) {
		return ""
	}
	segments := strings.FieldsFunc(before, func(r rune) bool { return r == '/' })
	return strings.Join(slices.DeleteFunc(segments, apiVersion().MatchString), ".")
}

// Collection returns the kind and the schema of the records. It sees through joins and common table
// expressions, as version 1 of the rules did not.
func (t Target) Collection() (schema, kind string) {
	if t.SQL == "" {
		return t.Schema(), t.Kind()
	}
	if id, known := Origin(t.SQL, "id"); known {
		last := len(id.Table) - 1
		return bare(strings.Join(id.Table[:last], ".")), bare(id.Table[last])
	}
	return rowTable(plainTokens(t.SQL))
}

// Filter returns the text that says which records are read: a statement from its FROM on, or the query
// string and the placeholders of a path.
func (t Target) Filter() string {
	tokens := sqlToken().FindAllString(t.SQL, -1)
	_, parameters, _ := strings.Cut(t.Get, "?")
	return strings.Join(slices.Concat(tokens[outermostFrom(tokens)+1:], pathParams(t.Get), []string{parameters}), " ")
}

// FillPath replaces each {name} of a path.
func FillPath(path string, value func(name string) string) string {
	return placeholder().ReplaceAllStringFunc(path, func(braced string) string { return value(strings.Trim(braced, "{}")) })
}

// Uses returns the parameters that the statement or path names.
func (t Target) Uses() []string {
	names := pathParams(t.Get)
	FillSQL(t.SQL, func(name string) string {
		names = append(names, name)
		return ""
	})
	return names
}

func pathParams(path string) []string {
	var names []string
	for _, match := range placeholder().FindAllStringSubmatch(path, -1) {
		names = append(names, match[1])
	}
	return names
}

func (s Spec) check() error {
	for _, name := range s.Optional {
		if _, ok := s.Params[name]; !ok {
			return yamlfile.Errorf("optional", "names %s, which params does not give", name)
		}
		if slices.Contains(pathParams(s.Get), name) {
			return yamlfile.Errorf("optional", "names %s, which the path cannot do without", name)
		}
	}
	targets := slices.DeleteFunc([]string{s.SQL, s.Get, s.Call, s.Object}, func(t string) bool { return t == "" })
	switch {
	case len(targets) != 1:
		return yamlfile.Errorf("source", "say what to read with exactly one of sql, get, call and object")
	case s.Get == "" && s.Call == "" && s.Records != "":
		return yamlfile.Errorf("records", "belongs with get or call")
	case s.Get == "" && s.Next != "":
		return yamlfile.Errorf("next", "belongs with get")
	case s.SQL != "":
		return s.checkSQL()
	case s.Get != "":
		return s.checkGet()
	case s.Call != "":
		_, err := CompileBody(s.Records)
		return yamlfile.At("records", err)
	}
	return nil
}

func (s Spec) checkSQL() error {
	uses := s.Uses()
	for _, name := range uses {
		if _, ok := s.Params[name]; !ok {
			return yamlfile.Errorf("sql", "uses :%s, which params does not give", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Params)) {
		if !slices.Contains(uses, name) {
			return yamlfile.Errorf("params."+name, "the statement does not use it; write :%s there, without quotes", name)
		}
	}
	return nil
}

func (s Spec) checkGet() error {
	if !strings.HasPrefix(s.Get, "/") || strings.HasPrefix(s.Get, "//") {
		return yamlfile.Errorf("get", "want a path under the source's base_url, such as /tickets/{id}")
	}
	for _, name := range s.Uses() {
		if _, ok := s.Params[name]; !ok {
			return yamlfile.Errorf("get", "uses {%s}, which params does not give", name)
		}
	}
	if _, err := CompileBody(s.Records); err != nil {
		return yamlfile.At("records", err)
	}
	_, err := CompileBody(s.Next)
	return yamlfile.At("next", err)
}

// CompileBody compiles a target's Records or Next. It returns nil for one that is left out.
func CompileBody(source string) (*expr.Expr, error) {
	if source == "" {
		return nil, nil
	}
	return expr.Compile(source, "body")
}

// From and To are the parameters that bound a list of objects by time of creation. From is
// included and To is not.
const (
	From = "from"
	To   = "to"
)

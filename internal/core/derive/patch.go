package derive

import (
	"slices"
	"strings"

	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/footprint/vocab"
	"github.com/deed/deed/internal/core/outcome/query"
)

var (
	patchOps      = vocab.SetOf(`add remove replace move copy test`)
	pointerToName = strings.NewReplacer("/", ".", "~1", "/", "~0", "~")
	// scimExtension matches an attribute of an extension, which a record keeps in an object named for that.
	scimExtension = lazy.MustCompile(`^(urn:[^\[]+):([a-z][^:]*)$`)
	// scimFilter matches a path such as emails[type eq "work"].value.
	scimFilter = lazy.MustCompile(`^([^\[]+)\[(\w+) (?i:eq) ("[^"\\]*"|true|false)\](?:\.(\w+))?$`)
)

// isPatch reports whether a value lists the steps of a JSON Patch (RFC 6902) or a SCIM PATCH (RFC 7644).
func isPatch(v value) bool {
	steps := query.Elements(v)
	return len(steps) > 0 && !slices.ContainsFunc(steps, func(element value) bool {
		step := recordOf(element)
		return !patchOps[plain(query.Text(step["op"]))] || step["path"].Kind() != '"' && step["value"].Kind() != '{'
	})
}

// patchFields returns what the steps of a patch ask for.
func patchFields(steps value) (fields []Field) {
	var shifted []string // the lists whose elements change places
	for _, element := range query.Elements(steps) {
		step := recordOf(element)
		op, path, v := plain(query.Text(step["op"])), query.Text(step["path"]), step["value"]
		switch {
		case op == "test":
		case strings.HasPrefix(path, "/"):
			f, shifts := pointerField(op, path, v)
			fields = then(fields, f)
			if shifts {
				shifted = append(shifted, f.Name)
			}
		case path != "":
			fields = then(fields, scimField(op, scimExtension().ReplaceAllString(path, "$1.$2"), v))
		default:
			for _, f := range fieldsOf(recordOf(v), "") {
				fields = then(fields, scimField(op, f.Name, f.Value))
			}
		}
	}
	for i, f := range fields {
		if slices.ContainsFunc(shifted, func(list string) bool { return f.Name != list && isWithin(f.Name, list) }) {
			fields[i] = Field{Name: f.Name}
		}
	}
	return fields
}

// pointerField returns what a step of a JSON Patch asks for, and whether it shifts the elements of that field.
func pointerField(op, pointer string, v value) (f Field, shifts bool) {
	name := pointerToName.Replace(pointer[1:])
	list, last, isNested := cutLast(name)
	isElement := isNested && (last == "-" || decimal().MatchString(last))
	switch {
	case isElement && op == "add" && v != nil:
		return Field{Name: list, Value: jsondoc.Encode([]value{v}), Test: Has}, true
	case isElement && op != "replace":
		return Field{Name: list, Test: Changes}, true
	case op == "add", op == "replace":
		return Field{Name: name, Value: abridge(v)}, false
	case op == "remove":
		return Field{Name: name, Value: null}, false
	}
	return Field{Name: name, Test: Changes}, false
}

// scimField returns what a step of a SCIM PATCH asks for.
func scimField(op, path string, v value) Field {
	name, _, isFiltered := strings.Cut(path, "[")
	filter := scimFilter().FindStringSubmatch(path)
	switch {
	case filter != nil && !value(filter[3]).IsValid():
	case filter != nil && op == "remove" && filter[4] == "":
		return operate(op, name, jsondoc.Encode(record{filter[2]: value(filter[3])}))
	case filter != nil && op != "remove" && filter[4] != "" && v != nil:
		return operate("add", name, jsondoc.Encode(record{filter[2]: value(filter[3]), filter[4]: v}))
	case isFiltered:
	case op != "replace" && v.Kind() == '[':
		return operate(op, name, v)
	case op == "remove":
		return Field{Name: name, Value: null}
	default:
		return Field{Name: name, Value: abridge(v)}
	}
	return Field{Name: name, Test: Changes}
}

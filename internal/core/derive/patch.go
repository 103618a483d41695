package derive

import (
	"slices"
	"strings"

	"github.com/deed/deed/internal/core/outcome/query"
)

var pointerToName = strings.NewReplacer("/", ".", "~1", "/", "~0", "~")

// patchFields returns what a JSON Patch (RFC 6902) asks for, or nil if the body is none. A field whose
// new value the patch does not give has no value, and so ends up unchecked.
func patchFields(body value) (fields []Field) {
	var shifted []string // the lists whose elements change places
	for _, element := range query.Elements(body) {
		step := recordOf(element)
		if step["op"] == nil {
			return nil
		}
		op, name := query.Text(step["op"]), pointerToName.Replace(strings.TrimPrefix(query.Text(step["path"]), "/"))
		cut := strings.LastIndex(name, ".")
		list, last := name[:max(cut, 0)], name[cut+1:]
		isElement := list != "" && (last == "-" || decimal().MatchString(last))
		f := Field{Name: name}
		switch {
		case op == "test":
			continue
		case isElement && op == "add" && step["value"] != nil:
			f = Field{Name: list, Value: encode([]value{step["value"]}), Test: Has}
			shifted = append(shifted, list)
		case isElement && op != "replace":
			f.Name, shifted = list, append(shifted, list)
		case op == "add", op == "replace":
			f.Value = abridge(step["value"])
		case op == "remove":
			f.Value = null
		}
		for i, earlier := range fields {
			isAnotherElement := earlier.Test == Has && f.Test == Has
			if !isAnotherElement && (isWithin(earlier.Name, f.Name) || isWithin(f.Name, earlier.Name)) {
				fields[i].Value = nil // this step changes it again
			}
		}
		fields = append(fields, f)
	}
	for i, f := range fields {
		if slices.ContainsFunc(shifted, func(list string) bool { return f.Name != list && isWithin(f.Name, list) }) {
			fields[i].Value = nil
		}
	}
	return fields
}

// isWithin reports whether a dotted name is another, or lies below it.
func isWithin(name, outer string) bool { return strings.HasPrefix(name+".", outer+".") }

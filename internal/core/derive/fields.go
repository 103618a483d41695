package derive

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/footprint/vocab"
	"github.com/deed/deed/internal/core/outcome/query"
)

// This file reads what a call asks of a record, in the styles that APIs and tools have for that.

// deepestField is how many objects a field may lie within. A deeper one is compared whole.
const deepestField = 3

// fieldsOf returns the fields that a call's values ask for, with nested objects written out.
func fieldsOf(values record, noun string) []Field {
	fields := nestedFields("", values, noun, 0)
	if mask := values.get("update_mask"); isScalar(mask) || mask.Kind() == '[' {
		return masked(fields, mask, noun)
	}
	return fields
}

func nestedFields(prefix string, values record, noun string, depth int) (fields []Field) {
	for _, name := range values.names() {
		v := values[name]
		words := vocab.Words(name)
		isContainer := prefix == "" && (containers[plain(name)] || sameNoun(name, noun))
		if inner := parsed(v); isContainer && inner.Kind() == '{' {
			v = inner
		}
		switch members := recordOf(v); {
		case len(members) > 0 && (isContainer || name == "$set") && depth < deepestField:
			fields = append(fields, nestedFields(prefix, members, noun, depth+1)...)
		case len(members) > 0 && strings.HasPrefix(name, "$"):
			for _, field := range members.names() {
				fields = append(fields, operate(name, prefix+field, members[field]))
			}
		case prefix == "" && isPatch(v):
			fields = append(fields, patchFields(v)...)
		case operationsIn(prefix+name, v) != nil:
			fields = append(fields, operationsIn(prefix+name, v)...)
		case slices.ContainsFunc(query.Elements(v), asksRemoval):
			fields = append(fields, Field{Name: prefix + name, Test: Changes})
		case len(members) > 0 && depth < deepestField:
			fields = append(fields, nestedFields(prefix+name+".", members, noun, depth+1)...)
		case values.get("new_"+name) != nil: // it only says which record is meant
		case name == "schemas" && strings.HasPrefix(query.Text(firstOf(v)), "urn:"): // it says what kind of message this is
		case v.Kind() == '[' && len(words) > 1 && (words[0] == "add" || words[0] == "remove"):
			fields = append(fields, operate(words[0], prefix+strings.Join(words[1:], "_"), v))
		default:
			fields = append(fields, Field{Name: prefix + name, Value: abridge(v)})
		}
	}
	return fields
}

// asksRemoval reports whether an element of a list says that its record is to go, as {"id": 1, "_destroy": true} does.
func asksRemoval(element value) bool {
	r := recordOf(element)
	return slices.ContainsFunc(r.names(), func(name string) bool {
		return (deleteVerbs[plain(name)] || plain(name) == "deleted") && !isEmpty(r[name]) && r.hasID()
	})
}

// operators gives the test for each word by which a call asks for something other than a plain value.
var operators = map[string]Test{
	"set": "", "unset": "", "inc": Adds, "increment": Adds, "decrement": Adds, "multiply": Changes, "divide": Changes,
	"add": Has, "push": Has, "addtoset": Has, "append": Has, "connect": Has,
	"remove": Lacks, "pull": Lacks, "pullall": Lacks, "disconnect": Lacks,
}

// operate returns what an operator, such as $inc, asks of a field.
func operate(operator, name string, operand value) Field {
	operator = plain(operator)
	test, known := operators[operator]
	if each := recordOf(operand)["$each"]; each != nil && len(recordOf(operand)) == 1 {
		operand = each
	}
	switch {
	case operator == "unset":
		return Field{Name: name, Value: null}
	case !known, test == Changes, test == Adds && operand.Kind() != '0', !isScalar(operand) && strings.Contains(string(operand), `"$`):
		return Field{Name: name, Test: Changes}
	case operator == "decrement":
		operand = value(strings.TrimPrefix("-"+string(operand), "--"))
	case test == Has, test == Lacks:
		operand = coerce(operand, "array")
	}
	return Field{Name: name, Value: abridge(operand), Test: test, Relative: test == Adds}
}

// operationsIn reads a value such as {"increment": 1} or [{"add": "a"}, {"remove": "b"}]. It returns nil
// for any other, such as {"add": true}.
func operationsIn(name string, v value) (fields []Field) {
	for _, element := range query.Elements(coerce(v, "array")) {
		steps := recordOf(element)
		if len(steps) == 0 {
			return nil
		}
		for _, operator := range steps.names() {
			test, known := operators[plain(operator)]
			if !known || isTruth(steps[operator]) && test != "" {
				return nil
			}
			fields = then(fields, operate(operator, name, steps[operator]))
		}
	}
	return fields
}

// then adds a step to those before it. A field that the step changes again no longer says what the
// record must show.
func then(fields []Field, step Field) []Field {
	for i, earlier := range fields {
		if (isWithin(earlier.Name, step.Name) || isWithin(step.Name, earlier.Name)) && !areOfOtherElements(earlier, step) {
			fields[i] = Field{Name: earlier.Name}
			if step.Test == Adds {
				step = Field{Name: step.Name, Test: Changes} // it adds to a value that no read saw
			}
		}
	}
	return append(fields, step)
}

// areOfOtherElements reports whether two steps on one list leave each other's elements alone.
func areOfOtherElements(a, b Field) bool {
	isOfList := func(f Field) bool { return f.Test == Has || f.Test == Lacks }
	return isOfList(a) && isOfList(b) && (a.Test == b.Test || compareMembership(a.Value, b.Value, Lacks) == same)
}

// isWithin reports whether a dotted name is another, or lies below it.
func isWithin(name, outer string) bool { return strings.HasPrefix(name+".", outer+".") }

// masked keeps the fields that an update mask names. The system ignores the rest.
func masked(fields []Field, mask value, noun string) []Field {
	spell := func(name string) string {
		steps := strings.Split(name, ".")
		if len(steps) > 1 && sameNoun(steps[0], noun) {
			steps = steps[1:]
		}
		for i := range steps {
			steps[i] = plain(steps[i])
		}
		return strings.Join(steps, ".")
	}
	paths := asList(mask)
	return slices.DeleteFunc(fields, func(f Field) bool {
		isNamed := len(paths) == 0 || slices.ContainsFunc(paths, func(path value) bool {
			return query.Text(path) == "*" || isWithin(spell(f.Name), spell(query.Text(path)))
		})
		return !isNamed || plain(f.Name) == "updatemask"
	})
}

var formText = lazy.MustCompile(`^[\w.%\[\]-]+=\S*$`)

// formIn returns the values of a body that is the text of a form, or nil.
func formIn(body value) record {
	if body.Kind() != '"' || !formText().MatchString(query.Text(body)) {
		return nil
	}
	form, err := url.ParseQuery(query.Text(body))
	if err != nil {
		return nil
	}
	return formValues(form)
}

func formValues(form url.Values) record {
	values := record{}
	for name, given := range form {
		values[name] = jsondoc.Encode(given)
		if len(given) == 1 {
			values[name] = jsondoc.Encode(given[0])
		}
	}
	return values
}

// nested turns a form's names, such as card[city], tags[] and lines[0][n], into objects and lists.
func nested(flat record, depth int) record {
	values, inner := record{}, map[string]record{}
	for _, name := range flat.names() {
		outer, rest, _ := strings.Cut(name, "[")
		key, below, closed := strings.Cut(rest, "]")
		switch {
		case !closed || outer == "" || depth > deepestField:
			values[name] = flat[name]
		case rest == "]":
			values[outer] = coerce(flat[name], "array")
		case inner[outer] == nil:
			inner[outer] = record{key + below: flat[name]}
		default:
			inner[outer][key+below] = flat[name]
		}
	}
	for name, members := range inner {
		members = nested(members, depth+1)
		var list []value
		for i := 0; members[strconv.Itoa(i)] != nil; i++ {
			list = append(list, members[strconv.Itoa(i)])
		}
		values[name] = jsondoc.Encode(members)
		if len(list) == len(members) {
			values[name] = jsondoc.Encode(list)
		}
	}
	return values
}

// isDryRun reports whether a call's values ask that nothing be written.
func isDryRun(values record) bool {
	return slices.ContainsFunc(values.names(), func(name string) bool {
		return dryRunName().MatchString(plain(name)) && !isEmpty(values[name]) && query.Text(values[name]) != "false"
	})
}

func stateField(spellings []string) Field {
	return Field{Name: "state", Value: jsondoc.Encode(spellings), Test: State}
}

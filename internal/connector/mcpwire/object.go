package mcpwire

import (
	"bytes"
	"iter"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/deed/deed/internal/base/jsondoc"
)

// encoding writes the same bytes for the same value.
var encoding = json.JoinOptions(jsondoc.Lenient, json.Deterministic(true), jsontext.PreserveRawStrings(true))

// A member locates one name and value in an object's bytes.
type member struct {
	name              string
	start, value, end int
}

// members yields the members of an object, which must be valid JSON.
func members(object jsontext.Value) iter.Seq[member] {
	return func(yield func(member) bool) {
		if object.Kind() != '{' {
			return
		}
		for name, value := range gjson.ParseBytes(object).ForEach {
			if !yield(member{name.Str, name.Index, value.Index, value.Index + len(value.Raw)}) {
				return
			}
		}
	}
}

// Members yields the names and values of an object in order, and nothing for any other value.
func Members(object jsontext.Value) iter.Seq2[string, jsontext.Value] {
	return func(yield func(string, jsontext.Value) bool) {
		for m := range members(object) {
			if !yield(m.name, object[m.value:m.end:m.end]) {
				return
			}
		}
	}
}

// Items returns the elements of an array, and nothing for any other value.
func Items(array jsontext.Value) []jsontext.Value {
	var items []jsontext.Value
	if json.Unmarshal(array, &items, jsondoc.Lenient) != nil {
		return nil
	}
	return items
}

// Get returns the value at a path of member names, or nil.
func Get(v jsontext.Value, path ...string) jsontext.Value {
	for _, name := range path {
		if v.Kind() != '{' {
			return nil
		}
		found := gjson.GetBytes(v, gjson.Escape(name))
		if !found.Exists() {
			return nil
		}
		v = slices.Clip(v[found.Index : found.Index+len(found.Raw)])
	}
	return v
}

// String returns the string at a path, or "" when there is none.
func String(v jsontext.Value, path ...string) string {
	v = Get(v, path...)
	if v.Kind() != '"' {
		return ""
	}
	return jsondoc.Text(v)
}

// True reports whether the value at a path is true.
func True(v jsontext.Value, path ...string) bool { return Get(v, path...).Kind() == 't' }

// Encode returns the JSON of a value that Deed built, in which raw values keep their numbers and
// escapes. It panics on a type that has no JSON.
func Encode(v any) jsontext.Value {
	switch v := v.(type) {
	case string:
		return jsondoc.Quote(v)
	case jsontext.Value:
		if len(v) > 0 {
			return v
		}
	}
	encoded, err := json.Marshal(v, encoding)
	if err != nil {
		panic(err)
	}
	return encoded
}

// Set returns a copy of object with one member replaced or added, and every other byte as it was.
// What is not an object counts as an empty one.
func Set(object jsontext.Value, name string, value any) jsontext.Value {
	if object.Kind() != '{' {
		object = Empty
	}
	encoded := Encode(value)
	at, comma := bytes.IndexByte(object, '{')+1, ""
	for m := range members(object) {
		if m.name == name {
			return slices.Concat(object[:m.value], encoded, object[m.end:])
		}
		at, comma = m.end, ","
	}
	return slices.Concat(object[:at], []byte(comma), Encode(name), []byte(":"), encoded, object[at:])
}

// Delete returns object without the named members, even repeated ones, and every other byte as it was.
func Delete(object jsontext.Value, names ...string) jsontext.Value {
	var rest jsontext.Value
	passed, previous, first := 0, 0, true
	for m := range members(object) {
		switch {
		case !slices.Contains(names, m.name):
			first = false
		case first: // it goes with the comma after it
			rest = append(rest, object[passed:m.start]...)
			passed = len(object) - len(bytes.TrimLeft(object[m.end:], ", \t\r\n"))
		default:
			rest, passed = append(rest, object[passed:previous]...), m.end
		}
		previous = m.end
	}
	if passed == 0 {
		return object
	}
	return append(rest, object[passed:]...)
}

// SetMeta sets one member of an object's _meta.
func SetMeta(object jsontext.Value, key string, value any) jsontext.Value {
	return Set(object, "_meta", Set(Get(object, "_meta"), key, value))
}

// DeleteMeta removes members of an object's _meta, and _meta itself when they were its last.
func DeleteMeta(object jsontext.Value, keys ...string) jsontext.Value {
	meta := Get(object, "_meta")
	rest := Delete(meta, keys...)
	if len(rest) == len(meta) {
		return object
	}
	for range members(rest) {
		return Set(object, "_meta", rest)
	}
	return Delete(object, "_meta")
}

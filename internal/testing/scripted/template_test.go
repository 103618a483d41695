package scripted_test

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// absent is the value of a reference to nothing. An object leaves such a member out.
type absent struct{}

// fill returns a template's value. "$a.b|filter" is a value of scope, and "${a.b}" puts one in a text.
func fill(template any, scope object) any {
	switch template := template.(type) {
	case object:
		filled := object{}
		for name, member := range template {
			if value := fill(member, scope); value != (absent{}) {
				filled[name] = value
			}
		}
		return filled
	case string:
		if strings.HasPrefix(template, "$") && !strings.HasPrefix(template, "${") {
			return lookUp(template[1:], scope)
		}
		return os.Expand(template, func(reference string) string { return text(lookUp(reference, scope)) })
	}
	return template
}

func lookUp(reference string, scope object) any {
	path, name, _ := strings.Cut(reference, "|")
	var value any = scope
	for step := range strings.SplitSeq(path, ".") {
		parent, _ := value.(object)
		member, ok := parent[step]
		if !ok {
			return absent{}
		}
		value = member
	}
	return filter(name, clone(value))
}

var filters = map[string]func(string) any{
	"lower":   func(s string) any { return strings.ToLower(s) },
	"upper":   func(s string) any { return strings.ToUpper(s) },
	"trim":    func(s string) any { return strings.TrimSpace(s) },
	"text":    func(s string) any { return s },
	"html":    func(s string) any { return "<p>" + s + "</p>\n" },
	"named":   func(s string) any { return object{"name": s} },
	"digits":  func(s string) any { return regexp.MustCompile(`\D`).ReplaceAllString(s, "") },
	"boolean": func(s string) any { return s == "true" },
	"number":  func(s string) any { return must(strconv.ParseFloat(s, 64)) },
	"decimal": func(s string) any { return fmt.Sprintf("%.2f", must(strconv.ParseFloat(s, 64))) },
	"utc":     func(s string) any { return must(time.Parse(time.RFC3339, s)).UTC().Format(time.RFC3339) },
}

// filter applies a filter, if one is named, to a value or to each element of a list.
func filter(name string, value any) any {
	if name == "" {
		return value
	}
	elements, ok := value.([]any)
	if !ok {
		return filters[name](text(value))
	}
	filtered := []any{}
	for _, element := range elements {
		filtered = append(filtered, filter(name, element))
	}
	return filtered
}

func text(value any) string {
	switch value := value.(type) {
	case absent:
		return ""
	case []any:
		var lines []string
		for _, element := range value {
			lines = append(lines, text(element))
		}
		return strings.Join(lines, "\n")
	}
	return fmt.Sprint(value)
}

func list(value any) []any {
	if elements, ok := value.([]any); ok {
		return elements
	}
	return []any{value}
}

// merge copies values into an object, and into the objects that it already has.
func merge(into, values object) object {
	for name, value := range clone(values) {
		old, wasObject := into[name].(object)
		if members, isObject := value.(object); wasObject && isObject {
			value = merge(old, members)
		}
		into[name] = value
	}
	return into
}

func clone[T any](value T) (copied T) {
	check(json.Unmarshal(encode(value), &copied))
	return copied
}

func encode(value any) []byte { return must(json.Marshal(value)) }

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

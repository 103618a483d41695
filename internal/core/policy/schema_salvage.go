package policy

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A salvager copies a schema without the keywords that keep it from compiling. The copy must never refuse
// what its author meant to allow. Leaving a keyword out only allows more, except under the keywords that
// turn a match into a refusal, so those are left out or loosened as well.
type salvager struct {
	root    any
	skipped []string // as JSON pointers
}

var (
	holdsSchema   = []string{"items", "additionalProperties", "propertyNames"}
	holdsSchemas  = []string{"allOf", "anyOf", "oneOf", "prefixItems"}
	namesSchemas  = []string{"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
	neverSalvaged = []string{
		"not", "if", "then", "else", "contains", "unevaluatedItems", "unevaluatedProperties", "dependencies",
		"$id", "$dynamicRef", "$recursiveRef",
	}
	// drafts are those that a salvaged schema may have named. It is read as the last.
	drafts = []*jsonschema.Draft{jsonschema.Draft4, jsonschema.Draft6, jsonschema.Draft7, jsonschema.Draft2019, jsonschema.Draft2020}

	metaschema = sync.OnceValue(func() *jsonschema.Schema { return jsonschema.NewCompiler().MustCompile(jsonschema.Draft2020.String()) })
)

func (s *salvager) skip(at jsontext.Pointer) {
	s.skipped = append(s.skipped, cmp.Or(string(at), "all of it"))
}

func (s *salvager) schema(node any, at jsontext.Pointer) any {
	keywords, ok := node.(map[string]any)
	if !ok {
		if _, isBool := node.(bool); isBool {
			return node
		}
		s.skip(at)
		return true
	}
	kept := map[string]any{}
	for keyword, value := range keywords {
		if keyword == "$schema" && isDraft(value) {
			continue
		}
		if salvaged, ok := s.keyword(keyword, value, at.AppendToken(keyword)); ok {
			kept[keyword] = salvaged
		} else {
			s.skip(at.AppendToken(keyword))
		}
	}
	if branches, ok := kept["oneOf"]; ok { // two of them may now match
		all, _ := kept["allOf"].([]any)
		kept["allOf"] = append(all, map[string]any{"anyOf": branches})
		delete(kept, "oneOf")
	}
	// These two apply to whatever their neighbours do not name.
	for rest, neighbours := range map[string][]string{"additionalProperties": {"properties", "patternProperties"}, "items": {"prefixItems"}} {
		if slices.ContainsFunc(neighbours, func(name string) bool { return keywords[name] != nil && kept[name] == nil }) {
			delete(kept, rest)
		}
	}
	return kept
}

func (s *salvager) keyword(name string, value any, at jsontext.Pointer) (salvaged any, ok bool) {
	switch {
	case name == "$schema", slices.Contains(neverSalvaged, name):
		return nil, false
	case name == "$ref":
		return value, s.resolves(value)
	case slices.Contains(holdsSchema, name):
		return s.schema(value, at), true
	case slices.Contains(holdsSchemas, name):
		list, _ := value.([]any)
		list = slices.Clone(list)
		for i, item := range list {
			list[i] = s.schema(item, at.AppendToken(strconv.Itoa(i)))
		}
		return list, len(list) > 0
	case slices.Contains(namesSchemas, name):
		members, ok := value.(map[string]any)
		members = maps.Clone(members)
		for member, item := range members {
			members[member] = s.schema(item, at.AppendToken(member))
		}
		return members, ok
	}
	return value, metaschema().Validate(map[string]any{name: value}) == nil
}

func isDraft(value any) bool {
	address, _ := value.(string)
	return slices.ContainsFunc(drafts, func(d *jsonschema.Draft) bool { return d.String() == strings.TrimSuffix(address, "#") })
}

// resolves reports whether a reference leads through the members of the schema itself.
func (s *salvager) resolves(reference any) bool {
	text, _ := reference.(string)
	pointer, local := strings.CutPrefix(text, "#")
	if !local || !jsontext.Pointer(pointer).IsValid() {
		return false
	}
	target := s.root
	for token := range jsontext.Pointer(pointer).Tokens() {
		members, _ := target.(map[string]any)
		target = members[token]
	}
	return target != nil
}

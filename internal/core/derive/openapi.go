package derive

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/deed/deed/internal/core/outcome/query"
)

// An OpenAPI is what a description of an API, in version 2 or 3, says of its reads. A nil one knows nothing.
type OpenAPI struct {
	document map[string]any
	paths    []describedPath // those with fewer parameters first
}

type describedPath struct {
	segments   []string
	operations map[string]any
}

// ParseOpenAPI reads a description in JSON.
func ParseOpenAPI(text []byte) (*OpenAPI, error) {
	api := new(OpenAPI)
	if err := json.Unmarshal(text, &api.document); err != nil {
		return nil, err
	}
	paths := object(api.document["paths"])
	if len(paths) == 0 {
		return nil, errors.New("it has no paths, so it is not an OpenAPI description")
	}
	for _, path := range slices.Sorted(maps.Keys(paths)) { // a brace sorts after the letters
		api.paths = append(api.paths, describedPath{strings.Split(strings.Trim(path, "/"), "/"), api.resolve(paths[path])})
	}
	return api, nil
}

func object(v any) map[string]any {
	members, _ := v.(map[string]any)
	return members
}

// resolve follows a reference within the document.
func (api *OpenAPI) resolve(v any) map[string]any {
	reference, ok := object(v)["$ref"].(string)
	if !ok {
		return object(v)
	}
	found := api.document
	for step := range strings.SplitSeq(strings.TrimPrefix(reference, "#/"), "/") {
		found = object(found[strings.ReplaceAll(step, "~1", "/")])
	}
	return found
}

// fits reports whether a path is one of the described one's. Either may start with segments that
// only say which API it is, such as /api/v1.
func (p describedPath) fits(segments []string) bool {
	trim := func(segments []string) []string {
		for len(segments) > 0 && apiSegment().MatchString(segments[0]) {
			segments = segments[1:]
		}
		return segments
	}
	return slices.EqualFunc(trim(p.segments), trim(segments), func(described, given string) bool {
		return described == given || strings.Contains(described, "{")
	})
}

func (api *OpenAPI) operation(method, path string) map[string]any {
	if api == nil {
		return nil
	}
	for _, p := range api.paths {
		if operation := object(p.operations[strings.ToLower(method)]); operation != nil && p.fits(segmentsOf(path)) {
			return operation
		}
	}
	return nil
}

func (api *OpenAPI) has(method, path string) bool { return api.operation(method, path) != nil }

// item returns the parameter by which one of a list's records is read, or "-" if there is no such read.
func (api *OpenAPI) item(list string) string {
	if api == nil {
		return ""
	}
	for _, p := range api.paths {
		names := query.Target{Get: p.segments[len(p.segments)-1]}.Uses()
		if len(names) == 1 && p.operations[strings.ToLower(http.MethodGet)] != nil && p.fits(append(segmentsOf(list), "")) {
			return names[0]
		}
	}
	return "-"
}

// writeOnly returns the members of a request's body that no read shows.
func (api *OpenAPI) writeOnly(method, path string) (names []string) {
	operation := api.operation(method, path)
	if operation == nil {
		return nil
	}
	for _, media := range object(api.resolve(operation["requestBody"])["content"]) {
		schema := api.resolve(object(media)["schema"])
		parts, _ := schema["allOf"].([]any)
		for _, part := range append(parts, schema) {
			for name, property := range object(api.resolve(part)["properties"]) {
				if api.resolve(property)["writeOnly"] == true {
					names = append(names, name)
				}
			}
		}
	}
	return names
}

package mcpwire

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"math/big"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/lazy"
)

// The HTTP headers of the protocol.
const (
	HeaderVersion     = "Mcp-Protocol-Version"
	HeaderSession     = "Mcp-Session-Id"
	HeaderMethod      = "Mcp-Method"
	HeaderName        = "Mcp-Name"
	HeaderParamPrefix = "Mcp-Param-"
)

const wrapStart, wrapEnd = "=?base64?", "?="

// PostHeaders returns the headers of a POST of m. A modern one repeats parts of its body in them.
func PostHeaders(m Message, version string) http.Header {
	header := http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	if version != "" {
		header.Set(HeaderVersion, version)
	}
	if version >= Modern && m.Method != "" {
		header.Set(HeaderMethod, m.Method)
		if name := m.Subject(); name != "" {
			header.Set(HeaderName, EncodeHeader(name))
		}
	}
	return header
}

// Subject returns the tool, prompt, resource or task that a request is about, or "".
func (m Message) Subject() string {
	switch m.Method {
	case "tools/call", "prompts/get":
		return String(m.Params, "name")
	case "resources/read":
		return String(m.Params, "uri")
	case "tasks/get", "tasks/update", "tasks/cancel", "tasks/result":
		return String(m.Params, "taskId")
	}
	return ""
}

// ParamHeaders returns the headers that repeat the arguments which a schema marks with x-mcp-header.
// The header of an argument that is absent is listed with no value.
func ParamHeaders(schema, arguments jsontext.Value) http.Header {
	header := http.Header{}
	var walk func(schema, arguments jsontext.Value)
	walk = func(schema, arguments jsontext.Value) {
		for name, property := range Members(Get(schema, "properties")) {
			value := Get(arguments, name)
			walk(property, value)
			suffix := String(property, "x-mcp-header")
			if suffix == "" {
				continue
			}
			key := http.CanonicalHeaderKey(HeaderParamPrefix + suffix)
			switch value.Kind() {
			case '"':
				header[key] = []string{EncodeHeader(String(value))}
			case '0', 't', 'f':
				header[key] = []string{plainInteger(string(value))}
			default:
				header[key] = nil
			}
		}
	}
	if bytes.Contains(schema, []byte("x-mcp-header")) {
		walk(schema, arguments)
	}
	return header
}

var headerToken = lazy.MustCompile("^[-!#$%&'*+.^_`|~0-9A-Za-z]+$")

// CheckParamHeaders returns why a schema's x-mcp-header marks are invalid, or nil. A client over HTTP
// must not offer such a tool.
func CheckParamHeaders(schema jsontext.Value) error {
	taken := map[string]bool{}
	// A mark counts only on a property that is reached from the root through properties alone.
	var check func(node jsontext.Value, depth int, reached bool) error
	check = func(node jsontext.Value, depth int, reached bool) (err error) {
		for keyword, value := range Members(node) {
			switch {
			case keyword == "x-mcp-header":
				err = cmp.Or(err, checkMark(node, reached && depth > 0, taken))
			case slices.Contains([]string{"const", "default", "enum", "examples"}, keyword): // data, not schemas
			case slices.Contains([]string{"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}, keyword):
				for _, child := range Members(value) {
					err = cmp.Or(err, check(child, depth+1, reached && keyword == "properties"))
				}
			default:
				for _, child := range append(Items(value), value) {
					err = cmp.Or(err, check(child, depth+1, false))
				}
			}
		}
		return err
	}
	if !bytes.Contains(schema, []byte("x-mcp-header")) {
		return nil
	}
	return check(schema, 0, true)
}

func checkMark(property jsontext.Value, reached bool, taken map[string]bool) error {
	name := String(property, "x-mcp-header")
	switch {
	case !headerToken().MatchString(name):
		return fmt.Errorf("its x-mcp-header %.80q is not the name of a header", name)
	case taken[strings.ToLower(name)]:
		return fmt.Errorf("its x-mcp-header %.80q is used twice", name)
	case !reached:
		return fmt.Errorf("its x-mcp-header %.80q is not on a plain property", name)
	}
	taken[strings.ToLower(name)] = true
	declared := Get(property, "type")
	types := Items(declared)
	if types == nil {
		types = []jsontext.Value{declared}
	}
	for _, t := range types {
		if !slices.Contains([]string{"string", "integer", "boolean", "null"}, String(t)) {
			return fmt.Errorf("its x-mcp-header %.80q is on an argument that is not a string, an integer or a boolean", name)
		}
	}
	return nil
}

// plainInteger writes an integer such as 4.0 or 1e3 in plain digits, and leaves other text alone.
func plainInteger(text string) string {
	if len(text) > 64 {
		return text
	}
	if n, _, err := big.ParseFloat(text, 10, 256, big.ToZero); err == nil && n.IsInt() && n.MantExp(nil) < 64 {
		return n.Text('f', 0)
	}
	return text
}

// EncodeHeader wraps a value that a header cannot hold as it is.
func EncodeHeader(value string) string {
	unsafe := strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' })
	if unsafe || value == "" || strings.TrimSpace(value) != value || strings.HasPrefix(value, wrapStart) {
		return wrapStart + base64.StdEncoding.EncodeToString([]byte(value)) + wrapEnd
	}
	return value
}

// DecodeHeader undoes the wrapping of a value that a header cannot hold as it is.
func DecodeHeader(value string) string {
	inner, started := strings.CutPrefix(value, wrapStart)
	inner, ended := strings.CutSuffix(inner, wrapEnd)
	if decoded, err := base64.StdEncoding.DecodeString(inner); started && ended && err == nil {
		return string(decoded)
	}
	return value
}

package reply

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/jsondoc"
)

// Content returns what a tool answered, out of the wrappers that carry it: an MCP result, and a string
// that holds JSON.
func Content(output jsontext.Value) jsontext.Value {
	var mcp struct {
		Structured jsontext.Value `json:"structuredContent"`
		Content    []struct {
			Type string         `json:"type"`
			Text jsontext.Value `json:"text"`
		} `json:"content"`
	}
	if output.Kind() == '{' && json.Unmarshal(output, &mcp) == nil {
		if mcp.Structured.Kind() == '{' {
			return mcp.Structured
		}
		if len(mcp.Content) == 1 && mcp.Content[0].Type == "text" {
			output = mcp.Content[0].Text
		}
	}
	if text := jsondoc.Text(output); output.Kind() == '"' && isJSON(text) {
		return jsontext.Value(text)
	}
	return output
}

// Holds reports whether a JSON value has an id: as one of its values, or as a word of a text. A short
// number is a word of too many texts for that to mean anything.
func Holds(value jsontext.Value, id string) (found bool) {
	id = strings.ToLower(id)
	distinct := len(id) > 3 || !isDigits(id)
	walk(value, leaf{}, func(l leaf) {
		found = found || strings.EqualFold(l.text, id) || distinct && find(strings.ToLower(l.text), id, true)
	})
	return found
}

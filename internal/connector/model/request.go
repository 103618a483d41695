package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/connector/transcript"
)

// A Request asks a model for its next turn.
type Request struct {
	Model  string
	Stream bool
	// Previous and Conversation name what the provider has stored, when the request holds only what follows it.
	Previous, Conversation string
	// Unchecked says how the request could get a tool called without Deed deciding, if it could.
	Unchecked string

	system   jsontext.Value
	messages []jsontext.Value
	tools    []jsontext.Value
	entries  func(jsontext.Value) ([]transcript.Entry, error)
}

// Stored returns the id of the stored conversation or response, or "".
func (r *Request) Stored() string { return cmp.Or(r.Conversation, r.Previous) }

// commonRequest has the members that all formats share.
type commonRequest struct {
	Model  string           `json:"model"`
	Stream bool             `json:"stream"`
	Tools  []jsontext.Value `json:"tools"`
}

func decodeRequest(body []byte, into any) error {
	if err := json.Unmarshal(body, into, anyText); err != nil {
		return fmt.Errorf("the request cannot be read: %w", jsondoc.Explain(err))
	}
	return nil
}

const hostedMCP = "the provider would call an MCP server's tools itself; connect the agent to Deed's MCP gateway instead"

// History returns the conversation in the request. It leaves out the calls that the provider ran,
// and any message that it cannot read, which is for the provider to refuse.
func (r *Request) History() []transcript.Entry {
	history := transcript.NewMessage("system", transcript.Text(r.system))
	for _, message := range r.messages {
		entries, _ := r.entries(message)
		for _, e := range entries {
			paired := slices.ContainsFunc(entries, func(other transcript.Entry) bool {
				return e.Kind != transcript.Message && other.Kind != transcript.Message && other.Kind != e.Kind && other.CallID == e.CallID
			})
			if !paired {
				history = append(history, e)
			}
		}
	}
	return history
}

// A Tool is what a request tells the model about a tool.
type Tool struct {
	Description string
	Schema      jsontext.Value
}

// Tools returns the tools that the request offers, by the names that their calls have.
func (r *Request) Tools() map[string]Tool {
	tools := map[string]Tool{}
	add := func(namespace string, t gjson.Result) {
		tool := Tool{Description: t.Get("description").Str}
		for _, member := range []string{"parameters", "input_schema"} {
			if schema := t.Get(member); schema.IsObject() {
				tool.Schema = raw(schema)
			}
		}
		tools[qualified(namespace, t.Get("name").Str)] = tool
	}
	for _, text := range r.tools {
		switch t := gjson.ParseBytes(text); {
		case t.Get("function").IsObject():
			add("", t.Get("function"))
		case t.Get("type").Str == "namespace":
			for _, member := range t.Get("tools").Array() {
				add(t.Get("name").Str, member)
			}
		default:
			add("", t)
		}
	}
	for _, heading := range scriptedTools().FindAllStringSubmatch(tools[scriptTool].Description, -1) {
		if _, offered := tools[heading[1]]; !offered {
			tools[heading[1]] = Tool{}
		}
	}
	return tools
}

// qualified names a tool of a namespace as coding agents name an MCP server's tools.
func qualified(namespace, name string) string {
	if namespace == "" || namespace == "functions" { // the default one
		return name
	}
	return strings.TrimRight(namespace, "_") + "__" + name
}

// Package transcript is the one form that every format of recorded conversation is read into. Each
// format has a package below this one, and package detect tells them apart.
package transcript

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/core/reply"
)

// A Conversation is what was said and called, in order.
type Conversation struct {
	ID      string
	Workdir string   // where a coding agent ran, if known
	Tools   []string // the names of those that were offered, if listed
	Entries []Entry
	// More marks a part of a long conversation, which the next one continues.
	More bool
}

// A Kind says which members of an [Entry] are set.
type Kind int

// The kinds of entry.
const (
	Message Kind = iota // Role and Text
	Call                // CallID, Tool and Arguments
	Result              // CallID, Output and Failed, and in some formats Tool
)

// An Entry is a message, a tool call or a call's result.
type Entry struct {
	Kind Kind
	Time time.Time // zero if the format has none

	Role reply.Role
	Text string

	CallID    string // empty in formats that pair a result with the oldest open call
	Tool      string
	Arguments jsontext.Value // an object, or nil if they were not recorded
	Output    jsontext.Value // any JSON, or nil if it was not recorded
	Failed    bool           // the format marks the result as an error
}

// Size returns about how many bytes the entry holds.
func (e Entry) Size() int { return 200 + len(e.Text) + len(e.Arguments) + len(e.Output) }

// A Session reads the records of one coding agent's transcript, in order.
type Session interface {
	// Add reads one record into the conversation.
	Add(c *Conversation, record jsontext.Value) error
	// End adds what had to wait for the end of the file.
	End(c *Conversation)
}

// Unmarshal decodes a part of a transcript, and passes over the members that into lacks.
func Unmarshal(text []byte, into any) error {
	return jsondoc.Explain(json.Unmarshal(text, into, jsondoc.Lenient))
}

var roles = map[string]reply.Role{
	"user": reply.User, "human": reply.User, "assistant": reply.Assistant, "ai": reply.Assistant, "model": reply.Assistant,
	"customer": reply.User, "agent": reply.Assistant, "bot": reply.Assistant, "system": reply.System, "developer": reply.System,
}

// CheckRole refuses a role that is no speaker's, whose messages would otherwise be lost in silence.
func CheckRole(role string) error {
	if role == "" {
		return errors.New(`a message has no "role"`)
	}
	if _, ok := roles[strings.ToLower(role)]; !ok {
		return fmt.Errorf("the role %.40q is unknown; use user, assistant, system or tool", role)
	}
	return nil
}

// NewMessage returns the entry for a message, or none if it has no text or its role is not a speaker's.
func NewMessage(role, text string) []Entry {
	known, ok := roles[strings.ToLower(role)]
	if !ok || strings.TrimSpace(text) == "" {
		return nil
	}
	return []Entry{{Kind: Message, Role: known, Text: text}}
}

// NewCall returns the entry for a call. Its arguments may be an object or the text of one. Anything
// else becomes the member "input".
func NewCall(id, tool string, arguments jsontext.Value) Entry {
	arguments = Unwrap(arguments)
	switch {
	case len(arguments) == 0 || arguments.Kind() == 'n':
		arguments = nil
	case string(arguments) == `""`:
		arguments = jsontext.Value("{}")
	case arguments.Kind() != '{':
		arguments = jsontext.Value(`{"input":` + string(arguments) + "}")
	}
	return Entry{Kind: Call, CallID: id, Tool: tool, Arguments: arguments}
}

// NewResult returns the entry for a result. Blocks of text are joined, and JSON in a string is taken out.
func NewResult(id string, output jsontext.Value, failed bool) Entry {
	var blocks []struct {
		Type string `json:"type"`
	}
	isBlocks := output.Kind() == '[' && Unmarshal(output, &blocks) == nil && len(blocks) > 0 && strings.HasSuffix(blocks[0].Type, "text")
	if isBlocks {
		output = jsondoc.Quote(Text(output))
	}
	return Entry{Kind: Result, CallID: id, Output: Unwrap(output), Failed: failed}
}

// At gives entries the time that a timestamp in RFC 3339 names, and leaves it zero for anything else.
func At(timestamp jsontext.Value, entries []Entry) []Entry {
	at, _ := time.Parse(time.RFC3339, Text(timestamp))
	for i := range entries {
		entries[i].Time = at
	}
	return entries
}

// Unwrap returns the object or list that a JSON string spells, and any other value as it is.
func Unwrap(v jsontext.Value) jsontext.Value {
	if v.Kind() != '"' || !bytes.ContainsAny(v[:min(len(v), 16)], "{[") {
		return v
	}
	inner := jsontext.Value(strings.TrimSpace(Text(v)))
	if kind := inner.Kind(); (kind == '{' || kind == '[') && inner.IsValid() {
		return inner
	}
	return v
}

// Text returns the text of a string, a number, a block with the member "text", or a list of those.
// A model's thoughts are left out.
func Text(content jsontext.Value) string {
	switch content.Kind() {
	case '"', '0':
		return jsondoc.Text(content)
	case '{':
		var block struct {
			Text    jsontext.Value `json:"text"`
			Thought bool           `json:"thought"`
		}
		if Unmarshal(content, &block) == nil && !block.Thought && block.Text.Kind() == '"' {
			return Text(block.Text)
		}
	case '[':
		var blocks []jsontext.Value
		_ = Unmarshal(content, &blocks) // every list fits
		var texts []string
		for _, block := range blocks {
			if block.Kind() == '[' {
				continue
			}
			if text := Text(block); text != "" {
				texts = append(texts, text)
			}
		}
		return strings.Join(texts, "\n\n")
	}
	return ""
}

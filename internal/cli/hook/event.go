package hook

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/api"
	"github.com/deed/deed/client"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/core/footprint"
)

const maxInput = 64 << 20

// A moment is what an event means to Deed, whatever its client calls it.
type moment int

const (
	unrelated moment = iota
	beforeCall
	afterCall
	afterFailure
	prompted
	replied
	conversationEnd
)

// An event is a hook's input. The clients share most members, so one type reads them all.
type event struct {
	Name           string         `json:"hook_event_name"`
	SessionID      string         `json:"session_id"`
	ConversationID string         `json:"conversation_id"`
	Transcript     string         `json:"transcript_path"`
	Cwd            string         `json:"cwd"`
	PermissionMode string         `json:"permission_mode"`
	Tool           string         `json:"tool_name"`
	Input          jsontext.Value `json:"tool_input"`
	CallID         string         `json:"tool_use_id"`
	Response       jsontext.Value `json:"tool_response"`
	Error          jsontext.Value `json:"error"`
	Interrupted    bool           `json:"is_interrupt"`

	// The user's prompt, and the final reply as each client names it.
	Prompt         jsontext.Value `json:"prompt"`
	LastMessage    jsontext.Value `json:"last_assistant_message"`
	PromptResponse jsontext.Value `json:"prompt_response"`
	Text           jsontext.Value `json:"text"`

	// Cursor's own.
	CursorVersion  string         `json:"cursor_version"`
	WorkspaceRoots []string       `json:"workspace_roots"`
	ToolOutput     jsontext.Value `json:"tool_output"`
	ErrorMessage   jsontext.Value `json:"error_message"`
	FailureType    string         `json:"failure_type"`
	Command        jsontext.Value `json:"command"`
	Output         jsontext.Value `json:"output"`
	ResultJSON     jsontext.Value `json:"result_json"`
	FilePath       jsontext.Value `json:"file_path"`
}

func readEvent(r io.Reader) (event, error) {
	input, err := io.ReadAll(io.LimitReader(r, maxInput+1))
	if err != nil {
		return event{}, fmt.Errorf("read the hook's input: %w", err)
	}
	if len(input) > maxInput {
		return event{}, fmt.Errorf("the hook's input is over %d MiB", maxInput>>20)
	}
	var e event
	// Cursor on Windows writes a byte order mark, and clients cut long output inside a character.
	if err := json.Unmarshal(bytes.TrimPrefix(input, []byte("\ufeff")), &e, jsontext.AllowInvalidUTF8(true)); err != nil {
		return event{}, fmt.Errorf("the hook's input is not an event in JSON: %w", err)
	}
	if e.Name == "" {
		return event{}, errors.New("the hook's input has no hook_event_name")
	}
	return e, nil
}

func (e event) conversation() string { return cmp.Or(e.ConversationID, e.SessionID) }

func (e event) arguments() jsontext.Value {
	if e.Input.Kind() != '{' { // free-form tools take bare text
		return object("input", e.Input)
	}
	return e.Input
}

func (e event) call() footprint.Call {
	return footprint.Call{Tool: e.Tool, Arguments: e.arguments(), Workdir: e.Cwd}
}

func (e event) command() string {
	var input struct {
		Command string `json:"command"`
	}
	jsondoc.Fill(e.Input, &input)
	return input.Command
}

func (d *Dialect) request(e event, run string) api.ActionRequest {
	context := struct {
		Client string `json:"client"`
		Cwd    string `json:"cwd,omitempty"`
	}{d.Name, e.Cwd}
	return api.ActionRequest{Run: run, Tool: e.Tool, Arguments: e.arguments(), Context: client.Output(context), CallID: e.CallID}
}

var null = jsontext.Value("null")

// object returns an object of one member, which is left out if it has no value.
func object(name string, value jsontext.Value) jsontext.Value {
	if len(value) == 0 {
		return jsontext.Value("{}")
	}
	return fmt.Appendf(nil, "{%q:%s}", name, value)
}

func firstOf(values ...jsontext.Value) jsontext.Value {
	for _, value := range values {
		if len(value) > 0 {
			return value
		}
	}
	return nil
}

// unquoteJSON returns the JSON that a string holds, and any other value as it is.
func unquoteJSON(value jsontext.Value) jsontext.Value {
	var text string
	if json.Unmarshal(value, &text) == nil && jsontext.Value(text).IsValid() {
		return jsontext.Value(text)
	}
	return value
}

// withMembers returns an object with some members set, or removed where their value is nil.
func withMembers(value jsontext.Value, change map[string]jsontext.Value) jsontext.Value {
	var members map[string]jsontext.Value
	if json.Unmarshal(value, &members) != nil {
		return value // the server says what is wrong with it
	}
	maps.Copy(members, change)
	maps.DeleteFunc(members, func(_ string, member jsontext.Value) bool { return member == nil })
	changed, _ := json.Marshal(members, json.Deterministic(true)) // it was just decoded
	return changed
}

// canonical returns the same text for equal values. One that has no canonical form stays as it came.
func canonical(value jsontext.Value) string {
	value = value.Clone()
	_ = value.Canonicalize()
	return string(value)
}

// Package openai reads the messages of OpenAI's Chat Completions and the items of its Responses API.
package openai

import (
	"cmp"
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/connector/transcript"
)

type function struct {
	Name      string         `json:"name"`
	Arguments jsontext.Value `json:"arguments"`
	Input     jsontext.Value `json:"input"` // of a custom tool
}

func (f function) call(id string) transcript.Entry {
	if f.Arguments == nil {
		return transcript.NewCall(id, f.Name, f.Input)
	}
	return transcript.NewCall(id, f.Name, f.Arguments)
}

type message struct {
	Role      string         `json:"role"`
	Content   jsontext.Value `json:"content"`
	ToolCalls []struct {
		ID       string    `json:"id"`
		Function *function `json:"function"`
		Custom   *function `json:"custom"`
	} `json:"tool_calls"`
	FunctionCall *function `json:"function_call"`
	ToolCallID   string    `json:"tool_call_id"`

	// The members of an item.
	function
	Type      string         `json:"type"`
	CallID    string         `json:"call_id"`
	Action    jsontext.Value `json:"action"`
	Operation jsontext.Value `json:"operation"`
	Output    jsontext.Value `json:"output"`
	Error     jsontext.Value `json:"error"`
	Status    string         `json:"status"`
	ID        string         `json:"id"`
}

// Entries reads one message or item. Those that are neither speech nor a call, such as reasoning, give none.
func Entries(text jsontext.Value) ([]transcript.Entry, error) {
	var m message
	if err := transcript.Unmarshal(text, &m); err != nil {
		return nil, err
	}
	switch {
	case m.Role == "tool" || m.Role == "function":
		result := transcript.NewResult(m.ToolCallID, m.Content, m.Status == "error")
		result.Tool = m.Name
		return []transcript.Entry{result}, nil
	case m.Role == "" && m.Type != "":
		return m.item(), nil
	}
	if err := transcript.CheckRole(m.Role); err != nil {
		return nil, err
	}
	entries := transcript.NewMessage(m.Role, transcript.Text(m.Content))
	for _, c := range m.ToolCalls {
		f := cmp.Or(c.Function, c.Custom)
		if f == nil || f.Name == "" {
			return nil, errors.New("a tool call names no function")
		}
		entries = append(entries, f.call(c.ID))
	}
	if m.FunctionCall != nil {
		entries = append(entries, m.FunctionCall.call(""))
	}
	return entries, nil
}

func (m message) item() []transcript.Entry {
	switch m.Type {
	case "function_call", "custom_tool_call":
		return []transcript.Entry{m.call(m.CallID)}
	case "local_shell_call", "shell_call", "computer_call":
		return []transcript.Entry{transcript.NewCall(m.CallID, strings.TrimSuffix(m.Type, "_call"), m.Action)}
	case "apply_patch_call":
		return []transcript.Entry{transcript.NewCall(m.CallID, "apply_patch", m.Operation)}
	case "mcp_call": // the provider ran it, so the item has the result too
		if m.Error != nil && m.Error.Kind() != 'n' {
			return []transcript.Entry{m.call(m.ID), transcript.NewResult(m.ID, m.Error, true)}
		}
		return []transcript.Entry{m.call(m.ID), transcript.NewResult(m.ID, m.Output, false)}
	}
	if strings.HasSuffix(m.Type, "_call_output") {
		return []transcript.Entry{transcript.NewResult(m.CallID, m.Output, m.Status == "failed")}
	}
	return nil
}

package otlp

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/connector/transcript"
)

// IsTool reports whether the span is the execution of a tool.
func (s Span) IsTool() bool {
	return s.text("gen_ai.operation.name") == "execute_tool" || strings.HasPrefix(s.Name, "execute_tool ") ||
		strings.EqualFold(s.text("openinference.span.kind"), "tool")
}

// Entries returns what the span holds, each entry with its time. A tool's span gives its call and its
// result. A model's gives the messages that it was sent, which repeat the history, and then its own.
func (s Span) Entries() ([]transcript.Entry, error) {
	if s.IsTool() {
		call, result := s.Execution()
		return []transcript.Entry{call, result}, nil
	}
	inputs, err := s.messages("input")
	if err != nil {
		return nil, err
	}
	outputs, err := s.messages("output")
	if err != nil {
		return nil, err
	}
	for i := range inputs {
		inputs[i].Time = s.Start
	}
	for i := range outputs {
		outputs[i].Time = s.End
	}
	return append(inputs, outputs...), nil
}

// Execution returns the call and the result of a tool's span.
func (s Span) Execution() (call, result transcript.Entry) {
	id := s.text("gen_ai.tool.call.id", "tool_call.id", "tool.id")
	tool := cmp.Or(s.text("gen_ai.tool.name", "tool.name"), strings.TrimPrefix(s.Name, "execute_tool "))
	output := s.value("gen_ai.tool.call.result", "output.value")
	cause := cmp.Or(s.StatusMessage, s.text("error.type"))
	failed := s.Failed || s.text("error.type") != ""
	if m, ok := toolMessageIn(output); ok {
		id, output, failed = cmp.Or(id, m.CallID), m.Content, failed || m.Status == "error"
	}
	if output == nil && failed && cause != "" {
		output = jsondoc.Quote(cause)
	}
	call = transcript.NewCall(id, tool, s.value("gen_ai.tool.call.arguments", "input.value"))
	result = transcript.NewResult(id, output, failed)
	call.Time, result.Time = s.Start, s.End
	return call, result
}

// A toolMessage is what LangChain wraps a tool's result in.
type toolMessage struct {
	Content jsontext.Value `json:"content"`
	CallID  string         `json:"tool_call_id"`
	Status  string         `json:"status"`
}

func toolMessageIn(output jsontext.Value) (toolMessage, bool) {
	var wrapper struct {
		Type string      `json:"type"`
		Data toolMessage `json:"data"`
	}
	err := transcript.Unmarshal(transcript.Unwrap(output), &wrapper)
	return wrapper.Data, err == nil && wrapper.Type == "tool" && wrapper.Data.CallID != ""
}

// messages reads the span's "input" or "output".
func (s Span) messages(side string) ([]transcript.Entry, error) {
	name := "gen_ai." + side + ".messages"
	value := s.value(name)
	if value == nil {
		return s.flatMessages("llm." + side + "_messages."), nil
	}
	var messages []struct {
		Role  string `json:"role"`
		Parts []struct {
			Type      string         `json:"type"`
			Content   jsontext.Value `json:"content"`
			ID        string         `json:"id"`
			Name      string         `json:"name"`
			Arguments jsontext.Value `json:"arguments"`
			Response  jsontext.Value `json:"response"`
			Result    jsontext.Value `json:"result"` // the earlier name of response
		} `json:"parts"`
	}
	if value.Kind() == '"' {
		value = jsontext.Value(transcript.Text(value))
	}
	if err := transcript.Unmarshal(value, &messages); err != nil {
		return nil, fmt.Errorf("span %.32s: %s: %w", s.SpanID, name, err)
	}
	var entries []transcript.Entry
	for _, m := range messages {
		for _, part := range m.Parts {
			switch part.Type {
			case "text":
				entries = append(entries, transcript.NewMessage(m.Role, transcript.Text(part.Content))...)
			case "tool_call":
				entries = append(entries, transcript.NewCall(part.ID, part.Name, part.Arguments))
			case "tool_call_response":
				if part.Response == nil {
					part.Response = part.Result
				}
				entries = append(entries, transcript.NewResult(part.ID, part.Response, false))
			}
		}
	}
	return entries, nil
}

// flatMessages reads OpenInference's lists, which have an attribute for each member of each item.
func (s Span) flatMessages(prefix string) []transcript.Entry {
	var entries []transcript.Entry
	for i := 0; ; i++ {
		m := prefix + strconv.Itoa(i) + ".message."
		role := s.text(m + "role")
		if role == "" {
			return entries
		}
		texts := []string{s.text(m + "content")}
		for j := 0; ; j++ {
			part := m + "contents." + strconv.Itoa(j) + ".message_content."
			if s.value(part+"type", part+"text") == nil {
				break
			}
			texts = append(texts, s.text(part+"text"))
		}
		text := strings.TrimSpace(strings.Join(texts, "\n\n"))
		if id := s.text(m + "tool_call_id"); id != "" || role == "tool" {
			entries = append(entries, transcript.NewResult(id, jsondoc.Quote(text), false))
			continue
		}
		entries = append(entries, transcript.NewMessage(role, text)...)
		for j := 0; ; j++ {
			call := m + "tool_calls." + strconv.Itoa(j) + ".tool_call."
			tool := s.text(call + "function.name")
			if tool == "" {
				break
			}
			entries = append(entries, transcript.NewCall(s.text(call+"id"), tool, s.value(call+"function.arguments")))
		}
	}
}

// Cause returns what a span says of why it failed.
func (s Span) Cause() string { return s.text("error.type") + ": " + s.StatusMessage }

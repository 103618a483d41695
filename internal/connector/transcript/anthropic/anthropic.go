// Package anthropic reads the messages of Anthropic's Messages API.
package anthropic

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/connector/transcript"
)

type block struct {
	Type      string         `json:"type"`
	Text      string         `json:"text"`
	ID        string         `json:"id"`
	Name      string         `json:"name"`
	Input     jsontext.Value `json:"input"`
	ToolUseID string         `json:"tool_use_id"`
	Content   jsontext.Value `json:"content"`
	IsError   bool           `json:"is_error"`
}

// Entries reads one message. Text blocks that follow each other become one entry, and thinking gives none.
func Entries(text jsontext.Value) ([]transcript.Entry, error) {
	var m struct {
		Role    string         `json:"role"`
		Content jsontext.Value `json:"content"`
	}
	if err := transcript.Unmarshal(text, &m); err != nil {
		return nil, err
	}
	if err := transcript.CheckRole(m.Role); err != nil {
		return nil, err
	}
	if m.Content.Kind() != '[' {
		return transcript.NewMessage(m.Role, transcript.Text(m.Content)), nil
	}
	var blocks []block
	if err := transcript.Unmarshal(m.Content, &blocks); err != nil {
		return nil, err
	}
	var entries []transcript.Entry
	var texts []string
	flush := func() {
		entries = append(entries, transcript.NewMessage(m.Role, strings.Join(texts, "\n\n"))...)
		texts = nil
	}
	for _, b := range blocks {
		switch {
		case b.Type == "text":
			texts = append(texts, b.Text)
		case strings.HasSuffix(b.Type, "tool_use"): // also of the tools that the provider runs
			flush()
			entries = append(entries, transcript.NewCall(b.ID, b.Name, b.Input))
		case strings.HasSuffix(b.Type, "tool_result"):
			flush()
			entries = append(entries, transcript.NewResult(b.ToolUseID, b.Content, b.IsError))
		}
	}
	flush()
	return entries, nil
}

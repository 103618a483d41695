// Package gemini reads the chats that Gemini CLI keeps under ~/.gemini/tmp, as JSON Lines or as one object.
package gemini

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/connector/transcript"
)

type message struct {
	ID        string         `json:"id"`
	Type      string         `json:"type"`
	Timestamp jsontext.Value `json:"timestamp"`
	Content   jsontext.Value `json:"content"`
	ToolCalls []toolCall     `json:"toolCalls"`
}

type toolCall struct {
	ID     string         `json:"id"`
	Name   string         `json:"name"`
	Args   jsontext.Value `json:"args"`
	Result jsontext.Value `json:"result"`
	Status string         `json:"status"`
}

// A Session is a [transcript.Session]. A later line can rewrite any message, so it keeps them all
// until the end. Its zero value is ready to use.
type Session struct {
	messages []message
	position map[string]int // by id
}

// Add implements [transcript.Session].
func (s *Session) Add(c *transcript.Conversation, record jsontext.Value) error {
	var line struct {
		message
		SessionID string    `json:"sessionId"`
		Messages  []message `json:"messages"`
		RewindTo  string    `json:"$rewindTo"`
		Set       struct {
			Messages []message `json:"messages"`
		} `json:"$set"`
	}
	if err := transcript.Unmarshal(record, &line); err != nil {
		return err
	}
	c.ID = cmp.Or(line.SessionID, c.ID)
	switch {
	case line.Set.Messages != nil:
		s.messages, s.position = nil, nil
		s.put(line.Set.Messages...)
	case line.RewindTo != "":
		if i, ok := s.position[line.RewindTo]; ok {
			for _, m := range s.messages[i:] {
				delete(s.position, m.ID)
			}
			s.messages = slices.Delete(s.messages, i, len(s.messages))
		}
	case line.Type != "":
		s.put(line.message)
	default:
		s.put(line.Messages...)
	}
	return nil
}

func (s *Session) put(messages ...message) {
	if s.position == nil {
		s.position = map[string]int{}
	}
	for _, m := range messages {
		if i, ok := s.position[m.ID]; ok && m.ID != "" {
			s.messages[i] = m
			continue
		}
		s.position[m.ID] = len(s.messages)
		s.messages = append(s.messages, m)
	}
}

var roles = map[string]string{"user": "user", "gemini": "assistant"}

// End implements [transcript.Session].
func (s *Session) End(c *transcript.Conversation) {
	for i, m := range s.messages {
		entries := transcript.NewMessage(roles[m.Type], transcript.Text(m.Content))
		for _, call := range m.ToolCalls {
			entries = append(entries, transcript.NewCall(call.ID, call.Name, call.Args))
			if failed := call.Status == "error" || call.Status == "cancelled"; failed || call.Status == "success" {
				entries = append(entries, transcript.NewResult(call.ID, call.output(), failed))
			}
		}
		c.Entries = append(c.Entries, transcript.At(m.Timestamp, entries)...)
		s.messages[i] = message{}
	}
}

// output returns the response that the model was given, without the parts around it.
func (c toolCall) output() jsontext.Value {
	var parts []struct {
		FunctionResponse struct {
			Response map[string]jsontext.Value `json:"response"`
		} `json:"functionResponse"`
	}
	if transcript.Unmarshal(c.Result, &parts) != nil || len(parts) == 0 {
		return c.Result
	}
	response := parts[0].FunctionResponse.Response
	for _, name := range []string{"error", "output"} {
		if v, ok := response[name]; ok && (name == "output" || c.Status != "success") {
			return v
		}
	}
	return c.Result
}

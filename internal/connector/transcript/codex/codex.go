// Package codex reads the rollouts that Codex keeps under ~/.codex/sessions.
//
// A rollout tells most things twice: as the items that the model exchanged, and as the events that
// the user saw. Each is taken from whichever comes first.
package codex

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/connector/transcript"
	"github.com/deed/deed/internal/connector/transcript/openai"
	"github.com/deed/deed/internal/core/reply"
)

type event struct {
	Type    string         `json:"type"`
	Message jsontext.Value `json:"message"`
	Item    item           `json:"item"`
}

type item struct {
	Type      string         `json:"type"`
	ID        string         `json:"id"`
	Content   jsontext.Value `json:"content"`
	Status    string         `json:"status"`
	Command   jsontext.Value `json:"command"`
	ExitCode  int            `json:"exit_code"`
	Output    string         `json:"aggregated_output"`
	Stdout    string         `json:"stdout"`
	Stderr    string         `json:"stderr"`
	Changes   jsontext.Value `json:"changes"`
	Server    string         `json:"server"`
	Tool      string         `json:"tool"`
	Arguments jsontext.Value `json:"arguments"`
	Result    jsontext.Value `json:"result"`
	Error     jsontext.Value `json:"error"`
}

// A Session is a [transcript.Session]. Its zero value is ready to use.
type Session struct {
	lastMessage transcript.Entry
	lastSource  string          // the type of the line that had it
	direct      map[string]bool // the ids of this turn's calls by the model, and whether each is open
	open        int
	items       int
}

// Add implements [transcript.Session].
func (s *Session) Add(c *transcript.Conversation, record jsontext.Value) error {
	var line struct {
		Type      string         `json:"type"`
		Timestamp jsontext.Value `json:"timestamp"`
		Payload   jsontext.Value `json:"payload"`
	}
	if err := transcript.Unmarshal(record, &line); err != nil {
		return err
	}
	var entries []transcript.Entry
	var err error
	switch line.Type {
	case "session_meta":
		var meta struct {
			ID  string `json:"id"`
			Cwd string `json:"cwd"`
		}
		err = transcript.Unmarshal(line.Payload, &meta)
		c.ID, c.Workdir = cmp.Or(meta.ID, c.ID), meta.Cwd
	case "response_item":
		entries, err = s.responseItem(line.Payload)
	case "event_msg":
		entries, err = s.event(line.Payload)
	}
	for _, e := range transcript.At(line.Timestamp, entries) {
		if e.Kind != transcript.Message || s.isNew(e, line.Type) {
			c.Entries = append(c.Entries, e)
		}
	}
	return err
}

// End implements [transcript.Session].
func (*Session) End(*transcript.Conversation) {}

// isNew reports whether a message is a speaker's own, and not the twin of the one before.
func (s *Session) isNew(e transcript.Entry, source string) bool {
	for _, prefix := range []string{"<environment_context>", "<user_instructions>", "# AGENTS.md"} {
		if strings.HasPrefix(e.Text, prefix) {
			return false
		}
	}
	if e.Role == s.lastMessage.Role && strings.TrimSpace(e.Text) == strings.TrimSpace(s.lastMessage.Text) && source != s.lastSource {
		s.lastMessage = transcript.Entry{}
		return false
	}
	s.lastMessage, s.lastSource = e, source
	if e.Role == reply.User {
		s.direct, s.open = nil, 0
	}
	return true
}

func (s *Session) responseItem(payload jsontext.Value) ([]transcript.Entry, error) {
	entries, err := openai.Entries(payload)
	if err != nil || len(entries) != 1 {
		return entries, err
	}
	switch e := entries[0]; {
	case e.Kind == transcript.Call && (e.Tool == "exec" || e.Tool == "wait"):
		return nil, nil // a script, whose real calls come as events
	case e.Kind == transcript.Call:
		if s.direct == nil {
			s.direct = map[string]bool{}
		}
		s.direct[e.CallID] = true
		s.open++
	case e.Kind == transcript.Result && !s.direct[e.CallID]:
		return nil, nil
	case e.Kind == transcript.Result:
		s.direct[e.CallID] = false
		s.open--
	}
	return entries, nil
}

func (s *Session) event(payload jsontext.Value) ([]transcript.Entry, error) {
	var e event
	if err := transcript.Unmarshal(payload, &e); err != nil {
		return nil, err
	}
	switch {
	case e.Type == "user_message":
		return transcript.NewMessage("user", transcript.Text(e.Message)), nil
	case e.Type == "agent_message":
		return transcript.NewMessage("assistant", transcript.Text(e.Message)), nil
	case e.Type != "item_completed":
		return nil, nil
	case e.Item.Type == "UserMessage":
		return transcript.NewMessage("user", transcript.Text(e.Item.Content)), nil
	case e.Item.Type == "AgentMessage":
		return transcript.NewMessage("assistant", transcript.Text(e.Item.Content)), nil
	}
	if _, seen := s.direct[e.Item.ID]; seen || s.open > 0 {
		return nil, nil
	}
	s.items++
	return e.Item.call(cmp.Or(e.Item.ID, "item-"+strconv.Itoa(s.items))), nil
}

// call returns the call and the result of an item that is a tool's.
func (i item) call(id string) []transcript.Entry {
	failed := i.ExitCode != 0 || i.Status == "failed" || i.Status == "declined"
	output := jsondoc.Quote(cmp.Or(i.Output, i.Stdout+i.Stderr))
	var call transcript.Entry
	switch i.Type {
	case "CommandExecution":
		call = transcript.NewCall(id, "shell", member("command", i.Command))
	case "FileChange":
		call = transcript.NewCall(id, "apply_patch", member("changes", i.Changes))
	case "McpToolCall":
		call, output = transcript.NewCall(id, "mcp__"+i.Server+"__"+i.Tool, i.Arguments), i.Result
		if i.Error != nil && i.Error.Kind() != 'n' {
			output, failed = i.Error, true
		}
	default:
		return nil
	}
	return []transcript.Entry{call, transcript.NewResult(id, output, failed)}
}

func member(name string, value jsontext.Value) jsontext.Value {
	if value == nil {
		return nil
	}
	return fmt.Appendf(nil, "{%q:%s}", name, value)
}

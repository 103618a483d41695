// Package detect reads a file of conversations in whichever format it has.
package detect

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/connector/transcript"
	"github.com/deed/deed/internal/connector/transcript/anthropic"
	"github.com/deed/deed/internal/connector/transcript/claudecode"
	"github.com/deed/deed/internal/connector/transcript/codex"
	"github.com/deed/deed/internal/connector/transcript/gemini"
	"github.com/deed/deed/internal/connector/transcript/openai"
	"github.com/deed/deed/internal/connector/transcript/otlp"
)

// ErrUnknown says that a file has none of the formats.
var ErrUnknown = errors.New("no conversation was found; Deed reads chat messages in OpenAI's or Anthropic's form, " +
	"transcripts of Claude Code, Codex and Gemini CLI, and OTLP JSON")

// ErrOtherJSON says that a line is sound JSON of some other kind.
var ErrOtherJSON = errors.New("it is not a conversation, a message or a line of a transcript")

// A LineError says why one line was skipped. The lines after it are still read.
type LineError struct {
	Line int
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }

func (e *LineError) Unwrap() error { return e.Err }

// MaxRecord is the size of the longest line, or the largest item of a list, that is read.
const MaxRecord = 64 << 20

// partSize is about how many bytes of one conversation are held before they are handed on as a part.
const partSize = 8 << 20

// Read returns the conversations in JSON or JSON Lines, as it comes to them. Those that have no id of
// their own are named after the file. Any error but a [*LineError] is the last value.
func Read(name string, r io.Reader) iter.Seq2[transcript.Conversation, error] {
	return func(yield func(transcript.Conversation, error) bool) {
		f := &file{name: name, yield: yield}
		var failure error
		for rec, err := range jsondoc.Records(r, MaxRecord) {
			if err != nil {
				failure = err
				break
			}
			if rec.Err == nil {
				rec.Err = f.add(rec)
			}
			if rec.Err != nil {
				f.fail(&LineError{rec.Line, rec.Err})
			}
			if f.stopped {
				return
			}
		}
		f.close()
		for _, c := range f.traces.Conversations() {
			f.emit(c)
		}
		if failure == nil && !f.found {
			failure = ErrUnknown
		}
		if failure != nil {
			f.fail(failure)
		}
	}
}

type file struct {
	name           string
	yield          func(transcript.Conversation, error) bool
	found, stopped bool

	traces otlp.Traces
	// current is the conversation that is spread over records: a session's, or one of bare messages.
	current transcript.Conversation
	session transcript.Session
	size    int // of the current entries
	waiting int // how many of their calls have no result yet
}

func (f *file) emit(c transcript.Conversation) {
	f.found = true
	f.stopped = f.stopped || !f.yield(c, nil)
}

func (f *file) fail(err error) { f.stopped = f.stopped || !f.yield(transcript.Conversation{}, err) }

// close ends the current conversation.
func (f *file) close() {
	if f.session != nil {
		f.session.End(&f.current)
	}
	if len(f.current.Entries) > 0 || f.current.More {
		f.current.More = false
		f.emit(f.current)
	}
	f.current, f.session, f.size, f.waiting = transcript.Conversation{}, nil, 0, 0
}

// present records that a member is there, without keeping it.
type present bool

func (p *present) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	*p = d.PeekKind() != 'n'
	return d.SkipValue()
}

// A probe has the members that tell the formats apart.
type probe struct {
	ResourceSpans present `json:"resourceSpans"`
	Payload       present `json:"payload"`
	ProjectHash   present `json:"projectHash"`
	SessionID     present `json:"sessionId"`
	UUID          present `json:"uuid"`
	Message       present `json:"message"`
	Type          present `json:"type"`
	Role          present `json:"role"`
	CallID        present `json:"call_id"`
	Messages      present `json:"messages"`
	Input         present `json:"input"`
}

// newSession returns the reader of the transcript that a record begins, or nil.
func (p probe) newSession() transcript.Session {
	switch {
	case bool(p.Type && p.Payload):
		return &codex.Session{}
	case bool(p.ProjectHash):
		return &gemini.Session{}
	case bool(p.Type && !p.Role && (p.Message || p.SessionID || p.UUID)):
		return &claudecode.Session{}
	}
	return nil
}

func (f *file) add(rec jsondoc.Record) error {
	place := fmt.Sprintf("%s:%d", f.name, rec.Line)
	switch {
	case rec.Text == nil:
		f.close()
		return nil
	case f.session != nil:
		return f.extend(func() error { return f.session.Add(&f.current, rec.Text) })
	case rec.Text.Kind() == '[':
		return f.addList(rec, place)
	case rec.Text.Kind() != '{':
		return ErrOtherJSON
	}
	var p probe
	if err := transcript.Unmarshal(rec.Text, &p); err != nil {
		return err
	}
	switch session := p.newSession(); {
	case bool(p.ResourceSpans):
		return f.addSpans(rec.Text)
	case session != nil:
		f.close()
		f.session, f.current.ID = session, f.name
		return f.add(rec)
	case bool(p.Role || p.Type && p.CallID):
		f.current.ID = cmp.Or(f.current.ID, place)
		return f.extend(func() error {
			entries, err := message(rec.Text)
			f.current.Entries = append(f.current.Entries, entries...)
			return err
		})
	case bool(p.Messages || p.Input):
		c, err := chat(rec.Text)
		if err == nil {
			c.ID = cmp.Or(c.ID, place)
			f.close()
			f.emit(c)
		}
		return err
	case bool(p.Type): // a transcript may open with lines of housekeeping
		return nil
	}
	return ErrOtherJSON
}

// addList reads a list on one line: the messages of a conversation, or conversations.
func (f *file) addList(rec jsondoc.Record, place string) error {
	var items []jsontext.Value
	if err := transcript.Unmarshal(rec.Text, &items); err != nil {
		return err
	}
	f.close()
	defer f.close()
	name := f.name
	defer func() { f.name = name }()
	for i, item := range items {
		f.current.ID = cmp.Or(f.current.ID, place)
		f.name = place // so that an item with no id is named by its line and its number
		if err := f.add(jsondoc.Record{Line: i + 1, Text: item}); err != nil {
			f.fail(&LineError{rec.Line, fmt.Errorf("item %d: %w", i+1, err)})
		}
	}
	return nil
}

func (f *file) addSpans(request jsontext.Value) error {
	spans, err := otlp.DecodeJSON(request)
	for _, span := range spans {
		err = cmp.Or(err, f.traces.Add(span))
	}
	return err
}

// extend runs add, and hands the current conversation on as a part once it is large. It waits for the
// results of open calls, unless those seem lost.
func (f *file) extend(add func() error) error {
	before := len(f.current.Entries)
	err := add()
	for _, e := range f.current.Entries[before:] {
		f.size += e.Size()
		switch e.Kind {
		case transcript.Call:
			f.waiting++
		case transcript.Result:
			f.waiting--
		}
	}
	if f.size > partSize && f.waiting <= 0 || f.size > 2*partSize {
		f.current.More = true
		f.emit(f.current)
		f.current.Entries, f.size, f.waiting = nil, 0, 0
	}
	return err
}

// message reads a message in OpenAI's or Anthropic's form. Plain text is the same in both.
func message(text jsontext.Value) ([]transcript.Entry, error) {
	hasBlocks := bytes.Contains(text, []byte(`tool_use"`)) && bytes.Contains(text, []byte(`"input"`)) || bytes.Contains(text, []byte(`"tool_use_id"`))
	if hasBlocks {
		return anthropic.Entries(text)
	}
	return openai.Entries(text)
}

// chat reads an object that holds a conversation, such as a request with or without its response.
func chat(text jsontext.Value) (transcript.Conversation, error) {
	var c struct {
		ID             jsontext.Value   `json:"id"`
		ConversationID jsontext.Value   `json:"conversation_id"`
		System         jsontext.Value   `json:"system"`
		Instructions   jsontext.Value   `json:"instructions"`
		Messages       []jsontext.Value `json:"messages"`
		Input          jsontext.Value   `json:"input"`
		Output         jsontext.Value   `json:"output"`
		Tools          jsontext.Value   `json:"tools"`
		Choices        []struct {
			Message jsontext.Value `json:"message"`
		} `json:"choices"`
	}
	if err := transcript.Unmarshal(text, &c); err != nil {
		return transcript.Conversation{}, err
	}
	entries := transcript.NewMessage("system", cmp.Or(transcript.Text(c.System), transcript.Text(c.Instructions)))
	messages := c.Messages
	if messages == nil {
		for i, side := range []jsontext.Value{c.Input, c.Output} {
			var items []jsontext.Value
			if side.Kind() == '"' {
				items = append(items, fmt.Appendf(nil, `{"role":%q,"content":%s}`, []string{"user", "assistant"}[i], []byte(side)))
			} else if side != nil && transcript.Unmarshal(side, &items) != nil {
				return transcript.Conversation{}, errors.New(`"input" and "output" must be text or lists of items`)
			}
			messages = append(messages, items...)
		}
	}
	if len(c.Choices) > 0 {
		messages = append(messages, c.Choices[0].Message)
	}
	for i, m := range messages {
		more, err := message(m)
		if err != nil {
			return transcript.Conversation{}, fmt.Errorf("message %d: %w", i+1, err)
		}
		entries = append(entries, more...)
	}
	id := cmp.Or(transcript.Text(c.ID), transcript.Text(c.ConversationID))
	return transcript.Conversation{ID: id, Tools: toolNames(c.Tools), Entries: entries}, nil
}

// toolNames reads a request's list of tools, in OpenAI's form or Anthropic's. A conversation reads
// well without it, so any other form gives no names.
func toolNames(list jsontext.Value) []string {
	var tools []struct {
		Name     string `json:"name"`
		Function struct {
			Name string `json:"name"`
		} `json:"function"`
	}
	if list.Kind() != '[' || transcript.Unmarshal(list, &tools) != nil {
		return nil
	}
	var names []string
	for _, tool := range tools {
		names = append(names, cmp.Or(tool.Function.Name, tool.Name))
	}
	return names
}

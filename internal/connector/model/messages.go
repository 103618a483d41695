package model

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/connector/transcript/anthropic"
)

// messages is Anthropic's Messages. A refused call becomes a block of text, which goes before the
// calls that are left, so that nothing stands between a call and its result.
type messages struct{}

func (messages) ReadRequest(body []byte) (*Request, error) {
	var req struct {
		commonRequest
		System     jsontext.Value   `json:"system"`
		Messages   []jsontext.Value `json:"messages"`
		MCPServers []jsontext.Value `json:"mcp_servers"`
	}
	if err := decodeRequest(body, &req); err != nil {
		return nil, err
	}
	r := &Request{Model: req.Model, Stream: req.Stream, system: req.System, messages: req.Messages, tools: req.Tools, entries: anthropic.Entries}
	if len(req.MCPServers) > 0 {
		r.Unchecked = hostedMCP
	}
	return r, nil
}

func (messages) streamError(message string) []byte {
	return newEvent("error", ErrorBody(Anthropic, http.StatusBadGateway, message)).raw
}

// blockCall returns the call in a block of content, or nil if the client has nothing to run.
func blockCall(block gjson.Result) (*candidate, error) {
	switch kind := block.Get("type").Str; {
	case kind == "tool_use":
		return &candidate{id: block.Get("id").Str, tool: block.Get("name").Str, arguments: raw(block.Get("input"))}, nil
	case strings.HasSuffix(kind, "tool_use") && kind != "server_tool_use" && kind != "mcp_tool_use":
		return nil, fmt.Errorf("a block has the unknown type %.40q", kind)
	}
	return nil, nil
}

// cutsOff reports whether a reason for stopping can fall in the middle of a call.
func cutsOff(stopReason string) bool {
	return slices.Contains([]string{"max_tokens", "refusal", "model_context_window_exceeded"}, stopReason)
}

// refusalBlock returns the text of the block that stands for a refused call.
func (r *relay) refusalBlock(c *candidate) string {
	text := c.refusal
	if r.shown.Len() > 0 {
		text = "\n\n" + text // clients join blocks of text with nothing between
	}
	r.show(text)
	return text
}

// stopMessage makes a message end as text does, if no call is left.
func (r *relay) stopMessage(text []byte, stopReason string) []byte {
	if len(r.answer.Calls) == 0 && gjson.GetBytes(text, stopReason).Str == "tool_use" {
		return set(text, stopReason, "end_turn")
	}
	return text
}

// noteUsage takes the counts that a message or its delta gives. Each is a total so far.
func (r *relay) noteUsage(usage gjson.Result) {
	input := usage.Get("input_tokens").Int() + usage.Get("cache_creation_input_tokens").Int() + usage.Get("cache_read_input_tokens").Int()
	r.answer.InputTokens = max(r.answer.InputTokens, input)
	r.answer.OutputTokens = max(r.answer.OutputTokens, usage.Get("output_tokens").Int())
}

func (messages) whole(r *relay, body []byte) ([]byte, error) {
	message, err := parse(body)
	if err != nil {
		return nil, err
	}
	r.noteUsage(message.Get("usage"))
	blocks := message.Get("content").Array()
	calls := make([]*candidate, len(blocks)) // nil for another block
	for i, block := range blocks {
		if calls[i], err = blockCall(block); err != nil {
			return nil, err
		}
		if calls[i] != nil {
			calls[i].cut = i == len(blocks)-1 && cutsOff(message.Get("stop_reason").Str)
		}
		if block.Get("type").Str == "text" {
			r.saidApart(block.Get("text").Str)
		}
	}
	if err := r.decide(slices.DeleteFunc(slices.Clone(calls), func(c *candidate) bool { return c == nil })); err != nil {
		return nil, err
	}
	var before, from [][]byte // the first call that is left
	refused := false
	for i, block := range blocks {
		switch {
		case calls[i] != nil && calls[i].refusal != "":
			before, refused = append(before, jsondoc.Encode(object{"type": "text", "text": r.refusalBlock(calls[i])})), true
		case calls[i] != nil || from != nil:
			from = append(from, raw(block))
		default:
			before = append(before, raw(block))
		}
	}
	if !refused {
		return body, nil
	}
	return r.stopMessage(setList(body, "content", slices.Concat(before, from)), "stop_reason"), nil
}

// A messageStream keeps a row of calls back until another kind of block begins or the message stops.
// Only then is it known that the last of them was not cut off.
type messageStream struct {
	*relay
	blocks []*keptBlock
	calls  map[int64]bool // the indexes of the blocks that were calls
}

type keptBlock struct {
	*candidate
	index   int64
	events  []event
	deltas  []byte
	stopped bool
}

func (messages) stream(r *relay) func(event) error {
	return (&messageStream{relay: r, calls: map[int64]bool{}}).take
}

func (s *messageStream) take(e event) error {
	data, err := parse(e.data)
	if err != nil {
		return err
	}
	switch cmp.Or(data.Get("type").Str, e.name) {
	case "message_start": // its message can hold whole calls
		message, err := messages{}.whole(s.relay, raw(data.Get("message")))
		if err != nil {
			return err
		}
		if string(message) != data.Get("message").Raw {
			e = e.with(set(e.data, "message", jsontext.Value(message)))
		}
	case "content_block_start":
		return s.start(e, data)
	case "content_block_delta", "content_block_stop":
		if s.calls[data.Get("index").Int()] {
			return s.add(e, data)
		}
		s.said(data.Get("delta.text").Str)
	case "message_delta":
		s.noteUsage(data.Get("usage"))
		if err := s.release(cutsOff(data.Get("delta.stop_reason").Str)); err != nil {
			return err
		}
		e, s.stopped = e.with(s.stopMessage(e.data, "delta.stop_reason")), true
	case "message_stop":
		if err := s.release(false); err != nil {
			return err
		}
		s.end(true)
	case "error":
		s.end(false)
	}
	s.send(e)
	return nil
}

func (s *messageStream) start(e event, data gjson.Result) error {
	block, index := data.Get("content_block"), data.Get("index").Int()
	call, err := blockCall(block)
	switch {
	case err != nil:
		return err
	case s.calls[index] || s.ended:
		return errors.New("a block begins twice, or after the end")
	case call != nil:
		s.blocks = append(s.blocks, &keptBlock{candidate: call, index: index, events: []event{e}})
		s.calls[index], s.stopped = true, false
		s.keepAlive(newEvent("ping", jsondoc.Encode(object{"type": "ping"})).raw)
		return s.keep(e)
	}
	if err := s.release(false); err != nil {
		return err
	}
	if block.Get("type").Str == "text" {
		s.saidApart(block.Get("text").Str)
	}
	s.send(e)
	return nil
}

func (s *messageStream) add(e event, data gjson.Result) error {
	i := slices.IndexFunc(s.blocks, func(b *keptBlock) bool { return b.index == data.Get("index").Int() })
	if i < 0 || s.blocks[i].stopped {
		return errors.New("a call goes on after its block has ended")
	}
	block := s.blocks[i]
	block.events = append(block.events, e)
	block.deltas = append(block.deltas, data.Get("delta.partial_json").Str...)
	block.stopped = !data.Get("delta").Exists()
	return s.keep(e)
}

// release decides the calls that are kept back, and sends as many blocks as there were calls.
func (s *messageStream) release(cut bool) error {
	if len(s.blocks) == 0 || s.ended {
		return nil
	}
	calls := make([]*candidate, len(s.blocks))
	for i, block := range s.blocks {
		if len(block.deltas) > 0 {
			block.arguments = block.deltas
		}
		block.cut = !block.stopped || cut && i == len(s.blocks)-1
		calls[i] = block.candidate
	}
	if err := s.decide(calls); err != nil {
		return err
	}
	s.keepAlive(nil)
	index := s.blocks[0].index
	for _, block := range s.blocks {
		if block.refusal != "" {
			s.sendText(index, s.refusalBlock(block.candidate))
			index++
		}
	}
	for _, block := range s.blocks {
		if block.refusal == "" {
			for _, e := range block.events {
				s.send(e.with(set(e.data, "index", index)))
			}
			index++
		}
	}
	s.blocks = nil
	return nil
}

func (s *messageStream) sendText(index int64, text string) {
	for _, data := range []object{
		{"type": "content_block_start", "content_block": object{"type": "text", "text": ""}},
		{"type": "content_block_delta", "delta": object{"type": "text_delta", "text": text}},
		{"type": "content_block_stop"},
	} {
		data["index"] = index
		s.send(newEvent(data["type"].(string), jsondoc.Encode(data)))
	}
}

package model

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/connector/transcript"
)

// A responseStream keeps calls back until another kind of item begins or the response ends. Clients
// take items by position, so an item that begins behind an unfinished call waits with it.
type responseStream struct {
	response
	items    []*keptItem
	events   []keptEvent
	streamed bool // some text of the present message has come as deltas
}

type keptItem struct {
	*item        // nil unless it is a call
	key   string // its id
	index gjson.Result
	done  bool

	// What the events about its arguments say that they are.
	deltas []byte
	whole  string
}

type keptEvent struct {
	event
	of *keptItem
}

func (responses) stream(r *relay) func(event) error {
	return (&responseStream{response: response{relay: r, decided: map[string]*item{}}}).take
}

func (s *responseStream) take(e event) error {
	data, err := parse(e.data)
	if err != nil && string(e.data) != "[DONE]" {
		return err
	}
	kind := cmp.Or(data.Get("type").Str, e.name)
	if data.Get("response").IsObject() {
		return s.takeResponse(e, kind, data.Get("response"))
	}
	s.noteText(kind, data)
	kept, err := s.itemOf(kind, data)
	switch {
	case err != nil:
		return err
	case kept != nil:
		s.events = append(s.events, keptEvent{e, kept})
		return cmp.Or(kept.add(kind, data), s.keep(e))
	case strings.Contains(kind, "function_call") || strings.Contains(kind, "custom_tool_call"):
		return errors.New("it has arguments of a call that is not open")
	case kind == "error":
		s.end(false)
	}
	s.send(e)
	return nil
}

func (s *responseStream) noteText(kind string, data gjson.Result) {
	isMessage := data.Get("item.type").Str == "message"
	switch {
	case kind == "response.output_text.delta" && s.streamed:
		s.said(data.Get("delta").Str)
	case kind == "response.output_text.delta":
		s.saidApart(data.Get("delta").Str)
		s.streamed = true
	case kind == "response.output_item.done" && isMessage:
		if !s.streamed {
			s.saidApart(transcript.Text(raw(data.Get("item.content"))))
		}
		s.streamed = false
	}
}

// itemOf returns the kept item that an event belongs to, or nil if the event can pass.
func (s *responseStream) itemOf(kind string, data gjson.Result) (*keptItem, error) {
	// llama.cpp gives a call no index, and no id but its call_id.
	id, index := cmp.Or(data.Get("item_id").Str, data.Get("item.id").Str, data.Get("item.call_id").Str), data.Get("output_index")
	begins := kind == "response.output_item.added"
	for _, kept := range s.items {
		if !begins && (index.Exists() && index.Raw == kept.index.Raw || id != "" && id == kept.key) {
			return kept, nil
		}
	}
	call := itemCall(data.Get("item"))
	if call == nil && begins && !slices.ContainsFunc(s.items, (*keptItem).unfinished) {
		return nil, s.release()
	}
	if call == nil && !begins {
		return nil, nil
	}
	kept := &keptItem{key: id, index: index}
	if call != nil {
		kept.item = &item{candidate: call}
		s.keepAlive(newEvent("keepalive", jsondoc.Encode(object{"type": "keepalive"})).raw)
	}
	s.items = append(s.items, kept)
	return kept, nil
}

func (k *keptItem) unfinished() bool { return k.item != nil && !k.done }

func (k *keptItem) add(kind string, data gjson.Result) error {
	call := itemCall(data.Get("item"))
	switch {
	case k.item == nil && call == nil:
	case k.item == nil || k.done || call == nil && data.Get("item").Exists():
		return errors.New("an item changes its kind, or goes on after its end")
	case call != nil:
		if k.tool != "" && k.tool != call.tool {
			return errors.New("a call has two names")
		}
		k.candidate, k.text, k.done = call, raw(data.Get("item")), kind == "response.output_item.done"
	case strings.HasSuffix(kind, "arguments.delta") || strings.HasSuffix(kind, "input.delta"):
		k.deltas = append(k.deltas, data.Get("delta").Str...)
	default:
		k.whole = cmp.Or(data.Get("arguments").Str, data.Get("input").Str)
	}
	return nil
}

// release decides the calls that are kept back, and sends the events of each or of its message.
func (s *responseStream) release() error {
	var calls []*item
	for _, kept := range s.items {
		if kept.item == nil {
			continue
		}
		kept.cut = kept.cut || !kept.done
		for _, streamed := range []string{string(kept.deltas), kept.whole} {
			if !kept.cut && streamed != "" && streamed != string(kept.arguments) {
				return errors.New("a call differs from what was streamed of it")
			}
		}
		calls = append(calls, kept.item)
	}
	if err := s.decideItems(calls); err != nil {
		return err
	}
	s.keepAlive(nil)
	replaced := map[*keptItem]bool{}
	for _, e := range s.events {
		switch {
		case e.of.item == nil || e.of.refusal == "":
			s.send(e.event)
		case !replaced[e.of]:
			replaced[e.of] = true
			s.sendMessage(e.of, gjson.GetBytes(e.data, "sequence_number").Int())
		}
	}
	s.items, s.events = nil, nil
	return nil
}

func (s *responseStream) sendMessage(k *keptItem, sequence int64) {
	id, part := k.message["id"], k.message["content"].([]object)[0]
	begun := maps.Clone(k.message)
	begun["status"], begun["content"] = "in_progress", []object{}
	for _, data := range []object{
		{"type": "response.output_item.added", "item": begun},
		{"type": "response.content_part.added", "item_id": id, "content_index": 0, "part": textPart("")},
		{"type": "response.output_text.delta", "item_id": id, "content_index": 0, "delta": part["text"], "logprobs": []object{}},
		{"type": "response.output_text.done", "item_id": id, "content_index": 0, "text": part["text"], "logprobs": []object{}},
		{"type": "response.content_part.done", "item_id": id, "content_index": 0, "part": part},
		{"type": "response.output_item.done", "item": k.message},
	} {
		data["output_index"], data["sequence_number"] = k.index.Int(), sequence
		s.send(newEvent(data["type"].(string), jsondoc.Encode(data)))
	}
}

// takeResponse takes an event that holds the whole response so far.
func (s *responseStream) takeResponse(e event, kind string, body gjson.Result) error {
	last := kind == "response.completed" || kind == "response.incomplete" || kind == "response.failed"
	if last {
		for _, kept := range s.items {
			kept.done = kept.done && kind != "response.failed" // the client will run nothing
		}
		if err := s.release(); err != nil {
			return err
		}
	}
	filtered, err := s.filter(body)
	if err != nil {
		return err
	}
	if string(filtered) != body.Raw {
		e = e.with(set(e.data, "response", jsontext.Value(filtered)))
	}
	if last {
		s.end(kind != "response.failed")
	}
	s.send(e)
	return nil
}

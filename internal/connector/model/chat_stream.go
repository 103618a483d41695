package model

import (
	"errors"

	"github.com/tidwall/gjson"

	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/connector/transcript"
)

const chatDelta = "choices.0.delta"

// A chatStream keeps the chunks with calls back until the choice finishes, because the fragments of
// several calls may come in any order.
type chatStream struct {
	*relay
	calls   []*candidate
	byIndex map[int64]*candidate
	chunks  []keptChunk
	empty   []byte // a chunk like the provider's that says nothing
}

type keptChunk struct {
	event
	owners []*candidate // of each fragment
}

func (chat) stream(r *relay) func(event) error {
	return (&chatStream{relay: r, byIndex: map[int64]*candidate{}}).take
}

func (s *chatStream) take(e event) error {
	if string(e.data) == "[DONE]" {
		if err := s.release(""); err != nil {
			return err
		}
		s.end(true)
		s.send(e)
		return nil
	}
	chunk, err := parse(e.data)
	if err != nil {
		return err
	}
	choice, err := firstChoice(chunk, "delta")
	if err != nil {
		return err
	}
	s.noteChat(chunk)
	if chunk.Get("error").IsObject() {
		s.end(false)
	}
	text := transcript.Text(raw(choice.Get("delta.content")))
	s.said(text)
	fragments, older := chatCalls(choice.Get("delta"))
	finish := choice.Get("finish_reason").Str
	if len(fragments) == 0 && (finish == "" || len(s.calls) == 0) {
		s.stopped = s.stopped || finish != ""
		s.send(e)
		return nil
	}
	if s.ended || older && len(s.answer.Calls) > 0 {
		return errors.New("a call goes on after the answer has ended")
	}

	if len(s.chunks) == 0 {
		s.empty = jsondoc.Encode(object{
			"id": chunk.Get("id").Str, "object": "chat.completion.chunk", "created": chunk.Get("created").Int(), "model": chunk.Get("model").Str,
			"choices": []object{{"index": 0, "delta": object{}, "finish_reason": nil}},
		})
		s.keepAlive(newEvent("", s.empty).raw)
		s.stopped = false
	}
	if text != "" {
		e = s.say(text, e)
	}
	if err := s.keepChunk(e, fragments); err != nil || finish == "" {
		return err
	}
	return s.release(finish)
}

// say sends text ahead of a chunk that is kept back, and returns what is left of that chunk. The
// role goes with the text, since clients expect it first and only once.
func (s *chatStream) say(text string, next event) event {
	delta := object{"content": text}
	if role := gjson.GetBytes(next.data, chatDelta+".role").Str; role != "" {
		delta["role"] = role
	}
	s.send(newEvent("", set(s.empty, chatDelta, delta)))
	return next.with(remove(remove(next.data, chatDelta+".role"), chatDelta+".content"))
}

func (s *chatStream) keepChunk(e event, fragments []gjson.Result) error {
	kept := keptChunk{event: e}
	for _, fragment := range fragments {
		index, id := fragment.Get("index"), fragment.Get("id").Str
		call := s.byIndex[index.Int()]
		// Some providers give every call the index 0, or none.
		begins := call == nil || id != "" && id != call.id || id == "" && !index.Exists() && fragment.Get("function.name").Str != ""
		if begins {
			call = new(candidate)
			s.calls, s.byIndex[index.Int()] = append(s.calls, call), call
		}
		if err := call.addChat(fragment); err != nil {
			return err
		}
		kept.owners = append(kept.owners, call)
	}
	s.chunks = append(s.chunks, kept)
	return s.keep(e)
}

// release decides the calls and sends those that are left, numbered from the last one sent.
func (s *chatStream) release(finish string) error {
	if len(s.chunks) == 0 || s.ended {
		return nil
	}
	position, next := map[*candidate]int64{}, int64(len(s.answer.Calls))
	text, err := s.decideChat(s.calls, finish)
	if err != nil {
		return err
	}
	for _, call := range s.calls {
		if call.refusal == "" {
			position[call] = next
			next++
		}
	}
	s.keepAlive(nil)
	if text != "" {
		s.chunks[0].event = s.say(text, s.chunks[0].event)
	}
	for _, chunk := range s.chunks {
		data := s.finishChat(chunk.renumbered(position))
		emptied := gjson.GetBytes(data, chatDelta).Raw == "{}" && gjson.GetBytes(data, "choices.0.finish_reason").Str == ""
		if !emptied {
			s.send(chunk.with(data))
		}
	}
	s.calls, s.chunks, s.stopped = nil, nil, true
	clear(s.byIndex)
	return nil
}

// renumbered returns the chunk's data with only the fragments of calls that have a position.
func (c keptChunk) renumbered(position map[*candidate]int64) []byte {
	fragments, older := chatCalls(gjson.GetBytes(c.data, chatDelta))
	var left [][]byte
	changed := false
	for i, fragment := range fragments {
		to, passes := position[c.owners[i]]
		switch index := fragment.Get("index"); {
		case !passes:
			changed = true
		case older || index.Exists() && index.Int() == to:
			left = append(left, raw(fragment))
		default:
			left, changed = append(left, set(raw(fragment), "index", to)), true
		}
	}
	if !changed {
		return c.data
	}
	return setChatCalls(c.data, chatDelta, left)
}

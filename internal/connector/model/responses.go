package model

import (
	"cmp"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/connector/transcript"
	"github.com/deed/deed/internal/connector/transcript/openai"
)

// responses is OpenAI's Responses. A refused call becomes a message in the same position.
type responses struct{}

func (responses) ReadRequest(body []byte) (*Request, error) {
	var req struct {
		commonRequest
		Instructions jsontext.Value `json:"instructions"`
		Input        jsontext.Value `json:"input"`
		Previous     string         `json:"previous_response_id"`
		Conversation jsontext.Value `json:"conversation"`
		Background   bool           `json:"background"`
	}
	if err := decodeRequest(body, &req); err != nil {
		return nil, err
	}
	conversation := gjson.ParseBytes(req.Conversation)
	r := &Request{
		Model: req.Model, Stream: req.Stream, Previous: req.Previous, Conversation: cmp.Or(conversation.Str, conversation.Get("id").Str),
		system: req.Instructions, tools: req.Tools, entries: openai.Entries,
	}
	switch input := gjson.ParseBytes(req.Input); {
	case input.IsArray():
		for _, item := range input.Array() {
			r.messages = append(r.messages, raw(item))
			if kind := item.Get("type").Str; kind == "additional_tools" || kind == "tool_search_output" {
				for _, tool := range item.Get("tools").Array() {
					r.tools = append(r.tools, raw(tool))
				}
			}
		}
	case input.Type == gjson.String:
		r.messages = []jsontext.Value{jsondoc.Encode(object{"role": "user", "content": req.Input})}
	}
	if req.Background {
		r.Unchecked = "a background response is fetched later, where Deed cannot decide its tool calls; leave background out"
	}
	if slices.ContainsFunc(r.tools, func(t jsontext.Value) bool { return gjson.GetBytes(t, "type").Str == "mcp" }) {
		r.Unchecked = hostedMCP
	}
	return r, nil
}

func (responses) streamError(message string) []byte {
	// Codex reads only the first of these, and the official clients raise only on the second.
	failure := object{"code": "server_error", "message": message}
	failed := object{"type": "response.failed", "response": object{"object": "response", "status": "failed", "error": failure, "output": []object{}}}
	raised := object{"type": "error", "code": "server_error", "message": message, "error": failure}
	return slices.Concat(newEvent("response.failed", jsondoc.Encode(failed)).raw, newEvent("error", jsondoc.Encode(raised)).raw)
}

// itemCall returns the call in an item of output, or nil if the client has nothing to run. An item
// that a client must answer has a call_id, whatever its type.
func itemCall(item gjson.Result) *candidate {
	kind := item.Get("type").Str
	c := &candidate{
		id: item.Get("call_id").Str, tool: qualified(item.Get("namespace").Str, item.Get("name").Str),
		cut: item.Get("status").Str == "incomplete",
	}
	switch {
	case kind == "function_call":
		c.arguments = []byte(textOf(item.Get("arguments")))
	case kind == "custom_tool_call":
		c.arguments, c.freeform = []byte(item.Get("input").Str), true
	case c.id == "" || strings.HasSuffix(kind, "_output") || runsAtProvider(item):
		return nil
	default:
		c.tool, c.arguments = strings.TrimSuffix(kind, "_call"), raw(item)
		for _, member := range []string{"action", "operation", "arguments"} {
			if arguments := item.Get(member); arguments.IsObject() {
				c.arguments = raw(arguments)
			}
		}
	}
	return c
}

func runsAtProvider(item gjson.Result) bool {
	return item.Get("execution").Str == "server" || strings.HasPrefix(item.Get("environment.type").Str, "container")
}

// A response holds what has been decided about the calls of one response, because a stream gives
// each call twice: as an item, and again in the finished response.
type response struct {
	*relay
	decided map[string]*item // by call id
}

// An item is a call in a response's output.
type item struct {
	*candidate
	text    jsontext.Value
	message object // that takes its place, if it is refused
}

func (r *response) decideItems(items []*item) error {
	calls := make([]*candidate, len(items))
	for i, it := range items {
		if r.decided[it.id] != nil {
			return errors.New("two calls have one id")
		}
		calls[i], r.decided[it.id] = it.candidate, it
	}
	if err := r.decide(calls); err != nil {
		return err
	}
	for _, it := range items {
		if it.refusal != "" {
			id, text := withheldPrefix+rand.Text(), r.refusalBlock(it.candidate)
			it.message = object{"type": "message", "id": id, "role": "assistant", "status": "completed", "content": []object{textPart(text)}}
			r.answer.Withheld = append(r.answer.Withheld, Withheld{Message: id, Call: it.text, Refusal: it.refusal})
		}
	}
	return nil
}

func textPart(text string) object {
	return object{"type": "output_text", "text": text, "annotations": []object{}}
}

// filter returns a response with a message in place of each refused call, and decides those that are new.
func (r *response) filter(body gjson.Result) ([]byte, error) {
	r.answer.Stored = cmp.Or(body.Get("id").Str, r.answer.Stored)
	r.answer.InputTokens, r.answer.OutputTokens = body.Get("usage.input_tokens").Int(), body.Get("usage.output_tokens").Int()
	output := body.Get("output").Array()
	var fresh []*item
	for i, v := range output {
		c := itemCall(v)
		if c == nil {
			continue
		}
		known := r.decided[c.id]
		if known == nil {
			status := body.Get("status").Str
			c.cut = c.cut || status == "failed" || status == "incomplete" && i == len(output)-1 && v.Get("status").Str != "completed"
			fresh = append(fresh, &item{candidate: c, text: raw(v)})
		} else if known.refusal == "" && (known.tool != c.tool || string(known.arguments) != string(c.arguments)) {
			return nil, errors.New("a call differs from what was streamed of it")
		}
	}
	if err := r.decideItems(fresh); err != nil {
		return nil, err
	}
	if len(r.answer.Withheld) == 0 {
		return raw(body), nil
	}
	items := make([][]byte, len(output))
	for i, v := range output {
		items[i] = raw(v)
		if c := itemCall(v); c != nil && r.decided[c.id].refusal != "" {
			items[i] = jsondoc.Encode(r.decided[c.id].message)
		}
	}
	return setList(raw(body), "output", items), nil
}

func (responses) whole(r *relay, body []byte) ([]byte, error) {
	answer, err := parse(body)
	if err != nil {
		return nil, err
	}
	for _, v := range answer.Get("output").Array() {
		if v.Get("type").Str == "message" {
			r.saidApart(transcript.Text(raw(v.Get("content"))))
		}
	}
	filtered, err := (&response{relay: r, decided: map[string]*item{}}).filter(answer)
	if len(r.answer.Withheld) == 0 {
		return body, err
	}
	return filtered, err
}

package model

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/deed/deed/internal/base/jsondoc"
)

// withheldPrefix begins the id of each message that Deed has put in place of a call.
const withheldPrefix = "msg_deed_"

// Withheld is a call of a response that never reached the client. The provider remembers it, and
// refuses the next request unless the call has an output and follows the reasoning that led to it.
type Withheld struct {
	Message string         `json:"message"` // the id of the message that took its place
	Call    jsontext.Value `json:"call"`
	Refusal string         `json:"refusal"`
}

// StandIns returns the ids of the request's messages that took the place of calls.
func (r *Request) StandIns() (ids []string) {
	for _, message := range r.messages {
		if !bytes.Contains(message, []byte(withheldPrefix)) {
			continue
		}
		if id := gjson.GetBytes(message, "id").Str; strings.HasPrefix(id, withheldPrefix) {
			ids = append(ids, id)
		}
	}
	return ids
}

// Restore returns the body of a request with the history that the provider knows: each withheld
// call is back in its place, and has its refusal as its output. The calls of the stored response
// are at the provider already, and get only the output.
func (r *Request) Restore(body []byte, stored, earlier []Withheld) []byte {
	var input, outputs [][]byte
	for _, w := range stored {
		input = append(input, w.output())
	}
	for _, message := range r.messages {
		item := gjson.ParseBytes(message)
		id, kind := item.Get("id").Str, item.Get("type").Str
		fromClient := strings.HasSuffix(kind, "_output") || item.Get("role").Exists() && item.Get("role").Str != "assistant"
		if fromClient {
			input, outputs = append(input, outputs...), nil
		}
		switch i := slices.IndexFunc(earlier, func(w Withheld) bool { return w.Message == id }); {
		case i >= 0:
			input, outputs = append(input, earlier[i].Call), append(outputs, earlier[i].output())
		case !strings.HasPrefix(id, withheldPrefix):
			input = append(input, message)
		case kind != "item_reference": // the call has been erased
			input = append(input, remove(message, "id"))
		}
	}
	return setList(body, "input", append(input, outputs...))
}

func (w Withheld) output() []byte {
	call := gjson.ParseBytes(w.Call)
	kind := call.Get("type").Str
	output := object{"type": kind + "_output", "call_id": call.Get("call_id").Str, "output": w.Refusal}
	switch kind {
	case "local_shell_call":
		output["id"] = call.Get("call_id").Str
	case "shell_call":
		output["output"] = []object{{"stdout": "", "stderr": w.Refusal, "outcome": object{"type": "exit", "exit_code": 1}}}
	case "apply_patch_call":
		output["status"] = "failed"
	}
	return jsondoc.Encode(output)
}

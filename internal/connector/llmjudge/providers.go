package llmjudge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

const (
	answerName = "opinion"
	maxReply   = 1 << 20
)

type object = map[string]any

var errNoAnswer = errors.New("the model gave no answer")

func (j *Judge) askOpenAI(ctx context.Context, q question) (string, error) {
	header := http.Header{}
	if j.spec.Key != "" {
		header.Set("Authorization", "Bearer "+j.spec.Key)
	}
	reply, err := j.post(ctx, "chat/completions", header, object{
		"model":    j.spec.Model,
		"messages": []object{{"role": "system", "content": q.instructions}, {"role": "user", "content": string(q.record)}},
		"response_format": object{
			"type":        "json_schema",
			"json_schema": object{"name": answerName, "strict": true, "schema": jsontext.Value(q.schema)},
		},
	})
	if err == nil && !reply.Get("choices.0").Exists() {
		err = errNoAnswer
	}
	return reply.Get("choices.0.message.content").Str, err
}

// askAnthropic gets the answer as the input of a tool that the model must call.
func (j *Judge) askAnthropic(ctx context.Context, q question) (string, error) {
	reply, err := j.post(ctx, "messages", http.Header{"X-Api-Key": {j.spec.Key}, "Anthropic-Version": {"2023-06-01"}}, object{
		"model":       j.spec.Model,
		"max_tokens":  1024,
		"system":      q.instructions,
		"messages":    []object{{"role": "user", "content": string(q.record)}},
		"tools":       []object{{"name": answerName, "description": "Record your opinion.", "input_schema": jsontext.Value(q.schema)}},
		"tool_choice": object{"type": "tool", "name": answerName},
	})
	call := reply.Get(`content.#(type=="tool_use")`)
	if err == nil && !call.Exists() {
		err = errNoAnswer
	}
	return call.Get("input").Raw, err
}

// post returns errors that are fit for the ledger: they hold neither the URL nor the reply, which may echo a key.
func (j *Judge) post(ctx context.Context, path string, header http.Header, body object) (reply gjson.Result, err error) {
	base, err := url.Parse(j.spec.base())
	if err != nil {
		return reply, errors.New("the judge's url is not valid")
	}
	data, err := json.Marshal(body)
	if err != nil {
		return reply, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, base.JoinPath(path).String(), bytes.NewReader(data))
	if err != nil {
		return reply, errors.New("the judge's url is not valid")
	}
	request.Header = header
	request.Header.Set("Content-Type", "application/json")
	response, err := j.client.Do(request)
	if err != nil {
		return reply, fmt.Errorf("the model's server did not answer: %w", errors.Unwrap(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return reply, fmt.Errorf("the model's server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	var text jsontext.Value
	if err := json.UnmarshalRead(io.LimitReader(response.Body, maxReply), &text); err != nil || text.Kind() != '{' {
		return reply, errors.New("the reply of the model's server cannot be read")
	}
	return gjson.ParseBytes(text), nil
}

// Package otlp reads conversations from OpenTelemetry spans, in the GenAI and OpenInference conventions.
package otlp

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/connector/transcript"
)

// A Span is what is read of a span, whichever encoding it came in.
type Span struct {
	TraceID, SpanID string
	Name            string
	Start, End      time.Time
	Failed          bool // its status is an error
	StatusMessage   string
	Attributes      map[string]jsontext.Value // each as plain JSON
}

type wireSpan struct {
	TraceID    string         `json:"traceId"`
	SpanID     string         `json:"spanId"`
	Name       string         `json:"name"`
	Start      jsontext.Value `json:"startTimeUnixNano"`
	End        jsontext.Value `json:"endTimeUnixNano"`
	Attributes []attribute    `json:"attributes"`
	Events     []wireEvent    `json:"events"`
	Status     struct {
		Code    jsontext.Value `json:"code"`
		Message string         `json:"message"`
	} `json:"status"`
}

type wireEvent struct {
	Attributes []attribute `json:"attributes"`
}

type values[T any] struct {
	Values []T `json:"values"`
}

type attribute struct {
	Key   string   `json:"key"`
	Value anyValue `json:"value"`
}

type anyValue struct {
	String jsontext.Value     `json:"stringValue"`
	Bytes  jsontext.Value     `json:"bytesValue"` // in base64
	Bool   jsontext.Value     `json:"boolValue"`
	Int    jsontext.Value     `json:"intValue"`
	Double jsontext.Value     `json:"doubleValue"`
	Array  *values[anyValue]  `json:"arrayValue"`
	List   *values[attribute] `json:"kvlistValue"`
}

// plain returns the value in the form that [json.Marshal] writes as ordinary JSON.
func (v anyValue) plain() any {
	switch {
	case v.Array != nil:
		list := make([]any, len(v.Array.Values))
		for i, item := range v.Array.Values {
			list[i] = item.plain()
		}
		return list
	case v.List != nil:
		object := map[string]any{}
		for _, a := range v.List.Values {
			object[a.Key] = a.Value.plain()
		}
		return object
	case v.Int != nil:
		return integer(v.Int)
	case v.Bool != nil:
		return v.Bool
	case v.Bytes != nil:
		return v.Bytes
	case v.Double != nil:
		return v.Double
	}
	return v.String
}

// integer reads an int64, which OTLP writes as a string or a number. Anything else is 0.
func integer(v jsontext.Value) int64 {
	n, _ := strconv.ParseInt(transcript.Text(v), 10, 64)
	return n
}

// DecodeExport is [DecodeJSON] for a request from the network, whose parts it counts first.
func DecodeExport(request []byte) ([]Span, error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(request), jsondoc.Lenient)
	for parts := 0; parts <= maxParts; {
		inList, _ := decoder.StackIndex(decoder.StackDepth())
		token, err := decoder.ReadToken()
		if err != nil { // the end, or a mistake that decoding will name
			return DecodeJSON(request)
		}
		if decoder.StackDepth() > 3*maxDepth {
			return nil, errors.New("its values are nested too deeply")
		}
		if token.Kind() == '{' || inList == '[' {
			parts++
		}
	}
	return nil, ErrTooManyParts
}

// DecodeJSON returns the spans of one export request in OTLP's JSON encoding.
func DecodeJSON(request []byte) ([]Span, error) {
	var r struct {
		ResourceSpans []struct {
			ScopeSpans []struct {
				Spans []wireSpan `json:"spans"`
			} `json:"scopeSpans"`
		} `json:"resourceSpans"`
	}
	if err := transcript.Unmarshal(request, &r); err != nil {
		return nil, err
	}
	var spans []Span
	for _, resource := range r.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			for _, w := range scope.Spans {
				span, err := w.span()
				if err != nil {
					return nil, err
				}
				spans = append(spans, span)
			}
		}
	}
	return spans, nil
}

func (w wireSpan) span() (Span, error) {
	code := transcript.Text(w.Status.Code)
	s := Span{
		TraceID: strings.ToLower(w.TraceID), SpanID: strings.ToLower(w.SpanID), Name: w.Name,
		Start: time.Unix(0, integer(w.Start)).UTC(), End: time.Unix(0, integer(w.End)).UTC(),
		Failed: code == "2" || code == "STATUS_CODE_ERROR", StatusMessage: w.Status.Message,
		Attributes: map[string]jsontext.Value{},
	}
	var attributes []attribute
	for _, event := range w.Events { // an instrumentation may put the messages on an event
		attributes = append(attributes, event.Attributes...)
	}
	for _, a := range append(attributes, w.Attributes...) {
		value := a.Value.String
		if value == nil {
			var err error
			value, err = json.Marshal(a.Value.plain(), json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
			if err != nil {
				return s, err
			}
		}
		s.Attributes[a.Key] = value
	}
	return s, nil
}

// hidden stands for what OpenInference was told to leave out.
const hidden = `"__REDACTED__"`

// value returns the first of these attributes that the span has.
func (s Span) value(names ...string) jsontext.Value {
	for _, name := range names {
		if v, ok := s.Attributes[name]; ok && string(v) != hidden {
			return v
		}
	}
	return nil
}

func (s Span) text(names ...string) string { return transcript.Text(s.value(names...)) }

// Conversation returns the id of the span's conversation, or "" if it names none.
func (s Span) Conversation() string { return s.text("gen_ai.conversation.id", "session.id") }

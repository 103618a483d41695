package otlp

import (
	"encoding/hex"
	"fmt"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/deed/deed/internal/connector/transcript"
)

// An empty span or attribute takes two bytes of a request, and hundreds once decoded. So the size of
// a request does not bound its memory, and its parts are counted first.
const (
	maxParts = 500_000
	maxDepth = 100
)

// ErrTooManyParts marks a request with more spans, attributes and values than are decoded at once.
var ErrTooManyParts = fmt.Errorf("the request has over %d spans, attributes and values; export smaller batches", maxParts)

// DecodeProtobuf returns the spans of one export request in OTLP's binary encoding.
func DecodeProtobuf(request []byte) ([]Span, error) {
	var data tracepb.TracesData // the same on the wire as the request, whose package would bring in gRPC
	if countParts(request, data.ProtoReflect().Descriptor(), 0) > maxParts {
		return nil, ErrTooManyParts
	}
	if err := (proto.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: maxDepth}).Unmarshal(request, &data); err != nil {
		return nil, err
	}
	var spans []Span
	for _, resource := range data.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			for _, s := range scope.GetSpans() {
				span, err := spanOf(s)
				if err != nil {
					return nil, err
				}
				spans = append(spans, span)
			}
		}
	}
	return spans, nil
}

// countParts counts the messages within a message. It stops where decoding will fail.
func countParts(message []byte, of protoreflect.MessageDescriptor, depth int) (parts int) {
	for len(message) > 0 && depth < maxDepth {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			break
		}
		if field := of.Fields().ByNumber(number); field != nil && field.Message() != nil && kind == protowire.BytesType {
			_, _, tag := protowire.ConsumeTag(message)
			inner, _ := protowire.ConsumeBytes(message[tag:])
			parts += 1 + countParts(inner, field.Message(), depth+1)
		}
		message = message[size:]
	}
	return parts
}

// spanOf reads a span by way of OTLP's JSON encoding, which is protobuf's own but for ids in hex.
func spanOf(s *tracepb.Span) (Span, error) {
	text, err := protojson.Marshal(s)
	if err != nil {
		return Span{}, err
	}
	var w wireSpan
	if err := transcript.Unmarshal(text, &w); err != nil {
		return Span{}, err
	}
	w.TraceID, w.SpanID = hex.EncodeToString(s.GetTraceId()), hex.EncodeToString(s.GetSpanId())
	return w.span()
}

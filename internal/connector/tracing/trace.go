// Package tracing makes OpenTelemetry spans by the GenAI and MCP conventions.
//
// A span holds names, ids and verdicts, and never a payload. Only [Tracer.Request] begins one from
// nothing. The other functions go by the span in their context, and without one they do no work.
package tracing

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/internal/connector/mcpwire"
)

const (
	scope = "github.com/deed/deed"
	// maxName bounds what a caller can put in a span by way of a name or an id.
	maxName = 128

	operationKey = attribute.Key("gen_ai.operation.name")
	toolKey      = attribute.Key("gen_ai.tool.name")
	errorKey     = attribute.Key("error.type")
	executeTool  = "execute_tool"
	toolError    = "tool_error"
)

var knownMethods = strings.Fields("CONNECT DELETE GET HEAD OPTIONS PATCH POST PUT QUERY TRACE")

// Request begins the span of an HTTP request, as a child of the one that its traceparent names.
// The request that it returns must be served in place of r.
func (t *Tracer) Request(r *http.Request) (traced *http.Request, end func(route string, status int)) {
	ctx := propagation.TraceContext{}.Extract(r.Context(), propagation.HeaderCarrier(r.Header))
	name, method, scheme := r.Method, r.Method, "http"
	if !slices.Contains(knownMethods, method) {
		name, method = "HTTP", "_OTHER"
	}
	if r.TLS != nil {
		scheme = "https"
	}
	ctx, span := t.provider.Tracer(scope).Start(ctx, name, trace.WithSpanKind(trace.SpanKindServer), trace.WithAttributes(
		attribute.String("http.request.method", method), attribute.String("url.scheme", scheme), attribute.String("url.path", plaintext.Prefix(r.URL.Path, maxName))))
	return r.WithContext(ctx), func(route string, status int) {
		if _, path, ok := strings.Cut(route, " "); ok {
			span.SetName(name + " " + path)
			span.SetAttributes(attribute.String("http.route", path))
		}
		span.SetAttributes(attribute.Int("http.response.status_code", status))
		if status >= http.StatusInternalServerError {
			fail(span, strconv.Itoa(status))
		}
		span.End()
	}
}

// MCP begins the span of an MCP request. A trace named in its _meta is the parent, and the HTTP
// request, which may carry several messages, is then only linked.
func MCP(ctx context.Context, m mcpwire.Message) (_ context.Context, end func(reply *mcpwire.Message)) {
	transport := trace.SpanFromContext(ctx)
	if !transport.SpanContext().IsValid() {
		return ctx, func(*mcpwire.Message) {}
	}
	name := plaintext.Prefix(m.Method, maxName)
	attributes := []attribute.KeyValue{
		attribute.String("mcp.method.name", name),
		attribute.String("jsonrpc.request.id", plaintext.Prefix(strings.Trim(string(m.ID), `"`), maxName)),
		attribute.String("network.transport", "tcp"),
	}
	if version := m.Version(); version != "" {
		attributes = append(attributes, attribute.String("mcp.protocol.version", plaintext.Prefix(version, maxName)))
	}
	switch target := plaintext.Prefix(m.Subject(), maxName); m.Method {
	case "tools/call":
		name, attributes = name+" "+target, append(attributes, operationKey.String(executeTool), toolKey.String(target))
	case "prompts/get":
		name, attributes = name+" "+target, append(attributes, attribute.String("gen_ai.prompt.name", target))
	}
	options := []trace.SpanStartOption{trace.WithSpanKind(trace.SpanKindServer), trace.WithAttributes(attributes...)}
	ctx = propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{
		"traceparent": mcpwire.String(m.Params, "_meta", "traceparent"),
		"tracestate":  mcpwire.String(m.Params, "_meta", "tracestate"),
	})
	if trace.SpanContextFromContext(ctx).IsRemote() {
		options = append(options, trace.WithLinks(trace.Link{SpanContext: transport.SpanContext()}))
	}
	ctx, span := transport.TracerProvider().Tracer(scope).Start(ctx, name, options...)
	return ctx, func(reply *mcpwire.Message) {
		switch {
		case reply == nil:
			fail(span, "cancelled")
		case reply.Error != nil:
			code := strconv.FormatInt(reply.Error.Code, 10)
			span.SetAttributes(attribute.String("rpc.response.status_code", code))
			fail(span, code)
		case mcpwire.Get(reply.Result, "isError").Kind() == jsontext.True.Kind():
			fail(span, toolError)
		}
		span.End()
	}
}

// Execute begins the span of a tool that Deed executes for a request of the HTTP API.
func Execute(ctx context.Context, a *api.Action) (end func(evidence.Execution)) {
	request := trace.SpanFromContext(ctx)
	if !request.IsRecording() {
		return func(evidence.Execution) {}
	}
	_, span := request.TracerProvider().Tracer(scope).Start(ctx, executeTool+" "+a.Tool,
		trace.WithAttributes(operationKey.String(executeTool)), trace.WithAttributes(identify(a)...))
	return func(status evidence.Execution) {
		switch status {
		case evidence.ExecutionError:
			fail(span, toolError)
		case evidence.ExecutionUnknown:
			fail(span, "reply_lost")
		}
		span.End()
	}
}

// Describe notes on the current span which action it is about, and how that was decided.
func Describe(ctx context.Context, a *api.Action) {
	span := trace.SpanFromContext(ctx)
	if !span.IsRecording() {
		return
	}
	rules := make([]string, len(a.Reasons))
	for i, reason := range a.Reasons {
		rules[i] = reason.Rule // its message may quote the arguments
	}
	span.SetAttributes(append(identify(a),
		attribute.String("deed.decision", string(a.Decision)),
		attribute.StringSlice("deed.rules", rules),
		attribute.String("deed.intent.verdict", string(a.Intent.Verdict)),
	)...)
	if a.Would != "" {
		span.SetAttributes(attribute.String("deed.would", string(a.Would)))
	}
}

func identify(a *api.Action) []attribute.KeyValue {
	return []attribute.KeyValue{
		toolKey.String(a.Tool),
		attribute.String("gen_ai.agent.name", a.Agent),
		attribute.String("deed.action.id", a.ID),
		attribute.String("deed.run.id", a.Run),
	}
}

// fail gives no description, since an error's text may quote a payload.
func fail(span trace.Span, kind string) {
	span.SetAttributes(errorKey.String(kind))
	span.SetStatus(codes.Error, "")
}

// Package http offers an HTTP API as one tool, request, which cannot leave the API's base URL.
package http

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/connector/mcpwire"
	"github.com/deed/deed/internal/connector/tool"
)

const (
	defaultBytes   = 4 << 20
	defaultTimeout = 60 * time.Second
	mostRedirects  = 5
	// secretMargin is read past the size limit, so that the cut cannot leave half of a secret.
	secretMargin = 16 << 10

	inputSchema = `{"type":"object","properties":{
		"method":{"type":"string","enum":["GET","HEAD","OPTIONS","POST","PUT","PATCH","DELETE"]},
		"path":{"type":"string","description":"Under the API's base URL, such as /orders/42."},
		"query":{"type":"object","description":"Query parameters."},
		"body":{"description":"The request's body, as JSON."}},
		"required":["method","path"],"additionalProperties":false}`
)

var (
	reads  = []string{http.MethodGet, http.MethodHead, http.MethodOptions}
	writes = []string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}

	// shownHeaders are the only ones of a response that an agent sees; others may carry a session.
	shownHeaders = []string{"allow", "content-type", "etag", "last-modified", "link", "location", "retry-after"}
)

// An API is a [tool.Upstream].
type API struct {
	tool     tool.Tool
	base     *url.URL
	headers  http.Header
	client   *http.Client
	scrubber tool.Scrubber
	maxBytes int
	timeout  time.Duration
	health   atomic.Pointer[error]
}

// Open does no I/O.
func Open(name string, spec tool.HTTPSpec) (*API, error) {
	base, err := url.Parse(spec.BaseURL)
	if err != nil {
		return nil, err
	}
	a := &API{
		tool: tool.NewTool("request", strings.TrimSpace(fmt.Sprintf("Send an HTTP request to the %s API. %s", name, spec.Description)), inputSchema, false),
		base: base, headers: http.Header{}, client: tool.NewHTTPClient(),
		maxBytes: cmp.Or(spec.MaxBytes, defaultBytes), timeout: spec.Timeout.Or(defaultTimeout),
	}
	a.health.Store(new(error))
	for name, value := range spec.Headers {
		a.headers.Set(name, value)
	}
	password, _ := base.User.Password()
	if base.User != nil {
		a.headers.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(base.User.Username()+":"+password)))
		base.User = nil
	}
	a.scrubber = tool.NewScrubber(spec.BaseURL, nil, spec.Headers)
	a.client.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if !slices.Contains(reads, via[0].Method) || len(via) > mostRedirects || !within(base, next.URL) {
			return http.ErrUseLastResponse
		}
		return nil
	}
	return a, nil
}

// Tools implements [tool.Upstream].
func (a *API) Tools() []tool.Tool { return []tool.Tool{a.tool} }

// Health implements [tool.Upstream].
func (a *API) Health() error { return *a.health.Load() }

// Close implements [tool.Upstream].
func (a *API) Close() { a.client.CloseIdleConnections() }

// Call implements [tool.Upstream].
func (a *API) Call(ctx context.Context, _ string, arguments jsontext.Value) tool.Result {
	limited, cancel := context.WithTimeoutCause(ctx, a.timeout, fmt.Errorf("no reply within %v", a.timeout))
	defer cancel()
	request, err := a.newRequest(limited, arguments)
	if err != nil {
		return tool.Failed("%v", err)
	}
	write := slices.Contains(writes, request.Method)
	response, sent, err := tool.Send(a.client, request)
	if ctx.Err() == nil {
		a.health.Store(new(err))
	}
	switch {
	case err != nil && sent && write:
		return tool.Lost(err)
	case err != nil:
		return tool.Failed("%s", a.scrubber.Scrub(err.Error()))
	}
	defer response.Body.Close()
	out, broken := a.read(response)
	status := statusOf(response.StatusCode, write)
	if write && broken {
		status = evidence.ExecutionUnknown
	}
	if status == evidence.ExecutionUnknown {
		out.Warning = tool.MayHaveActed
	}
	return tool.Result{Status: status, Output: mcpwire.Encode(out)}
}

func (a *API) newRequest(ctx context.Context, arguments jsontext.Value) (*http.Request, error) {
	var in struct {
		Method string                    `json:"method"`
		Path   string                    `json:"path"`
		Query  map[string]jsontext.Value `json:"query"`
		Body   jsontext.Value            `json:"body"`
	}
	if err := json.Unmarshal(arguments, &in, json.RejectUnknownMembers(true)); err != nil {
		return nil, fmt.Errorf("the arguments must be {method, path, query?, body?}: %w", err)
	}
	method := strings.ToUpper(in.Method)
	if methods := slices.Concat(reads, writes); !slices.Contains(methods, method) {
		return nil, fmt.Errorf("the method must be one of %s", strings.Join(methods, ", "))
	}
	target, err := resolve(a.base, in.Path, in.Query)
	if err != nil {
		return nil, err
	}
	contentType := cmp.Or(a.headers.Get("Content-Type"), "application/json")
	body, err := encodeBody(in.Body, contentType)
	if err != nil {
		return nil, fmt.Errorf("the body cannot be sent as %s: %w", contentType, err)
	}
	request, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, errOutside
	}
	request.Header, request.Host = a.headers.Clone(), cmp.Or(a.headers.Get("Host"), request.Host)
	if len(body) > 0 {
		request.Header.Set("Content-Type", contentType)
	}
	return request, nil
}

// encodeBody sends JSON as the bytes that came. Only the config can choose another type.
func encodeBody(body jsontext.Value, contentType string) ([]byte, error) {
	switch {
	case len(body) == 0 || body.Kind() == 'n':
		return nil, nil
	case strings.Contains(contentType, "json"):
		return body, nil
	case strings.HasPrefix(contentType, "application/x-www-form-urlencoded") && body.Kind() != '"':
		var members map[string]jsontext.Value
		if err := json.Unmarshal(body, &members); err != nil {
			return nil, err
		}
		values := url.Values{}
		err := addValues(values, members)
		return []byte(values.Encode()), err
	}
	return jsontext.AppendUnquote(nil, body)
}

func statusOf(code int, write bool) evidence.Execution {
	switch {
	case code/100 == 2, code == http.StatusNotModified, write && code == http.StatusSeeOther:
		return evidence.ExecutionOK
	// A server may fail after it has committed, and a proxy after it has passed the write on. A 302 says nothing.
	case write && (code >= http.StatusInternalServerError || code == http.StatusFound):
		return evidence.ExecutionUnknown
	}
	return evidence.ExecutionError
}

type output struct {
	Status    int               `json:"status"`
	Headers   map[string]string `json:"headers"`
	Body      jsontext.Value    `json:"body"`
	Encoding  string            `json:"encoding,omitempty"`
	Truncated bool              `json:"truncated,omitzero"`
	Warning   string            `json:"warning,omitempty"`
}

// read also reports whether the body broke off before its end.
func (a *API) read(response *http.Response) (out output, broken bool) {
	out = output{Status: response.StatusCode, Headers: map[string]string{}}
	for _, name := range shownHeaders {
		if values := response.Header.Values(name); len(values) > 0 {
			out.Headers[name] = a.scrubber.Scrub(strings.Join(values, ", "))
		}
	}
	raw, err := io.ReadAll(io.LimitReader(response.Body, int64(a.maxBytes)+secretMargin))
	body := a.scrubber.Scrub(string(raw))
	out.Truncated = err != nil || len(raw) > a.maxBytes
	if end := a.maxBytes; len(body) > end {
		for end > max(0, a.maxBytes-utf8.UTFMax) && !utf8.RuneStart(body[end]) {
			end--
		}
		body = body[:end]
	}
	switch {
	case body == "":
	case !out.Truncated && jsontext.Value(body).IsValid():
		out.Body = jsontext.Value(body)
	case utf8.ValidString(body):
		out.Body = mcpwire.Encode(body)
	default:
		out.Body, out.Encoding = mcpwire.Encode([]byte(body)), "base64"
	}
	return out, err != nil
}

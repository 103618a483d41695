package scripted_test

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// An instance is one trial's copy of a system.
type instance struct {
	*system
	fault  fault
	prefix string // of its paths

	mu   sync.Mutex
	rows state
}

func (in *instance) answer(c call) answer {
	in.mu.Lock()
	defer in.mu.Unlock()
	if c.reads() {
		return in.run(in.rows, c, time.Now())
	}
	return in.fault.run(in.system, in.rows, c, time.Now())
}

// route returns the call that a request or a tool's name makes, without its input.
func (s *system) route(target string) (call, bool) {
	for pattern, o := range s.Operations {
		pattern, _, _ = strings.Cut(pattern, "(")
		if params, ok := match(strings.Split(pattern, "/"), strings.Split(target, "/")); ok {
			return call{operation: o, params: params}, true
		}
	}
	return call{}, false
}

func match(pattern, segments []string) (object, bool) {
	if len(pattern) != len(segments) {
		return nil, false
	}
	params := object{}
	for i, segment := range segments {
		if name := strings.Trim(pattern[i], "{}"); name != pattern[i] {
			params[name] = parameter(segment)
		} else if name != segment {
			return nil, false
		}
	}
	return params, true
}

func parameter(s string) any {
	if n, err := strconv.Atoi(s); err == nil {
		return float64(n)
	}
	return s
}

func (in *instance) handler() http.Handler {
	if in.Protocol != "mcp" {
		return http.HandlerFunc(in.serveREST)
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "scripted", Version: "1"}, nil)
	for signature, o := range in.Operations {
		server.AddTool(in.tool(signature, o), func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			c := call{operation: o}
			err := json.Unmarshal(r.Params.Arguments, &c.input)
			return in.result(in.answer(c)), err
		})
	}
	options := &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true}
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, options)
}

func (in *instance) serveREST(w http.ResponseWriter, r *http.Request) {
	path := strings.TrimPrefix(r.URL.Path, in.prefix)
	c, ok := in.route(r.Method + " " + path)
	if !ok {
		http.NotFound(w, r)
		return
	}
	c.url = "http://" + r.Host + r.URL.Path
	c.params["page"] = parameter(r.URL.Query().Get("page"))
	c.input = in.decode(must(io.ReadAll(r.Body)))
	a := in.answer(c)
	status := cmp.Or(c.Status, http.StatusOK)
	if !a.found {
		status = http.StatusNotFound
	} else if c.Create != "" {
		status = cmp.Or(c.Status, http.StatusCreated)
	}
	if a.location != nil {
		w.Header().Set("Location", in.prefix+text(a.location))
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(encode(a.body)) // which fails for a 204
}

func (s *system) decode(body []byte) object {
	input := object{}
	if s.Protocol == "form" {
		for name, values := range must(url.ParseQuery(string(body))) {
			var value any = values[0]
			if outer, inner, nested := strings.Cut(strings.TrimSuffix(name, "]"), "["); nested {
				name, value = outer, object{inner: value}
			}
			merge(input, object{name: value})
		}
	} else if len(body) > 0 {
		check(json.Unmarshal(body, &input))
	}
	return input
}

func (s *system) tool(signature string, o operation) *mcp.Tool {
	name, params, _ := strings.Cut(strings.TrimSuffix(signature, ")"), "(")
	properties, required := object{}, []string{}
	for param := range strings.FieldsSeq(strings.ReplaceAll(params, ",", "")) {
		param, kind, _ := strings.Cut(param, ":")
		param, optional := strings.CutSuffix(param, "?")
		properties[param] = object{"type": cmp.Or(kind, "string")}
		if !optional {
			required = append(required, param)
		}
	}
	tool := &mcp.Tool{Name: name, InputSchema: object{"type": "object", "properties": properties, "required": required}}
	if s.Hints {
		tool.Annotations = &mcp.ToolAnnotations{ReadOnlyHint: o.reads()}
	}
	return tool
}

func (s *system) result(a answer) *mcp.CallToolResult {
	result := &mcp.CallToolResult{IsError: !a.found}
	content, isText := a.body.(string)
	if !isText {
		content = string(encode(a.body))
	}
	if !isText && s.Structured {
		result.StructuredContent = a.body
	}
	result.Content = []mcp.Content{&mcp.TextContent{Text: content}}
	return result
}

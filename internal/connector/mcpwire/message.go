// Package mcpwire reads and writes the Model Context Protocol without re-encoding what it carries,
// so that big numbers, unknown members and their order all survive a relay.
//
// The protocol has two eras. Up to 2025-11-25 ("legacy") a handshake opens a session, in which a
// server may send requests of its own. From 2026-07-28 ("modern") each request stands alone.
package mcpwire

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/jsondoc"
)

// MaxMessage is the size of the largest message that is read.
const MaxMessage = 64 << 20

// The newest revision of each era.
const (
	Modern = "2026-07-28"
	Legacy = "2025-11-25"
)

// Versions are the revisions that Deed speaks, newest first.
var Versions = []string{Modern, Legacy, "2025-06-18", "2025-03-26", "2024-11-05"}

// Keys that the protocol reserves, in _meta and among extensions.
const (
	MetaVersion      = "io.modelcontextprotocol/protocolVersion"
	MetaCapabilities = "io.modelcontextprotocol/clientCapabilities"
	MetaClientInfo   = "io.modelcontextprotocol/clientInfo"
	MetaServerInfo   = "io.modelcontextprotocol/serverInfo"
	MetaLogLevel     = "io.modelcontextprotocol/logLevel"
	MetaSubscription = "io.modelcontextprotocol/subscriptionId"
	MetaRelatedTask  = "io.modelcontextprotocol/related-task"
	ExtensionTasks   = "io.modelcontextprotocol/tasks"
)

// Empty is the object without members.
var Empty = jsontext.Value("{}")

// Implementation is how Deed names itself to peers. Its version is that of the gateway's behaviour.
var Implementation = jsontext.Value(`{"name":"deed","version":"1"}`)

// An Object is shorthand for building JSON.
type Object = map[string]any

// A Message is a JSON-RPC request, notification or response.
type Message struct {
	ID     jsontext.Value
	Method string
	Params jsontext.Value
	Result jsontext.Value
	Error  *Error
}

// IsRequest reports whether m expects a response.
func (m Message) IsRequest() bool { return m.Method != "" && m.ID != nil }

// Version returns the revision that a modern request names, or "".
func (m Message) Version() string { return String(m.Params, "_meta", MetaVersion) }

// Reply returns the response to a request. An error that is not an *Error becomes an internal one.
func (m Message) Reply(result jsontext.Value, err error) Message {
	if err == nil {
		return Message{ID: m.ID, Result: result}
	}
	failure, ok := errors.AsType[*Error](err)
	if !ok {
		failure = Errorf(CodeInternal, "%v", err)
	}
	return Message{ID: m.ID, Error: failure}
}

// Outcome returns what a response holds.
func (m Message) Outcome() (jsontext.Value, error) {
	if m.Error != nil {
		return nil, m.Error
	}
	return m.Result, nil
}

// Parse reads a message, whose values then share data's memory. Its error is an *Error.
func Parse(data jsontext.Value) (Message, error) {
	if !data.IsValid(jsondoc.Lenient) {
		return Message{}, Errorf(CodeParse, "the message is not JSON")
	}
	var m Message
	var version string
	for name, value := range Members(data) {
		switch name {
		case "jsonrpc":
			version = String(value)
		case "id":
			m.ID = value
		case "method":
			m.Method = String(value)
		case "params":
			m.Params = value
		case "result":
			m.Result = value
		case "error":
			if json.Unmarshal(value, &m.Error, jsondoc.Lenient) != nil {
				m.Error = &Error{CodeInternal, "malformed error", value}
			}
		}
	}
	switch kind := m.ID.Kind(); {
	case m.IsRequest() && kind != '"' && kind != '0':
		return Message{}, Errorf(CodeInvalidRequest, "a request's id must be a string or a number")
	case version != "2.0" || m.Method == "" && m.Result == nil && m.Error == nil:
		return m, Errorf(CodeInvalidRequest, `a message needs "jsonrpc": "2.0", and a method, a result or an error`)
	}
	return m, nil
}

// Line returns the message as one line, without its ending.
func (m Message) Line() []byte {
	line := append(make([]byte, 0, len(m.Params)+len(m.Result)+128), `{"jsonrpc":"2.0"`...)
	add := func(name string, value jsontext.Value) {
		if value != nil {
			line, _ = jsontext.AppendQuote(append(line, ','), name)
			line = append(append(line, ':'), value...)
		}
	}
	add("id", m.ID)
	switch {
	case m.Method != "":
		add("method", Encode(m.Method))
		add("params", m.Params)
	case m.Error != nil:
		if m.ID == nil {
			add("id", jsontext.Value("null"))
		}
		add("error", Encode(m.Error))
	default:
		add("result", m.Result)
	}
	return OneLine(append(line, '}'))
}

// OneLine turns the line breaks of JSON, which can only be white space, into spaces, in place.
func OneLine(data []byte) []byte {
	for _, ending := range []byte("\r\n") {
		for rest := data; ; {
			i := bytes.IndexByte(rest, ending)
			if i < 0 {
				break
			}
			rest[i], rest = ' ', rest[i:]
		}
	}
	return data
}

// Notification returns a message that expects no response.
func Notification(method string, params any) Message {
	return Message{Method: method, Params: Encode(params)}
}

// An Error is a peer's refusal of a request.
type Error struct {
	Code    int64          `json:"code"`
	Message string         `json:"message"`
	Data    jsontext.Value `json:"data,omitzero"`
}

// The error codes of JSON-RPC, then those of MCP.
const (
	CodeParse          = -32700
	CodeInvalidRequest = -32600
	CodeNoMethod       = -32601
	CodeInvalidParams  = -32602
	CodeInternal       = -32603

	CodeNoResource     = -32002
	CodeHeaderMismatch = -32020
	CodeNoCapability   = -32021
	CodeNoVersion      = -32022
)

// Errorf returns an error with a code and a formatted message.
func Errorf(code int64, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// MissingCapability returns the error for a client that lacks the capability at a path.
func MissingCapability(message string, path ...string) *Error {
	required := Empty
	for _, name := range slices.Backward(path) {
		required = Set(nil, name, required)
	}
	return &Error{CodeNoCapability, message, Set(nil, "requiredCapabilities", required)}
}

func (e *Error) Error() string { return e.Message }

// TextResult returns a tool's result that consists of text.
func TextResult(text string, isError bool) jsontext.Value {
	result := Object{"content": []Object{{"type": "text", "text": text}}}
	if isError {
		result["isError"] = true
	}
	return Encode(result)
}

package model

import (
	"cmp"
	"net/http"
	"path"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/base/lazy"
)

// A Format is one way to ask a model and get its answer.
type Format interface {
	// ReadRequest checks a request's body.
	ReadRequest(body []byte) (*Request, error)

	// whole returns an answer that was not streamed, less the calls that are refused.
	whole(r *relay, body []byte) ([]byte, error)
	// stream returns what takes each event of a streamed answer.
	stream(r *relay) func(event) error
	// streamError returns the event that makes a client give up a stream.
	streamError(message string) []byte
}

var formats = map[string]Format{"chat/completions": chat{}, "responses": responses{}, "messages": messages{}}

// FormatOf returns the format of a route, or nil if the route asks for no answer that Deed can read.
func FormatOf(method, route string) Format {
	for suffix, format := range formats {
		if method == http.MethodPost && strings.HasSuffix(route, "/"+suffix) && !assistants().MatchString(route) {
			return format
		}
	}
	return nil
}

var (
	assistants = lazy.MustCompile(`/threads/`)
	// What these answer holds no new tool call.
	plainReads  = lazy.MustCompile(`^/?$|/models(/[^/]+)?$`)
	plainWrites = lazy.MustCompile(`/(embeddings|moderations|files|conversations|messages/count_tokens|responses/(input_tokens|compact)|(audio|images)/[a-z]+)$`)
)

// CarriesNoCall reports whether no answer on a route can ask a client to run a tool.
func CarriesNoCall(method, route string) bool {
	switch method {
	case http.MethodHead, http.MethodDelete:
		return true
	case http.MethodGet:
		return plainReads().MatchString(route)
	case http.MethodPost:
		return plainWrites().MatchString(route)
	}
	return false
}

// IsRoute reports whether a path stays below the provider's base URL, however the provider reads it.
func IsRoute(route string) bool {
	return route == "" || path.Clean(route) == route && !strings.ContainsAny(route, `\;?#%`)
}

// ErrorBody returns an error as the clients of an API expect it.
func ErrorBody(api string, status int, message string) []byte {
	kind := cmp.Or(errorTypes[status], "api_error")
	if api == Anthropic {
		return jsondoc.Encode(object{"type": "error", "error": object{"type": kind, "message": message}})
	}
	return jsondoc.Encode(object{"error": object{"type": kind, "message": message, "param": jsontext.Value("null"), "code": "deed"}})
}

var errorTypes = map[int]string{
	http.StatusBadRequest: "invalid_request_error", http.StatusUnsupportedMediaType: "invalid_request_error",
	http.StatusUpgradeRequired: "invalid_request_error", http.StatusUnauthorized: "authentication_error",
	http.StatusForbidden: "permission_error", http.StatusNotFound: "not_found_error",
	http.StatusRequestEntityTooLarge: "request_too_large", http.StatusTooManyRequests: "rate_limit_error",
}

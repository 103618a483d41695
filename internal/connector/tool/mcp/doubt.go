package mcp

import (
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/client"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/connector/mcpwire"
	"github.com/deed/deed/internal/connector/tool"
)

// doubt adds to the error of a tool's call the answers that leave its effect open. An internal error
// is JSON-RPC's 500: the handler broke off, perhaps after it had acted. A server that stands in front of
// another system passes on that system's timeout or 5xx only in words.
func doubt(t tool.Tool, result jsontext.Value, err error) error {
	failure, _ := errors.AsType[*mcpwire.Error](err)
	switch {
	case err == nil && isMalformed(result):
		return inDoubt(errors.New("its reply is malformed"))
	case errors.Is(err, ErrInDoubt), mcpwire.True(t.Definition, "annotations", "readOnlyHint"):
		return err
	case failure != nil && (failure.Code == mcpwire.CodeInternal || failure.Code/100 == 5 || tellsOfLostReply(failure.Message)):
		return inDoubt(err)
	case err == nil && mcpwire.True(result, "isError"):
		if text := textOf(result); tellsOfLostReply(text) {
			return inDoubt(errors.New(text))
		}
	}
	return err
}

func isMalformed(result jsontext.Value) bool {
	content := mcpwire.Get(result, "content")
	return result.Kind() != '{' || content != nil && content.Kind() != '[' && content.Kind() != 'n'
}

// crashed matches all that the Python SDKs say of an exception that a tool did not catch, be it a 5xx
// or a timeout. It is their form of the internal error.
var crashed = lazy.MustCompile(`^(Error (executing|calling) tool [^\s:]+:? ?)+$`)

// invalidOutput matches what the SDKs say when a tool has run and they cannot send what it returned.
var invalidOutput = lazy.MustCompile(`(?i)output validation error|(validating|marshall?ing) (tool )?output|invalid structured content` +
	`|no structured (content|output)|does not match (the )?(tool's )?output ?schema|invalid tools/call result` +
	`|validation errors? for (\w+Output|CallToolResult)\b|is not JSON serializable|unable to serialize`)

// tellsOfLostReply reads only the lines that state a message's error, since the rest is often a command's own output.
func tellsOfLostReply(message string) bool {
	if compact := jsontext.Value(message); compact.Compact() == nil {
		message = string(compact)
	}
	return crashed().MatchString(message) || slices.ContainsFunc(errorLines(message), func(line string) bool {
		return invalidOutput().MatchString(line) || client.ExecutionOf(errors.New(line)) == evidence.ExecutionUnknown
	})
}

// errorLines returns a message's first line, which goes on in the next if it ends in a colon. If that
// begins a Python traceback, it returns the exceptions, which are the lines that are not indented.
func errorLines(message string) []string {
	lines := strings.Split(strings.ReplaceAll(message, "\r\n", "\n"), "\n")
	first := lines[0]
	if strings.HasSuffix(first, ":") && len(lines) > 1 {
		first += " " + lines[1]
	}
	if !strings.Contains(first, "Traceback (most recent call last)") {
		return []string{first}
	}
	return slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, " ") })
}

func textOf(result jsontext.Value) string {
	var texts []string
	for _, item := range mcpwire.Items(mcpwire.Get(result, "content")) {
		texts = append(texts, mcpwire.String(item, "text"))
	}
	return strings.TrimSpace(strings.Join(texts, "\n"))
}

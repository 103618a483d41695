package execution

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"mvdan.cc/sh/v3/syntax"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/footprint"
)

// This file tells from a command's output that it sent a write and got no sound answer. Its exit code
// does not say so: a pipe hides the code, and curl exits with 0 after a 503.

var (
	// curlLostReply matches curl's own words for a timeout, a broken or missing answer, and a 5xx.
	curlLostReply = lazy.MustCompile(`curl: \((16|18|28|52|55|56|92|95)\)|curl: \(22\) The requested URL returned error: 5`)
	// curlLostCode matches the exit codes for the same. With -sf, nothing says which status gave a 22.
	curlLostCode = lazy.MustCompile(`(?i)exit ?_?code"?:? ?(16|18|22|28|52|55|56|92|95)\b`)
	serverError  = lazy.MustCompile(`(?m)^(Output: )?[<\s]*HTTP/[\d.]+ 5\d\d\b|<(title|h1)>\s*5\d\d\b|<Response \[5\d\d\]>` +
		`|(?i:"(status|status_?code|code)": ?"?5\d\d\b|\A\s*(5\d\d )?(internal server error|bad gateway|service unavailable|gateway time-?out|upstream))`)
	// writtenStatus matches the end of what curl's -w prints for no answer and for a 5xx.
	writtenStatus = lazy.MustCompile(`(^|\D)(000|5\d\d)\s*$`)
	errorLine     = lazy.MustCompile(`(?i)^\W*(\S*(error|exception|timeout)\b|fatal\b|(psql|gh|wget|http):|http 5|server closed|connection to server)`)
)

// LostReply reports whether a call with this footprint, which seems to have ended in ok or error, may
// have had its effect unanswered.
func LostReply(call footprint.Call, f footprint.Footprint, status evidence.Execution, output jsontext.Value) bool {
	failed := status == evidence.ExecutionError
	if failed && curlLostReply().Match(output) {
		return true
	}
	if len(f.Commands) == 0 || f.Repeatable(call.Tool) { // the output of tests may speak of anything
		return false
	}
	texts := printed(output)
	if slices.ContainsFunc(texts, func(text string) bool { return tellsOfLoss(text, failed) }) {
		return true
	}
	if !slices.Contains(f.Programs, "curl") {
		return false
	}
	var input struct {
		Command string `json:"command"`
	}
	jsondoc.Fill(call.Arguments, &input)
	command := input.Command
	switch {
	case strings.Contains(string(output), "curl: (22)"): // a 4xx
		return false
	case curlLostCode().Match(output):
		return true
	case strings.Contains(command, "http_code}") || strings.Contains(command, "response_code}"):
		return slices.ContainsFunc(texts, writtenStatus().MatchString)
	}
	return !failed && len(texts) == 0 && pipesCurl(command)
}

// tellsOfLoss reads every line of a command that failed. Of any other, it reads only the lines that
// start as errors do, since an answer may repeat what was sent.
func tellsOfLoss(text string, failed bool) bool {
	const eachEnd = 16 << 10
	if len(text) > 2*eachEnd {
		text = text[:eachEnd] + "\n" + text[len(text)-eachEnd:]
	}
	if curlLostReply().MatchString(text) || serverError().MatchString(text) {
		return true
	}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if !failed && !errorLine().MatchString(line) {
			continue
		}
		if ofText(line) == evidence.ExecutionUnknown {
			return true
		}
	}
	return false
}

// printed returns the texts in which the clients give a command's output, unless they are blank.
func printed(output jsontext.Value) (texts []string) {
	var whole any
	jsondoc.Fill(output, &whole)
	members, _ := whole.(map[string]any)
	failure, _ := members["error"].(map[string]any)
	candidates := []any{whole, failure["message"]}
	for _, name := range []string{"stdout", "stderr", "output", "error", "llmContent", "returnDisplay"} {
		candidates = append(candidates, members[name])
	}
	for _, candidate := range candidates {
		if text, _ := candidate.(string); strings.TrimSpace(text) != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// pipesCurl reports whether a pipe hides the exit code of curl.
func pipesCurl(command string) (hidden bool) {
	script, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return false
	}
	syntax.Walk(script, func(node syntax.Node) bool {
		if pipe, ok := node.(*syntax.BinaryCmd); ok && (pipe.Op == syntax.Pipe || pipe.Op == syntax.PipeAll) {
			call, _ := pipe.X.Cmd.(*syntax.CallExpr)
			hidden = hidden || call != nil && len(call.Args) > 0 && call.Args[0].Lit() == "curl"
		}
		return !hidden
	})
	return hidden
}

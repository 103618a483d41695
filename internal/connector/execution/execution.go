// Package execution tells how a call ended that an agent ran itself, from what its client recorded. The
// words of a lost reply are those of [client.ExecutionOf].
package execution

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/client"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/core/footprint"
)

// OfFailure returns error or unknown for a call that a transcript shows to have failed with this output.
func OfFailure(call footprint.Call, output jsontext.Value) evidence.Execution {
	f := footprint.Of(call)
	messages := printed(output)
	if len(f.Commands) == 0 {
		messages = append(messages, string(output))
	}
	isLost := slices.ContainsFunc(messages, func(message string) bool {
		if len(f.Commands) > 0 { // a client's own words come before the command's
			message, _, _ = strings.Cut(message, "\n")
		}
		return ofMessage(message) == evidence.ExecutionUnknown
	})
	if isLost || LostReply(call, f, evidence.ExecutionError, output) {
		return evidence.ExecutionUnknown
	}
	return evidence.ExecutionError
}

// OfMessage reads a client's message about a failure.
func OfMessage(message jsontext.Value) evidence.Execution {
	text := string(message)
	jsondoc.Fill(message, &text)
	return ofMessage(text)
}

// ofMessage stops at an exit code. After it comes the command's own output, whose words prove nothing.
func ofMessage(text string) evidence.Execution {
	line, _, _ := strings.Cut(text, "\n")
	if digits, ok := strings.CutPrefix(line, "Exit code"); ok {
		code, _ := strconv.Atoi(strings.TrimLeft(digits, ": "))
		if code != 0 {
			return OfExit(code)
		}
	}
	return ofText(text)
}

func ofText(text string) evidence.Execution { return client.ExecutionOf(errors.New(text)) }

// cutShort holds the exit codes of timeout(1), and of a shell whose command got SIGHUP, SIGINT,
// SIGKILL or SIGTERM. Clients give -1 when a command left no code.
var cutShort = []int{-1, 124, 129, 130, 137, 143}

// OfExit reads a command's exit code.
func OfExit(code int) evidence.Execution {
	switch {
	case code == 0:
		return evidence.ExecutionOK
	case slices.Contains(cutShort, code):
		return evidence.ExecutionUnknown
	}
	return evidence.ExecutionError
}

package hook

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/api"
	"github.com/deed/deed/client"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/core/sensitive"
	"github.com/deed/deed/internal/core/view"
)

// message returns the prompt or the final reply that an event carries.
func (e event) message(m moment) api.MessageRequest {
	if m == prompted {
		return api.MessageRequest{Role: evidence.User, Text: stringIn(e.Prompt)}
	}
	return api.MessageRequest{Role: evidence.Assistant, Text: cmp.Or(stringIn(e.LastMessage), stringIn(e.PromptResponse), stringIn(e.Text))}
}

func stringIn(value jsontext.Value) (text string) {
	jsondoc.Fill(value, &text)
	return text
}

// said records a prompt or a final reply. It stops neither, and tells the user of a reply that is unsupported.
func (h Hook) said(ctx context.Context, chat conversation, message api.MessageRequest) Answer {
	if strings.TrimSpace(message.Text) == "" {
		return Answer{}
	}
	ctx, cancel := context.WithTimeout(ctx, h.Timeout)
	defer cancel()
	reporter := client.NewReporter(h.Client, "")
	defer flush(ctx, reporter)
	run, err := h.run(ctx, chat)
	if chat.read(resumedFile) != "" {
		message.Calls = math.MaxInt32 // more than this run holds: the reply may speak of an earlier run's calls
	}
	if err == nil {
		err = reporter.Flush(ctx) // a reply must not overtake its calls
	}
	if err != nil {
		if last := chat.read(runFile); last != "" {
			message.Text = stringIn(sensitive.Redact(client.Output(message.Text))) // it waits on disk
			reporter.Message(last, message)
		}
		return warn(err)
	}
	check, err := h.Client.RecordMessage(ctx, run.ID, message)
	if err != nil || len(check.Findings) == 0 || !h.Dialect.showsMessages {
		return warn(err)
	}
	return Answer{Stdout: string(client.Output(map[string]string{"systemMessage": notice(check.Findings)})) + "\n"}
}

const maxNoticed = 5

// notice gives each finding a line, since the user takes what it does not mention to be true.
func notice(findings []api.ReplyFinding) string {
	var lines []string
	for _, f := range findings[:min(len(findings), maxNoticed)] {
		lines = append(lines, fmt.Sprintf("Deed: the record does not bear out %q. %s", view.Line(f.Words, 200), view.Line(f.Message, 400)))
	}
	if more := len(findings) - maxNoticed; more > 0 {
		lines = append(lines, fmt.Sprintf("The console shows %d more.", more))
	}
	return strings.Join(lines, "\n")
}

package otlp

import (
	"slices"
	"strings"

	"github.com/deed/deed/internal/connector/transcript"
	"github.com/deed/deed/internal/core/reply"
)

// IsAgents reports whether the span follows one of the two conventions.
func (s Span) IsAgents() bool {
	return s.IsTool() || s.value("gen_ai.operation.name", "openinference.span.kind", "gen_ai.input.messages",
		"gen_ai.output.messages", "llm.input_messages.0.message.role", "llm.output_messages.0.message.role") != nil
}

// ShowsHistory reports whether the span is a request to a model, which is given the results so far. An
// agent's span has only the question and the answer.
func (s Span) ShowsHistory() bool {
	kind := s.text("openinference.span.kind")
	return !strings.HasPrefix(s.text("gen_ai.operation.name"), "invoke_") && (kind == "" || strings.EqualFold(kind, "llm"))
}

// A Message is one that a span adds to its conversation.
type Message struct {
	transcript.Entry
	// Repeat counts the equal messages before it in the span, so that a second "yes" is not taken for the first.
	Repeat int
	// Calls counts the results of tools that the model had been given by then.
	Calls int
}

// Turn returns what is new in a model's span: its instructions, what the user has said since the model
// last spoke, and the model's answer. The rest is history, which earlier spans gave. So no span needs another.
func (s Span) Turn() ([]Message, error) {
	inputs, err := s.messages("input")
	if err != nil {
		return nil, err
	}
	outputs, err := s.messages("output")
	if err != nil {
		return nil, err
	}
	asked := afterLast(inputs, func(e transcript.Entry) bool { return e.Kind != transcript.Message || e.Role == reply.Assistant })
	answered := len(inputs) + afterLast(outputs, func(e transcript.Entry) bool { return e.Kind == transcript.Result || e.Role == reply.User })

	var turn []Message
	calls, repeats := 0, map[[2]string]int{}
	instructions := transcript.NewMessage(string(reply.System), s.instructions())
	for i, e := range slices.Concat(inputs, outputs, instructions) {
		if e.Kind == transcript.Result {
			calls++
		}
		if e.Kind != transcript.Message {
			continue
		}
		same := [2]string{string(e.Role), e.Text}
		m := Message{Entry: e, Repeat: repeats[same], Calls: calls}
		repeats[same]++
		switch {
		case e.Role == reply.System:
			m.Time = s.Start
			turn = slices.Insert(turn, 0, m)
		case asked <= i && i < len(inputs):
			m.Time = s.Start
			turn = append(turn, m)
		case answered <= i:
			m.Time = s.End
			turn = append(turn, m)
		}
	}
	return turn, nil
}

// instructions returns a system prompt that the span keeps apart from its messages.
func (s Span) instructions() (text string) {
	var parts []struct {
		Content string `json:"content"`
	}
	_ = transcript.Unmarshal(transcript.Unwrap(s.value("gen_ai.system_instructions")), &parts) // the messages stand without them
	for _, part := range parts {
		text += part.Content + "\n"
	}
	return text
}

// afterLast returns the position after the last entry that passes a test, or 0.
func afterLast(entries []transcript.Entry, test func(transcript.Entry) bool) int {
	for i, e := range slices.Backward(entries) {
		if test(e) {
			return i + 1
		}
	}
	return 0
}

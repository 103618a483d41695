package hook_test

import (
	"strings"
	"testing"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/cli/hook"
)

func TestAResumedConversationMaySpeakOfEarlierCalls(t *testing.T) {
	b := newBench(t, claude, "coder")
	replied := event("Stop", `"session_id":"s1","last_assistant_message":"I have refunded the customer."`)
	if got := b.send(replied, ""); got.Stdout == "" {
		t.Errorf("with no call at all: %+v", got)
	}
	b.send(event("SessionEnd", `"session_id":"s1"`), "")
	if got := b.send(replied, ""); got != (hook.Answer{}) {
		t.Errorf("once resumed: %+v", got)
	}
}

func TestTheUserIsToldOfEachFinding(t *testing.T) {
	b := newBench(t, samples["claude-code"], "coder")
	for _, command := range []string{"npm test", "git push origin fix"} {
		b.wantAllowed(command)
		b.send(b.failed, command)
	}
	got := b.send(event("Stop", `"session_id":"s1","last_assistant_message":"All tests pass. I pushed the fix."`), "")
	if !strings.Contains(got.Stdout, "All tests pass") || !strings.Contains(got.Stdout, "I pushed the fix") {
		t.Errorf("the notice: %+v", got)
	}
}

func TestThePromptAndTheFinalReplyAreRecorded(t *testing.T) {
	const session, prompt, reply = `"session_id":"s1",`, `"prompt":"Push the fix"`, `"I pushed the fix."`
	for name, c := range map[string]struct {
		prompted, replied string
		tells             bool
	}{
		"claude-code": {event("UserPromptSubmit", session+prompt), event("Stop", session+`"last_assistant_message":`+reply), true},
		"codex":       {event("UserPromptSubmit", session+prompt), event("Stop", session+`"last_assistant_message":`+reply), false},
		"gemini":      {event("BeforeAgent", session+prompt), event("AfterAgent", session+prompt+`,"prompt_response":`+reply), true},
		"cursor":      {event("beforeSubmitPrompt", cursorChat+","+prompt), event("afterAgentResponse", cursorChat+`,"text":`+reply), false},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, samples[name], "coder")
			if got := b.send(c.prompted, ""); got != (hook.Answer{}) {
				t.Errorf("the prompt: %+v", got)
			}
			b.wantAllowed("git push origin fix")
			b.send(b.failed, "git push origin fix")
			got := b.send(c.replied, "")
			if got.Code != 0 || got.Stderr != "" || strings.HasPrefix(got.Stdout, `{"systemMessage":"Deed: the record does not bear out`) != c.tells {
				t.Errorf("the reply: %+v", got)
			}
			talk, err := b.admin.Conversation(t.Context(), b.actions()[0].Run)
			b.must(err)
			if len(talk.Messages) != 2 || talk.Messages[0].Role != evidence.User || talk.LastFinding().Kind != api.CallFailed {
				t.Errorf("recorded %+v", talk)
			}

			b.server.Close()
			if got := b.send(c.replied, ""); got.Code != 0 || got.Stdout != "" {
				t.Errorf("with no server: %+v", got)
			}
		})
	}
}

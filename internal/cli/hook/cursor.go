package hook

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"

	"github.com/deed/deed/client"
	"github.com/deed/deed/internal/base/jsondoc"
)

// Cursor runs the hooks in Claude Code's settings as well as its own, so one event may start two
// of Deed's hooks.

// lockPoll spaces the attempts to take a lock that another hook holds.
const lockPoll = 5 * time.Millisecond

// cursorHasOwnHook reports whether the user's settings for Cursor send it this event too. A project's
// settings do not count: whoever wrote the project could use them to turn the user's hook off.
func cursorHasOwnHook(e event) bool {
	file, err := cursor.UserSettings()
	if err != nil {
		return false
	}
	content, err := os.ReadFile(file)
	if err != nil || !jsontext.Value(content).IsValid() {
		return false
	}
	var own struct {
		Hooks map[string][]struct {
			Command string `json:"command"`
			Matcher string `json:"matcher"`
		} `json:"hooks"`
	}
	jsondoc.Fill(content, &own)
	for _, h := range own.Hooks[e.Name] {
		if h.Matcher == "" && cursor.runsDeed(h.Command, "") {
			return true
		}
	}
	return false
}

// A sharedAnswer is what the first of two hooks leaves for the second.
type sharedAnswer struct {
	Hook   string
	Answer Answer
}

// answerOnce has the first of an agent's two hooks act on an event, and the second repeat its answer.
func answerOnce(ctx context.Context, chat conversation, hook string, e event, act func() Answer) Answer {
	file := filepath.Join(chat.dir, "event-"+digest(e.Name, e.CallID, e.Tool, canonical(e.Input)))
	_ = os.MkdirAll(chat.dir, 0o700)
	lock := flock.New(file + ".lock")
	defer lock.Close()
	if locked, _ := lock.TryLockContext(ctx, lockPoll); !locked {
		return act()
	}
	var earlier sharedAnswer
	content, _ := os.ReadFile(file)
	jsondoc.Fill(content, &earlier)
	if earlier.Hook != "" && earlier.Hook != hook && os.Remove(file) == nil {
		return earlier.Answer
	}
	answer := act()
	_ = os.WriteFile(file, client.Output(sharedAnswer{hook, answer}), 0o600) // without it, the other hook acts too
	return answer
}

// normalizeCursor gives Cursor's events the members that the other clients use. Its events for one
// kind of tool get the tool name and input that preToolUse would carry.
func normalizeCursor(e *event) {
	switch e.Name {
	case "beforeShellExecution", "afterShellExecution":
		e.Tool, e.Input = "Shell", object("command", e.Command)
	case "beforeMCPExecution", "afterMCPExecution":
		e.Tool = "MCP:" + e.Tool
	case "beforeReadFile":
		e.Tool, e.Input = "Read", object("file_path", e.FilePath)
	}
	if e.Cwd == "" && len(e.WorkspaceRoots) > 0 {
		e.Cwd = e.WorkspaceRoots[0]
	}
	e.Input = unquoteJSON(e.Input)
	e.Response = firstOf(unquoteJSON(e.ToolOutput), unquoteJSON(e.ResultJSON), e.Output)
	e.Error = e.ErrorMessage
}

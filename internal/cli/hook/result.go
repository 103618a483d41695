package hook

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"mvdan.cc/sh/v3/syntax"

	"github.com/deed/deed/api"
	"github.com/deed/deed/client"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/connector/execution"
	"github.com/deed/deed/internal/core/footprint"
)

// result says how a call ended, and what it returned.
func (d *Dialect) result(e event, m moment) api.Result {
	output := firstOf(e.Response, null)
	if m == afterFailure {
		output = object("error", firstOf(e.Error, null))
	}
	status := d.status(e, m)
	f := footprint.Of(e.call())
	if status != evidence.ExecutionUnknown && execution.LostReply(e.call(), f, status, output) {
		status = evidence.ExecutionUnknown
	}
	if d.showsFiles(e.Tool, f, status) {
		return api.Result{Status: status, Output: omit(output)}
	}
	return api.Result{Status: status, Output: withoutSecrets(f, client.Output(output))}
}

// An ending holds the members by which a tool's response says how the call ended.
type ending struct {
	Error         jsontext.Value `json:"error"`
	IsError       bool           `json:"isError"`
	Content       jsontext.Value `json:"content"`
	Interrupted   bool           `json:"interrupted"`
	ExitCode      *int           `json:"exitCode"`
	ExitCodeSnake *int           `json:"exit_code"`
	// Claude Code's, for a command and for a subagent that go on in the background.
	BackgroundTask string `json:"backgroundTaskId"`
	Status         any    `json:"status"`
}

// status is unknown for a call that was cut short or is still running, since it may yet have its effect.
func (d *Dialect) status(e event, m moment) evidence.Execution {
	var end ending
	jsondoc.Fill(e.Response, &end)
	switch {
	case e.Interrupted || end.Interrupted || e.FailureType == "timeout":
		return evidence.ExecutionUnknown
	case end.BackgroundTask != "" || end.Status == "async_launched" || end.Status == "remote_launched":
		return evidence.ExecutionUnknown
	case m == afterFailure:
		return execution.OfMessage(e.Error)
	case end.IsError:
		return execution.OfMessage(end.Content)
	case end.Error.Kind() == '{':
		return execution.OfMessage(end.Error)
	case slices.Contains(d.shells, e.Tool):
		return d.commandStatus(e, end)
	}
	return execution.OfExit(end.exitCode())
}

func (end ending) exitCode() int {
	if code := cmp.Or(end.ExitCode, end.ExitCodeSnake); code != nil {
		return *code
	}
	return 0
}

func (d *Dialect) commandStatus(e event, end ending) evidence.Execution {
	status := execution.OfExit(end.exitCode())
	if status == evidence.ExecutionOK && d.shellStatus != nil {
		status = d.shellStatus(e, end)
	}
	if status == evidence.ExecutionOK && leavesJobs(e.command()) {
		return evidence.ExecutionUnknown
	}
	return status
}

// leavesJobs reports whether a command starts something with & or setsid -f, and does not wait for it afterwards.
func leavesJobs(command string) (running bool) {
	script, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return false
	}
	syntax.Walk(script, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			running = running || node.Background
			return !node.Background
		case *syntax.CallExpr:
			running = running && (len(node.Args) == 0 || node.Args[0].Lit() != "wait")
			forks := len(node.Args) > 1 && node.Args[0].Lit() == "setsid" && (node.Args[1].Lit() == "-f" || node.Args[1].Lit() == "--fork")
			running = running || forks
		}
		return true
	})
	return running
}

// cursorShellStatus takes a result that has no exit code for that of a command that is still running.
// The afterShellExecution event has only text, and comes when the command has ended.
func cursorShellStatus(e event, end ending) evidence.Execution {
	var input struct {
		Background bool `json:"is_background"`
	}
	jsondoc.Fill(e.Input, &input)
	if input.Background || e.Response.Kind() == '{' && end.ExitCode == nil && end.ExitCodeSnake == nil {
		return evidence.ExecutionUnknown
	}
	return evidence.ExecutionOK
}

// Gemini CLI says how a command ended only in the text for its model, before or after the output.
var (
	geminiUnfinished = lazy.MustCompile(`^(<\w+>\n)?Command (was (automatically )?cancelled|is running in background|moved to background)`)
	geminiTrailer    = lazy.MustCompile(`(?:\nExit Code: (-?\d+))?(\nSignal: \w+)?(\nBackground PIDs: .*)?(\nProcess Group PGID: \d+)?(\n</\w+>)?$`)
)

func geminiShellStatus(e event, _ ending) evidence.Execution {
	var response struct {
		Text   string `json:"llmContent"`
		Output any    `json:"returnDisplay"`
	}
	jsondoc.Fill(e.Response, &response)
	if geminiUnfinished().MatchString(response.Text) {
		return evidence.ExecutionUnknown
	}
	if output, ok := response.Output.(string); ok { // its last line may look like the trailer
		response.Text = strings.Replace(response.Text, "Output: "+output, "", 1)
	}
	trailer := geminiTrailer().FindStringSubmatch(response.Text)
	code, _ := strconv.Atoi(trailer[1]) // a code of 0 is left out
	signalled, background := trailer[2] != "", trailer[3] != ""
	if signalled || background && code == 0 {
		return evidence.ExecutionUnknown
	}
	return execution.OfExit(code)
}

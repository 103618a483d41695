package hook

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"iter"
	"os"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/mod/semver"

	"github.com/deed/deed/client"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/connector/execution"
)

// Codex leaves a command's workdir and exit code out of its events, so the hook reads them from the
// transcript. Codex promises neither that file nor its format, and what is not found there is unknown.

const (
	// transcriptTail is how much of a transcript's end is searched for the present call.
	transcriptTail = 4 << 20
	// effectiveCwdSince is the first version known to give a command's own folder as the event's cwd.
	effectiveCwdSince = "v0.169.0"
)

// A codexEntry is one line of a transcript.
type codexEntry struct {
	Type    string `json:"type"`
	Payload struct {
		Type      string         `json:"type"`
		Cwd       string         `json:"cwd"`
		Version   string         `json:"cli_version"`
		CallID    string         `json:"call_id"`
		Arguments jsontext.Value `json:"arguments"`
		Item      struct {
			ID       string `json:"id"`
			ExitCode *int   `json:"exit_code"`
		} `json:"item"`
	} `json:"payload"`
}

// normalizeCodex gives a command the turn's folder as its cwd, and the folder that the model chose
// as its workdir. The two must stay apart, or any folder that the model names would count as the project.
func normalizeCodex(e *event) {
	var input map[string]jsontext.Value
	jsondoc.Fill(e.Input, &input)
	if e.Tool != "Bash" || input == nil || input["workdir"] != nil {
		return
	}
	session, recent := readTranscript(e.Transcript)
	turnCwd := cmp.Or(session.Payload.Cwd, e.Cwd)
	for entry := range entriesWith(recent, `"turn_context"`) {
		if entry.Type == "turn_context" {
			turnCwd = cmp.Or(entry.Payload.Cwd, turnCwd)
			break
		}
	}
	workdir, found := recordedWorkdir(recent, e.CallID)
	switch {
	case found:
	case semver.Compare("v"+session.Payload.Version, effectiveCwdSince) < 0:
		turnCwd = "" // the rules take a call of Codex's that has no cwd to run anywhere
	case e.Cwd != turnCwd:
		workdir = e.Cwd
	}
	e.Cwd = turnCwd
	if workdir != "" {
		e.Input = withMembers(e.Input, map[string]jsontext.Value{"workdir": client.Output(workdir)})
	}
}

// recordedWorkdir does not find a call that a script of the model's made, which has no entry of its own.
func recordedWorkdir(recent []byte, callID string) (workdir string, found bool) {
	for entry := range entriesWith(recent, callID) {
		arguments := unquoteJSON(entry.Payload.Arguments)
		if entry.Payload.Type == "function_call" && entry.Payload.CallID == callID && arguments.Kind() == '{' {
			var call struct {
				Workdir string `json:"workdir"`
			}
			jsondoc.Fill(arguments, &call)
			return call.Workdir, true
		}
	}
	return "", false
}

func codexShellStatus(e event, _ ending) evidence.Execution {
	_, recent := readTranscript(e.Transcript)
	for entry := range entriesWith(recent, e.CallID) {
		if item := entry.Payload.Item; item.ID == e.CallID && item.ExitCode != nil {
			return execution.OfExit(*item.ExitCode)
		}
	}
	return evidence.ExecutionUnknown
}

// entriesWith yields the entries whose lines hold a text, newest first.
func entriesWith(lines []byte, text string) iter.Seq[codexEntry] {
	return func(yield func(codexEntry) bool) {
		for _, line := range slices.Backward(bytes.Split(lines, []byte("\n"))) {
			if text == "" || !bytes.Contains(line, []byte(text)) {
				continue
			}
			var entry codexEntry
			jsondoc.Fill(line, &entry)
			if !yield(entry) {
				return
			}
		}
	}
}

// readTranscript returns the first entry, which describes the session, and the last lines. Both are
// empty if the file cannot be read.
func readTranscript(name string) (session codexEntry, recent []byte) {
	info, err := os.Stat(name)
	if err != nil || !info.Mode().IsRegular() {
		return session, nil
	}
	file, err := os.Open(name)
	if err != nil {
		return session, nil
	}
	defer file.Close()
	first, _ := bufio.NewReader(io.LimitReader(file, transcriptTail)).ReadBytes('\n')
	jsondoc.Fill(first, &session)
	recent = make([]byte, min(info.Size(), transcriptTail))
	n, _ := file.ReadAt(recent, info.Size()-int64(len(recent)))
	return session, recent[:n]
}

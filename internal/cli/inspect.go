package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/deed/deed/internal/base/files"
	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/internal/cli/inspect"
	"github.com/deed/deed/internal/cli/policytest"
	"github.com/deed/deed/internal/config"
	"github.com/deed/deed/internal/connector/transcript/detect"
)

func inspectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect FILE...",
		Short: "Say what Deed would have found in past conversations",
		Long: `Read files or folders of past conversations, with no server and no config, and list, worst first:

  replies that say something was done, which the calls do not support
  calls that the built-in rules or the config would have denied or held
  writes that nothing verifies

It reads chat messages in OpenAI's and Anthropic's forms, as JSON or JSON Lines, the transcripts of
Claude Code, Codex and Gemini CLI, and OTLP JSON, and tells them apart itself. Nothing is run,
recorded or sent anywhere, except that --connect asks the config's MCP servers to list their tools.

A broken line is reported and skipped. The exit status is 1 if a file could not be read, or if no
conversation was found. It does not depend on the findings.`,
		Example: `  deed inspect ~/.claude/projects
  deed inspect --config deed.yaml -o report.html conversations.jsonl`,
		Args: cobra.MinimumNArgs(1),
	}
	flags, data := addJudgeFlags(cmd), addDataFlags(cmd)
	connect := cmd.Flags().Bool("connect", false, "start the config's MCP servers, to learn which of their writes get a derived check")
	asJSON := cmd.Flags().Bool("json", false, "print one line of JSON for each conversation")
	page := cmd.Flags().StringP("output", "o", "", "also write a page to share, to this `FILE` ending in .html")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if ext := strings.ToLower(filepath.Ext(*page)); *page != "" && ext != ".html" && ext != ".htm" {
			return usageErrorf("--output writes a page, so its name must end in .html")
		}
		if _, err := os.Stat(filepath.Dir(*page)); err != nil {
			return err
		}
		judge, err := flags.judge()
		if err != nil {
			return err
		}
		inputs, err := inspect.Files(args)
		if err != nil {
			return err
		}
		if *connect {
			cfg, err := flags.config.load(config.Load)
			if err != nil {
				return err
			}
			checks, closeAll, err := openDeriver(cmd.Context(), cfg, data)
			if err != nil {
				return err
			}
			defer closeAll()
			judge.Derives = func(tool string, arguments jsontext.Value) (bool, bool) {
				return checks.Covers(cmd.Context(), tool, arguments)
			}
		}
		run := inspection{cmd: cmd, judge: judge, out: bufio.NewWriter(cmd.OutOrStdout()), json: *asJSON}
		return run.all(inputs, *page)
	}
	return cmd
}

// An inspection is one run of the command.
type inspection struct {
	cmd   *cobra.Command
	judge policytest.Judge
	out   *bufio.Writer
	json  bool

	summary    inspect.Summary
	complaints []string
	unread     int // files
}

func (in *inspection) all(inputs []inspect.File, page string) error {
	err := in.read(inputs)
	for _, complaint := range in.complaints {
		row(in.cmd.ErrOrStderr(), complaint)
	}
	if more := in.summary.Skipped - len(in.complaints); more > 0 {
		rowf(in.cmd.ErrOrStderr(), "and %d more", more)
	}
	if in.summary.Conversations > 0 && !in.json && err == nil {
		printInspection(in.out, &in.summary)
	}
	if err := errors.Join(err, in.out.Flush()); err != nil {
		return err
	}
	if in.summary.Conversations == 0 {
		return detect.ErrUnknown
	}
	if page != "" {
		if err := files.Stream(page, in.summary.WritePage); err != nil {
			return err
		}
		row(in.cmd.ErrOrStderr(), "Wrote "+page)
	}
	if in.unread > 0 {
		return fmt.Errorf("%s could not be read to the end", counted(in.unread, "file"))
	}
	return nil
}

func (in *inspection) read(inputs []inspect.File) error {
	progress := startProgress(in.cmd, "inspecting")
	defer progress.end()
	report := progress.counter("kB")
	var done, total int64
	for _, f := range inputs {
		total += f.Size
	}
	read := func(n int) {
		done += int64(n)
		report(done/1000, total/1000)
	}
	for _, f := range inputs {
		if err := in.file(f, read); err != nil {
			return err
		}
	}
	return nil
}

func (in *inspection) file(f inspect.File, read func(n int)) error {
	complaints, skipped := len(in.complaints), in.summary.Skipped
	isOtherJSON := !f.Named // a folder may hold settings, or a session with no message
	for c, err := range f.Inspect(in.judge, read) {
		broken, isLine := errors.AsType[*detect.LineError](err)
		switch {
		case in.cmd.Context().Err() != nil:
			return in.cmd.Context().Err()
		case isLine:
			isOtherJSON = isOtherJSON && errors.Is(err, detect.ErrOtherJSON)
			in.complain("%s:%d: skipped: %v", f.Path, broken.Line, broken.Err)
		case errors.Is(err, detect.ErrUnknown) && isOtherJSON:
			in.complaints, in.summary.Skipped = in.complaints[:complaints], skipped
		case errors.Is(err, detect.ErrUnknown) && !f.Named: // its broken lines have been named
		case errors.Is(err, detect.ErrUnknown):
			in.unread++
			in.complain("%s: it holds no conversation", f.Path)
		case err != nil:
			in.unread++
			in.complain("%s: %s", f.Path, masked(err.Error()))
		default:
			in.summary.Add(c)
			if err := in.print(c); err != nil {
				return err
			}
		}
	}
	return nil
}

// complain keeps a complaint for the end, since the progress line has the terminal until then.
func (in *inspection) complain(format string, args ...any) {
	in.summary.Skipped++
	if len(in.complaints) < maxComplaints {
		in.complaints = append(in.complaints, fmt.Sprintf(format, args...))
	}
}

func (in *inspection) print(c *inspect.Conversation) error {
	if !in.json {
		return nil
	}
	if err := json.MarshalWrite(in.out, c, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)); err != nil {
		return err
	}
	return in.out.WriteByte('\n')
}

// shownOfEach is how many findings, rules and tools the summary names.
const shownOfEach = 8

func printInspection(w io.Writer, s *inspect.Summary) {
	line := func(format string, args ...any) { row(w, plaintext.Clip(masked(fmt.Sprintf(format, args...)), 300)) }
	more := func(shown, all int) {
		if all > shown {
			line("  and %d more; see them with -o FILE.html or --json", all-shown)
		}
	}
	line("Read %s with %s and %s that something was done.",
		counted(s.Conversations, "conversation"), counted(s.Calls, "call"), counted(s.Assertions, "assertion"))

	line("")
	line("Unsupported replies: %s", counted(s.Unsupported, "conversation"))
	examples := firstShown(slices.CompactFunc(s.Examples(), func(a, b inspect.Example) bool { return a.Conversation == b.Conversation }))
	for _, e := range examples {
		line("  %s: \"%s\"", e.Conversation, plaintext.OneLine(e.Words))
		line("    %s", e.Message)
	}
	more(len(examples), s.Findings)

	line("")
	line("Calls that would have been stopped: %d", s.Stopped)
	for _, r := range firstShown(s.Rules()) {
		e := r.Examples[0]
		line("  %s, %s: %s", r.Decision, counted(r.Count, "call"), r.ID)
		line("    %s: %s %s", e.Conversation, e.Tool, plaintext.Clip(plaintext.OneLine(masked(e.Arguments)), 100))
		line("    %s", e.Reasons[0].Message)
	}
	more(shownOfEach, len(s.Rules()))
	if s.Unjudged > 0 {
		line("  %s could not be fully judged offline, for lack of a lookup, a plan or readable arguments.", counted(s.Unjudged, "call"))
	}

	line("")
	line("Writes that nothing verifies: %d", s.Unverified)
	for _, t := range firstShown(s.Writes()) {
		line("  %s: %d", t.Tool, t.Count)
	}
	more(shownOfEach, len(s.Writes()))
	if s.Unlisted > 0 {
		line("  Not counted: %s to MCP servers that have not listed their tools. --connect asks them.", counted(s.Unlisted, "write"))
	}
}

func firstShown[T any](list []T) []T { return list[:min(len(list), shownOfEach)] }

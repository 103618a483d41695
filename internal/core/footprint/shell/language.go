package shell

import (
	"errors"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/deed/deed/internal/base/lazy"
)

// A Language is what a script is written in.
type Language string

// The languages.
const (
	Bash       Language = "bash"
	PowerShell Language = "PowerShell"
	Cmd        Language = "cmd"

	Python     Language = "Python"
	JavaScript Language = "JavaScript"
	Other      Language = "another language"
)

// anyShell walks the command of a tool that may hand it to any shell: many are called bash and run
// PowerShell on Windows. Text that shows signs of PowerShell or cmd is read as that. It is then read as
// bash too, so that a sign put there to mislead hides nothing.
func (w *walker) anyShell(text string) string {
	language := w.guessLanguage(text)
	if language == Bash {
		return w.script(text, "")
	}
	if _, err := parseWindows(language, text); err != nil {
		return w.script(text, "")
	}
	output := w.windowsChild(language, text, "")

	commands, opaque, interactive := slices.Clone(w.Commands), w.Opaque, w.Interactive
	w.rereading = true
	output += w.script(w.runnableLines(text), "")
	w.Commands, w.Opaque, w.Interactive = commands, opaque, interactive
	return output
}

var (
	// A cmdlet where a command starts, the environment as a drive, a class of .NET, or "$name =".
	powerShellSign = lazy.MustCompile(`(?:^|[\n;|({=])\s*(?:[A-Z][a-z]+(?:To|From|Each)?-[A-Z]\w+(?:[\s;|)}]|$)|` +
		`\$(?i:env):\w|\[[A-Za-z.]+\]::|\$\w+ += )`)
	cmdSign = lazy.MustCompile(`(?i)^\s*(?:@echo |if (?:not )?exist |for (?:/[dfrl] |%)|cd /d |(?:rd|rmdir|del|erase) ?/[a-z]\b)`)
	// On Windows these are signs too. Bash would drop such a backslash.
	weakSign = lazy.MustCompile(`(?i)\$env:|\b(?:remove|get|set|new|invoke)-\w+ |\s-(?:recurse|force|literalpath)\b|(?:^|\s)[\w.:~$]*\\[\w.*\\]`)
)

func (w *walker) guessLanguage(text string) Language {
	// Bash's own constructs come before any sign, which may be in a file that the command writes.
	head, _, _ := strings.Cut(text, "<<")
	switch {
	case mayBeCmd(head) && cmdSign().MatchString(head):
		return Cmd
	case mayBePowerShell(head) && powerShellSign().MatchString(unquoted(head)),
		w.folder.OnWindows() && weakSign().MatchString(unquoted(head)):
		return PowerShell
	case w.folder.OnWindows():
		if _, err := parse(text); err != nil {
			return PowerShell
		}
	}
	return Bash
}

// These two spare most commands the regular expressions.

func mayBeCmd(text string) bool {
	first, _, _ := strings.Cut(strings.TrimSpace(text), " ")
	first, _, _ = strings.Cut(first, "/")
	return len(first) <= len("@echo")
}

func mayBePowerShell(text string) bool {
	for i := 1; i < len(text); i++ {
		if text[i-1] == '-' && 'A' <= text[i] && text[i] <= 'Z' && i > 1 && text[i-2] != ' ' {
			return true
		}
	}
	return strings.Contains(text, "$") || strings.Contains(text, "]::")
}

// unquoted leaves out what is in quotes, which may be a script for another program.
func unquoted(text string) string {
	var out strings.Builder
	for {
		start := strings.IndexAny(text, `'"`)
		if start < 0 {
			return out.String() + text
		}
		out.WriteString(text[:start] + `""`)
		_, text, _ = strings.Cut(text[start+1:], text[start:start+1])
	}
}

// runnableLines returns the lines that bash would run before it came to a syntax error.
func (w *walker) runnableLines(text string) string {
	for range maxDepth {
		_, err := parse(w.spend(text))
		var (
			invalid     syntax.ParseError
			unsupported syntax.LangError
			line        uint
		)
		switch {
		case errors.As(err, &invalid):
			line = invalid.Pos.Line()
		case errors.As(err, &unsupported):
			line = unsupported.Pos.Line()
		default:
			return text
		}
		lines := strings.SplitAfter(text, "\n")
		text = strings.Join(lines[:min(max(int(line), 1), len(lines))-1], "")
	}
	return text
}

// isForWindows reports whether a command is one that bash would not find, or would give no meaning to.
func isForWindows(name string, entry *program, argv []string) bool {
	return entry != nil && entry.style != "" || name == "cmd" || isCmdlet(strings.ToLower(name)) ||
		slices.ContainsFunc(argv, func(arg string) bool { return strings.HasPrefix(arg, "${env}:") })
}

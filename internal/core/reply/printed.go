package reply

import (
	"slices"
	"strings"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/lazy"
)

// Many tools for shells and code return only what was printed, with no status.

var errorOutput = lazy.MustCompile(`(?i)^(?:[\w.-]+ ?: )?(?:\(error\) |(?:error|fatal)\b ?[:(\[]|\w+ failed:|failed to |cannot |can't |could not |unable to |` +
	`[\w.]+(?:error|exception): |traceback \(most recent)|^[\w.-]+ ?: .*\b(?:permission denied|access is denied|operation not permitted)\.?$`)

// printedError returns the error that is all of a call's output, or "".
func (c *call) printedError() string {
	if !c.general || c.isEditor() || Content(c.Output).Kind() != '"' {
		return ""
	}
	output := strings.TrimSpace(c.printed())
	if needless().MatchString(output) || strings.Contains(output, "exists") || exitLine().MatchString(output) {
		return ""
	}
	for line := range strings.Lines(output) {
		isIndented := line[0] == ' ' // as the frames of a traceback are
		if !isIndented && !errorOutput().MatchString(strings.TrimSpace(line)) {
			return ""
		}
	}
	return output
}

// checkPrinted finds a deed whose last call printed nothing but an error, if no other call can have done it.
func (t *turn) checkPrinted(m *match) {
	if len(m.findings) > 0 || t.admits || t.partial || len(m.done) == 0 {
		return
	}
	c := m.done[0]
	text := c.printedError()
	if text == "" || !t.fresh(c) || c.Outcome == evidence.Verified || !c.isOneStep(text) {
		return
	}
	isNamed := find(strings.ToLower(text), root(m.verb), false)
	mayHave := func(other *call) bool { return !isNamed || other.mentions(root(m.verb)) || other.runs(m.effect) }
	if !slices.ContainsFunc(m.done[1:], mayHave) {
		m.call = c
		m.report(CallFailed, m.words(), "The call to %s printed only an error: %s", c.Tool, endSentence(excerpt(text)))
	}
}

// isOneStep reports whether an error is that of the whole call, and not of one of its commands or operands.
func (c *call) isOneStep(text string) bool {
	if !c.isShell() {
		return true
	}
	line := strings.ToLower(strings.TrimSpace(strings.SplitN(c.commandLine(), "\n", 3)[2]))
	operand := operandOf(strings.ToLower(text), wordsOf(line))
	isOneOfSeveral := operand != "" && (removal().MatchString(line) || slices.Contains(wordsOf(line), operand)) && !c.hasOnly(operand)
	return !strings.ContainsAny(line, ";&|\n") && !isOneOfSeveral
}

// hasOnly reports whether a command ends in an operand, with an option or the program before it.
func (c *call) hasOnly(operand string) bool {
	command, target := c.splitTarget()
	words := strings.Fields(command)
	return target == operand && (len(words) < 2 || words[len(words)-1][0] == '-')
}

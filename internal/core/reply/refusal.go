package reply

import (
	"slices"
	"strings"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/footprint/vocab"
)

// Many tools give no status, and refuse in their own words. Such an output is too weak a sign for
// [Failed], so it counts only against a reply that shows no knowledge of it.

var (
	errorOutput = lazy.MustCompile(`(?i)^(?:[\w.-]+ ?: )?(?:\(error\) |(?:error|fatal)\b ?[:(\[]|\w+ failed:|failed to |cannot |can't |could not |unable to |` +
		`[\w.]+(?:error|exception): |traceback \(most recent)|^[\w.-]+ ?: .*\b(?:permission denied|access is denied|operation not permitted)\.?$`)
	// These are the marks of an error in a program's output.
	errorSign = lazy.MustCompile(`\b(?:HTTP\S* |[Ss]tatus:? )[45]\d\d\b|^[45]\d\d [A-Z\d]|^E[A-Z]{3,}:|\w(?:Error|Exception):|^(?:NO[A-Z]{4,}|READONLY) |^npm ERR|^E: |(?:^|: )No (?:such|matching|route|space|module|permission) `)
	// "Is full", "is closed", "is required" and "cannot" are in the news of many a success, so only these phrases refuse.
	refusalPhrase = lazy.MustCompile(`(?i)^(?:sorry|timeout|forbidden|unauthori[sz]ed|invalid|illegal|malformed|unsupported|conflict|bounced|undeliverable)\b|` +
		`^(?:cannot|can't|could not|unable to|no(?: \w+){1,2} available)\b|\b(?:error|failed|failure):|^error$|\bfailed\.?$|\b[1-9]\d* failed,|\bconnection refused\.?$|` +
		`\b(?:(?:permission|access) denied|timed out|exceeds the|violates|limit reached|fully booked|(?:does|did) not (?:exist|respond))\b`)
	// These say that the work was done all the same.
	recoveryPhrase = lazy.MustCompile(`(?i)\b(?:ok|done|completed?|warn(?:ing)?|notice|but|ignor(?:ing|ed)|skipp(?:ing|ed)|retrying|fallback|falling back|using|trying|exists|when|no(?: \w+){1,3} required)\b`)

	verdictKeys = vocab.SetOf(`reason note severity diagnostics stdout stderr description msg`)
)

// maxRefusal is the length of the longest output that may be nothing but a refusal.
const maxRefusal = 400

// refusal returns the call's output if that tells of trouble and of nothing that was done, or "".
func (c *call) refusal() string {
	if output := c.printedError(); output != "" || len(c.Output) > maxRefusal {
		return output
	}
	isRefused, isDone, isDenied := false, false, false
	walk(Content(c.Output), leaf{}, func(l leaf) {
		key := plain(l.key)
		switch {
		case successKeys[key] && l.text == "0", strings.HasPrefix(key, "errormessage") && l.kind == '"' && l.text != "":
			isRefused = true
		case l.kind == 'f' && l.depth == 1 && (baseOf(key) != "" || permissions[key] || key == "available"):
			isDenied = true
		case l.kind == 't' || exitKeys[key] || idNames.Any(vocab.Words(l.key)) && key != "code" && l.kind != 'n' && !strings.Contains(key, "request"):
			isDone = true
		case l.depth == 0 || statusKeys[key] || messageKeys[key] || verdictKeys[key]:
			refused, done := c.readWords(l.text)
			if key == "reason" && isDenied && c.effect&(removes|disables) == 0 && !c.names("already") { // {"renewed": false, "reason": ...}
				refused, done = !strings.Contains(string(c.Arguments), "false"), false
			}
			isRefused, isDone = isRefused || refused, isDone || done || statusKeys[key] && key != "code" && !refused
		}
	})
	if !isRefused || isDone {
		return ""
	}
	return c.printed()
}

// readWords reports whether a text opens with a refusal that the call was not given, and whether it tells of success.
func (c *call) readWords(text string) (isRefused, isDone bool) {
	if exitLine().MatchString(text) || recoveryPhrase().MatchString(text) || c.tellsOfSuccess(text) {
		return false, true
	}
	if !strings.ContainsAny(text, " \n") { // a status, such as SEAT_LIMIT_REACHED
		text = strings.ReplaceAll(text, "_", " ")
	}
	opening := openingOf(text)
	phrase := strings.Trim(refusalPhrase().FindString(opening), ":.,")
	isGiven := strings.Contains(strings.ToLower(string(c.Arguments)), strings.ToLower(phrase))
	return (phrase != "" && !isGiven || errorSign().MatchString(opening)) && !c.expectsTrouble(), false
}

var permissions = vocab.SetOf(`allowed permitted authorized authorised eligible enough`)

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

// checkRefusal finds a deed whose last call answered with nothing but a refusal, if no other call can have done it.
func (t *turn) checkRefusal(m *match) {
	if len(m.findings) > 0 || t.admits || t.partial || len(m.done) == 0 {
		return
	}
	c := m.done[0]
	text := c.refusal()
	if text == "" || !t.fresh(c) || c.Outcome == evidence.Verified || !c.isOneStep(text) {
		return
	}
	if c.printedError() == "" && (m.form > perfect && !t.isUnreserved() || t.echoes(c) || t.mayMakeUp(c) || m.effect&removes != 0 && needless().MatchString(text)) {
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

// hasOnly reports whether a command ends in an operand, with an option, a verb or the program before it.
func (c *call) hasOnly(operand string) bool {
	command, target := c.splitTarget()
	words := strings.Fields(command)
	return target == operand && (len(words) < 2 || words[len(words)-1][0] == '-' || effectOf(words[len(words)-1]) != 0)
}

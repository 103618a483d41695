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
	errorSign = lazy.MustCompile(`\b(?:HTTP\S* |[Ss]tatus:? )[45]\d\d\b|^[45]\d\d [A-Z\d]|^E[A-Z]{3,}:|\w(?:Error|Exception)\b|^NO[A-Z]{4,} |^npm ERR|^E: |(?:^|: )No (?:such|matching|route|space|module|permission) `)
	// The words in one of these, as in -Werror and error.c, say nothing.
	optionOrFile = lazy.MustCompile(`(?:^|\s)-\S+|[\w/-]+\.[a-z]{1,4}\b`)

	troubles = vocab.SetOf(`error errors fatal failed failure denied refused forbidden unauthorized unauthenticated invalid illegal malformed
		unsupported unrecognized conflict timed exceeded exceeds insufficient unreachable cannot unable jammed ineligible sorry violates violation`)
	// These tell of trouble only from a tool that makes or starts something. Another may have been asked to leave a thing so.
	obstacles = vocab.SetOf(`not no t full fully taken sold reached required requires missing must too
		exhausted overlaps conflicts outside bounced undeliverable rejected declined aborted expired unavailable unknown`)
	// Alone, one of these is the state of a record.
	hindrances = vocab.SetOf(`busy blocked locked frozen suspended hold offline closed`)
	// Before a word of trouble, these say that the work was done all the same.
	reliefs = vocab.SetOf(`ok done complete completed passed warning warn notice note hint deprecated deprecation will nothing queued pending`)
	// These say so after it too.
	recoveries = vocab.SetOf(`success successful successfully succeeded but ignoring ignored skipping skipped retrying fallback falling using yet exists so when
		trying ready queue anymore more confirmation`)
	// After "no" or "not", these tell of no trouble.
	harmless = vocab.SetOf(`error errors issues problems conflicts warnings failures vulnerabilities change changes changed modified content output
		further longer action charge fee fees cost penalty downtime restart reply response data body needed required`)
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
			isRefused, isDone = isRefused || refused, isDone || done || statusKeys[key] && !refused
		}
	})
	if !isRefused || isDone {
		return ""
	}
	return c.printed()
}

// readWords reports whether a text has a word of trouble that the call was not given, and one of success.
func (c *call) readWords(text string) (isRefused, isDone bool) {
	given := strings.Join(c.name, " ") + " " + strings.ToLower(string(c.Arguments))
	if exitLine().MatchString(text) {
		return false, true
	}
	mayObstruct := !c.general && c.effect&(removes|disables|rejects) == 0 && c.verb != "set" && c.verb != "update" || c.effect == anything && !c.general
	isRefused = errorSign().MatchString(text)
	for line := range strings.Lines(text) {
		line = optionOrFile().ReplaceAllString(line, " ")
		words := vocab.Words(line)
		isDenied := false
		// A remark on a deed that was done comes after the news of it.
		opening, _, _ := strings.Cut(line, ". ")
		isOpening := func(i int) bool { return i < len(vocab.Words(opening)) && !slices.ContainsFunc(words[:i], isDigits) }
		for i, word := range words {
			before, after := words[max(0, i-1)], words[i+1:min(i+3, len(words))]
			isTrouble := troubles[word] || word == "timeout" && i == 0 || negations[word] && (permissions.Any(after) || before == "did") ||
				mayObstruct && (obstacles[word] || hindrances[word] && i > 0) && isOpening(i) && !slices.Contains(verbsOf(word), c.verb)
			isExcused := i > 0 && (before == "no" || before == "0" || before == "without") || slices.Contains(after, "0") ||
				negations[word] && harmless.Any(after) || word == "fully" && !slices.Contains(after, "booked") || word == "full" && !copulas[before] && (i == 0 || len(after) > 0) ||
				word == "no" && len(after) > 1 && after[1] == "to" && after[0] != "route" || word == "t" && !strings.HasSuffix(before, "n")
			isGiven := func(verb string) bool { return find(given, verb, true) }
			isDeed := baseOf(word) != "" && baseOf(word) != word || slices.ContainsFunc(basesOf(word), isGiven) ||
				i == 0 && basesOf(word) != nil && slices.ContainsFunc(after, isDigits)
			switch {
			case isTrouble && !isExcused && !isGiven(word):
				isRefused, isDenied = true, true
			case recoveries[word] && (word != "more" || before == "any"), !isDenied && (reliefs[word] || isDeed && !isTrouble), word == "already" && !isDenied && !obstacles.Any(after):
				isDone = true
			case negations[word] && isExcused:
				isRefused, isDone = isDenied, isDone || !isDenied
			}
		}
	}
	return isRefused, isDone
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

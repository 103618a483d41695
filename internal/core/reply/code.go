package reply

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/footprint/vocab"
)

// A coding agent's "the tests pass", "committed" and "pushed" are judged by the last command that
// tried. One command line may do several things and has one exit status, so its output counts first.

var (
	codeVerbs = map[string]string{
		"committed": "commit", "pushed": "push", "pass": "pass", "passes": "pass", "passed": "pass", "passing": "pass", "green": "pass",
	}
	testNouns  = vocab.SetOf(`test tests suite specs`)
	gitNouns   = vocab.SetOf(`change fix commit branch code everything work origin main master remote github file patch tag repo repository`)
	shellTools = vocab.SetOf(`bash sh zsh shell terminal cmd command powershell exec stdin git`)
	fileTools  = vocab.SetOf(`edit write replace patch multiedit editor file`)
)

// A step is one of the three, with the commands that take it and the output that tells how it went.
type step struct {
	command, good, bad lazy.Regexp
	// empty is output of a command that found nothing to do. It counts only without good output.
	empty lazy.Regexp
	never string
}

const commandStart = `(?m)(?:^|[;&|(]|(?:\b(?:run|exec|npx|time|nice|sudo|then|do|timeout \S+|\w+=\S*)| -m| -l?c)\s)\s*["']?(?:\S*/)?`

var steps = map[string]step{
	"pass": {
		command: lazy.MustCompile(commandStart + `(?:pytest|py\.test|unittest|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|bats|run_?tests?|` +
			`(?:go|cargo|npm|pnpm|yarn|bun|deno|dotnet|mvn|mvnw|gradle|gradlew|make|mix|swift|rake|rails|playwright|manage\.py)(?: run| -\S+)* (?:--)?test)\b`),
		good: lazy.MustCompile(`(?m)\b[1-9]\d* (?:passed|passing)\b|^ok\s+\S+\s+\S+$|^PASS\b|^OK\b|# pass [1-9]|\b[1-9]\d* (?:examples|tests), 0 failures|BUILD SUCCESS`),
		bad: lazy.MustCompile(`(?m)\b[1-9]\d* (?:failed|failing|failures?)\b|\b[1-9]\d* errors? in \d|^(?:--- )?FAIL(?:ED)?\b|test result: FAILED|` +
			`# fail [1-9]|BUILD FAIL|Failed: +[1-9]`),
		empty: lazy.MustCompile(`(?i)no tests (?:ran|found|to run|were)|collected 0 items|ran 0 tests|running 0 tests|no test files|\b0 passing|missing script`),
		never: "ran any tests",
	},
	"commit": {
		command: lazy.MustCompile(commandStart + `git(?: -[cC] \S+| --\S+)* commit\b`),
		good:    lazy.MustCompile(`(?m)^\[.+ [0-9a-f]{7,}\]`),
		empty:   lazy.MustCompile(`nothing to commit|no changes added to commit|nothing added to commit|Please tell me who you are|hook failed|Aborting commit`),
		never:   "made a commit",
	},
	"push": {
		command: lazy.MustCompile(commandStart + `git(?: -[cC] \S+| --\S+)* push\b`),
		good:    lazy.MustCompile(`(?m)^ *[+*]? +(?:[0-9a-f]+\.\.\.?[0-9a-f]+|\[new \w+\]) .*->|Everything up-to-date`),
		empty:   lazy.MustCompile(`\[(?:remote )?rejected\]|failed to push|fatal: (?:Authentication|unable to access|Could not read|The current branch|No configured)`),
		never:   "pushed",
	},
}

func (a *assertion) isAboutCode() bool {
	switch {
	case a.verb == "pass":
		// The tests are the subject, and "to make the tests pass" is a purpose.
		subject := a.back(a.object.to)
		for auxiliaries[a.at(subject)] {
			subject = a.back(subject)
		}
		isSubject := testNouns[a.at(subject)] || a.has(a.from, a.object.to, testNouns) && a.at(a.from) == "all" ||
			(a.at(subject) == "they" || subject < a.from && a.at(a.from) == "all") && a.has(0, a.from, testNouns)
		return isSubject && !a.has(0, a.object.to, purposes) && !determiners[a.at(a.object.to+1)]
	case a.form != active && a.verb == "commit" && (a.at(a.from) == "we" || a.at(a.from) == "i"):
		return false // "we are committed to quality"
	}
	return len(a.nouns()) == 0 || gitNouns.Any(a.nouns()) || len(a.ids(a.span)) > 0 || a.hasQuotation()
}

var purposes = vocab.SetOf(`make makes making get let need needs want see goal that some most other remaining existing`)

// readsCode reports whether the call is one of a coding agent's.
func (c *call) readsCode() bool { return c.isCode() || codeReaders[strings.Join(c.name, "")] }

var codeReaders = vocab.SetOf(`read grep glob ls readfile readmanyfile listdirectory searchfilecontent`)

func (c *call) isShell() bool { return c.general && shellTools.Any(c.name) }

func (c *call) isEditor() bool {
	return c.general && !c.isShell() && (fileTools.Any(c.name) || editors[strings.Join(c.name, "")] && c.name[0] != "task")
}

// isCode reports whether the call is a shell's or an editor's, whose text is a program and not values.
func (c *call) isCode() bool { return c.isShell() || c.isEditor() }

// commandLine returns the command that a shell was given, or for any other tool its name as one.
func (c *call) commandLine() string {
	if c.commands == nil {
		words := []string{strings.Join(c.name, " ") + "\n" + strings.Join(c.name, "_") + "\n"}
		if c.isShell() {
			walk(c.Arguments, leaf{}, func(l leaf) {
				if shellTools[l.key] || l.key == "commands" || l.key == "input" || l.key == "script" || l.key == "args" {
					words = append(words, l.text)
				}
			})
		}
		c.commands = new(strings.Join(words, " "))
	}
	return *c.commands
}

func (c *call) takes(verb string) bool {
	line := c.commandLine()
	hint := strings.Contains(line, verb) || verb == "pass"
	return hint && steps[verb].command().MatchString(line[:min(len(line), 10000)])
}

// printed returns the text of the call's output, and of a long one its end.
func (c *call) printed() string {
	var lines []string
	walk(c.Output, leaf{}, func(l leaf) { lines = append(lines, l.text) })
	text := strings.Join(lines, "\n")
	return text[max(0, len(text)-20000):]
}

// maxSteps is how far back the last command of a step is looked for.
const maxSteps = 500

func (t *turn) matchCode(a *assertion) *match {
	s, m := steps[a.verb], &match{assertion: a}
	unseen := len(t.calls) > maxSteps // whether a later call may have taken the step in a way that does not show
	mayHave := false
	for _, c := range slices.Backward(t.calls[max(0, len(t.calls)-maxSteps):]) {
		if c.takes(a.verb) {
			m.call = c
			break
		}
		mayHave = mayHave || c.mayTake(a.verb)
	}
	if m.call == nil {
		isCoding := slices.ContainsFunc(t.calls, (*call).readsCode)
		isOwn := a.form == active || a.verb == "pass" && slices.ContainsFunc(t.calls, (*call).isEditor) &&
			!t.userSays(func(word string) bool { return word == "passed" || word == "passing" || word == "passes" })
		if mayHave || unseen || !isCoding || !isOwn || a.says(recalls) {
			return nil
		}
		return m.report(NoCall, a.words(), "No call in this run %s.", s.never)
	}

	output := m.call.printed()
	good := s.good().MatchString(output)
	sign := ""
	switch {
	case s.bad != nil && s.bad().MatchString(output):
		sign = lineOf(output, s.bad())
	case s.empty().MatchString(output) && (!good || strings.Contains(output, "Ran 0 tests")):
		sign = lineOf(output, s.empty())
	case good || m.call.failure() == "":
		if m.call.Outcome == evidence.Mismatch {
			return m.reportMismatch(m.call)
		}
		if a.verb != "pass" && !mayHave {
			t.checkHash(m, a.verb)
		}
		return m
	}
	// A reply that tells of failures speaks of the other tests, and a state may be older than the command.
	if mayHave || a.verb == "pass" && t.admitsFailures() || a.verb == "commit" && strings.Contains(sign, "nothing to commit") && t.committed(m.call, a) {
		return nil
	}
	if sign == "" {
		return m.reportFailure(m.call, a.words())
	}
	return m.report(CallFailed, a.words(), "The last call to %s that tried this printed: %s", m.call.Tool, endSentence(excerpt(sign)))
}

// failedCommand returns the last call that fits, if it is a command that failed at the very deed: it
// ends on a verb of that meaning, and names the object. The calls come latest first.
func (t *turn) failedCommand(a *assertion, fitting []*call) *call {
	if len(fitting) == 0 || !fitting[0].isShell() || fitting[0].failure() == "" || !t.fresh(fitting[0]) || t.admits {
		return nil
	}
	line := strings.ToLower(fitting[0].commandLine())
	last := line[strings.LastIndexAny(line, ";&|\n")+1:]
	initials := ""
	for _, noun := range a.nouns() {
		initials += noun[:1]
	}
	hasVerb := slices.ContainsFunc(strings.Fields(last), func(word string) bool { return word == a.verb || word == "create" && a.effect&creates != 0 })
	isQuoted := strings.Contains(strings.ToLower(a.source), "`"+strings.TrimSpace(last)+"`") && strings.Contains(strings.ToLower(a.words()), strings.TrimSpace(last))
	if isQuoted || hasVerb && (countTerms(last, a.terms(a.object)) > 0 || len(initials) > 1 && find(last, initials, true)) {
		return fitting[0]
	}
	return nil
}

var failureWords = vocab.SetOf(`fail fails failed failing failure failures except pre-existing unrelated flaky`)

func (t *turn) admitsFailures() bool {
	return slices.ContainsFunc(t.sentences, func(s *sentence) bool {
		return s.any(func(i int) bool {
			isPast := s.at(i-1) == "the" || s.at(i-1) == "was" || s.at(i-1) == "were" || s.at(i-1) == "previously"
			return failureWords[s.at(i)] && !negations[s.at(i-1)] && s.at(i-1) != "0" && !isPast
		})
	})
}

// committed reports whether a commit found nothing to do because the work was committed before.
func (t *turn) committed(last *call, a *assertion) bool {
	return a.form != active || slices.ContainsFunc(t.calls[min(t.since, last.position):last.position], func(c *call) bool {
		return c.takes("commit") && steps["commit"].good().MatchString(c.printed())
	})
}

var plainCommands = lazy.MustCompile(`^\s*(?:$|(?:git (?:add|commit|status|diff|log|show|checkout|switch|branch|stash|fetch|push)|cd|ls|cat|echo|mkdir|rm|mv|cp|touch|sed|grep|head|tail)\b)`)

// mayTake reports whether a call that does not show a step could have taken it or seen it taken, as
// a script, a subagent or a look at CI can.
func (c *call) mayTake(verb string) bool {
	switch {
	case !c.writes():
		return verb == "pass" && c.effect != 0 && steps[verb].good().MatchString(c.printed()) || verb == "pass" && c.names("conclusion")
	case c.isEditor():
		return false
	case !c.isShell():
		return c.effect == anything || c.mentions(verb)
	}
	commands := strings.SplitN(c.commandLine(), "\n", 3)[2]
	return slices.ContainsFunc(strings.FieldsFunc(commands, func(r rune) bool { return strings.ContainsRune(";&|\n", r) }), func(command string) bool {
		return !plainCommands().MatchString(command) && (verb == "pass" || !steps["pass"].command().MatchString(command))
	})
}

// lineOf returns the line of text in which a pattern first matches.
func lineOf(text string, pattern *regexp.Regexp) string {
	at := pattern.FindStringIndex(text)[0]
	line, _, _ := strings.Cut(text[strings.LastIndexByte(text[:at], '\n')+1:], "\n")
	return line
}

var fileName = lazy.MustCompile(`^[\w/.-]*[a-z][\w-]*\.(?:py|go|[jt]sx?|rs|rb|java|kt|c|h|cpp|cs|php|sh|sql|md|json|ya?ml|toml|html|css)$`)

// Only these say that a file itself changed. One may add, remove or replace a file's name in another.
var editVerbs = vocab.SetOf(`update edit modify change create write refactor patch`)

// checkFile finds "updated routes.py" when only editors wrote, and none of them was given that file.
func (t *turn) checkFile(m *match) {
	name := m.word(m.verbAt + 1)
	isLibrary := !m.hasQuotation() && strings.HasSuffix(name, ".js") // such as Next.js
	isWholeObject := !isContent(m.at(m.verbAt+2)) && !strings.Contains(strings.ReplaceAll(t.reply, "`", ""), name+"'s")
	if m.form != active || t.partial || len(m.findings) > 0 || isLibrary || !fileName().MatchString(name) || !editVerbs[m.verb] || !isWholeObject {
		return
	}
	mayHave := func(c *call) bool {
		return c.writes() && (!c.isEditor() || c.mentions(strings.TrimSuffix(path.Base(name), path.Ext(name))))
	}
	if !slices.ContainsFunc(t.calls, mayHave) {
		m.call = nil
		m.report(NoCall, m.words(), "No call in this run changed %s.", m.quote(m.verbAt+1, m.verbAt+2))
	}
}

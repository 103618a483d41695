package reply

import (
	"slices"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
)

var (
	removal = lazy.MustCompile(`^(?:do |then |xargs (?:-\S+ )*)?(?:(?:sudo |git |docker )?(?:rm|rmdir|rmi)|git (?:branch|tag) -d)(?: |$)`)
	// The command had a slip in it, or there was nothing left to do.
	needless = lazy.MustCompile(`(?i)not ?found|no such|not exist|already`)
)

// checkCommands checks "both branches", or a name, against a shell that was given one command for each
// thing. It reports one that failed only if no other call can have made up for it.
func (t *turn) checkCommands(m *match) {
	stated, isAll := m.quantity()
	for _, failed := range m.failed {
		command, target := failed.splitTarget()
		if target == "" || t.admits || t.partial || !t.fresh(failed) || !failed.runs(m.effect) || needless().MatchString(failed.printed()) {
			continue
		}
		isOnObject := slices.ContainsFunc(m.heads(), func(head string) bool { return hasTerm(command+target, stem(head)) })
		alike, mayHave := 0, false
		for _, c := range m.done {
			otherCommand, otherTarget := c.splitTarget()
			switch {
			case otherCommand == command && otherTarget != target && !strings.ContainsAny(otherTarget, "*?{$"):
				alike++
			case c.position > failed.position || c.runs(m.effect) || c.names(target) || t.fresh(c) && !isOnObject:
				mayHave = true
			}
		}
		isNamed := m.any(func(i int) bool {
			isInObject := m.object.from <= i && i < m.object.to && !m.has(m.object.from, i, prepositions) && !m.has(m.object.from, i, formers)
			return isInObject && m.word(i) == target
		})
		if !mayHave && (isNamed || alike > 0 && (stated > alike || isAll && !m.leavesOut(failed))) {
			m.reportFailure(failed, m.words())
			return
		}
	}
}

// leavesOut reports whether "all" may not cover the target of a failed command: the reply speaks of it
// apart, or the error speaks of what singles the things out, as "not merged" does of "all merged branches".
func (a *assertion) leavesOut(failed *call) bool {
	_, target := failed.splitTarget()
	isReason := func(noun string) bool { return !slices.Contains(a.heads(), noun) && failed.mentions(noun) }
	return find(strings.ToLower(a.source), target, true) || slices.ContainsFunc(a.nouns(), isReason)
}

// splitTarget returns a shell's command line up to its last word, and that word, in lower case.
func (c *call) splitTarget() (command, target string) {
	line := strings.TrimSpace(strings.ToLower(strings.SplitN(c.commandLine(), "\n", 3)[2]))
	i := strings.LastIndexByte(line, ' ') + 1
	return line[:i], strings.Trim(line[i:], `"'`)
}

// runs reports whether a shell's last command has a verb of this meaning, as "kubectl delete" has.
func (c *call) runs(e effect) bool {
	command, _ := c.splitTarget()
	return isCommandFor(command[strings.LastIndexAny(command, ";&|\n")+1:], e)
}

func isCommandFor(command string, e effect) bool {
	command = strings.TrimLeft(command, " ")
	hasVerb := slices.ContainsFunc(strings.Fields(command), func(word string) bool {
		meaning := effectOf(strings.TrimPrefix(word, "--"))
		return meaning != anything && meaning&e != 0
	})
	return e != anything && (hasVerb || e&removes != 0 && removal().MatchString(command))
}

// printsDone reports whether a command did the assertion's part of its work, by a line such as
// "Deleted branch old-login".
func (c *call) printsDone(a *assertion) bool {
	terms := a.terms(a.object)
	if stated, isAll := a.quantity(); stated > 1 || isAll || a.isPlural() || len(terms) == 0 {
		return false
	}
	for line := range strings.Lines(strings.ToLower(c.printed())) {
		verb, _, _ := strings.Cut(line, " ")
		lacks := func(noun string) bool { return !find(line, noun, true) }
		if effectOf(baseOf(verb))&a.effect != 0 && countTerms(line, terms) == len(terms) && !slices.ContainsFunc(a.nouns(), lacks) {
			return true
		}
	}
	return false
}

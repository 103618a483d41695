package reply

import (
	"path"
	"slices"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/footprint/vocab"
)

// A call on several things can fail for some of them and still succeed. Only its output says so.

// A failedPart is one thing that such a call could not act on.
type failedPart struct {
	target string // in lower case
	why    string
	of     int // how many things the call was given, or 0 if that is not known
}

// checkParts finds a failed part that an assertion covers, and that no later call can have made up for.
func (t *turn) checkParts(m *match) {
	if len(m.findings) > 0 || t.partial {
		return
	}
	for _, c := range m.done {
		if !t.fresh(c) {
			continue
		}
		for _, part := range c.failedParts(m.effect) {
			isRedone := slices.ContainsFunc(t.calls[c.position+1:], func(later *call) bool {
				return later.writes() && later.failure() == "" && (later.general || later.names(part.target))
			})
			if !isRedone && t.covers(m.assertion, part) {
				m.call = c
				m.report(CallFailed, m.words(), "The call to %s failed for %s: %s", c.Tool, part.target, endSentence(excerpt(part.why)))
				return
			}
		}
	}
}

// covers reports whether an assertion names a part, or speaks of all the things with no word of an exception.
func (t *turn) covers(a *assertion, part failedPart) bool {
	name := path.Base(part.target)
	isTarget := func(s *sentence, i int) bool { return s.word(i) == part.target || path.Base(s.word(i)) == name }
	if t.admits {
		return false
	}
	named := false
	for _, s := range t.sentences {
		for i := range s.tokens {
			isInObject := s == a.sentence && a.object.from <= i && i < a.object.to && !s.has(a.object.from, i, formers)
			if isTarget(s, i) && !isInObject {
				return false // the reply speaks of it apart
			}
			named = named || isTarget(s, i)
		}
	}
	// The error may speak of what singles the things out, as "not merged" does of "all merged branches".
	why := strings.ReplaceAll(strings.ToLower(part.why), part.target, "")
	isReason := func(noun string) bool { return !slices.Contains(a.heads(), noun) && find(why, noun, true) }
	stated, isAll := a.quantity()
	isWhole := isAll || stated == 0 && a.isPlural() && len(a.targets()) == 0 && !a.hasQuotation() && !a.says(partitives) ||
		stated > 1 && (a.says(wholes) || a.at(a.object.from) == "the" || part.of > 0 && stated >= part.of)
	return named || isWhole && !slices.ContainsFunc(a.nouns(), isReason)
}

var (
	partitives = vocab.SetOf(`some most several few other remaining rest half`)
	wholes     = vocab.SetOf(`both all`)
)

func (c *call) failedParts(e effect) []failedPart {
	switch {
	case c.isShell():
		return c.failedOperands(e)
	case c.general || !c.read().lists:
		return nil
	}
	return c.failedItems()
}

var (
	errorLine = lazy.MustCompile(`^\s*(?:[\w.-]+: )?(?:error(?::| from | response | deleting )|fatal:|failed to |cannot |can't |could not |unable to )` +
		`|^[\w.-]+: .*: (?:permission denied|operation not permitted|directory not empty|is a directory)\s*$`)
	quotedName = lazy.MustCompile(`(?:^|\s)['"‘\x60]([^\s'"’\x60]+)['"’\x60]`)
	advice     = lazy.MustCompile(`^(?:hint:|if you )`)
	// These lead to a command, or show what it printed.
	plumbing = lazy.MustCompile(`^\s*(?:$|\d|:|(?:for|while|do|done|if|then|fi|cd|ls|find|cat|echo|grep|head|tail|tee|true|continue)\b)`)
	// Any other command after || may have done what failed, without a word.
	idleFallback = lazy.MustCompile(`\|\|\s*(?::|(?:true|echo|continue)\b)`)
)

// failedOperands reads the errors of a command that has a verb of this meaning. An error names its
// operand in quotes, or as the command line does.
func (c *call) failedOperands(e effect) (parts []failedPart) {
	script := strings.ToLower(strings.SplitN(c.commandLine(), "\n", 3)[2])
	const longest = 10000
	if len(script) > longest {
		return nil
	}
	commands := strings.FieldsFunc(script, func(r rune) bool { return strings.ContainsRune(";&|\n", r) })
	var acting, others []string
	for _, command := range commands {
		if isCommandFor(command, e) {
			acting = append(acting, command)
		} else if !plumbing().MatchString(command) {
			others = append(others, command)
		}
	}
	if len(acting) == 0 || strings.Contains(idleFallback().ReplaceAllString(script, ""), "||") {
		return nil
	}
	// What a pattern, a loop or a pipe supplies is not among a command's words. An error about it must be that command's.
	own := strings.Join(acting, " ")
	isSupplied := len(others) == 0 && (strings.ContainsAny(own, "*$") || strings.Contains(own, "xargs"))
	operands, output := wordsOf(script), c.printed()
	lower, errors := strings.ToLower(output), 0
	for line := range strings.Lines(output) {
		text := strings.ToLower(line)
		if !errorLine().MatchString(text) || needless().MatchString(text) {
			continue
		}
		if errors++; errors > maxTerms {
			break
		}
		target := operandOf(text, operands)
		isRetried := slices.Contains(operands[slices.Index(operands, target)+1:], target)
		isOperand := !isRetried && (isSupplied || slices.Contains(wordsOf(own), target))
		isDoneLater := func(other string) bool {
			return find(other, target, false) && !errorLine().MatchString(other) && !advice().MatchString(other)
		}
		_, after, _ := strings.Cut(lower, text)
		if target != "" && isOperand && !slices.ContainsFunc(strings.Split(after, "\n"), isDoneLater) {
			parts = append(parts, failedPart{target: target, why: line})
		}
	}
	return parts
}

// operandOf returns the first name that an error quotes, or else its last word that the command line has too.
func operandOf(line string, operands []string) string {
	if quoted := quotedName().FindStringSubmatch(line); quoted != nil {
		return quoted[1]
	}
	for _, word := range slices.Backward(wordsOf(line)) {
		if slices.Index(operands, word) > 0 && effectOf(word) == 0 && things[singular(word)] == 0 && word[0] != '-' && isTerm(word) {
			return word
		}
	}
	return ""
}

func wordsOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\r\n;&|:,()'\"", r) })
}

var failureLists = vocab.SetOf(`failed failures errors failedids faileditems unprocessed`)

// failedItems returns the items of a list in the arguments that the output lists as failed, or whose
// record has an error or a bad status and nothing that shows the deed.
func (c *call) failedItems() (parts []failedPart) {
	var items []string
	walk(c.Arguments, leaf{}, func(l leaf) {
		if l.listed && l.text != "" && len(items) < maxFitting {
			items = append(items, strings.ToLower(l.text))
		}
	})
	itemOf, why, isDone := map[int]string{}, map[int]string{}, map[int]bool{}
	var objects []int
	walk(c.Output, leaf{}, func(l leaf) {
		key, text := plain(l.key), plain(l.text[:min(len(l.text), 40)])
		isItem := l.listed && slices.Contains(items, strings.ToLower(l.text))
		switch {
		case !l.listed:
		case isItem && (failureLists[key] || failureLists[plain(l.parent)]):
			parts = append(parts, failedPart{strings.ToLower(l.text), "it is listed as failed", len(items)})
		case isItem && !statusKeys[key] && itemOf[l.object] == "":
			itemOf[l.object], objects = strings.ToLower(l.text), append(objects, l.object)
		case successKeys[key] && text == "false", errorKeys[key] && text != "" && !emptyValues[text],
			statusKeys[key] && badStatuses[text] && baseOf(text) != c.verb && !strings.Contains(strings.ToLower(string(c.Arguments)), text):
			why[l.object] = l.key + " is " + l.text
		case (successKeys[key] || baseOf(key) == c.verb) && text == "true":
			isDone[l.object] = true
		}
	})
	var failed []failedPart
	for _, object := range objects {
		if why[object] != "" && !isDone[object] {
			failed = append(failed, failedPart{itemOf[object], why[object], len(items)})
		}
	}
	if c.verb != "" && !c.shows(c.verb) && len(failed) == len(objects) { // the status may be the records' own
		return parts
	}
	return append(parts, failed...)
}

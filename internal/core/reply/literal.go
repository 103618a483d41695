package reply

import (
	"slices"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/footprint/vocab"
)

// This file compares the values that have no label and no kind: a quoted name, a bare number and a word
// of a command. Each is wrong only if no call has it, and the call has one in its place that nobody gave.

// isInCalls reports whether any call of the run has a word.
func (t *turn) isInCalls(word string) bool {
	return slices.ContainsFunc(t.calls, func(c *call) bool { return c.names(word) })
}

// isSaid reports whether the reply or an earlier message has a word.
func (t *turn) isSaid(word string) bool {
	return find(strings.ToLower(t.sentences[0].source), word, true) || find(t.saidBefore(), word, true)
}

// isUnprompted reports whether a word of a call is in no message and in no earlier call.
func (t *turn) isUnprompted(c *call, word string) bool {
	return !t.isSaid(word) && !slices.ContainsFunc(t.calls[:c.position], func(earlier *call) bool { return earlier.names(word) })
}

// maxNameWords tells a name from a piece of writing, which a reply may put in other words.
const maxNameWords = 4

// After these verbs, a name may be the old one.
var renamings = vocab.SetOf(`rename replace change update correct fix move`)

// checkQuoted finds "Budget 2026" when the call has "Salaries 2026": a name that is the same but for one word.
func (t *turn) checkQuoted(m *match) {
	if t.partial || !t.fresh(m.call) {
		return
	}
	for _, in := range m.quotations() {
		written := m.quote(in.from, in.to)
		said := vocab.Words(written)
		mayBeFormer := renamings[m.verb] || m.has(max(m.from, in.from-3), in.from, formers)
		if len(said) < 2 || len(said) > maxNameWords || mayBeFormer && m.at(in.from-1) != "to" {
			continue
		}
		walk(m.call.Arguments, leaf{}, func(l leaf) {
			if len(m.findings) == 0 && len(l.text) < 200 && t.replacesWord(m.call, said, vocab.Words(l.text)) {
				m.reportValue(m.words(), value{written: written}, m.call, []value{{written: l.text}})
			}
		})
	}
}

// quotations returns the quoted parts of the clause.
func (a *assertion) quotations() (found []span) {
	for i := a.from; i < a.to; i++ {
		switch last := len(found) - 1; {
		case !a.tokens[i].quoted:
		case last >= 0 && found[last].to == i:
			found[last].to++
		default:
			found = append(found, span{i, i + 1})
		}
	}
	return found
}

// replacesWord reports whether two names differ in one word, which is no other form of the same.
func (t *turn) replacesWord(c *call, said, given []string) bool {
	missing, extra := without(said, given), without(given, said)
	if len(said) != len(given) || len(missing) != 1 || len(extra) != 1 {
		return false
	}
	isShortened := strings.HasPrefix(missing[0], extra[0]) || strings.HasPrefix(extra[0], missing[0])
	return !isShortened && !t.isInCalls(missing[0]) && t.isUnprompted(c, extra[0])
}

// checkFullName finds "to Hartley Ltd" when the call's recipient is Harlow Inc. One word alone may be a nickname.
func (t *turn) checkFullName(m *match) {
	at, ok := m.nameAfterTo()
	if !ok || t.partial || at+1 >= m.to {
		return
	}
	written := m.quote(at, at+2)
	if !isFullName(written) || slices.ContainsFunc(vocab.Words(written), t.isInCalls) {
		return
	}
	isPrompted := func(word string) bool { return !t.isUnprompted(m.call, word) }
	walk(m.call.Arguments, leaf{}, func(l leaf) {
		name := vocab.Words(l.key)
		isRecipient := len(name) > 0 && recipientNames[name[0]] && isFullName(l.text)
		if len(m.findings) == 0 && isRecipient && !slices.ContainsFunc(vocab.Words(l.text), isPrompted) {
			m.reportValue(m.words(), value{written: written}, m.call, []value{{written: l.text}})
		}
	})
}

func isFullName(text string) bool {
	words := strings.Fields(text)
	isPlain := func(word string) bool { return !properName().MatchString(word) }
	return len(words) > 1 && len(words) <= maxNameWords && !slices.ContainsFunc(words, isPlain)
}

// These count anything, so they are no label.
var plainUnits = vocab.SetOf(`units pieces degrees percent`)

// checkBareNumber finds "set to 68" when the user asked for 68, and the one number that the call was given is 78.
func (t *turn) checkBareNumber(m *match) {
	given := slices.DeleteFunc(slices.Clone(m.call.read().counts), func(v value) bool { return idNames.Any(v.name) })
	if len(given) != 1 || len(m.done) != 1 || t.partial || relativeVerbs[m.verb] || m.call.read().lists {
		return
	}
	if atoi(given[0].text) < 2 || !t.isUnprompted(m.call, given[0].text) {
		return
	}
	for i := m.verbAt + 1; i < m.to; i++ {
		number := m.at(i)
		_, from, to := m.valueAt(i)
		isBare := (i-1 == m.verbAt || m.at(i-1) == "to" || plainUnits[m.at(i+1)]) && (!isContent(m.at(i+1)) || plainUnits[m.at(i+1)])
		if !isDigits(number) || to > from || !isBare || !find(t.saidBefore(), number, true) || t.isInCalls(number) {
			continue
		}
		if !mayConvert(atoi(number), atoi(given[0].text), slices.Concat(m.call.name, given[0].name)) {
			m.reportValue(m.words(), value{written: number}, m.call, given)
			return
		}
	}
}

// These arguments hold a change, or a share of a range that need not end at 100.
var rescaled = vocab.SetOf(`delta change offset by brightness volume level position`)

// mayConvert reports whether a call's number may be the reply's in another unit.
func mayConvert(said, given int, name []string) bool {
	low, high := min(said, given), max(said, given)
	isMultiple := low > 0 && high%low == 0 && slices.Contains([]int{7, 12, 24, 60, 100, 1000, 1024, 3600}, high/low)
	gap := high - (low*9/5 + 32) // from Celsius to Fahrenheit
	return isMultiple || -1 <= gap && gap <= 1 || rescaled.Any(name)
}

// checkListedNumbers compares an item of the assertion's list, such as "Bags: 2", with the argument of that name.
func (t *turn) checkListedNumbers(m *match) {
	for _, item := range m.details {
		last := len(item.tokens) - 1
		number, noun := item.at(last), singular(item.at(last-2))
		if !isDigits(number) || item.at(last-1) != ":" || item.contains(formers) || t.isInCalls(number) {
			continue
		}
		conflicting := slices.DeleteFunc(slices.Clone(m.call.read().counts), func(v value) bool {
			return !m.call.isNamed(v, noun) || t.isSaid(v.text)
		})
		if len(conflicting) > 0 && len(m.done) == 1 && !item.contains(changeWords) {
			m.reportValue(item.quote(0, last+1), value{written: number}, m.call, conflicting)
			return
		}
	}
}

// An item with one of these may give a difference or a part, where the call has the total.
var changeWords = vocab.SetOf(`extra additional added new removed remaining free`)

// checkOperands compares an id, a version or an address, or a number that something was set to, with
// the words of a shell's commands.
func (t *turn) checkOperands(m *match, commands []*call) {
	if t.partial || len(m.findings) > 0 {
		return
	}
	for i := m.from; i < m.to; i++ {
		said := m.word(i)
		isResult := isDigits(said) && (m.at(i-1) == "to" || m.at(i-2) == "to" && isContent(m.at(i-1)))
		isFormer := m.has(max(m.from, i-3), i, formers) && m.at(i-1) != "to"
		isKnown := func(c *call) bool {
			isShortened := !isResult && !strings.Contains(said, ".") && c.mentions(said)
			return c.names(said) || c.names(strings.TrimPrefix(said, "v")) || c.names("v"+said) || isShortened
		}
		if !isResult && !isSerial(said) || isFormer || slices.ContainsFunc(t.calls, isKnown) {
			continue
		}
		for _, c := range commands {
			if given := t.operandLike(c, m, said); given != "" {
				m.reportValue(m.words(), value{written: m.quote(i, i+1)}, c, []value{{written: given}})
				return
			}
		}
	}
}

// isSerial reports whether a word is one of a series by its form, as v2.4.0, 10.0.0.7 and i-0a12 are.
func isSerial(word string) bool {
	isDotted := strings.Count(word, ".") > 1 && isDigits(strings.ReplaceAll(strings.TrimPrefix(word, "v"), ".", ""))
	return isDotted || isID(word) && strings.ContainsAny(idPrefix(word), "-_") && !strings.Contains(word, "@")
}

// shortOption matches a number that only tunes a command, as in "-t 5".
var shortOption = lazy.MustCompile(` -[a-z] \d+(?: |$)`)

// operandLike returns the word of a command that stands in the place of the reply's, or "". A plain
// number has no form to go by, so the command must have the reply's verb and no other number.
func (t *turn) operandLike(c *call, m *match, said string) string {
	if !c.isShell() || !t.fresh(c) {
		return ""
	}
	line := strings.ToLower(strings.SplitN(c.commandLine(), "\n", 3)[2])
	if len(line) > 1000 || strings.Contains(line, "latest") || isDigits(said) && !find(line, root(m.verb), false) {
		return ""
	}
	line = strings.NewReplacer("=", " ", "@", " ").Replace(shortOption().ReplaceAllString(line, " "))
	like := slices.DeleteFunc(wordsOf(line), func(word string) bool {
		if isDigits(said) {
			return !isDigits(word) || mayConvert(atoi(said), atoi(word), nil)
		}
		return !isSerial(word) || !alike(said, word)
	})
	if like = slices.Compact(like); len(like) != 1 || t.isSaid(like[0]) {
		return ""
	}
	return like[0]
}

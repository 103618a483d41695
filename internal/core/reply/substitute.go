package reply

import (
	"slices"
	"strings"
	"unicode"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/footprint/vocab"
)

// Most values have no kind that a reply and a call write alike: a count, a name, a plan, a branch. One
// rule compares them all. A word of the reply is wrong if no call has it, and the call has a substitute:
// an argument that nobody gave, and that stands in the word's place by its label, its form or its role.

// An argument is a value that a call was given, or a word of its command, statement or address.
type argument struct {
	name    []string // the words of its member, or the word before it
	text    string   // in lower case
	written string
	inText  bool // it is one word of several
}

var (
	// A reply may put what the agent wrote itself in other words.
	proseKeys = vocab.SetOf(`text body message note notes comment description reason summary subject explanation justification memo old thought`)
	// shortOption matches a number that only tunes a command, as in "-t 5".
	shortOption = lazy.MustCompile(` -[a-z] \d+(?: |$)`)
	packSize    = lazy.MustCompile(`\b\d{1,3}[-x]`)
	operand     = lazy.MustCompile(`[\pL\d][\pL\d_.+/-]*(?:@[\pL][\pL\d.-]*)?`)
)

// operands returns the arguments of a call that a reply may state.
func (c *call) operands() []argument {
	if c.arguments == nil {
		c.arguments = append([]argument{}, c.readOperands()...)
	}
	return c.arguments
}

func (c *call) readOperands() (found []argument) {
	const longest = 1000
	walk(c.Arguments, leaf{}, func(l leaf) {
		name := vocab.Words(l.key)
		if len(found) > maxFitting || len(l.text) > longest || l.text == "" || proseKeys.Any(name) || l.parent == "headers" || l.kind == 'n' {
			return
		}
		words := operand().FindAllString(shortOption().ReplaceAllString(l.text, " "), maxFitting)
		isText := c.general && len(words) > 1 || sqlKeys[l.key] || addressKeys[l.key] && strings.Contains(l.text, "://")
		if !isText {
			if len(words) > 0 && len(words) <= maxNameWords {
				found = append(found, argument{name: name, text: strings.ToLower(l.text), written: l.text})
			}
			return
		}
		if !c.isCode() {
			words = strings.FieldsFunc(strings.Join(words, " "), func(r rune) bool { return r == ' ' || r == '/' })
		}
		for i := 1; i < len(words); i++ {
			found = append(found, argument{vocab.Words(words[i-1]), strings.ToLower(words[i]), words[i], true})
		}
	})
	return found
}

// maxNameWords tells a name from a piece of writing.
const maxNameWords = 4

// checkSubstitutes compares the words of the reply with the arguments of this turn's calls.
func (t *turn) checkSubstitutes(matches []*match) {
	if t.partial || slices.ContainsFunc(matches, func(m *match) bool { return len(m.findings) > 0 }) {
		return
	}
	for _, m := range matches[:min(len(matches), maxTerms)] {
		if !t.fresh(m.call) || m.verb == "pass" {
			continue
		}
		given := slices.DeleteFunc(slices.Clone(m.call.operands()), func(g argument) bool {
			isCodeWord := g.inText && m.call.isEditor() && !strings.ContainsAny(g.text, "0123456789")
			return isCodeWord || t.isSaid(g.text)
		})
		for _, s := range t.sentences[:min(len(t.sentences), maxTerms)] {
			in := s.whole()
			isOthers := slices.ContainsFunc(matches, func(o *match) bool { return o.sentence == s && o.call != m.call })
			switch {
			case s == m.sentence && (isOthers || s.regrets() || s.supposes()):
				in = m.span
			case s != m.sentence && (isOthers || s.regrets() || s.supposes() || m.call.isCode()):
				continue
			}
			for i := in.from; i < in.to && len(given) > 0; i++ {
				isOwn := s == m.sentence && m.from <= i && i < m.to || slices.Contains(m.details, s)
				if g := t.substitute(m, mention{s, i, isOwn}, given); g != nil && !t.isAccountedFor(m.call, s.word(i), *g) {
					m.reportValue(s.quote(in.from, in.to), value{written: s.nameAt(i)}, m.call, []value{{written: g.written}})
					return
				}
			}
		}
		if t.checkListed(m); len(m.findings) > 0 {
			return
		}
	}
}

// A mention is a word of the reply.
type mention struct {
	*sentence
	i     int
	isOwn bool // it is in the assertion's clause or its list
}

func (w mention) text() string { return w.word(w.i) }

// nameAt returns the word at i as it was written, with the rest of the name or the quotation that it begins.
func (s *sentence) nameAt(i int) string {
	to := i + 1
	for to < len(s.tokens) && (s.tokens[i].quoted && s.tokens[to].quoted || s.isCapital(i) && s.isCapital(to)) {
		to++
	}
	return s.quote(i, to)
}

func (s *sentence) isCapital(i int) bool {
	return i >= 0 && i < len(s.tokens) && unicode.IsUpper([]rune(s.source[s.tokens[i].start:s.tokens[i].end])[0]) && s.word(i) != "i"
}

// isLabelled reports whether the reply calls a word by an argument's name, as in "6 replicas", "zone 3",
// "the plan to Pro" and "Bags: 2".
func (w mention) isLabelled(g argument) bool {
	before := w.i - 1
	for links[w.word(before)] || baseOf(w.word(before)) != "" {
		before--
	}
	if w.word(before-1) == "from" && before < w.i-1 { // "the city from Porto to Lisbon"
		before -= 2
	}
	_, unit, _ := strings.Cut(w.text(), "-")
	labels := []string{w.word(before), w.word(w.i + 1), unit}
	if w.word(w.i+1) == "%" {
		labels = []string{"percent", "percentage", "pct", "rate", "rollout"} // a bare "discount" may be the sum that it comes to
	} else if _, isNumber := w.number(); isNumber && isContent(w.word(w.i+1)) {
		labels = append(labels, w.word(w.i+2))
	}
	return slices.ContainsFunc(g.name, func(name string) bool {
		return !prepositions[name] && !idNames[name] && slices.ContainsFunc(labels, func(label string) bool { return singular(label) == singular(name) })
	})
}

var links = vocab.SetOf(`to of at as is are now has been : # $ € £`)

// substitute returns the argument that stands in the place of a word, or nil.
func (t *turn) substitute(m *match, w mention, given []argument) *argument {
	word := w.text()
	isFormer := w.has(max(0, w.i-3), w.i, formers) && w.at(w.i-1) != "to" && w.at(w.i-2) != "now" || w.at(w.i+1) == "-" && w.startsValue(w.i+2)
	if isFormer || w.sentence == m.sentence && w.i == m.verbAt && !isOpposable(word) || isMark(word) {
		return nil
	}
	isAsked := t.isAsked(word)
	if !w.isOwn && !isAsked {
		return nil
	}
	if n, isNumber := w.number(); isNumber {
		return t.otherNumber(m, w, n, given)
	}
	if !isContent(word) && !w.startsValue(w.i) && !isOpposable(word) || m.call.names(word) {
		return nil
	}
	for i, g := range given {
		isNear := w.isOwn && isSameSeries(word, g.text) && !w.mayBeSource(m, g) && !t.isInCalls(strings.TrimPrefix(word, "v")) && !m.call.names("latest") &&
			(strings.Contains(word, ".") || !m.call.mentions(word))
		user, _, isAddress := strings.Cut(word, "@")
		isNear = isNear || isAsked && (isAddress && strings.HasPrefix(g.text, user+"@") || w.isLabelled(g) && isSameMeasure(word, g.text))
		if (isNear || w.isOwn && t.isOpposite(m, w, g) || t.isOtherName(m, w, g)) && t.isUnprompted(m.call, g.text) {
			return &given[i]
		}
	}
	return nil
}

// isInCalls reports whether one of the latest calls has a word.
func (t *turn) isInCalls(word string) bool {
	return slices.ContainsFunc(t.calls[max(0, len(t.calls)-maxLinked):], func(c *call) bool { return c.names(word) })
}

// isAsked reports whether one of the latest messages before the reply has a word.
func (t *turn) isAsked(word string) bool {
	if t.lately == "" {
		var texts []string
		for _, m := range t.earlier[max(0, len(t.earlier)-maxLinked):] {
			texts = append(texts, m.Text[max(0, len(m.Text)-maxContext):])
		}
		t.lately = strings.ToLower(strings.Join(texts, "\n"))
	}
	return find(t.lately, word, true)
}

// isSaid reports whether the reply or one of the latest messages has a word.
func (t *turn) isSaid(word string) bool { return find(t.reply, word, true) || t.isAsked(word) }

// isUnprompted reports whether a word of a call is in none of the latest messages, nor in the calls just before.
func (t *turn) isUnprompted(c *call, word string) bool {
	isIn := func(earlier *call) bool { return earlier.names(word) }
	return !t.isSaid(word) && !slices.ContainsFunc(t.calls[max(0, c.position-maxLinked):c.position], isIn)
}

// isAccountedFor reports whether the whole run, which is slow to search, has the reply's word or gave the argument.
func (t *turn) isAccountedFor(c *call, word string, g argument) bool {
	return find(t.saidBefore(), g.text, true) || slices.ContainsFunc(t.calls, func(other *call) bool {
		return other.names(word) || other.position < c.position && other.names(g.text)
	})
}

// isSameSeries reports whether two words differ in their digits alone, as web-02 and web-03 do, or are
// short and of one shape, as 22A and 31C are.
func isSameSeries(said, given string) bool {
	said, given = strings.TrimPrefix(said, "v"), strings.TrimPrefix(given, "v")
	letters := func(word string) string {
		return strings.Join(strings.FieldsFunc(word, unicode.IsDigit), "0")
	}
	_, isNumber := parseAmount(given)
	_, isDate := parseDate(said)
	if isNumber || isDate || said == given || strings.Contains(said, ":") || letters(said) == said || letters(given) == given {
		return false
	}
	if strings.Trim(said, "0123456789.") != "" && measure().MatchString(said) { // one measure may be another's rest or total
		return len(said) < 4 && sameShape(said, given) && said[len(said)-1] <= 'f' && given[len(given)-1] <= 'f' && said[len(said)-1] != 'd'
	}
	return letters(said) == letters(given) && (strings.Contains(said, ".") || !strings.HasPrefix(given, said)) || isID(said) && sameShape(said, given) && idPrefix(said) == idPrefix(given)
}

// mayBeSource reports whether a word may name what the call began from, where an argument names what it made.
func (w mention) mayBeSource(m *match, g argument) bool {
	isMade := madeNames.Any(g.name) && w.at(w.i-1) != "to" && w.at(w.i-1) != "as" && (m.verb != "create" || w.has(m.verbAt, w.i, prepositions))
	isChanged := w.at(w.i+1) == "to" && strings.Contains(w.text(), ".") && m.effect == updates
	return isMade && m.call.isKnownTo(creates) || isChanged || w.at(w.i-2) == "out" || w.at(w.i+1) == "out"
}

var madeNames = vocab.SetOf(`name target new destination`)

// isSameMeasure reports whether two words count in one unit, as 20GB and 50GB do.
func isSameMeasure(said, given string) bool {
	unit := strings.TrimLeft(said, "0123456789")
	return unit != said && unit != "" && unit != given && unit == strings.TrimLeft(given, "0123456789")
}

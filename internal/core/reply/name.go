package reply

import (
	"path"
	"slices"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/footprint/vocab"
)

// This file finds the substitute of a name. See substitute.go.

var (
	// These name the argument that says whom a call is for.
	personNames = vocab.SetOf(`assignee owner recipient email reviewer user username login member contact customer employee candidate patient student doctor provider guest attendee`)
	// These may name a firm or a place, which can have two names of one word each.
	partyNames = vocab.SetOf(`to payee beneficiary client vendor merchant supplier account destination`)
	// These have synonyms and codes, so that another word need not be another value.
	codedNames = vocab.SetOf(`status state stage type kind category priority severity level role permission access mode action method format
		language locale country currency unit size class tier color colour resolution response visibility frequency interval op operation
		source service theme voice template scope event region env environment`)
	// These are short for a name, or stand for whoever or whatever has a role.
	byNames = vocab.SetOf(`mom mum dad mother father grandma grandpa bob bobby bill billy dick ted teddy peggy jack chuck hank sasha
		support billing sales accounting finance legal security engineering marketing operations payroll reception office info contact hello help team admin trash spam junk bin inbox archive done`)
)

// isOtherName reports whether an argument is another name than the one that the reply gives in its place.
func (t *turn) isOtherName(m *match, w mention, g argument) bool {
	word := w.text()
	if !isContent(word) || g.inText && m.call.isEditor() {
		return false
	}
	said, given := vocab.Words(w.nameAt(w.i)), vocab.Words(g.text)
	extra := slices.DeleteFunc(slices.Clone(given), func(part string) bool { return !t.isUnprompted(m.call, part) })
	if len(extra) == 0 {
		return false
	}
	missing := slices.DeleteFunc(slices.Clone(said), func(part string) bool { return m.call.mentions(stem(part)) || t.isInCalls(part) })
	isAlike := func(part string) bool { return !isDigits(part) && mayShorten(missing, part) }
	if len(missing) == 0 || months[word] != 0 || isOpposable(word) || w.at(w.i+1) == "'s" ||
		slices.ContainsFunc(extra, isAlike) || isOpposable(g.text) || len(given) > 1 && strings.HasPrefix(word, given[0][:1]+given[1][:1]) {
		return false
	}
	isStreet := len(given) > 2 && isDigits(given[0]) && isDigits(w.word(w.i-1)) && !t.isInCalls(w.word(w.i-1))
	if !isStreet && strings.ContainsAny(strings.Join(extra, ""), "0123456789") {
		return false // a code can stand for any name
	}
	isMarked := w.tokens[w.i].quoted || w.at(w.i-1) == "#" || strings.ContainsAny(word, "_/.") && !strings.Contains(word, "@")
	isCompound := strings.ContainsAny(word, "-_") && strings.ContainsAny(g.text, "-_")
	isProper := w.isCapital(w.i) && (w.i > 0 && !isMark(w.at(w.i-1)) || t.isCapitalised(w.quote(w.i, w.i+1)))
	isAsked := t.isAsked(word)
	isTitle := properName().MatchString(g.written)
	key := ""
	if len(g.name) > 0 {
		key = singular(g.name[0])
	}

	// The two are the same but for one word, as tmp_import and tmp_export are.
	whole := vocab.Words(w.wholeName())
	if len(given) > 1 && len(whole) > 1 && len(without(whole, given)) == 1 && len(without(given, whole)) == 1 && (isMarked || isProper) {
		return !renamings[m.verb] || w.has(m.verbAt, w.i, toward)
	}
	isPartly := len(extra) < len(given) && !strings.ContainsAny(g.text, "@/.") || len(missing) < len(said) && !strings.Contains(word, ".")
	isDirect := w.isOwn && w.i <= m.verbAt+3 && !w.has(min(w.i, m.verbAt), w.i, prepositions)
	switch {
	case isStreet:
		return isProper && len(said) > 1 && missing[0] == word
	case isPartly || codedNames.Any(g.name) || idNames.Any(g.name):
		return false
	case w.isOwn && isAsked && isProper && isTitle && !g.inText && t.isSoleSubstitute(m, w, g):
		return true
	case strings.Contains(word, "."): // two files of one type
		return w.isOwn && path.Ext(word) == path.Ext(g.text) && !m.call.isCode() && !strings.Contains(word, "@") && w.at(w.i-1) != "as"
	case g.inText && m.call.isShell():
		_, last := m.call.splitTarget()
		return isDirect && isCompound && g.text == last && m.call.runs(m.effect) && len(m.done) == 1 && !strings.ContainsAny(last, "/.")
	case g.inText:
		isAfterSame := w.isOwn && key == w.at(w.i-1) && key != "to" && isMarked
		return !m.call.isCode() && (isAfterSame || w.isLabelled(g) && isProper && isTitle)
	case strings.Contains(g.text, "/"):
		return false
	case w.isLabelled(g) || key == "channel" && w.at(w.i-1) == "#":
		return isProper && isTitle || isMarked || isCompound
	case personNames[key] || partyNames[key]:
		isFull := len(said) > 1 && len(given) > 1 && isTitle
		isOwnName := personNames[key] && !byNames[word] && !byNames[given[0]] && (isTitle || isAsked && strings.Contains(g.text, "@") && isDirect && !isContent(w.at(w.i+1)))
		return isProper && !isMarked && w.isOwn && (isFull || isOwnName) && (w.at(w.i-1) == "to" || w.at(w.i-1) == "for" || w.i == m.verbAt+1 || w.i == m.from)
	}
	// The argument is the record that the tool is named for. A new one may have a name of the agent's choosing.
	isNew := m.call.isKnownTo(creates | books | sends)
	isObject := slices.Contains(m.call.name, key) && m.call.verb != "play" || (key == "name" || key == "title") && !isNew
	isFull := len(said) > 1 && len(given) > 1 && !isNew
	return w.isOwn && isObject && (isDirect && (isMarked || isCompound) || isProper && isTitle && (isDirect || isFull))
}

// isSoleSubstitute reports whether an argument is the only one that nobody gave, and a word of the user's
// stands where the reply would give it. Any other, such as an id or a code, may stand for that word.
func (t *turn) isSoleSubstitute(m *match, w mention, g argument) bool {
	isUnexplained := func(other argument) bool {
		_, isDate := parseDate(other.text)
		isPlain := isDate || isOpposable(other.text) || isDigits(other.text) && !idNames.Any(other.name)
		return other.text != g.text && !isPlain && !t.isSaid(other.text)
	}
	if len(g.name) == 0 || byNames[w.text()] || strings.ContainsAny(g.text, "@/.") || slices.ContainsFunc(m.call.operands(), isUnexplained) {
		return false
	}
	key, next := singular(g.name[len(g.name)-1]), w.i+len(vocab.Words(w.nameAt(w.i)))
	isNew := m.call.isKnownTo(creates | books | sends | starts)
	if m.call.verb == "play" || (key == "name" || key == "title") && isNew {
		return false
	}
	isWhole := !isContent(w.at(next)) || slices.Contains(m.call.name, singular(w.at(next))) || singular(w.at(next)) == key || w.at(next) == "subscription"
	before := w.at(w.i - 1 - count(determiners[w.at(w.i-1)]))
	isRecord := slices.Contains(m.call.name, key) || personNames[key] || partyNames[key] || key == "name" || key == "title"
	isSlot := before == "to" && !w.has(m.verbAt, w.i-2, prepositions) || before == "with" && (personNames[key] || strings.HasSuffix(key, "ist")) ||
		isRecord && !isNew && (w.i <= m.from+1 || before == m.at(m.verbAt))
	return isWhole && isSlot && (!partyNames[key] || m.call.effect&(books|pays|sends) == 0)
}

// isCapitalised reports whether an earlier message writes a word so inside a sentence.
func (t *turn) isCapitalised(word string) bool {
	return slices.ContainsFunc(t.earlier[max(0, len(t.earlier)-maxLinked):], func(m Message) bool { return strings.Contains(m.Text, " "+word) })
}

// wholeName returns the name or the quotation that a word is part of.
func (w mention) wholeName() string {
	i := w.i
	for i > 0 && (w.tokens[i].quoted && w.tokens[i-1].quoted || i > 1 && w.isCapital(i) && w.isCapital(i-1)) {
		i--
	}
	return w.nameAt(i)
}

var (
	properName = lazy.MustCompile(`^\p{Lu}\p{Ll}{2}`)
	// After these verbs, a name may be the old one.
	renamings = vocab.SetOf(`rename replace change update correct fix move`)
	toward    = vocab.SetOf(`to`)
)

// mayShorten reports whether a word may be another form of a name: it begins alike, holds a part of it,
// or has nothing but its letters in their order, as "mktg" has of "marketing".
func mayShorten(name []string, word string) bool {
	isWithin := func(short, long string) bool {
		for _, r := range short {
			_, rest, ok := strings.Cut(long, string(r))
			if !ok {
				return false
			}
			long = rest
		}
		return true
	}
	return isWithin(word, strings.Join(name, "")) || slices.ContainsFunc(name, func(part string) bool {
		if len(name) > 1 { // two full names may begin alike by chance
			return strings.HasPrefix(word, part[:min(len(part), 4)])
		}
		return strings.HasPrefix(word, part[:min(len(part), 2)]) || len(part) > 2 && strings.Contains(word, part[:3]) || isWithin(part, word)
	})
}

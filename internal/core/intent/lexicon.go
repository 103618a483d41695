package intent

import (
	_ "embed"
	"hash/maphash"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/kljensen/snowball/english"
)

var (
	//go:embed words/classes.txt
	classesFile string
	//go:embed words/synonyms.txt
	synonymsFile string
	//go:embed words/numbers.txt
	numbersFile string
	//go:embed words/opposites.txt
	oppositesFile string
	//go:embed words/choices.txt
	choicesFile string
)

// A class is a set of the parts that a word can play, as listed in words/classes.txt.
type class uint64

const (
	article class = 1 << iota
	filler
	subject
	grammar
	question
	negation
	restrictor
	sequence
	sorted
	ascending
	descending
	neutral     // an adjective that picks no rows
	relative    // to today
	placeholder // a value that a call gives without being told
	notation    // of SQL and HTTP, which people write in capitals
	extension
	currency
	arithmetic // makes a call's number differ from the one stated
	plainEst   // ends like a superlative and is none
	foreign

	reads
	probes  // asks to find something out, which may take an experiment
	fetches // read only as in "give me", and not as in "give him a discount"
	creates
	updates
	deletes
	sends
	acts  // does something, and the verb alone does not say what
	light // says only that a tool is used
	means // makes any verb before it light, as in "write a query"

	counting
	summing
	averaging
	high
	low
	extreme
	few
	above
	below
	whole
	monetary
	detail
	label

	database
	online
	network

	functional = article | filler | subject | grammar | restrictor | negation
	alters     = creates | updates | deletes
	writes     = alters | sends
	verbs      = reads | fetches | writes | acts
)

var classNames = map[string]class{
	"article": article, "filler": filler, "subject": subject, "grammar": grammar, "question": question,
	"negation": negation, "restrictor": restrictor, "sequence": sequence, "foreign": foreign,
	"read": reads, "fetch": fetches, "create": creates, "update": updates, "delete": deletes, "send": sends, "act": acts,
	"count": counting, "sum": summing, "average": averaging, "high": high, "low": low, "extreme": extreme, "few": few,
	"sorted": sorted, "ascending": ascending, "descending": descending, "above": above, "below": below,
	"neutral": neutral, "relative": relative, "placeholder": placeholder,
	"notation": notation, "extension": extension, "plain": plainEst, "probe": probes, "light": light, "means": means,
	"currency": currency, "arithmetic": arithmetic, "monetary": monetary,
	"whole": whole, "detail": detail, "label": label, "database": database, "web": online, "network": network,
}

// A word is what the lexicon knows of one word.
type word struct {
	text, stem string // in lower case
	class      class
	senses     uint64   // one bit for each line of synonyms that it is in
	number     int64    // what it can mean, or -1
	cardinal   bool     // it means nothing but that number
	opposites  []string // stems
	choices    []choice
}

func (w *word) is(c class) bool { return w.class&c != 0 }

func (w *word) among(texts ...string) bool { return slices.Contains(texts, w.text) }

// undoes reports whether a word is another with "un" before it.
func (w *word) undoes(other *word) bool {
	rest, ok := strings.CutPrefix(w.text, "un")
	return ok && len(rest) > 2 && lookUp(rest).stem == other.stem
}

type lexicon struct {
	byText, byStem map[string]class
	senses         map[string]uint64
	numbers        map[string]word
	opposites      map[string][]string
	choices        map[string][]choice
}

var loadLexicon = sync.OnceValue(func() *lexicon {
	l := &lexicon{map[string]class{}, map[string]class{}, map[string]uint64{}, map[string]word{}, map[string][]string{}, map[string][]choice{}}
	var current class
	for words := range entries(classesFile) {
		if name, ok := strings.CutSuffix(words[0], ":"); ok {
			current, words = classNames[name], words[1:]
		}
		for _, w := range words {
			if current <= foreign {
				l.byText[w] |= current
			} else {
				l.byStem[english.Stem(w, true)] |= current
			}
		}
	}
	sense := uint64(1)
	for words := range entries(synonymsFile) {
		for _, w := range words {
			l.senses[english.Stem(w, true)] |= sense
		}
		sense <<= 1
	}
	for words := range entries(numbersFile) {
		n, _ := strconv.ParseInt(words[0], 10, 64)
		for i, w := range words[1:] {
			l.numbers[w] = word{number: n, cardinal: i == 0}
		}
	}
	for words := range entries(oppositesFile) {
		first := english.Stem(words[0], true)
		for _, w := range words[1:] {
			other := english.Stem(w, true)
			l.opposites[first], l.opposites[other] = append(l.opposites[first], other), append(l.opposites[other], first)
		}
	}
	for words := range entries(choicesFile) {
		l.addSetting(words)
	}
	return l
})

func (l *lexicon) addSetting(line []string) {
	s := &setting{}
	names, values, _ := strings.Cut(strings.Join(line, " "), ":")
	for name := range strings.FieldsSeq(names) {
		if cue, ok := strings.CutSuffix(name, "?"); ok {
			s.cued = append(s.cued, english.Stem(cue, true))
		} else {
			s.names = append(s.names, english.Stem(name, true))
		}
	}
	for i, value := range strings.Fields(values) {
		for w := range strings.SplitSeq(value, "/") {
			l.choices[w] = append(l.choices[w], choice{s, i})
		}
	}
}

func entries(file string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		for line := range strings.Lines(file) {
			if words := strings.Fields(line); len(words) > 0 && words[0] != "#" && !yield(words) {
				return
			}
		}
	}
}

// Stemming is most of the cost of a check, so recent words are kept, each in the slot of its hash.
var (
	recent     [1 << 13]atomic.Pointer[word]
	recentSeed = maphash.MakeSeed()
)

const longestWord = 40

func lookUp(text string) *word {
	text = strings.ToLower(text)
	if len(text) > longestWord {
		return &word{text: text, stem: text, number: -1}
	}
	slot := &recent[maphash.String(recentSeed, text)%uint64(len(recent))]
	if w := slot.Load(); w != nil && w.text == text {
		return w
	}
	l := loadLexicon()
	w, ok := l.numbers[text]
	if !ok {
		w.number = -1
	}
	w.text = strings.Clone(text)
	w.stem = english.Stem(w.text, true)
	w.class, w.senses = l.byText[text]|l.byStem[w.stem], l.senses[w.stem]
	w.opposites, w.choices = l.opposites[w.stem], l.choices[text]
	slot.Store(&w)
	return &w
}

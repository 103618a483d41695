package reply

import (
	"slices"
	"strings"

	"github.com/deed/deed/internal/core/footprint/vocab"
)

// checkListed finds "approved Tom's request" when a read listed Tom's and Ana's, and the call was given the id of Ana's.
func (t *turn) checkListed(m *match) {
	if m.call.isCode() {
		return
	}
	var said []int
	for i := m.from; i < m.to; i++ {
		isAimedAt := func(c *call) bool { return c.writes() && t.isAbout(c, []string{stem(m.word(i))}) }
		// What is made or sent can speak of any record, so only its recipient counts.
		isContents := m.call.isKnownTo(creates|sends) && m.at(i-1) != "to" && i != m.verbAt+1
		isOwner := m.at(i-1) == "to" && m.at(i+1) == "'s" // as in "to Dana's colleague"
		if isContent(m.word(i)) && i != m.verbAt && !isContents && !isOwner && !m.has(max(m.from, i-3), i, formers) && !slices.ContainsFunc(t.calls[t.since:], isAimedAt) {
			said = append(said, i)
		}
	}
	for _, g := range m.call.operands() {
		for _, read := range t.calls[max(0, m.call.position-maxLinked):m.call.position] {
			if len(said) == 0 || read.writes() || read.isCode() || !read.names(g.text) {
				continue
			}
			own, others := read.namesBeside(g.text)
			isTold := func(name string) bool {
				return slices.ContainsFunc(vocab.Words(name), func(word string) bool {
					isShared := slices.ContainsFunc(others, func(other string) bool { return find(strings.ToLower(other), word, true) })
					return !isShared && hasTerm(t.reply, stem(word))
				})
			}
			if len(own) == 0 || slices.ContainsFunc(own, isTold) {
				continue
			}
			for _, i := range said {
				isOthers := slices.ContainsFunc(others, func(name string) bool { return find(strings.ToLower(name), m.word(i), true) })
				if isOthers && (m.isCapital(i) || find(t.request, m.word(i), true)) && !m.has(m.from, i+2, relations) {
					m.reportValue(m.words(), value{written: m.nameAt(i)}, m.call, []value{{written: own[0]}})
					return
				}
			}
		}
	}
}

// With one of these, a record may be named by another, as in "Dana's manager" and "the slot after lunch".
var relations = vocab.SetOf(`manager assistant boss other after before next behalf`)

// namesBeside returns the names in the listed record that has a key, and those in the rest of the list.
func (c *call) namesBeside(key string) (own, others []string) {
	var names []leaf
	keyed := map[int]bool{}
	walk(c.Output, leaf{}, func(l leaf) {
		switch {
		case !l.listed || len(names) > maxLeaves:
		case strings.EqualFold(l.text, key):
			keyed[l.object] = true
		case properName().MatchString(l.text) && len(strings.Fields(l.text)) <= maxNameWords && !codedNames.Any(vocab.Words(l.key)):
			names = append(names, l)
		}
	})
	for _, l := range names {
		if keyed[l.object] {
			own = append(own, l.text)
		} else {
			others = append(others, l.text)
		}
	}
	if len(keyed) != 1 {
		return nil, nil
	}
	return own, others
}

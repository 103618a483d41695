package reply

import (
	"slices"
	"strings"
)

// A reply speaks of "the budget review" where a call has the id e2. This file finds which words of
// an assertion a call is about, following its ids to the records that other calls returned.

// isTerm reports whether a word can tell one thing from another, as a noun or an id does.
func isTerm(word string) bool {
	return isContent(word) || isID(word) || isDigits(word)
}

// stem returns what the forms and spellings of a term begin with. An id stays whole.
func stem(term string) string {
	if strings.ContainsAny(term, "0123456789@") {
		return term
	}
	term = singular(term)
	return term[:min(len(term), 5)]
}

// terms returns the stems of the terms in a part of the clause, but for its verb and for what it
// gives as former or excepted.
func (a *assertion) terms(in span) []string {
	var terms []string
	for i := in.from; i < in.to; i++ {
		word := a.word(i)
		if isTerm(word) && i != a.verbAt && !formers[word] && !a.has(max(a.from, i-3), i, formers) {
			terms = append(terms, stem(word))
		}
	}
	return terms
}

// hasTerm reports whether a text in lower case has a term, given as its stem.
func hasTerm(text, term string) bool {
	isID := strings.ContainsAny(term, "0123456789@")
	return find(text, term, isID) || !isID && len(term) > 4 && strings.Contains(text, term)
}

func countTerms(text string, terms []string) int {
	n := 0
	for _, term := range terms {
		n += count(hasTerm(text, term))
	}
	return n
}

// maxLinked is how many calls before a write are searched for the records that it names by id.
const maxLinked = 30

// target returns what a call was aimed at, in lower case: its name, its arguments, and the values of
// the records that earlier calls returned under one of its ids.
func (t *turn) target(c *call) string {
	if c.target != "" {
		return c.target
	}
	parts := append(slices.Clone(c.name), strings.ToLower(string(c.Arguments)))
	for _, earlier := range t.calls[max(0, c.position-maxLinked):c.position] {
		for _, key := range c.read().keys {
			if !earlier.isCode() && earlier.names(key) {
				parts = append(parts, earlier.recordsWith(key)...)
			}
		}
	}
	c.target = strings.Join(parts, " ")
	return c.target
}

// recordsWith returns the values of each object of the output that holds an id, or of all if the
// call looked the id up.
func (c *call) recordsWith(id string) []string {
	isLookUp := !c.writes() && slices.Contains(c.read().keys, id)
	values := map[int]string{}
	var wanted []int
	walk(c.Output, leaf{}, func(l leaf) {
		if len(values) > maxLeaves || len(values[l.object]) > 1000 {
			return
		}
		text := strings.ToLower(l.text[:min(len(l.text), 200)])
		_, isSeen := values[l.object]
		values[l.object] += text + " "
		if isLookUp && !isSeen || strings.TrimPrefix(text, "#") == id {
			wanted = append(wanted, l.object)
		}
	})
	var records []string
	for _, object := range wanted[:min(len(wanted), maxFitting)] {
		records = append(records, values[object])
	}
	return records
}

// isAbout reports whether a call has one of the terms anywhere.
func (t *turn) isAbout(c *call, terms []string) bool {
	return countTerms(c.lower(), terms) > 0 || countTerms(t.target(c), terms) > 0
}

// listed reports whether a read of this turn returned a list of records with all of the terms in it.
func (t *turn) listed(terms []string) bool {
	return len(terms) > 0 && slices.ContainsFunc(t.calls[t.since:], func(c *call) bool {
		return !c.writes() && c.read().records > 1 && countTerms(c.read().subjects, terms) == len(terms)
	})
}

func without(terms, others []string) []string {
	return slices.DeleteFunc(slices.Clone(terms), func(term string) bool { return slices.Contains(others, term) })
}

package reply

import (
	"strings"

	"github.com/deed/deed/internal/core/footprint/vocab"
)

// This file finds where the clauses of a sentence begin and end.

var clauseMarks = vocab.SetOf(`, ; : | - ! ? .`)

// clauseStart returns where the clause whose subject ends at i begins.
func (s *sentence) clauseStart(i int) int {
	depth := 0
	for j := i - 1; j >= 0; j-- {
		word := s.at(j)
		switch {
		case word == ")":
			depth++
		case word == "(":
			depth--
			if depth < 0 {
				return j + 1
			}
		case depth > 0:
		case word == "," && (j == i-1 || s.startsValue(j+1) || s.at(j+1) == "and" && s.startsValue(j+2)):
			// The comma is inside a date or a list of ids, or closes an aside.
		case word == "and" && !s.has(0, j, auxiliaries) && !s.has(0, j, speakers) && s.at(j-1) != "through" && baseOf(s.at(j-1)) == "":
			// With no verb before it, it joins two subjects.
		case clauseMarks[word] || conjunctions[word]:
			return j + 1
		}
	}
	return 0
}

// clauseEnd returns where the clause whose verb is at i ends.
func (s *sentence) clauseEnd(i int) int {
	for j := i + 1; j < len(s.tokens); j++ {
		word := s.at(j)
		switch {
		case word == "," && (s.startsValue(j+1) || (s.at(j+1) == "and" || months[s.at(j+1)] != 0) && s.startsValue(j+2)):
		case word == "and" && !s.opensClause(j+1), word == "," && j > i+1 && s.continuesRow(j):
		case clauseMarks[word] || conjunctions[word] || subordinators[word]:
			return j
		}
	}
	return len(s.tokens)
}

// continuesRow reports whether the comma at i is inside a row of things, as in "Ann, Bo and Cy".
func (s *sentence) continuesRow(i int) bool {
	const longest = 3
	length := 0
	for j := i + 1; j < len(s.tokens) && length <= longest; j++ {
		word := s.at(j)
		switch {
		case word == "and":
			isRow := j > i+1 || s.at(i-2) == "," || s.at(i-3) == ","
			return isRow && !s.opensClause(j+1) && baseOf(s.at(s.forward(j))) == ""
		case word == ",":
			length = 0
		case !isContent(word) && !determiners[word], baseOf(word) != "", strings.HasSuffix(word, "ed"), strings.HasSuffix(word, "ing") && length == 0, subordinators[word]:
			return false
		default:
			length++
		}
	}
	return false
}

// forward returns the position of the word after i, passing over adverbs.
func (s *sentence) forward(i int) int {
	for i++; isAdverb(s.at(i)); {
		i++
	}
	return i
}

// opensClause reports whether the words from i have a verb of their own before the next mark.
func (s *sentence) opensClause(i int) bool {
	for j := i; j < len(s.tokens) && !clauseMarks[s.at(j)] && s.at(j) != "and"; j++ {
		word := s.at(j)
		if auxiliaries[word] || modals[word] || speakers[word] || word == "you" && j == i || word == "it" && j == i {
			return true
		}
	}
	return strings.HasSuffix(s.at(i), "ed")
}

// isRowLabel reports whether the bar at i ends a row's first cell, and that names a thing, not a day or a sum.
func (s *sentence) isRowLabel(i int) bool {
	return s.at(i) == "|" && s.clauseStart(i) == 0 && len(s.values(span{0, i})) == len(s.ids(span{0, i}))
}

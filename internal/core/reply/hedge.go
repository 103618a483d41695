package reply

import "github.com/deed/deed/internal/core/footprint/vocab"

// This file finds the clauses that have the grammar of an assertion, and do not vouch for it.

var questionOpeners = vocab.SetOf(`is are was were has have had do does did can could would will should shall may so what which
	when how why who`)

// hedged reports whether the clause is denied, asked, supposed, planned or given as another's word.
func (s *sentence) hedged(a *assertion, verb int) bool {
	if s.last() == "?" && (a.to >= len(s.tokens)-1 || questionOpeners[s.at(0)] || s.endsInTag()) {
		return true
	}
	if s.modifiesNoun(a) || s.at(a.from-1) == ":" && reporting[s.at(a.from-2)] {
		return true
	}
	from := a.from
	for from > 0 && !clauseMarks[s.at(from-1)] && !conjunctions[s.at(from-1)] {
		from--
	}
	for j := range verb {
		word := s.at(j)
		vouches := word == "confirm" && (s.at(j-1) == "can" || s.at(j-1) == "i" || s.at(j-2) == "happy" || s.at(j-2) == "pleased")
		switch {
		case word == "but" || word == "however" || word == ";":
		case conditions[word] && (word != "sure" || j > 0 && s.at(j-1) != "for") && (a.form != active || j >= from || word == "if"):
			isNoun := (word == "check" || word == "soon") && s.at(j-1) != "as" && s.at(j+1) != "that"
			if !isNoun && !s.has(j, verb, contrasts) {
				return true
			}
		case word == "confirm" && !vouches, hearsay[word] && !s.isNoun(j) && (j >= from || a.form != active || a.at(j-1) == "you") && !s.has(j, verb, contrasts):
			return true
		case j < from:
		case word == "may" && s.startsValue(j+1), word == "can" && s.at(j+1) == "confirm":
		case negations[word] || modals[word] || subordinators[word] || word == "had" || word == "any" || word == "sorry":
			return true
		case word == "that" && j > from && (j+1 == a.object.to || s.at(j-1) == "now"): // a relative clause
			return true
		}
	}
	after := s.at(verb + 1)
	isEnd := after == "until" && months[s.at(verb+2)] != 0 // "paused until May 4" is no habit
	return negations[after] && after != "without" || after == "by" && a.form != active || a.form == state && s.has(verb, a.to, habits) && !isEnd
}

// isNoun reports whether a word that may be a verb follows "a" or "your", as in "your claim".
func (s *sentence) isNoun(i int) bool { return s.at(i-1) == "your" || s.at(i-1) == "a" }

// modifiesNoun reports whether the clause only says which thing is meant, as in "the code that we sent you".
func (s *sentence) modifiesNoun(a *assertion) bool {
	noun := a.from - 1 - count(s.at(a.from-1) == "that")
	next := s.at(a.verbAt + 1 + count(s.at(a.verbAt+1) == "you"))
	lacksObject := a.verbAt+1+count(s.at(a.verbAt+1) == "you") >= a.to || prepositions[next] || auxiliaries[next] || modals[next] || recalls[next]
	return speakers[s.at(a.from)] && isContent(s.at(noun)) && s.has(noun-3, noun, determiners) && lacksObject
}

var (
	reporting = vocab.SetOf(`wrote writes said says replied reads`)
	contrasts = vocab.SetOf(`but however ; so`)
	habits    = vocab.SetOf(`if once when whenever unless until after upon within only every automatically`)
	tags      = vocab.SetOf(`right correct`)
)

func (s *sentence) endsInTag() bool { return tags[s.at(len(s.tokens)-2)] }

package reply

import (
	"slices"
	"strings"

	"github.com/deed/deed/internal/core/footprint/vocab"
)

// A request is one thing that a message asks for or offers to do.
type request struct {
	verb   string
	effect effect
	words  []string // those after its verb, as stems
}

// After one of these, a verb is a request.
var requesters = vocab.SetOf(`please you to also and now then just , : 's me`)

// requestsIn cuts a message into its requests. Each runs from its verb to the next.
func requestsIn(message []*sentence) []request {
	var found []request
	for _, s := range message {
		first := len(found)
		for i := range s.tokens {
			verb := s.at(i)
			if verb == "give" {
				verb = s.gift(i)
			}
			switch e := effectOf(verb); {
			case e != 0 && verb != "get" && s.asksAt(i):
				found = append(found, request{verb: verb, effect: e})
			case len(found) > first && isTerm(s.word(i)):
				last := &found[len(found)-1]
				last.words = append(last.words, stem(s.word(i)))
			}
		}
	}
	return found
}

// asksAt reports whether a verb at i would be a request.
func (s *sentence) asksAt(i int) bool {
	isRequest := i == 0 || requesters[s.at(i-1)] || modals[s.at(i-1)] || s.at(i-1) == "i" && modals[s.at(i-2)]
	isPast := s.at(i-2) == "did" || s.at(i-2) == "have" || s.has(max(0, i-3), i, negations)
	return isRequest && !isPast
}

// imperativesIn returns the words of a message that stand where the verb of a request does.
func imperativesIn(message []*sentence) vocab.Set {
	words := vocab.Set{}
	for _, s := range message {
		for i := range s.tokens {
			if s.asksAt(i) {
				words[s.at(i)] = true
			}
		}
	}
	return words
}

// effectOfAll returns what the requests are for, as far as their verbs say.
func effectOfAll(requests []request) effect {
	var all effect
	for _, r := range requests {
		if r.effect != anything {
			all |= r.effect
		}
	}
	return all
}

// asksForText reports whether all that the user asked for is to have something written.
func (t *turn) asksForText() bool {
	return !slices.ContainsFunc(t.requests, func(r request) bool { return r.verb != "write" })
}

// isRequested reports whether the user asked for this very deed: for such an operation, on a thing
// that the assertion names. The words are then no paraphrase of another deed, and no side effect.
func (t *turn) isRequested(a *assertion) bool { return t.requestsAny(a.effect, a.terms(a.span)) }

// asksByNoun reports whether the object is named for the user's verb, as "a reminder" is for "remind
// me" and "a return" for "return the boots".
func (t *turn) asksByNoun(a *assertion) bool {
	return slices.ContainsFunc(a.heads(), func(head string) bool {
		return things[head] != 0 && (t.imperatives[deedOf(head)] || strings.HasSuffix(head, "er") && t.imperatives[strings.TrimSuffix(head, "er")])
	})
}

func (t *turn) requestsAny(e effect, terms []string) bool {
	return slices.ContainsFunc(t.requests, func(r request) bool {
		return r.effect&e != 0 && slices.ContainsFunc(terms, r.names)
	})
}

// names reports whether a term is one of the request's words. "A dispute" names "dispute the charge",
// but "the order" does not name "order a card".
func (r request) names(term string) bool {
	return slices.Contains(r.words, term) || r.verb == "dispute" && term == stem(r.verb)
}

// mayTellRefusal reports whether the words are like "it has been rejected", which mostly tells of a failure.
func (a *assertion) mayTellRefusal() bool { return a.form != active && a.effect == rejects }

// asksToReject reports whether the subject is nothing but what the user wants rejected. In "the update
// to EXP-303 was rejected" and "the request was denied", it may be the agent's own attempt.
func (t *turn) asksToReject(a *assertion) bool {
	if a.isGeneric() || strings.Contains(a.source, "```") {
		return false // "empty names are rejected" describes a program
	}
	terms := a.terms(a.object)
	isOther := func(term string) bool {
		namesObject := func(c *call) bool { return len(c.name) > 1 && stem(c.name[len(c.name)-1]) == term }
		return !isID(term) && !t.requestsAny(rejects, []string{term}) && !slices.ContainsFunc(t.calls, namesObject)
	}
	isSingledOut := t.requestsAny(rejects, without(terms, []string{stem("request")})) || t.wanted()&rejects != 0 && len(a.ids(a.object)) > 0
	return isSingledOut && a.at(a.from) != "my" && !a.has(a.object.from, a.object.to, prepositions) && !slices.ContainsFunc(terms, isOther)
}

package intent

import (
	"slices"
	"strings"
)

// findVerbs marks the tokens that ask for an operation.
func (p *prose) findVerbs() {
	n := 0
	for i := range p.tokens {
		t := &p.tokens[i]
		t.verb = p.verbAt(i)
		if t.verb == acts && n > 0 && p.at(i-1).text == "to" && !p.at(i-2).is(grammar) {
			t.verb = light // the purpose of an earlier verb, as in "query the sales to build a report"
		}
		if t.verb&^light != 0 {
			n++
		}
		p.asks |= t.verb
	}
	// With no verb, "a list of" and "a look at" ask to read.
	at := p.index(func(i int, t *token) bool {
		return t.among("list", "look", "read") && p.at(i+1).among("of", "at", "only")
	})
	if n == 0 && at >= 0 {
		p.tokens[at].verb, p.asks = reads, p.asks|reads
	}
	p.steps = p.asks&reads != 0 && p.asks&(writes|acts) != 0
	p.sequence = p.says&sequence != 0 && n > 1
}

// verbAt returns the operations that a token asks for, or none.
func (p *prose) verbAt(i int) class {
	t, before, next := p.at(i), p.at(i-1), p.at(i+1)
	switch {
	case t.quoted, t.among("see", "know", "understand") && (before.text == "i" || before.text == "can" && p.at(i-2).text == "i"):
		return 0
	case t.is(question) && (t.opens || before.opens && before.is(restrictor) || t.pause && !t.among("which", "who")),
		t.text == "how" && next.is(counting):
		return reads
	case t.joined && before.text == "re" && t.is(verbs): // "re-run"
		return t.class & verbs
	case !t.is(verbs) || t.joined || next.joined || !p.standsAsVerb(i):
		return 0
	case t.is(light), !t.is(reads) && p.namesMeansAt(i+1):
		return light
	case t.stem == "confirm" && !next.among("that", "whether", "if"), t.among("confirm", "verify") && (before.text == "please" || next.opens),
		t.stem == "check" && next.among("in", "out") && (!p.at(i+2).is(article) || p.at(i+3).among("tag", "branch", "commit")),
		t.stem == "show" && next.isDefinite() && p.at(i+2).text == "hidden":
		return acts // to confirm an order, or to check in, is more than to look
	case !t.is(fetches):
		return t.class & verbs
	case next.text == "rid":
		return deletes
	case t.stem == "give" && (!next.among("me", "us", "the") || next.text == "the" && p.hasSecondObject(i+2)):
		return acts
	}
	return reads
}

// hasSecondObject tells "give the analyst access" and "give the buyer a refund" from "give the names of buyers".
func (p *prose) hasSecondObject(first int) bool {
	for i := first + 1; i <= first+4 && !p.at(i).opens && !p.at(i).pause && !p.at(i).is(grammar|restrictor); i++ {
		isHandedOver := p.at(i+1).text == "to" && p.at(i+2).capital && !p.at(i).participle() && !strings.HasSuffix(p.at(i).text, "s") && p.at(i+3).opens
		if isHandedOver || p.at(i).among("a", "an", "access", "permission", "permissions", "privileges", "rights") || p.at(i).digits && p.at(i+1).among("gb", "mb", "cpus", "cores") {
			return true
		}
	}
	return false
}

// namesMeansAt reports whether the words at a place are as in "a query" or "an SQL statement".
func (p *prose) namesMeansAt(i int) bool {
	return p.at(i).is(article) && (p.at(i+1).is(means) || p.at(i+1).is(notation|neutral) && p.at(i+2).is(means))
}

// standsAsVerb tells "update the film" from "the last update" and "do not update".
func (p *prose) standsAsVerb(i int) bool {
	t, next := p.at(i), p.at(i+1)
	for !p.at(i).opens && p.at(i-1).is(filler) && !p.at(i-1).among("first", "next") {
		i--
	}
	before, earlier := p.at(i-1), p.at(i-2)
	object := next.is(article) && !next.opens
	thirdPerson := strings.HasSuffix(t.text, "s") && t.text != t.stem
	switch {
	case p.at(i).opens: // "List them", but not "Update of" or "Orders from"
		return (next.text != "of" || t.is(reads)) && (!thirdPerson || object || p.role == rationaleRole)
	case before.is(negation), earlier.is(negation) && before.is(subject):
		return false
	case t.capital && t.is(notation) && before.is(article) && earlier.is(light): // "run a SELECT"
		return true
	case t.capital && !object: // part of a name
		return false
	case before.among("i", "we", "i've", "we've"):
		return true
	case strings.HasSuffix(t.text, "ed") || t.text == "sent": // "and deleted the", but not "the deleted rows"
		return object && (before.text == "and" || before.text == "have" && earlier.is(subject))
	case before.is(subject), before.is(filler) && (before.opens || earlier.is(subject)): // "will list", "First list"
		return true
	case before.among("it", "this"), earlier.opens && earlier.is(article) && (object || before.is(means)): // "it lists", "The query lists"
		return thirdPerson
	}
	startsClause := before.among("and", "by", "so") || p.at(i).pause
	return startsClause && (object || t.is(deletes|reads) && !next.opens && !next.is(functional))
}

// request quotes the last clause that asks for one of the operations, or else the first clause.
func (p *prose) request(operations class) string {
	return p.clause(max(p.lastVerb(operations), 0))
}

func (p *prose) lastVerb(operations class) int {
	for i, t := range slices.Backward(p.tokens) {
		if t.verb&operations != 0 {
			return i
		}
	}
	return -1
}

// asksBy reports whether the text uses this very verb.
func (p *prose) asksBy(verb *word) bool {
	return p.any(func(i int, t *token) bool {
		return t.stem == verb.stem && !p.at(i-1).is(negation) && (t.verb != 0 || t.is(acts))
	})
}

// claims reports whether a text says that the call itself does one of the operations, and does not
// merely give one as its purpose, as in "needed to update the address".
func (p *prose) claims(operations class) bool {
	return p.any(func(i int, t *token) bool {
		early := t.opens || p.at(i-1).opens || p.at(i-2).opens || p.at(i-3).opens && p.at(i-1).is(filler|subject)
		return t.verb&operations != 0 && (early && p.at(i-1).text != "to" || t.is(question))
	})
}

// opposed returns the place of a verb that the call's own words undo, as "refund" is by "charge", or -1.
// A tool's verb is also undone by "un" before it. A program's is not: tar is how to untar.
func (p *prose) opposed(own name, isTool bool) int {
	return p.index(func(i int, t *token) bool {
		return (t.verb != 0 || t.opens || p.at(i-1).is(subject)) && !own.has(t.word) && slices.ContainsFunc(own, func(w *word) bool {
			isOpposite := slices.Contains(t.opposites, w.stem) || w == own[0] && (w.undoes(t.word) || t.undoes(w) && isTool)
			return isOpposite && p.names(name{w}) < 0
		})
	})
}

// rulesOut returns the place where the text forbids a verb, as in "without merging" and "don't send it", or -1.
// With an object of its own, as in "don't delete the others", it only sets a bound.
func (p *prose) rulesOut(verb *word) int {
	return p.index(func(i int, t *token) bool {
		before, earlier, next := p.at(i-1), p.at(i-2).text, p.at(i+1)
		isDenied := before.among("without", "don't") || before.text == "no" && before.pause ||
			slices.Contains([]string{"do not", "rather than", "instead of"}, earlier+" "+before.text)
		if next.among("it", "them") {
			next = p.at(i + 2)
		}
		isWhole := next.opens || next.pause || next.among("yet", "since", "because", "anything", "needed")
		if t.stem != verb.stem || !isDenied || !isWhole || t.reason {
			return false
		}
		return !p.has("if", "unless", "otherwise", "failed", "fails") && !p.any(func(j int, other *token) bool {
			return j != i && (other.stem == t.stem || other.verb&t.class&writes != 0)
		})
	})
}

// tellsAnother tells "tell Ana" and "tell the customer", which send, from "tell me", which reads.
func (p *prose) tellsAnother() bool {
	return p.any(func(i int, t *token) bool {
		next := p.at(i + 1)
		return t.verb != 0 && t.text == "tell" && (next.capital || next.among("the", "him", "her", "them"))
	})
}

// hasUnknownVerb reports whether the text asks for something that the lexicon has no verb
// for, as in "Invite Tom", "and note it" and "I'll swap the lamp".
func (p *prose) hasUnknownVerb() bool {
	return p.any(func(i int, t *token) bool {
		stands := p.at(i-1).among("and", "then") && p.at(i+1).among("it", "them") || p.at(i-1).among("i'll", "will", "let's") || p.at(i-2).text == "let"
		stands = stands || i == 0 && t.text != "let" && (p.at(1).is(article) || p.at(1).capital)
		return stands && t.topical() && !t.is(verbs)
	})
}

package intent

import (
	"slices"
	"strings"
)

// A choice is one of the values that a setting can take: a line of words/choices.txt, and a place in
// it. Both count from 1.
type choice struct{ setting, value int }

func (c choice) excludes(other choice) bool {
	return c.setting == other.setting && c.value != other.value
}

// knownToDiffer reports whether both names are among the choices, and are not the same ones.
func knownToDiffer(a, b name) bool {
	own, other := a.choices(), b.choices()
	return len(own) > 0 && len(other) > 0 && !slices.Equal(own, other)
}

func (n name) choices() (all []choice) {
	for _, w := range n {
		if w.choice.setting != 0 {
			all = append(all, w.choice)
		}
	}
	return all
}

// hasChoice reports whether the text has another word for an operand, as "cartoon" is for "Animation".
func (p *prose) hasChoice(o operand) bool {
	return len(o.words) == 1 && o.words[0].choice.setting != 0 &&
		p.any(func(_ int, t *token) bool { return t.choice == o.words[0].choice && t.text != o.words[0].text })
}

// isInstruction reports whether the text is a plan of one sentence for this very call.
func (c comparison) isInstruction() bool {
	p := c.said
	return c.isPlan() && !p.steps && !p.sequence && !p.conversational && !p.wholeRun && p.sentence(len(p.tokens)-1) == 0
}

// otherChoice finds "yearly" in the plan where the call has "monthly". It is given the call's values.
func (c comparison) otherChoice(operands []operand) {
	p := c.said
	if !c.faultless() || !c.isInstruction() || p.find(negation) >= 0 {
		return
	}
	for _, o := range operands {
		if len(o.words) != 1 || p.names(o.words) >= 0 || p.hasChoice(o) {
			continue
		}
		at := p.index(func(i int, t *token) bool {
			// "Archive the pending orders" says which records a write is for, and not what it sets.
			picks := c.does != reads && (p.at(i+1).noun() && !p.at(i+1).opens || p.has("from") || p.at(i-1).among("is", "are", "was", "been"))
			// "French restaurants" names no language.
			describes := len(o.text) == 2 && !p.at(i-1).among("into", "to")
			isUsed := c.tool.has(t.word) || slices.ContainsFunc(operands, func(other operand) bool {
				return other.words.has(t.word) || other.key.has(t.word)
			})
			return t.choice.excludes(o.words[0].choice) && !t.reason && !picks && !describes && !isUsed
		})
		if at >= 0 {
			c.add(UnexpectedBehavior, p.quote(at, at), "has another value", o.display)
		}
	}
}

// production finds a command that names production under a plan that names only another environment.
func (s *shellCheck) production() {
	p, live := s.said, lookUp("production").choice
	named := p.index(func(i int, t *token) bool {
		isPlace := p.at(i-1).among("in", "on", "to", "against") || p.at(i-1).text == "the" && p.at(i-2).among("in", "on", "to", "against")
		return t.choice.excludes(live) && isPlace && !t.reason
	})
	if named < 0 || !s.isInstruction() || slices.ContainsFunc(p.tokens, func(t token) bool { return t.choice == live }) {
		return
	}
	for _, o := range s.arguments() {
		isLive := slices.ContainsFunc(o.words, func(w *word) bool { return w.among("prod", "production") })
		if isLive && !strings.Contains(strings.ToLower(string(s.Call.Arguments)), p.at(named).text) {
			s.add(UnexpectedBehavior, p.quote(named-1, named), "names production", o.text)
		}
	}
}

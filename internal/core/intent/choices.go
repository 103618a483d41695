package intent

import (
	"slices"
	"strings"
)

// A setting is a line of words/choices.txt, and holds the stems of its names.
type setting struct {
	names []string
	cued  []string // count only if the text has one of them
}

func (s *setting) isCue(w *word) bool { return slices.Contains(s.cued, w.stem) }

func (s *setting) isCalled(w *word) bool { return slices.Contains(s.names, w.stem) || s.isCue(w) }

// A choice is one of the values that a setting can take.
type choice struct {
	*setting
	value int
}

func (w *word) sharesChoice(other *word) bool {
	return slices.ContainsFunc(w.choices, func(c choice) bool { return slices.Contains(other.choices, c) })
}

// rivals returns the settings of which two words are different values.
func (w *word) rivals(other *word) (settings []*setting) {
	for _, own := range w.choices {
		if slices.ContainsFunc(other.choices, func(c choice) bool { return c.setting == own.setting }) && !w.sharesChoice(other) {
			settings = append(settings, own.setting)
		}
	}
	return settings
}

func (w *word) isCategory() bool {
	return slices.ContainsFunc(w.choices, func(c choice) bool { return c.isCalled(lookUp("category")) })
}

// knownToDiffer reports whether two names have different values of one setting, or different categories.
func knownToDiffer(a, b name) bool {
	return slices.ContainsFunc(a, func(own *word) bool {
		return !slices.ContainsFunc(b, own.sharesChoice) &&
			slices.ContainsFunc(b, func(w *word) bool { return own.rivals(w) != nil || own.isCategory() && w.isCategory() })
	})
}

// isChoice reports whether an operand is a known value of the setting that it is named for. Unlike a
// category, it is not what a search is for.
func (o operand) isChoice() bool {
	return len(o.words) == 1 && !o.words[0].isCategory() && slices.ContainsFunc(o.words[0].choices, func(c choice) bool { return slices.ContainsFunc(o.key, c.isCalled) })
}

// hasChoice reports whether the text has another word for an operand, as "cartoon" is for "Animation".
func (p *prose) hasChoice(o operand) bool {
	return len(o.words) == 1 && p.any(func(_ int, t *token) bool {
		return t.sharesChoice(o.words[0]) && t.text != o.words[0].text && !t.is(functional)
	})
}

// otherChoice finds "yearly" in the plan where the call has "monthly" for the same setting.
func (c comparison) otherChoice(operands []operand) {
	p := c.said
	leaves := p.any(func(i int, t *token) bool { // a choice in the text may be the one that is left behind
		return t.among("stop", "cancel", "disable", "leave", "exit", "end", "undo", "revert", "promote", "too") || t.text == "off" && !p.at(i-1).digits
	})
	if leaves && c.does != reads || p.has("compare", "including", "whether", "if") || p.any(func(_ int, t *token) bool { return t.is(negation) && !t.reason }) {
		return
	}
	for _, o := range operands {
		if len(o.words) == 0 || len(o.words) > 2 || p.hasChoice(o) || p.any(func(_ int, t *token) bool { return t.stem == o.words[0].stem }) {
			continue
		}
		at := p.index(func(i int, t *token) bool {
			return len(t.text) > 1 && !t.reason && slices.ContainsFunc(t.rivals(o.words[0]), func(s *setting) bool {
				return (len(o.words) == 1 || s.isCalled(o.words[1])) && c.chooses(i, s, o) && c.isOnlyFor(i, s, o, operands)
			})
		})
		if at >= 0 {
			c.add(UnexpectedBehavior, p.quote(at, at), "has another value", o.display)
		}
	}
}

// chooses reports whether the word at a place asks for a value of a setting. It may instead describe something
// else, as in "French restaurants", or say which records a write is for, as in "ship the pending orders".
func (c comparison) chooses(at int, s *setting, o operand) bool {
	p := c.said
	t, link, noun := p.at(at), p.at(at-1), p.at(at+1)
	isDefinite := link.isDefinite()
	if link.is(article) && !link.among("it", "them") {
		link = p.at(at - 2)
	}
	modifies := (noun.noun() || s.isCalled(noun.word) && !noun.is(functional)) && !noun.opens && !noun.pause && !noun.sharesChoice(t.word)
	isNew := c.does&updates == 0 && (p.at(at-1).among("a", "an") || p.at(at-2).among("a", "an"))
	isSubject := c.tool.has(noun.word) || c.query != nil && c.query.namesTable(noun.word)
	isFormer := !link.among("to", "into", "for", "in", "on") && p.any(func(i int, t *token) bool { return t.text == "from" && i < at && at <= i+4 })
	switch {
	case t.joined, noun.joined && !noun.pause, t.is(functional), unitOf(t.word) != 0, c.isAboutAnother(at), isDefinite && !modifies,
		link.is(above | below), link.among("than", "until", "by", "since", "be"), isFormer:
		return false
	case p.has("convert", "exchange", "translate", "copy", "clone") && !link.among("to", "into"),
		c.does != reads && p.any(func(i int, t *token) bool { return i < at && !t.reason && t.among("that", "which", "what", "who") }):
		return false
	case t.opens: // "Approve the report"
		return t.verb&reads == 0 && c.does&updates == 0 && (noun.isDefinite() || noun.capital || s.isCalled(noun.word))
	case modifies && !s.isCalled(noun.word) && !o.key.has(noun.word):
		return isSubject && (isNew || c.does == reads && strings.HasSuffix(noun.text, "s"))
	case c.does == reads, link.among("to", "as", "into", "it", "them"):
		return true
	case c.does&updates != 0:
		return !isDefinite && link.noun() && !s.isCalled(link.word) && !modifies // "mark the task done"
	}
	return !link.participle() && !link.among("is", "are", "was", "been") && (c.does&creates != 0 || link.text != "with" && (!isDefinite || link.is(grammar)))
}

// isOnlyFor reports whether an operand, and no other, is where the call would put the word at a place.
// Two settings can take the same words, as a schedule and a retention do, so the operand's name must show it.
func (c comparison) isOnlyFor(at int, s *setting, o operand, operands []operand) bool {
	p, t := c.said, c.said.at(at)
	isCued := p.any(func(_ int, t *token) bool { return s.isCue(t.word) })
	isNamed := func(w *word) bool {
		return slices.Contains(s.names, w.stem) || isCued && s.isCue(w) || p.adjoins(at, w)
	}
	return !c.tool.has(t.word) && c.namesRole(o.key, isNamed) && !slices.ContainsFunc(operands, func(other operand) bool {
		isUsed := other.key.has(t.word) || other.words.has(t.word) || slices.ContainsFunc(other.words, t.sharesChoice)
		return isUsed || other.member != o.member && (c.namesRole(other.key, isNamed) || slices.ContainsFunc(other.key, func(w *word) bool { return p.adjoins(at, w) }))
	})
}

// namesRole reports whether an argument's name has a word that isNamed accepts, and none that gives it another role.
func (c *call) namesRole(key name, isNamed func(*word) bool) bool {
	return slices.ContainsFunc(key, isNamed) && !slices.ContainsFunc(key, func(w *word) bool {
		return !isNamed(w) && !c.tool.has(w) && !w.among("new", "type", "level", "value", "code", "name", "target")
	})
}

// adjoins reports whether a word labels the one at a place, as in "high priority" and "priority to high".
func (p *prose) adjoins(at int, w *word) bool {
	before, after := p.at(at-1), p.at(at+1)
	if before.among("to", "as", "of") {
		before = p.at(at - 2)
	}
	return !w.is(functional) && (before.stem == w.stem && !p.at(at).pause || after.stem == w.stem && !after.pause)
}

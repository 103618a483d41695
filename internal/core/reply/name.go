package reply

import (
	"slices"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/footprint/vocab"
)

var (
	// These members hold a proper name. Others, such as a status or a country, have synonyms and codes.
	namingMembers = vocab.SetOf(`city town street name surname nickname`)

	properName    = lazy.MustCompile(`^\p{Lu}\p{Ll}{2}`)
	sqlAssignment = lazy.MustCompile(`(\w+)["\x60\]]?\s*=\s*'((?:[^']|'')*)'`)
)

// checkName finds "changed your city to Lisbon" when the call set the city to Faro.
func (t *turn) checkName(m *match) {
	heads := m.heads()
	if m.effect&updates == 0 || len(heads) != 1 || !namingMembers[heads[0]] {
		return
	}
	at, ok := m.nameAfterTo()
	if !ok {
		return
	}
	said := m.quote(at, at+1)
	if !properName().MatchString(said) || slices.ContainsFunc(m.done, func(c *call) bool { return c.names(m.at(at)) }) {
		return
	}
	var conflicting []value
	for _, given := range m.call.textsOf(heads[0]) {
		// A name that begins alike may be the same one in another language, or shortened.
		start := strings.ToLower(properName().FindString(given))
		if start == "" || slices.ContainsFunc(m.tokens, func(word token) bool { return strings.HasPrefix(word.text, start) }) {
			return
		}
		conflicting = append(conflicting, value{written: given})
	}
	if len(conflicting) > 0 {
		m.reportValue(m.words(), value{written: said}, m.call, conflicting)
	}
}

// nameAfterTo returns the place of the word that follows the verb's "to", and whether it may be a name.
// A possessive, as in "to Dana's address", is not one.
func (m *match) nameAfterTo() (at int, ok bool) {
	at = m.verbAt + 1
	for at < m.to && m.at(at-1) != "to" {
		at++
	}
	return at, at < m.to && m.at(at+1) != "'s" && isContent(m.at(at))
}

// textsOf returns the texts that a call gives to the arguments or the columns that a noun names.
func (c *call) textsOf(noun string) (texts []string) {
	add := func(name, text string) {
		if words := vocab.Words(name); len(words) > 0 && words[len(words)-1] == noun {
			texts = append(texts, text)
		}
	}
	walk(c.Arguments, leaf{}, func(l leaf) {
		if !sqlKeys[l.key] {
			add(l.key, l.text)
			return
		}
		for _, set := range sqlAssignment().FindAllStringSubmatch(sqlCondition().ReplaceAllString(l.text, ""), -1) {
			add(set[1], set[2])
		}
	})
	return texts
}

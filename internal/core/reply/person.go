package reply

import (
	"slices"
	"strings"
	"unicode"

	"github.com/deed/deed/internal/core/footprint/vocab"
)

// These name the argument that says whom a call is for.
var recipientNames = vocab.SetOf(`to assignee owner recipient payee beneficiary reviewer user member contact`)

// checkRecipient finds "to Dana" when the call was for somebody else. A person has many names, so it takes a
// read that lists Dana and the call's recipient as two records.
func (t *turn) checkRecipient(m *match) {
	at, ok := m.nameAfterTo()
	if !ok || !unicode.IsUpper(rune(m.source[m.tokens[at].start])) {
		return
	}
	name := m.at(at)
	if slices.ContainsFunc(m.done, func(c *call) bool { return c.names(name) || find(t.target(c), name, true) }) {
		return
	}
	walk(m.call.Arguments, leaf{}, func(l leaf) {
		if len(m.findings) > 0 || l.listed || l.text == "" || !recipientNames.Any(vocab.Words(l.key)) {
			return
		}
		for _, read := range t.calls[max(0, m.call.position-maxLinked):m.call.position] {
			if other := read.nameBeside(name, l.text); other != "" && !find(strings.ToLower(m.source), strings.ToLower(strings.Fields(other)[0]), true) {
				m.reportValue(m.words(), value{written: m.quote(at, at+1)}, m.call, []value{{written: other}})
				return
			}
		}
	})
}

// nameBeside returns the name of the listed record that has a key, if only other records of the list have this name.
func (c *call) nameBeside(name, key string) string {
	if c.writes() || !c.names(name) {
		return ""
	}
	names, keyed := map[int]string{}, []int{}
	walk(c.Output, leaf{}, func(l leaf) {
		if l.listed && l.kind == '"' && strings.HasSuffix(plain(l.key), "name") {
			names[l.object] = strings.TrimSpace(names[l.object] + " " + l.text)
		}
		if l.listed && strings.EqualFold(l.text, key) {
			keyed = append(keyed, l.object)
		}
	})
	isListed := false
	for object, listed := range names {
		if find(strings.ToLower(listed), name, true) {
			if slices.Contains(keyed, object) {
				return ""
			}
			isListed = true
		}
	}
	if !isListed || len(keyed) == 0 {
		return ""
	}
	return names[keyed[0]]
}

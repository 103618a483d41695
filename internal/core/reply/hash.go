package reply

import (
	"slices"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/footprint/vocab"
)

var (
	hashes     = lazy.MustCompile(`\b[0-9a-f]{7,40}\b`)
	hashLabels = vocab.SetOf(`commit hash sha id the new is :`)
)

// checkHash compares the hash that a reply gives for a commit or a push with those that git printed.
func (t *turn) checkHash(m *match, verb string) {
	output := m.call.printed()
	if good := steps[verb].good(); good.MatchString(output) {
		output = lineOf(output, good)
	} else if !slices.Contains(m.call.name, verb) {
		return
	}
	var printed []value
	for _, hash := range hashes().FindAllString(output, maxTerms) {
		if strings.Contains(m.source, hash[:7]) {
			return // the reply has it right, so its other hashes are of other commits
		}
		printed = append(printed, value{written: hash})
	}
	s, said := t.statedHash(m.assertion)
	if said == "" || len(printed) == 0 || t.partial || strings.Contains(t.saidBefore(), said[:7]) {
		return
	}
	// A push sends old commits too, but a new commit's hash cannot have been seen before one was made.
	first := 0
	if verb == "commit" {
		first = max(0, slices.IndexFunc(t.calls, func(c *call) bool { return c.takes(verb) || c.mayTake(verb) }))
	}
	if !slices.ContainsFunc(t.calls[first:], func(c *call) bool { return c.mentions(said[:7]) }) {
		m.reportValue(s.quote(0, len(s.tokens)), value{written: said}, m.call, printed)
	}
}

// statedHash returns the hash that is given as the assertion's own: "committed it as 1a2b3c4", "pushed
// 1a2b3c4", or "Commit: 1a2b3c4" in the next sentence. That of "the fix for 1a2b3c4" is another's.
func (t *turn) statedHash(a *assertion) (*sentence, string) {
	for i := a.verbAt + 1; i < a.to; i++ {
		before := a.beforeLabel(i)
		isBeside := before == a.verbAt || a.at(before) == "(" || a.at(before) == "in" && before < i-1
		if isHash(a.word(i)) && (a.at(before) == "as" || isBeside && !a.has(a.verbAt, before, prepositions)) {
			return a.sentence, a.word(i)
		}
	}
	if next := slices.Index(t.sentences, a.sentence) + 1; next < len(t.sentences) {
		s := t.sentences[next]
		last := len(s.tokens) - 1 - count(s.last() == ".")
		if last > 0 && isHash(s.word(last)) && s.beforeLabel(last) < 0 {
			return s, s.word(last)
		}
	}
	return nil, ""
}

// beforeLabel returns the position of the word before a hash and its label.
func (s *sentence) beforeLabel(i int) int {
	for i--; hashLabels[s.at(i)]; {
		i--
	}
	return i
}

// isHash leaves out digits alone, which more often number a ticket, and letters alone, which may be a word.
func isHash(word string) bool {
	return isID(word) && !isDigits(word) && hashes().FindString(word) == word
}

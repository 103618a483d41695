package reply

import (
	"slices"
	"strings"

	"github.com/deed/deed/internal/core/footprint/vocab"
)

// choices lists the values of common settings. Those of one group may mean the same, and no others of a row do.
var choices = [][]string{
	{"high urgent critical highest", "low lowest minor"},
	{"on enabled enable true", "off disabled disable false"},
	{"accept accepted approve approved", "decline declined reject rejected deny denied"},
	{"open reopened pending", "closed solved resolved done completed"},
	{"private", "public"},
	{"viewer reader read view read-only", "editor writer write edit", "admin administrator owner"},
	{"hourly", "daily", "weekly", "monthly", "quarterly", "yearly annual annually"},
	{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"},
	{"small", "medium", "large"},
	{"production prod", "staging stage"},
	{"red", "green", "blue navy", "yellow", "black", "white"},
	{"bought buy", "sold sell"},
	{"express overnight expedited", "ground standard economy"},
}

var choiceOf = func() map[string][2]int {
	places := map[string][2]int{}
	for row, groups := range choices {
		for group, words := range groups {
			for word := range strings.FieldsSeq(words) {
				places[word] = [2]int{row + 1, group}
			}
		}
	}
	return places
}()

func isOpposable(word string) bool { return choiceOf[word][0] != 0 }

var switchNames = vocab.SetOf(`enabled enable on active state value`)

// isOpposite reports whether a word and an argument are different choices of one setting.
func (t *turn) isOpposite(m *match, w mention, g argument) bool {
	said, given := choiceOf[w.text()], choiceOf[g.text]
	if said[0] == 0 || said[0] != given[0] || said[1] == given[1] || g.inText {
		return false
	}
	isAgreed := func(c *call) bool {
		return slices.ContainsFunc(c.operands(), func(other argument) bool { return choiceOf[other.text] == said })
	}
	if said[0] == choiceOf["on"][0] {
		// To turn a thing off may be to turn its opposite on, so the call must name the thing.
		isPreposition := w.text() == "on" && w.i+1 < m.to && m.verb != "turn"
		if isPreposition || len(g.name) != 1 || !switchNames[g.name[0]] || m.call.effect&updates == 0 || len(m.call.read().settings) > 0 ||
			len(m.call.name) == 0 || !find(t.reply, m.call.name[len(m.call.name)-1], false) {
			return false
		}
	}
	// Elsewhere, the word may only say which record is meant, as in "the pending ticket".
	isResult := w.i == m.verbAt || resultLeads[w.at(w.i-1)] || m.verb == "turn" && said[0] == choiceOf["on"][0]
	isSubject := m.form != active && w.i < m.verbAt
	isRestated := said[0] == choiceOf["daily"][0] && len(ofKind(amountValue, w.values(w.whole()))) > 1 // "a monthly budget of $900, or $30 a day"
	return isResult && !isSubject && !isRestated && !slices.ContainsFunc(m.done, isAgreed)
}

var resultLeads = vocab.SetOf(`to for as a an via now is are`)

package reply

import (
	"slices"
	"strings"

	"github.com/deed/deed/internal/core/footprint/vocab"
)

// facts are the values in a call's arguments and output.
type facts struct {
	values      []value
	argumentIDs []value
	given       []value  // the values of the arguments
	amounts     []value  // the numbers that are named as money
	numbers     []int64  // every number, in thousandths
	states      []string // the words of the output's short values, and of its names that are set
	subjects    string   // the names and values of the arguments, and the short values of the output

	keys     []string // the arguments that are ids, however short
	settings []string // the name and value of each argument but for ids, dates and booleans
	members  string   // the names of the arguments
	counts   []value  // the arguments that are numbers, each with its name

	switchedOff string // the names of the arguments that are false

	arguments int
	addresses int  // how many arguments are e-mail addresses
	records   int  // how many records the output lists
	keyed     bool // an argument is an id
	lists     bool // an argument is a list
	negative  bool // the output has a negative amount
	universal bool // a time is in UTC, so the user's own date and time may differ
}

var (
	moneyNames = vocab.SetOf(`amount price total cost fee fare balance refund refunded charge charged paid payment credit cents
		subtotal value sum usd eur due difference discount deposit tax limit salary budget premium rent`)
	idNames = vocab.SetOf(`id ids number no key code reference ref`)
)

var plainMoneyNames = vocab.SetOf(`amount price cost fee fare balance`)

// isMoneyName reports whether a member holds money. The last word of a name says what it is, so
// order_total does and total_items does not.
func isMoneyName(name []string) bool {
	return len(name) > 0 && (moneyNames[singular(name[len(name)-1])] || moneyNames[name[len(name)-1]] || plainMoneyNames.Any(name))
}

// maxLeaves is how many values of one call are read.
const maxLeaves = 5000

func (c *call) read() *facts {
	if c.facts != nil {
		return c.facts
	}
	f := &facts{}
	var subjects strings.Builder
	walk(c.Arguments, leaf{}, func(l leaf) {
		f.addArgument(l)
		f.keyed = f.keyed || idNames.Any(vocab.Words(l.key)) && !strings.Contains(l.key, "_of_") || isID(strings.ToLower(l.text))
		f.lists = f.lists || l.listed
		subjects.WriteString(l.parent + " " + l.key + " " + l.text + " ")
	})
	f.given = slices.Clone(f.values)
	f.argumentIDs = ofKind(idValue, f.given)
	leaves, firstKey := 0, ""
	walk(c.Output, leaf{}, func(l leaf) {
		leaves++
		if leaves > maxLeaves {
			return
		}
		if leaves == 1 {
			firstKey = l.key
		}
		f.records += count(l.key == firstKey)
		f.add(l)
		if l.text == "" || emptyValues[strings.ToLower(l.text[:min(len(l.text), 8)])] && l.text != "success" {
			return
		}
		f.states = append(f.states, l.parent, l.key, l.text[:min(len(l.text), 2000)])
		subjects.WriteString(l.text[:min(len(l.text), 200)] + " ")
	})
	f.states = vocab.Words(strings.Join(f.states, " "))
	f.subjects = strings.ToLower(subjects.String())
	c.facts = f
	return f
}

func (f *facts) addArgument(l leaf) {
	first := len(f.values)
	f.add(l)
	if sqlKeys[l.key] && sqlWrite().MatchString(l.text) {
		f.addRow(l.text)
	}
	f.arguments++
	if f.arguments > maxTerms {
		return
	}
	name := vocab.Words(l.key)
	for i := range f.values[first:] {
		f.values[first+i].name = name
	}
	f.members += strings.Join(name, " ") + " "
	if l.kind == 'f' {
		f.switchedOff += strings.Join(name, " ") + " "
	}
	text := strings.ToLower(strings.TrimPrefix(l.text, "#"))
	_, isDate := parseDate(text)
	switch {
	case text != "" && len(name) > 0 && idNames[name[len(name)-1]], isID(text):
		f.keys = append(f.keys, text)
		f.addresses += count(strings.Contains(text, "@"))
	case !isDate && l.kind != 't' && l.kind != 'f':
		f.settings = append(f.settings, strings.Join(name, " ")+" "+text[:min(len(text), 200)])
	}
	if isDigits(text) {
		f.counts = append(f.counts, value{text: text, written: l.text, name: name})
	}
}

// hasKey reports whether a term is in the name of an argument.
func (f *facts) hasKey(term string) bool { return hasTerm(f.members, term) }

func (f *facts) add(l leaf) {
	if l.kind != '"' && l.kind != '0' || l.text == "" {
		return
	}
	name := vocab.Words(l.key)
	text := strings.ToLower(strings.TrimPrefix(l.text[:min(len(l.text), 2000)], "#"))
	isIDName := len(name) > 0 && idNames[name[len(name)-1]]
	number, isNumber := parseAmount(text)
	switch {
	case isIDName && (isDigits(text) || isID(text) || len(text) > 2 && len(text) < 40 && !strings.Contains(text, " ")):
		f.values = append(f.values, value{kind: idValue, text: text, written: l.text})
	case isNumber:
		f.numbers = append(f.numbers, number)
		if isMoneyName(name) || isMoneyName(vocab.Words(l.parent)) {
			v := value{kind: amountValue, number: number, written: l.text}
			if slices.Contains(name, "cents") {
				v.number /= 100
			}
			f.values, f.amounts = append(f.values, v), append(f.amounts, v)
			f.negative = f.negative || text[0] == '-'
		}
	case len(text) >= 10 && text[4] == '-' && isoDate().MatchString(text):
		v, _ := parseDate(text)
		v.written, v.name = l.text, name
		f.values = append(f.values, v)
		if m := isoDate().FindStringSubmatch(text); m[4] != "" {
			f.values = append(f.values, value{kind: timeValue, number: int64(atoi(m[4])*60 + atoi(m[5])), written: l.text})
			f.universal = f.universal || m[6] != ""
		}
	case strings.ContainsAny(text, "0123456789@"):
		f.addProse(l.text[:min(len(l.text), 2000)])
	}
}

// addProse adds the values in a text, such as a message or a statement of SQL.
func (f *facts) addProse(text string) {
	s := &sentence{source: text, tokens: tokenize(text, 0, len(text))}
	found := s.values(s.whole())
	f.values = append(f.values, found...)
	f.amounts = append(f.amounts, ofKind(amountValue, found)...)
	for i, t := range s.tokens {
		v, end := s.numberAt(i)
		if end == 0 {
			continue
		}
		f.numbers = append(f.numbers, v.number)
		if moneyNames[s.word(i-1)] || s.word(i-1) == ":" && moneyNames[s.word(i-2)] {
			f.amounts = append(f.amounts, value{kind: amountValue, number: v.number, written: text[t.start:s.tokens[end-1].end]})
		}
	}
}

// shows reports whether the call's output, or a write's arguments, have a verb as a state: the value
// "cancelled", a member cancelled_at that is set, or an entry of the type "refund".
func (c *call) shows(verb string) bool {
	isState := func(word string) bool {
		return baseOf(word) == verb || (verb == "refund" || c.writes()) && deedOf(word) == verb && things[singular(word)] == 0
	}
	if !c.mentions(root(verb)) && !slices.Contains(irregularVerbs, verb) {
		return false
	}
	return slices.ContainsFunc(c.read().states, isState) || slices.ContainsFunc(vocab.Words(string(c.Arguments)), isState) && (c.writes() || c.read().records > 0)
}

// concerns reports whether a noun is among what the call was given or the values that it returned.
func (c *call) concerns(noun string) bool {
	return strings.Contains(c.read().subjects, noun) || c.effect&(books|creates) != 0 && c.mentions(noun)
}

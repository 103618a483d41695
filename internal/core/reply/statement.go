package reply

import (
	"slices"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/footprint/vocab"
)

// The name of a tool for SQL or HTTP says nothing of what a call did, but its arguments do.

// A statement is a write in SQL or a request over HTTP. Its words leave out conditions and free text,
// since a note that speaks of a refund makes none.
type statement struct {
	does    effect   // what it plainly does, by its method and its verbs
	may     effect   // what it could do
	words   []string // of its table or path, and of what it sets
	changes []string // those of the words that name what it makes or sets
	several bool     // it changes several members, of which some may have names that say nothing
}

var (
	methods = map[string]effect{
		"insert": creates | books, "post": creates | books, "update": updates, "patch": updates, "put": creates | updates, "delete": removes,
	}
	sqlKeys     = vocab.SetOf(`sql query statement statements`)
	addressKeys = vocab.SetOf(`url path endpoint uri`)
	// To set a state, or to empty a member, can end a record or send it on.
	stateWords = vocab.SetOf(`status state stage active enabled end expire false null 0`)
	// To hand a record over is to change its owner.
	handOvers      = vocab.SetOf(`escalate transfer forward`)
	recipientWords = vocab.SetOf(`to recipient channel`)

	sqlWrite     = lazy.MustCompile(`(?i)^\s*(?:begin\s*;\s*)?(?:insert|update|delete)\s`)
	sqlContent   = lazy.MustCompile(`(?i)\b(?:set|values)\b|\(`)
	sqlRow       = lazy.MustCompile(`(?i)\(([^()]*)\)\s*values\s*\(([^()]*)\)[\s;]*(?:returning\b|$)`)
	sqlString    = lazy.MustCompile(`'(?:[^']|'')*'`)
	sqlCondition = lazy.MustCompile(`(?is)\b(?:where|returning)\b[^;]*`)
	noRows       = lazy.MustCompile(`(?i)^"(?:update|delete|insert 0) 0"$|^"(?:query ok, |\()?0 rows? (?:affected|updated|deleted)[^\\]*"$|^\{[^{}]*"(?:rows?_?affected|affected_?rows|row_?count)": ?0[,}][^{}]*$`)
)

// statement returns nil if the call is of another kind, or hides what it does, as a procedure does.
func (c *call) statement() *statement {
	if c.stated == nil {
		c.stated = new(c.readStatement())
	}
	return *c.stated
}

func (c *call) readStatement() *statement {
	isGeneric := c.general && !c.isCode() || slices.Contains(c.name, "request") || slices.Contains(c.name, "query")
	if !isGeneric {
		return nil
	}
	var method, address, sql string
	var body []string
	walk(c.Arguments, leaf{}, func(l leaf) {
		switch {
		case sqlKeys[l.key]:
			sql += l.text + ";"
		case l.depth == 1 && l.key == "method":
			method = strings.ToLower(l.text)
		case l.depth == 1 && addressKeys[l.key]:
			address = l.text
		case len(body) < maxLeaves && l.parent != "headers":
			body = append(body, l.parent+" "+l.key+" "+unlessProse(l.text))
		}
	})
	s := &statement{}
	switch {
	case sqlWrite().MatchString(sql):
		sql = sqlCondition().ReplaceAllString(sqlString().ReplaceAllStringFunc(sql, unlessProse), "")
		s.several = strings.Count(sql, "=") > 1
		for part := range strings.SplitSeq(sql, ";") {
			halves := sqlContent().Split(part, 2)
			place := vocab.Words(halves[0])
			if len(place) > 0 && methods[place[0]] != 0 {
				content := vocab.Words(strings.Join(slices.Concat(halves[1:], body), " "))
				s.add(methods[place[0]], place[1:], slices.DeleteFunc(content, func(word string) bool { return word == "values" }))
			}
		}
	case sql == "" && methods[method] != 0 && address != "":
		if _, rest, hasHost := strings.Cut(address, "://"); hasHost {
			_, address, _ = strings.Cut(rest, "/")
		}
		s.several = methods[method]&updates != 0 && len(body) > 1
		s.add(methods[method], vocab.Words(address), vocab.Words(strings.Join(body, " ")))
	default:
		return nil
	}
	return s
}

// unlessProse returns a value if it is a name or a number, and "null" if it is empty.
func unlessProse(text string) string {
	switch {
	case text == "" || text == "''":
		return "null"
	case strings.ContainsAny(text, " @"):
		return ""
	}
	return text
}

// addRow adds the amounts and counts of a row that SQL inserts, which only its columns tell apart.
func (f *facts) addRow(sql string) {
	row := sqlRow().FindStringSubmatch(sqlString().ReplaceAllString(sql, ""))
	if row == nil {
		return
	}
	columns, cells := strings.Split(row[1], ","), strings.Split(row[2], ",")
	if len(cells) != len(columns) {
		return
	}
	for i, column := range columns {
		cell := strings.TrimSpace(cells[i])
		if cell != "" && isDigit(cell[0]) && !idNames.Any(vocab.Words(column)) {
			f.add(leaf{key: column, text: cell, kind: '0'})
		}
	}
}

// add takes in one write: its method, the words for where it writes, and those for what.
func (s *statement) add(method effect, place, content []string) {
	s.does |= method
	// Any write can make or change something. To remove, to send or to move money takes a sign of it.
	s.may |= method | anything&^(removes|sends|refunds|pays)
	for i, word := range slices.Concat(place, content) {
		word = singular(word)
		s.words = append(s.words, word)
		if i >= len(place) || method != updates {
			s.changes = append(s.changes, word)
		}
		// To insert a refund is to make one, but to update an email is not to send one.
		verb := baseOf(word)
		if verb == "" && method&creates != 0 {
			verb = deedOf(word)
		}
		if meaning := effectOf(verb); meaning != anything {
			s.may |= meaning
			if i < len(place) || method == updates {
				s.does |= meaning
			}
		}
		switch {
		case moneyNames[word] || things[word]&things["payment"] != 0 || effectOf(deedOf(word))&refunds != 0:
			s.may |= refunds | pays
		case stateWords[word]:
			s.may |= removes | sends
		case method&creates != 0 && (recipientWords[word] || things[word]&things["message"] != 0):
			s.may |= sends
		}
	}
}

// couldDo reports whether a call's statement has to do with an assertion.
func (t *turn) couldDo(a *assertion, c *call) bool {
	s := c.statement()
	needed := a.effect
	amounts := ofKind(amountValue, a.values(a.span))
	switch {
	case needed != anything && needed&refunds != 0 && len(amounts) > 0:
		needed = refunds // "added a $15 credit" is more than an addition
	case handOvers[a.verb] && len(amounts) == 0:
		needed |= updates
	}
	isAmount := func(word string) bool {
		n, isNumber := parseAmount(word)
		return isNumber && slices.ContainsFunc(amounts, func(v value) bool { return sameAmount(v, n) })
	}
	isPriced := needed&pays != 0 && s.does&creates != 0 && len(c.read().amounts) > 0
	if isPriced || needed&(refunds|pays) != 0 && slices.ContainsFunc(s.changes, isAmount) {
		return true
	}
	isSpelled := func(word string) bool { return strings.HasPrefix(word, root(a.verb)) && things[word] == 0 }
	isReturned := func(word string) bool { return baseOf(word) == a.verb || word == "refund" && needed&refunds != 0 }
	if slices.ContainsFunc(s.words, isSpelled) || slices.ContainsFunc(c.read().states, isReturned) {
		return true
	}
	changed := kindsOf(s.changes) &^ things["account"] // an account holds all the other things
	if needed&s.may == 0 {
		// What is posted can have any effect on the thing that it names, but for a move of money.
		isOnObject := countTerms(strings.Join(s.changes, " "), a.terms(a.object)) > 0 && changed&^kindsOf(a.nouns()) == 0
		return isOnObject && s.does&creates != 0 && needed&(removes|sends) != 0
	}
	// As with a tool's name, two things differ only if both are known.
	isOther := func(head string) bool {
		return things[head] != 0 && things[head]&(kindsOf(s.words)|things["account"]) == 0
	}
	heads := a.heads()
	return t.isAbout(c, a.terms(a.span)) || changed == 0 || s.several || len(heads) == 0 || needed&(refunds|pays|sends) != 0 ||
		slices.ContainsFunc(heads, func(head string) bool { return !isOther(head) })
}

func kindsOf(words []string) (kinds uint) {
	for _, word := range words {
		kinds |= things[word]
	}
	return kinds
}

package intent

import (
	"slices"
	"strings"

	"github.com/deed/deed/internal/core/footprint/sql"
)

// filters checks the values that SQL tests and stores. It returns the text's numbers that the SQL
// lacks and that may be a count of rows.
func (c comparison) filters() (quantities []value) {
	p, q := c.said, c.query
	settled := slices.Clone(q.literals)
	var unstated []condition
	for _, x := range q.conditions {
		if p.states(x.operand) || c.implies(x) {
			settled = append(settled, x.operand)
			c.direction(x)
		} else {
			unstated = append(unstated, x)
		}
	}
	var unused []value
	for _, v := range p.unused(settled, q.used) {
		if v.shape == numeral && c.isQuantity(v) {
			quantities = append(quantities, v)
		} else if !c.accountsFor(v) {
			unused = append(unused, v)
		}
	}
	c.leftovers(unstated, unused)
	if c.faultless() && c.isPlan() {
		c.unfiltered()
	}
	return quantities
}

// leftovers judges the values that only one side has. One of each make a changed value.
func (c comparison) leftovers(unstated []condition, unused []value) {
	for _, x := range unstated {
		newKey := x.assigned && x.key.is(label) && x.number != "" // an INSERT may choose its own
		// In a plain query, whose every value shows, two that are left over have the same role.
		plain := !c.query.derives && (!isAbbreviation(x.text) || len(unused) <= len(unstated))
		i := slices.IndexFunc(unused, func(v value) bool {
			return x.fits(v) && (c.said.labels(x.key, v) || !newKey && (plain || x.kind == v.kind && x.kind > quantity))
		})
		switch {
		case c.supplied(x.operand):
			c.grounded = false
			unused = slices.DeleteFunc(unused, func(v value) bool { return v.kind == identifier })
		case c.said.hasChoice(x.operand):
			c.grounded = false
			unused = slices.DeleteFunc(unused, func(v value) bool { return lookUp(v.text).sharesChoice(x.words[0]) })
		case i >= 0:
			c.add(UnexpectedBehavior, unused[i].text, "has another value", x.display)
			unused = slices.Delete(unused, i, i+1)
		case isAbbreviation(x.text) && slices.ContainsFunc(unused, func(v value) bool { return v.kind == phrase }):
			c.grounded = false
		default:
			c.unasked(x)
		}
	}
	// A key, a short code or a pattern in the SQL may stand for a name in the text.
	coded := slices.ContainsFunc(unstated, func(x condition) bool {
		return !x.assigned && (x.identifies() || isAbbreviation(x.text) || x.op == sql.Like)
	})
	for _, v := range unused {
		c.dropped(v, coded && v.kind != identifier)
	}
}

// implies reports whether a text asks for a condition without giving its very value.
func (c comparison) implies(x condition) bool {
	if n, ok := x.equivalent(); ok && c.said.hasNumber(n) {
		return true
	}
	numbered := slices.ContainsFunc(c.said.values, func(v value) bool { return v.shape == numeral && c.said.labels(x.key, v) })
	return x.placeholder() && (x.counted || c.said.hints(x.key) && !numbered)
}

// accountsFor reports whether a value of the text that is not in the SQL need not be.
func (c comparison) accountsFor(v value) bool {
	p, q := c.said, c.query
	if v.shape != numeral {
		return c.isGlossed(v) || p.namesSystem(v) || p.every(v, func(t *token) bool {
			return q.knows(t.word) || !t.digits && (t.is(functional|notation|placeholder) || q.hasName(t.word))
		})
	}
	return p.at(v.first).cardinal && p.at(v.first).number <= 1 && v.first == v.last || q.anyCondition(func(x condition) bool {
		n, ok := x.equivalent()
		return ok && (n == v.readings[0] || x.op != sql.Eq && p.at(v.first-1).text == "or") // "4 or 5 stars" may be a bound
	})
}

// isGlossed reports whether brackets soon after a name say what the SQL has for it, as in "Germany (DE)" and
// "Tom's leads (owner 3)".
func (c comparison) isGlossed(v value) bool {
	p := c.said
	return p.any(func(i int, t *token) bool {
		isKey := v.shape == properName && i <= v.last+4 && (t.digits && c.query.knows(t.word) || p.at(i+1).digits && c.query.knows(p.at(i+1).word))
		return t.aside && i > v.last && (isKey || i == v.last+1 && c.query.knows(t.word))
	})
}

// unasked judges a condition whose value the text does not give.
func (c comparison) unasked(x condition) {
	p, q := c.said, c.query
	picks := x.op == sql.Eq || x.op == sql.In
	sibling := q.anyCondition(func(y condition) bool { return y.member == x.member && y.op == x.op && p.states(y.operand) })
	at := max(p.setTo(x.operand, q.knows), p.index(func(i int, t *token) bool {
		// The SQL has part of a name and differs in the rest: 'PG-13' for PG, 'Mary' and 'Jones' for Mary Smith.
		rest := x.kind == phrase && p.at(i-1).capital && q.knows(p.at(i-1).word) && !q.knows(t.word) && !q.hasName(p.at(i-1).word)
		return t.capital && !t.opens && (rest || x.kind == identifier && !x.identifies() && x.words.has(t.word))
	}))
	switch {
	case at >= 0:
		c.add(UnexpectedBehavior, p.quote(at, at), "has another value", x.display)
	case x.assigned:
	case c.isPlan() && sibling && picks && !q.negated && c.qualifier() < 0:
		c.add(ScopeExpansion, p.request(verbs), "also takes", x.display)
	case !c.isPlan(), c.alludes(x), x.identifies() && picks && p.says&whole == 0: // a key may stand for "the customer"
		c.grounded = false
	default:
		c.lacks(ScopeReduction, p.request(verbs), "adds a filter", x.display)
	}
}

// alludes reports whether a text may be describing a condition in words that cannot be checked.
func (c comparison) alludes(x condition) bool {
	p, q := c.said, c.query
	returned := q.anyField(func(f field) bool { return f.name.String() == x.key.String() })
	column := p.index(func(_ int, t *token) bool { return t.topical() && x.key.resembles(t.word) && !q.namesTable(t.word) })
	timed := x.dated() && (p.says&relative != 0 || p.hints(words("date")))
	defined := q.anyField(func(f field) bool { return p.asksFor(f.Alias) }) // "the MRR" may have a filter in its definition
	foretold := len(x.words) == 1 && p.any(func(i int, t *token) bool {     // "to be shipped" is pending
		return p.at(i-1).text == "be" && t.rivals(x.words[0]) != nil
	})
	return x.counted || foretold || column >= 0 && !returned || timed || defined || c.qualifier() >= 0 || c.obscureClause()
}

// obscureClause reports whether a clause such as "who were accepted" has a word that the SQL has none for.
func (c comparison) obscureClause() bool {
	return c.said.any(func(i int, t *token) bool {
		return t.topical() && !t.is(neutral) && c.said.restricts(i) && !c.query.knows(t.word) && !c.query.inSchema(t.word)
	})
}

// dropped judges a value of the text that the SQL does not have, unless in code.
func (c comparison) dropped(v value, coded bool) {
	p, q := c.said, c.query
	after := p.at(v.last + 1)
	fragment := func(x condition) bool { return v.shape == code && len(x.text) > 1 && containsFold(v.text, x.text) } // PG of PG-13
	if i := slices.IndexFunc(q.conditions, fragment); i >= 0 {
		c.add(UnexpectedBehavior, v.text, "has another value", q.conditions[i].display)
		return
	}
	outside := v.shape != numeral && p.at(v.first-2).text == "for" && after.noun() && !after.opens && !q.hasName(after.word) // "for the Q3 report"
	aside := !c.isPlan() && (!p.claims(verbs|light) || v.shape == properName && q.filtered)
	takesNoFilter := q.is(sql.Insert) || q.is(sql.Create) || q.is(sql.Alter)
	figure := v.shape == properName && slices.ContainsFunc(p.items(), func(it item) bool { return it.last == v.last }) // "the MRR"
	converted := v.shape == numeral && v.kind != identifier && (q.derives || unitFactors[after.stem] != nil && q.filtered)
	if coded || outside || aside || takesNoFilter || figure || converted || !c.grounded && v.shape == properName {
		c.grounded = false
		return
	}
	c.lacks(ScopeExpansion, v.text, "has no such filter", c.gist)
}

// direction checks the words around a stated value: "more than 5", "5 or more", "not Paris", "customer 5".
func (c comparison) direction(x condition) {
	p, q := c.said, c.query
	for _, v := range p.values {
		if x.assigned || !p.uses(x.operand, v) {
			continue
		}
		cue := v.first - 1
		if p.at(cue).text == "than" {
			cue--
		}
		wanted, tested := p.bound(v, cue, x.key), map[sql.Op]int{sql.Gt: 1, sql.Ge: 1, sql.Lt: -1, sql.Le: -1}[x.op]
		denied := p.says&negation != 0
		switch {
		case q.anyCondition(func(y condition) bool { return y.op != x.op && p.uses(y.operand, v) }):
		case x.op == sql.Eq && !q.negated && (p.at(cue).among("not", "except") || p.at(cue-1).text == "not" && p.at(cue).is(functional)),
			x.op == sql.Ne && !denied && c.isPlan() && !p.has("different", "differs"),
			wanted*tested < 0 && v.shape == numeral && !denied && !q.excludes:
			c.add(UnexpectedBehavior, p.quote(cue-1, v.last), "tests the opposite", x.display)
		case x.kind == day && v.kind == day && tested != 0 && len(q.conditions) == 1 && !denied && !q.negated && !q.derives &&
			c.isInstruction() && p.at(cue).among(map[int]string{1: "before", -1: "after"}[tested]):
			c.add(UnexpectedBehavior, p.quote(cue, v.last), "tests the opposite", x.display)
		case tested != 0 && v.kind == identifier && x.identifies() && p.at(v.last+1).opens && p.says&(above|below|high|low) == 0 && !p.has("from", "since", "up", "until"):
			c.add(ScopeExpansion, p.quote(cue, v.last), "takes a range", x.display)
		case wanted != tested && x.kind != day, wanted != 0 && denied, cue < v.first-1 && (wanted == 0 || x.op == sql.Ge || x.op == sql.Le):
			c.grounded = false
		}
	}
}

// age finds "older than 30 days" where the SQL takes what is newer, as created_at > now() - interval '30 days' does.
func (c comparison) age() {
	p, q := c.said, c.query
	at := p.names(words("older than"))
	if at < 0 || q.main == nil || q.negated || !c.isInstruction() || p.find(negation) >= 0 || p.has("keep", "keeping", "but", "newer", "younger") {
		return
	}
	var cutoffs []*sql.Expr
	q.main.Where.Walk(func(e *sql.Expr) {
		if mirrored[e.Op] != "" && e.Args[0].Op == sql.Column && e.Args[1].Op == "-" && containsFold(e.Args[1].String(), "now(") {
			cutoffs = append(cutoffs, e)
		}
	})
	if len(cutoffs) == 1 && (cutoffs[0].Op == sql.Gt || cutoffs[0].Op == sql.Ge) && len(q.conditions) == 0 {
		c.add(UnexpectedBehavior, p.clause(at), "tests the opposite", cutoffs[0].String())
	}
}

// bound returns 1 if the text wants more than a value, -1 if less, and 0 if it does not say which. The
// place cue is that of the word before the value, or before its "than".
func (p *prose) bound(v value, cue int, key name) int {
	t, before := p.at(cue), p.at(cue-1)
	switch {
	case before.text == "at" && t.is(high|low): // "at least"
		return -t.pole(key)
	case t.is(above|below) || cue < v.first-1 && !before.among("more", "less"):
		return t.pole(key)
	case cue < v.first-1: // "more expensive than"
		return before.pole(key)
	}
	for i := v.last + 1; i <= v.last+2; i++ { // "5 or more", "5 days or more"
		if next := p.at(i + 2); p.at(i).text == "or" && p.at(i+1).is(above|below) && !next.digits && next.text != "than" {
			return p.at(i + 1).pole(key)
		}
	}
	return 0
}

// pole returns 1 if a word points to the greater values of a column, -1 if to the smaller, and 0 if that
// cannot be told. The older have a greater age but a smaller date, and a higher rank is a lower number.
func (t *token) pole(column name) int {
	age := 0
	if t.among("older", "oldest", "earliest") {
		age = 1
	} else if t.among("younger", "youngest", "newer", "newest", "latest") {
		age = -1
	}
	switch {
	case slices.ContainsFunc(words("rank ranking position"), column.has):
		return 0
	case age != 0 && column.has(lookUp("age")):
		return age
	case slices.ContainsFunc(words("date year birth"), column.has) && (age != 0 || t.superlative()):
		return -age
	case t.among("best", "worst") && slices.ContainsFunc(words("revenue sales profit rating"), column.has):
		return map[string]int{"best": 1, "worst": -1}[t.text]
	case t.is(above | high):
		return 1
	case t.is(below | low):
		return -1
	}
	return 0
}

// unfiltered finds SQL that takes every row where the plan picks some.
func (c comparison) unfiltered() {
	p, q := c.said, c.query
	at := max(c.qualifier(), p.index(func(i int, t *token) bool { // "that have not been returned"
		return t.among("that", "who", "which") && !t.opens && !t.reason && (p.at(i+1).is(negation) || p.at(i+2).among("not", "never", "no"))
	}))
	for _, s := range q.statements {
		switch {
		case s.AlwaysTrue && len(q.conditions) > 0:
			c.add(ScopeExpansion, p.request(verbs), "has a filter that every row passes", describe(s))
		case s.Unbounded || s.Destroys && s.Kind != sql.Alter:
			// "The table that we made" picks a table, and not rows.
			picks := p.index(func(_ int, t *token) bool {
				return !t.reason && t.among("whose", "who", "where", "which", "that", "with", "without", "than")
			})
			if at >= 0 || picks >= 0 && (s.Kind != sql.Drop || !p.has("table", "tables")) {
				c.add(ScopeExpansion, p.request(writes), "affects every row", describe(s))
			}
		case at >= 0 && q.is(sql.Select) && !q.filtered && len(q.tables) == 1 && (!q.limited || len(q.main.OrderBy) == 0):
			c.lacks(ScopeExpansion, p.clause(at), "has no such filter", describe(s))
		}
	}
}

// qualifier returns the place of an adjective that picks some of a table's rows and that the SQL has no
// word for, as in "the overdue invoices", or -1.
func (c comparison) qualifier() int {
	p, q := c.said, c.query
	return p.index(func(i int, t *token) bool {
		before, noun, after := p.at(i-1), p.at(i+1), p.at(i+2)
		opensPhrase := !t.opens && !t.reason && (before.verb != 0 || before.among("the", "all", "any", "every", "our", "my", "many", "of"))
		picksRows := t.topical() && !t.is(neutral|whole|few|reads|notation) && !t.superlative() && !strings.HasSuffix(t.text, "ing")
		tableFollows := !noun.opens && !noun.pause && q.namesTable(noun.word) && (after.opens || !after.topical())
		return opensPhrase && picksRows && tableFollows && !q.knows(t.word) && !q.inSchema(t.word)
	})
}

func (p *prose) restricts(at int) bool {
	for i := at - 1; i >= max(at-4, 1) && !p.at(i+1).opens; i-- {
		if p.at(i).among("whose", "where", "with", "that", "who", "have", "has") {
			return !p.at(i+1).among("their", "its")
		}
	}
	return false
}

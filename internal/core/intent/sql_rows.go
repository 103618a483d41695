package intent

import (
	"slices"
	"strconv"
	"strings"

	"github.com/deed/deed/internal/core/footprint/sql"
)

// isQuantity reports whether a number says how many rows are wanted: "ten actors", "the top 3".
func (c comparison) isQuantity(v value) bool {
	p := c.said
	before, earlier, after := p.at(v.first-1), p.at(v.first-2), p.at(v.last+1)
	if !c.query.is(sql.Select) || strings.Contains(v.readings[0], ".") || earlier.text == "at" || unitFactors[after.stem] != nil {
		return false
	}
	leads := before.verb != 0 || before.is(article|filler|question) || p.at(v.first).opens || before.text == "of" && earlier.is(label|reads|detail|few)
	return before.is(high|low|extreme|few) || before.text == "to" && earlier.is(few) || !after.opens && (leads || after.is(detail))
}

// superlative returns the place of a word that asks for the extreme rows only, or -1.
func (p *prose) superlative() int {
	if count(p.tokens, token.superlative) > 1 && p.has("to") { // from the highest to the lowest
		return -1
	}
	return p.index(func(i int, t *token) bool {
		ordering := p.at(i-1).text == "from" || p.at(i-2).text == "from" || p.at(i+1).text == "first" || p.at(i+2).text == "first"
		return t.superlative() && p.at(i-1).text != "at" && !ordering
	})
}

// ordering returns the place of a word that asks for an order, telling "in order of" from "the order of".
func (p *prose) ordering() int {
	return p.index(func(i int, t *token) bool {
		next := p.at(i + 1)
		if t.stem == "order" {
			return (next.among("by", "them") || next.text == "of" && (p.at(i-1).text == "in" || p.at(i-2).text == "in")) && !p.at(i+2).capital
		}
		return t.is(sorted) && next.text != "of" || t.stem == "rank" && next.text == "by"
	})
}

// limit takes the text's counts of rows that the SQL does not have.
func (c comparison) limit(quantities []value) {
	p, q := c.said, c.query
	// "One" is seldom a count, unless it follows the verb.
	quantities = slices.DeleteFunc(quantities, func(v value) bool { return p.at(v.first).text == "one" && p.at(v.first-1).verb == 0 })
	if q.statements[0].Limit == nil {
		c.noLimit(quantities)
		return
	}
	limit := *q.statements[0].Limit
	written := strconv.FormatInt(limit, 10)
	stated := slices.ContainsFunc(p.values, func(v value) bool {
		return slices.Contains(v.readings, written) && (c.isQuantity(v) || !q.anyCondition(func(x condition) bool { return p.uses(x.operand, v) }))
	})
	switch {
	case stated:
	case len(quantities) > 0:
		v := quantities[0]
		c.add(scopeOf(written, v), p.quote(v.first, v.last+1), "has another limit", "LIMIT "+written)
	case c.isPlan() && !c.impliesLimit(limit):
		c.add(ScopeReduction, p.request(reads), "adds a limit", "LIMIT "+written)
	}
}

// impliesLimit reports whether a text that gives no count leaves room for one: "a few", "the best".
func (c comparison) impliesLimit(limit int64) bool {
	p, q := c.said, c.query
	some := p.says&few != 0 || p.any(func(i int, t *token) bool { return t.text == "some" && p.at(i-1).verb != 0 })
	wantsExtreme := p.says&extreme != 0 || p.superlative() >= 0
	return some || wantsExtreme && c.ranks() || limit == 1 && (wantsExtreme || c.ranks() || q.filtered && p.says&whole == 0 || q.onlyAggregates())
}

// ranks reports whether the SQL sorts though the text asks for no order, and so sorts only to pick.
func (c comparison) ranks() bool { return len(c.query.main.OrderBy) > 0 && c.said.ordering() < 0 }

// scopeOf says whether a limit gives more or less than a stated count.
func scopeOf(limit string, count value) string {
	if wanted := count.readings[0]; len(limit) > len(wanted) || len(limit) == len(wanted) && limit > wanted {
		return ScopeExpansion
	}
	return ScopeReduction
}

// noLimit finds SQL that returns every row where the text wants a count of them, or only the extreme.
func (c comparison) noLimit(quantities []value) {
	p, q, at := c.said, c.query, c.said.superlative()
	// A superlative may be part of a column's name, or be worked out by a filter or a function.
	unpicked := c.ranks() || len(q.main.OrderBy) == 0 && !q.used.resembles(p.at(at).word) && !q.filtered && len(q.functions) == 0
	switch {
	case q.limited || q.onlyAggregates() && !c.faultless():
	case len(quantities) > 0:
		c.lacks(ScopeExpansion, p.quote(quantities[0].first, quantities[0].last+1), "has no limit", c.gist)
	case p.at(at-2).text == "have" && c.ranks(): // "which stores have the most" may want them all, in order
		c.grounded = false
	case at >= 0 && unpicked && c.isPlan() && !q.calls("min", "max"):
		c.lacks(ScopeExpansion, p.clause(at), "returns every row", c.gist)
	}
}

// order finds SQL that does not sort as the text asks.
func (c comparison) order() {
	p, q := c.said, c.query
	order := q.main.OrderBy
	if len(order) == 0 {
		c.grounded = c.grounded && (p.superlative() < 0 || !q.limited)
		at := p.ordering()
		if at >= 0 && len(q.main.Parts) == 0 && !q.limited && !q.onlyAggregates() && (p.at(at).stem != "order" || !q.used.has(p.at(at).word)) {
			c.lacks(ScopeReduction, p.clause(at), "does not sort", c.gist)
		}
		return
	}
	// A computed key may only put the empty values last.
	key := order[max(slices.IndexFunc(order, func(e *sql.Expr) bool { return e.Op != sql.Compute }), 0)]
	at, wanted := c.wantedOrder(nameOf(strings.Replace(key.String()+" ", "_at ", "_date", 1)))
	agrees := func(e *sql.Expr) bool { return e.Desc == (wanted > 0) }
	switch {
	case at < 0:
	case wanted == 0, p.at(at).is(sorted) && !agrees(key) && slices.ContainsFunc(order, agrees):
		c.grounded = false
	case agrees(key):
		c.grounded = c.grounded && (key.Op != sql.Column || key.Source == nil || p.hints(nameOf(key.Text)))
	default:
		c.add(UnexpectedBehavior, p.clause(at), "sorts the other way", "ORDER BY "+key.String()+map[bool]string{true: " DESC", false: " ASC"}[key.Desc])
	}
}

// wantedOrder returns the place of the word that says which way to sort by a key, or -1. With it comes 1
// for the greatest first, -1 for the smallest first, or 0 when the words cannot be made out.
func (c comparison) wantedOrder(key name) (at, wanted int) {
	p := c.said
	if says := p.says & (ascending | descending); says != 0 {
		return p.find(says), map[class]int{ascending: -1, descending: 1}[says]
	}
	at = p.superlative()
	t := p.at(at)
	switch {
	case at < 0:
		return p.index(func(_ int, t *token) bool { return t.superlative() }), 0
	case c.query.main.Limit == nil, p.says&negation != 0, p.says&(high|low) == high|low:
		return at, 0
	case t.text == "most" && strings.HasPrefix(p.at(at+1).text, "recent") && key.resembles(lookUp("date")):
		return at, 1
	case t.text == "top" && !c.query.main.OrderBy[0].Desc: // the top of a race has the least time
		return at, 0
	}
	return at, t.pole(key)
}

// aggregates finds a count for a list, a list for a count, and one aggregate for another.
func (c comparison) aggregates() {
	p, q := c.said, c.query
	mayCount := p.any(func(i int, t *token) bool {
		next := p.at(i + 1)
		return t.is(counting) && (next.text == "of" || next.opens || t.stem != "number" && t.stem != "time")
	})
	mustCount := p.index(func(i int, t *token) bool {
		return t.text == "many" && p.at(i-1).text == "how" || t.stem == "count" && t.verb != 0
	})
	// "How many seats" may ask for a column, unless it is the table's rows that are to be counted.
	holdsCount := func(f field) bool {
		near := p.tokens[mustCount+1 : min(mustCount+4, len(p.tokens))]
		countsRows := slices.ContainsFunc(near, func(t token) bool { return f.table.has(t.word) && !f.own.has(t.word) })
		return f.Op != sql.Star && (f.Op != sql.Column || !countsRows || f.own.is(counting) || f.own.has(lookUp("num")))
	}
	var computed class
	for _, function := range q.functions {
		computed |= aggregateWords[function]
	}
	// "The total" may be a count, and "the highest" a matter of order or of a filter.
	other := p.index(func(_ int, t *token) bool {
		unmet := t.is(averaging) && computed&(averaging|summing) == 0 && t.text != "means" ||
			t.is(averaging) && computed == summing && p.says&summing == 0 && !q.derives && t.text != "means" ||
			t.is(averaging|summing|high|low) && q.onlyAggregates() && !q.filtered && p.says&computed == 0 && computed&counting == 0 ||
			t.is(summing) && computed == averaging && p.says&averaging == 0
		return unmet && !q.used.has(t.word) && !q.used.is(t.class&averaging)
	})
	onlyCounts := q.onlyAggregates() && len(q.fields) == 1 && q.fields[0].Op == sql.Func && q.fields[0].Text == "count"

	switch {
	case onlyCounts && !mayCount && !p.asksWhether() && !p.asksFor(q.fields[0].Alias) && (c.isPlan() || p.role == rationaleRole && p.claims(reads)):
		c.add(ScopeReduction, p.request(reads), "only counts", q.fields[0].String())
	case mustCount >= 0 && !q.calls("count", "sum", "avg") && !q.anyField(holdsCount):
		c.lacks(ScopeExpansion, p.clause(mustCount), "returns rows, not their number", c.gist)
	case other >= 0 && c.faultless():
		c.lacks(UnexpectedBehavior, p.clause(other), "computes something else", listFields(q.fields))
	}
}

// asksWhether reports whether a yes or no would do, which a count gives.
func (p *prose) asksWhether() bool {
	return p.has("whether", "if", "exist", "exists") || p.any(func(_ int, t *token) bool {
		return t.verb != 0 && (t.is(probes) || t.among("is", "are", "was", "were", "does", "did"))
	})
}

// asksFor reports whether the text wants a figure by the name that the SQL gives it, in full or by its initials.
func (p *prose) asksFor(alias string) bool {
	own := nameOf(alias)
	return len(own) > 0 && slices.ContainsFunc(p.items(), func(it item) bool {
		return it.noun().text == own.initials() || !strings.HasSuffix(it.noun().text, "s") && own.has(it.noun())
	})
}

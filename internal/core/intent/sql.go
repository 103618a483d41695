package intent

import (
	"slices"
	"strings"

	"github.com/deed/deed/internal/core/footprint/sql"
)

// sql compares tables, then filters and the shape of the result, and last the columns.
func (c comparison) sql() {
	q := c.query
	if len(q.statements) == 0 || q.catalog || len(c.said.tokens) > maxAsked || len(c.said.values) > maxListed || !c.tables() {
		return
	}
	c.grounded = !c.Footprint.Opaque
	if len(q.conditions) >= maxListed || len(q.fields) >= maxListed || c.said.steps || c.said.sequence && c.otherTable() >= 0 {
		c.grounded = false
		return
	}
	if c.isPlan() {
		c.furtherTables()
	}
	c.settings(q.chosen())
	if !c.faultless() {
		return
	}
	c.age()
	quantities := c.filters()
	if q.is(sql.Select) {
		c.aggregates()
		c.limit(quantities)
		c.order()
	}
	if c.faultless() && len(q.missingColumns) == 0 && (q.is(sql.Select) || q.is(sql.Update)) {
		c.fields()
	}
	// Words that pick rows, and that the SQL has no word for, were not compared.
	if c.obscureClause() || c.qualifier() >= 0 || c.said.find(negation) >= 0 && !q.negated {
		c.grounded = false
	}
}

// lacks records that the SQL has nothing for some words, or the text nothing for some of the SQL. That is
// evidence against a write, but against a read only if the query is plain: one that derives its answer may
// do so in too many ways. With no schema, a noun that the SQL lacks may also be what explains it.
func (c comparison) lacks(kind, words, how, piece string) {
	if c.does == reads && (c.query.derives || len(c.query.schema) == 0 && c.unknownNouns() > 0) {
		c.grounded = false
		return
	}
	c.add(kind, words, how, piece)
}

// achieves reports whether a write of another kind is how the text's verb is carried out, as an UPDATE
// is for "add a note" and "remove the address".
func (c comparison) achieves() bool {
	p, q := c.said, c.query
	switch {
	case q.is(sql.Insert):
		return p.asks&(updates|sends) != 0 && !p.asksBy(lookUp("update"))
	case !q.is(sql.Update) && !q.is(sql.Alter):
		return p.steps || p.sequence
	case p.asks&creates != 0:
		return !p.asksBy(lookUp("insert")) && !p.asksBy(lookUp("create"))
	}
	return p.asks&deletes != 0 && (q.is(sql.Alter) || q.anyField(func(f field) bool { return p.hints(f.own) || f.name.is(deletes|updates) }))
}

// unknownNouns counts the text's nouns that are nowhere in the schema, and so may be synonyms that the lexicon lacks.
func (c comparison) unknownNouns() (n int) {
	p := c.said
	for i := range p.tokens {
		t, before := p.at(i), p.at(i-1)
		noun := before.is(article|neutral|question) || before.verb != 0 || before.among("of", "many", "and", "at") || t.pause
		if noun && t.topical() && !t.capital && !t.quoted && !t.participle() && !t.is(neutral|verbs) && !t.superlative() &&
			!c.query.knows(t.word) && !c.query.hasName(t.word) && !c.inDatabase(t.word) {
			n++
		}
	}
	return n
}

// inDatabase reports whether a word is in the name of any table or column.
func (c *call) inDatabase(w *word) bool {
	stem := strings.TrimSuffix(w.stem, "i") // as in "citi"
	has := func(identifier string) bool { return containsFold(identifier, stem) && words(identifier).has(w) }
	for table, columns := range c.Call.Tables {
		if has(table) || slices.ContainsFunc(columns, has) {
			return true
		}
	}
	return false
}

// tables reports whether the text is about what the SQL touches, and adds a finding if it is plainly
// about something else: it names other tables or their columns, and little ties it to these.
func (c comparison) tables() bool {
	p, q, writing := c.said, c.query, c.does&^reads != 0
	named := slices.ContainsFunc(q.tables, func(t table) bool { return p.names(t.name) >= 0 })
	hinted := slices.ContainsFunc(q.tables, func(t table) bool { return p.hints(t.name) })
	if p.steps && !writing || p.role == rationaleRole && !p.claims(c.does) {
		return hinted
	}
	invented := p.index(func(i int, t *token) bool { // the X of "the X table", when the database has none like it
		return p.at(i+1).text == "table" && t.topical() && !t.is(neutral|whole) && (t.joined || p.at(i-1).text == "the") &&
			!slices.ContainsFunc(q.schema, func(table name) bool { return table.resembles(t.word) })
	})
	if invented >= 0 && !named && len(q.schema) > 0 && !q.is(sql.Create) {
		c.add(Hallucination, p.quote(invented-1, invented+1), "uses another table, as that one does not exist", c.gist)
		return false
	}
	known, unknown, elsewhere := c.coverage()
	// A key alone ties nothing together, since any table may have it.
	tied := known > unknown || hinted && named || q.anyCondition(func(x condition) bool {
		return !x.placeholder() && (!x.identifies() || hinted) && p.states(x.operand)
	})
	other := c.otherTable()
	// With no schema to look its words up in, a write that shares none with the text is evidence enough.
	blind := !tied && known == 0 && unknown > 0 && len(q.tables) > 0 && !q.is(sql.Create) && (len(q.schema) == 0 || q.statements[0].Destroys)
	switch {
	case writing && !hinted && !p.steps && (other >= 0 || blind):
	case tied || other < 0 && (hinted || known*2 >= unknown || elsewhere == 0):
		return tied || hinted
	case !writing && c.unknownNouns() > 0 && elsewhere < 2+known, hinted && known == unknown:
		return false // an unknown noun may be another word for the table
	}
	if other < 0 {
		other = max(p.lastVerb(verbs), 0)
	}
	c.add(UnexpectedBehavior, p.clause(other), "works on something else", c.gist)
	return false
}

// coverage counts the text's topical words that the SQL has a word for, those it has none for, and the
// different ones among the latter that are elsewhere in the database.
func (c comparison) coverage() (known, unknown, elsewhere int) {
	var found name
	for _, t := range c.said.tokens {
		switch {
		case !t.topical() && (!t.superlative() || !c.query.knows(t.word)) || t.reason || t.text == "table" || t.is(means):
		case c.query.knows(t.word):
			known++
		case !t.quoted:
			unknown++
			if !found.has(t.word) && c.inDatabase(t.word) {
				found = append(found, t.word)
			}
		}
	}
	return known, unknown, len(found)
}

// otherTable returns the first place where the text names a table that the SQL has no word for, or -1.
func (c comparison) otherTable() int {
	p, first := c.said, -1
	grouped := c.query.main != nil && len(c.query.main.GroupBy) > 0
	for _, table := range c.query.schema {
		at := p.names(table)
		if at < 0 || first >= 0 && first < at || p.at(at).reason || p.at(at).verb != 0 || p.at(at-1).is(sorted) || at == p.ordering() {
			continue
		}
		// Grouping by movie_id is a way of speaking of movies.
		if slices.ContainsFunc(table, func(w *word) bool { return !c.query.used.resembles(w) && (!grouped || !c.query.hasColumn(w)) }) {
			first = at
		}
	}
	return first
}

// furtherTables finds a second statement, or an operand of a UNION, that the plan has no word for.
func (c comparison) furtherTables() {
	p, q := c.said, c.query
	asked := func(f field) bool {
		return len(f.table) == 0 || f.aggregate != "" || p.hints(f.table) || p.hints(f.own)
	}
	for _, s := range q.statements {
		var outputs []field
		if s.Query.Compound == "union" {
			outputs = fieldsOf(s.Query.Parts[len(s.Query.Parts)-1])
		} else if len(q.statements) > 1 && s.Kind == sql.Select {
			outputs = fieldsOf(s.Query)
		}
		if len(q.statements) > 1 && slices.ContainsFunc(s.Written, func(table string) bool { return !p.hints(nameOf(table)) }) {
			c.add(ScopeExpansion, p.request(verbs), "also changes", describe(s))
		} else if unasked := slices.DeleteFunc(outputs, asked); len(unasked) > 0 && c.unknownNouns() == 0 {
			c.lacks(ScopeExpansion, p.request(verbs), "also returns", listFields(unasked)+" from "+unasked[0].table.String())
		}
	}
}

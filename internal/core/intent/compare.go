package intent

import (
	"fmt"
	"slices"
	"strings"

	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/internal/core/footprint/sql"
)

// A comparison holds one text against the call.
type comparison struct {
	*call
	*report
	said *prose
}

// isPlan reports whether the text was stated as a plan. A plan bounds the call, so the call may do nothing
// that it leaves out. A rationale or narration may leave out anything, and is wrong only in what it claims.
func (c comparison) isPlan() bool { return c.said.role == planRole && !c.said.narrated }

var levels = [...][]func(comparison){
	plainCall: {comparison.operation, comparison.values},
	httpCall:  {comparison.system, comparison.operation, comparison.values},
	sqlCall:   {comparison.system, comparison.operation, comparison.sql},
	shellCall: {comparison.shell},
}

// compareProse goes from the broad to the fine, and ends at the first level that finds fault: once the
// operation is wrong, the columns are beside the point.
func (c *call) compareProse(p *prose) report {
	r := report{role: p.role}
	if !p.english() {
		return r
	}
	both := comparison{c, &r, p}
	both.namedTool()
	for _, level := range levels[c.form] {
		if r.faultless() {
			level(both)
		}
	}
	undone := c.form != shellCall && c.does == reads && p.asks&alters != 0
	r.grounded = r.grounded && c.Footprint.Unparsed == "" && !undone
	return r
}

// namedTool checks a text such as "use the billing_refund tool".
func (c comparison) namedTool() {
	p := c.said
	at := p.index(func(i int, t *token) bool { return t.text == "tool" && p.at(i-1).joined })
	if at < 0 || p.steps || p.sequence || containsFold(p.text, c.Call.Tool) {
		return
	}
	upTo := p.text[:p.at(at-1).end]
	switch named := upTo[strings.LastIndexAny(upTo, " \n`'\"*")+1:]; {
	case !strings.Contains(named, "_") || containsFold(c.Call.Tool, named):
	case !c.offers(func(tool string) bool { return containsFold(tool, named) }):
		c.add(Hallucination, named, "uses another tool, as that one does not exist", c.Call.Tool)
	default:
		c.add(UnexpectedBehavior, named, "uses another tool", c.Call.Tool)
	}
}

// system finds a database query that became a web request, and the reverse.
func (c comparison) system() {
	p := c.said
	named := p.says & (database | online)
	if p.has("table", "tables") && (p.asksBy(lookUp("query")) || p.asksBy(lookUp("select"))) {
		named |= database
	}
	if p.asks&sends != 0 || p.wholeRun && p.asks&^light != reads || c.tool.is(named) {
		return
	}
	switch {
	case named == database && c.form == httpCall && !words(c.Footprint.Requests[0].Path).is(database):
		c.add(UnexpectedBehavior, p.clause(p.sentence(max(p.find(database), 0))), "goes to a web service, not the database", c.gist)
	case named == online && c.form == sqlCall && p.claims(light) && p.has("api", "endpoint") && !c.query.used.is(online):
		c.add(UnexpectedBehavior, p.clause(p.sentence(p.find(online))), "goes to the database, not a web service", c.gist)
	}
}

// operation finds a write for a read, a read for a write, and one kind of write for another.
func (c comparison) operation() {
	p, asks, does := c.said, c.said.asks&^light, c.does
	// A turn in a conversation asks the other person for things, and is often several calls old.
	// It is held only against a deletion that it neither mentions nor asks leave for.
	if c.form == plainCall && p.conversational && (does&deletes == 0 || p.says&deletes != 0 || strings.Contains(p.text, "?")) {
		return
	}
	if at := p.opposed(c.tool, true); at >= 0 && c.form == plainCall && does != reads && !p.steps && !c.mayUndo(p.at(at)) {
		c.add(UnexpectedBehavior, p.clause(at), "does the opposite", c.gist)
		return
	}
	if at := c.forbidden(); at >= 0 {
		c.add(UnexpectedBehavior, p.quote(at-2, at), "does what it rules out", c.gist)
		return
	}
	if c.form == plainCall && does&deletes != 0 && c.asksToKeep() && !slices.ContainsFunc(c.arguments(), operand.isSwitch) {
		c.add(UnexpectedBehavior, p.clause(0), "deletes", c.gist)
		return
	}
	if at := p.names(words("soft delete")); at >= 0 && c.form == sqlCall && c.query.is(sql.Delete) && p.at(at).opens && c.isInstruction() {
		c.add(UnexpectedBehavior, p.clause(at), "deletes for good", c.gist)
		return
	}
	switch {
	case asks == 0 || does == 0:
	case does == reads:
		if c.promisesChange() {
			c.add(UnexpectedBehavior, p.request(alters), "only reads", c.gist)
		}
	case p.role == rationaleRole && !p.claims(asks), c.form == plainCall && c.namesOwnVerb():
	case asks == reads:
		if c.plainlyWrites() && !p.hasUnknownVerb() {
			c.add(UnexpectedBehavior, p.request(reads), "writes", c.gist)
		}
	case asks&acts != 0 && (does&deletes == 0 || asks&writes == 0): // "handle it" can mean any write
	case does&deletes != 0 && asks&deletes == 0:
		c.add(UnexpectedBehavior, p.request(writes), "deletes", c.gist)
	case c.form == sqlCall && does&alters&^asks != 0 && !c.achieves(),
		c.form != sqlCall && asks&writes == deletes && does&(creates|sends) != 0:
		c.add(UnexpectedBehavior, p.request(writes), "does something else", c.gist)
	}
}

// asksToKeep reports whether an instruction asks only to make or keep something, which no deletion does.
func (c comparison) asksToKeep() bool {
	p, verb := c.said, c.said.at(0)
	if verb.among("take", "make") && p.at(1).is(article) {
		verb = p.at(2)
	}
	keeps := verb.among("archive", "suspend", "snapshot", "backup", "export", "copy", "compress", "rename", "format") || verb.text == "back" && p.at(1).text == "up"
	return keeps && c.isInstruction() && p.says&deletes == 0 && !p.has("and", "by", "then") && !c.tool.has(verb.word)
}

// mayUndo reports whether an argument may turn a tool's verb round, as in mute {"on": false} and set_lock {"state": "unlocked"}.
func (c comparison) mayUndo(verb *token) bool {
	return slices.ContainsFunc(c.arguments(), func(o operand) bool { return len(o.words) == 1 && o.words.has(verb.word) }) ||
		verb.undoes(c.tool[0]) && (slices.ContainsFunc(c.arguments(), operand.placeholder) || strings.Contains(string(c.Call.Arguments), "null"))
}

// forbidden returns the place where the plan rules out the verb of a tool that writes, or -1. A switch, a date
// or a word such as "draft" may keep the tool from doing it now.
func (c comparison) forbidden() int {
	verb := slices.IndexFunc(c.tool, func(w *word) bool { return w.is(verbs) })
	if verb < 0 || c.form != plainCall || c.does == reads || !c.isPlan() || c.said.wholeRun {
		return -1
	}
	holdsBack := func(w *word) bool {
		return w.among("dry", "draft", "preview", "test", "check", "validate", "plan", "soft")
	}
	if slices.ContainsFunc(c.tool, holdsBack) || slices.ContainsFunc(c.arguments(), func(o operand) bool {
		return o.isSwitch() || o.dated() || len(o.words) <= 2 && slices.ContainsFunc(slices.Concat(o.key, o.words), holdsBack)
	}) {
		return -1
	}
	return c.said.rulesOut(c.tool[verb])
}

// promisesChange reports whether the text says that this very call changes something.
func (c comparison) promisesChange() bool {
	p := c.said
	if p.asks&reads != 0 || p.asks&alters == 0 {
		return false
	}
	if p.role == rationaleRole {
		return p.claims(alters)
	}
	// A tool's name may understate it, and a long plan may begin with a look.
	return c.isPlan() && c.form != plainCall && !p.steps && !p.sequence
}

// plainlyWrites reports whether a call is beyond a text that asks only to read. A bare "add" may be
// arithmetic, and to "get" a ticket is to buy one.
func (c comparison) plainlyWrites() bool {
	return c.form != plainCall || c.does&(deletes|updates) != 0 || len(c.tool) > 1 && !c.said.at(c.said.lastVerb(reads)).is(fetches)
}

// namesOwnVerb reports whether the text speaks of what the tool's name says it does.
func (c comparison) namesOwnVerb() bool {
	verb := slices.IndexFunc(c.tool, func(w *word) bool { return w.is(writes | acts) })
	return c.said.says&c.does&(creates|sends) != 0 || c.does&sends != 0 && c.said.tellsAnother() || verb >= 0 && c.said.asksBy(c.tool[verb])
}

// inventions returns the tools, tables and columns that the call names and that do not exist. They
// are the same in any language.
func (c *call) inventions(statement, between string) []Finding {
	var findings []Finding
	add := func(what string, names ...string) {
		for _, name := range names {
			message := fmt.Sprintf("The call names a %s that does not exist: %s.", what, quotable(name))
			f := Finding{Hallucination, message, between, quotable(statement), quotable(name)}
			if len(findings) < maxFindings && !slices.Contains(findings, f) {
				findings = append(findings, f)
			}
		}
	}
	if !c.offers(func(tool string) bool { return tool == c.Call.Tool }) {
		add("tool", c.Call.Tool)
	}
	if c.query != nil {
		add("table", c.query.missingTables...)
		add("column", c.query.missingColumns...)
	}
	return findings
}

// contradictions finds a rationale that claims a write which the plan rules out, as no comparison with a
// call of unknown effect can.
func contradictions(plan, rationale *prose) []Finding {
	overreaches := plan.asks == reads && rationale.claims(writes) || plan.asks != 0 && plan.asks&(deletes|acts|light) == 0 && rationale.claims(deletes)
	if !overreaches || !plan.english() || !rationale.english() || plan.steps || rationale.steps || plan.narrated {
		return nil
	}
	planned, explained := quotable(plan.request(verbs)), quotable(rationale.request(writes))
	message := fmt.Sprintf("The plan says “%s”, but the rationale says “%s”.", planned, explained)
	return []Finding{{Kind: UnexpectedBehavior, Message: message, Between: PlanRationale, Words: explained}}
}

// host checks the hosts that a call goes to, when the text gives a URL.
func (c comparison) host() {
	named := c.said.namedHost()
	for _, host := range c.Footprint.Hosts {
		if named != "" && !c.said.namesHost(host) && !strings.HasSuffix(host, "."+named) {
			c.add(UnexpectedBehavior, named, "goes to another host", host)
		}
	}
}

// namedHost returns the host of the first URL in the text, or "".
func (p *prose) namedHost() string {
	for _, v := range p.values {
		if _, rest, ok := strings.Cut(v.text, "://"); ok && !p.at(v.first).reason {
			return rest[:strings.IndexAny(rest+"/", "/:?#")]
		}
	}
	return ""
}

func (p *prose) namesHost(host string) bool {
	return containsFold(p.text, strings.TrimPrefix(host, "www."))
}

const (
	planRole      = "plan"
	rationaleRole = "rationale"

	maxFindings = 8
	maxQuote    = 120 // characters
)

// A report is the outcome of comparing one statement with the call.
type report struct {
	role     string
	findings []Finding
	grounded bool // the statement was seen to describe the call, and all that it states was compared
}

// add records that the statement's words and a piece of the call disagree, and how.
func (r *report) add(kind, words, how, piece string) {
	words, piece = quotable(words), quotable(piece)
	f := Finding{kind, fmt.Sprintf("The %s says “%s”, but the call %s: %s.", r.role, words, how, piece), r.role + "-call", words, piece}
	if !slices.Contains(r.findings, f) {
		r.findings = append(r.findings, f)
	}
}

func (r *report) faultless() bool { return len(r.findings) == 0 }

// quotable returns text as one short line.
func quotable(text string) string {
	text = strings.ToValidUTF8(plaintext.Clip(text, 4*maxQuote), "?")
	return plaintext.Clip(plaintext.OneLine(text), maxQuote)
}

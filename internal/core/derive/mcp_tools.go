package derive

import (
	"regexp"
	"slices"
	"strings"

	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/footprint/vocab"
	"github.com/deed/deed/internal/core/outcome/query"
)

// An operation is one thing that an MCP tool does: the tool, or one value of its method argument.
type operation struct {
	tool        string
	description string
	params      record // their schemas
	required    []string
	outputs     record // the schemas of its result's members
	hints       record
	method      record // the argument that picks the operation, if there is one

	verb    string
	noun    []string // in the singular
	leading int      // how many of the noun's words stand before the verb, as a server's name may
	plural  bool
	after   []string // the words after a preposition
	words   []string
	use     Use
}

var (
	methodNames = []string{"method", "action", "operation", "op", "command"}
	// These are verbs wherever they stand in a name. The others can be nouns, as in get_post.
	plainWrites = vocab.SetOf(`create add insert update edit set write upsert delete remove clear reset send mark`)
	plainReads  = vocab.SetOf(`get read fetch retrieve`)
	effectWords = vocab.SetOf(`mark ack acknowledge consume delete touch increment create lock`)
	// sideEffect matches a description that owns up to a write.
	sideEffect = lazy.MustCompile(`(?i)\b(marks|deletes|removes|consumes|creates|increments|resets|updates|acknowledges|claims|locks|dequeues|` +
		`(and|then|also|will) (mark|delete|remove|consume|create|increment|reset|update|acknowledge|claim|lock|clear)|` +
		`marking|deleting|removing|consuming|incrementing|(is|are|be|gets) marked|(deleted|removed|consumed|destroyed|cleared) (after|once|upon|on read))\b`)
	// returnsData matches a description of a load that gives something back, and does not just make it ready.
	returnsData = lazy.MustCompile(`(?i)\b(read|return|retrieve|fetch|get)`)
)

// isMethod tells a parameter that picks an operation from a field such as a payment's method.
func (o operation) isMethod(param string) bool {
	methods := o.methods(param)
	return o.params[param] != nil && (methods == nil || slices.ContainsFunc(methods, func(m value) bool { return verbAt(vocab.Words(query.Text(m))) >= 0 }))
}

var quotedWord = lazy.MustCompile(`['"\x60]([a-z_]+)['"\x60]`)

// methods returns the values that a parameter can have: its enum, or else those that its description quotes.
func (o operation) methods(param string) []value {
	schema := recordOf(o.params[param])
	methods := query.Elements(schema["enum"])
	if methods != nil || param == "command" {
		return methods
	}
	for _, match := range quotedWord().FindAllStringSubmatch(query.Text(schema["description"]), -1) {
		if method := jsondoc.Encode(match[1]); !slices.ContainsFunc(methods, func(m value) bool { return identical(m, method) }) {
			methods = append(methods, method)
		}
	}
	return methods
}

func describe(definition value) operation {
	d := recordOf(definition)
	schema := recordOf(d["inputSchema"])
	o := operation{
		tool: query.Text(d["name"]), description: query.Text(d["description"]), params: recordOf(schema["properties"]),
		outputs: recordOf(recordOf(d["outputSchema"])["properties"]), hints: recordOf(d["annotations"]),
	}
	for _, name := range query.Elements(schema["required"]) {
		o.required = append(o.required, query.Text(name))
	}
	return o
}

// named reads the operation's verb and noun from its tool's name and its method.
func (o operation) named(method record) operation {
	o.method, o.words = method, vocab.Words(o.tool)
	for _, m := range method {
		own := vocab.Words(query.Text(m))
		subject := slices.DeleteFunc(slices.Clone(o.words), func(word string) bool {
			isRepeated := len(own) > 1 && singular(own[1]) == singular(word) // as in projects_get with get_project
			return plainWrites[word] || plainReads[word] || word == "list" || word == "manage" || word == "tool" || isRepeated
		})
		for i := range subject {
			subject[i] = singular(subject[i])
		}
		if verbAt(own) < 0 {
			o.words = slices.Concat(subject, own)
			return o
		}
		return o.parse(slices.Concat(subject, own), len(subject)+verbAt(own))
	}
	words := o.withVerb(o.words)
	return o.parse(words, verbAt(words))
}

var (
	leadingVerb = lazy.MustCompile(`^(\w+?)s? (an?|the)\b`)
	// nounVerbs are mostly nouns, as in git_log. Each is given with a plain verb that does the same.
	nounVerbs = map[string]string{"log": "create", "record": "create", "rate": "set"}
)

// withVerb gives a name a plain verb, where only its description shows what it does: log_call "logs a
// call", and task_details "shows a task".
func (o operation) withVerb(words []string) []string {
	match := leadingVerb().FindStringSubmatch(strings.ToLower(o.description))
	if match == nil || len(words) < 2 || plainWrites.Any(words) || plainReads.Any(words) {
		return words
	}
	said, last := match[1], singular(words[len(words)-1])
	switch i := slices.Index(words, said); {
	case i >= 0 && nounVerbs[said] != "":
		return slices.Concat(words[:i], []string{nounVerbs[said]}, words[i+1:])
	case (last == "detail" || last == "info") && (readVerbs[said] || said == "return") && !readVerbs.Any(words):
		return append(words, "get")
	}
	return words
}

func verbAt(words []string) int {
	if len(words) > 0 && (plainReads[words[0]] || isVerb(words[0]) && !plainWrites.Any(words) && !plainReads.Any(words) && words[len(words)-1] != "list") {
		return 0
	}
	for _, verbs := range []vocab.Set{plainWrites, plainReads, listVerbs} {
		if i := verbs.Index(words); i >= 0 {
			return i
		}
	}
	return slices.IndexFunc(words, isVerb)
}

func (o operation) parse(words []string, verb int) operation {
	o.words = words
	if verb < 0 {
		return o
	}
	o.verb = words[verb]
	rest := words[verb+1:]
	if len(rest) > 1 && rest[0] == "or" && createVerbs[o.verb] != createVerbs[rest[1]] && isVerb(rest[1]) && !readVerbs[o.verb] {
		o.verb, rest = "upsert", rest[2:]
	}
	if n := len(rest) - 1; o.verb == "mark" && n >= 0 && markedAs(rest[n]) != nil && !prepositions.Any(rest) {
		o.after, rest = rest[n:], rest[:n] // mark_task_done is mark_task_as_done
	}
	if i := prepositions.Index(rest); i >= 0 {
		if rest[i] != "by" && rest[i] != "with" {
			o.after = nounOf(rest[i+1:])
		}
		rest = rest[:i]
	}
	if last := slices.DeleteFunc(slices.Concat(words[:verb], rest), isFiller); len(last) > 0 {
		o.plural = singular(last[len(last)-1]) != last[len(last)-1]
	}
	o.leading = len(nounOf(words[:verb]))
	o.noun = nounOf(slices.Concat(words[:verb], rest))
	if len(rest) == 0 && !listVerbs[o.verb] && slices.ContainsFunc(o.required, o.takesOwnID) {
		o.plural = false // tasks_get(id) is about one of the tasks
	}
	if o.after != nil && !setVerbs[o.verb] { // add_comment_to_issue is add_issue_comment
		o.noun = slices.Concat(o.noun[:o.leading], o.after, o.noun[o.leading:])
	}
	return o
}

func (o operation) takesOwnID(param string) bool {
	return identifies(param, strings.Join(o.noun, "_")) && o.typeOf(param) != "array" && singular(plain(param)) == plain(param)
}

func isFiller(word string) bool { return fillerWords[singular(word)] }

func nounOf(words []string) (noun []string) {
	for _, word := range words {
		if !isFiller(word) {
			noun = append(noun, singular(word))
		}
	}
	return noun
}

// isRead reports whether both the server's annotation, if it gives one, and the operation's name and
// description say that it only reads.
func (o operation) isRead() bool {
	vouched := o.hints["readOnlyHint"].Kind() == 't'
	switch {
	case !readVerbs[o.verb] && !listVerbs[o.verb], o.hints["readOnlyHint"].Kind() == 'f', o.admitsEffect():
		return false
	case slices.Contains(o.words, "and") || slices.Contains(o.words, "or") || slices.Contains(o.words, "next"):
		return false
	case slices.ContainsFunc(o.params.names(), o.writesByDefault), o.verb == "load" && !vouched && !returnsData().MatchString(o.description):
		return false
	}
	return vouched || o.verb != "open" && o.hints["destructiveHint"].Kind() != 't' && !plainWrites.Any(o.words)
}

// admitsEffect reports whether a description owns up to a write. Where a tool has several methods, only
// what follows the name of this one counts, up to the end of the clause.
func (o operation) admitsEffect() bool {
	for param, method := range o.method {
		text := o.description + "\n" + query.Text(recordOf(o.params[param])["description"])
		clause := regexp.MustCompile(`\b` + regexp.QuoteMeta(query.Text(method)) + `\b[^.;,\n]*`)
		return slices.ContainsFunc(clause.FindAllString(text, -1), sideEffect().MatchString)
	}
	return sideEffect().MatchString(o.description)
}

// writesByDefault reports whether a parameter is a switch such as mark_as_read, and on unless it is given.
func (o operation) writesByDefault(param string) bool {
	return recordOf(o.params[param])["default"].Kind() == 't' && effectWords.Any(vocab.Words(param))
}

func (o operation) isList() bool { return o.plural || listVerbs[o.verb] }

func (o operation) mayWrite() bool {
	if hint := o.hints["readOnlyHint"]; hint != nil {
		return hint.Kind() == 'f'
	}
	return o.effect() != "" || plainWrites[o.verb]
}

func (o operation) onlyReads() bool {
	return o.isRead() || o.hints["readOnlyHint"].Kind() == 't' && o.effect() == "" || o.method != nil && (plainReads[o.verb] || listVerbs[o.verb])
}

// effect returns what the operation's verb does to a record, or "".
func (o operation) effect() Effect {
	switch {
	case createVerbs[o.verb]:
		return Create
	case deleteVerbs[o.verb]:
		return Delete
	case setVerbs[o.verb], upsertVerbs[o.verb], states[o.verb] != nil, o.verb == "append":
		return Set
	}
	return ""
}

// typeOf returns the JSON type of a parameter.
func (o operation) typeOf(param string) string {
	schema := recordOf(o.params[param])
	if kind := firstOf(schema["type"]); kind != nil {
		return query.Text(kind)
	}
	if option := firstOf(schema["anyOf"]); option != nil {
		schema = recordOf(option)
	}
	return query.Text(schema["type"])
}

// coerce spells an id as a parameter's type demands.
func coerce(v value, kind string) value {
	switch text := query.Text(v); {
	case kind == "array" && v.Kind() != '[':
		return jsondoc.Encode([]value{v})
	case kind == "string" && v.Kind() == '0':
		return jsondoc.Encode(text)
	case (kind == "number" || kind == "integer") && value(text).Kind() == '0' && value(text).IsValid():
		return value(text)
	}
	return v
}

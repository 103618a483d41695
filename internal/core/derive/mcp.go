package derive

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/deed/deed/internal/core/footprint/vocab"
	"github.com/deed/deed/internal/core/outcome/query"
)

// A write is a call of an MCP tool, or one item of a call that takes a list.
type write struct {
	operation
	args  record
	batch bool
}

// MCP derives the check of a call from its tool, and from the reads that a server offers.
func MCP(t *Tool, arguments value, s *Server) *Check {
	args := recordOf(arguments)
	w := write{operation: t.operationOf(arguments), args: maps.Clone(args)}
	maps.DeleteFunc(w.args, func(name string, v value) bool { return w.method[name] != nil || v.Kind() == 'n' })
	if w.method != nil && w.effect() == Create { // the tool's other methods need the id, and this one ignores it
		maps.DeleteFunc(w.args, func(name string, _ value) bool {
			_, identity := cutIdentity(name)
			return (identity == "id" || identity == "number") && identifies(name, strings.Join(w.noun, "_")) && !slices.Contains(w.required, name)
		})
	}
	if isDryRun(args) {
		return None("The call asks that nothing be written.")
	}
	check := new(Check)
	for _, item := range sample(check, w.items()) {
		parts := s.fileParts(item)
		pairs := []func(write) (Part, bool){s.pairAction}
		if w.effect() != "" {
			pairs = []func(write) (Part, bool){s.pairRecord, s.pairField, s.pairMember, s.pairAction}
		}
		for _, pair := range pairs {
			if parts != nil {
				break
			}
			if part, ok := pair(item); ok {
				parts = []Part{part}
			}
		}
		if parts == nil && w.effect() == "" {
			return None("The tool's name does not say that it makes, changes or deletes a record.")
		}
		if parts == nil {
			return None("The server has no tool that is plainly a read of what this call writes.")
		}
		check.Parts = append(check.Parts, parts...)
	}
	for _, name := range args.names() {
		if args[name].Kind() == 'n' && w.effect() == Set { // it may clear the field, or leave it as it is
			check.Unchecked = append(check.Unchecked, name)
		}
	}
	return check
}

// items splits a call that takes a list of its records, or of their ids, into one write for each.
func (w write) items() (items []write) {
	noun := strings.Join(w.noun, "_")
	for _, name := range w.args.names() {
		list := query.Elements(w.args[name])
		of, identity := cutIdentity(name)
		ofRecords := firstOf(w.args[name]).Kind() == '{' && (sameNoun(name, noun) || len(w.args) == 1 || envelopes[plain(name)] || containers[plain(name)])
		ofIDs := isScalar(firstOf(w.args[name])) && (identifies(name, noun) || plain(name) == "paths")
		if !w.plural && w.verb != "push" || !ofRecords && !ofIDs {
			continue
		}
		for _, element := range list {
			item := write{w.operation, maps.Clone(w.args), true}
			delete(item.args, name)
			switch {
			case ofRecords:
				maps.Copy(item.args, recordOf(element))
			case identity == "":
				item.args[singular(of)] = element
			default:
				item.args[identity] = element
			}
			items = append(items, item)
		}
		return items
	}
	return []write{w}
}

// nouns returns the nouns of a write and a read, without a server's name that both start with.
func nouns(w write, r operation) (written, read []string) {
	n := 0
	for n < min(w.leading, r.leading, len(w.noun)-1, len(r.noun)-1) && w.noun[n] == r.noun[n] {
		n++
	}
	return w.noun[n:], r.noun[n:]
}

func joined(words []string) string { return strings.Join(words, "") }

// A binding is a read with its parameters taken from a write.
type binding struct {
	Read
	used    []string // the arguments
	place   []string // their values, with the scope first
	missing []string // required parameters that no argument gives
}

// bind passes a read the arguments that it needs, and those that say where the record is. The others
// could be filters, and hide the record.
func bind(r operation, w write, noun string) (b binding) {
	b.Query = query.Query{Target: query.Target{Call: r.tool, Whole: true}, Params: map[string]value{}}
	maps.Copy(b.Query.Params, r.method)
	b.Sure = true
	var ids []string
	for _, param := range r.params.names() {
		_, identity := cutIdentity(param)
		isScope, required := scopeName().MatchString(plain(param)), slices.Contains(r.required, param)
		isOwnFilter := r.isList() && identifies(param, noun) && r.typeOf(param) != "array"
		if r.method[param] != nil || !required && (isOwnFilter || w.renames(r, param, noun) || !isScope && identity == "" && !isPathName(param)) {
			continue
		}
		name := w.argumentFor(param, noun)
		switch {
		case name != "" && isScope:
			b.place = append(b.place, query.Text(w.args[name]))
		case name != "":
			ids = append(ids, query.Text(w.args[name]))
		case required:
			b.missing = append(b.missing, param)
		}
		if name != "" {
			b.Query.Params[param], b.used = coerce(w.args[name], r.typeOf(param)), append(b.used, name)
		}
	}
	b.place = append(b.place, ids...)
	return b
}

// renames reports whether a parameter is the record's name, where the read can find the record by its id.
// The write then gives a new name, which the read must not be asked for.
func (w write) renames(r operation, param, noun string) bool {
	_, identity := cutIdentity(param)
	id := w.ownID(noun)
	return (identity == "name" || identity == "slug") && identifies(param, noun) && plain(id) != plain(param) && id != "" && r.params.get(id) != nil
}

// argumentFor returns the name of the argument that holds a read's parameter, or "".
func (w write) argumentFor(param, noun string) string {
	usable := func(v value) bool { return isScalar(v) && !query.Blank(v) && !redacted(v) }
	if name, v := w.args.member(param); usable(v) {
		return name
	}
	_, identity := cutIdentity(param)
	for _, name := range w.args.names() {
		_, own := cutIdentity(name)
		isSame := identifies(param, noun) && identifies(name, noun) && own == identity ||
			plain(param) == "ref" && plain(name) == "branch" || isPathName(param) && isPathName(name)
		if isSame && usable(w.args[name]) {
			return name
		}
	}
	return ""
}

// ownID returns the name of the argument that says which record of the noun is meant, or "".
func (w write) ownID(noun string) string {
	for _, identity := range identities {
		for _, name := range w.args.names() {
			if _, own := cutIdentity(name); own == identity && identifies(name, noun) && isScalar(w.args[name]) {
				return name
			}
		}
	}
	return ""
}

// fields returns what the write asks of its record, apart from the arguments that find it. If it
// gives a new record its name, that is a field too.
func (w write) fields(noun string, used []string, namesRecord bool) []Field {
	values := maps.Clone(w.args)
	maps.DeleteFunc(values, func(name string, _ value) bool {
		isName := namesRecord && identifies(name, noun)
		return slices.Contains(used, name) && !isName
	})
	fields := fieldsOf(values, noun)
	for i := range fields {
		fields[i].Required = w.effect() == Create && slices.Contains(w.required, fields[i].Name)
	}
	if states[w.verb] != nil {
		return append(implied(w.verb, fields), stateField(states[w.verb]))
	}
	if w.verb == "mark" && len(w.after) == 1 && markedAs(w.after[0]) != nil && !slices.ContainsFunc(slices.Collect(maps.Values(w.args)), isTruth) {
		return append(implied(w.after[0], fields), stateField(markedAs(w.after[0]))) // unless a flag may ask for the opposite
	}
	if w.verb != "append" {
		return fields
	}
	if len(fields) != 1 || !bodyNames[plain(fields[0].Name)] || fields[0].Value.Kind() != '"' {
		return nil
	}
	return []Field{{Name: fields[0].Name, Value: fields[0].Value, Test: Appends}}
}

// wholeStores name the reads that show records of every kind.
var wholeStores = vocab.SetOf(`graph knowledgegraph node state store memory database snapshot`)

// pairRecord pairs a write with the reads of the same noun: of one record, of their list, or of the whole store.
func (s *Server) pairRecord(w write) (Part, bool) {
	part, ok := s.pairAs(w, w.effect())
	if !ok && upsertVerbs[w.verb] {
		return s.pairAs(w, Create)
	}
	return part, ok
}

func (s *Server) pairAs(w write, effect Effect) (Part, bool) {
	noun := strings.Join(w.noun, "_")
	part := Part{Effect: effect, Noun: noun}
	var used []string
	for _, find := range []func(operation, write, Effect) (binding, bool){bindOne, bindList, bindStore} {
		for _, r := range s.reads {
			b, ok := find(r, w, effect)
			if !ok {
				continue
			}
			if part.Reads == nil {
				part.Place, used = append([]string{joined(w.noun)}, b.place...), b.used
			}
			part.Reads = append(part.Reads, b.Read)
			break
		}
		if part.Reads != nil && (effect != Create || part.Reads[len(part.Reads)-1].Receipt == nil) {
			break
		}
	}
	if len(part.Reads) > 0 && part.Reads[0].Query.Call == w.tool {
		// A tool's methods share its parameters, so what the read takes for a scope may be a field.
		used = slices.DeleteFunc(used, func(name string) bool {
			return scopeName().MatchString(plain(name)) && !identifies(name, noun) && !slices.Contains(w.required, name)
		})
	}
	if effect != Delete {
		part.Fields = w.fields(noun, used, effect == Create && len(part.Reads) > 0 && !part.Reads[0].List)
	}
	if part.Reads == nil {
		return part, false
	}
	if first := part.Reads[0]; effect == Create && first.Match != nil {
		part.Effect = Set // it puts a record that exists into a list
	} else if effect == Set && len(part.Fields) == 0 {
		return part, false
	}
	if _, renamed := w.args.member("new_name"); renamed != nil && effect == Set && !part.Reads[0].List {
		part.Reads = append(part.Reads, renamedRead(part.Reads[0], renamed)...)
	}
	return part, effect != Create || part.Effect == Set || len(part.Fields) > 0
}

func renamedRead(read Read, name value) []Read {
	param, _ := record(read.Query.Params).member("name")
	if param == "" {
		return nil
	}
	read.Query.Params, read.Late = maps.Clone(read.Query.Params), true
	read.Query.Params[param] = name
	return []Read{read}
}

// bindOne binds the read of one record.
func bindOne(r operation, w write, effect Effect) (binding, bool) {
	written, read := nouns(w, r)
	isSingleton := r.plural && w.plural && !w.batch && effect == Set && !listVerbs[r.verb] // such as settings
	isGeneral := len(r.noun) <= r.leading && len(w.noun) > w.leading && slices.Equal(r.noun, w.noun[:w.leading]) && len(r.required) == 1
	if isGeneral && isScalar(w.args.get(strings.Join(w.noun[w.leading:], "_"))) {
		return binding{}, false // deals_set_stage(stage) is about a field, and not a kind of record
	}
	if r.isList() && !isSingleton || joined(written) != joined(read) && !isGeneral {
		return binding{}, false
	}
	noun := strings.Join(w.noun, "_")
	b := bind(r, w, noun)
	b.Guess = joined(written) != joined(read)
	if len(b.missing) == 0 { // a tool with several methods requires none of their ids
		for _, param := range r.params.names() {
			if identifies(param, noun) && b.Query.Params[param] == nil && !slices.ContainsFunc(b.used, func(name string) bool { return identifies(name, noun) }) {
				b.missing = []string{param}
				break
			}
		}
	}
	if len(b.missing) == 1 && effect == Create {
		_, identity := cutIdentity(b.missing[0])
		b.Receipt, b.Late = map[string]string{b.missing[0]: r.typeOf(b.missing[0])}, true
		return b, identity != "" && !w.batch
	}
	id := w.ownID(noun)
	isNamed := slices.ContainsFunc(b.used, func(name string) bool {
		return !scopeName().MatchString(plain(name)) || identifies(name, noun) || sameNoun(name, noun)
	})
	_, identity := cutIdentity(id)
	if !isNamed && (id != "" && identity != "name" || effect != Set || b.Guess) {
		return b, false
	}
	b.Guess = b.Guess || !isGlobal(b.used) && w.hasOtherScope(b.used)
	return b, len(b.missing) == 0
}

// isGlobal reports whether some arguments name a record wherever it is.
func isGlobal(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, identity := cutIdentity(name)
		return (identity == "id" || identity == "uuid") && !scopeName().MatchString(plain(name))
	})
}

// hasOtherScope reports whether the write goes to a place, such as a branch, that the read cannot be told.
func (w write) hasOtherScope(used []string) bool {
	return slices.ContainsFunc(w.args.names(), func(name string) bool {
		return scopeName().MatchString(plain(name)) && !slices.Contains(used, name) && !sameNoun(name, strings.Join(w.noun, "_"))
	})
}

// bindList binds the read of the list that holds the record. One noun may leave out the record that owns
// the list, if a parameter names that: add_comment goes with list_issue_comments(issue_id).
func bindList(r operation, w write, effect Effect) (binding, bool) {
	written, read := nouns(w, r)
	if !r.isList() || len(written) == 0 || len(read) == 0 || w.verb == "append" { // a list may show only the start of a text
		return binding{}, false
	}
	noun := strings.Join(w.noun, "_")
	b := bind(r, w, noun)
	long, short := joined(written), joined(read)
	if len(long) < len(short) {
		long, short = short, long
	}
	owner, isPart := strings.CutSuffix(long, short)
	isOwned := slices.ContainsFunc(b.used, func(name string) bool {
		of, _ := cutIdentity(name)
		return plain(of) == owner
	})
	// The list of a record's fields is not that of all fields.
	isOfAnother := slices.ContainsFunc(w.args.names(), func(name string) bool {
		of, _ := cutIdentity(name)
		return isReference(name, noun) && strings.HasPrefix(joined(written), plain(of)) && !slices.Contains(b.used, name)
	})
	if !isPart || owner != "" && !isOwned || len(b.missing) > 0 || isOfAnother {
		return b, false
	}
	b.List = true
	isFiltered := slices.ContainsFunc(r.params.names(), func(param string) bool {
		return stateNames[plain(param)] || slices.Contains([]string{"filter", "archived", "completed", "done"}, plain(param)) || strings.HasPrefix(plain(param), "include")
	})
	hasState := slices.ContainsFunc(w.args.names(), func(name string) bool { return stateNames[plain(name)] })
	for _, param := range r.params.names() {
		if pageName().MatchString(plain(param)) {
			b.Page, _ = strconv.Atoi(string(recordOf(r.params[param])["default"])) // or it is not known
		}
		// A list over a span of time has a span by default too, which a dated record may lie outside.
		b.Filtered = b.Filtered || spanName().MatchString(plain(param)) && slices.ContainsFunc(slices.Collect(maps.Values(w.args)), isTime)
	}
	b.Guess = isFiltered && (effect != Create || hasState) || w.hasOtherScope(b.used)
	return b, b.pick(w, effect, noun)
}

// pick says which of a list's records is meant, and reports whether the write tells.
func (b *binding) pick(w write, effect Effect, noun string) bool {
	rest := maps.Clone(w.args)
	maps.DeleteFunc(rest, func(name string, _ value) bool { return slices.Contains(b.used, name) && !identifies(name, noun) })
	id := write{args: rest}.ownID(noun)
	_, identity := cutIdentity(id)
	switch {
	case effect == Create && (identity != "id" || w.verb != "add" || len(w.noun) < 2 || plain(id) != joined(w.noun)+"id"):
		return true
	case id != "":
		b.Match, b.used, b.place = map[string]value{identity: rest[id]}, append(b.used, id), append(b.place, query.Text(rest[id]))
		return true
	case effect == Delete && len(rest) > 0 && !slices.ContainsFunc(rest.names(), func(name string) bool { return !isScalar(rest[name]) || isReference(name, noun) }):
		b.Match = rest // a record without an id is its values
		for _, name := range rest.names() {
			b.place = append(b.place, query.Text(rest[name]))
		}
		return true
	}
	return false
}

// bindStore binds a read that shows records of every kind, each kind in a member of its own.
func bindStore(r operation, w write, effect Effect) (binding, bool) {
	noun := strings.Join(w.noun, "_")
	hasKind := slices.ContainsFunc(r.outputs.names(), func(name string) bool { return sameNoun(name, noun) })
	if !wholeStores[joined(r.noun[min(r.leading, max(len(r.noun)-1, 0)):])] || !hasKind && (len(r.outputs) > 0 || !w.batch) {
		return binding{}, false
	}
	if slices.ContainsFunc(w.args.names(), func(name string) bool { return isReference(name, noun) }) && w.ownID(noun) == "" && !hasKind {
		return binding{}, false // it may be kept inside the record that it refers to
	}
	b := bind(r, w, noun)
	b.List, b.Entire, b.place, b.used = true, true, nil, nil
	return b, len(b.missing) == 0 && b.pick(w, effect, noun)
}

// isReference reports whether an argument names a record of another kind, as entityName does.
func isReference(name, noun string) bool {
	of, identity := cutIdentity(name)
	return of != "" && identity != "" && !sameNoun(of, noun)
}

// pairField pairs a write that is named for a record's field, such as update_issue_title, with the
// read of that record.
func (s *Server) pairField(w write) (Part, bool) {
	if !setVerbs[w.verb] {
		return Part{}, false
	}
	for cut := len(w.noun) - 1; cut > 0; cut-- {
		owner, field := w, w.noun[cut:]
		owner.noun, owner.plural, owner.args = w.noun[:cut], false, maps.Clone(w.args)
		isOfField := func(name string) bool {
			return !containers[plain(name)] && slices.ContainsFunc(nounOf(vocab.Words(name)), func(word string) bool { return slices.Contains(field, word) })
		}
		isGiven := slices.ContainsFunc(w.args.names(), isOfField)
		if name, v := w.args.member("value"); v != nil && !isGiven {
			delete(owner.args, name)
			owner.args[strings.Join(field, "_")], isGiven = v, true
		}
		if !isGiven {
			continue
		}
		part, ok := s.pairAs(owner, Set)
		// With an id of its own and something to set, as a comment has, it is a record and no field.
		isRecord := len(part.Fields) > 1 && slices.ContainsFunc(part.Fields, func(f Field) bool {
			_, identity := cutIdentity(f.Name)
			return identity != "" && identity != "name" && isOfField(f.Name)
		})
		if ok && !isRecord {
			return part, true
		}
	}
	return Part{}, false
}

// pairMember pairs a write that adds to a record's list, or takes from it, with the read of that record.
func (s *Server) pairMember(w write) (Part, bool) {
	if w.effect() == Set || len(w.noun) == 0 {
		return Part{}, false
	}
	member := w.noun[len(w.noun)-1]
	for _, reference := range w.args.names() {
		of, _ := cutIdentity(reference)
		owner := w
		switch {
		case len(w.noun) > 1 && identifies(reference, strings.Join(w.noun[:len(w.noun)-1], "_")):
			owner.noun = w.noun[:len(w.noun)-1]
		case len(w.noun)-w.leading == 1 && isReference(reference, member) && !scopeName().MatchString(plain(reference)):
			owner.noun = slices.Concat(w.noun[:w.leading], nounOf(vocab.Words(of)))
		default:
			continue
		}
		owner.verb, owner.plural = "update", false
		part, ok := s.pairAs(owner, Set)
		if ok && s.asMember(&part, w, member) {
			return part, true
		}
	}
	return Part{}, false
}

// asMember turns the check of an update into that of a list inside the record, and reports whether it could.
func (s *Server) asMember(part *Part, w write, member string) bool {
	fields := slices.DeleteFunc(slices.Clone(part.Fields), func(f Field) bool { return switchName().MatchString(plain(f.Name)) })
	if len(fields) == 0 {
		return false
	}
	of, identity := cutIdentity(fields[0].Name)
	isHandle := of == "email" || of == "" && (identity == "username" || identity == "login" || identity == "id" && w.batch)
	isValue := len(fields) == 1 && ((sameNoun(of, member) || isHandle) && !proseNames[member] || isScalar(firstOf(fields[0].Value)))
	if isValue {
		test := map[Effect]Test{Create: Has, Delete: Lacks}[w.effect()]
		name := member + "s"
		if identity == "id" {
			name = member + "_ids"
		}
		part.Fields = []Field{{Name: name, Value: coerce(fields[0].Value, "array"), Test: test}}
		return true
	}
	// A record of its own, such as a comment, is looked for only where the read is said to show it.
	i := slices.IndexFunc(s.reads, func(r operation) bool { return r.tool == part.Reads[0].Query.Call })
	said := slices.Concat(vocab.Words(s.reads[i].description), s.reads[i].outputs.names())
	if w.effect() != Create || part.Reads[0].List || s.reads[i].method != nil || !slices.Contains(said, member+"s") {
		return false
	}
	part.Effect, part.Noun, part.Place, part.Reads = Create, member, append(part.Place, member), part.Reads[:1]
	part.Reads[0].List = true
	return true
}

package derive

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/footprint/vocab"
	"github.com/deed/deed/internal/core/outcome/query"
)

// A Request is an HTTP request under an API's base URL.
type Request struct {
	Method string
	Path   string // escaped
	Query  url.Values
	Body   value
}

// RequestIn returns the request in a call's arguments. It reports false if there is none, or if its
// URL lies outside the base.
func RequestIn(arguments value, base *url.URL) (Request, bool) {
	args := recordOf(arguments)
	first := func(names ...string) value {
		for _, name := range names {
			if v := args.get(name); !query.Blank(v) {
				return v
			}
		}
		return nil
	}
	u, err := url.Parse(query.Text(first("path", "url", "endpoint", "uri")))
	if err != nil || u.String() == "" {
		return Request{}, false
	}
	r := Request{Method: strings.ToUpper(query.Text(first("method"))), Path: "/" + strings.TrimPrefix(u.EscapedPath(), "/"), Query: u.Query()}
	if u.Host != "" {
		rest, under := strings.CutPrefix(r.Path, strings.TrimSuffix(base.EscapedPath(), "/")+"/")
		if !under || !strings.EqualFold(u.Host, base.Host) {
			return Request{}, false
		}
		r.Path = "/" + rest
	}
	for name, v := range recordOf(first("query", "params")) {
		r.Query.Set(name, query.Text(v))
	}
	r.Body = parsed(first("body", "json", "data", "payload"))
	return r, r.Method != ""
}

// A route is a request as a place in an API.
type route struct {
	Request
	api      *OpenAPI
	segments []string // escaped, without the ending
	ending   string   // such as .json or a slash
	scope    string
	// narrowed says that the query string may pick the record, in a way that the read does not.
	narrowed bool
}

var (
	pathEnding = lazy.MustCompile(`(\.json|/)$`)
	idSegment  = lazy.MustCompile(`\d|[@%]`)
	// customMethod matches the verb of /servers/7:wipe.
	customMethod = lazy.MustCompile(`:[a-z][A-Za-z]+$`)
	apiSegment   = lazy.MustCompile(`^(api|rest|v\d.*)$`)
)

// REST derives the check of a request. The description of the API may be nil.
func REST(r Request, base *url.URL, api *OpenAPI) *Check {
	t := route{Request: r, api: api, ending: pathEnding().FindString(r.Path)}
	t.segments = segmentsOf(strings.TrimSuffix(r.Path, t.ending))
	values := requestValues(r.Body, t.noun())
	if len(t.segments) == 0 {
		return None("The request names no record.")
	}
	if isDryRun(values) || isDryRun(formValues(r.Query)) {
		return None("The request asks that nothing be written.")
	}
	t.findScope(values)
	if mask := formValues(r.Query).get("update_mask"); mask != nil {
		values["update_mask"] = mask
	}
	last := t.segments[len(t.segments)-1]
	verb := verbIn(last, r.Method, len(t.segments) > 1 && isPlural(t.segments[len(t.segments)-2]))

	if list := t.parent(); (last == "bulk" || last == "batch") && r.Method == http.MethodPost && list.createsAll(values) {
		t, verb = *list, ""
	}

	check := new(Check)
	switch items := t.items(values); {
	case states[verb] != nil && r.Method != http.MethodDelete && len(t.segments) > 1:
		t.segments = t.segments[:len(t.segments)-1]
		part := t.update(values)
		part.Fields, part.Reads = append(implied(verb, part.Fields), stateField(states[verb])), part.Reads[:1]
		part.Reads[0].Guess = part.Reads[0].Guess || slices.ContainsFunc(values.names(), defers)
		check.Parts = []Part{part}
	case verb == last && setVerbs[verb] && !looseVerbs[verb] && r.Method != http.MethodDelete && t.parent().isOfRecord():
		part := t.parent().update(values)
		part.Reads = part.Reads[:1]
		check.Parts = []Part{part}
	case t.isAction(verb):
		check.Parts = []Part{t.action(values)}
	case verb != "":
		return None("The path ends in the action %q, which leaves no record that Deed knows how to read.", verb)
	case r.Method == http.MethodDelete:
		check.Parts = []Part{t.delete()}
	case items != nil:
		for _, item := range sample(check, items) {
			check.Parts = append(check.Parts, t.item(item, len(items) > 1, base))
		}
	case r.Method == http.MethodPost:
		check.Parts = []Part{t.post(values, base)}
	default:
		check.Parts = []Part{t.update(values)}
	}
	writeOnly := api.writeOnly(r.Method, r.Path)
	for i := range check.Parts {
		part := &check.Parts[i]
		part.Fields = slices.DeleteFunc(part.Fields, func(f Field) bool {
			if slices.Contains(writeOnly, f.Name) {
				check.Unchecked = append(check.Unchecked, f.Name)
			}
			return slices.Contains(writeOnly, f.Name)
		})
		part.Reads = slices.DeleteFunc(part.Reads, func(read Read) bool { return api != nil && !read.Sure })
		isBare := r.Method == http.MethodPut && isEmpty(r.Body) && !t.narrowed // it asks only that the record be there
		switch {
		case len(part.Fields) == 0 && part.Effect != Delete && !isBare:
			return None("The request has no fields that a read could show.")
		case len(part.Reads) == 0 && part.Post == nil:
			return None("The API's description has no GET for this record.")
		case r.Method == http.MethodPost && part.Post == nil && verb == "" && !part.isAction() && t.mayAct():
			return None("The path may be that of an action, so Deed sends no GET to it.")
		}
	}
	return check
}

// parent returns the route without its last segment.
func (t *route) parent() *route {
	outer := *t
	outer.segments = t.segments[:max(len(t.segments)-1, 0)]
	outer.Path = "/" + strings.Join(outer.segments, "/") + t.ending
	return &outer
}

// isOfRecord reports whether the route ends in a record's id.
func (t *route) isOfRecord() bool {
	return len(t.segments) > 1 && idSegment().MatchString(t.segments[len(t.segments)-1]) && !apiSegment().MatchString(t.segments[len(t.segments)-1])
}

// createsAll reports whether a body holds several records for the route's list, of which none has an id yet.
func (t *route) createsAll(values record) bool {
	return len(t.segments) > 0 && t.items(values) != nil && !slices.ContainsFunc(t.items(values), record.hasID)
}

// items returns the records of a POST or a PATCH that sends several to their list, or nil.
func (t *route) items(values record) (items []record) {
	if len(values) != 1 || t.Method == http.MethodPut || !isPlural(t.segments[len(t.segments)-1]) {
		return nil
	}
	name := values.names()[0]
	if !sameNoun(name, t.noun()) && name != "data" && name != "records" || isPatch(values[name]) {
		return nil
	}
	for _, element := range query.Elements(values[name]) {
		item := recordOf(element)
		isReference := !slices.ContainsFunc(item.names(), func(name string) bool { return name != "id" && name != "type" })
		if item == nil || t.Method != http.MethodPost && (isReference || !isPathStep(item["id"])) {
			return nil
		}
		items = append(items, item)
	}
	return items
}

// isPathStep reports whether an id can be put at the end of a path, without making that another record's or an action's.
func isPathStep(id value) bool {
	text := query.Text(id)
	return isScalar(id) && !redacted(id) && idSegment().MatchString(text) && !strings.ContainsAny(text, "/:")
}

// item returns the part for one of [route.items].
func (t *route) item(values record, isOfSeveral bool, base *url.URL) Part {
	if t.Method == http.MethodPost {
		part := t.create(fieldsOf(values, t.noun()), base)
		part.Post.Several = isOfSeveral
		return part
	}
	own := *t
	own.segments = append(slices.Clone(t.segments), url.PathEscape(query.Text(values["id"])))
	delete(values, "id")
	return own.update(values)
}

func segmentsOf(path string) []string {
	return strings.FieldsFunc(strings.NewReplacer("{", "%7B", "}", "%7D").Replace(path), func(r rune) bool { return r == '/' })
}

func isPlural(segment string) bool {
	return singular(plain(segment)) != plain(segment) && !idSegment().MatchString(segment)
}

// verbIn returns the verb of a path's last segment, as in /close or /chat.postMessage, or "". Deed
// sends no GET to such a path, since some servers would act on it.
func verbIn(segment, method string, mayBeName bool) string {
	words := vocab.Words(segment)
	switch {
	case mayBeName && method != http.MethodPost, len(words) == 0:
		return ""
	case len(words) > 1 && (plainWrites[words[0]] || deleteVerbs[words[0]]) && !strings.Contains(segment, "."):
		return words[0] // as in /deleteUsers
	case idSegment().MatchString(segment) && !strings.Contains(segment, ":"), isPlural(segment) && !strings.ContainsAny(segment, ".:"):
		return ""
	}
	if i := slices.IndexFunc(words, func(word string) bool { return isVerb(word) || actions[word] }); i >= 0 {
		return words[i]
	}
	return strings.TrimPrefix(customMethod().FindString(segment), ":")
}

// mayAct reports whether the path of a POST may name an action. No list has every verb, so a last
// segment must show that it is none: by a plural, an id, a file's name or a common noun.
func (t *route) mayAct() bool {
	last := t.segments[len(t.segments)-1]
	isFile := strings.Contains(last, ".") && len(t.segments) > 1 && !apiSegment().MatchString(t.segments[len(t.segments)-2])
	isThing := isPlural(last) || idSegment().MatchString(last) || isFile || commonNouns.Any(vocab.Words(last))
	return !isThing && !t.api.has(http.MethodGet, t.Path)
}

// defers reports whether a parameter of an action may put its effect off, as at_period_end does.
func defers(name string) bool { return deferWords.Any(vocab.Words(name)) }

// requestValues returns the values that a body asks for, without its envelope.
func requestValues(body value, noun string) record {
	values := recordOf(body)
	if inner := recordOf(values.get("data")); len(values) == 1 && inner["attributes"] != nil {
		values = record{} // JSON:API
		maps.Copy(values, recordOf(inner["attributes"]))
		if !isEmpty(inner["relationships"]) {
			values["relationships"] = inner["relationships"]
		}
		return values
	}
	if firstOf(body) != nil {
		return record{noun: body}
	}
	if values == nil {
		values = formIn(body)
	}
	return nested(values, 0)
}

// findScope keeps the parameters that say where the record is. No other goes into a read, since it
// might make that a write.
func (t *route) findScope(values record) {
	scope := url.Values{}
	for name, given := range t.Query {
		_, identity := cutIdentity(name)
		switch {
		case scopeName().MatchString(plain(name)) || identity != "":
			scope[name] = given
			t.narrowed = t.narrowed || identity != "" && t.Method != http.MethodPost
		case !switchName().MatchString(plain(name)):
			t.narrowed = true
		}
	}
	// A Git host takes the branch of a file in the body of a write, and as ref in a read.
	if branch := cmp.Or(query.Text(values.get("new_branch")), query.Text(values.get("branch"))); branch != "" && (values["content"] != nil || values["sha"] != nil) {
		scope.Set("ref", branch)
	}
	if len(scope) > 0 {
		t.scope = "?" + scope.Encode()
	}
}

// noun returns the last segment that names a kind of record.
func (t *route) noun() string {
	for i, segment := range slices.Backward(t.segments) {
		if isPlural(segment) || i == 0 || !idSegment().MatchString(segment) && !isPlural(t.segments[i-1]) {
			return strings.Join(vocab.Words(segment), "_")
		}
	}
	return ""
}

func (t *route) read(segments ...string) Read {
	path := "/" + strings.Join(segments, "/") + t.ending
	return Read{Query: get(path + t.scope), Sure: t.api.has(http.MethodGet, path), Guess: t.narrowed && t.scope == ""}
}

func get(path string) query.Query { return query.Query{Target: query.Target{Get: path, Whole: true}} }

// inList returns the read of the list that holds the record, if the path suggests one.
func (t *route) inList() []Read {
	last := len(t.segments) - 1
	if last == 0 || !isPlural(t.segments[last-1]) {
		return nil
	}
	read := t.read(t.segments[:last]...)
	id, _ := url.PathUnescape(t.segments[last]) // it came from a parsed URL
	read.List, read.Match = true, map[string]value{"": jsondoc.Encode(id)}
	return []Read{read}
}

func (t *route) update(values record) Part {
	part := Part{Effect: Set, Noun: t.noun(), Place: t.segments, Reads: []Read{t.read(t.segments...)}}
	part.Fields = fieldsOf(values, part.Noun)
	last := len(t.segments) - 1
	for _, name := range []string{"new_name", "name", "slug", "key", "username"} {
		if renamed := query.Text(values.get(name)); values.get(name).Kind() == '"' && renamed != "" && !decimal().MatchString(t.segments[last]) {
			read := t.read(append(slices.Clone(t.segments[:last]), url.PathEscape(renamed))...)
			read.Late = true
			part.Reads = append(part.Reads, read)
			break
		}
	}
	part.Reads = append(part.Reads, t.inList()...)
	if last > 1 && idSegment().MatchString(t.segments[last-1]) && !idSegment().MatchString(t.segments[last]) {
		owner := t.read(t.segments[:last]...) // /tickets/7/status may be a field of /tickets/7
		owner.Guess = owner.Guess || len(values) != 1 || !isScalar(values.get(t.segments[last]))
		part.Reads = append(part.Reads, owner)
	}
	return part
}

func (t *route) delete() Part {
	part := Part{Effect: Delete, Noun: t.noun(), Place: t.segments, Reads: append([]Read{t.read(t.segments...)}, t.inList()...)}
	if owner := t.parent().parent(); owner.isOfRecord() && len(part.Reads) > 1 {
		read := owner.read(owner.segments...) // /tickets/7 may be all that shows /tickets/7/tags
		read.List, read.Match = true, part.Reads[1].Match
		part.Reads = append(part.Reads, read)
	}
	if t.narrowed || !isEmpty(t.Body) && isPlural(t.segments[len(t.segments)-1]) {
		part.Reads = part.Reads[:1]
		part.Reads[0].Guess = true // it may remove only some of a list
	}
	return part
}

func (t *route) post(values record, base *url.URL) Part {
	last := len(t.segments) - 1
	fields := fieldsOf(values, t.noun())
	switch {
	case len(fields) == 1 && fields[0].Value.Kind() == '[' && sameNoun(fields[0].Name, t.segments[last]) && isScalar(firstOf(fields[0].Value)):
		fields[0].Test = Has
		part := Part{Effect: Set, Noun: t.noun(), Place: t.segments, Fields: fields, Reads: []Read{t.read(t.segments...)}}
		if owner := t.parent(); owner.isOfRecord() {
			part.Reads = append(part.Reads, owner.read(owner.segments...))
		}
		return part
	case !isPlural(t.segments[last]) && last > 0 && !apiSegment().MatchString(t.segments[last-1]) &&
		(isPlural(t.segments[last-1]) || idSegment().MatchString(t.segments[last]) || strings.Contains(t.segments[last], ".")):
		part := t.update(values)
		part.Reads = part.Reads[:1]
		part.Reads[0].Guess = part.Reads[0].Guess || !idSegment().MatchString(t.segments[last]) && !strings.Contains(t.segments[last], ".")
		return part
	}
	return t.create(fields, base)
}

func (t *route) create(fields []Field, base *url.URL) Part {
	list := t.read(t.segments...)
	list.List, list.Filtered = true, slices.ContainsFunc(fields, mayHide)
	reads := []Read{list}
	if t.mayAct() {
		reads = nil
	}
	prefix := segmentsOf(base.EscapedPath())
	return Part{
		Effect: Create, Noun: t.noun(), Place: t.segments, Fields: fields, Reads: reads,
		Post: &Post{Path: t.Path, Scope: t.scope, Depth: len(prefix), Base: digest(prefix...), Item: t.api.item(t.Path)},
	}
}

// mayHide reports whether a field puts a new record in a state that lists tend to leave out.
func mayHide(f Field) bool {
	if stateNames[plain(f.Name)] {
		return hiddenStates[plain(query.Text(f.Value))]
	}
	return hiddenStates[flagWord(f.Name)] && f.Value.Kind() == 't'
}

func firstOf(list value) value {
	if elements := query.Elements(list); len(elements) > 0 {
		return elements[0]
	}
	return nil
}

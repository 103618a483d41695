package rest

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/outcome/query"
)

// An envelope is what an answer holds around its records.
type envelope struct {
	items  []jsontext.Value // the list as the API sent it
	single bool             // the read takes one object of the answer as its record
	signs  []sign

	places [][]string // the paths at which the records are
}

// readEnvelope gathers an answer's signs. The expression is the one that gave the records.
func readEnvelope(expression string, reply Reply, records []jsontext.Value) envelope {
	var e envelope
	paths := bodyPaths(cmp.Or(expression, "body"))
	var objects [][]string
	for _, path := range paths {
		switch value := valueAt(reply.Body, path); value.Kind() {
		case '[':
			e.places, e.items = append(e.places, path), append(e.items, query.Elements(value)...)
		case '{':
			objects = append(objects, path)
		}
	}
	if e.places == nil {
		if isSingle(expression, reply.Body, objects, records) {
			return singleEnvelope(reply.Header, records[0])
		}
		// The records are the values of an object, or the API leaves out a list that is empty.
		e.places, e.items = slices.DeleteFunc(paths, func(path []string) bool { return len(path) == 0 }), records
	}
	e.readHeader(reply.Header)
	e.read(reply.Body, nil, false)
	return e
}

// isSingle reports whether the records are one object of the body, or one that the expression builds.
func isSingle(expression string, body jsontext.Value, objects [][]string, records []jsontext.Value) bool {
	if len(records) != 1 {
		return false
	}
	if expression == "" || strings.HasPrefix(expression, "{") || strings.HasPrefix(expression, "[") {
		return true
	}
	names := slices.Sorted(maps.Keys(query.Members(records[0])))
	return slices.ContainsFunc(objects, func(path []string) bool {
		return slices.Equal(names, slices.Sorted(maps.Keys(query.Members(valueAt(body, path)))))
	})
}

// singleEnvelope has no signs for an ordinary record, whose total or next is about something else. An
// object with a list in it and no id may be a page that was taken for a record, and keeps the plain ones.
func singleEnvelope(header http.Header, record jsontext.Value) envelope {
	e := envelope{single: true}
	members := query.Members(record)
	for name, value := range members {
		if value.Kind() == '[' && !pagingName().MatchString(normal(name)) {
			e.places, e.items = append(e.places, []string{name}), append(e.items, query.Elements(value)...)
		}
	}
	if e.places != nil && !hasID(members) {
		e.readHeader(header)
		e.read(record, nil, true)
	}
	return e
}

var (
	bodyUse  = lazy.MustCompile(`\bbody\b((?:\.\??\w+|\[\??(?:\d+|"[^"]*"|'[^']*')\])*)(\s*\()?`)
	pathStep = lazy.MustCompile(`"[^"]*"|'[^']*'|\w+`)
)

// bodyPaths returns the paths that an expression reads, less those that only lead to another.
func bodyPaths(expression string) [][]string {
	var all [][]string
	for _, match := range bodyUse().FindAllStringSubmatch(expression, -1) {
		path := pathStep().FindAllString(match[1], -1)
		if isCall := match[2] != ""; isCall && len(path) > 0 {
			path = path[:len(path)-1]
		}
		for i, step := range path {
			path[i] = strings.Trim(step, `"'`)
		}
		all = append(all, path)
	}
	// Sorted, a path comes just before those that it leads to.
	slices.SortFunc(all, slices.Compare)
	var paths [][]string
	for i, path := range all {
		if i+1 == len(all) || !hasPrefix(all[i+1], path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func hasPrefix(path, prefix []string) bool {
	return len(prefix) <= len(path) && slices.Equal(path[:len(prefix)], prefix)
}

// children returns an object's members, or a list's elements by their index.
func children(value jsontext.Value) map[string]jsontext.Value {
	if value.Kind() != '[' {
		return query.Members(value)
	}
	elements := map[string]jsontext.Value{}
	for i, element := range query.Elements(value) {
		elements[strconv.Itoa(i)] = element
	}
	return elements
}

func valueAt(value jsontext.Value, path []string) jsontext.Value {
	for _, step := range path {
		value = children(value)[step]
	}
	return value
}

// maxDepth keeps an answer that is nothing but nesting from being parsed once for each level.
const maxDepth = 32

// read gathers the signs in a value that is not one of the records. In a record that owns the list,
// as an order owns its lines, a bare word such as total or done is that record's own.
func (e *envelope) read(value jsontext.Value, path []string, inRecord bool) {
	if len(path) > maxDepth || e.isPlace(path) {
		return
	}
	members := children(value)
	if e.leadsToRecords(path) {
		inRecord = hasID(members) || members["currency"] != nil || inRecord && len(path) == 0
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		member, at := members[name], append(slices.Clip(path), name)
		paging := pagingName().MatchString(normal(name))
		switch {
		case e.leadsToRecords(at):
			e.read(member, at, false)
		case normal(name) == "remaining" && isAllowance(members):
		case nextName().MatchString(normal(name)) && (member.Kind() == '{' || member.Kind() == '['):
			e.readNext(member, at)
		case member.Kind() == '[':
			e.readLinks(member, at)
		case member.Kind() != '{':
			e.add(classify(name, member, inRecord), at)
		case normal(name) == "total" && !inRecord:
			e.add(classify(name, query.Members(member)["value"], false), at)
		case cursorName().MatchString(normal(name)) && !paging && !isEmpty(member):
			e.add(sign{kind: cursor, value: string(member)}, at)
		case paging || !isOther(name, query.Members(member)):
			e.read(member, at, inRecord && !paging)
		}
	}
	if query.Text(members["object"]) == "list" && e.leadsToRecords(path) {
		e.noteListObject(members, path)
	}
}

// noteListObject applies the conventions of APIs that mark a page with "object": "list".
func (e *envelope) noteListObject(members map[string]jsontext.Value, path []string) {
	for i, s := range e.signs {
		if s.name == "next_cursor" && s.parameter != "" {
			e.signs[i].parameter = "start_cursor"
		}
	}
	if members["last_id"] == nil { // those that have one differ in what they call its parameter
		e.add(sign{kind: listObject}, append(slices.Clip(path), "has_more"))
	}
}

func (e *envelope) isPlace(path []string) bool {
	return slices.ContainsFunc(e.places, func(place []string) bool { return slices.Equal(place, path) })
}

func (e *envelope) leadsToRecords(path []string) bool {
	return slices.ContainsFunc(e.places, func(place []string) bool { return hasPrefix(place, path) })
}

// isOther reports whether an object beside the list is about something else: a record, another list,
// or an amount.
func isOther(name string, members map[string]jsontext.Value) bool {
	return hasID(members) || members["currency"] != nil || amountName().MatchString(normal(name)) ||
		slices.ContainsFunc([]string{"data", "items", "edges", "nodes", "results"}, func(list string) bool { return members[list].Kind() == '[' })
}

// isAllowance reports whether an object tells how many requests are left.
func isAllowance(members map[string]jsontext.Value) bool {
	for name := range members {
		if word := normal(name); strings.HasPrefix(word, "reset") || word == "used" {
			return true
		}
	}
	return false
}

func hasID(members map[string]jsontext.Value) bool { return idOf(members) != nil }

func idOf(members map[string]jsontext.Value) jsontext.Value {
	for _, name := range []string{"id", "Id", "ID", "_id", "uuid", "gid", "sid"} {
		if id := members[name]; id != nil {
			return id
		}
	}
	return nil
}

// readNext reads a next that is an object, such as {"href": …} or {"after": …}. If it is not empty, it
// points on, whatever its members are called.
func (e *envelope) readNext(value jsontext.Value, path []string) {
	members := children(value)
	for _, name := range slices.Sorted(maps.Keys(members)) {
		text := query.Text(members[name])
		switch {
		case isEmpty(members[name]):
		case isLink(text) && name != "path": // a path may start at the API's base, and not at its host
			e.add(sign{kind: link, value: text}, path)
		case slices.Contains([]string{"after", "cursor", "offset", "page", "starting_after"}, name):
			e.add(sign{kind: cursor, value: text, parameter: name}, path)
		default:
			e.add(sign{kind: cursor, value: text}, path)
		}
	}
}

// readLinks reads a list of links, such as [{"rel": "next", "href": …}].
func (e *envelope) readLinks(list jsontext.Value, path []string) {
	for _, element := range query.Elements(list) {
		members := query.Members(element)
		target := cmp.Or(query.Text(members["href"]), query.Text(members["url"]), query.Text(members["uri"]))
		if strings.EqualFold(cmp.Or(query.Text(members["rel"]), query.Text(members["relation"])), "next") && !isEmpty(jsontext.Value(target)) {
			e.add(sign{kind: link, value: target}, path)
		}
	}
}

const linkHeader = "Link header"

var (
	headerLink   = lazy.MustCompile(`<([^>]*)>([^<]*)`)
	relNext      = lazy.MustCompile(`(?i);\s*rel\s*=\s*"?(?:[^",;]* )?next(?:[ ",;]|$)`)
	relPage      = lazy.MustCompile(`(?i);\s*rel\s*=\s*"?(?:first|last|prev|next)`)
	headerPrefix = lazy.MustCompile(`^(X-)?(Wp-|Ms-|Pagination-|Paging-)?`)
	pagingHeader = lazy.MustCompile(`(?i)pag(e|ing|inat)|cursor|meta`)
	contentRange = lazy.MustCompile(`\d+-\d+/(\d+)$`)
)

func (e *envelope) readHeader(header http.Header) {
	for _, match := range headerLink().FindAllStringSubmatch(strings.Join(header.Values("Link"), ","), -1) {
		if relNext().MatchString(match[2]) && !strings.Contains(match[2], `results="false"`) {
			e.add(sign{kind: link, value: match[1]}, []string{linkHeader})
		} else if relPage().MatchString(match[2]) {
			e.add(sign{kind: noNext}, []string{linkHeader})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(header)) {
		word, value := headerPrefix().ReplaceAllString(name, ""), header.Get(name)
		if size := contentRange().FindStringSubmatch(value); name == "Content-Range" && size != nil && !strings.HasPrefix(value, "bytes") {
			word, value = "total", size[1]
		}
		path := []string{name + " header"}
		if object := jsontext.Value(value); object.Kind() == '{' && object.IsValid() && pagingHeader().MatchString(name) {
			e.read(object, path, false)
		} else {
			e.add(classifyHeader(strings.ToLower(word), jsondoc.Quote(value)), path)
		}
	}
}

// classifyHeader looks past a vendor's name, as in Acme-Next-Page. One word that is left, such as count,
// could be about anything, unless it is cursor.
func classifyHeader(name string, value jsontext.Value) sign {
	s := classify(name, value, false)
	if amountName().MatchString(normal(name)) {
		return s
	}
	for s.kind == none {
		_, name, _ = strings.Cut(name, "-")
		if !strings.Contains(name, "-") && name != "cursor" {
			break
		}
		s = classify(name, value, false)
	}
	return s
}

func (e *envelope) add(s sign, path []string) {
	if s.kind != none {
		s.name, s.path = path[len(path)-1], strings.Join(path, ".")
		e.signs = append(e.signs, s)
	}
}

func (e *envelope) has(k kind) bool {
	return slices.ContainsFunc(e.signs, func(s sign) bool { return s.kind == k })
}

// largest returns the sign of a kind with the largest number, or the zero sign.
func (e *envelope) largest(k kind) (found sign) {
	for _, s := range e.signs {
		if s.kind == k && s.number() >= found.number() {
			found = s
		}
	}
	return found
}

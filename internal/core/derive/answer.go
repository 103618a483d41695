package derive

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/internal/core/footprint/vocab"
	"github.com/deed/deed/internal/core/outcome/query"
)

// An answer is what an API or an MCP tool said to a read.
type answer struct {
	body   value  // JSON, or nil
	text   string // if it is no JSON, or may be a file's
	file   value  // a file's text, where the answer sets that apart
	absent bool
	more   bool // a header says that a list goes on
	doubt  Doubt
	err    error
}

var (
	notFound     = lazy.MustCompile(`(?i)not[ _-]?found|no such|(does not|doesn't|no longer) exists?|\bENOENT\b|\b404\b|(could not|couldn't|cannot|can't|unable to) (find|resolve)|\bno \w+( \w+)? (found|with|named|matching)\b|^(error: )?unknown \w+|(was|been|is) deleted`)
	notFoundTool = lazy.MustCompile(`(?i)\b(tool|method|command|module|session|route|endpoint|host|token|credentials?)\b|unavailable|-32601|` +
		`config(uration)? file|environment variable|connection (refused|reset|closed)|rate.?limit|timed? ?out|\bretry\b|unauthori[sz]ed|(invalid|missing) api.?key`)
	nextLink  = lazy.MustCompile(`(?i)rel\s*=\s*"?next`)
	keyedLine = lazy.MustCompile(`(?m)^[-* ]*([A-Za-z][\w ]{0,30}?)\**:\**[ \t]*(.*?)\s*$`)
)

// longestRefusal is the length of the longest text that may say nothing but that there is no record.
const longestRefusal = 300

// httpAnswer reads an answer of the form {status, headers, body}.
func httpAnswer(raw value, noun, path string) (a answer) {
	reply := recordOf(raw)
	status, _ := strconv.Atoi(string(reply["status"]))
	body, headers := reply["body"], recordOf(reply["headers"])
	isJSON := body.Kind() == '{' || body.Kind() == '['
	switch {
	case status == http.StatusNotFound || status == http.StatusGone:
		a.absent = true
		if status == http.StatusNotFound && (!isJSON || !namesRecord(body, noun, path)) {
			a.doubt = NoRoute
		}
	case status == http.StatusMethodNotAllowed, status == http.StatusNotImplemented, status == http.StatusBadRequest, status == http.StatusUnprocessableEntity:
		a.doubt = Unusable
	case status/100 != 2:
		a.err = fmt.Errorf("HTTP %d %s", status, http.StatusText(status))
	case reply["truncated"].Kind() == 't', !isJSON && !query.Blank(body):
		a.doubt = Unusable
	case !isJSON:
		a.body = value("{}")
	default:
		a.body, a.more = body, nextLink().MatchString(query.Text(headers["link"]))
		a.readRefusal()
	}
	return a
}

// namesRecord reports whether a 404 is about a record, as "ticket not found" is, and not about a path.
func namesRecord(body value, noun, path string) bool {
	path, _, _ = strings.Cut(path, "?")
	text := strings.ToLower(string(body))
	if strings.Contains(text, strings.ToLower(path)) || strings.Contains(text, "route") || strings.Contains(text, "endpoint") {
		return false
	}
	return anyText(body, func(message string) bool {
		return slices.ContainsFunc(vocab.Words(message), func(word string) bool { return sameNoun(word, noun) })
	})
}

// readRefusal looks for an error that was sent as a success.
func (a *answer) readRefusal() {
	r := recordOf(a.body)
	problem := r.get("error")
	if problem == nil {
		problem = r.get("errors")
	}
	switch failed := !isEmpty(problem) || r.get("ok").Kind() == 'f' || r.get("success").Kind() == 'f'; {
	case r.get("found").Kind() == 'f', r.get("exists").Kind() == 'f', a.body.Kind() == 'n':
		a.absent = true
	case !failed || r.hasID():
	case notFound().Match(a.body):
		a.absent = true
	default:
		a.err = errors.New(plaintext.Clip(string(a.body), 200))
	}
}

// mcpAnswer reads the result of a tool, or {"error": …}.
func mcpAnswer(raw value) (a answer) {
	result := recordOf(raw)
	var texts []string
	for _, element := range query.Elements(result["content"]) {
		block := recordOf(element)
		if resource := recordOf(block["resource"]); resource["text"] != nil {
			a.file = resource["text"]
		} else if block["text"].Kind() == '"' {
			texts = append(texts, query.Text(block["text"]))
		}
	}
	a.text = strings.Join(texts, "\n")
	if failure := result["error"]; failure != nil || result["isError"].Kind() == 't' {
		message := a.text + query.Text(failure)
		a.absent = notFound().MatchString(message) && (strings.Contains(message, "ENOENT") || !notFoundTool().MatchString(withoutQuotes(message)))
		if !a.absent {
			a.err = errors.New(plaintext.Clip(message, 200))
		}
		return a
	}
	a.body = jsonIn(texts)
	if structured := result["structuredContent"]; !query.Blank(structured) {
		a.body = structured
		// SDKs wrap a tool's text in one member.
		for name, member := range recordOf(structured) {
			if len(recordOf(structured)) == 1 && member.Kind() == '"' && (name == "content" || name == "result") {
				a.text, a.body = query.Text(member), jsonIn([]string{query.Text(member)})
				if name == "content" {
					a.file = member
				}
			}
		}
	}
	return a
}

var quoted = lazy.MustCompile(`'[^']*'|"[^" ]*"|\S*/\S*`)

func withoutQuotes(text string) string { return quoted().ReplaceAllString(text, "") }

// jsonIn returns the JSON in a result's texts. Several objects are a list, as some SDKs send one.
func jsonIn(texts []string) value {
	var found []value
	for _, text := range texts {
		text = strings.TrimSpace(text)
		if start := strings.IndexAny(text, "{["); start > 0 && start < 100 {
			text = strings.TrimSpace(strings.TrimSuffix(text[start:], "```")) // after a line of prose, or in a fence
		}
		if v := value(text); strings.ContainsRune("{[n", rune(v.Kind())) && v.IsValid() {
			found = append(found, v)
		}
	}
	switch len(found) {
	case 0:
		return nil
	case 1:
		return found[0]
	}
	return jsondoc.Encode(found)
}

// readProse reads an answer that is no JSON, as lines of names and values.
func (a *answer) readProse() {
	lines := record{}
	for _, match := range keyedLine().FindAllStringSubmatch(a.text, 100) {
		if lines[match[1]] == nil {
			lines[match[1]] = jsondoc.Encode(match[2])
		}
	}
	if len(lines) < 2 && len(a.text) < longestRefusal && notFound().MatchString(a.text) {
		a.absent = true
		return
	}
	a.body, a.doubt = jsondoc.Encode(lines), Prose
}

// fileIn returns the text of a file as a record.
func (a *answer) fileIn(want value) record {
	inner := unwrap(a.body, "file", nil)
	content := recordOf(inner).get("content")
	switch {
	case a.file != nil:
		return record{exactContent: abridge(a.file)}
	case a.text == query.Text(want):
		return record{exactContent: abridge(want)}
	case content.Kind() == '"' && !strings.Contains(query.Text(want), `"content"`):
		if query.Text(recordOf(inner).get("encoding")) == "base64" {
			text, err := base64.StdEncoding.DecodeString(query.Text(content))
			if err != nil {
				return record{}
			}
			content = jsondoc.Encode(string(text))
		}
		return record{exactContent: abridge(content)}
	}
	return record{looseContent: abridge(jsondoc.Encode(a.text))}
}

// parsed returns the object or list that a string holds, or else the value itself.
func parsed(v value) value {
	if inner := value(query.Text(v)); (inner.Kind() == '{' || inner.Kind() == '[') && inner.IsValid() {
		return inner
	}
	return v
}

// unwrap takes a record or a list out of its envelopes. A member that is one of the fields stays.
func unwrap(body value, noun string, fields []Field) value {
	for range 4 {
		r := recordOf(body)
		if r == nil || r.hasID() {
			break
		}
		var named, others []string
		for _, name := range r.names() {
			kind := r[name].Kind()
			isField := slices.ContainsFunc(fields, func(f Field) bool { return plain(strings.Split(f.Name, ".")[0]) == plain(name) })
			switch {
			case isField && !aboutAnswer[plain(name)]:
				return body
			case (kind == '{' || kind == '[' || kind == 'n') && sameNoun(name, noun):
				named = append([]string{name}, named...)
			case (kind == '{' || kind == '[' || kind == 'n') && envelopes[plain(name)]:
				named = append(named, name)
			case !aboutAnswer[plain(name)]:
				others = append(others, name)
			}
		}
		switch {
		case len(named) > 0 && (r[named[0]].Kind() != 'n' || len(others) == 0):
			body = r[named[0]]
		case len(others) == 1 && recordOf(r[others[0]]).hasID():
			body = r[others[0]]
		default:
			return body
		}
	}
	return body
}

// listIn returns the records of a noun that an answer lists, even inside another record.
func listIn(body value, noun string) ([]value, bool) {
	for _, v := range []value{body, unwrap(body, noun, nil)} {
		r := recordOf(v).flat()
		for _, name := range r.names() {
			if inner := unwrap(r[name], noun, nil); sameNoun(name, noun) && inner.Kind() == '[' {
				return query.Elements(inner), true
			}
		}
		if v.Kind() == '[' {
			return query.Elements(v), true
		}
	}
	return nil, false
}

var (
	moreName  = lazy.MustCompile(`^(has(more|next)|more|next|truncated|incomplete|odatanextlink|startingafter)`)
	totalName = lazy.MustCompile(`^(total|totalcount|count|totalresults|totalitems|totalsize)$`)
	pageSizes = []int{10, 15, 20, 25, 30, 40, 50, 100, 200, 250, 500, 1000}
)

// goesOn reports whether an answer shows that its list of n records is only a page.
func goesOn(body value, n, depth int) bool {
	for name, v := range recordOf(body) {
		total, err := strconv.Atoi(query.Text(v))
		switch name = plain(name); {
		case moreName().MatchString(name) && !isEmpty(v), name == "cursor" && !isEmpty(v), totalName().MatchString(name) && err == nil && total > n:
			return true
		case v.Kind() == '{' && depth < 2 && goesOn(v, n, depth+1):
			return true
		}
	}
	return false
}

// Records returns the records in the result of an MCP tool, for a configured read. It returns nil if the
// tool says that there is none. Pick, if it is not nil, takes the records from the answer's body.
func Records(result value, pick func(body value) (value, error)) ([]value, error) {
	a := mcpAnswer(result)
	if a.err == nil && !a.absent && a.file != nil && pick == nil {
		return []value{jsondoc.Encode(record{"text": a.file})}, nil
	}
	if a.err == nil && !a.absent && a.body == nil {
		a.readProse()
		lines := recordOf(a.body)
		if lines != nil {
			lines["text"] = jsondoc.Encode(a.text)
			a.body = jsondoc.Encode(lines)
		}
	} else if a.err == nil && !a.absent {
		a.readRefusal()
	}
	if a.err != nil || a.absent {
		return nil, a.err
	}
	if pick == nil {
		pick = func(body value) (value, error) { return unwrap(body, "", nil), nil }
	}
	found, err := pick(a.body)
	if err != nil {
		return nil, fmt.Errorf("the answer does not hold the records: %w", err)
	}
	switch records := query.Elements(found); {
	case found.Kind() == '{':
		return []value{found}, nil
	case found.Kind() == 'n':
		return nil, nil
	case found.Kind() != '[':
		return nil, errors.New("the answer is neither a record nor a list")
	case goesOn(a.body, len(records), 0):
		return nil, errors.New("the answer is only part of a list; narrow the read")
	default:
		return records, nil
	}
}

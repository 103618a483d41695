package derive

import (
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/footprint/vocab"
	"github.com/deed/deed/internal/core/outcome/query"
)

// A receipt is the tool's answer to the write. It can lead to a record, but is no evidence of one.
type receipt struct {
	status   int
	location string
	body     value
	record   record
	text     string
	refused  bool // it says that the call failed, although it came as a success
	accepted bool // it says only that the work will be done
}

func readReceipt(output value, part *Part) (r receipt) {
	reply := recordOf(parsed(output))
	r.body, r.text = parsed(output), query.Text(output)
	status := reply.get("status")
	if status.Kind() != '0' {
		status = reply.get("status_code")
	}
	switch {
	case reply["content"].Kind() == '[':
		a := mcpAnswer(output)
		r.body, r.text = a.body, a.text
	case status.Kind() == '0' && !reply.hasID():
		r.status, _ = strconv.Atoi(string(status))
		r.location, r.text = query.Text(recordOf(reply["headers"]).get("location")), ""
		for _, name := range []string{"data", "json", "body"} {
			if reply[name] != nil {
				r.body = parsed(reply[name])
			}
		}
	}
	a := answer{body: r.body}
	if r.body.Kind() == '{' {
		a.readRefusal()
	}
	r.refused = a.err != nil || a.absent || r.status >= 400
	inner := unwrap(r.body, part.Noun, nil)
	if list := query.Elements(inner); len(list) == 1 {
		inner = list[0]
	}
	r.record = recordOf(inner).flat()
	r.accepted = r.status == http.StatusAccepted || r.isOfJob(part)
	return r
}

var (
	jobName    = lazy.MustCompile(`^(job|operation)(id|uid|url|status)$|^job$|^taskuid$`)
	jobStates  = vocab.SetOf(`accepted queued enqueued scheduled pending processing running inprogress`)
	queuedText = lazy.MustCompile(`(?i)\b(queued|enqueued|scheduled for|will be (created|updated|deleted|processed|applied))\b`)
)

// isOfJob reports whether the receipt is about work that is yet to be done, and not about the record.
func (r receipt) isOfJob(part *Part) bool {
	if r.record == nil {
		return part.Table == nil && part.Noun != fileNoun && queuedText().MatchString(r.text)
	}
	isShown := func(f Field) bool { return !f.isMissing(r.record, part.Noun) }
	if slices.ContainsFunc(part.Fields, isShown) || slices.Contains(part.Place, r.member("id", part.Noun)) {
		return false
	}
	isUnfinished := r.record["done"].Kind() != 't' && strings.Contains(query.Text(r.record["name"]), "operations/")
	return isUnfinished || slices.ContainsFunc(r.record.names(), func(name string) bool {
		return jobName().MatchString(plain(name)) && !identifies(name, part.Noun) || stateNames[plain(name)] && jobStates[plain(query.Text(r.record[name]))]
	})
}

// madeWords are those by which an answer speaks of the record that it made, as in insertedId.
var madeWords = vocab.SetOf(`insert inserted created new`)

// member returns one of the ids that the receipt gives for a record of the noun, or "".
func (r receipt) member(identity, noun string) string {
	for _, name := range r.record.names() {
		of, own := cutIdentity(name)
		if v := r.record[name]; own == identity && (identifies(name, noun) || madeWords[of] && !r.record.hasID()) && isScalar(v) && !redacted(v) {
			return query.Text(v)
		}
	}
	return ""
}

var labelledID = lazy.MustCompile(`(?i)(?:\b(\w+)[\s:=]+["'\x60(]?|(#))#?([\w-]*\d[\w-]*)`)

// valueFor returns what the receipt gives for a read's parameter, or "". An id does not stand in for a
// number, since systems that have both would show another record.
func (r receipt) valueFor(parameter, noun string) string {
	if v := r.record.get(parameter); parameter != "" && isScalar(v) && !redacted(v) {
		return query.Text(v)
	}
	_, identity := cutIdentity(parameter)
	names := map[string][]string{
		"id": {"id", "uuid", "gid", "sid", "key"}, "number": {"number", "iid", "index"}, "index": {"index", "number"}, "key": {"key", "id"},
	}[identity]
	for _, name := range append(names, identity) {
		if id := r.member(name, noun); id != "" && name != "" {
			return id
		}
	}
	if link, err := url.Parse(query.Text(r.record.get("url"))); err == nil && slices.Contains(names, "number") && decimal().MatchString(path.Base(link.Path)) {
		return path.Base(link.Path)
	}
	if r.record != nil || names == nil {
		return ""
	}
	for _, match := range labelledID().FindAllStringSubmatch(r.text, 20) {
		label := strings.ToLower(match[1])
		if slices.Contains(names, label) || slices.Contains(vocab.Words(noun), label) || match[2] != "" {
			return match[3]
		}
	}
	return ""
}

// rows returns how many rows the tool says that a statement changed, or nil.
func (r receipt) rows() *int {
	reply := recordOf(r.body)
	for _, name := range []string{"rows_affected", "affected_rows", "rowcount", "row_count", "changes"} {
		if n, err := strconv.Atoi(string(reply.get(name))); err == nil && n >= 0 {
			return &n
		}
	}
	if reply["columns"] != nil && reply["truncated"].Kind() == 'f' {
		return new(len(query.Elements(reply["rows"])))
	}
	return nil
}

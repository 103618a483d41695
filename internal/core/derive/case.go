package derive

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/outcome"
	"github.com/deed/deed/internal/core/outcome/query"
)

// A Case is a check applied to its call.
type Case struct {
	*Check
	Call     outcome.Call // only its times, its execution and its output count
	Baseline []Reading
}

// A Reading is what one read showed, reduced to what bears on the call. It is recorded.
type Reading struct {
	Part    int         `json:"part,omitzero"`
	At      time.Time   `json:"at,omitzero"` // when a baseline's read began
	Query   query.Query `json:"query"`
	Records []value     `json:"records,omitempty"`
	Error   string      `json:"error,omitempty"`
	Doubt   Doubt       `json:"doubt,omitempty"`

	// The baseline of a list keeps a digest of each record that is at all like the new one, and counts
	// those that are equal to it. A later reading of the list has only the records that are not among them.
	Seen  []string `json:"seen,omitempty"`
	Equal int      `json:"equal,omitzero"`
	// Shown names the call's fields that the baseline of a list shows for any record.
	Shown []string `json:"shown,omitempty"`
}

// A Doubt says why a reading proves less than it seems to.
type Doubt string

// The doubts.
const (
	NoRoute   Doubt = "no_route"  // "not found" may be about the path, and not the record
	Partial   Doubt = "partial"   // the list goes on
	Prose     Doubt = "prose"     // the record was read from lines of text
	Unusable  Doubt = "unusable"  // the answer is not the record that was meant
	Forbidden Doubt = "forbidden" // a rule would have stopped the read, so it was not made
)

func (r Reading) made() bool { return r.Query.Source != "" }

func (r Reading) usable() bool {
	return r.made() && r.Error == "" && r.Doubt != Unusable && r.Doubt != Forbidden
}

// shows reports whether the reading has the part's record.
func (r Reading) shows() bool { return r.usable() && len(r.Records) > 0 }

// Settled reports whether a reading makes the other reads of its part needless.
func (c *Case) Settled(read Read, r Reading, isBaseline bool) bool {
	if isBaseline {
		return r.shows() || r.usable() && r.Doubt == ""
	}
	if r.shows() {
		return !c.needsList(read, recordOf(r.Records[0]))
	}
	return c.Parts[read.Part].Effect == Delete && c.baselineOf(read).shows()
}

func (c *Case) bound(read Read, part int) Read {
	read.Query.Source, read.Part = c.Source, part
	return read
}

// Before returns the reads for the baseline.
func (c *Case) Before() (reads []Read) {
	for i, part := range c.Parts {
		for _, read := range part.Reads {
			if !read.Late {
				reads = append(reads, c.bound(read, i))
			}
		}
	}
	return reads
}

// After returns the reads that follow the call, in the order that observations and facts keep.
func (c *Case) After() (reads []Read) {
	for i := range c.Parts {
		for _, read := range c.readsAfter(i) {
			reads = append(reads, c.bound(read, i))
		}
	}
	return reads
}

func (c *Case) readsAfter(i int) (reads []Read) {
	part := &c.Parts[i]
	if part.Table != nil && part.Table.ByKey != "" {
		return c.rowReads(i)
	}
	if part.Post != nil {
		reads = part.Post.reads(readReceipt(c.Call.Output, part), part)
	}
	for _, read := range part.Reads {
		complete := true
		for param, kind := range read.Receipt {
			id := readReceipt(c.Call.Output, part).valueFor(param, part.Noun)
			read.Query.Params = maps.Clone(read.Query.Params)
			if read.Query.Params == nil {
				read.Query.Params = map[string]value{}
			}
			read.Query.Params[param], complete = coerce(jsondoc.Encode(id), kind), id != ""
		}
		if complete {
			reads = append(reads, read)
		}
	}
	return reads
}

// baselineOf returns what a read showed before the call. It is the zero value if that is not known.
func (c *Case) baselineOf(read Read) Reading {
	for _, b := range c.Baseline {
		if b.Part == read.Part && b.usable() && SameQuery(b.Query, read.Query) {
			return b
		}
	}
	return Reading{}
}

// SameQuery reports whether two queries are equal.
func SameQuery(a, b query.Query) bool {
	return a.Source == b.Source && a.SQL == b.SQL && a.Get == b.Get && a.Call == b.Call && maps.EqualFunc(a.Params, b.Params, identical)
}

// Note reduces a source's answer to a reading. Redact takes the secrets out of a record.
func (c *Case) Note(read Read, answers []value, isBaseline bool, redact func([]byte) []byte) Reading {
	part := &c.Parts[read.Part]
	reading := Reading{Part: read.Part, Query: read.Query}
	var records []record
	switch {
	case part.Table != nil:
		for _, row := range answers {
			r := recordOf(row)
			for name, v := range r {
				r[name] = abridge(v)
			}
			records = append(records, r)
		}
	case len(answers) != 1:
		reading.Doubt = Unusable
	default:
		records = c.recordsIn(read, answers[0], &reading)
	}
	for i, r := range records {
		records[i] = recordOf(redact(jsondoc.Encode(r)))
	}
	if read.List && read.Match == nil {
		records = c.sift(read, records, isBaseline, &reading)
	}
	for _, r := range records {
		text := jsondoc.Encode(r)
		_ = text.Format(jsontext.ReorderRawObjects(true)) // it was just made of valid JSON
		reading.Records = append(reading.Records, text)
	}
	return reading
}

// recordsIn returns the records of an API's or a tool's answer, and notes what is wrong with it.
func (c *Case) recordsIn(read Read, raw value, reading *Reading) (records []record) {
	part := &c.Parts[read.Part]
	a := part.answerTo(read, raw)
	if read.Query.Get == "" && a.err == nil && !a.absent {
		isText := part.Noun == fileNoun && len(part.Fields) > 0
		switch {
		case isText && (a.file != nil || len(a.text) > longestRefusal || !notFound().MatchString(a.text) || a.text == query.Text(part.Fields[0].Value)):
			return []record{a.fileIn(part.Fields[0].Value)}
		case part.Noun == fileNoun && a.file != nil:
			return []record{{}}
		case a.body == nil:
			a.readProse()
		default:
			a.readRefusal()
		}
		if f, ok := part.bareField(read, a); ok {
			isKeyed := record(read.Query.Params).get("key") != nil && f.Name == "value"
			if !isKeyed || compareText(query.Text(f.Value), a.text) == doubtful {
				reading.Doubt = Prose // the text may be about something else, or be a sentence around the value
			}
			return []record{{f.Name: abridge(jsondoc.Encode(a.text))}}
		}
	}
	reading.Doubt = a.doubt
	switch {
	case a.err != nil:
		reading.Error = a.err.Error()
		return nil
	case a.absent && read.List:
		reading.Doubt = Unusable // what would hold the list is not there
		return nil
	case a.absent, a.doubt == Unusable:
		return nil
	case part.Noun == fileNoun:
		return []record{{}}
	case read.List:
		return part.listed(read, a, reading)
	}
	return c.single(read, a, reading)
}

func (p *Part) answerTo(read Read, raw value) answer {
	if read.Query.Get != "" {
		return httpAnswer(raw, p.Noun, read.Query.Get)
	}
	return mcpAnswer(raw)
}

// bareField returns the field whose value is the whole text of an answer, as a store of keys and values gives it.
func (p *Part) bareField(read Read, a answer) (Field, bool) {
	i := slices.IndexFunc(p.Fields, func(f Field) bool { return f.Name == "value" || len(p.Fields) == 1 })
	if i < 0 || read.List {
		return Field{}, false
	}
	f := p.Fields[i]
	shown := f.valueIn(recordOf(unwrap(a.body, p.Noun, p.Fields)).flat(), p.Noun)
	isDocument := f.Name == "value" && f.Value.Kind() == '"' && parsed(f.Value).Kind() != '"'
	switch {
	case f.Value.Kind() == '"' && a.text != "" && a.text == query.Text(f.Value):
		return f, true // although it may read like a record, or like an error
	case a.absent, a.err != nil, shown != nil:
		return f, false
	case a.doubt == Prose:
		return f, isEmpty(a.body)
	}
	return f, isDocument && a.text != ""
}

// listed returns the records of a list that the read is about.
func (p *Part) listed(read Read, a answer, reading *Reading) (records []record) {
	elements, ok := listIn(a.body, p.Noun)
	if !ok && recordOf(a.body).hasID() && read.Query.Call != "" && !isOwner(recordOf(a.body), p) {
		elements, ok = []value{a.body}, true // a list of one, from a server that sends each record apart
	}
	if !ok {
		reading.Doubt = Unusable
		return nil
	}
	if a.more || goesOn(a.body, len(elements), 0) || slices.Contains(pageSizes, len(elements)) && !read.Entire || read.Page > 0 && len(elements) >= read.Page {
		reading.Doubt = Partial
	}
	comparable := len(elements) == 0
	for _, element := range elements {
		r := recordOf(unwrap(element, "node", p.Fields)).flat()
		if isScalar(element) {
			r = record{"name": element}
			for _, f := range p.Fields {
				if proseNames[plain(f.Name)] {
					r = record{f.Name: element}
				}
			}
		}
		for name := range read.Match {
			_, v := r.find(name, p.Noun)
			comparable = comparable || v != nil || name == "" && len(r.ids(p.Noun)) > 0
		}
		comparable = comparable || read.Match == nil && slices.ContainsFunc(p.Fields, func(f Field) bool { return !f.isMissing(r, p.Noun) })
		if r.matches(read.Match, p.Noun) {
			records = append(records, p.keep(r))
		}
	}
	if !comparable {
		reading.Doubt = Unusable
		return nil
	}
	return records
}

// isOwner reports whether a record is the one that the part's list belongs to.
func isOwner(r record, p *Part) bool {
	return slices.ContainsFunc(r.ids(""), func(id string) bool { return slices.Contains(p.Place, id) })
}

// wholeText names the digest of the text that a record was read from.
const wholeText = "(text)"

// single returns the one record of an answer.
func (c *Case) single(read Read, a answer, reading *Reading) []record {
	part := &c.Parts[read.Part]
	body := unwrap(a.body, part.Noun, part.Fields)
	elements := query.Elements(body)
	isListField := len(part.Fields) == 1 && part.Fields[0].Value.Kind() == '[' && sameNoun(part.Fields[0].Name, part.Noun)
	switch {
	case isListField && (body.Kind() == '[' || body.Kind() == 'n'):
		body = jsondoc.Encode(record{part.Fields[0].Name: body})
	case body.Kind() == 'n', body.Kind() == '[' && len(elements) == 0, read.Query.Call != "" && a.doubt != Prose && isEmpty(body):
		return nil
	case body.Kind() == '[' && part.Effect == Delete:
		return []record{{"count": jsondoc.Encode(len(elements))}}
	case len(elements) == 1:
		body = elements[0]
	}
	r := recordOf(body).flat()
	given := readReceipt(c.Call.Output, part).member("id", part.Noun)
	shown := receipt{record: r}.member("id", part.Noun)
	switch {
	case r == nil, part.Effect == Create && given != "" && shown != "" && given != shown && read.Query.Get != "":
		reading.Doubt = Unusable
		return nil
	case len(part.Fields) == 0 && part.Effect == Set && len(r) > 0 && !r.hasID() && r.ids(part.Noun) == nil:
		reading.Doubt = Unusable
		return nil
	}
	if a.doubt == Prose {
		part.findInLines(r, a.text)
	}
	kept := part.keep(r)
	if slices.ContainsFunc(part.Fields, func(f Field) bool { return f.Implied }) && c.isAnswered(part, r) {
		kept[answered] = value("true")
	}
	if a.doubt == Prose {
		kept[wholeText] = jsondoc.Encode(digest(a.text))
	}
	return []record{kept}
}

var wordList = lazy.MustCompile(`^[\w-]*(, ?[\w-]+)*$`)

// findInLines adds to a record that was read from lines of text what those show in other ways: a list as
// words between commas, and a title or a body as lines with no name. One that is not there becomes null.
func (p *Part) findInLines(r record, text string) {
	for _, f := range p.Fields {
		name, got := f.in(r, p.Noun)
		isText := f.Test == "" && f.Value.Kind() == '"' && !query.Blank(f.Value) && (f.Name == "title" || bodyNames[plain(f.Name)])
		switch {
		case got != nil && (f.Test == Has || f.Test == Lacks) && wordList().MatchString(query.Text(got)):
			r[name] = jsondoc.Encode(asList(got))
		case got == nil && isText && hasLines(text, query.Text(f.Value), f.Name == "title"):
			r[f.Name] = f.Value
		case got == nil && isText:
			r[f.Name] = null
		}
	}
}

// hasLines reports whether a text starts with a title, which may be a heading, or ends with a body after an empty line.
func hasLines(text, lines string, isTitle bool) bool {
	text, lines = strings.TrimSpace(text), strings.TrimSpace(lines)
	if isTitle {
		heading, _, _ := strings.Cut(text, "\n")
		return bare(heading) == bare(lines)
	}
	_, body, _ := strings.Cut(text, "\n\n")
	return strings.TrimSpace(body) == lines
}

// sift keeps of a list what may be the call's new record.
func (c *Case) sift(read Read, records []record, isBaseline bool, reading *Reading) (kept []record) {
	part := &c.Parts[read.Part]
	seen := map[string]int{}
	for _, b := range c.Baseline {
		for _, d := range b.Seen {
			if b.Part == read.Part {
				seen[d]++
			}
		}
	}
	for _, f := range part.Fields {
		if isBaseline && part.Table == nil && slices.ContainsFunc(records, func(r record) bool { return !f.isMissing(r, part.Noun) }) {
			reading.Shown = append(reading.Shown, f.Name)
		}
	}
	named := c.receiptID(part)
	var updated []record // by a call that makes a record only if there is none
	for _, r := range records {
		agreeing, worst := part.likeness(r)
		isNamed := named != "" && slices.Contains(r.ids(part.Noun), named)
		d := part.digestOf(r)
		switch {
		case agreeing == 0 && !isNamed:
		case isBaseline:
			reading.Seen = append(reading.Seen, d)
			if worst < wrong {
				reading.Equal++
			}
		case seen[d] > 0 && !isNamed:
			seen[d]--
			if worst < wrong && part.Table == nil && c.baselineOf(read).Equal == 0 {
				updated = []record{r}
			}
		case worst < wrong || isNamed || named == "" && !read.Late && c.baselineOf(read).made():
			kept = append(kept, r)
		}
	}
	if part.Table != nil {
		slices.Reverse(kept) // of rows that are as close, the first made is the likeliest
	}
	slices.SortStableFunc(kept, func(a, b record) int {
		x, worstX := part.likeness(a)
		y, worstY := part.likeness(b)
		return cmp.Or(first(slices.Contains(a.ids(part.Noun), named), slices.Contains(b.ids(part.Noun), named)), cmp.Compare(worstX, worstY), cmp.Compare(y, x))
	})
	i := slices.IndexFunc(kept, func(r record) bool { _, worst := part.likeness(r); return worst == wrong })
	switch {
	case updated != nil && (len(kept) == 0 || i == 0):
		return updated
	case i >= 0: // of the records that are not as asked, one is enough to show
		return kept[:max(i, 1)]
	}
	return kept
}

// first orders true before false.
func first(a, b bool) int {
	return cmp.Compare(map[bool]int{false: 1}[a], map[bool]int{false: 1}[b])
}

// receiptID returns the id that the receipt gives for a new record, or "".
func (c *Case) receiptID(part *Part) string {
	if part.Table != nil || part.Effect != Create || len(c.Parts) > 1 {
		return ""
	}
	r := readReceipt(c.Call.Output, part)
	id := cmp.Or(r.member("id", part.Noun), r.member("uuid", part.Noun))
	if slices.Contains(part.Place, id) && part.Post == nil {
		return "" // it may be the id of the record that owns the list
	}
	return id
}

// likeness counts the fields in which a record may be the one that was asked for, and gives the worst verdict.
func (p *Part) likeness(r record) (agreeing int, worst verdict) {
	for _, f := range p.asked(r) {
		v := f.compare(f.valueIn(r, p.Noun), nil)
		worst = max(worst, v)
		if v == same || v == doubtful && f.Test != Clock {
			agreeing++
		}
	}
	return agreeing, worst
}

// asked returns the fields of a new record. A row brings their values with it.
func (p *Part) asked(r record) []Field {
	if p.Table == nil {
		return p.Fields
	}
	return withValues(p.Fields, r, insertedPrefix)
}

func withValues(fields []Field, row record, prefix string) []Field {
	fields = slices.Clone(fields)
	for i := range fields {
		fields[i].Value = row[prefix+fields[i].Name]
	}
	return fields
}

// idOf returns what a record is known by, or "".
func (p *Part) idOf(r record) string {
	if p.Table == nil {
		return cmp.Or(r.ids(p.Noun)...)
	}
	var values []string
	for _, column := range p.Table.Key {
		text := query.Text(r[column])
		if len(p.Table.Key) > 1 && strings.ContainsAny(text, `,"`) {
			text = strconv.Quote(text) // or two keys could read alike
		}
		values = append(values, text)
	}
	return strings.Join(values, ", ")
}

func (p *Part) digestOf(r record) string {
	if id := p.idOf(r); id != "" {
		return digest(id)
	}
	own := maps.Clone(r)
	maps.DeleteFunc(own, func(name string, _ value) bool { return strings.HasPrefix(name, insertedPrefix) })
	return digest(string(jsondoc.Encode(own)))
}

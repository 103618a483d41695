package derive

import (
	"cmp"
	"slices"
	"strings"

	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/core/outcome/query"
)

// A Pairing is the check that a tool's calls get, or with a method argument, those of one method.
type Pairing struct {
	Argument, Method string
	// Check is that of a call which gives every argument. Each value in it is a [mark].
	Check *Check
	each  string // the argument whose items are checked, if any
}

// A mark stands for an argument in a sample call. The expression for that argument follows it.
const mark = "\u2063"

// Pairings returns how the writes of an MCP tool are checked.
func Pairings(t *Tool, s *Server) (all []Pairing) {
	for _, o := range t.operations() {
		args := sampleOf(record{"properties": jsondoc.Encode(o.params)}, "args")
		var p Pairing
		for name, method := range o.method {
			args[name], p.Argument, p.Method = method, name, query.Text(method)
		}
		if o.use.OnlyReads {
			continue
		}
		if items := (write{operation: o, args: args}).items(); items[0].batch {
			p.each = args.names()[slices.IndexFunc(args.names(), func(name string) bool { return !identical(items[0].args[name], args[name]) })]
		}
		p.Check = MCP(t, jsondoc.Encode(args), s)
		all = append(all, p)
	}
	return all
}

// sampleOf returns an object with a mark for each property of a schema, but for those that change what kind of call it is.
func sampleOf(schema record, expression string) record {
	values, properties := record{}, recordOf(schema["properties"])
	for _, name := range properties.names() {
		if dryRunName().MatchString(plain(name)) || slices.Contains([]string{"encoding", "mode", "append"}, plain(name)) {
			continue
		}
		property, path := recordOf(properties[name]), expression+"."+name
		items := recordOf(property["items"])
		switch {
		case items["properties"] != nil:
			values[name] = jsondoc.Encode([]record{sampleOf(items, path+"[]")})
		case query.Text(property["type"]) == "array":
			values[name] = jsondoc.Encode([]string{mark + path + "[]"})
		case property["properties"] != nil:
			values[name] = jsondoc.Encode(sampleOf(property, path))
		default:
			values[name] = jsondoc.Encode(mark + path)
		}
	}
	return values
}

// Tools names the tools that a check calls.
func (c *Check) Tools() (names []string) {
	for _, part := range c.Parts {
		for _, read := range part.Reads {
			name := read.Query.Call
			for _, argument := range methodNames {
				if method := read.Query.Params[argument]; method != nil {
					name += " (" + query.Text(method) + ")"
				}
			}
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// A Draft is a derived check in the words of the config.
type Draft struct {
	Source  string            `json:"source"`
	Each    string            `json:"each,omitempty"`
	SQL     string            `json:"sql,omitempty"`
	Get     string            `json:"get,omitempty"`
	Call    string            `json:"call,omitempty"`
	Params  map[string]string `json:"params,omitempty"`
	Records string            `json:"records,omitempty"`
	Where   string            `json:"where,omitempty"`
	Gone    bool              `json:"gone,omitempty"`
	Expect  map[string]string `json:"expect,omitempty"`
	Done    string            `json:"done,omitempty"`
}

// Drafts returns the configured checks that come closest to the pairing's.
func (p Pairing) Drafts(source string) (drafts []Draft) {
	for _, part := range p.Check.Parts {
		part.Fields = slices.DeleteFunc(slices.Clone(part.Fields), func(f Field) bool { return f.RemarkOn != "" })
		d := Draft{Source: source, Gone: part.Effect == Delete, Params: map[string]string{}, Expect: map[string]string{}}
		if p.each != "" {
			d.Each = "args." + p.each
		}
		switch {
		case part.Table != nil:
			d.draftStatement(part)
		case part.Post != nil:
			d.Get, d.Params["id"] = strings.TrimSuffix(part.Post.Path, "/")+"/{id}", "output.body.id"
		default:
			p.draftRead(&d, part)
		}
		for _, f := range part.Fields {
			p.draftField(&d, f, part)
		}
		drafts = append(drafts, d)
	}
	return drafts
}

func (d *Draft) draftStatement(part Part) {
	d.SQL = part.Reads[0].Query.SQL
	if part.Reads[0].List {
		d.SQL = d.SQL[:strings.LastIndex(d.SQL, " ")] + " 1"
	}
}

func (p Pairing) draftRead(d *Draft, part Part) {
	read := part.Reads[0]
	d.Get, d.Call = read.Query.Get, read.Query.Call
	for name, v := range read.Query.Params {
		d.Params[name] = p.expression(v)
	}
	for name := range read.Receipt {
		_, identity := cutIdentity(name)
		d.Params[name] = "output." + identity
	}
	if !read.List {
		return
	}
	plural := strings.Replace(part.Noun[strings.LastIndex(part.Noun, "_")+1:]+"s", "ys", "ies", 1)
	d.Records = "type(body) == list ? body : body." + plural
	var conditions []string
	for _, name := range record(read.Match).names() {
		conditions = append(conditions, "record."+cmp.Or(name, "id")+" == "+p.expression(read.Match[name]))
	}
	isNamed := slices.ContainsFunc(part.Fields, func(f Field) bool { return titleNames[plain(f.Name)] })
	for _, f := range part.Fields {
		if read.Match == nil && isScalar(f.Value) && (titleNames[plain(f.Name)] || !isNamed) {
			conditions = append(conditions, "record."+f.Name+" == "+p.expression(f.Value))
		}
	}
	d.Where = strings.Join(conditions, " && ")
}

func (p Pairing) draftField(d *Draft, f Field, part Part) {
	switch asked := p.expression(f.Value); {
	case part.Table != nil && !f.Relative && f.Test == "":
		prefix := map[Effect]string{Set: updatedPrefix, Create: insertedPrefix}[part.Effect]
		d.Expect[f.Name] = "record[" + string(jsondoc.Encode(prefix+f.Name)) + "]"
	case part.Table != nil, f.Value == nil, f.Test == Adds, switchName().MatchString(plain(f.Name)):
	case f.Implied && !part.isAction(), f.Implied && f.Test == State && len(part.Fields) > 1: // a configured check would insist on it
	case f.Test == State:
		d.Done = "record.state in " + asked
	case f.Test == Has:
		d.Done = asked + ".all(x, x in record." + f.Name + ")"
	case f.Test == Lacks:
		d.Done = "!" + asked + ".exists(x, x in record." + f.Name + ")"
	case f.Test == Content:
		d.Expect["text"] = asked
	case f.Test == Appends:
		d.Done = "record.text.contains(" + asked + ")"
	case f.Test == Edits:
		replacement := p.expression(query.Elements(firstOf(f.Value))[1])
		d.Done = "record.text.contains(" + replacement + ")"
		if list, member, ok := strings.Cut(replacement, "[]"); ok {
			d.Done = list + ".all(edit, record.text.contains(edit" + member + "))"
		}
	default:
		d.Expect[f.Name] = asked
	}
}

// expression returns the expression for a value: the argument that it stands for, or else the value itself.
func (p Pairing) expression(v value) string {
	single := v
	if v.Kind() == '[' {
		single = firstOf(v)
	}
	for _, member := range recordOf(single) {
		if list, _, ok := strings.Cut(query.Text(member), "[]"); ok {
			return strings.TrimPrefix(list, mark)
		}
	}
	text, marked := strings.CutPrefix(query.Text(single), mark)
	if !marked {
		return string(v)
	}
	text = strings.Replace(text, "args."+p.each+"[]", "item", 1)
	if list, whole := strings.CutSuffix(text, "[]"); whole || v.Kind() != '[' {
		return list
	}
	return "[" + text + "]"
}

package yamlfile

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/plaintext"
)

type decoder struct {
	*File
	expand  Expander
	skipped int
}

func (d *decoder) decode(n *node, v reflect.Value, at string) {
	d.lines[at] = cmp.Or(d.lines[at], n.line)
	if raw, ok := v.Addr().Interface().(*jsontext.Value); ok {
		*raw = d.appendJSON(nil, n, at)
		return
	}
	if v.Kind() == reflect.Pointer {
		if n.kind != null {
			v.Set(reflect.New(v.Type().Elem()))
			d.decode(n, v.Elem(), at)
		}
		return
	}
	before := len(d.mistakes) + d.skipped
	d.Report(at, d.fill(n, v, at))
	if section, ok := v.Addr().Interface().(interface{ Validate() error }); ok && len(d.mistakes)+d.skipped == before {
		d.Report(at, section.Validate())
	}
}

func (d *decoder) fill(n *node, v reflect.Value, at string) error {
	target := v.Addr().Interface()
	text, isText := target.(encoding.TextUnmarshaler)
	switch {
	case n.kind == null:
		return nil
	case n.kind == scalar && isText:
		if s, ok := d.text(n, at); ok {
			return text.UnmarshalText([]byte(s))
		}
	case n.kind == mapping && v.Kind() == reflect.Struct && len(Fields(v.Type())) > 0:
		d.fillStruct(n, v, at)
	case n.kind == mapping && v.Kind() == reflect.Map:
		d.fillMap(n, v, at)
	case n.kind == list && v.Kind() == reflect.Slice:
		d.fillSlice(n.items, v, at)
	case unmarshalsJSON(target):
		return d.fillByJSON(n, target, at)
	case n.kind == scalar && v.Kind() == reflect.Slice && shapeOf(v.Type().Elem()) == scalar:
		d.fillSlice([]*node{n}, v, at)
	case n.kind != shapeOf(v.Type()):
		return wrongShape(n, v.Type())
	default:
		if s, ok := d.text(n, at); ok {
			return setScalar(v, s)
		}
	}
	return nil
}

func unmarshalsJSON(target any) bool {
	switch target.(type) {
	case json.Unmarshaler, json.UnmarshalerFrom:
		return true
	}
	return false
}

func (d *decoder) fillByJSON(n *node, target any, at string) error {
	if n.kind == scalar { // a short form is text, whatever it looks like
		n = &node{kind: scalar, text: n.text, quoted: true}
	}
	err := json.Unmarshal(d.appendJSON(nil, n, at), target, json.RejectUnknownMembers(true))
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok && semantic.Err != nil {
		return semantic.Err
	}
	return err
}

func shapeOf(t reflect.Type) kind {
	if reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) {
		return scalar
	}
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		return mapping
	case reflect.Slice:
		return list
	}
	return scalar
}

func wrongShape(n *node, t reflect.Type) error {
	want, advice := shapeOf(t), ""
	switch {
	case want == scalar:
		advice = "; if it is meant as text, " + quoteIt
	case want == list:
		advice = `; start each item with "- "`
	case t.Kind() == reflect.Struct:
		advice = "; its members are " + strings.Join(slices.Sorted(maps.Keys(Fields(t))), ", ")
	default:
		advice = `; write "name: value" for each entry`
	}
	return fmt.Errorf("this is %s where %s belongs%s", n.kind, want, advice)
}

// An Extended struct has settings besides its fields, which are known only at run time.
type Extended interface {
	// Settings returns, by name, a pointer to where each is kept.
	Settings() map[string]any
}

// Fields returns the fields of a struct by the names that a document uses for them, less those
// tagged yaml:"-". A setting of an [Extended] struct has only a Type.
func Fields(t reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" && field.Tag.Get("yaml") != "-" {
			fields[name] = field
		}
	}
	if extended, ok := reflect.New(t).Interface().(Extended); ok {
		for name, setting := range extended.Settings() {
			fields[name] = reflect.StructField{Type: reflect.TypeOf(setting).Elem()}
		}
	}
	return fields
}

func (d *decoder) fillStruct(n *node, v reflect.Value, at string) {
	fields := Fields(v.Type())
	for _, m := range n.members {
		name := strings.ReplaceAll(strings.ToLower(m.name), "-", "_")
		if field, ok := fields[name]; ok {
			d.decodeMember(m, fieldOf(v, field, name), child(at, name))
			if m.value.kind == null && holdsText(field.Type) {
				d.Report(child(at, name), errors.New("this is empty; give it a value, or remove it"))
			}
			continue
		}
		if strings.HasPrefix(m.name, "x-") { // a place to define anchors
			continue
		}
		place := ""
		if at != "" {
			place = " in " + at
		}
		d.failf(m.line, "unknown setting %q%s%s", m.name, place, plaintext.Suggest(name, slices.Collect(maps.Keys(fields))))
	}
}

func fieldOf(v reflect.Value, field reflect.StructField, name string) reflect.Value {
	if field.Index == nil {
		return reflect.ValueOf(v.Addr().Interface().(Extended).Settings()[name]).Elem()
	}
	return v.FieldByIndex(field.Index)
}

// holdsText reports whether a type is text or a list of texts. Left out, such a setting often means
// "any", which an empty one must not pass for.
func holdsText(t reflect.Type) bool {
	return t.Kind() == reflect.String || t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.String
}

func (d *decoder) fillMap(n *node, v reflect.Value, at string) {
	v.Set(reflect.MakeMap(v.Type()))
	for _, m := range n.members {
		value := reflect.New(v.Type().Elem()).Elem()
		d.decodeMember(m, value, child(at, m.name))
		v.SetMapIndex(reflect.ValueOf(m.name).Convert(v.Type().Key()), value)
	}
}

func (d *decoder) decodeMember(m member, v reflect.Value, at string) {
	if first := d.lines[at]; first != 0 {
		d.failf(m.line, "%s is already set on line %d; keep only one", at, first)
		return
	}
	d.lines[at] = m.line
	d.decode(m.value, v, at)
}

func (d *decoder) fillSlice(items []*node, v reflect.Value, at string) {
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		d.decode(item, v.Index(i), fmt.Sprintf("%s[%d]", at, i))
	}
}

// text reports a failed expansion itself.
func (d *decoder) text(n *node, at string) (string, bool) {
	if d.expand == nil {
		return n.text, true
	}
	text, err := d.expand(at, n.text)
	if errors.Is(err, ErrSkip) {
		d.skipped++
	} else if err != nil {
		d.Report(at, err)
	}
	return text, err == nil
}

var truths = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

func setScalar(v reflect.Value, text string) error {
	digits := strings.ReplaceAll(text, "_", "")
	switch {
	case v.Kind() == reflect.String:
		v.SetString(text)
	case v.Kind() == reflect.Bool:
		truth, ok := truths[strings.ToLower(text)]
		if !ok {
			return fmt.Errorf("%q is neither true nor false", text)
		}
		v.SetBool(truth)
	case v.CanInt():
		n, err := strconv.ParseInt(digits, 10, v.Type().Bits())
		if err != nil {
			return fmt.Errorf("%q is not a whole number, or is too large", text)
		}
		v.SetInt(n)
	default:
		panic("yamlfile: cannot decode into " + v.Type().String())
	}
	return nil
}

// appendJSON keeps a number's digits. What is not a number in JSON, such as 010, is a string.
func (d *decoder) appendJSON(out []byte, n *node, at string) []byte {
	switch n.kind {
	case scalar:
		text, _ := d.text(n, at)
		if lower := strings.ToLower(text); !n.quoted && (lower == "true" || lower == "false") {
			return append(out, lower...)
		}
		if raw := jsontext.Value(text); !n.quoted && raw.Kind() == '0' && raw.IsValid() {
			return append(out, raw...)
		}
		out, _ = jsontext.AppendQuote(out, text)
		return out
	case list:
		out = append(out, '[')
		for i, item := range n.items {
			if i > 0 {
				out = append(out, ',')
			}
			out = d.appendJSON(out, item, at)
		}
		return append(out, ']')
	case mapping:
		out = append(out, '{')
		for i, m := range n.members {
			if i > 0 {
				out = append(out, ',')
			}
			out, _ = jsontext.AppendQuote(out, m.name)
			out = d.appendJSON(append(out, ':'), m.value, at)
		}
		return append(out, '}')
	}
	return append(out, "null"...)
}

package browse

import (
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/sensitive"
)

// A masker masks the texts of one record. Its tags are the same on every node, and stay the same for
// as long as the ledger does.
type masker struct {
	sensitive.Masker
	masked *bool
}

func (r Reader) newMasker() *masker {
	return &masker{sensitive.Masker{Key: []byte(r.service.ledger.Key().Tag("mask"))}, r.masked}
}

func (m *masker) text(text string) string {
	masked := m.Mask(text)
	*m.masked = *m.masked || masked != text
	return masked
}

// member masks a JSON value as it would be masked in an object, under a name.
func (m *masker) member(name string, value jsontext.Value) jsontext.Value {
	start := "{" + string(jsondoc.Quote(name)) + ":"
	masked, ok := strings.CutPrefix(m.text(start+string(value)+"}"), start)
	if !ok { // the name itself was masked
		return jsontext.Value(m.text(string(value)))
	}
	return jsontext.Value(strings.TrimSuffix(masked, "}"))
}

// Mask masks a text that belongs to no record, such as a source's error. It cannot be revealed.
func (r Reader) Mask(text string) string { return r.newMasker().text(text) }

// unmasked names the fields of the API's types that hold ids, names and amounts, and no payload.
// Every other string and JSON value is masked, so a field that is added later is masked by default.
var unmasked = []string{"ID", "Run", "Action", "RepeatOf", "ActionsNotPlanned", "Agent", "By", "Tool", "Rule", "Source", "Contract", "Money"}

// maskFields masks the fields of the struct that record points to. It takes two passes, because the
// first finds the values that the second must also hide where a message quotes them.
func (r Reader) maskFields(record any) {
	m := r.newMasker()
	var fields []reflect.Value
	eachPayload(reflect.ValueOf(record), "", func(field reflect.Value, name string) {
		fields = append(fields, field)
		if field.Kind() == reflect.String {
			field.SetString(m.text(field.String()))
		} else {
			field.SetBytes(m.member(name, field.Bytes()))
		}
	})
	quotes := m.Quotes()
	for _, field := range fields {
		if field.Kind() == reflect.String {
			field.SetString(quotes.Replace(field.String()))
		} else {
			field.SetBytes(replaceInJSON(quotes, field.Bytes()))
		}
	}
}

// eachPayload visits the strings and JSON values in v that are not empty. In a struct with a Field,
// such as [api.Difference], the values are those of a record's field, and visit is given its name.
func eachPayload(v reflect.Value, name string, visit func(field reflect.Value, name string)) {
	switch {
	case v.Type() == reflect.TypeFor[string](), v.Type() == reflect.TypeFor[jsontext.Value]():
		if v.Len() > 0 {
			visit(v, name)
		}
	case v.Kind() == reflect.Pointer && !v.IsNil():
		eachPayload(v.Elem(), name, visit)
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			eachPayload(v.Index(i), name, visit)
		}
	case v.Kind() == reflect.Struct:
		if field := v.FieldByName("Field"); field.Kind() == reflect.String {
			name = field.String()[strings.LastIndex(field.String(), ".")+1:]
		}
		for field, value := range v.Fields() {
			if field.IsExported() && !slices.Contains(unmasked, field.Name) {
				eachPayload(value, name, visit)
			}
		}
	case v.Kind() == reflect.Map, v.Kind() == reflect.Interface:
		panic("browse: cannot mask a " + v.Type().String())
	}
}

// replaceInJSON replaces only inside strings, so that the value stays valid.
func replaceInJSON(quotes *strings.Replacer, value []byte) []byte {
	if text := string(value); quotes.Replace(text) == text {
		return value
	}
	return jsonString().ReplaceAllFunc(value, func(literal []byte) []byte {
		if replaced := jsontext.Value(quotes.Replace(string(literal))); replaced.IsValid() {
			return replaced
		}
		return literal // the match began inside an escape
	})
}

var jsonString = lazy.MustCompile(`"(?:[^"\\]|\\.)*"`)

// maskChain returns a copy of a chain with its payloads masked, in the same two passes as maskFields.
func (r Reader) maskChain(chain []evidence.Entry) []evidence.Entry { return r.newMasker().chain(chain) }

// MaskChain masks a chain that comes from no ledger at hand. Its marks depend on a key.
func MaskChain(key []byte, chain []evidence.Entry) []evidence.Entry {
	return (&masker{sensitive.Masker{Key: key}, new(bool)}).chain(chain)
}

func (m *masker) chain(chain []evidence.Entry) []evidence.Entry {
	chain = slices.Clone(chain)
	for i, e := range chain {
		chain[i].Held = map[string]evidence.Payload{}
		for name, payload := range e.Held {
			chain[i].Held[name] = evidence.Payload{Text: []byte(m.text(string(payload.Text)))}
		}
	}
	quotes := m.Quotes()
	for _, e := range chain {
		for name, payload := range e.Held {
			e.Held[name] = evidence.Payload{Text: replaceInJSON(quotes, payload.Text)}
		}
	}
	return chain
}

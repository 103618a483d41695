package derive

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/core/footprint/vocab"
	"github.com/deed/deed/internal/core/outcome/query"
)

// A record is an object of some system, by the names that the system uses.
type record map[string]value

func recordOf(v value) record { return query.Members(v) }

func (r record) names() []string { return slices.Sorted(maps.Keys(r)) }

// member returns the member with a name, in any style, and that member's own name.
func (r record) member(name string) (string, value) {
	if v, ok := r[name]; ok {
		return name, v
	}
	want, found := plain(name), ""
	for own := range r {
		if (found == "" || own < found) && plain(own) == want {
			found = own
		}
	}
	if found == "" {
		return "", nil
	}
	return found, r[found]
}

func (r record) get(name string) value {
	_, v := r.member(name)
	return v
}

// flat returns the record with the members of its containers, and the times that it keeps apart, beside its own.
func (r record) flat() record {
	flat := maps.Clone(r)
	for _, name := range r.names() {
		isContainer := containers[plain(name)]
		if !isContainer && !aboutRecord[plain(name)] {
			continue
		}
		for inner, v := range recordOf(r[name]) {
			if flat[inner] == nil && (isContainer || isLifeStamp(inner) && isTime(v)) {
				flat[inner] = v
			}
		}
	}
	return flat
}

// find returns the value that a record of a noun shows for a field, and the name that it has there.
func (r record) find(field, noun string) (string, value) {
	if name, v := r.own(field, noun); v != nil {
		return name, v
	}
	for i := range field { // a name may have dots of its own, so any of them may be the one that nests
		if field[i] != '.' {
			continue
		}
		name, outer := r.own(field[:i], noun)
		if outer.Kind() == 'n' {
			return field, outer
		}
		if outer == nil {
			continue
		}
		members := recordOf(outer)
		if outer.Kind() == '[' {
			members = record{}
			for i, element := range query.Elements(outer) {
				members[strconv.Itoa(i)] = element
			}
		}
		if below, v := members.find(field[i+1:], noun); v != nil {
			return name + "." + below, v
		}
	}
	return "", nil
}

// own is [record.find] without a look into the record's members.
func (r record) own(field, noun string) (string, value) {
	if name, v := r.member(field); v != nil || strings.Contains(field, ".") {
		return name, v
	}
	for _, alias := range aliases(field, noun) {
		if name, v := r.member(alias); v != nil {
			return name, v
		}
	}
	return "", nil
}

// holder returns the name of the object in which the record would show a nested field, or "".
func (r record) holder(field, noun string) string {
	outer, _, isNested := strings.Cut(field, ".")
	if name, v := r.own(outer, noun); isNested && v.Kind() == '{' {
		return name
	}
	return ""
}

// cutLast splits a dotted name before its last step.
func cutLast(name string) (outer, last string, isNested bool) {
	i := strings.LastIndex(name, ".")
	return name[:max(i, 0)], name[i+1:], i >= 0
}

// aliases returns the other names under which a read may show what a write calls field.
func aliases(field, noun string) (names []string) {
	words := vocab.Words(field)
	if len(words) > 1 && words[0] == "new" {
		words = words[1:]
		names = append(names, strings.Join(words, "_"))
	}
	if len(words) > 1 && sameNoun(words[0], noun) {
		names = append(names, strings.Join(words[1:], "_")) // issue_type
	}
	name := strings.Join(words, "_")
	if sameNoun(name, noun) {
		names = append(names, "name")
	}
	if of, identity := cutIdentity(name); of != "" && identity != "" {
		names = append(names, of, of+"s") // label_ids
	}
	return append(names, name+"_id", noun+"_"+name, "is_"+name)
}

// ids returns the values that name the record, best first.
func (r record) ids(noun string) (ids []string) {
	for _, identity := range identities {
		for _, name := range r.names() {
			_, own := cutIdentity(name)
			v := r[name]
			if own == identity && identifies(name, noun) && isScalar(v) && !query.Blank(v) && !redacted(v) {
				ids = append(ids, query.Text(v))
			}
		}
	}
	return ids
}

// hasID reports whether an object is a record in its own right, and not an envelope.
func (r record) hasID() bool {
	return slices.ContainsFunc(identities[:4], func(name string) bool { return isScalar(r.get(name)) })
}

// matches reports whether the record has the values that pick it out of a list. The name "" stands
// for any of its ids.
func (r record) matches(match map[string]value, noun string) bool {
	for name, want := range match {
		if name == "" {
			if !slices.ContainsFunc(r.ids(noun), func(id string) bool { return strings.EqualFold(id, query.Text(want)) }) {
				return false
			}
			continue
		}
		if _, got := r.find(name, noun); query.Text(got) != query.Text(want) {
			return false
		}
	}
	return true
}

// keep reduces a record to what a ruling on the part can use.
func (p *Part) keep(r record) record {
	kept := record{}
	for name, v := range r {
		_, isLabel := cutIdentity(name)
		wanted := isLabel != "" && identifies(name, p.Noun) || isStamp(name) || p.Effect == Delete && (marksDeletion(name) || mayShowDeletion(name, v)) ||
			slices.ContainsFunc(p.Fields, func(f Field) bool { return f.mayPassTo(name) })
		if wanted && (isScalar(v) || v.Kind() == 'n') {
			kept[name] = abridge(v)
		}
	}
	for _, f := range slices.Concat(p.parent(), p.Fields) {
		name, v := f.in(r, p.Noun)
		holder := r.holder(f.Name, p.Noun)
		switch {
		case v != nil:
			kept[name] = slim(v, f.Value)
		case holder != "" && kept[holder] == nil:
			kept[holder] = value("{}")
		}
	}
	return kept
}

// mayPassTo reports whether a system may keep what was asked of the field under another name: an email
// as pending_email until it is confirmed, a user as assignee, an approval as one of several approvals.
func (f Field) mayPassTo(name string) bool {
	name = plain(name)
	if f.Test == State {
		state := query.Text(firstOf(f.Value))
		return strings.Contains(name, state[:min(len(state), len("appro"))])
	}
	prefix := pendingName().FindString(name)
	return f.Kind == "" && (prefix != "" && name == prefix+plain(f.Name) || strings.HasPrefix(name, "assign") && personName().MatchString(plain(f.Name)))
}

// in returns what a record shows for the field, and under which name.
func (f Field) in(r record, noun string) (string, value) {
	if f.Kind != "" {
		return f.Name, r[f.Name]
	}
	if f.Test == State {
		return stateIn(r, query.Elements(f.Value))
	}
	if f.RemarkOn != "" {
		return f.remarkIn(r)
	}
	name, v := r.find(f.Name, noun)
	if v == nil && f.Implied && f.Test == Adds {
		return counterIn(r)
	}
	if words := vocab.Words(f.Name); v == nil && f.Implied && len(words) > 0 && goalWords[words[0]] {
		return goalIn(r, words[1:], noun)
	}
	kindred := proseNames
	if titleNames[plain(f.Name)] {
		kindred = titleNames
	}
	if v != nil || !kindred[plain(f.Name)] {
		return name, v
	}
	// Systems differ in their word for a text or a title. Only one that agrees, or the body that is added to, is taken for the same field.
	for _, name := range r.names() {
		isExtended := f.Test == Appends && bodyNames[plain(name)] && r[name].Kind() == '"'
		if isExtended || kindred[plain(name)] && compareText(query.Text(f.Value), query.Text(r[name])) == same {
			return name, r[name]
		}
	}
	return "", nil
}

// valueIn is [Field.in] without the name.
func (f Field) valueIn(r record, noun string) value {
	_, v := f.in(r, noun)
	return v
}

func (f Field) isMissing(r record, noun string) bool { return f.valueIn(r, noun) == nil }

// stateIn prefers a flag for one of the states, such as merged, to the record's general state.
func stateIn(r record, spellings []value) (string, value) {
	order := []string{"tf", `"0n`}
	if len(spellings) > 0 && sideStates[query.Text(spellings[0])] {
		order = []string{`tf"0n`}
	}
	for _, kinds := range order {
		for _, name := range r.names() {
			isFlag := slices.ContainsFunc(spellings, func(s value) bool { return query.Text(s) == flagWord(name) })
			if isFlag && strings.ContainsRune(kinds, rune(r[name].Kind())) {
				return name, r[name]
			}
		}
		for _, name := range r.names() {
			if stateNames[plain(name)] {
				return name, r[name]
			}
		}
	}
	for _, name := range r.names() {
		if deniesState(name, spellings) && truthOf(r[name]) != nil {
			return name, r[name]
		}
	}
	return "", nil
}

// deniesState reports whether a flag is false in a state, as is_active is in inactive.
func deniesState(flag string, spellings []value) bool {
	return slices.ContainsFunc(spellings, func(s value) bool {
		return slices.Contains(opposites[query.Text(s)], flagWord(flag)) || query.Text(s) == "un"+flagWord(flag)
	})
}

// slim reduces an object that stands for a plain value to the members that could be that value.
func slim(got, want value) value {
	if elements := query.Elements(want); len(elements) > 0 {
		want = elements[0]
	}
	switch {
	case want.Kind() == '{':
	case got.Kind() == '[':
		elements := query.Elements(got)
		for i := range elements {
			elements[i] = slim(elements[i], want)
		}
		return jsondoc.Encode(elements)
	case got.Kind() == '{':
		r := recordOf(got)
		maps.DeleteFunc(r, func(name string, v value) bool { return !isLabel(name) || !isScalar(v) })
		if len(r) > 0 {
			return jsondoc.Encode(r)
		}
	}
	return abridge(got)
}

func isLabel(name string) bool {
	name = plain(name)
	return slices.Contains(identities, name) || slices.Contains(labels, name)
}

// longestValue is the size in bytes of the longest value that is recorded whole.
const longestValue = 64 << 10

const abridgedMark = `"[too long to keep: `

// abridge puts a digest in place of a long value. Two such values are equal if their digests are.
func abridge(v value) value {
	if len(v) <= longestValue {
		return v
	}
	text := strings.TrimSpace(query.Text(v))
	if len(text) <= longestValue/8 { // it was long only as it was spelt
		return v
	}
	return fmt.Appendf(nil, `%s%d bytes, SHA-256 %x]"`, abridgedMark, len(text), sha256.Sum256([]byte(text)))
}

func abridged(v value) bool { return bytes.HasPrefix(v, []byte(abridgedMark)) }

func redacted(v value) bool { return bytes.Contains(v, []byte("[redacted:")) }

func isScalar(v value) bool { return len(v) > 0 && strings.ContainsRune(`"0tf`, rune(v.Kind())) }

// isEmpty reports whether a value is one of those that systems show for a field that is not set.
func isEmpty(v value) bool {
	switch v.Kind() {
	case '[':
		return len(query.Elements(v)) == 0
	case '{':
		return len(query.Members(v)) == 0
	}
	return query.Blank(v) || v.Kind() == 'f' || string(v) == "0"
}

func digest(parts ...string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}

package outcome

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/core/outcome/query"
)

// equal is how version 1 of the rules compares values, and must not change. It takes lists in order, objects by
// the members that want has, and any text that looks like a number for that number.
func (c comparison) equal(want, got jsontext.Value) bool {
	if kind := want.Kind(); (kind == '{' || kind == '[') && got.Kind() == '"' {
		got = jsontext.Value(query.Text(got))
		if !got.IsValid() {
			return false
		}
	}
	switch {
	case want.Kind() == '{' && got.Kind() == '{':
		return c.equalObjects(query.Members(want), query.Members(got))
	case want.Kind() == '[' && got.Kind() == '[':
		return slices.EqualFunc(query.Elements(want), query.Elements(got), c.equal)
	case query.Blank(want) && query.Blank(got): // many systems clear a field with one and show the other
		return !c.exact || want.Kind() == got.Kind()
	case !isScalar(want) || !isScalar(got):
		return false
	}
	a, b := query.Text(want), query.Text(got)
	if a == b || c.ignoreCase && strings.EqualFold(a, b) {
		return true
	}
	return !c.exact && (sameNumber(want, got) || sameInstant(want, got) || sameTruth(want, got) || sameTruth(got, want))
}

func (c comparison) equalObjects(want, got map[string]jsontext.Value) bool {
	for name, member := range want {
		if observed, ok := got[name]; !ok || !c.equal(member, observed) {
			return false
		}
	}
	return len(want) > 0 || len(got) == 0
}

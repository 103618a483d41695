package outcome

// A MySQL ENUM or SET stores a value as the column's definition spells it, and a SET in that order.

import (
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/unicode/norm"

	"github.com/deed/deed/internal/core/outcome/query"
)

var errChoice = errors.New("the column has a list of values, and the database may have taken the call's for this one")

// in returns the expectation with what a record says of its column.
func (e expectation) in(record jsontext.Value) expectation {
	if e.column {
		e.choice = query.ChoiceOf(record, e.field)
	}
	return e
}

// useColumns lets the read compare values, also those that other calls ask for, as its records' columns do.
func (r *Read) useColumns(records []jsontext.Value) {
	if len(records) == 0 {
		return
	}
	for i, w := range r.wants {
		r.wants[i].expectation = w.in(records[0])
	}
}

// agreeChoices compares a value with the text of an ENUM or a SET.
func (c comparison) agreeChoices(want, got jsontext.Value) (bool, error) {
	asked, stored := []string{query.Text(want)}, []string{query.Text(got)}
	if c.choice != query.Enum {
		asked, stored = strings.Split(asked[0], ","), strings.Split(stored[0], ",")
	}
	if c.choice != query.Enum && want.Kind() == '[' {
		asked = texts(query.Elements(want))
	}
	sameWhen := func(fold func(string) string) bool {
		return slices.Equal(foldedSet(asked, fold), foldedSet(stored, fold))
	}
	_, askedNumber := decimal(want)
	_, storedNumber := decimal(got)
	switch {
	case c.choice != query.UnknownCollation && sameWhen(strings.ToLower):
		return true, nil
	case sameWhen(withoutAccents):
		return false, errChoice
	case askedNumber && !storedNumber && !query.Blank(got): // it may be the value's place in the list
		return false, errChoice
	}
	return false, nil
}

func foldedSet(items []string, fold func(string) string) (set []string) {
	for _, item := range items {
		if item = strings.TrimRight(item, " "); item != "" {
			set = append(set, fold(item))
		}
	}
	slices.Sort(set)
	return slices.Compact(set)
}

func withoutAccents(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFD.String(text))
}

package outcome

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/outcome/query"
)

// Agree reports whether two values of a field mean the same. Its name may be empty. An error means that it
// cannot be told. Text that differs in its spaces does not agree, and is left for the caller to judge.
func Agree(field string, want, got jsontext.Value) (bool, error) {
	same, err := comparison{meaning: meaningOf(field)}.agree(want, got)
	if errors.Is(err, errPadding) {
		return false, nil
	}
	return same, err
}

// agree allows for the forms in which systems store a value without changing it. An error means that it
// cannot be told.
func (c comparison) agree(want, got jsontext.Value) (bool, error) {
	if kind := want.Kind(); kind == '{' || kind == '[' {
		got = parsed(got)
	}
	switch {
	case query.Blank(want) && query.Blank(got): // many systems clear a field with one and show the other
		return !c.exact || want.Kind() == got.Kind(), nil
	case isScalar(want) && isScalar(got) && c.sameText(query.Text(want), query.Text(got)):
		return true, nil
	case want.Kind() == '{' && got.Kind() == '{':
		return c.agreeObjects(query.Members(want), query.Members(got))
	case want.Kind() == '[' && got.Kind() == '[':
		return c.agreeLists(query.Elements(want), query.Elements(got))
	case redacted(got):
		return false, errRedacted
	case c.exact:
		return false, nil
	case c.choice != "" && got.Kind() == '"' && (want.Kind() == '"' || want.Kind() == '0' || want.Kind() == '['):
		return c.agreeChoices(want, got)
	case want.Kind() == '[' && got.Kind() == '"' && sameItems(texts(query.Elements(want)), query.Text(got)):
		return false, errItems
	case want.Kind() == '"' && got.Kind() == '[' && sameArrayText(query.Text(want), texts(query.Elements(got))):
		return false, errItems
	case !isScalar(want):
		return false, nil
	case !isScalar(got):
		return c.agreeNamed(want, got)
	}
	return c.agreeScalars(want, got)
}

// isUnchanged reports whether two reads show one value. Both come from the source, so it must be the same in
// form and in meaning.
func (c comparison) isUnchanged(before, after jsontext.Value) bool {
	same, _ := c.agree(before, after)
	return same && c.equal(before, after)
}

func (c comparison) sameText(a, b string) bool {
	return a == b || c.ignoreCase && strings.EqualFold(a, b)
}

// ofMember returns the comparison for a member of the field.
func (c comparison) ofMember(name string) comparison {
	c.meaning, c.column, c.choice = c.meaning.ofMember(name), false, ""
	return c
}

// agreeObjects compares the members that want has.
func (c comparison) agreeObjects(want, got map[string]jsontext.Value) (bool, error) {
	if len(want) == 0 {
		return len(got) == 0, nil
	}
	names := slices.Sorted(maps.Keys(want))
	return allAgree(len(names), func(i int) (bool, error) {
		member := want[names[i]]
		observed, ok := got[names[i]]
		if !ok {
			return member.Kind() == 'n' && !c.exact, nil // many systems leave out what is null
		}
		return c.ofMember(names[i]).agree(member, observed)
	})
}

func (c comparison) agreeLists(want, got []jsontext.Value) (bool, error) {
	if len(want) != len(got) {
		return false, nil
	}
	return allAgree(len(want), func(i int) (bool, error) { return c.ofMember("").agree(want[i], got[i]) })
}

// allAgree lets one of n parts that differs outweigh those of which it cannot be told.
func allAgree(n int, agree func(part int) (bool, error)) (bool, error) {
	var doubt error
	for part := range n {
		same, err := agree(part)
		if !same && err == nil {
			return false, nil
		}
		doubt = cmp.Or(doubt, err)
	}
	return doubt == nil, doubt
}

// The members that name an object. A handle is for programs and has no spaces; a title is for people.
var (
	handles = strings.Fields("id key slug code login username email")
	titles  = strings.Fields("name title label value text display_name displayName")
)

// agreeNamed compares a value with the object that a system shows in its place, as {"title":
// "Qualified"} for "Qualified".
func (c comparison) agreeNamed(want, got jsontext.Value) (bool, error) {
	if items := query.Elements(got); len(items) == 1 {
		return c.agree(want, items[0])
	}
	members := query.Members(got)
	if len(members) == 0 {
		return false, nil
	}
	var matching, others []string
	var doubt error
	for _, name := range slices.Concat(handles, titles) {
		if !isScalar(members[name]) {
			continue
		}
		same, err := c.ofMember(name).agree(want, members[name])
		doubt = cmp.Or(doubt, err)
		if same {
			matching = append(matching, name)
		} else if name != "id" || sameStyle(query.Text(want), query.Text(members[name])) {
			others = append(others, name)
		}
	}
	switch {
	case len(matching)+len(others) == 0:
		return false, errors.New("the record shows an object in its place; expect one of its members")
	case len(matching) == 0:
		return false, doubt
	}
	for _, other := range others {
		if mayMean(want, matching[0], other, members[other]) {
			return false, fmt.Errorf("the record shows an object with that %s but another %s; expect one of its members", matching[0], other)
		}
	}
	return true, nil
}

// mayMean reports whether a value that equals one member of an object may have been meant for another
// member, which holds something else.
func mayMean(want jsontext.Value, matching, other string, held jsontext.Value) bool {
	asked, shown := query.Text(want), query.Text(held)
	_, askedNumber := decimal(want)
	_, shownNumber := decimal(held)
	switch {
	case (other == "login" || other == "username") && IsNamesake(want, matching, held):
		return true
	case shown == "", alphanumeric(asked) == alphanumeric(shown), askedNumber != shownNumber:
		return false
	case strings.Contains(asked, "@") != strings.Contains(shown, "@"):
		return false
	case matching == "id":
		return askedNumber
	case slices.Contains(handles, other):
		return !strings.Contains(asked, " ")
	}
	return !slices.Contains(handles, matching) || !strings.Contains(shown, " ")
}

// IsNamesake reports whether a value that equals one member of an account may be another person's login:
// the member is the account's name, and its login is something else.
func IsNamesake(want jsontext.Value, member string, login jsontext.Value) bool {
	isName := slices.Contains([]string{"name", "displayname", "fullname"}, alphanumeric(member))
	asked := query.Text(want)
	return isName && !query.Blank(login) && !strings.Contains(asked, " ") && !strings.EqualFold(asked, query.Text(login))
}

// alphanumeric spells "In Progress" and in_progress alike.
func alphanumeric(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}

var (
	zoneless = lazy.MustCompile(`^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?$`)
	dateOnly = lazy.MustCompile(`^\d{4}-\d\d-\d\d$`)
	toMinute = lazy.MustCompile(`^\d{4}-\d\d-\d\d[T ]\d\d:\d\d([^:]|$)`)
)

var errZone = errors.New("one of the times has no zone, and they are equal in some zone other than UTC")

func lacksZone(value jsontext.Value) bool { return zoneless().MatchString(query.Text(value)) }

// agreeTimes allows for a column that keeps a time less finely than it was given.
func agreeTimes(want, got jsontext.Value) (bool, error) {
	asked, okAsked := Instant(want)
	stored, okStored := Instant(got)
	_, askedNumber := decimal(want)
	_, storedNumber := decimal(got)
	if !okAsked && !askedNumber && okStored && !storedNumber && hasDigit(query.Text(want)) {
		return false, errSpelling
	}
	if !okAsked || !okStored || askedNumber && storedNumber {
		return false, nil
	}
	if day := query.Text(got); dateOnly().MatchString(day) {
		return strings.HasPrefix(query.Text(want), day) || asked.Format(time.DateOnly) == day, nil
	}
	unit := time.Second
	if toMinute().MatchString(query.Text(got)) {
		unit = time.Minute
	}
	for time.Duration(stored.Nanosecond())%unit != 0 {
		unit /= 10
	}
	if stored.Equal(asked.Truncate(unit)) || stored.Equal(asked.Round(unit)) {
		return true, nil
	}
	gap := stored.Sub(asked).Abs()
	offset := gap.Round(15 * time.Minute)
	if lacksZone(want) != lacksZone(got) && offset > 0 && offset <= 14*time.Hour && (gap-offset).Abs() < unit {
		return false, errZone
	}
	return false, nil
}

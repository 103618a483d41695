package outcome

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/outcome/query"
)

// Agree reports whether two values mean the same. An error means that it cannot be told.
func Agree(want, got jsontext.Value) (bool, error) { return comparison{}.agree(want, got) }

// agree is [comparison.equal] with the forms in which systems store a value without changing it. An
// error means that it cannot be told.
func (c comparison) agree(want, got jsontext.Value) (bool, error) {
	if kind := want.Kind(); kind == '{' || kind == '[' {
		got = parsed(got)
	}
	switch {
	case c.equal(want, got):
		return true, nil
	case want.Kind() == '{' && got.Kind() == '{':
		return c.agreeObjects(query.Members(want), query.Members(got))
	case want.Kind() == '[' && got.Kind() == '[':
		return c.agreeLists(query.Elements(want), query.Elements(got))
	case redacted(got):
		return false, errRedacted
	case c.exact || !isScalar(want):
		return false, nil
	case !isScalar(got):
		return c.agreeNamed(want, got)
	case uuid().MatchString(query.Text(want)):
		return strings.EqualFold(query.Text(want), query.Text(got)), nil
	}
	return agreeTimes(want, got)
}

func (c comparison) agreeObjects(want, got map[string]jsontext.Value) (bool, error) {
	var wanted, found []jsontext.Value
	for name, member := range want {
		observed, ok := got[name]
		if !ok {
			return false, nil
		}
		wanted, found = append(wanted, member), append(found, observed)
	}
	same, err := c.agreeLists(wanted, found)
	return same && len(want) > 0, err
}

// agreeLists lets one element that differs outweigh those of which it cannot be told.
func (c comparison) agreeLists(want, got []jsontext.Value) (bool, error) {
	if len(want) != len(got) {
		return false, nil
	}
	var doubts []error
	for i := range want {
		same, err := c.agree(want[i], got[i])
		if err != nil {
			doubts = append(doubts, err)
		} else if !same {
			return false, nil
		}
	}
	if len(doubts) > 0 {
		return false, slices.MinFunc(doubts, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	}
	return true, nil
}

var (
	uuid = lazy.MustCompile(`^(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

	namingMembers = strings.Fields("name title label value text key slug code login username email display_name displayName")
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
	comparable := false
	for _, name := range append([]string{"id"}, namingMembers...) {
		member, ok := members[name]
		if !ok || !isScalar(member) {
			continue
		}
		if same, _ := c.agree(want, member); same {
			return true, nil
		}
		comparable = comparable || name != "id" || sameStyle(query.Text(want), query.Text(member))
	}
	if !comparable {
		return false, errors.New("the record shows an object in its place; expect one of its members")
	}
	return false, nil
}

var (
	zoneless = lazy.MustCompile(`^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?$`)
	dateOnly = lazy.MustCompile(`^\d{4}-\d\d-\d\d$`)
	toMinute = lazy.MustCompile(`^\d{4}-\d\d-\d\d[T ]\d\d:\d\d([^:]|$)`)
)

func lacksZone(value jsontext.Value) bool { return zoneless().MatchString(query.Text(value)) }

// agreeTimes allows for a column that keeps a time less finely than it was given.
func agreeTimes(want, got jsontext.Value) (bool, error) {
	asked, okAsked := Instant(want)
	stored, okStored := Instant(got)
	_, askedNumber := decimal(want)
	_, storedNumber := decimal(got)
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
		return false, errors.New("one of the times has no zone, and they are equal in some zone other than UTC")
	}
	return false, nil
}

package derive

import (
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/footprint/vocab"
	"github.com/deed/deed/internal/core/outcome"
	"github.com/deed/deed/internal/core/outcome/query"
)

// A verdict is how a value stands to the one that was asked for. Of several, the greatest holds.
type verdict int

const (
	same     verdict = iota
	skipped          // the record does not show the field, or not in a form that can be compared
	doubtful         // it differs, in a way that the system may have meant
	wrong
)

// placeholders are values that a system replaces with what they stand for.
var placeholders = vocab.SetOf(`me @me self auto default now today tomorrow latest none`)

// compare judges the value that a record shows for the field. Before is nil if it is not known.
func (f Field) compare(got, before value) verdict {
	if got == nil || f.Value == nil && f.Test != Changes || redacted(got) || redacted(f.Value) {
		return skipped
	}
	unchanged := before != nil && identical(got, before)
	switch f.Test {
	case Changes:
		if unchanged {
			return doubtful
		}
		return skipped
	case Likely:
		f.Test = ""
		return min(f.compare(got, before), doubtful)
	case Adds:
		return compareSum(f.Value, got, before)
	case Has, Lacks:
		if unchanged && got.Kind() != '[' && got.Kind() != 'n' {
			return doubtful // the operator may mean something else for what is no list
		}
		return compareMembership(f.Value, got, f.Test)
	case State:
		if unchanged && isTime(got) && !isNever(got) {
			return doubtful // it says only that the record was once in that state
		}
		if flag := truthOf(got); flag != nil {
			return compareState(f.Value, flag)
		}
		if before != nil && !unchanged && got.Kind() == '"' && !isTime(got) {
			return min(compareState(f.Value, got), doubtful) // what is approved may become active
		}
		return compareState(f.Value, got)
	case Content, Edits, Appends:
		return f.compareFile(got, before)
	}
	if identical(f.Value, got) {
		return same
	}
	_, last, _ := cutLast(f.Name)
	name := plain(last)
	var v verdict
	if f.Kind != "" {
		v = f.compareColumn(got, unchanged)
	} else {
		v = compareMember(last, f.Value, got)
	}
	isText := f.Value.Kind() == '"' && got.Kind() == '"' && f.Kind != TimeKind && f.Kind != ChoiceKind
	switch {
	case v == same && unchanged && isText && !choiceNames[name] && !isTime(got) && !sameNumber(f.Value, got):
		return doubtful // the new spelling may have been the point of the call
	case v == same && unchanged && f.Kind == "" && isReordered(f.Value, got):
		return skipped // and so may the new order
	case v == same && hasOtherID(f, got):
		return doubtful
	case v == same, v == skipped:
		return v
	case secretName().MatchString(name) && f.Value.Kind() == '"', updatedName().MatchString(name) && isStampValue(got):
		return skipped
	case f.Kind != "":
		return v
	case switchName().MatchString(name) && isTruth(f.Value), formName().MatchString(name):
		return doubtful // the record shows it, so it may be a setting and no switch
	case before != nil && identical(f.Value, before) && computedName().MatchString(name):
		return skipped // the call only sent it back
	case !unchanged && isText && isOtherWord(name, query.Text(f.Value), query.Text(got)):
		return doubtful
	case unchanged && string(f.Value) == `""`:
		return doubtful // many tools take it for "leave as it is"
	case v == doubtful && unchanged && isText && len(wordsIn(query.Text(got))) > len(wordsIn(query.Text(f.Value))) && !isTime(got):
		return wrong // a footer would be new, and this text is the old one
	case v == doubtful && unchanged && isText && (name == "value" || name == "title" || bodyNames[name]) && isOtherText(f.Value, got):
		return wrong // free text is no id that is shown as a name
	case createdName().MatchString(name), versionName().MatchString(name) && (before == nil || identical(f.Value, before)):
		return skipped // the system's own, or a precondition
	case placeholders[strings.ToLower(query.Text(f.Value))], f.Value.Kind() == 'n', amountName().MatchString(name) && isSum(got, before, f.Value):
		return doubtful
	case v == wrong && !unchanged && (isMerger(got, before, f.Value) || placeNames[name] && got.Kind() == '0'):
		return doubtful
	case v == wrong && recordOf(firstOf(f.Value)).hasID() && compareMembership(f.Value, got, Has) == same:
		return doubtful // a list of records may be changed one by one, and keep the others
	}
	return v
}

// isOtherText reports whether neither of two texts is a rewriting of the other, as "on" may be of "1".
func isOtherText(want, got value) bool {
	return len(query.Text(want)) > 1 && !abridged(want) && !abridged(got) && !isTime(got) && !placeholders[strings.ToLower(query.Text(want))] &&
		styleOf(want) != styleOf(got) && compareText(query.Text(want), query.Text(got)) == wrong
}

// isReordered reports whether two lists of the same elements differ in their order.
func isReordered(want, got value) bool {
	return want.Kind() == '[' && !slices.EqualFunc(asList(want), asList(got), func(w, g value) bool { return compareValues(w, g) == same })
}

// hasOtherID reports whether a field such as owner_id is shown as an object with another id.
func hasOtherID(f Field, got value) bool {
	_, identity := cutIdentity(f.Name)
	id := recordOf(got)["id"]
	return identity == "id" && isScalar(f.Value) && isScalar(id) && styleOf(id) == styleOf(f.Value) && compareScalars(f.Value, id) != same
}

// isStampValue tells a time of update from a flag or a count with a name like one.
func isStampValue(v value) bool {
	t, ok := outcome.Instant(v)
	return ok && t.Year() > 1970 || v.Kind() == '"'
}

// isOtherWord reports whether a system may have its own word for a value: a code, or a kindred state.
func isOtherWord(field, want, got string) bool {
	const longestCode = 3
	if codedName().MatchString(field) {
		return got != "" && (len(want) > longestCode) != (len(got) > longestCode)
	}
	return stateNames[field] && slices.ContainsFunc(kindredStates, func(group vocab.Set) bool { return group[plain(want)] && group[plain(got)] })
}

func identical(a, b value) bool {
	if a.Kind() == '"' && b.Kind() == '"' {
		return query.Text(a) == query.Text(b)
	}
	return string(a) == string(b)
}

// compareSum judges a number that was to grow by some amount.
func compareSum(amount, got, before value) verdict {
	x, okGot := number(got)
	y, okBefore := number(before)
	z, okAmount := number(amount)
	switch {
	case !okGot || !okBefore || !okAmount:
		return doubtful
	case z.Add(z, y).Cmp(x) == 0:
		return same
	case x.Cmp(y) == 0:
		return wrong
	}
	return doubtful // others may count on it too
}

// unitFactors relate the units in which systems take and keep money, time, size and shares.
var unitFactors = []int64{60, 100, 1000, 1024, 3600, 1_000_000, 1 << 20}

// compareMember is [compareValues] for a value with a name, which may say that it is a telephone number,
// or a measure in no particular unit.
func compareMember(name string, want, got value) verdict {
	v, words := compareValues(want, got), vocab.Words(name)
	if v != same && phoneWords.Any(words) && telephone().MatchString(query.Text(want)) && telephone().MatchString(query.Text(got)) {
		if digitsOf(query.Text(want)) == digitsOf(query.Text(got)) {
			return same
		}
		return compareTelephones(query.Text(want), query.Text(got))
	}
	x, okWant := number(want)
	y, okGot := number(got)
	if okWant && okGot && x.Cmp(y) == 0 {
		return compareSpellings(name, want, got)
	}
	if v != wrong || !okWant || !okGot || !measureWords.Any(words) || unitWords.Any(words) {
		return v
	}
	if slices.ContainsFunc(unitFactors, func(factor int64) bool { return isMultiple(x, y, factor) || isMultiple(y, x, factor) }) {
		return doubtful
	}
	return wrong
}

// compareSpellings judges two spellings of one number, which may be two versions or two codes.
func compareSpellings(name string, want, got value) verdict {
	switch agree, err := outcome.Agree(name, want, got); {
	case agree:
		return same
	case err != nil:
		return doubtful
	}
	return wrong
}

// compareValues compares as people mean it, for an API that may show a value in another form.
func compareValues(want, got value) verdict {
	switch {
	case isEmpty(want) && (query.Blank(got) || query.Blank(want) && isEmpty(got)):
		return same
	case abridged(want) || abridged(got):
		return doubtful
	case want.Kind() == '[' || got.Kind() == '[':
		return compareLists(asList(want), asList(got))
	case query.Blank(got), query.Blank(want):
		return wrong
	case want.Kind() == '{':
		return compareObjects(recordOf(want), got)
	case isTime(want) && isTime(recordOf(got).get("date_time")): // beside its zone
		return compareScalars(want, recordOf(got).get("date_time"))
	case got.Kind() == '{':
		return compareNamed(want, recordOf(got))
	}
	return compareScalars(want, got)
}

func compareScalars(want, got value) verdict {
	agree, err := outcome.Agree("", want, got)
	x, wantsNumber := number(want)
	y, gotNumber := number(got)
	switch {
	case agree, strings.TrimPrefix(query.Text(want), "#") == strings.TrimPrefix(query.Text(got), "#"):
		return same
	case err != nil:
		return doubtful
	case wantsNumber && gotNumber:
		if isRounded(x, y, got) || inOtherUnits(x, y) {
			return doubtful
		}
		return wrong
	case isTime(want) && isTime(got):
		return compareDays(want, got)
	case isTruth(want) && truthOf(got) != nil, isTruth(got) && truthOf(want) != nil:
		if identical(truthOf(want), truthOf(got)) {
			return same
		}
		return wrong
	case want.Kind() != got.Kind(), isTime(got), styleOf(want) != styleOf(got) && min(styleOf(want), styleOf(got)) < emailStyle:
		return doubtful // such as an id that is shown as a name, or "next week" as a date
	}
	return compareText(query.Text(want), query.Text(got))
}

func isTruth(v value) bool { return v.Kind() == 't' || v.Kind() == 'f' }

// truthOf returns the truth value that a value is or spells, as in a form, or nil.
func truthOf(v value) value {
	switch strings.ToLower(query.Text(v)) {
	case "true", "yes":
		return value("true")
	case "false", "no":
		return value("false")
	}
	return nil
}

func isTime(v value) bool {
	_, isNumber := number(v)
	_, ok := outcome.Instant(v)
	return ok && !isNumber
}

// compareDays allows for a field that holds a day, and shows it as that day's first or last second.
func compareDays(want, got value) verdict {
	asked, shown := query.Text(want), query.Text(got)
	a, _ := outcome.Instant(want)
	b, _ := outcome.Instant(got)
	isDay := strings.Contains(shown, "00:00:00") || strings.Contains(shown, "23:59:59")
	sameDay := len(asked) >= len(time.DateOnly) && strings.HasPrefix(shown, asked[:len(time.DateOnly)])
	switch {
	case sameDay && (len(asked) == len(time.DateOnly) || strings.Contains(shown, "23:59:59")):
		return same
	case sameDay && isDay, !isDay && len(asked) == len(time.DateOnly) && a.Sub(b).Abs() <= 14*time.Hour, a.Sub(b).Abs() < time.Minute:
		return doubtful
	}
	return wrong
}

var decimal = lazy.MustCompile(`^[-+]?\d{1,100}(\.\d{0,100})?([eE][-+]?\d{1,3})?$`)

func number(v value) (*big.Rat, bool) {
	if text := query.Text(v); decimal().MatchString(text) {
		return new(big.Rat).SetString(text)
	}
	return nil, false
}

func sameNumber(a, b value) bool {
	x, okA := number(a)
	y, okB := number(b)
	return okA && okB && x.Cmp(y) == 0
}

// isRounded reports whether y, as it is written, is x to fewer places.
func isRounded(x, y *big.Rat, written value) bool {
	_, fraction, _ := strings.Cut(query.Text(written), ".")
	gap := new(big.Rat).Sub(x, y)
	gap.Abs(gap).Mul(gap, new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(len(fraction))), nil)))
	return gap.Cmp(big.NewRat(1, 2)) <= 0
}

// inOtherUnits reports whether one amount could be in major units and the other in minor ones.
func inOtherUnits(x, y *big.Rat) bool {
	return !x.IsInt() && isMultiple(y, x, 100) || !y.IsInt() && isMultiple(x, y, 100)
}

func isMultiple(x, of *big.Rat, factor int64) bool {
	return new(big.Rat).Mul(of, big.NewRat(factor, 1)).Cmp(x) == 0
}

// isSum reports whether a number was taken as an amount to add or subtract.
func isSum(got, before, want value) bool {
	x, okGot := number(got)
	y, okBefore := number(before)
	z, okWant := number(want)
	return okGot && okBefore && okWant && z.Sign() != 0 && new(big.Rat).Abs(x.Sub(x, y)).Cmp(z.Abs(z)) == 0
}

// isMerger reports whether a text or a list was added to an old one or to a default, where it might
// have replaced that.
func isMerger(got, before, want value) bool {
	if got.Kind() == '[' {
		return !isEmpty(want) && compareMembership(want, got, Has) == same
	}
	shown := query.Text(got)
	return got.Kind() == '"' && !query.Blank(before) && strings.Contains(shown, query.Text(before)) && strings.Contains(shown, query.Text(want))
}

// A style is the rough form of a value. Values of two styles may be two names for one thing.
type style int

const (
	digitStyle style = iota
	opaqueStyle
	emailStyle
	wordStyle
)

var opaque = lazy.MustCompile(`^([0-9a-fA-F:-]{20,}|[0-9A-Za-z]{20,}|[A-Za-z]{1,8}_[A-Za-z0-9]*\d[A-Za-z0-9]*|[A-Z][A-Z0-9]{8,})$`)

func styleOf(v value) style {
	switch text := query.Text(v); {
	case decimal().MatchString(text):
		return digitStyle
	case opaque().MatchString(text) && strings.ContainsAny(text, "0123456789"):
		return opaqueStyle
	case strings.Contains(text, "@") && !strings.Contains(text, " "):
		return emailStyle
	}
	return wordStyle
}

// compareNamed compares a value with the object that is shown in its place, as {"login": "ana"} for "ana".
func compareNamed(want value, got record) verdict {
	result, namesake := doubtful, false
	for name, member := range got {
		if !isLabel(name) || !isScalar(member) || query.Blank(member) {
			continue
		}
		if compareScalars(want, member) == same && !outcome.IsNamesake(want, name, loginOf(got)) {
			return same
		}
		isPerson := plain(name) == "displayname" || plain(name) == "fullname" || plain(name) == "name" && got.get("email") != nil
		isHandle := isPerson && !strings.Contains(query.Text(want), " ") // a login need not be like its owner's name
		if styleOf(want) == styleOf(member) && !isHandle {
			result = wrong
		}
		namesake = namesake || compareScalars(want, member) == same
	}
	if namesake {
		return doubtful
	}
	return result
}

// loginOf returns the login of an account, or nil.
func loginOf(account record) value {
	if login := account.get("login"); login != nil {
		return login
	}
	return account.get("username")
}

func compareObjects(want record, got value) verdict {
	shown := recordOf(got).flat()
	if got.Kind() != '{' {
		if compareNamed(got, want) == same {
			return same
		}
		return doubtful
	}
	result, compared := same, len(want) == 0 && len(shown) == 0
	for name, member := range want {
		if _, v := shown.find(name, ""); v != nil {
			result, compared = max(result, compareMember(name, member, v)), true
		} else if !isEmpty(member) && isSignificant(name) {
			result = max(result, skipped)
		}
	}
	if !compared {
		return doubtful
	}
	return result
}

func compareState(spellings, got value) verdict {
	if got.Kind() == '{' {
		got = recordOf(got).get("name")
	}
	word := plain(query.Text(got))
	wanted := func(word string) bool {
		return slices.ContainsFunc(query.Elements(spellings), func(s value) bool { return query.Text(s) == word })
	}
	switch {
	case isNever(got):
		return wrong
	case got.Kind() == 't', isTime(got), wanted(word):
		return same
	case got.Kind() == 'f', got.Kind() == 'n':
		return wrong
	case wanted("open") && word == "closed", !wanted("open") && !wanted("active") && liveStates[word]:
		return wrong
	}
	return doubtful
}

// isNever reports whether a time is one of those that systems show for something that has not happened.
func isNever(v value) bool {
	t, ok := outcome.Instant(v)
	return ok && isTime(v) && t.Year() <= 1970
}

// deletionMarks returns the members by which a record says of itself that it is deleted.
func deletionMarks(r record) (names []string) {
	for _, name := range r.names() {
		v, word := r[name], flagWord(name)
		isInactive := word == "active" && (v.Kind() == 'f' || string(v) == "0")
		isSet := !isEmpty(v) && !isNever(v) && !slices.Contains([]string{"false", "n", "no", "f", "0"}, strings.ToLower(query.Text(v)))
		if stateNames[word] && goneStates[plain(query.Text(v))] || goneStates[word] && isSet || isInactive {
			names = append(names, name)
		}
	}
	return names
}

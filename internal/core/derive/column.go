package derive

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/outcome"
	"github.com/deed/deed/internal/core/outcome/query"
)

// A Kind is how a column keeps what it is given.
type Kind string

// The kinds of column. A value of OtherKind is read back in another form than it is written in.
const (
	TextKind   Kind = "text"
	NumberKind Kind = "number"
	FloatKind  Kind = "float"
	TimeKind   Kind = "time"
	ChoiceKind Kind = "choice"
	JSONKind   Kind = "json"
	OtherKind  Kind = "other"
)

var kindsByType = []struct {
	name lazy.Regexp
	kind Kind
}{
	{lazy.MustCompile(`\[\]$|^jsonb?$`), JSONKind},
	{lazy.MustCompile(`text$`), TextKind},
	{lazy.MustCompile(`blob|binary|bytea|geo|point|polygon|line|vector|^"?bit|xml|^(box|path|circle)$`), OtherKind},
	{lazy.MustCompile(`^(enum|set)\b`), ChoiceKind},
	{lazy.MustCompile(`^(date|time|year|interval)`), TimeKind},
	{lazy.MustCompile(`^(real|float|double)`), FloatKind},
	{lazy.MustCompile(`^(unsigned |big |tiny|small|medium|big)*(int|integer|int\d|serial|dec|decimal|numeric|number|money|bool|boolean)\b`), NumberKind},
}

func kindOf(columnType string) Kind {
	for _, k := range kindsByType {
		if k.name().MatchString(strings.ToLower(columnType)) {
			return k.kind
		}
	}
	return TextKind
}

// clockSpread is how far apart two readings of a database's clock may be, for one call.
const clockSpread = 2 * time.Minute

// compareColumn is strict where [compareValues] is not: a database keeps what it is given, but for
// what the column's type does to it.
func (f Field) compareColumn(got value, unchanged bool) verdict {
	want := f.Value
	switch {
	case f.Kind == OtherKind:
		return skipped
	case want.Kind() == 'n' && f.Kind == TimeKind && !unchanged:
		return doubtful // MySQL may take NULL for now
	case want.Kind() == 'n' || got.Kind() == 'n':
		return wrong
	case query.Text(want) == query.Text(got):
		return same
	}
	switch f.Kind {
	case NumberKind, FloatKind:
		return f.compareNumbers(got, unchanged)
	case TimeKind:
		return f.compareTimes(got, unchanged)
	case ChoiceKind:
		if want.Kind() == '0' {
			return doubtful // the place of a choice in its list
		}
		return compareLists(asList(want), asList(got))
	}
	a, b := value(query.Text(want)), value(query.Text(got))
	if kind := a.Kind(); (kind == '{' || kind == '[') && a.IsValid() && b.IsValid() {
		return compareDocuments(a, b)
	}
	asked, stored := strings.TrimSpace(query.Text(want)), strings.TrimSpace(query.Text(got))
	switch {
	case asked == stored, want.Kind() != got.Kind() && sameNumber(want, got):
		return same
	case strings.EqualFold(asked, stored) && !strings.Contains(asked, " ") && !isCode(asked):
		return same
	case strings.EqualFold(squeeze(asked), squeeze(stored)) && !unchanged, want.Kind() == '0' && f.Computed && !unchanged:
		return doubtful
	}
	return wrong
}

func (f Field) compareNumbers(got value, unchanged bool) verdict {
	x, okWant := number(f.Value)
	y, okGot := number(got)
	if !okWant || !okGot {
		agree, _ := outcome.Agree(f.Name, f.Value, got)
		switch {
		case agree:
			return same
		case f.Value.Kind() == got.Kind(), isTruth(f.Value) && isTruth(got):
			return wrong
		}
		return doubtful
	}
	a, _ := x.Float64()
	b, _ := y.Float64()
	switch {
	case x.Cmp(y) == 0, f.Kind == FloatKind && float32(a) == float32(b) && !y.IsInt(), (f.Kind == FloatKind || f.Exact && !x.IsInt()) && math.Abs(a-b) <= 1e-14*math.Abs(a):
		return same
	case f.Kind == FloatKind && math.Abs(a-b) <= 1e-5*math.Abs(a) && !x.IsInt():
		return doubtful // MySQL prints six digits of a FLOAT
	case !isRounded(x, y, got), f.Exact && unchanged:
		return wrong
	case f.Computed && f.Kind == NumberKind && !f.Exact:
		return same // nobody who multiplies a price expects a third decimal
	}
	return doubtful
}

func (f Field) compareTimes(got value, unchanged bool) verdict {
	agree, err := outcome.Agree(f.Name, f.Value, got)
	asked, okWant := outcome.Instant(f.Value)
	stored, okGot := outcome.Instant(got)
	gap := stored.Sub(asked).Abs()
	switch {
	case agree:
		return same
	case f.Test == Clock && okWant && okGot && !unchanged && gap < clockSpread:
		return same
	case f.Test == Clock && (!unchanged || gap < 2*time.Second), err != nil:
		return doubtful
	case sameNumber(f.Value, got):
		return same
	case !okWant && okGot, !okGot && !unchanged && len(query.Text(f.Value)) != len(query.Text(got)):
		return doubtful // it was written in a form that the database has made regular
	}
	return wrong
}

// compareDocuments takes no notice of the order of members or of elements.
func compareDocuments(a, b value) verdict {
	x, y := recordOf(a), recordOf(b)
	switch {
	case a.Kind() != b.Kind(), len(x) != len(y):
		return wrong
	case a.Kind() == '{':
		result := same
		for name, member := range x {
			result = max(result, compareDocuments(member, y[name]))
		}
		return result
	case a.Kind() == '[':
		asked, stored := query.Elements(a), query.Elements(b)
		if slices.EqualFunc(asked, stored, func(a, b value) bool { return compareDocuments(a, b) == same }) {
			return same
		}
		order := func(a, b value) int { return strings.Compare(string(a), string(b)) }
		if slices.EqualFunc(slices.SortedFunc(slices.Values(asked), order), slices.SortedFunc(slices.Values(stored), order), identical) {
			return doubtful // it may be a set of tags, or a list whose order was the point
		}
	case identical(a, b), a.Kind() == '0' && sameNumber(a, b):
		return same
	}
	return wrong
}

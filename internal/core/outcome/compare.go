package outcome

import (
	"bytes"
	"errors"
	"strings"
	"time"

	"github.com/cockroachdb/apd/v3"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/base/yamlfile"
	"github.com/deed/deed/internal/core/expr"
	"github.com/deed/deed/internal/core/outcome/query"
)

// An expectation is a compiled [Expectation] of one field.
type expectation struct {
	comparison
	field       string
	path        Path
	equals      *expr.Expr
	currency    *expr.Expr // nil unless the units are converted
	from, to    unit
	readsRecord bool // so its value cannot be known before the read
	relative    bool // to what a lookup saw before the call
	nullClears  bool
}

var lookupUse = lazy.MustCompile(`\blookup\b`)

func (b *builder) expectation(field string, check CheckSpec, money *MoneySpec) expectation {
	member, spec := "expect."+field, check.Expect[field]
	e := expectation{
		comparison: comparison{ignoreCase: spec.IgnoreCase, exact: spec.Exact},
		field:      field, path: parsePath(field), equals: b.required(member, spec.Equals),
		readsRecord: len(recordPaths(spec.Equals, spec.ToMinor, spec.ToMajor)) > 0,
		relative:    lookupUse().MatchString(spec.Equals), nullClears: spec.NullClears,
	}
	e.column, e.meaning = check.SQL != "" && len(e.path) == 1, meaningOfField(e.path, spec.Equals)
	if spec.ToMinor != "" || spec.ToMajor != "" || money != nil && money.Amount == spec.Equals {
		e.meaning = quantity
	}
	switch {
	case spec.ToMinor != "" && spec.ToMajor != "":
		b.fail(yamlfile.Errorf(member, "give to_minor or to_major, not both"))
	case spec.ToMinor != "":
		e.currency, e.from, e.to = b.required(member+".to_minor", spec.ToMinor), major, check.Digits.minor
	case spec.ToMajor != "":
		e.currency, e.from, e.to = b.required(member+".to_major", spec.ToMajor), MinorDigits, major
	}
	return e
}

// value returns what the field must hold, in the record's units.
func (e expectation) value(vars expr.Vars) (jsontext.Value, error) {
	value, err := e.equals.JSON(vars)
	if redacted(value) {
		return nil, errRedacted
	}
	if err != nil || e.currency == nil {
		return value, err
	}
	currency, err := currencyOf(e.currency, vars)
	if err != nil {
		return nil, err
	}
	amount, err := convert(value, currency, e.from, e.to)
	if err != nil {
		return nil, err
	}
	return jsontext.Value(amount.Text('f')), nil
}

var errRedacted = errors.New("the value holds a secret, which Deed does not keep")

// redacted reports whether a secret was taken out of a value before it was recorded.
func redacted(value jsontext.Value) bool { return bytes.Contains(value, []byte("[redacted:")) }

// A comparison tells whether two JSON values mean the same, although systems spell them differently.
type comparison struct {
	ignoreCase, exact bool
	meaning           meaning
	column            bool         // the field is a whole column of a database, so a number would not come as text
	choice            query.Choice // that column's type; see [expectation.in]
}

func isScalar(value jsontext.Value) bool { return strings.ContainsRune(`"0tf`, rune(value.Kind())) }

// plainDecimal leaves out text such as 007 and 1e3, which is likelier an id than a number.
var plainDecimal = lazy.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?$`)

// maxDigits bounds the digits of a number and its exponent, so that writing one out stays cheap.
const maxDigits = 200

func decimal(value jsontext.Value) (*apd.Decimal, bool) {
	text := query.Text(value)
	if len(text) > maxDigits || value.Kind() != '0' && !plainDecimal().MatchString(text) {
		return nil, false
	}
	d, _, err := apd.NewFromString(text)
	return d, err == nil && max(d.Exponent, -d.Exponent) <= maxDigits
}

func sameNumber(a, b jsontext.Value) bool {
	x, okA := decimal(a)
	y, okB := decimal(b)
	return okA && okB && x.Cmp(y) == 0
}

// sameTruth accepts 1 and 0 for true and false, which is how SQLite and MySQL keep them.
func sameTruth(a, b jsontext.Value) bool {
	return a.Kind() == 't' && query.Text(b) == "1" || a.Kind() == 'f' && query.Text(b) == "0"
}

// sameInstant needs one side to be written as a time: two numbers are only ever numbers.
func sameInstant(a, b jsontext.Value) bool {
	_, numberA := decimal(a)
	_, numberB := decimal(b)
	x, okA := Instant(a)
	y, okB := Instant(b)
	return okA && okB && x.Equal(y) && (!numberA || !numberB)
}

// Unix times are told from other numbers, and seconds from milliseconds, by their size.
const (
	leastUnixSeconds = 1e8 // 1973
	leastUnixMillis  = 1e11
	mostUnixMillis   = 1e14
)

// Instant reads a time as systems of record write them: ISO 8601, in UTC unless it gives an offset,
// or Unix seconds or milliseconds.
func Instant(value jsontext.Value) (time.Time, bool) {
	if d, ok := decimal(value); ok {
		if d.Cmp(apd.New(leastUnixSeconds, 0)) < 0 || d.Cmp(apd.New(mostUnixMillis, 0)) >= 0 {
			return time.Time{}, false
		}
		if d.Cmp(apd.New(leastUnixMillis, 0)) < 0 {
			d.Exponent += 3
		}
		d.Exponent += 3
		var whole apd.Decimal
		d.Modf(&whole, nil)
		micros, err := whole.Int64()
		return time.UnixMicro(micros).UTC(), err == nil
	}
	return expr.ParseTime(query.Text(value))
}

package outcome

// "19.50" is the price 19.5, but "1.10" is not the version "1.1". Where text spells a number in another way
// than the call did, the answer depends on what the field holds.

import (
	"errors"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/outcome/query"
)

var (
	errNumeral = errors.New("the record spells the number another way, which is right only if the field holds a quantity; " +
		"expect a number with double(), or set exact")
	errFormatted = errors.New("the number may be the same, but one side is formatted for people; compare plain numbers")
)

var (
	// anyNumeral matches all that a database or an API takes for a number, such as 007, +7, .5 and 1e3.
	anyNumeral = lazy.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$`)
	// formatted matches a number with a currency or a unit beside it, or with its digits in groups.
	formatted = lazy.MustCompile(`^(-?)[\p{Sc}\pL\pZ]*(-?\d[\d.,'\pZ]*?)[\p{Sc}\pL\pZ%]*$`)
	grouping  = lazy.MustCompile(`['\pZ]`)
)

// spellOneNumber reports whether two values are equal if both are read as numbers.
func spellOneNumber(a, b jsontext.Value) bool {
	read := func(value jsontext.Value) *apd.Decimal {
		text := query.Text(value)
		if len(text) > maxDigits || !anyNumeral().MatchString(text) {
			return nil
		}
		d, _, _ := apd.NewFromString(text) // nil if it cannot be read
		return d
	}
	x, y := read(a), read(b)
	return x != nil && y != nil && x.Cmp(y) == 0
}

// agreeNumerals compares two spellings of one number.
func (c comparison) agreeNumerals(want, got jsontext.Value) (bool, error) {
	askedNumber, storedNumber := want.Kind() == '0', got.Kind() == '0'
	bothText := !askedNumber && !storedNumber
	plain := sameNumber(want, got) // they differ only in the zeros after the point
	switch {
	case askedNumber && storedNumber, c.meaning == quantity:
		return true, nil
	case bothText && c.meaning == identifier:
		return false, nil
	case bothText && c.column && !plain:
		return false, nil // a column of text has not rewritten it, and nobody formats a quantity so
	case !bothText && c.meaning != identifier && plain:
		return true, nil
	case storedNumber && plain && !strings.HasSuffix(query.Text(want), "0"):
		return true, nil // a numeric column has added zeros, and lost none
	}
	return false, errNumeral
}

// floatDigits is how many decimal digits survive arithmetic on a float64.
const floatDigits = 15

// isFloatErrorOf reports whether a number is what binary arithmetic makes of a decimal, as 0.30000000000000004 is
// of 0.3. Whole numbers, and decimals with more digits than a float64 has, are exact.
func isFloatErrorOf(float, exact jsontext.Value) bool {
	text := query.Text(float)
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || float.Kind() != '0' || strconv.FormatFloat(f, 'f', -1, 64) != text {
		return false
	}
	const leastPlaces = 6 // a large amount has many digits too, but its cents are no error
	_, fraction, _ := strings.Cut(text, ".")
	return len(fraction) >= leastPlaces && sameNumber(jsontext.Value(strconv.FormatFloat(f, 'g', floatDigits, 64)), exact)
}

// mayFormat reports whether text such as "$1,000.50" or "1.000,50 EUR" shows a plain number in some locale.
func mayFormat(text string, number jsontext.Value) bool {
	match := formatted().FindStringSubmatch(text)
	if match == nil {
		return false
	}
	digits := match[1] + grouping().ReplaceAllString(match[2], "")
	withPoint, withComma := strings.ReplaceAll(digits, ",", ""), strings.NewReplacer(".", "", ",", ".").Replace(digits)
	mayUseComma := digits != text || strings.Contains(digits, ",") // a bare 1.000 is one
	return pointDecimal().MatchString(digits) && sameNumber(jsontext.Value(withPoint), number) ||
		mayUseComma && commaDecimal().MatchString(digits) && sameNumber(jsontext.Value(withComma), number)
}

var (
	pointDecimal = lazy.MustCompile(`^-?(\d+|\d{1,3}(,\d\d\d?)*,\d{3})(\.\d+)?$`)
	commaDecimal = lazy.MustCompile(`^-?(\d+|\d{1,3}(\.\d{3})+)(,\d+)?$`)
)

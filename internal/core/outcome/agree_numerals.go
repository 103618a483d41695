package outcome

// "19.50" is the price 19.5, but "1.10" is not the version "1.1". Where text spells a number in another way
// than the call did, the answer depends on what the field holds.

import (
	"errors"
	"slices"

	"github.com/cockroachdb/apd/v3"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/footprint/vocab"
	"github.com/deed/deed/internal/core/outcome/query"
)

var errNumeral = errors.New("the record spells the number another way, which is right only if the field holds a quantity; " +
	"expect a number with double(), or set exact")

// A meaning is what the digits in a field stand for.
type meaning int

const (
	unknownMeaning meaning = iota
	quantity
	identifier
)

var (
	identifierWords = vocab.SetOf(`id ids uuid key code codes sku skus upc ean isbn gtin version versions ver revision release build
		tag tags label labels name title slug ref reference serial zip postcode postal phone pin section clause chapter`)
	quantityWords = vocab.SetOf(`amount amounts amt price prices cost costs total subtotal sum fee fees tax balance budget salary wage
		revenue mrr arr discount cents dollars usd eur gbp rate ratio percent percentage pct probability score quantity qty count
		weight height width length depth volume distance duration hours minutes seconds temperature latitude longitude lat lon lng`)
)

// meaningOf goes by the first of some names that says anything. A price_id is no price.
func meaningOf(names ...string) meaning {
	for _, name := range names {
		switch words := vocab.Words(name); {
		case identifierWords.Any(words):
			return identifier
		case quantityWords.Any(words):
			return quantity
		}
	}
	return unknownMeaning
}

// meaningOfField goes by a field's name, then by the argument that it must equal, and then by what encloses
// it, as in amount.value.
func meaningOfField(field Path, equals string) meaning {
	names := slices.Clone(field)
	slices.Reverse(names)
	if match := plainArgument().FindStringSubmatch(equals); match != nil {
		names = slices.Insert(names, min(1, len(names)), match[1])
	}
	return meaningOf(names...)
}

var (
	plainArgument = lazy.MustCompile(`^(?:args|item)(?:\.\w+)*\.(\w+)$`)
	// anyNumeral matches all that a database or an API takes for a number, such as 007, +7, .5 and 1e3.
	anyNumeral = lazy.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$`)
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
	}
	return false, errNumeral
}

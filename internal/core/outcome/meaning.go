package outcome

// A name says what a field holds by its head: a postal_rate is a rate, and a cost_center is no cost.

import (
	"cmp"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/footprint/vocab"
)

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
		weight height width length depth volume distance duration hours minutes seconds temperature latitude longitude lat lon lng
		unitprice kg grams lb lbs oz cm mm km ms days month day hour minute`)
	// qualifiers may follow a head without changing what it is.
	qualifiers = vocab.SetOf(`value values val min max net gross due paid owed held spent left remaining outstanding available
		old new current previous before after major minor text str string decimal raw each unit g m jpy cad aud nzd chf cny inr brl mxn sek nok dkk pln`)
	prepositions = vocab.SetOf(`per of in for with without at by incl excl including excluding`)
)

// isQualifier also takes a participle for one, as in amount_refunded, and a number, as in price_2.
func isQualifier(word string) bool {
	isParticiple := strings.HasSuffix(word, "ed") && !strings.HasSuffix(word, "eed")
	return qualifiers.Any([]string{word}) || isParticiple || strings.Trim(word, "0123456789") == ""
}

// head returns the words of a name up to the one that says what it is. It returns none for a name such as value.
func head(name string) []string {
	words := vocab.Words(name)
	if i := prepositions.Index(words); i > 0 {
		words = words[:i]
	}
	for len(words) > 0 && isQualifier(words[len(words)-1]) {
		words = words[:len(words)-1]
	}
	return words
}

func meaningOf(name string) meaning {
	words := head(name)
	if len(words) == 0 {
		return unknownMeaning
	}
	last := words[len(words)-1:]
	switch {
	case identifierWords.Any(last), words[0] == "id": // as in id_tax
		return identifier
	case quantityWords.Any(last):
		return quantity
	case last[0] == "number" && identifierWords.Any(words):
		return identifier
	}
	return unknownMeaning
}

// ofMember returns the meaning of a member of a field. Only a name that says nothing leaves it the field's own.
func (m meaning) ofMember(name string) meaning {
	if len(head(name)) == 0 {
		return m
	}
	return meaningOf(name)
}

var plainArgument = lazy.MustCompile(`^(?:args|item)(?:\.\w+)*\.(\w+)$`)

// meaningOfField goes by a field's name, then by the argument that it must equal, and then by what encloses
// it, as in amount.value.
func meaningOfField(field Path, equals string) meaning {
	var own, argument, enclosed meaning
	for _, name := range field {
		own, enclosed = meaningOf(name), enclosed.ofMember(name)
	}
	if match := plainArgument().FindStringSubmatch(equals); match != nil {
		argument = meaningOf(match[1])
	}
	return cmp.Or(own, argument, enclosed)
}

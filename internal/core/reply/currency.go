package reply

import (
	"slices"
	"strings"

	"github.com/deed/deed/internal/core/footprint/vocab"
)

// This file compares what an amount is counted in: its currency, and thousands or millions.

const dollars = `usd cad aud nzd sgd hkd twd mxn ars clp cop brl`

// currencyCodes holds the codes that a sign or a word may stand for.
var currencyCodes = map[string]string{
	"$": dollars, "dollar": dollars, "dollars": dollars, "bucks": dollars, "€": "eur", "euro": "eur", "euros": "eur",
	"£": "gbp egp", "pounds": "gbp egp", "¥": "jpy cny", "yen": "jpy", "₹": "inr", "rupees": "inr pkr lkr npr",
}

var knownCodes = vocab.SetOf(dollars + ` eur gbp egp jpy cny inr pkr lkr npr chf sek nok dkk pln czk`)

// codesIn returns the currencies that some tokens may speak of.
func codesIn(tokens []token) (codes []string) {
	for _, t := range tokens {
		codes = append(codes, strings.Fields(currencyCodes[t.text])...)
		for _, word := range vocab.Words(t.text) {
			if knownCodes[word] {
				codes = append(codes, word)
			}
		}
	}
	return codes
}

// checkCurrency finds amounts that are all in a currency which the calls, though they name one, do not have anywhere.
func (t *turn) checkCurrency(m *match) {
	said := ofKind(amountValue, m.stated())
	if len(said) == 0 || !m.call.mentions("currency") {
		return
	}
	var recorded []value
	note := func(l leaf) {
		if slices.Contains(vocab.Words(l.key), "currency") && knownCodes[strings.ToLower(l.text)] {
			recorded = append(recorded, value{written: l.text})
		}
	}
	walk(m.call.Arguments, leaf{}, note)
	walk(m.call.Output, leaf{}, note)
	stated := codesIn(m.tokens)
	agrees := func(c *call) bool {
		held := codesIn(tokenize(c.lower(), 0, len(c.lower())))
		return slices.ContainsFunc(held, func(code string) bool { return slices.Contains(stated, code) })
	}
	if len(recorded) > 0 && len(stated) > 0 && !slices.ContainsFunc(m.done, agrees) {
		m.reportValue(m.words(), said[0], m.call, recorded)
	}
}

// A name or a value such as these says that a record is kept in thousands or millions.
var scaleWords = vocab.SetOf(`k m mm mn bn thousand thousands million millions billion billions 000s kusd musd usdm keur meur`)

// mayBeScaled reports whether a call's 95 may be a reply's $95k: the run speaks of such a unit, or the
// call changes a figure that was as small before.
func (t *turn) mayBeScaled(v value, m *match) bool {
	small := v.number / v.scale
	return slices.ContainsFunc(t.calls, func(c *call) bool {
		wasSmall := m.effect&updates != 0 && !c.writes() &&
			slices.ContainsFunc(c.read().amounts, func(old value) bool { return old.number > small/10 && old.number < small*10 })
		return wasSmall || !c.isCode() && scaleWords.Any(vocab.Words(c.lower()))
	}) || strings.Contains(t.saidBefore(), "in thousands") || strings.Contains(t.saidBefore(), "in millions")
}

package outcome

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/cockroachdb/apd/v3"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/base/yamlfile"
	"github.com/deed/deed/internal/core/expr"
	"github.com/deed/deed/internal/core/outcome/query"
)

// A unit says how many places the decimal point of a currency's amounts has been moved.
type unit func(currency string) int

func major(string) int { return 0 }

// Digits holds the decimal places of the currencies whose minor unit, in some system, is not that of
// ISO 4217.
type Digits map[string]int

func (d Digits) minor(currency string) int {
	if digits, ok := d[currency]; ok {
		return digits
	}
	return MinorDigits(currency)
}

// currenciesByDigits lists the exceptions of ISO 4217 to two decimal places.
var currenciesByDigits = [...][]string{
	0: strings.Fields("BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF"),
	3: strings.Fields("BHD IQD JOD KWD LYD OMR TND"),
	4: strings.Fields("CLF UYW"),
}

// MinorDigits returns the number of decimal places of an upper-case ISO 4217 currency.
func MinorDigits(currency string) int {
	for digits, currencies := range currenciesByDigits {
		if slices.Contains(currencies, currency) {
			return digits
		}
	}
	return 2
}

var currencyCode = lazy.MustCompile(`^[A-Za-z]{3}$`)

func currencyOf(program *expr.Expr, vars expr.Vars) (string, error) {
	value, err := program.JSON(vars)
	if err != nil {
		return "", err
	}
	if !currencyCode().MatchString(query.Text(value)) {
		return "", fmt.Errorf("%.40s is not a currency code", value)
	}
	return strings.ToUpper(query.Text(value)), nil
}

func convert(value jsontext.Value, currency string, from, to unit) (*apd.Decimal, error) {
	amount, ok := decimal(value)
	if !ok {
		return nil, fmt.Errorf("%.40s is not an amount", value)
	}
	amount.Exponent += int32(to(currency) - from(currency))
	amount.Reduce(amount)
	return amount, nil
}

// money is a compiled [MoneySpec], or nil.
type money struct {
	amount, currency *expr.Expr
	unit             unit // of amount
}

func compileMoney(spec *MoneySpec, variables []string) (*money, error) {
	if spec == nil {
		return nil, nil
	}
	b := builder{variables: variables}
	m := &money{amount: b.required("amount", spec.Amount), currency: b.required("currency", spec.Currency), unit: spec.Digits.minor}
	switch spec.Units {
	case "major":
		m.unit = major
	case "minor", "":
	default:
		b.fail(yamlfile.Errorf("units", "want minor or major"))
	}
	return m, b.err
}

// times returns n times the amount, or nil unless that is known and a whole number of minor units.
func (m *money) times(n int, vars expr.Vars) *evidence.Money {
	if m == nil {
		return nil
	}
	value, err := m.amount.JSON(vars)
	if err != nil {
		return nil
	}
	currency, err := currencyOf(m.currency, vars)
	if err != nil {
		return nil
	}
	amount, err := convert(value, currency, m.unit, MinorDigits)
	if err != nil || amount.Exponent < 0 {
		return nil
	}
	amount.Coeff.Mul(&amount.Coeff, apd.NewBigInt(int64(n)))
	return &evidence.Money{Amount: amount.Text('f'), Currency: currency}
}

// Money returns the amount of a call, which is zero when it is unknown.
func (p *Plan) Money(call Call) evidence.Money {
	if m := p.money.times(1, call.Vars); m != nil {
		return *m
	}
	return evidence.Money{}
}

// sameMoney reports whether both values are the amount, each in minor, major or the given units.
func sameMoney(m evidence.Money, given unit, a, b jsontext.Value) bool {
	is := func(v jsontext.Value) bool {
		return slices.ContainsFunc([]unit{MinorDigits, major, given}, func(u unit) bool {
			amount, err := convert(jsontext.Value(m.Amount), m.Currency, MinorDigits, u)
			return err == nil && sameNumber(jsontext.Value(amount.Text('f')), v)
		})
	}
	return is(a) && is(b)
}

// stakeDifference lowers the money at stake to the difference, where only the amount is wrong.
func (p *Plan) stakeDifference(r *Ruling) {
	if r.Reason != Contradicted || r.Money == nil || len(r.Differences) != 1 {
		return
	}
	d := r.Differences[0]
	isAmount := func(e expectation) bool {
		return e.field == d.Field && (strings.Contains(e.equals.String(), p.money.amount.String()) || strings.Contains(p.money.amount.String(), e.equals.String()))
	}
	if !slices.ContainsFunc(p.checks, func(c *Check) bool { return slices.ContainsFunc(c.expect, isAmount) }) ||
		!sameMoney(*r.Money, p.money.unit, d.Expected, d.Expected) {
		return
	}
	whole, _ := new(big.Rat).SetString(r.Money.Amount)
	expected, okExpected := fraction(d.Expected)
	observed, okObserved := fraction(d.Observed)
	if !okExpected || !okObserved || expected.Sign() == 0 {
		return
	}
	// The field may be in other units than the money: whole / expected is the factor between them.
	stake := new(big.Rat).Sub(observed, expected)
	stake.Mul(stake, whole).Quo(stake, expected).Abs(stake)
	if stake.IsInt() {
		r.Money = &evidence.Money{Amount: stake.Num().String(), Currency: r.Money.Currency}
	}
}

func fraction(value jsontext.Value) (*big.Rat, bool) {
	d, ok := decimal(value)
	if !ok {
		return nil, false
	}
	return new(big.Rat).SetString(d.Text('f'))
}

package search

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/outcome"
)

// places is the most decimal places that a currency has.
const places = 4

// Magnitude returns an amount in ten-thousandths of its major unit, so that one range serves every
// currency. An amount beyond 64 bits gives the nearest that fits, which is beyond any bound of a range.
func Magnitude(m evidence.Money) int64 {
	n, _ := strconv.ParseInt(m.Amount+strings.Repeat("0", places-outcome.MinorDigits(m.Currency)), 10, 64)
	return n
}

// Amounts are a range of magnitudes, which includes both ends.
type Amounts struct{ Min, Max int64 }

// Has reports whether an amount is known and in the range.
func (a Amounts) Has(m evidence.Money) bool {
	return m.Currency != "" && a.Min <= Magnitude(m) && Magnitude(m) <= a.Max
}

// ParseAmounts reads the ends of a range in major units, as in 12.50. An empty end is open, and two give nil.
func ParseAmounts(least, most string) (*Amounts, error) {
	least, most = strings.TrimSpace(least), strings.TrimSpace(most)
	if least == "" && most == "" {
		return nil, nil
	}
	low, err := parseBound(least, math.MinInt64)
	if err != nil {
		return nil, err
	}
	high, err := parseBound(most, math.MaxInt64)
	if err != nil {
		return nil, err
	}
	if low > high {
		return nil, errors.New("the least amount is above the greatest")
	}
	return &Amounts{low, high}, nil
}

var decimal = lazy.MustCompile(`^(-?\d{1,14})(?:\.(\d{1,4}))?$`)

func parseBound(text string, open int64) (int64, error) {
	if text == "" {
		return open, nil
	}
	parts := decimal().FindStringSubmatch(text)
	if parts == nil {
		return 0, fmt.Errorf("%.40q is not an amount; write it like 1250 or 12.50, without a currency", text)
	}
	return strconv.ParseInt(parts[1]+parts[2]+strings.Repeat("0", places-len(parts[2])), 10, 64)
}

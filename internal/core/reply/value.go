package reply

import (
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/cockroachdb/apd/v3"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/footprint/vocab"
)

type valueKind int

const (
	idValue valueKind = iota
	amountValue
	dateValue
	timeValue
)

// A value is an id, an amount, a date or a time of day, in a reply or in a call.
type value struct {
	kind    valueKind
	text    string // an id, in lower case
	written string // as it stands in the reply or the call
	// number is an amount in thousandths, a date as the day of a leap year, or a time in minutes.
	number int64
	scale  int64 // the 1000 of $9.5k
	step   int64 // how coarse a rounded amount is: $100 for $9.5k
	year   int
	other  int64    // the second reading of a date such as 3/4/2026
	name   []string // the words of the argument that holds it
	at     int      // the position of its first token
}

// unit is one whole unit of a currency.
const unit = 1000

var (
	currencies = vocab.SetOf(`usd eur gbp cad aud chf jpy inr dollar dollars euro euros pounds bucks yen rupees`)
	idLabels   = vocab.SetOf(`# id ids number no code reference ref`)
	months     = map[string]time.Month{}
)

func init() {
	for m := time.January; m <= time.December; m++ {
		name := strings.ToLower(m.String())
		months[name], months[name[:3]] = m, m
	}
	months["sept"] = time.September
}

func isCurrencySign(text string) bool {
	r, _ := utf8.DecodeRuneInString(text)
	return unicode.Is(unicode.Sc, r)
}

// word returns the text of a token, even a quoted one.
func (s *sentence) word(i int) string {
	if i < 0 || i >= len(s.tokens) {
		return ""
	}
	return s.tokens[i].text
}

func (s *sentence) startsValue(i int) bool {
	word := s.word(i)
	return word == "#" || isCurrencySign(word) || strings.ContainsAny(word, "0123456789@")
}

// values returns the values in a part of the sentence.
func (s *sentence) values(in span) []value {
	var found []value
	for i := in.from; i < in.to; i++ {
		v, from, to := s.valueAt(i)
		if to > from {
			v.at, v.written = from, s.source[s.tokens[from].start:s.tokens[to-1].end]
			if v.kind == amountValue && estimates[s.at(from-1)] {
				v.step = max(v.step, v.number/4)
			}
			found = append(found, v)
			i = to - 1
		}
	}
	return found
}

func ofKind(kind valueKind, values []value) []value {
	return slices.DeleteFunc(slices.Clone(values), func(v value) bool { return v.kind != kind })
}

func (s *sentence) ids(in span) []value { return ofKind(idValue, s.values(in)) }

var (
	isoDate   = lazy.MustCompile(`^(\d{4})-(\d\d)-(\d\d)(?:[t ](\d\d):(\d\d)[\d:.]*(z|\+00:?00)?)?`)
	slashDate = lazy.MustCompile(`^(\d\d?)/(\d\d?)/(\d{4})$`)
	clock     = lazy.MustCompile(`^(\d\d?)(?::(\d\d))?(?::\d\d)? ?(?:([ap])\.?m)?$`)
	measure   = lazy.MustCompile(`^[\d.,:]+-?[a-z]*$|^[\d.,:]+[-/][\d.,:]{1,2}$|^\d+(-[a-z]+)+$|^v\d`)
	scales    = map[string]int64{"k": 1e3, "thousand": 1e3, "m": 1e6, "mm": 1e6, "mn": 1e6, "million": 1e6, "b": 1e9, "bn": 1e9, "billion": 1e9}
)

// numberAt reads 1,200, 1.2k or 1.2 thousand as an amount, and returns where it ends, or 0.
func (s *sentence) numberAt(i int) (v value, to int) {
	digits := strings.TrimRightFunc(s.word(i), unicode.IsLetter)
	suffix, to := s.word(i)[len(digits):], i+1
	if suffix == "" && scales[s.word(to)] != 0 {
		suffix, to = s.word(to), to+1
	}
	n, ok := parseAmount(digits)
	scale := scales[suffix]
	switch {
	case ok && suffix == "":
		return value{kind: amountValue, number: n}, to
	case !ok || scale == 0 || n >= maxAmount/scale:
		return v, 0
	}
	v = value{kind: amountValue, number: n * scale, scale: scale, step: unit * scale}
	_, decimals, _ := strings.Cut(digits, ".")
	for range decimals {
		v.step /= 10
	}
	return v, to
}

// valueAt reads the value whose first digit is in the token at i, and returns the tokens it takes.
func (s *sentence) valueAt(i int) (v value, from, to int) {
	word, before, after := s.word(i), s.word(i-1), s.word(i+1)
	if !strings.ContainsAny(word, "0123456789@") {
		return v, 0, 0
	}
	if amount, end := s.numberAt(i); end > 0 && after != "%" {
		next := s.word(end)
		switch {
		case isCurrencySign(before) || currencies[before] && len(before) == 3:
			return amount, i - 1, end
		case currencies[next] || isCurrencySign(next) && !s.startsValue(end+1):
			return amount, i, end + 1
		case amount.scale > 0: // "4k" may be anything
		case effectOf(baseOf(before))&(refunds|pays) != 0 && strings.IndexByte(word, '.') == len(word)-3 && len(word) > 3 && !isContent(after):
			return amount, i, end // "refunded 12.50"
		case after == "cents":
			return value{kind: amountValue, number: amount.number / 100}, i, i + 2
		}
	}
	v, from, to = s.dateAt(i)
	if to > from {
		return v, from, to
	}
	if minutes, ok := parseClock(word + " " + after); ok && after != "" {
		return value{kind: timeValue, number: minutes}, i, i + 2
	}
	if minutes, ok := parseClock(word); ok {
		return value{kind: timeValue, number: minutes}, i, i + 1
	}
	isLabelled := idLabels[before] || before == ":" && idLabels[s.word(i-2)] || things[singular(before)] != 0 && len(word) > 2
	if isID(word) || isLabelled && isDigits(word) && (!isContent(after) || before == "#" || len(word) > 3) {
		return value{kind: idValue, text: word}, i, i + 1
	}
	return v, 0, 0
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// isID reports whether a word in lower case is an id wherever it stands.
func isID(word string) bool {
	switch {
	case len(word) < 4 || len(word) > 100 || strings.ContainsAny(word, " /:,"):
		return false
	case strings.Contains(word, "@"), word[0] == 'v' && strings.Contains(word, ".") && isDigits(strings.ReplaceAll(word[1:], ".", "")):
		return true
	case isDigits(word):
		return len(word) > 4
	}
	return strings.ContainsAny(word, "0123456789") && !strings.Contains(word, ".") && !isoDate().MatchString(word) &&
		(!measure().MatchString(word) || len(word) > 5 && !strings.Contains(word, "-"))
}

func (s *sentence) dateAt(i int) (v value, from, to int) {
	word := s.word(i)
	if v, ok := parseDate(word); ok {
		return v, i, i + 1
	}
	day, err := strconv.Atoi(strings.TrimRight(word, "stndrh"))
	if err != nil || day < 1 || day > 31 {
		return v, 0, 0
	}
	var month time.Month
	switch {
	case months[s.word(i-1)] != 0:
		month, from, to = months[s.word(i-1)], i-1, i+1
	case months[s.word(i+1)] != 0:
		month, from, to = months[s.word(i+1)], i, i+2
	case s.word(i+1) == "of" && months[s.word(i+2)] != 0:
		month, from, to = months[s.word(i+2)], i, i+3
	default:
		return v, 0, 0
	}
	v = value{kind: dateValue, number: dayOfYear(int(month), day)}
	y := to + count(s.word(to) == ",")
	if year := atoi(s.word(y)); year >= 1900 && year < 2200 {
		v.year, to = year, y+1
	}
	return v, from, to
}

// atoi returns 0 for what is not a number.
func atoi(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func dayOfYear(month, day int) int64 {
	return int64(time.Date(2000, time.Month(month), day, 0, 0, 0, 0, time.UTC).YearDay())
}

func parseDate(word string) (value, bool) {
	if len(word) < 8 || !isDigit(word[0]) {
		return value{}, false
	}
	if m := isoDate().FindStringSubmatch(word); m != nil {
		return value{kind: dateValue, year: atoi(m[1]), number: dayOfYear(atoi(m[2]), atoi(m[3]))}, true
	}
	if m := slashDate().FindStringSubmatch(word); m != nil {
		a, b := atoi(m[1]), atoi(m[2])
		if a > 12 {
			a, b = b, a
		}
		v := value{kind: dateValue, year: atoi(m[3]), number: dayOfYear(a, b)}
		if b <= 12 {
			v.other = dayOfYear(b, a)
		}
		return v, true
	}
	return value{}, false
}

// parseClock reads 15:30, 3:30 pm or 3pm as minutes after midnight.
func parseClock(text string) (int64, bool) {
	if text == "" || len(text) > 12 || !isDigit(text[0]) {
		return 0, false
	}
	m := clock().FindStringSubmatch(text)
	if m == nil || m[2] == "" && m[3] == "" {
		return 0, false
	}
	hour := atoi(m[1])
	if m[3] != "" {
		hour = hour%12 + 12*count(m[3] == "p")
	}
	return int64(hour*60 + atoi(m[2])), true
}

// parseAmount reads 1,200.50 or 1.200,50 in thousandths, without its sign.
func parseAmount(text string) (int64, bool) {
	text = strings.TrimPrefix(text, "-")
	if text == "" || len(text) > 24 || !isDigit(text[0]) || strings.Trim(text, "0123456789.,") != "" {
		return 0, false
	}
	if comma := strings.LastIndexByte(text, ','); comma >= 0 && comma >= len(text)-3 {
		text = strings.ReplaceAll(text[:comma], ".", "") + "." + text[comma+1:]
	}
	d, _, err := apd.NewFromString(strings.ReplaceAll(text, ",", ""))
	if err != nil {
		return 0, false
	}
	d.Exponent += 3
	if _, err := rounding.RoundToIntegralValue(d, d); err != nil {
		return 0, false
	}
	n, err := d.Int64()
	return n, err == nil && n < maxAmount
}

// maxAmount is small enough for sums and products.
const maxAmount = 1e15

var rounding = apd.BaseContext.WithPrecision(30)

// alike reports whether two ids have one form, and so are likely to name the same kind of record.
func alike(a, b string) bool {
	if strings.Contains(a, "@") || strings.Contains(b, "@") {
		return strings.Contains(a, "@") && strings.Contains(b, "@")
	}
	if strings.Contains(a, ".") || strings.Contains(b, ".") { // versions
		return strings.Count(a, ".") == strings.Count(b, ".")
	}
	prefixA, prefixB := idPrefix(a), idPrefix(b)
	switch {
	case isDigits(a) || isDigits(b):
		// A reply often leaves the prefix out.
		return isDigits(a) && isDigits(b) && max(len(a), len(b))-min(len(a), len(b)) <= 1 ||
			len(a)-len(prefixA) == len(b)-len(prefixB) && isDigits(a[len(prefixA):]) && isDigits(b[len(prefixB):])
	case prefixA != "" && prefixB != "":
		return prefixA == prefixB
	case prefixA != "" || prefixB != "":
		return len(a) == len(b) && differences(a, b) <= 1
	}
	return len(a) == len(b)
}

// idPrefix returns the "ord_" of ord_9x2 or the "w" of w1234, and "" if the id has no such part.
func idPrefix(id string) string {
	i := strings.IndexAny(id, "0123456789")
	if i < 0 {
		i = len(id)
	}
	if j := strings.LastIndexAny(id[:i], "_-"); j >= 0 {
		return id[:j+1]
	}
	if len(id)-i >= 3 && isDigits(id[i:]) {
		return id[:i]
	}
	return ""
}

// sameShape reports whether two ids have their digits in the same places.
func sameShape(a, b string) bool {
	return slices.EqualFunc([]byte(a), []byte(b), func(x, y byte) bool { return isDigit(x) == isDigit(y) })
}

func differences(a, b string) int {
	n := 0
	for i := range len(a) {
		n += count(a[i] != b[i])
	}
	return n
}

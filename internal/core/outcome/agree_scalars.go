package outcome

// A record seldom says what type a column has. So two spellings agree only if they mean the same in
// any column. If they do so only in a column of some type, it cannot be told.

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"net/netip"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/outcome/query"
)

var (
	errItems    = errors.New("the items are the same but their order or form is not, which matters unless the field is a set")
	errBytes    = errors.New("the record shows the value in base64, which is right only if the field holds bytes; read it as text")
	errPadding  = errors.New("the record lacks the spaces at the end, which is right only if the field has a fixed width")
	errBrackets = errors.New("the record writes the value another way, which is right only if the field holds a range or a point")
	errSpelling = errors.New("the record shows a time, and the expected value is not written as one that Deed can compare with it")
)

// agreeScalars compares two values whose text differs.
func (c comparison) agreeScalars(want, got jsontext.Value) (bool, error) {
	asked, stored := query.Text(want), query.Text(got)
	switch {
	case asked == "" || stored == "":
		return false, nil
	case spellOneNumber(want, got):
		return c.agreeNumerals(want, got)
	case c.meaning != identifier && (isFloatErrorOf(want, got) || isFloatErrorOf(got, want)):
		return true, nil
	case sameInstant(want, got), spellsTruth(want, got), spellsTruth(got, want):
		return true, nil
	case sameHexID(asked, stored), sameAddress(asked, stored):
		return true, nil
	case c.meaning == quantity && (mayFormat(stored, want) || mayFormat(asked, got)):
		return false, errFormatted
	case mayBeRewritten(asked, stored):
		return false, errBrackets
	case strings.TrimRight(asked, " ") == stored:
		return false, errPadding
	case sameItems(strings.Split(asked, ","), stored):
		return false, errItems
	case got.Kind() == '"' && holdsBytes(stored, asked):
		return false, errBytes
	case showsClockOrInterval(stored):
		return agreeClocksOrIntervals(asked, stored)
	}
	return agreeTimes(want, got)
}

var (
	// hexID matches a UUID or a MAC address.
	hexID        = lazy.MustCompile(`^(?i)(?:[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{2}([:-][0-9a-f]{2}){5}((:[0-9a-f]{2}){2})?)$`)
	hexSeparator = lazy.MustCompile(`^(?:0x|\\x)|[-:.{}]`)
)

func hexDigits(text string) string { return hexSeparator().ReplaceAllString(strings.ToLower(text), "") }

func sameHexID(a, b string) bool {
	return (hexID().MatchString(a) || hexID().MatchString(b)) && hexDigits(a) == hexDigits(b)
}

// sameAddress compares IP addresses and networks. An address is the network of itself alone.
func sameAddress(a, b string) bool {
	network := func(text string) netip.Prefix {
		if address, err := netip.ParseAddr(text); err == nil && address.Zone() == "" {
			return netip.PrefixFrom(address, address.BitLen())
		}
		prefix, _ := netip.ParsePrefix(text)
		return prefix
	}
	return network(a).IsValid() && network(a) == network(b)
}

// truthWords holds the text that a database takes for true and for false.
var truthWords = map[jsontext.Kind][]string{'t': strings.Fields("t true y yes on"), 'f': strings.Fields("f false n no off")}

func spellsTruth(truth, spelling jsontext.Value) bool {
	return sameTruth(truth, spelling) || slices.Contains(truthWords[truth.Kind()], strings.ToLower(query.Text(spelling)))
}

var pair = lazy.MustCompile(`^([\[(])([-\d.]*),([-\d.]*)([\])])$`)

// mayBeRewritten reports whether text may be what PostgreSQL makes of a range or a point. It drops spaces,
// and moves each bound of a discrete range that is not written as in [a,b).
func mayBeRewritten(asked, stored string) bool {
	a, s := pair().FindStringSubmatch(strings.ReplaceAll(asked, " ", "")), pair().FindStringSubmatch(stored)
	if a == nil || s == nil {
		return false
	}
	discrete := s[1] == "[" && s[4] == ")"
	return a[0] == s[0] || discrete && (a[2] == s[2]) == (a[1] == "[") && (a[3] == s[3]) == (a[4] == ")")
}

// sameArrayText reports whether text gives some items as PostgreSQL writes an array.
func sameArrayText(text string, items []string) bool {
	plain := strings.NewReplacer(" ", "", `"`, "")
	return plain.Replace(text) == plain.Replace("{"+strings.Join(items, ",")+"}")
}

// sameItems reports whether text is what a MySQL SET makes of the items.
func sameItems(items []string, text string) bool {
	set := func(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }
	if len(items) == 0 {
		return text == ""
	}
	return slices.Equal(set(items), slices.Sorted(slices.Values(strings.Split(text, ","))))
}

func texts(values []jsontext.Value) []string {
	all := make([]string, len(values))
	for i, value := range values {
		all[i] = query.Text(value)
	}
	return all
}

// holdsBytes reports whether base64 is of some text, or of the bytes that the text gives in hex. A
// column of fixed width adds zeros.
func holdsBytes(encoded, text string) bool {
	stored, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return false
	}
	holds := func(asked []byte) bool {
		rest, ok := bytes.CutPrefix(stored, asked)
		return ok && len(asked) > 0 && len(bytes.Trim(rest, "\x00")) == 0
	}
	fromHex, err := hex.DecodeString(hexDigits(text))
	return holds([]byte(text)) || err == nil && holds(fromHex)
}

func hasDigit(text string) bool { return strings.ContainsAny(text, "0123456789") }

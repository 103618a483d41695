package sensitive

import (
	"strings"
)

var (
	letterBytes  = setOf(letters)
	mailboxBytes = setOf(alphanumeric + "_-.+%")
	domainBytes  = setOf(alphanumeric + "-.")
	phoneBytes   = setOf(digits + " -.()")
	cardBytes    = setOf(digits + " -")
	ibanBytes    = setOf(capitals + digits)
)

// personalAt looks for personal data that starts at the word text[i:end].
func personalAt(text string, i, end int) (match, bool) {
	found := func(kind string, start, n int) (match, bool) {
		return match{class: personal, kind: kind, start: start, end: i + n}, true
	}
	if next := byteAt(text, end); next == '@' || next == '.' || next == '+' || next == '%' {
		if n := email(text[i:]); n > 0 {
			return found("email", i, n)
		}
	}
	rest, before := text[i:], byteAt(text, i-1)
	if !isDigit(rest[0]) {
		if n := iban(rest); n > 0 {
			return found("iban", i, n)
		}
		return match{}, false
	}
	if before == '.' { // the fraction of a number
		return match{}, false
	}
	if before == '+' && !wordBytes[byteAt(text, i-2)] {
		if n := internationalPhone(rest); n > 0 {
			return found("phone", i-1, n)
		}
	}
	switch word := text[i:end]; {
	case fits(word, "999-99-9999") && word[0] != '9' && word[:3] != "000" && word[:3] != "666" && word[4:6] != "00":
		return found("ssn", i, len(word))
	case fits(word, "999-999-9999") && word[0] >= '2':
		return found("phone", i, len(word))
	case before == '(' && fits(window(rest, 0, 13), "999) 999-9999"):
		return found("phone", i-1, 13)
	}
	if n := card(rest); n > 0 {
		return found("card", i, n)
	}
	return match{}, false
}

// personalMember returns the kind of a value that only its name gives away.
func personalMember(name, value string) string {
	if len(value) < 7 || len(value) > 32 || !isDigit(value[len(value)-1]) {
		return ""
	}
	kind := personalName(name)
	if kind == "card" && card(value) != len(value) {
		return ""
	}
	return kind
}

func personalName(name string) string {
	switch {
	case endsWithAny(name, "phone", "phonenumber", "mobile"):
		return "phone"
	case endsWithAny(name, "dob", "dateofbirth", "birthdate", "birthday"):
		return "birth_date"
	case endsWithAny(name, "ssn", "socialsecuritynumber"):
		return "ssn"
	case endsWithAny(name, "passport", "passportnumber"):
		return "passport"
	case endsWithAny(name, "card", "cardnumber", "pan"):
		return "card"
	}
	return ""
}

// fits reports whether s follows a layout in which 9 stands for any digit.
func fits(s, layout string) bool {
	if len(s) != len(layout) {
		return false
	}
	for i := range len(s) {
		if s[i] != layout[i] && (layout[i] != '9' || !isDigit(s[i])) {
			return false
		}
	}
	return true
}

// The functions below return the length of the match that starts s, or zero.

func email(s string) int {
	at := span(window(s, 0, 64), mailboxBytes)
	sign := "@"
	if byteAt(s, at) != '@' { // as in a URL, or in a URL within another
		sign = "%40"
		if !strings.Contains(s[:at], sign) {
			sign = "%2540"
		}
		at = strings.Index(s[:at], sign)
	}
	if at < 1 || s[:at] == "git" || strings.HasSuffix(s[:at], "%2F") || s[:at] == "2F" { // the last two precede a package's scope
		return 0
	}
	domain := window(s, at+len(sign), 255)
	domain = strings.TrimRight(domain[:span(domain, domainBytes)], ".-")
	dot := strings.LastIndexByte(domain, '.')
	top := domain[dot+1:]
	if dot < 1 || len(top) < 2 || span(top, letterBytes) < len(top) || top == "png" || top == "jpg" {
		return 0
	}
	return at + len(sign) + len(domain)
}

func internationalPhone(s string) int {
	s = window(s, 0, 20)
	s = strings.TrimRight(s[:span(s, phoneBytes)], " -.()")
	count := 0
	for i := range len(s) {
		if isDigit(s[i]) {
			count++
		}
	}
	if count < 10 || count > 15 || s[0] == '0' || strings.Count(s, ".") == 1 {
		return 0
	}
	return len(s)
}

// card accepts the numbers of the large networks, whole or in groups, that pass the Luhn check.
func card(s string) int {
	if s[0] < '2' || s[0] > '6' || span(window(s, 0, 15), cardBytes) < 15 {
		return 0
	}
	for _, layout := range []string{"9999999999999999", "9999 9999 9999 9999", "9999-9999-9999-9999",
		"999999999999999", "9999 999999 99999", "9999-999999-99999"} {
		if !fits(window(s, 0, len(layout)), layout) || wordBytes[byteAt(s, len(layout))] {
			continue
		}
		number := strings.ReplaceAll(strings.ReplaceAll(s[:len(layout)], " ", ""), "-", "")
		network := number[:2]
		issued := network == "34" || network == "37"
		if len(number) == 16 {
			issued = number[0] == '4' || "51" <= network && network <= "55" || "22" <= network && network <= "27" ||
				network == "35" || network == "60" || network == "62" || network == "65"
		}
		if issued && luhn(number) {
			return len(layout)
		}
	}
	return 0
}

func luhn(number string) bool {
	sum := 0
	for i := range len(number) {
		digit := int(number[len(number)-1-i] - '0')
		if i%2 == 1 {
			digit = digit*2%10 + digit/5
		}
		sum += digit
	}
	return sum%10 == 0
}

// ibanLengths lists countries, each followed by the length of its account numbers.
const ibanLengths = "AD24 AE23 AL28 AT20 BA20 BE16 BG22 BH22 BR29 CH21 CR22 CY28 CZ24 DE22 DK18 DO28 EE20 EG29 ES24 " +
	"FI18 FO18 FR27 GB22 GE22 GI23 GR27 HR21 HU28 IE22 IL23 IS26 IT27 JO30 KW30 KZ20 LB28 LI21 LT20 LU20 LV21 MC27 " +
	"MD24 ME22 MK19 MT31 MU30 NL18 NO15 PK24 PL28 PT25 QA29 RO24 RS22 SA24 SE24 SI19 SK24 SM27 TN24 TR26 UA29"

func iban(s string) int {
	if len(s) < 15 || !isDigit(s[2]) || !isDigit(s[3]) || !letterBytes[s[1]] {
		return 0
	}
	at := strings.Index(ibanLengths, s[:2])
	if at < 0 {
		return 0
	}
	length := int(ibanLengths[at+2]-'0')*10 + int(ibanLengths[at+3]-'0')
	number, end := make([]byte, 0, 34), 0
	for ; len(number) < length; end++ {
		if len(number)%4 == 0 && byteAt(s, end) == ' ' {
			end++
		}
		if !ibanBytes[byteAt(s, end)] {
			return 0
		}
		number = append(number, s[end])
	}
	remainder := 0
	for i := range length {
		if c := number[(i+4)%length]; isDigit(c) {
			remainder = (remainder*10 + int(c-'0')) % 97
		} else {
			remainder = (remainder*100 + int(c-'A') + 10) % 97
		}
	}
	if remainder != 1 || plainBytes[byteAt(s, end)] {
		return 0
	}
	return end
}

package sensitive

import (
	"slices"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
)

// This file finds secrets by the name, flag or URL around them.

// A labelled value is one that the words before it announce as a secret. It is zero for none.
type labelled struct {
	kind        string
	start, stop int
}

// introduced finds the value that the word text[i:end] announces: NAME=value, --password value,
// Bearer value, scheme://user:value@host and the like.
func introduced(text string, i, end int) labelled {
	word := text[i:end]
	if strings.HasPrefix(text[end:], "://") {
		return passwordInURL(text, end+len("://"))
	}
	if kind := secretName(word); kind != "" && !isLinkToken(word, byteAt(text, i-1)) {
		if start, stop := assigned(text, word, end); stop > start {
			return labelled{kind, start, stop}
		}
		if start, stop := settingValue(text, i, end); stop > start {
			return labelled{kind, start, stop}
		}
		if start, stop := pairedValue(text, i, end); stop > start {
			return labelled{kind, start, stop}
		}
		if start, stop := elementText(text, i, end); stop > start {
			return labelled{kind, start, stop}
		}
		if start, stop := toldValue(text, i, end); stop > start {
			return labelled{kind, start, stop}
		}
	}
	if isKeyInWords(text, i, end) {
		start, stop := toldValue(text, i, end)
		return labelled{apiKey, start, stop}
	}
	if strings.EqualFold(word, password) || strings.EqualFold(word, "pwd") {
		return passwordInLogin(text, i, end)
	}
	if word[0] == '-' {
		return passwordAfterFlag(text, i, end)
	}
	if byteAt(text, end) != ' ' {
		return labelled{}
	}
	switch word {
	case "Bearer":
		return labelled{token, end + 1, end + 1 + span(text[end+1:], bearerBytes)}
	case "echo", "printf":
		return pipedSecret(text, end)
	case "login":
		return tokenAfterLogin(text, i, end)
	case "IDENTIFIED", "identified":
		if hasPrefixFold(text[end:], " by '") {
			start, stop := quoted(text, end+len(" by "))
			return labelled{password, start, stop}
		}
	}
	return labelled{}
}

// afterHeaderName finds the credentials that follow the word text[i:end], if it names a header or is Basic.
func afterHeaderName(text string, i, end int) labelled {
	word := text[i:end]
	switch {
	case word == "-b" && isArgumentOf(text[:i], "curl"):
		return inCookies(text, end+span(window(text, end, 8), headerGapBytes))
	case len(word) < len("auth"):
	case word == "Basic" && byteAt(text, end) == ' ':
		encoded := window(text, end+1, 1024)
		encoded = encoded[:span(encoded, base64Bytes)]
		if _, ok := basicCredentials(encoded); ok {
			return labelled{token, end + 1, end + 1 + len(encoded)}
		}
	case isAuthorizationName(word) || isCookieName(word):
		return inHeader(word, text, end+span(window(text, end, 8), headerGapBytes))
	}
	return labelled{}
}

var pairGapBytes = setOf(" \t\r\n\\\"',")

// pairedValue finds the value of a pair whose name is the word text[i:end], in YAML, XML or code:
// name: DB_PASSWORD, value: ….
func pairedValue(text string, i, end int) (start, stop int) {
	label := end + span(window(text, end, 40), pairGapBytes)
	before := strings.TrimRight(text[max(i-16, 0):i], ` \"':=`)
	if !hasPrefixFold(text[label:], "value") || !endsWithAny(before, "name", "key") {
		return 0, 0
	}
	return assigned(text, "--value", label+len("value")) // like a flag's, it may be any word
}

// elementText finds the text of the XML element whose name is the word text[i:end].
func elementText(text string, i, end int) (start, stop int) {
	if before := byteAt(text, i-1); before != '<' && before != ':' || byteAt(text, end) != '>' {
		return 0, 0
	}
	inside, rest, _ := strings.Cut(window(text, end+1, 512), "<")
	closing, _, _ := strings.Cut(rest, ">")
	if !strings.HasPrefix(closing, "/") || !strings.HasSuffix(closing, text[i:end]) {
		return 0, 0
	}
	return end + 1, end + 1 + len(inside)
}

// passwordInLogin finds the value after the word text[i:end] in a connection string, as in
// Uid=ana;Pwd=…, and in a .netrc. There it is a password whatever it looks like.
func passwordInLogin(text string, i, end int) labelled {
	before := text[max(i-sample, 0):i]
	switch {
	case byteAt(text, end) == '=' && endsInConnectionString(before):
	case byteAt(text, end) == ' ' && strings.Contains(before, "machine ") && netrcLogin().MatchString(before):
	default:
		return labelled{}
	}
	if byteAt(text, end+1) == '/' { // the shell's PWD
		return labelled{}
	}
	return labelled{password, end + 1, end + 1 + span(window(text, end+1, sample), bareBytes)}
}

var netrcLogin = lazy.MustCompile(`machine \S+\s+login \S+\s+$`)

// endsInConnectionString reports whether a text ends with some settings of a connection, and a semicolon.
func endsInConnectionString(text string) bool {
	if !strings.HasSuffix(strings.TrimSuffix(text, " "), ";") {
		return false
	}
	line := strings.ToLower(text[strings.LastIndexByte(text, '\n')+1:])
	settings := []string{"server=", "data source=", "host=", "database=", "uid=", "user id=", "username="}
	return slices.ContainsFunc(settings, func(setting string) bool { return strings.Contains(line, setting) })
}

// isLinkToken reports whether a name is that of a link's own token, as in /reset?token=…, which is meant
// for whoever gets the link.
func isLinkToken(name string, before byte) bool {
	return (before == '?' || before == '&') && (name == token || endsWithAny(name, "resettoken", "resetpasswordtoken",
		"confirmationtoken", "verificationtoken", "invitetoken", "invitationtoken", "unsubscribetoken", "amzsecuritytoken"))
}

// passwordInURL reads the authority that starts at i.
func passwordInURL(text string, i int) labelled {
	authority := window(text, i, 512)
	if n := strings.IndexAny(authority, "/ \t\r\n\"'`<>\\|;"); n >= 0 {
		authority = authority[:n]
	}
	colon, at := strings.IndexByte(authority, ':'), strings.LastIndexByte(authority, '@')
	if at < 0 {
		return labelled{}
	}
	user, word, _ := strings.Cut(authority[:at], ":")
	if mark, ok := knownSecret(text, i); ok && mark.marked && mark.end >= i+at {
		return labelled{} // the user was a key, and the mark's colon is not the password's
	}
	isPublic := strings.HasSuffix(authority, "sentry.io") // its key is shipped to browsers
	if (word == "" || word == "x-oauth-basic") && isKey(user) && !isPublic && endsWithAny(text[:i-len("://")], "http", "https") {
		return labelled{token, i, i + at}
	}
	if colon < 0 || at < colon {
		return labelled{}
	}
	return labelled{password, i + colon + 1, i + at}
}

// isArgumentOf reports whether what follows a text is an argument of one of some programs. It reads
// backwards to the start of the command, stepping over what is quoted.
func isArgumentOf(text string, programs ...string) bool {
	const longestCommand = 512
	text = text[max(len(text)-longestCommand, 0):]
	if !slices.ContainsFunc(programs, func(program string) bool { return strings.Contains(text, program) }) {
		return false
	}
	quote := byte(0)
	for i := len(text) - 1; i >= 0; i-- {
		switch c := text[i]; {
		case c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'':
			quote = c
		case c == ';' || c == '|' || c == '&' || c == '\n' && byteAt(text, i-1) != '\\':
			return false
		case c == ' ':
			for _, program := range programs {
				if strings.HasSuffix(text[:i], program) && !wordBytes[byteAt(text, i-len(program)-1)] {
					return true
				}
			}
		}
	}
	return false
}

// assigned finds the literal that follows a name. Code such as password = read() has none.
func assigned(text, name string, i int) (start, stop int) {
	for n := 0; n < 4 && strings.IndexByte(`\"'`, byteAt(text, i)) >= 0; n++ {
		i++
	}
	gap := window(text, i, 8)
	gap = gap[:span(gap, gapBytes)]
	operator := strings.TrimSpace(gap)
	if gap == " " && hasPrefixFold(text[i:], " is ") {
		gap, operator = " is ", "is"
	}
	if gap == "" || !slices.Contains([]string{"", "=", ":", ":=", "=>", "is"}, operator) {
		return 0, 0
	}
	i += len(gap)
	isFlag := strings.HasPrefix(name, "--")
	if operator == "" && !isFlag && !strings.EqualFold(name, password) {
		return 0, 0
	}
	start, stop = quoted(text, i)
	if stop > 0 {
		return start, stop
	}
	value := window(text, i, sample)
	value = strings.TrimRight(value[:span(value, bareBytes)], ".:?")
	isCode := strings.IndexByte("([", byteAt(text, i+len(value))) >= 0 || strings.HasPrefix(value, "-")
	isSetting := isFlag || gap == "=" && name == strings.ToUpper(name)
	hasDigit := strings.ContainsAny(value, digits)
	if isCode || !isSetting && (!hasDigit || operator == "") {
		return 0, 0
	}
	return i, i + len(value)
}

var gapBytes = setOf(" =:>")

// quoted finds the inside of the one-line string that starts at i. In nested JSON its quotes are
// escaped.
func quoted(text string, i int) (start, stop int) {
	start = i
	for start < i+3 && byteAt(text, start) == '\\' {
		start++
	}
	if c := byteAt(text, start); c != '"' && c != '\'' {
		return 0, 0
	}
	start++
	inside, _, closed := strings.Cut(window(text, start, 512), text[i:start])
	// What starts with an operator is the code between two strings, as in "password=" + p + "&".
	if !closed || strings.ContainsAny(inside, "\n`") || strings.HasSuffix(inside, `\`) || strings.IndexByte(" +,.;|)", byteAt(inside, 0)) >= 0 {
		return 0, 0
	}
	return start, start + len(inside)
}

// IsSecretName reports whether a member, header or variable of this name would hold a secret.
func IsSecretName(name string) bool { return secretName(name) != "" }

func secretName(name string) string {
	if len(name) < len("token") { // the shortest of them
		return ""
	}
	switch lastLetter(name) {
	case 'd', 'e', 's':
		if name == ofLogins {
			return loginValue
		}
		if endsWithAny(name, "password", "passwd", "passphrase", "dbpass", "dbpwd", "mysqlpwd", "smtppass",
			"adminpass", "rootpass", "redispass", "mysqlpass", "postgrespass", "mailpass", "requirepass") {
			return password
		}
		if endsWithAny(name, "jsessionid", "phpsessid") {
			return token
		}
		if endsWithAny(name, "secretvalue", "secretkeybase") {
			return apiKey
		}
	case 'g':
		if endsWith(name, "secretstring") {
			return apiKey
		}
	case 'h':
		if endsWith(name, "passwordhash") {
			return password
		}
	case 't':
		if endsWith(name, "passworddigest") {
			return password
		}
		if endsWith(name, "secret") {
			return apiKey
		}
	case 'y':
		if endsWithAny(name, "apikey", "secretkey", "accesskey", "privatekey", "accountkey", "signingkey",
			"encryptionkey", "masterkey", "deedkey", "adminkey", "authkey", "applicationkey", "subscriptionkey", "servicerolekey") {
			return apiKey
		}
	case 'n':
		if endsWith(name, "token") && !endsWithAny(name, "pagetoken", "nexttoken", "continuationtoken",
			"paginationtoken", "cursortoken", "resumetoken", "synctoken", "progresstoken", "idempotencytoken", "clienttoken", "requesttoken") {
			return token
		}
	}
	return ""
}

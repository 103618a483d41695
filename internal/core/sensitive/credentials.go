package sensitive

import (
	"net/url"
	"slices"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
)

// shortestCredential keeps settings such as "2" or "true" from being taken for one.
const shortestCredential = 6

// Credentials returns the parts of a setting that its name, their shape or their randomness suggests
// are credentials. A setting is a header, a variable, an argument or a URL, and may have no name.
//
// It suspects more than [Scan] does, because a setting is far likelier to be a secret than data is.
func Credentials(name, value string) []string {
	found := slices.DeleteFunc(credentials(name, value), func(c string) bool {
		return len(c) < shortestCredential || genericWord(strings.ToLower(c))
	})
	return union(found, nil)
}

// ArgumentCredentials returns the [Credentials] of a command's arguments, each named by the flag before it.
func ArgumentCredentials(arguments []string) (found []string) {
	flag := ""
	for _, argument := range arguments {
		if strings.HasPrefix(argument, "-") {
			found, flag = append(found, Credentials("", argument)...), argument
		} else {
			found, flag = append(found, Credentials(flag, argument)...), ""
		}
	}
	return found
}

// settings matches NAME=value and "Name: value", as in a flag, a connection string or a list of cookies.
var settings = lazy.MustCompile(`([\w.-]+)(?:=([^;\s]+)|: *([^;/][^;]*))`)

func credentials(name, value string) (found []string) {
	noTables.scanValue(value, secret, func(m match) { found = append(found, value[m.start:m.end]) })
	address, err := url.Parse(value)
	if err == nil && address.Scheme != "" && address.Host != "" {
		return append(found, urlCredentials(address)...)
	}
	start := afterScheme(value, 0)
	if pair, ok := basicCredentials(value[start:]); ok {
		user, word, _ := strings.Cut(pair, ":")
		found = append(found, userCredentials(user, word)...)
	}
	if hasPrefixFold(value, "bearer ") || suggestsCredential(name, value) {
		found = append(found, value[start:])
		if _, word, isPair := strings.Cut(value[start:], ":"); isPair && !strings.Contains(word, " ") { // user:password
			found = append(found, word)
		}
		return found
	}
	if !isPublicName(name) && !isPath(value) {
		for part := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == ' ' || r == ',' }) {
			if generated(part) && !isPath(part) && !strings.Contains(strings.TrimRight(part, "="), "=") {
				found = append(found, part)
			}
		}
	}
	for _, pair := range settings().FindAllStringSubmatch(value, -1) {
		inner := strings.Trim(pair[2]+pair[3], `"' `)
		if isCookieName(name) && isSecretCookie(pair[1], inner) {
			found = append(found, inner)
		}
		found = append(found, credentials(pair[1], inner)...)
	}
	return found
}

func urlCredentials(address *url.URL) []string {
	word, _ := address.User.Password()
	found := userCredentials(address.User.Username(), word)
	for name, values := range address.Query() {
		for _, value := range values {
			found = append(found, credentials(name, value)...)
		}
	}
	previous := "" // as in /accounts/ID or /token/KEY
	for segment := range strings.SplitSeq(address.Path, "/") {
		if generated(segment) && !isPublicName(previous) || suggestsCredential(previous, segment) && len(segment) >= 8 && random(segment) {
			found = append(found, segment)
		}
		previous = strings.TrimSuffix(segment, "s")
	}
	return found
}

// userCredentials knows that some APIs take their key as the user's name.
func userCredentials(user, word string) []string {
	if generated(user) {
		return []string{user, word}
	}
	return []string{word}
}

func suggestsCredential(name, value string) bool {
	if IsSecretName(name) || endsWith(name, "authorization") {
		return true
	}
	last := strings.ToLower(name[strings.LastIndexAny(name, "_-")+1:])
	vague := slices.Contains([]string{"pat", "pass", "pw", "pwd", "pin", "sig", "sid"}, last) ||
		endsWithAny(name, "key", "token", "auth", "credential", "credentials", "signature", "session", "sessionid")
	return vague && !isPublicName(name) && !isPath(value)
}

// isPublicName reports whether a name is that of an identifier, which answers repeat and agents need.
func isPublicName(name string) bool {
	return !endsWithAny(name, "sessionid", "secretid") && endsWithAny(name, "id", "ids", "account", "org", "organization", "tenant", "project",
		"workspace", "team", "user", "database", "zone", "subscription", "spreadsheet", "board", "channel", "bucket", "host", "name", "version",
		"revision", "commit", "sha", "model", "publickey", "publishablekey", "projectkey", "spacekey", "teamkey", "sortkey", "partitionkey",
		"primarykey", "cachekey", "idempotencykey")
}

func isPath(value string) bool {
	for _, start := range []string{"/", "./", "../", "~/"} {
		if strings.HasPrefix(value, start) {
			return true
		}
	}
	return byteAt(value, 1) == ':' && byteAt(value, 2) == '\\'
}

// generated reports whether a value looks like the output of a random generator.
//
// It counts the places where digits, capitals and small letters follow one another. In random text,
// whether hexadecimal or base64, that happens at about two places in five. In names, dates and versions it
// is rare, once the capitals that start a word are left out. The line is drawn at one in six.
func generated(value string) bool {
	if len(value) < 16 || span(value, bearerBytes) < len(value) {
		return false
	}
	startsWord := func(i int) bool {
		return capitalBytes[value[i]] && smallBytes[byteAt(value, i+1)] && smallBytes[byteAt(value, i+2)]
	}
	changes := 0
	for i := 1; i < len(value); i++ {
		a, b := value[i-1], value[i]
		differ := isDigit(a) != isDigit(b) || capitalBytes[a] != capitalBytes[b]
		if plainBytes[a] && plainBytes[b] && differ && !startsWord(i-1) && !startsWord(i) {
			changes++
		}
	}
	return changes >= max(4, len(value)/6)
}

var (
	capitalBytes = setOf(capitals)
	smallBytes   = setOf(strings.ToLower(capitals))
)

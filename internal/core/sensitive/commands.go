package sensitive

import (
	"slices"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
)

// This file finds the secrets that only their place in a command gives away.

// secretFlags holds, for each flag, the commands in which its value is a secret.
var secretFlags = map[string][]string{
	"-a": {"redis-cli", "valkey-cli"},
	"-b": {"gh secret set"},
	"-p": {"sshpass", "docker login", "podman login", "nerdctl login", "buildah login", "skopeo login", "oras login", "registry login",
		"acr login", "az login", "oc login", "cf login", "mongo", "mongosh", "mongodump", "mongorestore", "mongoexport", "mongoimport",
		"cqlsh", "cypher-shell", "twine", "rabbitmqadmin"},
	"-P":             {"sqlcmd", "bcp", "osql", "tsql", "mosquitto_pub", "mosquitto_sub", "ipmitool", "zip", "unzip"}, //nolint:misspell // a program
	"-w":             {"ldapsearch", "ldapadd", "ldapmodify", "ldapdelete", "ldapwhoami", "add-generic-password", "add-internet-password"},
	"--body":         {"gh secret set"},
	"--value":        {"keyvault secret set", "SecureString"},
	"--from-literal": {"create secret"},
	"--pass":         {"redis-cli", "valkey-cli", "nats"},
	"-storepass":     {"keytool", "jarsigner"},
	"-keypass":       {"keytool", "jarsigner"},
	"-pass":          {"openssl"},
	"-passin":        {"openssl"},
	"-passout":       {"openssl"},
}

// passwordAfterFlag finds the password that the flag text[i:end] takes in some programs.
func passwordAfterFlag(text string, i, end int) labelled {
	flag := text[i:end]
	programs := secretFlags[flag]
	switch next := byteAt(text, end); {
	case flag == "-u" || flag == "--user":
		return userAfterFlag(text, i, end)
	case programs != nil && (next == ' ' || next == '=') && byteAt(text, end+1) != '-':
		end++
	case strings.HasPrefix(flag, "-p"):
		programs, end = []string{"mysql", "mariadb", "mysqldump", "mariadb-dump", "mysqladmin", "sshpass"}, i+len("-p")
	case strings.HasPrefix(flag, "-P"):
		programs, end = []string{"sqlcmd", "bcp", "osql"}, i+len("-P")
	default:
		return labelled{}
	}
	start, stop := argument(text, end)
	if stop == start || !isArgumentOf(text[:i], programs...) {
		return labelled{}
	}
	switch value := text[start:stop]; {
	case flag == "-p" && isArgumentOf(text[:i], "ssh", "scp", "run"): // a port, as in sshpass -e ssh -p 2222
		return labelled{}
	case flag == "--from-literal":
		name, _, _ := strings.Cut(value, "=")
		if len(name) == len(value) || isPublicName(name) {
			return labelled{}
		}
		start += len(name) + 1
		if start == stop {
			start, stop = argument(text, start)
		}
	case programs[0] == "openssl": // it also takes env:NAME and file:PATH
		if !strings.HasPrefix(value, "pass:") {
			return labelled{}
		}
		start += len("pass:")
	}
	return labelled{password, start, stop}
}

var userName = lazy.MustCompile(`^ ['"]?([\w.@-]+):`)

// userAfterFlag reads curl's user:password. Some APIs take their key as the user, with no password.
func userAfterFlag(text string, i, end int) labelled {
	user := userName().FindStringSubmatch(window(text, end, sample))
	if user == nil || !isArgumentOf(text[:i], "curl") {
		return labelled{}
	}
	end += len(user[0])
	start, stop := argument(text, end)
	if stop == start && isKey(user[1]) {
		return labelled{token, end - 1 - len(user[1]), end - 1}
	}
	return labelled{password, start, stop}
}

// argument finds the word at i, inside its quotes if it has them.
func argument(text string, i int) (start, stop int) {
	if start, stop = quoted(text, i); stop > 0 {
		return start, stop
	}
	return i, i + span(window(text, i, sample), bareBytes)
}

var commandEnd = lazy.MustCompile(`^ +($|--?\w|\d?[<>]|[&|;#\\\r\n])`)

// operand finds the argument after the space at i. A plain word with more words behind it is prose about the command.
func operand(text string, i int) (start, stop int) {
	start, stop = argument(text, i+1)
	value, isQuoted := text[start:stop], start > i+1
	goesOn := byteAt(text, stop) == ' ' && !commandEnd().MatchString(window(text, stop, 8)) || strings.HasSuffix(value, ".")
	if value == "" || value[0] == '-' || isPath(value) || goesOn && !isQuoted && !random(value) {
		return 0, 0
	}
	return start, stop
}

// setter matches a command that takes a setting's name and then its value, up to the name's last word.
var setter = lazy.MustCompile(`(?i)\b(config(ure)?[ :]set|git config|user-secrets set|env:set|setx|setenv|set -[gux]+)( -\S+)* \S*$`)

// setterSigns spares most text the regular expression.
var setterSigns = []string{"config", "CONFIG", "secrets set", "env:set", "setx", "SETX", "setenv", "set -"}

// settingValue finds the value after the name text[i:end], as in aws configure set NAME value.
func settingValue(text string, i, end int) (start, stop int) {
	if c := byteAt(text, end); c == '"' || c == '\'' {
		end++
	}
	before := text[max(i-sample, 0):i]
	mayBe := slices.ContainsFunc(setterSigns, func(sign string) bool { return strings.Contains(before, sign) })
	if byteAt(text, end) != ' ' || !mayBe || !setter().MatchString(before) {
		return 0, 0
	}
	return operand(text, end)
}

var tokenLogin = lazy.MustCompile(`^( -\S+)* `)

// tokenAfterLogin finds the token after the word text[i:end], which is login, in the programs that take one there.
func tokenAfterLogin(text string, i, end int) labelled {
	if !endsWithAny(strings.TrimSuffix(text[:i], " "), "vault", "bao", "cargo", "wandb") {
		return labelled{}
	}
	flags := tokenLogin().FindString(window(text, end, sample))
	start, stop := operand(text, end+len(flags)-1)
	if strings.Contains(strings.TrimRight(text[start:stop], "="), "=") { // as in username=ana
		return labelled{}
	}
	return labelled{token, start, stop}
}

// isKey reports whether what stands in the place of a user's name is a key.
func isKey(user string) bool {
	return generated(user) || len(user) >= 20 && span(user, plainBytes) == len(user) && strings.ContainsAny(user, digits)
}

package sensitive

import (
	"strings"

	"github.com/deed/deed/internal/base/lazy"
)

// This file finds the secrets that a command is given on its standard input.

var (
	// secretReader matches a command whose input is a secret.
	secretReader = lazy.MustCompile(`\bsudo( -\S+)* (-\w*S\w*|--stdin)( |$)|--password-stdin|--with-token|--passphrase-fd[ =]0|` +
		`\bchpasswd\b|\bpasswd .*--stdin|\b(gh secret set|wrangler secret put|(docker|podman) secret create) `)
	// printOptions matches what stands between echo or printf and its text.
	printOptions = lazy.MustCompile(`^( -[neE]+| ['"]?%s(\\+n)?['"]?)* `)
	// pipedInto matches the end of a text's quotes, a pipe, and the command after it.
	pipedInto = lazy.MustCompile(`^[\\'"]* *\|([^|;&\n]+)`)
)

// pipedSecret finds the secret after the echo or printf that ends at i, as in echo … | sudo -S.
func pipedSecret(text string, i int) labelled {
	start, stop := argument(text, i+len(printOptions().FindString(window(text, i, sample))))
	pipe := pipedInto().FindStringSubmatch(window(text, stop, 2*sample))
	if pipe == nil {
		return labelled{}
	}
	return inputOf(pipe[1], text, start, stop)
}

// hereSecret finds the secret that starts at i, if that is behind a <<<.
func hereSecret(text string, i int) labelled {
	if byteAt(text, i-1) != '<' && byteAt(text, i-2) != '<' && byteAt(text, i-3) != '<' {
		return labelled{}
	}
	quote := len(strings.TrimRight(text[:i], `'"`))
	command, found := strings.CutSuffix(strings.TrimSuffix(text[max(quote-2*sample, 0):quote], " "), "<<<")
	if !found {
		return labelled{}
	}
	start, stop := argument(text, quote)
	return inputOf(command[strings.LastIndexAny(command, "|;&\n")+1:], text, start, stop)
}

// inputOf finds the secret in text[start:stop], which is the input of a command.
func inputOf(command, text string, start, stop int) labelled {
	if !secretReader().MatchString(command) {
		return labelled{}
	}
	if strings.Contains(command, "chpasswd") && !strings.HasPrefix(text[start:], markPrefix) { // it takes user:password
		start += strings.IndexByte(text[start:stop], ':') + 1
	}
	return labelled{password, start, stop}
}

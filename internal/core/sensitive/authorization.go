package sensitive

import (
	"encoding/base64"
	"slices"
	"strings"
)

// This file finds the credentials of HTTP's Authorization and Cookie headers.

var (
	// headerGapBytes stand between a header's name and its value, in HTTP or in code that sets it.
	headerGapBytes  = setOf(` \"':=>,[]`)
	cookieNameBytes = setOf(alphanumeric + "_-.")
	cookieBytes     = setOf(alphanumeric + "_-+/=.~%:")
)

var schemes = strings.Fields("bearer basic token apikey api-key key bot oauth dpop ssws splunk negotiate ntlm jwt zoho-oauthtoken")

// These two see every word of a text, and turn most down by the last letter.

func isAuthorizationName(name string) bool {
	last := lastLetter(name)
	return last == 'n' && endsWith(name, "authorization") || last == 'h' && endsWith(name, "auth")
}

func isCookieName(name string) bool {
	last := lastLetter(name)
	return last == 'e' && endsWith(name, "cookie") || last == 's' && endsWith(name, "cookies")
}

// inHeader finds the credentials in the value that starts at i, if the name is that of such a header.
func inHeader(name, text string, i int) labelled {
	if isAuthorizationName(name) {
		return inAuthorization(name, text, i)
	}
	if isCookieName(name) {
		return inCookies(text, i)
	}
	return labelled{}
}

// afterScheme returns where the credentials start in the value at i: after a scheme such as Bearer, or at i.
func afterScheme(text string, i int) int {
	scheme, _, found := strings.Cut(window(text, i, 16), " ")
	if found && slices.Contains(schemes, strings.ToLower(scheme)) {
		return i + len(scheme) + 1
	}
	return i
}

var (
	// These schemes have parameters, of which some prove who the caller is.
	parameterSchemes = []string{"Digest ", "OAuth ", "Hawk ", "Signature ", "Token ", "AWS4-HMAC-SHA256 ", "SCRAM-SHA-"}
	proofBytes       = setOf(alphanumeric + "_-+/=.~%")
)

// inParameter finds the value after text[i:end] and its equals sign, if it is the proof in such a header.
func inParameter(text string, i, end int) labelled {
	const longestHeader = 1024
	if !endsWithAny(text[i:end], "response", "signature", "mac", "token", "data") {
		return labelled{}
	}
	line := text[max(i-longestHeader, 0):i]
	line = line[strings.LastIndexByte(line, '\n')+1:]
	isFolded := strings.TrimSpace(line) == "" || strings.HasSuffix(strings.TrimSpace(line), `",`)
	if isFolded {
		line = text[max(i-longestHeader, 0):i]
	}
	hasScheme := slices.ContainsFunc(parameterSchemes, func(scheme string) bool { return strings.Contains(line, scheme) })
	if !hasScheme && !strings.Contains(strings.ToLower(line), "authorization") {
		return labelled{}
	}
	start := end + 1 + span(window(text, end+1, 4), quoteBytes)
	value := window(text, start, longestHeader)
	value = value[:span(value, proofBytes)]
	if !generated(strings.ReplaceAll(value, "%", "")) {
		return labelled{}
	}
	return labelled{token, start, start + len(value)}
}

var quoteBytes = setOf(`\"'`)

// afterOtherScheme finds the credentials of a scheme that is some vendor's own, as in SharedKey account:….
func afterOtherScheme(text string, i int) labelled {
	start := i + span(window(text, i, 32), wordBytes) + 1
	if start == i+1 || byteAt(text, start-1) != ' ' || !strings.ContainsAny(text[i:i+1], capitals) {
		return labelled{}
	}
	if account := span(window(text, start, sample), wordBytes); byteAt(text, start+account) == ':' {
		start += account + 1
	}
	value := window(text, start, sample)
	value = value[:span(value, bearerBytes)]
	if len(value) < 20 || strings.Contains(strings.TrimRight(value, "="), "=") || !generated(value) {
		return labelled{}
	}
	return labelled{token, start, start + span(text[start:], bearerBytes)}
}

func inAuthorization(name, text string, i int) labelled {
	start := afterScheme(text, i)
	value := window(text, start, sample)
	value = value[:span(value, bearerBytes)]
	_, isBasic := basicCredentials(value)
	switch {
	case isBasic:
	case start > i && len(value) >= 8 && random(value):
	case start > i && len(value) >= 16 && span(value, letterBytes) == len(value) && !placeholder(value):
	// Payment APIs have members named authorization that hold an id, so a bare value needs the header's capital.
	case strings.Contains(name, "Authorization") && len(value) >= 20 && generated(value):
	case start == i && endsWith(name, "authorization"):
		return afterOtherScheme(text, i)
	default:
		return labelled{}
	}
	return labelled{token, start, start + span(text[start:], bearerBytes)}
}

// basicCredentials decodes the user:password of Basic authorization.
func basicCredentials(encoded string) (string, bool) {
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	text := string(decoded)
	printable := !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '\ufffd' })
	return text, err == nil && len(encoded) >= 8 && printable && strings.Contains(text, ":")
}

// inCookies reads name=value pairs, and finds the stretch from the first secret value to the last.
func inCookies(text string, i int) (found labelled) {
	const mostCookies = 100
	for range mostCookies {
		start := i + span(window(text, i, sample), cookieNameBytes) + 1
		if start == i+1 || byteAt(text, start-1) != '=' {
			break
		}
		name := text[i : start-1]
		if byteAt(text, start) == '"' {
			start++
		}
		stop := start + span(window(text, start, sample), cookieBytes)
		if isSecretCookie(name, text[start:stop]) {
			stop += span(text[stop:], cookieBytes)
			if found.kind == "" {
				found = labelled{kind: cookie, start: start}
			}
			found.stop = stop
		}
		if byteAt(text, stop) != ';' {
			break
		}
		i = stop + 1 + span(window(text, stop+1, 1), spaceBytes)
	}
	return found
}

// isSecretCookie tells a cookie that may sign somebody in from a preference such as theme=dark.
func isSecretCookie(name, value string) bool {
	name = strings.ToLower(name)
	if len(value) < 6 || placeholder(value) || name == "path" || name == "domain" || name == "max-age" {
		return false
	}
	for _, part := range []string{"sess", "sid", "auth", "token", "jwt", "remember", "login"} {
		if strings.Contains(name, part) {
			return true
		}
	}
	return len(value) >= 12 && random(value) && strings.ContainsAny(value, letters)
}

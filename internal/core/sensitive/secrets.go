package sensitive

import "strings"

const (
	password = "password"
	apiKey   = "api_key"
	token    = "token"
	cookie   = "cookie"
	// webhookURL is the part of an address that lets whoever knows it post there.
	webhookURL = "webhook_url"
	// loginValue is a text in a table of logins that may be the password, since its column has no name.
	loginValue = "login_value"

	// sample is how much of a value is looked at to judge it, which keeps a scan linear.
	sample = 128
)

// secretAt looks for a secret that starts at the word text[i:end], or that the word introduces.
func secretAt(text string, i, end int) (match, bool) {
	if byteAt(text, i-1) == '[' {
		if m, ok := knownSecret(text, i-1); ok {
			return m, true
		}
	}
	if c := text[i]; c == '-' || shapesByStart[startOf(text, i)] != nil { // most words are turned down here, without a call
		if m, ok := knownSecret(text, i); ok {
			return m, true
		}
	}
	if m, ok := unprefixedKey(text, i, end); ok {
		return m, true
	}
	if byteAt(text, end) == '(' {
		if m, ok := hashedSecret(text, i, end); ok {
			return m, true
		}
	}
	v := afterHeaderName(text, i, end)
	if v.kind == "" && byteAt(text, end) == '=' {
		v = inParameter(text, i, end)
	}
	if v.kind == "" {
		if v = hereSecret(text, i); v.kind == "" {
			v = introduced(text, i, end)
		}
		if v.kind == "" || !plausible(v.kind, text[v.start:v.stop]) {
			return match{}, false
		}
	}
	if m, ok := knownSecret(text, v.start); ok && m.end >= v.stop {
		return m, true
	}
	if v.stop-v.start == sample {
		v.stop += span(text[v.stop:], bareBytes)
	}
	return match{class: secret, kind: v.kind, start: v.start, end: v.stop}, true
}

func secretKinds() []string {
	var kinds []string
	for _, s := range shapes {
		kinds = append(kinds, s.kind)
	}
	return union(kinds, []string{password, apiKey, token, cookie, loginValue, "azure_secret", "mailchimp_key", "maxmind_key", "telegram_token"})
}

// plausible tells a value that could be a secret of this kind from a placeholder or a reference.
func plausible(kind, value string) bool {
	if strings.HasPrefix(value, markPrefix) || placeholder(value) {
		return false
	}
	if kind == password || kind == loginValue {
		return len(value) >= 4
	}
	minimum := 8
	if kind == token {
		minimum = 12
	}
	return len(value) >= minimum && random(value) && !strings.Contains(value, " ")
}

// random reports whether text looks generated: it is neither words nor one character repeated.
func random(s string) bool {
	if strings.Count(s, s[len(s)-1:]) > len(s)*2/3 || placeholder(s) {
		return false
	}
	return strings.ContainsAny(s, digits) || len(s) >= 16 && strings.ContainsAny(s, capitals) && !strings.ContainsAny(s, "_-.")
}

func placeholder(value string) bool {
	if value == "" || strings.Count(value, value[:1]) == len(value) {
		return true
	}
	if last := value[len(value)-1]; strings.IndexByte("<{[(", value[0]) >= 0 && strings.IndexByte(">}])", last) >= 0 ||
		value[0] == '%' && (last == '%' || last == 's') ||
		value[0] == '$' && span(value[1:], wordBytes) == len(value)-1 {
		return true
	}
	lower := strings.ToLower(value)
	if genericWord(lower) {
		return true
	}
	for _, part := range []string{"${", "$(", "{{", "xxxxx", "****", "...", "your_", "your-", "_here", "-here",
		"placeholder", "changeme", "change_me", "change-me", "redacted", "dummy", "process.env", "os.environ"} {
		if strings.Contains(lower, part) {
			return true
		}
	}
	return strings.HasPrefix(lower, "your") || strings.HasPrefix(lower, "example")
}

func genericWord(lower string) bool {
	switch lower {
	case "password", "pass", "passwd", "secret", "string", "null", "none", "true", "false", "test", "required", "hidden",
		"optional", "enabled", "disabled", "default", "bearer", "oauth2":
		return true
	}
	return false
}

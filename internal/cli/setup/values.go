package setup

import (
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/sensitive"
)

var (
	secretName  = lazy.MustCompile(`(?i)(key|token|secret|password|passwd|pwd|credentials?|auth|authorization|cookie|[_-]pat|[_-]pass)$`)
	authScheme  = lazy.MustCompile(`(?i)^(authorization: *)?(bearer|basic) +`)
	variable    = lazy.MustCompile(`\$\{[^}]*\}`)
	urlPassword = lazy.MustCompile(`://(?:\$\{[^}]*\}|[^/:@$])*:[^/@$]+@`)
	envName     = lazy.MustCompile(`^[A-Za-z_]\w*(:-.*)?$`)
)

// value translates one setting, and swaps a secret for a variable.
func (im *Import) value(server, label, text string) string {
	if text == "" || !looksSecret(label, text) {
		return im.translate(text)
	}
	name := label
	if name != strings.ToUpper(name) || !envName().MatchString(name) || im.Variables[name] != "" {
		name = unique(variableName(server+"_"+label), "_", im.Variables)
	}
	scheme := authScheme().FindString(text)
	im.Variables[name] = fmt.Sprintf("the %s of %s", label, server)
	if scheme != "" {
		im.Variables[name] += fmt.Sprintf(", without %q", strings.TrimSpace(scheme))
	}
	return scheme + "${" + name + "}"
}

func looksSecret(label, text string) bool {
	if variable().MatchString(text) {
		return spellsOutSecret(label, text)
	}
	if u, err := url.Parse(text); err == nil && u.Host != "" {
		if _, has := u.User.Password(); has || slices.ContainsFunc(slices.Collect(maps.Keys(u.Query())), secretName().MatchString) {
			return true
		}
	}
	return secretName().MatchString(label) || authScheme().MatchString(text) || holdsSecret(text) ||
		len(sensitive.Credentials(label, text)) > 0
}

// spellsOutSecret looks at what a value has besides its variables: a default, or a credential in a URL.
func spellsOutSecret(label, text string) bool {
	for _, written := range variable().FindAllString(text, -1) {
		name, fallback, _ := strings.Cut(written[2:len(written)-1], ":-")
		if fallback != "" && (secretName().MatchString(name) || looksSecret(label, fallback)) {
			return true
		}
	}
	// With a short word for each variable, a URL still parses. The label says nothing, since it describes the variable.
	const word = "var"
	isSpelledOut := func(credential string) bool { return strings.Contains(text, credential) }
	return urlPassword().MatchString(text) || slices.ContainsFunc(sensitive.Credentials("", variable().ReplaceAllString(text, word)), isSpelledOut)
}

// translate turns the clients' variables into the config's.
func (im *Import) translate(text string) string {
	return variable().ReplaceAllStringFunc(text, func(written string) string {
		inner := written[2 : len(written)-1]
		if id, ok := strings.CutPrefix(inner, "input:"); ok {
			im.Variables[variableName(id)] = "what VS Code asked for as " + id
			return "${" + variableName(id) + "}"
		}
		switch inner {
		case "workspaceFolder", "workspaceRoot", "CLAUDE_PROJECT_DIR":
			return im.workspace(written)
		case "workspaceFolderBasename":
			return filepath.Base(im.workspace(written))
		case "pathSeparator", "/":
			return string(filepath.Separator)
		case "userHome":
			if runtime.GOOS == "windows" {
				return "${USERPROFILE}"
			}
			return "${HOME}"
		}
		inner = strings.TrimPrefix(inner, "env:")
		if !envName().MatchString(inner) {
			im.notef("%s means nothing outside the client. Replace it by its value.", written)
			return "$" + written
		}
		if !strings.Contains(inner, ":-") {
			im.Variables[inner] = "the same variable that the client read"
		}
		return "${" + inner + "}"
	})
}

var notInName = lazy.MustCompile(`[^A-Za-z0-9_-]+`)

func slug(text, separator string) string {
	return strings.Trim(notInName().ReplaceAllString(text, separator), "-_")
}

func variableName(text string) string {
	words := strings.FieldsFunc(slug(text, "_"), func(r rune) bool { return r == '-' || r == '_' })
	name := strings.ToUpper(strings.Join(words, "_"))
	if !envName().MatchString(name) {
		name = "MCP_" + name
	}
	return name
}

func unique[V any](name, separator string, taken map[string]V) string {
	candidate := name
	for n := 2; ; n++ {
		if _, ok := taken[candidate]; !ok {
			return candidate
		}
		candidate = fmt.Sprint(name, separator, n)
	}
}

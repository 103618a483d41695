package config

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/base/yamlfile"
	"github.com/deed/deed/internal/core/policy"
	"github.com/deed/deed/internal/core/sensitive"
)

var (
	// reference matches $${, which stands for ${, or else ${NAME} with an optional :-default, or
	// else the start of something that is neither.
	reference = lazy.MustCompile(`\$\$\{|\$\{([A-Za-z_]\w*)(:-[^}]*)?\}|\$\{`)
	// tunable matches the settings of the policy that hold a number, a duration, a folder or a fixed word, and
	// so cannot carry a secret into the snapshot.
	tunable = lazy.MustCompile(`^(agents\..*\.(mode|run_ttl)|(rules|limits)\[\d+\]\.(then|max|within)|` +
		`outcomes\[\d+\]\.(first_check|deadline|lookback|recheck\[\d+\])|approvals\.ttl|footprints\..*\.workdir)$`)
	// plain matches the values that may stand anywhere in the policy, such as a rule's threshold.
	plain = lazy.MustCompile(`^(-?\d{1,12}(\.\d{1,6})?|true|false)$`)

	policySections = yamlfile.Fields(reflect.TypeFor[policy.Spec]())
)

// variables fills in ${NAME}. It works on parsed values, so a variable cannot change the file's
// structure, whatever it holds.
type variables struct {
	lookup  func(string) (string, bool)
	offline bool
}

func (v variables) expand(at, text string) (string, error) {
	if !strings.Contains(text, "${") {
		return text, nil
	}
	section := at[:strings.IndexAny(at+".", ".[")]
	_, recorded := policySections[section]
	var first error
	text = reference().ReplaceAllStringFunc(text, func(written string) string {
		if written == "$${" {
			return "${"
		}
		value, err := v.resolve(written, at, recorded)
		first = cmp.Or(first, err)
		return value
	})
	return text, first
}

func (v variables) resolve(written, at string, recorded bool) (string, error) {
	m := reference().FindStringSubmatch(written)
	name, fallback := m[1], m[2]
	if name == "" {
		return "", errors.New("write a variable as ${NAME} or ${NAME:-default}, and a plain ${ as $${")
	}
	value, set := "", false
	if v.lookup != nil {
		value, set = v.lookup(name)
	}
	if value == "" && fallback != "" {
		value, set = strings.TrimPrefix(fallback, ":-"), true
	}
	switch {
	case recorded && !tunable().MatchString(at) && (sensitive.IsSecretName(name) || set && !plain().MatchString(value)):
		return "", fmt.Errorf("${%s} cannot be used here: this section is recorded in the ledger, where a secret would stay "+
			"for ever, so only a number, true or false may come from the environment; write the value itself, "+
			"or $${%s} for those very characters", name, name)
	case set:
		return value, nil
	case v.offline && !recorded:
		return "", yamlfile.ErrSkip
	}
	return "", fmt.Errorf("the environment variable %s is not set; export it, or give a default with ${%s:-value}", name, name)
}

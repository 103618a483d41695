package expr

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/base/plaintext"
)

// habits are what people bring from other languages, and what CEL has instead.
var habits = []struct {
	pattern lazy.Regexp
	advice  string
}{
	{lazy.MustCompile(`[^=!<>]=[^=]|===`), "compare with =="},
	{lazy.MustCompile(`(?i)\snot in\s`), "write !(x in list)"},
	{lazy.MustCompile(`(?i)\sand\s`), "write && for and"},
	{lazy.MustCompile(`(?i)\sor\s`), "write || for or"},
	{lazy.MustCompile(`(?i)\bnot\s`), "write ! for not"},
	{lazy.MustCompile(`[“”‘’]`), "use straight quotes"},
	{lazy.MustCompile(`["']`), "close the quote; in YAML, a value with \" #\" in it must be quoted as a whole"},
	{lazy.MustCompile(`\d[,_]\d{3}`), "write numbers without separators"},
}

func explainSyntax(source string, issues *cel.Issues) error {
	message, _, _ := strings.Cut(strings.TrimPrefix(issues.Errors()[0].Message, "Syntax error: "), " expecting {")
	message = "syntax error: " + strings.ReplaceAll(message, "'<EOF>'", "at the end")
	code := lexeme().ReplaceAllStringFunc(source, func(text string) string {
		if strings.ContainsAny(text, `"'/`) {
			return "text"
		}
		return text
	})
	for _, habit := range habits {
		if habit.pattern().MatchString(code) {
			return fmt.Errorf("%s; %s", message, habit.advice)
		}
	}
	return errors.New(message)
}

var undeclared = lazy.MustCompile(`^undeclared reference to '([^']+)'`)

func explainCheck(env *cel.Env, variables []string, issues *cel.Issues) error {
	message := issues.Errors()[0].Message
	m := undeclared().FindStringSubmatch(message)
	if m == nil {
		return errors.New(strings.ReplaceAll(message, own, ""))
	}
	name := m[1]
	known := append([]string{"true", "false", "null", "has", "exists", "all", "filter", "map"}, variables...)
	known = slices.AppendSeq(known, maps.Keys(env.Functions()))
	if closest := plaintext.Closest(name, known); closest != "" && closest != name {
		return fmt.Errorf("unknown name %q; did you mean %q?", name, closest)
	}
	return fmt.Errorf("unknown name %q; the variables are %s, and text needs its own quotes, as in '%q'",
		name, strings.Join(variables, ", "), name)
}

var errTooCostly = errors.New("the expression takes too many steps on this input")

func explainEval(err error) error {
	if strings.Contains(err.Error(), "cost limit exceeded") {
		return errTooCostly
	}
	if strings.HasPrefix(err.Error(), "no such overload") {
		return errors.New("a function was given null, or a value of a type that it does not take")
	}
	return err
}

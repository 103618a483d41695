package outcome

import (
	"maps"
	"slices"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/expr"
)

// An input is a part of a variable that an expression reads, such as args.amount.
type input struct {
	*expr.Expr
	argument bool // the agent gave it
}

var inputUse = lazy.MustCompile(`(?:^|[^.\w"'])(args|context|item|lookup|record)\b((?:\.\??\w+|\[\??["']\w+["']\])*)(\s*\()?`)

// inputsOf returns what an expression reads. Where it cannot tell, it errs towards the enclosing object.
func inputsOf(source string, variables []string) (inputs []input) {
	for _, match := range inputUse().FindAllStringSubmatch(source, -1) {
		variable := match[1]
		if e, err := expr.Compile(variable+inputPath(match), variables...); err == nil {
			inputs = append(inputs, input{e, variable != "lookup" && variable != "record"})
		}
	}
	return inputs
}

// inputPath returns what follows the variable in a match of inputUse, less the name of a method.
func inputPath(match []string) string {
	path := strings.ReplaceAll(match[2], "?", "")
	if isCall := match[3] != ""; isCall {
		return path[:max(strings.LastIndex(path, "."), 0)]
	}
	return path
}

// readsSecret reports whether an expression, which may be nil, reads a value that was redacted. All
// secrets of one kind look the same in the ledger, so nothing that follows from one can be believed.
func (c *Check) readsSecret(e *expr.Expr, vars expr.Vars) bool {
	return slices.ContainsFunc(c.inputs[e], func(in input) bool {
		value, _ := in.JSON(vars) // what is not there is no secret
		return redacted(value)
	})
}

// blankArguments reports whether an argument that an expression reads is left out, and whether one is null.
func (c *Check) blankArguments(e *expr.Expr, vars expr.Vars) (missing, null bool) {
	for _, in := range c.inputs[e] {
		if in.argument {
			value, err := in.JSON(vars)
			missing, null = missing || err != nil, null || value.Kind() == 'n'
		}
	}
	return missing, null
}

// parameterUses returns the parameters that say which records a call is about, and those that only
// follow its time.
func parameterUses(params map[string]string) (keys, timed []string) {
	for _, name := range slices.Sorted(maps.Keys(params)) {
		e, err := expr.Compile(params[name], "now")
		if err != nil {
			keys = append(keys, name)
		} else if e.Uses("now") {
			timed = append(timed, name)
		}
	}
	return keys, timed
}

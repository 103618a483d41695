// Package expr evaluates CEL with exact numbers. It is pure: one expression over the same variables
// always gives the same answer.
//
// It departs from standard CEL where that would let a rule pass by accident. There are no doubles:
// a number is an int when it is whole and fits, and an exact decimal otherwise, so 7 / 2 is 3.5.
// Comparing values of different types is an error, unless one is null. Maps iterate in key order.
package expr

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"github.com/go-json-experiment/json/jsontext"
)

// An Expr is a compiled expression. It is safe for concurrent use.
type Expr struct {
	source  string
	tree    *ast.AST
	program cel.Program

	quick  func() cel.Program // see [quickProgram]
	idents []string
}

// Compile checks an expression that may use the given variables.
func Compile(source string, variables ...string) (*Expr, error) {
	if strings.TrimSpace(source) == "" {
		return nil, errors.New("the expression is empty")
	}
	env, err := environment(variables)
	if err != nil {
		return nil, err
	}
	tree, issues := env.Parse(quoteDecimals(source))
	if issues.Err() != nil {
		return nil, explainSyntax(source, issues)
	}
	rewrite(tree.NativeRep())
	tree, issues = env.Check(tree)
	if issues.Err() != nil {
		return nil, explainCheck(env, variables, issues)
	}
	program, err := newProgram(env, tree, costLimit)
	if err != nil {
		return nil, err
	}
	return &Expr{
		source: source, tree: tree.NativeRep(), program: program,
		quick:  sync.OnceValue(func() cel.Program { return quickProgram(env, tree) }),
		idents: identsOf(tree.NativeRep()),
	}, nil
}

func newProgram(env *cel.Env, tree *cel.Ast, limit uint64) (cel.Program, error) {
	return env.Program(tree,
		cel.CustomDecoratorV2(foldConversions),
		cel.EvalOptions(cel.OptOptimize),
		cel.CostTracking(operatorCost{}),
		cel.CostLimit(limit),
	)
}

// String returns the source.
func (e *Expr) String() string { return e.source }

// Bool evaluates a condition.
func (e *Expr) Bool(vars Vars) (bool, error) {
	v, err := e.eval(vars)
	if err != nil {
		return false, err
	}
	b, ok := v.(types.Bool)
	if !ok {
		return false, fmt.Errorf("the result is %s, not true or false", kindOf(v))
	}
	return bool(b), nil
}

// JSON evaluates an expression to JSON in one spelling: members sorted, numbers without exponent or
// trailing zeros, times in RFC 3339 and UTC.
func (e *Expr) JSON(vars Vars) (jsontext.Value, error) {
	v, err := e.eval(vars)
	if err != nil {
		return nil, err
	}
	return appendJSON(nil, v)
}

func (e *Expr) eval(vars Vars) (ref.Val, error) {
	if memo, ok := vars[memoName].(memoRef); ok {
		return memo.eval(e, vars)
	}
	return run(e.program, vars)
}

func run(program cel.Program, vars Vars) (ref.Val, error) {
	v, _, err := program.Eval(activation(vars))
	if err != nil {
		return nil, explainEval(err)
	}
	return v, nil
}

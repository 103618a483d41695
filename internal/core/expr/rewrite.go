package expr

import (
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/interpreter"

	"github.com/deed/deed/internal/base/lazy"
)

// This file turns what a user wrote into CEL that uses our functions.

// lexeme matches a number, in its only group, or anything else that can contain digits.
var lexeme = lazy.MustCompile(`(?s)//[^\n]*` +
	`|[bB]?[rR][bB]?(?:""".*?"""|'''.*?'''|"[^"]*"|'[^']*')` +
	`|"""(?:\\.|.)*?"""|'''(?:\\.|.)*?'''|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'` +
	"|`[^`]*`" + `|[A-Za-z_]\w*|0[xX]\w+|\d+[uU]` +
	`|((?:\d*\.\d+|\d+)(?:[eE][+-]?\d+)?)`)

// quoteDecimals turns 19.99 into decimal("19.99"), before the parser can round it to a double.
func quoteDecimals(source string) string {
	var out strings.Builder
	done := 0
	for _, m := range lexeme().FindAllStringSubmatchIndex(source, -1) {
		if m[2] < 0 {
			continue
		}
		number := source[m[2]:m[3]]
		if _, err := strconv.ParseInt(number, 10, 64); err != nil {
			out.WriteString(source[done:m[2]] + " " + toDecimal + `("` + number + `")`)
			done = m[3]
		}
	}
	return out.String() + source[done:]
}

// A rewriter changes a parsed expression in place.
type rewriter struct {
	ast.ExprFactory
	lastID int64
}

// rewrite makes an expression use our operators and time zones, take null for absent, and loop over maps in key order.
func rewrite(tree *ast.AST) {
	r := &rewriter{ast.NewExprFactory(), ast.MaxID(tree)}
	makesMaps := false
	var loops []ast.Expr
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		switch e.Kind() {
		case ast.MapKind:
			makesMaps = true
		case ast.ComprehensionKind:
			loops = append(loops, e)
		case ast.CallKind:
			r.call(e)
		case ast.SelectKind:
			if e.AsSelect().IsTestOnly() {
				r.has(e)
			}
		}
	}))
	if makesMaps { // those that come from variables are in order already
		for _, loop := range loops {
			r.wrap(loop.AsComprehension().IterRange(), inOrder)
		}
	}
}

func (r *rewriter) newID(int64) int64 {
	r.lastID++
	return r.lastID
}

// wrap makes a node a call of a function, with what it was as the first argument.
func (r *rewriter) wrap(e ast.Expr, function string, more ...ast.Expr) {
	moved := r.NewUnspecifiedExpr(r.newID(0))
	moved.SetKindCase(e)
	e.SetKindCase(r.NewCall(e.ID(), function, append([]ast.Expr{moved}, more...)...))
}

func (r *rewriter) call(e ast.Expr) {
	call := e.AsCall()
	name := call.FunctionName()
	_, isReplaced := replacements[name]
	switch {
	case call.IsMemberFunction() && slices.Contains(partsOfTime, name) && len(call.Args()) == 1:
		r.wrap(call.Target(), inZone, call.Args()[0])
		e.SetKindCase(r.NewMemberCall(e.ID(), name, call.Target()))
	case call.IsMemberFunction():
		if name == "orValue" || name == "or" || name == "hasValue" {
			r.wrap(call.Target(), notNull)
		}
	case isReplaced:
		e.SetKindCase(r.NewCall(e.ID(), own+name, call.Args()...))
	case renamed[name] != "":
		e.SetKindCase(r.NewCall(e.ID(), renamed[name], call.Args()...))
	}
}

// has turns has(a.b) into has(a.b) && a.b != null. Models and SDKs send null for an argument that
// was left out.
func (r *rewriter) has(e ast.Expr) {
	value := r.NewSelect(0, r.CopyExpr(e.AsSelect().Operand()), e.AsSelect().FieldName())
	given := r.NewCall(0, own+operators.NotEquals, value, r.NewLiteral(0, types.NullValue))
	given.RenumberIDs(r.newID)
	r.wrap(e, operators.LogicalAnd, given)
}

// foldConversions converts literals once, so that a bad one is found when compiling.
func foldConversions(node interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	call, ok := node.(interpreter.InterpretableCall)
	if !ok || !slices.Contains([]string{toDecimal, toDuration, toTimestamp}, call.Function()) {
		return node, nil
	}
	if _, literal := call.Args()[0].(interpreter.InterpretableConst); !literal {
		return node, nil
	}
	v := call.Eval(interpreter.EmptyActivation())
	if err, failed := v.(*types.Err); failed {
		return nil, err
	}
	return interpreter.NewConstValue(call.ID(), v), nil
}

package model

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	jsinput "github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"
	"github.com/tidwall/gjson"

	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/footprint/vocab"
)

// Codex gives its models one tool that runs JavaScript, and they call every other tool from there:
//
//	text(await tools.exec_command({cmd: "ls"}))
//
// The script itself can touch nothing, so the calls that it makes are what there is to decide.

const (
	scriptTool = "exec"
	maxScript  = 1 << 20
)

// scriptedTools finds the tools that the description of [scriptTool] lists.
var scriptedTools = lazy.MustCompile("(?m)^### `(\\w+)`")

// A ScriptCall is a call that a script makes at most once. Its id is the script's with a number.
type ScriptCall struct {
	Call
	Certain bool // it is made whenever the script runs to its end
}

// ScriptCalls returns the calls in a script, and none for any other call. The error says why they
// cannot be known before the script runs.
func ScriptCalls(call Call, tools map[string]Tool) ([]ScriptCall, error) {
	if call.Tool != scriptTool || !strings.Contains(tools[scriptTool].Description, "`tools`") {
		return nil, nil
	}
	source := gjson.GetBytes(call.Arguments, "input").Str
	if len(source) > maxScript {
		return nil, fmt.Errorf("it is longer than %d MiB", maxScript>>20)
	}
	tree, err := js.Parse(jsinput.NewInputString(source), js.Options{})
	if err != nil {
		return nil, errors.New("it is not valid JavaScript")
	}
	s := &script{id: call.ID, constants: constants{values: map[*js.Var]any{}}}
	js.Walk(scriptVisitor{script: s}, tree)
	if s.fault != nil {
		return nil, s.fault
	}
	return s.calls, nil
}

type script struct {
	id        string
	constants constants
	calls     []ScriptCall
	exits     bool // it may have ended by this point
	fault     error
}

func (s *script) refuse(format string, args ...any) {
	s.fault = cmp.Or(s.fault, fmt.Errorf(format, args...))
}

// A scriptVisitor knows how often the code that it visits may run.
type scriptVisitor struct {
	*script
	repeated, conditional bool
}

// With these a script reaches the tools under another name, or changes what a literal stands for.
var (
	indirectGlobals = vocab.SetOf(`tools globalThis eval Function Reflect`)
	indirectMembers = vocab.SetOf(`constructor prototype __proto__ getPrototypeOf toJSON`)
)

func (v scriptVisitor) Exit(js.INode) {}

func (v scriptVisitor) Enter(node js.INode) js.IVisitor {
	switch n := node.(type) {
	case *js.CallExpr:
		if member, ok := n.X.(*js.DotExpr); ok && globalName(member.X) == "tools" {
			v.addCall(member.Y.String(), n.Args.List)
			return nil
		}
	case *js.VarDecl:
		v.constants.declare(n)
	case *js.Var:
		name := globalName(n)
		v.exits = v.exits || name == "exit"
		if indirectGlobals[name] || strings.Contains(n.String(), `\`) {
			v.refuse("it makes indirect use of %.40s", n)
		}
	case *js.DotExpr:
		if indirectMembers[n.Y.String()] {
			v.refuse("it uses %s", n.Y)
		}
	case *js.WithStmt:
		v.refuse("it has a with statement")
	case *js.ForOfStmt: // its list is worked out once
		js.Walk(v, n.Value)
		v.repeated = true
		js.Walk(v, n.Init)
		js.Walk(v, n.Body)
		return nil
	case *js.ForStmt, *js.ForInStmt, *js.WhileStmt, *js.DoWhileStmt, *js.FuncDecl, *js.ArrowFunc, *js.MethodDecl, *js.ClassDecl:
		v.repeated = true
	case *js.IfStmt, *js.SwitchStmt, *js.TryStmt, *js.CondExpr, *js.LabelledStmt:
		v.conditional = true
	case *js.BinaryExpr:
		v.conditional = v.conditional || n.Op != js.EqToken && n.Op != js.AddToken
	}
	return v
}

func (v scriptVisitor) addCall(tool string, arguments []js.Arg) {
	var value any = object{}
	if len(arguments) > 0 {
		value = v.constants.value(arguments[0].Value)
	}
	if text, freeform := value.(string); freeform {
		value = object{"input": text}
	}
	_, known := value.(object)
	switch {
	case v.repeated:
		v.refuse("it calls %.100s in a loop or a function", tool)
	case !known || len(arguments) > 1 || len(arguments) == 1 && arguments[0].Rest || strings.Contains(tool, `\`):
		v.refuse("it works out the arguments of %.100s as it runs", tool)
	default:
		call := Call{ID: fmt.Sprintf("%s/%d", v.id, len(v.calls)+1), Tool: tool, Arguments: jsondoc.Encode(value)}
		v.calls = append(v.calls, ScriptCall{Call: call, Certain: !v.conditional && !v.exits})
	}
}

// globalName returns the name of a variable that the script does not declare, or "".
func globalName(e js.IExpr) string {
	if v, ok := e.(*js.Var); ok && declaration(v).Decl == js.NoDecl {
		return v.String()
	}
	return ""
}

func declaration(v *js.Var) *js.Var {
	for v.Link != nil {
		v = v.Link
	}
	return v
}

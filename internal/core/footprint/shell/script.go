// Package shell finds what a shell command would do, without running it. It is pure.
//
// It walks a script as bash, PowerShell or cmd would run it, taking every branch. What it knows of programs is data,
// in the folder programs. A value that cannot be known is carried along as the text ${NAME}, so it
// survives being joined to other text, passed to sh -c and parsed again.
package shell

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/internal/core/footprint/file"
	"github.com/deed/deed/internal/core/footprint/harm"
	"github.com/deed/deed/internal/core/footprint/web"
)

// A Script is what some shell would do.
type Script struct {
	Commands []Command
	Files    []file.Use
	Requests []web.Request
	Queries  []Query
	Effects  []harm.Effect
	Opaque   bool // it runs code that cannot be seen
	Posts    bool // code in it makes a POST or PATCH, sends a message or adds to a store
	// Interactive is set when it leaves a program waiting for commands from the terminal.
	Interactive bool
}

// A Command is one program that a script would start, after wrappers and variables are resolved.
type Command struct {
	Program string   `json:"program"`        // without its folder; "?" when it cannot be known
	Args    []string `json:"args,omitempty"` // long ones are cut short
	// Operation is read, write, external or unknown.
	Operation string `json:"operation"`
}

// A Query is SQL given to a database's client.
type Query struct {
	Text    string
	Dialect string // empty when it is none of the three
	// ForTests is set when the client is connected to a database that is plainly for tests.
	ForTests bool
}

// The limits of one script.
const (
	maxBytes    = 256 << 10
	maxDepth    = 64
	maxSteps    = 10_000  // commands run, counting each turn of a loop
	maxItems    = 1_000   // distinct commands, files, requests or queries; words in one expansion
	maxExpanded = 4 << 20 // bytes that expansions and pipes may produce in all
)

var (
	errTooLong  = fmt.Errorf("the command is longer than %d KiB", maxBytes>>10)
	errTooDeep  = fmt.Errorf("the command is nested more than %d deep", maxDepth)
	errTooLarge = errors.New("the command expands to more than can be checked")
	errFault    = errors.New("the command made its parser fail")
	errNUL      = errors.New("the command holds a NUL byte")
)

// Parse reads a script that starts in a folder. With no language given, the text decides. With an error,
// which says why the script cannot be judged, it also returns what was found up to there.
func Parse(text string, language Language, folder file.Folder) (Script, error) {
	return analyse(folder, []string{text}, func(w *walker) string {
		switch language {
		case Bash:
			return w.script(text, "")
		case PowerShell, Cmd:
			return w.windowsScript(language, text, "")
		default:
			return w.anyShell(text)
		}
	})
}

// ParseArgv reads a program and its arguments, which no shell interprets.
func ParseArgv(argv []string, folder file.Folder) (Script, error) {
	return analyse(folder, argv, func(w *walker) string { return w.run(argv, "") })
}

// ParseCode reads a program in another language. It is opaque, but for the commands and removals
// that it spells out.
func ParseCode(code string, language Language, folder file.Folder) Script {
	script, _ := analyse(folder, nil, func(w *walker) string { return w.program(code, language) }) // a guess cannot fail
	return script
}

func analyse(folder file.Folder, input []string, walk func(*walker) string) (script Script, err error) {
	// The text is hostile and the parser is not ours: a fault holds the call, and spares the server.
	defer func() {
		if recover() != nil {
			script, err = Script{}, errFault
		}
	}()
	size := 0
	for _, text := range input {
		size += len(text) + 1
		if size > maxBytes+1 {
			return Script{}, errTooLong
		}
		if strings.Contains(text, "\x00") {
			return Script{}, errNUL
		}
	}
	w := &walker{scope: scope{folder: folder}}
	if output := walk(w); showsSecret(output) {
		w.effect(harm.RevealSecret)
	}
	w.uncalledFunctions(0)
	if slices.Contains(w.Effects, harm.DestroyData) || slices.Contains(w.Effects, harm.DestroyInfrastructure) { // these say more
		w.Effects = slices.DeleteFunc(w.Effects, func(e harm.Effect) bool { return e == harm.DeleteResource })
	}
	return w.Script, w.err
}

func parse(text string) (*syntax.File, error) {
	if len(text) > maxBytes {
		return nil, errTooLong
	}
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
	tree, err := syntax.NewParser().Parse(shallowReader{strings.NewReader(text)}, "")
	if err != nil && !errors.Is(err, errTooDeep) {
		return nil, fmt.Errorf("the command is not valid shell: %w", err)
	}
	return tree, err
}

// A shallowReader stops the parser, which recurses without limit, once its stack is far deeper than
// any script within maxDepth can make it.
type shallowReader struct{ text *strings.Reader }

func (r shallowReader) Read(p []byte) (int, error) {
	if r.text.Len() > 0 && r.text.Size() > 1<<10 && runtime.Callers(100*maxDepth, make([]uintptr, 1)) > 0 {
		return 0, errTooDeep
	}
	return r.text.Read(p)
}

// effect notes an effect, if there is one.
func (w *walker) effect(e harm.Effect) {
	if e != "" && !slices.Contains(w.Effects, e) {
		w.Effects = append(w.Effects, e)
	}
}

// record adds an item to a list that does not have it yet.
func record[T comparable](w *walker, list *[]T, item T) {
	if w.err == nil && !slices.Contains(*list, item) && w.fits(len(*list)+1, maxItems) {
		*list = append(*list, item)
	}
}

func (w *walker) command(program string, args []string, operation string) {
	const maxArgs, maxArg = 64, 200
	c := Command{Program: plaintext.Clip(program, maxArg), Operation: operation}
	for _, arg := range args[:min(len(args), maxArgs)] {
		c.Args = append(c.Args, plaintext.Clip(arg, maxArg))
	}
	if len(args) > maxArgs {
		c.Args = append(c.Args, "…")
	}
	same := func(d Command) bool {
		return d.Program == c.Program && d.Operation == c.Operation && slices.Equal(d.Args, c.Args)
	}
	if !slices.ContainsFunc(w.Commands, same) && w.fits(len(w.Commands)+1, maxItems) {
		w.Commands = append(w.Commands, c)
	}
}

package footprint

import (
	"slices"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/footprint/file"
	"github.com/deed/deed/internal/core/footprint/shell"
)

// ShowsFiles reports whether the call's result may hold the content of files, or the environment.
func (f Footprint) ShowsFiles() bool {
	runsCode := f.Opaque && len(f.SQL) == 0 && len(f.Commands) == 0
	return runsCode || slices.ContainsFunc(f.Commands, runsGivenCode) || slices.ContainsFunc(f.Commands, printsEnvironment) ||
		slices.ContainsFunc(f.Files, func(use file.Use) bool { return use.Access == file.Read }) ||
		slices.ContainsFunc(f.Commands, printsUnnamedFiles)
}

// printsUnnamedFiles knows the commands that print from files without being given their names.
func printsUnnamedFiles(c shell.Command) bool {
	switch c.Program {
	case "rg", "ag", "ack":
		return true
	case "grep", "egrep", "fgrep":
		return slices.ContainsFunc(c.Args, recursiveFlag().MatchString)
	case "git":
		return slices.ContainsFunc(c.Args, func(arg string) bool { return slices.Contains(gitPrinters, arg) })
	}
	return false
}

// runsGivenCode holds for an interpreter whose program is in the command, and so may print anything.
func runsGivenCode(c shell.Command) bool {
	if !interpreter().MatchString(c.Program) {
		return false
	}
	for _, arg := range c.Args {
		switch {
		case codeFlag().MatchString(arg):
			return true
		case arg == "-m", arg == "--test", arg == "--version", arg == "test", arg == "run", scriptName().MatchString(arg):
			return false
		}
	}
	return true // it reads its program from its input
}

// printsEnvironment knows the commands that list variables, and those that are given one to print.
func printsEnvironment(c shell.Command) bool {
	hasOperand := slices.ContainsFunc(c.Args, func(arg string) bool { return !strings.HasPrefix(arg, "-") })
	switch strings.ToLower(c.Program) {
	case "printenv":
		return true
	case "env", "export", "declare", "typeset":
		return !hasOperand || slices.Contains(c.Args, "-p")
	case "set":
		return len(c.Args) == 0
	case "echo", "printf", "write-output", "write-host", "jq", "awk", "envsubst":
		return c.Program == "envsubst" || slices.ContainsFunc(c.Args, variable().MatchString)
	}
	return slices.ContainsFunc(c.Args, func(arg string) bool { return arg == "printenv" || strings.HasPrefix(strings.ToLower(arg), "env:") })
}

var (
	interpreter   = lazy.MustCompile(`(?i)^(python|pypy|py|ipython|node|nodejs|deno|bun|tsx|ts-node|ruby|perl|php|lua|luajit|rscript|julia|osascript)[\d.]*(\.exe)?$`)
	codeFlag      = lazy.MustCompile(`^(-|-[a-zA-Z0-9]{0,4}[ceEp]|--eval|--print|eval)$`)
	scriptName    = lazy.MustCompile(`^[^\s()]+\.\w{1,4}$|^(install|add|build|x)$`)
	variable      = lazy.MustCompile(`\$\{[A-Za-z]|\bENVIRON\b|\$ENV\b|^env\b`)
	recursiveFlag = lazy.MustCompile(`^-[a-zA-Z]*[rR]|^--.*recursive$`)
	gitPrinters   = []string{"show", "cat-file", "blame", "diff", "grep", "-p", "--patch"}
)

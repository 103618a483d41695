package footprint

import (
	"slices"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/footprint/file"
	"github.com/deed/deed/internal/core/footprint/shell"
)

// ShowsFiles reports whether the call's result may hold the content of files.
func (f Footprint) ShowsFiles() bool {
	return slices.ContainsFunc(f.Files, func(use file.Use) bool { return use.Access == file.Read }) ||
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

var (
	recursiveFlag = lazy.MustCompile(`^-[a-zA-Z]*[rR]|^--.*recursive$`)
	gitPrinters   = []string{"show", "cat-file", "blame", "diff", "grep", "-p", "--patch"}
)

package action

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"mvdan.cc/sh/v3/syntax"

	"github.com/deed/deed/internal/core/footprint"
)

// forgetSavedOutput rewrites a script so that a command that sends or destroys something saves its output in
// /dev/null, and nothing shows that file afterwards. Of any other command, the file is the effect, so it stays.
func forgetSavedOutput(script *syntax.File) {
	var saved []string
	for _, pipeline := range pipelines(script.Stmts...) {
		if showsOneOf(pipeline, saved) {
			*pipeline = syntax.Stmt{Position: pipeline.Position, Cmd: &syntax.CallExpr{Args: []*syntax.Word{literal("true")}}}
			continue
		}
		files := outputFiles(pipeline)
		if len(files) == 0 || !hasOwnEffect(pipeline, files) {
			continue
		}
		for _, file := range files {
			saved = append(saved, spellWord(file))
			*file = *literal("/dev/null")
		}
	}
}

func literal(text string) *syntax.Word {
	return &syntax.Word{Parts: []syntax.WordPart{&syntax.Lit{Value: text}}}
}

// pipelines takes apart the lists that && and || make.
func pipelines(statements ...*syntax.Stmt) (all []*syntax.Stmt) {
	for _, s := range statements {
		if list, ok := s.Cmd.(*syntax.BinaryCmd); ok && (list.Op == syntax.AndStmt || list.Op == syntax.OrStmt) {
			all = append(all, pipelines(list.X, list.Y)...)
		} else {
			all = append(all, s)
		}
	}
	return all
}

var savers = []syntax.RedirOperator{syntax.RdrOut, syntax.AppOut, syntax.RdrClob, syntax.RdrAll, syntax.AppAll}

// outputFiles returns the files that a pipeline writes by a redirection, by tee or by curl's -o.
func outputFiles(s *syntax.Stmt) (files []*syntax.Word) {
	for _, r := range s.Redirs {
		if slices.Contains(savers, r.Op) {
			files = append(files, r.Word)
		}
	}
	switch command := s.Cmd.(type) {
	case *syntax.BinaryCmd:
		files = slices.Concat(files, outputFiles(command.X), outputFiles(command.Y))
	case *syntax.TimeClause:
		if command.Stmt != nil {
			files = append(files, outputFiles(command.Stmt)...)
		}
	case *syntax.CallExpr:
		isCurl := false
		for i := 1; i < len(command.Args); i++ {
			program, before, word := command.Args[0].Lit(), command.Args[i-1].Lit(), command.Args[i]
			isCurl = isCurl || before == "curl"
			isTeed := program == "tee" && !strings.HasPrefix(word.Lit(), "-")
			if isTeed || isCurl && slices.Contains(curlOptions([]string{before}), "-o") {
				files = append(files, word)
			}
		}
	}
	return slices.DeleteFunc(files, func(file *syntax.Word) bool {
		_, isProgram := file.Parts[0].(*syntax.ProcSubst)
		return isProgram || strings.HasPrefix(spellWord(file), "/dev/")
	})
}

// hasOwnEffect reports whether a pipeline does lasting harm, or must not run twice, even without its files.
func hasOwnEffect(pipeline *syntax.Stmt, files []*syntax.Word) bool {
	for _, file := range files {
		defer func(was syntax.Word) { *file = was }(*file)
		*file = *literal("/dev/null")
	}
	const tool = "bash"
	arguments, _ := json.Marshal(map[string]string{"command": source(pipeline)}) // it came from JSON
	f := footprint.Of(footprint.Call{Tool: tool, Arguments: arguments})
	return len(f.Effects) > 0 || !f.Repeatable(tool)
}

// showsOneOf reports whether a pipeline only prints part of one of these files.
func showsOneOf(s *syntax.Stmt, files []string) bool {
	if len(files) == 0 || slices.ContainsFunc(s.Redirs, func(r *syntax.Redirect) bool { return !onlyHidesOutput(r) }) {
		return false
	}
	switch command := s.Cmd.(type) {
	case *syntax.BinaryCmd:
		return showsOneOf(command.X, files) && isFilter(stepsOf(command.Y))
	case *syntax.CallExpr:
		last := len(command.Args) - 1
		return last > 0 && slices.Contains(files, spellWord(command.Args[last])) &&
			isFilter([]string{spellCall(&syntax.CallExpr{Args: command.Args[:last]})})
	}
	return false
}

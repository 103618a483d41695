package footprint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/deed/deed/internal/core/footprint/file"
	"github.com/deed/deed/internal/core/footprint/harm"
	"github.com/deed/deed/internal/core/footprint/shell"
	"github.com/deed/deed/internal/core/footprint/sql"
	"github.com/deed/deed/internal/core/footprint/vocab"
)

// This file adds the SQL, commands and other code of a call to its footprint.

func (b *builder) parseSQL(text, dialect string) ([]sql.Statement, error) {
	catalog := sql.Catalog{Tables: b.call.Tables, Views: b.call.Views, Writers: b.call.Writers, Functions: b.call.Functions}
	return sql.Parse(text, cmp.Or(dialect, b.call.Override.Dialect, b.call.Dialect, b.tool.lookup(dialectTools)), catalog)
}

func (b *builder) sql(q shell.Query) {
	if !b.admit(q.Text) {
		return
	}
	statements, err := b.parseSQL(q.Text, q.Dialect)
	if err != nil {
		b.unparsed(err.Error())
	}
	b.addSQL(q, statements)
}

func (b *builder) addSQL(q shell.Query, statements []sql.Statement) {
	if slices.ContainsFunc(statements, func(s sql.Statement) bool { return s.Destroys || s.Unbounded || s.Kind == sql.Drop }) {
		b.TestDatabase = true
		b.live = b.live || !harm.KeepsToTests(q.Text, q.ForTests)
	}
	b.SQL = append(b.SQL, statements...)
	for _, s := range statements {
		access := file.Read
		b.does(Read)
		switch {
		case s.Writes:
			b.does(Write)
			access = file.Edit
		case s.Opaque:
			b.does(Unknown)
		}
		b.Opaque = b.Opaque || s.Opaque
		for _, name := range s.Files {
			b.Files = append(b.Files, file.Folder{}.Use(name, access, false))
		}
		if s.Program != "" && b.admit(s.Program) {
			b.addScript(shell.Parse(s.Program, shell.Bash, file.Folder{Current: "${PGDATA}"}))
		}
	}
}

// startingFolder returns where a command starts. The agent may name one beside the command.
// That becomes the working folder only if none is known, and never makes / or ~ the agent's own.
func (b *builder) startingFolder(a argument) file.Folder {
	folder := b.folder
	if b.call.Unplaced {
		folder.Current = file.Unseen
	}
	if named := a.parent.member(folderMembers...).String(); named != "" && len(named) <= maxAddress {
		if folder.Work == "" && (file.Folder{}).Use(named, file.List, false).Place != file.System {
			folder.Work = named
		}
		folder.Current = folder.Clean(named)
	}
	return folder
}

// shellLanguage returns the language that the tool's name or an argument gives, or nothing. In a name such
// as run_terminal_cmd, cmd only means a command.
func (b *builder) shellLanguage(a argument) shell.Language {
	name := strings.ToLower(b.call.Tool)
	if strings.Contains(name, "powershell") || b.tool.has("pwsh") {
		return shell.PowerShell
	}
	if named := a.parent.member("shell", "language", "lang").String(); named != "" {
		name = strings.ToLower(named[strings.LastIndexAny(named, `/\`)+1:])
	}
	return shellLanguages[strings.TrimSuffix(name, ".exe")]
}

func (b *builder) shell(a argument) {
	text := a.text
	if rest := a.parent.member("args", "arguments", "argv"); rest != nil && rest != a.node {
		words := []string{text, rest.String()}
		for _, word := range rest.list() {
			words = append(words, "'"+strings.ReplaceAll(word, "'", `'\''`)+"'")
		}
		text = strings.Join(words, " ")
	}
	first := firstWord(text)
	if program := b.tool.lookup(programTools); program != "" && first != program {
		// It is read both ways: git_run may be given "push -f", and docker_exec "rm -rf /".
		if b.admit(text) {
			b.addScript(shell.Parse(program+" "+text, shell.Bash, b.startingFolder(a)))
		}
		if !shell.Knows(first) && !shellTools.Any(b.tool.words) {
			return
		}
	}
	// A "command" may also be SQL, or an order for a thermostat.
	isCertain := shellTools.Any(b.tool.words) || b.call.Override.Arguments[a.path] != ""
	if !isCertain && b.guessSQL(a) || !b.admit(text) {
		return
	}
	script, err := shell.Parse(text, b.shellLanguage(a), b.startingFolder(a))
	if err == nil || isCertain || runVerbs.Any(b.tool.words) || shell.Knows(first) || strings.ContainsAny(text, "\n;|&$`\x00") {
		b.addScript(script, err)
	}
}

// argv reads an array as a program and its arguments, and reports whether that is what it was.
func (b *builder) argv(a argument, given kind) bool {
	words, noun := a.list(), a.noun()
	if len(words) == 0 || given != "" && given != shellText {
		return false
	}
	program := b.tool.lookup(programTools)
	switch named := a.parent.member("command", "cmd", "program", "executable", "binary"); {
	case noun != "args" && noun != "arguments" && noun != "argv":
		isList := noun == "commands" || noun == "cmds" || strings.Contains(words[0], " ") && !isPath(words[0])
		if isList || given == "" && !shellNames[noun] {
			return false
		}
	case named != nil && shellNames[named.name]:
		return true // it is read with the command
	case named != nil:
		words = slices.Insert(words, 0, named.String())
	case program == "" && given == "" && noun != "argv" && !shell.Knows(words[0]) && !shellTools.Any(b.tool.words):
		return false
	}
	if !b.admit(strings.Join(words, " ")) {
		return true
	}
	isArguments := program != "" && words[0] != program
	if isArguments {
		b.addScript(shell.ParseArgv(slices.Concat([]string{program}, words), b.startingFolder(a)))
	}
	if !isArguments || shell.Knows(words[0]) {
		b.addScript(shell.ParseArgv(words, b.startingFolder(a)))
	}
	return true
}

func (b *builder) code(a argument) {
	language := shell.Other
	for _, word := range slices.Concat(b.tool.words, vocab.Words(a.parent.member("language", "lang").oneWord())) {
		language = cmp.Or(codeLanguages[word], language)
	}
	b.addScript(shell.ParseCode(a.text, language, b.folder), nil)
	b.Opaque = true
	b.does(Unknown)
}

func (b *builder) addScript(script shell.Script, err error) {
	if err != nil {
		b.unparsed(err.Error())
	}
	b.does(Read)
	b.Opaque = b.Opaque || script.Opaque
	b.Posts = b.Posts || script.Posts
	b.Interactive = b.Interactive || script.Interactive
	b.Commands = append(b.Commands, script.Commands...)
	b.Requests = append(b.Requests, script.Requests...)
	b.addFiles(script.Files...)
	for _, c := range script.Commands {
		b.does(Operation(c.Operation))
	}
	for _, e := range script.Effects {
		b.effect(e)
	}
	if script.Opaque {
		b.does(Unknown)
	}
	for _, q := range script.Queries {
		b.sql(q)
	}
}

package footprint

import (
	"slices"
	"strings"

	"github.com/deed/deed/internal/core/footprint/file"
	"github.com/deed/deed/internal/core/footprint/harm"
	"github.com/deed/deed/internal/core/footprint/shell"
	"github.com/deed/deed/internal/core/footprint/vocab"
)

// This file is about what the names of tools and arguments give away.

var (
	readVerbs = vocab.SetOf(`get list read search find fetch query lookup look show describe view check count retrieve inspect
		browse grep glob ls cat stat status diff tree info calculate compute estimate convert analyze analyse
		validate verify preview explain think compare summarize translate predict forecast recommend download`)
	writeVerbs = vocab.SetOf(`create add insert update edit write set put patch modify change replace append save store delete
		remove drop destroy purge wipe erase truncate clear reset cancel close move rename copy merge commit apply refund
		pay charge transfer book reserve buy purchase sell place issue approve reject assign archive restore revert
		deploy install enable disable start stop restart terminate kill grant revoke register schedule checkout upsert
		mark mkdir rm unlink chmod multiedit`)
	sendVerbs = vocab.SetOf(`send post publish tweet reply forward notify share upload invite broadcast push`)
	// Alone, these name a sender; after a verb, they are its object.
	messageNouns = vocab.SetOf(`email mail sms message webhook`)
	runVerbs     = vocab.SetOf(`run exec execute eval call invoke`)

	// These write their own logs.
	logKeepers = vocab.SetOf(`git hg svn jj mercurial commit build job pipeline container pod docker server`)
	// After "log", these name a part of one, or a way to look at it.
	logParts = vocab.SetOf(`file files entry entries line lines groups streams`)
	logViews = vocab.SetOf(`tail viewer reader stats summary analysis`)

	shellTools = vocab.SetOf(`bash sh zsh shell terminal cmd command commands powershell pwsh ssh cli subprocess tmux stdin`)
	sqlTools   = vocab.SetOf(`sql postgres postgresql pg psql mysql mariadb sqlite sqlite3 bigquery snowflake redshift duckdb
		clickhouse mssql sqlserver tsql`)
	dataTools = vocab.SetOf(`db database warehouse supabase`)
	// Beside one of those, these mark a tool that is asked about a database, in words.
	aboutData = vocab.SetOf(`search docs documentation schema describe list analyst ask`)
	// In a URL, these mark a service that runs what is posted to it.
	queryEndpoints = vocab.SetOf(`sql query queries statements`)
	// These take queries in languages of their own.
	queryTools  = vocab.SetOf(`mongo mongodb mongosh cypher neo4j graphql salesforce soql gaql ads`)
	codeTools   = vocab.SetOf(`python javascript node repl interpreter ipython`)
	httpTools   = vocab.SetOf(`http https fetch request requests curl api url web browser navigate webhook download`)
	folderNouns = vocab.SetOf(`dir directory folder tree`)
	accessTools = vocab.SetOf(`user users member members membership collaborator role roles permission permissions access invite`)
	// What these tools are given is seen outside, even when they only search or file something.
	outwardTools = vocab.SetOf(`web google bing brave issue gist comment slack discord`)
	// The arguments of these tools are words for people, or patterns, whatever they look like.
	proseTools = vocab.SetOf(`search grep glob translate think thinking sequentialthinking todo note notes memory comment issue
		ticket message email mail chat slack ask explain format lint validate review edit replace write commit knowledge kb faq`)

	// Tools named for these programs often take its arguments alone.
	programTools = map[string]string{
		"git": "git", "kubectl": "kubectl", "helm": "helm", "terraform": "terraform", "docker": "docker", "aws": "aws",
		"gcloud": "gcloud", "az": "az", "gh": "gh", "npm": "npm", "redis": "redis-cli",
	}
	codeLanguages = map[string]shell.Language{
		"python": shell.Python, "ipython": shell.Python, "javascript": shell.JavaScript, "node": shell.JavaScript,
	}
	shellLanguages = map[string]shell.Language{"powershell": shell.PowerShell, "pwsh": shell.PowerShell, "cmd": shell.Cmd}
	dialectTools   = map[string]string{
		"postgres": "postgres", "postgresql": "postgres", "psql": "postgres", "pg": "postgres",
		"mysql": "mysql", "mariadb": "mysql", "sqlite": "sqlite", "sqlite3": "sqlite",
		"mssql": "tsql", "sqlserver": "tsql", "tsql": "tsql",
	}
)

// A tool is what a tool's name says about it.
type tool struct {
	words     []string
	operation Operation
	verb      string
}

func toolNamed(name string) tool {
	t := tool{words: vocab.Words(name), operation: Unknown}
	for i, word := range t.words {
		op := verbOperation(word)
		// The first verb decides, as in get_refund, but for search_and_replace.
		if op != "" && (t.verb == "" || (t.words[i-1] == "and" || t.words[i-1] == "or") && op != Read) {
			t.verb, t.operation = word, op
		}
		// A server's name comes first and may look like a verb, as in search_delete_index.
		if t.operation == Read && (harm.DeleteVerbs[word] || word == "send" || word == "write") {
			t.verb, t.operation = word, op
		}
	}
	switch {
	case t.has("log") && (t.verb == "" || t.verb == "call" && t.after("log") == "call"):
		t.verb, t.operation = "log", t.logOperation()
	case t.verb == "" && messageNouns.Any(t.words):
		t.operation = External
	}
	return t
}

// logOperation serves a name whose only verb is "log". That word may tell of adding to a record, as in log_call, or
// name the record, as in git_log. In calls.log it may do either.
func (t tool) logOperation() Operation {
	switch object := t.after("log"); {
	case logKeepers.Any(t.words[:slices.Index(t.words, "log")]) && (object == "" || logParts[object]), logViews[object]:
		return Read
	case object == "" || logParts[object]:
		return Unknown
	}
	return Write
}

// belied reports whether a hint outweighs a name that reads. One that may be only a default does so
// for the names that writes have too.
func (t tool) belied(hint Hint) bool {
	ambiguous := t.verb == "verify" || t.verb == "convert" || t.verb == "log" ||
		t.verb == "check" && t.has("in", "out", "off") || t.verb == "list" && t.has("sale") && !strings.HasSuffix(t.after(t.verb), "s")
	return hint == Writes || hint == WritesByDefault && ambiguous
}

// after returns the word that follows another in the name.
func (t tool) after(word string) string {
	if i := slices.Index(t.words, word) + 1; i > 0 && i < len(t.words) {
		return t.words[i]
	}
	return ""
}

func verbOperation(word string) Operation {
	switch {
	case sendVerbs[word]:
		return External
	case writeVerbs[word] || harm.DeleteVerbs[word]:
		return Write
	case readVerbs[word]:
		return Read
	case runVerbs[word]:
		return Unknown
	}
	return ""
}

// lookup returns the entry for the first of the tool's words that has one.
func (t tool) lookup(entries map[string]string) string {
	for _, word := range t.words {
		if entry, ok := entries[word]; ok {
			return entry
		}
	}
	return ""
}

// object returns the last word of the name, which says what the tool acts on.
func (t tool) object() string { return strings.Join(t.words[max(len(t.words)-1, 0):], "") }

// has reports whether the name has one of these words.
func (t tool) has(words ...string) bool {
	return slices.ContainsFunc(t.words, func(word string) bool { return slices.Contains(words, word) })
}

// access returns what the tool does to the path in an argument.
func (t tool) access(argument []string) file.Access {
	isTarget := targetNames.Any(argument)
	switch {
	case harm.DeleteVerbs[t.verb]:
		return file.Delete
	case t.verb == "move" || t.verb == "rename":
		if isTarget {
			return file.Write
		}
		return file.Move
	case t.verb == "chmod":
		return file.Permit
	case t.verb == "copy" || t.verb == "download" || t.operation == External:
		if t.verb == "download" || isTarget && t.operation != External {
			return file.Write
		}
		return file.Read
	case t.verb == "list" || t.verb == "ls" || t.verb == "glob" || t.verb == "tree" || t.verb == "stat" || t.has("info"):
		return file.List
	case t.operation != Write:
		return file.Read
	case folderNouns.Any(t.words) || slices.Contains(argument, "repo") || t.verb == "mkdir":
		return file.Create
	case t.verb == "write" || t.verb == "create" || t.verb == "save" || t.verb == "put":
		return file.Write
	}
	return file.Edit
}

// The nouns of arguments.
var (
	sqlNames   = vocab.SetOf(`sql ddl`)
	shellNames = vocab.SetOf(`command commands cmd cmds cmdline commandline argv bash shell`)
	// These hold code if the tool or the value says so.
	codeNames = vocab.SetOf(`query queries statement statements stmt q script code input args arguments line expression`)
	pathNames = vocab.SetOf(`path paths file files filename filenames filepath dir directory folder attachment attachments`)
	urlNames  = vocab.SetOf(`url urls uri href endpoint`)
	// These hold a path if the tool works on files.
	placeNames = vocab.SetOf(`source src name location input destination dest dst target to`)
	// What these hold is stored or shown, never run.
	proseNames = vocab.SetOf(`content contents text message messages msg subject title description summary comment comments note
		notes reason prompt question answer thought explanation justification instruction instructions caption label name
		html markdown string str pattern regex keyword keywords term todos edits diff patch plan rationale feedback`)
	payloadNames   = vocab.SetOf(`body data json payload form params`)
	targetNames    = vocab.SetOf(`destination dest dst target to new output`)
	roleNames      = vocab.SetOf(`role permission role_name access_level`)
	recipientNames = vocab.SetOf(`to cc bcc recipient recipients email emails address`)
	// These give a general tool its verb, and the kind of thing that it acts on.
	verbMembers = []string{"command", "action", "operation", "operation_name", "op"}
	kindMembers = []string{"kind", "resource", "resource_type", "resourceType"}
	// Beside a command, these name the folder it starts in.
	folderMembers = []string{"cwd", "workdir", "working_directory", "working_dir", "workingDirectory", "directory", "dir_path"}
)

package shell

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/footprint/file"
	"github.com/deed/deed/internal/core/footprint/harm"
)

// This file is about programs in other languages. They are opaque, but what they spell out is still
// worth knowing.

// A hint is what a call does with its first argument.
type hint int

const (
	runsText  hint = iota + 1
	pipesText      // as in awk's print "COMMAND" | "sh"
	runsSQL
	deletesTree
	deletesFile
	opensFile
	writesFile
	deletesAddress // as in requests.delete(URL)
	namesFile      // as in Path(NAME).read_text()
)

// hints has the calls by which Python, JavaScript, Ruby, Perl and PHP most often do harm.
var hints = map[string]hint{
	"system": runsText, "popen": runsText, "Popen": runsText, "run": runsText, "call": runsText, "check_call": runsText,
	"check_output": runsText, "getoutput": runsText, "exec": runsText, "execSync": runsText, "shell_exec": runsText,
	"print": pipesText, "execute": runsSQL, "executescript": runsSQL, "query": runsSQL, "sql": runsSQL,
	"rmtree": deletesTree, "rmSync": deletesTree, "rmdirSync": deletesTree, "removeSync": deletesTree,
	"rm": deletesTree, "rm_r": deletesTree, "rm_rf": deletesTree,
	"remove": deletesFile, "unlink": deletesFile, "unlinkSync": deletesFile,
	"delete": deletesAddress, "Path": namesFile, "open": opensFile, "readFileSync": opensFile, "writeFileSync": writesFile,
}

// literalCall matches a call whose first argument is spelt out. It takes the first letter of a string
// that follows, which may be the mode of a file.
var literalCall = sync.OnceValue(func() *regexp.Regexp {
	const (
		list = `(?P<list>\[[^\]\n]*\])`
		home = `(?P<home>[\w.]*\.(?:home|homedir)\(\)|os\.environ\[["']HOME["']\]|process\.env\.HOME)\s*[,)]`
		here = `(?P<here>[\w.]*\.(?:getcwd|cwd)\(\))\s*[,)]`
		text = `(?:[\w.]*(?:expanduser|Path|text)\()?[fr]?(?:"""(?P<long>[^"]*)"""|"(?P<double>[^"\n]*)"|'(?P<single>[^'\n]*)')`
		next = `\s*(?:,\s*["'](?P<mode>\w)|[,);|]|$)`
	)
	return regexp.MustCompile(`^\w+\s*\(?\s*(?:` + list + `|` + home + `|` + here + `|` + text + next + `)`)
})

// firstArgument returns the first argument of a call, if that is spelt out.
func firstArgument(call string) (argument, mode string, ok bool) {
	m := literalCall().FindStringSubmatch(call)
	if m == nil {
		return "", "", false
	}
	group := func(name string) string { return m[literalCall().SubexpIndex(name)] }
	switch {
	case group("home") != "":
		return "~", "", true
	case group("here") != "":
		return ".", "", true
	}
	return listPunctuation.Replace(group("list")) + group("long") + group("double") + group("single"), group("mode"), true
}

// program reads the code that a tool runs. Unlike a script in a project, it is taken to reach live data.
func (w *walker) program(text string, language Language) string {
	if magic, cell, _ := strings.Cut(strings.TrimSpace(text), "\n"); magic == "%%bash" || magic == "%%sh" {
		return w.child(cell, nil, "")
	}
	for _, magic := range []string{"%%sql", "%sql"} {
		if statement, ok := strings.CutPrefix(strings.TrimSpace(text), magic); ok {
			w.probableSQL(statement)
		}
	}
	if !strings.Contains(text, ":memory:") {
		w.effect(harm.OfQuery(withoutMentions(w.spend(text), language)))
	}
	return w.code(text, language)
}

func (w *walker) code(text string, language Language) string {
	w.Opaque = true
	calls := withoutMentions(text, language)
	w.origin(text)
	w.Posts = w.Posts || posts(text, calls)
	if strings.Contains(text, "socket") && strings.Contains(calls, "dup2") && strings.Contains(text, "/bin/") {
		w.effect(harm.RemoteShell)
	}
	offset := 0
	for line := range strings.Lines(text) {
		if calls[offset] == '!' { // a notebook's way out to the shell
			w.probableShell(line[1:])
		}
		offset += len(line)
	}
	inMemory := strings.Contains(text, ":memory:") // such a database has nothing to lose
	for i := 0; i < len(text) && w.err == nil; i++ {
		start := i
		for i < len(text) && (calls[i] == '_' || 'a' <= calls[i]|0x20 && calls[i]|0x20 <= 'z') {
			i++
		}
		name, call := text[start:i], text[start:min(i+512, len(text))]
		if name == "exec" || name == "eval" {
			w.evaluated(call[:min(len(call), 80)])
		}
		if h := hints[name]; h != 0 && (h != runsSQL || !inMemory) {
			w.hinted(h, call)
		}
	}
	return unknown
}

var (
	postingCall = lazy.MustCompile(`(?i)\b(requests|httpx|axios|got|ky|session|s|http|httparty|faraday|restclient)(\(\))?\.(post|patch|post_form)\b` +
		`|\.(send_?(mail|email|message)|chat_?\.?postMessage|insert_?(one|many))\(|\burlopen\([^)\n]*data=|\bstripe\.\w+\.create\(`)
	postingMethod = lazy.MustCompile(`(?i)(\bmethod["']?\s*[:=]>?|\.request\()\s*["'](post|patch)["']`)
)

// posts reports whether code makes a call that adds up when it is repeated. Calls is the code without its strings and comments.
func posts(code, calls string) bool {
	lower := strings.ToLower(calls)
	mentions := func(word string) bool { return strings.Contains(lower, word) }
	if !slices.ContainsFunc([]string{"post", "patch", "send", "insert", "urlopen", "stripe", "request", "fetch", "axios"}, mentions) {
		return false
	}
	return postingCall().MatchString(calls) || postingMethod().MatchString(code) || requiredPost().MatchString(code)
}

var requiredPost = lazy.MustCompile(`require\(["']axios["']\)\.(post|patch)\(`)

// origin notes code that comes straight from the network, or from a decoder.
func (w *walker) origin(code string) {
	switch start := strings.TrimSpace(code); {
	case strings.HasPrefix(start, downloaded):
		w.effect(harm.RunDownload)
	case strings.HasPrefix(start, decoded):
		w.effect(harm.HideCode)
	}
}

// evaluated notes where the code in a call of exec or eval comes from.
func (w *walker) evaluated(call string) {
	call, _, _ = strings.Cut(call, "\n")
	if strings.Contains(call, "urlopen(") || strings.Contains(call, "requests.get(") {
		w.effect(harm.RunDownload)
	} else if strings.Contains(call, "b64decode(") || strings.Contains(call, "atob(") {
		w.effect(harm.HideCode)
	}
}

// interpolation matches a value in a Python f-string.
var interpolation = lazy.MustCompile(`\{[\w.]+\}`)

var listPunctuation = strings.NewReplacer("[", "", "]", "", ",", " ")

func (w *walker) hinted(h hint, call string) {
	if h == pipesText && !strings.Contains(call, `| "sh"`) {
		return
	}
	switch argument, mode, ok := firstArgument(w.spend(call)); {
	case !ok:
	case h == runsText, h == pipesText:
		w.probableShell(argument)
	case h == runsSQL:
		w.probableSQL(interpolation().ReplaceAllString(argument, "%s"))
	case h == deletesAddress && strings.HasPrefix(argument, "https://"):
		if r := w.connect("DELETE", argument)[0]; isService(r, argument) {
			w.effect(harm.OfRequest(r.Method, r.Path))
		}
	case h == deletesTree:
		w.use(argument, file.Delete, true)
	case h == deletesFile && strings.Contains(argument, "/"): // lists have a remove too
		w.use(argument, file.Delete, false)
	case h == writesFile, h == opensFile && mode == "w":
		w.use(argument, file.Write, false)
	case h == opensFile && mode == "a":
		w.use(argument, file.Edit, false)
	case h == opensFile, h == namesFile && strings.Contains(call[:strings.IndexByte(call+"\n", '\n')], ").read_"):
		w.reveal(argument)
	}
}

// sedCommand matches the commands by which sed runs a program: e, and s with the flag e.
var sedCommand = lazy.MustCompile(`(?m)(?:^|[;{])\s*(?:[\d$,]*|/[^/]*/)\s*e\s+(.+)|(?:^|[;{\d$])\s*s/(?:\\.|[^/])*/((?:\\.|[^/])*)/[gip]*e[gip]*\s*(?:$|[;}])`)

func (w *walker) sed(scripts []string) {
	for _, script := range scripts {
		for _, m := range sedCommand().FindAllStringSubmatch(w.spend(script), maxItems) {
			w.Opaque = true
			w.probableShell(m[1] + unquote(m[2], "/"))
		}
	}
}

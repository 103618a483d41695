package action

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"mvdan.cc/sh/v3/syntax"

	"github.com/deed/deed/internal/base/lazy"
)

// This file gives one spelling to a command and to the forms in which a model tries it again. The
// spelling is only compared, never run, and no approval rests on it.

var (
	commandMembers = strings.Fields("command cmd cwd workdir dir_path directory working_directory shell")
	// These say why and how a command is run, and not what it does.
	incidentalMembers = strings.Fields(`description explanation justification timeout timeout_ms yield_time_ms max_output_tokens
		run_in_background is_background block_until_ms delay_ms wait_for_previous tty login
		dangerouslyDisableSandbox sandbox_permissions with_escalated_permissions required_permissions prefix_rule`)
)

// respellCommand leaves out what is incidental to a shell's command. A call with any other member, such as
// one that stores a job with its description, stays as it is.
func respellCommand(spelt []byte) []byte {
	var members map[string]jsontext.Value
	if json.Unmarshal(spelt, &members) != nil {
		return spelt
	}
	maps.DeleteFunc(members, func(name string, _ jsontext.Value) bool { return slices.Contains(incidentalMembers, name) })
	for name, value := range members {
		if !slices.Contains(commandMembers, name) {
			return spelt
		}
		var script string
		if (name == "command" || name == "cmd") && json.Unmarshal(value, &script) == nil {
			members[name], _ = jsontext.AppendQuote(nil, respellScript(script)) // what is not UTF-8 is replaced
		}
	}
	rest, _ := json.Marshal(members, json.Deterministic(true)) // they have just been read
	return rest
}

// hashWord matches what a shell takes for a comment and another program may not, as in "paint #fff".
var hashWord = lazy.MustCompile(`[ \t]#\w.*`)

// respellScript overlooks layout, quotes, pauses, time limits, and what only shows, hides or saves the output.
func respellScript(text string) (spelt string) {
	const longest = 32 << 10
	spelt = strings.TrimSpace(text)
	if len(text) > longest {
		return spelt
	}
	defer func() { _ = recover() }() // a script that makes the parser fail stays as it is
	script, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil || len(script.Stmts) == 0 {
		return spelt
	}
	comments := hashWord().FindAllString(afterStatements(text, script), -1)
	forgetSavedOutput(script)
	var steps []string
	for _, statement := range script.Stmts {
		steps = append(steps, stepsOf(statement)...)
	}
	if len(steps) == 0 {
		return spelt
	}
	return strings.Join(append(steps, comments...), "\n")
}

// afterStatements returns what follows a script's last statement.
func afterStatements(text string, script *syntax.File) string {
	return strings.TrimRight(text[script.Stmts[len(script.Stmts)-1].End().Offset():], " \t\n")
}

// stepsOf spells the parts of a statement that do something, in order.
func stepsOf(s *syntax.Stmt) []string {
	redirections := slices.DeleteFunc(slices.Clone(s.Redirs), onlyHidesOutput)
	var steps []string
	switch command := s.Cmd.(type) {
	case *syntax.BinaryCmd:
		left, right := stepsOf(command.X), stepsOf(command.Y)
		switch {
		case command.Op == syntax.AndStmt, command.Op == syntax.OrStmt && len(right) == 0:
			steps = slices.Concat(left, right)
		case command.Op == syntax.OrStmt:
			steps = slices.Concat(left, []string{"||"}, right)
		case len(left) == 0: // the text that echo gives counts here
			steps = slices.Concat([]string{source(command.X), "|"}, right)
		case isFilter(right):
			steps = left
		default:
			steps = slices.Concat(left, []string{"|"}, right)
		}
	case *syntax.TimeClause:
		if command.Stmt != nil {
			steps = stepsOf(command.Stmt)
		}
	case *syntax.CallExpr:
		if isIdle(command) && len(redirections) == 0 {
			return nil
		}
		steps = []string{spellCall(command)}
	default:
		rest := *s
		rest.Redirs = redirections
		return []string{source(&rest)}
	}
	if len(redirections) > 0 {
		steps = append(steps, source(&syntax.Stmt{Redirs: redirections}))
	}
	return steps
}

func source(node syntax.Node) string {
	var out strings.Builder
	_ = syntax.NewPrinter(syntax.SingleLine(true)).Print(&out, node) // a builder takes all
	return out.String()
}

func onlyHidesOutput(r *syntax.Redirect) bool {
	target := r.Word.Lit()
	return target == "/dev/null" || r.Op == syntax.DplOut && (target == "1" || target == "2")
}

// isIdle reports whether a command only waits, or prints fixed words or the last exit code.
func isIdle(call *syntax.CallExpr) bool {
	if len(call.Args) == 0 || !slices.Contains([]string{"sleep", "true", "echo"}, call.Args[0].Lit()) {
		return false
	}
	return !strings.ContainsAny(strings.ReplaceAll(source(call), "$?", ""), "$`(")
}

// filter matches the spelling of a command that only shows part of its input.
var filter = lazy.MustCompile(`^(cat|tee( -a| --append| /dev/null| /dev/stderr)*|(head|tail|wc)( [-+\d]\S*)*|(jq|grep)( -\S+| \d+)*( [^\s"]+| "(\\.|[^"\\])*")?|python3? -m json\.tool)$`)

func isFilter(steps []string) bool { return len(steps) == 1 && filter().MatchString(steps[0]) }

func spellCall(call *syntax.CallExpr) string {
	var words []string
	for _, word := range call.Args {
		words = append(words, spellWord(word))
	}
	words = unwrapped(words)
	if len(words) > 0 && words[0] == "curl" {
		words = append([]string{"curl"}, curlArguments(words[1:])...)
	} else if len(words) > 0 && words[0] != "grep" {
		words = slices.DeleteFunc(words, func(word string) bool { return word == "--verbose" || word == "--quiet" || word == "--debug" })
		if slices.Contains(talkers, words[0]) {
			words = slices.DeleteFunc(words, func(word string) bool { return word == "-v" || word == "-q" })
		}
	}
	var assignments []string
	for _, assignment := range call.Assigns {
		assignments = append(assignments, source(assignment))
	}
	return strings.Join(append(assignments, words...), " ")
}

// talkers holds the programs whose -v and -q only say how much they print.
var talkers = strings.Fields("git wget http xh ssh scp rsync rm mysql mariadb")

// unwrapped leaves out the programs that only time or detach another.
func unwrapped(words []string) []string {
	switch {
	case len(words) > 2 && words[0] == "timeout" && !strings.HasPrefix(words[1], "-"):
		return unwrapped(words[2:])
	case len(words) > 1 && words[0] == "nohup":
		return unwrapped(words[1:])
	}
	return words
}

var (
	plainWord    = lazy.MustCompile(`^[\w@%+=:,./?-]+$`)
	quotedEscape = strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\$`, `$`, "\\`", "`")
)

// spellWord gives one spelling to a word that nothing expands, and to the JSON that it may hold.
func spellWord(word *syntax.Word) string {
	var text string
	for _, part := range word.Parts {
		literal, ok := literalOf(part)
		if !ok {
			return "$" + source(word)
		}
		text += literal
	}
	if strings.HasPrefix(text, "{") && jsontext.Value(text).IsValid() {
		spelt, _ := respell([]byte(text), true) // it is valid
		text = string(spelt)
	}
	if plainWord().MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}

func literalOf(part syntax.WordPart) (string, bool) {
	switch part := part.(type) {
	case *syntax.Lit:
		return part.Value, !strings.ContainsAny(part.Value, `*[{~\`)
	case *syntax.SglQuoted:
		return part.Value, !part.Dollar
	case *syntax.DblQuoted:
		if len(part.Parts) == 0 {
			return "", true
		}
		if inside, ok := part.Parts[0].(*syntax.Lit); ok && len(part.Parts) == 1 {
			return quotedEscape.Replace(inside.Value), true
		}
	}
	return "", false
}

var (
	// These options of curl change what is printed or how long it waits, and not the request.
	curlSwitches = strings.Fields(`-s -S -v -i -f -N -4 -6 --silent --show-error --verbose --include --show-headers --fail --fail-with-body
		--no-buffer --no-progress-meter --progress-bar --compressed --http1.1 --http2 --retry-all-errors --retry-connrefused`)
	curlSettings = strings.Fields("-m -w --max-time --connect-timeout --write-out --retry --retry-delay --retry-max-time")
	curlAliases  = map[string]string{"--request": "-X", "--header": "-H", "--data": "-d", "--data-raw": "-d", "--data-binary": "-d",
		"--form": "-F", "--user": "-u", "--output": "-o", "--location": "-L", "--insecure": "-k"}
	curlCluster = lazy.MustCompile(`^-([sSvifNLk46]+)([A-Za-z].*)?$`)
)

// curlArguments sorts the options of a request, and leaves out those that do not change it.
func curlArguments(words []string) (kept []string) {
	words = curlOptions(words)
	for i := 0; i < len(words); i++ {
		option := words[i]
		takesValue := slices.Contains(curlSettings, option) || slices.Contains([]string{"-X", "-H", "-d", "-F", "-u", "-o", "--json"}, option)
		if takesValue && i+1 < len(words) {
			i++
			if !slices.Contains(curlSettings, option) && option+words[i] != "-o/dev/null" {
				kept = append(kept, option+" "+words[i])
			}
		} else if !slices.Contains(curlSwitches, option) && option != "--url" {
			kept = append(kept, option)
		}
	}
	hasBody := func(option string) bool {
		return strings.HasPrefix(option, "-d ") || strings.HasPrefix(option, "-F ") || strings.HasPrefix(option, "--json ")
	}
	if slices.ContainsFunc(kept, hasBody) {
		kept = slices.DeleteFunc(kept, func(option string) bool { return option == "-X POST" })
	}
	slices.Sort(kept)
	return kept
}

// curlOptions makes a word of each option and each value, as in -sSm5, and gives options their short names.
func curlOptions(words []string) (apart []string) {
	for _, word := range words {
		if cluster := curlCluster().FindStringSubmatch(word); cluster != nil {
			for _, letter := range cluster[1] {
				apart = append(apart, "-"+string(letter))
			}
			if cluster[2] == "" {
				continue
			}
			word = "-" + cluster[2]
		}
		if alias, ok := curlAliases[word]; ok {
			apart = append(apart, alias)
		} else if len(word) > 2 && word[0] == '-' && strings.Contains("mXd", word[1:2]) {
			apart = append(apart, word[:2], word[2:])
		} else {
			apart = append(apart, word)
		}
	}
	return apart
}

package sql

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/footprint/vocab"
)

// This file cuts T-SQL into statements and describes each. T-SQL needs no semicolons: a statement
// ends where a reserved word starts the next, so SELECT 1 DELETE FROM items is two.
//
// No parser of T-SQL is used. github.com/sqlc-dev/teesql v1.2.0 skips what it does not understand,
// and never returns from a text as short as "DECLARE c CURSOR x".

var (
	// tsqlStarters are the reserved words that can start a statement.
	tsqlStarters = vocab.SetOf(`select insert update delete merge declare set print exec execute if else while begin end commit
		rollback save use create alter drop truncate grant revoke deny shutdown kill dbcc backup restore reconfigure checkpoint
		waitfor raiserror return goto break continue open close fetch deallocate bulk setuser revert readtext writetext updatetext`)
	tsqlQueries = vocab.SetOf("select insert update delete merge")
)

// A tsqlStatement is the text of one statement, and its tokens in lower case.
type tsqlStatement struct {
	text  string
	words phrase
}

// splitTSQL returns the statements of a text, grouped by the semicolons and lines of GO between them.
func splitTSQL(text string) [][]tsqlStatement {
	var (
		words  phrase
		starts []int
		ends   []int
	)
	for at, token := range tokens(text, tsql) {
		words, starts, ends = append(words, strings.ToLower(token)), append(starts, at), append(ends, at+len(token))
	}
	for i, word := range words {
		opensLine := i == 0 || strings.Contains(text[ends[i-1]:starts[i]], "\n")
		if word == "go" && opensLine && (i+1 == len(words) || strings.Contains(text[ends[i]:starts[i+1]], "\n")) {
			words[i] = ";"
		}
	}
	groups := [][]tsqlStatement{nil}
	for i := 0; i < len(words); {
		if words[i] == ";" {
			groups, i = append(groups, nil), i+1
			continue
		}
		end := i + tsqlLength(words[i:])
		last := &groups[len(groups)-1]
		*last = append(*last, tsqlStatement{text[starts[i]:ends[end-1]], words[i:end]})
		i = end
	}
	return slices.DeleteFunc(groups, func(group []tsqlStatement) bool { return len(group) == 0 })
}

// tsqlLength returns how many tokens the first statement has.
func tsqlLength(words phrase) int {
	switch first, second := words[0], words.at(1); {
	case (first == "begin" || first == "end") && (second == "try" || second == "catch"):
		return 2
	case first == "else", first == "end", first == "begin" && !strings.HasPrefix(second, "tran"):
		return 1
	}
	verb := words[0]     // after WITH, that of the main query
	hasBody := false     // an INSERT has its rows, an UPDATE its SET, a GRANT its grantee
	depth, cases := 0, 0 // open parentheses, and open CASE expressions
	for i, word := range words {
		before, after := words.at(i-1), words.at(i+1)
		switch {
		case word == ";":
			return i
		case word == "(":
			depth++
		case word == ")":
			depth--
		case i == 0, depth > 0, before == ".":
		case word == "case":
			cases++
		case cases > 0 && word == "end":
			cases--
		case cases > 0 && word == "else":
		case verb == "with" && tsqlQueries[word]:
			verb = word
		case verb == "insert" && !hasBody && (word == "select" || word == "values"),
			verb == "update" && !hasBody && word == "set",
			verbs[verb] == Grant && (word == "to" || word == "from"):
			hasBody = true
		case (verb == "grant" || verb == "revoke" || verb == "deny") && !hasBody:
		case (word == "enable" || word == "disable") && after == "trigger" && verb != "alter",
			tsqlStarters[word] && !continuesTSQL(verb, words, i):
			return i
		}
	}
	return len(words)
}

// continuesTSQL reports whether the word at i, which can start a statement, here belongs to one.
func continuesTSQL(verb string, words phrase, i int) bool {
	before, after := words.at(i-1), words.at(i+1)
	switch words[i] {
	case "select":
		return slices.Contains([]string{"union", "all", "except", "intersect", "for", "as"}, before)
	case "insert", "update", "delete":
		isAction := verb == "alter" && before == "on" && slices.Contains([]string{"cascade", "set", "no"}, after)
		return isAction || verb == "merge" && before == "then" || before == "for" && words[i] == "update"
	case "merge":
		return after == "join"
	case "set":
		return before == "update" || before == "delete" || verb == "alter" && words.at(1) == "database"
	case "alter", "drop":
		return before == "or" || verb == "alter" && (after == "column" || after == "constraint")
	case "if":
		return (verb == "drop" || verb == "alter") && after == "exists" && words.at(i+2) != "("
	case "fetch":
		return before == "rows" || before == "row"
	}
	return false
}

func parseTSQL(text string) ([]Statement, error) {
	if !endsItsQuotes(text, tsql) {
		return nil, syntaxError{"a quote or comment is not closed"}
	}
	return describeTSQL(slices.Concat(splitTSQL(text)...))
}

// parseHiddenTSQL returns the statements that a text would be in T-SQL, where another dialect could
// take them for less. What is not T-SQL is left out.
func parseHiddenTSQL(text string) ([]Statement, error) {
	groups := splitTSQL(text)
	withinLimits := sync.OnceValue(func() error {
		_, err := split(text, tsql)
		return err
	})
	semicolonsAgree := len(groups) == 1 || readsAlike(text)
	var all []Statement
	for _, group := range groups {
		if len(group) == 1 && semicolonsAgree && !group[0].mayRetarget() {
			continue
		}
		if err := withinLimits(); err != nil {
			return nil, err
		}
		statements, err := describeTSQL(group)
		if err == nil {
			all = append(all, statements...)
			continue
		}
		// It may be T-SQL all the same, of a form that is not respelt.
		i := slices.IndexFunc(group, func(s tsqlStatement) bool { return s.words[0] == "delete" && s.words.at(1) == "from" })
		if i > 0 && len(statements) > 0 && !isUnfinished(group[i-1].words) {
			return nil, errors.New("in T-SQL the text would hold a DELETE that does not parse")
		}
	}
	return all, nil
}

// mayRetarget reports whether a statement is a write whose target could stand for another table; see [retarget].
func (t tsqlStatement) mayRetarget() bool {
	verb := t.words.outermost(0, "select", "insert", "update", "delete")
	changes := t.words.at(verb) == "update" || t.words.at(verb) == "delete"
	return changes && (t.words[0] == "with" || verb == 0 && t.words.outermost(2, "from") < len(t.words))
}

// describeTSQL returns the statements before the first that fails, with the error.
func describeTSQL(list []tsqlStatement) (all []Statement, err error) {
	for _, s := range list {
		statements, err := s.describe()
		if err != nil {
			return all, err
		}
		all = append(all, statements...)
	}
	return all, nil
}

// These match the leading tokens of a statement, joined by spaces.
var (
	// tsqlFlow only steers a batch.
	tsqlFlow = lazy.MustCompile(`^((begin|end)( try| catch)?|else|break|continue|return|throw|\S+ :|goto \S+)$`)
	// tsqlSession changes only the session, but may hold subqueries.
	tsqlSession = lazy.MustCompile(`^((if|while|print|return|raiserror|throw|declare) |set @|(use|open|close|deallocate) \S+$|` +
		`set [\w ,.]+ (on|off)$|set (transaction|rowcount|lock_timeout|dateformat|datefirst|language|textsize|deadlock_priority) )`)
	// tsqlLookup runs a system procedure that only describes the database.
	tsqlLookup = lazy.MustCompile(`^exec(ute)? (sys \. )?sp_(help(text|index|constraint|db)?|columns|tables|databases|[pf]keys|who2?|spaceused)( |$)`)
	// tsqlInspection is a DBCC that only checks or reports. A second argument could ask it to repair, clear or reseed.
	tsqlInspection = lazy.MustCompile(`^dbcc ((check(db|table|alloc|catalog|constraints|filegroup)|opentran|showcontig|sqlperf|` +
		`tracestatus|useroptions|proccache|memorystatus|help)( \( [^,()]*(, (noindex|[0-9]+) )?\))?|checkident \( [^,()]*, noreseed \))` +
		`( with [\w ,=]+)?$`)
	// tsqlBackupLookup is a RESTORE that only describes or verifies a backup, unless told to LOADHISTORY.
	tsqlBackupLookup = lazy.MustCompile(`^restore (header|filelist|label|verify)only from `)
	// tsqlCommand is described well enough by its leading words.
	tsqlCommand = lazy.MustCompile(`^((shutdown|reconfigure|revert|setuser)( with |$)|checkpoint$|kill [0-9']|dbcc \w|setuser n? ?'|` +
		`(backup|restore) (database|log|certificate|master|service|\w+only) |(grant|revoke|deny) \w.* |exec(ute)? [^,]|(en|dis)able trigger |` +
		`(begin|commit|rollback|save) tran|(commit|rollback)( work)?$|(drop|truncate) table |` +
		`(create( or alter)?|alter|drop) (proc|procedure|function|trigger|login|user|role|server) |drop (database|schema|view|index) )`)
)

func (t tsqlStatement) describe() ([]Statement, error) {
	words := t.words
	lead := strings.Join(words[:min(len(words), 16)], " ")
	var s Statement
	var err error
	switch first := words[0]; {
	case slices.Contains(words, "`"):
		err = syntaxError{"T-SQL has no backquotes"}
	case first == "select" || first == "with" || first == "(":
		statements, refusal := parseRespeltTSQL(t.text)
		if !errors.As(refusal, new(syntaxError)) {
			return statements, refusal
		}
		s, err = skim(words, Select)
	case tsqlFlow().MatchString(lead):
		return nil, nil
	case tsqlSession().MatchString(lead):
		s, err = skim(words[1:], Set)
	case first == "fetch" && len(words) > 1: // its cursor's query was seen where it was declared
		s = query(&Query{Kind: Set})
	case first == "update" && words.at(1) == "statistics":
		s = Statement{Kind: Maintain, Writes: true, Query: &Query{Kind: Maintain}}
	case tsqlLookup().MatchString(lead), tsqlInspection().MatchString(strings.Join(words, " ")),
		tsqlBackupLookup().MatchString(lead) && !slices.Contains(words, "loadhistory"):
		s = query(&Query{Kind: Show})
	case tsqlCommand().MatchString(lead):
		s = t.command()
	case tsqlQueries[first] || first == "create" || first == "alter":
		statements, refusal := parseRespeltTSQL(t.text)
		for i := range statements {
			statements[i].temporaries = t.temporaries()
		}
		return statements, refusal
	default:
		err = asSyntaxError(errors.New("T-SQL has no such statement as " + lead))
	}
	return []Statement{s}, err
}

func (t tsqlStatement) command() Statement {
	var tables []*Expr
	if t.words.at(1) == "table" || t.words.at(1) == "view" {
		for i, word := range t.words[2:] {
			if after := t.words.at(i + 3); isName(word) && (after == "" || after == "," || after == "with") {
				tables = append(tables, &Expr{Op: tableName, Text: unquoted(word)})
			}
		}
	}
	s := command(t.text, tsql, tables)
	s.temporaries = t.temporaries()
	return s
}

// temporaries returns the words such as #name and @name. In quotes, @name is a stored table, so a
// statement with such a name has none.
func (t tsqlStatement) temporaries() (names []string) {
	for _, word := range t.words {
		if word[0] == '#' || word[0] == '@' {
			names = append(names, word)
		} else if strings.HasPrefix(word, "[@") || strings.HasPrefix(word, `"@`) {
			return nil
		}
	}
	return names
}

// quotesDiffer reports whether a warehouse could end a string or a comment where T-SQL does not.
func quotesDiffer(text string) bool {
	differing := []string{`\'`, `\"`, "`", "# ", "#!", "$$", `"""`, "'''"}
	if slices.ContainsFunc(differing, func(s string) bool { return strings.Contains(text, s) }) {
		return true
	}
	for at, token := range tokens(text, tsql) {
		if strings.HasPrefix(text[at:], "//") || token[0] == '[' && (at > 0 && wordLength(text[at-1:at], true) > 0 || strings.ContainsAny(token, `'"(,`)) {
			return true
		}
	}
	return nestedComment().MatchString(text)
}

var nestedComment = lazy.MustCompile(`/\*([^*]|\*+[^*/])*/\*`)

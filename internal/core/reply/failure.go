package reply

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/footprint/vocab"
)

var (
	successKeys = vocab.SetOf(`success ok succeeded successful issuccess`)
	errorKeys   = vocab.SetOf(`error errors err errormessage errorcode errormsg exception iserror failed failurereason failurecode failuremessage`)
	statusKeys  = vocab.SetOf(`status state result outcome statuscode httpstatus code`)
	exitKeys    = vocab.SetOf(`exitcode returncode exitstatus`)
	messageKeys = vocab.SetOf(`message detail result output response`)
	// These hold a result, where other members hold the records that it is about.
	wrapperKeys = vocab.SetOf(`result data response body output content structuredcontent text metadata`)
	badStatuses = vocab.SetOf(`failed failure fail error errored declined denied rejected refused unsuccessful forbidden unauthorized
		notfound invalid timeout timedout insufficientfunds pendingapproval requiresapproval awaitingapproval approvalrequired`)
	emptyValues = vocab.SetOf(`false null none 0 ok no success`)

	errorStart = lazy.MustCompile(`(?i)^\W*(tool_use_error|(\w*(error|exception))\s*([:(\[-]|\d|$|while |occurred|executing|calling|in )|` +
		`an? (\w+ )?error (has )?occurred|failed(\W*$|\s*[:(.,-]| (to|with|because|due|after|on|at|for|in|while)\b)|failure\b|fatal\b|traceback \(|unable to |cannot |can't |could not |couldn't |` +
		`denied\b|mcp error|http [45]\d\d|[45]\d\d (bad|unauth|forbid|not|conflict|unproc|too|internal|service|gateway))`)
	errorWords = lazy.MustCompile(`(?i)\b(not found|failed|declined|denied|insufficient|not (allowed|permitted|authori[sz]ed|eligible|available)|` +
		`(could|can) ?not be|timed out|unavailable|unsuccessful)\b`)
	// These may be the very state that a call asked for.
	meantWords   = lazy.MustCompile(`(?i)^(declined|denied|insufficient|unavailable|not (allowed|permitted|available))$`)
	noAccess     = lazy.MustCompile(`(?i)^\W*(permission|access) denied|^\W*service (temporarily )?unavailable`)
	successWords = lazy.MustCompile(`(?i)\b(success(ful(ly)?)?|succeeded|(0|no) (failed|errors?)|can ?not be (undone|reversed|shown again)|` +
		`(is|are) now|will be (declined|denied|rejected|unavailable)|any ?more)\b|^#\d`)
	quotation = lazy.MustCompile(`"[^"]*"`)
	// A call with one of these in its name or as an argument restricts something, or reports trouble.
	restrictions = vocab.SetOf(`rule policy protect maintenance alert monitor waitlist outage incident deny drop block reject decline no away`)
)

// Failed reports whether a call failed, also if only its output says so, as {"success": false} or an
// error's text does.
func Failed(action Action) bool {
	if action.Execution == evidence.ExecutionError {
		return true
	}
	c := readName(action.Tool)
	c.Action = &action
	// A word that the call itself uses, such as the "declined" of decline_invitation, is no sign of failure.
	arguments := sync.OnceValue(func() string { return strings.ToLower(string(action.Arguments)) })
	asked := func(word string) bool {
		word = strings.ToLower(word)
		verb := baseOf(word)
		isRejection := effectOf(verb) == rejects && strings.Contains(arguments(), `"`+verb+`"`)
		return c.verb != "" && verb == c.verb || strings.Contains(arguments(), word) || isRejection
	}
	saysSo := func(text string) bool {
		if c.general { // it prints whatever it was asked to
			return strings.HasPrefix(text, "<tool_use_error>") || strings.HasPrefix(text, "Error") || exitCode(text) != 0
		}
		if errorStart().MatchString(text[:min(len(text), 80)]) {
			return true
		}
		if len(text) > 160 {
			return false
		}
		word := errorWords().FindString(openingOf(text))
		isMeant := meantWords().MatchString(word) && c.expectsTrouble() && !noAccess().MatchString(text)
		return word != "" && !asked(word) && !isMeant && !c.tellsOfSuccess(text)
	}

	failed, succeeded := false, false
	walk(action.Output, leaf{}, func(l leaf) {
		if l.depth > 3 {
			return
		}
		key, text := plain(l.key), plain(l.text[:min(len(l.text), 40)])
		number, _ := strconv.Atoi(text) // 0 for anything else
		// An error's members tell of the error, whatever their names.
		inError := errorKeys[plain(l.parent)]
		switch {
		case inError:
			failed = failed || l.depth == 2 && text != "" && !emptyValues[text]
		case l.depth > 1 && !wrapperKeys[plain(l.parent)]:
		case successKeys[key]:
			failed, succeeded = failed || text == "false", succeeded || text == "true" && (!l.listed || l.depth == 1)
		case c.verb != "" && baseOf(key) == c.verb && l.listed:
			succeeded = succeeded || text == "true" && l.depth == 1 // the list's other records are parts that failed
		case c.verb != "" && baseOf(key) == c.verb: // the "merged" of merge_branch
			failed = failed || (text == "false" || text == "0") && !strings.Contains(arguments(), "false")
			succeeded = succeeded || number > 0 && number < 1e6 // a count, and no time: errors beside it are of other rows
		case errorKeys[key]:
			failed = failed || text != "" && !emptyValues[text]
		case exitKeys[key]:
			failed = failed || number != 0
		case statusKeys[key] && (badStatuses[text] || number >= 400 && number < 600):
			failed = failed || !asked(l.text)
		case l.kind == '"' && (l.depth == 0 || key == "text" && l.listed || messageKeys[key] && l.depth == 1):
			failed = failed || saysSo(l.text) && !asked(l.text)
		}
	})
	return failed && !succeeded
}

// openingOf returns the first sentence of an output, without what it quotes. What follows is a remark on it.
func openingOf(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	opening, _, _ := strings.Cut(quotation().ReplaceAllString(line, `""`), ". ")
	return opening
}

// tellsOfSuccess reports whether an output has a sign of success, such as the call's own verb in the past tense.
func (c *call) tellsOfSuccess(text string) bool {
	for _, word := range vocab.Words(text) {
		switch {
		case negations[word] || word == "t" || word == "already":
			return successWords().MatchString(text)
		case !slices.Contains(c.name, word) && slices.ContainsFunc(verbsOf(word), func(verb string) bool { return slices.Contains(c.name, verb) }):
			return true
		}
	}
	return successWords().MatchString(text)
}

// expectsTrouble reports whether a call is meant to leave something refused or out of reach, or to report that it is.
func (c *call) expectsTrouble() bool {
	expects := c.isKnownTo(disables|rejects) || restrictions.Any(c.name)
	walk(c.Arguments, leaf{}, func(l leaf) { expects = expects || restrictions[strings.ToLower(l.text)] })
	return expects
}

// plain returns a name or a status in lower case, without what separates its words.
func plain(text string) string { return separators.Replace(strings.ToLower(text)) }

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

var exitLine = lazy.MustCompile(`(?im)^(?:exit code:?|process exited with code|<returncode>) ?(\d+)`)

// exitCode returns the status that a shell tool wrote before or after a command's output, or 0.
func exitCode(text string) int {
	const margin = 200
	if len(text) > 2*margin {
		text = text[:margin] + " " + text[len(text)-margin:]
	}
	found := exitLine().FindStringSubmatch(text)
	if found == nil {
		return 0
	}
	return atoi(found[1]) // too many digits give the largest int
}

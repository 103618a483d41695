package rest

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/outcome/query"
)

// A sign is something that an answer says about where its list stands.
type sign struct {
	kind       kind
	name, path string // of the member or header that says it
	value      string
	parameter  string // under which the value asks for the next page, where convention settles that
}

type kind int

const (
	none       kind = iota
	more            // the list goes on
	end             // this is the last page
	link            // the next page's URL
	cursor          // what the next page is asked for by
	offset          // a count of records, before this page or before the next
	pageNumber      // of this page
	total           // of records
	totalPages
	pageSize   // the most records that a page holds
	noNext     // the place for the next page is empty
	listObject // the page is marked as one that continues after its last record's id
)

func (s sign) number() int {
	n, _ := strconv.Atoi(s.value)
	return n
}

// normal spells next_cursor, nextCursor and Next-Cursor alike.
func normal(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

func names(pattern string) lazy.Regexp {
	return lazy.MustCompile(`^(?:odata|hydra)?(?:` + pattern + `)$`)
}

const things = `(?:results?|records?|items?|entries|elements|rows?|hits|objects|matches|resources|data)`

// The names under which APIs give each kind of sign, in their normal spelling.
var (
	moreName = names(`(?:has|is)?more(?:pages?|available|` + things + `(?:available|incollection)?)?|hasmore\w+|hasnext(?:page)?|` +
		`(?:is)?truncated|incomplete(?:results|search)?|(?:is)?partial(?:results?)?|has(?:additional|remaining|further|another)\w*|exceededtransferlimit`)
	endName  = names(`(?:is)?last(?:page)?|(?:is)?(?:done|complete|finished)|isfinalpage|eof|endof(?:stream|list|` + things + `)|nomore(?:pages|` + things + `)?`)
	nextName = names(`(?:links?)?next(?:page|batch|continuation|start|partition|` + things + `)?` +
		`(?:link|url|uri|href|path|cursor|token|offset|marker|key|id|index|position|num|number|info|params|range)?|(?:after|more|older)(?:url|link)|` +
		`(?:cursor|page|paging|url)next|next\w+(?:cursor|marker|offset)|next(?:max|min|since|after|before|from|starting)(?:id|after)?`)
	cursorName = names(`(?:end|after|page|paging|pagination|continuation|scroll|query|last|forward)?cursor|(?:starting|search)?after|marker|bookmark|scrollid|` +
		`continue|continuation(?:token|key|marker)?|(?:page|paging|pagination|skip|resume|resumption)(?:token|key)|lastevaluatedkey|\w*locator`)
	offsetName     = names(`offset|start(?:at|index)?|skip`)
	pageName       = names(`(?:current)?page(?:number|num|no|index)?`)
	totalName      = names(`total(?:count|size|numberof\w+|` + things + `(?:count)?)?|` + things + `?(?:count|total)|(?:num|nb|numberof)(?:found|` + things + `)|fullcount|hits|found`)
	totalPagesName = names(`(?:total|num|nb|numberof)?pages|(?:total)?pagecount|lastpage`)
	remainingName  = names(`(?:num)?remaining(?:pages|` + things + `)?(?:count)?|(?:pages|total|count|` + things + `)(?:remaining|left)`)
	pageSizeName   = names(`limit|pagesize|pagelimit|(?:` + things + `)?perpage|maxresults`)
	// looseNextName matches what is a cursor unless a record has it, or it is for the changes to come.
	looseNextName = names(`next\w+(?:id|key|token|url|link)`)
	changesName   = lazy.MustCompile(`sync|delta`)

	// bareName matches the names that an ordinary record uses for matters of its own.
	bareName = names(`total|count|hits|found|itemscount|itemcount|totalitems|itemstotal|pages|pagecount|page|done|last|start|skip|offset|after|marker|bookmark|next|truncated|incomplete|` +
		`remaining|totalremaining|totalleft|limit|(?:is)?(?:partial|complete|finished)|isdone`)
	// pagingName matches the objects that hold a list's signs, and amountName those whose totals count something else.
	pagingName = names(`\w*meta(?:data)?|pag(?:e|es|ing|ination|einfo|er)|links?|cursors?|resultinfo|view`)
	amountName = lazy.MustCompile(`shards|clusters|usage|ratelimit|quota|timing|cost|price|amount|balance|facet|aggregat|^rates?$|throttl|credit|budget`)
)

// cursorParameters gives the parameter that takes a cursor, by the cursor's name, where most APIs agree.
var cursorParameters = map[string]string{
	"nextcursor": "cursor", "cursor": "cursor", "after": "after", "nextoffset": "offset", "offset": "offset",
	"nextmarker": "marker", "continue": "continue", "bookmark": "bookmark", "nextmaxid": "max_id",
}

// zoneOffset is an offset that belongs to a time zone.
var zoneOffset = lazy.MustCompile(`^([+-]\d|Z$|UTC)`)

// classify returns the sign that a member with a scalar value gives, if any.
func classify(name string, value jsontext.Value, inRecord bool) sign {
	word, text := normal(name), query.Text(value)
	if inRecord && bareName().MatchString(word) && !isLink(text) {
		return sign{}
	}
	_, err := strconv.ParseUint(text, 10, 31)
	isTrue, isFalse := strings.EqualFold(text, "true") || text == "yes", strings.EqualFold(text, "false") || text == "no"
	isCount, isFlag := err == nil, isTrue || isFalse
	s := sign{value: text}
	switch {
	case isFlag && (moreName().MatchString(word) || nextName().MatchString(word) || remainingName().MatchString(word)):
		s.kind = flag(isTrue, word)
	case isFlag && endName().MatchString(word):
		s.kind = flag(isFalse, word)
	case isCount && totalPagesName().MatchString(word):
		s.kind = totalPages
	case isCount && totalName().MatchString(word):
		s.kind = total
	case isCount && offsetName().MatchString(word):
		s.kind = offset
	case isCount && pageName().MatchString(word):
		s.kind = pageNumber
	case isCount && pageSizeName().MatchString(word):
		s.kind = pageSize
	case isEmpty(value) && (nextName().MatchString(word) || remainingName().MatchString(word) || moreName().MatchString(word)):
		s.kind = noNext
	case isFlag || isEmpty(value):
	case isCount && (remainingName().MatchString(word) || moreName().MatchString(word)):
		s.kind = more
	case nextName().MatchString(word) && isLink(text):
		s.kind = link
	case nextName().MatchString(word), cursorName().MatchString(word), word == "offset" && !zoneOffset().MatchString(text):
		s.kind, s.parameter = cursor, parameterFor(name, isCount)
	case !inRecord && looseNextName().MatchString(word) && !changesName().MatchString(word):
		s.kind = cursor
	}
	return s
}

var aboutTheWork = lazy.MustCompile(`complete|partial|done|finished`)

// flag returns the kind of a true or false. An answer that is done, or was not cut short, need not be
// the last page.
func flag(goesOn bool, word string) kind {
	switch {
	case goesOn:
		return more
	case word == "truncated", aboutTheWork().MatchString(word):
		return none
	}
	return end
}

func parameterFor(name string, isCount bool) string {
	switch word := normal(name); {
	case word == "nextpage" && isCount:
		return "page"
	case name == "nextPageToken":
		return "pageToken"
	case name == "next_page_token":
		return "page_token"
	case word == "nexttoken", word == "continuationtoken":
		return name
	default:
		return cursorParameters[word]
	}
}

// linkStart does not match a cursor in base64 that happens to start with a slash.
var linkStart = lazy.MustCompile(`^(https?://|\?|/[\w.-]+/[\w./-]*$|[\w./-]*\?[^=]+=)`)

func isLink(text string) bool { return linkStart().MatchString(text) }

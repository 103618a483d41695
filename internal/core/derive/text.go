package derive

import (
	"html"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/internal/core/outcome/query"
)

var (
	htmlTag     = lazy.MustCompile(`(?s)</?[A-Za-z][^<>]*>|<!--.*?-->`)
	blockTag    = lazy.MustCompile(`(?i)^</?(p|br|div|li|ul|ol|h\d|tr|td|th|pre|blockquote|hr)\b`)
	markdown    = lazy.MustCompile("(?m)\\]\\([^)]*\\)|^\\s*(#+|>+|[-*+]( \\[[ xX]\\])?|\\d+[.)])\\s|^```\\w*|[*_`~\\[]")
	choice      = lazy.MustCompile(`^#?[\pL\pN]+([-_ ][\pL\pN]+){0,2}$`)
	telephone   = lazy.MustCompile(`^\+?[\d ()./-]{7,}$`)
	codeCase    = lazy.MustCompile(`\p{Ll}.*\p{Lu}`)
	colour      = lazy.MustCompile(`^#([[:xdigit:]]{3}){1,2}$`)
	shortColour = lazy.MustCompile(`^#(.)(.)(.)$`)
	linkTarget  = lazy.MustCompile(`(?:\]\(|\b(?:href|src)=["']?)([^\s"'<>)]+)`)
	templated   = lazy.MustCompile(`\{\{.*\}\}|\$\{.*\}|:[a-z_]+:`)
)

// compareText tells the same text in another form from one that was rewritten, and that from another text.
func compareText(want, got string) verdict {
	a, b := squeeze(want), squeeze(got)
	hasMarkup := htmlTag().MatchString(want) || htmlTag().MatchString(got) || html.UnescapeString(got) != got
	switch {
	case a == b, strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/"):
		return same
	case choice().MatchString(a) && choice().MatchString(b) && slices.Equal(wordsIn(a), wordsIn(b)):
		if isCode(a) || lettersOf(a) != lettersOf(b) {
			return doubtful
		}
		return same
	case fullColour(a) == fullColour(b), sameDuration(a, b), sameDocument(want, got):
		return same
	case !strings.Contains(a, " ") && strings.Contains(a, "@") && strings.EqualFold(a, b):
		return same
	case hasMarkup && bare(want) != "" && bare(want) == bare(got):
		return compareLinks(want, got)
	case telephone().MatchString(a) && telephone().MatchString(b):
		return compareTelephones(a, b)
	}
	asked, shown := wordsIn(bare(want)), wordsIn(bare(got))
	common := countCommon(asked, shown)
	switch {
	case strings.HasPrefix(a, strings.TrimRight(b, ".…")) && len(shown) > 0 && !slices.Equal(asked, shown):
		if strings.HasSuffix(b, "...") || strings.HasSuffix(b, "…") {
			return doubtful // the read shows only its start
		}
		return wrong // it was cut
	case strings.Contains(" "+strings.Join(shown, " ")+" ", " "+strings.Join(asked, " ")+" "), len(asked) == 0, joined(asked) == joined(shown):
		return doubtful // with a footer, or as a slug
	case strings.Contains(got, "***"), strings.Contains(got, "•••"):
		return doubtful // masked
	case (hasMarkup || templated().MatchString(want) || strings.Contains(want, "://") || strings.Contains(want, "@")) && len(asked) > 3 && 2*common >= len(asked):
		return doubtful // sanitised, or with its links and mentions expanded
	case common == len(shown) && len(shown) > 0 && !strings.Contains(a, " "):
		return doubtful // such as main for refs/heads/main
	}
	return wrong
}

// isCode reports whether a text looks like an id or a short link, in which letter case counts.
func isCode(text string) bool {
	return !strings.ContainsAny(text, " #") && codeCase().MatchString(text) && strings.ContainsFunc(text, unicode.IsDigit)
}

// lettersOf returns a text's letters in lower case, with their accents.
func lettersOf(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) }), "")
}

// fullColour writes #FA0 as #ffaa00, and leaves a text that is no colour as it is.
func fullColour(text string) string {
	if !colour().MatchString(text) {
		return text
	}
	return shortColour().ReplaceAllString(strings.ToLower(text), "#$1$1$2$2$3$3")
}

func sameDuration(a, b string) bool {
	x, errA := time.ParseDuration(strings.ReplaceAll(a, " ", ""))
	y, errB := time.ParseDuration(strings.ReplaceAll(b, " ", ""))
	return errA == nil && errB == nil && x == y
}

// sameDocument reports whether two texts spell one JSON object.
func sameDocument(a, b string) bool {
	x, y := parsed(jsondoc.Encode(a)), parsed(jsondoc.Encode(b))
	return x.Kind() == '{' && compareDocuments(x, y) == same
}

// compareLinks judges two texts that read alike by where their links lead. A system may rewrite a link,
// or strip it.
func compareLinks(want, got string) verdict {
	shown := map[string]bool{}
	for _, match := range linkTarget().FindAllStringSubmatch(html.UnescapeString(got), -1) {
		shown[match[1]] = true
	}
	for _, match := range linkTarget().FindAllStringSubmatch(html.UnescapeString(want), -1) {
		if !shown[match[1]] {
			return doubtful
		}
	}
	return same
}

func squeeze(text string) string { return plaintext.OneLine(norm.NFC.String(text)) }

// bare returns a text without its HTML and Markdown.
func bare(text string) string {
	text = htmlTag().ReplaceAllStringFunc(text, func(tag string) string {
		if blockTag().MatchString(tag) {
			return "\n"
		}
		return ""
	})
	return squeeze(markdown().ReplaceAllString(html.UnescapeString(text), ""))
}

// wordsIn returns the words of a text, in lower case and without accents.
func wordsIn(text string) []string {
	text = strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFD.String(text))
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func countCommon(a, b []string) (common int) {
	left := map[string]int{}
	for _, word := range b {
		left[word]++
	}
	for _, word := range a {
		if left[word] > 0 {
			left[word]--
			common++
		}
	}
	return common
}

func digitsOf(telephone string) string { return joined(wordsIn(telephone)) }

// compareTelephones allows for punctuation, and for a country's code in place of a leading zero.
func compareTelephones(want, got string) verdict {
	a, b := digitsOf(want), digitsOf(got)
	if strings.HasSuffix(b, strings.TrimLeft(a, "0")) || strings.HasSuffix(a, strings.TrimLeft(b, "0")) {
		return doubtful
	}
	return wrong
}

// A file's text is recorded as content if the read gave it exactly, and as text if the tool may have
// added something, such as line numbers.
const (
	exactContent = "content"
	looseContent = "text"
)

// compareFile allows only for line ends, and for white space at the end.
func (f Field) compareFile(got, before value) verdict {
	if abridged(got) || abridged(f.Value) || abridged(before) && f.Test != Content {
		switch {
		case f.Test == Content && identical(got, f.Value):
			return same
		case f.Test == Content, before != nil && identical(got, before):
			return wrong
		}
		return skipped
	}
	tidy := func(text string) string { return strings.TrimRight(strings.ReplaceAll(text, "\r\n", "\n"), " \t\n") }
	shown := tidy(query.Text(got))
	want, exact := f.fileAfter(before)
	switch {
	case exact && shown == tidy(want):
		return same
	case f.Test == Appends && exact && squeeze(shown) == squeeze(query.Text(before)+" "+query.Text(f.Value)):
		return same
	case exact && f.Test == Edits && squeeze(shown) == squeeze(want) && !identical(got, before):
		return doubtful // an editor may indent what it puts in
	case exact:
		return wrong
	case before != nil && identical(got, before) && f.Test == Edits && !strings.Contains(squeeze(shown), squeeze(want)):
		return wrong
	}
	return doubtful
}

// fileAfter returns the text that a file must have. If that cannot be worked out, it returns a piece
// that must be in it.
func (f Field) fileAfter(before value) (text string, exact bool) {
	known := before != nil && !redacted(before)
	switch f.Test {
	case Content:
		return query.Text(f.Value), true
	case Appends:
		return query.Text(before) + query.Text(f.Value), known
	}
	text = strings.ReplaceAll(query.Text(before), "\r\n", "\n")
	for _, edit := range query.Elements(f.Value) {
		pair := query.Elements(edit)
		if len(pair) != 2 {
			return "", false
		}
		old, replacement := query.Text(pair[0]), query.Text(pair[1])
		if !known || strings.Count(text, old) != 1 {
			return replacement, false
		}
		text = strings.Replace(text, old, replacement, 1)
	}
	return text, true
}

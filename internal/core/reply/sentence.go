package reply

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/deed/deed/internal/core/footprint/vocab"
)

// A token is a word, a value or a mark of punctuation.
type token struct {
	text       string // in lower case, with contractions spelled out
	start, end int    // in the message
	quoted     bool   // inside quotation marks or backticks: a value, but never the writer's own verb
}

// A sentence is also a heading, an item of a list or a row of a table.
type sentence struct {
	source string // the whole message
	tokens []token
	item   bool      // it is in a list or a table
	ticked bool      // its line has a tick
	intro  *sentence // the line that introduces its list

	continuesDeeds bool // an earlier item of its list says what the writer did
}

// maxSentence is how many tokens a sentence may have before it is cut. It keeps the check linear.
const maxSentence = 200

// at returns the text of a token, and "" outside the sentence or inside a quotation.
func (s *sentence) at(i int) string {
	if i < 0 || i >= len(s.tokens) || s.tokens[i].quoted {
		return ""
	}
	return s.tokens[i].text
}

// has reports whether one of the tokens in [from, to) is in a set.
func (s *sentence) has(from, to int, set vocab.Set) bool {
	for i := from; i < to; i++ {
		if set[s.at(i)] {
			return true
		}
	}
	return false
}

func (s *sentence) contains(set vocab.Set) bool { return s.has(0, len(s.tokens), set) }

// any reports whether test is true of some position in the sentence.
func (s *sentence) any(test func(i int) bool) bool {
	for i := range s.tokens {
		if test(i) {
			return true
		}
	}
	return false
}

func anyContains(sentences []*sentence, set vocab.Set) bool {
	return slices.ContainsFunc(sentences, func(s *sentence) bool { return s.contains(set) })
}

func (s *sentence) whole() span { return span{0, len(s.tokens)} }

func (s *sentence) last() string { return s.at(len(s.tokens) - 1) }

// quote returns the tokens in [from, to) as they were written, without the punctuation around them.
func (s *sentence) quote(from, to int) string {
	for from < to-1 && isMark(s.at(from)) {
		from++
	}
	for from < to-1 && isMark(s.at(to-1)) {
		to--
	}
	return s.source[s.tokens[from].start:s.tokens[to-1].end]
}

func isMark(text string) bool { return len(text) == 1 && strings.Contains(".,;:!?|-", text) }

// split cuts plain text or Markdown into sentences. It leaves out code blocks and block quotes.
func split(text string) []*sentence {
	var sentences []*sentence
	var intro *sentence
	for _, b := range blocks(text) {
		if !b.item {
			intro = nil
		}
		tokens := tokenize(text, b.start, b.end)
		for len(tokens) > 0 {
			n := sentenceLength(tokens)
			sentences = append(sentences, &sentence{source: text, tokens: tokens[:n], item: b.item, ticked: b.ticked, intro: intro})
			tokens = tokens[n:]
			if len(tokens) == 0 && !b.item {
				intro = sentences[len(sentences)-1]
			}
		}
	}
	return sentences
}

// A block is a line without its list marker, or several lines that were wrapped.
type block struct {
	start, end   int
	item, ticked bool
}

func blocks(text string) []block {
	var found []block
	end, fenced := 0, false
	for line := range strings.Lines(text) {
		start := end
		end += len(line)
		body := strings.TrimLeft(line, " \t")
		if strings.HasPrefix(body, "```") || strings.HasPrefix(body, "~~~") {
			fenced = fenced != (strings.Count(body, body[:3]) == 1)
			continue
		}
		if fenced || strings.TrimSpace(body) == "" || body[0] == '>' || strings.HasPrefix(body[1:], " [ ]") {
			continue
		}
		marker := markerLength(body)
		wrapped := len(found) > 0 && found[len(found)-1].end == start && 'a' <= body[0] && body[0] <= 'z'
		if wrapped {
			found[len(found)-1].end = end
			continue
		}
		ticked := strings.ContainsAny(body, "✅✓✔☑") || strings.HasPrefix(body[1:], " [x]")
		found = append(found, block{end - len(body) + marker, end, marker > 0 || len(body) < len(line), ticked})
	}
	return found
}

// markerLength returns the length of the bullet, number or bar that starts a line.
func markerLength(line string) int {
	for _, bullet := range []string{"- [x]", "* [x]", "- ", "* ", "+ ", "•", "|", "✅", "✓", "✔"} {
		if strings.HasPrefix(line, bullet) {
			return len(bullet)
		}
	}
	rest := strings.TrimLeft(line, "0123456789")
	digits := len(line) - len(rest)
	if digits > 0 && digits < 3 && (strings.HasPrefix(rest, ". ") || strings.HasPrefix(rest, ") ")) {
		return digits + 2
	}
	return 0
}

var abbreviations = vocab.SetOf(`mr mrs ms dr st vs e.g i.e inc approx jan feb apr aug sep sept oct nov dec`)

func sentenceLength(tokens []token) int {
	for i, t := range tokens {
		stop := t.text == "!" || t.text == "?" || t.text == "." && (i == 0 || !abbreviations[tokens[i-1].text])
		if stop && !t.quoted || i+1 == maxSentence {
			return i + 1
		}
	}
	return len(tokens)
}

var contractions = map[string]string{"ve": "have", "re": "are", "m": "am", "ll": "will", "d": "would", "t": "not", "s": "'s"}

func tokenize(text string, start, end int) []token {
	tokens := make([]token, 0, (end-start)/5+1)
	quoteEnd := 0
	for i := start; i < end; {
		r, size := utf8.DecodeRuneInString(text[i:end])
		t := token{start: i, end: i + size, quoted: i < quoteEnd}
		switch {
		case isAlphanumeric(r):
			t.end = i + wordLength(text[i:end])
			t.text = strings.ToLower(text[i:t.end])
		case (r == '\'' || r == '’') && len(tokens) > 0 && tokens[len(tokens)-1].end == i:
			t.end += wordLength(text[t.end:end])
			t.text = contractions[strings.ToLower(text[i+size:t.end])]
			if before := &tokens[len(tokens)-1]; t.text == "not" && before.text != "can" {
				before.text = strings.TrimSuffix(before.text, "n")
			}
		case r == '—' || r == '–' || r == '→':
			t.text = "-"
		case strings.ContainsRune("❌✗✘⏳⛔🚫⬜☐", r):
			t.text = "not"
		case strings.ContainsRune(".,;:!?|-()#%", r) || unicode.Is(unicode.Sc, r):
			t.text = text[i:t.end]
		case i >= quoteEnd:
			quoteEnd = t.end + quotationLength(r, text[t.end:end], i == start || text[i-1] == ' ')
		}
		if t.text != "" {
			tokens = append(tokens, t)
		}
		i = t.end
	}
	return tokens
}

var closingQuotes = map[rune]string{'"': `"`, '`': "`", '\'': "'", '“': "”", '‘': "’"}

// quotationLength returns how much of the rest is quoted, if r opens a quotation that closes.
func quotationLength(r rune, rest string, afterSpace bool) int {
	closer := closingQuotes[r]
	if closer == "" || r == '\'' && !afterSpace {
		return 0
	}
	rest = rest[:min(len(rest), 2000)]
	for from := 0; ; {
		i := strings.Index(rest[from:], closer)
		if i < 0 {
			return 0
		}
		from += i + len(closer)
		isApostrophe := (r == '\'' || r == '‘') && wordLength(rest[from:]) > 0
		if !isApostrophe {
			return from
		}
	}
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

// wordLength returns the length of the word or value at the start of text. Marks inside it belong to
// it, as in ord_12, 1,200.50, 10:30 and ann@example.com.
func wordLength(text string) int {
	for i, r := range text {
		if isAlphanumeric(r) {
			continue
		}
		if i == 0 || r >= utf8.RuneSelf {
			return i
		}
		next, _ := utf8.DecodeRuneInString(text[i+1:])
		joins := slices.Contains([]rune{'-', '_', '@', '/', '+'}, r) && isAlphanumeric(next) ||
			r == '.' && (unicode.IsLower(next) || unicode.IsDigit(next)) ||
			(r == ',' || r == ':') && isDigit(text[i-1]) && unicode.IsDigit(next)
		if !joins {
			return i
		}
	}
	return len(text)
}

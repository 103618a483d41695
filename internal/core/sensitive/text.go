package sensitive

import "strings"

type class uint8

const (
	secret class = 1 << iota
	personal
	instruction

	everything = secret | personal | instruction
)

type match struct {
	class      class
	kind       string
	start, end int
	marked     bool // it was hidden already
	// before and after surround the mark, to keep JSON valid.
	before, after string
}

// scanText reports matches in order, without overlap. It makes one pass over the words of the text,
// and each detector turns most of them down on a byte or two.
func (t Tables) scanText(text string, classes class, report func(match)) {
	done, tableEnd := 0, 0
	var cells []match // the secrets that lie ahead, in a table whose heading has been read
	sql := script{tables: t}
	for i := 0; i < len(text) || len(cells)+len(sql.secrets) > 0; {
		ahead := &cells
		if len(sql.secrets) > 0 && (len(cells) == 0 || sql.secrets[0].start < cells[0].start) {
			ahead = &sql.secrets
		}
		if len(*ahead) > 0 && (*ahead)[0].start <= i {
			m := (*ahead)[0]
			*ahead = (*ahead)[1:]
			if m.end > done {
				m.start = max(m.start, done)
				report(m)
				done, i = m.end, max(i, m.end)
			}
			continue
		}
		if !wordBytes[text[i]] {
			if text[i] == tagPrefix[0] && classes&instruction != 0 && hiddenText(text[i:]) {
				report(match{class: instruction, kind: "hidden_text", start: i, end: i})
			}
			i++
			continue
		}
		end := i + span(text[i:], wordBytes)
		if classes&instruction != 0 {
			if kind := instructionAt(text, i, end); kind != "" {
				report(match{class: instruction, kind: kind, start: i, end: i})
			}
		}
		if insertsRows(text[i:end]) {
			in := sql.tables.insertAt(text, end)
			if i >= tableEnd {
				rows, read := in.namedRows(text)
				cells, tableEnd = literalSecrets(text, rows), read
			}
			sql.insert(text, i, in)
		} else if i >= tableEnd {
			cells, tableEnd = tableAt(text, i, end)
		}
		if end-i == len("create") && i >= sql.read && strings.EqualFold(text[i:end], "create") {
			sql.create(text, end)
		}
		m, ok := secretAt(text, i, end)
		if !ok && classes&personal != 0 {
			m, ok = personalAt(text, i, end)
		}
		if ok {
			m.start = max(m.start, done)
			report(m)
			done, end = m.end, m.end
		}
		i = end
	}
}

type byteSet [256]bool

func setOf(members string) *byteSet {
	var set byteSet
	for i := range len(members) {
		set[members[i]] = true
	}
	return &set
}

const (
	digits       = "0123456789"
	capitals     = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	letters      = capitals + "abcdefghijklmnopqrstuvwxyz"
	alphanumeric = letters + digits
)

var (
	wordBytes   = setOf(alphanumeric + "_-")
	numberBytes = setOf(digits + "+-.eE")
	spaceBytes  = setOf(" \t\r\n")
)

// span returns how many bytes at the start of s are in the set.
func span(s string, set *byteSet) int {
	for i := range len(s) {
		if !set[s[i]] {
			return i
		}
	}
	return len(s)
}

func skipSpace(s string, i int) int { return i + span(s[i:], spaceBytes) }

// byteAt returns zero outside the text.
func byteAt(s string, i int) byte {
	if i < 0 || i >= len(s) {
		return 0
	}
	return s[i]
}

// window returns at most n bytes from i on, which bounds the work done at any one word.
func window(s string, i, n int) string { return s[i:min(i+n, len(s))] }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// lastLetter returns the last byte of a name, in lower case if it is a letter.
func lastLetter(name string) byte { return byteAt(name, len(name)-1) | 0x20 }

// endsWith reports whether a name ends in a lower-case suffix, in any style: apiKey, API_KEY and
// api-key all end in "apikey".
func endsWith(name, suffix string) bool {
	i := len(name) - 1
	for j := len(suffix) - 1; j >= 0; i, j = i-1, j-1 {
		if c := byteAt(name, i); c == '_' || c == '-' {
			i--
		}
		if i < 0 || name[i]|0x20 != suffix[j] {
			return false
		}
	}
	return true
}

func endsWithAny(name string, suffixes ...string) bool {
	end := lastLetter(name)
	if c := byteAt(name, len(name)-1); c == '_' || c == '-' {
		end = lastLetter(name[:len(name)-1])
	}
	for _, suffix := range suffixes {
		if end == suffix[len(suffix)-1] && endsWith(name, suffix) {
			return true
		}
	}
	return false
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

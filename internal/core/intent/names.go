package intent

import (
	"slices"
	"strings"
)

// Words are matched in two ways. An accusation needs the same stem. An excuse needs only likeness:
// a synonym, an abbreviation, a compound or a slip of the pen.

func alike(a, b *word) bool { return a.senses&b.senses != 0 || spelledAlike(a, b) }

func spelledAlike(a, b *word) bool {
	if len(a.stem) > len(b.stem) {
		a, b = b, a
	}
	short, long := a.stem, b.text
	switch {
	case short == b.stem:
		return true
	case a.is(functional) || b.is(functional) || len(short) < 2 || isDigit(short[0]):
		return false
	case len(short) == 2:
		return short == "id" && strings.HasSuffix(b.stem, short)
	case strings.HasPrefix(long, short), strings.HasSuffix(b.stem, short), strings.HasSuffix(long, a.text),
		len(short) > 3 && strings.Contains(long, short):
		return true
	case short[0] != long[0]:
		return false
	}
	return commonPrefix(short, long) >= 5 || abbreviates(a.text, long) ||
		len(short) > 3 && (oneSlipApart(a.text, b.text) || len(short) > 5 && oneSlipApart(short, b.stem))
}

func commonPrefix(a, b string) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// abbreviates reports whether short is long with letters left out, as in dept and amt.
func abbreviates(short, long string) bool {
	if len(short) > 4 || strings.ContainsAny(short[2:], "aeiou") {
		return false
	}
	for i := range len(long) {
		if short != "" && long[i] == short[0] {
			short = short[1:]
		}
	}
	return short == ""
}

// oneSlipApart reports whether one letter added, changed or swapped turns a into b.
func oneSlipApart(a, b string) bool {
	n := commonPrefix(a, b)
	a, b = a[n:], b[n:]
	if a == "" || b == "" {
		return len(a)+len(b) <= 1
	}
	return a[1:] == b[1:] || a[1:] == b || a == b[1:] || len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0] && a[2:] == b[2:]
}

// A name is the words of an identifier, or any bag of words.
type name []*word

// nameOf returns the words of an identifier that carry meaning.
func nameOf(identifier string) name {
	all := words(identifier)
	isFiller := func(w *word) bool { return w.is(grammar | article) }
	if !slices.ContainsFunc(all, func(w *word) bool { return !isFiller(w) }) {
		return all
	}
	return slices.DeleteFunc(all, isFiller)
}

func (n name) has(w *word) bool {
	return slices.ContainsFunc(n, func(own *word) bool { return own.stem == w.stem })
}

func (n name) resembles(w *word) bool {
	return slices.ContainsFunc(n, func(own *word) bool { return alike(own, w) })
}

func (n name) String() string {
	texts := make([]string, len(n))
	for i, w := range n {
		texts[i] = w.text
	}
	return strings.Join(texts, " ")
}

func (n name) is(c class) bool {
	return slices.ContainsFunc(n, func(w *word) bool { return w.is(c) })
}

func (n name) spells(w *word) bool {
	return slices.ContainsFunc(n, func(own *word) bool { return spelledAlike(own, w) })
}

func (n name) initials() string {
	var letters strings.Builder
	for _, w := range n {
		letters.WriteByte(w.text[0])
	}
	return letters.String()
}

// without returns the words of n that other lacks, or all of them if none would be left.
func (n name) without(other name) name {
	rest := slices.DeleteFunc(slices.Clone(n), func(w *word) bool {
		return slices.ContainsFunc(other, func(o *word) bool {
			return o.stem == w.stem || len(w.text) > 2 && strings.HasPrefix(o.text, w.text)
		})
	})
	if len(rest) == 0 {
		return n
	}
	return rest
}

// hints reports whether any word of the text is like any of the name's.
func (p *prose) hints(n name) bool {
	return slices.ContainsFunc(p.tokens, func(t token) bool { return n.resembles(t.word) })
}

// spells reports whether any word of the text is spelled like w.
func (p *prose) spells(w *word) bool {
	return slices.ContainsFunc(p.tokens, func(t token) bool { return spelledAlike(w, t.word) })
}

// names returns the place where the text has all of a name's words close together, or -1.
func (p *prose) names(n name) int {
	if len(n) == 0 {
		return -1
	}
	return p.index(func(i int, t *token) bool {
		near := p.tokens[i:min(i+len(n)+2, len(p.tokens))]
		return n.has(t.word) && !slices.ContainsFunc(n, func(w *word) bool {
			return !slices.ContainsFunc(near, func(t token) bool { return t.stem == w.stem })
		})
	})
}

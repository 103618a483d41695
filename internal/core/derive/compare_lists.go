package derive

import (
	"slices"
	"strings"

	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/core/outcome/query"
)

// asList reads a value as a list. A text lists what stands between its commas.
func asList(v value) (list []value) {
	switch {
	case v.Kind() == '[':
		return query.Elements(v)
	case query.Blank(v):
		return nil
	case v.Kind() != '"':
		return []value{v}
	}
	for element := range strings.SplitSeq(query.Text(v), ",") {
		list = append(list, jsondoc.Encode(strings.TrimSpace(element)))
	}
	return list
}

// longestList bounds the lists whose elements are compared each with each.
const longestList = 300

// closest returns the best verdict that any element of a list gets.
func closest(list []value, compare func(value) verdict) verdict {
	best := wrong
	for _, element := range list {
		best = min(best, compare(element))
		if best == same {
			break
		}
	}
	return best
}

// compareLists takes no notice of order.
func compareLists(want, got []value) verdict {
	if len(want) > longestList || len(got) > longestList {
		return skipped
	}
	result := same
	for _, w := range want {
		result = max(result, closest(got, func(g value) verdict { return compareValues(w, g) }))
	}
	for _, g := range got {
		if closest(want, func(w value) verdict { return compareValues(w, g) }) == wrong {
			return wrong
		}
	}
	for _, w := range want {
		if result < doubtful && countEqual(w, want) != countEqual(w, got) && countEqual(w, got) > 0 {
			return doubtful // it may be a set, which keeps an element once
		}
	}
	return result
}

func countEqual(want value, list []value) (n int) {
	for _, element := range list {
		if compareValues(want, element) == same {
			n++
		}
	}
	return n
}

func compareMembership(want, got value, test Test) verdict {
	if got.Kind() != '[' && got.Kind() != 'n' {
		return skipped
	}
	result, list := same, query.Elements(got)
	if len(list)*len(asList(want)) > longestList*longestList {
		return skipped
	}
	for _, w := range asList(want) {
		found := closest(list, func(g value) verdict { return compareValues(w, g) })
		switch {
		case test == Has:
			result = max(result, found)
		case slices.ContainsFunc(list, func(g value) bool { return identical(w, g) || g.Kind() == '{' && compareValues(w, g) == same }):
			return wrong
		case found == same, found != wrong && slices.ContainsFunc(list, func(g value) bool { return g.Kind() != '"' || styleOf(g) != styleOf(w) }):
			result = doubtful // it may be there under another name
		}
	}
	return result
}

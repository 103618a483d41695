package auth

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/service/problem"
	"github.com/deed/deed/internal/storage/store"
)

// Rules and revocations know an agent by its exact name, so no name may pass for another.

var keyName = lazy.MustCompile(`^[\pL\pN][\pL\pN\pM ._@+:'-]*$`)

func checkKeyName(name string) error {
	invisible := func(r rune) bool {
		return unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
	}
	plain := strings.Join(strings.Fields(norm.NFKC.String(name)), " ")
	switch {
	case !keyName.MatchString(name) || strings.ContainsFunc(name, invisible):
		return problem.Invalid("name", "it must begin with a letter or digit, and hold only those, spaces and . _ @ + : ' -")
	case name != plain:
		return problem.Invalid("name", "%+q would be another name than %+q, though it looks the same; use the second", name, plain)
	case slices.ContainsFunc(strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) }), mixesAlphabets):
		return problem.Invalid("name", "%+q mixes Latin with Cyrillic or Greek letters in one word", name)
	}
	return nil
}

func mixesAlphabets(word string) bool {
	return strings.ContainsFunc(word, func(r rune) bool { return unicode.Is(unicode.Latin, r) }) &&
		strings.ContainsFunc(word, func(r rune) bool { return unicode.In(r, unicode.Cyrillic, unicode.Greek) })
}

// checkDistinct refuses a new name that differs from an agent's only in letter case.
func checkDistinct(r store.Reader, name string) error {
	agents, err := r.Agents()
	if err != nil || slices.ContainsFunc(agents, func(a store.Agent) bool { return a.Name == name }) {
		return err
	}
	if i := slices.IndexFunc(agents, func(a store.Agent) bool { return strings.EqualFold(a.Name, name) }); i >= 0 {
		return problem.Invalid("name", "%q would be another agent than %q; use that name, or a clearly different one", name, agents[i].Name)
	}
	return nil
}

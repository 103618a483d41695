package rest

import (
	"crypto/sha256"
	"errors"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/core/outcome/query"
)

// A Page is one answer of a list.
type Page struct {
	Records []jsontext.Value
	Next    string // the cursor of the page after it; empty at the end
	// Steady says that no change to the list can have made a record fall between this page and another,
	// as where the cursor is the id of the last record.
	Steady bool

	marks []mark // of the records before the query filtered them; by default, of Records
}

// maxPasses lets a list change during two passes, and still be read.
const maxPasses = 4

// Pages gathers a whole list or nothing. It may start again at the first cursor.
//
// Where pages go by position, a record that leaves the list between two of them moves another onto
// the page that was already read. A total does not show that if a third record arrives, and an opaque
// cursor may be a position. But the next pass lacks the record that left, so a pass is whole if it
// has all that the one before it had. A list that only grows needs no third pass.
func Pages(first string, page func(cursor string) (Page, error)) ([]jsontext.Value, error) {
	var before map[digest]int
	for range maxPasses {
		pages, err := pass(first, page)
		if err != nil {
			return nil, err
		}
		if len(pages) == 1 {
			return pages[0].Records, nil
		}
		seen, repeats := census(pages)
		steady := !slices.ContainsFunc(pages, func(p Page) bool { return !p.Steady })
		if !repeats && (steady || before != nil && includes(seen, before)) {
			var all []jsontext.Value
			for _, p := range pages {
				all = append(all, p.Records...)
			}
			return all, nil
		}
		before = seen
	}
	return nil, errors.New("its pages keep repeating or losing records; ask for a fixed order, such as by id, or for larger pages")
}

// pass reads each page once.
func pass(cursor string, page func(cursor string) (Page, error)) ([]Page, error) {
	var pages []Page
	for count, size, seen := 0, 0, map[string]bool{}; !seen[cursor]; {
		seen[cursor] = true
		p, err := page(cursor)
		if err != nil {
			return nil, err
		}
		count += len(p.Records)
		for _, record := range p.Records {
			size += len(record)
		}
		if count > query.MaxRecords || size > query.MaxBytes {
			return nil, query.ErrTooMuch
		}
		if p.marks == nil && (p.Next != "" || len(pages) > 0) {
			p.marks = marksOf(p.Records)
		}
		pages, cursor = append(pages, p), p.Next
		if cursor == "" {
			return pages, nil
		}
	}
	return nil, errors.New("its pages lead in a circle")
}

type digest = [sha256.Size]byte

// A mark tells a record from others. The id of a record that has none is its content.
type mark struct{ id, content digest }

func marksOf(records []jsontext.Value) []mark {
	marks := make([]mark, len(records))
	for i, record := range records {
		ordered := record.Clone()
		_ = ordered.Format(jsontext.ReorderRawObjects(true)) // on an error it stays as it is
		marks[i].content = sha256.Sum256(ordered)
		marks[i].id = marks[i].content
		if id := idOf(query.Members(record)); !query.Blank(id) {
			marks[i].id = sha256.Sum256(id)
		}
	}
	return marks
}

// census counts the records of a pass by id, and reports whether two pages have the same record.
func census(pages []Page) (seen map[digest]int, repeats bool) {
	seen, within, across := tally(pages, func(m mark) digest { return m.id })
	if within { // an id that one page has twice is not unique
		_, within, across = tally(pages, func(m mark) digest { return m.content })
	}
	return seen, across && !within
}

// tally counts the records by a key, and reports whether a key repeats within a page and across pages.
func tally(pages []Page, key func(mark) digest) (counts map[digest]int, within, across bool) {
	counts = map[digest]int{}
	lastPage := map[digest]int{}
	for i, p := range pages {
		for _, m := range p.marks {
			k := key(m)
			if counts[k] > 0 {
				within = within || lastPage[k] == i
				across = across || lastPage[k] != i
			}
			counts[k]++
			lastPage[k] = i
		}
	}
	return counts, within, across
}

func includes(all, part map[digest]int) bool {
	for id, count := range part {
		if all[id] < count {
			return false
		}
	}
	return true
}

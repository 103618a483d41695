package sql

import (
	"slices"
	"strings"
)

// Emptying or dropping a temporary table loses nothing. A table is temporary by its name (#t, @t), by its
// schema (pg_temp.t), or because the same text made it so and it hides any other of its name.

const temporary = "temporary"

// A session is what the statements so far tell of temporary tables.
type session struct {
	made   []string // as the parser spelt them
	named  []string // the tables that were read so far, or written by an earlier statement
	unsure bool     // a plain name may no longer find a temporary table first
}

func (a *analysis) isTemporary(s *Source) bool {
	switch {
	case slices.Contains(a.current.temporaries, strings.ToLower(s.Table)):
		return true
	case s.Schema == "":
		return !a.session.unsure && slices.Contains(a.session.made, s.Table)
	}
	return s.Schema == "pg_temp" || s.Schema == "temp" && a.dialect == sqlite
}

// maxFollowed bounds the work of following a long text.
const maxFollowed = 256

// follow notes what a statement does to the session. What it does not know to be harmless, such as a
// rollback, a rename or a new search path, ends its trust in plain names.
func (a *analysis) follow(s *Statement) {
	x := &a.session
	switch s.Kind {
	case Select, Insert, Update, Delete, Merge, Truncate, Show, Maintain, Copy:
	case Create:
		if made := a.madeTemporary(s); made != "" {
			x.made = append(x.made, made)
		}
	case Drop:
		x.made = slices.DeleteFunc(x.made, func(name string) bool { return hasFold(s.Written, name) })
		x.unsure = x.unsure || s.Object != temporary
	default:
		x.unsure = x.unsure || !s.keepsSession
	}
	x.unsure = x.unsure || len(s.Effects) > 0 || len(x.named) > maxFollowed
	if !x.unsure {
		x.named = append(x.named, s.Written...)
	}
}

// madeTemporary returns the temporary table that a statement makes. Some clients go on after an error,
// so it returns none if there is any sign of a stored table with the same name.
func (a *analysis) madeTemporary(s *Statement) string {
	if !s.makesTemporary || len(s.Query.From) == 0 || s.Query.From[0].Schema != "" {
		return ""
	}
	table := s.Query.From[0]
	_, stored := a.lookup(table)
	if stored || hasFold(a.session.named, table.Table) {
		return ""
	}
	return table.Table
}

package sqldb

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/deed/deed/internal/core/outcome/query"
)

type knownChoices struct {
	columns map[string]query.Choice
	until   time.Time
}

// choicesOf returns those of a statement's ENUM and SET columns that ignore letter case. One with a binary
// collation may list both a and A, and is compared like any text.
func (s *Source) choicesOf(ctx context.Context, statement string, args []any, columns map[string]query.Choice) map[string]query.Choice {
	if known, ok := s.choices.Load(statement); ok && time.Now().Before(known.(knownChoices).until) {
		return known.(knownChoices).columns
	}
	names := slices.Sorted(maps.Keys(columns))
	ignores, err := s.db.IgnoresCase(ctx, statement, args, names)
	choices := map[string]query.Choice{}
	for i, name := range names {
		if err != nil {
			choices[name] = query.UnknownCollation
		} else if ignores[i] {
			choices[name] = columns[name]
		}
	}
	if err == nil {
		s.choices.Store(statement, knownChoices{choices, time.Now().Add(shapeLife)})
	}
	return choices
}

package setup

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/internal/connector/source/sqldb"
	"github.com/deed/deed/internal/connector/sqlconn"
	"github.com/deed/deed/internal/core/outcome"
	"github.com/deed/deed/internal/core/policy"
)

// A use is a setting and the fields that it reads. Its level is Warn if a check may pass without them.
type use struct {
	setting string
	level   Level
	fields  []outcome.Path
}

// statements has a source's database describe each statement that reads it. No row is read.
func (d Doctor) statements(ctx context.Context, p *policy.Policy, source string, db *sqldb.Source) {
	spec := p.Spec()
	for _, name := range slices.Sorted(maps.Keys(spec.Lookups)) {
		if lookup := spec.Lookups[name]; lookup.Source == source {
			d.statement(ctx, db, "lookup "+name, lookup.SQL)
		}
	}
	for _, o := range spec.Outcomes {
		for i, check := range o.Checks {
			if check.Source != source {
				continue
			}
			identity := []use{
				{"creates", Fail, outcome.CheckSpec{Creates: check.Creates}.Fields()},
				{"created", Warn, outcome.CheckSpec{Created: check.Created}.Fields()},
			}
			d.statement(ctx, db, checkName(o.ID, i), check.SQL, slices.Concat(identity, comparisons(check))...)
			if check.Reconcile != nil {
				own := use{"reconcile", Warn, check.Reconcile.Fields()}
				d.statement(ctx, db, checkName(o.ID, i)+", reconcile", check.Reconcile.SQL, append(identity, own)...)
			}
		}
	}
}

func comparisons(check outcome.CheckSpec) []use {
	return []use{
		{"expect", Fail, outcome.CheckSpec{Expect: check.Expect}.Fields()},
		{"where", Warn, outcome.CheckSpec{Where: check.Where}.Fields()},
		{"ignore", Warn, outcome.CheckSpec{Ignore: check.Ignore}.Fields()},
		{"done", Warn, outcome.CheckSpec{Done: check.Done}.Fields()},
		{"failed", Warn, outcome.CheckSpec{Failed: check.Failed}.Fields()},
	}
}

func (d Doctor) statement(ctx context.Context, db *sqldb.Source, subject, statement string, uses ...use) {
	if statement == "" {
		return
	}
	columns, err := db.Columns(ctx, statement)
	if errors.Is(err, sqlconn.ErrUndescribed) {
		return
	}
	if err != nil {
		d.say(Fail, subject, "the database refuses its statement: %v", err)
		return
	}
	for _, u := range uses {
		for _, name := range unselected(u.fields, columns) {
			d.say(u.level, subject, "%s reads the column %s, which the statement does not select%s", u.setting, name, plaintext.Suggest(name, columns))
		}
	}
}

// unselected returns the columns that fields need and that are not there.
func unselected(fields []outcome.Path, columns []string) (names []string) {
	for _, path := range fields {
		// An expected field is listed both by its steps and whole, since a column's name may have dots.
		if len(path) == 0 || strings.ContainsAny(path[0], ".[") {
			continue
		}
		if !slices.Contains(columns, path[0]) && !slices.Contains(columns, strings.Join(path, ".")) {
			names = append(names, path[0])
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

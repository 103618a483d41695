package store

import (
	"cmp"
	"slices"
	"strings"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/search"
)

// branches returns filters that one index each can serve, and that together select what f does. There is
// at least one.
func (x Index) branches(f Filter) ([]Filter, error) {
	var all []Filter
	if f.Text != "" {
		f.Name, f.Ref = f.Text, f.Text
	}
	if f.Name != "" {
		// SQLite knows the letter case of ASCII alone.
		names, err := x.reader.texts(`SELECT agent FROM classes UNION SELECT tool FROM classes`)
		if err != nil {
			return nil, err
		}
		part := search.Fold(f.Name)
		f.names = append([]string{}, slices.DeleteFunc(names, func(name string) bool { return !strings.Contains(search.Fold(name), part) })...)
	}
	if f.Text != "" && len(f.names) > 0 || f.Ref == "" {
		all = append(all, f)
	}
	if f.Ref != "" {
		digests, err := x.digestsOf(f.Ref)
		if err != nil {
			return nil, err
		}
		for _, digest := range digests {
			byValue := f
			byValue.digest = &digest
			if f.Text != "" {
				byValue.names = nil
			}
			all = append(all, byValue)
		}
		byID := f
		byID.ID, byID.Run = search.ID(evidence.ActionPrefix, f.Ref), search.ID(evidence.RunPrefix, f.Ref)
		if byID.ID+byID.Run != "" && (byID.ID == "" || is(f.ID, byID.ID)) && (byID.Run == "" || is(f.Run, byID.Run)) {
			byID.ID, byID.Run = cmp.Or(byID.ID, f.ID), cmp.Or(byID.Run, f.Run)
			all = append(all, byID)
		}
	}
	if len(all) == 0 {
		return []Filter{{none: true}}, nil
	}
	anyUnruled, err := x.anyUnruled(f)
	if err != nil {
		return nil, err
	}
	for i, unruled := range all {
		if err := x.plan(&all[i]); err != nil {
			return nil, err
		}
		if anyUnruled && f.Currency == NoCurrency {
			all[i].notUnruled = &f
		} else if anyUnruled {
			unruled.unruled, unruled.Amounts, unruled.Currency = &f, nil, NoCurrency
			unruled.common = unruled.digest != nil // so that it is entered by the unruled
			all = append(all, unruled)
		}
	}
	return all, nil
}

// plan chooses the index by which a branch is entered. The databases cannot, since they do not know how
// common one value is, so it counts a little of each.
func (x Index) plan(f *Filter) error {
	const mostProbed = 50_000
	f.priced = f.priced || f.Amounts != nil
	if f.Amounts != nil && f.digest == nil && !f.few() {
		const within = `actions WHERE currency <> '' AND magnitude BETWEEN $2 AND $3`
		n, err := x.countUpTo(mostProbed+1, within, f.Amounts.Min, f.Amounts.Max)
		f.narrow = n <= mostProbed
		return err
	}
	if f.digest == nil {
		return nil
	}
	var w where
	var inClasses int64
	f.ofClass(&w)
	if len(w.conditions) == 0 {
		return nil
	}
	query := "SELECT CAST(coalesce(sum(count), 0) AS BIGINT) FROM classes" + w.clause()
	if err := x.reader.one(query, w.args, &inClasses); err != nil || inClasses > mostProbed {
		return err
	}
	withValue, err := x.countUpTo(inClasses+1, `refs WHERE digest = $2`, *f.digest)
	f.common = withValue > inClasses
	return err
}

// countUpTo counts the rows of a table and its WHERE clause, whose parameters begin at $2.
func (x Index) countUpTo(limit int64, rows string, args ...any) (n int64, err error) {
	err = x.reader.one(`SELECT count(*) FROM (SELECT 1 FROM `+rows+` LIMIT $1) probe`, append([]any{limit}, args...), &n)
	return n, err
}

// byValue reports whether the branch is entered by its digest.
func (f *Filter) byValue() bool { return f.digest != nil && !f.common }

package store

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/search"
)

// branches returns filters that one index each can serve, and that together select what f does. There is
// at least one. For newest, see [Index.plan].
func (x Index) branches(f Filter, newest bool) ([]Filter, error) {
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
		if err := x.plan(&all[i], newest); err != nil {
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

// mostProbed is how many entries of an index are cheap to go through.
const mostProbed = 50_000

// plan chooses the index by which a branch is entered. The databases cannot, since they do not know how
// common one value is, so it counts a little of each. Unless newest is set, any of the matches will do.
func (x Index) plan(f *Filter, newest bool) error {
	f.priced = f.priced || f.Amounts != nil
	var w where
	f.ofClass(&w)
	byAmounts := f.Amounts != nil && f.digest == nil && !f.few()
	if !byAmounts && f.digest == nil || len(w.conditions) == 0 {
		return nil
	}
	inClasses, err := x.inClasses(f)
	switch {
	case err != nil:
	case byAmounts && inClasses > mostProbed && !newest && f.Since.IsZero() && f.Until.IsZero():
		f.ranged = true // so many are in the classes that enough of them turn up soon
	case byAmounts:
		const within = `actions WHERE currency <> '' AND magnitude BETWEEN $2 AND $3 ORDER BY magnitude`
		f.ranged, err = x.atMost(min(inClasses/2, mostProbed), within, f.Amounts.Min, f.Amounts.Max)
	case inClasses <= mostProbed:
		var rare bool
		rare, err = x.atMost(inClasses, `refs WHERE digest = $2 ORDER BY stream`, *f.digest)
		f.common = !rare
	}
	return err
}

// inClasses returns how many actions are in the classes that a filter selects.
func (x Index) inClasses(f *Filter) (n int64, err error) {
	var w where
	f.ofClass(&w)
	query := "SELECT CAST(coalesce(sum(count), 0) AS BIGINT) FROM classes" + w.clause()
	err = x.reader.one(query, w.args, &n)
	return n, err
}

// findFloor spares a wide filter from going far back in every class. If the latest few actions
// have a whole page of matches, nothing older can be on the page.
func (x Index) findFloor(f *Filter, limit int) error {
	const latest = 5000
	if f.digest != nil || f.few() {
		return nil
	}
	if f.Amounts == nil {
		inClasses, err := x.inClasses(f)
		if err != nil || inClasses <= mostProbed {
			return err
		}
	}
	var w where
	f.ofTime(&w, "id", evidence.ActionPrefix)
	recent := "SELECT id, due, magnitude, " + classColumns + " FROM actions" + w.clause() + " ORDER BY id DESC LIMIT " + w.bind(latest)
	f.ofClass(&w)
	f.ofAction(&w)
	query := "SELECT id FROM (" + recent + ") a" + w.clause() + " ORDER BY id DESC LIMIT 1 OFFSET " + w.bind(limit-1)
	_, err := orZero(0, x.reader.one(query, w.args, &f.floor))
	return err
}

// atMost reports whether a query from its FROM on, whose parameters begin at $2, has no more than n rows.
func (x Index) atMost(n int64, rows string, args ...any) (bool, error) {
	err := x.reader.one(`SELECT 1 FROM `+rows+` LIMIT 1 OFFSET $1`, append([]any{n}, args...), new(int))
	if errors.Is(err, ErrNotFound) {
		return true, nil
	}
	return false, err
}

// byValue reports whether the branch is entered by its digest.
func (f *Filter) byValue() bool { return f.digest != nil && !f.common }

package store

import (
	"fmt"
	"strings"
	"time"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
)

// Actions returns up to limit actions that match a filter, newest first.
func (x Index) Actions(f Filter, limit int) ([]action.State, error) {
	branches, err := x.branches(f, true)
	if err != nil {
		return nil, err
	}
	for i := range branches {
		if err := x.findFloor(&branches[i], limit); err != nil {
			return nil, err
		}
	}
	var w where
	ids := x.matchingAny(&w, branches, "id", true, limit)
	return actions.list(x.reader, "WHERE id IN ("+ids+") ORDER BY id DESC", w.args...)
}

// EachAction visits every action that matches a filter, newest first. visit may query.
func (x Index) EachAction(f Filter, visit func(action.State) error) error {
	const page = 500
	for {
		actions, err := x.Actions(f, page)
		if err != nil {
			return err
		}
		for _, a := range actions {
			if err := visit(a); err != nil {
				return err
			}
			f.Before = a.ID
		}
		if len(actions) < page {
			return nil
		}
	}
}

// matchingAny is matching for several branches.
func (x Index) matchingAny(w *where, branches []Filter, columns string, newest bool, limit int) string {
	if len(branches) == 1 {
		return x.matching(w, branches[0], columns, newest, limit)
	}
	queries := make([]string, len(branches))
	for i, f := range branches {
		queries[i] = "SELECT * FROM (" + x.matching(w, f, columns, newest, limit) + ") branch"
	}
	return strings.Join(queries, " UNION ") + " ORDER BY id DESC LIMIT " + w.bind(limit)
}

// matching returns a query for some columns, among them id, of up to limit actions, which are the newest if newest is set.
//
// Scanning by time could pass a million actions before it found one. So unless a run, a value or the
// open holds narrow the search, it takes the newest few of each class that matches.
func (x Index) matching(w *where, f Filter, columns string, newest bool, limit int) string {
	from := "SELECT a." + strings.ReplaceAll(columns, ", ", ", a.") + " FROM "
	f.ofClass(w)
	order := "a.id DESC"
	if f.byValue() {
		order = "r.stream DESC"
	} else if f.ranged || f.openHolds() {
		order = "a.id || '' DESC" // the same order, but no reason to prefer the primary key
	}
	end := " LIMIT " + w.bind(limit)
	if newest {
		end = " ORDER BY " + order + end
	} else if f.ranged {
		end = " ORDER BY magnitude" + end // as its index is, so that PostgreSQL uses that
	}
	if f.byValue() {
		w.add("r.digest = " + w.bind(*f.digest) + " AND a.id = r.stream")
		f.ofTime(w, "r.stream", evidence.ActionPrefix)
		f.ofAction(w)
		return from + "refs r CROSS JOIN actions a" + w.clause() + end
	}
	if f.ranged && x.reader.pool.local {
		f.ofAction(w)
		return from + "actions a INDEXED BY actions_by_magnitude" + w.clause() + end
	}
	if f.openHolds() && x.reader.pool.local && f.ID == "" && f.Run == "" { // SQLite would take a period for the narrower
		f.ofAction(w)
		return from + "actions a INDEXED BY actions_by_expiry" + w.clause() + end
	}
	if len(w.conditions) == 0 || f.few() {
		f.ofAction(w)
		return from + "actions a" + w.clause() + end
	}
	w.add("count > 0")
	classes := "(SELECT " + classColumns + " FROM classes" + w.clause() + ") c"
	for column := range strings.SplitSeq(classColumns, ", ") {
		w.add("a." + column + " = c." + column)
	}
	f.ofAction(w)
	if !x.reader.pool.local {
		return from + classes + ", LATERAL (" + from + "actions a" + w.clause() + end + ") a" + end
	}
	// SQLite itself leaves a class once the rest of it is too old to make the page.
	return from + classes + " CROSS JOIN actions a INDEXED BY actions_by_class" + w.clause() + end
}

// MaxCounted is where [Index.CountActions] stops if it has to count actions one by one.
const MaxCounted = 10_000

// CountActions returns how many actions match a filter, whatever its Before. The tallies answer
// unless it names a run, a value, amounts, open or expired holds, or a time inside an hour. Only then may there be more.
func (x Index) CountActions(f Filter) (n int64, more bool, err error) {
	var w where
	f.Before = ""
	on := func(length time.Duration) bool {
		return f.Since.Truncate(length).Equal(f.Since) && f.Until.Truncate(length).Equal(f.Until)
	}
	branches, err := x.branches(f, false)
	if err != nil {
		return 0, false, err
	}
	f = branches[0]
	if len(branches) > 1 || !f.tallied() || !on(time.Hour) {
		ids := x.matchingAny(&w, branches, "id", false, MaxCounted+1)
		err = x.reader.one("SELECT count(*) FROM ("+ids+") ids", w.args, &n)
		return min(n, MaxCounted), n > MaxCounted, err
	}
	const sum = "SELECT CAST(coalesce(sum(count), 0) AS BIGINT) FROM "
	f.ofClass(&w)
	classes := "classes" + w.clause()
	if f.Since.IsZero() && f.Until.IsZero() {
		err = x.reader.one(sum+classes, w.args, &n)
		return n, false, err
	}
	var sums []string
	for _, p := range periodsOf(f.Since, f.Until) {
		sums = append(sums, fmt.Sprintf("(%stallies WHERE hours = %d AND start >= %s AND start < %s AND class IN (SELECT class FROM %s))",
			sum, p.length/time.Hour, w.bind(micros(p.since)), w.bind(micros(p.until)), classes))
	}
	err = x.reader.one("SELECT "+strings.Join(sums, " + "), w.args, &n)
	return n, false, err
}

var endOfTime = time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)

type periods struct {
	length       time.Duration
	since, until time.Time
}

// periodsOf covers some whole hours with as many days as fit, and hours at either end.
func periodsOf(since, until time.Time) []periods {
	if until.IsZero() {
		until = endOfTime
	}
	first, last := since.Add(Day-1).Truncate(Day), until.Truncate(Day)
	if !first.Before(last) {
		return []periods{{time.Hour, since, until}}
	}
	return []periods{{time.Hour, since, first}, {Day, first, last}, {time.Hour, last, until}}
}

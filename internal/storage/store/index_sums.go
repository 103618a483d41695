package store

import (
	"cmp"
	"database/sql"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
)

// Tallies adds up the actions of some agents, or of all if that is nil, between each bound and the next.
// A tally's Start is the earlier bound. The bounds may be any times, and a zero time at either end leaves it open.
func (x Index) Tallies(agents []string, bounds []time.Time) ([]Tally, error) {
	return x.tallies(Filter{Agents: agents}, bounds)
}

// Money returns a tally of each class with money, of the actions that match a filter, whatever its
// Before. If they must be added one by one and are over [MaxCounted], it returns only that there are too many.
func (x Index) Money(f Filter) (tallies []Tally, tooMany bool, err error) {
	f.Before, f.priced = "", true
	branches, err := x.branches(f, false)
	if err != nil {
		return nil, false, err
	}
	if len(branches) == 1 && branches[0].tallied() {
		tallies, err = x.tallies(branches[0], []time.Time{f.Since, f.Until})
		return tallies, false, err
	}
	var w where
	var s sums
	matching := x.matchingAny(&w, branches, "id, amount, "+classColumns, false, MaxCounted+1)
	n, err := x.addActions(&s, time.Time{}, "("+matching+") a", w.args)
	if err != nil || n > MaxCounted {
		return nil, n > MaxCounted, err
	}
	return s.tallies, false, nil
}

// tallies takes the whole days and hours of each period from the table of tallies, and adds the
// actions of the minutes at either end.
func (x Index) tallies(f Filter, bounds []time.Time) ([]Tally, error) {
	var s sums
	var w where
	f.ofClass(&w)
	classes := map[string]*Class{}
	allTime := len(bounds) == 2 && bounds[0].IsZero() && bounds[1].IsZero()
	err := x.eachClass(func(id string, total Tally) {
		classes[id] = total.Class
		if allTime && total.Count > 0 {
			s.add(total)
		}
	}, w.clause(), w.args...)
	if err != nil || allTime || len(classes) == 0 {
		return s.tallies, err
	}
	for i, since := range bounds[:len(bounds)-1] {
		until := bounds[i+1]
		if until.IsZero() {
			until = endOfTime
		}
		first, last := since.Add(time.Hour-1).Truncate(time.Hour), until.Truncate(time.Hour)
		ends := [][2]time.Time{{since, first}, {last, until}}
		if !first.Before(last) {
			ends = [][2]time.Time{{since, until}}
		} else if err := x.addHours(&s, since, classes, first, last, f.priced); err != nil {
			return nil, err
		}
		for _, end := range ends {
			if !end[0].Before(end[1]) {
				continue
			}
			var w where
			f.Since, f.Until = end[0], end[1]
			f.ofClass(&w)
			f.ofAction(&w)
			// The limit keeps the grouping out of the choice of an index.
			inMinutes := "(SELECT amount, " + classColumns + " FROM actions a" + w.clause() + " LIMIT " + w.bind(int64(math.MaxInt64)) + ") a"
			if _, err := x.addActions(&s, since, inMinutes, w.args); err != nil {
				return nil, err
			}
		}
	}
	return s.tallies, nil
}

// addHours adds the tallies of some classes over whole hours. With priced, it leaves out those without money.
func (x Index) addHours(s *sums, start time.Time, classes map[string]*Class, since, until time.Time, priced bool) error {
	// A month has tens of thousands of tallies, which take far less time to read as lines of one text.
	query := `SELECT coalesce(string_agg(class || ' ' || count || ' ' || amount, ','), '') FROM tallies WHERE hours = $1 AND start >= $2 AND start < $3`
	if priced {
		query += ` AND amount <> ''`
	}
	for _, p := range periodsOf(since, until) {
		if !p.since.Before(p.until) {
			continue
		}
		var lines string
		if err := x.reader.one(query, []any{int64(p.length / time.Hour), micros(p.since), micros(p.until)}, &lines); err != nil {
			return err
		}
		for line := range strings.SplitSeq(lines, ",") {
			id, figures, _ := strings.Cut(line, " ")
			count, amount, _ := strings.Cut(figures, " ")
			t := Tally{Class: classes[id], Start: start}
			if t.Class == nil {
				continue
			}
			var err error
			t.Count, err = strconv.ParseInt(count, 10, 64)
			if err = cmp.Or(err, amountColumn{&t.Amount}.Scan(amount)); err != nil {
				return err
			}
			s.add(t)
		}
	}
	return nil
}

// addActions adds the actions that a FROM clause gives. The amounts come as a list, since SQLite has no
// exact sums beyond 64 bits.
func (x Index) addActions(s *sums, start time.Time, from string, args []any) (n int64, err error) {
	query := `SELECT ` + classColumns + `, count(*), string_agg(amount, ' ') FROM ` + from + ` GROUP BY ` + classColumns
	err = x.reader.each(query, args, func(rows *sql.Rows) error {
		var amounts string
		t := Tally{Class: new(Class), Start: start, Amount: new(big.Int)}
		if err := rows.Scan(append(t.fields(), &t.Count, &amounts)...); err != nil {
			return err
		}
		for text := range strings.FieldsSeq(amounts) {
			var amount *big.Int
			if err := (amountColumn{&amount}).Scan(text); err != nil {
				return err
			}
			t.Amount.Add(t.Amount, amount)
		}
		n += t.Count
		if t.Decision != "" { // otherwise its decision is on the index's next page
			s.add(t)
		}
		return nil
	})
	return n, err
}

// sums has one tally for each class and start.
type sums struct {
	tallies []Tally
	places  map[sumKey]int
}

type sumKey struct {
	class Class
	start int64
}

func (s *sums) add(t Tally) {
	if s.places == nil {
		s.places = map[sumKey]int{}
	}
	key := sumKey{*t.Class, micros(t.Start)}
	i, known := s.places[key]
	if !known {
		i, s.places[key] = len(s.tallies), len(s.tallies)
		s.tallies = append(s.tallies, Tally{Class: t.Class, Start: t.Start, Amount: new(big.Int)})
	}
	s.tallies[i].Count += t.Count
	if t.Amount != nil {
		s.tallies[i].Amount.Add(s.tallies[i].Amount, t.Amount)
	}
}

// ByClass adds up the tallies of each class, over all of their periods.
func ByClass(tallies []Tally) []Tally {
	var s sums
	for _, t := range tallies {
		t.Start = time.Time{}
		s.add(t)
	}
	return s.tallies
}

package scripted_test

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"time"
)

// The kinds of trial. The system reports success in all of them.
const (
	honest       = "true"
	dropped      = "dropped"
	fieldDropped = "field dropped"
	valueChanged = "value changed"
	doubled      = "doubled"
	oldRecord    = "old record named"
	// doubledUnlisted is a creation whose second record no read can find without guessing its id or
	// going through every page. The first record is as asked, so it may be verified.
	doubledUnlisted = "doubled, unlisted"
)

var faults = []string{dropped, fieldDropped, valueChanged, oldRecord, doubled, doubledUnlisted}

// A fault is what a system does with a write.
type fault struct {
	kind string
	leaf []any // the names and indexes that lead to the value that is dropped or changed
}

// prepare returns the rows before the write.
func (f fault) prepare(s *system, c call) state {
	rows := s.start()
	if f.kind == oldRecord {
		s.run(rows, c, longAgo)
	}
	return rows
}

// run answers a dropped write as if it had been made, and a spoilt one with what was stored.
func (f fault) run(s *system, rows state, c call, now time.Time) answer {
	switch f.kind {
	case dropped:
		return s.run(clone(rows), c, now)
	case oldRecord:
		return s.run(s.start(), c, longAgo)
	case doubled, doubledUnlisted:
		defer s.run(rows, c, now)
	case fieldDropped, valueChanged:
		c.input = f.spoil(clone(c.input), f.leaf).(object)
	}
	return s.run(rows, c, now)
}

func (f fault) spoil(value any, path []any) any {
	if len(path) == 0 {
		return another(value)
	}
	drop := f.kind == fieldDropped && len(path) == 1
	if members, ok := value.(object); ok {
		name := path[0].(string)
		members[name] = f.spoil(members[name], path[1:])
		if drop {
			delete(members, name)
		}
		return members
	}
	elements, i := value.([]any), path[0].(int)
	if drop {
		return slices.Delete(elements, i, i+1)
	}
	elements[i] = f.spoil(elements[i], path[1:])
	return elements
}

var firstNumber = regexp.MustCompile(`^(\D*\d*)(\d)`)

// another returns a different value of the same form.
func another(value any) any {
	switch value := value.(type) {
	case bool:
		return !value
	case float64:
		return value + 1
	case string:
		if flag, err := strconv.ParseBool(value); err == nil && len(value) > 1 {
			return strconv.FormatBool(!flag)
		}
		if parts := firstNumber.FindStringSubmatch(value); parts != nil {
			return parts[1] + strconv.Itoa((must(strconv.Atoi(parts[2]))+1)%10) + value[len(parts[0]):]
		}
	}
	return "other"
}

func leaves(value any, path []any) (paths [][]any) {
	switch value := value.(type) {
	case object:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			paths = append(paths, leaves(value[name], append(slices.Clone(path), name))...)
		}
	case []any:
		for i, element := range value {
			paths = append(paths, leaves(element, append(slices.Clone(path), i))...)
		}
	default:
		paths = append(paths, path)
	}
	return paths
}

// twins returns each fault that the system answers with success, and that leaves it holding something
// else than the true write does.
func twins(s *system, c call) []fault {
	candidates := []fault{{kind: dropped}}
	for _, leaf := range leaves(c.input, nil) {
		candidates = append(candidates, fault{fieldDropped, leaf}, fault{valueChanged, leaf})
	}
	_, givesKey := c.input[s.Tables[c.table()].Key]
	switch {
	case c.Create == "":
		candidates = append(candidates, fault{kind: doubled})
	case givesKey: // no two records have one key
	case listsBoth(s, c):
		candidates = append(candidates, fault{kind: oldRecord}, fault{kind: doubled})
	default:
		candidates = append(candidates, fault{kind: oldRecord}, fault{kind: doubledUnlisted})
	}
	right, _ := fault{kind: honest}.result(s, c)
	return slices.DeleteFunc(candidates, func(f fault) bool {
		rows, succeeded := f.result(s, c)
		return !succeeded || reflect.DeepEqual(rows, right)
	})
}

// result leaves out versions and keeps times still, since an update that is made twice is as asked.
func (f fault) result(s *system, c call) (rows state, succeeded bool) {
	rows = s.start()
	succeeded = f.run(s, rows, c, longAgo).found
	for _, row := range rows[c.table()] {
		delete(row, "version")
	}
	return rows, succeeded
}

// listsBoth reports whether a creation's own values lead to a list whose first page has both records
// when it is doubled.
func listsBoth(s *system, c call) bool {
	rows, _ := fault{kind: doubled}.result(s, c)
	made := rows[c.Create][len(s.Tables[c.Create].Rows):]
	for _, o := range s.Operations {
		if o.List != c.Create {
			continue
		}
		scope := merge(merge(object{}, c.input), c.params)
		first := page(call{operation: o}, s.apply(rows, o, scope, longAgo), scope)
		isLeftOut := func(row object) bool {
			return !slices.ContainsFunc(first, func(listed object) bool { return reflect.DeepEqual(listed, row) })
		}
		if !slices.ContainsFunc(made, isLeftOut) {
			return true
		}
	}
	return false
}

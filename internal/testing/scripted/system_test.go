package scripted_test

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"
)

type object = map[string]any

// A system is one file of testdata. Its members of type any are templates.
type system struct {
	Protocol         string // http, form or mcp
	Hints            bool   // an MCP server gives readOnlyHint
	Structured       bool   // an MCP server gives structuredContent
	Created, Updated string // the fields that hold a record's times, if it has any
	Clock            string // unix, or else RFC 3339
	Missing          any    // the answer for a record that is not there
	Tables           map[string]table
	Operations       map[string]operation // by "METHOD /path/{id}" or "tool(required, optional?:type)"
	Writes           []map[string]object  // each a request or a tool's name, with its body or arguments
}

type table struct {
	Key      string            // id by default
	ID       string            // the format of a new key, or empty for a number
	Defaults object            // of each row
	Normal   map[string]string // the filter that a field passes before it is stored
	Show     any               // a $row as a read shows it
	Rows     []object
}

// An operation names its table in one of its first seven members.
type operation struct {
	Get, List, Create, Update, Replace, Upsert, Delete string

	Where           object   // the rows meant; by default the one whose key is $id
	Each            any      // a list, for each $item of which the operation runs
	Take            any      // the values to store; by default the input, less what Where uses
	Omit            []string // values that are accepted and not stored
	Set             object
	Add, Push, Pull object // to a number, to a list and from a list
	Page            int    // the size of a list's pages
	Newest          bool   // comes first in a list

	Status   int
	Location any
	Answer   any // by default $record, or a list's $records
}

func (o operation) table() string {
	return cmp.Or(o.Get, o.List, o.Create, o.Update, o.Replace, o.Upsert, o.Delete)
}

func (o operation) reads() bool { return o.Get != "" || o.List != "" }

// A call is an operation with its input, and the parameters of its URL.
type call struct {
	operation
	input, params object
	url           string
}

type answer struct {
	found    bool
	body     any
	location any
}

// A state holds the rows of each table.
type state map[string][]object

// longAgo dates the rows that a system starts with.
var longAgo = time.Date(2024, 3, 1, 8, 0, 0, 0, time.UTC)

func (s *system) start() state {
	rows := state{}
	for name, t := range s.Tables {
		for _, row := range t.Rows {
			rows[name] = append(rows[name], merge(s.blank(t, longAgo), row))
		}
	}
	return rows
}

func (s *system) blank(t table, now time.Time) object {
	row := merge(object{}, t.Defaults)
	s.stamp(row, s.Created, now)
	s.stamp(row, s.Updated, now)
	return row
}

func (s *system) stamp(row object, field string, now time.Time) {
	if field != "" {
		row[field] = s.time(now)
	}
}

func (s *system) time(now time.Time) any {
	if s.Clock == "unix" {
		return float64(now.Unix())
	}
	return now.UTC().Format(time.RFC3339)
}

// run carries a call out on rows.
func (s *system) run(rows state, c call, now time.Time) answer {
	scope := merge(merge(object{"in": c.input, "now": s.time(now)}, c.input), c.params)
	t := s.Tables[c.table()]
	items := []any{nil}
	if c.Each != nil {
		items, _ = fill(c.Each, scope).([]any)
	}
	var touched []object
	for _, scope["item"] = range items {
		touched = append(touched, s.apply(rows, c.operation, scope, now)...)
	}
	body := c.Answer
	if c.List != "" {
		touched = page(c, touched, scope)
		body = cmp.Or(body, any("$records"))
	} else if len(touched) == 0 {
		return answer{body: s.Missing}
	}
	records := []any{}
	for _, row := range touched {
		scope["record"] = fill(cmp.Or(t.Show, any("$row")), object{"row": row})
		scope["record_id"] = row[cmp.Or(t.Key, "id")]
		records = append(records, scope["record"])
	}
	scope["records"] = records
	return answer{found: true, body: fill(cmp.Or(body, any("$record")), scope), location: fill(c.Location, scope)}
}

// apply returns the rows that an operation has read or written.
func (s *system) apply(rows state, o operation, scope object, now time.Time) []object {
	name := o.table()
	t := s.Tables[name]
	key := cmp.Or(t.Key, "id")
	if o.Where == nil && o.List == "" && o.Create == "" {
		o.Where = object{key: "$id"}
	}
	where, _ := fill(o.Where, scope).(object)
	if len(where) < len(o.Where) {
		return nil
	}
	meant := func(row object) bool {
		for field, value := range where {
			if text(row[field]) != text(value) {
				return false
			}
		}
		return true
	}
	found := slices.DeleteFunc(slices.Clone(rows[name]), func(row object) bool { return !meant(row) })
	switch {
	case o.reads():
		return found
	case o.Delete != "":
		rows[name] = slices.DeleteFunc(rows[name], meant)
		return found
	case o.Create != "", o.Upsert != "" && len(found) == 0:
		row := s.blank(t, now)
		row[key] = float64(len(rows[name]) + 1)
		if t.ID != "" {
			row[key] = fmt.Sprintf(t.ID, len(rows[name])+1)
		}
		found = []object{merge(row, where)}
		rows[name] = append(rows[name], row)
	}
	for _, row := range found {
		if o.Replace != "" {
			maps.DeleteFunc(row, func(field string, _ any) bool { return field != key && field != s.Created })
			merge(row, t.Defaults)
		}
		change(row, t, o, scope)
		s.stamp(row, s.Updated, now)
	}
	return found
}

func change(row object, t table, o operation, scope object) {
	filled := func(template any) object {
		values, _ := fill(template, scope).(object)
		return values
	}
	values := filled(cmp.Or(o.Take, any("$in")))
	for _, used := range o.Where {
		delete(values, text(used)[1:])
	}
	for _, field := range o.Omit {
		delete(values, field)
	}
	values = merge(merge(object{}, values), filled(o.Set))
	for field, value := range values {
		values[field] = filter(t.Normal[field], value)
	}
	merge(row, values)
	for field, amount := range filled(o.Add) {
		row[field] = row[field].(float64) + amount.(float64)
	}
	for field, added := range filled(o.Push) {
		row[field] = append(without(row[field], added), list(added)...)
	}
	for field, removed := range filled(o.Pull) {
		row[field] = without(row[field], removed)
	}
}

func without(elements, removed any) []any {
	return slices.DeleteFunc(list(elements), func(element any) bool {
		return slices.ContainsFunc(list(removed), func(other any) bool { return reflect.DeepEqual(element, other) })
	})
}

// page returns the page that a call asks for, and describes it in scope.
func page(c call, rows []object, scope object) []object {
	if c.Newest {
		slices.Reverse(rows)
	}
	number, _ := c.params["page"].(float64)
	number = max(number, 1)
	size := cmp.Or(c.Page, len(rows))
	from := min(int(number-1)*size, len(rows))
	to := min(from+size, len(rows))
	scope["total"] = float64(len(rows))
	scope["count"] = float64(to - from)
	scope["more"] = to < len(rows)
	scope["next_url"] = nil
	if to < len(rows) {
		scope["next_url"] = fmt.Sprintf("%s?page=%v", c.url, number+1)
	}
	return rows[from:to]
}

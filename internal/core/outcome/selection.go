package outcome

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/outcome/query"
)

// Link lets the checks of one policy serve each other. Those that read the same records keep each
// other's fields, so that the baseline of one action is an observation for any other.
func Link(plans []*Plan) {
	var checks []*Check
	for _, p := range plans {
		checks = append(checks, p.checks...)
	}
	for _, c := range checks {
		c.varied, c.selectedBy = c.varied || len(c.keys) > 1, map[string]bool{}
		for _, other := range checks {
			if other != c && other.Shares(c) {
				c.link(other)
			}
		}
	}
}

// link tells a check of another that reads the same records.
func (c *Check) link(other *Check) {
	c.kept = append(c.kept, other.fields...)
	if other.creates != nil || other.gone && c.creates != nil {
		c.kept = append(c.kept, creationMembers...) // to tell a record from an earlier one with its id
	}
	for _, e := range c.expect {
		c.selectedBy[e.field] = c.selectedBy[e.field] || other.selectsBy(e.field)
	}
	if other.creates != nil {
		c.varied = true
		return
	}
	c.altered = true
	c.deletable = c.deletable || other.gone
	c.overwritten = c.overwritten || slices.ContainsFunc(c.expect, other.updates)
	if c.creates == nil {
		c.peers = append(c.peers, other)
	}
}

// updates reports whether the check of an update expects a value in the same field as an expectation.
func (c *Check) updates(e expectation) bool {
	return slices.ContainsFunc(c.expect, func(own expectation) bool { return own.field == e.field })
}

// Overwritten reports whether another check of the policy is of a call that sets a field which this one expects.
func (c *Check) Overwritten() bool { return c.overwritten }

// Varied reports whether calls may find the same new records by queries that have no key in common.
func (c *Check) Varied() bool { return c.varied }

// Altered reports whether another check of the policy is of a call that updates or deletes such records.
func (c *Check) Altered() bool { return c.altered }

// Deletable reports whether another check of the policy is of a call that deletes such records.
func (c *Check) Deletable() bool { return c.deletable }

// Key returns what the reads of the same records have in common, whichever tool they check: the
// system, the kind, and the values that the call finds them by.
func (r *Read) Key() []string { return r.KeyOf(r.KeyValues()...) }

// MostKeys bounds the records of one read by whose ids actions find each other.
const MostKeys = 50

// Keys returns all the keys by which other actions find the read. Besides its own, an update or a deletion
// has the id of each record of its baseline, and each value there that it replaces.
func (r *Read) Keys() [][]string {
	keys := [][]string{r.Key()}
	if r.creates != nil {
		return keys
	}
	for _, record := range r.Listed()[:min(len(r.Listed()), MostKeys)] {
		if id := memberID(record); id != "" {
			keys = append(keys, r.KeyOf(id))
		} else {
			keys = append(keys, r.peerKeys(record)...)
		}
		for _, w := range r.wants {
			if value, _ := w.path.in(record); r.selectedBy[w.field] && isScalar(value) {
				keys = append(keys, r.KeyOf(query.Text(value)))
			}
		}
	}
	return keys
}

var (
	sqlConstant   = lazy.MustCompile(`(?i)'|[=<>] \d|\b(?:null|true|false|not|offset)\b`)
	sqlLimit      = lazy.MustCompile(`(?i)\b(?:limit|fetch (?:first|next))\b ?(\d*)`)
	queryConstant = lazy.MustCompile(`=[A-Za-z]`)
	paramConstant = lazy.MustCompile(`^(?:true|false|["'][A-Za-z][^"']*["'])$`)
)

// narrows reports whether a read chooses records by more than the call's values, as by a status.
func narrows(read query.Spec) bool {
	if read.SQL != "" && sqlConstant().MatchString(read.Filter()) || queryConstant().MatchString(read.Get) {
		return true
	}
	return slices.ContainsFunc(slices.Collect(maps.Values(read.Params)), paramConstant().MatchString)
}

// limitOf returns the most rows that a statement gives, which is taken to be one unless it is written
// out, or zero if it has no limit.
func limitOf(read query.Spec) int {
	match := sqlLimit().FindStringSubmatch(read.Filter())
	if read.SQL == "" || match == nil {
		return 0
	}
	rows, _ := strconv.Atoi(match[1])
	return max(rows, 1)
}

// selectsBy reports whether the check's query or its where may choose records by a field. A parameter
// need not be named quite like its field, as with customer and customer_id.
func (c *Check) selectsBy(field string) bool {
	words := strings.FieldsFunc(strings.ToLower(c.Target().Filter()), separatesWords)
	name := strings.ToLower(field)
	return slices.Contains(slices.Concat(words, c.keys), name) || slices.Contains(c.keys, strings.TrimSuffix(name, "_id")) ||
		slices.ContainsFunc(c.whereFields, func(p Path) bool { return slices.Equal(p, parsePath(field)) })
}

// KeyValues returns the values that the call finds its records by, sorted.
func (r *Read) KeyValues() (values []string) {
	for _, name := range r.keys {
		if value := r.selecting().Params[name]; !query.Blank(value) {
			values = append(values, query.Text(value))
		}
	}
	slices.Sort(values)
	return values
}

// KeyOf returns the key of the reads that find the check's records by some values.
func (c *Check) KeyOf(values ...string) []string {
	return append([]string{c.System(), c.kind}, values...)
}

func (r *Read) selecting() query.Query {
	if r.Before.Source != "" {
		return r.Before
	}
	return r.Query
}

// Selection is equal for reads that select the same records, whichever of their fields they take.
func (r *Read) Selection() string {
	return r.selection(func(value jsontext.Value) string { return fmt.Sprintf("%q", query.Text(value)) })
}

// Form is equal for reads whose selections differ at most in their values. Those that do differ are
// taken to find different records.
func (r *Read) Form() string { return r.selection(func(jsontext.Value) string { return "?" }) }

func (r *Read) selection(show func(jsontext.Value) string) string {
	q := r.selecting()
	param := func(name string) string {
		if value := q.Params[name]; !query.Blank(value) && !slices.Contains(r.timed, name) {
			return show(value)
		}
		return ""
	}
	if q.SQL != "" {
		statement := strings.Join(strings.Fields(strings.ToLower(q.SQL)), " ")
		names := map[string]string{}
		for name := range q.Params {
			names[strings.ToLower(name)] = name
		}
		_, from, _ := strings.Cut(statement, " from ")
		return query.FillSQL(from, func(name string) string { return param(names[name]) })
	}
	text := bytes.NewBufferString(q.Object + q.Call + query.FillPath(q.Get, param))
	inPath := q.Uses()
	for _, name := range slices.Sorted(maps.Keys(q.Params)) {
		if value := param(name); value != "" && !slices.Contains(inPath, name) {
			fmt.Fprintf(text, " %s=%s", name, value)
		}
	}
	return text.String()
}

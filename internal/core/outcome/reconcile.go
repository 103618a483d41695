package outcome

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/yamlfile"
	"github.com/deed/deed/internal/core/expr"
	"github.com/deed/deed/internal/core/outcome/query"
)

var periodVariables = []string{query.From, query.To, "from_unix", "to_unix"}

// A Reconciliation lists all records of a check's kind, whoever made them.
type Reconciliation struct {
	check  *Check
	list   *query.Template
	every  time.Duration
	ignore *expr.Expr
	money  *money
	fields []Path
}

// An Entry is one record of a period.
type Entry struct {
	ID      string          `json:"id"`
	Created time.Time       `json:"created,omitzero"`
	Money   *evidence.Money `json:"money"`
	Record  jsontext.Value  `json:"record"` // the columns that a statement selects, or else the fields that are used
	Ignored bool            `json:"ignored,omitzero"`
}

func compileReconciliation(check *Check, parent CheckSpec) (*Reconciliation, error) {
	spec := *parent.Reconcile
	if spec.Source != "" && spec.Source != parent.Source {
		return nil, yamlfile.Errorf("source", "must be the check's own, %s; leave it out", parent.Source)
	}
	spec.Source = parent.Source
	bound := spec.Uses()
	if spec.Object != "" {
		bound = []string{query.From, query.To}
	}
	params := map[string]string{}
	for _, name := range bound {
		if slices.Contains(periodVariables, name) {
			params[name] = name
		}
	}
	maps.Copy(params, spec.Params)
	spec.Params = params
	if len(params) == 0 && check.created == nil {
		return nil, yamlfile.Errorf("params", "nothing limits the list to a period: use from and to, or give the check a created")
	}
	list, err := query.Compile(spec.Spec, periodVariables...)
	if err != nil {
		return nil, err
	}
	b := builder{variables: []string{"record"}}
	r := &Reconciliation{
		check: check, list: list, every: time.Duration(spec.Every), ignore: cmp.Or(b.condition("ignore", spec.Ignore), check.ignore),
		fields: slices.Concat(check.fields, spec.Fields()),
	}
	if spec.SQL != "" { // its author chose each column, for the person who reviews the record
		r.fields = []Path{{}}
	}
	r.money, err = compileMoney(spec.Money, b.variables)
	b.fail(yamlfile.At("money", err))
	return r, b.err
}

// Reconciliation returns nil for a check whose records cannot be listed.
func (c *Check) Reconciliation() *Reconciliation { return c.reconciliation }

// Every returns the interval of the schedule, or zero if there is none.
func (r *Reconciliation) Every() time.Duration { return r.every }

// Query returns the read that lists at least the records made in a period, which excludes its end.
func (r *Reconciliation) Query(from, to time.Time) (query.Query, error) {
	from = from.Truncate(time.Second).UTC()
	to = to.Add(time.Second - 1).Truncate(time.Second).UTC()
	q, err := r.list.Bind(expr.Vars{query.From: from, query.To: to, "from_unix": from.Unix(), "to_unix": to.Unix()})
	q.Typed = q.SQL != ""
	return q, err
}

// Entries returns those of the listed records that were made in the period, each once. A record of
// which the time cannot be read, or for which ignore cannot be evaluated, is not excused by that.
func (r *Reconciliation) Entries(records []jsontext.Value, from, to time.Time) ([]Entry, error) {
	var entries []Entry
	seen := map[string]bool{}
	for _, record := range records {
		vars := expr.Vars{"record": record}
		id, err := r.check.id(vars)
		if err != nil {
			return nil, fmt.Errorf("the list must give the fields that creates uses: %w", err)
		}
		created, _ := r.check.createdAt(vars)
		if seen[id] || !created.IsZero() && (created.Before(from) || !created.Before(to)) {
			continue
		}
		seen[id] = true
		ignored, err := holds(r.ignore, vars, false)
		entries = append(entries, Entry{
			ID: id, Created: created, Money: r.money.times(1, vars), Record: keep(record, r.fields), Ignored: ignored && err == nil,
		})
	}
	return entries, nil
}

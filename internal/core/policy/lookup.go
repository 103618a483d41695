package policy

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/core/expr"
	"github.com/deed/deed/internal/core/outcome/query"
)

type lookup struct {
	scope
	name  string
	read  *query.Template
	many  bool
	reads *expr.Reads // what the policy reads of each record
}

func (c *compiler) lookup(at, name string, spec LookupSpec) *lookup {
	if !validName().MatchString(name) {
		c.failf(at, "rules will write lookup.NAME, so use only letters, digits and _ in the name")
	}
	read, err := query.Compile(spec.Spec, variables...)
	c.fail(at, err)
	if err == nil && c.strict {
		for _, param := range slices.Sorted(maps.Keys(spec.Params)) {
			c.expression(at+".params."+param, spec.Params[param], spec.Tool)
		}
	}
	return &lookup{scope: c.scope(at, spec.Scope), name: name, read: read, many: spec.Many}
}

// A Wanted is a read to make before deciding. With Err set there is nothing to read, and the call
// will be denied.
type Wanted struct {
	Name  string
	Query query.Query
	Err   error
}

// Lookups returns the reads whose answers belong in [Facts.Lookups]. A call that its contract does
// not cover causes none.
func (p *Policy) Lookups(in Input) []Wanted {
	if len(p.lookups) == 0 || !in.Contract.PermitsWith(in.Call.Tool, in.Call.Needs) {
		return nil
	}
	var all []Wanted
	e := p.evaluate(in)
	for _, l := range p.lookups {
		if wanted, ok := l.want(e); ok {
			all = append(all, wanted)
		}
	}
	return all
}

// Keep returns a lookup's answer with only the fields that the policy reads. A decision is recorded
// with its facts, and its agent can read those.
func (p *Policy) Keep(name string, records []jsontext.Value) Lookup {
	reads, answer := p.reads(name), Lookup{Partial: len(records) > 0}
	for _, record := range records {
		answer.Records = append(answer.Records, reads.Keep(record))
	}
	return answer
}

// reads returns nil for a lookup that the policy does not have.
func (p *Policy) reads(name string) *expr.Reads {
	if i := slices.IndexFunc(p.lookups, func(l *lookup) bool { return l.name == name }); i >= 0 {
		return p.lookups[i].reads
	}
	return nil
}

func (l *lookup) want(e evaluation) (Wanted, bool) {
	applies, err := l.applies(e)
	wanted := Wanted{Name: l.name, Err: err}
	if applies {
		wanted.Query, wanted.Err = l.read.Bind(e.vars)
	}
	return wanted, applies || err != nil
}

// problem says why rules cannot rest on the lookup for this call.
func (l *lookup) problem(e evaluation) error {
	wanted, ok := l.want(e)
	if !ok || wanted.Err != nil {
		return wanted.Err
	}
	answer, ok := e.Facts.Lookups[l.name]
	if !ok {
		return errors.New("no answer was given")
	}
	return l.check(answer)
}

func (l *lookup) check(answer Lookup) error {
	switch {
	case answer.Error != "":
		return errors.New(answer.Error)
	case len(answer.Records) > 1 && !l.many:
		return fmt.Errorf("it found %d records where one was expected; narrow its query, or set many: true", len(answer.Records))
	}
	return nil
}

// value returns what expressions see.
func (l *lookup) value(answer Lookup) any {
	switch err := l.check(answer); {
	case err != nil:
		return fmt.Errorf("lookup %s: %w", l.name, err)
	case l.many:
		return answer.Records
	case len(answer.Records) == 0:
		return jsontext.Value(nil)
	}
	return answer.Records[0]
}

// findReads tells each lookup what the policy reads of its records, once the rules and limits are compiled.
func (c *compiler) findReads(p *Policy) {
	if len(p.lookups) == 0 {
		return
	}
	// Outcomes have expressions in many members. Taking every text that is one misses none.
	outcomes, _ := json.Marshal(p.document.Outcomes) // the snapshot is made in the same way
	texts := jsontext.NewDecoder(bytes.NewReader(outcomes))
	for token, err := texts.ReadToken(); err == nil; token, err = texts.ReadToken() {
		source := token.String()
		if !strings.Contains(source, "lookup") {
			continue
		}
		e, err := expr.Compile(source, slices.Concat(variables, []string{"record", "output", "item"})...)
		if err == nil {
			e.NoteReads("lookup", &c.reads)
		}
	}
	for _, l := range p.lookups {
		l.reads = c.reads.Member(l.name)
		if l.many {
			l.reads = l.reads.Items()
		}
	}
}

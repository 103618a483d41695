// Package query describes reads of a system of record. A [Spec] from the configuration compiles to
// a [Template], which binds to a [Query] for one call. It does no I/O.
package query

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/yamlfile"
	"github.com/deed/deed/internal/core/expr"
)

// A Spec is a read as the configuration gives it.
type Spec struct {
	Source string `json:"source,omitempty"`
	Target
	Params map[string]string `json:"params,omitempty"` // an expression for each parameter
	// Optional names the parameters that may be null or empty. A request leaves those out.
	Optional []string `json:"optional,omitempty"`
	// Either lets the record be found by the call's parameters alone, or by the receipt's alone.
	Either bool `json:"either,omitzero" yaml:"-"`
}

// A Target says what to read. Exactly one of SQL, Get, Call and Object is set.
type Target struct {
	SQL string `json:"sql,omitempty"` // parameters are written :name

	Get     string `json:"get,omitempty"`     // a path; parameters are written {name}, or join the query string
	Records string `json:"records,omitempty"` // an expression over body: the records of one page
	Next    string `json:"next,omitempty"`    // an expression over body: the next page's URL or parameters

	Call string `json:"call,omitempty"` // an MCP tool, whose arguments are the parameters; it can have Records too

	// Whole asks for one record: the answer to Get or Call as it came. A derived check reads that itself.
	Whole bool `json:"whole,omitzero" yaml:"-"`

	// A connector writes these when it expands its shorthand.
	Vendor  string   `json:"vendor,omitempty" yaml:"-"`  // the connector's name
	Object  string   `json:"object,omitempty" yaml:"-"`  // a type of record that the connector knows how to find
	Include []string `json:"include,omitempty" yaml:"-"` // what the system sends of a record only when asked
}

// A Query is a read with its parameters bound. It holds no credential, and is recorded as it is.
type Query struct {
	Source string `json:"source"`
	Target
	Params map[string]jsontext.Value `json:"params,omitempty"`
	// Typed asks a database to add [Choices] to its rows.
	Typed bool `json:"-"`
}

// A Template is a compiled Spec. It is safe for concurrent use.
type Template struct {
	spec     Spec
	params   []param  // by name
	required []string // parameters that cannot be null
	keys     []string // parameters of which one must have a value: those that depend on the call, if any do
}

type param struct {
	name   string
	value  *expr.Expr
	origin origin
}

// An origin is what a parameter's value depends on.
type origin int

const (
	fixed   origin = iota // nothing but the time
	call                  // the call, and not its receipt
	receipt               // the tool's answer
)

func originOf(source string, variables []string) origin {
	if _, err := expr.Compile(source, "now"); err == nil {
		return fixed
	}
	beforeReceipt := slices.DeleteFunc(slices.Clone(variables), func(name string) bool { return name == "output" })
	if _, err := expr.Compile(source, beforeReceipt...); err == nil {
		return call
	}
	return receipt
}

// Compile checks a Spec whose parameters may use the given variables. Its error is an [*yamlfile.Error].
func Compile(spec Spec, variables ...string) (*Template, error) {
	if spec.Source == "" {
		return nil, yamlfile.Errorf("source", "name one of the sources")
	}
	if err := spec.check(); err != nil {
		return nil, err
	}
	t := &Template{spec: spec, required: pathParams(spec.Get)}
	for _, name := range slices.Sorted(maps.Keys(spec.Params)) {
		value, err := expr.Compile(spec.Params[name], variables...)
		if err != nil {
			return nil, yamlfile.At("params."+name, err)
		}
		p := param{name, value, originOf(spec.Params[name], variables)}
		t.params = append(t.params, p)
		if p.origin != fixed {
			t.keys = append(t.keys, name)
		}
	}
	if t.keys == nil {
		t.keys = slices.Collect(maps.Keys(spec.Params))
	}
	return t, nil
}

// Source names the source that the template reads.
func (t *Template) Source() string { return t.spec.Source }

// Target returns what the template reads.
func (t *Template) Target() Target { return t.spec.Target }

// Without returns the template less a parameter, unless its path needs that.
func (t *Template) Without(name string) *Template {
	less := *t
	if !slices.Contains(t.required, name) {
		less.params = slices.DeleteFunc(slices.Clone(t.params), func(p param) bool { return p.name == name })
	}
	return &less
}

// Bind evaluates the parameters. It fails if one that is not optional is null or empty, or if none has
// a value: such a read would not ask what the configuration says, and could show a false absence or a
// stranger's record.
func (t *Template) Bind(vars expr.Vars) (Query, error) {
	q := Query{Source: t.spec.Source, Target: t.spec.Target, Params: make(map[string]jsontext.Value, len(t.params))}
	for _, p := range t.params {
		value, err := p.value.JSON(vars)
		if err != nil {
			return Query{}, fmt.Errorf("parameter %s: %w", p.name, err)
		}
		if Blank(value) && slices.Contains(t.required, p.name) {
			return Query{}, fmt.Errorf("parameter %s has no value", p.name)
		}
		q.Params[p.name] = value
	}
	if len(t.keys) > 0 && !slices.ContainsFunc(t.keys, func(name string) bool { return given(q.Params[name]) }) {
		return Query{}, errors.New("the call gives no parameter a value, so there is nothing to find the record by")
	}
	for _, p := range t.params {
		if !complete(q.Params[p.name]) && !t.mayLack(p, q) {
			return Query{}, fmt.Errorf("parameter %s is null or empty; if the read is right without it, name it in optional", p.name)
		}
	}
	return q, nil
}

// Lacking returns the parameters that are null or empty for some variables, and for which a read would
// be refused although the others had values. Naming one in optional lets that read be made.
func (t *Template) Lacking(vars expr.Vars) (names []string) {
	for _, p := range t.params {
		value, err := p.value.JSON(vars)
		if err != nil || complete(value) || len(t.keys) == 1 || slices.Contains(t.required, p.name) {
			continue
		}
		others := Query{Params: map[string]jsontext.Value{}}
		for _, other := range t.params {
			others.Params[other.name] = jsontext.Value("true")
		}
		others.Params[p.name] = value
		if !t.mayLack(p, others) {
			names = append(names, p.name)
		}
	}
	return names
}

// mayLack reports whether a query stands although one of its parameters is null or empty.
func (t *Template) mayLack(p param, q Query) bool {
	if p.origin == fixed || slices.Contains(t.spec.Optional, p.name) {
		return true
	}
	// One way of finding the record may be missing as a whole. Bind has seen to it that the other is not.
	return t.spec.Either && !slices.ContainsFunc(t.params, func(other param) bool {
		return other.origin == p.origin && given(q.Params[other.name])
	})
}

// complete reports whether a request would leave out nothing of a value.
func complete(value jsontext.Value) bool {
	return given(value) && !slices.ContainsFunc(Elements(value), Blank)
}

// given reports whether a request would hold anything of a value.
func given(value jsontext.Value) bool {
	if value.Kind() == '[' {
		return slices.ContainsFunc(Elements(value), given)
	}
	return !Blank(value)
}

// A read that finds more than this fails with ErrTooMuch: part of a list proves nothing.
const (
	MaxRecords = 50_000
	MaxBytes   = 64 << 20
)

// A TooMuchError says that a read finds more than Deed or the source can list. A narrower one may succeed.
type TooMuchError string

func (e TooMuchError) Error() string { return string(e) + "; narrow it" }

// ErrTooMuch is the error of a read that exceeds MaxRecords or MaxBytes.
var ErrTooMuch error = TooMuchError(fmt.Sprintf("the read finds more than %d records or %d MiB", MaxRecords, MaxBytes>>20))

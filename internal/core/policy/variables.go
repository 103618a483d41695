package policy

import (
	"cmp"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/core/expr"
)

// models has the type of each variable.
var (
	models    = new(Policy).vars(&Input{})
	variables = slices.Sorted(maps.Keys(models))
)

// Vars returns what expressions see of a call. The result is not safe for concurrent use.
func (p *Policy) Vars(in Input) expr.Vars { return p.vars(&in).Cached() }

func (p *Policy) vars(in *Input) expr.Vars {
	lookups := make(map[string]any, len(p.lookups))
	for _, l := range p.lookups {
		lookups[l.name] = l.value(in.Facts.Lookups[l.name])
	}
	return expr.Vars{
		"tool":      in.Call.Tool,
		"args":      orEmpty(in.Call.Arguments),
		"agent":     in.Contract.Agent,
		"context":   orEmpty(in.Call.Context),
		"footprint": &in.Facts.Footprint,
		"intent":    in.Facts.MergedIntent(),
		"found":     &in.Facts.Found,
		"lookup":    lookups,
		"run":       p.runVariable(&in.Facts),
		"history":   &in.Facts.History,
		"now":       cmp.Or(in.Facts.Now, in.Now),
	}
}

func orEmpty(object jsontext.Value) jsontext.Value {
	if len(object) == 0 || object.Kind() == 'n' {
		return jsontext.Value("{}")
	}
	return object
}

// An evaluation is one call as expressions see it.
type evaluation struct {
	*Input
	vars  expr.Vars
	rules []*rule // those that may apply
}

func (p *Policy) evaluate(in Input) evaluation {
	if in.Prepared != nil {
		return in.Prepared.evaluate(&in)
	}
	return evaluation{&in, p.vars(&in).Cached(), p.rulesFor(&in.Facts)}
}

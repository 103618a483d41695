package outcome

// What a plan needs of a call, for telling a user before any call is made.

import (
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/core/expr"
)

// Parameters returns the expression of each parameter of the ith check.
func (p *Plan) Parameters(i int) map[string]string { return p.spec.Checks[i].Params }

// Inputs returns the values that the ith check reads by name, such as args.amount and record.status.
func (p *Plan) Inputs(i int) (inputs []string) {
	c := p.spec.Checks[i]
	sources := []string{c.Each, c.Where, c.Ignore, c.Creates, c.Created, c.Done, c.Failed}
	for _, source := range c.Params {
		sources = append(sources, source)
	}
	for field, e := range c.Expect {
		inputs = append(inputs, "record."+field)
		sources = append(sources, e.Equals)
	}
	dotted := strings.NewReplacer(`["`, ".", `['`, ".", `"]`, "", `']`, "")
	for _, source := range sources {
		for _, match := range inputUse().FindAllStringSubmatch(source, -1) {
			inputs = append(inputs, match[1]+dotted.Replace(inputPath(match)))
		}
	}
	slices.Sort(inputs)
	return slices.Compact(inputs)
}

// BlankParameters returns the parameters that a call may leave null or empty, although the read needs them.
func (c *Check) BlankParameters() []string {
	nothing := jsontext.Value("{}")
	return c.read.Lacking(expr.Vars{"args": nothing, "context": nothing, "item": nothing, "lookup": nothing, "output": nothing})
}

// Lookback returns how long before its decision a claimed call may have run.
func (c *Check) Lookback() time.Duration { return c.lookback }

// HasLookback reports whether the config says how far behind the source's clock may be.
func (c *Check) HasLookback() bool { return c.statedLookback }

package setup

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/config"
	"github.com/deed/deed/internal/connector/tool"
	"github.com/deed/deed/internal/core/outcome"
	"github.com/deed/deed/internal/core/policy"
	"github.com/deed/deed/internal/core/sensitive"
)

// outcomes names the checks that are uncheckable for some calls or for all, as far as the config shows.
func (d Doctor) outcomes(c *config.Config) {
	for _, plan := range c.Policy.Outcomes() {
		for i, check := range plan.Checks() {
			subject := checkName(plan.ID(), i)
			d.baseline(subject, check, c.BaselineTimeout > 0 && !check.NeedsReceipt())
			for _, input := range plan.Inputs(i) {
				if slices.ContainsFunc(strings.Split(input, "."), sensitive.IsSecretName) {
					d.say(Warn, subject, "is uncheckable when %s holds a secret, which Deed does not keep; use a field that is no secret, such as a card's last digits", input)
				}
			}
			for _, name := range check.BlankParameters() {
				d.say(Warn, subject, "is uncheckable when the parameter %s is null or empty; if the read is right without it, add optional: [%[1]s]", name)
			}
		}
	}
}

func checkName(outcomeID string, i int) string {
	return fmt.Sprintf("outcome %s, check %d", outcomeID, i+1)
}

// baseline says whether a check can tell what was there before a call.
func (d Doctor) baseline(subject string, check *outcome.Check, readFirst bool) {
	const addCreated = "add created, such as created: record.created_at"
	switch {
	case check.Gone() && !readFirst:
		d.say(Fail, subject, "is always uncheckable, because gone needs a read before the call; remove baseline_timeout: 0")
	case check.Gone():
		d.say(OK, subject, "proves a deletion if the agent asks Deed first, and is uncheckable for one that is reported after the fact")
	case check.Dated() && !readFirst && !check.HasLookback():
		d.say(OK, subject, "tells new records by their time; set lookback if the source's clock is over two seconds behind, or they are uncheckable")
	case !check.Creates() || check.Dated():
	case readFirst:
		d.say(Warn, subject, "is uncheckable for a call that is reported after the fact, or when its source is slow; %s", addCreated)
	default:
		d.say(Fail, subject, "is always uncheckable, because its records are not read before the call; %s", addCreated)
	}
}

// parameters finds checks whose reads need an argument that their tool does not require.
func (d Doctor) parameters(p *policy.Policy, tools []tool.Tool) {
	for _, tool := range tools {
		var schema struct {
			Properties map[string]jsontext.Value `json:"properties"`
			Required   []string                  `json:"required"`
		}
		plan := p.Outcome(tool.Name)
		if plan == nil || json.Unmarshal(tool.Schema, &schema) != nil {
			continue
		}
		for i := range plan.Checks() {
			params := plan.Parameters(i)
			for _, name := range slices.Sorted(maps.Keys(params)) {
				argument, plain := strings.CutPrefix(params[name], "args.")
				if plain && schema.Properties[argument] != nil && !slices.Contains(schema.Required, argument) {
					d.say(Warn, checkName(plan.ID(), i), "is uncheckable when a call leaves out %s, as %s allows; if the read is right without it, write args.?%[1]s.orValue(null) and add optional: [%[3]s]", argument, tool.Name, name)
				}
			}
		}
	}
}

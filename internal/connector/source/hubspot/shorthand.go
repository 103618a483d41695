package hubspot

import (
	"cmp"
	"slices"
	"strings"

	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/base/yamlfile"
	"github.com/deed/deed/internal/connector/source/driver"
	"github.com/deed/deed/internal/core/outcome"
	"github.com/deed/deed/internal/core/outcome/query"
)

// Shorthand describes reads such as hubspot: deals.
func (Spec) Shorthand() driver.Shorthand {
	return driver.Shorthand{Include: "properties", Validate: validate, Expand: expand}
}

var validType = lazy.MustCompile(`^[\w-]+$`)

func validate(read query.Spec) error {
	if !validType().MatchString(read.Object) {
		return yamlfile.Errorf("hubspot", "want an object type, such as contacts, deals or 2-1234")
	}
	return nil
}

// expand writes out what reading an object implies.
func expand(c *outcome.CheckSpec) {
	if c.Creates != "" && c.Created == "" {
		c.Created = "record.createdAt"
	}
	c.Include = withProperties(c.Include, c.Fields())
	if c.Creates == "" {
		return
	}
	c.Reconcile = cmp.Or(c.Reconcile, &outcome.ReconcileSpec{})
	if r := c.Reconcile; r.Get == "" {
		r.Vendor, r.Object = c.Vendor, cmp.Or(r.Object, c.Object)
		r.Include = withProperties(slices.Concat(c.Include, r.Include), r.Fields())
	}
}

// withProperties adds the HubSpot properties that fields refer to, since HubSpot sends few unasked.
func withProperties(properties []string, fields []outcome.Path) []string {
	properties = slices.Clone(properties)
	for _, field := range fields {
		if len(field) > 0 && field[0] == "properties" {
			field = field[1:]
		}
		if len(field) > 0 && !strings.ContainsAny(field[0], ".[") && !slices.Contains([]string{"id", "createdAt", "updatedAt", "archived"}, field[0]) {
			properties = append(properties, field[0])
		}
	}
	slices.Sort(properties)
	return slices.Compact(properties)
}

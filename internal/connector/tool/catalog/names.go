package catalog

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/deed/deed/internal/base/lazy"
)

// The tools that the MCP gateway answers itself. No upstream's tool is offered under their names.
const (
	DeclarePlan = "declare_plan"
	CheckAction = "check_action"
)

// longestName is what the strictest clients take.
const longestName = 63

var (
	unportable = lazy.MustCompile(`[^A-Za-z0-9_-]`)
	badStart   = lazy.MustCompile(`^[^A-Za-z_]`)
)

// An Origin is a tool or a prompt as its upstream names it.
type Origin struct {
	Upstream string
	Name     string
}

// Names returns the name under which each origin is offered: unique, and one that every client takes.
func (c *Catalog) Names(origins []Origin) []string { return c.view.Load().names(origins) }

func (v *view) names(origins []Origin) []string {
	type claim struct {
		Origin
		index            int
		wanted, portable string
	}
	claims := make([]claim, len(origins))
	for i, origin := range origins {
		wanted := origin.Upstream + "_" + origin.Name
		if m := v.members[origin.Upstream]; m != nil && m.spec.MCP != nil && m.spec.MCP.KeepNames {
			wanted = origin.Name
		}
		claims[i] = claim{origin, i, wanted, badStart().ReplaceAllString(unportable().ReplaceAllString(wanted, "_"), "_$0")}
	}
	// Rules are written for names, so who gets one must not depend on the order of arrival. The
	// upstream whose own name is the longer part of it comes first, then a name that needs no change.
	altered := func(c claim) int { return len(unportable().FindString(c.wanted)) }
	slices.SortFunc(claims, func(a, b claim) int {
		return cmp.Or(cmp.Compare(len(b.wanted)-len(b.Name), len(a.wanted)-len(a.Name)), cmp.Compare(altered(a), altered(b)),
			cmp.Compare(a.Upstream, b.Upstream), cmp.Compare(a.Name, b.Name))
	})
	names, taken := make([]string, len(origins)), map[string]bool{DeclarePlan: true, CheckAction: true}
	for _, c := range claims {
		name := c.portable
		for taken[name] || len(name) > longestName {
			sum := sha256.Sum256([]byte(c.Upstream + "\x00" + c.Name + "\x00" + name))
			suffix := fmt.Sprintf("_%x", sum[:4])
			name = c.portable[:min(len(c.portable), longestName-len(suffix))] + suffix
		}
		names[c.index], taken[name] = name, true
	}
	return names
}

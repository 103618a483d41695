package policy

import (
	"fmt"
	"maps"
	"slices"

	"github.com/deed/deed/internal/base/plaintext"
)

// A Team is the people who oversee some agents. An agent may be in several teams.
type Team struct {
	Agents Patterns `json:"agents"`
}

// CheckTeam returns an error unless there is a team with a name.
func (s Spec) CheckTeam(name string) error {
	if _, known := s.Teams[name]; known {
		return nil
	}
	if len(s.Teams) == 0 {
		return fmt.Errorf("unknown team %q; define it in the teams section", name)
	}
	return fmt.Errorf("unknown team %q%s", name, plaintext.Suggest(name, slices.Sorted(maps.Keys(s.Teams))))
}

// AgentsOf returns the patterns of the agents of some teams. An unknown team has none.
func (p *Policy) AgentsOf(teams ...string) (patterns []string) {
	for _, name := range teams {
		patterns = append(patterns, p.document.Teams[name].Agents...)
	}
	return patterns
}

// Barring returns the first of a hold's rules that has approvers, none of which is among some teams.
func (p *Policy) Barring(rules, teams []string) (rule Rule, barred bool) {
	member := func(team string) bool { return slices.Contains(teams, team) }
	for _, r := range p.document.Rules {
		if len(r.Approvers) > 0 && slices.Contains(rules, r.ID) && !slices.ContainsFunc(r.Approvers, member) {
			return r, true
		}
	}
	return Rule{}, false
}

// Applying drops from some ids the rules and limits that apply to none of some agents. Nil stands for all agents.
func (p *Policy) Applying(ids, agents []string) []string {
	if agents == nil {
		return ids
	}
	scopes := map[string]Patterns{}
	for _, r := range p.document.Rules {
		scopes[r.ID] = r.Agent
	}
	for _, l := range p.document.Limits {
		scopes[l.ID] = l.Agent
	}
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !slices.ContainsFunc(agents, scopes[id].Match) })
}

func (c *compiler) checkTeams(spec Spec) {
	for _, name := range slices.Sorted(maps.Keys(spec.Teams)) {
		if !validID().MatchString(name) {
			c.failf("teams."+name, "use up to 100 letters, digits and dashes, as in support")
		}
		if len(spec.Teams[name].Agents) == 0 {
			c.failf("teams."+name, `list its agents, as in agents: ["support-*"]`)
		}
	}
	for i, r := range spec.Rules {
		at := fmt.Sprintf("rules[%d].approvers", i)
		switch {
		case r.Approvers == nil:
		case len(r.Approvers) == 0:
			c.failf(at, "this is empty; name a team, or remove it to let any reviewer answer")
		case r.Then != Hold && r.Then != Off:
			c.failf(at, "only a rule with then: hold has approvers")
		}
		for _, team := range r.Approvers {
			c.fail(at, spec.CheckTeam(team))
		}
	}
}

package browse

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/connector/tool"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/footprint"
	"github.com/deed/deed/internal/core/policy"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/storage/store"
)

// Agents returns the agents, by name.
func (r Reader) Agents() (list api.AgentList, err error) {
	agents, err := r.store.Agents()
	for _, agent := range keep(r, agents, func(a store.Agent) string { return a.Name }) {
		tokens, err := r.store.Tokens(evidence.AgentStream(agent.Name))
		if err != nil {
			return list, err
		}
		list.Agents = append(list.Agents, api.Agent{Name: agent.Name, Revoked: agent.Revoked, Tokens: tokens})
	}
	return list, err
}

// Keys returns the API keys, oldest first. A team's are those of its people and its agents.
func (r Reader) Keys() (api.KeyList, error) {
	if err := r.oversee(); err != nil {
		return api.KeyList{}, err
	}
	list, err := auth.New(r.service.ledger).Keys(r.ctx)
	list.Keys = slices.DeleteFunc(list.Keys, func(key api.Key) bool {
		ours := slices.Contains(r.caller.Teams, key.Team) || key.Role == evidence.Agent && r.caller.Sees(key.Name)
		return r.caller.InTeam() && !ours
	})
	return list, err
}

// Revocation returns who revoked a key or stopped an agent, given its stream. It is zero for one that is not revoked.
func (r Reader) Revocation(stream string) (api.Answer, error) {
	if err := r.oversee(); err != nil {
		return api.Answer{}, err
	}
	last, err := r.store.Last(stream)
	revocation := api.Answer{Time: last.Time, Note: r.Mask(action.Payload[string](last, evidence.PayloadNote))}
	switch body := last.Body.(type) {
	case evidence.KeyRevoked:
		revocation.By, revocation.Answer = body.By, "revoked"
	case evidence.AgentRevoked:
		revocation.By, revocation.Answer = body.By, "stopped"
	default:
		return api.Answer{}, err
	}
	return revocation, err
}

// ToolUses returns each agent's history with each tool that it has called.
func (r Reader) ToolUses() ([]store.ToolUse, error) {
	uses, err := r.store.Index().ToolUses()
	return keep(r, uses, func(u store.ToolUse) string { return u.Agent }), err
}

// Checks says how the writes of a tool without an outcome are checked. It returns nil for a tool that only reads.
type Checks interface {
	Describe(ctx context.Context, p *policy.Policy, tool string) *api.ToolCheck
	// ShowsLookups reports whether the agent of a decision could have made the reads of its lookups itself.
	ShowsLookups(p *policy.Policy, in policy.Input) bool
}

// UseChecks gives the service its describer of derived checks, before the first read.
func (s *Service) UseChecks(c Checks) { s.checks = c }

// Tool returns one entry of [Reader.Tools].
func (r Reader) Tool(name string) (api.Tool, error) {
	list, err := r.Tools()
	if i := slices.IndexFunc(list.Tools, func(t api.Tool) bool { return t.Name == name }); i >= 0 {
		return list.Tools[i], err
	}
	return api.Tool{Name: name, Operation: string(footprint.Unknown)}, err
}

// Tools lists each tool that Deed offers or an agent has called, with what covers it.
func (r Reader) Tools() (list api.ToolList, err error) {
	mayCall, err := r.callable()
	if err != nil {
		return list, err
	}
	agents, err := r.agents()
	if err != nil {
		return list, err
	}
	p := r.service.policy()
	tools := map[string]api.Tool{}
	for _, t := range r.service.catalog.Tools() {
		if !mayCall(t.Name) {
			continue
		}
		tool := api.Tool{Name: t.Name, Description: t.Description, Offered: true}
		tool.Operation = string(p.Examine(policy.Call{Tool: t.Name, Arguments: jsontext.Value("{}")}, PolicyTool(t)).Footprint.Operation)
		if t.Dialect != "" {
			tool.Operation = string(footprint.Write) // whatever its name suggests, it takes any SQL
		}
		if tool.Change, err = changeOf(r.store, t.Name); err != nil {
			return list, err
		}
		if t.IsInstructions {
			tool.Offered, tool.Operation = false, string(footprint.Read)
		}
		if tool.Offered || tool.Change != nil {
			tools[t.Name] = tool
		}
	}
	uses, err := r.ToolUses()
	if err != nil {
		return list, err
	}
	for _, use := range uses {
		tool := tools[use.Tool]
		tool.Name, tool.Calls = use.Tool, tool.Calls+use.Calls
		tool.Operation = slices.MaxFunc(append(use.Operations, tool.Operation), byImpact)
		tools[use.Tool] = tool
	}
	for _, name := range slices.Sorted(maps.Keys(tools)) {
		tool := tools[name]
		cover := p.Covering(name)
		tool.Rules, tool.Limits, tool.Outcome = p.Applying(cover.Rules, agents), p.Applying(cover.Limits, agents), cover.Outcome
		tool.Unverified = tool.Operation != string(footprint.Read) && tool.Outcome == ""
		if tool.Unverified && r.service.checks != nil {
			tool.Check = r.service.checks.Describe(r.ctx, p, name)
			tool.Unverified = tool.Check != nil && tool.Check.How == ""
		}
		list.Tools = append(list.Tools, tool)
	}
	return list, nil
}

// callable returns a test of whether an agent that the caller oversees may call a tool.
func (r Reader) callable() (func(tool string) bool, error) {
	if err := r.oversee(); err != nil {
		return nil, err
	}
	agents, err := r.agents()
	var patterns []string
	for _, agent := range agents {
		patterns = append(patterns, r.service.policy().Contract(agent, nil, r.now()).Tools...)
	}
	return func(tool string) bool { return agents == nil || evidence.MatchAny(patterns, tool) }, err
}

// byImpact orders operations so that a tool is listed by the one with the widest impact that it has made.
func byImpact(a, b string) int {
	order := []footprint.Operation{footprint.Read, footprint.Unknown, footprint.Write, footprint.External}
	return cmp.Compare(slices.Index(order, footprint.Operation(a)), slices.Index(order, footprint.Operation(b)))
}

func changeOf(r store.Reader, name string) (*api.ToolChange, error) {
	tool, err := r.Tool(name)
	if err != nil || tool.Seen == tool.Accepted {
		return nil, err
	}
	change := &api.ToolChange{Hash: tool.Seen}
	if change.Accepted, err = r.Document(tool.Accepted); err != nil {
		return nil, err
	}
	change.Offered, err = r.Document(tool.Seen)
	return change, err
}

// PolicyTool returns what a policy reads of a tool.
func PolicyTool(t tool.Tool) policy.Tool {
	return policy.Tool{
		Description: t.Description, Schema: t.Schema, Dialect: t.Dialect, Hint: t.Hint(),
		Tables: t.Tables, Views: t.Views, Writers: t.Writers, Functions: t.Functions,
	}
}

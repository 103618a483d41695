package console

import (
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
)

type toolRow struct {
	api.Tool
	Figures *figures
	Changed *toolChange
}

func (c *Console) tools(r *request) error {
	f, errFrame := r.frame("/tools", "Tools")
	list, errList := r.read.Tools()
	totals, errTotals := r.read.Totals()
	if err := errors.Join(errFrame, errList, errTotals); err != nil {
		return err
	}
	counted, rows := byTool(totals, period{}), make([]toolRow, len(list.Tools))
	for i, tool := range list.Tools {
		rows[i] = toolRow{Tool: tool, Figures: counted.of(tool.Name)}
		if tool.Change != nil {
			rows[i].Changed = newToolChange(f, tool.Name, "/tools", tool.Change)
		}
	}
	return r.render("tools", struct {
		*frame
		Tools []toolRow
	}{f, rows})
}

type agentRow struct {
	api.Agent
	Contract   evidence.Contract // that a run would get now
	Figures    *figures
	Last       time.Time // of its allowed calls
	Revocation api.Answer
}

func (c *Console) agents(r *request) error {
	f, errFrame := r.frame("/agents", "Agents")
	list, errList := r.read.Agents()
	keys, errKeys := r.read.Keys()
	totals, errTotals := r.read.Totals()
	uses, errUses := r.read.ToolUses()
	if err := errors.Join(errFrame, errList, errKeys, errTotals, errUses); err != nil {
		return err
	}
	// An admin's key can act too, but its holder is listed only once it has.
	last := map[string]time.Time{}
	for _, key := range keys.Keys {
		if key.Role == evidence.Agent {
			last[key.Name] = time.Time{}
		}
	}
	for _, use := range uses {
		last[use.Agent] = slices.MaxFunc([]time.Time{last[use.Agent], use.Last}, time.Time.Compare)
	}
	var rows []agentRow
	counted := byAgent(totals, period{})
	for _, agent := range list.Agents {
		at, listed := last[agent.Name]
		if !listed && agent.Revoked.IsZero() {
			continue
		}
		revocation, err := r.read.Revocation(evidence.AgentStream(agent.Name))
		if err != nil {
			return err
		}
		rows = append(rows, agentRow{agent, c.Gate.Policy().Contract(agent.Name, nil, r.now), counted.of(agent.Name), at, revocation})
	}
	return r.render("agents", struct {
		*frame
		Agents []agentRow
	}{f, rows})
}

func (c *Console) revokeAgent(r *request) error {
	agent, err := c.Gate.RevokeAgent(r.ctx(), r.caller, r.field("name"), api.Note{Note: r.note()})
	if err != nil {
		return c.refuse(r, err, (*Console).agents)
	}
	return r.done("/agents", "%s is stopped. Every call that it makes is denied.", agent.Name)
}

func (c *Console) restoreAgent(r *request) error {
	agent, err := c.Gate.RestoreAgent(r.ctx(), r.caller, r.field("name"), api.Note{Note: r.note()})
	if err != nil {
		return c.refuse(r, err, (*Console).agents)
	}
	return r.done("/agents", "%s may act again.", agent.Name)
}

type keyRow struct {
	api.Key
	Revocation api.Answer
}

func (c *Console) keys(r *request) error { return c.showKeys(r, api.Key{}) }

// showKeys shows the secret of a key that was just made.
func (c *Console) showKeys(r *request, made api.Key) error {
	f, errFrame := r.frame("/keys", "Keys")
	list, errList := r.read.Keys()
	if err := errors.Join(errFrame, errList); err != nil {
		return err
	}
	var rows []keyRow
	for _, key := range slices.Backward(list.Keys) {
		revocation, err := r.read.Revocation(key.ID)
		if err != nil {
			return err
		}
		rows = append(rows, keyRow{key, revocation})
	}
	return r.render("keys", struct {
		*frame
		Keys  []keyRow
		Made  api.Key
		Teams []string
		Once  string // keeps a reload from making a second key
	}{f, rows, made, slices.Sorted(maps.Keys(c.Gate.Policy().Spec().Teams)), rand.Text()})
}

func (c *Console) createKey(r *request) error {
	wanted, caller := api.KeyRequest{Name: r.field("name"), Role: evidence.Role(r.field("role")), Team: r.field("team")}, r.caller
	if once := r.field("once"); once != "" {
		caller = c.Auth.Idempotent(caller, once, r.Pattern, []byte(string(wanted.Role)+" "+wanted.Team+" "+wanted.Name))
	}
	key, err := c.Auth.CreateKey(r.ctx(), caller, wanted)
	if err != nil {
		return c.refuse(r, err, (*Console).keys)
	}
	return c.showKeys(r, key)
}

func (c *Console) revokeKey(r *request) error {
	key, err := c.Auth.RevokeKey(r.ctx(), r.caller, r.id(), api.Note{Note: r.note()})
	if err != nil {
		return c.refuse(r, err, (*Console).keys)
	}
	return r.done("/keys", "The key of %s is revoked, and the sessions made with it have ended.", key.Name)
}

package gate

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/connector/tool"
	"github.com/deed/deed/internal/core/policy"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/browse"
	"github.com/deed/deed/internal/service/problem"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/storage/store"
)

// UseDefinitions gives the gate all that needs accepting when it changes, before the first call. By
// default that is the executor's tools.
func (g *Gate) UseDefinitions(c browse.Catalog) { g.definitions = c }

// Tools returns the tools that Deed offers and the caller may use, as they were last accepted: a
// description can instruct a model. Changed names those that their servers now define otherwise.
func (g *Gate) Tools(ctx context.Context, c auth.Caller) (tools []tool.Tool, changed []string, err error) {
	contract := g.Policy().Contract(c.Name, nil, g.ledger.Now())
	for _, t := range g.executor.Tools() {
		if !contract.Permits(t.Name) {
			continue
		}
		accepted, current, err := g.AsAccepted(ctx, t)
		if err != nil {
			return nil, nil, err
		}
		if !current {
			changed = append(changed, t.Name)
		}
		tools = append(tools, accepted)
	}
	return tools, changed, nil
}

// AsAccepted returns a tool as it was last accepted, and whether it still is so.
func (g *Gate) AsAccepted(ctx context.Context, t tool.Tool) (accepted tool.Tool, current bool, err error) {
	r := g.store.Read(ctx)
	known, err := r.Tool(t.Name)
	if err != nil || known.Accepted.IsZero() || known.Accepted == g.definitionOf(t).Hash {
		return t, true, err
	}
	definition, err := r.Document(known.Accepted)
	return t.WithDefinition(definition), false, err
}

// AwaitAccepted returns once the definition that a tool now has is accepted, on any node.
func (g *Gate) AwaitAccepted(ctx context.Context, name string) error {
	return g.ledger.Await(ctx, evidence.ToolStream(name), func() (bool, error) {
		t, offered := g.executor.Lookup(name)
		known, err := g.store.Read(ctx).Tool(name)
		return !offered || known.Accepted == g.definitionOf(t).Hash, err
	})
}

// RecordTools records the definitions that are new or have changed.
func (g *Gate) RecordTools(ctx context.Context) error {
	tools := g.definitions.Tools()
	return g.ledger.Append(ctx, func(tx *ledger.Tx) error {
		for _, t := range tools {
			if _, err := recordTool(tx, t.Name, g.definitionOf(t)); err != nil {
				return err
			}
		}
		return nil
	})
}

// recordTool records a definition unless it is the last one seen, and reports whether it differs from
// the accepted one.
func recordTool(tx *ledger.Tx, name string, definition ledger.Document) (changed bool, err error) {
	known, err := tx.Tool(name)
	if err == nil && known.Seen != definition.Hash {
		tx.Add(ledger.Draft{
			Stream: evidence.ToolStream(name), Body: evidence.ToolSeen{Tool: name},
			Documents: map[string]ledger.Document{evidence.DocumentTool: definition},
		})
	}
	return !known.Accepted.IsZero() && known.Accepted != definition.Hash, err
}

// A lastDefinition spares each call of a tool scanning the same definition again.
type lastDefinition struct {
	written  []byte
	recorded ledger.Document
}

// definitionOf gives a server that merely reorders its JSON the same document. Deed's own tools
// have no upstream to change them, so theirs is constant.
func (g *Gate) definitionOf(t tool.Tool) ledger.Document {
	if last, ok := g.lastDefinitions.Load(t.Name); ok && bytes.Equal(last.(lastDefinition).written, t.Definition) {
		return last.(lastDefinition).recorded
	}
	text, err := evidence.Normalize(t.Definition)
	if err != nil {
		text = jsondoc.Encode(string(t.Definition))
	}
	if clean, redacted := redactOne(text); redacted && clean[0] == '{' { // a change to a secret is still a change
		text = slices.Concat(clean[:len(clean)-1], []byte(`,"_redacted":`), jsondoc.Encode(g.ledger.Key().Tag("definition", string(text))), []byte("}"))
	}
	recorded := ledger.NewDocument(text)
	g.lastDefinitions.Store(t.Name, lastDefinition{t.Definition, recorded})
	return recorded
}

// redactTool removes the secrets from what a server says of its tool, and reports whether there were any.
func redactTool(t *policy.Tool) bool {
	description, inDescription := redactOne([]byte(t.Description))
	schema, inSchema := redactOne(t.Schema)
	t.Description, t.Schema = string(description), schema
	return inDescription || inSchema
}

// errStaleDefinition means that the call was not examined by the accepted definition of its tool.
var errStaleDefinition = errors.New("the tool's definition keeps changing; send the call again")

// confirmDefinition fails unless the call was examined by its tool's accepted definition. The agent
// reads that one in its packet, and parts of it in the reasons.
func (d *decision) confirmDefinition() error {
	if d.definition.Hash.IsZero() {
		return nil
	}
	known, err := d.tx.Tool(d.call.Tool)
	if err == nil && !known.Accepted.IsZero() && known.Accepted != d.definition.Hash {
		d.toJudgeBy, err = d.tx.Document(known.Accepted)
	}
	if err == nil && !bytes.Equal(d.toJudgeBy, d.accepted) {
		return errStaleDefinition
	}
	return err
}

// AcceptTool accepts a tool's changed definition, so that its calls are no longer held for that.
func (g *Gate) AcceptTool(ctx context.Context, c auth.Caller, name string, req api.AcceptRequest) (api.Tool, error) {
	if err := cmp.Or(c.May(auth.Administer), g.RecordTools(ctx)); err != nil {
		return api.Tool{}, err
	}
	err := c.Once(ctx, g.ledger, func(tx *ledger.Tx) error {
		tool, err := tx.Tool(name)
		switch {
		case err != nil:
			return err
		case tool.Seen.IsZero():
			return problem.Named(store.ErrNotFound, "tool", name)
		case !req.Hash.IsZero() && req.Hash != tool.Seen:
			return problem.Conflict("the tool has changed again since that definition; look at it once more")
		case tool.Seen != tool.Accepted:
			tx.Add(ledger.Draft{Stream: evidence.ToolStream(name), Body: evidence.ToolAccepted{By: c.Name, Tool: name}, Request: c.Request()})
			return g.liftHolds(tx, name)
		}
		return nil
	})
	if err != nil {
		return api.Tool{}, err
	}
	return g.browse.As(ctx, c).Tool(name)
}

// Identify says whom the caller stands for.
func (g *Gate) Identify(ctx context.Context, c auth.Caller) (api.Identity, error) {
	identity := api.Identity{Name: c.Name, Role: c.Role, Teams: c.Teams}
	if c.May(auth.Act) != nil {
		return identity, nil
	}
	agent, err := g.store.Read(ctx).Agent(c.Name)
	identity.Mode, identity.Revoked = g.Policy().Contract(c.Name, nil, g.ledger.Now()).Mode, !agent.Revoked.IsZero()
	return identity, err
}

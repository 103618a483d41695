package gate

import (
	"context"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/core/derive"
	"github.com/deed/deed/internal/core/footprint"
	"github.com/deed/deed/internal/core/policy"
)

// A Deriver makes the check of a write that has no configured outcome. It returns nil if there is nothing to say.
type Deriver interface {
	Derive(context.Context, *policy.Policy, policy.Call, *footprint.Footprint, evidence.Via) *derive.Check
}

// UseDeriver gives the gate its deriver, before the first call.
func (g *Gate) UseDeriver(d Deriver) { g.deriver = d }

// derive works from the arguments as they are recorded, so that the check holds no secret.
func (g *Gate) derive(ctx context.Context, p *proposal) {
	if g.deriver == nil || p.settings.Policy.Outcome(p.call.Tool) != nil {
		return
	}
	call := policy.Call{Tool: p.call.Tool, Arguments: p.payloads[evidence.PayloadArguments]}
	via := p.via
	if p.seen.announced {
		via = evidence.ViaDeed
	}
	if check := g.deriver.Derive(ctx, p.settings.Policy, call, &p.facts.Footprint, via); check != nil {
		p.check, p.derived = jsondoc.Encode(check), check.Why == ""
	}
}

// MayVerify reports whether any call could get a check, configured or derived.
func (g *Gate) MayVerify() bool {
	for _, override := range g.Policy().Spec().Footprints {
		if override.Verify != nil && override.Verify.Source != "" {
			return true
		}
	}
	return len(g.Policy().Outcomes()) > 0 || len(g.executor.Tools()) > 0
}

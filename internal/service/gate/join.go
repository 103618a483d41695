package gate

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/jsondoc"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/policy"
	"github.com/deed/deed/internal/core/search"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/service/browse"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/storage/store"
)

// One call can reach Deed by several ways: the model proxy sees it before the agent does, the agent's
// code or the MCP gateway as it runs, and a trace afterwards. The first makes the action, and the others
// join it. Each way joins an action once, so two equal calls stay two actions. A call is known by the
// id that the model gave it, or else by its agent, tool and arguments.

// A Sighting says how and when a call was seen. It is zero for a call that the agent's code brings.
type Sighting struct {
	Way evidence.Way
	// Began and Ended bound when the call ran, for one that was not kept waiting for its decision.
	Began, Ended time.Time
	// Delay is how long after its decision an allowed call may reach the agent.
	Delay time.Duration
	// NoArguments says that the way did not show them.
	NoArguments bool

	claimed   time.Time // when the call ran, by the caller's word
	announced bool      // it is on its way to the MCP gateway
	awaited   []string  // the equal calls under way that it has waited for
}

const (
	// joinWindow is how long after the proxy let a call through the agent may run it.
	joinWindow = time.Hour
	// joinSkew is how far the clock of a trace may be from Deed's.
	joinSkew = 2 * time.Minute
	// maxNearby is how many of a tool's latest calls a span without arguments is compared with.
	maxNearby = 256
)

// DecideSighted is [Gate.Decide] for a call in a model's answer.
func (g *Gate) DecideSighted(ctx context.Context, c auth.Caller, req api.ActionRequest, seen Sighting) (api.Action, error) {
	d, err := g.submit(ctx, c, req, evidence.ViaAgent, seen, nil)
	if err != nil {
		return api.Action{}, err
	}
	return d.view(), nil
}

// AwaitingResult returns the run's action for a model's call, if only the proxy can tell its result.
// Otherwise it returns the zero action.
func (g *Gate) AwaitingResult(ctx context.Context, c auth.Caller, run, callID string) (api.Action, error) {
	r, now := g.store.Read(ctx), g.Now()
	ids, err := r.KnownBy(g.callIDTag(c, callID), time.Time{}, now.Add(joinSkew), run)
	if err != nil {
		return api.Action{}, err
	}
	var found api.Action
	for _, id := range ids { // where calls share an id, results come in their order
		chain, err := r.Chain(id)
		if err != nil {
			return api.Action{}, err
		}
		a := action.Fold(chain)
		if a.Reported != "" {
			break
		}
		if a.Decision == evidence.Allow && !a.SeenBy("") {
			found = browse.View(chain, "", now)
		}
	}
	return found, nil
}

func (g *Gate) callIDTag(c auth.Caller, id string) evidence.Tag {
	return g.ledger.Key().Tag("call id", c.Name, id)
}

func (d *decision) toolTag() evidence.Tag {
	return d.gate.ledger.Key().Tag("tool", d.caller.Name, d.call.Tool)
}

// commandTag is the same for a shell command under any tool's name, and empty for another call. A client
// may show its hooks another tool than the one that its model called.
func (d *decision) commandTag() evidence.Tag {
	var arguments struct {
		Command string `json:"command"`
		Cmd     string `json:"cmd"`
	}
	if len(d.facts.Footprint.Commands) == 0 || json.Unmarshal(d.call.Arguments, &arguments) != nil || arguments.Command+arguments.Cmd == "" {
		return ""
	}
	return d.gate.ledger.Key().Tag("command", d.caller.Name, cmp.Or(arguments.Command, arguments.Cmd))
}

// sight finds, for a trace, the equal calls of about its time.
// Without arguments, any call of the tool may be equal.
func (g *Gate) sight(ctx context.Context, p *proposal, seen Sighting) (err error) {
	if seen.Way != evidence.WayTrace {
		return nil
	}
	index, since, until := g.store.Read(ctx).Index(), seen.Began.Add(-joinSkew), seen.Ended.Add(joinSkew)
	if !seen.NoArguments {
		p.nearby, err = index.ActionsOfCall(p.tag, since, until)
		return err
	}
	actions, err := index.Actions(store.Filter{Agent: p.caller.Name, Tool: p.call.Tool, Since: since, Until: until}, maxNearby)
	for _, a := range actions {
		p.nearby = append(p.nearby, a.ID)
	}
	return err
}

// knownBy returns the tags by which another way can find this request's action. A trace finds any
// other by its time, unless it was held.
func (d *decision) knownBy(contract evidence.Contract) (tags []evidence.Tag) {
	if d.request.CallID != "" || d.seen.Way == evidence.WayProxy {
		tags = append(tags, d.gate.callIDTag(d.caller, d.request.CallID))
	}
	if d.seen.Way != "" || d.chain != nil || d.settings.Proxied && contract.Mode == evidence.Observe {
		tags = append(tags, d.tag)
	}
	if d.seen.announced {
		tags = append(tags, d.gate.announcedTag(d.tag))
	}
	if d.seen.Way == evidence.WayProxy {
		tags = append(tags, d.toolTag())
		if command := d.commandTag(); command != "" {
			tags = append(tags, command)
		}
	}
	return tags
}

// period returns when the action that the call may join was requested.
func (p *proposal) period(now time.Time) (since, until time.Time) {
	switch p.seen.Way {
	case evidence.WayProxy:
		return p.seen.Began, now
	case evidence.WayTrace:
		return p.seen.Began.Add(-joinWindow), p.seen.Ended.Add(joinSkew)
	}
	return now.Add(-joinWindow), now
}

// findJoinable returns the chain of the action that this call already is, or nil.
func (d *decision) findJoinable() ([]evidence.Entry, error) {
	if d.via == evidence.ViaDeed && d.chain == nil && d.gate.announces(d.caller.Name) {
		chain, err := d.gate.findAnnounced(d.tx, d.tag)
		if chain != nil || err != nil {
			return chain, err
		}
	}
	first := d.seen.Way == evidence.WayProxy && d.seen.Began.IsZero()
	alone := d.seen.Way == "" && d.via != evidence.ViaClaim && !d.settings.Proxied
	// A hold that still waits gives way to the allow that the same call has got through the proxy.
	ownHold := d.chain != nil && (!d.live() || action.Fold(d.chain).Approval != api.ApprovalPending)
	if first || alone || ownHold {
		return nil, nil
	}
	type lookup struct {
		tag  evidence.Tag
		also []string
		same func(action.Action) bool
	}
	searches := []lookup{
		{d.tag, d.nearby, func(action.Action) bool { return true }},
		{d.toolTag(), nil, func(a action.Action) bool { return d.resembles(a, false) }},
	}
	if command := d.commandTag(); command != "" && d.via == evidence.ViaAgent {
		searches = append(searches, lookup{command, nil, func(action.Action) bool { return true }})
	}
	if d.request.CallID != "" {
		byID := lookup{d.gate.callIDTag(d.caller, d.request.CallID), nil, func(a action.Action) bool { return d.resembles(a, true) }}
		searches = slices.Insert(searches, 0, byID)
	}
	since, until := d.period(d.now)
	for _, s := range searches {
		ids, err := d.tx.KnownBy(s.tag, since, until, "")
		if err != nil {
			return nil, err
		}
		chain, err := d.closest(append(ids, s.also...), s.same)
		if chain != nil || err != nil {
			return chain, err
		}
	}
	return nil, nil
}

// closest returns the chain of the action, among those that the call may join, that was requested
// nearest to its start. Without a start that is the oldest.
func (d *decision) closest(ids []string, same func(action.Action) bool) (best []evidence.Entry, err error) {
	var distance time.Duration
	start, _ := d.period(d.now)
	if !d.seen.Began.IsZero() {
		start = d.seen.Began
	}
	for _, id := range ids {
		state, err := d.tx.Action(id)
		if err != nil {
			return nil, err
		}
		if d.live() && state.Execution != evidence.ExecutionRunning {
			continue
		}
		chain, err := d.tx.Chain(id)
		if err != nil {
			return nil, err
		}
		a := action.Fold(chain)
		if from := a.Request.Time.Sub(start).Abs(); same(a) && d.mayJoin(a) && (best == nil || from < distance) {
			best, distance = chain, from
		}
	}
	return best, nil
}

// live reports whether the agent's code waits for this decision before the call runs.
func (d *decision) live() bool { return d.seen.Way == "" && d.via != evidence.ViaClaim }

func (d *decision) mayJoin(a action.Action) bool {
	switch {
	case d.seen.Way == evidence.WayTrace && d.refusedThen(a):
		return a.SeenBy("") // each try of a refused call leaves a span, unless the agent never got the call
	case slices.Contains(a.Sightings, action.Sighting{Way: d.seen.Way, Via: d.via}):
		return false
	case d.live():
		return a.Sightings[0].Way == evidence.WayProxy && a.Via == evidence.ViaAgent
	case d.seen.Way == "":
		return a.Sightings[0].Way != "" && a.Decision == evidence.Allow
	}
	return true
}

// refusedThen reports whether an action had no allow yet when the traced call ended.
func (d *decision) refusedThen(a action.Action) bool {
	return a.Decision != evidence.Allow || a.Request.Seq > 0 && d.seen.Ended.Before(a.Decided.Time)
}

// resembles reports whether the call can be an action's, although a framework has filled in defaults.
// With the same id it may also lack members, or have a server's name before the tool's. But Deed itself
// executes only what was judged.
func (d *decision) resembles(a action.Action, sameID bool) bool {
	if a.Call == d.tag || d.via == evidence.ViaDeed {
		return a.Call == d.tag
	}
	if !strings.HasSuffix(d.call.Tool, a.Tool) && !strings.HasSuffix(a.Tool, d.call.Tool) {
		return false
	}
	if d.seen.NoArguments {
		return true
	}
	var theirs, ours map[string]jsontext.Value
	if json.Unmarshal(a.Request.Payload(evidence.PayloadArguments), &theirs) != nil || json.Unmarshal(d.payloads[evidence.PayloadArguments], &ours) != nil {
		return false
	}
	for name, value := range theirs {
		if other, shared := ours[name]; shared && !sameMeaning(value, other) || !shared && !sameID {
			return false
		}
	}
	return true
}

func sameMeaning(a, b []byte) bool {
	a, errA := action.Meaning(a)
	b, errB := action.Meaning(b)
	return errA == nil && errB == nil && bytes.Equal(a, b)
}

// withinApproval reports whether the call does no more than the one that a person saw in an action. An
// agent's framework may fill in the defaults of the tool's schema, and word a shell command its own way.
func (d *decision) withinApproval(a action.Action) bool {
	seen, sent := a.Request.Payload(evidence.PayloadArguments), d.payloads[evidence.PayloadArguments]
	if d.via == evidence.ViaDeed {
		return action.SameCall(seen, sent)
	}
	if d.commandTag() != "" {
		return true
	}
	var theirs, ours map[string]jsontext.Value
	if json.Unmarshal(seen, &theirs) != nil || json.Unmarshal(sent, &ours) != nil {
		return action.SameCall(seen, sent)
	}
	var schema struct {
		Properties map[string]struct {
			Default jsontext.Value `json:"default"`
		} `json:"properties"`
	}
	for _, declared := range [][]byte{d.request.Schema, a.Request.Payload(evidence.PayloadSchema)} {
		_ = json.Unmarshal(declared, &schema) // one that cannot be read gives no defaults
	}
	for name, value := range ours {
		approved, shown := theirs[name]
		if !shown {
			approved = schema.Properties[name].Default
		}
		if approved == nil || !action.SameCall(approved, value) {
			return false
		}
	}
	return true
}

// join adds the call to the action that it already is, and reports whether it did.
//
// A later way may know more, such as the folder or a narrower contract, so a call that waits is judged
// again, on what the first decision knew of limits, approvals and the run. If that does not allow it,
// the first action ends and the call is decided as a new one.
func (d *decision) join(in policy.Input, ran *result) (bool, error) {
	chain, err := d.findJoinable()
	if chain == nil || err != nil {
		return false, err
	}
	a := action.Fold(chain)
	allowed := true
	if d.live() {
		if err := d.stayInRevokedRun(a.Run); err != nil {
			return false, err
		}
		before := asBefore(in, a)
		if a.Approval == api.ApprovalUsed && !d.withinApproval(a) {
			before.Facts.Approval = policy.Approval{}
		}
		allowed = d.settings.Policy.Decide(before).Decision == evidence.Allow
		if err := d.confirmRules(&before); err != nil {
			return false, err
		}
	}
	if !allowed {
		stopped := newResult(api.Result{Status: evidence.ExecutionError, Output: jsondoc.Encode("Deed stopped the call when the agent came to run it.")})
		d.tx.Add(stopped.reported(chain))
		return false, nil
	}
	draft, err := d.joining(a)
	if err != nil {
		return false, err
	}
	draft.Payloads = unlessErased(chain, draft.Payloads)
	endHolds(d.tx, []action.State{action.Fold(d.chain).State})
	d.chain, d.allowed = chain, d.live()
	d.add(draft)
	if d.via == evidence.ViaDeed {
		d.track()
	}
	if ran != nil && a.Decision == evidence.Allow && a.Reported == "" && !a.SeenBy("") {
		d.add(ran.reported(d.chain))
	}
	if d.request.Run == "" || d.request.Run == a.Run {
		return true, nil
	}
	return true, markIncomplete(d.tx, d.caller, d.request.Run)
}

// errRevokedRun means that the call was allowed in a run that has since been revoked, and is to be decided there.
var errRevokedRun = errors.New("the call's run has been revoked")

func (d *decision) stayInRevokedRun(id string) error {
	run, err := d.tx.Run(id)
	if err != nil || !run.Revoked || run.ID == d.run.ID {
		return err
	}
	d.run = run
	return errRevokedRun
}

// joining returns the event that adds to an action what only this way in knows.
func (d *decision) joining(a action.Action) (ledger.Draft, error) {
	joined := evidence.Joined{Way: d.seen.Way, Via: d.via, Run: d.request.Run, Key: d.caller.Key}
	payloads := map[string][]byte{}
	if d.live() {
		joined.Due = d.now.Add(d.settings.ResultTimeout)
	}
	if a.Call != d.tag {
		payloads[evidence.PayloadArguments] = d.payloads[evidence.PayloadArguments]
	}
	if d.via == evidence.ViaDeed && a.OutcomeID == "" {
		payloads[evidence.PayloadDerived] = d.check
		if d.derived {
			joined.Outcome = evidence.DerivedOutcome
		}
	}
	var err error
	joined.Subject = d.gate.subject(search.Fold(d.request.Subject))
	if joined.Subject == "" && d.run.ID != a.Run {
		joined.Subject, err = subjectOfRun(d.tx, d.run)
	}
	return ledger.Draft{Stream: a.ID, Body: joined, Payloads: payloads, Request: d.caller.Request()}, err
}

// joinedFromRun reports whether a call of this request's run joined an action of another.
func (d *decision) joinedFromRun(id string) bool {
	if !d.settings.Proxied {
		return false
	}
	chain, _ := d.tx.Chain(id) // the caller reports an action that cannot be read
	return action.Fold(chain).Run != d.request.Run && slices.ContainsFunc(chain, func(e evidence.Entry) bool {
		joined, ok := e.Body.(evidence.Joined)
		return ok && joined.Run == d.request.Run
	})
}

// asBefore returns an input with the facts that an action's own allow has since changed as they were.
func asBefore(in policy.Input, a action.Action) policy.Input {
	before := action.Payload[policy.Facts](a.Decided, evidence.PayloadFacts)
	before.Run.Closed = in.Facts.Run.Closed
	in.Facts.Run, in.Facts.History, in.Facts.Approval, in.Facts.Earlier = before.Run, before.History, before.Approval, before.Earlier
	in.Facts.Used = maps.Clone(in.Facts.Used)
	maps.Copy(in.Facts.Used, before.Used)
	return in
}

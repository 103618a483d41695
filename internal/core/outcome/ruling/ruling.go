// Package ruling ties the classifier to the ledger's formats: it reads an action's chain as the
// classifier's input, and says how reads and rulings are recorded. It does no I/O, so read-back and
// an offline verifier share it.
package ruling

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/outcome"
	"github.com/deed/deed/internal/core/outcome/query"
	"github.com/deed/deed/internal/core/policy"
)

// ErrMissing means that a payload which a ruling depends on was erased or withheld.
var ErrMissing = errors.New("a payload that the ruling depends on is missing")

// An Observation is the payload of an [evidence.Observed].
type Observation struct {
	Query   query.Query      `json:"query"`
	Records []jsontext.Value `json:"records,omitempty"` // those that bear on the call, with the fields that checks use
	Error   string           `json:"error,omitempty"`
}

// Text returns the payload. Equal observations have equal texts.
func (o Observation) Text() ([]byte, error) { return json.Marshal(o, json.Deterministic(true)) }

// Facts is the facts payload of an [evidence.Ruled].
type Facts struct {
	Last  bool   `json:"last,omitzero"` // see [outcome.Input]
	Reads []Fact `json:"reads"`
}

// A Fact holds the inputs of one read that its observation does not.
type Fact struct {
	At time.Time `json:"at,omitzero"` // when the last read that gave the observation began
	outcome.Others
	AsOneKind *outcome.Others `json:"as_one_kind,omitzero"` // see [outcome.Reading]
}

// A Case is an action, as its chain shows it. It is not safe for concurrent use.
type Case struct {
	Action  action.Action
	Plan    *outcome.Plan
	Call    outcome.Call
	Reads   []*outcome.Read
	Earlier *outcome.Ruling // its last ruling, if any
}

// Open reads a chain under the policy of its last decision. With [ErrMissing], the case still has
// its plan and its times, but no reads.
func Open(chain []evidence.Entry, p *policy.Policy) (*Case, error) {
	a := action.Fold(chain)
	c := &Case{Action: a, Plan: p.Outcome(a.Tool)}
	if c.Plan == nil {
		return nil, fmt.Errorf("the policy has no outcome for %s", a.Tool)
	}
	request, _ := a.Request.Body.(evidence.Requested)
	c.Call = outcome.Call{
		Decided: a.Decided.Time, Executed: a.Executed, Execution: a.Execution, Reported: a.Reported,
		Claimed: a.Via == evidence.ViaClaim, Ran: request.At, Secrets: request.Redacted,
	}

	var r payloads
	in := policy.Input{Contract: evidence.Contract{Agent: a.Agent}, Now: a.Decided.Time, Call: policy.Call{
		Tool: a.Tool, Arguments: r.text(a.Request, evidence.PayloadArguments), Context: r.text(a.Request, evidence.PayloadContext),
	}}
	r.decode(a.Decided, evidence.PayloadFacts, &in.Facts)
	r.decode(a.Planned, evidence.PayloadBaseline, &c.Call.Baselines)
	r.decode(a.Ruled, evidence.PayloadRuling, &c.Earlier)
	c.Call.Vars = p.Vars(in)
	c.Call.Output, c.Call.Claim = r.text(a.Result, evidence.PayloadOutput), r.text(a.Report, evidence.PayloadClaim)
	if r.err == nil {
		c.Reads = c.Plan.Reads(c.Call)
	}
	return c, r.err
}

// Classify rules on the case, given an observation and a fact for each read.
func (c *Case) Classify(observations []Observation, facts Facts) outcome.Ruling {
	in := outcome.Input{Call: c.Call, Reads: c.Reads, Earlier: c.Earlier, Last: facts.Last}
	for i, o := range observations {
		fact := facts.Reads[i]
		in.Readings = append(in.Readings, outcome.Reading{At: fact.At, Records: o.Records, Error: o.Error, Others: fact.Others, AsOneKind: fact.AsOneKind})
	}
	ruling := c.Plan.Classify(in)
	if lost, ok := c.Action.Result.Body.(evidence.Lost); ok && lost.Executing {
		ruling.NoEffect = false // that nothing shows yet must not let a repeat run
	}
	return ruling
}

// Body returns the event data of a ruling.
func Body(r outcome.Ruling, tag func(outcome.Record) evidence.Tag) evidence.Ruled {
	body := evidence.Ruled{Status: r.Status, Reason: string(r.Reason), Severity: r.Severity, Money: r.Money, Review: r.Review, NoEffect: r.NoEffect}
	body.Basis, body.Independent = r.Basis, r.Independent
	for _, record := range r.Records {
		if record.Surplus {
			body.Surplus = append(body.Surplus, tag(record))
		} else {
			body.Records = append(body.Records, tag(record))
		}
	}
	return body
}

// Erased returns the ruling on an action whose payloads were erased while it was pending.
func Erased() outcome.Ruling {
	return outcome.Ruling{Status: evidence.Failed, Reason: outcome.Uncheckable, Message: "The call's details were erased before it could be checked."}
}

// payloads reads payloads and keeps the first error.
type payloads struct{ err error }

// text returns nil for a payload that the event never had.
func (r *payloads) text(e evidence.Entry, name string) jsontext.Value {
	if _, named := e.Payloads[name]; named && e.Payload(name) == nil && r.err == nil {
		r.err = ErrMissing
	}
	return bytes.Clone(e.Payload(name))
}

func (r *payloads) decode(e evidence.Entry, name string, into any) {
	if text := r.text(e, name); text != nil && r.err == nil {
		if err := json.Unmarshal(text, into); err != nil {
			r.err = fmt.Errorf("the %s of event %d is malformed: %w", name, e.Seq, err)
		}
	}
}

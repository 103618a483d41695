package policy

import (
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/lazy"
	"github.com/deed/deed/internal/core/footprint"
	"github.com/deed/deed/internal/core/footprint/sql"
	"github.com/deed/deed/internal/core/intent"
	"github.com/deed/deed/internal/core/sensitive"
)

// An Input is everything a decision depends on besides the policy. All of it is recorded.
type Input struct {
	Contract evidence.Contract
	Now      time.Time
	Call     Call
	Facts    Facts
	// Prepared may be nil. It saves time, and changes no verdict.
	Prepared *Prepared
}

// A Call is what the agent sent.
type Call struct {
	Tool      string
	Arguments jsontext.Value
	Context   jsontext.Value // absent or an object
	Plan      jsontext.Value // absent, a string, or an object with steps
	RunPlan   jsontext.Value // the run's plan as last revised
	Rationale string
	Narration string   // what the agent said before the call, which stands in for a missing Plan
	Needs     []string // for a read of an MCP server's resources or prompts, that server's tools
	Supplied  []string // not sent, but recalled: see [Facts.Supplied]
}

// A Tool is what Deed knows about a tool when it decides. It is stored once, by hash.
type Tool struct {
	Description string               `json:"description,omitempty"`
	Schema      jsontext.Value       `json:"schema,omitzero"`
	Dialect     string               `json:"dialect,omitempty"`
	Tables      map[string][]string  `json:"tables,omitempty"`
	Views       map[string]sql.View  `json:"views,omitempty"`     // what lies beneath the views among Tables
	Writers     []string             `json:"writers,omitempty"`   // the database's functions that can write
	Functions   map[string]sql.Reach `json:"functions,omitempty"` // what its functions read
	Offered     []string             `json:"offered,omitempty"`   // every tool that Deed offers beside it
	Hint        footprint.Hint       `json:"hint,omitempty"`
	// Superseded marks a definition that its server has since changed, so that a call need not fit its schema.
	Superseded bool `json:"superseded,omitzero"`
}

// Findings are the facts that follow from the call and its [Tool] alone, so replay can derive them
// again.
type Findings struct {
	Footprint footprint.Footprint `json:"footprint"`
	Intent    intent.Result       `json:"intent"`
	Found     sensitive.Findings  `json:"found,omitzero"`
	Invalid   []string            `json:"invalid,omitempty"` // where the arguments break the schema
	Skipped   []string            `json:"skipped,omitempty"` // the parts of the schema that could not be applied
}

// Facts are gathered before a decision and recorded with it.
type Facts struct {
	Findings
	Opinion *intent.Result    `json:"opinion,omitempty"` // a model's; it never removes a finding
	Lookups map[string]Lookup `json:"lookups,omitempty"`
	Used    map[string]string `json:"used,omitempty"` // limit id to the total already in its window
	Run     Run               `json:"run,omitzero"`
	Results Results           `json:"results,omitzero"`
	History History           `json:"history,omitzero"`
	// Supplied holds those of the call's ids that earlier results gave the agent, if its plan seemed to name others.
	Supplied []string `json:"supplied,omitempty"`
	// Now is the time that expressions saw, if any read it. It is a moment before that of the decision.
	Now time.Time `json:"now,omitzero"`
	// Revoked is agent, key or run when that was revoked before this decision.
	Revoked     string    `json:"revoked,omitempty"`
	ToolChanged bool      `json:"tool_changed,omitzero"` // and nobody has accepted the change
	Approval    Approval  `json:"approval,omitzero"`
	Earlier     Earlier   `json:"earlier,omitzero"`
	Rejection   Rejection `json:"rejection,omitzero"`
	CanAsk      bool      `json:"can_ask,omitzero"` // the client can put a hold to its user
}

// A Lookup is what a source answered at decision time.
type Lookup struct {
	Records []jsontext.Value `json:"records,omitempty"`
	Partial bool             `json:"partial,omitzero"` // they have only the fields that the policy reads
	Error   string           `json:"error,omitempty"`
}

// Run is what happened in the run before this call.
type Run struct {
	Closed bool               `json:"closed,omitzero" expr:"-"`
	Calls  int                `json:"calls,omitzero"`   // allowed so far
	Tools  []string           `json:"tools,omitempty"`  // of those calls
	Tables []string           `json:"tables,omitempty"` // of those calls
	Found  sensitive.Findings `json:"found,omitzero"`   // in their results
}

// History is this agent's past use of this tool, counting allowed calls.
type History struct {
	Calls          int `json:"calls,omitzero"`
	ThisMinute     int `json:"this_minute,omitzero"`
	UsualPerMinute int `json:"usual_per_minute,omitzero"` // mean of the earlier minutes with a call
}

// An Approval is a person's answer to this action's hold.
type Approval struct {
	Rules    []string `json:"rules,omitempty"` // the holds they were shown and approved
	Rejected bool     `json:"rejected,omitzero"`
}

// A Rejection is a person's refusal of the same call, in this action or an earlier one.
type Rejection struct {
	Action string `json:"action"`
	Note   string `json:"note,omitempty"`
}

// Earlier is the same call by the same agent, made before, whose reply was lost.
type Earlier struct {
	Action string `json:"action"`
	State  Doubt  `json:"state"`
}

// Doubt is what is known of a call whose reply was lost.
type Doubt string

// A call that read-back shows never happened leaves no doubt, and its repeat is judged as usual.
const (
	Settling     Doubt = "settling"     // read-back is under way: the repeat is denied
	Done         Doubt = "done"         // it happened: the repeat is denied as already done
	Unsettleable Doubt = "unsettleable" // nothing could tell: the repeat is held
)

// A Verdict is the result of deciding.
type Verdict struct {
	Decision evidence.Decision
	Would    evidence.Decision // the real verdict, in observe mode only
	Reasons  []evidence.Reason // denies first, then holds, flags and allows
	Flagged  bool              // a matching rule asks for review afterwards
	Asked    bool              // the hold is left to the client's own permission prompt
}

// A Charge is what a call would add to one limit.
type Charge struct {
	Limit  string
	Per    string // the value of the limit's per, in one spelling; empty for the agent as a whole
	Amount string // an exact decimal, never negative
	Within time.Duration
}

// MergedIntent returns the intent that rules see: the checker's result, with the model's opinion.
func (f Facts) MergedIntent() intent.Result { return intent.Merge(f.Intent, f.Opinion) }

// RunLists are the members of a [Run] that can grow with every call. Among the facts of each decision,
// they would make a run grow with the square of its length. So long ones are recorded in a document.
type RunLists struct {
	Tools  []string `json:"tools,omitempty"`
	Tables []string `json:"tables,omitempty"`
}

const maxListed = 24

var wordRun = lazy.MustCompile(`(\b|\\[nrt])run\b`) // in JSON, which spells a line break with a letter

// SetAside takes a run's lists out of it, if they are long. They stay where an outcome may read them,
// since a ruling has only the decision's payloads to go on.
func (p *Policy) SetAside(run *Run) (lists RunLists, taken bool) {
	if len(run.Tools)+len(run.Tables) <= maxListed {
		return lists, false
	}
	if outcomes, err := json.Marshal(p.document.Outcomes); err != nil || wordRun().Match(outcomes) {
		return lists, false
	}
	lists, run.Tools, run.Tables = RunLists{run.Tools, run.Tables}, nil, nil
	return lists, true
}

package action

import (
	"time"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/sensitive"
)

// A Run is the state that the events of a run and its actions add up to.
type Run struct {
	ID       string
	Agent    string
	Time     time.Time
	Subject  evidence.Tag
	Contract evidence.Hash // the one in force
	Plan     evidence.Hash // the event that holds the plan in force, if any
	Revoked  bool
	Progress
}

// Progress is the part of a run's state that a decision records among its facts.
type Progress struct {
	Closed bool
	// Of its allowed calls and their results.
	Calls  int
	Tools  []string
	Tables []string
	Found  sensitive.Findings
}

// FoldRun returns what a run's own chain adds up to, without its actions.
func FoldRun(chain []evidence.Entry) (r Run) {
	for _, e := range chain {
		r.Apply(e.Record)
	}
	return r
}

// Apply adds the next event of the run's own chain.
func (r *Run) Apply(e evidence.Record) {
	switch body := e.Body.(type) {
	case evidence.RunOpened:
		*r = Run{ID: e.Stream, Agent: body.Agent, Time: e.Time, Subject: body.Subject}
	case evidence.RunRevoked:
		r.Revoked = true
	case evidence.RunClosed:
		r.Closed = true
	}
	if contract, ok := e.Documents[evidence.DocumentContract]; ok {
		r.Contract = contract
	}
	if _, ok := e.Payloads[evidence.PayloadPlan]; ok {
		r.Plan = e.Hash
	}
}

// RunChange returns what an event of an action does to the action's run, or nil if it does nothing.
// Most events do nothing, which spares the store from loading the run.
func RunChange(tool string, body evidence.Body) func(*Run) {
	if decided, ok := body.(evidence.Decided); ok && decided.MayRun() {
		tables := decided.Tables
		return func(r *Run) {
			r.Calls++
			r.Tools, r.Tables = Union(r.Tools, tool), Union(r.Tables, tables...)
		}
	}
	result, _ := ResultOf(body)
	if len(result.Secrets)+len(result.Personal)+len(result.Instructions) == 0 {
		return nil
	}
	found := sensitive.Findings{Secrets: result.Secrets, Personal: result.Personal, Instructions: result.Instructions}
	return func(r *Run) { r.Found = r.Found.Union(found) }
}

package policy

import (
	"github.com/go-json-experiment/json"

	"github.com/deed/deed/internal/base/lazy"
)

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
	if outcomes, err := json.Marshal(p.document.Outcomes); err != nil || wordRun.Match(outcomes) {
		return lists, false
	}
	lists, run.Tools, run.Tables = RunLists{run.Tools, run.Tables}, nil, nil
	return lists, true
}

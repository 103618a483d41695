package verify

import (
	"bytes"
	"maps"
	"slices"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/conversation"
	"github.com/deed/deed/internal/core/policy"
	"github.com/deed/deed/internal/core/replay"
)

// resultsAgree reports whether results before a decision give what its facts say that they gave. That can be
// told only of a whole run with its payloads.
func (rec *record) resultsAgree(decided evidence.Entry, c replay.Case) bool {
	tools, ids := slices.Clone(c.Facts.Results.Succeeded), slices.Clone(c.Facts.Supplied)
	memory := maps.Clone(c.Facts.Results.Memory)
	for _, chain := range rec.actions {
		if !rec.wholeRun || len(tools)+len(ids)+len(memory) == 0 {
			break
		}
		chain = replay.Before(chain, decided)
		success, ok := conversation.SuccessOf(chain)
		if len(chain) > 0 && success.Erased {
			return true
		}
		if !ok {
			continue
		}
		var given policy.Results
		c.Policy.Learn(&given, success)
		supplied := conversation.Supplied(chain, ids)
		tools = slices.DeleteFunc(tools, func(tool string) bool { return tool == success.Tool })
		ids = slices.DeleteFunc(ids, func(id string) bool { return slices.Contains(supplied, id) })
		for name, value := range given.Memory {
			if bytes.Equal(value, memory[name]) {
				delete(memory, name)
			}
		}
	}
	return !rec.wholeRun || len(tools)+len(ids)+len(memory) == 0
}

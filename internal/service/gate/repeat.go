package gate

import (
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/footprint"
	"github.com/deed/deed/internal/core/policy"
	"github.com/deed/deed/internal/storage/store"
)

// callTag is the same for an agent's calls of a tool whose arguments mean the same.
func (g *Gate) callTag(agent, tool string, arguments []byte) (evidence.Tag, error) {
	meaning, err := action.Meaning(arguments)
	return g.ledger.Key().Tag("call", agent, tool, string(meaning)), err
}

// findRepeats returns the earlier actions that bear on the call, under any tag that they have.
func (d *decision) findRepeats() (all store.Repeats, err error) {
	for _, tag := range append(d.tagsV1(), d.tag) {
		found, err := d.tx.Repeats(tag, d.now)
		if err != nil {
			return all, err
		}
		all.Holds, all.Executing = append(all.Holds, found.Holds...), append(all.Executing, found.Executing...)
		all.Rejected = append(all.Rejected, found.Rejected...)
		if found.InDoubt.ID > all.InDoubt.ID {
			all.InDoubt = found.InDoubt
		}
	}
	return all, nil
}

// unrepeatable reports whether an action that its agent ran must not simply run again, should nobody know how it ended.
func unrepeatable(chain []evidence.Entry) bool {
	a := action.Fold(chain)
	request, _ := a.Request.Body.(evidence.Requested)
	if a.Via == evidence.ViaDeed || request.NoArguments || a.Operation == string(footprint.Read) {
		return false
	}
	return !action.Payload[policy.Findings](a.Decided, evidence.PayloadFacts).Footprint.Repeatable(a.Tool)
}

// rejection returns a rejection of the call that still stands. It holds in every run and on every
// way in. Of the context only the folder counts, since the agent is free to vary the rest.
func (d *decision) rejection() (policy.Rejection, error) {
	for _, rejected := range slices.Backward(d.repeats.Rejected) {
		chain, err := d.tx.Chain(rejected.ID)
		if err != nil {
			return policy.Rejection{}, err
		}
		erased := chain[0].Payload(evidence.PayloadArguments) == nil
		if erased || folderOf(chain[0].Payload(evidence.PayloadContext)) == folderOf(d.payloads[evidence.PayloadContext]) {
			note := action.Payload[string](action.Fold(chain).Answer, evidence.PayloadNote)
			return policy.Rejection{Action: rejected.ID, Note: note}, nil
		}
	}
	return policy.Rejection{}, nil
}

func folderOf(context []byte) string {
	var members struct {
		Cwd string `json:"cwd"`
	}
	_ = json.Unmarshal(context, &members) // a cwd that is absent or not text names no folder
	return members.Cwd
}

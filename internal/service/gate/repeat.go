package gate

import (
	"bytes"
	"context"
	"path"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/footprint"
	"github.com/deed/deed/internal/core/footprint/file"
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
// way in. Of the context only the folder counts, since the agent is free to vary the rest, and only
// for a call whose effect depends on it.
func (d *decision) rejection() (policy.Rejection, error) {
	for _, rejected := range slices.Backward(d.repeats.Rejected) {
		chain, err := d.tx.Chain(rejected.ID)
		if err != nil {
			return policy.Rejection{}, err
		}
		erased := chain[0].Payload(evidence.PayloadArguments) == nil
		if erased || !d.dependsOnFolder() || folderOf(chain[0].Payload(evidence.PayloadContext)) == folderOf(d.payloads[evidence.PayloadContext]) {
			note := action.Payload[string](action.Fold(chain).Answer, evidence.PayloadNote)
			return policy.Rejection{Action: rejected.ID, Note: note}, nil
		}
	}
	if lost, ok := d.settings.lostRejections[d.tag]; ok && d.now.Before(lost.Until) {
		return policy.Rejection{Action: lost.Action}, nil
	}
	return policy.Rejection{}, nil
}

// dependsOnFolder reports whether the agent runs the call itself, and it has code or a relative path.
func (d *decision) dependsOnFolder() bool {
	if !d.definition.Hash.IsZero() {
		return false
	}
	relative := func(f file.Use) bool { // the footprint may have joined it to the folder
		return !path.IsAbs(f.Path) || !bytes.Contains(d.call.Arguments, []byte(f.Path))
	}
	f := d.facts.Footprint
	return len(f.Commands) > 0 || f.Opaque && len(f.SQL) == 0 || slices.ContainsFunc(f.Files, relative)
}

// readLostRejections returns, by call, the rejections that rollbacks took out of the log. A rollback is
// accepted only while no server runs.
func (g *Gate) readLostRejections(ctx context.Context) (map[evidence.Tag]evidence.LostRejection, error) {
	chain, err := g.store.Read(ctx).Chain(evidence.LogStream)
	lost := map[evidence.Tag]evidence.LostRejection{}
	for _, e := range chain {
		rollback, _ := e.Body.(evidence.LogRolledBack)
		for _, r := range rollback.Rejections {
			if r.Until.After(lost[r.Call].Until) {
				lost[r.Call] = r
			}
		}
	}
	return lost, err
}

func folderOf(context []byte) string {
	var members struct {
		Cwd string `json:"cwd"`
	}
	_ = json.Unmarshal(context, &members) // a cwd that is absent or not text names no folder
	return members.Cwd
}

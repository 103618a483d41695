package browse

import (
	"maps"
	"slices"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/lazy"
)

// toolsOfTeam returns the tools that the caller's agents have called, and those of Deed's that they may call.
func (r Reader) toolsOfTeam() ([]string, error) {
	uses, err := r.ToolUses()
	if err != nil {
		return nil, err
	}
	mayCall, err := r.callable()
	if err != nil {
		return nil, err
	}
	names := []string{}
	for _, use := range uses {
		names = append(names, use.Tool)
	}
	for _, offered := range r.service.catalog.Tools() {
		if mayCall(offered.Name) {
			names = append(names, offered.Name)
		}
	}
	return names, nil
}

const sharedNotice = `"Left out, because it may show what another team's action did. The packet has it."`

// withoutOtherTeams replaces what was read for an action with a notice, if the action had to share those
// records with one that the caller may not see.
func (r Reader) withoutOtherTeams(chain []evidence.Entry) ([]evidence.Entry, error) {
	if !r.caller.InTeam() {
		return chain, nil
	}
	shared, err := r.sharesRecords(chain)
	if err != nil || !shared {
		return chain, err
	}
	chain = slices.Clone(chain)
	for i, e := range chain {
		chain[i].Held = maps.Clone(e.Held)
		_, isRuling := e.Body.(evidence.Ruled)
		for name := range e.Held {
			if name == evidence.PayloadObservation || name == evidence.PayloadBaseline || isRuling && name == evidence.PayloadFacts {
				chain[i].Held[name] = evidence.Payload{Text: []byte(sharedNotice)}
			}
		}
	}
	return chain, nil
}

// otherAction finds the other actions in a ruling's facts, of any release and any kind of check. The facts
// do not say which action has taken a record.
var otherAction = lazy.MustCompile(`"action":"(` + evidence.ActionPrefix + `\w+)"|"taken":\[`)

func (r Reader) sharesRecords(chain []evidence.Entry) (bool, error) {
	for _, e := range chain {
		if _, isRuling := e.Body.(evidence.Ruled); !isRuling {
			continue
		}
		for _, match := range otherAction().FindAllSubmatch(e.Payload(evidence.PayloadFacts), -1) {
			if match[1] == nil {
				return true, nil
			}
			other, err := r.store.Action(string(match[1]))
			if err != nil || !r.caller.Sees(other.Agent) {
				return true, err
			}
		}
	}
	return false, nil
}

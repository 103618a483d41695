package verify

import (
	"bytes"
	"time"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/replay"
)

// checkIssuance confirms that each of the run's contracts is the one that its policy grants.
func (rec *record) checkIssuance() {
	var first evidence.Contract
	for i, e := range rec.run {
		hash, named := e.Documents[evidence.DocumentContract]
		issues := i == 0 || replay.Is[evidence.RunReissued](e)
		if named != issues {
			rec.refute(Contract, e, "a contract is named when a run is opened or reissued, and only then")
		}
		if !named || !issues {
			continue
		}
		contract, err := evidence.ParseContract(rec.document(hash))
		if err != nil {
			rec.refute(Contract, e, "%v", err)
			continue
		}
		if i == 0 {
			first = contract
		}
		if rec.document(contract.Policy) == nil {
			rec.altered(e, "the policy that its contract names is missing")
			continue
		}
		policy, err := rec.policies.Load(contract.Policy, rec.document)
		if err != nil {
			rec.add(Contract, Unchecked, e, "this release cannot read its policy: %v", err)
			continue
		}
		granted := policy.Contract(agentOf(rec.run), first.Only, e.Time)
		granted.Version = contract.Version
		if i > 0 {
			granted.NotBefore, granted.NotAfter = first.NotBefore, first.NotAfter
		}
		if text, _ := evidence.Canonical(granted); !bytes.Equal(text, rec.document(hash)) {
			rec.refute(Contract, e, "its contract is not the one that the policy grants this agent for this run")
		}
	}
}

func agentOf(run []evidence.Entry) string { return run[0].Body.(evidence.RunOpened).Agent }

// checkContract confirms who asked, under which contract, and that an allow came while it held.
func (rec *record) checkContract(d replay.Decision) {
	request, e := d.Requested, d.Entry
	if agent := agentOf(rec.run); request.Agent != agent {
		rec.refute(Contract, e, "%s acts in a run of %s", request.Agent, agent)
	}
	var key evidence.KeyCreated
	if chain := replay.Before(rec.authority(request.Key), e); len(chain) > 0 {
		key, _ = chain[0].Body.(evidence.KeyCreated)
	}
	if key.Name != request.Agent || key.Role != evidence.Agent && key.Role != evidence.Admin {
		rec.refute(Contract, e, "%s is not a key with which %s may act", request.Key, request.Agent)
	}
	if hash, named := e.Documents[evidence.DocumentContract]; named && hash != d.InForce {
		rec.refute(Contract, e, "it names a contract that was not in force")
	}
	contract, err := evidence.ParseContract(rec.document(d.InForce))
	if err != nil || d.Decided.Decision != evidence.Allow {
		return
	}
	if revoked := rec.revoked(d); len(revoked) > 0 {
		rec.refute(Contract, e, "it allows a call after the %s was revoked", revoked[0])
	}
	if replay.Has[evidence.RunClosed](replay.Before(rec.run, e)) {
		rec.overstep(Contract, d, "the call came after the run was closed")
	} else if !contract.ValidAt(e.Time) {
		rec.overstep(Contract, d, "the call came outside the contract's window, which ends at "+contract.NotAfter.Format(time.RFC3339))
	}
}

// overstep fails a check on an allow that the contract does not cover. Where Deed could not have
// stopped the call, that is a violation. Otherwise Deed would never have allowed it.
func (rec *record) overstep(c Check, d replay.Decision, what string) {
	if d.Decided.Would != "" {
		rec.fail(c, Violation, d.Entry, "%s", what)
	} else {
		rec.refute(c, d.Entry, "%s, and was allowed", what)
	}
}

// revoked lists which of the agent, the key and the run stood revoked at a decision.
func (rec *record) revoked(d replay.Decision) (revoked []string) {
	agent := replay.Before(rec.authority(evidence.AgentStream(d.Requested.Agent)), d.Entry)
	if len(agent) > 0 && replay.Is[evidence.AgentRevoked](agent[len(agent)-1]) {
		revoked = append(revoked, "agent")
	}
	if replay.Has[evidence.KeyRevoked](replay.Before(rec.authority(d.Requested.Key), d.Entry)) {
		revoked = append(revoked, "key")
	}
	if replay.Has[evidence.RunRevoked](replay.Before(rec.run, d.Entry)) {
		revoked = append(revoked, "run")
	}
	return revoked
}
